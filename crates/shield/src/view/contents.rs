//! Opening, reading and writing files.
//!
//! Most are passed through, with copies of values covered on the way. A source is served from its view,
//! and writes to it collect until the file is closed.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use hushgate_inventory::files::{self, LARGEST_SOURCE};
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::nature::Version;
use super::{Access, Project, rules};

const BECAME_A_SOURCE: &str = "it has got a secret since it was opened; open it again";

pub enum Kind {
    /// With the path that it was opened by.
    Real(File, PathBuf),
    View(Vec<u8>),
    /// Writes go to the node's draft.
    Draft,
    /// What is to be added to the end of a source, whatever that holds by then.
    Appending(Vec<u8>),
}

pub struct Open {
    pub node: u64,
    pub kind: Kind,
}

impl Open {
    pub fn file(&self) -> Option<&File> {
        if let Kind::Real(file, _) = &self.kind {
            Some(file)
        } else {
            None
        }
    }
}

/// What the kernel may do with the pages that it reads.
#[derive(Clone, Copy)]
pub enum Caching {
    Off,
    /// It drops those that it has, and keeps the new ones while the file is open.
    Fresh,
    /// Those that it has are still right.
    Kept,
}

/// A file that was just opened.
pub struct Opened {
    pub handle: u64,
    pub caching: Caching,
}

fn piece(bytes: &[u8], offset: u64, size: usize) -> Vec<u8> {
    bytes
        .get(offset as usize..)
        .map(|rest| rest[..size.min(rest.len())].to_vec())
        .unwrap_or_default()
}

impl Project {
    /// Opens the file of a node.
    pub fn open(&mut self, id: u64, flags: OFlags) -> io::Result<Opened> {
        let path = self.nodes.path(id)?;
        let is_writing = flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC);
        if rules::is_swap_file(&path) {
            return Err(Errno::ACCESS.into());
        }
        self.may_enter(&path)?;
        if is_writing {
            self.may_change(&path)?;
        }
        self.refresh_draft(id)?;
        let kind = if !self.is_source(&path) {
            if is_writing {
                self.may_write_directly(&path)?;
            }
            let wanted = flags & (OFlags::ACCMODE | OFlags::APPEND | OFlags::TRUNC);
            Kind::Real(self.disk.file(&path, wanted, 0)?, path)
        } else if is_writing {
            self.open_source_for_writing(id, &path, flags)?
        } else if let Some(draft) = &self.nodes.get(id)?.draft {
            Kind::View(draft.bytes.clone())
        } else {
            Kind::View(self.view(&path)?)
        };
        Ok(self.register(id, kind))
    }

    /// Refuses a write that would change a source through another of its names.
    fn may_write_directly(&self, path: &Path) -> io::Result<()> {
        let found = self.disk.metadata(path)?;
        let is_a_source_too = found.nlink() > 1 && self.disguise.lock().is_a_source_too(&found);
        if is_a_source_too {
            Err(self.refuse(path, "it is a hard link to a file of secrets"))
        } else {
            Ok(())
        }
    }

    /// Records what the agent wrote directly, if that has made the file at `path` a source.
    fn note_if_source(&self, path: &Path) -> io::Result<()> {
        if !self.is_source(path) {
            return Ok(());
        }
        let bytes = self.read_source(path)?;
        self.disguise
            .lock()
            .note_agents_text(path, &bytes)
            .map_err(io::Error::other)
    }

    /// Makes a file and opens it.
    pub fn create(
        &mut self,
        path: &Path,
        flags: OFlags,
        mode: u32,
    ) -> io::Result<(fuser::FileAttr, Opened)> {
        self.may_change(path)?;
        let wanted = flags & (OFlags::ACCMODE | OFlags::APPEND) | OFlags::CREATE | OFlags::EXCL;
        let file = match self.disk.file(path, wanted, mode) {
            Err(error)
                if error.kind() == io::ErrorKind::AlreadyExists
                    && !flags.contains(OFlags::EXCL) =>
            {
                None
            }
            created => Some(created?),
        };
        let attributes = self.look_up(path)?;
        match file.filter(|_| !self.is_source(path)) {
            Some(file) => Ok((
                attributes,
                self.register(attributes.ino.0, Kind::Real(file, path.to_owned())),
            )),
            None => Ok((attributes, self.open(attributes.ino.0, flags)?)),
        }
    }

    /// Records an open file, and decides whether the kernel may cache it.
    fn register(&mut self, node: u64, kind: Kind) -> Opened {
        let caching = match &kind {
            Kind::Real(file, _) if self.has_right_pages(node, file) => Caching::Kept,
            Kind::Real(..) => Caching::Fresh,
            Kind::View(_) | Kind::Draft | Kind::Appending(_) => Caching::Off,
        };
        let handle = self.new_handle();
        self.open.insert(handle, Open { node, kind });
        Opened { handle, caching }
    }

    /// Whether a read-only `file` and the values to cover are as they were when it was last opened.
    fn has_right_pages(&mut self, node: u64, file: &File) -> bool {
        let (Access::ReadOnly { .. }, Ok(found)) = (&self.access, file.metadata()) else {
            return false;
        };
        let served = (Version::of(&found), self.disguise.lock().generation());
        self.nodes
            .get(node)
            .is_ok_and(|node| node.served.replace(served) == Some(served))
    }

    /// Returns the path that a file has now, which was opened as no source and must still be none.
    fn ordinary_path(&self, node: u64, opened_as: &Path) -> io::Result<PathBuf> {
        let Ok(path) = self.nodes.path(node) else {
            return Ok(opened_as.to_owned());
        };
        if path == opened_as && self.hides_something(&path) {
            return Err(self.refuse_to_show(&path, BECAME_A_SOURCE));
        }
        Ok(path)
    }

    /// Sets a file's length.
    pub fn resize(&mut self, id: u64, handle: Option<u64>, length: u64) -> io::Result<()> {
        if length > LARGEST_SOURCE as u64 && self.nodes.get(id)?.draft.is_some() {
            self.make_ordinary(id)?;
        }
        let open = handle.and_then(|handle| self.open.get(&handle));
        match open.map(|open| &open.kind) {
            Some(Kind::Real(file, opened_as)) => {
                let path = self.ordinary_path(id, opened_as)?;
                self.resize_covered(file, &path, length)?;
                self.note_if_source(&path)
            }
            Some(Kind::Draft) => self.resize_draft(id, length),
            _ => {
                let own = self.open(id, OFlags::WRONLY)?.handle;
                let resized = self.resize(id, Some(own), length);
                self.release(own).and(resized)
            }
        }
    }

    /// Reads a piece of an open file.
    pub fn read(&mut self, handle: u64, offset: u64, size: usize) -> io::Result<Vec<u8>> {
        let Open { node, kind } = self.open.get(&handle).ok_or(Errno::BADF)?;
        match kind {
            Kind::Real(file, opened_as) => {
                self.read_covered(file, &self.ordinary_path(*node, opened_as)?, offset, size)
            }
            Kind::View(bytes) => Ok(piece(bytes, offset, size)),
            Kind::Draft => Ok(piece(&self.draft(*node)?.bytes, offset, size)),
            Kind::Appending(added) => {
                let view = self.view(&self.nodes.path(*node)?)?;
                Ok(piece(&[&view[..], added].concat(), offset, size))
            }
        }
    }

    /// Writes a piece of an open file.
    pub fn write(&mut self, handle: u64, offset: u64, data: &[u8]) -> io::Result<()> {
        let Open { node, kind } = self.open.get(&handle).ok_or(Errno::BADF)?;
        let node = *node;
        let end = offset.saturating_add(data.len() as u64);
        if let Kind::Real(file, opened_as) = kind {
            let path = self.ordinary_path(node, opened_as)?;
            self.write_covered(file, &path, offset, data)?;
            self.note_if_source(&path)?;
            // A file that has lost its name gets no value.
            let is_named = self.nodes.path(node).is_ok();
            return if is_named {
                self.uncover(file, &path, offset, data.len())
            } else {
                Ok(())
            };
        }
        let is_no_key = end > LARGEST_SOURCE as u64 || !files::is_text(data);
        if is_no_key && self.make_ordinary(node)? {
            let file = self
                .open
                .get(&handle)
                .and_then(Open::file)
                .ok_or(Errno::BADF)?;
            return file.write_all_at(data, offset);
        }
        self.write_draft(handle, offset, data)
    }

    /// Closes a file for the last time.
    pub fn release(&mut self, handle: u64) -> io::Result<()> {
        let saved = self.flush(handle, super::drafts::Closing::Last);
        if let Some(Open {
            node,
            kind: Kind::Draft,
        }) = self.open.remove(&handle)
            && !self
                .open
                .values()
                .any(|open| open.node == node && matches!(open.kind, Kind::Draft))
        {
            self.nodes.get(node)?.draft = None;
        }
        saved
    }
}
