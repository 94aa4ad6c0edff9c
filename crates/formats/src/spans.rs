//! Finds and replaces ranges of a text.

use std::cmp::Reverse;
use std::ops::Range;

use memchr::memmem;
use zeroize::Zeroizing;

/// Returns whether `value` is a part of `text`.
pub fn holds(text: &[u8], value: &[u8]) -> bool {
    memmem::find(text, value).is_some()
}

/// Finds each place where `word` is in `text`.
pub fn occurrences<'a>(text: &'a [u8], word: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    memmem::find_iter(text, word).map(|start| start..start + word.len())
}

/// Widens `range` to the whole lines of `text` that it is on, without the last line feed.
pub fn line_around(text: &[u8], range: &Range<usize>) -> Range<usize> {
    let start = memchr::memrchr(b'\n', &text[..range.start]).map_or(0, |feed| feed + 1);
    let end = memchr::memchr(b'\n', &text[range.end..]).map_or(text.len(), |feed| range.end + feed);
    start..end
}

/// Returns `text` with new bytes in each of the ranges.
///
/// Where ranges overlap, the one that starts first counts, and then the longest.
pub fn replaced(
    text: &[u8],
    mut replacements: Vec<(Range<usize>, impl AsRef<[u8]>)>,
) -> Zeroizing<Vec<u8>> {
    replacements.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));

    let mut result = Zeroizing::new(Vec::with_capacity(text.len()));
    let mut copied = 0;
    for (range, new) in replacements {
        if range.start >= copied {
            result.extend_from_slice(&text[copied..range.start]);
            result.extend_from_slice(new.as_ref());
            copied = range.end;
        }
    }
    result.extend_from_slice(&text[copied..]);
    result
}

/// Returns where `part`, which must have been sliced from `text`, is in it.
pub(crate) fn span_of(text: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
    debug_assert!(start <= text.len() && part.len() <= text.len() - start);
    start..start.saturating_add(part.len())
}

/// Returns the start of `text`, up to the first of the bytes in `ends`.
pub(crate) fn up_to<'t>(text: &'t [u8], ends: &[u8]) -> &'t [u8] {
    &text[..run_length(text, |byte| !ends.contains(byte))]
}

/// Splits `text` around the first `separator`, if it has one.
pub(crate) fn split_once(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = memchr::memchr(separator, text)?;
    Some((&text[..at], &text[at + 1..]))
}

/// Returns the end of `text`, after the last of the bytes in `starts`.
pub(crate) fn after_last<'t>(text: &'t [u8], starts: &[u8]) -> &'t [u8] {
    match text.iter().rposition(|byte| starts.contains(byte)) {
        Some(at) => &text[at + 1..],
        None => text,
    }
}

/// Counts the bytes at the start of `text` that `belong`.
pub(crate) fn run_length(text: &[u8], belong: impl Fn(&u8) -> bool) -> usize {
    text.iter().take_while(|byte| belong(byte)).count()
}

/// Returns whether `text` has only ASCII letters, digits and these `signs`.
pub(crate) fn is_spelled_with(text: &[u8], signs: &[u8]) -> bool {
    text.iter()
        .all(|byte| byte.is_ascii_alphanumeric() || signs.contains(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_has_no_line_feed_at_either_end() {
        let text = b"one\ntwo\nthree";
        assert_eq!(line_around(text, &(0..1)), 0..3);
        assert_eq!(line_around(text, &(5..6)), 4..7);
        assert_eq!(line_around(text, &(5..9)), 4..13);
    }

    #[test]
    fn of_overlapping_replacements_the_first_and_longest_counts() {
        let replacements = vec![(5..6, "E"), (1..2, "short"), (1..4, "B"), (3..5, "late")];
        assert_eq!(*replaced(b"abcdefg", replacements), b"aBeEg");
    }

    #[test]
    fn a_slice_knows_its_place() {
        let text = b"key=value";
        let (key, value) = split_once(text, b'=').unwrap();
        assert_eq!(span_of(text, key), 0..3);
        assert_eq!(span_of(text, value), 4..9);
        assert_eq!(span_of(text, after_last(text, b"e")), 9..9);
    }
}
