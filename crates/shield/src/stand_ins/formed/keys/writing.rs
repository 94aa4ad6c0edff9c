//! Writes a private key into each container.

use num_bigint::BigUint;

use super::curves::Curve;
use super::der::{self, element, sequence};
use super::kind::{Container, EC_ID, RSA_ID, RawAlgorithm};
use super::openssh;
use super::rsa::RsaKey;

/// The numbers of a key that stands in for another.
pub(super) enum Key {
    Rsa(RsaKey),
    Ec {
        curve: &'static Curve,
        scalar: Vec<u8>,
        point: Vec<u8>,
    },
    Raw {
        algorithm: &'static RawAlgorithm,
        secret: Vec<u8>,
        public: Vec<u8>,
    },
}

impl Key {
    /// Returns its bytes in `container`, if that can hold it.
    pub(super) fn write(&self, container: Container) -> Option<Vec<u8>> {
        match container {
            Container::Traditional => Some(self.in_der(container)),
            Container::Pkcs8 => Some(sequence(&[
                element(der::INTEGER, &[0]),
                self.identifier(),
                element(der::OCTET_STRING, &self.in_der(container)),
            ])),
            Container::OpenSsh => self.in_openssh(),
        }
    }

    /// Returns the name of its algorithm in PKCS #8.
    fn identifier(&self) -> Vec<u8> {
        let (id, parameters) = match self {
            Self::Rsa(_) => (RSA_ID, element(der::NULL, &[])),
            Self::Ec { curve, .. } => (EC_ID, element(der::OBJECT_ID, curve.id)),
            Self::Raw { algorithm, .. } => (&algorithm.id[..], Vec::new()),
        };
        sequence(&[element(der::OBJECT_ID, id), parameters])
    }

    /// Returns it in the structure of its own algorithm.
    fn in_der(&self, container: Container) -> Vec<u8> {
        match self {
            Self::Rsa(key) => {
                let RsaKey { n, e, d, p, q, .. } = key;
                let numbers = [&BigUint::ZERO, n, e, d, p, q, &key.dp, &key.dq, &key.qi];
                sequence(&numbers.map(|number| element(der::INTEGER, &der::signed(number))))
            }
            Self::Ec {
                curve,
                scalar,
                point,
            } => {
                let mut fields = vec![
                    element(der::INTEGER, &[1]),
                    element(der::OCTET_STRING, scalar),
                ];
                if container == Container::Traditional {
                    fields.push(element(der::CURVE, &element(der::OBJECT_ID, curve.id)));
                }
                let bits = element(der::BIT_STRING, &[&[0], &point[..]].concat());
                fields.push(element(der::PUBLIC_KEY, &bits));
                sequence(&fields)
            }
            Self::Raw { secret, .. } => element(der::OCTET_STRING, secret),
        }
    }

    fn in_openssh(&self) -> Option<Vec<u8>> {
        Some(match self {
            Self::Rsa(key) => {
                let numbers = [&key.n, &key.e, &key.d, &key.qi, &key.p, &key.q];
                let [n, e, d, qi, p, q] = &numbers.map(der::signed);
                openssh::file(&[openssh::RSA, e, n], &[openssh::RSA, n, e, d, qi, p, q])
            }
            Self::Ec {
                curve,
                scalar,
                point,
            } => {
                let curve = curve.ssh_name?;
                let name = &[openssh::ECDSA, curve].concat();
                let scalar = &der::signed(&BigUint::from_bytes_be(scalar));
                openssh::file(&[name, curve, point], &[name, curve, point, scalar])
            }
            Self::Raw { secret, public, .. } => {
                let pair = &[&secret[..], public].concat();
                let name = openssh::ED25519;
                openssh::file(&[name, public], &[name, public, pair])
            }
        })
    }
}
