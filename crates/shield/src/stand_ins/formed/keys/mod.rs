//! Makes a valid private key in the place of a real one, of the same kind and container.
//!
//! Security property: the real key gives only its [`Kind`] and the input of a keyed hash. No byte
//! of its numbers is copied. The key that is made is no secret from the agent, so its arithmetic
//! need not take constant time.

mod curves;
mod der;
mod kind;
mod openssh;
mod primes;
mod rsa;
mod writing;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use data_encoding::BASE64;
use hushgate_redact::stand_in::{self, KEY_MARK};
use memchr::memmem;
use ring::signature::{Ed25519KeyPair, KeyPair};
use zeroize::Zeroizing;

use self::curves::Curve;
use self::kind::{Algorithm, Container, Kind, RawAlgorithm};
use self::primes::PrimeFinder;
use self::rsa::RsaKey;
use self::writing::Key;
use super::lines::Unbroken;
use crate::stand_ins::state::Salt;

/// No private key has fewer digits of base64.
pub(super) const SHORTEST: usize = 64;
/// The mark leaves this many bytes at the start of a number, which keep it within its bounds.
const BEFORE_MARK: usize = 2;
const EC_FRAME: &[u8] = b"-----END EC PRIVATE KEY-----";

/// Makes the keys of one user.
pub(super) struct KeyMaker {
    salt: Salt,
    primes: PrimeFinder,
    /// The keys of this run, by seed.
    made: Mutex<HashMap<Vec<u8>, Vec<u8>>>,
}

impl KeyMaker {
    /// Makes a maker that notes in `folder` where it has found primes.
    pub(super) fn new(salt: Salt, folder: PathBuf) -> Self {
        Self {
            primes: PrimeFinder::new(salt.clone(), folder),
            salt,
            made: Mutex::default(),
        }
    }

    /// Returns the stand-in of `body`, if that is the base64 of a key that is not encrypted.
    ///
    /// The name of its curve may precede it, in a block of its own.
    pub(super) fn stand_in_for(&self, body: &[u8]) -> Option<String> {
        if body.len() < SHORTEST {
            return None;
        }
        let (parameters, body) = body.split_at(stand_in::after_parameters(body).unwrap_or(0));
        // The secret part of such a file may take in its last frame.
        let (body, frame) = body.split_at(body.strip_suffix(EC_FRAME).unwrap_or(body).len());
        let unbroken = Unbroken::of(body)?;
        let real = unbroken.decoded()?;
        let kind = Kind::of(&real)?;
        let labelled = Zeroizing::new([b"\0a private key\0", &real[..]].concat());
        let seed = Vec::from_iter(self.salt.noise(&labelled).take(32));

        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        if !made.contains_key(&seed) {
            made.insert(seed.clone(), self.make(kind, &seed)?);
        }
        let key = unbroken.encode_alike(made.get(&seed)?, bytes_in_line(kind));
        String::from_utf8([parameters, key.as_bytes(), frame].concat()).ok()
    }

    /// Returns the bytes of the key that `seed` gives.
    fn make(&self, kind: Kind, seed: &[u8]) -> Option<Vec<u8>> {
        let mut noise = self.salt.noise(seed);
        let key = match kind.algorithm {
            Algorithm::Rsa { bits } => {
                let modulus = rsa::rough_modulus(bits, &mut noise);
                let modulus = marked(kind, &modulus, |number| {
                    Some(Key::Rsa(RsaKey::sketch(number)))
                })?;
                Key::Rsa(RsaKey::near(&modulus, &mut noise, &self.primes)?)
            }
            Algorithm::Ec(curve) => {
                let scalar = marked(kind, &curve.scalar(&mut noise), |number| {
                    Some(ec_key(curve, number, vec![4; 1 + 2 * curve.length]))
                })?;
                ec_key(curve, &scalar, curve.public_point(&scalar)?)
            }
            Algorithm::Raw(algorithm) => {
                let secret = Vec::from_iter(noise.take(algorithm.length));
                let secret = marked(kind, &secret, |number| raw_key(kind, algorithm, number))?;
                raw_key(kind, algorithm, &secret)?
            }
        };
        let bytes = key.write(kind.container)?;
        shows_mark(kind, &bytes).then_some(bytes)
    }
}

/// Tells whether `bytes` are in a container of private keys, whether or not they are encrypted.
pub(super) fn is_in_container(bytes: &[u8]) -> bool {
    let mut rest = bytes;
    let is_der = der::take(&mut rest, der::SEQUENCE).is_some() && rest.is_empty();
    is_der || bytes.starts_with(b"openssh-key-v1")
}

fn ec_key(curve: &'static Curve, scalar: &[u8], point: Vec<u8>) -> Key {
    Key::Ec {
        curve,
        scalar: scalar.to_vec(),
        point,
    }
}

fn raw_key(kind: Kind, algorithm: &'static RawAlgorithm, secret: &[u8]) -> Option<Key> {
    let mut public = Vec::new();
    // OpenSSH has only Ed25519 among these, and PKCS #8 needs no public key.
    if kind.container == Container::OpenSsh {
        let pair = Ed25519KeyPair::from_seed_unchecked(secret).ok()?;
        public.extend(pair.public_key().as_ref());
    }
    Some(Key::Raw {
        algorithm,
        secret: secret.to_vec(),
        public,
    })
}

/// Returns `number` with the mark at the first place where the key that `sketch` makes shows it.
fn marked(kind: Kind, number: &[u8], sketch: impl Fn(&[u8]) -> Option<Key>) -> Option<Vec<u8>> {
    let mark = BASE64.decode(KEY_MARK.as_bytes()).ok()?;
    for start in BEFORE_MARK..number.len().checked_sub(mark.len())? {
        let mut candidate = number.to_vec();
        candidate[start..start + mark.len()].copy_from_slice(&mark);
        if shows_mark(kind, &sketch(&candidate)?.write(kind.container)?) {
            return Some(candidate);
        }
    }
    None
}

/// Tells whether one line of the base64 of `key` has the mark.
fn shows_mark(kind: Kind, key: &[u8]) -> bool {
    let mut lines = key.chunks(bytes_in_line(kind));
    lines.any(|line| memmem::find(BASE64.encode(line).as_bytes(), KEY_MARK.as_bytes()).is_some())
}

fn bytes_in_line(kind: Kind) -> usize {
    match kind.container {
        // All of OpenSSH's keys start alike, and a line that the real key has too would be covered.
        Container::OpenSsh => 45,
        Container::Pkcs8 | Container::Traditional => 48,
    }
}
