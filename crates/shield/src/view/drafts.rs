//! Collects the writes to a source, which are checked and saved together when the file is closed.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use hushgate_inventory::files::LARGEST_SOURCE;
use hushgate_inventory::save;
use hushgate_platform::debug;
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::covers::Place;
use super::open_files::{Backing, OpenFile};
use super::refusal::Refusal;
use super::sources::Edit;
use super::{View, lock};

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
    /// Runs `work` on the draft of a node.
    pub fn with_draft<T>(&self, node: u64, work: impl FnOnce(&mut Draft) -> T) -> io::Result<T> {
        let mut drafts = lock(&self.drafts);
        Ok(work(drafts.get_mut(&node).ok_or(Errno::BADF)?))
    }

    /// Tells whether a node has a draft.
    pub fn has_draft(&self, node: u64) -> bool {
        lock(&self.drafts).contains_key(&node)
    }

    /// Returns the text of a node's draft, if that has changes which are not saved.
    pub fn unsaved_text(&self, node: u64) -> Option<Vec<u8>> {
        let text = self.with_draft(node, |draft| (!draft.is_saved).then(|| draft.text.clone()));
        text.ok().flatten()
    }

    /// Renews a draft that has nothing to save, if its file has changed.
    pub fn refresh_draft(&self, node: u64) -> io::Result<()> {
        let is_saved = self.with_draft(node, |draft| draft.is_saved);
        if is_saved.unwrap_or(false)
            && let Ok(path) = self.path(node)
            && let Ok(bytes) = self.disk.read(&path)
            && self.with_draft(node, |draft| draft.on_disk != bytes)?
        {
            let fresh = self.new_draft(&path)?;
            self.with_draft(node, |draft| *draft = fresh)?;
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
        self.refresh_draft(node)?;
        // This also refuses a source that cannot be shown.
        let fresh = self.new_draft(path)?;

        let has_unsaved = self.with_draft(node, |draft| !draft.is_saved);
        let only_appends = flags.contains(OFlags::APPEND) && !flags.contains(OFlags::TRUNC);
        if only_appends && !has_unsaved.unwrap_or(false) {
            return Ok(Backing::Appending(Arc::default()));
        }

        self.nodes().get(node)?.follows_name = true;
        let mut drafts = lock(&self.drafts);
        let draft = drafts.entry(node).or_insert(fresh);
        if flags.contains(OFlags::TRUNC) {
            draft.text.clear();
            draft.is_saved = false;
        }
        Ok(Backing::Draft)
    }

    /// Drops the draft of a node, unless it is still open.
    pub fn drop_unused_draft(&self, node: u64) {
        let open_files = self.open_files();
        let is_used = open_files
            .of_node(node)
            .any(|it| matches!(it.backing, Backing::Draft));
        drop(open_files);
        if !is_used {
            self.take_draft(node);
        }
    }

    /// Sets the length of a node's draft.
    pub fn resize_draft(&mut self, node: u64, length: u64) -> io::Result<()> {
        check_length(length)?;
        self.with_draft(node, |draft| {
            draft.text.resize(length as usize, 0);
            draft.is_saved = false;
        })
    }

    /// Takes a write to a source.
    pub fn write_draft(&mut self, handle: u64, offset: u64, data: &[u8]) -> io::Result<()> {
        let node = self.open_files().get(handle)?.node;
        let end = offset.saturating_add(data.len() as u64);
        check_length(end)?;
        self.reserve_space(node, end)?;

        if let Backing::Appending(added) = &mut self.open_files().get(handle)?.backing {
            check_length((added.len() + data.len()) as u64)?;
            Arc::make_mut(added).extend_from_slice(data);
            return Ok(());
        }

        self.with_draft(node, |draft| {
            let range = offset as usize..end as usize;
            draft.text.resize(draft.text.len().max(range.end), 0);
            draft.text[range].copy_from_slice(data);
            draft.is_saved = false;
            draft.is_written = true;
        })
    }

    /// Passes later writes to a node straight on, if it is only named like a key and holds none.
    ///
    /// Returns whether it does.
    pub fn make_ordinary(&mut self, node: u64) -> io::Result<bool> {
        let Ok(path) = self.path(node) else {
            return Ok(false);
        };
        if !self.is_named_like_a_key(&path) || self.hides_something(&path) {
            return Ok(false);
        }
        debug!(
            "passed on the writes to a file that is only named like a key",
            path = path
        );

        let file = self.writable_file(node, &path)?;
        if self.has_draft(node) {
            self.keep_before_change(&path, &self.read_source(&path)?, b"")?;
        }
        if let Some(draft) = self.take_draft(node) {
            file.set_len(0)?;
            Place::At(0).write(&file, &draft.text)?;
        }

        let mut open_files = self.open_files();
        for handle in open_files.handles_of(node) {
            let open = open_files.get(handle)?;
            if let Backing::Appending(added) = &open.backing {
                Place::End.write(&file, added)?;
            }
            if open.collects_writes() {
                open.backing = Backing::Disk;
                open.file = file.clone();
            }
        }
        Ok(true)
    }

    /// Returns the length of the agent's text of a source, with what is not saved yet.
    ///
    /// For a source that cannot be shown it returns `None`, and opening that tells why.
    pub fn length_with_stand_ins(&self, node: u64, path: &Path) -> Option<u64> {
        let _ = self.refresh_draft(node);
        if let Ok(length) = self.with_draft(node, |draft| draft.text.len()) {
            return Some(length as u64);
        }

        let bytes = self.disk.read(path).ok()?;
        let mut length = self.stand_ins.view(path, &bytes).ok()?.len();
        for open in self.open_files().of_node(node) {
            if let Backing::Appending(added) = &open.backing {
                length += added.len();
            }
        }
        Some(length as u64)
    }

    /// Saves what was written to a source through `handle`.
    pub fn flush(&mut self, handle: u64, closing: Closing) -> io::Result<()> {
        let Some(open) = self
            .open_file(handle)
            .ok()
            .filter(OpenFile::collects_writes)
        else {
            return Ok(());
        };
        let Ok(path) = self.path(open.node) else {
            return Ok(());
        };

        match open.backing {
            Backing::Appending(added) if !added.is_empty() => {
                self.open_files().get(handle)?.backing = Backing::Appending(Arc::default());
                self.save_appended(&path, &added)
            }
            Backing::Draft => self.save_draft(open.node, &path, closing),
            Backing::Disk | Backing::Text(_) | Backing::Appending(_) => Ok(()),
        }
    }

    /// Saves what was written to the source of a node, whose times are about to be set.
    pub fn flush_node(&mut self, node: u64) -> io::Result<()> {
        let handles = self.open_files().handles_of(node);
        for handle in handles {
            self.flush(handle, Closing::One)?;
        }
        Ok(())
    }

    /// Saves what was written to each source at or below `top`, which is about to be renamed.
    pub fn flush_below(&mut self, top: &Path) -> io::Result<()> {
        let handles = self.open_files().collecting_writes();
        for (handle, node) in handles {
            if self.path(node).is_ok_and(|path| path.starts_with(top)) {
                self.flush(handle, Closing::Last)?;
            }
        }
        Ok(())
    }

    fn take_draft(&self, node: u64) -> Option<Draft> {
        if let Ok(node) = self.nodes().get(node) {
            node.follows_name = false;
        }
        lock(&self.drafts).remove(&node)
    }

    /// Returns the file of a node at `path`, open for writing.
    ///
    /// Whoever has made it may write to it, whatever mode they gave it.
    fn writable_file(&self, node: u64, path: &Path) -> io::Result<Arc<File>> {
        let refusal = match self.disk.file(path, OFlags::RDWR) {
            Ok(file) => return Ok(Arc::new(file)),
            Err(error) => error,
        };
        let open_files = self.open_files();
        let mut writers = open_files.of_node(node).filter(|open| open.is_writing);
        let writer = writers.find(|open| self.is_at(open, path));
        writer.map(|open| open.file.clone()).ok_or(refusal)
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
        if let Ok(path) = self.path(node)
            && let Ok(file) = self.writable_file(node, &path)
        {
            save::reserve(&file, length)?;
            self.note_own_change(&file);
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
        let mut drafts = lock(&self.drafts);
        let draft = drafts.get_mut(&node).ok_or(Errno::BADF)?;
        // A shell closes a file once between emptying and writing it, so emptying alone waits for
        // the last close.
        if draft.is_saved || (!draft.is_written && closing == Closing::One) {
            return Ok(());
        }
        draft.is_saved = true;
        let text = draft.text.clone();
        let original = draft.original.clone();
        let expected = draft.on_disk.clone();
        drop(drafts);

        if self.read_source(path)? != expected {
            return Err(self.refuse_to_change(path, Refusal::ChangedOutside));
        }
        let edit = Edit {
            original: Some(&original),
            ..Edit::new(path, &text)
        };
        let saved = self.save(&expected, &edit);

        let on_disk = self.read_source(path)?;
        self.with_draft(node, |draft| draft.on_disk = on_disk)?;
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
