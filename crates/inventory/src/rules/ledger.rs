//! The file that remembers each value's history, by a keyed fingerprint.
//!
//! Security property: it holds no value, and without its key it cannot confirm a guess at one. It
//! lies in the data folder, which the guard protects and the sandbox does not show.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use zeroize::Zeroizing;

use super::history::History;
use crate::{Context, Error, files};

const VERSION: u64 = 1;
const KEY_FILE: &str = "key";
const VALUES_FILE: &str = "values.json";
/// In a longer text, a value is looked for only this near to either end.
const EDGE: usize = 128;

/// The first 16 bytes of a value's HMAC-SHA256, in hex.
pub type Fingerprint = String;

/// The histories of all values, and the key that names them.
#[derive(Clone)]
pub struct Ledger {
    /// `None` without a home folder. Nothing then outlasts the process.
    folder: Option<PathBuf>,
    /// `None` until there is something to remember.
    key: Option<Hmac<Sha256>>,
    pub values: BTreeMap<Fingerprint, History>,
    /// The lengths that those values have.
    lengths: BTreeSet<usize>,
}

#[derive(Deserialize)]
struct Header {
    version: u64,
}

#[derive(Deserialize, Serialize)]
struct Record<V> {
    version: u64,
    values: V,
}

/// Returns the folder that holds the ledger.
pub fn folder(context: &Context) -> Option<PathBuf> {
    Some(context.data_folder()?.join("rules"))
}

/// Returns the file that changes whenever a history does.
pub fn values_path(context: &Context) -> Option<PathBuf> {
    Some(folder(context)?.join(VALUES_FILE))
}

impl Ledger {
    /// Reads the ledger. One that is damaged or newer is an error.
    pub fn open(context: &Context) -> Result<Self, Error> {
        let mut ledger = Self {
            folder: folder(context),
            key: None,
            values: BTreeMap::new(),
            lengths: BTreeSet::new(),
        };
        ledger.reload()?;
        Ok(ledger)
    }

    /// Takes in what other processes have written. Histories that only this one has are kept.
    pub fn reload(&mut self) -> Result<(), Error> {
        let Some(folder) = &self.folder else {
            return Ok(());
        };
        // The key is written first, so it is read last.
        let values = read_values(&folder.join(VALUES_FILE))?;
        if self.key.is_none() {
            self.key = read_key(&folder.join(KEY_FILE))?;
        }
        if self.key.is_none() && !values.is_empty() {
            return Err(damaged(&folder.join(KEY_FILE)));
        }
        for (fingerprint, history) in values {
            self.insert(fingerprint, history);
        }
        Ok(())
    }

    /// Makes sure that there is a key. If it cannot be saved, it lasts for this process.
    pub fn ensure_key(&mut self) -> Result<(), Error> {
        if self.key.is_some() {
            return Ok(());
        }
        let mut random = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *random).map_err(|error| Error::io(KEY_FILE)(error.into()))?;
        if let Some(path) = self.folder.as_ref().map(|folder| folder.join(KEY_FILE)) {
            if save_key(&path, &*random).is_ok() {
                return self.reload();
            }
            self.folder = None;
        }
        self.key = Hmac::new_from_slice(&*random).ok();
        Ok(())
    }

    /// Returns the fingerprint of `value`. Without a key, that is one which no history has.
    pub fn fingerprint(&self, value: &[u8]) -> Fingerprint {
        let Some(key) = &self.key else {
            return Fingerprint::new();
        };
        HEXLOWER.encode(&key.clone().chain_update(value).finalize().into_bytes()[..16])
    }

    /// Adds a history, or replaces it.
    pub fn insert(&mut self, fingerprint: Fingerprint, history: History) {
        self.lengths.insert(history.length);
        self.values.insert(fingerprint, history);
    }

    /// Finds the remembered values in `text`, at the ranges that `is_wanted` accepts.
    pub fn search(
        &self,
        text: &[u8],
        is_wanted: impl Fn(&Range<usize>) -> bool,
    ) -> Vec<Fingerprint> {
        let mut found = Vec::new();
        for &length in self.lengths.range(..=text.len()) {
            let starts = text.len() - length + 1;
            let near_start = 0..starts.min(EDGE);
            let near_end = starts.saturating_sub(EDGE).max(near_start.end)..starts;
            for range in near_start
                .chain(near_end)
                .map(|start| start..start + length)
                .filter(&is_wanted)
            {
                let fingerprint = self.fingerprint(&text[range]);
                if self.values.contains_key(&fingerprint) {
                    found.push(fingerprint);
                }
            }
        }
        found
    }

    /// Tells whether [`Self::search`] may miss a value in the middle of `text`.
    pub fn is_long(text: &[u8]) -> bool {
        text.len() > 2 * EDGE
    }

    /// Applies `change`, and saves the result if it differs. It may be applied twice.
    ///
    /// An [`Error::Io`] means that the change holds only in this process.
    pub fn update(&mut self, change: impl Fn(&mut Self)) -> Result<(), Error> {
        let mut draft = self.clone();
        change(&mut draft);
        let path = self.folder.as_ref().map(|folder| folder.join(VALUES_FILE));
        let Some(path) = path.filter(|_| !draft.lasting().eq(self.lasting())) else {
            *self = draft;
            return Ok(());
        };
        let lock = files::lock_folder_of(&path);
        let reloaded = self.reload();
        change(self);
        let _lock = reloaded.and(lock)?;
        let record = Record {
            version: VERSION,
            values: BTreeMap::from_iter(self.lasting()),
        };
        let json = serde_json::to_vec(&record).map_err(|error| Error::io(&path)(error.into()))?;
        files::write_atomic(&path, &json, 0o600)
    }

    /// Lists the histories that are saved.
    fn lasting(&self) -> impl Iterator<Item = (&Fingerprint, &History)> {
        self.values
            .iter()
            .filter(|(_, history)| !history.is_transient)
    }
}

fn damaged(path: &Path) -> Error {
    let reason = "damaged; restore its folder from a backup, or delete that folder to start afresh";
    Error::Unusable {
        path: path.to_owned(),
        reason: reason.to_owned(),
    }
}

/// Reads a file of any size, since a full ledger must not stop all work.
fn read(path: &Path) -> Result<Option<Zeroizing<Vec<u8>>>, Error> {
    if !path.is_file() {
        return Ok(None);
    }
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(Zeroizing::new(bytes))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::Unusable {
            path: path.to_owned(),
            reason: format!("cannot be read ({})", error.kind()),
        }),
    }
}

fn read_values(path: &Path) -> Result<BTreeMap<Fingerprint, History>, Error> {
    let Some(bytes) = read(path)? else {
        return Ok(BTreeMap::new());
    };
    let header: Header = serde_json::from_slice(&bytes).map_err(|_| damaged(path))?;
    if header.version > VERSION {
        let reason = "written by a newer hushgate; upgrade this one".to_owned();
        return Err(Error::Unusable {
            path: path.to_owned(),
            reason,
        });
    }
    let record: Record<_> = serde_json::from_slice(&bytes).map_err(|_| damaged(path))?;
    Ok(record.values)
}

fn read_key(path: &Path) -> Result<Option<Hmac<Sha256>>, Error> {
    let Some(text) = read(path)? else {
        return Ok(None);
    };
    let key = HEXLOWER
        .decode(text.trim_ascii())
        .ok()
        .map(Zeroizing::new)
        .filter(|key| key.len() == 32);
    key.and_then(|key| Hmac::new_from_slice(&key).ok())
        .map(Some)
        .ok_or_else(|| damaged(path))
}

/// Saves `key`, unless another process has saved one first.
fn save_key(path: &Path, key: &[u8]) -> Result<(), Error> {
    let _lock = files::lock_folder_of(path)?;
    if path.is_file() {
        return Ok(());
    }
    files::write_atomic(path, Zeroizing::new(HEXLOWER.encode(key)).as_bytes(), 0o600)
}
