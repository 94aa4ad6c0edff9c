//! Decides which values go into which files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_formats::env_file::EnvFile;
use hushgate_formats::{holds, spans};
use hushgate_inventory::files;
use hushgate_inventory::kept::{self, OnDisk, Presence, Record};
use hushgate_redact::stand_in;

use super::mend::{FileJob, Missing};
use super::reports::is_orphaned;
use super::{Recovery, Remedy, Trouble, is_asked_for, read};
use crate::stand_ins::StandIns;
use crate::stand_ins::edits::restoring::{Matching, Restorable};

const IS_NOT_IN_STORE: &str = "the store had its value, and is locked or has it no more";
const DOES_NOT_FIT: &str = "it is beside another host, or the text around it changed";

/// Looks for a `value` of `record` on the disk.
fn presence(record: &Record, value: &Restorable) -> Presence {
    kept::presence(record.path(), &value.kept, value.on_disk.expose())
}

impl StandIns {
    /// Works out how to put values back where they were: those of `keys`, or else all that left in
    /// a shield.
    #[doc(hidden)]
    pub fn plan_recovery(&mut self, sources: Vec<PathBuf>, keys: &[String]) -> Recovery {
        let mut paths = BTreeSet::from_iter(self.kept.paths_where(|_| true));
        paths.extend(sources);

        let mut recovery = Recovery::default();
        for path in &paths {
            // A file gets one repair at a time, since each starts from what is on the disk.
            let repairs_before = recovery.repairs.len();
            self.plan_source(path, keys, &mut recovery);
            if recovery.repairs.len() > repairs_before {
                continue;
            }
            let record = self.kept.record(path);
            if !record.is_some_and(|record| self.plan_text(record, keys, &mut recovery)) {
                self.plan_covers(path, &mut recovery);
            }
        }

        let everything = self.kept.of_all_projects();
        for path in &paths {
            if self.is_source(path) || self.is_candidate(path) {
                self.note_leftovers(path, &everything, &mut recovery);
            }
        }
        recovery
            .findings
            .retain(|finding| is_asked_for(keys, &finding.key));
        recovery
    }

    /// Adds to `recovery` what the file at `path` gets from its own record.
    fn plan_source(&mut self, path: &Path, keys: &[String], recovery: &mut Recovery) {
        let record = self
            .kept
            .record(path)
            .cloned()
            .unwrap_or_else(|| Record::new(path));
        let missing = self.missing_values(&record, keys, recovery);

        let mut restorables = self.restorables(&record);
        // A file that is made anew needs all its values.
        if read(path).is_ok_and(|bytes| !bytes.expose().trim_ascii().is_empty()) {
            restorables.retain(|value| is_asked_for(keys, &value.kept.key));
        }

        if self.is_source(path) || self.has_kept_values(path) {
            let job = FileJob {
                path,
                restorables,
                missing,
                matching: Matching::SameLine,
            };
            self.plan_file(job, recovery);
        }
    }

    /// Returns the values of `record` to add to its file, and notes those that stay out.
    fn missing_values<'r>(
        &self,
        record: &'r Record,
        keys: &[String],
        recovery: &mut Recovery,
    ) -> Vec<Missing<'r>> {
        let path = record.path();
        let restorables = self.restorables(record);
        for kept in record.values.iter().filter(|kept| kept.absence.is_some()) {
            if !kept.is_in_text && !restorables.iter().any(|value| value.kept == *kept) {
                let remedy = Remedy::None(IS_NOT_IN_STORE.to_owned());
                recovery.note(path, &kept.key, Trouble::Missing, remedy);
            }
        }

        let mut missing = Vec::new();
        for value in restorables {
            let is_named = keys.contains(&value.kept.key);
            let is_wanted = is_named || (keys.is_empty() && value.kept.absence.is_some());
            if !is_wanted {
                continue;
            }
            match presence(record, &value) {
                Presence::InFile => {}
                Presence::Nearby if !is_named => {}
                Presence::Superseded if !is_named => {
                    recovery.note(path, &value.kept.key, Trouble::Missing, Remedy::Superseded);
                }
                _ => missing.push(Missing { record, value }),
            }
        }
        missing
    }

    /// Works out how to put values into the file at `path`, which a person named.
    ///
    /// Its stand-ins get theirs. If it has none, or `keys` are named, the missing values are added.
    #[doc(hidden)]
    pub fn plan_recovery_into(&mut self, path: &Path, keys: &[String]) -> Recovery {
        let mut everything = self.kept.of_all_projects();
        everything.retain(|record| self.is_env_file(record.path()) == self.is_env_file(path));

        let mut recovery = Recovery::default();
        let job = self.job_for_named_file(path, keys, &everything);
        self.plan_file(job, &mut recovery);
        self.note_leftovers(path, &everything, &mut recovery);

        for mut finding in std::mem::take(&mut recovery.findings) {
            // Copying is what was just tried.
            if matches!(finding.remedy, Remedy::CopyFrom(_)) {
                finding.remedy = Remedy::None(DOES_NOT_FIT.to_owned());
            }
            if is_asked_for(keys, &finding.key) || finding.remedy == Remedy::PutBack {
                recovery.findings.insert(finding);
            }
        }
        recovery
    }

    /// Chooses the values of `records` that go into the file at `path`, which a person named.
    fn job_for_named_file<'j>(
        &self,
        path: &'j Path,
        keys: &[String],
        records: &'j [Record],
    ) -> FileJob<'j> {
        let text = read(path)
            .map(|bytes| files::decode_source(bytes.expose()))
            .unwrap_or_default();
        let mut restorables = Vec::new();
        let mut missing = Vec::new();

        for record in records {
            let is_of_this_project =
                self.kept.is_writable(record.path()) || (!keys.is_empty() && is_orphaned(record));
            for value in self.restorables(record) {
                // A sealed stand-in works only in its own file.
                if record.path() != path && matches!(value.kept.on_disk, OnDisk::Sealed(_)) {
                    continue;
                }
                if holds(&text, value.kept.stand_in.as_bytes()) {
                    restorables.push(value);
                    continue;
                }

                let is_wanted = if keys.is_empty() {
                    !stand_in::is_in(&text) && value.kept.absence.is_some()
                } else {
                    keys.contains(&value.kept.key)
                };
                if is_of_this_project
                    && is_wanted
                    && presence(record, &value) != Presence::InFile
                    && !holds(&text, value.on_disk.expose())
                {
                    missing.push(Missing { record, value });
                }
            }
        }

        // A person may name a value by its old key, or by the one that its stand-in is under.
        let file = EnvFile::parse(&text);
        restorables.retain(|value| {
            let mut ranges = spans::occurrences(&text, &value.kept.stand_in);
            is_asked_for(keys, &value.kept.key)
                || ranges.any(|range| keys.contains(&file.at(&range).key))
        });
        FileJob {
            path,
            restorables,
            missing,
            matching: Matching::AnyKey,
        }
    }
}
