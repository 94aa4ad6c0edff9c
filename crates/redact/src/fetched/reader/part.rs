//! Cuts a line into parts that know their place in it.

use std::ops::Range;

use crate::fetched::{Phrase, syntax};

/// A part of a line, with its place in the line.
#[derive(Clone, Copy)]
pub struct Part<'l> {
    pub text: &'l [u8],
    pub start: usize,
}

impl<'l> Part<'l> {
    pub fn slice(self, range: Range<usize>) -> Self {
        Self {
            start: self.start + range.start,
            text: &self.text[range],
        }
    }

    pub fn skip(self, length: usize) -> Self {
        self.slice(length..self.text.len())
    }

    pub fn trimmed(self) -> Self {
        let start = self.text.len() - self.text.trim_ascii_start().len();
        self.slice(start..start + self.text.trim_ascii().len())
    }

    pub fn unquoted(self) -> Self {
        self.slice(syntax::unquoted(self.text, 0..self.text.len()))
    }
}

/// Returns what is left of `line` once the `phrases` are taken off, or `None` if nothing is.
pub fn without_phrases<'l>(phrases: &[Phrase], mut line: Part<'l>) -> Option<Part<'l>> {
    for phrase in phrases {
        match phrase {
            Phrase::Line(whole) if line.text.trim_ascii() == whole.trim().as_bytes() => {
                return None;
            }
            Phrase::Opening(start) if line.text.starts_with(start.as_bytes()) => return None,
            Phrase::Before(start) if line.text.starts_with(start.as_bytes()) => {
                line = line.skip(start.len());
            }
            Phrase::After(end) if line.text.ends_with(end.as_bytes()) => {
                line = line.slice(0..line.text.len() - end.len());
            }
            _ => {}
        }
    }
    Some(line)
}

/// Lists the stretches of `line` between spaces.
pub fn words(line: Part<'_>) -> impl Iterator<Item = Part<'_>> {
    let mut at = 0;
    line.text.split(u8::is_ascii_whitespace).map(move |word| {
        let part = line.slice(at..at + word.len());
        at += word.len() + 1;
        part
    })
}
