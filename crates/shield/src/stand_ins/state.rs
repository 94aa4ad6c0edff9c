//! What outlasts a run: the key that makes stand-ins stable, and which secrets a project's shield has withheld.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use hushgate_core::Secret;
use hushgate_inventory::files::{self, Content};
use hushgate_inventory::{Context, Error};
use hushgate_platform::disk;
use hushgate_redact::stand_in;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const VERSION: u32 = 1;

#[derive(Default, Deserialize, Serialize)]
struct Ledger {
    withheld: BTreeSet<String>,
}

pub struct ShieldState {
    /// Without it, a stand-in would let anyone test guesses.
    salt: Secret,
    pub folder: PathBuf,
    ledger: Ledger,
}

impl ShieldState {
    pub fn open(context: &Context, root: &Path) -> Result<Self, Error> {
        let no_home = || Error::Unusable {
            path: "HOME".into(),
            reason: "is not set".to_owned(),
        };
        let (store, state) = context
            .store()
            .zip(context.state_folder())
            .ok_or_else(no_home)?;
        let path = store.key_folder.join("stand-ins");
        let _lock = files::lock_folder_of(&path)?;
        if !path.exists() {
            let mut salt = [0; 32];
            getrandom::fill(&mut salt).map_err(|error| Error::io(&path)(error.into()))?;
            files::write_atomic(&path.with_file_name(".gitignore"), b"*\n", 0o600)?;
            files::write_atomic(&path, HEXLOWER.encode(&salt).as_bytes(), 0o600)?;
        }
        let salt = match files::read(&path)? {
            Content::Bytes(salt) if salt.len() >= 64 => Secret::new(salt.trim_ascii()),
            _ => {
                return Err(Error::Unusable {
                    path,
                    reason: "damaged; delete it, and stand-ins are made afresh".to_owned(),
                });
            }
        };
        let folder = state
            .join("shield")
            .join(&files::digest(root.as_os_str().as_encoded_bytes())[..16]);
        let ledger =
            files::read_record(&folder.join("withheld.json"), VERSION)?.unwrap_or_default();
        Ok(Self {
            salt,
            folder,
            ledger,
        })
    }

    fn hash(&self, purpose: u64, text: &[u8]) -> [u8; 32] {
        Sha256::new_with_prefix(purpose.to_le_bytes())
            .chain_update(Sha256::digest(text))
            .chain_update(self.salt.expose())
            .finalize()
            .into()
    }

    pub fn fake(&self, secret: &[u8]) -> String {
        stand_in::make(secret, (1..).flat_map(|block| self.hash(block, secret)))
    }

    fn mark(&self, text: &[u8]) -> String {
        HEXLOWER.encode(&self.hash(0, text)[..12])
    }

    pub fn was_withheld(&self, text: &[u8]) -> bool {
        self.ledger.withheld.contains(&self.mark(text))
    }

    pub fn remember<'t>(&mut self, texts: impl Iterator<Item = &'t [u8]>) -> Result<(), Error> {
        let marks: Vec<_> = texts
            .map(|text| self.mark(text))
            .filter(|mark| !self.ledger.withheld.contains(mark))
            .collect();
        if marks.is_empty() {
            return Ok(());
        }
        let path = self.folder.join("withheld.json");
        let _lock = disk::lock(&self.folder).map_err(Error::io(&self.folder))?;
        let others: Ledger = files::read_record(&path, VERSION)?.unwrap_or_default();
        self.ledger
            .withheld
            .extend(marks.into_iter().chain(others.withheld));
        files::write_atomic(
            &path,
            &files::record_bytes(&path, VERSION, &self.ledger)?,
            0o600,
        )
    }
}
