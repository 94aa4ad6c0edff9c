//! Recognises the stand-ins that are valid private keys.
//!
//! Such a key has nine fixed bytes in one of its numbers, placed so that one line of its base64
//! spells [`KEY_MARK`]. So it is known without the user's key, in any project and any later run.

use std::ops::Range;

use memchr::memmem;

/// The mark of a stand-in that is a private key. It starts with [`MARK`](super::MARK).
pub const KEY_MARK: &str = "HUSHFAKEKEY0";

/// What base64 makes of [`KEY_MARK`] at each of three offsets, as when a variable has a whole file.
const ENCODED_MARKS: [&str; 3] = ["SFVTSEZBS0VLRVkw", "hVU0hGQUtFS0VZM", "IVVNIRkFLRUtFWT"];

const FIRST_FRAME_END: &[u8] = b"PRIVATE KEY-----";
const LAST_FRAME_START: &[u8] = b"-----END";
const LONGEST_FRAME: usize = 48;

/// The bodies of the block that `openssl ecparam` writes before a key. Each only names a curve.
pub const CURVE_NAMES: [&str; 4] = [
    "BggqhkjOPQMBBw==",
    "BgUrgQQAIg==",
    "BgUrgQQAIw==",
    "BgUrgQQACg==",
];
const LONGEST_PARAMETERS: usize = 128;

/// Returns whether `text` has the base64 of a text with a key's stand-in.
pub(super) fn has_encoded_mark(text: &[u8]) -> bool {
    let mut marks = ENCODED_MARKS.iter();
    marks.any(|mark| memmem::find(text, mark.as_bytes()).is_some())
}

/// Returns whether `text` has the mark of a private key's stand-in, as it is or in base64.
pub fn has_key(text: &[u8]) -> bool {
    memmem::find(text, KEY_MARK.as_bytes()).is_some() || has_encoded_mark(text)
}

/// Returns where `text` has stand-ins that are private keys, in order.
///
/// Each is a whole PEM block with nothing but base64 in it, or else one word of base64.
pub fn key_ranges(text: &[u8]) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    if !has_key(text) {
        return ranges;
    }
    for run in marked_runs(text, 0..text.len(), is_in_body) {
        match with_frames(text, &run) {
            Some(block) => ranges.push(block),
            None => ranges.extend(marked_runs(text, run, is_base64)),
        }
    }
    ranges
}

/// Lists the longest runs of bytes that `belong`, `within` a range of `text`, which have a mark.
fn marked_runs(text: &[u8], within: Range<usize>, belong: fn(u8) -> bool) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    let mut start = within.start;
    for run in text[within].split(|&byte| !belong(byte)) {
        if run.len() >= KEY_MARK.len() && has_key(run) {
            let padding = text[start + run.len()..].iter().take(2);
            let padding = padding.take_while(|&&byte| byte == b'=').count();
            runs.push(start..start + run.len() + padding);
        }
        start += run.len() + 1;
    }
    runs
}

/// Returns the block that `body` is the inside of, if a private key's frames are around it.
fn with_frames(text: &[u8], body: &Range<usize>) -> Option<Range<usize>> {
    let before = &text[body.start.saturating_sub(LONGEST_FRAME)..body.start];
    let after = text[body.end..].strip_prefix(LAST_FRAME_START)?;
    let after = &after[..after.len().min(LONGEST_FRAME)];
    if !before.ends_with(FIRST_FRAME_END) {
        return None;
    }

    let first = before.len() - memmem::rfind(before, b"-----BEGIN")?;
    let last = memmem::find(after, FIRST_FRAME_END)? + FIRST_FRAME_END.len();
    let start = start_of_parameters(text, body.start).unwrap_or(body.start - first);
    Some(start..body.end + LAST_FRAME_START.len() + last)
}

/// Returns where a block that names a curve starts, if one precedes the key at `body`.
fn start_of_parameters(text: &[u8], body: usize) -> Option<usize> {
    const FRAME: &[u8] = b"-----BEGIN EC PARAMETERS-----";

    let nearest = body.saturating_sub(LONGEST_PARAMETERS);
    let start = nearest + memmem::rfind(&text[nearest..body], FRAME)?;
    let rest = &text[start + FRAME.len()..body];
    (after_parameters(rest)? == rest.len()).then_some(start)
}

/// Returns where a key's body starts in `text`, if only a curve's name and two frames precede it.
pub fn after_parameters(text: &[u8]) -> Option<usize> {
    let rest = after_line_break(text);
    let mut names = CURVE_NAMES.iter();
    let rest = names.find_map(|name| rest.strip_prefix(name.as_bytes()))?;
    let rest = after_line_break(rest).strip_prefix(b"-----END EC PARAMETERS-----")?;
    let rest = after_line_break(rest).strip_prefix(b"-----BEGIN EC ")?;
    Some(text.len() - rest.strip_prefix(FIRST_FRAME_END)?.len())
}

fn after_line_break(text: &[u8]) -> &[u8] {
    let in_break = text
        .iter()
        .take_while(|byte| byte.is_ascii_whitespace() || br"\nr".contains(byte));
    &text[in_break.count()..]
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/".contains(&byte)
}

fn is_in_body(byte: u8) -> bool {
    is_base64(byte) || byte.is_ascii_whitespace() || b"=\\".contains(&byte)
}

#[cfg(test)]
mod tests {
    use data_encoding::BASE64;

    use super::*;
    use crate::stand_in::{is_in, others};
    use crate::testing::random;

    fn block(line_end: &str, mark: &str) -> String {
        let [first, last] = ["BEGIN", "END"].map(|edge| format!("-----{edge} EC PRIVATE KEY-----"));
        let lines = [first, random(52) + mark, random(30) + "==", last];
        lines.join(line_end)
    }

    #[test]
    fn a_block_with_the_mark_is_a_stand_in_from_frame_to_frame() {
        for line_end in ["\n", "\r\n", r"\n", r"\\n", "\n    "] {
            let key = block(line_end, KEY_MARK);
            let text = format!("a='{key}',b");
            let ranges = key_ranges(text.as_bytes());
            assert_eq!(ranges.len(), 1);
            assert_eq!(text[ranges[0].clone()], key);

            let words = others(text.as_bytes()).filter(|word| !word.is_empty());
            assert_eq!(Vec::from_iter(words), [b"a", b"b"]);
            assert!(key_ranges(block(line_end, "HUSHFAKE").as_bytes()).is_empty());
        }
    }

    #[test]
    fn a_key_beside_a_stand_in_is_no_part_of_it() {
        let stand_in = block("\n", KEY_MARK);
        let text = format!("{stand_in}\n{}", block("\n", ""));
        let ranges = key_ranges(text.as_bytes());
        assert_eq!(ranges.len(), 1);
        assert_eq!(ranges[0], 0..stand_in.len());
    }

    #[test]
    fn the_mark_is_known_in_base64_at_any_offset() {
        for lead in ["", "a", "ab"] {
            let encoded = BASE64.encode((lead.to_owned() + &block("\n", KEY_MARK)).as_bytes());
            let text = format!("KEY={encoded}\nOTHER={}", random(30));
            assert!(is_in(text.as_bytes()));
            let ranges = key_ranges(text.as_bytes());
            assert_eq!(ranges.len(), 1);
            assert_eq!(text[ranges[0].clone()], encoded);
        }
    }
}
