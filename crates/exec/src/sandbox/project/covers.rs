//! A file that is no source, with its copies of values covered.
//!
//! Security property: a copy is changed whole or not at all, since what is left of one would not be recognised.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use hushgate_sources::disguise::Disguise;
use rustix::fs::OFlags;

use super::{Project, disk};

const CUTS_A_COPY: &str = "that would cut through a copy of a value";

/// A stretch of a file with a margin around it.
struct Window {
    bytes: Vec<u8>,
    start: u64,
    /// Where the stretch begins in `bytes`.
    lead: usize,
}

impl Window {
    fn of(file: &File, offset: u64, size: usize) -> io::Result<Self> {
        let start = offset.saturating_sub(Disguise::MARGIN as u64);
        let lead = (offset - start) as usize;
        let mut bytes =
            vec![0; (file.metadata()?.len().saturating_sub(start) as usize).min(lead + size + Disguise::MARGIN)];
        // The sandbox may have opened it only for writing.
        let length =
            file.read_at(&mut bytes, start).or_else(|_| File::open(disk::alias(file))?.read_at(&mut bytes, start))?;
        bytes.truncate(length);
        Ok(Self { bytes, start, lead })
    }
}

impl Project {
    fn cover(&self, path: &Path, bytes: &mut [u8]) -> Vec<Range<usize>> {
        let mut disguise = self.disguise.lock();
        disguise.catch_up(|source| self.disk.read(source).ok());
        disguise.cover(path, bytes)
    }

    /// Before a file's text is replaced, so that the new text gets its values. Returns whether it has any.
    pub fn note_copies(&self, path: &Path) -> bool {
        self.disk.read(path).is_ok_and(|mut bytes| !self.cover(path, &mut bytes).is_empty())
    }

    pub fn read_covered(&self, file: &File, path: &Path, offset: u64, size: usize) -> io::Result<Vec<u8>> {
        let Window { mut bytes, lead, .. } = Window::of(file, offset, size)?;
        self.cover(path, &mut bytes);
        bytes.truncate(lead + size);
        bytes.drain(..lead.min(bytes.len()));
        Ok(bytes)
    }

    pub fn resize_covered(&self, file: &File, path: &Path, length: u64) -> io::Result<()> {
        let Window { mut bytes, lead, .. } = Window::of(file, length, 0)?;
        let is_cut = self.cover(path, &mut bytes).iter().any(|copy| copy.start < lead && lead < copy.end);
        if is_cut { Err(self.refuse(path, CUTS_A_COPY)) } else { file.set_len(length) }
    }

    pub fn write_covered(&self, file: &File, path: &Path, offset: u64, data: &[u8]) -> io::Result<()> {
        let mut data = std::borrow::Cow::Borrowed(data);
        if offset < file.metadata()?.len() {
            let Window { bytes: real, lead, .. } = Window::of(file, offset, data.len())?;
            let mut seen = real.clone();
            for copy in self.cover(path, &mut seen) {
                let shared = copy.start.max(lead)..copy.end.min(lead + data.len());
                if shared.is_empty() || shared == copy {
                    continue;
                }
                let own = &mut data.to_mut()[shared.start - lead..shared.end - lead];
                if *own != seen[shared.clone()] {
                    return Err(self.refuse(path, CUTS_A_COPY));
                }
                own.copy_from_slice(&real[shared]);
            }
        }
        file.write_all_at(&data, offset)?;
        self.uncover(file, path, offset, data.len())
    }

    /// For the text at `from`, which is about to become `to`'s.
    pub fn uncover_as(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.note_copies(to);
        let file = self.disk.file(from, OFlags::PATH, 0)?;
        if self.disguise.lock().has_covered(to) {
            self.uncover(&file, to, 0, file.metadata()?.len().min(64 << 20) as usize)
        } else {
            Ok(())
        }
    }

    /// On the disk, since a cover may come in two writes.
    fn uncover(&self, file: &File, path: &Path, offset: u64, size: usize) -> io::Result<()> {
        let disguise = self.disguise.lock();
        let Some(mut window) = disguise.has_covered(path).then(|| Window::of(file, offset, size)).transpose()? else {
            return Ok(());
        };
        if disguise.uncover(path, &mut window.bytes) {
            // The sandbox's own descriptor may only append.
            File::options().write(true).open(disk::alias(file))?.write_all_at(&window.bytes, window.start)?;
        }
        Ok(())
    }
}
