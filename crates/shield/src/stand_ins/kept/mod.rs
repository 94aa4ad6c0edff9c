//! Keeps each value of a source, with its place, before anything can destroy it.
//!
//! Security property: no stand-in is shown, and no source is changed, until its values are kept.

mod absences;
mod keep;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hushgate_core::Secret;
use hushgate_formats::holds;
use hushgate_inventory::kept::{Kept, OnDisk, Record};
use hushgate_inventory::{Error, files, save};
use hushgate_platform::log;

use super::StandIns;
use super::authorship::secret_part;
use super::finder::{Finder, KnownPart};
use super::scanned_file::{Form, Occurrence};

/// The values and the covers that each file has had.
#[derive(Default)]
pub(super) struct KeptValues {
    /// Where records outlast the run. `None` if no agent can change a file, as for `run --broker`.
    saved: Option<Kept>,
    /// The folders that the agent can change.
    writable: Vec<PathBuf>,
    records: HashMap<PathBuf, Record>,
    /// The stand-ins of the strong values that the shields of other projects have hidden.
    hidden_elsewhere: HashSet<String>,
    this_run: HashMap<PathBuf, RunHistory>,
}

/// What a source has held during this run.
#[derive(Clone, Default)]
pub(super) struct RunHistory {
    /// The stand-ins that its views have had.
    pub(super) stand_ins: HashSet<String>,
    /// The file when it last had a hidden value.
    pub(super) last_bytes: Option<Secret>,
    /// Whether the agent has renamed a file with values to this one.
    pub(super) was_renamed_to: bool,
}

impl KeptValues {
    /// Returns the folders that the agent can change.
    pub(super) fn writable_folders(&self) -> &[PathBuf] {
        &self.writable
    }

    /// Tells whether the agent can change the file at `path`.
    pub(super) fn is_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder))
    }

    /// Returns the record of the file at `path`, as it was last read or changed.
    pub(super) fn record(&self, path: &Path) -> Option<&Record> {
        self.records.get(path)
    }

    /// Returns the records of this project's files.
    pub(super) fn records(&self) -> impl Iterator<Item = &Record> {
        self.records.values()
    }

    /// Returns the paths of the records for which `is_wanted` holds.
    pub(super) fn paths_where(&self, is_wanted: impl Fn(&Record) -> bool) -> Vec<PathBuf> {
        let wanted = self.records.iter().filter(|(_, record)| is_wanted(record));
        wanted.map(|(path, _)| path.clone()).collect()
    }

    /// Reads the saved records of every project.
    pub(super) fn of_all_projects(&self) -> Vec<Record> {
        self.saved.as_ref().map(Kept::all).unwrap_or_default()
    }

    /// Reads this project's records again, since other shields change them too.
    pub(super) fn reload(&mut self) {
        for record in self.of_all_projects() {
            if self.is_writable(record.path()) {
                self.records.insert(record.path().to_owned(), record);
            } else {
                let hidden = hidden_stand_ins(&record).map(str::to_owned);
                self.hidden_elsewhere.extend(hidden);
            }
        }
    }

    /// Changes the record of the file at `path`. It outlasts the run if the agent can change that
    /// file.
    pub(super) fn change(
        &mut self,
        path: &Path,
        change: impl FnOnce(&mut Record),
    ) -> Result<(), Error> {
        let record = match &self.saved {
            Some(saved) if self.is_writable(path) => saved.change(path, change)?,
            _ => {
                let mut record = self
                    .records
                    .remove(path)
                    .unwrap_or_else(|| Record::new(path));
                change(&mut record);
                record.drop_unused_texts();
                record
            }
        };
        self.records.insert(path.to_owned(), record);
        Ok(())
    }

    /// Removes the saved record of the file at `path`, even one that cannot be read.
    pub(super) fn remove_saved(&self, path: &Path) -> Result<(), Error> {
        match &self.saved {
            Some(saved) => saved.remove(path),
            None => Ok(()),
        }
    }

    /// Returns what the source at `path` has held during this run, if that was any hidden value.
    pub(super) fn history(&self, path: &Path) -> Option<&RunHistory> {
        self.this_run.get(path)
    }

    /// Returns each source that has held a hidden value during this run.
    pub(super) fn histories(&self) -> impl Iterator<Item = (&PathBuf, &RunHistory)> {
        self.this_run.iter()
    }

    /// Records that the agent renames a file with values to `path`.
    pub(super) fn note_renamed_to(&mut self, path: &Path) {
        self.this_run
            .entry(path.to_owned())
            .or_default()
            .was_renamed_to = true;
    }
}

/// Lists the stand-ins that were shown for the strong values of `record`.
fn hidden_stand_ins(record: &Record) -> impl Iterator<Item = &str> {
    let values = record.values.iter();
    let hidden = values.filter(|value| value.was_hidden && !value.is_weak);
    hidden.map(|value| value.stand_in.as_str())
}

/// Tells whether `text` is the stand-in of a value of `record`.
fn shows(record: &Record, text: &[u8]) -> bool {
    let mut values = record.values.iter();
    values.any(|value| value.stand_in.as_bytes() == text)
}

impl StandIns {
    /// Starts to keep the values of the sources below `folders`, which the agent can change.
    #[doc(hidden)]
    pub fn keep_below(&mut self, folders: &[PathBuf]) -> Result<(), Error> {
        let _hold = log::hold();
        self.kept.saved = Some(Kept::open(self.context())?);
        self.kept.writable = folders.to_vec();
        self.kept.reload();

        for record in self.kept.records() {
            self.sources.add_former(record);
        }

        // Copies of a value stay covered after its source is gone.
        let former = self.former_values();
        for KnownPart { key, value } in &former {
            log::withhold(key, value.expose());
        }
        self.finder = Finder::with_former(&self.inventory.keys, &self.inventory, former);
        self.credentials.note_change();
        self.publish();
        Ok(())
    }

    /// Returns each strong value that an earlier shield has hidden, with its key.
    fn former_values(&self) -> Vec<KnownPart> {
        let mut former = Vec::new();
        let records = self.kept.records();
        let records = records.filter(|record| !self.is_sample_key(record.path()));
        for value in records.flat_map(|record| &record.values) {
            let is_secret = self.inventory.policy().is_secret(&value.key) != Some(false);
            if let OnDisk::Value(bytes) = &value.on_disk
                && value.was_hidden
                && !value.is_weak
                && !value.is_in_text
                && is_secret
                && !self.is_public(&bytes.0)
            {
                former.push(KnownPart {
                    key: value.key.clone(),
                    value: Secret::new(&bytes.0[..]),
                });
            }
        }
        former
    }

    /// Tells whether a value that was once withheld has been unmasked, or is public by design.
    ///
    /// The inventory takes no value for public that it has known as a secret under another name.
    pub(super) fn is_public(&self, value: &[u8]) -> bool {
        let mut public = self.inventory.keys.iter().flat_map(|key| &key.parts.public);
        public.any(|public| public.expose().ends_with(value) || secret_part(public) == value)
            || self.inventory.recall.is_part_of_unmasked(value)
    }

    /// Returns each value and each secret part that the store holds.
    pub(super) fn stored_values(&self) -> Vec<&[u8]> {
        let mut values = Vec::new();
        for key in self.inventory.keys.iter().filter(|key| key.is_stored()) {
            values.push(key.value.expose());
            values.extend(key.parts.secret.iter().map(|(part, _)| secret_part(part)));
        }
        values
    }

    /// Tells whether a shield has ever hidden the value of an `occurrence` under its key in the
    /// file at `path`.
    pub(super) fn was_hidden_in(&self, path: &Path, occurrence: &Occurrence) -> bool {
        let Some(record) = self.kept.record(path) else {
            return false;
        };
        let stand_in = self.stand_in_of(occurrence);
        let raw = occurrence.raw.expose();
        record.values.iter().any(|value| {
            value.was_hidden
                && value.key == occurrence.key
                && (value.stand_in == stand_in || self.state.is_stand_in_for(&value.stand_in, raw))
        })
    }

    /// Tells whether a shield has hidden the strong `password` in a file of any project.
    pub(super) fn was_hidden_in_any_project(&self, password: &[u8]) -> bool {
        let stand_ins = [
            self.state.stand_in_for(password),
            self.state.quick_stand_in_for(password),
        ];
        let elsewhere = self.kept.hidden_elsewhere.iter().map(String::as_str);
        let mut hidden = elsewhere.chain(self.kept.records().flat_map(hidden_stand_ins));
        hidden.any(|shown| stand_ins.iter().any(|own| own == shown))
    }

    /// Tells whether an `occurrence` in the file at `path` is the stand-in of a kept value.
    ///
    /// That of a number or of base64 has no mark, and may have been copied from any other file.
    pub(super) fn is_kept_stand_in(&self, path: &Path, occurrence: &Occurrence) -> bool {
        let text = occurrence.raw.expose();
        match occurrence.form {
            Form::Text => self.kept.record(path).is_some_and(|own| shows(own, text)),
            Form::Number | Form::Base64 { .. } => {
                self.kept.records().any(|record| shows(record, text))
            }
        }
    }

    /// Tells whether any shield has kept anything, for any project.
    #[doc(hidden)]
    pub fn has_kept_anything(&self) -> bool {
        Kept::exists(self.context())
    }

    /// Tells whether any value that the file at `path` had as a source is kept.
    #[doc(hidden)]
    pub fn has_kept_values(&self, path: &Path) -> bool {
        self.kept
            .record(path)
            .is_some_and(|record| record.values.iter().any(|value| !value.is_in_text))
    }

    /// Tells whether `found` describes the same file as a source with hidden values does.
    #[doc(hidden)]
    pub fn is_a_source_too(&self, found: &Metadata) -> bool {
        self.kept.histories().any(|(path, _)| {
            path.symlink_metadata()
                .is_ok_and(|source| source.dev() == found.dev() && source.ino() == found.ino())
        })
    }

    /// Returns the mode that the file at `path` had with its values, if changing it from `old` to
    /// `new` brings some back.
    #[doc(hidden)]
    pub fn mode_for_values(&self, path: &Path, old: &[u8], new: &[u8]) -> Option<u32> {
        let record = self.kept.record(path)?;
        let old = files::decode_source(old);
        let new = files::decode_source(new);
        let gains_a_value = record.values.iter().any(|value| match &value.on_disk {
            OnDisk::Value(bytes) => holds(&new, &bytes.0) && !holds(&old, &bytes.0),
            OnDisk::Stored => old.is_empty(),
            OnDisk::Sealed(_) => false,
        });
        if gains_a_value { record.mode } else { None }
    }

    /// Removes the temporary files that a killed save left beside the project's sources, and
    /// returns them.
    #[doc(hidden)]
    pub fn clear_litter(&self) -> Vec<PathBuf> {
        let context = self.context();
        let mut folders = BTreeSet::from_iter(context.project_folders(&context.directory));
        folders.extend(self.kept.records.keys().map(|path| path.with_file_name("")));

        let mut removed = Vec::new();
        for folder in folders {
            removed.extend(save::clear_litter(&folder));
        }
        removed
    }
}
