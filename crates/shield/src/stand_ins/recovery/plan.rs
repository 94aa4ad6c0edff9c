//! Decides which values go into which files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_formats::env_file::EnvFile;
use hushgate_formats::holds;
use hushgate_formats::spans::{self};
use hushgate_inventory::kept::{self, Kept, OnDisk, Presence, Record};
use hushgate_inventory::{files, sealed};
use hushgate_redact::stand_in;

use super::mend::Job;
use super::{Recovery, Remedy, Trouble, is_asked_for, read};
use crate::stand_ins::StandIns;
use crate::stand_ins::origins::{Matching, Origin};

/// Whether the folder of a record's file is gone, as after its project was renamed.
fn is_orphaned(record: &Record) -> bool {
    !record.path().with_file_name("").exists()
}

impl StandIns {
    /// Returns the files of other projects that miss values, and whose folders are gone.
    #[doc(hidden)]
    pub fn orphaned_files(&self) -> Vec<PathBuf> {
        let mut everything = self.kept.as_ref().map(Kept::all).unwrap_or_default();
        everything.retain(|record| {
            record.has_absences() && !self.is_writable(record.path()) && is_orphaned(record)
        });
        everything
            .iter()
            .map(|record| record.path().to_owned())
            .collect()
    }

    /// Works out how to put values back where they were: the `keys`, or else all that left in a shield.
    #[doc(hidden)]
    pub fn plan_recovery(&mut self, sources: Vec<PathBuf>, keys: &[String]) -> Recovery {
        let mut recovery = Recovery::default();
        let paths: BTreeSet<PathBuf> = self.records.keys().cloned().chain(sources).collect();
        for path in &paths {
            let record = self
                .records
                .get(path)
                .cloned()
                .unwrap_or_else(|| Record::new(path));
            let missing = self.missing_values(&record, keys, &mut recovery);
            let mut origins = self.origins(&record);
            // A file that is made anew needs all its values.
            if read(path).is_ok_and(|bytes| !bytes.expose().trim_ascii().is_empty()) {
                origins.retain(|origin| is_asked_for(keys, &origin.value.key));
            }
            if self.is_source(path) || !record.values.is_empty() {
                self.plan_file(
                    Job {
                        path,
                        origins,
                        missing,
                        matching: Matching::SameLine,
                    },
                    &mut recovery,
                );
            }
            self.plan_covers(path, &mut recovery);
        }
        let everything = self.kept.as_ref().map(Kept::all).unwrap_or_default();
        for path in paths.iter().filter(|path| self.is_source(path)) {
            self.note_stand_ins(path, &everything, &mut recovery);
        }
        recovery
            .findings
            .retain(|finding| is_asked_for(keys, &finding.key));
        recovery
    }

    /// Works out how to put values into the file at `path`, which a person named.
    ///
    /// Its stand-ins get theirs. If it has none, or `keys` are named, the missing values are added.
    #[doc(hidden)]
    pub fn plan_recovery_into(&mut self, path: &Path, keys: &[String]) -> Recovery {
        let mut recovery = Recovery::default();
        let mut everything = self.kept.as_ref().map(Kept::all).unwrap_or_default();
        everything.retain(|record| self.is_env_file(record.path()) == self.is_env_file(path));
        let text = read(path)
            .map(|bytes| files::decode_source(bytes.expose()))
            .unwrap_or_default();
        let mut origins = Vec::new();
        let mut missing = Vec::new();
        for record in &everything {
            let is_usable = |origin: &Origin| {
                record.path() == path || !matches!(origin.value.on_disk, OnDisk::Sealed(_))
            };
            let is_here =
                self.is_writable(record.path()) || (!keys.is_empty() && is_orphaned(record));
            for origin in self.origins(record).into_iter().filter(is_usable) {
                if holds(&text, origin.value.stand_in.as_bytes()) {
                    origins.push(origin);
                    continue;
                }
                let is_wanted = match keys {
                    [] => !stand_in::is_in(&text) && origin.value.absence.is_some(),
                    keys => keys.contains(&origin.value.key),
                };
                let presence =
                    kept::presence(record.path(), &origin.value, origin.on_disk.expose());
                if is_here
                    && is_wanted
                    && presence != Presence::InFile
                    && !holds(&text, origin.on_disk.expose())
                {
                    missing.push((record, origin));
                }
            }
        }
        let places = EnvFile::parse(&text);
        origins.retain(|origin| {
            let mut ranges = spans::occurrences(&text, &origin.value.stand_in);
            is_asked_for(keys, &origin.value.key)
                || ranges.any(|range| keys.contains(&places.at(&range).key))
        });
        self.plan_file(
            Job {
                path,
                origins,
                missing,
                matching: Matching::AnyKey,
            },
            &mut recovery,
        );
        self.note_stand_ins(path, &everything, &mut recovery);
        for mut finding in std::mem::take(&mut recovery.findings) {
            if matches!(finding.remedy, Remedy::CopyFrom(_)) {
                finding.remedy = Remedy::None(
                    "it is beside another host, or the text around it changed".to_owned(),
                );
            }
            if is_asked_for(keys, &finding.key) || finding.remedy == Remedy::PutBack {
                recovery.findings.insert(finding);
            }
        }
        recovery
    }

    /// Returns the values of `record` to add to its file, and notes those that stay out.
    fn missing_values<'r>(
        &self,
        record: &'r Record,
        keys: &[String],
        recovery: &mut Recovery,
    ) -> Vec<(&'r Record, Origin)> {
        let origins = self.origins(record);
        for value in record.values.iter().filter(|value| value.absence.is_some()) {
            if !origins.iter().any(|origin| origin.value == *value) {
                let reason = "the store had its value, and is locked or has it no more".to_owned();
                recovery.note(
                    record.path(),
                    &value.key,
                    Trouble::Missing,
                    Remedy::None(reason),
                );
            }
        }
        let mut missing = Vec::new();
        for origin in origins {
            let is_named = keys.contains(&origin.value.key);
            if !is_named && (!keys.is_empty() || origin.value.absence.is_none()) {
                continue;
            }
            match kept::presence(record.path(), &origin.value, origin.on_disk.expose()) {
                Presence::InFile => {}
                Presence::Nearby if !is_named => {}
                Presence::Superseded if !is_named => {
                    recovery.note(
                        record.path(),
                        &origin.value.key,
                        Trouble::Missing,
                        Remedy::Superseded,
                    );
                }
                _ => missing.push((record, origin)),
            }
        }
        missing
    }

    /// Notes the stand-ins that the source at `path` has even after its repair.
    fn note_stand_ins(&self, path: &Path, everything: &[Record], recovery: &mut Recovery) {
        let repaired = recovery
            .repairs
            .iter()
            .find(|repair| repair.file == path)
            .map(|repair| repair.new.clone());
        let Some(bytes) = repaired.or_else(|| read(path).ok()) else {
            return;
        };
        let text = sealed::open(
            &self.inventory.sealed,
            self.context(),
            path,
            &files::decode_source(bytes.expose()),
        );
        let mut passages = Vec::new();
        if self.is_env_file(path) {
            passages.extend(
                EnvFile::parse(&text)
                    .entries
                    .into_iter()
                    .map(|entry| (Some(entry.key), &text[entry.span])),
            );
        } else {
            passages.extend(text.split(|&byte| byte == b'\n').map(|line| (None, line)));
        }
        for (key, passage) in passages
            .into_iter()
            .filter(|(_, passage)| stand_in::is_in(passage))
        {
            let values = everything
                .iter()
                .flat_map(|record| record.values.iter().map(move |value| (record, value)));
            let mut kept = values
                .filter(|(_, value)| holds(passage, value.stand_in.as_bytes()))
                .peekable();
            let key = key
                .or_else(|| Some(kept.peek()?.1.key.clone()))
                .unwrap_or_default();
            let remedy = match kept
                .min_by_key(|(_, value)| matches!(value.on_disk, OnDisk::Sealed(_)))
            {
                Some((record, value)) if matches!(value.on_disk, OnDisk::Sealed(_)) => {
                    Remedy::None(format!(
                        "its value is sealed under {} in {}, and works only there, with the store unlocked",
                        value.key,
                        self.context().shorten(record.path())
                    ))
                }
                Some((record, _)) => Remedy::CopyFrom(record.path().to_owned()),
                None => Remedy::None("no value is kept for it".to_owned()),
            };
            recovery.note(path, &key, Trouble::StandIn, remedy);
        }
    }
}
