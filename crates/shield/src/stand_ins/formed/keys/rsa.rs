//! Makes an RSA key whose modulus starts with given bytes.
//!
//! The first prime is free. The second is the next one after the wanted modulus divided by the
//! first, so their product differs from that only in its lower half.

use num_bigint::BigUint;

use super::primes::PrimeFinder;

pub(super) const EXPONENT: u32 = 65537;

/// The numbers of a private key, named as in RFC 7518.
pub(super) struct RsaKey {
    pub(super) n: BigUint,
    pub(super) e: BigUint,
    pub(super) d: BigUint,
    pub(super) p: BigUint,
    pub(super) q: BigUint,
    pub(super) dp: BigUint,
    pub(super) dq: BigUint,
    pub(super) qi: BigUint,
}

/// Returns a number of so many `bits`, which two primes of half as many can be multiplied to.
pub(super) fn rough_modulus(bits: u64, noise: &mut impl Iterator<Item = u8>) -> Vec<u8> {
    number(0b101, bits, noise).to_bytes_be()
}

/// Returns a number of so many `bits`, of which the first three are `start` and the rest noise.
fn number(start: u8, bits: u64, noise: &mut impl Iterator<Item = u8>) -> BigUint {
    let free = bits - 3;
    let bytes = Vec::from_iter(noise.take(free.div_ceil(8) as usize));
    let rest = BigUint::from_bytes_be(&bytes) >> (free.next_multiple_of(8) - free);
    (BigUint::from(start) << free) + rest
}

impl RsaKey {
    /// Returns no valid key, but one that is written with its `modulus` in the same place.
    pub(super) fn sketch(modulus: &[u8]) -> Self {
        let n = BigUint::from_bytes_be(modulus);
        let whole = BigUint::from(1u8) << (n.bits() - 1);
        let half = &whole >> (n.bits() / 2);
        Self {
            e: EXPONENT.into(),
            d: whole,
            n,
            p: half.clone(),
            q: half.clone(),
            dp: half.clone(),
            dq: half.clone(),
            qi: half,
        }
    }

    /// Returns a key whose modulus has nearly all of the upper half of `modulus`.
    pub(super) fn near(
        modulus: &[u8],
        noise: &mut impl Iterator<Item = u8>,
        primes: &PrimeFinder,
    ) -> Option<Self> {
        let wanted = BigUint::from_bytes_be(modulus);
        let p = primes.next_after(number(0b110, wanted.bits().div_ceil(2), noise));
        let q = primes.next_after(wanted / &p);

        let e = BigUint::from(EXPONENT);
        let p_less_one = &p - 1u8;
        let q_less_one = &q - 1u8;
        let d = e.modinv(&(&p_less_one * &q_less_one))?;
        Some(Self {
            n: &p * &q,
            e,
            dp: &d % p_less_one,
            dq: &d % q_less_one,
            qi: q.modinv(&p)?,
            d,
            p,
            q,
        })
    }
}
