//! Works out what `seal` writes, and keeps no second copy of a sealed value.

use std::path::{Path, PathBuf};

use hushgate_formats::env_file::EnvFile;
use hushgate_formats::spans::{self};
use hushgate_inventory::kept::{KeptValue, OnDisk};
use hushgate_inventory::sealed::{self, Sealed};
use hushgate_inventory::{Error, files};

use super::StandIns;
use super::scanned_file::ScannedFile;

impl StandIns {
    /// The env file with a stand-in for every secret, and what the store must keep for that.
    pub fn seal(&self, path: &Path, bytes: &[u8]) -> Result<(Vec<u8>, Vec<Sealed>), Error> {
        let unusable = |reason: String| Error::Unusable {
            path: path.to_owned(),
            reason,
        };
        let ScannedFile { text, spots, .. } = self.sight_alone(path, bytes)?;
        let placed = self.placed(&text, &Vec::from_iter(&spots));
        let sealed_text = spans::replaced(
            &text,
            spots
                .iter()
                .zip(&placed)
                .map(|(spot, (_, fake, _))| (spot.range.clone(), fake))
                .collect(),
        );
        let places = EnvFile::parse(&sealed_text);
        let entry = |(raw, fake, range)| {
            Sealed::new(self.context(), path, places.at(&range), fake, raw)
                .map_err(|error| unusable(error.to_string()))
        };
        let entries = placed
            .into_iter()
            .map(entry)
            .collect::<Result<Vec<_>, _>>()?;
        let is_exact = files::decodes_exactly(bytes)
            && entries
                .iter()
                .all(|entry| str::from_utf8(entry.raw.expose()).is_ok())
            && sealed::open(&entries, self.context(), path, &sealed_text) == text;
        if !is_exact {
            return Err(unusable(
                "could not be restored byte for byte, so it was not sealed; save it as UTF-8"
                    .to_owned(),
            ));
        }
        Ok((files::encode_like(bytes, &sealed_text), entries))
    }

    /// Drops the copies of values that `seal` has put into the store for the file at `path`.
    #[doc(hidden)]
    pub fn note_sealed(&mut self, path: &Path, entries: &[Sealed]) -> Result<(), Error> {
        for other in self.files_that_had(&Vec::from_iter(entries)) {
            self.change_record(&other, |record| {
                for value in &mut record.values {
                    let mut same = entries
                        .iter()
                        .filter(|sealed| sealed.stand_in == value.stand_in)
                        .peekable();
                    if same.peek().is_none() {
                        continue;
                    }
                    if other == path && same.any(|sealed| sealed.key == value.key) {
                        value.on_disk = OnDisk::Sealed(value.stand_in.clone());
                    } else if matches!(value.on_disk, OnDisk::Value(_)) {
                        value.on_disk = OnDisk::Stored;
                    }
                }
            })?;
        }
        Ok(())
    }

    /// Keeps the values that `unseal` is about to take out of the store, wherever a shield saw them.
    #[doc(hidden)]
    pub fn note_unsealed(&mut self, entries: &[&Sealed]) -> Result<(), Error> {
        for path in self.files_that_had(entries) {
            let own: Vec<_> = entries
                .iter()
                .filter(|sealed| sealed.is_for(self.context(), &path))
                .collect();
            self.change_record(&path, |record| {
                for value in &mut record.values {
                    let is_sealed_apart =
                        matches!(value.on_disk, OnDisk::Sealed(_)) && own.is_empty();
                    if let Some(sealed) = entries
                        .iter()
                        .find(|sealed| sealed.stand_in == value.stand_in && !is_sealed_apart)
                    {
                        value.on_disk = OnDisk::Value(sealed.raw.expose().into());
                    }
                }
            })?;
        }
        Ok(())
    }

    fn files_that_had(&self, entries: &[&Sealed]) -> Vec<PathBuf> {
        let is_among = |value: &KeptValue| {
            entries
                .iter()
                .any(|sealed| sealed.stand_in == value.stand_in)
        };
        let records = self
            .records
            .values()
            .filter(|record| record.values.iter().any(is_among));
        records.map(|record| record.path().to_owned()).collect()
    }
}
