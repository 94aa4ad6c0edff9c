//! Keeps the file that has each value's history, under a keyed fingerprint.
//!
//! Security property: it holds no value, and without its key it cannot confirm a guess at one. It
//! lies in the data folder, which the guard protects and the sandbox does not show.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use hmac::{Hmac, KeyInit, Mac};
use hushgate_platform::log::{Cause, debug};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use zeroize::Zeroizing;

use super::history::History;
use crate::{Context, Error, files};

const VERSION: u64 = 1;
const KEY_FILE: &str = "key";
const VALUES_FILE: &str = "values.json";

/// The length of the key, in bytes.
const KEY_LENGTH: usize = 32;

/// How many bytes of its HMAC a fingerprint has.
const FINGERPRINT_LENGTH: usize = 16;

/// How near to either end of a text a value is looked for. Each position costs an HMAC.
const EDGE: usize = 128;

/// The first 16 bytes of a value's HMAC-SHA256, in hex.
pub type Fingerprint = String;

/// The histories of all values, and the key that names them.
#[derive(Clone)]
pub struct Ledger {
    /// Where it is saved. With no such folder, nothing outlasts the process.
    folder: Option<PathBuf>,
    /// The key of the fingerprints. There is none until there is something to remember.
    key: Option<Hmac<Sha256>>,
    /// The histories. Add to them only with [`Self::insert`].
    pub values: BTreeMap<Fingerprint, History>,
    /// The lengths that those values have.
    lengths: BTreeSet<usize>,
}

/// The part of `values.json` that every version has.
#[derive(Deserialize)]
struct Header {
    version: u64,
}

/// The content of `values.json`.
#[derive(Deserialize, Serialize)]
struct ValuesFile<V> {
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
        let mut ledger = Self::empty(folder(context));
        ledger.reload()?;
        Ok(ledger)
    }

    /// Reads only the key. The result makes fingerprints, and saves nothing.
    pub fn without_histories(context: &Context) -> Result<Self, Error> {
        let mut ledger = Self::empty(None);
        if let Some(folder) = folder(context) {
            ledger.key = read_key(&folder.join(KEY_FILE))?;
        }
        Ok(ledger)
    }

    fn empty(folder: Option<PathBuf>) -> Self {
        Self {
            folder,
            key: None,
            values: BTreeMap::new(),
            lengths: BTreeSet::new(),
        }
    }

    /// Takes in what other processes have written. Histories that only this one has are kept.
    pub fn reload(&mut self) -> Result<(), Error> {
        let Some(folder) = &self.folder else {
            return Ok(());
        };

        // The key is written first, so it is read last.
        let values = read_values(&folder.join(VALUES_FILE))?;
        let key_path = folder.join(KEY_FILE);
        if self.key.is_none() {
            self.key = read_key(&key_path)?;
        }
        if self.key.is_none() && !values.is_empty() {
            debug!(
                "the ledger has histories, but its key is missing",
                path = key_path
            );
            return Err(damaged(&key_path));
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
        let mut random = Zeroizing::new([0; KEY_LENGTH]);
        getrandom::fill(&mut *random).map_err(|error| Error::io(KEY_FILE)(error.into()))?;

        if let Some(folder) = &self.folder {
            match save_key(&folder.join(KEY_FILE), &*random) {
                // Another process may have been first, so the key is the one that is read.
                Ok(()) => return self.reload(),
                Err(error) => {
                    debug!(
                        "the ledger lasts only for this process",
                        cause = Cause(&error)
                    );
                    self.folder = None;
                }
            }
        }
        self.key = Hmac::new_from_slice(&*random).ok();
        Ok(())
    }

    /// Returns the fingerprint of `value`. Without a key, that is one which no history has.
    pub fn fingerprint(&self, value: &[u8]) -> Fingerprint {
        let Some(key) = &self.key else {
            return Fingerprint::new();
        };
        let mac = key.clone().chain_update(value).finalize().into_bytes();
        HEXLOWER.encode(&mac[..FINGERPRINT_LENGTH])
    }

    /// Adds a history, or replaces it.
    pub fn insert(&mut self, fingerprint: Fingerprint, history: History) {
        self.lengths.insert(history.length);
        self.values.insert(fingerprint, history);
    }

    /// Finds the remembered values near the ends of `text`, at the ranges that `is_wanted` accepts.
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

            for start in near_start.chain(near_end) {
                let range = start..start + length;
                if !is_wanted(&range) {
                    continue;
                }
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

    /// Applies `change`, and saves the result if it differs.
    ///
    /// `change` may run twice: on a copy, to see whether there is anything to save, and then on the
    /// newest ledger under its lock. An [`Error::Io`] means that the change holds only in this
    /// process.
    pub fn update(&mut self, change: impl Fn(&mut Self)) -> Result<(), Error> {
        let mut draft = self.clone();
        change(&mut draft);
        let path = match &self.folder {
            Some(folder) if draft.lasting().ne(self.lasting()) => folder.join(VALUES_FILE),
            _ => {
                *self = draft;
                return Ok(());
            }
        };

        // The errors wait, so that this process has the change in any case.
        let lock = files::lock_folder_of(&path);
        let reloaded = self.reload();
        change(self);
        reloaded?;
        let _lock = lock?;
        self.save(&path)
    }

    fn save(&self, path: &Path) -> Result<(), Error> {
        let file = ValuesFile {
            version: VERSION,
            values: BTreeMap::from_iter(self.lasting()),
        };
        let json = serde_json::to_vec(&file).map_err(|error| Error::io(path)(error.into()))?;
        files::write_atomic(path, &json, files::PRIVATE)
    }

    /// Lists the histories that are saved.
    fn lasting(&self) -> impl Iterator<Item = (&Fingerprint, &History)> {
        self.values
            .iter()
            .filter(|(_, history)| !history.is_transient)
    }
}

fn damaged(path: &Path) -> Error {
    Error::unusable(
        path,
        "damaged; restore its folder from a backup, or delete that folder to start afresh",
    )
}

/// Reads a file of any size, since a full ledger must not stop all work.
fn read(path: &Path) -> Result<Option<Zeroizing<Vec<u8>>>, Error> {
    if !path.is_file() {
        return Ok(None);
    }
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(Zeroizing::new(bytes))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        // This is no `Error::Io`, which callers take for a harmless failure to write.
        Err(error) => Err(Error::unusable(
            path,
            format!("cannot be read ({})", error.kind()),
        )),
    }
}

fn read_values(path: &Path) -> Result<BTreeMap<Fingerprint, History>, Error> {
    let Some(bytes) = read(path)? else {
        return Ok(BTreeMap::new());
    };
    let header: Header = parse(path, &bytes)?;
    if header.version > VERSION {
        return Err(Error::unusable(path, files::NEWER_VERSION));
    }
    let file: ValuesFile<_> = parse(path, &bytes)?;
    Ok(file.values)
}

fn parse<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(bytes).map_err(|error| {
        debug!(
            "cannot parse the ledger",
            path = path,
            line = error.line(),
            column = error.column()
        );
        damaged(path)
    })
}

fn read_key(path: &Path) -> Result<Option<Hmac<Sha256>>, Error> {
    let Some(text) = read(path)? else {
        return Ok(None);
    };
    if let Ok(key) = HEXLOWER.decode(text.trim_ascii()).map(Zeroizing::new)
        && key.len() == KEY_LENGTH
        && let Ok(key) = Hmac::new_from_slice(&key)
    {
        return Ok(Some(key));
    }
    Err(damaged(path))
}

/// Saves `key`, unless another process has saved one first.
fn save_key(path: &Path, key: &[u8]) -> Result<(), Error> {
    let _lock = files::lock_folder_of(path)?;
    if path.is_file() {
        return Ok(());
    }
    let text = Zeroizing::new(HEXLOWER.encode(key));
    files::write_atomic(path, text.as_bytes(), files::PRIVATE)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::testing::Scratch;

    fn open_with_key(scratch: &Scratch) -> Ledger {
        let mut ledger = Ledger::open(&scratch.context).unwrap();
        ledger.ensure_key().unwrap();
        ledger
    }

    fn add(ledger: &mut Ledger, value: &[u8]) {
        let history = History {
            length: value.len(),
            ..History::default()
        };
        ledger.insert(ledger.fingerprint(value), history);
    }

    #[test]
    fn two_processes_share_one_key_and_keep_each_others_histories() {
        let scratch = Scratch::new();
        let mut first = Ledger::open(&scratch.context).unwrap();
        let mut second = open_with_key(&scratch);
        first.ensure_key().unwrap();

        first.update(|ledger| add(ledger, b"one")).unwrap();
        second.update(|ledger| add(ledger, b"two")).unwrap();

        assert_eq!(
            open_with_key(&scratch).search(b"one, two", |_| true).len(),
            2
        );
    }

    #[test]
    fn a_transient_history_is_not_saved() {
        let scratch = Scratch::new();
        let mut ledger = open_with_key(&scratch);
        let history = History {
            is_transient: true,
            ..History::default()
        };

        ledger
            .update(|ledger| ledger.insert("a".to_owned(), history.clone()))
            .unwrap();
        ledger.update(|ledger| add(ledger, b"one")).unwrap();

        assert_eq!(ledger.values.len(), 2);
        assert_eq!(open_with_key(&scratch).values.len(), 1);
    }

    #[test]
    fn a_newer_or_damaged_ledger_is_not_replaced() {
        for text in [r#"{"version":2}"#, r#"{"version":1}"#, "{"] {
            let scratch = Scratch::new();
            let mut ledger = open_with_key(&scratch);
            let path = values_path(&scratch.context).unwrap();
            fs::write(&path, text).unwrap();

            let updated = ledger.update(|ledger| add(ledger, b"one"));

            assert!(matches!(updated, Err(Error::Unusable { .. })), "{text}");
            assert_eq!(fs::read_to_string(path).unwrap(), text);
        }
    }

    #[test]
    fn histories_without_their_key_are_an_error() {
        let scratch = Scratch::new();
        open_with_key(&scratch)
            .update(|ledger| add(ledger, b"one"))
            .unwrap();

        fs::remove_file(folder(&scratch.context).unwrap().join(KEY_FILE)).unwrap();

        assert!(Ledger::open(&scratch.context).is_err());
    }
}
