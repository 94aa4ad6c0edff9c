//! Tells the algorithm, the size and the container of a private key.

use std::ops::RangeInclusive;

use num_bigint::BigUint;

use super::curves::{CURVES, Curve};
use super::{der, openssh};

/// A smaller modulus has no room for the mark, and the primes of a larger one take minutes to find.
const RSA_BITS: RangeInclusive<u64> = 512..=8192;

pub(super) const RSA_ID: &[u8] = &[0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x01, 0x01];
pub(super) const EC_ID: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 0x02, 0x01];

/// An algorithm of RFC 8410, whose private key is any bytes of the right length.
pub(super) struct RawAlgorithm {
    pub(super) id: [u8; 3],
    pub(super) length: usize,
}

const ED25519: RawAlgorithm = raw(112, 32);
const X25519: RawAlgorithm = raw(110, 32);
const ED448: RawAlgorithm = raw(113, 57);
const X448: RawAlgorithm = raw(111, 56);

const fn raw(last_of_id: u8, length: usize) -> RawAlgorithm {
    RawAlgorithm {
        id: [0x2b, 0x65, last_of_id],
        length,
    }
}

/// All that a stand-in shares with its key.
#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub(super) container: Container,
    pub(super) algorithm: Algorithm,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    /// PKCS #1 for RSA, and SEC 1 for a curve.
    Traditional,
    Pkcs8,
    OpenSsh,
}

#[derive(Clone, Copy)]
pub(super) enum Algorithm {
    Rsa { bits: u64 },
    Ec(&'static Curve),
    Raw(&'static RawAlgorithm),
}

impl Kind {
    /// Returns the kind of `key`, unless it is encrypted, unusual or no private key.
    pub(super) fn of(key: &[u8]) -> Option<Self> {
        let (container, algorithm) = if let Some(rest) = key.strip_prefix(openssh::START) {
            (Container::OpenSsh, in_openssh(rest)?)
        } else if let Some(algorithm) = in_pkcs8(key) {
            (Container::Pkcs8, algorithm)
        } else {
            let algorithm = in_pkcs1(key).or_else(|| in_sec1(key))?;
            (Container::Traditional, algorithm)
        };
        Some(Self {
            container,
            algorithm,
        })
    }
}

/// Returns the fields of a `key` in DER that follow its version.
fn after_version(mut key: &[u8]) -> Option<&[u8]> {
    let mut fields = der::take(&mut key, der::SEQUENCE)?;
    let version = der::take(&mut fields, der::INTEGER)?;
    (key.is_empty() && matches!(version, [0 | 1])).then_some(fields)
}

fn in_pkcs8(key: &[u8]) -> Option<Algorithm> {
    let mut fields = after_version(key)?;
    let mut identifier = der::take(&mut fields, der::SEQUENCE)?;
    let inner = der::take(&mut fields, der::OCTET_STRING)?;
    match der::take(&mut identifier, der::OBJECT_ID)? {
        RSA_ID => in_pkcs1(inner),
        EC_ID => named_curve(identifier),
        id => {
            let mut algorithms = [&ED25519, &X25519, &ED448, &X448].into_iter();
            algorithms.find(|known| known.id == id).map(Algorithm::Raw)
        }
    }
}

fn in_pkcs1(key: &[u8]) -> Option<Algorithm> {
    let mut fields = after_version(key)?;
    let modulus = der::take(&mut fields, der::INTEGER)?;
    // A key of DSA starts alike, and has only four more numbers.
    for _ in 0..7 {
        der::take(&mut fields, der::INTEGER)?;
    }
    rsa_with(modulus)
}

fn in_sec1(key: &[u8]) -> Option<Algorithm> {
    let mut fields = after_version(key)?;
    der::take(&mut fields, der::OCTET_STRING)?;
    named_curve(der::take(&mut fields, der::CURVE)?)
}

fn in_openssh(mut rest: &[u8]) -> Option<Algorithm> {
    let mut public = openssh::take(&mut rest)?;
    match openssh::take(&mut public)? {
        openssh::ED25519 => Some(Algorithm::Raw(&ED25519)),
        openssh::RSA => {
            let _exponent = openssh::take(&mut public)?;
            rsa_with(openssh::take(&mut public)?)
        }
        name => {
            let name = name.strip_prefix(openssh::ECDSA)?;
            let curve = CURVES.iter().find(|curve| curve.ssh_name == Some(name));
            curve.map(Algorithm::Ec)
        }
    }
}

fn named_curve(mut parameters: &[u8]) -> Option<Algorithm> {
    let id = der::take(&mut parameters, der::OBJECT_ID)?;
    let curve = CURVES.iter().find(|curve| curve.id == id);
    curve.map(Algorithm::Ec)
}

fn rsa_with(modulus: &[u8]) -> Option<Algorithm> {
    let bits = BigUint::from_bytes_be(modulus).bits();
    RSA_BITS.contains(&bits).then_some(Algorithm::Rsa { bits })
}
