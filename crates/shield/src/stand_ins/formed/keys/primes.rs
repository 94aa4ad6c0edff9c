//! Finds the primes of RSA keys, and notes where they were so that a later start need not search.
//!
//! A note holds only how far a prime is from the start of its search, with a keyed hash of both.
//! One that is missing or damaged costs a search, which gives the same prime again.

use std::fs;
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use hushgate_inventory::{Error, files};
use hushgate_platform::log::{Cause, debug};
use num_bigint::BigUint;

use super::rsa::EXPONENT;
use crate::stand_ins::state::Salt;

/// Candidates with a factor below this are passed over without a test.
const SIEVE_LIMIT: usize = 1 << 16;
/// How many candidates are sieved at once.
const WINDOW: usize = 1 << 13;
/// Nobody can choose the candidates, so Fermat's test with a few bases is enough.
const BASES: [u8; 3] = [2, 3, 5];
const HASH_BYTES: usize = 12;
const PRIVATE_MODE: u32 = 0o600;

pub(super) struct PrimeFinder {
    salt: Salt,
    folder: PathBuf,
}

impl PrimeFinder {
    pub(super) fn new(salt: Salt, folder: PathBuf) -> Self {
        Self { salt, folder }
    }

    /// Returns the first prime from `start` on that suits the public exponent.
    pub(super) fn next_after(&self, start: BigUint) -> BigUint {
        let path = self.folder.join(self.hash(&start, ""));
        if let Some(distance) = self.noted_distance(&path, &start) {
            return start + distance;
        }

        let distance = search(&start);
        if let Err(error) = save(&path, &self.note(&start, distance)) {
            debug!("could not note where a prime is", cause = Cause(&error));
        }
        start + distance
    }

    fn noted_distance(&self, path: &Path, start: &BigUint) -> Option<usize> {
        let note = fs::read_to_string(path).ok()?;
        let distance = note.split_once(' ')?.0.parse().ok()?;
        (note == self.note(start, distance)).then_some(distance)
    }

    fn note(&self, start: &BigUint, distance: usize) -> String {
        let distance = distance.to_string();
        format!("{distance} {}\n", self.hash(start, &distance))
    }

    fn hash(&self, start: &BigUint, label: &str) -> String {
        let text = [
            b"\0a prime\0",
            label.as_bytes(),
            b"\0",
            &start.to_bytes_be(),
        ]
        .concat();
        HEXLOWER.encode(&Vec::from_iter(self.salt.noise(&text).take(HASH_BYTES)))
    }
}

fn save(path: &Path, note: &str) -> Result<(), Error> {
    let _lock = files::lock_folder_of(path)?;
    files::write_atomic(path, note.as_bytes(), PRIVATE_MODE)
}

/// Returns how far from `start` the first suitable prime is.
fn search(start: &BigUint) -> usize {
    let small_primes = small_primes();
    let mut passed = 0;
    loop {
        let first = start + passed;
        let mut has_factor = vec![false; WINDOW];
        for &prime in &small_primes {
            let first_multiple = (prime - remainder(&first, prime)) % prime;
            for multiple in (first_multiple..WINDOW).step_by(prime) {
                has_factor[multiple] = true;
            }
        }

        let mut candidates = (0..WINDOW).filter(|&offset| !has_factor[offset]);
        if let Some(offset) = candidates.find(|&offset| is_suitable(&(&first + offset))) {
            return passed + offset;
        }
        passed += WINDOW;
    }
}

fn is_suitable(candidate: &BigUint) -> bool {
    let one = BigUint::from(1u8);
    let less_one = candidate - &one;
    let mut bases = BASES.into_iter().map(BigUint::from);
    remainder(&less_one, EXPONENT as usize) != 0
        && bases.all(|base| base.modpow(&less_one, candidate) == one)
}

fn remainder(number: &BigUint, divisor: usize) -> usize {
    usize::try_from(number % divisor).unwrap_or_default()
}

fn small_primes() -> Vec<usize> {
    let mut has_factor = vec![false; SIEVE_LIMIT];
    let mut primes = Vec::new();
    for number in 2..SIEVE_LIMIT {
        if !has_factor[number] {
            primes.push(number);
            for multiple in (number..SIEVE_LIMIT).step_by(number) {
                has_factor[multiple] = true;
            }
        }
    }
    primes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_saves_the_search_and_a_damaged_one_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let finder = PrimeFinder::new(Salt::of_zeros(), folder.path().join("primes"));
        let prime = (BigUint::from(1u8) << 521u32) - 1u8;
        let start = &prime - 10u8;
        let path = finder.folder.join(finder.hash(&start, ""));

        assert_eq!(finder.next_after(start.clone()), prime);
        assert_eq!(finder.noted_distance(&path, &start), Some(10));

        let note = fs::read_to_string(&path).unwrap();
        fs::write(&path, note.replacen("10", "12", 1)).unwrap();
        assert_eq!(finder.next_after(start.clone()), prime);

        // Only a note that is believed can give a number that is no prime.
        fs::write(&path, finder.note(&start, 1)).unwrap();
        assert_eq!(finder.next_after(start.clone()), start + 1u8);
    }
}
