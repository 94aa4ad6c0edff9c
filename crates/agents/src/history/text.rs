//! Finds and replaces secrets in a piece of a history, so that its client can still read it.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use hushgate_redact::marker;
use serde_json::Value;

use super::Secrets;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Plain,
    /// Only the insides of strings change.
    Json,
}

pub struct Hit {
    pub range: Range<usize>,
    pub key: usize,
}

impl Secrets {
    /// JSON must start outside a string.
    pub(super) fn hits(&self, text: &[u8], syntax: Syntax) -> Vec<Hit> {
        let found = self.masker.find(text).into_iter();
        let hits: Vec<Hit> = found
            .filter_map(|found| {
                Some(Hit {
                    key: found.label.parse().ok()?,
                    range: found.range,
                })
            })
            .collect();
        if syntax == Syntax::Plain || hits.is_empty() {
            hits
        } else {
            within_strings(text, hits)
        }
    }

    /// `None` if it holds no secret. With `keeps_length`, the marker is padded or shortened to fit.
    pub(super) fn scrubbed(
        &self,
        text: &[u8],
        syntax: Syntax,
        keeps_length: bool,
    ) -> Option<Vec<u8>> {
        let (mut scrubbed, mut at) = (Vec::new(), 0);
        for Hit { range, key } in self.hits(text, syntax) {
            let mut marker = marker::marker(&marker::label(&self.keys[key].name));
            if is_in_attachment(text, &range) {
                marker = "A".repeat(range.len());
            } else if keeps_length {
                let fitting = [marker.as_str(), "[REDACTED]", "*"]
                    .into_iter()
                    .find(|marker| marker.len() <= range.len());
                marker = format!("{:*<1$}", fitting.unwrap_or_default(), range.len());
            }
            scrubbed.extend([&text[at..range.start], marker.as_bytes()].concat());
            at = range.end;
        }
        (at > 0).then(|| [&scrubbed, &text[at..]].concat())
    }
}

/// A provider rejects a conversation with an image or a document whose base64 is broken.
fn is_in_attachment(text: &[u8], hit: &Range<usize>) -> bool {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let lead = &text[..text[..hit.end]
        .iter()
        .rposition(|byte| !is_base64(byte))
        .map_or(0, |at| at + 1)];
    lead.len() < hit.start
        && [&br#""data":""#[..], b";base64,"]
            .iter()
            .any(|start| lead.ends_with(start))
}

/// The parts of the `hits` that are inside strings, widened to whole escapes.
fn within_strings(json: &[u8], hits: Vec<Hit>) -> Vec<Hit> {
    let (mut parts, mut at, mut is_inside): (Vec<Hit>, _, _) = (Vec::new(), 0, false);
    for Hit { range, key } in hits {
        while at < range.end {
            let length = match json[at..] {
                [
                    b'\\',
                    b'u',
                    b'd' | b'D',
                    b'8' | b'9' | b'a' | b'b' | b'A' | b'B',
                    _,
                    _,
                    b'\\',
                    b'u',
                    ..,
                ] => 12,
                [b'\\', b'u', ..] => 6,
                [b'\\', ..] => 2,
                _ => 1,
            };
            let end = json.len().min(at + length);
            match (json[at], parts.last_mut()) {
                (b'"', _) => is_inside = !is_inside,
                (b'\n', _) => is_inside = false,
                _ if !is_inside || end <= range.start => {}
                (_, Some(last)) if last.range.end == at && last.key == key => last.range.end = end,
                _ => parts.push(Hit {
                    range: at..end,
                    key,
                }),
            }
            at = end;
        }
    }
    parts
}

/// The value of the first field called `name`, at any depth.
pub fn field(json: &[u8], name: &str) -> Option<Value> {
    let key = format!("\"{name}\":");
    let value = &json[memchr::memmem::find(json, key.as_bytes())? + key.len()..];
    serde_json::Deserializer::from_slice(value)
        .into_iter()
        .next()?
        .ok()
}

/// RFC 3339, or seconds or milliseconds since 1970.
pub fn time(written: &Value) -> Option<SystemTime> {
    const YEAR_2000: u64 = 946_684_800;
    const YEAR_2100: u64 = 4_102_444_800;
    let Some(number) = written.as_u64() else {
        return humantime::parse_rfc3339_weak(written.as_str()?.get(..19)?).ok();
    };
    let seconds = [number, number / 1000]
        .into_iter()
        .find(|seconds| (YEAR_2000..YEAR_2100).contains(seconds))?;
    Some(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
}
