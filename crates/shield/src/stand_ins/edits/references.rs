//! Checks references such as `${DB_PASSWORD}`, which move a value without touching its stand-in.
//!
//! Security property: an entry that refers to a hidden value, however indirectly, is accepted only
//! as its file has had it before.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use hushgate_formats::dotenv::{Entry, EntryKind};
use hushgate_formats::env_file::references::in_value;
use hushgate_formats::env_file::{EnvFile, route};
use hushgate_inventory::files;

use super::Refusal;
use super::restoring::Fit;
use crate::stand_ins::StandIns;
use crate::stand_ins::finder::KnownPart;

/// One way in which a file uses references.
#[derive(PartialEq, Eq, Hash)]
pub(in crate::stand_ins) struct ReferenceUse {
    /// The key of the entry. That of a line which is no assignment is empty.
    key: String,
    /// All of the entry that decides where its value goes.
    route: Vec<u8>,
}

impl ReferenceUse {
    fn of(file: &EnvFile, entry: &Entry) -> Self {
        let key = if entry.kind == EntryKind::Stray {
            String::new()
        } else {
            entry.key.clone()
        };
        Self {
            key,
            route: file.route_of(entry),
        }
    }
}

/// Returns how the entries of `text` use references.
pub(in crate::stand_ins) fn uses(text: &[u8]) -> HashSet<ReferenceUse> {
    if !text.contains(&b'$') {
        return HashSet::new();
    }
    let file = EnvFile::parse(text);
    referring(&file)
        .map(|entry| ReferenceUse::of(&file, entry))
        .collect()
}

/// Returns the entries that a loader acts on and that have a reference.
fn referring<'f>(file: &'f EnvFile) -> impl Iterator<Item = &'f Entry> {
    file.entries.iter().filter(|entry| {
        entry.kind != EntryKind::CommentedOut && in_value(entry.value.raw()).next().is_some()
    })
}

/// Adds to `names` each key in `texts` that refers to one of them, directly or not.
fn add_referrers(names: &mut HashSet<String>, texts: &[&[u8]]) {
    let mut referrers = HashMap::<String, Vec<String>>::new();
    for text in texts.iter().filter(|text| text.contains(&b'$')) {
        for entry in referring(&EnvFile::parse(text)) {
            for reference in in_value(entry.value.raw()) {
                referrers
                    .entry(reference.name)
                    .or_default()
                    .push(entry.key.clone());
            }
        }
    }

    let mut waiting: Vec<String> = names.iter().cloned().collect();
    while let Some(name) = waiting.pop() {
        for key in referrers.remove(&name).unwrap_or_default() {
            if names.insert(key.clone()) {
                waiting.push(key);
            }
        }
    }
}

impl StandIns {
    /// Refuses a `text` for the env file at `path` that uses a hidden value in a new way.
    ///
    /// A file that gets no value may also be a copy of its neighbour, or a template that points at
    /// this machine.
    pub(in crate::stand_ins) fn check_references(
        &self,
        path: &Path,
        text: &[u8],
        fits: &[Fit],
    ) -> Result<(), Refusal> {
        let file = EnvFile::parse(text);
        if referring(&file).next().is_none() {
            return Ok(());
        }

        let gets_no_value = fits.iter().all(|fit| !fit.value.kept.was_hidden);
        let mut known = HashSet::new();
        for record in self.kept.records() {
            let is_neighbour = record.path().parent() == path.parent();
            if record.path() == path || (gets_no_value && is_neighbour) {
                known.extend(record.texts.values().flat_map(|earlier| uses(&earlier.0)));
            }
        }
        let hidden = self.names_of_hidden_values(text);

        for entry in referring(&file) {
            let new = ReferenceUse::of(&file, entry);
            let is_template = gets_no_value
                && route::is_nearby_login(&new.route)
                && known.iter().any(|old| old.key == new.key);
            if is_template || known.contains(&new) {
                continue;
            }
            for reference in in_value(entry.value.raw()) {
                if hidden.contains(&reference.name) {
                    return Err(Refusal::NewReference {
                        key: entry.key.clone(),
                        referred: reference.name,
                    });
                }
            }
        }
        Ok(())
    }

    /// Returns the names that give a hidden value once `text` is saved, or once a kept one is back.
    fn names_of_hidden_values(&self, text: &[u8]) -> HashSet<String> {
        let mut names = HashSet::new();
        for KnownPart { key, value: part } in &self.finder.parts {
            if !self.passing.contains(part.expose()) {
                names.insert(key.clone());
            }
        }
        for withheld in self.credentials.values() {
            names.extend(withheld.stand_in.keys.iter().cloned());
        }

        let views: Vec<_> = self.views.all().map(files::decode_source).collect();
        let mut texts: Vec<&[u8]> = views.iter().map(|view| &view[..]).collect();
        texts.push(text);
        for record in self.kept.records() {
            for value in &record.values {
                if value.was_hidden && value.absence.is_some() {
                    names.insert(value.key.clone());
                }
            }
            texts.extend(record.referring_texts.iter().map(|name| record.text(name)));
        }

        add_referrers(&mut names, &texts);
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_is_followed_through_other_keys_and_files() {
        let mut names = HashSet::from(["SECRET".to_owned()]);
        add_referrers(
            &mut names,
            &[b"C=${B:-x}\n# D=$C\nE=${PORT}", b"A=x${SECRET}\nB='$A'"],
        );
        assert_eq!(
            names,
            HashSet::from(["SECRET", "A", "B", "C"].map(String::from))
        );
    }
}
