//! Finds values that left the disk and stand-ins that lie on it, and puts the values back.
//!
//! `plan` decides which values go into which files, `mend` works out each file's new content, and
//! this module writes it. `texts` does the first two for a file that is no source. `reports` tells
//! a person what a shield has left to attend to.
//!
//! Security property: no link is followed, no real value is overwritten, and no value is put beside
//! another host.

mod fields;
mod leftovers;
mod mend;
mod plan;
mod rebuild;
mod reports;
mod texts;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use hushgate_core::Secret;
use hushgate_formats::holds;
use hushgate_inventory::kept::{Kept, Record};
use hushgate_inventory::save::{Location, MissingFolders};
use hushgate_inventory::{Error, files};
use hushgate_platform::log::{Cause, debug};
use hushgate_redact::stand_in;

use self::mend::FileJob;
use super::StandIns;
use super::edits::restoring::Matching;

/// The mode of a file that is made anew, if none is kept for it.
const PRIVATE_MODE: u32 = 0o600;

/// What is wrong with a key in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// Its value left the file inside a shield.
    Missing,
    /// The file has a stand-in for it.
    StandIn,
}

/// What can be done about a [`Trouble`].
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
    /// Nothing can be done, for this reason.
    None(String),
}

/// One line of what `recover` lists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    /// The file that has the trouble.
    pub file: PathBuf,
    /// The key that it concerns. That of a value in a comment is empty.
    pub key: String,
    /// What is wrong.
    pub trouble: Trouble,
    /// What can be done.
    pub remedy: Remedy,
}

/// The new content of one file.
pub struct Repair {
    /// The file to change.
    pub file: PathBuf,
    old: Secret,
    new: Secret,
    /// The file's permissions when it last had values.
    mode: Option<u32>,
    /// The stand-ins whose values are then back.
    returned: BTreeSet<String>,
    /// Whether a person named the file, so that the values may come from other files.
    is_moved: bool,
    /// The text files in which the values were found, if that was not in this one.
    found_in: Vec<PathBuf>,
}

impl Repair {
    fn write(&self) -> io::Result<()> {
        let location = Location::of(&self.file, MissingFolders::Create)?;
        // Values that return are no more widely readable than they were.
        if location.metadata().is_ok()
            && let Some(mode) = self.mode
        {
            location.narrow(mode)?;
        }
        let mode = self.mode.unwrap_or(PRIVATE_MODE);
        location.save(self.old.expose(), self.new.expose(), mode)
    }
}

/// What is wrong, and the changes that mend it.
#[derive(Default)]
pub struct Recovery {
    /// What to tell a person.
    pub findings: BTreeSet<Finding>,
    /// What to give to [`StandIns::repair`].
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
fn read(path: &Path) -> io::Result<Secret> {
    let bytes = match Location::of(path, MissingFolders::Fail) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Secret::new("")),
        location => location.and_then(|location| location.read()),
    };
    if let Err(error) = &bytes {
        debug!(
            "could not read a file for recovery",
            path = path,
            cause = error
        );
    }
    Ok(Secret::new(&bytes?[..]))
}

/// Tells whether `key` is among the `keys` that a person named. Naming none asks for all.
fn is_asked_for(keys: &[String], key: &str) -> bool {
    keys.is_empty() || keys.iter().any(|asked| asked == key)
}

impl StandIns {
    /// Gives each stand-in that is in its own file and place its value, in the files `below` a
    /// folder. Returns the files that changed.
    #[doc(hidden)]
    pub fn return_values(&mut self, below: &Path) -> Vec<PathBuf> {
        let mut recovery = Recovery::default();
        for path in self
            .kept
            .paths_where(|record| record.path().starts_with(below))
        {
            if self.may_await_values(&path) {
                let job = FileJob {
                    path: &path,
                    restorables: self.restorables_in(&path),
                    missing: Vec::new(),
                    matching: Matching::Exact,
                };
                self.plan_file(job, &mut recovery);
            }
            self.plan_covers(&path, &mut recovery);
        }

        let mut changed = Vec::new();
        for repair in recovery.repairs {
            match self.repair(&repair) {
                Ok(()) => changed.push(repair.file),
                Err(error) => {
                    debug!(
                        "could not return values",
                        path = repair.file,
                        cause = Cause(&error)
                    );
                }
            }
        }
        changed
    }

    /// Tells whether [`Self::return_values`] would scan any source, and so judge its values.
    pub(crate) fn has_stand_ins_on_disk(&self) -> bool {
        let mut records = self.kept.records();
        records.any(|record| self.may_await_values(record.path()))
    }

    /// Tells whether the source at `path` has kept values, and a stand-in on the disk.
    fn may_await_values(&self, path: &Path) -> bool {
        let Some(record) = self
            .kept
            .record(path)
            .filter(|_| self.has_kept_values(path))
        else {
            return false;
        };
        let Ok(bytes) = read(path) else {
            return false;
        };
        // The stand-in of a number or of base64 has no mark.
        let text = files::decode_source(bytes.expose());
        let stand_ins = record.values.iter().map(|value| value.stand_in.as_bytes());
        let mut unmarked = stand_ins.filter(|stand_in| !stand_in::is_in(stand_in));
        stand_in::is_in(&text) || unmarked.any(|stand_in| holds(&text, stand_in))
    }

    /// Writes one file, and unmarks the values that are back.
    #[doc(hidden)]
    pub fn repair(&mut self, repair: &Repair) -> Result<(), Error> {
        // The values must stay covered here, whatever the agent has made of the text around them.
        for path in &repair.found_in {
            self.carry_found(path, &repair.file)?;
        }
        repair.write().map_err(Error::io(&repair.file))?;

        for path in self.kept.paths_where(Record::has_absences) {
            // A value that a person moved is missing from its old file no more.
            if path == repair.file || repair.is_moved {
                self.unmark(&path, &repair.returned)?;
            }
        }
        Ok(())
    }

    /// Records that the values of `stand_ins` are not missing from the file at `path`.
    fn unmark(&mut self, path: &Path, stand_ins: &BTreeSet<String>) -> Result<(), Error> {
        self.kept.change(path, |record| {
            for value in &mut record.values {
                if stand_ins.contains(&value.stand_in) {
                    value.absence = None;
                }
            }
        })
    }

    /// Drops what is kept of `keys`, or of everything, in this project's `sources` and former ones.
    /// Returns how many values that was.
    #[doc(hidden)]
    pub fn forget(&mut self, sources: &[PathBuf], keys: &[String]) -> Result<usize, Error> {
        let mut count = 0;
        for path in self.kept.paths_where(|_| true) {
            self.kept.change(&path, |record| {
                let before = record.values.len();
                record
                    .values
                    .retain(|value| !is_asked_for(keys, &value.key));
                count += before - record.values.len();
                if keys.is_empty() {
                    *record = Record::new(&path);
                }
            })?;
        }

        // This also removes the records that cannot be read.
        if keys.is_empty() {
            for path in sources {
                self.kept.remove_saved(path)?;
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

#[cfg(test)]
mod tests;
