//! Tells by its content whether a file is text, and whether it could be a key.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hushgate_inventory::files::{self, LARGEST_SOURCE};
use hushgate_platform::debug;

use super::{View, disk, lock};

/// How much of a file is read first. Nearly every file that is not text shows it this soon.
pub const HEAD: u64 = 8 << 10;

/// How much more is read. Of a longer file, the rest is judged only where the agent reads it.
const MOST_JUDGED: u64 = 16 << 20;

/// How many answers are remembered.
const MOST_REMEMBERED: usize = 10_000;

/// A value that changes whenever a file does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileVersion {
    device: u64,
    inode: u64,
    length: u64,
    changed_seconds: i64,
    changed_nanoseconds: i64,
}

impl FileVersion {
    /// Returns the version of the file that `found` describes.
    pub fn of(found: &Metadata) -> Self {
        Self {
            device: found.dev(),
            inode: found.ino(),
            length: found.len(),
            changed_seconds: found.ctime(),
            changed_nanoseconds: found.ctime_nsec(),
        }
    }
}

/// What the view wants to know of a file's content.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    IsText,
    MayBeAKey,
}

impl Question {
    /// Reads `file` in order to answer this.
    fn answer_for(self, file: &File) -> io::Result<bool> {
        // The sandbox may have opened it only for writing.
        let mut file = File::open(disk::alias(file))?;
        let mut bytes = Vec::new();
        file.by_ref().take(HEAD).read_to_end(&mut bytes)?;
        if self == Self::IsText && !files::is_text(&bytes) {
            return Ok(false);
        }

        file.take(MOST_JUDGED).read_to_end(&mut bytes)?;
        Ok(match self {
            Self::IsText => files::is_text(&bytes),
            Self::MayBeAKey => looks_like_a_key(&bytes),
        })
    }
}

/// Returns whether `bytes` are text in any encoding, or have a key among other data.
fn looks_like_a_key(bytes: &[u8]) -> bool {
    let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    is_utf16 || files::is_text(bytes) || names_a_key(bytes)
}

/// Returns whether `bytes` have a private key's label, with any zero bytes between its letters.
///
/// It copies nothing, since a file that is being written is asked about after each piece.
fn names_a_key(bytes: &[u8]) -> bool {
    const LABEL: &[u8] = b"PRIVATE KEY";

    memchr::memchr_iter(LABEL[0], bytes).any(|start| {
        let letters = bytes[start..].iter().filter(|byte| **byte != 0);
        letters.take(LABEL.len()).eq(LABEL)
    })
}

/// The answers so far, since a file is read in many pieces.
#[derive(Default)]
pub struct ContentTypeCache(HashMap<(FileVersion, Question), bool>);

impl ContentTypeCache {
    fn ask(&mut self, file: &File, question: Question) -> io::Result<bool> {
        let key = (FileVersion::of(&file.metadata()?), question);
        if let Some(&known) = self.0.get(&key) {
            return Ok(known);
        }

        if self.0.len() >= MOST_REMEMBERED {
            self.0.clear();
        }
        let answer = question.answer_for(file)?;
        self.0.insert(key, answer);
        Ok(answer)
    }
}

impl View {
    /// Returns whether `file`, which is at `path`, may be shown changed.
    ///
    /// For that it must be text, and not one of git's own.
    pub fn may_be_covered(&self, file: &File, path: &Path) -> bool {
        let is_gits_own = self.stand_ins.lock().is_gits_own(path);
        !is_gits_own && self.ask(file, path, Question::IsText).unwrap_or(false)
    }

    /// Returns whether a file that is named like a key could be one.
    ///
    /// One that cannot be judged could.
    pub fn may_be_a_key(&self, path: &Path) -> bool {
        match self.disk.locate(path) {
            Ok(file) => self.may_hold_a_key(&file, path),
            Err(_) => true,
        }
    }

    /// Does as [`Self::may_be_a_key`] for a `file` that need not be at `path`.
    pub fn may_hold_a_key(&self, file: &File, path: &Path) -> bool {
        match file.metadata() {
            Ok(found) if found.is_file() && found.len() > LARGEST_SOURCE as u64 => false,
            Ok(found) if found.is_file() => {
                self.ask(file, path, Question::MayBeAKey).unwrap_or(true)
            }
            _ => true,
        }
    }

    /// Answers `question`, or returns `None` if the file cannot be read.
    fn ask(&self, file: &File, path: &Path, question: Question) -> Option<bool> {
        let answer = lock(&self.content_types).ask(file, question);
        if let Err(error) = &answer {
            debug!(
                "could not tell what a file holds",
                path = path,
                cause = error
            );
        }
        answer.ok()
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::Fixture;
    use super::*;

    #[test]
    fn only_other_binary_data_is_no_key() {
        assert!(looks_like_a_key(b""));
        assert!(looks_like_a_key(b"plain text"));
        assert!(looks_like_a_key(b"\xff\xfea\0b\0"));
        assert!(looks_like_a_key(b"\0\0\x01 PRIVATE KEY \0"));
        assert!(looks_like_a_key(b"\x01P\0R\0I\0VATE KEY"));
        assert!(!looks_like_a_key(b"PK\x03\x04\0\0\0slides"));
    }

    #[test]
    fn a_file_that_is_named_like_a_key_is_judged_again_when_it_changes() {
        let fixture = Fixture::with(&[("talk.key", "PK\x03\x04\0\0\0slides")]);
        let path = fixture.path("talk.key");
        assert!(!fixture.view.is_source(&path));

        std::fs::write(&path, "text").unwrap();

        assert!(fixture.view.is_source(&path));
        assert!(fixture.view.is_source(&fixture.path("missing.key")));
    }
}
