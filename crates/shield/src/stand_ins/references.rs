//! References such as `${DB_PASSWORD}`, which move a value without touching its stand-in.
//!
//! Security property: an entry that refers to a hidden value, however indirectly, is accepted only as
//! its file has had it before.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use hushgate_formats::dotenv::{Entry, EntryKind};
use hushgate_formats::env_file::EnvFile;
use hushgate_formats::env_file::references::in_value;
use hushgate_formats::env_file::route;
use hushgate_inventory::files;

use super::StandIns;
use super::origins::Origin;

/// The entries that a loader acts on and that have a reference.
fn referring<'p>(places: &'p EnvFile) -> impl Iterator<Item = &'p Entry> {
    let active = places
        .entries
        .iter()
        .filter(|entry| entry.kind != EntryKind::CommentedOut);
    active.filter(|entry| in_value(entry.value.raw()).next().is_some())
}

/// Returns the key and the frame of each entry of `text` that has a reference.
pub fn uses(text: &[u8]) -> HashSet<(String, Vec<u8>)> {
    if !text.contains(&b'$') {
        return HashSet::new();
    }
    let places = EnvFile::parse(text);
    referring(&places)
        .map(|entry| use_of(&places, entry))
        .collect()
}

fn use_of(places: &EnvFile, entry: &Entry) -> (String, Vec<u8>) {
    let key = if entry.kind == EntryKind::Stray {
        String::new()
    } else {
        entry.key.clone()
    };
    (key, places.route_of(entry))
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
    /// Returns the names that give a hidden value, now or once a kept one is back.
    fn names_of_hidden_values(&self, text: &[u8]) -> HashSet<String> {
        let known = self
            .finder
            .parts
            .iter()
            .filter(|(_, part)| !self.passing.contains(part.expose()));
        let mut names: HashSet<String> = known.map(|(key, _)| key.clone()).collect();
        names.extend(
            self.withheld_values()
                .flat_map(|pair| pair.keys.iter().cloned()),
        );
        let views: Vec<_> = self
            .views
            .values()
            .map(|(_, view)| files::decode_source(view))
            .collect();
        let mut texts: Vec<&[u8]> = views.iter().map(|view| &view[..]).collect();
        texts.push(text);
        for record in self.records.values() {
            let away = record
                .values
                .iter()
                .filter(|value| value.was_hidden && value.absence.is_some());
            names.extend(away.map(|value| value.key.clone()));
            texts.extend(record.referring_texts.iter().map(|name| record.text(name)));
        }
        add_referrers(&mut names, &texts);
        names
    }

    /// Refuses a `text` for the env file at `path` that uses a hidden value in a new way.
    ///
    /// A file that gets no value may also be a copy of its neighbour, or a template that points at this machine.
    pub(super) fn check_references(
        &self,
        path: &Path,
        text: &[u8],
        placed: &[(Range<usize>, &Origin)],
    ) -> Result<(), String> {
        let places = EnvFile::parse(text);
        if referring(&places).next().is_none() {
            return Ok(());
        }
        let gets_no_value = placed.iter().all(|(_, origin)| !origin.value.was_hidden);
        let mut known = HashSet::new();
        for (other, record) in &self.records {
            if other == path || (gets_no_value && other.parent() == path.parent()) {
                known.extend(record.texts.values().flat_map(|earlier| uses(&earlier.0)));
            }
        }
        let hidden = self.names_of_hidden_values(text);
        for entry in referring(&places) {
            let (key, frame) = use_of(&places, entry);
            let is_template = gets_no_value
                && route::is_nearby_login(&frame)
                && known.iter().any(|(old, _)| *old == key);
            if is_template || known.contains(&(key, frame)) {
                continue;
            }
            if let Some(reference) =
                in_value(entry.value.raw()).find(|reference| hidden.contains(&reference.name))
            {
                return Err(format!(
                    "{} would get the value of {}; a person can add that",
                    entry.key, reference.name
                ));
            }
        }
        Ok(())
    }
}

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
