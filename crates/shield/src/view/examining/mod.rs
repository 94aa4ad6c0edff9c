//! Looks for secrets in the files that are no sources so far, once for each version of a file.
//!
//! A candidate is judged whole, and may become a source. Any other text is examined a block at a
//! time, so that a large or growing file costs only what is read of it. `writes` sees to it that
//! what the agent writes is not taken for a secret.
//!
//! Security property: bytes that the agent did not write are examined before it reads them, changes
//! anything near them, or gives their file another name.

#[cfg(test)]
mod tests;
mod unnoted;
mod verdicts;
mod writes;

use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
use std::path::Path;

use hushgate_inventory::files::{self, LARGEST_SOURCE};

pub use self::unnoted::Unnoted;
use self::verdicts::blocks_of;
pub use self::verdicts::{BLOCK, Verdicts};
use super::View;
use super::content_type::{FileVersion, HEAD};
use super::covers::Window;
use super::refusal::Refusal;
use super::sources::reason_for;
use crate::stand_ins::{StandIns, Stretch};

/// How much text on each side of a block the masker gets. It is more than any private key has.
const CONTEXT: usize = 16 << 10;

/// What the start of a file says of all of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Text,
    Utf16,
    NotText,
}

impl View {
    /// Judges the file at `path` if it is a candidate, and returns whether that made it a source.
    ///
    /// One that cannot be read is none, and neither can the agent read or change it.
    pub fn judge(&self, path: &Path) -> bool {
        if !self.role(path).is_candidate {
            return false;
        }
        let Some(found) = self.disk.metadata(path).ok().filter(Metadata::is_file) else {
            return false;
        };
        let is_judged = self.verdicts().of(path, &found).is_judged;
        !is_judged && self.judge_as_found(path, &found)
    }

    /// Tells whether a `file` that was once at `path` would be a source there.
    pub fn may_have_been_a_source(&self, file: &File, path: &Path) -> bool {
        if self.is_named_like_a_source(path) {
            return !self.is_named_like_a_key(path) || self.may_hold_a_key(file, path);
        }
        if !self.role(path).is_candidate {
            return false;
        }
        match Window::read(file, 0, LARGEST_SOURCE) {
            Ok(whole) => whole.is_whole() && self.judge_text(path, &whole.bytes),
            Err(_) => true,
        }
    }

    fn judge_as_found(&self, path: &Path, found: &Metadata) -> bool {
        let Ok(bytes) = self.disk.read(path) else {
            return false;
        };

        let is_source = self.judge_text(path, &bytes);
        if let Some(verdict) = self.verdicts().get(path, found) {
            verdict.is_judged = !is_source;
        }
        is_source
    }

    /// Judges the candidate at `path` by these `bytes`, and returns whether it is a source.
    fn judge_text(&self, path: &Path, bytes: &[u8]) -> bool {
        if !self.stand_ins.may_hold_a_secret(path, bytes) {
            return self.is_named_like_a_source(path);
        }
        self.note_all_waiting();
        self.stand_ins.lock().judge(path, bytes)
    }

    /// Reads a piece of the ordinary `file` at `path`, after every secret in it has been kept.
    pub fn examined_window(
        &self,
        file: &File,
        path: &Path,
        offset: u64,
        size: usize,
    ) -> io::Result<Window> {
        if !self.role(path).is_searched {
            return Window::read(file, offset, size);
        }

        let range = offset..offset.saturating_add(size.max(1) as u64);
        let found = file.metadata()?;
        if self.verdicts().of(path, &found).is_clear(&range) {
            let window = Window::read(file, offset, size)?;
            if FileVersion::of(&file.metadata()?) == FileVersion::of(&found) {
                return Ok(window);
            }
        }
        // A secret may have come since the file was last judged.
        let was_a_source = self.is_named_like_a_source(path);
        let window = self.examine_blocks(file, path, &found, blocks_of(&range))?;
        if !was_a_source && self.judge(path) {
            return Err(self.refuse_to_show(path, Refusal::BecameASource));
        }
        // The piece is cut from the very bytes that were examined, since the file may be changing.
        Ok(window.narrowed(offset, size))
    }

    /// Keeps every secret in `range` of the ordinary `file` at `path`, which is as it was `found`.
    fn examine(
        &self,
        file: &File,
        path: &Path,
        found: &Metadata,
        range: Range<u64>,
    ) -> io::Result<()> {
        self.verdicts().of(path, found);
        for block in blocks_of(&(range.start..range.end.min(found.len()))) {
            let start = block * BLOCK;
            let mut verdicts = self.verdicts();
            let verdict = verdicts.get(path, found);
            let is_clear = verdict.is_some_and(|verdict| verdict.is_clear(&(start..start + 1)));
            drop(verdicts);
            if !is_clear {
                self.examine_blocks(file, path, found, block..block + 1)?;
            }
        }
        Ok(())
    }

    /// Keeps the secrets in some `blocks` of a file, and returns those with their context.
    fn examine_blocks(
        &self,
        file: &File,
        path: &Path,
        found: &Metadata,
        blocks: Range<u64>,
    ) -> io::Result<Window> {
        let window = read_blocks(file, &blocks)?;
        let encoding = encoding_of(file, &window)?;
        let examined = match encoding {
            Encoding::Text if self.stand_ins.is_plain(&window.bytes) => Ok(()),
            Encoding::Text => {
                self.note_all_waiting();
                self.stand_ins.lock().discover(path, &stretch_of(&window))
            }
            Encoding::Utf16 => {
                self.note_all_waiting();
                let whole = Window::read(file, 0, LARGEST_SOURCE)?;
                self.stand_ins.lock().check_wide_text(path, &whole.bytes)
            }
            Encoding::NotText => Ok(()),
        };
        if let Err(error) = examined {
            return Err(self.refuse_to_show(path, Refusal::NoStandIns(reason_for(path, &error))));
        }

        if let Some(verdict) = self.verdicts().get(path, found) {
            verdict.examined.extend(blocks);
            if encoding != Encoding::Text {
                verdict.foreign_length = 0;
            }
        }
        Ok(window)
    }
}

fn read_blocks(file: &File, blocks: &Range<u64>) -> io::Result<Window> {
    let size = (blocks.end - blocks.start) * BLOCK;
    Window::read_with_margin(file, blocks.start * BLOCK, size as usize, CONTEXT)
}

/// Describes a `window` whose piece is some blocks. A secret just beside those counts too.
fn stretch_of(window: &Window) -> Stretch<'_> {
    let piece = &window.piece;
    Stretch {
        bytes: &window.bytes,
        inner: piece.start.saturating_sub(StandIns::MARGIN)..piece.end + StandIns::MARGIN,
        is_whole: window.is_whole(),
    }
}

/// Tells how `file` is encoded. Its start is read unless `window` has that.
fn encoding_of(file: &File, window: &Window) -> io::Result<Encoding> {
    if !window.is_at_start() {
        return encoding_of(file, &Window::read(file, 0, HEAD as usize)?);
    }
    let head = &window.bytes[..window.bytes.len().min(HEAD as usize)];
    Ok(
        if head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff") {
            Encoding::Utf16
        } else if files::is_text(head) {
            Encoding::Text
        } else {
            Encoding::NotText
        },
    )
}
