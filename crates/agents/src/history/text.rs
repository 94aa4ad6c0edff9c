//! Finds and replaces secrets in a piece of a history, so that its client can still read it.

use std::ops::Range;

use hushgate_redact::marker;
use serde::de::IgnoredAny;

use super::Secrets;

/// The marker for a value that is shorter than the marker with its key's name.
const NAMELESS_MARKER: &str = "[REDACTED]";

/// What comes just before the base64 of an image or a document.
const ATTACHMENT_STARTS: &[&[u8]] = &[br#""data":""#, b";base64,"];

/// The lengths of JSON's escapes: `\n`, `\u00e9`, and the pair of those for a larger character.
const SHORT_ESCAPE: usize = 2;
const UNICODE_ESCAPE: usize = 6;
const SURROGATE_PAIR: usize = 2 * UNICODE_ESCAPE;

/// What a text is written in, which decides which of its bytes may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// Any byte may change.
    Plain,
    /// Only the insides of strings may change. The text must start outside a string.
    Json,
}

/// Whether scrubbing may change the length of a text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Length {
    /// Each value becomes its whole marker.
    Free,
    /// Each marker is padded or shortened to the length of what it replaces.
    Fixed,
}

/// A place in a text that holds a secret, or a part of one.
pub struct Hit {
    pub range: Range<usize>,
    /// The position of the secret's key in [`Secrets::keys`].
    pub key: usize,
}

impl Secrets {
    /// Lists the places in `text` that hold a secret and that `syntax` lets change, in order.
    pub(super) fn hits(&self, text: &[u8], syntax: Syntax) -> Vec<Hit> {
        let mut hits = Vec::new();
        for found in self.masker.find(text) {
            // A label that is no position is of a value that is only known by its shape.
            if let Ok(key) = found.label.parse() {
                let range = found.range;
                hits.push(Hit { range, key });
            }
        }

        match syntax {
            Syntax::Plain => hits,
            Syntax::Json => within_strings(text, hits),
        }
    }

    /// Returns `text` with a marker in place of each secret, or `None` if it holds none.
    pub(super) fn scrubbed(&self, text: &[u8], syntax: Syntax, length: Length) -> Option<Vec<u8>> {
        let mut scrubbed = Vec::new();
        let mut copied_to = 0;
        for hit in self.hits(text, syntax) {
            scrubbed.extend_from_slice(&text[copied_to..hit.range.start]);
            scrubbed.extend_from_slice(self.replacement(text, &hit, length).as_bytes());
            copied_to = hit.range.end;
        }

        if copied_to == 0 {
            return None;
        }
        scrubbed.extend_from_slice(&text[copied_to..]);
        Some(scrubbed)
    }

    /// Returns what takes the place of `hit` in `text`.
    fn replacement(&self, text: &[u8], hit: &Hit, length: Length) -> String {
        // A provider rejects a conversation with an image or a document whose base64 is broken.
        if is_in_attachment(text, &hit.range) {
            return "A".repeat(hit.range.len());
        }

        let marker = marker::marker(&marker::label(&self.keys[hit.key].name));
        match length {
            Length::Free => marker,
            Length::Fixed => fitted(&marker, hit.range.len()),
        }
    }
}

/// Returns whether all of `text` is one JSON value.
pub fn is_json(text: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(text).is_ok()
}

/// Returns the most telling marker that fits into `length` bytes, padded to that with stars.
fn fitted(marker: &str, length: usize) -> String {
    let mut markers = [marker, NAMELESS_MARKER].into_iter();
    let fitting = markers.find(|marker| marker.len() <= length);
    format!("{:*<length$}", fitting.unwrap_or_default())
}

/// Returns whether `hit` is inside the base64 of an attachment, and not at its very start.
fn is_in_attachment(text: &[u8], hit: &Range<usize>) -> bool {
    let base64_start = match text[..hit.end].iter().rposition(|&byte| !is_base64(byte)) {
        Some(last_other) => last_other + 1,
        None => 0,
    };

    let before = &text[..base64_start];
    base64_start < hit.start
        && ATTACHMENT_STARTS
            .iter()
            .any(|start| before.ends_with(start))
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// Returns the parts of `hits` that are inside the strings of `json`, widened to whole escapes.
fn within_strings(json: &[u8], hits: Vec<Hit>) -> Vec<Hit> {
    let mut parts = Vec::new();
    let mut at = 0;
    let mut is_in_string = false;

    for Hit { range, key } in hits {
        while at < range.end {
            let end = json.len().min(at + unit_length(&json[at..]));
            match json[at] {
                b'"' => is_in_string = !is_in_string,
                // No string has a raw line break, so a torn line does not confuse the next.
                b'\n' => is_in_string = false,
                _ if is_in_string && end > range.start => add_part(&mut parts, at..end, key),
                _ => {}
            }
            at = end;
        }
    }
    parts
}

/// Adds `range` to `parts`, and joins it to the last one if that is of `key` and ends there.
fn add_part(parts: &mut Vec<Hit>, range: Range<usize>, key: usize) {
    match parts.last_mut() {
        Some(last) if last.range.end == range.start && last.key == key => {
            last.range.end = range.end;
        }
        _ => parts.push(Hit { range, key }),
    }
}

/// Returns how many bytes at the start of `json` belong together: a whole escape, or one byte.
fn unit_length(json: &[u8]) -> usize {
    match json {
        [b'\\', b'u', rest @ ..] if is_surrogate_pair(rest) => SURROGATE_PAIR,
        [b'\\', b'u', ..] => UNICODE_ESCAPE,
        [b'\\', ..] => SHORT_ESCAPE,
        _ => 1,
    }
}

/// Returns whether what follows a `\u` is a high surrogate, D800 to DBFF, and then another `\u`.
fn is_surrogate_pair(rest: &[u8]) -> bool {
    let [first, second, _, _, b'\\', b'u', ..] = rest else {
        return false;
    };
    b"dD".contains(first) && b"89abAB".contains(second)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::testing::secrets;
    use crate::testing::{MARKER, Project, VALUE};

    fn scrubbed(text: &str, syntax: Syntax, length: Length) -> Option<String> {
        let scrubbed = secrets(&Project::new()).scrubbed(text.as_bytes(), syntax, length)?;
        Some(String::from_utf8(scrubbed).unwrap())
    }

    /// Returns the parts of `json` that may change for a hit on the first `wanted` in it.
    fn parts<'j>(json: &'j str, wanted: &str) -> Vec<&'j str> {
        let start = json.find(wanted).unwrap();
        let range = start..start + wanted.len();
        let parts = within_strings(json.as_bytes(), vec![Hit { range, key: 0 }]);
        parts.into_iter().map(|part| &json[part.range]).collect()
    }

    #[test]
    fn each_value_becomes_its_marker_and_nothing_else_changes() {
        let text = format!("{VALUE} é\r\n{VALUE}");

        let after = scrubbed(&text, Syntax::Plain, Length::Free);

        assert_eq!(after.unwrap(), format!("{MARKER} é\r\n{MARKER}"));
        assert_eq!(scrubbed("no secret", Syntax::Plain, Length::Free), None);
    }

    #[test]
    fn a_marker_is_fitted_where_the_length_is_fixed() {
        let after = scrubbed(VALUE, Syntax::Plain, Length::Fixed);

        assert_eq!(after.unwrap(), "[REDACTED]******");
        assert_eq!(fitted(MARKER, MARKER.len()), MARKER);
        assert_eq!(fitted(MARKER, MARKER.len() + 1), format!("{MARKER}*"));
        assert_eq!(fitted(MARKER, 9), "*********");
    }

    #[test]
    fn an_attachment_stays_valid_base64() {
        for start in [r#""data":""#, ";base64,"] {
            let inside = format!("{start}QUJD{VALUE}");
            let at_start = format!("{start}{VALUE}");

            let blanked = scrubbed(&inside, Syntax::Plain, Length::Free).unwrap();
            let marked = scrubbed(&at_start, Syntax::Plain, Length::Free).unwrap();

            assert_eq!(blanked, inside.replace(VALUE, &"A".repeat(VALUE.len())));
            assert_eq!(marked, format!("{start}{MARKER}"));
        }
    }

    #[test]
    fn only_the_insides_of_json_strings_change() {
        assert_eq!(parts(r#"{"ab":"cd"}"#, r#"b":"c"#), ["b", "c"]);
        assert_eq!(parts(r#"["a\"b", "c"]"#, "b"), ["b"]);
        assert!(parts(r#"{"a":12345}"#, "234").is_empty());
        assert!(parts("[\"torn\n12345", "234").is_empty());
    }

    #[test]
    fn an_escape_is_replaced_whole() {
        assert_eq!(parts(r#""x\nab""#, "nab"), [r"\nab"]);
        assert_eq!(parts(r#""a\u00e9b""#, r"a\u0"), [r"a\u00e9"]);
        assert_eq!(parts(r#""\ud83d\ude00a""#, "00a"), [r"\ud83d\ude00a"]);
        assert_eq!(parts(r#""a\u0"#, r"a\"), [r"a\u0"]);
    }
}
