//! A note beside the store that its key is being changed, so that a change that is cut short leaves no spare key.
//!
//! Security property: only a key that this store's own change made needless is ever removed. Stores in other data
//! folders share the key folder, and other parts of hushgate keep files there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use hushgate_platform::disk;
use serde::{Deserialize, Serialize};

use crate::envelope::{Header, is_id};

const VERSION: u64 = 1;

/// The ids of the key before and after a change. A new store has none before.
#[derive(Deserialize, Serialize)]
pub struct Rekey {
    version: u64,
    old: Option<String>,
    new: String,
}

impl Rekey {
    pub fn new(old: Option<&Header>, new: &Header) -> Self {
        Self {
            version: VERSION,
            old: old.map(|header| header.id.clone()),
            new: new.id.clone(),
        }
    }

    /// Reads the note of the store at `store`. One that is damaged or newer names no key, so none is removed.
    pub fn read(store: &Path) -> Option<Self> {
        let rekey: Self = serde_json::from_slice(&fs::read(path_for(store)).ok()?).ok()?;
        (rekey.version == VERSION && rekey.old.iter().chain([&rekey.new]).all(|id| is_id(id)))
            .then_some(rekey)
    }

    pub fn write(&self, store: &Path) -> io::Result<()> {
        disk::replace(&path_for(store), &serde_json::to_vec(self)?, 0o600)
    }

    pub fn remove(store: &Path) {
        let _ = fs::remove_file(path_for(store));
    }

    /// The id of the key that nothing needs, now that the store has the key `current`, or does not exist.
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
}

fn path_for(store: &Path) -> PathBuf {
    let mut path = store.as_os_str().to_owned();
    path.push(".rekey");
    path.into()
}

#[test]
fn a_key_is_spare_only_while_the_store_has_the_other() {
    let rekey = Rekey {
        version: VERSION,
        old: Some("old".to_owned()),
        new: "new".to_owned(),
    };
    let spares =
        [Some("new"), Some("old"), Some("third"), None].map(|current| rekey.spare(current));
    assert_eq!(spares, [Some("old"), Some("new"), None, None]);
}
