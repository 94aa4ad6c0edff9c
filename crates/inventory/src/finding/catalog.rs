//! Describes what a search of a project has come across.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::files::Stamp;

/// A project with so few folders and no settings is searched faster than a cache is read.
const FEWEST_KEPT: usize = 8;

/// The least and the greatest time between two sweeps, in milliseconds.
const SHORTEST_PAUSE: u64 = 2_000;
const LONGEST_PAUSE: u64 = 60_000;

/// The folders of a project, and those of its files whose names say that they may be sources.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Catalog {
    pub root: PathBuf,
    pub(super) entries: Vec<Entry>,
    /// How many entries the whole catalog has, of which this may be a part.
    pub(super) total: usize,
    /// When all entries were last checked, in milliseconds since 1970.
    pub(super) swept: u64,
    /// The stamp of git's index, if any entry depends on it.
    pub(super) index: Option<u64>,
    /// Whether this run's search met more names than a catalog may have.
    pub(super) has_overflowed: bool,
}

/// A folder or a file, as it was when it was last looked at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    /// Its path below the root.
    pub path: PathBuf,
    pub kind: Kind,
    /// A [`Stamp::fingerprint`].
    pub stamp: u64,
    /// When it was last changed, in seconds since 1970.
    pub changed: u64,
    /// What a file costs a hook, in bytes, or the sum of the names in a folder that matter.
    pub measure: u64,
}

/// What an entry turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Folder,
    /// A folder that there was no time to list.
    Unlisted,
    /// A file that there was no time to read.
    Unjudged,
    /// A file with no secret.
    Ordinary,
    /// A source that every hook reads.
    Source,
    /// A source that is read only when it is named, because it is too large, one of too many,
    /// or a link out of the project.
    Surplus,
    /// A file with a secret, of which git's index has the very bytes.
    Committed,
    /// A binary file of keys, which cannot be masked.
    KeyStore,
}

impl Kind {
    pub(super) fn is_folder(self) -> bool {
        matches!(self, Self::Folder | Self::Unlisted)
    }

    pub(super) fn is_pending(self) -> bool {
        matches!(self, Self::Unlisted | Self::Unjudged)
    }

    pub(super) fn is_source(self) -> bool {
        matches!(self, Self::Source | Self::Surplus)
    }
}

impl Entry {
    /// Makes an entry that has not been looked at.
    pub fn new(path: PathBuf, kind: Kind) -> Self {
        Self {
            path,
            kind,
            stamp: Stamp::UNSETTLED,
            changed: 0,
            measure: 0,
        }
    }

    /// Tells whether what now has `stamp` is as the entry describes it.
    pub fn is_current(&self, stamp: Option<Stamp>) -> bool {
        self.stamp != Stamp::UNSETTLED && self.stamp == Stamp::fingerprint(stamp)
    }

    pub fn restamp(&mut self, stamp: Option<Stamp>) {
        self.stamp = Stamp::fingerprint(stamp);
        self.changed = stamp.map_or(0, Stamp::changed);
    }

    pub fn depth(&self) -> usize {
        self.path.iter().count()
    }
}

impl Catalog {
    /// Makes a catalog with no entry.
    pub(super) fn new(root: PathBuf) -> Self {
        Self {
            root,
            entries: Vec::new(),
            total: 0,
            swept: 0,
            index: None,
            has_overflowed: false,
        }
    }

    /// Lists the full paths of the entries of this `kind`. Sources come in their order of rank.
    pub fn paths(&self, kind: Kind) -> Vec<PathBuf> {
        let entries = self.entries.iter().filter(|entry| entry.kind == kind);
        entries.map(|entry| self.root.join(&entry.path)).collect()
    }

    /// Tells whether this is the whole catalog, and not only the part that a hook checks.
    pub fn is_whole(&self) -> bool {
        self.entries.len() == self.total
    }

    /// Tells whether a limit has kept the search from some folders or files.
    pub fn is_cut_short(&self) -> bool {
        self.has_overflowed || self.entries.iter().any(|entry| entry.kind.is_pending())
    }

    /// Tells whether the file at `path` may have changed without this catalog knowing.
    pub fn may_have_missed(&self, path: &Path) -> bool {
        !self.is_whole()
            && path.starts_with(&self.root)
            && Stamp::of(path).is_some_and(|stamp| stamp.changed() >= self.swept / 1000)
    }

    /// Tells whether it is time to check the entries that this part lacks.
    ///
    /// The pause is a millisecond for each entry, so sweeps take a small and even share of time.
    pub(super) fn is_due(&self) -> bool {
        let pause = (self.total as u64).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        !self.is_whole() && now().abs_diff(self.swept) >= pause
    }

    pub(super) fn is_worth_keeping(&self) -> bool {
        let has_settings = self.entries.iter().any(|entry| {
            !entry.kind.is_folder()
                && !entry.path.starts_with(".git")
                && !crate::is_env_file(&entry.path)
        });
        has_settings || self.entries.len() >= FEWEST_KEPT
    }
}

/// Returns the time in milliseconds since 1970.
pub(super) fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}
