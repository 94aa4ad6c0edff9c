//! Format 1 of a store or a backup: a line of JSON, a nonce, the XChaCha20-Poly1305 ciphertext, and a SHA-256.
//!
//! The line is authenticated too. The hash only tells a damaged file from a wrong key.

use argon2::{Algorithm, Argon2, Params, Version};
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use data_encoding::HEXLOWER;
use hushgate_core::Secret;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::{Contents, Problem};

const VERSION: u64 = 1;
pub const START: &[u8] = br#"{"hushgate_store":"#;
pub const LARGEST: usize = 8 << 20;
const MOST_SECRETS: usize = 5000;

/// Where the key comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Keeper {
    Keychain,
    File,
    Passphrase,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Header {
    #[serde(rename = "hushgate_store")]
    version: u64,
    pub keeper: Keeper,
    /// Names the key, and salts a passphrase.
    pub id: String,
}

#[derive(Clone)]
pub struct Key(pub Zeroizing<[u8; 32]>);

/// Whether `text` can name a key, and so is safe as a file's name.
pub fn is_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn random<const N: usize>() -> Result<[u8; N], Problem> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(std::io::Error::other)?;
    Ok(bytes)
}

impl Key {
    pub fn random() -> Result<Self, Problem> {
        Ok(Self(random()?.into()))
    }

    /// Argon2id with 64 MiB, 3 passes and 4 lanes, as RFC 9106 recommends.
    pub fn of_passphrase(passphrase: &Secret, header: &Header) -> Result<Self, Problem> {
        let mut key = Zeroizing::new([0; 32]);
        Params::new(64 << 10, 3, 4, None)
            .map(|cost| Argon2::new(Algorithm::Argon2id, Version::V0x13, cost))
            .and_then(|argon| {
                argon.hash_password_into(passphrase.expose(), header.id.as_bytes(), &mut *key)
            })
            .map_err(|error| std::io::Error::other(error.to_string()))?;
        Ok(Self(key))
    }

    pub fn from_hex(text: &[u8]) -> Result<Self, Problem> {
        let bytes = Zeroizing::new(
            HEXLOWER
                .decode(text.trim_ascii())
                .map_err(|_| Problem::WrongKey)?,
        );
        Ok(Self(Zeroizing::new(
            bytes[..].try_into().map_err(|_| Problem::WrongKey)?,
        )))
    }

    pub fn to_hex(&self) -> Secret {
        Secret::new(HEXLOWER.encode(&*self.0))
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new((&*self.0).into())
    }
}

impl Header {
    pub fn new(keeper: Keeper) -> Result<Self, Problem> {
        Ok(Self {
            version: VERSION,
            keeper,
            id: HEXLOWER.encode(&random::<16>()?),
        })
    }

    pub fn seal(&self, key: &Key, contents: &Contents) -> Result<Vec<u8>, Problem> {
        let (line, nonce) = (
            serde_json::to_vec(self).map_err(std::io::Error::from)?,
            random::<24>()?,
        );
        let plain = contents.to_json().map_err(std::io::Error::from)?;
        let sealed = key.cipher().encrypt(
            &nonce.into(),
            Payload {
                msg: &plain,
                aad: &line,
            },
        );
        let mut file = [
            &line[..],
            b"\n",
            &nonce,
            &sealed.map_err(|_| Problem::TooLarge)?,
        ]
        .concat();
        file.extend(Sha256::digest(&file));
        if file.len() > LARGEST || contents.iter().count() > MOST_SECRETS {
            Err(Problem::TooLarge)
        } else {
            Ok(file)
        }
    }
}

/// A file that is whole, and of a known version.
pub struct Envelope<'f> {
    pub header: Header,
    line: &'f [u8],
    nonce: [u8; 24],
    sealed: &'f [u8],
}

impl<'f> Envelope<'f> {
    pub fn parse(file: &'f [u8]) -> Result<Self, Problem> {
        let line = file.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let fields: serde_json::Value =
            serde_json::from_slice(line).map_err(|_| Problem::Damaged)?;
        if fields["hushgate_store"]
            .as_u64()
            .is_some_and(|version| version > VERSION)
        {
            return Err(Problem::Newer);
        }
        let whole = || {
            let (body, hash) = file.split_last_chunk::<32>()?;
            let (&nonce, sealed) = body.get(line.len() + 1..)?.split_first_chunk()?;
            let header: Header = serde_json::from_value(fields).ok()?;
            (is_id(&header.id) && Sha256::digest(body)[..] == hash[..]).then_some(Self {
                header,
                line,
                nonce,
                sealed,
            })
        };
        whole().ok_or(Problem::Damaged)
    }

    pub fn open(&self, key: &Key) -> Result<Contents, Problem> {
        let plain = key.cipher().decrypt(
            &self.nonce.into(),
            Payload {
                msg: self.sealed,
                aad: self.line,
            },
        );
        Contents::from_json(&Zeroizing::new(plain.map_err(|_| Problem::WrongKey)?))
            .ok_or(Problem::Damaged)
    }
}
