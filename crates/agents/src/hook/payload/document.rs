//! Checks that a text is JSON, once, so that [`Json`] can find its way in it without a parser.

use std::borrow::Cow;
use std::ops::Range;

use hushgate_inventory::files;
use hushgate_platform::failure::Failure;
use serde::de::IgnoredAny;

use super::Json;
use super::measure::measure;

pub(super) const BYTE_ORDER_MARK: &str = "\u{feff}";

/// How deep a document may be nested. This bounds the recursion of all that walks through one.
const DEEPEST: usize = 128;

/// The length of an escape such as `\u00e9`.
const ESCAPE_LENGTH: usize = 6;

/// The UTF-16 units that are the first and the second half of a character.
const FIRST_HALVES: Range<u16> = 0xd800..0xdc00;
const SECOND_HALVES: Range<u16> = 0xdc00..0xe000;

/// A text that is valid JSON, nested at most 128 deep.
pub struct JsonDocument<'t>(Cow<'t, str>);

/// A text that is not a [`JsonDocument`].
pub struct Invalid {
    pub failure: Failure,
    /// The text, as UTF-8.
    pub bytes: Vec<u8>,
}

impl JsonDocument<'static> {
    /// Checks `bytes`, and mends what clients are known to get wrong.
    pub fn parse(bytes: Vec<u8>) -> Result<Self, Invalid> {
        let mut text = match String::from_utf8(bytes) {
            Ok(text) if !text.starts_with(BYTE_ORDER_MARK) => text,
            Ok(text) => files::decode(text.as_bytes()).into_owned(),
            Err(error) => files::decode(error.as_bytes()).into_owned(),
        };
        replace_lone_surrogates(&mut text);

        match check(&text) {
            Ok(()) => Ok(Self(Cow::Owned(text))),
            Err(failure) => Err(Invalid {
                failure,
                bytes: text.into_bytes(),
            }),
        }
    }

    /// Makes an array of `elements`.
    pub fn array(elements: &[Json]) -> Self {
        let texts: Vec<&str> = elements.iter().map(|element| element.text()).collect();
        Self(Cow::Owned(format!("[{}]", texts.join(","))))
    }

    /// Takes JSON that differs from a checked document only in its strings and numbers.
    pub(super) fn rewritten(text: String) -> Self {
        Self(Cow::Owned(text))
    }
}

impl JsonDocument<'_> {
    /// Returns the outermost value.
    pub fn root(&self) -> Json<'_> {
        Json::of_checked(self.0.trim_ascii())
    }
}

impl<'t> From<Json<'t>> for JsonDocument<'t> {
    fn from(json: Json<'t>) -> Self {
        Self(Cow::Borrowed(json.text()))
    }
}

/// Returns whether `bytes` are one whole JSON value, of any depth.
pub fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}

fn check(text: &str) -> Result<(), Failure> {
    if measure(text.trim_ascii_start()).depth > DEEPEST {
        return Err(Failure::new(
            "it is nested more than 128 deep, the limit for JSON; ask for a flatter result",
        ));
    }

    // The parser's own message may quote the text.
    match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) => Ok(()),
        Err(error) => Err(Failure::new(format_args!(
            "the client sent JSON that is broken at line {}, column {}; upgrade the client and \
             hushgate",
            error.line(),
            error.column()
        ))),
    }
}

/// Replaces the escape of half a character by that of the replacement character.
///
/// JavaScript cuts long output in the middle of an emoji, and then escapes the half that is left.
fn replace_lone_surrogates(json: &mut String) {
    let mut at = 0;
    while let Some(rest) = json.as_bytes().get(at..)
        && let Some(found) = memchr::memchr(b'\\', rest)
    {
        at += found;
        if let Some(unit) = escaped_unit(json, at) {
            let is_first_half = FIRST_HALVES.contains(&unit);
            if is_first_half && is_second_half_at(json, at + ESCAPE_LENGTH) {
                at += ESCAPE_LENGTH;
            } else if is_first_half || SECOND_HALVES.contains(&unit) {
                json.replace_range(at..at + ESCAPE_LENGTH, "\\ufffd");
            }
        }
        // This skips the backslash and what it escapes, which may be another.
        at += 2;
    }
}

fn is_second_half_at(json: &str, at: usize) -> bool {
    escaped_unit(json, at).is_some_and(|unit| SECOND_HALVES.contains(&unit))
}

/// Returns the UTF-16 unit of the `\u` escape that starts at `at`, if one does.
fn escaped_unit(json: &str, at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE_LENGTH)?.strip_prefix("\\u")?;
    u16::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{VALUE, document};

    fn failure(text: &str) -> String {
        let invalid = JsonDocument::parse(text.into()).err().unwrap();
        invalid.failure.to_string()
    }

    fn nested(depth: usize) -> String {
        "[".repeat(depth) + &"]".repeat(depth)
    }

    #[test]
    fn half_an_emoji_is_no_reason_to_withhold() {
        let document = document(r#"["\ud83d\ude00 \\ud83d \ud83d", "\ude00"]"#);

        assert_eq!(
            document.root().to_value().unwrap(),
            json!(["😀 \\ud83d \u{fffd}", "\u{fffd}"])
        );
    }

    #[test]
    fn a_document_may_be_as_deep_as_the_limit_and_no_deeper() {
        assert!(document(nested(DEEPEST)).root().to_value().is_ok());
        assert!(failure(&nested(DEEPEST + 1)).contains("128 deep"));
    }

    #[test]
    fn broken_json_is_told_by_its_place_and_not_quoted() {
        let failure = failure(&format!("{{\n\"a\" \"{VALUE}\"}}"));

        assert!(failure.contains("line 2, column 5"), "{failure}");
        assert!(!failure.contains(VALUE));
    }
}
