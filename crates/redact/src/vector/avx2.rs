//! The loops for processors with AVX2, whose vectors hold half a block.
//!
//! AVX2 can look 32 bytes up at once, but only in a table of 16 entries. So a byte is split into
//! its two *nibbles* of four bits, each is looked up in a table of its own, and the results are
//! combined with "and". For `%`, which is 0x25, in the class of escapes:
//!
//! ```text
//! low nibble 5    0b0000_0100    the high nibbles with which 5 makes an escape: only 2
//! high nibble 2   0b0000_0100    the bit for 2
//! both            0b0000_0100    not zero, so `%` is in the class
//! ```
//!
//! `unsafe` is needed to call code that the processor was found to support, and to treat bytes as
//! vectors. No pointer is used.

use std::arch::x86_64::*;

use crate::bits::{self, BLOCK};
use crate::classes::{CLASSES, Class, ClassTable, MEMBERSHIP};

/// The number of bytes in a vector.
const HALF_BLOCK: usize = BLOCK / 2;

/// A table with an entry for each value of a nibble.
type NibbleTable = [u8; 16];

/// For each class and low nibble, a bit for each high nibble that completes a member in ASCII.
const LOW_NIBBLES: [NibbleTable; CLASSES] = {
    let mut tables = [[0; 16]; CLASSES];
    let mut class = 0;
    while class < CLASSES {
        let mut byte = 0;
        while byte < 128 {
            let is_member = MEMBERSHIP[byte] >> class & 1;
            tables[class][byte % 16] |= is_member << (byte / 16);
            byte += 1;
        }
        class += 1;
    }
    tables
};

/// For each high nibble of ASCII, its bit in the entries of [`LOW_NIBBLES`].
const HIGH_NIBBLES: NibbleTable = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];

/// For each set of bytes to keep out of eight, the shuffle that moves them to the front.
///
/// A shuffle lists the numbers of the bytes, lowest first: for the set `0b1010` it is `0x03_01`.
static PACKING_SHUFFLES: [i64; 256] = {
    let mut shuffles = [0; 256];
    let mut keep = 0;
    while keep < shuffles.len() {
        let mut byte = 8;
        while byte > 0 {
            byte -= 1;
            if keep >> byte & 1 == 1 {
                shuffles[keep] = shuffles[keep] << 8 | byte as i64;
            }
        }
        keep += 1;
    }
    shuffles
};

/// Tables that describe the first four bytes of some words, which are in up to eight groups.
///
/// For each of the four bytes and each value of a nibble, they have a bit for each group with a
/// word that has that nibble there.
pub struct OpeningTables {
    pub low_nibbles: [NibbleTable; 4],
    pub high_nibbles: [NibbleTable; 4],
}

/// Proof that this processor has AVX2, BMI1, BMI2 and POPCNT.
#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    /// Returns the proof, if the processor has the instructions.
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        if is_supported() { Some(Self(())) } else { None }
    }

    /// Runs `work`, compiled for these instructions.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        // SAFETY: `self` exists, so the processor has the features.
        unsafe { run(work) }
    }

    /// Sorts the bytes of `text` into classes, and builds its skeleton.
    pub fn classify(self, text: &[u8]) -> ClassTable {
        // SAFETY: `self` exists, so the processor has the features.
        unsafe { classify(text) }
    }

    /// Returns a set with each position at which `text` has the first four bytes of a word of
    /// `tables`. It may hold other positions too.
    pub fn find_openings(self, text: &[u8], tables: &OpeningTables) -> Vec<u64> {
        // SAFETY: `self` exists, so the processor has the features.
        unsafe { find_openings(text, tables) }
    }
}

/// Returns whether the processor has every feature that a function of this module enables.
fn is_supported() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
}

/// Implements [`Avx2::run`].
///
/// # Safety
/// The processor must have the features that [`Avx2`] proves.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn run<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Implements [`Avx2::find_openings`].
///
/// # Safety
/// The processor must have the features that [`Avx2`] proves.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn find_openings(text: &[u8], tables: &OpeningTables) -> Vec<u64> {
    let by_low = tables.low_nibbles.map(lookup_table);
    let by_high = tables.high_nibbles.map(lookup_table);
    bits::map_blocks(text, |block| {
        let mut found = 0;
        for start in [0, HALF_BLOCK] {
            // For each position, the groups that every byte so far agrees with.
            let mut groups = _mm256_set1_epi8(-1);
            for offset in 0..4 {
                let bytes = to_vector(block[start + offset..].as_chunks().0[0]);
                let low = _mm256_shuffle_epi8(by_low[offset], low_nibbles(bytes));
                let high = _mm256_shuffle_epi8(by_high[offset], high_nibbles(bytes));
                groups = _mm256_and_si256(groups, _mm256_and_si256(low, high));
            }
            found |= nonzero_bytes(groups) << start;
        }
        found
    })
}

/// Implements [`Avx2::classify`].
///
/// # Safety
/// The processor must have the features that [`Avx2`] proves.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn classify(text: &[u8]) -> ClassTable {
    let by_low = LOW_NIBBLES.map(lookup_table);
    let by_high = lookup_table(HIGH_NIBBLES);
    ClassTable::build(text, |block, skeleton| {
        let mut masks = [0; CLASSES];
        let mut lowered = [[0; HALF_BLOCK]; 2];
        for (half, &bytes) in block.as_chunks().0.iter().enumerate() {
            let bytes = to_vector(bytes);
            let start = half * HALF_BLOCK;
            lowered[half] = to_bytes(to_lowercase(bytes));

            let high = _mm256_shuffle_epi8(by_high, high_nibbles(bytes));
            for class in 0..CLASSES {
                // A shuffle reads only the low nibble, and gives zero for a byte beyond ASCII.
                let low = _mm256_shuffle_epi8(by_low[class], bytes);
                masks[class] |= nonzero_bytes(_mm256_and_si256(low, high)) << start;
            }

            let beyond_ascii = u64::from(_mm256_movemask_epi8(bytes) as u32);
            masks[Class::Kept as usize] |= beyond_ascii << start;
        }

        pack(lowered, masks[Class::Kept as usize], skeleton);
        masks
    })
}

/// Writes the bytes of a block that `kept` selects to the start of `out`, and some rubbish after.
///
/// # Safety
/// The processor must have the features that [`Avx2`] proves.
#[inline]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn pack(halves: [[u8; HALF_BLOCK]; 2], kept: u64, out: &mut [u8]) {
    /// A shuffle works within sixteen bytes, so every second group of eight is addressed from 8.
    const FROM_8: i64 = 0x0808_0808_0808_0808;

    let mut length = 0;
    for (half, keep) in halves
        .into_iter()
        .zip(kept.to_le_bytes().as_chunks::<4>().0)
    {
        let shuffles = _mm256_set_epi64x(
            PACKING_SHUFFLES[usize::from(keep[3])],
            PACKING_SHUFFLES[usize::from(keep[2])],
            PACKING_SHUFFLES[usize::from(keep[1])],
            PACKING_SHUFFLES[usize::from(keep[0])],
        );
        let order = _mm256_or_si256(shuffles, _mm256_set_epi64x(FROM_8, 0, FROM_8, 0));
        let packed = to_bytes(_mm256_shuffle_epi8(to_vector(half), order));

        // Each group of eight is written whole, and the next overwrites what was not kept.
        for (group, keep) in packed.as_chunks::<8>().0.iter().zip(keep) {
            out[length..length + 8].copy_from_slice(group);
            length += keep.count_ones() as usize;
        }
    }
}

/// Returns `bytes` with the capitals of ASCII made small.
///
/// # Safety
/// The processor must have AVX2.
#[inline]
#[target_feature(enable = "avx2")]
fn to_lowercase(bytes: __m256i) -> __m256i {
    const LETTERS: i8 = 26;

    // Bytes can be compared only as signed numbers. This sum makes `A` the least of them.
    let from_a = _mm256_add_epi8(bytes, _mm256_set1_epi8(i8::MIN.wrapping_sub(b'A' as i8)));
    let is_capital = _mm256_cmpgt_epi8(_mm256_set1_epi8(i8::MIN + LETTERS), from_a);
    let case_bit = _mm256_set1_epi8((b'a' - b'A') as i8);
    _mm256_or_si256(bytes, _mm256_and_si256(is_capital, case_bit))
}

/// Returns the low four bits of each byte.
///
/// # Safety
/// The processor must have AVX2.
#[inline]
#[target_feature(enable = "avx2")]
fn low_nibbles(bytes: __m256i) -> __m256i {
    _mm256_and_si256(bytes, _mm256_set1_epi8(0x0f))
}

/// Returns the high four bits of each byte, moved down.
///
/// # Safety
/// The processor must have AVX2.
#[inline]
#[target_feature(enable = "avx2")]
fn high_nibbles(bytes: __m256i) -> __m256i {
    low_nibbles(_mm256_srli_epi16(bytes, 4))
}

/// Returns 32 bits, which say which of `bytes` are not zero.
///
/// # Safety
/// The processor must have AVX2.
#[inline]
#[target_feature(enable = "avx2")]
fn nonzero_bytes(bytes: __m256i) -> u64 {
    let zeros = _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_setzero_si256()));
    u64::from(!zeros as u32)
}

/// Returns `table` twice over, since each half of a vector is looked up in its own half of a table.
#[inline(always)]
fn lookup_table(table: NibbleTable) -> __m256i {
    to_vector(std::array::from_fn(|at| table[at % table.len()]))
}

#[inline(always)]
fn to_vector(bytes: [u8; HALF_BLOCK]) -> __m256i {
    // SAFETY: both types are 32 bytes in which every bit pattern is valid.
    unsafe { std::mem::transmute(bytes) }
}

#[inline(always)]
fn to_bytes(vector: __m256i) -> [u8; HALF_BLOCK] {
    // SAFETY: both types are 32 bytes in which every bit pattern is valid.
    unsafe { std::mem::transmute(vector) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nibble_tables_hold_exactly_the_classes_of_ascii() {
        for (byte, membership) in MEMBERSHIP[..128].iter().enumerate() {
            for (class, table) in LOW_NIBBLES.iter().enumerate() {
                let is_member = table[byte % 16] & HIGH_NIBBLES[byte / 16] != 0;
                assert_eq!(is_member, membership >> class & 1 == 1, "{byte} {class}");
            }
        }
    }

    #[test]
    fn a_packing_shuffle_lists_the_kept_bytes_in_order() {
        assert_eq!(PACKING_SHUFFLES[0b1010], 0x03_01);
        assert_eq!(
            PACKING_SHUFFLES[0xff].to_le_bytes(),
            [0, 1, 2, 3, 4, 5, 6, 7]
        );
    }
}
