//! Spaces of every kind that turns up in a file which people edit.

use std::ops::Range;

/// What editors and web pages leave where a space was meant.
const SPACES: [&[u8]; 7] = [
    b" ",
    b"\t",
    b"\x0c",               // A form feed.
    "\u{a0}".as_bytes(),   // A no-break space.
    "\u{200b}".as_bytes(), // A zero-width space.
    "\u{3000}".as_bytes(), // An ideographic space.
    "\u{feff}".as_bytes(), // A stray byte-order mark.
];

/// Returns `line` without the spaces of any kind around it.
pub fn trim(line: &[u8]) -> &[u8] {
    let start = skip_spaces(line, 0);
    &line[start..trim_end(line, start..line.len())]
}

/// Finds the words of `line`, between spaces of any kind.
pub fn words(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = skip_spaces(line, end);
        if start == line.len() {
            return None;
        }
        end = word_end(line, start);
        Some(start..end)
    })
}

/// Returns the position of the first space from `start` on, or the end of `line`.
pub fn word_end(line: &[u8], start: usize) -> usize {
    (start..line.len())
        // The first byte turns nearly every position away.
        .find(|&at| !line[at].is_ascii_graphic() && space_at(line, at).is_some())
        .unwrap_or(line.len())
}

/// Returns the first position from `at` on where `text` has no space.
pub fn skip_spaces(text: &[u8], mut at: usize) -> usize {
    while let Some(space) = space_at(text, at) {
        at += space.len();
    }
    at
}

/// Returns where `range` of `text` ends without the spaces at its end.
pub fn trim_end(text: &[u8], mut range: Range<usize>) -> usize {
    while let Some(space) = SPACES
        .iter()
        .find(|space| text[range.clone()].ends_with(space))
    {
        range.end -= space.len();
    }
    range.end
}

fn space_at(text: &[u8], at: usize) -> Option<&'static [u8]> {
    SPACES
        .iter()
        .copied()
        .find(|space| text[at..].starts_with(space))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invisible_spaces_part_words_too() {
        let line = "\u{feff}a\u{a0}\tb\u{200b}ç \u{3000}";
        let found: Vec<_> = words(line.as_bytes()).map(|word| &line[word]).collect();
        assert_eq!(found, ["a", "b", "ç"]);
        assert_eq!(trim(line.as_bytes()), "a\u{a0}\tb\u{200b}ç".as_bytes());
    }

    #[test]
    fn a_blank_line_has_no_words() {
        assert_eq!(words(b" \t").count(), 0);
        assert_eq!(trim(b" \t"), b"");
    }
}
