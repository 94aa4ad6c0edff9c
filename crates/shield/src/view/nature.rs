//! Tells what kind of file one is, by its content.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hushgate_formats::holds;
use hushgate_inventory::files::{self, LARGEST_SOURCE};
use rustix::fs::OFlags;

use super::Project;
use super::disk::alias;

/// Nearly every file that is not text shows it this soon.
const HEAD: u64 = 8 << 10;
/// Of a longer file, the rest is judged only where it is read.
const MOST_JUDGED: u64 = 16 << 20;
const MOST_REMEMBERED: usize = 10_000;

/// Changes whenever a file does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Version {
    device: u64,
    inode: u64,
    length: u64,
    changed: (i64, i64),
}

impl Version {
    /// Returns the version of the file that `found` describes.
    pub fn of(found: &Metadata) -> Self {
        Self {
            device: found.dev(),
            inode: found.ino(),
            length: found.len(),
            changed: (found.ctime(), found.ctime_nsec()),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    IsText,
    MayBeAKey,
}

/// The answers so far, since a file is read in many pieces.
#[derive(Default)]
pub struct Natures(HashMap<(Version, Question), bool>);

fn answer(file: &File, question: Question) -> io::Result<bool> {
    // The sandbox may have opened it only for writing.
    let mut file = File::open(alias(file))?;
    let mut bytes = Vec::new();
    file.by_ref().take(HEAD).read_to_end(&mut bytes)?;
    if question == Question::IsText && !files::is_text(&bytes) {
        return Ok(false);
    }
    file.take(MOST_JUDGED).read_to_end(&mut bytes)?;
    let is_wide = matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    Ok(match question {
        Question::IsText => files::is_text(&bytes),
        Question::MayBeAKey => {
            is_wide
                || files::is_text(&bytes)
                || holds(&files::decode_source(&bytes), b"PRIVATE KEY")
        }
    })
}

impl Project {
    fn ask(&self, file: &File, question: Question) -> io::Result<bool> {
        let key = (Version::of(&file.metadata()?), question);
        let mut natures = self.natures.borrow_mut();
        if let Some(&known) = natures.0.get(&key) {
            return Ok(known);
        }
        if natures.0.len() >= MOST_REMEMBERED {
            natures.0.clear();
        }
        let found = answer(file, question)?;
        natures.0.insert(key, found);
        Ok(found)
    }

    /// Whether `file`, which is at `path`, may be shown changed: it is text, and not one of git's own.
    pub fn may_be_covered(&self, file: &File, path: &Path) -> bool {
        let is_gits_own = self.disguise.lock().is_gits_own(path);
        !is_gits_own && self.ask(file, Question::IsText).unwrap_or(false)
    }

    /// Whether a file that is named like a key could be one. One that cannot be judged could.
    pub fn may_be_a_key(&self, path: &Path) -> bool {
        let Ok(file) = self.disk.file(path, OFlags::PATH, 0) else {
            return true;
        };
        match file.metadata() {
            Ok(found) if found.is_file() && found.len() > LARGEST_SOURCE as u64 => false,
            Ok(found) if found.is_file() => self.ask(&file, Question::MayBeAKey).unwrap_or(true),
            _ => true,
        }
    }
}
