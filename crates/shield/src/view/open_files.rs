//! Opens, reads, writes and closes files.
//!
//! Most are passed through, with copies of values covered on the way. A source is served with its
//! stand-ins, and writes to it collect until the file is closed.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use fuser::FileAttr;
use hushgate_inventory::files::{self, LARGEST_SOURCE};
use hushgate_platform::debug;
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::View;
use super::content_type::FileVersion;
use super::drafts::Closing;
use super::path_rules::is_swap_file;
use super::refusal::Refusal;

/// A file that the sandbox has open.
pub struct OpenFile {
    pub node: u64,
    pub backing: Backing,
}

/// Where the reads of an open file come from, and where its writes go.
pub enum Backing {
    /// The real file, which was no source under the path that it was opened by.
    Disk { file: File, opened_as: PathBuf },
    /// A source's text with stand-ins, as it was when it was opened for reading.
    Text(Vec<u8>),
    /// The draft of a source, which its node has.
    Draft,
    /// What is to be added to the end of a source, whatever that holds by then.
    Appending(Vec<u8>),
}

impl OpenFile {
    /// Returns the file on the disk, unless this is a source.
    pub fn real_file(&self) -> Option<&File> {
        match &self.backing {
            Backing::Disk { file, .. } => Some(file),
            Backing::Text(_) | Backing::Draft | Backing::Appending(_) => None,
        }
    }
}

/// What the kernel may do with the pages that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caching {
    /// It keeps none.
    Off,
    /// It drops those that it has, and keeps the new ones while the file is open.
    Fresh,
    /// Those that it has are still right.
    Kept,
}

/// What decided the pages of a file when the kernel last read it afresh.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CachedPages {
    file: FileVersion,
    /// The generation of the values to cover.
    values: u64,
}

/// A file that was just opened.
pub struct Opened {
    pub handle: u64,
    pub caching: Caching,
}

/// A file that was just made and opened.
pub struct Created {
    pub attributes: FileAttr,
    pub opened: Opened,
}

impl View {
    /// Opens the file of a node, and decides how it is served.
    pub fn open(&mut self, node: u64, flags: OFlags) -> io::Result<Opened> {
        let path = self.nodes.path(node)?;
        if is_swap_file(&path) {
            debug!(
                "refused to open an editor's working copy of a source",
                path = path
            );
            return Err(Errno::ACCESS.into());
        }
        self.may_enter(&path)?;
        if is_writing(flags) {
            self.may_change(&path)?;
        }

        self.refresh_draft(node)?;
        let backing = if self.is_source(&path) {
            self.open_source(node, &path, flags)?
        } else {
            self.open_ordinary(path, flags)?
        };
        Ok(self.register(node, backing))
    }

    /// Makes a file and opens it. Unless `flags` forbid that, it opens one that is there already.
    pub fn create(&mut self, path: &Path, flags: OFlags, mode: u32) -> io::Result<Created> {
        self.may_change(path)?;
        self.may_be_compiled_copy(path)?;

        let wanted = flags & (OFlags::ACCMODE | OFlags::APPEND);
        let may_exist = !flags.contains(OFlags::EXCL);
        let new_file = match self.disk.create(path, wanted, mode) {
            Ok(file) => Some(file),
            Err(error) if may_exist && error.kind() == io::ErrorKind::AlreadyExists => None,
            Err(error) => return Err(error),
        };

        let attributes = self.look_up(path)?;
        let node = attributes.ino.0;
        let opened = match new_file {
            Some(file) if !self.is_source(path) => {
                let opened_as = path.to_owned();
                self.register(node, Backing::Disk { file, opened_as })
            }
            _ => self.open(node, flags)?,
        };
        Ok(Created { attributes, opened })
    }

    /// Reads a piece of an open file. This is the only way for content to reach the agent.
    pub fn read(&mut self, handle: u64, offset: u64, size: usize) -> io::Result<Vec<u8>> {
        let open = self.open_files.get(&handle).ok_or(Errno::BADF)?;
        let node = open.node;

        match &open.backing {
            Backing::Disk { file, opened_as } => {
                let path = self.path_if_still_ordinary(node, opened_as)?;
                self.read_covered(file, &path, offset, size)
            }
            Backing::Text(text) => Ok(piece(text, offset, size)),
            Backing::Draft => Ok(piece(&self.draft(node)?.text, offset, size)),
            Backing::Appending(added) => {
                let mut text = self.read_with_stand_ins(&self.nodes.path(node)?)?;
                text.extend_from_slice(added);
                Ok(piece(&text, offset, size))
            }
        }
    }

    /// Writes a piece of an open file.
    pub fn write(&mut self, handle: u64, offset: u64, data: &[u8]) -> io::Result<()> {
        let open = self.open_files.get(&handle).ok_or(Errno::BADF)?;
        let node = open.node;

        if let Backing::Disk { file, opened_as } = &open.backing {
            let path = self.path_if_still_ordinary(node, opened_as)?;
            let offset = self.write_covered(file, &path, offset, data)?;
            self.record_if_source(&path)?;
            // A file that has lost its name gets no value.
            if self.nodes.path(node).is_ok() {
                self.uncover(file, &path, offset, data.len())?;
            }
            return Ok(());
        }

        let end = offset.saturating_add(data.len() as u64);
        let is_no_key = end > LARGEST_SOURCE as u64 || !files::is_text(data);
        if is_no_key && self.make_ordinary(node)? {
            let file = self.real_file(handle).ok_or(Errno::BADF)?;
            return file.write_all_at(data, offset);
        }
        self.write_draft(handle, offset, data)
    }

    /// Sets the length of a node's file, through `handle` if that can write.
    pub fn resize(&mut self, node: u64, handle: Option<u64>, length: u64) -> io::Result<()> {
        if length > LARGEST_SOURCE as u64 && self.nodes.get(node)?.draft.is_some() {
            self.make_ordinary(node)?;
        }

        let open = handle.and_then(|handle| self.open_files.get(&handle));
        match open.map(|open| &open.backing) {
            Some(Backing::Disk { file, opened_as }) => {
                let path = self.path_if_still_ordinary(node, opened_as)?;
                self.resize_covered(file, &path, length)?;
                self.record_if_source(&path)
            }
            Some(Backing::Draft) => self.resize_draft(node, length),
            Some(Backing::Text(_) | Backing::Appending(_)) | None => {
                let own_handle = self.open(node, OFlags::WRONLY)?.handle;
                let resized = self.resize(node, Some(own_handle), length);
                self.release(own_handle).and(resized)
            }
        }
    }

    /// Closes a file for the last time, and saves what was written to it.
    pub fn release(&mut self, handle: u64) -> io::Result<()> {
        let saved = self.flush(handle, Closing::Last);

        if let Some(open) = self.open_files.get(&handle)
            && let Backing::Disk { file, opened_as } = &open.backing
        {
            let path = self.nodes.path(open.node);
            self.note_writes(file, path.as_ref().unwrap_or(opened_as));
        }

        if let Some(closed) = self.open_files.remove(&handle)
            && matches!(closed.backing, Backing::Draft)
            && !self.is_draft_open(closed.node)
        {
            self.nodes.get(closed.node)?.draft = None;
        }
        saved
    }

    /// Returns the file on the disk that `handle` stands for, unless that is a source.
    pub fn real_file(&self, handle: u64) -> Option<&File> {
        self.open_files.get(&handle)?.real_file()
    }

    /// Returns whether the sandbox has the file of a node open.
    pub fn is_open(&self, node: u64) -> bool {
        self.open_files.values().any(|open| open.node == node)
    }

    fn is_draft_open(&self, node: u64) -> bool {
        let mut all = self.open_files.values();
        all.any(|open| open.node == node && matches!(open.backing, Backing::Draft))
    }

    fn open_source(&mut self, node: u64, path: &Path, flags: OFlags) -> io::Result<Backing> {
        debug!(
            "opened a file as a source",
            path = path,
            for_writing = is_writing(flags)
        );
        if is_writing(flags) {
            return self.open_source_for_writing(node, path, flags);
        }

        let text = match &self.nodes.get(node)?.draft {
            Some(draft) => draft.text.clone(),
            None => self.read_with_stand_ins(path)?,
        };
        Ok(Backing::Text(text))
    }

    fn open_ordinary(&self, path: PathBuf, flags: OFlags) -> io::Result<Backing> {
        if hushgate_platform::log::is_on() && self.is_named_like_a_source(&path) {
            debug!(
                "served a file as it is, because it is only named like a key",
                path = path
            );
        }
        if is_writing(flags) {
            self.may_write_directly(&path)?;
        }
        if flags.contains(OFlags::TRUNC) {
            self.prepare_removal(&path)?;
        }

        let wanted = flags & (OFlags::ACCMODE | OFlags::APPEND | OFlags::TRUNC);
        Ok(Backing::Disk {
            file: self.disk.file(&path, wanted)?,
            opened_as: path,
        })
    }

    /// Refuses a write that would change a source through another of its names.
    fn may_write_directly(&self, path: &Path) -> io::Result<()> {
        let found = self.disk.metadata(path)?;
        let is_a_source_too = found.nlink() > 1 && self.stand_ins.lock().is_a_source_too(&found);
        if is_a_source_too {
            return Err(self.refuse_to_change(path, Refusal::LinkedToASource));
        }
        Ok(())
    }

    /// Records what the agent wrote directly, if that has made the file at `path` a source.
    fn record_if_source(&self, path: &Path) -> io::Result<()> {
        if !self.is_source(path) {
            return Ok(());
        }
        let bytes = self.read_source(path)?;
        let recorded = self.stand_ins.lock().note_agents_text(path, &bytes);
        recorded.map_err(io::Error::other)
    }

    /// Returns the current path of a file that was opened as no source, and must still be none.
    fn path_if_still_ordinary(&self, node: u64, opened_as: &Path) -> io::Result<PathBuf> {
        let Ok(path) = self.nodes.path(node) else {
            return Ok(opened_as.to_owned());
        };
        if path == opened_as && self.hides_something(&path) {
            return Err(self.refuse_to_show(&path, Refusal::BecameASource));
        }
        Ok(path)
    }

    /// Records an open file, and decides whether the kernel may cache it.
    fn register(&mut self, node: u64, backing: Backing) -> Opened {
        let caching = match &backing {
            Backing::Disk { file, .. } => self.caching_of_ordinary(node, file),
            Backing::Text(_) | Backing::Draft | Backing::Appending(_) => Caching::Off,
        };
        let handle = self.new_handle();
        self.open_files.insert(handle, OpenFile { node, backing });
        Opened { handle, caching }
    }

    /// Lets the kernel keep its pages of a read-only `file`, if neither that nor the values to
    /// cover have changed since it was last opened.
    fn caching_of_ordinary(&mut self, node: u64, file: &File) -> Caching {
        if !self.is_read_only() {
            return Caching::Fresh;
        }
        let Ok(found) = file.metadata() else {
            return Caching::Fresh;
        };
        let current = CachedPages {
            file: FileVersion::of(&found),
            values: self.stand_ins.lock().generation(),
        };
        let Ok(node) = self.nodes.get(node) else {
            return Caching::Fresh;
        };

        if node.cached.replace(current) == Some(current) {
            Caching::Kept
        } else {
            Caching::Fresh
        }
    }
}

fn is_writing(flags: OFlags) -> bool {
    flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC)
}

/// Returns up to `size` bytes of `text` from `offset` on.
fn piece(text: &[u8], offset: u64, size: usize) -> Vec<u8> {
    let rest = text.get(offset as usize..).unwrap_or_default();
    rest[..size.min(rest.len())].to_vec()
}

#[cfg(test)]
mod tests {
    use super::super::Access;
    use super::super::fixture::{Fixture, env_text, errno, value};
    use super::*;
    use crate::scratch::made_up_value;

    fn caching_of(fixture: &mut Fixture, name: &str) -> Caching {
        let node = fixture.node(name).unwrap();
        fixture.view.open(node, OFlags::RDONLY).unwrap().caching
    }

    #[test]
    fn a_source_has_its_stand_ins_however_it_is_opened() {
        let mut fixture = Fixture::with(&[(".env", &env_text())]);

        for flags in [OFlags::RDONLY, OFlags::RDWR, OFlags::RDWR | OFlags::APPEND] {
            let handle = fixture.open(".env", flags).unwrap();
            let seen = String::from_utf8(fixture.view.read(handle, 0, 4096).unwrap()).unwrap();
            fixture.view.release(handle).unwrap();

            assert!(seen.starts_with("API_KEY="), "{flags:?}");
            assert!(!seen.contains(&value()), "{flags:?}");
        }
    }

    #[test]
    fn an_editors_working_copy_of_a_source_is_not_opened() {
        let mut fixture = Fixture::with(&[(".env.swp", "text")]);

        assert_eq!(errno(fixture.read(".env.swp")), Errno::ACCESS);
    }

    #[test]
    fn a_source_is_not_written_through_a_hard_link() {
        let mut fixture = Fixture::with(&[(".env", &env_text())]);
        std::fs::hard_link(fixture.path(".env"), fixture.path("other")).unwrap();

        assert_eq!(errno(fixture.write("other", "")), Errno::PERM);
        assert_eq!(fixture.on_disk(".env"), env_text());
    }

    #[test]
    fn cached_pages_are_dropped_when_a_value_is_learnt() {
        let mut fixture = Fixture::with(&[(".env", &env_text()), ("notes", "text")]);
        fixture.view.access = Access::ReadOnly { hidden: Vec::new() };
        assert_eq!(caching_of(&mut fixture, "notes"), Caching::Fresh);
        assert_eq!(caching_of(&mut fixture, "notes"), Caching::Kept);

        let text = format!("OTHER_KEY={}\n", made_up_value(2));
        std::fs::write(fixture.path(".env.local"), text).unwrap();

        assert_eq!(caching_of(&mut fixture, ".env.local"), Caching::Off);
        assert_eq!(caching_of(&mut fixture, "notes"), Caching::Fresh);
    }

    #[test]
    fn a_piece_ends_with_its_text() {
        assert_eq!(piece(b"abc", 1, 1), b"b");
        assert_eq!(piece(b"abc", 1, 9), b"bc");
        assert_eq!(piece(b"abc", u64::MAX, 9), b"");
    }
}
