//! Sets of positions in a text, held as bits.
//!
//! A text is cut into *blocks* of 64 bytes. A *mask* is a `u64` with one bit for each byte of a
//! block, the first byte in the lowest bit. A slice of masks, one for each block, is a set of
//! positions: `[0b101, 0b1]` holds 0, 2 and 64.

use crate::vector;
#[cfg(target_arch = "x86_64")]
use crate::vector::avx512::Avx512;

/// The number of bytes in a block, and of bits in a mask.
pub const BLOCK: usize = 64;

/// The most masks whose positions are listed at once.
const BATCH: usize = 64;

/// Room for the positions in a batch of masks, and for writing a little past the last of them.
pub type PositionList = [u16; BATCH * BLOCK + BLOCK];

/// Returns the block of `text` at `start`, filled up with spaces past the end.
#[inline(always)]
pub fn block(text: &[u8], start: usize) -> [u8; BLOCK] {
    let rest = text.get(start..).unwrap_or_default();
    match rest.first_chunk() {
        Some(&whole) => whole,
        None => padded_with_spaces(rest),
    }
}

#[cold]
fn padded_with_spaces(rest: &[u8]) -> [u8; BLOCK] {
    let mut bytes = [b' '; BLOCK];
    bytes[..rest.len()].copy_from_slice(rest);
    bytes
}

/// Returns the `LENGTH` bytes of `text` at `start`, with zeros for those past the end.
#[inline(always)]
pub fn padded_with_zeros<const LENGTH: usize>(text: &[u8], start: usize) -> [u8; LENGTH] {
    std::array::from_fn(|at| text.get(start + at).copied().unwrap_or(0))
}

/// Returns the mask that `find` gives for each block of `text`.
///
/// `find` also sees the three bytes after the block. Past the end of the text it sees zeros.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn map_blocks(text: &[u8], find: impl Fn(&[u8; BLOCK + 3]) -> u64) -> Vec<u64> {
    let mut masks = vec![0; text.len().div_ceil(BLOCK)];
    let mut slots = masks.iter_mut();
    let mut rest = text;
    while let Some(bytes) = rest.first_chunk()
        && let Some(slot) = slots.next()
    {
        *slot = find(bytes);
        rest = &rest[BLOCK..];
    }

    // At most two blocks are too near the end to be read in place.
    for (slot, start) in slots.zip([0, BLOCK]) {
        *slot = find(&padded_with_zeros(rest, start));
    }
    masks
}

/// Visits each position in `masks` that `is_wanted`, in order.
///
/// A loop over each mask's bits would end unpredictably, and that costs more than the test. So the
/// positions are first listed, and then tested 64 at a time, with few branches.
#[inline(always)]
pub fn each(masks: &[u64], is_wanted: impl Fn(usize) -> bool, mut visit: impl FnMut(usize)) {
    if masks.iter().all(|&mask| mask == 0) {
        return;
    }

    let mut list: PositionList = [0; _];
    for (number, batch) in masks.chunks(BATCH).enumerate() {
        let batch_start = number * BATCH * BLOCK;
        let count = list_positions(batch, &mut list);
        for offsets in list[..count].chunks(u64::BITS as usize) {
            // Bit `i` says whether `offsets[i]` is wanted.
            let mut wanted = vector::with_widest(|| {
                (0..offsets.len()).rfold(0, |set, i| {
                    set * 2 + u64::from(is_wanted(batch_start + usize::from(offsets[i])))
                })
            });
            while wanted != 0 {
                let i = take_lowest(&mut wanted);
                visit(batch_start + usize::from(offsets[i]));
            }
        }
    }
}

/// Clears the lowest set bit of `bits`, and returns its number. With no bit set, that is 64.
#[inline(always)]
pub fn take_lowest(bits: &mut u64) -> usize {
    let lowest = bits.trailing_zeros() as usize;
    *bits &= bits.wrapping_sub(1);
    lowest
}

/// Writes the positions in a `batch` of masks to `list`, and returns how many there are.
fn list_positions(batch: &[u64], list: &mut PositionList) -> usize {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = Avx512::detect() {
        return avx512.list_positions(batch, list);
    }
    list_positions_portably(batch, list)
}

fn list_positions_portably(batch: &[u64], list: &mut PositionList) -> usize {
    /// So many positions are written at a time, whether the mask has that many or not. The next
    /// mask's positions overwrite the surplus.
    const AT_A_TIME: usize = 4;

    vector::with_widest(
        #[inline(always)]
        || {
            // Bit `i` says whether `batch[i]` holds any position.
            let mut occupied = batch
                .iter()
                .rfold(0, |set, &mask| set * 2 + u64::from(mask != 0));
            let mut count = 0;
            while occupied != 0 {
                let number = take_lowest(&mut occupied);
                let mut mask = batch[number];
                let end = count + mask.count_ones() as usize;
                while count < end {
                    for slot in &mut list[count..count + AT_A_TIME] {
                        *slot = (number * BLOCK) as u16 + take_lowest(&mut mask) as u16;
                    }
                    count += AT_A_TIME;
                }
                count = end;
            }
            count
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns sets with empty, full, dense and sparse masks, of less and of more than a batch.
    fn sets() -> [Vec<u64>; 4] {
        let masks: Vec<u64> = (0..200u64)
            .map(|i| [0, !0, i.wrapping_mul(0x9E37_79B9_7F4A_7C15), 1 << (i % 64)][i as usize % 4])
            .collect();
        [
            masks[..3].to_vec(),
            masks[..64].to_vec(),
            masks,
            vec![!0; 130],
        ]
    }

    #[test]
    fn every_wanted_position_is_visited_in_order() {
        for masks in sets() {
            let mut visited = Vec::new();
            each(&masks, |at| at % 3 != 0, |at| visited.push(at));

            let expected: Vec<usize> = (0..masks.len() * BLOCK)
                .filter(|at| at % 3 != 0 && masks[at / BLOCK] >> (at % BLOCK) & 1 == 1)
                .collect();
            assert_eq!(visited, expected);
        }
    }

    #[test]
    fn the_fast_and_the_portable_list_agree() {
        for masks in sets() {
            let batch = &masks[..masks.len().min(BATCH)];
            let mut fast = [0; _];
            let mut portable = [0; _];
            let fast_count = list_positions(batch, &mut fast);
            let portable_count = list_positions_portably(batch, &mut portable);
            assert_eq!(fast[..fast_count], portable[..portable_count]);
        }
    }

    #[test]
    fn bytes_past_the_end_are_padding() {
        assert_eq!(block(b"abc", 1)[..4], *b"bc  ");
        assert_eq!(block(b"abc", 9), [b' '; BLOCK]);
        assert_eq!(padded_with_zeros(b"abc", 1), *b"bc\0\0");
    }
}
