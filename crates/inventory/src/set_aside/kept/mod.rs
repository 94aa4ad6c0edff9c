//! Keeps the values that a shield's agent could destroy, encrypted, where it cannot reach them.
//!
//! Each source has a file of its own, named by a digest of its path, so that any later shield finds
//! it. `record` describes what is in such a file, `cipher` encrypts it, `absent` tells whether a
//! kept value is still in its source, and `place` where in a file of settings it belongs.
//!
//! Security property: values reach the disk only encrypted, and a file that cannot be read is never
//! replaced.

mod absent;
mod cipher;
mod place;
mod record;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hushgate_platform::disk;
use hushgate_platform::log::{self, Cause, debug};

pub use self::absent::{Presence, absent_keys, is_placeholder, presence};
use self::cipher::{Cipher, Unreadable};
pub use self::place::{FieldFile, FieldPlace, is_edited_by_field};
pub use self::record::{Absence, KeptValue, OnDisk, Record};
use crate::{Context, Error, files};

/// The folder that has an empty file for each record with absent values, so that a hook reads only
/// those.
const ABSENT: &str = "absent";

/// How many hex digits of a digest the name of a record has.
const NAME_LENGTH: usize = 32;

const DAMAGED: &str =
    "damaged, or its key was lost; restore them from a backup, or run `hushgate recover --forget`";

/// The folder of kept values, with its key.
pub struct Kept {
    folder: PathBuf,
    cipher: Cipher,
}

impl Kept {
    /// Opens the folder, and makes its key if there is none.
    pub fn open(context: &Context) -> Result<Self, Error> {
        if let Some(folder) = folder(context)
            && let Some(store) = context.store()
        {
            let cipher = Cipher::open(&store.key_folder.join("kept"))?;
            return Ok(Self { folder, cipher });
        }
        Err(Error::unusable("HOME", "is not set"))
    }

    /// Tells whether anything has ever been kept.
    pub fn exists(context: &Context) -> bool {
        folder(context).is_some_and(|folder| folder.exists())
    }

    /// Returns the record of the file at `source`, which is empty if nothing is kept of it.
    pub fn read(&self, source: &Path) -> Result<Record, Error> {
        let record = self.read_named(&name_for(source))?;
        Ok(record.unwrap_or_else(|| Record::new(source)))
    }

    /// Returns every record that opens. One that does not is an error only for its own source.
    pub fn all(&self) -> Vec<Record> {
        self.read_each(&names_in(&self.folder))
    }

    /// Runs `change` on the newest record of `source` while no other writer can, and saves and
    /// returns the result.
    pub fn change(&self, source: &Path, change: impl FnOnce(&mut Record)) -> Result<Record, Error> {
        let _lock = disk::lock(&self.folder).map_err(Error::io(&self.folder))?;
        let old = self.read(source)?;
        let mut new = old.clone();
        change(&mut new);
        new.drop_unused_texts();
        if new == old {
            return Ok(new);
        }

        withhold_from_log(&new);
        if new.is_empty() {
            self.remove(source)?;
        } else {
            self.save(source, &new)?;
        }
        Ok(new)
    }

    /// Drops all that is kept of the file at `source`, even if that cannot be read.
    pub fn remove(&self, source: &Path) -> Result<(), Error> {
        let name = name_for(source);
        remove_if_present(&self.folder.join(&name))?;
        remove_if_present(&self.absence_mark(&name))?;
        debug!("dropped all that was kept of a file", source = source);
        Ok(())
    }

    /// Drops all that is kept, for every project.
    pub fn remove_all(&self) -> Result<(), Error> {
        let _lock = disk::lock(&self.folder).map_err(Error::io(&self.folder))?;
        fs::remove_dir_all(&self.folder).map_err(Error::io(&self.folder))
    }

    /// Writes the record of `source`, and marks it if it has absent values.
    ///
    /// The mark is made before the record and removed after it, so a crash cannot hide an absence.
    fn save(&self, source: &Path, record: &Record) -> Result<(), Error> {
        let name = name_for(source);
        let path = self.folder.join(&name);
        let mark = self.absence_mark(&name);

        if record.has_absences() && !mark.exists() {
            files::write_atomic(&mark, b"", files::PRIVATE)?;
        }
        let encrypted = self.cipher.encrypt(record).map_err(Error::io(&path))?;
        files::write_atomic(&path, &encrypted, files::PRIVATE)?;
        if !record.has_absences() {
            remove_if_present(&mark)?;
        }

        debug!(
            "saved the kept values of a file",
            source = source,
            values = record.values.len(),
            has_absences = record.has_absences(),
        );
        Ok(())
    }

    /// Returns the records of these `names`, except for those that do not open.
    fn read_each(&self, names: &[String]) -> Vec<Record> {
        let _hold = log::hold();
        let mut records = Vec::new();
        for name in names {
            match self.read_named(name) {
                Ok(Some(record)) => records.push(record),
                Ok(None) => {}
                Err(error) => debug!("skipped a record of kept values", cause = Cause(&error)),
            }
        }
        records
    }

    /// Reads and decrypts the record of this `name`, if there is one.
    fn read_named(&self, name: &str) -> Result<Option<Record>, Error> {
        let path = self.folder.join(name);
        let encrypted = match fs::read(&path) {
            Ok(encrypted) => encrypted,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(Error::Io { path, error }),
        };

        let record = match self.cipher.decrypt(&encrypted) {
            Ok(record) => record,
            Err(Unreadable::Newer) => return Err(Error::unusable(path, files::NEWER_VERSION)),
            Err(Unreadable::Damaged) => return Err(Error::unusable(path, DAMAGED)),
        };
        withhold_from_log(&record);
        Ok(Some(record))
    }

    fn absence_mark(&self, name: &str) -> PathBuf {
        self.folder.join(ABSENT).join(name)
    }
}

/// Masks the values of `record` in the diagnostic log, except for weak ones.
///
/// No source may have them any more, so an inventory need not have done that.
fn withhold_from_log(record: &Record) {
    if !log::is_on() {
        return;
    }
    for value in &record.values {
        if let OnDisk::Value(bytes) = &value.on_disk
            && !value.is_weak
        {
            log::withhold(&value.key, &bytes.0);
        }
    }
}

fn folder(context: &Context) -> Option<PathBuf> {
    Some(context.data_folder()?.join("kept"))
}

/// Returns the name of the record of the file at `source`.
fn name_for(source: &Path) -> String {
    let digest = files::digest(source.as_os_str().as_encoded_bytes());
    digest[..NAME_LENGTH].to_owned()
}

/// Returns the names of the records that `folder` has a file for.
fn names_in(folder: &Path) -> Vec<String> {
    files::entries(folder)
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.len() == NAME_LENGTH)
        .collect()
}

fn remove_if_present(path: &Path) -> Result<(), Error> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(path)(error)),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Scratch, made_up};

    fn keep_removed_value(record: &mut Record) {
        let text = record.add_text(b"TOKEN=STANDIN\n");
        record.values.push(KeptValue {
            key: "TOKEN".to_owned(),
            stand_in: "STANDIN".to_owned(),
            on_disk: OnDisk::Value(made_up("kept").as_bytes().into()),
            text,
            start: "TOKEN=".len(),
            is_weak: false,
            was_hidden: true,
            absence: Some(Absence::Removed),
            is_in_text: false,
            round: 0,
        });
    }

    #[test]
    fn a_removed_value_is_reported_in_its_own_project_until_it_is_back() {
        let scratch = Scratch::new();
        let context = &scratch.context;
        let source = scratch.write(".env", "");
        let kept = Kept::open(context).unwrap();
        kept.change(&source, keep_removed_value).unwrap();

        assert!(absent_keys(context, &context.directory)[&source].contains("TOKEN"));
        assert!(absent_keys(context, &scratch.path("~/.local")).is_empty());

        scratch.write(".env", &format!("TOKEN={}\n", made_up("kept")));
        assert!(absent_keys(context, &context.directory).is_empty());
    }

    #[test]
    fn a_record_that_becomes_empty_leaves_no_file() {
        let scratch = Scratch::new();
        let source = scratch.path(".env");
        let kept = Kept::open(&scratch.context).unwrap();
        kept.change(&source, keep_removed_value).unwrap();
        assert_eq!(kept.all().len(), 1);

        kept.change(&source, |record| record.values.clear())
            .unwrap();

        assert!(names_in(&kept.folder).is_empty());
        assert!(names_in(&kept.folder.join(ABSENT)).is_empty());
    }

    #[test]
    fn a_damaged_record_is_not_replaced_and_spoils_no_other() {
        let scratch = Scratch::new();
        let source = scratch.path(".env");
        let kept = Kept::open(&scratch.context).unwrap();
        kept.change(&scratch.path(".env.local"), keep_removed_value)
            .unwrap();
        let path = kept.folder.join(name_for(&source));
        fs::write(&path, "damaged").unwrap();

        assert!(kept.change(&source, keep_removed_value).is_err());

        assert_eq!(fs::read(path).unwrap(), b"damaged");
        assert_eq!(kept.all().len(), 1);
    }
}
