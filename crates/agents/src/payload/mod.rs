//! Reads the JSON that a client sends, within limits.

mod outline;

use std::io::{self, Read};

use hushgate_exec::failure::Failure;
use serde::Deserialize;
use serde_json::Value;

pub use self::outline::Outline;

pub const LARGEST: usize = 64 << 20;
const DEEPEST: usize = 128;
/// An endless input must end somewhere.
const LARGEST_OUTLINED: u64 = 1 << 30;

/// A payload that cannot be masked. Its outline still tells what shape the reply must have.
pub struct Rejected {
    pub failure: Failure,
    pub outline: Value,
}

impl Rejected {
    pub fn too_large(outline: Outline) -> Self {
        let failure = Failure::new("it is larger than 64 MiB, the limit for one result; ask for a part of it");
        Self { failure, outline: outline.finish() }
    }
}

pub fn read(mut input: impl Read) -> Result<Value, Rejected> {
    let mut bytes = Vec::with_capacity(16 * 1024);
    let read = input.by_ref().take(LARGEST as u64 + 1).read_to_end(&mut bytes);
    match read {
        Ok(..=LARGEST) => parse(&bytes),
        Ok(_) => {
            let mut outline = Outline::of(&bytes);
            let _ = io::copy(&mut input.take(LARGEST_OUTLINED), &mut outline);
            Err(Rejected::too_large(outline))
        }
        Err(error) => Err(Rejected { failure: error.into(), outline: Outline::of(&bytes).finish() }),
    }
}

pub fn parse(bytes: &[u8]) -> Result<Value, Rejected> {
    if let Ok(value) = serde_json::from_slice(bytes) {
        return Ok(value);
    }
    let outline = Outline::of(bytes);
    let failure = if outline.depth() > DEEPEST {
        Failure::new("it is nested more than 128 deep, the limit for JSON; ask for a flatter result")
    } else {
        let text = without_lone_surrogates(&hushgate_sources::files::decode(bytes));
        let mut parser = serde_json::Deserializer::from_slice(&text);
        // Its own limit is one level short of ours.
        parser.disable_recursion_limit();
        match Value::deserialize(&mut parser).and_then(|value| parser.end().map(|()| value)) {
            Ok(value) => return Ok(value),
            Err(error) => Failure::new(format_args!(
                "the client sent JSON that is broken at line {}, column {}; upgrade the client and hushgate",
                error.line(),
                error.column()
            )),
        }
    };
    Err(Rejected { failure, outline: outline.finish() })
}

/// JavaScript cuts long output in the middle of an emoji, and then escapes the half that is left.
fn without_lone_surrogates(json: &str) -> Vec<u8> {
    let mut json = json.as_bytes().to_vec();
    let unit = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match (unit(&json, at), unit(&json, at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at += 6,
            (Some(0xd800..0xe000), _) => json[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
        at += 2;
    }
    json
}

#[test]
fn half_an_emoji_is_no_reason_to_withhold() {
    let parsed = parse(br#"["\ud83d\ude00 \\ud83d \ud83d", "\ude00"]"#).ok();
    assert_eq!(parsed, Some(serde_json::json!(["😀 \\ud83d \u{fffd}", "\u{fffd}"])));
}
