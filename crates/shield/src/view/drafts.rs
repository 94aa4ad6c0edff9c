//! Collects the writes to a source, which are checked and saved together when the file is closed.

use std::io::{self, Write};
use std::path::Path;

use hushgate_inventory::files::LARGEST_SOURCE;
use hushgate_inventory::save;
use hushgate_platform::debug;
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::View;
use super::open_files::Backing;
use super::refusal::Refusal;
use super::sources::Edit;

/// The agent's text of a source that it has open for writing.
pub struct Draft {
    /// The text, with stand-ins. No other field may reach the agent.
    pub text: Vec<u8>,
    /// The file when it was opened.
    original: Vec<u8>,
    /// The file as it was last read or saved.
    on_disk: Vec<u8>,
    /// Whether the agent has written to it, and not only set its length.
    is_written: bool,
    /// Whether it is unchanged since it was last read or saved.
    is_saved: bool,
}

/// Which of a handle's descriptors is being closed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Closing {
    /// Any one, so that more writes may follow.
    One,
    /// The last one.
    Last,
}

impl View {
    /// Returns the draft of a node.
    pub fn draft(&mut self, node: u64) -> io::Result<&mut Draft> {
        let draft = self.nodes.get(node)?.draft.as_mut();
        draft.ok_or(Errno::BADF.into())
    }

    /// Renews a draft that has nothing to save, if its file has changed.
    pub fn refresh_draft(&mut self, node: u64) -> io::Result<()> {
        let path = self.nodes.path(node)?;
        let Some(draft) = &self.nodes.get(node)?.draft else {
            return Ok(());
        };

        if draft.is_saved
            && self
                .disk
                .read(&path)
                .is_ok_and(|bytes| bytes != draft.on_disk)
        {
            self.nodes.get(node)?.draft = Some(self.new_draft(&path)?);
        }
        Ok(())
    }

    /// Decides where the writes to the source of a node collect.
    ///
    /// All who have the source open share one draft. One who only appends needs none, unless there
    /// are unsaved writes to append to.
    pub fn open_source_for_writing(
        &mut self,
        node: u64,
        path: &Path,
        flags: OFlags,
    ) -> io::Result<Backing> {
        // This also refuses a source that cannot be shown.
        let fresh = self.new_draft(path)?;
        let shared = &mut self.nodes.get(node)?.draft;

        let has_unsaved = shared.as_ref().is_some_and(|draft| !draft.is_saved);
        let only_appends = flags.contains(OFlags::APPEND) && !flags.contains(OFlags::TRUNC);
        if only_appends && !has_unsaved {
            return Ok(Backing::Appending(Vec::new()));
        }

        let draft = shared.get_or_insert(fresh);
        if flags.contains(OFlags::TRUNC) {
            draft.text.clear();
            draft.is_saved = false;
        }
        Ok(Backing::Draft)
    }

    /// Sets the length of a node's draft.
    pub fn resize_draft(&mut self, node: u64, length: u64) -> io::Result<()> {
        check_length(length)?;
        let draft = self.draft(node)?;
        draft.text.resize(length as usize, 0);
        draft.is_saved = false;
        Ok(())
    }

    /// Takes a write to a source.
    pub fn write_draft(&mut self, handle: u64, offset: u64, data: &[u8]) -> io::Result<()> {
        let node = self.open_files.get(&handle).ok_or(Errno::BADF)?.node;
        let end = offset.saturating_add(data.len() as u64);
        check_length(end)?;
        self.reserve_space(node, end)?;

        if let Some(open) = self.open_files.get_mut(&handle)
            && let Backing::Appending(added) = &mut open.backing
        {
            check_length((added.len() + data.len()) as u64)?;
            added.extend_from_slice(data);
            return Ok(());
        }

        let length = end.max(self.draft(node)?.text.len() as u64);
        self.resize_draft(node, length)?;
        let draft = self.draft(node)?;
        draft.text[offset as usize..end as usize].copy_from_slice(data);
        draft.is_written = true;
        Ok(())
    }

    /// Passes later writes to a node straight on, if it is only named like a key and holds none.
    ///
    /// Returns whether it does.
    pub fn make_ordinary(&mut self, node: u64) -> io::Result<bool> {
        let Ok(path) = self.nodes.path(node) else {
            return Ok(false);
        };
        if !self.is_named_like_a_key(&path) || self.hides_something(&path) {
            return Ok(false);
        }
        debug!(
            "passed on the writes to a file that is only named like a key",
            path = path
        );

        if let Some(draft) = self.nodes.get(node)?.draft.take() {
            self.keep_before_change(&path, &self.read_source(&path)?, b"")?;
            let mut file = self.disk.file(&path, OFlags::WRONLY | OFlags::TRUNC)?;
            file.write_all(&draft.text)?;
        }

        for open in self
            .open_files
            .values_mut()
            .filter(|open| open.node == node)
        {
            let file = match &open.backing {
                Backing::Draft => self.disk.file(&path, OFlags::RDWR)?,
                Backing::Appending(added) => {
                    let mut file = self.disk.file(&path, OFlags::RDWR | OFlags::APPEND)?;
                    file.write_all(added)?;
                    file
                }
                Backing::Disk { .. } | Backing::Text(_) => continue,
            };
            let opened_as = path.clone();
            open.backing = Backing::Disk { file, opened_as };
        }
        Ok(true)
    }

    /// Returns the length of the agent's text of a source, with what is not saved yet.
    ///
    /// For a source that cannot be shown it returns `None`, and opening that tells why.
    pub fn length_with_stand_ins(&mut self, node: u64, path: &Path) -> Option<usize> {
        let _ = self.refresh_draft(node);
        if let Some(draft) = &self.nodes.get(node).ok()?.draft {
            return Some(draft.text.len());
        }

        let bytes = self.disk.read(path).ok()?;
        let mut length = self.stand_ins.view(path, &bytes).ok()?.len();
        for open in self.open_files.values().filter(|open| open.node == node) {
            if let Backing::Appending(added) = &open.backing {
                length += added.len();
            }
        }
        Some(length)
    }

    /// Saves what was written to a source through `handle`.
    pub fn flush(&mut self, handle: u64, closing: Closing) -> io::Result<()> {
        let Some(open) = self.open_files.get_mut(&handle) else {
            return Ok(());
        };
        let node = open.node;
        let Ok(path) = self.nodes.path(node) else {
            return Ok(());
        };

        match &mut open.backing {
            Backing::Appending(added) if !added.is_empty() => {
                let added = std::mem::take(added);
                self.save_appended(&path, &added)
            }
            Backing::Draft => self.save_draft(node, &path, closing),
            Backing::Disk { .. } | Backing::Text(_) | Backing::Appending(_) => Ok(()),
        }
    }

    /// Saves what was written to each source at or below `top`, which is about to be renamed.
    pub fn flush_below(&mut self, top: &Path) -> io::Result<()> {
        let mut handles = Vec::new();
        for (&handle, open) in &self.open_files {
            if matches!(open.backing, Backing::Draft | Backing::Appending(_))
                && self
                    .nodes
                    .path(open.node)
                    .is_ok_and(|path| path.starts_with(top))
            {
                handles.push(handle);
            }
        }

        for handle in handles {
            self.flush(handle, Closing::Last)?;
        }
        Ok(())
    }

    fn new_draft(&self, path: &Path) -> io::Result<Draft> {
        let original = self.disk.read(path)?;
        Ok(Draft {
            text: self.with_stand_ins(path, &original)?,
            on_disk: original.clone(),
            original,
            is_written: false,
            is_saved: true,
        })
    }

    /// Fails at once if the disk has no room for `length` bytes of a node's file.
    ///
    /// A shell heeds an error from a write, and none from closing the file.
    fn reserve_space(&self, node: u64, length: u64) -> io::Result<()> {
        if let Ok(path) = self.nodes.path(node)
            && let Ok(file) = self.disk.file(&path, OFlags::WRONLY)
        {
            save::reserve(&file, length)?;
        }
        Ok(())
    }

    fn save_appended(&self, path: &Path, added: &[u8]) -> io::Result<()> {
        let old = self.read_source(path)?;
        let mut text = self.with_stand_ins(path, &old)?;
        text.extend_from_slice(added);
        self.save(&old, &Edit::new(path, &text))
    }

    fn save_draft(&mut self, node: u64, path: &Path, closing: Closing) -> io::Result<()> {
        let draft = self.draft(node)?;
        // A shell closes a file once between emptying and writing it, so emptying alone waits for
        // the last close.
        if draft.is_saved || (!draft.is_written && closing == Closing::One) {
            return Ok(());
        }
        draft.is_saved = true;
        let text = draft.text.clone();
        let original = draft.original.clone();
        let expected = draft.on_disk.clone();

        if self.read_source(path)? != expected {
            return Err(self.refuse_to_change(path, Refusal::ChangedOutside));
        }
        let edit = Edit {
            original: Some(&original),
            ..Edit::new(path, &text)
        };
        let saved = self.save(&expected, &edit);

        self.draft(node)?.on_disk = self.read_source(path)?;
        saved
    }
}

/// Refuses a `length` that no source may have.
fn check_length(length: u64) -> io::Result<()> {
    if length > LARGEST_SOURCE as u64 {
        debug!("refused to let a source grow past its limit");
        return Err(Errno::FBIG.into());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, env_text, errno};
    use super::*;

    #[test]
    fn emptying_a_source_waits_for_the_last_close() {
        let mut fixture = Fixture::with(&[(".env", &env_text())]);
        let handle = fixture
            .open(".env", OFlags::WRONLY | OFlags::TRUNC)
            .unwrap();

        fixture.view.flush(handle, Closing::One).unwrap();
        assert_eq!(fixture.on_disk(".env"), env_text());

        fixture.view.release(handle).unwrap();
        assert_eq!(fixture.on_disk(".env"), "");
    }

    #[test]
    fn a_draft_does_not_overwrite_a_change_from_outside() {
        let mut fixture = Fixture::with(&[(".env", "A=1\n")]);
        let handle = fixture.open(".env", OFlags::RDWR).unwrap();
        fixture.view.write(handle, 2, b"2").unwrap();
        std::fs::write(fixture.path(".env"), "A=3\n").unwrap();

        assert_eq!(errno(fixture.view.release(handle)), Errno::PERM);

        assert_eq!(fixture.on_disk(".env"), "A=3\n");
        assert_eq!(
            fixture.refused_writes(),
            [".env: it was changed outside meanwhile"]
        );
    }

    #[test]
    fn appended_text_follows_whatever_the_source_holds_by_then() {
        let mut fixture = Fixture::with(&[(".env", "A=1\n")]);
        let handle = fixture
            .open(".env", OFlags::WRONLY | OFlags::APPEND)
            .unwrap();
        fixture.view.write(handle, 4, b"B=2\n").unwrap();
        std::fs::write(fixture.path(".env"), env_text()).unwrap();

        fixture.view.release(handle).unwrap();

        assert_eq!(fixture.on_disk(".env"), env_text() + "B=2\n");
    }

    #[test]
    fn a_source_cannot_grow_past_its_limit() {
        let mut fixture = Fixture::with(&[(".env", "A=1\n")]);
        let handle = fixture.open(".env", OFlags::WRONLY).unwrap();

        for offset in [LARGEST_SOURCE as u64, u64::MAX] {
            assert_eq!(errno(fixture.view.write(handle, offset, b"x")), Errno::FBIG);
        }
    }

    #[test]
    fn binary_data_passes_into_a_file_that_is_only_named_like_a_key() {
        let mut fixture = Fixture::with(&[("talk.key", "")]);
        let handle = fixture.open("talk.key", OFlags::WRONLY).unwrap();

        fixture.view.write(handle, 0, b"PK").unwrap();
        fixture.view.write(handle, 2, b"\0\0\0").unwrap();

        assert_eq!(fixture.on_disk("talk.key"), "PK\0\0\0");
    }
}
