//! Decrypts dotenvx's values.
//!
//! Its own program is never run, because that would run any `$(…)` in the file.
//!
//! A ciphertext is a one-time secp256k1 key, a nonce, a tag, and the value under AES-256-GCM. The
//! cipher's key is HKDF-SHA256 of the one-time key and the shared point, both uncompressed.

use std::collections::HashMap;

use aes_gcm::aead::consts::U16;
use aes_gcm::aead::{Aead, KeyInit};
use aes_gcm::aes::Aes256;
use aes_gcm::{AesGcm, Nonce};
use data_encoding::{BASE64, HEXLOWER_PERMISSIVE};
use hkdf::Hkdf;
use hushgate_core::Secret;
use hushgate_core::managed::DOTENVX_PREFIX;
use hushgate_platform::debug;
use k256::elliptic_curve::sec1::ToSec1Point;
use k256::{PublicKey, SecretKey};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::memory::{Memory, Record, RecordKind, Shelf};
use crate::Context;

/// The file beside an env file that has its private key.
pub const KEYS_FILE: &str = ".env.keys";

/// How the name of a private key starts. The stage follows, as in `…_PRODUCTION`.
const PRIVATE_KEY: &str = "DOTENV_PRIVATE_KEY";

const POINT_LENGTH: usize = 65;
const NONCE_LENGTH: usize = 16;
const TAG_LENGTH: usize = 16;
const PRIVATE_KEY_LENGTH: usize = 32;

/// Bounds how many private keys are tried on one file.
const MOST_KEYS: usize = 32;

/// Bounds the elliptic-curve work of one process, to about a second.
const MOST_ATTEMPTS: usize = 10_000;

/// The private keys that may open one file. The one that last did is first.
#[derive(Default)]
pub struct PrivateKeys {
    keys: Vec<Secret>,
    /// Sums up the keys, so that a remembered outcome counts only for the same ones.
    digest: Sha256,
}

impl PrivateKeys {
    /// Adds the keys in `value`, if `name` is that of a private key. Commas separate several.
    pub fn add(&mut self, name: &str, value: &[u8]) {
        if !name.starts_with(PRIVATE_KEY) {
            return;
        }
        for hex in value.split(|&byte| byte == b',') {
            if let Ok(key) = HEXLOWER_PERMISSIVE.decode(hex.trim_ascii())
                && key.len() == PRIVATE_KEY_LENGTH
                && self.keys.len() < MOST_KEYS
            {
                self.digest.update(&key);
                self.keys.push(Secret::new(key));
            }
        }
    }
}

/// Decrypts values, and remembers the outcomes so that the next hook has no such work to do.
#[derive(Clone, Default)]
pub struct Opener {
    /// What earlier processes have found, by label. It is read when it is first needed.
    known: Option<HashMap<Vec<u8>, Record>>,
    /// What this process has found, and not saved yet.
    new: Vec<Record>,
    attempts: usize,
}

impl Opener {
    /// Returns the value in `ciphertext`, if one of the `keys` opens it.
    pub fn open(
        &mut self,
        context: &Context,
        keys: &mut PrivateKeys,
        ciphertext: &[u8],
    ) -> Option<Secret> {
        if keys.keys.is_empty() {
            return None;
        }
        let label = keys.digest.clone().chain_update(ciphertext).finalize();
        let known = self.known.get_or_insert_with(|| recall(context));
        if let Some(record) = known.get(label.as_slice()) {
            return (record.kind != RecordKind::Unopened).then(|| record.value.clone());
        }
        if self.attempts >= MOST_ATTEMPTS {
            debug!("left a dotenvx value closed, because there are too many");
            return None;
        }

        let value = self.try_keys(keys, ciphertext);
        let record = match &value {
            Some(value) => Record::new(&label, RecordKind::Written, value.expose()),
            None => Record::new(&label, RecordKind::Unopened, b""),
        };
        self.new.push(record.clone());
        self.known.as_mut()?.insert(label.to_vec(), record);
        value
    }

    /// Remembers what has been found. A failure only costs the next process time.
    pub fn save(&mut self, context: &Context) {
        let records = std::mem::take(&mut self.new);
        if !records.is_empty()
            && let Err(error) = Memory::of(context).add(Shelf::Decrypted, records)
        {
            debug!("cannot remember dotenvx's values", cause = error);
        }
    }

    fn try_keys(&mut self, keys: &mut PrivateKeys, ciphertext: &[u8]) -> Option<Secret> {
        let encoded = ciphertext.strip_prefix(DOTENVX_PREFIX.as_bytes())?;
        let sealed = BASE64.decode(encoded).ok()?;
        for position in 0..keys.keys.len() {
            self.attempts += 1;
            if let Some(value) = decrypt(&keys.keys[position], &sealed) {
                keys.keys.swap(0, position);
                return Some(value);
            }
        }
        None
    }
}

fn recall(context: &Context) -> HashMap<Vec<u8>, Record> {
    let mut known = HashMap::new();
    for record in Memory::of(context).recall(Shelf::Decrypted) {
        known.insert(record.label.clone(), record);
    }
    known
}

fn decrypt(private_key: &Secret, sealed: &[u8]) -> Option<Secret> {
    let (one_time_key, rest) = sealed.split_at_checked(POINT_LENGTH)?;
    let (nonce, rest) = rest.split_first_chunk::<NONCE_LENGTH>()?;
    let (tag, encrypted) = rest.split_at_checked(TAG_LENGTH)?;

    let private_key = SecretKey::from_slice(private_key.expose()).ok()?;
    let point = PublicKey::from_sec1_bytes(one_time_key).ok()?;
    let shared = (point.to_projective() * *private_key.to_nonzero_scalar()).to_affine();
    let material = Zeroizing::new([one_time_key, shared.to_sec1_point(false).as_bytes()].concat());

    let mut key = Zeroizing::new([0; 32]);
    let derivation = Hkdf::<Sha256>::new(None, &material);
    derivation.expand(&[], key.as_mut()).ok()?;

    let cipher = AesGcm::<Aes256, U16>::new_from_slice(key.as_ref()).ok()?;
    let message = [encrypted, tag].concat();
    let value = cipher.decrypt(&Nonce::from(*nonce), message.as_slice());
    value.ok().map(Secret::new)
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::testing::Scratch;

    /// `plainAvalue`, as dotenvx 2.38 encrypted it for [`private_key`].
    pub(crate) const CIPHERTEXT: &str = "\
        encrypted:BMLhr1MnL24FQYqF5OeSWNwknDNpVu2IEXgNsC3vEQyv80MMiRKkeLtxCtKMX/dGcoxepW\
        jvqxn+EILeGgJg1DDTgeCtcjc36+5/REyxnIRhBPu68azhlyfHjI+JUAk4253HMlOIdcUMN+yt";

    pub(crate) fn private_key() -> String {
        crate::files::digest(b"dotenvx")
    }

    fn keys(text: &str) -> PrivateKeys {
        let mut keys = PrivateKeys::default();
        keys.add("DOTENV_PRIVATE_KEY_CI", text.as_bytes());
        keys
    }

    #[test]
    fn a_value_is_decrypted_once_and_only_with_its_key() {
        let context = &Scratch::new().context;
        let wrong = "ab".repeat(32);
        let both = format!("{wrong}, {}", private_key());

        for expected_attempts in [3, 0] {
            let mut opener = Opener::default();
            let opened = opener.open(context, &mut keys(&both), CIPHERTEXT.as_bytes());
            assert_eq!(opened.unwrap().expose(), b"plainAvalue");
            let closed = opener.open(context, &mut keys(&wrong), CIPHERTEXT.as_bytes());
            assert!(closed.is_none());

            assert_eq!(opener.attempts, expected_attempts);
            opener.save(context);
        }
    }

    #[test]
    fn a_ciphertext_that_is_cut_or_changed_gives_nothing() {
        let key = &keys(&private_key()).keys[0];
        let encoded = &CIPHERTEXT.as_bytes()[DOTENVX_PREFIX.len()..];
        let sealed = BASE64.decode(encoded).unwrap();

        for at in [0, 1, 64, 65, 81, 97, sealed.len() - 1] {
            let mut changed = sealed.clone();
            changed[at] ^= 1;
            assert!(decrypt(key, &changed).is_none(), "{at}");
            assert!(decrypt(key, &sealed[..at]).is_none(), "{at}");
        }
    }
}
