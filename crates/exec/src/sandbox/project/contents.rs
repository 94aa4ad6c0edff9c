//! Reading and writing files.
//!
//! Most are passed through, with copies of values covered on the way. A source is served from its view. Writes to a
//! source collect in a draft that is checked and saved when the file is closed.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hushgate_sources::files::LARGEST_SOURCE;
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::{Project, rules};

pub struct Draft {
    pub bytes: Vec<u8>,
    /// What a refusal goes back to, since a part of the writes may have been saved by then.
    original: Vec<u8>,
    is_written: bool,
    is_saved: bool,
    on_disk: Vec<u8>,
}

enum Kind {
    Real(File, PathBuf),
    View(Vec<u8>),
    Draft,
}

pub struct Open {
    pub node: u64,
    kind: Kind,
}

impl Open {
    pub fn file(&self) -> Option<&File> {
        if let Kind::Real(file, _) = &self.kind { Some(file) } else { None }
    }
}

fn piece(bytes: &[u8], offset: u64, size: usize) -> Vec<u8> {
    bytes.get(offset as usize..).map(|rest| rest[..size.min(rest.len())].to_vec()).unwrap_or_default()
}

impl Project {
    pub fn view(&self, path: &Path) -> io::Result<Vec<u8>> {
        let bytes = self.disk.read(path)?;
        Ok(self.disguise.lock().view(path, &bytes).map_err(|_| Errno::IO)?)
    }

    pub fn save(&self, path: &Path, text: &[u8], mode: u32) -> io::Result<()> {
        let old = self
            .disk
            .read(path)
            .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(Vec::new()) } else { Err(error) })?;
        let restored = self.disguise.lock().restore(path, &old, text);
        self.disk.replace(path, &restored.map_err(|reason| self.refuse(path, &reason))?, mode)
    }

    /// Returns the handle, and whether the kernel must not cache what it reads.
    pub fn open(&mut self, id: u64, flags: OFlags) -> io::Result<(u64, bool)> {
        let (path, is_writing) =
            (self.nodes.path(id)?, flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC));
        if rules::is_swap_file(&path) {
            return Err(Errno::ACCESS.into());
        }
        if is_writing {
            self.may_change(&path)?;
        }
        let is_source = self.is_source(&path);
        let kind = if is_writing && is_source {
            self.disk.file(&path, OFlags::WRONLY, 0)?;
            let (original, bytes) = (self.disk.read(&path)?, self.view(&path)?);
            self.nodes.get(id)?.draft.get_or_insert(Draft {
                bytes,
                on_disk: original.clone(),
                original,
                is_written: false,
                is_saved: true,
            });
            if flags.contains(OFlags::TRUNC) {
                self.resize_draft(id, 0)?;
            }
            Kind::Draft
        } else if let Some(draft) = &self.nodes.get(id)?.draft {
            Kind::View(draft.bytes.clone())
        } else if is_source {
            Kind::View(self.view(&path)?)
        } else {
            if flags.contains(OFlags::TRUNC) {
                self.note_copies(&path);
            }
            Kind::Real(self.disk.file(&path, flags & (OFlags::ACCMODE | OFlags::APPEND | OFlags::TRUNC), 0)?, path)
        };
        Ok(self.register(id, kind))
    }

    pub fn create(&mut self, path: &Path, flags: OFlags, mode: u32) -> io::Result<(fuser::FileAttr, (u64, bool))> {
        self.may_change(path)?;
        let wanted = flags & (OFlags::ACCMODE | OFlags::APPEND) | OFlags::CREATE | OFlags::EXCL;
        let file = match self.disk.file(path, wanted, mode) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && !flags.contains(OFlags::EXCL) => None,
            created => Some(created?),
        };
        let attributes = self.look_up(path)?;
        match file.filter(|_| !self.is_source(path)) {
            Some(file) => Ok((attributes, self.register(attributes.ino.0, Kind::Real(file, path.to_owned())))),
            None => Ok((attributes, self.open(attributes.ino.0, flags)?)),
        }
    }

    fn register(&mut self, node: u64, kind: Kind) -> (u64, bool) {
        let (handle, is_uncached) = (self.new_handle(), !matches!(kind, Kind::Real(..)));
        self.open.insert(handle, Open { node, kind });
        (handle, is_uncached)
    }

    fn draft(&mut self, id: u64) -> io::Result<&mut Draft> {
        self.nodes.get(id)?.draft.as_mut().ok_or(Errno::BADF.into())
    }

    fn resize_draft(&mut self, id: u64, length: u64) -> io::Result<()> {
        let draft = self.draft(id)?;
        draft
            .bytes
            .resize(usize::try_from(length).ok().filter(|&length| length <= LARGEST_SOURCE).ok_or(Errno::FBIG)?, 0);
        draft.is_saved = false;
        Ok(())
    }

    pub fn resize(&mut self, id: u64, handle: Option<u64>, length: u64) -> io::Result<()> {
        let Some(handle) = handle else {
            let (own, _) = self.open(id, OFlags::WRONLY)?;
            let resized = self.resize(id, Some(own), length);
            return self.release(own).and(resized);
        };
        match &self.open.get(&handle).ok_or(Errno::BADF)?.kind {
            Kind::Real(file, path) => self.resize_covered(file, path, length),
            _ => self.resize_draft(id, length),
        }
    }

    pub fn read(&mut self, handle: u64, offset: u64, size: usize) -> io::Result<Vec<u8>> {
        let Open { node, kind } = self.open.get(&handle).ok_or(Errno::BADF)?;
        let (file, path) = match kind {
            Kind::Real(file, path) => (file, path),
            Kind::View(bytes) => return Ok(piece(bytes, offset, size)),
            Kind::Draft => return Ok(piece(&self.draft(*node)?.bytes, offset, size)),
        };
        self.read_covered(file, path, offset, size)
    }

    pub fn write(&mut self, handle: u64, offset: u64, data: &[u8]) -> io::Result<()> {
        let open = self.open.get(&handle).ok_or(Errno::BADF)?;
        if let Kind::Real(file, path) = &open.kind {
            return self.write_covered(file, path, offset, data);
        }
        let id = open.node;
        let length = (self.draft(id)?.bytes.len() as u64).max(offset.saturating_add(data.len() as u64));
        self.resize_draft(id, length)?;
        let draft = self.draft(id)?;
        draft.bytes[offset as usize..][..data.len()].copy_from_slice(data);
        draft.is_written = true;
        Ok(())
    }

    /// A shell closes a file once between emptying and writing it, so emptying alone waits for the last close.
    pub fn flush(&mut self, handle: u64, is_last: bool) -> io::Result<()> {
        let Some(&Open { node: id, kind: Kind::Draft }) = self.open.get(&handle) else { return Ok(()) };
        let (Ok(path), draft) = (self.nodes.path(id), self.draft(id)?) else { return Ok(()) };
        if draft.is_saved || !(draft.is_written || is_last) {
            return Ok(());
        }
        draft.is_saved = true;
        let (text, original, expected) = (draft.bytes.clone(), draft.original.clone(), draft.on_disk.clone());
        let mode = self.disk.metadata(&path)?.mode();
        if self.disk.read(&path)? != expected {
            return Err(self.refuse(&path, "it was changed outside meanwhile"));
        }
        let saved = self.save(&path, &text, mode);
        if saved.is_err() && expected != original {
            self.disk.replace(&path, &original, mode)?;
        }
        self.draft(id)?.on_disk = self.disk.read(&path)?;
        saved
    }

    pub fn release(&mut self, handle: u64) -> io::Result<()> {
        let saved = self.flush(handle, true);
        if let Some(Open { node, kind: Kind::Draft }) = self.open.remove(&handle)
            && !self.open.values().any(|open| open.node == node && matches!(open.kind, Kind::Draft))
        {
            self.nodes.get(node)?.draft = None;
        }
        saved
    }
}
