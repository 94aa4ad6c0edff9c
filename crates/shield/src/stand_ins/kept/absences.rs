//! Marks the values that a change takes from a source, so that a person is told of them.

use std::collections::HashSet;
use std::path::Path;

use hushgate_formats::dotenv;
use hushgate_inventory::Error;
use hushgate_inventory::kept::{Absence, Record};
use hushgate_platform::log::{self, Name, debug};
use hushgate_redact::stand_in;

use crate::stand_ins::StandIns;
use crate::stand_ins::scanned_file::{Occurrence, ScannedFile};

/// A key and a stand-in, which together tell a value from the others of its file.
type Identity = (String, String);

/// What one change does to the values of a source.
struct Change {
    /// The values that the file has before it, except those that come and go in everyday work.
    values_before: HashSet<Identity>,
    values_after: HashSet<Identity>,
    /// The keys that have an entry before it.
    keys_before: HashSet<String>,
    /// The keys that have an entry after it, with no stand-in.
    keys_after: HashSet<String>,
}

impl Change {
    /// Marks each value of `record` that this change takes away.
    fn mark(&self, record: &mut Record) {
        // These keys have the value that they had, though the file may have been removed meanwhile.
        let mut unchanged = HashSet::new();
        for value in &record.values {
            let identity = value.identity();
            if self.values_after.contains(&identity)
                && (value.absence.is_some() || self.values_before.contains(&identity))
            {
                unchanged.insert(value.key.clone());
            }
        }

        for value in &mut record.values {
            let identity = value.identity();
            if self.values_after.contains(&identity) {
                continue;
            }
            let is_leaving = self.values_before.contains(&identity);
            // A program may remove the line or the file first, and then write another value.
            let was_removed = value.absence.is_some()
                && !unchanged.contains(&value.key)
                && !self.keys_before.contains(&value.key);

            if self.keys_after.contains(&value.key) && (is_leaving || was_removed) {
                debug!("marked a value as replaced", key = Name(&value.key));
                value.absence = Some(Absence::Replaced);
            } else if is_leaving {
                debug!("marked a value as removed", key = Name(&value.key));
                value.absence = Some(Absence::Removed);
            }
        }
    }
}

impl StandIns {
    /// Prepares for the source at `path` changing from `old` to `new`, or going away if that is
    /// empty.
    ///
    /// The values that this takes from the file are marked first, so that a kill loses no record of
    /// them.
    #[doc(hidden)]
    pub fn expect_change(&mut self, path: &Path, old: &[u8], new: &[u8]) -> Result<(), Error> {
        let _hold = log::hold();
        self.view(path, old)?;
        let before = self.scan_file(path, old)?;
        // A person may have dropped the record since the view was made.
        self.keep(path, old, &before)?;
        // Package managers remove sample values all the time.
        if self.is_in_a_package(path) {
            return Ok(());
        }

        let after = self.scan_file(path, new)?;
        let mut change = self.change_between(&before, &after);
        if let Some(file) = self.field_file(path, &after.text) {
            for field in file.fields {
                if !stand_in::is_in(field.value.expose()) && !field.is_commented_out {
                    change.keys_after.insert(field.name);
                }
            }
        }
        self.kept.change(path, |record| change.mark(record))
    }

    fn change_between(&self, before: &ScannedFile, after: &ScannedFile) -> Change {
        let mut values_before = HashSet::new();
        for occurrence in &before.occurrences {
            if !self.passing.is_everyday(occurrence.value.expose()) {
                values_before.insert(self.identity(occurrence));
            }
        }
        let values_after = after
            .occurrences
            .iter()
            .map(|found| self.identity(found))
            .collect();

        let mut keys_before = HashSet::new();
        if before.is_env_file {
            keys_before.extend(
                dotenv::parse(&before.text)
                    .into_iter()
                    .map(|entry| entry.key),
            );
        } else {
            keys_before.extend(before.occurrences.iter().map(|found| found.key.clone()));
        }
        let mut keys_after = HashSet::new();
        if after.is_env_file {
            for entry in dotenv::parse(&after.text) {
                if !stand_in::is_in(entry.value.raw()) {
                    keys_after.insert(entry.key);
                }
            }
        }

        Change {
            values_before,
            values_after,
            keys_before,
            keys_after,
        }
    }

    fn identity(&self, occurrence: &Occurrence) -> Identity {
        (occurrence.key.clone(), self.stand_in_of(occurrence))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stand_ins::test_project::{TestProject, value};

    /// Takes the file `name` through `texts`, and returns the mark of its first value.
    fn absence_after(name: &str, texts: &[&str]) -> Option<Absence> {
        let project = TestProject::new();
        let path = project.path(name);
        let mut stand_ins = project.shield();
        for step in texts.windows(2) {
            stand_ins
                .expect_change(&path, step[0].as_bytes(), step[1].as_bytes())
                .unwrap();
        }

        let stand_in = stand_ins.state.stand_in_for(value(1).as_bytes());
        let values = &stand_ins.kept.record(&path).unwrap().values;
        values
            .iter()
            .find(|value| value.stand_in == stand_in)
            .unwrap()
            .absence
    }

    #[test]
    fn a_value_is_marked_by_how_it_leaves() {
        let old = &format!("API_KEY={}\n", value(1));
        let other = &format!("API_KEY={}\n", value(2));

        assert_eq!(
            absence_after(".env", &[old, &format!("{old}PORT=1\n")]),
            None
        );
        assert_eq!(
            absence_after(".env", &[old, "PORT=1\n"]),
            Some(Absence::Removed)
        );
        assert_eq!(
            absence_after(".env", &[old, other]),
            Some(Absence::Replaced)
        );
        assert_eq!(
            absence_after(".env", &[old, "", other]),
            Some(Absence::Replaced)
        );
    }

    #[test]
    fn a_sample_key_of_a_package_is_kept_but_not_marked() {
        let old = &format!("API_KEY={}\n", value(1));

        assert_eq!(absence_after("node_modules/a/.env", &[old, ""]), None);
    }
}
