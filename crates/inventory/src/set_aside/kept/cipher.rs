//! Format 1 of a kept file: a line of JSON, a nonce, and a [`Record`] as JSON under XChaCha20-Poly1305.
//!
//! The line is authenticated too.

use std::io;
use std::path::Path;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use data_encoding::HEXLOWER;
use zeroize::Zeroizing;

use super::Record;
use crate::Error;
use crate::files::{self, Content};

const FIRST_LINE: &[u8] = b"{\"hushgate_kept\":1}\n";
const START: &[u8] = b"{\"hushgate_kept\":";
const NONCE: usize = 24;

/// Why a kept file does not open.
#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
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
        let key = match files::read(path)? {
            Content::Bytes(text) => HEXLOWER.decode(text.trim_ascii()).ok().map(Zeroizing::new),
            Content::Pipe | Content::Absent => None,
        };
        match key.and_then(|key| XChaCha20Poly1305::new_from_slice(&key).ok()) {
            Some(cipher) => Ok(Self(cipher)),
            None => Err(Error::Unusable {
                path: path.to_owned(),
                reason:
                    "damaged; restore it from a backup, or delete it and give up the kept values"
                        .to_owned(),
            }),
        }
    }

    /// Returns the file that holds `record`.
    pub fn encrypt(&self, record: &Record) -> io::Result<Vec<u8>> {
        let mut nonce = [0; NONCE];
        getrandom::fill(&mut nonce)?;
        let json = Zeroizing::new(serde_json::to_vec(record)?);
        let encrypted = self.0.encrypt(
            &nonce.into(),
            Payload {
                msg: &json,
                aad: FIRST_LINE,
            },
        );
        let encrypted = encrypted.map_err(|_| io::ErrorKind::FileTooLarge)?;
        Ok([FIRST_LINE, &nonce, &encrypted].concat())
    }

    /// Returns the record in `file`.
    pub fn decrypt(&self, file: &[u8]) -> Result<Record, Unreadable> {
        let Some(rest) = file.strip_prefix(FIRST_LINE) else {
            return Err(if file.starts_with(START) {
                Unreadable::Newer
            } else {
                Unreadable::Damaged
            });
        };
        let (&nonce, encrypted) = rest
            .split_first_chunk::<NONCE>()
            .ok_or(Unreadable::Damaged)?;
        let json = self.0.decrypt(
            &nonce.into(),
            Payload {
                msg: encrypted,
                aad: FIRST_LINE,
            },
        );
        let json = Zeroizing::new(json.map_err(|_| Unreadable::Damaged)?);
        serde_json::from_slice(&json)
            .ok()
            .filter(Record::is_consistent)
            .ok_or(Unreadable::Damaged)
    }
}

fn create_key(path: &Path) -> Result<(), Error> {
    let _lock = files::lock_folder_of(path)?;
    if path.exists() {
        return Ok(());
    }
    let mut key = Zeroizing::new([0; 32]);
    getrandom::fill(&mut *key).map_err(|error| Error::io(path)(error.into()))?;
    // People keep their config folder in git.
    files::write_atomic(&path.with_file_name(".gitignore"), b"*\n", 0o600)?;
    files::write_atomic(
        path,
        Zeroizing::new(HEXLOWER.encode(&*key)).as_bytes(),
        0o600,
    )
}

#[test]
fn only_a_whole_file_of_this_version_and_key_opens() {
    let folder = tempfile::tempdir().unwrap();
    let cipher = Cipher::open(&folder.path().join("one")).unwrap();
    let other = Cipher::open(&folder.path().join("other")).unwrap();
    let file = cipher.encrypt(&Record::new(Path::new("/p/.env"))).unwrap();
    assert_eq!(
        cipher.decrypt(&file).ok().unwrap().path(),
        Path::new("/p/.env")
    );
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
