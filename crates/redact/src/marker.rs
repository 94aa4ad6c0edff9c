//! The text that stands where a secret was: `[REDACTED:LABEL]`.

use std::ops::Range;

pub const OPENING: &str = "[REDACTED:";
const LONGEST_LABEL: usize = 128;
pub(crate) const LONGEST: usize = OPENING.len() + LONGEST_LABEL + 1;

/// A label needs no escaping in JSON, a shell's quotes or a terminal.
fn is_label_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}

/// The label for a key, whatever characters its name has.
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

pub fn marker(label: &str) -> String {
    format!("{OPENING}{label}]")
}

/// Every marker in `text`, with its label.
pub fn find(text: &[u8]) -> impl Iterator<Item = (Range<usize>, &str)> {
    memchr::memmem::find_iter(text, OPENING).filter_map(|start| {
        let rest = &text[start + OPENING.len()..];
        let length = label_length(rest);
        let label = str::from_utf8(&rest[..length]).ok()?;
        (length > 0 && rest.get(length) == Some(&b']'))
            .then_some((start..start + OPENING.len() + length + 1, label))
    })
}

/// Where `text` ends in a marker that is not closed yet.
pub(crate) fn unfinished(text: &[u8]) -> Option<usize> {
    let from = text.len().saturating_sub(LONGEST);
    let start = from + memchr::memmem::rfind(&text[from..], OPENING.as_bytes())?;
    let rest = &text[start + OPENING.len()..];
    (label_length(rest) == rest.len()).then_some(start)
}

fn label_length(text: &[u8]) -> usize {
    text.iter()
        .take(LONGEST_LABEL)
        .take_while(|&&byte| is_label_byte(byte))
        .count()
}
