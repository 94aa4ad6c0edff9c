//! Finds what a person should be told when a shield starts or ends.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hushgate_inventory::git;
use hushgate_inventory::kept::{self, Presence, Record};
use hushgate_platform::log::{Cause, debug};

use super::{read, texts};
use crate::stand_ins::StandIns;

/// How many sources are looked up in git when a shield ends.
const MOST_CHECKED_IN_GIT: usize = 200;

/// Tells whether the folder of a record's file is gone, as after its project was renamed.
pub(super) fn is_orphaned(record: &Record) -> bool {
    !record.path().with_file_name("").exists()
}

impl StandIns {
    /// Returns, by file, the keys whose values left the disk, and unmarks those that are still on
    /// it.
    #[doc(hidden)]
    pub fn absent_keys(&mut self) -> BTreeMap<PathBuf, BTreeSet<String>> {
        self.kept.reload();
        let mut absent = BTreeMap::<PathBuf, BTreeSet<String>>::new();
        for path in self.kept.paths_where(Record::has_absences) {
            let mut present = BTreeSet::new();
            for value in self.restorables_in(&path) {
                if value.kept.absence.is_none() {
                    continue;
                }
                match kept::presence(&path, &value.kept, value.on_disk.expose()) {
                    Presence::InFile | Presence::Nearby => {
                        present.insert(value.kept.stand_in);
                    }
                    Presence::Absent => {
                        absent
                            .entry(path.clone())
                            .or_default()
                            .insert(value.kept.key);
                    }
                    Presence::Superseded => {}
                }
            }

            let record = self.kept.record(&path);
            let mut missing = BTreeSet::new();
            for value in record
                .map(|record| texts::missing(record, &[]))
                .unwrap_or_default()
            {
                missing.insert(&value.stand_in);
            }
            for value in record.iter().flat_map(|record| &record.values) {
                if !value.is_in_text || value.absence.is_none() {
                    continue;
                }
                if missing.contains(&value.stand_in) {
                    absent
                        .entry(path.clone())
                        .or_default()
                        .insert(value.key.clone());
                } else {
                    present.insert(value.stand_in.clone());
                }
            }

            // They stay marked if this fails, and are looked for again next time.
            if let Err(error) = self.unmark(&path, &present) {
                debug!(
                    "could not unmark values that are back",
                    path = path,
                    cause = Cause(&error)
                );
            }
        }
        absent
    }

    /// Returns the sources that the agent has staged, or renamed to a name that git tracks.
    ///
    /// Outside the shield, git would take their values.
    #[doc(hidden)]
    pub fn newly_tracked(&mut self) -> Vec<PathBuf> {
        let writable = self
            .kept
            .histories()
            .filter(|(path, _)| self.kept.is_writable(path));
        let sources: Vec<_> = writable
            .take(MOST_CHECKED_IN_GIT)
            .map(|(path, history)| (path.clone(), history.clone()))
            .collect();

        let mut tracked = Vec::new();
        for (path, history) in sources {
            if !read(&path).is_ok_and(|bytes| self.hides_something(&path, bytes.expose())) {
                continue;
            }
            let mut stand_ins = history.stand_ins.iter();
            let is_staged = stand_ins.any(|stand_in| self.git_has(&path, stand_in.as_bytes()));
            if is_staged || (history.was_renamed_to && git::is_tracked(&path)) {
                tracked.push(path);
            }
        }
        tracked
    }

    /// Returns the keys whose covers lie in new places in the file at `path`, which is no source.
    #[doc(hidden)]
    pub fn covers_in(&self, path: &Path) -> BTreeSet<String> {
        let Ok(bytes) = read(path) else {
            return BTreeSet::new();
        };
        let uncovered = self.unmask_copies(path, &mut bytes.expose().to_vec());
        uncovered.left.into_iter().collect()
    }

    /// Returns the files of other projects that miss values, and whose folders are gone.
    #[doc(hidden)]
    pub fn orphaned_files(&self) -> Vec<PathBuf> {
        let mut orphaned = Vec::new();
        for record in self.kept.of_all_projects() {
            let path = record.path();
            if record.has_absences() && !self.kept.is_writable(path) && is_orphaned(&record) {
                orphaned.push(path.to_owned());
            }
        }
        orphaned
    }
}
