//! Writes to a source, which are checked and saved together when the file is closed.

use std::io::{self, Write};
use std::path::Path;

use hushgate_inventory::files::LARGEST_SOURCE;
use hushgate_inventory::save;
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::Project;
use super::contents::{Kind, Open};
use super::sources::Saving;

/// The agent's text of a source that it has open for writing.
pub struct Draft {
    pub bytes: Vec<u8>,
    /// The file when it was opened.
    original: Vec<u8>,
    /// The file as it was last read or saved.
    on_disk: Vec<u8>,
    is_written: bool,
    is_saved: bool,
}

/// Which of a handle's descriptors is being closed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Closing {
    One,
    Last,
}

impl Project {
    pub fn draft(&mut self, id: u64) -> io::Result<&mut Draft> {
        self.nodes.get(id)?.draft.as_mut().ok_or(Errno::BADF.into())
    }

    fn new_draft(&self, path: &Path) -> io::Result<Draft> {
        let original = self.disk.read(path)?;
        let bytes = self.view_of(path, &original)?;
        Ok(Draft {
            bytes,
            on_disk: original.clone(),
            original,
            is_written: false,
            is_saved: true,
        })
    }

    /// Renews a draft that has nothing to save, if its file has changed.
    pub fn refresh_draft(&mut self, id: u64) -> io::Result<()> {
        let path = self.nodes.path(id)?;
        let Some(draft) = self
            .nodes
            .get(id)?
            .draft
            .as_ref()
            .filter(|draft| draft.is_saved)
        else {
            return Ok(());
        };
        if self
            .disk
            .read(&path)
            .is_ok_and(|bytes| bytes != draft.on_disk)
        {
            self.nodes.get(id)?.draft = Some(self.new_draft(&path)?);
        }
        Ok(())
    }

    /// Returns how writes to the source of a node are to collect.
    pub fn open_source_for_writing(
        &mut self,
        id: u64,
        path: &Path,
        flags: OFlags,
    ) -> io::Result<Kind> {
        let draft = self.new_draft(path)?;
        let draft = match &mut self.nodes.get(id)?.draft {
            Some(unsaved) if !unsaved.is_saved => unsaved,
            _ if flags.contains(OFlags::APPEND) && !flags.contains(OFlags::TRUNC) => {
                return Ok(Kind::Appending(Vec::new()));
            }
            slot => slot.get_or_insert(draft),
        };
        if flags.contains(OFlags::TRUNC) {
            draft.bytes.clear();
            draft.is_saved = false;
        }
        Ok(Kind::Draft)
    }

    /// Sets the length of a node's draft.
    pub fn resize_draft(&mut self, id: u64, length: u64) -> io::Result<()> {
        let length = usize::try_from(length)
            .ok()
            .filter(|&length| length <= LARGEST_SOURCE)
            .ok_or(Errno::FBIG)?;
        let draft = self.draft(id)?;
        draft.bytes.resize(length, 0);
        draft.is_saved = false;
        Ok(())
    }

    /// Takes a write to a source.
    pub fn write_draft(&mut self, handle: u64, offset: u64, data: &[u8]) -> io::Result<()> {
        let id = self.open.get(&handle).ok_or(Errno::BADF)?.node;
        let end = offset.saturating_add(data.len() as u64);
        if end > LARGEST_SOURCE as u64 {
            return Err(Errno::FBIG.into());
        }
        // A shell heeds an error from a write, and none from closing the file.
        if let Ok(file) = self
            .nodes
            .path(id)
            .and_then(|path| self.disk.file(&path, OFlags::WRONLY, 0))
        {
            save::reserve(&file, end)?;
        }
        if let Some(Open {
            kind: Kind::Appending(added),
            ..
        }) = self.open.get_mut(&handle)
        {
            if added.len() + data.len() > LARGEST_SOURCE {
                return Err(Errno::FBIG.into());
            }
            added.extend_from_slice(data);
            return Ok(());
        }
        let length = end.max(self.draft(id)?.bytes.len() as u64);
        self.resize_draft(id, length)?;
        let draft = self.draft(id)?;
        draft.bytes[offset as usize..][..data.len()].copy_from_slice(data);
        draft.is_written = true;
        Ok(())
    }

    /// Passes writes to a node straight on from now on, if it is only named like a key and holds none.
    pub fn make_ordinary(&mut self, id: u64) -> io::Result<bool> {
        let Ok(path) = self.nodes.path(id) else {
            return Ok(false);
        };
        let is_named_like_a_key = self.disguise.lock().is_named_like_a_key(&path);
        if !is_named_like_a_key || self.hides_something(&path) {
            return Ok(false);
        }
        if let Some(draft) = self.nodes.get(id)?.draft.take() {
            self.expect_change(&path, &self.read_source(&path)?, b"")?;
            self.disk
                .file(&path, OFlags::WRONLY | OFlags::TRUNC, 0)?
                .write_all(&draft.bytes)?;
        }
        for open in self.open.values_mut().filter(|open| open.node == id) {
            let file = match &open.kind {
                Kind::Draft => self.disk.file(&path, OFlags::RDWR, 0)?,
                Kind::Appending(added) => {
                    let mut file = self.disk.file(&path, OFlags::RDWR | OFlags::APPEND, 0)?;
                    file.write_all(added)?;
                    file
                }
                Kind::Real(..) | Kind::View(_) => continue,
            };
            open.kind = Kind::Real(file, path.clone());
        }
        Ok(true)
    }

    /// Returns the length of the agent's text of a source, with what is not saved yet.
    pub fn length_of_view(&mut self, id: u64, path: &Path) -> Option<usize> {
        let _ = self.refresh_draft(id);
        if let Some(draft) = &self.nodes.get(id).ok()?.draft {
            return Some(draft.bytes.len());
        }
        let bytes = self.disk.read(path).ok()?;
        let mut length = self.disguise.view(path, &bytes).ok()?.len();
        for open in self.open.values().filter(|open| open.node == id) {
            if let Kind::Appending(added) = &open.kind {
                length += added.len();
            }
        }
        Some(length)
    }

    /// Saves what was written through `handle`.
    pub fn flush(&mut self, handle: u64, closing: Closing) -> io::Result<()> {
        let Some(Open { node, kind }) = self.open.get_mut(&handle) else {
            return Ok(());
        };
        let id = *node;
        let Ok(path) = self.nodes.path(id) else {
            return Ok(());
        };
        match kind {
            Kind::Appending(added) if !added.is_empty() => {
                let added = std::mem::take(added);
                let old = self.read_source(&path)?;
                let text = [self.view_of(&path, &old)?, added].concat();
                self.save_over(&old, Saving::of(&path, &text))
            }
            Kind::Draft => self.save_draft(id, &path, closing),
            _ => Ok(()),
        }
    }

    /// Saves the draft of a node whose file is about to be renamed.
    pub fn flush_node(&mut self, path: &Path) -> io::Result<()> {
        let is_there = |open: &Open| {
            self.nodes
                .path(open.node)
                .is_ok_and(|own| own.starts_with(path))
        };
        let writing = self
            .open
            .iter()
            .filter(|(_, open)| matches!(open.kind, Kind::Draft | Kind::Appending(_)));
        let handles: Vec<u64> = writing
            .filter(|(_, open)| is_there(open))
            .map(|(handle, _)| *handle)
            .collect();
        for handle in handles {
            self.flush(handle, Closing::Last)?;
        }
        Ok(())
    }

    fn save_draft(&mut self, id: u64, path: &Path, closing: Closing) -> io::Result<()> {
        let draft = self.draft(id)?;
        // A shell closes a file once between emptying and writing it, so emptying alone waits for the last close.
        if draft.is_saved || (!draft.is_written && closing == Closing::One) {
            return Ok(());
        }
        draft.is_saved = true;
        let text = draft.bytes.clone();
        let original = draft.original.clone();
        let expected = draft.on_disk.clone();
        if self.read_source(path)? != expected {
            return Err(self.refuse(path, "it was changed outside meanwhile"));
        }
        let saved = self.save_over(
            &expected,
            Saving {
                original: Some(&original),
                ..Saving::of(path, &text)
            },
        );
        self.draft(id)?.on_disk = self.read_source(path)?;
        saved
    }
}
