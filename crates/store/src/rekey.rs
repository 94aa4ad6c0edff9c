//! Notes beside the store that its key is being changed, so that a change that is cut short leaves
//! no spare key.
//!
//! Security property: only a key that this store's own change made needless is ever removed. Stores
//! in other data folders share the key folder, and other parts of hushgate keep files there.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use hushgate_platform::{debug, disk};
use serde::{Deserialize, Serialize};

use crate::envelope::Header;
use crate::key::is_id;

const VERSION: u64 = 1;
const PRIVATE_MODE: u32 = 0o600;

/// The ids of the key before and after a change. A new store has none before.
#[derive(Deserialize, Serialize)]
pub struct Rekey {
    version: u64,
    old: Option<String>,
    new: String,
}

impl Rekey {
    /// Makes the note for a change from the key of `old` to that of `new`.
    pub fn new(old: Option<&Header>, new: &Header) -> Self {
        Self {
            version: VERSION,
            old: old.map(|header| header.id.clone()),
            new: new.id.clone(),
        }
    }

    /// Reads the note of the store at `store`.
    ///
    /// One that is damaged or newer names no key, so none is removed.
    pub fn read(store: &Path) -> Option<Self> {
        let path = path_for(store);
        let json = match fs::read(&path) {
            Ok(json) => json,
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            Err(error) => {
                debug!(
                    "cannot read the note of a change of key",
                    path = path,
                    cause = error
                );
                return None;
            }
        };

        match serde_json::from_slice::<Self>(&json) {
            Ok(rekey) if rekey.is_valid() => Some(rekey),
            _ => {
                debug!(
                    "the note of a change of key is damaged or newer",
                    path = path
                );
                None
            }
        }
    }

    /// Saves this note beside the store at `store`.
    pub fn write(&self, store: &Path) -> io::Result<()> {
        disk::replace(&path_for(store), &serde_json::to_vec(self)?, PRIVATE_MODE)
    }

    /// Removes the note of the store at `store`. If that fails, the next writer tries again.
    pub fn remove(store: &Path) {
        let path = path_for(store);
        if let Err(error) = fs::remove_file(&path) {
            debug!(
                "cannot remove the note of a change of key",
                path = path,
                cause = error
            );
        }
    }

    /// Returns the id of the key that nothing needs.
    ///
    /// `current` is the id of the key that the store has, or `None` if there is no store.
    pub fn spare(&self, current: Option<&str>) -> Option<&str> {
        if current == Some(&self.new) {
            self.old.as_deref()
        } else if current == self.old.as_deref() {
            Some(&self.new)
        } else {
            // The store was moved or replaced meanwhile, and the one that left may have either key.
            None
        }
    }

    fn is_valid(&self) -> bool {
        self.version == VERSION && self.old.as_deref().is_none_or(is_id) && is_id(&self.new)
    }
}

fn path_for(store: &Path) -> PathBuf {
    let mut path = store.as_os_str().to_owned();
    path.push(".rekey");
    path.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_spare_only_while_the_store_has_the_other() {
        let rekey = Rekey {
            version: VERSION,
            old: Some("old".to_owned()),
            new: "new".to_owned(),
        };

        assert_eq!(rekey.spare(Some("new")), Some("old"));
        assert_eq!(rekey.spare(Some("old")), Some("new"));
        assert_eq!(rekey.spare(Some("third")), None);
        assert_eq!(rekey.spare(None), None);
    }

    #[test]
    fn a_note_that_is_newer_or_names_another_file_is_ignored() {
        let folder = tempfile::tempdir().unwrap();
        let store = folder.path().join("store");
        let id = "a".repeat(32);

        for (version, old, new, is_read) in [
            (1, &id[..], &id[..], true),
            (2, &id, &id, false),
            (1, "../other", &id, false),
            (1, &id, ".gitignore", false),
        ] {
            let note = format!(r#"{{"version":{version},"old":"{old}","new":"{new}"}}"#);
            fs::write(path_for(&store), note).unwrap();
            assert_eq!(Rekey::read(&store).is_some(), is_read);
        }
    }
}
