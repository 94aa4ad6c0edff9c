//! Opens and changes the store's file.
//!
//! A reader takes no lock, because the file is only ever replaced whole. Writers take turns. The
//! [`keys`] module finds, makes and removes the key.

mod keys;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use hushgate_core::Secret;
use hushgate_platform::{debug, disk};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

pub use self::keys::Protection;
use crate::envelope::{Envelope, Header, LARGEST_FILE};
use crate::key::StoreKey;
use crate::{Contents, Error, Keeper, Owner, Problem};

/// The number of a hash's bytes that a fingerprint keeps.
const FINGERPRINT_BYTES: usize = 16;

/// The location of a store and of its key. The store need not exist.
#[derive(Clone)]
pub struct Store {
    /// The encrypted file.
    pub path: PathBuf,
    /// The folder for key files.
    ///
    /// It is apart from the data, so that a copy of one folder does not hold both.
    pub key_folder: PathBuf,
    /// The login's runtime folder, in which an unlocked key may be kept.
    pub runtime_folder: Option<PathBuf>,
}

/// A store that has been decrypted, with the key that opened it.
pub struct Opened {
    /// The secrets of every owner.
    pub contents: Contents,
    header: Header,
    key: StoreKey,
}

impl Opened {
    /// Returns the store's key as a key file has it, so that it can be masked.
    pub fn key(&self) -> Secret {
        self.key.to_hex()
    }

    /// Returns a text that changes with `owner`'s secrets, and is empty if there are none.
    ///
    /// It is keyed, so it tells nothing of them. `guests.json` stores it, so it must not change.
    pub fn fingerprint(&self, owner: &Owner) -> String {
        if self.contents.of(owner).next().is_none() {
            return String::new();
        }

        let mut hash = Sha256::new_with_prefix(self.key.expose());
        for (slot, entry) in self.contents.of(owner) {
            for field in [slot.scope.as_str(), &slot.key, entry.expose()] {
                hash.update(field);
                hash.update([0]);
            }
        }
        HEXLOWER.encode(&hash.finalize()[..FINGERPRINT_BYTES])
    }
}

impl Store {
    /// Decrypts the store, or returns `None` if there is none. It never asks or waits.
    pub fn open(&self) -> Result<Option<Opened>, Error> {
        let opened = self.read().or_else(|problem| {
            // Without the lock, a new key may have come between reading the file and its key.
            debug!(
                "the store did not open, so it is read once more",
                problem = problem.summary(),
                cause = problem.io_cause()
            );
            self.read()
        });
        opened.map_err(|problem| problem.at(&self.path))
    }

    /// Returns the store's secrets, which are empty if there is no store.
    pub fn contents(&self) -> Result<Contents, Error> {
        match self.open()? {
            Some(opened) => Ok(opened.contents),
            None => Ok(Contents::default()),
        }
    }

    /// Returns where the store's key comes from, or `None` if there is no store.
    pub fn keeper(&self) -> Result<Option<Keeper>, Error> {
        self.with_envelope(|envelope| Ok(envelope.header.keeper))
            .map_err(|problem| problem.at(&self.path))
    }

    /// Gets the key from the keychain, or else from the `passphrase`, and keeps it for the login.
    pub fn unlock(&self, passphrase: Option<&Secret>) -> Result<(), Error> {
        self.with_envelope(|envelope| self.cache_key(envelope, passphrase))
            .map_err(|problem| problem.at(&self.path))?;
        Ok(())
    }

    /// Forgets the unlocked key, and returns whether this login had it.
    pub fn lock(&self) -> Result<bool, Error> {
        let had_key = self
            .with_envelope(|envelope| Ok(self.uncache_key(&envelope.header)))
            .map_err(|problem| problem.at(&self.path))?;
        Ok(had_key.unwrap_or(false))
    }

    /// Makes an empty store if there is none, with its key in the keychain or else in a file.
    ///
    /// Returns where the new key is, or `None` if there was a store already.
    pub fn create(&self) -> Result<Option<Keeper>, Error> {
        self.exclusively(|| {
            if self.path.symlink_metadata().is_ok() {
                return Ok(None);
            }

            let empty = self
                .under_new_key(Contents::default(), &Protection::Keychain, None)
                .or_else(|problem| {
                    debug!(
                        "the keychain cannot keep a new store's key, so a file will",
                        problem = problem.summary(),
                        cause = problem.io_cause()
                    );
                    self.under_new_key(Contents::default(), &Protection::File, None)
                })?;
            self.write(&empty)?;
            Ok(Some(empty.header.keeper))
        })
    }

    /// Encrypts everything under a new key. The old one goes only once the new file is in place.
    pub fn protect(&self, protection: &Protection) -> Result<(), Error> {
        self.exclusively(|| {
            let Some(old) = self.read()? else {
                return self.write(&self.under_new_key(Contents::default(), protection, None)?);
            };

            self.write(&self.under_new_key(old.contents, protection, Some(&old.header))?)?;
            self.retire_key(&old.header);
            Ok(())
        })
    }

    /// Runs `work` on the newest contents while no other writer can, and saves them if it succeeds.
    pub fn change<T, E: From<Error>>(
        &self,
        work: impl FnOnce(&mut Contents) -> Result<T, E>,
    ) -> Result<T, E> {
        self.exclusively(|| {
            let Some(mut opened) = self.read()? else {
                return Err(io::Error::from(ErrorKind::NotFound).into());
            };

            let outcome = work(&mut opened.contents);
            if outcome.is_ok() {
                self.write(&opened)?;
            }
            Ok(outcome)
        })?
    }

    /// Runs `work` under the writers' lock, and ends any change of key before and after it.
    fn exclusively<T>(&self, work: impl FnOnce() -> Result<T, Problem>) -> Result<T, Error> {
        let _lock = self
            .lock_folder()
            .map_err(|error| Problem::Io(error).at(&self.path))?;

        self.remove_spare_key();
        let outcome = work();
        self.remove_spare_key();
        outcome.map_err(|problem| problem.at(&self.path))
    }

    /// Makes the store's folder private, and keeps other writers out until the result is dropped.
    fn lock_folder(&self) -> io::Result<File> {
        let folder = self.path.with_file_name("");
        disk::private_folder(&folder)?;
        disk::lock(&folder)
    }

    /// Runs `work` on the store's file, or returns `None` if there is none.
    fn with_envelope<T>(
        &self,
        work: impl FnOnce(&Envelope) -> Result<T, Problem>,
    ) -> Result<Option<T>, Problem> {
        let Some(file) = read_file(&self.path)? else {
            return Ok(None);
        };
        work(&Envelope::parse(&file)?).map(Some)
    }

    fn read(&self) -> Result<Option<Opened>, Problem> {
        self.with_envelope(|envelope| match envelope.header.keeper {
            Keeper::File => self.open_with_key_file(envelope),
            Keeper::Keychain | Keeper::Passphrase => self.open_with_cached_key(envelope),
        })
    }

    fn write(&self, opened: &Opened) -> Result<(), Problem> {
        let file = opened.header.seal(&opened.key, &opened.contents)?;
        disk::write_private(&self.path, &file)?;
        debug!("wrote the store", path = self.path);
        Ok(())
    }
}

/// Reads a store or a key file, or returns `None` if it does not exist.
fn read_file(path: &Path) -> Result<Option<Zeroizing<Vec<u8>>>, Problem> {
    let metadata = match path.metadata() {
        Ok(metadata) => metadata,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(error.into()),
    };
    if !metadata.is_file() || metadata.len() > LARGEST_FILE as u64 {
        debug!(
            "a file of the store is too large, or not a regular file",
            path = path
        );
        return Err(Problem::Damaged);
    }

    // With a byte to spare the buffer never grows, which would leave a copy that is not wiped.
    let mut bytes = Zeroizing::new(Vec::with_capacity(metadata.len() as usize + 1));
    File::open(path)?.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}
