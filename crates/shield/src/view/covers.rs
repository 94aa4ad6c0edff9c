//! A file that is no source, and the copies of values in it.
//!
//! Security property: a copy is covered in a text file, and makes the read of any other fail. It is
//! changed whole or not at all, since what is left of one would not be recognised.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use hushgate_inventory::files;

use super::{Project, disk};
use crate::stand_ins::{StandIns, ValueCopy};

const CUTS_A_COPY: &str = "that would cut through a copy of a value";
/// How much of a whole file is searched at once.
const STRETCH: usize = 1 << 20;
/// How much of a file that is not text is searched before it moves. The rest still cannot be read where it has a value.
const MOST_SEARCHED: u64 = 64 << 20;

/// A stretch of a file with a margin around it.
struct Window {
    bytes: Vec<u8>,
    start: u64,
    /// Where the stretch is in `bytes`.
    stretch: Range<usize>,
}

impl Window {
    fn of(file: &File, offset: u64, size: usize) -> io::Result<Self> {
        let start = offset.saturating_sub(StandIns::MARGIN as u64);
        let lead = (offset - start) as usize;
        let left = file.metadata()?.len().saturating_sub(start) as usize;
        let mut bytes = vec![0; left.min(lead + size + StandIns::MARGIN)];
        // The sandbox may have opened it only for writing.
        let length = file
            .read_at(&mut bytes, start)
            .or_else(|_| File::open(disk::alias(file))?.read_at(&mut bytes, start))?;
        bytes.truncate(length);
        Ok(Self {
            bytes,
            start,
            stretch: lead..lead + size,
        })
    }

    fn overlaps(&self, range: &Range<usize>) -> bool {
        range.start < self.stretch.end && self.stretch.start < range.end
    }

    /// Writes a `range` of it to `file`.
    fn write_back(&self, file: &File, range: &Range<usize>) -> io::Result<()> {
        // The sandbox's own descriptor may only append.
        let own = File::options().write(true).open(disk::alias(file))?;
        own.write_all_at(&self.bytes[range.clone()], self.start + range.start as u64)
    }
}

/// What to do with the copies in a whole file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    Leave,
    /// Write their covers to the disk.
    Overwrite,
}

impl Project {
    fn copies_in(&self, path: &Path, window: &Window) -> Vec<ValueCopy> {
        self.disguise
            .find_copies(path, &window.bytes, |source| self.disk.read(source).ok())
    }

    /// Covers `copies` in a `window` of a text file, and keeps the places of those in its stretch.
    fn cover(&self, path: &Path, window: &mut Window, copies: &[ValueCopy]) {
        self.disguise
            .lock()
            .mask_copies(path, &mut window.bytes, copies, &window.stretch);
    }

    /// Reads a piece of a file, with no value in it.
    pub fn read_covered(
        &self,
        file: &File,
        path: &Path,
        offset: u64,
        size: usize,
    ) -> io::Result<Vec<u8>> {
        let mut window = Window::of(file, offset, size)?;
        let copies = self.copies_in(path, &window);
        if let Some(shown) = copies.iter().find(|copy| window.overlaps(&copy.range)) {
            if !files::is_text(&window.bytes) || !self.may_be_covered(file, path) {
                let key = &shown.key;
                let reason = format!(
                    "it holds the value of {key}, and is not a text file that can be shown with a stand-in; \
                     use it outside, or add --pass {key}"
                );
                return Err(self.refuse_to_show(path, &reason));
            }
            self.cover(path, &mut window, &copies);
        }
        let Window {
            mut bytes, stretch, ..
        } = window;
        bytes.truncate(stretch.end);
        bytes.drain(..stretch.start.min(bytes.len()));
        Ok(bytes)
    }

    /// Sets a file's length, unless that cuts a copy.
    pub fn resize_covered(&self, file: &File, path: &Path, length: u64) -> io::Result<()> {
        let window = Window::of(file, length, 0)?;
        if self
            .copies_in(path, &window)
            .iter()
            .any(|copy| window.overlaps(&copy.range))
        {
            return Err(self.refuse(path, CUTS_A_COPY));
        }
        file.set_len(length)
    }

    /// Writes a piece of a file, unless that changes a part of a copy.
    pub fn write_covered(
        &self,
        file: &File,
        path: &Path,
        offset: u64,
        data: &[u8],
    ) -> io::Result<()> {
        let mut data = Cow::Borrowed(data);
        if offset < file.metadata()?.len() {
            let window = Window::of(file, offset, data.len())?;
            let stretch = &window.stretch;
            for copy in self.copies_in(path, &window) {
                let shared = copy.range.start.max(stretch.start)..copy.range.end.min(stretch.end);
                if shared.is_empty() || shared == copy.range {
                    continue;
                }
                let mut seen = window.bytes.clone();
                copy.cover(&mut seen);
                let own =
                    &mut data.to_mut()[shared.start - stretch.start..shared.end - stretch.start];
                if *own != seen[shared.clone()] || !self.may_be_covered(file, path) {
                    return Err(self.refuse(path, CUTS_A_COPY));
                }
                own.copy_from_slice(&window.bytes[shared]);
            }
        }
        file.write_all_at(&data, offset)
    }

    /// Gives the covers around a stretch their values. It works on the disk, since a cover may come in two writes.
    pub fn uncover(&self, file: &File, path: &Path, offset: u64, size: usize) -> io::Result<()> {
        if !self.disguise.lock().has_covered(path) {
            return Ok(());
        }
        let mut window = Window::of(file, offset, size)?;
        let uncovered = self.disguise.lock().unmask_copies(path, &mut window.bytes);
        if uncovered.left.is_empty() && uncovered.restored.is_empty() {
            return Ok(());
        }
        self.notes.watch_for_covers(path);
        // Under its other name, the file never had the value.
        if file.metadata()?.nlink() > 1
            || !files::is_text(&window.bytes)
            || !self.may_be_covered(file, path)
        {
            return Ok(());
        }
        for (range, _) in &uncovered.restored {
            window.write_back(file, range)?;
        }
        Ok(())
    }

    /// Does the same for a whole file.
    pub fn uncover_all(&self, file: &File, path: &Path) -> io::Result<()> {
        if !self.disguise.lock().has_covered(path) {
            return Ok(());
        }
        for offset in (0..file.metadata()?.len()).step_by(STRETCH) {
            self.uncover(file, path, offset, STRETCH)?;
        }
        Ok(())
    }

    /// Searches a whole file, and returns the key of a value that it holds, if any.
    pub fn search(&self, file: &File, path: &Path, action: Copies) -> io::Result<Option<String>> {
        let mut key = None;
        let mut length = file.metadata()?.len();
        if length > MOST_SEARCHED && !self.may_be_covered(file, path) {
            length = MOST_SEARCHED;
        }
        for offset in (0..length).step_by(STRETCH) {
            let mut window = Window::of(file, offset, STRETCH)?;
            let copies = self.copies_in(path, &window);
            let Some(first) = copies.first() else {
                continue;
            };
            key = Some(first.key.clone());
            if !self.may_be_covered(file, path) {
                break;
            }
            self.cover(path, &mut window, &copies);
            for copy in copies
                .iter()
                .filter(|copy| action == Copies::Overwrite && window.overlaps(&copy.range))
            {
                window.write_back(file, &copy.range)?;
            }
        }
        Ok(key)
    }
}
