//! Tells the agent's own writes to an ordinary file from changes that are made outside.
//!
//! The verdict on a file is carried over each of the agent's writes. When the file is closed, the
//! secrets in what it wrote are noted as its own, so that they stay as they are in later versions
//! and under other names.
//!
//! Security property: a secret is noted as the agent's own only in blocks that were examined before
//! it wrote to them, and that nothing outside has changed since.

use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
use std::path::Path;

use hushgate_inventory::files::{self, LARGEST_SOURCE};
use hushgate_platform::debug;

use super::verdicts::blocks_of;
use super::{BLOCK, CONTEXT, Encoding, encoding_of, read_blocks, stretch_of};
use crate::stand_ins::Stretch;
use crate::view::View;
use crate::view::content_type::{FileVersion, HEAD};
use crate::view::covers::Window;
use crate::view::refusal::Refusal;
use crate::view::sources::reason_for;

impl View {
    /// Runs `write`, which puts the agent's bytes into `range` of the ordinary `file` at `path`.
    ///
    /// It is given the state of the file before that.
    pub fn as_own_write(
        &self,
        file: &File,
        path: &Path,
        range: Range<u64>,
        write: impl FnOnce(&Metadata) -> io::Result<()>,
    ) -> io::Result<()> {
        let before = file.metadata()?;
        if !self.role(path).is_searched {
            return write(&before);
        }
        self.examine(file, path, &before, affected_by(&range))?;
        if self.is_newly_a_source(path, &before) {
            return Err(self.refuse_to_change(path, Refusal::BecameASource));
        }

        write(&before)?;

        // Another length means that something outside has written too. So could a gap.
        let after = file.metadata()?;
        if after.len() != before.len().max(range.end) {
            return Ok(());
        }
        self.carry_clearance(file, &before, &after, range.start);
        if range.start <= before.len()
            && let Some(verdict) = self.verdicts().get(path, &before)
        {
            verdict.carry_to(&after);
            verdict.written.extend(blocks_of(&range));
        }
        Ok(())
    }

    /// Runs `touch`, which changes the attributes of the `file` at `path` but not its content.
    pub fn as_own_touch(
        &self,
        file: &File,
        path: &Path,
        touch: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        // This makes another version of the file.
        self.note_writes(file, path);
        self.with_same_content(file, touch)
    }

    /// Prepares for the agent turning `range` of the ordinary `file` at `path` into zeros.
    pub fn examine_before_zeroing(
        &self,
        file: &File,
        path: &Path,
        range: &Range<u64>,
    ) -> io::Result<()> {
        self.note_writes(file, path);
        if !self.role(path).is_searched {
            return Ok(());
        }
        self.examine(file, path, &file.metadata()?, affected_by(range))
    }

    /// Judges a candidate as it was `found`, unless that is done, and tells whether it is a source.
    fn is_newly_a_source(&self, path: &Path, found: &Metadata) -> bool {
        if !self.role(path).is_candidate || self.is_named_like_a_source(path) {
            return false;
        }
        let mut verdicts = self.verdicts();
        let is_judged = verdicts
            .get(path, found)
            .is_some_and(|verdict| verdict.is_judged);
        drop(verdicts);
        !is_judged && self.judge_as_found(path, found)
    }

    /// Prepares for the agent setting the length of the ordinary `file` at `path`.
    pub fn prepare_resize(&self, file: &File, path: &Path, length: u64) -> io::Result<()> {
        self.note_writes(file, path);
        if !self.role(path).is_searched {
            return Ok(());
        }
        let found = file.metadata()?;
        let affected = if length < HEAD {
            0..BLOCK
        } else {
            near(&(length..length))
        };
        self.examine(file, path, &found, affected)?;
        self.expect_loss(file, path, length..found.len())
    }

    /// Keeps the secrets of the ordinary `file` at `path`, before it is emptied or its name goes.
    ///
    /// Of a large file, only those are kept that the agent has come across.
    pub fn prepare_emptying(&self, file: &File, path: &Path) -> io::Result<()> {
        if !self.role(path).is_searched {
            return Ok(());
        }
        let found = file.metadata()?;
        if !found.is_file() || self.is_cleared(&found) {
            return Ok(());
        }

        self.note_writes(file, path);
        if found.len() <= BLOCK
            && let Err(error) = self.examine(file, path, &found, 0..BLOCK)
        {
            // No cover has been shown for what could not be kept.
            debug!(
                "could not examine a file that goes",
                path = path,
                cause = error
            );
        }
        self.expect_loss(file, path, 0..found.len())
    }

    /// Marks the found values in `range` of `file`, which a change is about to take from it.
    pub fn expect_loss(&self, file: &File, path: &Path, range: Range<u64>) -> io::Result<()> {
        if !self.stand_ins.lock().has_found_values(path) {
            return Ok(());
        }
        for block in blocks_of(&range) {
            let window = read_blocks(file, &(block..block + 1))?;
            let mut copies = self.copies_in(path, &window);
            copies.retain(|copy| window.overlaps(&copy.range, &range));

            let marked = self
                .stand_ins
                .lock()
                .expect_loss(path, &stretch_of(&window), &copies);
            if let Err(error) = marked {
                return Err(self.refuse_to_change(path, Refusal::NotKept(reason_for(path, &error))));
            }
        }
        Ok(())
    }

    /// Notes the secrets in what the agent has written to the `file` at `path` as its own.
    ///
    /// If that fails, they are covered like any others, which loses nothing.
    pub fn note_writes(&self, file: &File, path: &Path) {
        if self.verdicts().has_writes(path)
            && let Err(error) = self.try_to_note_writes(file, path)
        {
            debug!(
                "could not note the agent's writes",
                path = path,
                cause = error
            );
        }
    }

    fn try_to_note_writes(&self, file: &File, path: &Path) -> io::Result<()> {
        let found = file.metadata()?;
        let (written, is_judged) = match self.verdicts().get(path, &found) {
            Some(verdict) => (std::mem::take(&mut verdict.written), verdict.is_judged),
            None => return Ok(()),
        };

        for block in written {
            let window = read_blocks(file, &(block..block + 1))?;
            if !is_unchanged(file, &found) {
                return Ok(());
            }
            match encoding_of(file, &window)? {
                Encoding::Text => self.stand_ins.note_written(path, &stretch_of(&window)),
                Encoding::Utf16 if window.is_whole() => {
                    let text = files::decode_source(&window.bytes);
                    self.stand_ins.note_written(path, &Stretch::whole(&text));
                }
                Encoding::Utf16 | Encoding::NotText => break,
            }
        }
        if is_judged {
            self.note_fields(file, path, &found)?;
        }
        Ok(())
    }

    /// Prepares for the `file` at `from` getting the name `to`. It must hide nothing by now.
    ///
    /// A program writes a file under a temporary name, so what it holds is known to the agent.
    pub fn prepare_new_name(&self, file: &File, from: &Path, to: &Path) {
        self.note_writes(file, from);
        if let Ok(found) = file.metadata()
            && found.is_file()
            && let Err(error) = self.note_moved(file, from, to, &found)
        {
            debug!(
                "could not note what a moved file holds",
                path = from,
                cause = error
            );
        }
    }

    /// Notes what the agent could read in `file` at `from`, and what would count as secret at `to`.
    fn note_moved(&self, file: &File, from: &Path, to: &Path, found: &Metadata) -> io::Result<()> {
        let was_searched = self.role(from).is_searched;
        if !was_searched && self.role(to).is_searched && found.len() <= BLOCK {
            let window = read_blocks(file, &(0..1))?;
            if encoding_of(file, &window)? == Encoding::Text {
                self.stand_ins.note_written(to, &stretch_of(&window));
            }
        }
        self.note_fields(file, to, found)
    }

    /// Notes the fields of a candidate as known to the agent, which can read all of that `file`.
    fn note_fields(&self, file: &File, path: &Path, found: &Metadata) -> io::Result<()> {
        if found.len() > LARGEST_SOURCE as u64 || !self.role(path).is_candidate {
            return Ok(());
        }
        let whole = Window::read(file, 0, LARGEST_SOURCE)?;
        if is_unchanged(file, found) && self.stand_ins.may_hold_a_secret(path, &whole.bytes) {
            self.stand_ins
                .lock()
                .note_written_fields(path, &whole.bytes);
        }
        Ok(())
    }
}

fn is_unchanged(file: &File, found: &Metadata) -> bool {
    let now = file.metadata();
    now.is_ok_and(|now| FileVersion::of(&now) == FileVersion::of(found))
}

/// Returns the part of a file that may be judged differently once its `range` is overwritten.
fn affected_by(range: &Range<u64>) -> Range<u64> {
    // A file's start decides whether any of it counts as text.
    if range.start < HEAD {
        0..u64::MAX
    } else {
        near(range)
    }
}

/// Widens `range` by all that the masker may look at in order to judge something in it.
fn near(range: &Range<u64>) -> Range<u64> {
    range.start.saturating_sub(CONTEXT as u64)..range.end.saturating_add(CONTEXT as u64)
}
