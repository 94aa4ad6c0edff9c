//! The hot loops with AVX-512, which looks 64 bytes up in a table, or packs them, in one instruction. Each has a
//! portable twin, and a test that the two agree.
//!
//! `unsafe` is needed to call code that the processor was just found to support, to view bytes as vectors, and to read
//! and write through vectors' pointers.

use std::arch::x86_64::*;
use std::sync::LazyLock;

use crate::bits::{self, BLOCK};
use crate::classes::{Blocks, CLASSES, Class, MEMBERSHIP};
use crate::known::sieve::{self, Sieve};

static IS_SUPPORTED: LazyLock<bool> = LazyLock::new(|| {
    is_x86_feature_detected!("avx512vbmi2")
        && is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
});

/// Proof that this processor has the instructions.
#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        IS_SUPPORTED.then_some(Self(()))
    }

    /// Runs `work` compiled for them.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
        fn run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `self` exists, so the features were detected. The same holds in each method below.
        unsafe { run(work) }
    }

    pub fn classify(self, text: &[u8]) -> (Blocks, Vec<u8>) {
        // SAFETY: as in `run`.
        unsafe { classify(text) }
    }

    /// At least each position at which `text` has the first four bytes of a word of `tables`.
    pub fn openings(self, text: &[u8], tables: &[[u8; BLOCK]; 4]) -> Vec<u64> {
        // SAFETY: as in `run`.
        unsafe { openings(text, tables) }
    }

    /// Writes the positions of the bits in up to 64 words, and returns how many there are.
    pub fn list(self, words: &[u64], list: &mut bits::List) -> usize {
        // SAFETY: as in `run`.
        unsafe { self::list(words, list) }
    }

    /// Of the windows at `start` and at every `stride`th byte from there, the first that the sieve lets through, or that
    /// is too near the end.
    pub fn sift(self, sieve: &Sieve, text: &[u8], start: usize, stride: usize) -> usize {
        // SAFETY: as in `run`.
        unsafe { sift(sieve, text, start, stride) }
    }
}

#[inline(always)]
fn vector(bytes: [u8; BLOCK]) -> __m512i {
    // SAFETY: both types are 64 bytes in which every bit pattern is valid.
    unsafe { std::mem::transmute(bytes) }
}

#[inline(always)]
fn load(text: &[u8], start: usize) -> __m512i {
    vector(bits::block(text, start))
}

#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
fn classify(text: &[u8]) -> (Blocks, Vec<u8>) {
    let table = [load(&MEMBERSHIP, 0), load(&MEMBERSHIP, BLOCK)];
    let (whole, rest) = text.as_chunks::<BLOCK>();
    let rows = whole.len() + Blocks::EXTRA;
    let (mut words, mut skeleton) = (
        Vec::<u64>::with_capacity(rows * (CLASSES + 1)),
        Vec::<u8>::with_capacity(rows * BLOCK),
    );
    let (mut word, room, mut length) = (words.as_mut_ptr(), skeleton.as_mut_ptr(), 0);
    let mut describe = |bytes: __m512i| {
        // Beyond ASCII, bytes are in the same classes as its last.
        let classes = _mm512_permutex2var_epi8(
            table[0],
            _mm512_min_epu8(bytes, _mm512_set1_epi8(127)),
            table[1],
        );
        let members = |class: usize| _mm512_test_epi8_mask(classes, _mm512_set1_epi8(1 << class));
        // Moves the capitals' bit to where it makes them small.
        let lowered = _mm512_ternarylogic_epi32::<0xf8>(
            bytes,
            _mm512_srli_epi16::<2>(classes),
            _mm512_set1_epi8(32),
        );
        let kept = members(Class::Kept as usize);
        // SAFETY: this runs once for each row, and adds at most a block to `length`, so both vectors have the room.
        unsafe {
            (0..CLASSES).for_each(|class| word.add(class * rows).write(members(class)));
            word.add(CLASSES * rows).write(length as u64);
            word = word.add(1);
            _mm512_storeu_si512(
                room.add(length).cast(),
                _mm512_maskz_compress_epi8(kept, lowered),
            );
        }
        length += kept.count_ones() as usize;
    };
    describe(load(&[], 0));
    whole.iter().for_each(|&bytes| describe(vector(bytes)));
    describe(load(rest, 0));
    describe(load(&[], 0));
    // SAFETY: so many have been written.
    unsafe {
        words.set_len(rows * (CLASSES + 1));
        skeleton.set_len(length);
    }
    (Blocks(words), skeleton)
}

#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
fn openings(text: &[u8], tables: &[[u8; BLOCK]; 4]) -> Vec<u64> {
    let tables = tables.map(vector);
    bits::map_blocks(text, |bytes| {
        let words = |offset: usize| _mm512_permutexvar_epi8(load(bytes, offset), tables[offset]);
        _mm512_test_epi8_mask(
            _mm512_and_si512(words(0), words(1)),
            _mm512_and_si512(words(2), words(3)),
        )
    })
}

#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
fn list(words: &[u64], list: &mut bits::List) -> usize {
    let (eights, rest) = words.as_chunks::<8>();
    let mut occupied = (1u64 << rest.len()) - 1;
    for &eight in eights.iter().rev() {
        // SAFETY: as in `vector`.
        let eight: __m512i = unsafe { std::mem::transmute(eight) };
        occupied = occupied << 8 | u64::from(_mm512_test_epi64_mask(eight, eight));
    }
    let (places, mut count) = (vector(std::array::from_fn(|at| at as u8)), 0);
    while occupied != 0 {
        let number = occupied.trailing_zeros() as usize;
        occupied &= occupied - 1;
        let (bits, first) = (words[number], _mm256_set1_epi16((number * BLOCK) as i16));
        let places = _mm512_maskz_compress_epi8(bits, places);
        let mut store = |at: usize, quarter: __m128i| {
            // SAFETY: as in `vector`.
            let quarter: [u16; 16] = unsafe {
                std::mem::transmute(_mm256_add_epi16(_mm256_cvtepu8_epi16(quarter), first))
            };
            list[at..at + 16].copy_from_slice(&quarter);
        };
        store(count, _mm512_castsi512_si128(places));
        if bits.count_ones() > 16 {
            store(count + 16, _mm512_extracti32x4_epi32::<1>(places));
            store(count + 32, _mm512_extracti32x4_epi32::<2>(places));
            store(count + 48, _mm512_extracti32x4_epi32::<3>(places));
        }
        count += bits.count_ones() as usize;
    }
    count
}

#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
fn sift(sieve: &Sieve, text: &[u8], mut at: usize, stride: usize) -> usize {
    let lanes = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    let order = _mm512_add_epi8(
        _mm512_mullo_epi32(lanes, _mm512_set1_epi8(stride as i8)),
        _mm512_set1_epi32(0x0302_0100),
    );
    // SAFETY: as in `vector`.
    let tables: [[__m512i; 2]; sieve::SHIFTS.len()] = unsafe { std::mem::transmute(sieve.0) };
    while let Some(bytes) = text
        .get(at..)
        .and_then(<[u8]>::first_chunk::<{ 2 * BLOCK }>)
    {
        let windows = _mm512_permutex2var_epi8(load(bytes, 0), order, load(bytes, BLOCK));
        let hashes = _mm512_mullo_epi32(windows, _mm512_set1_epi32(sieve::FACTOR as i32));
        let field = |shift: u32| _mm512_srlv_epi32(hashes, _mm512_set1_epi32(shift as i32));
        let mut bits = _mm512_set1_epi32(1);
        for ([low, high], [word, bit]) in tables.into_iter().zip(sieve::SHIFTS) {
            bits = _mm512_and_si512(
                bits,
                _mm512_rorv_epi32(
                    _mm512_permutex2var_epi32(low, field(word), high),
                    field(bit),
                ),
            );
        }
        let passed = _mm512_test_epi32_mask(bits, bits);
        if passed != 0 {
            return at + passed.trailing_zeros() as usize * stride;
        }
        at += 16 * stride;
    }
    at
}
