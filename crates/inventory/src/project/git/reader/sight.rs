//! Reads a repository's files as far as the agent could read them itself.
//!
//! Security property: no link is followed, and no byte near a hidden value is parsed. Otherwise a
//! forged delta or index entry could cut one byte out of a secret, and test a guess about it.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};

use hushgate_platform::log::debug;
use rustix::fs::{CWD, Mode, OFlags, openat};

use super::numbers::number;

/// How much text on each side of the bytes that are parsed is given to [`Sight::shows_bytes`].
pub const SIGHT_MARGIN: usize = 256;

/// How much a [`Stream`] reads at first. Most objects are small.
const SHORTEST_READ: usize = 1 << 10;
const LONGEST_READ: usize = 128 << 10;

/// Opens a folder only in order to go through it.
#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = OFlags::RDONLY;

/// What an agent can read.
pub trait Sight {
    /// Tells whether the agent sees the folder with this real path.
    fn shows_folder(&self, folder: &Path) -> bool;

    /// Tells whether the agent sees these `bytes` of the file at `path` as they are.
    fn shows_bytes(&self, path: &Path, bytes: &[u8]) -> bool;
}

/// An open regular file.
pub(super) struct PlainFile<'s> {
    file: File,
    path: PathBuf,
    length: u64,
    sight: &'s dyn Sight,
}

impl<'s> PlainFile<'s> {
    /// Opens the file at the absolute `path`, if that has no link in it. A pipe does not block.
    pub fn open(path: &Path, sight: &'s dyn Sight) -> Option<Self> {
        let careful = OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let through = careful | PASS_THROUGH | OFlags::DIRECTORY;
        let mut folder = openat(CWD, "/", through, Mode::empty()).ok()?;
        for part in path.parent()?.strip_prefix("/").ok()?.components() {
            let Component::Normal(name) = part else {
                return None;
            };
            folder = openat(&folder, name, through, Mode::empty()).ok()?;
        }

        let flags = careful | OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY;
        let file = File::from(openat(&folder, path.file_name()?, flags, Mode::empty()).ok()?);
        let found = file.metadata().ok()?;
        found.is_file().then(|| Self {
            file,
            path: path.to_owned(),
            length: found.len(),
            sight,
        })
    }

    /// Returns the length that the file had when it was opened.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// Reads exactly `count` bytes at `offset`.
    pub fn read_at(&self, offset: u64, count: usize) -> Option<Vec<u8>> {
        let end = offset.checked_add(count as u64)?;
        if end > self.length {
            return None;
        }
        let before = offset.min(SIGHT_MARGIN as u64);
        let after = (self.length - end).min(SIGHT_MARGIN as u64);
        let mut window = vec![0; before as usize + count + after as usize];
        self.file.read_exact_at(&mut window, offset - before).ok()?;

        if !self.sight.shows_bytes(&self.path, &window) {
            debug!(
                "ignored one of git's files, because it holds a hidden value",
                path = self.path
            );
            return None;
        }
        window.drain(..before as usize);
        window.truncate(count);
        Some(window)
    }

    /// Reads the big-endian number of four bytes at `offset`.
    pub fn number_at(&self, offset: u64) -> Option<u32> {
        number(&mut self.read_at(offset, 4)?.as_slice())
    }

    /// Starts to read the file from `offset` on.
    pub fn stream(&self, offset: u64) -> Stream<'_> {
        Stream {
            file: self,
            start: offset,
            buffer: Vec::new(),
            used: 0,
        }
    }
}

/// Reads a [`PlainFile`] in order, a piece at a time.
pub(super) struct Stream<'f> {
    file: &'f PlainFile<'f>,
    /// Where the buffer is in the file.
    start: u64,
    buffer: Vec<u8>,
    used: usize,
}

impl Stream<'_> {
    /// Returns the offset of the next byte.
    pub fn offset(&self) -> u64 {
        self.start + self.used as u64
    }
}

impl BufRead for Stream<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.used == self.buffer.len() {
            let offset = self.offset();
            let wanted = (2 * self.buffer.len()).clamp(SHORTEST_READ, LONGEST_READ);
            let count = self.file.length.saturating_sub(offset).min(wanted as u64);
            let piece = self.file.read_at(offset, count as usize);
            self.buffer = piece.ok_or(io::ErrorKind::InvalidData)?;
            self.start = offset;
            self.used = 0;
        }
        Ok(&self.buffer[self.used..])
    }

    fn consume(&mut self, count: usize) {
        self.used = self.buffer.len().min(self.used + count);
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(target)?;
        self.consume(count);
        Ok(count)
    }

    // An index is read in millions of small fields, nearly all of which are in the buffer.
    #[inline]
    fn read_exact(&mut self, target: &mut [u8]) -> io::Result<()> {
        let end = self.used + target.len();
        let Some(buffered) = self.buffer.get(self.used..end) else {
            return self.take(u64::MAX).read_exact(target);
        };
        target.copy_from_slice(buffered);
        self.used = end;
        Ok(())
    }
}
