//! Keeps each value of a source, with its place, before anything can destroy it.
//!
//! Security property: no stand-in is shown, and no source is changed, until its values are kept.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hushgate_core::Secret;
use hushgate_formats::Format;
use hushgate_formats::{dotenv, holds, spans};
use hushgate_inventory::kept::{Absence, Kept, KeptValue, OnDisk, Record};
use hushgate_inventory::{Error, files, save};
use hushgate_redact::stand_in;

use super::finder::Finder;
use super::scanned_file::{Occurrence, ScannedFile};
use super::{StandIns, references};

/// How many earlier sets of references a file may return to.
const MOST_REFERRING_TEXTS: usize = 4;
/// Package managers remove the sample keys in these all the time.
const INSTALLED: [&str; 2] = ["node_modules", "site-packages"];

/// A source's text with stand-ins, and the values that they stand for there.
struct Version {
    text: Vec<u8>,
    values: Vec<KeptValue>,
}

/// Puts `versions` into `record`, in place of what it knew of the same values.
fn merge(record: &mut Record, versions: &[Version]) {
    let mut current = Vec::new();
    for version in versions.iter().filter(|version| !version.values.is_empty()) {
        let text = record.add_text(&version.text);
        current.extend(version.values.iter().map(|value| KeptValue {
            text: text.clone(),
            ..value.clone()
        }));
    }
    let hidden: HashSet<_> = record
        .values
        .iter()
        .filter(|value| value.was_hidden)
        .map(KeptValue::identity)
        .collect();
    let present: HashSet<_> = current.iter().map(KeptValue::identity).collect();
    record
        .values
        .retain(|value| !present.contains(&value.identity()));
    for mut value in current {
        value.was_hidden |= hidden.contains(&value.identity());
        record.values.push(value);
    }
}

/// Remembers an env file's `view` if it has references that the latest such text lacks.
fn note_references(record: &mut Record, view: &[u8]) {
    let latest = record
        .referring_texts
        .last()
        .map(|name| references::uses(record.text(name)));
    if references::uses(view).is_subset(&latest.unwrap_or_default()) {
        return;
    }
    let name = record.add_text(view);
    record.referring_texts.push(name);
    if record.referring_texts.len() > MOST_REFERRING_TEXTS {
        record.referring_texts.remove(0);
    }
}

impl StandIns {
    /// Keeps the values of the sources below `folders`, which the agent can change, from now on.
    #[doc(hidden)]
    pub fn keep_below(&mut self, folders: &[PathBuf]) -> Result<(), Error> {
        self.kept = Some(Kept::open(self.context())?);
        self.writable = folders.to_vec();
        self.reload_records();

        for record in self.records.values() {
            if let Some(format) = record.link().and_then(Format::of_path) {
                self.listed
                    .entry(record.path().to_owned())
                    .or_insert(format);
            }
        }
        // Copies of a value stay covered after its source is gone.
        let mut former = Vec::new();
        for value in self.records.values().flat_map(|record| &record.values) {
            let is_secret = self.inventory.policy().is_secret(&value.key) != Some(false);
            if let OnDisk::Value(bytes) = &value.on_disk
                && value.was_hidden
                && !value.is_weak
                && is_secret
            {
                former.push((value.key.clone(), Secret::new(&bytes.0[..])));
            }
        }
        self.finder = Finder::with_former(&self.inventory.keys, self.inventory.policy(), former);
        Ok(())
    }

    /// Reads the records again, since other shields change them too.
    pub(super) fn reload_records(&mut self) {
        let all = self.kept.as_ref().map(Kept::all).unwrap_or_default();
        for record in all {
            if self.is_writable(record.path()) {
                self.records.insert(record.path().to_owned(), record);
            }
        }
    }

    pub(super) fn is_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder))
    }

    /// Changes the record of the file at `path`. It outlasts the run if the agent can change that file.
    pub(super) fn change_record(
        &mut self,
        path: &Path,
        change: impl FnOnce(&mut Record),
    ) -> Result<(), Error> {
        let record = match self.kept.as_ref().filter(|_| self.is_writable(path)) {
            Some(kept) => kept.change(path, change)?,
            None => {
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

    /// Returns each spot's text, its stand-in, and where that is once all of them are replaced.
    pub(super) fn placed<'t>(
        &self,
        text: &'t [u8],
        spots: &[&Occurrence],
    ) -> Vec<(&'t [u8], String, Range<usize>)> {
        let mut removed = 0;
        let mut added = 0;
        let mut placed = Vec::new();
        for spot in spots {
            let raw = &text[spot.range.clone()];
            let stand_in = self.memory.fake(raw);
            let start = spot.range.start - removed + added;
            let end = start + stand_in.len();
            removed += raw.len();
            added += stand_in.len();
            placed.push((raw, stand_in, start..end));
        }
        placed
    }

    /// Returns each value and each secret part that the store holds.
    pub(super) fn stored_values(&self) -> Vec<&[u8]> {
        let mut values = Vec::new();
        for key in self.inventory.keys.iter().filter(|key| key.is_stored()) {
            values.push(key.value.expose());
            let parts = key.parts.secret.iter().map(|(part, _)| part.expose());
            values.extend(parts.map(|part| &part[stand_in::secret_part(part)]));
        }
        values
    }

    /// Returns the text with stand-ins for `spots`, and the values of those that are `wanted`.
    fn version(
        &self,
        source: &Source,
        spots: &[&Occurrence],
        wanted: impl Fn(&Occurrence) -> bool,
    ) -> Version {
        let placed = self.placed(&source.sighting.text, spots);
        let stored: HashSet<&[u8]> = self.stored_values().into_iter().collect();
        let mut replacements = Vec::new();
        let mut values = Vec::new();
        for (spot, (raw, stand_in, range)) in spots.iter().zip(placed) {
            replacements.push((spot.range.clone(), stand_in.clone()));
            if !wanted(spot) {
                continue;
            }
            let mut sealed = self.inventory.sealed.iter();
            let sealed = sealed.find(|sealed| {
                sealed.key == spot.key
                    && sealed.raw.expose() == raw
                    && holds(source.on_disk, sealed.stand_in.as_bytes())
            });
            let on_disk = match sealed {
                Some(sealed) => OnDisk::Sealed(sealed.stand_in.clone()),
                None if stored.contains(raw) => OnDisk::Stored,
                None => OnDisk::Value(raw.into()),
            };
            values.push(KeptValue {
                key: spot.key.clone(),
                stand_in,
                on_disk,
                text: String::new(),
                start: range.start,
                is_weak: spot.is_weak,
                was_hidden: !self.is_passing(source.path, spot),
                absence: None,
            });
        }
        Version {
            text: spans::replaced(&source.sighting.text, replacements).to_vec(),
            values,
        }
    }

    /// Keeps the values of the source at `path`. A stand-in that is on the disk as text is none, or a
    /// copy would become a value at the next edit.
    pub(super) fn keep(
        &mut self,
        path: &Path,
        bytes: &[u8],
        sighting: &ScannedFile,
    ) -> Result<(), Error> {
        let source = Source {
            path,
            on_disk: &files::decode_source(bytes),
            sighting,
        };
        let is_passing = |spot: &Occurrence| self.is_passing(path, spot);
        let hidden: Vec<&Occurrence> = sighting
            .spots
            .iter()
            .filter(|spot| !is_passing(spot))
            .collect();
        let all: Vec<&Occurrence> = sighting.spots.iter().collect();
        // A hidden value's place is as the agent sees it, with the values that pass around it.
        let versions = [
            self.version(&source, &all, is_passing),
            self.version(&source, &hidden, |_| true),
        ];
        let [_, view] = &versions;

        let mode = path
            .symlink_metadata()
            .ok()
            .map(|found| found.mode() & 0o777);
        let has_values = !all.is_empty();
        let saved = self.change_record(path, |record| {
            merge(record, &versions);
            if has_values {
                record.mode = mode.or(record.mode);
                record.byte_order_mark = files::encode_like(bytes, b"")[..].into();
            }
            if sighting.is_env_file {
                note_references(record, &view.text);
            }
        });
        // On a full disk, a file whose values were all kept before can still be read.
        let known = self
            .records
            .get(path)
            .map_or(&[][..], |record| &record.values);
        let mut values = versions.iter().flat_map(|version| &version.values);
        if saved.is_err()
            && !values.all(|value| known.iter().any(|old| old.identity() == value.identity()))
        {
            return saved;
        }
        if !view.values.is_empty() {
            let held = self.held.entry(path.to_owned()).or_default();
            held.stand_ins
                .extend(view.values.iter().map(|value| value.stand_in.clone()));
            held.last_bytes = Some(Secret::new(bytes));
        }
        Ok(())
    }

    /// Prepares for the source at `path` changing from `old` to `new`, or going away if that is empty.
    ///
    /// The values that this takes from the file are marked first, so that a kill loses no record of them.
    #[doc(hidden)]
    pub fn expect_change(&mut self, path: &Path, old: &[u8], new: &[u8]) -> Result<(), Error> {
        self.view(path, old)?;
        let before = self.sight_file(path, old)?;
        // A person may have dropped the record since the view was made.
        self.keep(path, old, &before)?;
        if path
            .iter()
            .any(|part| INSTALLED.iter().any(|name| part == *name))
        {
            return Ok(());
        }
        let after = self.sight_file(path, new)?;
        let identity = |spot: &Occurrence| (spot.key.clone(), self.memory.fake(spot.raw.expose()));
        let staying: HashSet<_> = after.spots.iter().map(identity).collect();
        let reported = before
            .spots
            .iter()
            .filter(|spot| !self.unreported.contains(spot.value.expose()));
        let present: HashSet<_> = reported.map(identity).collect();
        let mut entries = if after.is_env_file {
            dotenv::parse(&after.text)
        } else {
            Vec::new()
        };
        entries.retain(|entry| !stand_in::is_in(entry.value.raw()));

        let old_entries = dotenv::parse(&before.text);

        self.change_record(path, |record| {
            let assigned: HashSet<&str> = entries.iter().map(|entry| entry.key.as_str()).collect();
            // These keys have the value that they had, though the file may have been removed in between.
            let unchanged = record.values.iter().filter(|value| {
                staying.contains(&value.identity())
                    && (value.absence.is_some() || present.contains(&value.identity()))
            });
            let unchanged: HashSet<String> = unchanged.map(|value| value.key.clone()).collect();
            for value in record
                .values
                .iter_mut()
                .filter(|value| !staying.contains(&value.identity()))
            {
                // A program may remove the line or the file first, and then write it with another value.
                let was_removed = value.absence.is_some()
                    && !unchanged.contains(&value.key)
                    && old_entries.iter().all(|entry| entry.key != value.key);
                let is_leaving = present.contains(&value.identity());
                if assigned.contains(value.key.as_str()) && (is_leaving || was_removed) {
                    value.absence = Some(Absence::Replaced);
                } else if is_leaving {
                    value.absence = Some(Absence::Removed);
                }
            }
        })
    }

    /// Whether any shield has kept anything, for any project.
    #[doc(hidden)]
    pub fn has_kept_anything(&self) -> bool {
        Kept::exists(self.context())
    }

    /// Removes the temporary files that a killed save left beside the project's sources, and returns them.
    #[doc(hidden)]
    pub fn clear_litter(&self) -> Vec<PathBuf> {
        let mut folders =
            BTreeSet::from_iter(self.context().project_folders(&self.context().directory));
        folders.extend(self.records.keys().map(|path| path.with_file_name("")));
        let mut removed = Vec::new();
        for folder in folders {
            removed.extend(save::clear_litter(&folder));
        }
        removed
    }

    /// Returns the mode that the file at `path` had with its values, if `new` brings some back.
    #[doc(hidden)]
    pub fn mode_for_values(&self, path: &Path, old: &[u8], new: &[u8]) -> Option<u32> {
        let record = self.records.get(path)?;
        let old = files::decode_source(old);
        let new = files::decode_source(new);
        let is_returning = |value: &KeptValue| match &value.on_disk {
            OnDisk::Value(bytes) => holds(&new, &bytes.0) && !holds(&old, &bytes.0),
            OnDisk::Stored => old.is_empty(),
            OnDisk::Sealed(_) => false,
        };
        record
            .mode
            .filter(|_| record.values.iter().any(is_returning))
    }

    /// Whether `found` describes the same file as a source with hidden values does.
    #[doc(hidden)]
    pub fn is_a_source_too(&self, found: &std::fs::Metadata) -> bool {
        let mut sources = self
            .held
            .keys()
            .filter_map(|path| path.symlink_metadata().ok());
        sources.any(|source| source.dev() == found.dev() && source.ino() == found.ino())
    }

    /// Whether anything is kept of the file at `path`.
    #[doc(hidden)]
    pub fn has_kept_values(&self, path: &Path) -> bool {
        self.records
            .get(path)
            .is_some_and(|record| !record.values.is_empty())
    }

    /// Whether a shield has ever hidden this spot's value in the file at `path`.
    pub(super) fn was_hidden_in(&self, path: &Path, spot: &Occurrence) -> bool {
        let stand_in = self.memory.fake(spot.raw.expose());
        let mut values = self
            .records
            .get(path)
            .into_iter()
            .flat_map(|record| &record.values);
        values.any(|value| value.was_hidden && value.key == spot.key && value.stand_in == stand_in)
    }
}

/// A source as it is on the disk, and what was found in it.
struct Source<'s> {
    path: &'s Path,
    on_disk: &'s [u8],
    sighting: &'s ScannedFile,
}

/// What a source has held during this run.
#[derive(Clone, Default)]
pub struct Held {
    pub stand_ins: HashSet<String>,
    /// The file when it last had a hidden value.
    pub last_bytes: Option<Secret>,
    /// Whether the agent has renamed a file with values to this one.
    pub was_renamed_to: bool,
}
