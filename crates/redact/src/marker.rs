//! Writes and finds markers. A *marker* is the text that stands where a secret was, such as
//! `[REDACTED:STRIPE_KEY]`. Its *label* names the key or the kind of secret.

use std::ops::Range;

use memchr::memmem;

use crate::runs;

/// The text that every marker starts with.
pub const OPENING: &str = "[REDACTED:";
const CLOSING: &str = "]";

const LONGEST_LABEL: usize = 128;
const LONGEST_MARKER: usize = OPENING.len() + LONGEST_LABEL + CLOSING.len();

/// Returns the label for `key`: its first 128 bytes, with `_` for each that a label cannot have.
pub fn label(key: &str) -> String {
    key.bytes()
        .take(LONGEST_LABEL)
        .map(|byte| {
            if is_label_byte(byte) {
                char::from(byte)
            } else {
                '_'
            }
        })
        .collect()
}

/// Returns the marker with `label`.
pub fn marker(label: &str) -> String {
    format!("{OPENING}{label}{CLOSING}")
}

/// Appends the marker with `label` to `out`.
pub(crate) fn write(label: &str, out: &mut Vec<u8>) {
    for part in [OPENING, label, CLOSING] {
        out.extend_from_slice(part.as_bytes());
    }
}

/// Returns the range and the label of every marker in `text`, in order.
pub fn find(text: &[u8]) -> impl Iterator<Item = (Range<usize>, &str)> {
    memmem::find_iter(text, OPENING).filter_map(|start| {
        let label = closed_label(&text[start + OPENING.len()..])?;
        let end = start + OPENING.len() + label.len() + CLOSING.len();
        Some((start..end, label))
    })
}

/// Returns the length of the marker that `text` starts with, if it starts with one.
pub(crate) fn length_at_start(text: &[u8]) -> Option<usize> {
    let label = closed_label(text.strip_prefix(OPENING.as_bytes())?)?;
    Some(OPENING.len() + label.len() + CLOSING.len())
}

/// Returns where a marker starts that the end of `text` cuts short, after its opening.
pub(crate) fn unfinished(text: &[u8]) -> Option<usize> {
    let from = text.len().saturating_sub(LONGEST_MARKER);
    let start = from + memmem::rfind(&text[from..], OPENING.as_bytes())?;
    let rest = &text[start + OPENING.len()..];
    if label_length(rest) == rest.len() {
        Some(start)
    } else {
        None
    }
}

/// Returns the label that `text` starts with, if the closing bracket follows it.
fn closed_label(text: &[u8]) -> Option<&str> {
    let (label, rest) = text.split_at(label_length(text));
    if label.is_empty() || !rest.starts_with(CLOSING.as_bytes()) {
        return None;
    }
    str::from_utf8(label).ok()
}

fn label_length(text: &[u8]) -> usize {
    runs::leading(text, LONGEST_LABEL, is_label_byte)
}

/// Returns whether a label may have `byte`. None of these needs escaping in JSON, in a shell's
/// quotes or on a terminal.
fn is_label_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_short_and_needs_no_escaping() {
        assert_eq!(label("client.api-key_2"), "client.api-key_2");
        assert_eq!(label("a\"]$é"), "a_____");
        assert_eq!(label(&"k".repeat(200)).len(), LONGEST_LABEL);
    }

    #[test]
    fn only_whole_markers_are_found() {
        let too_long = marker(&"k".repeat(LONGEST_LABEL + 1));
        let text = format!(
            "a {} [REDACTED:] [REDACTED:a b] {too_long} [REDACTED:B",
            marker("A")
        );
        assert_eq!(Vec::from_iter(find(text.as_bytes())), [(2..14, "A")]);
    }

    #[test]
    fn a_marker_is_unfinished_while_its_label_reaches_the_end() {
        assert_eq!(unfinished(b"a [REDACTED:"), Some(2));
        assert_eq!(unfinished(b"a [REDACTED:KE"), Some(2));
        assert_eq!(unfinished(b"a [REDACTED:KEY]"), None);
        assert_eq!(unfinished(b"a [REDACTED:KEY b"), None);
    }
}
