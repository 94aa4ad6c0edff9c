//! Reads a piece of a file together with enough around it to recognise a copy at its edges.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crate::stand_ins::StandIns;
use crate::view::disk;

/// A piece of a file with a margin around it, as it is on the disk until it is covered.
pub struct Window {
    pub bytes: Vec<u8>,
    /// Where the piece is in `bytes`. It reaches past their end where the file ends sooner.
    pub piece: Range<usize>,
    /// Where `bytes` start in the file.
    start: u64,
}

impl Window {
    /// Reads the `size` bytes at `offset` of `file`, with their margin.
    pub fn read(file: &File, offset: u64, size: usize) -> io::Result<Self> {
        Self::read_with_margin(file, offset, size, StandIns::MARGIN)
    }

    /// Does as [`Self::read`], with a `margin` of another size.
    pub fn read_with_margin(
        file: &File,
        offset: u64,
        size: usize,
        margin: usize,
    ) -> io::Result<Self> {
        let start = offset.saturating_sub(margin as u64);
        let lead = (offset - start) as usize;
        let available = file.metadata()?.len().saturating_sub(start) as usize;

        let mut bytes = vec![0; available.min(lead + size + margin)];
        let length = match file.read_at(&mut bytes, start) {
            Ok(length) => length,
            // The descriptor may only stand for the file.
            Err(_) => File::open(disk::alias(file))?.read_at(&mut bytes, start)?,
        };
        bytes.truncate(length);

        Ok(Self {
            bytes,
            piece: lead..lead + size,
            start,
        })
    }

    /// Returns the window for the `size` bytes at `offset` of the file, which are within this one.
    pub fn narrowed(self, offset: u64, size: usize) -> Self {
        let start = offset
            .saturating_sub(StandIns::MARGIN as u64)
            .max(self.start);
        let lead = (offset - start) as usize;

        let mut bytes = self.bytes;
        bytes.drain(..bytes.len().min((start - self.start) as usize));
        bytes.truncate(lead + size + StandIns::MARGIN);
        Self {
            bytes,
            piece: lead..lead + size,
            start,
        }
    }

    /// Returns whether the bytes start where the file does.
    pub fn is_at_start(&self) -> bool {
        self.start == 0
    }

    /// Returns whether the bytes are all of the file.
    pub fn is_whole(&self) -> bool {
        self.is_at_start() && self.bytes.len() <= self.piece.end
    }

    /// Returns whether a `range` of the bytes reaches into a range of the file.
    pub fn overlaps(&self, range: &Range<usize>, in_file: &Range<u64>) -> bool {
        let start = self.start + range.start as u64;
        start < in_file.end && in_file.start < start + range.len() as u64
    }

    /// Returns whether a `range` of the bytes reaches into the piece, or across it if it is empty.
    pub fn touches(&self, range: &Range<usize>) -> bool {
        range.start < self.piece.end && self.piece.start < range.end
    }

    /// Writes a `range` of the bytes to their place in `file`.
    pub fn write_back(&self, file: &File, range: &Range<usize>) -> io::Result<()> {
        // The descriptor may only stand for the file.
        let own = File::options().write(true).open(disk::alias(file))?;
        own.write_all_at(&self.bytes[range.clone()], self.start + range.start as u64)
    }

    /// Returns the piece without its margin.
    pub fn into_piece(self) -> Vec<u8> {
        let mut bytes = self.bytes;
        bytes.truncate(self.piece.end);
        bytes.drain(..self.piece.start.min(bytes.len()));
        bytes
    }
}
