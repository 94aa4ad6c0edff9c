//! Keeps the file of the values that a person has said are no secrets.
//!
//! Security property: it holds keyed fingerprints and no value, and lies beside the ledger, where
//! the guard protects it and the sandbox does not show it. If it cannot be read, nothing is
//! unmasked.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hushgate_core::Secret;
use serde::{Deserialize, Serialize};

use super::ledger::{self, Fingerprint, Ledger};
use crate::{Context, Error, Key, files};

const VERSION: u32 = 1;
const FILE: &str = "unmasked.json";

/// The content of `unmasked.json`.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Unmasked {
    values: BTreeMap<Fingerprint, UnmaskedValue>,
}

/// What is recorded of one value.
#[derive(Clone, Deserialize, Serialize)]
struct UnmaskedValue {
    /// The secrets that were inside it, such as a URL's password.
    parts: Vec<Fingerprint>,
}

impl Unmasked {
    /// Reads the file. One that is damaged or newer is an error.
    pub fn read(context: &Context) -> Result<Self, Error> {
        let Some(path) = path(context) else {
            return Ok(Self::default());
        };
        Ok(files::read_record(&path, VERSION)?.unwrap_or_default())
    }

    /// Records that the value of `key` is no secret.
    pub fn add(context: &Context, key: &Key) -> Result<(), Error> {
        let mut ledger = Ledger::open(context)?;
        ledger.ensure_key()?;

        let strong = key.parts.secret.iter().map(|(part, _)| part);
        let parts = strong
            .chain(&key.parts.weak)
            .map(|part| ledger.fingerprint(part.expose()))
            .collect();
        Self::update(context, |unmasked| {
            let fingerprint = ledger.fingerprint(key.value.expose());
            unmasked.values.insert(fingerprint, UnmaskedValue { parts });
        })
    }

    /// Takes back what was said of `value`. Returns whether anything was.
    pub fn remove(context: &Context, value: &Secret) -> Result<bool, Error> {
        let fingerprint = Ledger::open(context)?.fingerprint(value.expose());
        if !Self::read(context)?.has(&fingerprint) {
            return Ok(false);
        }
        Self::update(context, |unmasked| {
            unmasked.values.remove(&fingerprint);
        })?;
        Ok(true)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Tells whether the value with this `fingerprint` was unmasked.
    pub(super) fn has(&self, fingerprint: &Fingerprint) -> bool {
        self.values.contains_key(fingerprint)
    }

    /// Tells whether it was, or was inside one that was.
    pub(super) fn has_within(&self, fingerprint: &Fingerprint) -> bool {
        let mut values = self.values.values();
        self.has(fingerprint) || values.any(|value| value.parts.contains(fingerprint))
    }

    /// Applies `change` to the newest file, under its lock.
    fn update(context: &Context, change: impl FnOnce(&mut Self)) -> Result<(), Error> {
        let Some(path) = path(context) else {
            return Err(Error::unusable(
                FILE,
                "has no folder, because HOME is not set",
            ));
        };
        let _lock = files::lock_folder_of(&path)?;
        let mut unmasked = Self::read(context)?;
        change(&mut unmasked);

        let bytes = files::record_bytes(&path, VERSION, &unmasked)?;
        files::write_atomic(&path, &bytes, files::PRIVATE)
    }
}

fn path(context: &Context) -> Option<PathBuf> {
    Some(ledger::folder(context)?.join(FILE))
}
