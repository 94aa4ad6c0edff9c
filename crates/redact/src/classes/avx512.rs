//! The pass with AVX-512, which looks 64 bytes up in a table and packs them in one instruction each. `unsafe` is needed
//! as in `avx2`, and to fill vectors without clearing them first.

use std::arch::x86_64::*;

use super::{BLOCK, Block, Class, Classified, MEMBERSHIP};

fn is_supported() -> bool {
    is_x86_feature_detected!("avx512vbmi2")
        && is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("popcnt")
}

pub fn classified(text: &[u8]) -> Option<Classified<'_>> {
    // SAFETY: the features that the function enables are detected first.
    is_supported().then(|| unsafe { classify(text) })
}

/// Visits at least each position at which `text` has the first three bytes of one of `words`. Returns false if it cannot.
pub fn each_opening(text: &[u8], words: &[&str], visit: impl FnMut(usize)) -> bool {
    // SAFETY: as above.
    is_supported().then(|| unsafe { openings(text, words, visit) }).is_some()
}

/// The 64 bytes at `start`, with zeros past the end.
#[inline(always)]
fn load(text: &[u8], start: usize) -> __m512i {
    let rest = text.get(start..).unwrap_or_default();
    let bytes: [u8; BLOCK] = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
    // SAFETY: both types are 64 bytes in which every bit pattern is valid.
    unsafe { std::mem::transmute(bytes) }
}

#[cold]
fn padded(rest: &[u8]) -> [u8; BLOCK] {
    let mut bytes = [0; BLOCK];
    bytes[..rest.len()].copy_from_slice(rest);
    bytes
}

#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,popcnt")]
fn classify(text: &[u8]) -> Classified<'_> {
    let (count, table) = (text.len().div_ceil(BLOCK), [load(&MEMBERSHIP, 0), load(&MEMBERSHIP, BLOCK)]);
    let (mut lower, mut skeleton, mut length) =
        (Vec::<u8>::with_capacity(count * BLOCK), Vec::<u8>::with_capacity(count * BLOCK), 0);
    let mut blocks = Vec::with_capacity(count);
    for start in (0..count).map(|number| number * BLOCK) {
        let bytes = load(text, start);
        let classes = _mm512_maskz_permutex2var_epi8(!_mm512_movepi8_mask(bytes), table[0], bytes, table[1]);
        let mut block = Block { skeleton_start: length, ..Block::default() };
        for (class, mask) in block.masks.iter_mut().enumerate() {
            *mask = _mm512_test_epi8_mask(classes, _mm512_set1_epi8(1 << class));
        }
        let capitals =
            _mm512_cmplt_epu8_mask(_mm512_sub_epi8(bytes, _mm512_set1_epi8(b'A' as i8)), _mm512_set1_epi8(26));
        let (lowered, kept) =
            (_mm512_mask_add_epi8(bytes, capitals, bytes, _mm512_set1_epi8(32)), !block.masks[Class::Blank as usize]);
        // SAFETY: `length <= start`, and each vector has room for `start + BLOCK` bytes.
        unsafe {
            _mm512_storeu_si512(lower.as_mut_ptr().add(start).cast(), lowered);
            _mm512_storeu_si512(skeleton.as_mut_ptr().add(length).cast(), _mm512_maskz_compress_epi8(kept, lowered));
        }
        length += kept.count_ones() as usize;
        blocks.push(block);
    }
    // SAFETY: the loop has written at least so many bytes of each.
    unsafe {
        lower.set_len(text.len());
        skeleton.set_len(length);
    }
    Classified { text, lower, skeleton, blocks }
}

#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,popcnt")]
fn openings(text: &[u8], words: &[&str], mut visit: impl FnMut(usize)) {
    // For each of the three bytes and the low six bits of its value, a bit for each word that has it there.
    let mut tables = [[0; BLOCK]; 3];
    for (number, word) in words.iter().enumerate() {
        tables
            .iter_mut()
            .zip(word.bytes())
            .for_each(|(table, byte)| table[usize::from(byte) % BLOCK] |= 1 << (number % 8));
    }
    let tables = tables.map(|table| load(&table, 0));
    for number in 0..text.len().div_ceil(BLOCK) {
        let words = |offset: usize| _mm512_permutexvar_epi8(load(text, number * BLOCK + offset), tables[offset]);
        super::each_bit(_mm512_test_epi8_mask(_mm512_and_si512(words(0), words(1)), words(2)), number, &mut visit);
    }
}
