//! Remembers how much of each ordinary file is known to hold no secret that the agent must not see.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::Metadata;
use std::ops::Range;
use std::path::Path;

use crate::view::content_type::FileVersion;
use crate::view::stamp::is_settled;

/// How much of a file is examined at once. A smaller file is always examined whole.
pub const BLOCK: u64 = 256 << 10;

/// How many files' verdicts are remembered. The kernel keeps what it has read for longer.
const MOST_REMEMBERED: usize = 50_000;

/// What is known of one version of a file.
pub struct Verdict {
    version: FileVersion,
    /// Whether a further change from outside would show in the version.
    is_settled: bool,
    /// Whether it was judged as a candidate, and is no source.
    pub is_judged: bool,
    /// How much of its start may hold what the agent did not write.
    pub foreign_length: u64,
    /// The numbers of the blocks of that start which were examined.
    pub examined: BTreeSet<u64>,
    /// The numbers of the blocks whose secrets are the agent's own, and are not yet noted as such.
    pub written: BTreeSet<u64>,
}

impl Verdict {
    /// Tells whether the blocks that `range` of the file touches need no examining.
    pub fn is_clear(&self, range: &Range<u64>) -> bool {
        let foreign = range.start..range.end.min(self.foreign_length);
        blocks_of(&foreign).all(|block| self.examined.contains(&block))
    }

    /// Carries the verdict over to the version that the agent's own change has made.
    pub fn carry_to(&mut self, found: &Metadata) {
        self.version = FileVersion::of(found);
        self.is_settled = true;
    }
}

/// Returns the numbers of the blocks that `range` of a file touches.
pub fn blocks_of(range: &Range<u64>) -> Range<u64> {
    if range.is_empty() {
        return 0..0;
    }
    range.start / BLOCK..range.end.div_ceil(BLOCK)
}

/// The verdicts, by path. The same bytes may be judged differently under another name.
#[derive(Default)]
pub struct Verdicts(HashMap<OsString, Verdict>);

impl Verdicts {
    /// Returns the verdict on the file at `path` as it was `found`. It starts one if there is none
    /// that can be relied on.
    pub fn of(&mut self, path: &Path, found: &Metadata) -> &mut Verdict {
        let is_current = self
            .get(path, found)
            .is_some_and(|verdict| verdict.is_settled);
        if !is_current && self.0.len() >= MOST_REMEMBERED {
            self.0.retain(|_, verdict| !verdict.written.is_empty());
        }
        let verdict = self
            .0
            .entry(path.into())
            .or_insert_with(|| unexamined(found));
        if !is_current {
            *verdict = unexamined(found);
        }
        verdict
    }

    /// Returns what was last recorded of the file at `path` as it was `found`, settled or not.
    pub fn get(&mut self, path: &Path, found: &Metadata) -> Option<&mut Verdict> {
        let verdict = self.0.get_mut(path.as_os_str())?;
        (verdict.version == FileVersion::of(found)).then_some(verdict)
    }

    /// Tells whether the agent has written to the file at `path` since that was last noted.
    pub fn has_writes(&self, path: &Path) -> bool {
        self.0
            .get(path.as_os_str())
            .is_some_and(|verdict| !verdict.written.is_empty())
    }

    /// Drops the verdict on the file at `path`.
    pub fn forget(&mut self, path: &Path) {
        self.0.remove(path.as_os_str());
    }
}

fn unexamined(found: &Metadata) -> Verdict {
    Verdict {
        version: FileVersion::of(found),
        // Whatever is put into an empty file changes its length.
        is_settled: is_settled(found) || found.len() == 0,
        is_judged: found.len() == 0,
        foreign_length: found.len(),
        examined: BTreeSet::new(),
        written: BTreeSet::new(),
    }
}
