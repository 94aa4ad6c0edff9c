//! Finds and replaces ranges of a text.

use std::ops::Range;

use zeroize::Zeroizing;

pub fn line_around(text: &[u8], range: &Range<usize>) -> Range<usize> {
    let start = memchr::memrchr(b'\n', &text[..range.start]).map_or(0, |at| at + 1);
    start..memchr::memchr(b'\n', &text[range.end..]).map_or(text.len(), |at| range.end + at)
}

pub fn occurrences<'a>(text: &'a [u8], word: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    memchr::memmem::find_iter(text, word).map(|at| at..at + word.len())
}

/// Of replacements that overlap, the first counts.
pub fn replaced(
    text: &[u8],
    mut replacements: Vec<(Range<usize>, impl AsRef<[u8]>)>,
) -> Zeroizing<Vec<u8>> {
    replacements.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    let (mut result, mut at) = (Zeroizing::new(Vec::with_capacity(text.len())), 0);
    for (range, new) in replacements {
        if range.start >= at {
            result.extend(text[at..range.start].iter().chain(new.as_ref()));
            at = range.end;
        }
    }
    result.extend(&text[at..]);
    result
}
