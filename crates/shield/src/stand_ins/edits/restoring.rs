//! Puts kept values in the place of their stand-ins.
//!
//! Security property: a value goes only where it was, and stays as hidden there as it was before.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use hushgate_core::{HostRule, Secret};
use hushgate_formats::Format;
use hushgate_formats::env_file::{EnvFile, Surroundings};
use hushgate_formats::spans::{self, line_around};
use hushgate_formats::usage::CredentialFile;
use hushgate_inventory::files;
use hushgate_inventory::kept::{FieldFile, KeptValue, OnDisk, Record};
use hushgate_platform::log::{Name, debug};
use memchr::memmem;

use super::Refusal;
use super::fields::{Difference, OldField, Requoted};
use super::frame::FramePlace;
use crate::stand_ins::StandIns;
use crate::stand_ins::state::Mark;

/// How closely a stand-in's place must be its old one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::stand_ins) enum Matching {
    /// The key and the route are the same. This is for what the agent does. A file such as
    /// `.npmrc` must also keep each line that may redirect a value.
    Exact,
    /// In a file such as `.npmrc`, only the line and the hosts need be the same. This is for
    /// what a person confirms.
    SameLine,
    /// The key may differ too. This is for a file that a person names.
    AnyKey,
}

/// A kept value that can be put back, and where it was.
pub(in crate::stand_ins) struct Restorable {
    pub kept: KeptValue,
    place: Place,
    in_frame: FramePlace,
    /// What to write in the place of its stand-in. In a sealed file, that is a stand-in too.
    pub on_disk: Secret,
}

/// Where a value was.
enum Place {
    /// It was in an env file or a credential file.
    Line(Surroundings),
    /// It was in a file of settings.
    Field(OldField),
}

/// A stand-in that is where its value was.
pub(in crate::stand_ins) struct Fit<'r> {
    pub range: Range<usize>,
    pub value: &'r Restorable,
    /// Its whole field as it must be written, if the value needs other quotes than it has now.
    requoted: Option<Requoted>,
}

/// The places in one text of a source.
pub(in crate::stand_ins) struct Layout<'t> {
    pub text: &'t [u8],
    format: Option<Format>,
    syntax: Syntax<'t>,
}

enum Syntax<'t> {
    Env(EnvFile<'t>),
    Credentials(CredentialFile<'t>),
    Fields(FieldFile<'t>),
}

impl Layout<'_> {
    /// Describes the place of the stand-in at `range`.
    pub fn at(&self, range: &Range<usize>) -> Surroundings {
        match &self.syntax {
            Syntax::Env(file) => file.at(range),
            Syntax::Credentials(file) => Surroundings {
                host: HostRule::list(&file.usage_at(range).web),
                route: self.text[line_around(self.text, range)]
                    .trim_ascii()
                    .to_vec(),
                ..Surroundings::default()
            },
            Syntax::Fields(file) => {
                let place = file.at(range);
                Surroundings {
                    key: place.key,
                    host: place.url_host,
                    ..Surroundings::default()
                }
            }
        }
    }

    /// Tells whether an agent may remove the values, and change any line that is not beside them.
    pub fn is_editable(&self) -> bool {
        !matches!(self.syntax, Syntax::Credentials(_))
    }

    fn place_of(&self, range: &Range<usize>) -> Place {
        match &self.syntax {
            Syntax::Fields(file) => Place::Field(OldField::at(file, self.text, range)),
            Syntax::Env(_) | Syntax::Credentials(_) => Place::Line(self.at(range)),
        }
    }

    /// Returns the place of `range` in the frame, which only a credential file has.
    fn in_frame(&self, range: &Range<usize>) -> FramePlace {
        match self.syntax {
            Syntax::Credentials(_) => FramePlace::of(self.format, self.text, range),
            Syntax::Env(_) | Syntax::Fields(_) => FramePlace::default(),
        }
    }

    /// Says why no stand-in of `value` in this text is in its place.
    pub(super) fn why_misplaced(&self, value: &Restorable) -> Refusal {
        let key = match value.kept.key.as_str() {
            "" => "a comment".to_owned(),
            key => key.to_owned(),
        };
        let (file, old) = match (&self.syntax, &value.place) {
            (Syntax::Fields(file), Place::Field(old)) => (file, old),
            (Syntax::Credentials(_), _) => return Refusal::OnlyForPeople,
            _ => return Refusal::Moved { key },
        };
        if let Some(line) = file.broken_line {
            return Refusal::Broken { key, line };
        }

        let ranges = spans::occurrences(self.text, &value.kept.stand_in);
        let differences =
            ranges.filter_map(|range| old.compare(value, &file.at(&range), Matching::Exact).err());
        differences.min().unwrap_or(Difference::Field).refusal(key)
    }

    /// Finds each stand-in of `values` that is where its value was.
    pub fn fits<'r>(&self, values: &'r [Restorable], matching: Matching) -> Vec<Fit<'r>> {
        let mut fits = Vec::new();
        for value in values {
            for range in spans::occurrences(self.text, &value.kept.stand_in) {
                fits.extend(self.fit(value, range, matching));
            }
        }
        fits
    }

    fn fit<'r>(
        &self,
        value: &'r Restorable,
        range: Range<usize>,
        matching: Matching,
    ) -> Option<Fit<'r>> {
        let requoted = match (&self.syntax, &value.place) {
            (Syntax::Fields(file), Place::Field(old)) => {
                old.compare(value, &file.at(&range), matching).ok()?
            }
            (Syntax::Fields(_), Place::Line(_)) | (_, Place::Field(_)) => return None,
            (_, Place::Line(old)) if self.is_line_of(value, old, &range, matching) => None,
            (_, Place::Line(_)) => return None,
        };
        Some(Fit {
            range,
            value,
            requoted,
        })
    }

    /// Tells whether `range` of an env or credential file is like the `old` place of `value`.
    fn is_line_of(
        &self,
        value: &Restorable,
        old: &Surroundings,
        range: &Range<usize>,
        matching: Matching,
    ) -> bool {
        if matching == Matching::Exact && value.in_frame != self.in_frame(range) {
            return false;
        }

        let new = self.at(range);
        let has_same_key = old.key == new.key || matching == Matching::AnyKey;
        let has_no_new_host_beside =
            value.kept.is_weak || new.hosts_beside.is_subset(&old.hosts_beside);
        let reads_alike = old.quote == new.quote || needs_no_quotes(value.on_disk.expose());
        has_same_key
            && old.route == new.route
            && old.host == new.host
            && has_no_new_host_beside
            && reads_alike
    }
}

/// Tells whether `value` reads the same in any quotes, and in none.
pub(super) fn needs_no_quotes(value: &[u8]) -> bool {
    value
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b"_-.+/=".contains(byte))
}

impl StandIns {
    /// Reads the places in a `text` for the source at `path`.
    pub(in crate::stand_ins) fn layout<'t>(&self, path: &'t Path, text: &'t [u8]) -> Layout<'t> {
        let syntax = if self.is_env_file(path) {
            Syntax::Env(EnvFile::parse(text))
        } else if let Some(file) = self.field_file(path, text) {
            Syntax::Fields(file)
        } else {
            Syntax::Credentials(CredentialFile::new(path, text))
        };
        Layout {
            text,
            format: self.format(path),
            syntax,
        }
    }

    /// Returns the values that the file of `record` had as a source and that can be had.
    pub(in crate::stand_ins) fn restorables(&self, record: &Record) -> Vec<Restorable> {
        let mut stored = HashMap::new();
        let mut values = record.values.iter();
        if values.any(|kept| kept.on_disk == OnDisk::Stored) {
            for raw in self.stored_values() {
                stored.insert(self.state.stand_in_for(raw), raw);
                stored.insert(self.state.quick_stand_in_for(raw), raw);
                stored.insert(self.state.formed_stand_in_for(raw), raw);
            }
        }

        let mut layouts = HashMap::new();
        let mut restorables = Vec::new();
        for kept in record.values.iter().filter(|kept| !kept.is_in_text) {
            let on_disk = match &kept.on_disk {
                OnDisk::Value(bytes) => Some(&bytes.0[..]),
                OnDisk::Stored => stored.get(&kept.stand_in).copied(),
                OnDisk::Sealed(stand_in) => Some(stand_in.as_bytes()),
            };
            let Some(on_disk) = on_disk else {
                debug!(
                    "cannot put a value back, because the store is locked or lacks it",
                    path = record.path(),
                    key = Name(&kept.key),
                );
                continue;
            };

            let layout = layouts
                .entry(&kept.text)
                .or_insert_with(|| self.layout(record.path(), record.text(&kept.text)));
            restorables.push(Restorable {
                kept: kept.clone(),
                place: layout.place_of(&kept.range()),
                in_frame: layout.in_frame(&kept.range()),
                on_disk: Secret::new(on_disk),
            });
        }
        restorables
    }

    /// Returns the values that the file at `path` has had.
    pub(in crate::stand_ins) fn restorables_in(&self, path: &Path) -> Vec<Restorable> {
        match self.kept.record(path) {
            Some(record) => self.restorables(record),
            None => Vec::new(),
        }
    }

    /// Returns `text` with the value of each of the `fits`, in the encoding of `encoded_like`.
    ///
    /// The keys of the hidden ones stay withheld at `path`, whatever host is put beside them later.
    pub(in crate::stand_ins) fn fill(
        &mut self,
        path: &Path,
        encoded_like: &[u8],
        text: &[u8],
        fits: &[Fit],
    ) -> Result<Vec<u8>, Refusal> {
        let mut replacements = Vec::new();
        let mut hidden = Vec::new();
        for Fit {
            range,
            value,
            requoted,
        } in fits
        {
            replacements.push(match requoted {
                Some(field) => (field.range.clone(), &field.written[..]),
                None => (range.clone(), value.on_disk.expose()),
            });
            if value.kept.was_hidden {
                hidden.push(*value);
            }
        }
        let filled = files::encode_like(encoded_like, &spans::replaced(text, replacements));

        self.check_reads_alike(path, text, &filled)?;
        self.check_still_hidden(path, text, &filled, &hidden)?;
        self.state
            .remember(hidden.iter().map(|value| Mark::Pinned {
                path,
                key: &value.kept.key,
            }))?;
        Ok(filled)
    }

    /// Refuses a `text` if the view of its `filled` form would show one of the `hidden` values.
    fn check_still_hidden(
        &self,
        path: &Path,
        text: &[u8],
        filled: &[u8],
        hidden: &[&Restorable],
    ) -> Result<(), Refusal> {
        let scanned = self.scan_file(path, filled)?;
        let mut recognised = HashSet::new();
        let mut blanks = Vec::new();
        for occurrence in &scanned.occurrences {
            recognised.insert(occurrence.raw.expose());
            blanks.push((occurrence.range.clone(), "\n"));
        }
        let shown = spans::replaced(&scanned.text, blanks);

        for restorable in hidden {
            let value = restorable.on_disk.expose();
            let is_sealed = matches!(restorable.kept.on_disk, OnDisk::Sealed(_));
            if is_sealed || self.passing.contains(value) {
                continue;
            }
            // A weak value may be a word that the agent's own text has too.
            if count(&shown, value) > count(text, value) || !recognised.contains(value) {
                return Err(Refusal::WouldBeShown);
            }
        }
        Ok(())
    }
}

/// Counts how often `value` is in `text`.
fn count(text: &[u8], value: &[u8]) -> usize {
    memmem::find_iter(text, value).count()
}
