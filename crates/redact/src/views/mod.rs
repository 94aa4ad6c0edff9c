//! Decoded copies of parts of a text, which remember where each byte came from.

pub mod colour;
pub mod dump;
pub mod escapes;
pub mod wide;

use std::ops::Range;

struct Segment {
    /// In the view.
    start: usize,
    source: Range<usize>,
    /// Source bytes for each byte of the view; 0 if the segment stands for its source only as a whole.
    scale: usize,
}

#[derive(Default)]
pub struct View {
    pub bytes: Vec<u8>,
    segments: Vec<Segment>,
    /// Where in the source the view's last stretch starts, if further input may continue that stretch.
    pub open_from: Option<usize>,
    /// Where the source ends in a sequence that cannot be decoded yet.
    pub unfinished: Option<usize>,
}

impl View {
    /// For so many bytes of the source, if they are the first.
    fn reserve(&mut self, length: usize) {
        if self.bytes.capacity() == 0 {
            self.bytes.reserve(length.min(1 << 16));
            self.segments.reserve(length.min(1 << 16) / 32);
        }
    }

    #[inline(always)]
    fn copy(&mut self, text: &[u8], source: Range<usize>) {
        self.push(&text[source.clone()], source, 1);
    }

    #[inline(always)]
    fn replace(&mut self, decoded: &[u8], source: Range<usize>) {
        self.push(decoded, source, 0);
    }

    #[inline(always)]
    fn push(&mut self, bytes: &[u8], source: Range<usize>, scale: usize) {
        if !bytes.is_empty() {
            self.segments.push(Segment {
                start: self.bytes.len(),
                source,
                scale,
            });
            self.bytes.extend_from_slice(bytes);
        }
    }

    /// Keeps a match from running on into a stretch that does not follow in the source.
    fn separate(&mut self, at: usize) {
        if !self.bytes.is_empty() {
            self.replace(b"\n\xff\n", at..at);
        }
    }

    /// Whether `range` lies in one stretch.
    pub fn is_unbroken(&self, range: Range<usize>) -> bool {
        let segments = &self.segments[self.segment(range.start)..=self.segment(range.end - 1)];
        segments.iter().all(|segment| !segment.source.is_empty())
    }

    /// The source of the view's byte `at`.
    pub fn source(&self, at: usize) -> Range<usize> {
        let segment = &self.segments[self.segment(at)];
        let start = segment.source.start + (at - segment.start) * segment.scale;
        if segment.scale == 0 {
            segment.source.clone()
        } else {
            start..start + 1
        }
    }

    /// Positions at which something was taken out or decoded.
    pub fn seams(&self) -> impl Iterator<Item = usize> {
        self.segments.iter().map(|segment| segment.start)
    }

    fn segment(&self, at: usize) -> usize {
        self.segments.partition_point(|segment| segment.start <= at) - 1
    }
}

/// The outcome of reading a sequence that the text may cut short.
enum Read<T> {
    Complete(T),
    Unfinished,
    Invalid,
}
