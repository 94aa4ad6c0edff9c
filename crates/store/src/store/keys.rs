//! Finds, makes and removes the key of a store.
//!
//! A key file is read on each use. A key from the keychain or a passphrase is read only from the
//! login's cache, so the store is locked until it has been put there.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use hushgate_core::Secret;
use hushgate_platform::{debug, disk};

use super::{Opened, Store, read_file};
use crate::cache::KeyCache;
use crate::envelope::{Envelope, Header};
use crate::key::StoreKey;
use crate::rekey::Rekey;
use crate::{Contents, Keeper, Problem, keychain};

/// The way in which a new key is to be kept.
pub enum Protection {
    /// The system's keychain holds a random key.
    Keychain,
    /// A private file holds a random key.
    File,
    /// The key is derived from this passphrase.
    Passphrase(Secret),
}

impl Protection {
    fn keeper(&self) -> Keeper {
        match self {
            Self::Keychain => Keeper::Keychain,
            Self::File => Keeper::File,
            Self::Passphrase(_) => Keeper::Passphrase,
        }
    }
}

impl Store {
    /// Decrypts a store whose key is in a file.
    pub(super) fn open_with_key_file(&self, envelope: &Envelope) -> Result<Opened, Problem> {
        let path = self.key_file(&envelope.header);
        let Some(hex) = read_file(&path)? else {
            debug!("the store's key file is missing", path = path);
            return Err(Problem::NoKey(path.display().to_string()));
        };
        debug!("read the store's key from its file", path = path);

        let key = StoreKey::from_hex(&hex)?;
        Ok(Opened {
            contents: envelope.open(&key)?,
            header: envelope.header.clone(),
            key,
        })
    }

    /// Decrypts a store with the key that this login has unlocked.
    pub(super) fn open_with_cached_key(&self, envelope: &Envelope) -> Result<Opened, Problem> {
        let header = envelope.header.clone();
        let Some(key) = self.cache(&header).get() else {
            debug!(
                "the store is locked, because this login has no unlocked key",
                keeper = header.keeper.word()
            );
            return Err(Problem::Locked);
        };

        match envelope.open(&key) {
            Ok(contents) => Ok(Opened {
                contents,
                header,
                key,
            }),
            // Unlocking again replaces a cached key that is no good.
            Err(problem) => {
                debug!(
                    "the store is locked, because the unlocked key does not open it",
                    problem = problem.summary()
                );
                Err(Problem::Locked)
            }
        }
    }

    /// Gets the key from its keeper, and caches it if it opens the store.
    pub(super) fn cache_key(
        &self,
        envelope: &Envelope,
        passphrase: Option<&Secret>,
    ) -> Result<(), Problem> {
        let header = &envelope.header;
        let key = match header.keeper {
            Keeper::File => return Ok(()),
            Keeper::Keychain => keychain::get(&header.id)?,
            Keeper::Passphrase => {
                let passphrase = passphrase.ok_or(Problem::Locked)?;
                StoreKey::of_passphrase(passphrase, &header.id)?
            }
        };

        envelope.open(&key)?;
        self.cache(header).put(&key).map_err(Problem::NoCache)?;
        debug!("unlocked the store", keeper = header.keeper.word());
        Ok(())
    }

    /// Removes the key from the cache, and returns whether it was there.
    pub(super) fn uncache_key(&self, header: &Header) -> bool {
        let cache = self.cache(header);
        let had_key = cache.get().is_some();
        if had_key {
            cache.clear();
        }
        had_key
    }

    /// Makes and keeps the key that is to take the place of the `old` one, and pairs it with
    /// `contents`. The caller writes the result.
    pub(super) fn under_new_key(
        &self,
        contents: Contents,
        protection: &Protection,
        old: Option<&Header>,
    ) -> Result<Opened, Problem> {
        let header = Header::new(protection.keeper())?;
        let key = match protection {
            Protection::Passphrase(passphrase) => StoreKey::of_passphrase(passphrase, &header.id)?,
            Protection::Keychain | Protection::File => StoreKey::random()?,
        };

        // The note comes first, so that no interruption leaves a key that nothing knows of.
        Rekey::new(old, &header).write(&self.path)?;
        match header.keeper {
            Keeper::File => self.write_key_file(&header, &key)?,
            Keeper::Keychain => {
                keychain::set(&header.id, &key)?;
                self.cache(&header).put(&key).map_err(Problem::NoCache)?;
            }
            Keeper::Passphrase => self.cache(&header).put(&key).map_err(Problem::NoCache)?,
        }
        debug!(
            "made a new key for the store",
            keeper = header.keeper.word()
        );

        Ok(Opened {
            contents,
            header,
            key,
        })
    }

    /// Removes a replaced key from the cache and the keychain.
    ///
    /// A key file is left to [`Self::remove_spare_key`].
    pub(super) fn retire_key(&self, old: &Header) {
        self.cache(old).clear();
        if old.keeper == Keeper::Keychain
            && let Err(problem) = keychain::remove(&old.id)
        {
            debug!(
                "the old key was not removed from the keychain",
                problem = problem.summary()
            );
        }
    }

    /// Ends a change of key, also one that was cut short, by removing the key file that it has made
    /// needless.
    pub(super) fn remove_spare_key(&self) {
        let Some(rekey) = Rekey::read(&self.path) else {
            return;
        };
        // While the store does not open, nothing shows which key its owner will need.
        let Ok(current) = self.read() else {
            debug!("kept both keys of a change, because the store does not open");
            return;
        };

        let current_id = current.as_ref().map(|opened| opened.header.id.as_str());
        if let Some(spare) = rekey.spare(current_id) {
            let path = self.key_folder.join(spare);
            match fs::remove_file(&path) {
                Ok(()) => debug!("removed a spare key file", path = path),
                // Only a key that is kept in a file has one.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => debug!("cannot remove a spare key file", path = path, cause = error),
            }
        }
        disk::clear_litter(&self.key_folder);
        Rekey::remove(&self.path);
    }

    fn write_key_file(&self, header: &Header, key: &StoreKey) -> Result<(), Problem> {
        disk::private_folder(&self.key_folder)?;
        // People keep their config folder in git.
        disk::write_private(&self.key_folder.join(".gitignore"), b"*\n")?;
        disk::write_private(&self.key_file(header), key.to_hex().expose())?;
        Ok(())
    }

    fn key_file(&self, header: &Header) -> PathBuf {
        self.key_folder.join(&header.id)
    }

    fn cache(&self, header: &Header) -> KeyCache {
        KeyCache::new(self.runtime_folder.as_deref(), &header.id)
    }
}
