//! Finds values that left the disk and stand-ins that lie on it, and puts the values back.
//!
//! Security property: no link is followed, no real value is overwritten, and no value is put beside
//! another host.

mod mend;
mod plan;
mod rebuild;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hushgate_core::Secret;
use hushgate_inventory::kept::{self, Kept, Presence, Record};
use hushgate_inventory::save::{Location, MissingFolders};
use hushgate_inventory::{Error, files, git};
use hushgate_redact::stand_in;

use self::mend::Job;
use super::StandIns;
use super::keeping::Held;
use super::origins::Matching;

/// What is wrong with a key in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// Its value left the file inside a shield.
    Missing,
    /// The file has a stand-in for it.
    StandIn,
}

/// What can be done about it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// The value goes back where it was.
    PutBack,
    /// The key has another value, so this one goes into a comment.
    AsComment,
    /// The value is from this other place, and goes here only if a person says so.
    CopyFrom(PathBuf),
    /// A person has given the key another value, so this one stays out unless the key is named.
    Superseded,
    /// Nothing, for this reason.
    None(String),
}

/// One line of what `recover` lists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub file: PathBuf,
    pub key: String,
    pub trouble: Trouble,
    pub remedy: Remedy,
}

/// The new content of one file.
pub struct Repair {
    pub file: PathBuf,
    old: Secret,
    new: Secret,
    mode: Option<u32>,
    /// The stand-ins whose values are then back.
    returned: BTreeSet<String>,
    /// Whether a person named the file, so that the values may come from other files.
    is_moved: bool,
}

/// What is wrong, and the changes that mend it.
#[derive(Default)]
pub struct Recovery {
    pub findings: BTreeSet<Finding>,
    pub repairs: Vec<Repair>,
}

impl Recovery {
    fn note(&mut self, file: &Path, key: &str, trouble: Trouble, remedy: Remedy) {
        self.findings.insert(Finding {
            file: file.to_owned(),
            key: key.to_owned(),
            trouble,
            remedy,
        });
    }
}

/// Reads a file through no link. One that does not exist is empty.
fn read(path: &Path) -> std::io::Result<Secret> {
    match Location::of(path, MissingFolders::Fail) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Secret::new("")),
        location => Ok(Secret::new(&location?.read()?[..])),
    }
}

fn is_asked_for(keys: &[String], key: &str) -> bool {
    keys.is_empty() || keys.iter().any(|asked| asked == key)
}

impl StandIns {
    /// Gives each stand-in that is in its own file and place its value. Returns the files that changed.
    #[doc(hidden)]
    pub fn return_values(&mut self, below: &Path) -> Vec<PathBuf> {
        let mut recovery = Recovery::default();
        for path in Vec::from_iter(
            self.records
                .keys()
                .filter(|path| path.starts_with(below))
                .cloned(),
        ) {
            if self.has_kept_values(&path)
                && read(&path).is_ok_and(|bytes| has_stand_in(bytes.expose()))
            {
                let job = Job {
                    path: &path,
                    origins: self.origins_in(&path),
                    missing: Vec::new(),
                    matching: Matching::Exact,
                };
                self.plan_file(job, &mut recovery);
            }
            self.plan_covers(&path, &mut recovery);
        }
        recovery
            .repairs
            .retain(|repair| self.repair(repair).is_ok());
        recovery
            .repairs
            .into_iter()
            .map(|repair| repair.file)
            .collect()
    }

    /// Returns, by file, the keys whose values left the disk, and unmarks those that are still on it.
    #[doc(hidden)]
    pub fn absent_keys(&mut self) -> BTreeMap<PathBuf, BTreeSet<String>> {
        self.reload_records();
        let mut absent = BTreeMap::<_, BTreeSet<_>>::new();
        for record in Vec::from_iter(
            self.records
                .values()
                .filter(|record| record.has_absences())
                .cloned(),
        ) {
            let mut present = BTreeSet::new();
            for origin in self
                .origins(&record)
                .into_iter()
                .filter(|origin| origin.value.absence.is_some())
            {
                match kept::presence(record.path(), &origin.value, origin.on_disk.expose()) {
                    Presence::InFile | Presence::Nearby => {
                        _ = present.insert(origin.value.stand_in)
                    }
                    Presence::Absent => {
                        _ = absent
                            .entry(record.path().to_owned())
                            .or_default()
                            .insert(origin.value.key)
                    }
                    Presence::Superseded => {}
                }
            }
            // They stay marked if this fails, and are looked for again next time.
            let _ = self.unmark(record.path(), &present);
        }
        absent
    }

    /// Returns the sources that the agent has staged, or renamed to a name that git tracks. Outside, git would
    /// take their values.
    #[doc(hidden)]
    pub fn newly_tracked(&mut self) -> Vec<PathBuf> {
        const MOST_FILES: usize = 200;
        self.staged = None;
        let mut tracked = Vec::new();
        let paths = self
            .held
            .keys()
            .filter(|path| self.is_writable(path))
            .take(MOST_FILES);
        for path in Vec::from_iter(paths.cloned()) {
            let Held {
                stand_ins,
                was_renamed_to,
                ..
            } = self.held.get(&path).cloned().unwrap_or_default();
            if !read(&path).is_ok_and(|bytes| self.hides_something(&path, bytes.expose())) {
                continue;
            }
            let is_staged = stand_ins
                .iter()
                .any(|stand_in| self.git_has(&path, stand_in.as_bytes()));
            if is_staged || (was_renamed_to && git::is_tracked(&path)) {
                tracked.push(path);
            }
        }
        tracked
    }

    /// Returns the keys whose covers lie in the file at `path`, which is no source.
    #[doc(hidden)]
    pub fn covers_in(&mut self, path: &Path) -> BTreeSet<String> {
        let mut bytes = read(path)
            .map(|bytes| bytes.expose().to_vec())
            .unwrap_or_default();
        self.unmask_copies(path, &mut bytes)
            .left
            .into_iter()
            .collect()
    }

    fn unmark(&mut self, path: &Path, stand_ins: &BTreeSet<String>) -> Result<(), Error> {
        self.change_record(path, |record| {
            for value in record
                .values
                .iter_mut()
                .filter(|value| stand_ins.contains(&value.stand_in))
            {
                value.absence = None;
            }
        })
    }

    /// Writes one file, and unmarks the values that are back.
    #[doc(hidden)]
    pub fn repair(&mut self, repair: &Repair) -> Result<(), Error> {
        let mode = repair.mode.unwrap_or(0o600);
        let write = || {
            let location = Location::of(&repair.file, MissingFolders::Create)?;
            if let Some(mode) = repair.mode.filter(|_| location.metadata().is_ok()) {
                location.narrow(mode)?;
            }
            location.save(repair.old.expose(), repair.new.expose(), mode)
        };
        write().map_err(Error::io(&repair.file))?;
        for path in Vec::from_iter(
            self.records
                .iter()
                .filter(|(_, record)| record.has_absences())
                .map(|(path, _)| path.clone()),
        ) {
            // A value that a person moved is missing from its old file no more.
            if path == repair.file || repair.is_moved {
                self.unmark(&path, &repair.returned)?;
            }
        }
        Ok(())
    }

    /// Drops what is kept of `keys`, or of everything, in this project's `sources` and former ones.
    /// Returns how many values that was.
    #[doc(hidden)]
    pub fn forget(&mut self, sources: &[PathBuf], keys: &[String]) -> Result<usize, Error> {
        let mut count = 0;
        for path in Vec::from_iter(self.records.keys().cloned()) {
            self.change_record(&path, |record| {
                count += record
                    .values
                    .extract_if(.., |value| is_asked_for(keys, &value.key))
                    .count();
                if keys.is_empty() {
                    *record = Record::new(&path);
                }
            })?;
        }
        // Also the records that cannot be read.
        if let Some(kept) = self.kept.as_ref().filter(|_| keys.is_empty()) {
            for path in sources {
                kept.remove(path)?;
            }
        }
        Ok(count)
    }

    /// Drops what is kept for every project.
    #[doc(hidden)]
    pub fn forget_everything(&self) -> Result<(), Error> {
        Kept::open(self.context())?.remove_all()
    }
}

fn has_stand_in(bytes: &[u8]) -> bool {
    stand_in::is_in(&files::decode_source(bytes))
}
