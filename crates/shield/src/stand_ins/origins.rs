//! Puts kept values in the place of their stand-ins.
//!
//! Security property: a value goes only where it was, and stays as hidden there as it was before.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use hushgate_core::{HostRule, Secret};
use hushgate_formats::env_file::{EnvFile, Surroundings};
use hushgate_formats::spans::{self, line_around};
use hushgate_formats::usage::CredentialFile;
use hushgate_inventory::kept::{KeptValue, OnDisk, Record};
use hushgate_inventory::{Error, files};

use super::StandIns;

/// How closely a stand-in's place must be its old one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Matching {
    /// For the agent's doing: the same key and frame. A file that is no env file must be unchanged,
    /// since any of its settings may redirect a value.
    Exact,
    /// For what a person confirms: in such a file, the same line and hosts.
    SameLine,
    /// For a file that a person names: the key may differ too.
    AnyKey,
}

/// A kept value, and where it was.
pub struct Origin {
    pub value: KeptValue,
    pub place: Surroundings,
    /// In a sealed file, that is a stand-in too.
    pub on_disk: Secret,
}

/// The places in one text of a source.
pub struct Layout<'t> {
    credential_file: CredentialFile<'t>,
    text: &'t [u8],
    /// `None` if it is no env file.
    places: Option<EnvFile<'t>>,
    /// As a [`Record`] would name the text.
    name: String,
}

impl Layout<'_> {
    /// Describes the place of the stand-in at `range`.
    pub fn at(&self, range: &Range<usize>) -> Surroundings {
        if let Some(places) = &self.places {
            return places.at(range);
        }
        let hosts = self.credential_file.usage_at(range).web;
        let line = self.text[line_around(self.text, range)].trim_ascii();
        Surroundings {
            host: HostRule::list(&hosts),
            route: line.to_vec(),
            ..Surroundings::default()
        }
    }

    /// Finds each stand-in that is in the place of one of the `origins`.
    pub fn fitting<'o>(
        &self,
        origins: &'o [Origin],
        matching: Matching,
    ) -> Vec<(Range<usize>, &'o Origin)> {
        let mut fitting = Vec::new();
        for origin in origins {
            for range in spans::occurrences(self.text, &origin.value.stand_in) {
                if self.fits(origin, &range, matching) {
                    fitting.push((range, origin));
                }
            }
        }
        fitting
    }

    fn fits(&self, origin: &Origin, range: &Range<usize>, matching: Matching) -> bool {
        if self.places.is_none() && matching == Matching::Exact {
            return origin.value.text == self.name && origin.value.start == range.start;
        }
        let old = &origin.place;
        let new = self.at(range);
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.+/=".contains(byte);
        let reads_alike = old.quote == new.quote || origin.on_disk.expose().iter().all(is_plain);
        let has_same_key = old.key == new.key || matching == Matching::AnyKey;
        let has_same_neighbours =
            origin.value.is_weak || new.hosts_beside.is_subset(&old.hosts_beside);
        has_same_key
            && old.route == new.route
            && old.host == new.host
            && has_same_neighbours
            && reads_alike
    }
}

impl StandIns {
    pub(super) fn layout<'t>(&self, path: &'t Path, text: &'t [u8]) -> Layout<'t> {
        let places = self.is_env_file(path).then(|| EnvFile::parse(text));
        Layout {
            credential_file: CredentialFile::new(path, text),
            text,
            places,
            name: files::digest(text),
        }
    }

    /// Returns the values of `record` that can be had, with their places.
    pub(super) fn origins(&self, record: &Record) -> Vec<Origin> {
        let mut stored = HashMap::new();
        if record
            .values
            .iter()
            .any(|value| value.on_disk == OnDisk::Stored)
        {
            stored.extend(
                self.stored_values()
                    .into_iter()
                    .map(|raw| (self.memory.fake(raw), raw)),
            );
        }
        let mut layouts = HashMap::new();
        let mut origins = Vec::new();
        for value in &record.values {
            let on_disk = match &value.on_disk {
                OnDisk::Value(bytes) => Some(&bytes.0[..]),
                OnDisk::Stored => stored.get(&value.stand_in).copied(),
                OnDisk::Sealed(stand_in) => Some(stand_in.as_bytes()),
            };
            let Some(on_disk) = on_disk else { continue };
            let layout = layouts
                .entry(&value.text)
                .or_insert_with(|| self.layout(record.path(), record.text(&value.text)));
            origins.push(Origin {
                value: value.clone(),
                place: layout.at(&value.range()),
                on_disk: Secret::new(on_disk),
            });
        }
        origins
    }

    /// Returns the values that the file at `path` has had.
    pub(super) fn origins_in(&self, path: &Path) -> Vec<Origin> {
        self.records
            .get(path)
            .map(|record| self.origins(record))
            .unwrap_or_default()
    }

    /// Returns `text` with the values that are `placed`, encoded like `bytes`.
    pub(super) fn filled(
        &mut self,
        path: &Path,
        bytes: &[u8],
        text: &[u8],
        placed: &[(Range<usize>, &Origin)],
    ) -> Result<Vec<u8>, String> {
        let replacements = placed
            .iter()
            .map(|(range, origin)| (range.clone(), origin.on_disk.expose()));
        let filled = files::encode_like(bytes, &spans::replaced(text, replacements.collect()));

        let hidden = || {
            placed
                .iter()
                .map(|(_, origin)| origin)
                .filter(|origin| origin.value.was_hidden)
        };
        let later = self
            .sight_file(path, &filled)
            .map_err(|error| error.to_string())?;
        let spots: HashSet<&[u8]> = later.spots.iter().map(|spot| spot.raw.expose()).collect();
        let blanks = later.spots.iter().map(|spot| (spot.range.clone(), "\n"));
        let shown = spans::replaced(&later.text, blanks.collect());
        let count =
            |text: &[u8], value: &Secret| memchr::memmem::find_iter(text, value.expose()).count();
        for origin in hidden().filter(|origin| !matches!(origin.value.on_disk, OnDisk::Sealed(_))) {
            let value = origin.on_disk.expose();
            let is_shown = count(&shown, &origin.on_disk) > count(text, &origin.on_disk);
            if !self.passing.contains(value) && (is_shown || !spots.contains(value)) {
                return Err("a value would no longer be recognised as a secret there".to_owned());
            }
        }
        self.pin_keys(path, hidden().map(|origin| origin.value.key.as_str()))
            .map_err(|error| error.to_string())?;
        Ok(filled)
    }

    /// Keeps `keys` withheld in the file at `path`, whatever host is put beside them.
    pub(super) fn pin_keys<'k>(
        &mut self,
        path: &Path,
        keys: impl Iterator<Item = &'k str>,
    ) -> Result<(), Error> {
        let marks: Vec<_> = keys.map(|key| Self::name_mark(path, key)).collect();
        self.memory.remember(marks.iter().map(Vec::as_slice))
    }
}
