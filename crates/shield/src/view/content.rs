//! Reads and changes the content of open files.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hushgate_inventory::files::{self, LARGEST_SOURCE};
use rustix::fs::{FallocateFlags, OFlags, SeekFrom};
use rustix::io::Errno;

use super::View;
use super::attributes::Effort;
use super::covers::Place;
use super::open_files::{Backing, OpenFile, ShownText};
use super::refusal::Refusal;
use super::stamp::is_settled;

impl View {
    /// Reads a piece of an open file. This is the only way for content to reach the agent.
    pub fn read(&self, handle: u64, offset: u64, size: usize) -> io::Result<Vec<u8>> {
        let open = self.open_file(handle)?;
        match &open.backing {
            Backing::Disk => self.read_ordinary(&open, offset, size),
            Backing::Text(last) => {
                let shown = self.renewed_text(&open, last)?;
                self.open_files().get(handle)?.backing = Backing::Text(shown.clone());
                Ok(piece(&shown.text, offset, size))
            }
            Backing::Draft => {
                self.refresh_draft(open.node)?;
                self.with_draft(open.node, |draft| piece(&draft.text, offset, size))
            }
            Backing::Appending(added) => {
                let mut text = self.read_with_stand_ins(&self.path(open.node)?)?;
                text.extend_from_slice(added);
                Ok(piece(&text, offset, size))
            }
        }
    }

    /// Writes a piece of an open file at `offset`.
    #[cfg(test)]
    pub fn write(&mut self, handle: u64, offset: u64, data: &[u8]) -> io::Result<()> {
        self.write_at(handle, Place::At(offset), data)
    }

    /// Writes a piece of an open file.
    pub fn write_at(&mut self, handle: u64, place: Place, data: &[u8]) -> io::Result<()> {
        let open = self.open_file(handle)?;
        if !open.is_ordinary() {
            let offset = self.offset_in_source(&open, place)?;
            let end = offset.saturating_add(data.len() as u64);
            let is_no_key = end > LARGEST_SOURCE as u64 || !files::is_text(data);
            if !is_no_key || !self.make_ordinary(open.node)? {
                return self.write_draft(handle, offset, data);
            }
            let file = self.open_file(handle)?.file;
            place.write(&file, data)?;
            self.note_own_change(&file);
            return Ok(());
        }

        let path = self.path_if_still_ordinary(&open)?;
        let offset = self.write_covered(&open.file, &path, place, data)?;
        self.record_if_source(&open, &path)?;
        // A file that has lost its name gets no value.
        if self.has_been_covered(&path) && self.is_at(&open, &path) {
            self.uncover(&open.file, &path, offset, data.len())?;
        }
        self.note_own_write(open.node);
        Ok(())
    }

    /// Sets the length of a node's file, through `handle` if that can write.
    pub fn resize(&mut self, node: u64, handle: Option<u64>, length: u64) -> io::Result<()> {
        if length > LARGEST_SOURCE as u64 && self.has_draft(node) {
            self.make_ordinary(node)?;
        }

        let open = handle.and_then(|handle| self.open_file(handle).ok());
        match open {
            Some(open) if open.is_ordinary() => {
                let path = self.path_if_still_ordinary(&open)?;
                self.resize_covered(&open.file, &path, length)?;
                self.note_own_length(&open);
                self.record_if_source(&open, &path)
            }
            Some(open) if matches!(open.backing, Backing::Draft) => self.resize_draft(node, length),
            _ => {
                let own_handle = self.open(node, OFlags::WRONLY)?.handle;
                let resized = self.resize(node, Some(own_handle), length);
                self.release(own_handle).and(resized)
            }
        }
    }

    /// Sets room aside for `length` bytes at `offset` of an open file, or makes them zeros.
    pub fn allocate(
        &mut self,
        handle: u64,
        offset: u64,
        length: u64,
        flags: FallocateFlags,
    ) -> io::Result<()> {
        let open = self.open_file(handle)?;
        let end = offset.checked_add(length).ok_or(Errno::FBIG)?;
        if end > LARGEST_SOURCE as u64 && !open.is_ordinary() && self.make_ordinary(open.node)? {
            return self.allocate(handle, offset, length, flags);
        }
        if !open.is_ordinary() {
            return self.allocate_in_source(handle, &open, end, flags);
        }

        let path = self.path_if_still_ordinary(&open)?;
        if flags.intersects(FallocateFlags::PUNCH_HOLE | FallocateFlags::ZERO_RANGE) {
            self.prepare_zeroing(&open.file, &path, offset..end)?;
        } else if !FallocateFlags::KEEP_SIZE.contains(flags) {
            return Err(Errno::OPNOTSUPP.into());
        }
        if !flags.contains(FallocateFlags::KEEP_SIZE) && end > open.file.metadata()?.len() {
            self.prepare_resize(&open.file, &path, end)?;
        }

        let before = open.file.metadata()?;
        rustix::fs::fallocate(&open.file, flags, offset, length)?;
        let after = open.file.metadata()?;
        self.carry_clearance(&open.file, &before, &after, after.len());
        self.note_own_length(&open);
        self.record_if_source(&open, &path)
    }

    /// Returns where the first data or the first hole at or after `offset` of an open file is.
    pub fn seek(&self, handle: u64, offset: i64, whence: i32) -> io::Result<u64> {
        let open = self.open_file(handle)?;
        let offset = u64::try_from(offset).map_err(|_| Errno::NXIO)?;
        let from = match whence {
            libc::SEEK_DATA => SeekFrom::Data(offset),
            libc::SEEK_HOLE => SeekFrom::Hole(offset),
            _ => return Err(Errno::INVAL.into()),
        };
        if open.is_ordinary() {
            return Ok(rustix::fs::seek(&open.file, from)?);
        }

        let length = self.length_of_source(&open)?;
        match from {
            _ if offset >= length => Err(Errno::NXIO.into()),
            SeekFrom::Data(_) => Ok(offset),
            _ => Ok(length),
        }
    }

    /// Returns the text with stand-ins of a node's source, which is at `path`.
    pub fn shown_text(&self, node: u64, path: &Path) -> io::Result<ShownText> {
        if let Some(text) = self.unsaved_text(node) {
            return Ok(ShownText {
                text,
                made_from: None,
            });
        }
        let found = self.disk.metadata(path)?;
        Ok(ShownText {
            made_from: is_settled(&found).then(|| self.state_with_values(&found)),
            text: self.read_with_stand_ins(path)?,
        })
    }

    /// Returns the path by which an `open` file is judged now, which is the last that it had.
    pub fn current_path(&self, open: &OpenFile) -> PathBuf {
        let former = self.nodes().former_path(open.node).map(Path::to_owned);
        let path = former.or_else(|| self.path(open.node).ok());
        path.unwrap_or_else(|| open.opened_as.to_path_buf())
    }

    fn read_ordinary(&self, open: &OpenFile, offset: u64, size: usize) -> io::Result<Vec<u8>> {
        let path = self.path_if_still_ordinary(open)?;
        let piece = self.read_covered(&open.file, &path, offset, size)?;
        // Another read may have made it a source meanwhile.
        if self.is_named_like_a_source(&path) {
            self.path_if_still_ordinary(open)?;
            self.may_read_former_source(open, &path)?;
        }

        if piece.has_covers {
            let found_values = self.stand_ins.lock().count_found_values(&path);
            self.note_covered_read(open, found_values);
        } else {
            self.note_plain_read(open);
        }
        Ok(piece.bytes)
    }

    /// Refuses an `open` file that has become the source at `path`, and has lost that name since.
    fn may_read_former_source(&self, open: &OpenFile, path: &Path) -> io::Result<()> {
        if !open.is_left_behind
            && !self.is_at(open, path)
            && self.may_have_been_a_source(&open.file, path)
        {
            return Err(self.refuse_to_show(path, Refusal::BecameASource));
        }
        Ok(())
    }

    /// Returns the text of an `open` source, which is the `last` one unless that has changed.
    ///
    /// A source that has been replaced keeps its last text, as the file would on the disk.
    fn renewed_text(&self, open: &OpenFile, last: &Arc<ShownText>) -> io::Result<Arc<ShownText>> {
        let Some(reached) = self.reach(open.node).ok().filter(|it| it.is_named) else {
            return Ok(last.clone());
        };
        let is_unchanged = last.made_from == Some(self.state_with_values(&reached.found))
            && !self.has_draft(open.node);
        if is_unchanged {
            return Ok(last.clone());
        }
        self.shown_text(open.node, &reached.path).map(Arc::new)
    }

    /// Returns the offset that `place` stands for in an `open` source.
    fn offset_in_source(&self, open: &OpenFile, place: Place) -> io::Result<u64> {
        match (place, &open.backing) {
            (Place::At(offset), _) => Ok(offset),
            (Place::End, Backing::Appending(added)) => {
                Ok(open.file.metadata()?.len() + added.len() as u64)
            }
            (Place::End, _) => self.with_draft(open.node, |draft| draft.text.len() as u64),
        }
    }

    fn length_of_source(&self, open: &OpenFile) -> io::Result<u64> {
        let described = self.attributes(open.node, Effort::Full)?;
        Ok(described.attributes.size)
    }

    /// Has an `open` source reach to `end`, if the `flags` ask for that. It can have no holes.
    fn allocate_in_source(
        &mut self,
        handle: u64,
        open: &OpenFile,
        end: u64,
        flags: FallocateFlags,
    ) -> io::Result<()> {
        if !FallocateFlags::KEEP_SIZE.contains(flags) {
            return Err(Errno::OPNOTSUPP.into());
        }
        if flags.is_empty() && end > self.length_of_source(open)? {
            self.resize(open.node, Some(handle), end)?;
        }
        Ok(())
    }

    /// Records what the agent wrote directly, if that has made the `open` file at `path` a source.
    fn record_if_source(&self, open: &OpenFile, path: &Path) -> io::Result<()> {
        if !self.is_source(path) || !self.is_at(open, path) {
            return Ok(());
        }
        let bytes = self.read_source(path)?;
        let recorded = self.stand_ins.lock().note_agents_text(path, &bytes);
        recorded.map_err(io::Error::other)
    }

    /// Returns the current path of a file that was opened as no source, and must still be none.
    fn path_if_still_ordinary(&self, open: &OpenFile) -> io::Result<PathBuf> {
        let path = self.current_path(open);
        if self.hides_something(&path) && self.is_at(open, &path) {
            return Err(self.refuse_to_show(&path, Refusal::BecameASource));
        }
        Ok(path)
    }

    /// Tells whether `path` leads to an `open` file.
    pub fn is_at(&self, open: &OpenFile, path: &Path) -> bool {
        match (open.file.metadata(), self.disk.metadata(path)) {
            (Ok(own), Ok(there)) => own.dev() == there.dev() && own.ino() == there.ino(),
            _ => false,
        }
    }
}

/// Returns up to `size` bytes of `text` from `offset` on.
fn piece(text: &[u8], offset: u64, size: usize) -> Vec<u8> {
    let rest = text.get(offset as usize..).unwrap_or_default();
    rest[..size.min(rest.len())].to_vec()
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, env_text, errno, log_text};
    use super::*;

    #[test]
    fn a_piece_ends_with_its_text() {
        assert_eq!(piece(b"abc", 1, 1), b"b");
        assert_eq!(piece(b"abc", 1, 9), b"bc");
        assert_eq!(piece(b"abc", u64::MAX, 9), b"");
    }

    #[test]
    fn an_open_source_shows_a_change_in_place_and_not_its_replacement() {
        let mut fixture = Fixture::with(&[(".env", "A=1\n")]);
        let handle = fixture.open(".env", OFlags::RDONLY).unwrap();

        std::fs::write(fixture.path(".env"), "A=2\n").unwrap();
        assert_eq!(fixture.view.read(handle, 0, 100).unwrap(), b"A=2\n");

        std::fs::write(fixture.path("new"), "A=3\n").unwrap();
        std::fs::rename(fixture.path("new"), fixture.path(".env")).unwrap();
        assert_eq!(fixture.view.read(handle, 0, 100).unwrap(), b"A=2\n");
    }

    #[test]
    fn a_hole_takes_a_copy_whole_or_not_at_all() {
        let mut fixture = Fixture::with(&[(".env", &env_text()), ("app.log", &log_text())]);
        let handle = fixture.open("app.log", OFlags::RDWR).unwrap();
        let punch = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        let within = "token: ".len() as u64 + 3;

        for (offset, length) in [(0, within), (within, 1), (within, 1000)] {
            let punched = fixture.view.allocate(handle, offset, length, punch);
            assert_eq!(errno(punched), Errno::PERM);
        }
        assert_eq!(fixture.on_disk("app.log"), log_text());

        fixture.view.allocate(handle, 0, 1000, punch).unwrap();
        assert_eq!(fixture.on_disk("app.log"), "\0".repeat(log_text().len()));
    }
}
