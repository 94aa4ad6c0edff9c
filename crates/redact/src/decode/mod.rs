//! Makes decoded copies of a text, which remember where each of their bytes came from.
//!
//! The finders search a copy as they do any text, and what they find is masked in the original. A
//! copy is made of *segments*, each of which stands for one range of the original:
//!
//! ```text
//! original   a=Zq81 %2B Lm42
//! copy       a=Zq81 +   Lm42
//! segments   copied replaced copied
//! ```
//!
//! A decoder copies only the *stretches* of the text that need decoding. A separator between two
//! stretches keeps a match from running from one into the next.

pub mod colour;
pub mod dump;
pub mod escapes;
pub mod utf16;

use std::ops::Range;

/// What stands between two stretches. The line ends stop a value or a token. Skeletons have no line
/// ends, so a byte that is never in UTF-8 stops a known value.
const SEPARATOR: &[u8] = b"\n\xff\n";

/// The most room that a copy reserves before it knows its size.
const LARGEST_RESERVATION: usize = 1 << 16;

/// A guess at a segment's length, for reserving room.
const TYPICAL_SEGMENT: usize = 32;

/// A decoded copy of some stretches of a text.
#[derive(Default)]
pub struct Decoded {
    pub bytes: Vec<u8>,
    /// The segments, in order. None is empty in the copy.
    segments: Vec<Segment>,
    /// Where in the original the last stretch starts, if further input may continue that stretch.
    pub open_from: Option<usize>,
    /// Where the original ends in a sequence that cannot be decoded yet.
    pub unfinished: Option<usize>,
}

/// Some bytes in a row of a copy, with one origin.
struct Segment {
    /// Where it starts in the copy.
    start: usize,
    /// What it stands for in the original. Only a separator stands for an empty range.
    original: Range<usize>,
    scale: Scale,
}

/// How the bytes of a segment relate to those of the original.
#[derive(Clone, Copy)]
enum Scale {
    /// Each byte stands for all of the original range.
    Whole,
    /// Each byte is a copy of the next byte of the original.
    EveryByte,
    /// The bytes are copies of every second byte of the original.
    EverySecondByte,
}

impl Decoded {
    /// Returns whether `range` of the copy lies in one stretch.
    pub fn is_unbroken(&self, range: Range<usize>) -> bool {
        let first = self.segment_at(range.start);
        let last = self.segment_at(range.end - 1);
        self.segments[first..=last]
            .iter()
            .all(|segment| !segment.original.is_empty())
    }

    /// Returns the range of the original that the copy's byte `at` stands for.
    pub fn original(&self, at: usize) -> Range<usize> {
        let segment = &self.segments[self.segment_at(at)];
        let offset = match segment.scale {
            Scale::Whole => return segment.original.clone(),
            Scale::EveryByte => at - segment.start,
            Scale::EverySecondByte => 2 * (at - segment.start),
        };
        let start = segment.original.start + offset;
        start..start + 1
    }

    /// Returns the *seams*: the positions in the copy at which something was taken out or decoded.
    pub fn seams(&self) -> impl Iterator<Item = usize> {
        self.segments.iter().map(|segment| segment.start)
    }

    /// Returns the number of the segment that has the copy's byte `at`.
    fn segment_at(&self, at: usize) -> usize {
        self.segments.partition_point(|segment| segment.start <= at) - 1
    }

    /// Makes room for decoding `length` bytes, unless the copy has room already.
    fn reserve(&mut self, length: usize) {
        if self.bytes.capacity() == 0 {
            let length = length.min(LARGEST_RESERVATION);
            self.bytes.reserve(length);
            self.segments.reserve(length / TYPICAL_SEGMENT);
        }
    }

    /// Appends the range `original` of `text` as it is.
    #[inline(always)]
    fn push_unchanged(&mut self, text: &[u8], original: Range<usize>) {
        self.push(&text[original.clone()], original, Scale::EveryByte);
    }

    /// Appends the `bytes` that the range `original` was decoded to.
    #[inline(always)]
    fn push_decoded(&mut self, bytes: &[u8], original: Range<usize>) {
        self.push(bytes, original, Scale::Whole);
    }

    #[inline(always)]
    fn push(&mut self, bytes: &[u8], original: Range<usize>, scale: Scale) {
        if !bytes.is_empty() {
            self.segments.push(Segment {
                start: self.bytes.len(),
                original,
                scale,
            });
            self.bytes.extend_from_slice(bytes);
        }
    }

    /// Starts a stretch at `at` of the original, with a separator unless it is the first.
    fn start_stretch(&mut self, at: usize) {
        if !self.bytes.is_empty() {
            self.push_decoded(SEPARATOR, at..at);
        }
    }

    /// Returns the copy, unless nothing was decoded.
    fn unless_empty(self) -> Option<Self> {
        if self.bytes.is_empty() {
            None
        } else {
            Some(self)
        }
    }
}

/// The outcome of reading a sequence that the end of the text may cut short.
enum Reading<T> {
    /// The sequence is all there.
    Complete(T),
    /// The text ends before it is clear whether this is such a sequence.
    Unfinished,
    /// It is no such sequence.
    Invalid,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_leads_back_to_the_original_and_a_separator_breaks_a_range() {
        let text = b"ab%2B....c\0d";
        let mut copy = Decoded::default();
        copy.start_stretch(0);
        copy.push_unchanged(text, 0..2);
        copy.push_decoded(b"+", 2..5);
        copy.push_unchanged(text, 5..5);
        copy.start_stretch(9);
        copy.push(b"cd", 9..12, Scale::EverySecondByte);

        assert_eq!(copy.bytes, b"ab+\n\xff\ncd");
        assert_eq!(
            [0, 1, 2, 6, 7].map(|at| copy.original(at)),
            [0..1, 1..2, 2..5, 9..10, 11..12]
        );
        assert_eq!(Vec::from_iter(copy.seams()), [0, 2, 3, 6]);
        assert!(copy.is_unbroken(0..3) && copy.is_unbroken(6..8));
        assert!(!copy.is_unbroken(2..7));
    }
}
