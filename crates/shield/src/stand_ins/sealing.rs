//! Works out what `seal` writes, and keeps no second copy of a sealed value.

use std::path::{Path, PathBuf};

use hushgate_inventory::kept::{KeptValue, OnDisk};
use hushgate_inventory::sealed::{self, Places, Sealed};
use hushgate_inventory::{Error, files};
use hushgate_platform::log;

use super::StandIns;
use super::passing::withhold_from_log;
use super::state::ShieldState;

const IS_NOT_EXACT: &str =
    "could not be restored byte for byte, so it was not sealed; save it as UTF-8";

impl StandIns {
    /// Returns the source with a stand-in for every secret, and what the store must keep for
    /// that.
    pub fn seal(&self, path: &Path, bytes: &[u8]) -> Result<(Vec<u8>, Vec<Sealed>), Error> {
        let _hold = log::hold();
        let scanned = self.scan_alone(path, bytes)?;
        for occurrence in &scanned.occurrences {
            withhold_from_log(occurrence);
        }

        let substituted = self.substitute_with(
            &scanned.text,
            &scanned.occurrences,
            Self::sealed_stand_in_of,
        );
        let new_text = &substituted.text;

        let file = Places::of(path, new_text);
        let mut entries = Vec::new();
        for substitute in substituted.substitutes {
            let place = file.at(&substitute.range);
            let raw = substitute.occurrence.raw.expose();
            let entry = Sealed::new(self.context(), path, place, substitute.stand_in, raw);
            entries.push(entry.map_err(|error| unusable(path, error.to_string()))?);
        }

        let is_exact = files::decodes_exactly(bytes)
            && entries
                .iter()
                .all(|entry| str::from_utf8(entry.raw.expose()).is_ok())
            && sealed::open(&entries, self.context(), path, new_text) == scanned.text;
        if !is_exact {
            return Err(unusable(path, IS_NOT_EXACT.to_owned()));
        }
        Ok((files::encode_like(bytes, new_text), entries))
    }

    /// Drops the kept copies of the values that `seal` has put into the store for the file at
    /// `path`.
    #[doc(hidden)]
    pub fn note_sealed(&mut self, path: &Path, entries: &[Sealed]) -> Result<(), Error> {
        let is_env_file = self.is_env_file(path);
        for file in self.files_that_had(&Vec::from_iter(entries)) {
            self.kept.change(&file, |record| {
                for value in &mut record.values {
                    let same: Vec<_> = entries
                        .iter()
                        .filter(|sealed| is_entry_for(&self.state, sealed, value))
                        .collect();
                    let is_own = same
                        .iter()
                        .any(|sealed| sealed.key == value.key || !is_env_file);
                    if file == path && is_own {
                        value.on_disk = OnDisk::Sealed(same[0].stand_in.clone());
                    } else if !same.is_empty() && matches!(value.on_disk, OnDisk::Value(_)) {
                        value.on_disk = OnDisk::Stored;
                    }
                }
            })?;
        }
        Ok(())
    }

    /// Keeps the values that `unseal` is about to take out of the store, wherever a shield saw
    /// them.
    #[doc(hidden)]
    pub fn note_unsealed(&mut self, entries: &[&Sealed]) -> Result<(), Error> {
        for file in self.files_that_had(entries) {
            let is_unsealed = entries
                .iter()
                .any(|sealed| sealed.is_for(self.context(), &file));
            self.kept.change(&file, |record| {
                for value in &mut record.values {
                    // Another file that is sealed has an entry of its own, which stays.
                    if matches!(value.on_disk, OnDisk::Sealed(_)) && !is_unsealed {
                        continue;
                    }
                    if let Some(sealed) = entries
                        .iter()
                        .find(|sealed| is_entry_for(&self.state, sealed, value))
                    {
                        value.on_disk = OnDisk::Value(sealed.raw.expose().into());
                    }
                }
            })?;
        }
        Ok(())
    }

    /// Returns the files whose records have the value of one of the `entries`.
    fn files_that_had(&self, entries: &[&Sealed]) -> Vec<PathBuf> {
        self.kept.paths_where(|record| {
            let mut values = record.values.iter();
            values.any(|value| {
                entries
                    .iter()
                    .any(|sealed| is_entry_for(&self.state, sealed, value))
            })
        })
    }
}

fn is_entry_for(state: &ShieldState, sealed: &Sealed, value: &KeptValue) -> bool {
    // The shield may show another stand-in than `seal` leaves, as for a number or a private key.
    let is_same_value = match &value.on_disk {
        OnDisk::Value(bytes) => sealed.raw.expose() == *bytes.0 && sealed.key == value.key,
        OnDisk::Sealed(stand_in) => sealed.stand_in == *stand_in,
        OnDisk::Stored => false,
    };
    !value.is_in_text
        && (is_same_value
            || sealed.stand_in == value.stand_in
            || state.is_stand_in_for(&value.stand_in, sealed.raw.expose()))
}

fn unusable(path: &Path, reason: String) -> Error {
    Error::Unusable {
        path: path.to_owned(),
        reason,
    }
}

#[cfg(test)]
mod tests {
    use super::super::test_project::{TestProject, value};
    use super::*;

    #[test]
    fn a_sealed_value_is_in_neither_its_file_nor_its_record_until_it_is_unsealed() {
        let project = TestProject::new();
        let path = project.path(".env");
        let text = format!("API_KEY={}\nPORT=80\n", value(1));
        project.write(".env", &text);
        let mut stand_ins = project.shield();

        let (new, entries) = stand_ins.seal(&path, text.as_bytes()).unwrap();
        assert_eq!(new, project.view(&mut stand_ins, ".env").as_bytes());
        assert_eq!(
            *sealed::open(&entries, &project.context(), &path, &new),
            text.as_bytes()
        );

        stand_ins.note_sealed(&path, &entries).unwrap();
        let kept = &stand_ins.kept.record(&path).unwrap().values[0];
        assert!(kept.on_disk == OnDisk::Sealed(entries[0].stand_in.clone()));

        stand_ins.note_unsealed(&[&entries[0]]).unwrap();
        let kept = &stand_ins.kept.record(&path).unwrap().values[0];
        assert!(kept.on_disk == OnDisk::Value(value(1).as_bytes().into()));
    }
}
