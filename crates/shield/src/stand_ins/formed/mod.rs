//! Makes the stand-ins that keep more of a value's form than its *plain* stand-in does.
//!
//! The plain one, from [`hushgate_redact::stand_in::make`], is what covers and sealed files have,
//! and what every value had in the first releases. A *formed* one takes its place in the shield's
//! view of a source or a variable, where programs parse it. Both carry a mark.
//!
//! | Module | Values |
//! |---|---|
//! | `keys` | Private keys, in any container |
//! | `encoded` | The base64 of a PEM file or of a service account's JSON |
//! | `tokens` | Base64 of an unusual layout, and tokens that SDKs take apart |
//!
//! A formed stand-in depends only on the user's key and on the value as it is written. People's
//! files hold them, so the result must never change. The tests pin it.

mod encoded;
mod keys;
mod lines;
#[cfg(test)]
mod tests;
mod tokens;

use std::path::Path;

pub(super) use self::encoded::is_encoded_key;
use self::keys::KeyMaker;
pub(super) use self::tokens::secret_of_bot;
use super::state::Salt;

/// Makes the formed stand-ins of one user.
pub(super) struct Former {
    salt: Salt,
    keys: KeyMaker,
}

impl Former {
    /// Makes a former that may save the results of slow searches in `folder`.
    pub(super) fn new(salt: Salt, folder: &Path) -> Self {
        Self {
            keys: KeyMaker::new(salt.clone(), folder.join("primes")),
            salt,
        }
    }

    /// Returns the stand-in of `secret`, if that is a private key or the base64 of a file with one.
    pub(super) fn key_for(&self, secret: &[u8]) -> Option<String> {
        let key = self.keys.stand_in_for(secret);
        key.or_else(|| encoded::stand_in_for(self, secret))
    }

    /// Returns the stand-in of a `secret` that is no key, unless the plain one keeps its form.
    pub(super) fn token_for(&self, secret: &[u8]) -> Option<String> {
        tokens::stand_in_for(&self.salt, secret)
    }
}
