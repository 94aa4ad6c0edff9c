//! Decodes the stretches of a text that have percent, backslash or HTML escapes.
//!
//! Programs disagree on which characters to escape: `a+b/c` may become `a%2Bb/c`, `a%2bb%2fc` or
//! `a\u002Bb\/c`. So decoding the text finds what no list of encoded values could.
//!
//! A stretch is the line around an escape. Of a long line, such as minified code, it is only
//! [`REACH`] bytes on each side, and the rest of the words that this cuts. Stretches that overlap
//! become one. `sequence` reads a single escape.

mod sequence;

use self::sequence::{Escape, Meaning};
use super::{Decoded, Reading};
use crate::classes::{Class, Classified};
use crate::findings::End;
use crate::runs;

/// How much of a long line is looked at again on each side of an escape.
const REACH: usize = 192;

/// How much further a stretch reaches back, to start with a whole word.
const LONGEST_WORD: usize = 2 * REACH;

/// Returns the stretches around the escapes of `input`, with those undone.
pub fn decode(input: &Classified, end: End) -> Option<Decoded> {
    let text = input.text;
    let mut decoder = Decoder {
        text,
        end,
        copy: Decoded::default(),
        stretch_start: 0,
        stretch_reaches: 0,
        copied_to: 0,
    };
    input.each(
        Class::Escape,
        |at| sequence::may_start(text, at),
        |at| decoder.visit(at),
    );
    decoder.finish()
}

/// Returns `value` as [`decode`] would show it, if it has an escape and would be in one stretch.
pub fn unescaped(value: &[u8]) -> Option<Vec<u8>> {
    let may_be_split =
        value.contains(&b'\n') || (value.len() > REACH && value.iter().any(|&byte| is_break(byte)));
    if may_be_split || memchr::memchr3(b'\\', b'%', b'&', value).is_none() {
        return None;
    }
    let copy = decode(&Classified::new(value), End::Closed)?;
    Some(copy.bytes)
}

/// Builds the copy, from one escape to the next.
struct Decoder<'t> {
    text: &'t [u8],
    end: End,
    copy: Decoded,
    /// Where the current stretch starts.
    stretch_start: usize,
    /// The current stretch goes on at least to here. It is worked out anew only for an escape that
    /// lies beyond, which keeps a line full of escapes cheap.
    stretch_reaches: usize,
    /// The end of the last escape, or 0 before the first.
    copied_to: usize,
}

impl Decoder<'_> {
    /// Copies the text up to `at` and decodes the escape there, if there is one.
    #[inline]
    fn visit(&mut self, at: usize) {
        // This is inside the last escape, as the second byte of `\\` is.
        if at < self.copied_to {
            return;
        }
        let escape = match sequence::read(&self.text[at..]) {
            Reading::Complete(escape) => Some(escape),
            Reading::Unfinished if self.end.may_continue() => None,
            Reading::Unfinished | Reading::Invalid => return,
        };

        if at >= self.stretch_reaches {
            self.extend_or_start_stretch(at);
        }
        self.copy.push_unchanged(self.text, self.copied_to..at);

        let Some(Escape { meaning, length }) = escape else {
            self.copy.unfinished = Some(at);
            self.copied_to = self.text.len();
            return;
        };
        match meaning {
            Meaning::Byte(byte) => self.copy.push_decoded(&[byte], at..at + length),
            Meaning::Character(character) => {
                let mut utf8 = [0; 4];
                self.copy
                    .push_decoded(character.encode_utf8(&mut utf8).as_bytes(), at..at + length);
            }
        }
        self.copied_to = at + length;
    }

    /// Lets the current stretch go on to the `escape` if that is near, or else starts a new one.
    #[inline]
    fn extend_or_start_stretch(&mut self, escape: usize) {
        let text = self.text;
        if self.copied_to > 0 {
            self.stretch_reaches = stretch_end(text, self.copied_to).unwrap_or(text.len());
        }
        if escape < self.stretch_reaches {
            return;
        }
        let start = stretch_start(text, escape);
        if start < self.stretch_reaches {
            return;
        }

        self.copy.reserve(text.len() - start);
        self.copy
            .push_unchanged(text, self.copied_to..self.stretch_reaches);
        self.copy.start_stretch(start);
        self.stretch_start = start;
        self.copied_to = start;
    }

    /// Copies the rest of the last stretch, and returns the copy if there was any escape.
    fn finish(mut self) -> Option<Decoded> {
        if self.copied_to == 0 {
            return None;
        }

        let stretch_end = stretch_end(self.text, self.copied_to);
        self.copy.push_unchanged(
            self.text,
            self.copied_to..stretch_end.unwrap_or(self.text.len()),
        );
        if self.end.may_continue() && stretch_end.is_none() {
            self.copy.open_from = Some(self.stretch_start);
        }
        Some(self.copy)
    }
}

/// Returns where the stretch around the `escape` starts.
fn stretch_start(text: &[u8], escape: usize) -> usize {
    let from = escape.saturating_sub(REACH);
    match memchr::memrchr(b'\n', &text[from..escape]) {
        Some(newline) => from + newline + 1,
        None => from - runs::trailing(&text[..from], LONGEST_WORD, |byte| !is_break(byte)),
    }
}

/// Returns where the stretch ends that goes on `after_escape`, or `None` if the text ends first.
fn stretch_end(text: &[u8], after_escape: usize) -> Option<usize> {
    let rest = &text[after_escape..];
    let (near, far) = rest.split_at(rest.len().min(REACH));
    let last = match memchr::memchr(b'\n', near) {
        Some(newline) => newline,
        None => REACH + far.iter().position(|&byte| is_break(byte))?,
    };
    Some(after_escape + last + 1)
}

/// Returns whether `byte` is in no token, so that a stretch which ends there cuts none short.
fn is_break(byte: u8) -> bool {
    matches!(byte, 0..=b' ' | b',' | b';' | b'(' | b')')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(text: &str, end: End) -> Option<Decoded> {
        decode(&Classified::new(text.as_bytes()), end)
    }

    #[test]
    fn only_lines_with_an_escape_are_copied() {
        let copy = decoded("one\na%2Bb\\\\n\nthree\nc&lt;\nfive", End::Closed).unwrap();
        assert_eq!(copy.bytes, b"a+b\\n\n\n\xff\nc<\n");
        assert_eq!(copy.original(1), 5..8);
        assert!(decoded("100% a && b \\q", End::Closed).is_none());
    }

    #[test]
    fn a_long_line_is_copied_in_whole_words_around_the_escape() {
        let words = "123456789 ".repeat(100);
        let copy = decoded(&format!("{words}%2B{words}"), End::Closed).unwrap();
        assert_eq!(copy.bytes, format!("{0}+{0}", &words[..200]).as_bytes());
    }

    #[test]
    fn escapes_whose_stretches_overlap_share_one() {
        let words = "123456789 ".repeat(30);
        let copy = decoded(&format!("%2B{words}%2B"), End::Closed).unwrap();
        assert_eq!(copy.bytes, format!("+{words}+").as_bytes());
    }

    #[test]
    fn an_escape_that_is_cut_short_waits_only_if_more_may_come() {
        let copy = decoded("one\nab%2", End::Open).unwrap();
        assert_eq!(copy.bytes, b"ab");
        assert_eq!(copy.unfinished, Some(6));
        assert_eq!(copy.open_from, Some(4));

        assert!(decoded("one\nab%2", End::Closed).is_none());
        assert_eq!(decoded("%2B\n", End::Open).unwrap().open_from, None);
    }

    #[test]
    fn a_value_is_unescaped_only_if_it_stays_in_one_stretch() {
        assert_eq!(unescaped(b"a%2Bb").unwrap(), b"a+b");
        assert_eq!(unescaped(b"a+b"), None);
        assert_eq!(unescaped(b"a%2B\nb"), None);
    }
}
