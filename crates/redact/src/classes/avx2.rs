//! `classify` with AVX2. `unsafe` is needed for one thing: calling code that the processor was just found to support.

use std::arch::x86_64::*;

use super::{BLOCK, Block, CLASSES, Class, Classified, MEMBERSHIP};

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

pub fn classified(text: &[u8]) -> Option<Classified<'_>> {
    if !is_x86_feature_detected!("avx2") || !is_x86_feature_detected!("popcnt") {
        return None;
    }
    // SAFETY: both features that the function enables were detected above.
    Some(unsafe { with_avx2(text) })
}

#[target_feature(enable = "avx2,popcnt")]
fn with_avx2(text: &[u8]) -> Classified<'_> {
    Classified::by(text, |lower| classify_blocks(lower))
}

#[target_feature(enable = "avx2,popcnt")]
fn classify_blocks(lower: &[u8]) -> (Vec<Block>, Vec<u8>) {
    let tables = NIBBLES.map(|table| {
        let table = u128::from_le_bytes(table);
        _mm256_set_epi64x((table >> 64) as i64, table as i64, (table >> 64) as i64, table as i64)
    });
    let high_bits = 0x8040_2010_0804_0201_u64 as i64;
    let high_bits = _mm256_set_epi64x(0, high_bits, 0, high_bits);
    let mut blocks = Vec::with_capacity(lower.len() / BLOCK);
    let mut skeleton = vec![0; lower.len() + BLOCK];
    let mut length = 0;
    for bytes in lower.as_chunks::<BLOCK>().0 {
        let groups = bytes.as_chunks::<8>().0;
        let group = |i: usize| i64::from_le_bytes(groups[i]);
        let mut masks = [0; CLASSES];
        for half in 0..2 {
            let i = half * 4;
            let bytes = _mm256_set_epi64x(group(i + 3), group(i + 2), group(i + 1), group(i));
            let high = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), _mm256_set1_epi8(15));
            let high = _mm256_shuffle_epi8(high_bits, high);
            for class in 0..CLASSES {
                let members = _mm256_and_si256(_mm256_shuffle_epi8(tables[class], bytes), high);
                let others = _mm256_movemask_epi8(_mm256_cmpeq_epi8(members, _mm256_setzero_si256()));
                masks[class] |= u64::from(!others as u32) << (half * 32);
            }
        }
        blocks.push(Block { masks, skeleton_start: length });
        let room = &mut skeleton[length..length + BLOCK + 8];
        let mut used = 0;
        for (i, keep) in (!masks[Class::Blank as usize]).to_le_bytes().into_iter().enumerate() {
            let packed = _mm_shuffle_epi8(_mm_cvtsi64_si128(group(i)), _mm_cvtsi64_si128(PACK[usize::from(keep)]));
            room[used..used + 8].copy_from_slice(&_mm_cvtsi128_si64(packed).to_le_bytes());
            used += keep.count_ones() as usize;
        }
        length += used;
    }
    skeleton.truncate(length);
    (blocks, skeleton)
}
