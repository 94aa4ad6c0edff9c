//! The values that a shield's agent could destroy, kept encrypted where it cannot reach them.
//!
//! Each source has a file of its own, named by a digest of its path, so that any later shield finds it.
//!
//! Security property: values reach the disk only encrypted, and a file that cannot be read is never
//! replaced.

mod absent;
mod cipher;
mod record;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hushgate_platform::disk;

pub use self::absent::{Presence, absent_keys, is_placeholder, presence};
use self::cipher::{Cipher, Unreadable};
pub use self::record::{Absence, KeptValue, OnDisk, Record};
use crate::{Context, Error, files};

/// Has an empty file for each record with absent values, so that a hook reads only those.
const ABSENT: &str = "absent";

/// The folder of kept values.
pub struct Kept {
    folder: PathBuf,
    cipher: Cipher,
}

fn folder(context: &Context) -> Option<PathBuf> {
    Some(context.data_folder()?.join("kept"))
}

fn name_for(source: &Path) -> String {
    files::digest(source.as_os_str().as_encoded_bytes())[..32].to_owned()
}

/// Returns the names of the records that `folder` has a file for.
fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| name.len() == 32).collect()
}

fn remove_file(path: &Path) -> Result<(), Error> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(path)(error)),
        _ => Ok(()),
    }
}

impl Kept {
    /// Opens the folder, and makes its key if there is none.
    pub fn open(context: &Context) -> Result<Self, Error> {
        let (Some(folder), Some(store)) = (folder(context), context.store()) else {
            return Err(Error::Unusable {
                path: "HOME".into(),
                reason: "is not set".to_owned(),
            });
        };
        Ok(Self {
            folder,
            cipher: Cipher::open(&store.key_folder.join("kept"))?,
        })
    }

    /// Whether anything has ever been kept.
    pub fn exists(context: &Context) -> bool {
        folder(context).is_some_and(|folder| folder.exists())
    }

    fn read_named(&self, name: &str) -> Result<Option<Record>, Error> {
        let path = self.folder.join(name);
        let file = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.map_err(Error::io(&path))?,
        };
        let reason = match self.cipher.decrypt(&file) {
            Ok(record) => return Ok(Some(record)),
            Err(Unreadable::Newer) => "written by a newer hushgate; upgrade this one",
            Err(Unreadable::Damaged) => {
                "damaged, or its key was lost; restore them from a backup, or run `hushgate recover --forget`"
            }
        };
        Err(Error::Unusable {
            path,
            reason: reason.to_owned(),
        })
    }

    /// Returns the record of the file at `source`, which is empty if nothing is kept of it.
    pub fn read(&self, source: &Path) -> Result<Record, Error> {
        Ok(self
            .read_named(&name_for(source))?
            .unwrap_or_else(|| Record::new(source)))
    }

    /// Returns every record that opens. One that does not is an error only for its own source.
    pub fn all(&self) -> Vec<Record> {
        self.read_each(&names_in(&self.folder))
    }

    fn read_each(&self, names: &[String]) -> Vec<Record> {
        names
            .iter()
            .filter_map(|name| self.read_named(name).ok().flatten())
            .collect()
    }

    /// Runs `change` on the newest record of `source` while no other writer can, and saves the result.
    pub fn change(&self, source: &Path, change: impl FnOnce(&mut Record)) -> Result<Record, Error> {
        let _lock = disk::lock(&self.folder).map_err(Error::io(&self.folder))?;
        let old = self.read(source)?;
        let mut new = old.clone();
        change(&mut new);
        new.drop_unused_texts();
        if new == old {
            return Ok(new);
        }
        if new.is_empty() {
            self.remove(source)?;
            return Ok(new);
        }
        let path = self.folder.join(name_for(source));
        let marker = self.folder.join(ABSENT).join(name_for(source));
        if new.has_absences() && !marker.exists() {
            files::write_atomic(&marker, b"", 0o600)?;
        }
        files::write_atomic(
            &path,
            &self.cipher.encrypt(&new).map_err(Error::io(&path))?,
            0o600,
        )?;
        if !new.has_absences() {
            remove_file(&marker)?;
        }
        Ok(new)
    }

    /// Drops all that is kept of the file at `source`, even if that cannot be read.
    pub fn remove(&self, source: &Path) -> Result<(), Error> {
        remove_file(&self.folder.join(name_for(source)))?;
        remove_file(&self.folder.join(ABSENT).join(name_for(source)))
    }

    /// Drops all that is kept, for every project.
    pub fn remove_all(&self) -> Result<(), Error> {
        let _lock = disk::lock(&self.folder).map_err(Error::io(&self.folder))?;
        fs::remove_dir_all(&self.folder).map_err(Error::io(&self.folder))
    }
}
