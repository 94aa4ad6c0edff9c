//! Turns an agent's text of a file back into the real one.
//!
//! Security property: a value goes only where its stand-in was, and stays as hidden there as it was before.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use hushgate_core::Secret;

use super::Disguise;
use super::copies::holds;
use super::place::{self, Place, Places};
use super::sighting::{Sighting, Spot};
use crate::sealed::{self, Sealed};
use crate::{Error, files};

pub struct Origin {
    fake: String,
    place: Place,
    /// In a sealed file, that is a stand-in too.
    on_disk: Secret,
}

impl Origin {
    fn fits(&self, place: &Place) -> bool {
        let reads_alike = self.place.quote == place.quote
            || self.on_disk.expose().iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-.+/=".contains(byte));
        self.place.key == place.key && self.place.frame == place.frame && reads_alike
    }
}

/// Each key, with each name that its value refers to.
fn references(places: &Places) -> BTreeSet<(String, String)> {
    let mut found = BTreeSet::new();
    for entry in &places.entries {
        for rest in entry.value.raw().split(|&byte| byte == b'$').skip(1) {
            let name = rest
                .iter()
                .skip_while(|byte| b"{!".contains(byte))
                .take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_');
            found.insert((entry.key.clone(), name.map(|&byte| char::from(byte)).collect()));
        }
    }
    found
}

impl Disguise {
    /// A stand-in that is on the disk as text is no origin, or a copy would become a value at the next edit.
    pub(super) fn note_origins(&mut self, path: &Path, bytes: &[u8], sighting: &Sighting, view: &[u8]) {
        let (places, on_disk) = (Places::of(view), files::decode_source(bytes));
        let hidden = sighting.spots.iter().filter(|spot| sighting.is_env_file && !self.is_passing(path, spot));
        for (raw, fake, range) in self.placed(&sighting.text, hidden) {
            let sealed = self
                .inventory
                .sealed
                .iter()
                .find(|sealed| sealed.raw.expose() == raw && holds(&on_disk, sealed.fake.as_bytes()));
            let (place, origins) = (places.at(&range), self.origins.entry(path.to_owned()).or_default());
            if !origins.iter().any(|origin| origin.fake == fake && origin.fits(&place)) {
                origins.push(Origin {
                    fake,
                    place,
                    on_disk: Secret::new(sealed.map_or(raw, |sealed| sealed.fake.as_bytes())),
                });
            }
        }
    }

    /// Each spot's text, its stand-in, and where that is once all of them are replaced.
    fn placed<'t>(
        &self,
        text: &'t [u8],
        spots: impl Iterator<Item = &'t Spot>,
    ) -> Vec<(&'t [u8], String, Range<usize>)> {
        let (mut removed, mut added) = (0, 0);
        let place = |spot: &Spot| {
            let (raw, start) = (&text[spot.range.clone()], spot.range.start - removed + added);
            let fake = self.memory.fake(raw);
            (removed, added) = (removed + raw.len(), added + fake.len());
            let range = start..start + fake.len();
            (raw, fake, range)
        };
        spots.map(place).collect()
    }

    /// Whether the agent's view of a source with these `bytes` differs from them.
    pub fn hides_something(&mut self, path: &Path, bytes: &[u8]) -> bool {
        !self.view(path, bytes).is_ok_and(|view| view == bytes)
    }

    /// Keeps the keys that are withheld in the file at `from` withheld at `to`, whatever host is put beside them.
    fn pin(&mut self, from: &Path, bytes: &[u8], to: &Path) -> Result<(), Error> {
        let spots = self.sight_file(from, bytes, false)?.spots;
        let marks: Vec<_> = spots
            .iter()
            .filter(|spot| !self.is_passing(from, spot))
            .map(|spot| Self::name_mark(to, &spot.key))
            .collect();
        self.memory.remember(marks.iter().map(Vec::as_slice))
    }

    /// Whether all that is hidden in a file would be hidden under another name too.
    pub fn may_move(&mut self, from: &Path, bytes: &[u8], to: &Path) -> bool {
        let ranges = |path| {
            self.sight_file(path, bytes, true)
                .ok()
                .map(|sighting| Vec::from_iter(sighting.spots.into_iter().map(|spot| spot.range)))
        };
        ranges(from).is_some_and(|before| Some(before) == ranges(to)) && self.pin(from, bytes, to).is_ok()
    }

    /// What to write in place of `old`, or why the agent's `new` text is refused.
    pub fn restore(&mut self, path: &Path, old: &[u8], new: &[u8]) -> Result<Vec<u8>, String> {
        let seen = self.view(path, old).map_err(|error| error.to_string())?;
        let written = self.sight_file(path, new, true).map_err(|error| error.to_string())?;
        let restored = match () {
            () if new == seen => return Ok(old.to_vec()),
            () if written.is_env_file => self.restore_env_file(path, old, &seen, new)?,
            () if seen != old => return Err("it holds credentials, so only a person can change it".to_owned()),
            () => new.to_vec(),
        };
        let is_sealed = |raw: &[u8]| self.inventory.sealed.iter().any(|sealed| sealed.raw.expose() == raw);
        let is_new = |value: &[u8]| {
            holds(new, value)
                && !is_sealed(value)
                && !self.hidden().any(|(_, hidden)| hidden == value)
                && !self.memory.was_withheld(value)
        };
        let own: Vec<_> = written.spots.iter().map(|spot| spot.value.expose()).filter(|value| is_new(value)).collect();
        own.into_iter().for_each(|value| self.pass(value));
        Ok(restored)
    }

    fn restore_env_file(&mut self, path: &Path, old: &[u8], seen: &[u8], new: &[u8]) -> Result<Vec<u8>, String> {
        self.pin(path, old, path).map_err(|error| error.to_string())?;
        let (text, seen) = (files::decode_source(new), files::decode_source(seen));
        let places = Places::of(&text);
        let is_secret =
            |name: &str| self.hidden().any(|(key, _)| key == name) || self.pairs().any(|pair| pair.keys.contains(name));
        if let Some((key, name)) = references(&places)
            .difference(&references(&Places::of(&seen)))
            .find(|(_, name)| !name.is_empty() && is_secret(name))
        {
            return Err(format!("{key} would get the value of {name}; a person can add that"));
        }
        let (origins, mut replacements) = (self.origins.get(path).map_or(&[][..], Vec::as_slice), Vec::new());
        for Origin { fake, place: old_place, .. } in origins {
            let fitting = |range| {
                origins
                    .iter()
                    .find(|origin| origin.fake == *fake && origin.fits(&places.at(&range)))
                    .map(|origin| (range, origin.on_disk.expose()))
            };
            let placed: Vec<_> = place::occurrences(&text, fake).filter_map(fitting).collect();
            // A copy elsewhere stays a stand-in. Alone, it would take the value's place for good.
            if placed.is_empty() && holds(&text, fake.as_bytes()) {
                return Err(format!(
                    "the stand-in of {} was moved, or the text around it changed",
                    if old_place.key.is_empty() { "a comment" } else { &old_place.key }
                ));
            }
            replacements.extend(placed);
        }
        if replacements.is_empty() {
            return Ok(new.to_vec());
        }
        let values: Vec<_> = replacements.iter().map(|(_, value)| *value).collect();
        let restored = files::encode_like(new, &place::replaced(&text, replacements));
        let later = self.sight_file(path, &restored, true).map_err(|error| error.to_string())?;
        let shown = place::replaced(&later.text, later.spots.iter().map(|spot| (spot.range.clone(), "\n")).collect());
        let count = |text: &[u8], value: &[u8]| memchr::memmem::find_iter(text, value).count();
        let is_exposed = |value: &&[u8]| count(&shown, value) > count(&text, value);
        if values.iter().any(is_exposed) {
            return Err("a value would no longer be recognised as a secret there".to_owned());
        }
        Ok(restored)
    }

    /// The env file with a stand-in for every secret, and what the store must keep for that.
    pub fn seal(&self, path: &Path, bytes: &[u8]) -> Result<(Vec<u8>, Vec<Sealed>), Error> {
        let unusable = |reason: String| Error::Unusable { path: path.to_owned(), reason };
        let Sighting { text, spots, .. } = self.sight_file(path, bytes, true)?;
        let placed = self.placed(&text, spots.iter());
        let sealed_text = place::replaced(
            &text,
            spots.iter().zip(&placed).map(|(spot, (_, fake, _))| (spot.range.clone(), fake)).collect(),
        );
        let places = Places::of(&sealed_text);
        let entry = |(raw, fake, range)| {
            Sealed::new(self.context(), path, places.at(&range), fake, raw).map_err(|error| unusable(error.to_string()))
        };
        let entries = placed.into_iter().map(entry).collect::<Result<Vec<_>, _>>()?;
        let is_exact = files::encode_like(bytes, &files::decode_source(bytes)) == bytes
            && entries.iter().all(|entry| str::from_utf8(entry.raw.expose()).is_ok())
            && sealed::open(&entries, self.context(), path, &sealed_text) == text;
        if !is_exact {
            return Err(unusable(
                "could not be restored byte for byte, so it was not sealed; save it as UTF-8".to_owned(),
            ));
        }
        Ok((files::encode_like(bytes, &sealed_text), entries))
    }
}
