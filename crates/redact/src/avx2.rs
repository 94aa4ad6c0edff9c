//! The hottest loops with AVX2. `unsafe` is needed to call code that the processor was just found to support, and to
//! view bytes as vectors.

use std::arch::x86_64::*;

use crate::bits::BLOCK;
use crate::classes::{Blocks, CLASSES, Class, MEMBERSHIP};

/// For each class and low half-byte, a bit for each high half-byte that completes a member.
const NIBBLES: [[u8; 16]; CLASSES] = {
    let mut tables = [[0; 16]; CLASSES];
    let mut i = 0;
    while i < CLASSES * 128 {
        let (class, byte) = (i / 128, i % 128);
        tables[class][byte & 15] |= (MEMBERSHIP[byte] >> class & 1) << (byte >> 4);
        i += 1;
    }
    tables
};

/// For each set of bytes to keep out of eight, the shuffle that packs them.
static PACK: [i64; 256] = {
    let mut table = [0; 256];
    let mut i = 0;
    while i < 256 * 8 {
        let (keep, byte) = (i / 8, 7 - i % 8);
        if keep >> byte & 1 == 1 {
            table[keep] = table[keep] << 8 | byte as i64;
        }
        i += 1;
    }
    table
};

pub fn is_supported() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
}

/// Runs `work`, compiled for AVX2 if the processor has it.
#[inline(always)]
pub fn preferred<T>(work: impl FnOnce() -> T) -> T {
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    fn run<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    if is_supported() {
        // SAFETY: the features that the function enables are detected first.
        unsafe { run(work) }
    } else {
        work()
    }
}

pub fn classify(text: &[u8]) -> Option<(Blocks, Vec<u8>)> {
    // SAFETY: as in `preferred`.
    is_supported().then(|| unsafe { with_avx2(text) })
}

/// At least each position at which `text` has the first four bytes of a word, going by their low and high halves.
pub fn openings(text: &[u8], halves: &[[[u8; 16]; 4]; 2]) -> Option<Vec<u64>> {
    // SAFETY: as in `preferred`.
    is_supported().then(|| unsafe { find_openings(text, halves) })
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn find_openings(text: &[u8], halves: &[[[u8; 16]; 4]; 2]) -> Vec<u64> {
    let [low, high] =
        halves.map(|tables| tables.map(|table| vector(std::array::from_fn(|at| table[at % 16]))));
    crate::bits::map_blocks(text, |bytes| {
        let mut found = 0;
        for start in [0, 32] {
            let mut words = _mm256_set1_epi8(-1);
            for offset in 0..4 {
                let bytes = vector(bytes[start + offset..].as_chunks().0[0]);
                let upper = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), _mm256_set1_epi8(15));
                let lower = _mm256_and_si256(bytes, _mm256_set1_epi8(15));
                words = _mm256_and_si256(
                    words,
                    _mm256_and_si256(
                        _mm256_shuffle_epi8(low[offset], lower),
                        _mm256_shuffle_epi8(high[offset], upper),
                    ),
                );
            }
            found |=
                u64::from(
                    !_mm256_movemask_epi8(_mm256_cmpeq_epi8(words, _mm256_setzero_si256())) as u32,
                ) << start;
        }
        found
    })
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn with_avx2(text: &[u8]) -> (Blocks, Vec<u8>) {
    let tables = NIBBLES.map(|table| vector(std::array::from_fn(|at| table[at % 16])));
    let high_bits = vector(std::array::from_fn(|at| {
        if at % 16 < 8 { 1 << (at % 16) } else { 0 }
    }));
    Blocks::collect(text, |block, room| {
        let mut masks = [0; CLASSES];
        let mut lowered = [[0; BLOCK / 2]; 2];
        for (half, bytes) in block.as_chunks().0.iter().enumerate() {
            let bytes = vector(*bytes);
            // Adding this makes `A` the least signed byte.
            let is_capital = _mm256_cmpgt_epi8(
                _mm256_set1_epi8(i8::MIN + 26),
                _mm256_add_epi8(bytes, _mm256_set1_epi8(63)),
            );
            lowered[half] = array(_mm256_or_si256(
                bytes,
                _mm256_and_si256(is_capital, _mm256_set1_epi8(32)),
            ));
            let high = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), _mm256_set1_epi8(15));
            let high = _mm256_shuffle_epi8(high_bits, high);
            for class in 0..CLASSES {
                let members = _mm256_and_si256(_mm256_shuffle_epi8(tables[class], bytes), high);
                let others =
                    _mm256_movemask_epi8(_mm256_cmpeq_epi8(members, _mm256_setzero_si256()));
                masks[class] |= u64::from(!others as u32) << (half * 32);
            }
            // The tables end with ASCII.
            masks[Class::Kept as usize] |=
                u64::from(_mm256_movemask_epi8(bytes) as u32) << (half * 32);
        }
        let kept = masks[Class::Kept as usize];
        let mut used = 0;
        for (bytes, keep) in lowered
            .into_iter()
            .zip(kept.to_le_bytes().as_chunks::<4>().0)
        {
            let pack = |group: usize| PACK[usize::from(keep[group])];
            // A shuffle works within sixteen bytes, so every second group of eight is addressed from 8.
            const SECOND: i64 = 0x0808_0808_0808_0808;
            let order = _mm256_or_si256(
                _mm256_set_epi64x(pack(3), pack(2), pack(1), pack(0)),
                _mm256_set_epi64x(SECOND, 0, SECOND, 0),
            );
            for (group, keep) in array(_mm256_shuffle_epi8(vector(bytes), order))
                .as_chunks::<8>()
                .0
                .iter()
                .zip(keep)
            {
                room[used..used + 8].copy_from_slice(group);
                used += keep.count_ones() as usize;
            }
        }
        masks
    })
}

#[inline(always)]
fn vector(bytes: [u8; 32]) -> __m256i {
    // SAFETY: both types are 32 bytes in which every bit pattern is valid.
    unsafe { std::mem::transmute(bytes) }
}

#[inline(always)]
fn array(vector: __m256i) -> [u8; 32] {
    // SAFETY: as in `vector`.
    unsafe { std::mem::transmute(vector) }
}
