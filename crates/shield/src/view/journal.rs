//! Collects, from all of a sandbox's views, what the person is told.

use std::collections::{BTreeSet, VecDeque};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hushgate_core::quote::printable;

use super::refusal::Refusal;

/// How many of the latest refused writes the person is told of, and how many refused reads.
const MOST_REFUSALS: usize = 20;

/// How many files are checked for covers at the end.
const MOST_WATCHED: usize = 1000;

/// Why files are served slowly.
#[derive(Debug, thiserror::Error)]
pub enum Slowness {
    #[error(
        "there are too few inotify watches, so some folders are slow in the shield, and watchers \
         there miss edits from outside; raise the sysctls fs.inotify.max_user_watches and \
         max_user_instances"
    )]
    NoWatchesLeft,
    #[error(
        "inotify cannot tell of all changes on this file system, so the project is slow in the \
         shield, and watchers there miss edits from outside"
    )]
    RemoteFileSystem,
    #[error(
        "inotify's queue has overflowed, so the shield looks at each file again, and watchers \
         there may have missed edits from outside; raise the sysctl fs.inotify.max_queued_events"
    )]
    Overflow,
}

/// The latest few different refusals. They come out sorted, and then a count of the earlier ones.
#[derive(Debug, Default)]
pub struct Latest {
    lines: VecDeque<String>,
    dropped: usize,
}

impl Latest {
    fn add(&mut self, name: &str, refusal: &Refusal) {
        let line = printable(&format!("{name}: {refusal}"));
        self.lines.retain(|known| *known != line);
        self.lines.push_back(line);
        if self.lines.len() > MOST_REFUSALS {
            self.lines.pop_front();
            self.dropped += 1;
        }
    }
}

impl IntoIterator for Latest {
    type Item = String;
    type IntoIter = std::vec::IntoIter<String>;

    fn into_iter(self) -> Self::IntoIter {
        let mut lines = Vec::from(self.lines);
        lines.sort();
        if self.dropped > 0 {
            lines.push(format!("{} more before these", self.dropped));
        }
        lines.into_iter()
    }
}

/// All that a [`Journal`] has recorded.
#[derive(Default)]
pub struct Entries {
    /// Each write that was refused, with its file and its reason.
    pub refused_writes: Latest,
    /// Each read that was refused, with its file and its reason.
    pub refused_reads: Latest,
    /// The files that may have been left with a cover in a value's place.
    pub maybe_covered: BTreeSet<PathBuf>,
    /// Whether the person has been told that files are served slowly.
    is_slow: bool,
}

/// A record of refusals and of files to check. Its clones share their [`Entries`].
#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<Entries>>);

impl Journal {
    /// Records that the file which a person knows as `name` was not changed.
    pub(super) fn add_refused_write(&self, name: &str, refusal: &Refusal) {
        self.entries().refused_writes.add(name, refusal);
    }

    /// Records that the file which a person knows as `name` was not shown.
    pub(super) fn add_refused_read(&self, name: &str, refusal: &Refusal) {
        self.entries().refused_reads.add(name, refusal);
    }

    /// Has the file at `path` checked for covers when the shield ends.
    pub(super) fn watch_for_covers(&self, path: &Path) {
        let mut entries = self.entries();
        if entries.maybe_covered.len() < MOST_WATCHED {
            entries.maybe_covered.insert(path.to_owned());
        }
    }

    /// Tells the person at once why files are served slowly, unless they have been told so.
    pub(super) fn tell_once(&self, slowness: Slowness) {
        if !std::mem::replace(&mut self.entries().is_slow, true) {
            let _ = std::io::stderr().write_all(format!("hushgate: {slowness}\n").as_bytes());
        }
    }

    /// Removes and returns all entries so far.
    pub fn take(&self) -> Entries {
        std::mem::take(&mut self.entries())
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_cannot_flood_the_terminal_or_steer_it() {
        let journal = Journal::default();
        for number in 0..2 * MOST_REFUSALS {
            journal.add_refused_write(&format!("\x1b[2J{number}"), &Refusal::Protected);
        }

        let lines = Vec::from_iter(journal.take().refused_writes);

        assert_eq!(lines[MOST_REFUSALS..], ["20 more before these"]);
        assert!(lines[MOST_REFUSALS - 1].contains("39: "));
        assert!(lines.iter().all(|line| !line.contains('\x1b')));
    }
}
