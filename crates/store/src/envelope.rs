//! Reads and writes format 1 of a store or a backup.
//!
//! ```text
//! {"hushgate_store":1,"keeper":"file","id":"…"}\n   the header
//! 24 bytes                                          the nonce
//! any number of bytes                               the contents, under XChaCha20-Poly1305
//! 32 bytes                                          a SHA-256 of all the above
//! ```
//!
//! The cipher authenticates the header too. The hash only tells a damaged file from a wrong key.

use std::io;

use chacha20poly1305::aead::{Aead, Payload};
use hushgate_platform::debug;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::key::{self, StoreKey};
use crate::{Contents, Problem};

/// The bytes with which every version of the format starts.
pub const FILE_START: &[u8] = br#"{"hushgate_store":"#;

/// The most bytes that a file may have.
pub const LARGEST_FILE: usize = 8 << 20;

const VERSION: u64 = 1;
const MOST_SECRETS: usize = 5000;
const NONCE_LENGTH: usize = 24;
const HASH_LENGTH: usize = 32;

/// The place that a store's key comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Keeper {
    /// The system's keychain holds the key.
    Keychain,
    /// A private file in the key folder holds the key.
    File,
    /// The key is derived from a passphrase.
    Passphrase,
}

impl Keeper {
    /// Returns a fixed word for the log.
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Keychain => "keychain",
            Self::File => "file",
            Self::Passphrase => "passphrase",
        }
    }
}

/// The first line of a file, which tells how to get its key. It is not encrypted.
#[derive(Clone, Deserialize, Serialize)]
pub struct Header {
    #[serde(rename = "hushgate_store")]
    version: u64,
    /// The place that the key comes from.
    pub keeper: Keeper,
    /// The name of the key, which also salts a passphrase.
    pub id: String,
}

impl Header {
    /// Makes the header for a new key.
    pub fn new(keeper: Keeper) -> Result<Self, Problem> {
        Ok(Self {
            version: VERSION,
            keeper,
            id: key::new_id()?,
        })
    }

    /// Returns a whole file that holds `contents`, encrypted under a new nonce.
    pub fn seal(&self, key: &StoreKey, contents: &Contents) -> Result<Vec<u8>, Problem> {
        let header_line = serde_json::to_vec(self).map_err(io::Error::from)?;
        let nonce = key::random_bytes::<NONCE_LENGTH>()?;
        let plaintext = contents.to_json().map_err(io::Error::from)?;

        let payload = Payload {
            msg: &plaintext,
            aad: &header_line,
        };
        // The cipher fails only for a text that is too long.
        let Ok(ciphertext) = key.cipher().encrypt(&nonce.into(), payload) else {
            return Err(Problem::TooLarge);
        };

        let mut file = [&header_line[..], b"\n", &nonce, &ciphertext].concat();
        file.extend(Sha256::digest(&file));
        if file.len() > LARGEST_FILE || contents.iter().count() > MOST_SECRETS {
            return Err(Problem::TooLarge);
        }
        Ok(file)
    }
}

/// A file that is whole and of a known version, but has not been decrypted.
pub struct Envelope<'f> {
    /// The file's header. Only [`Self::open`] proves that it is genuine.
    pub header: Header,
    header_line: &'f [u8],
    nonce: [u8; NONCE_LENGTH],
    ciphertext: &'f [u8],
}

impl<'f> Envelope<'f> {
    /// Splits `file` into its parts, and checks its version and its hash.
    pub fn parse(file: &'f [u8]) -> Result<Self, Problem> {
        let header_line = file.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let Ok(fields) = serde_json::from_slice::<Value>(header_line) else {
            return Err(damaged("its first line is not JSON"));
        };

        // The version comes first, because a newer format may lay out the rest in another way.
        let version = fields["hushgate_store"].as_u64();
        if version.is_some_and(|version| version > VERSION) {
            return Err(Problem::Newer);
        }

        let Some((hashed, hash)) = file.split_last_chunk::<HASH_LENGTH>() else {
            return Err(damaged("it is too short for a hash"));
        };
        let after_header = hashed.get(header_line.len() + 1..).unwrap_or_default();
        let Some((&nonce, ciphertext)) = after_header.split_first_chunk() else {
            return Err(damaged("it is too short for a nonce"));
        };
        let Ok(header) = serde_json::from_value::<Header>(fields) else {
            return Err(damaged("its header has a missing or wrong field"));
        };

        if !key::is_id(&header.id) {
            return Err(damaged("its header names no key"));
        }
        if Sha256::digest(hashed)[..] != hash[..] {
            return Err(damaged("its hash does not match"));
        }
        Ok(Self {
            header,
            header_line,
            nonce,
            ciphertext,
        })
    }

    /// Decrypts the contents, and so proves that neither they nor the header were changed.
    pub fn open(&self, key: &StoreKey) -> Result<Contents, Problem> {
        let payload = Payload {
            msg: self.ciphertext,
            aad: self.header_line,
        };
        let Ok(plaintext) = key.cipher().decrypt(&self.nonce.into(), payload) else {
            return Err(Problem::WrongKey);
        };

        Contents::from_json(&Zeroizing::new(plaintext))
            .ok_or_else(|| damaged("it decrypts to something other than valid secrets"))
    }
}

/// Logs what is wrong with a file, since its user is told only that it is damaged.
fn damaged(reason: &'static str) -> Problem {
    debug!("a store or a backup is damaged", reason = reason);
    Problem::Damaged
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{contents, slot};

    fn sealed(key: &StoreKey) -> Vec<u8> {
        let header = Header::new(Keeper::File).unwrap();
        header.seal(key, &contents("K=made-up-value")).unwrap()
    }

    fn open(file: &[u8], key: &StoreKey) -> Result<Contents, Problem> {
        Envelope::parse(file)?.open(key)
    }

    /// Gives a changed file the hash that fits it.
    fn rehashed(mut file: Vec<u8>) -> Vec<u8> {
        file.truncate(file.len() - HASH_LENGTH);
        file.extend(Sha256::digest(&file));
        file
    }

    #[test]
    fn a_file_has_the_layout_of_format_1() {
        let key = StoreKey::random().unwrap();
        let file = sealed(&key);
        let id = Envelope::parse(&file).unwrap().header.id;
        let line = format!("{{\"hushgate_store\":1,\"keeper\":\"file\",\"id\":\"{id}\"}}\n");
        let plaintext = r#"{"secrets":[{"scope":"","key":"K","value":"made-up-value"}]}"#;

        assert!(file.starts_with(line.as_bytes()) && file.starts_with(FILE_START));
        assert_eq!(file.len(), line.len() + 24 + plaintext.len() + 16 + 32);
        assert!(!String::from_utf8_lossy(&file).contains("made-up-value"));
        let opened = open(&file, &key).unwrap();
        assert_eq!(opened.value(&slot("", "K")), Some("made-up-value"));
    }

    #[test]
    fn no_two_writes_share_a_nonce() {
        let key = StoreKey::random().unwrap();
        let first = Envelope::parse(&sealed(&key)).unwrap().nonce;

        assert_ne!(Envelope::parse(&sealed(&key)).unwrap().nonce, first);
    }

    #[test]
    fn a_file_that_is_cut_or_changed_anywhere_is_damaged() {
        let key = StoreKey::random().unwrap();
        let file = sealed(&key);

        for position in 0..file.len() {
            let mut changed = file.clone();
            changed[position] ^= 1;
            assert!(matches!(open(&changed, &key), Err(Problem::Damaged)));
            assert!(matches!(
                open(&file[..position], &key),
                Err(Problem::Damaged)
            ));
        }
    }

    #[test]
    fn another_key_is_told_from_damage() {
        let file = sealed(&StoreKey::random().unwrap());
        let outcome = open(&file, &StoreKey::random().unwrap());

        assert!(matches!(outcome, Err(Problem::WrongKey)));
    }

    #[test]
    fn the_header_is_authenticated() {
        let key = StoreKey::random().unwrap();
        let mut file = sealed(&key);
        file.insert(1, b' ');

        assert!(matches!(
            open(&rehashed(file), &key),
            Err(Problem::WrongKey)
        ));
    }

    #[test]
    fn a_header_cannot_name_a_file_outside_the_key_folder() {
        let mut header = Header::new(Keeper::File).unwrap();
        header.id.replace_range(..3, "../");
        let file = header.seal(&StoreKey::blank(), &Contents::default());

        assert!(matches!(
            Envelope::parse(&file.unwrap()),
            Err(Problem::Damaged)
        ));
    }

    #[test]
    fn a_newer_version_is_known_by_its_first_line() {
        let outcome = Envelope::parse(b"{\"hushgate_store\":2}\n");

        assert!(matches!(outcome, Err(Problem::Newer)));
    }

    #[test]
    fn the_number_of_secrets_is_limited() {
        let header = Header::new(Keeper::File).unwrap();
        let key = StoreKey::blank();
        let lines: Vec<_> = (0..=MOST_SECRETS).map(|n| format!("K{n}=\n")).collect();

        assert!(header.seal(&key, &contents(&lines[1..].concat())).is_ok());
        let outcome = header.seal(&key, &contents(&lines.concat()));
        assert!(matches!(outcome, Err(Problem::TooLarge)));
    }
}
