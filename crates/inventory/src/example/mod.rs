//! Keeps `.env.example` in step with `.env`.
//!
//! Both files are split into lines (`line`). `publishable` takes the values out of those, going by
//! `scrub`, which decides what may be published. `merge` then adds to the example what it lacks.
//!
//! Security property: the result is made of key names, placeholders and comments that were checked
//! word by word.

mod line;
mod looks;
mod merge;
mod placeholder;
mod publishable;
mod scrub;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use hushgate_formats::dotenv;
use hushgate_platform::log::debug;

use self::line::Line;
use self::merge::merge;
use self::publishable::{CheckedExample, skeleton};
use self::scrub::Scrubber;
use crate::files::{self, Content};
use crate::{Error, Inventory};

/// The mode of a new example, which anyone may read.
const MODE: u32 = 0o644;

/// What `.env.example` should become.
pub struct Example {
    /// The path of `.env.example`.
    pub path: PathBuf,
    /// The keys of `.env`.
    pub keys: BTreeSet<String>,
    /// The keys of `.env` that the example lacks.
    pub added: Vec<String>,
    /// The numbers of the example's lines that hold what may be a real value.
    pub unsafe_lines: Vec<usize>,
    /// The new text of the example, if there is anything to write.
    text: Option<String>,
}

impl Example {
    /// Works out the example for the `.env` in the inventory's directory. It writes nothing.
    pub fn plan(inventory: &Inventory) -> Result<Self, Error> {
        let directory = &inventory.context().directory;
        let source = directory.join(".env");
        let path = directory.join(".env.example");
        if inventory.escaping_links().contains(&source) {
            return Err(Error::Escapes(source));
        }
        check_is_regular(&path)?;

        let live = read(&source)?;
        let old = read_example(&path)?;
        let live_text = live.as_deref().unwrap_or_default();
        let live_entries = dotenv::parse(live_text.as_bytes());

        let scrubber = Scrubber::new(inventory, &live_entries);
        let checked = CheckedExample::of(&old, &scrubber);
        let wanted = skeleton(live_text, &live_entries, &scrubber);

        let keys: Vec<String> = active_keys(&wanted).map(str::to_owned).collect();
        let old_keys: HashSet<&str> = active_keys(&checked.lines).collect();
        let mut added = keys.clone();
        added.retain(|key| !old_keys.contains(key.as_str()));

        let new = joined_like(&old, &merge(wanted, checked.lines));
        let is_outdated = live.is_some() && (!has_same_lines(&old, &new) || !path.exists());
        debug!(
            "compared the example with its env file",
            path = path,
            is_outdated = is_outdated,
            unsafe_lines = checked.unsafe_lines,
        );

        Ok(Self {
            path,
            keys: BTreeSet::from_iter(keys),
            added,
            unsafe_lines: checked.unsafe_lines,
            text: if is_outdated { Some(new) } else { None },
        })
    }

    /// Tells whether [`Self::write`] would change anything.
    pub fn is_outdated(&self) -> bool {
        self.text.is_some()
    }

    /// Returns what to tell the user if the example may hold a real value.
    pub fn warning(&self) -> Option<String> {
        if self.unsafe_lines.is_empty() {
            return None;
        }
        let numbers: Vec<String> = self.unsafe_lines.iter().map(usize::to_string).collect();
        Some(format!(
            ".env.example: line {} may hold a real value. A sync removes it; if it was ever \
             committed, replace that secret",
            numbers.join(", ")
        ))
    }

    /// Writes the example, if it is outdated.
    pub fn write(&self) -> Result<(), Error> {
        match &self.text {
            Some(text) => files::replace(&self.path, text.as_bytes(), MODE),
            None => Ok(()),
        }
    }
}

/// Fails if there is anything at `path` but a regular file.
fn check_is_regular(path: &Path) -> Result<(), Error> {
    if path
        .symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_file())
    {
        return Err(Error::unusable(
            path,
            "a symbolic link or no regular file, so it is neither read nor written; remove it \
             first",
        ));
    }
    Ok(())
}

/// Returns the text of the file at `path`, if there is one.
fn read(path: &Path) -> Result<Option<String>, Error> {
    match files::read(path)? {
        Content::Bytes(bytes) => Ok(Some(files::decode(&bytes).into_owned())),
        Content::Absent => Ok(None),
        Content::Pipe => Err(Error::unusable(
            path,
            "a named pipe, which only commands that inject its values read",
        )),
    }
}

/// Returns the text of the example, which is empty if there is none yet.
fn read_example(path: &Path) -> Result<String, Error> {
    let text = read(path)?.unwrap_or_default();
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Error::unusable(
            path,
            "not UTF-8, so it would be damaged; save it as UTF-8 first",
        ));
    }
    Ok(text)
}

/// Lists the keys of `lines` that are not commented out.
fn active_keys(lines: &[Line]) -> impl Iterator<Item = &str> {
    lines
        .iter()
        .filter_map(Line::id)
        .filter(|id| !id.starts_with('#'))
}

/// Joins `lines` with the kind of line break that `old` has.
fn joined_like(old: &str, lines: &[Line]) -> String {
    let line_break = if old.contains("\r\n") { "\r\n" } else { "\n" };
    lines.iter().map(|line| line.text() + line_break).collect()
}

/// Tells whether two texts differ only in their line breaks, and in the space at their ends.
fn has_same_lines(one: &str, other: &str) -> bool {
    one.trim_end().lines().eq(other.trim_end().lines())
}
