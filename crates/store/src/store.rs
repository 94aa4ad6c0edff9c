//! The store's file, and its key.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use hushgate_core::Secret;
use hushgate_platform::disk;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::cache::Cache;
use crate::envelope::{Envelope, Header, Key, LARGEST};
use crate::rekey::Rekey;
use crate::{Contents, Error, Keeper, Owner, Problem, keychain};

#[derive(Clone)]
pub struct Store {
    pub path: PathBuf,
    /// Apart from the data, so that a copy of one folder does not hold both.
    pub key_folder: PathBuf,
    pub runtime_folder: Option<PathBuf>,
}

pub struct Opened {
    pub contents: Contents,
    header: Header,
    key: Key,
}

impl Opened {
    /// As the key file has it, so that it can be masked.
    pub fn key(&self) -> Secret {
        self.key.to_hex()
    }

    /// Changes with `owner`'s secrets. It is keyed, so it tells nothing of them. Empty if there are none.
    pub fn fingerprint(&self, owner: &Owner) -> String {
        let mut hash = Sha256::new_with_prefix(&self.key.0[..]);
        for (slot, entry) in self.contents.of(owner) {
            for field in [&slot.scope.to_string(), &slot.key, entry.expose()] {
                hash.update(field);
                hash.update([0]);
            }
        }
        self.contents
            .of(owner)
            .next()
            .map(|_| HEXLOWER.encode(&hash.finalize()[..16]))
            .unwrap_or_default()
    }
}

pub enum Protection {
    Keychain,
    File,
    Passphrase(Secret),
}

impl Store {
    /// `None` if there is no store. It never asks or waits.
    pub fn open(&self) -> Result<Option<Opened>, Error> {
        // Without the lock, a new key may have come between reading the file and reading its key.
        self.read()
            .or_else(|_| self.read())
            .map_err(|problem| problem.at(&self.path))
    }

    /// Empty if there is no store.
    pub fn contents(&self) -> Result<Contents, Error> {
        Ok(self
            .open()?
            .map(|opened| opened.contents)
            .unwrap_or_default())
    }

    pub fn keeper(&self) -> Result<Option<Keeper>, Error> {
        self.with_envelope(|envelope| Ok(envelope.header.keeper))
            .map_err(|problem| problem.at(&self.path))
    }

    /// Gets the key from the keychain, or else from the `passphrase`, and keeps it for the login.
    pub fn unlock(&self, passphrase: Option<&Secret>) -> Result<(), Error> {
        let unlock = |envelope: Envelope| {
            let key = match (envelope.header.keeper, passphrase) {
                (Keeper::File, _) => return Ok(()),
                (Keeper::Keychain, _) => keychain::get(&envelope.header.id)?,
                (Keeper::Passphrase, passphrase) => {
                    Key::of_passphrase(passphrase.ok_or(Problem::Locked)?, &envelope.header)?
                }
            };
            envelope.open(&key)?;
            self.cache(&envelope.header)
                .put(&key)
                .map_err(Problem::NoCache)
        };
        self.with_envelope(unlock)
            .map(drop)
            .map_err(|problem| problem.at(&self.path))
    }

    /// Returns whether this login had the key.
    pub fn lock(&self) -> Result<bool, Error> {
        let cleared = self.with_envelope(|envelope| {
            let cache = self.cache(&envelope.header);
            Ok(cache.get().inspect(|_| cache.clear()).is_some())
        });
        cleared
            .map(Option::unwrap_or_default)
            .map_err(|problem| problem.at(&self.path))
    }

    /// Makes an empty store if there is none, with its key in the keychain or else in a file. Returns where.
    pub fn create(&self) -> Result<Option<Keeper>, Error> {
        self.exclusively(|| {
            if self.path.symlink_metadata().is_ok() {
                return Ok(None);
            }
            let (header, key) = self
                .new_key(&Protection::Keychain, None)
                .or_else(|_| self.new_key(&Protection::File, None))?;
            self.write(&Opened {
                contents: Contents::default(),
                header: header.clone(),
                key,
            })?;
            Ok(Some(header.keeper))
        })
    }

    /// Encrypts everything under a new key. The old one goes only once the new file is in place.
    pub fn protect(&self, protection: &Protection) -> Result<(), Error> {
        self.exclusively(|| {
            let (contents, old) = self
                .read()?
                .map(|old| (old.contents, Some(old.header)))
                .unwrap_or_default();
            let (header, key) = self.new_key(protection, old.as_ref())?;
            self.write(&Opened {
                contents,
                header,
                key,
            })?;
            let Some(old) = old else { return Ok(()) };
            self.cache(&old).clear();
            if old.keeper == Keeper::Keychain {
                let _ = keychain::remove(&old.id);
            }
            Ok(())
        })
    }

    /// Runs `work` on the newest contents while no other writer can, and saves them if it succeeds.
    pub fn change<T, E: From<Error>>(
        &self,
        work: impl FnOnce(&mut Contents) -> Result<T, E>,
    ) -> Result<T, E> {
        self.exclusively(|| {
            let mut opened = self
                .read()?
                .ok_or(std::io::Error::from(ErrorKind::NotFound))?;
            let outcome = work(&mut opened.contents);
            outcome.iter().try_for_each(|_| self.write(&opened))?;
            Ok(outcome)
        })?
    }

    fn exclusively<T>(&self, work: impl FnOnce() -> Result<T, Problem>) -> Result<T, Error> {
        let folder = self.path.with_file_name("");
        let lock = disk::private_folder(&folder).and_then(|()| disk::lock(&folder));
        let _held = lock.map_err(|error| Problem::from(error).at(&self.path))?;
        self.remove_spare_key();
        let outcome = work();
        self.remove_spare_key();
        outcome.map_err(|problem| problem.at(&self.path))
    }

    /// Ends a change of key, also one that was cut short, by removing the key file that it has made needless.
    fn remove_spare_key(&self) {
        let Some(rekey) = Rekey::read(&self.path) else {
            return;
        };
        // While the store does not open, nothing shows which key its owner will need.
        let Ok(current) = self.read() else { return };
        if let Some(spare) = rekey.spare(current.as_ref().map(|opened| opened.header.id.as_str())) {
            let _ = fs::remove_file(self.key_folder.join(spare));
        }
        disk::clear_litter(&self.key_folder);
        Rekey::remove(&self.path);
    }

    fn with_envelope<T>(
        &self,
        work: impl FnOnce(Envelope) -> Result<T, Problem>,
    ) -> Result<Option<T>, Problem> {
        read_file(&self.path)?
            .map(|file| work(Envelope::parse(&file)?))
            .transpose()
    }

    fn read(&self) -> Result<Option<Opened>, Problem> {
        self.with_envelope(|envelope| {
            let header = envelope.header.clone();
            if header.keeper != Keeper::File {
                let key = self.cache(&header).get().ok_or(Problem::Locked)?;
                // Unlocking again replaces a cached key that is no good.
                return Ok(Opened {
                    contents: envelope.open(&key).map_err(|_| Problem::Locked)?,
                    header,
                    key,
                });
            }
            let path = self.key_file(&header);
            let key = Key::from_hex(
                &read_file(&path)?.ok_or_else(|| Problem::NoKey(path.display().to_string()))?,
            )?;
            Ok(Opened {
                contents: envelope.open(&key)?,
                header,
                key,
            })
        })
    }

    fn write(
        &self,
        Opened {
            contents,
            header,
            key,
        }: &Opened,
    ) -> Result<(), Problem> {
        Ok(disk::write_private(
            &self.path,
            &header.seal(key, contents)?,
        )?)
    }

    /// Makes and keeps the key that is to take the place of the `old` one.
    fn new_key(
        &self,
        protection: &Protection,
        old: Option<&Header>,
    ) -> Result<(Header, Key), Problem> {
        let header = Header::new(match protection {
            Protection::Keychain => Keeper::Keychain,
            Protection::Passphrase(_) => Keeper::Passphrase,
            Protection::File => Keeper::File,
        })?;
        let key = match protection {
            Protection::Passphrase(passphrase) => Key::of_passphrase(passphrase, &header)?,
            Protection::Keychain | Protection::File => Key::random()?,
        };
        Rekey::new(old, &header).write(&self.path)?;
        match header.keeper {
            Keeper::Keychain => keychain::set(&header.id, &key)?,
            Keeper::Passphrase => {}
            Keeper::File => {
                disk::private_folder(&self.key_folder)?;
                // People keep their config folder in git.
                disk::write_private(&self.key_folder.join(".gitignore"), b"*\n")?;
                disk::write_private(&self.key_file(&header), key.to_hex().expose())?;
                return Ok((header, key));
            }
        }
        self.cache(&header).put(&key).map_err(Problem::NoCache)?;
        Ok((header, key))
    }

    fn key_file(&self, header: &Header) -> PathBuf {
        self.key_folder.join(&header.id)
    }

    fn cache(&self, header: &Header) -> Cache {
        Cache::new(self.runtime_folder.as_deref(), &header.id)
    }
}

fn read_file(path: &Path) -> Result<Option<Zeroizing<Vec<u8>>>, Problem> {
    let found = match path.metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        found => found?,
    };
    if !found.is_file() || found.len() > LARGEST as u64 {
        return Err(Problem::Damaged);
    }
    let mut bytes = Zeroizing::new(Vec::with_capacity(found.len() as usize + 1));
    File::open(path)?.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}
