//! Finds the keywords with vector instructions, in two steps.
//!
//! A word's *opening* is its first four bytes. For each of the four, a table gives the groups of
//! keywords that allow a byte there. A position is a candidate if some group allows all four:
//!
//! ```text
//! t o k e    the group of `token` and `auth` allows each byte: a candidate
//! t u k h    so it does here, although this is no keyword
//! t o k a    no group allows all four
//! ```
//!
//! The tables see only some bits of a byte, and mix the words of a group. So each candidate is then
//! compared with every keyword.

use super::GROUPS;
use crate::bits;
use crate::vector::avx2::{self, Avx2};
use crate::vector::avx512::{self, Avx512};

/// The number of bytes in an opening.
const OPENING: usize = 4;

const AVX512_TABLES: avx512::OpeningTables = opening_tables(0);
const AVX2_TABLES: avx2::OpeningTables = avx2::OpeningTables {
    low_nibbles: opening_tables(0),
    high_nibbles: opening_tables(4),
};

/// Returns, for each byte of an opening and each value of its bits from `shift` up, a bit for each
/// group that allows that value there.
const fn opening_tables<const VALUES: usize>(shift: u32) -> [[u8; VALUES]; OPENING] {
    let mut tables = [[0; VALUES]; OPENING];
    let mut offset = 0;
    while offset < OPENING {
        let mut byte = 0;
        while byte < 256 {
            tables[offset][(byte >> shift) % VALUES] |= groups_allowing(byte as u8, offset);
            byte += 1;
        }
        offset += 1;
    }
    tables
}

/// Returns a bit for each group with a word that has `byte` at `offset`, or that ends before it.
const fn groups_allowing(byte: u8, offset: usize) -> u8 {
    let mut groups = 0;
    let mut group = 0;
    while group < GROUPS.len() {
        let mut number = 0;
        while number < GROUPS[group].len() {
            let word = GROUPS[group][number].as_bytes();
            if offset >= word.len() || word[offset] == byte.to_ascii_lowercase() {
                groups |= 1 << group;
            }
            number += 1;
        }
        group += 1;
    }
    groups
}

/// A keyword as a little-endian number, for comparing it with eight bytes at once.
#[derive(Clone, Copy)]
struct PackedWord {
    bytes: u64,
    /// The bits of `bytes` that the word takes.
    used: u64,
}

impl PackedWord {
    const fn of(word: &str) -> Self {
        let mut packed = Self { bytes: 0, used: 0 };
        let mut offset = 0;
        while offset < word.len() {
            packed.bytes |= (word.as_bytes()[offset] as u64) << (8 * offset);
            packed.used |= 0xff << (8 * offset);
            offset += 1;
        }
        packed
    }
}

/// The keywords of all groups. They fit into three vectors of AVX-512.
const PACKED_WORDS: [PackedWord; 22] = {
    let mut packed = [PackedWord::of(""); _];
    let mut count = 0;
    let mut group = 0;
    while group < GROUPS.len() {
        let mut number = 0;
        while number < GROUPS[group].len() {
            packed[count] = PackedWord::of(GROUPS[group][number]);
            count += 1;
            number += 1;
        }
        group += 1;
    }
    assert!(
        count == packed.len(),
        "an empty word would match everywhere"
    );
    packed
};

/// Returns the set of candidates in `text`, or `None` if the processor has no vectors for it.
pub fn find_openings(text: &[u8]) -> Option<Vec<u64>> {
    match Avx512::detect() {
        Some(avx512) => Some(avx512.find_openings(text, &AVX512_TABLES)),
        None => find_openings_with_avx2(text),
    }
}

/// Returns the set of candidates in `text`, or `None` if the processor has no AVX2.
pub fn find_openings_with_avx2(text: &[u8]) -> Option<Vec<u64>> {
    Some(Avx2::detect()?.find_openings(text, &AVX2_TABLES))
}

/// Returns whether a keyword starts at `at`, in any letter case.
#[inline(always)]
pub fn is_keyword_at(text: &[u8], at: usize) -> bool {
    let mut bytes: [u8; 8] = match text.get(at..).and_then(<[u8]>::first_chunk) {
        Some(&eight) => eight,
        None => bits::padded_with_zeros(text, at),
    };
    bytes.make_ascii_lowercase();
    let bytes = u64::from_le_bytes(bytes);

    // With no early exit, the compiler compares many words at once.
    PACKED_WORDS
        .iter()
        .fold(false, |any, word| any | (bytes & word.used == word.bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_candidate_must_be_a_whole_keyword() {
        assert!(is_keyword_at(b"a ToKeN", 2));
        assert!(is_keyword_at(b"credentials", 0));
        assert!(!is_keyword_at(b"a toke", 2));
        assert!(!is_keyword_at(b"credentz", 0));
        assert!(!is_keyword_at(b"key", 9));
    }
}
