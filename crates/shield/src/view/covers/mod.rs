//! Reads and writes a file that is no source, and covers the copies of values in it.
//!
//! Security property: a copy is covered in a text file, and makes the read of any other fail. It is
//! changed whole or not at all, since what is left of one would not be recognised.

#[cfg(test)]
mod tests;
mod window;

use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io::{self, IoSlice};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use hushgate_formats::Format;
use hushgate_inventory::files;
use hushgate_platform::debug;
use hushgate_platform::log::{Cause, Name};
use rustix::io::{ReadWriteFlags, pwritev2};

pub use self::window::Window;
use super::View;
use super::refusal::Refusal;
use crate::stand_ins::ValueCopy;

/// How much of a whole file is searched at once.
const STRETCH: usize = 1 << 20;

/// How much of a file that is not text is searched before it moves.
///
/// The rest still cannot be read where it has a value.
const MOST_SEARCHED: u64 = 64 << 20;

const ZEROS: [u8; 1024] = [0; 1024];

/// What to do with the copies that the search of a whole file finds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnCopy {
    /// Leave them on the disk.
    Leave,
    /// Write their covers to the disk.
    Overwrite,
}

/// A piece of a file, as the agent sees it.
pub struct Piece {
    pub bytes: Vec<u8>,
    pub has_covers: bool,
}

/// Where in a file a write goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    At(u64),
    /// To its end, wherever that is by then.
    End,
}

impl Place {
    /// Writes `data` to this place in `file`.
    pub fn write(self, file: &File, mut data: &[u8]) -> io::Result<()> {
        if let Self::At(offset) = self {
            return file.write_all_at(data, offset);
        }
        while !data.is_empty() {
            match pwritev2(file, &[IoSlice::new(data)], 0, ReadWriteFlags::APPEND)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => data = &data[written..],
            }
        }
        Ok(())
    }
}

impl View {
    /// Reads a piece of a file, with no value in it.
    pub fn read_covered(
        &self,
        file: &File,
        path: &Path,
        offset: u64,
        size: usize,
    ) -> io::Result<Piece> {
        let mut window = self.examined_window(file, path, offset, size)?;
        let copies = self.copies_in(path, &window);

        if let Some(first) = copies.iter().find(|copy| window.touches(&copy.range)) {
            if !files::is_text(&window.bytes) || !self.may_be_covered(file, path) {
                let key = first.key.clone();
                return Err(self.refuse_to_show(path, Refusal::CopyNotCoverable { key }));
            }
            debug!(
                "served a file with covers",
                path = path,
                first_key = Name(&first.key)
            );
            self.cover(path, &mut window, &copies);
        }
        Ok(Piece {
            has_covers: !copies.is_empty(),
            bytes: window.into_piece(),
        })
    }

    /// Sets a file's length, unless that cuts a copy.
    pub fn resize_covered(&self, file: &File, path: &Path, length: u64) -> io::Result<()> {
        let before = file.metadata()?;
        self.prepare_resize(file, path, length)?;
        if 0 < length && length < before.len() {
            self.may_change_under_all_names(path, &before)?;
        }
        self.may_cut(file, path, length)?;
        file.set_len(length)?;
        // Another length means that something outside has written too.
        let after = file.metadata()?;
        if after.len() == length {
            self.carry_clearance(file, &before, &after, length);
        }
        Ok(())
    }

    /// Prepares for `range` of a file becoming zeros, and refuses if that cuts a copy.
    pub fn prepare_zeroing(&self, file: &File, path: &Path, range: Range<u64>) -> io::Result<()> {
        self.examine_before_zeroing(file, path, &range)?;
        self.may_change_under_all_names(path, &file.metadata()?)?;
        self.may_cut(file, path, range.start)?;
        self.may_cut(file, path, range.end)?;
        let length = file.metadata()?.len();
        self.expect_loss(file, path, range.start..range.end.min(length))
    }

    /// Refuses to change the file that was `found`, if it has found values and a name but `path`.
    ///
    /// Under its other name, such a value is hidden only while the masker recognises it.
    fn may_change_under_all_names(&self, path: &Path, found: &Metadata) -> io::Result<()> {
        if found.nlink() == 0 || !self.stand_ins.lock().has_found_values(path) {
            return Ok(());
        }
        let there = self.disk.metadata(path);
        let is_there = there.is_ok_and(|it| it.dev() == found.dev() && it.ino() == found.ino());
        if found.nlink() > 1 || !is_there {
            return Err(self.refuse_to_change(path, Refusal::LinkedToASource));
        }
        Ok(())
    }

    /// Refuses if a copy lies on both sides of `offset`.
    fn may_cut(&self, file: &File, path: &Path, offset: u64) -> io::Result<()> {
        let window = Window::read(file, offset, 0)?;
        let copies = self.copies_in(path, &window);

        if copies.iter().any(|copy| window.touches(&copy.range)) {
            return Err(self.refuse_to_change(path, Refusal::CutsACopy));
        }
        Ok(())
    }

    /// Writes a piece of a file, unless that changes a part of a copy. Returns where it went.
    pub fn write_covered(
        &self,
        file: &File,
        path: &Path,
        place: Place,
        data: &[u8],
    ) -> io::Result<u64> {
        let offset = match place {
            Place::At(offset) => offset,
            Place::End => file.metadata()?.len(),
        };

        let range = offset..offset.saturating_add(data.len() as u64);
        self.as_own_write(file, path, range, |found| {
            self.may_change_under_all_names(path, found)?;
            if place == Place::End || offset >= found.len() {
                return place.write(file, data);
            }
            self.write_around_copies(file, path, offset, data)
        })?;
        Ok(offset)
    }

    /// Writes over a piece of a file. What is written may have a part of a value, which is hidden
    /// only in its place.
    fn write_around_copies(
        &self,
        file: &File,
        path: &Path,
        offset: u64,
        data: &[u8],
    ) -> io::Result<()> {
        self.expect_loss(file, path, offset..offset + data.len() as u64)?;

        let window = Window::read(file, offset, data.len())?;
        let piece = &window.piece;
        let mut data = Cow::Borrowed(data);
        for copy in self.copies_in(path, &window) {
            let shared = copy.range.start.max(piece.start)..copy.range.end.min(piece.end);
            if shared.is_empty() || shared == copy.range {
                continue;
            }

            // The write has a part of this copy. It may only repeat what the agent sees there, and
            // then the value's own bytes stay.
            let mut seen = window.bytes.clone();
            copy.cover(&mut seen);
            let written = &mut data.to_mut()[shared.start - piece.start..shared.end - piece.start];
            if *written != seen[shared.clone()] || !self.may_be_covered(file, path) {
                return Err(self.refuse_to_change(path, Refusal::CutsACopy));
            }
            written.copy_from_slice(&window.bytes[shared]);
        }
        file.write_all_at(&data, offset)
    }

    /// Gives their values to the covers in and around a piece that are where those values were.
    ///
    /// It works on the disk, since a cover may come in two writes.
    pub fn uncover(&self, file: &File, path: &Path, offset: u64, size: usize) -> io::Result<()> {
        if !self.has_been_covered(path) {
            return Ok(());
        }
        let mut window = Window::read(file, offset, size)?;
        let uncovered = self.stand_ins.lock().unmask_copies(path, &mut window.bytes);
        if uncovered.left.is_empty() && uncovered.restored.is_empty() {
            return Ok(());
        }
        self.journal.watch_for_covers(path);

        // Under its other name, the file never had the value.
        if file.metadata()?.nlink() > 1
            || !files::is_text(&window.bytes)
            || !self.may_be_covered(file, path)
        {
            debug!(
                "left covers in a file that has two names or is not text",
                path = path
            );
            return Ok(());
        }

        // This is no write of the agent's, so the file is examined again afterwards.
        if !uncovered.restored.is_empty() {
            self.note_writes(file, path);
            self.note_values_back(path, &file.metadata()?);
        }
        for (range, _) in &uncovered.restored {
            window.write_back(file, range)?;
        }
        if let Err(error) = self.stand_ins.lock().note_returned(path, &window.bytes) {
            debug!(
                "could not unmark values that are back",
                path = path,
                cause = Cause(&error)
            );
        }
        debug!(
            "gave their values to the covers that are in their places",
            path = path,
            restored = uncovered.restored.len(),
            elsewhere = uncovered.left.len()
        );
        Ok(())
    }

    /// Records that values come back to the file that was `found` at `path`.
    ///
    /// Some are covered only under that path, so whoever holds the file without a name reads it so.
    pub fn note_values_back(&self, path: &Path, found: &Metadata) {
        self.revoke_clearance(found);
        let mut nodes = self.nodes();
        let mut open_files = self.open_files();
        for node in [nodes.all_pinned(), open_files.nodes()].concat() {
            if nodes.is_same(node, found) {
                open_files.set_path(node, path);
                if nodes.names_of(node).is_empty() {
                    nodes.set_former_path(node, path.to_owned());
                }
            }
        }
    }

    /// Does as [`Self::uncover`] for a whole file.
    pub fn uncover_all(&self, file: &File, path: &Path) -> io::Result<()> {
        if !self.has_been_covered(path) {
            return Ok(());
        }
        for offset in (0..file.metadata()?.len()).step_by(STRETCH) {
            self.uncover(file, path, offset, STRETCH)?;
        }
        Ok(())
    }

    /// Searches a whole file, and returns the key of a value that it holds, if any.
    pub fn search(&self, file: &File, path: &Path, on_copy: OnCopy) -> io::Result<Option<String>> {
        let mut length = file.metadata()?.len();
        if length > MOST_SEARCHED && !self.may_be_covered(file, path) {
            debug!(
                "searched only the start of a large file that is not text",
                path = path
            );
            length = MOST_SEARCHED;
        }

        let mut key = None;
        for offset in (0..length).step_by(STRETCH) {
            let mut window = self.examined_window(file, path, offset, STRETCH)?;
            let copies = self.copies_in(path, &window);
            let Some(first) = copies.first() else {
                continue;
            };
            key = Some(first.key.clone());
            if !self.may_be_covered(file, path) {
                break;
            }

            self.cover(path, &mut window, &copies);
            if on_copy == OnCopy::Overwrite {
                for copy in copies.iter().filter(|copy| window.touches(&copy.range)) {
                    window.write_back(file, &copy.range)?;
                }
            }
        }
        Ok(key)
    }

    /// Returns whether the agent has ever been shown a cover in the file at `path`.
    pub fn has_been_covered(&self, path: &Path) -> bool {
        self.stand_ins.lock().has_covered(path)
    }

    /// Finds the copies in `window`, also of values that were just put into a source from outside.
    pub fn copies_in(&self, path: &Path, window: &Window) -> Vec<ValueCopy> {
        // A linker maps and then overwrites megabytes of zeros.
        if window
            .bytes
            .chunks(ZEROS.len())
            .all(|part| ZEROS.starts_with(part))
        {
            return Vec::new();
        }
        self.stand_ins
            .find_copies(path, &window.bytes, |source| self.read_changed(source))
    }

    /// Learns the values that were just put into a source from outside.
    pub fn catch_up(&self) {
        self.stand_ins
            .lock()
            .catch_up(|source| self.read_changed(source));
    }

    /// Reads a `source` that has changed, unless it has turned out to be only named like a key.
    ///
    /// Such a file may be growing, and would be scanned whole for each piece of any other file.
    pub fn read_changed(&self, source: &Path) -> Option<Vec<u8>> {
        if Format::of_path(source) == Some(Format::KeyFile) && !self.may_be_a_key(source) {
            return None;
        }
        self.disk.read(source).ok()
    }

    /// Covers `copies` in a `window` of a text file, and keeps the places of those in its piece.
    fn cover(&self, path: &Path, window: &mut Window, copies: &[ValueCopy]) {
        self.stand_ins
            .lock()
            .mask_copies(path, &mut window.bytes, copies, &window.piece);
    }
}
