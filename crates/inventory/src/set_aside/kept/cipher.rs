//! Encrypts and decrypts the files of kept values.
//!
//! Format 1 is a line of JSON, a nonce, and a [`Record`] as JSON under XChaCha20-Poly1305. The line
//! is authenticated too.

use std::io;
use std::path::Path;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use data_encoding::HEXLOWER;
use hushgate_platform::log::debug;
use zeroize::Zeroizing;

use super::Record;
use crate::Error;
use crate::files::{self, Content};

/// The first line of a file in this format.
const FIRST_LINE: &[u8] = b"{\"hushgate_kept\":1}\n";

/// The start of the first line in any format.
const ANY_FORMAT: &[u8] = b"{\"hushgate_kept\":";

const NONCE_LENGTH: usize = 24;
const KEY_LENGTH: usize = 32;

/// Why a kept file does not open.
#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// It is in a later format.
    Newer,
    /// It is damaged, or was written with another key.
    Damaged,
}

/// The key of all kept files.
pub struct Cipher(XChaCha20Poly1305);

impl Cipher {
    /// Reads the key at `path`, and makes it if there is none.
    pub fn open(path: &Path) -> Result<Self, Error> {
        if !path.exists() {
            create_key(path)?;
        }

        if let Content::Bytes(text) = files::read(path)?
            && let Ok(key) = HEXLOWER.decode(text.trim_ascii()).map(Zeroizing::new)
            && let Ok(cipher) = XChaCha20Poly1305::new_from_slice(&key)
        {
            return Ok(Self(cipher));
        }
        Err(Error::unusable(
            path,
            "damaged; restore it from a backup, or delete it and give up the kept values",
        ))
    }

    /// Returns the bytes of the file that holds `record`.
    pub fn encrypt(&self, record: &Record) -> io::Result<Vec<u8>> {
        let mut nonce = [0; NONCE_LENGTH];
        getrandom::fill(&mut nonce)?;

        let json = Zeroizing::new(serde_json::to_vec(record)?);
        let encrypted = self
            .0
            .encrypt(&nonce.into(), with_first_line(&json))
            .map_err(|_| io::ErrorKind::FileTooLarge)?;
        Ok([FIRST_LINE, &nonce, &encrypted].concat())
    }

    /// Returns the record in the bytes of a `file`.
    pub fn decrypt(&self, file: &[u8]) -> Result<Record, Unreadable> {
        let rest = match file.strip_prefix(FIRST_LINE) {
            Some(rest) => rest,
            None if file.starts_with(ANY_FORMAT) => return Err(Unreadable::Newer),
            None => return Err(Unreadable::Damaged),
        };
        let Some((&nonce, encrypted)) = rest.split_first_chunk::<NONCE_LENGTH>() else {
            return Err(Unreadable::Damaged);
        };

        let decrypted = self.0.decrypt(&nonce.into(), with_first_line(encrypted));
        let Ok(json) = decrypted.map(Zeroizing::new) else {
            debug!("a record of kept values was changed, or is under another key");
            return Err(Unreadable::Damaged);
        };
        match serde_json::from_slice::<Record>(&json) {
            Ok(record) if record.is_consistent() => Ok(record),
            _ => {
                debug!("a record of kept values decrypts, but makes no sense");
                Err(Unreadable::Damaged)
            }
        }
    }
}

/// Pairs `message` with the first line, which is authenticated but not encrypted.
fn with_first_line(message: &[u8]) -> Payload<'_, 'static> {
    Payload {
        msg: message,
        aad: FIRST_LINE,
    }
}

/// Saves a new key at `path`, unless another process has saved one first.
fn create_key(path: &Path) -> Result<(), Error> {
    let _lock = files::lock_folder_of(path)?;
    if path.exists() {
        return Ok(());
    }

    let mut key = Zeroizing::new([0; KEY_LENGTH]);
    getrandom::fill(&mut *key).map_err(|error| Error::io(path)(error.into()))?;
    let text = Zeroizing::new(HEXLOWER.encode(&*key));

    // People keep their config folder in git.
    files::write_atomic(&path.with_file_name(".gitignore"), b"*\n", files::PRIVATE)?;
    files::write_atomic(path, text.as_bytes(), files::PRIVATE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_file_of_this_version_and_key_opens() {
        let folder = tempfile::tempdir().unwrap();
        let cipher = Cipher::open(&folder.path().join("one")).unwrap();
        let other = Cipher::open(&folder.path().join("other")).unwrap();
        let source = Path::new("/p/.env");
        let file = cipher.encrypt(&Record::new(source)).unwrap();

        assert_eq!(cipher.decrypt(&file).unwrap().path(), source);
        assert_eq!(other.decrypt(&file).err(), Some(Unreadable::Damaged));
        assert_eq!(
            cipher.decrypt(&file[..file.len() - 1]).err(),
            Some(Unreadable::Damaged)
        );
        assert_eq!(
            cipher.decrypt(b"{\"hushgate_kept\":2}\n").err(),
            Some(Unreadable::Newer)
        );
    }

    #[test]
    fn a_damaged_key_is_an_error_and_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        std::fs::write(&path, "abcd").unwrap();

        assert!(Cipher::open(&path).is_err());
        assert_eq!(std::fs::read(path).unwrap(), b"abcd");
    }
}
