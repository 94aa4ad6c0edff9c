//! Finds values that left the disk and stand-ins that lie on it, and puts the values back.
//!
//! Security property: no link is followed, no real value is overwritten, and no value is put beside
//! another host.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hushgate_core::Secret;
use hushgate_redact::stand_in;

use super::origins::{Matching, Origin};
use super::place::Places;
use super::{Disguise, holds, rebuild};
use crate::kept::{self, Kept, OnDisk, Presence, Record};
use crate::save::{Location, MissingFolders};
use crate::{Error, files, sealed};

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
        self.findings.insert(Finding { file: file.to_owned(), key: key.to_owned(), trouble, remedy });
    }
}

/// The values that may go into one file, and the terms.
struct Job<'j> {
    path: &'j Path,
    /// Each goes where its stand-in lies.
    origins: Vec<Origin>,
    /// Each is added to the file, with the record that it is from.
    missing: Vec<(&'j Record, Origin)>,
    matching: Matching,
}

fn read(path: &Path) -> std::io::Result<Secret> {
    match Location::of(path, MissingFolders::Fail) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Secret::new("")),
        location => Ok(Secret::new(&location?.read()?[..])),
    }
}

fn is_asked_for(keys: &[String], key: &str) -> bool {
    keys.is_empty() || keys.iter().any(|asked| asked == key)
}

impl Disguise {
    /// Gives each stand-in that is in its own file and place its value. Returns the files that changed.
    #[doc(hidden)]
    pub fn return_values(&mut self, below: &Path) -> Vec<PathBuf> {
        let mut recovery = Recovery::default();
        for path in Vec::from_iter(self.records.keys().filter(|path| path.starts_with(below)).cloned()) {
            if self.has_kept_values(&path) && read(&path).is_ok_and(|bytes| has_stand_in(bytes.expose())) {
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
        recovery.repairs.retain(|repair| self.repair(repair).is_ok());
        recovery.repairs.into_iter().map(|repair| repair.file).collect()
    }

    /// Returns, by file, the keys whose values left the disk, and unmarks those that are still on it.
    #[doc(hidden)]
    pub fn absent_keys(&mut self) -> BTreeMap<PathBuf, BTreeSet<String>> {
        self.reload_records();
        let mut absent = BTreeMap::<_, BTreeSet<_>>::new();
        for record in Vec::from_iter(self.records.values().filter(|record| record.has_absences()).cloned()) {
            let mut present = BTreeSet::new();
            for origin in self.origins(&record).into_iter().filter(|origin| origin.value.absence.is_some()) {
                match kept::presence(record.path(), &origin.value, origin.on_disk.expose()) {
                    Presence::InFile | Presence::Nearby => _ = present.insert(origin.value.stand_in),
                    Presence::Absent => {
                        _ = absent.entry(record.path().to_owned()).or_default().insert(origin.value.key)
                    }
                    Presence::Superseded => {}
                }
            }
            // They stay marked if this fails, and are looked for again next time.
            let _ = self.unmark(record.path(), &present);
        }
        absent
    }

    /// Returns the keys whose covers lie in the file at `path`, which is no source.
    #[doc(hidden)]
    pub fn covers_in(&mut self, path: &Path) -> BTreeSet<String> {
        let mut bytes = read(path).map(|bytes| bytes.expose().to_vec()).unwrap_or_default();
        self.uncover_each(path, &mut bytes).left.into_iter().collect()
    }

    fn unmark(&mut self, path: &Path, stand_ins: &BTreeSet<String>) -> Result<(), Error> {
        self.change_record(path, |record| {
            for value in record.values.iter_mut().filter(|value| stand_ins.contains(&value.stand_in)) {
                value.absence = None;
            }
        })
    }

    /// Works out how to put values back where they were: the `keys`, or else all that left in a shield.
    #[doc(hidden)]
    pub fn plan_recovery(&mut self, sources: Vec<PathBuf>, keys: &[String]) -> Recovery {
        let mut recovery = Recovery::default();
        let paths: BTreeSet<PathBuf> = self.records.keys().cloned().chain(sources).collect();
        for path in &paths {
            let record = self.records.get(path).cloned().unwrap_or_else(|| Record::new(path));
            let missing = self.missing_values(&record, keys, &mut recovery);
            let mut origins = self.origins(&record);
            // A file that is made anew needs all its values.
            if read(path).is_ok_and(|bytes| !bytes.expose().trim_ascii().is_empty()) {
                origins.retain(|origin| is_asked_for(keys, &origin.value.key));
            }
            if self.is_source(path) || !record.values.is_empty() {
                self.plan_file(Job { path, origins, missing, matching: Matching::SameLine }, &mut recovery);
            }
            self.plan_covers(path, &mut recovery);
        }
        let everything = self.kept.as_ref().map(Kept::all).unwrap_or_default();
        for path in paths.iter().filter(|path| self.is_source(path)) {
            self.note_stand_ins(path, &everything, &mut recovery);
        }
        recovery.findings.retain(|finding| is_asked_for(keys, &finding.key));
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
        let text = read(path).map(|bytes| files::decode_source(bytes.expose())).unwrap_or_default();
        let mut origins = Vec::new();
        let mut missing = Vec::new();
        for record in &everything {
            let is_usable =
                |origin: &Origin| record.path() == path || !matches!(origin.value.on_disk, OnDisk::Sealed(_));
            let is_here = self.is_writable(record.path());
            for origin in self.origins(record).into_iter().filter(is_usable) {
                if holds(&text, origin.value.stand_in.as_bytes()) {
                    origins.push(origin);
                    continue;
                }
                let is_wanted = match keys {
                    [] => !stand_in::is_in(&text) && origin.value.absence.is_some(),
                    keys => keys.contains(&origin.value.key),
                };
                let presence = kept::presence(record.path(), &origin.value, origin.on_disk.expose());
                if is_here && is_wanted && presence != Presence::InFile && !holds(&text, origin.on_disk.expose()) {
                    missing.push((record, origin));
                }
            }
        }
        let places = Places::of(&text);
        origins.retain(|origin| {
            let mut ranges = super::place::occurrences(&text, &origin.value.stand_in);
            is_asked_for(keys, &origin.value.key) || ranges.any(|range| keys.contains(&places.at(&range).key))
        });
        self.plan_file(Job { path, origins, missing, matching: Matching::AnyKey }, &mut recovery);
        self.note_stand_ins(path, &everything, &mut recovery);
        for mut finding in std::mem::take(&mut recovery.findings) {
            if matches!(finding.remedy, Remedy::CopyFrom(_)) {
                finding.remedy = Remedy::None("it is beside another host, or the text around it changed".to_owned());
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
                recovery.note(record.path(), &value.key, Trouble::Missing, Remedy::None(reason));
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
                    recovery.note(record.path(), &origin.value.key, Trouble::Missing, Remedy::Superseded);
                }
                _ => missing.push((record, origin)),
            }
        }
        missing
    }

    fn plan_file(&mut self, job: Job, recovery: &mut Recovery) {
        let path = job.path;
        let wanted: Vec<String> = job.missing.iter().map(|(_, origin)| origin.value.key.clone()).collect();
        let mut planned = Recovery::default();
        match self.mend(job, &mut planned) {
            Ok(repair) => {
                recovery.findings.append(&mut planned.findings);
                recovery.repairs.extend(repair);
            }
            Err(reason) => {
                for key in wanted {
                    recovery.note(path, &key, Trouble::Missing, Remedy::None(reason.clone()));
                }
            }
        }
    }

    /// Returns the change that `job` makes to its file, if any, and notes what becomes of each value.
    fn mend(&mut self, job: Job, planned: &mut Recovery) -> Result<Option<Repair>, String> {
        let Job { path, mut origins, missing, matching } = job;
        let old = read(path).map_err(|error| error.to_string())?;
        if !files::decodes_exactly(old.expose()) {
            return Err("the file is not text; save it as UTF-8".to_owned());
        }
        let old_text = files::decode_source(old.expose());
        let model = missing.iter().rfind(|(_, origin)| origin.value.was_hidden).or(missing.last());
        let mode = model.map(|(record, _)| *record).or(self.records.get(path)).and_then(|record| record.mode);
        let mut text = old_text.to_vec();
        let mut encoded_like = old.expose();
        if let Some((record, origin)) = model.filter(|(record, _)| record.path() == path || !self.is_env_file(path))
            && old_text.trim_ascii().is_empty()
        {
            text = record.text(&origin.value.text).to_vec();
            encoded_like = &record.byte_order_mark.0;
            origins.extend(self.origins(record).into_iter().filter(|_| record.path() != path));
        }

        // The newest value of a key comes first, and so becomes the one in force.
        for (record, origin) in missing.into_iter().rev() {
            let remedy = self.add_missing(path, &mut text, record, &origin, matching);
            if !holds(&old_text, origin.value.stand_in.as_bytes()) || remedy != Remedy::PutBack {
                planned.note(path, &origin.value.key, Trouble::Missing, remedy);
            }
            origins.push(origin);
        }
        let layout = self.layout(path, &text);
        let mut placed = layout.fitting(&origins, matching);
        let is_sealed_here = |origin: &Origin, key: &str| {
            let mut entries = self.inventory.sealed.iter();
            entries.any(|entry| {
                entry.fake == origin.value.stand_in && entry.key == key && entry.is_for(self.context(), path)
            })
        };
        placed.retain(|(range, origin)| !is_sealed_here(origin, &layout.at(range).key));
        if self.is_env_file(path) && matching != Matching::AnyKey {
            self.check_references(path, &text)?;
        }
        let new = self.filled(path, encoded_like, &text, &placed)?;
        for (range, origin) in &placed {
            let stand_in = origin.value.stand_in.as_bytes();
            if holds(&old_text, stand_in) && origin.on_disk.expose() != stand_in {
                let key = if self.is_env_file(path) { layout.at(range).key } else { origin.value.key.clone() };
                planned.note(path, &key, Trouble::StandIn, Remedy::PutBack);
            }
        }
        let returned = placed.iter().map(|(_, origin)| origin.value.stand_in.clone()).collect();
        let has_changed = new != old.expose();
        let is_moved = matching == Matching::AnyKey;
        Ok(has_changed.then(|| Repair { file: path.to_owned(), old, new: Secret::new(new), mode, returned, is_moved }))
    }

    /// Adds the stand-in of `origin` to `text`, in a place that will get its value, unless it is there.
    fn add_missing(
        &self,
        path: &Path,
        text: &mut Vec<u8>,
        record: &Record,
        origin: &Origin,
        matching: Matching,
    ) -> Remedy {
        let fits = |text: &[u8]| !self.layout(path, text).fitting(std::slice::from_ref(origin), matching).is_empty();
        if fits(text) {
            return Remedy::PutBack;
        }
        let earlier = record.text(&origin.value.text);
        let added = if self.is_env_file(path) {
            Some(rebuild::with_entry(text, earlier, &origin.value))
        } else {
            rebuild::with_line(path, text, earlier, &origin.value).map(|text| (text, Remedy::PutBack))
        };
        match added.filter(|(added, _)| fits(added)) {
            Some((added, remedy)) => {
                *text = added;
                remedy
            }
            None => {
                Remedy::None("its place has changed, or is beside another host; name a new file with --to".to_owned())
            }
        }
    }

    fn plan_covers(&mut self, path: &Path, recovery: &mut Recovery) {
        if !self.has_covered(path) {
            return;
        }
        let metadata = Location::of(path, MissingFolders::Fail).and_then(|location| location.metadata());
        let has_one_name = metadata.is_ok_and(|found| found.nlink() == 1);
        let Some(old) = read(path).ok().filter(|old| has_one_name && files::is_text(old.expose())) else { return };
        let mut new = old.expose().to_vec();
        let restored = self.uncover_each(path, &mut new).restored;
        for (_, key) in &restored {
            recovery.note(path, key, Trouble::StandIn, Remedy::PutBack);
        }
        if !restored.is_empty() {
            let new = Secret::new(new);
            recovery.repairs.push(Repair {
                file: path.to_owned(),
                old,
                new,
                mode: None,
                returned: BTreeSet::new(),
                is_moved: false,
            });
        }
    }

    /// Notes the stand-ins that the source at `path` has even after its repair.
    fn note_stand_ins(&self, path: &Path, everything: &[Record], recovery: &mut Recovery) {
        let repaired = recovery.repairs.iter().find(|repair| repair.file == path).map(|repair| repair.new.clone());
        let Some(bytes) = repaired.or_else(|| read(path).ok()) else { return };
        let text = sealed::open(&self.inventory.sealed, self.context(), path, &files::decode_source(bytes.expose()));
        let mut passages = Vec::new();
        if self.is_env_file(path) {
            passages.extend(Places::of(&text).entries.into_iter().map(|entry| (Some(entry.key), &text[entry.span])));
        } else {
            passages.extend(text.split(|&byte| byte == b'\n').map(|line| (None, line)));
        }
        for (key, passage) in passages.into_iter().filter(|(_, passage)| stand_in::is_in(passage)) {
            let values = everything.iter().flat_map(|record| record.values.iter().map(move |value| (record, value)));
            let mut kept = values.filter(|(_, value)| holds(passage, value.stand_in.as_bytes())).peekable();
            let key = key.or_else(|| Some(kept.peek()?.1.key.clone())).unwrap_or_default();
            let remedy = match kept.min_by_key(|(_, value)| matches!(value.on_disk, OnDisk::Sealed(_))) {
                Some((record, value)) if matches!(value.on_disk, OnDisk::Sealed(_)) => Remedy::None(format!(
                    "its value is sealed under {} in {}, and works only there, with the store unlocked",
                    value.key,
                    self.context().shorten(record.path())
                )),
                Some((record, _)) => Remedy::CopyFrom(record.path().to_owned()),
                None => Remedy::None("no value is kept for it".to_owned()),
            };
            recovery.note(path, &key, Trouble::StandIn, remedy);
        }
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
            self.records.iter().filter(|(_, record)| record.has_absences()).map(|(path, _)| path.clone()),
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
                count += record.values.extract_if(.., |value| is_asked_for(keys, &value.key)).count();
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
