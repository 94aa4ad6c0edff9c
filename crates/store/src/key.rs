//! Makes the key that encrypts a store, and the id that names it.

use std::io;

use argon2::{Algorithm, Argon2, Params, Version};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use data_encoding::HEXLOWER;
use hushgate_core::Secret;
use zeroize::Zeroizing;

use crate::Problem;

/// The number of bytes in a key.
pub const KEY_LENGTH: usize = 32;

/// The number of random bytes in a key's id, which is written in hex.
const ID_BYTES: usize = 16;

// The cost of Argon2id that RFC 9106 recommends. It is a part of the format.
const ARGON_MEMORY_KIB: u32 = 64 << 10;
const ARGON_PASSES: u32 = 3;
const ARGON_LANES: u32 = 4;

/// The key of a store or a backup. It is wiped when it is dropped.
pub struct StoreKey(Zeroizing<[u8; KEY_LENGTH]>);

impl StoreKey {
    /// Makes a key of zeros, to be filled through [`Self::bytes_mut`].
    pub fn blank() -> Self {
        Self(Zeroizing::new([0; KEY_LENGTH]))
    }

    /// Makes a new key from the system's random numbers.
    pub fn random() -> Result<Self, Problem> {
        Ok(Self(Zeroizing::new(random_bytes()?)))
    }

    /// Derives a key from `passphrase` with Argon2id. The key's `id` is the salt.
    pub fn of_passphrase(passphrase: &Secret, id: &str) -> Result<Self, Problem> {
        let cost =
            Params::new(ARGON_MEMORY_KIB, ARGON_PASSES, ARGON_LANES, None).map_err(as_io_error)?;

        let mut key = Self::blank();
        Argon2::new(Algorithm::Argon2id, Version::V0x13, cost)
            .hash_password_into(passphrase.expose(), id.as_bytes(), key.bytes_mut())
            .map_err(as_io_error)?;
        Ok(key)
    }

    /// Reads a key as a key file or the keychain has it. White space around it is ignored.
    pub fn from_hex(text: &[u8]) -> Result<Self, Problem> {
        let Ok(bytes) = HEXLOWER.decode(text.trim_ascii()).map(Zeroizing::new) else {
            return Err(Problem::WrongKey);
        };
        if bytes.len() != KEY_LENGTH {
            return Err(Problem::WrongKey);
        }

        let mut key = Self::blank();
        key.bytes_mut().copy_from_slice(&bytes);
        Ok(key)
    }

    /// Returns the key as a key file or the keychain has it.
    pub fn to_hex(&self) -> Secret {
        Secret::new(HEXLOWER.encode(self.expose()))
    }

    /// Returns the key itself.
    pub fn expose(&self) -> &[u8; KEY_LENGTH] {
        &self.0
    }

    /// Returns the key's memory, so that it can be read into place with no copy left behind.
    pub fn bytes_mut(&mut self) -> &mut [u8; KEY_LENGTH] {
        &mut self.0
    }

    /// Returns the cipher that encrypts and decrypts with this key.
    pub fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(self.expose().into())
    }
}

/// Makes an id for a new key.
pub fn new_id() -> Result<String, Problem> {
    Ok(HEXLOWER.encode(&random_bytes::<ID_BYTES>()?))
}

/// Returns whether `text` can name a key, and so is safe as a file's name.
pub fn is_id(text: &str) -> bool {
    text.len() == 2 * ID_BYTES && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Returns bytes from the system's source of random numbers.
pub fn random_bytes<const N: usize>() -> Result<[u8; N], Problem> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(bytes)
}

fn as_io_error(error: argon2::Error) -> io::Error {
    io::Error::other(error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_file_may_end_with_a_line_break() {
        let key = StoreKey::random().unwrap();
        let file = [key.to_hex().expose(), b"\r\n"].concat();

        assert_eq!(StoreKey::from_hex(&file).unwrap().expose(), key.expose());
    }

    #[test]
    fn text_of_another_length_or_alphabet_is_a_wrong_key() {
        for text in [
            String::new(),
            "ab".repeat(31),
            "ab".repeat(33),
            "zz".repeat(32),
        ] {
            let outcome = StoreKey::from_hex(text.as_bytes());
            assert!(matches!(outcome, Err(Problem::WrongKey)));
        }
    }

    #[test]
    fn an_id_cannot_leave_the_key_folder() {
        assert!(is_id(&new_id().unwrap()));
        assert!(!is_id(&format!("../{}", "a".repeat(29))));
        assert!(!is_id(""));
    }
}
