//! The loops for processors with AVX-512, whose vectors hold a whole block.
//!
//! Two instructions do most of the work. A *permute* looks each of 64 bytes up in a table of 64 or
//! 128 entries. A *compress* moves the bytes that a mask selects to the front:
//!
//! ```text
//! bytes        a b   c
//! mask         1 1 0 1
//! compressed   a b c
//! ```
//!
//! `unsafe` is needed to call code that the processor was found to support, to treat bytes as
//! vectors, and in [`RowWriter`], which alone writes through pointers.

use std::arch::x86_64::*;
use std::sync::LazyLock;

use crate::bits::{self, BLOCK, PositionList};
use crate::classes::{CAPITAL_BIT, CLASSES, Class, ClassTable, MEMBERSHIP};
use crate::known::register_filter::{self, RegisterFilter};

/// The number of 32-bit numbers in a vector.
const LANES: usize = 16;

/// Whether the processor has every feature that a function of this module enables.
static IS_SUPPORTED: LazyLock<bool> = LazyLock::new(|| {
    is_x86_feature_detected!("avx512vbmi2")
        && is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
});

/// Tables that describe the first four bytes of some words, which are in up to eight groups.
///
/// For each of the four bytes and each value of its low six bits, they have a bit for each group
/// with a word that has those bits there.
pub type OpeningTables = [[u8; BLOCK]; 4];

/// Proof that this processor has AVX-512 (BW, VBMI and VBMI2), BMI1, BMI2 and POPCNT.
#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    /// Returns the proof, if the processor has the instructions.
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        if *IS_SUPPORTED { Some(Self(())) } else { None }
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

    /// Writes the positions in a `batch` of up to 64 masks to `list`, and returns their number.
    pub fn list_positions(self, batch: &[u64], list: &mut PositionList) -> usize {
        // SAFETY: `self` exists, so the processor has the features.
        unsafe { list_positions(batch, list) }
    }

    /// Skips the windows of `text` that `filter` rules out, at `start` and at every `stride`th byte
    /// from there. `stride` is at most 8.
    ///
    /// Returns the first window that passes, or that is too near the end to be tested.
    pub fn skip_windows(
        self,
        filter: &RegisterFilter,
        text: &[u8],
        start: usize,
        stride: usize,
    ) -> usize {
        // SAFETY: `self` exists, so the processor has the features.
        unsafe { skip_windows(filter, text, start, stride) }
    }
}

/// Implements [`Avx512::run`].
///
/// # Safety
/// The processor must have the features that [`Avx512`] proves.
#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
fn run<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Implements [`Avx512::classify`]. It writes to memory that was not zeroed, which saves a pass.
///
/// # Safety
/// The processor must have the features that [`Avx512`] proves.
#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
fn classify(text: &[u8]) -> ClassTable {
    let (whole_blocks, rest) = text.as_chunks::<BLOCK>();
    let rows = ClassTable::rows_for(text);
    let mut cells = Vec::<u64>::with_capacity(rows * ClassTable::COLUMNS);
    let mut skeleton = Vec::<u8>::with_capacity(rows * BLOCK);
    let mut writer = RowWriter {
        membership: [load(&MEMBERSHIP, 0), load(&MEMBERSHIP, BLOCK)],
        rows,
        next_row: cells.as_mut_ptr(),
        skeleton: skeleton.as_mut_ptr(),
        skeleton_length: 0,
    };

    let blank = to_vector([b' '; BLOCK]);
    // SAFETY: both buffers have the room that `write` asks for. It is called once for each whole
    // block and three times more, which is `rows` times.
    unsafe {
        writer.write(blank);
        for &block in whole_blocks {
            writer.write(to_vector(block));
        }
        writer.write(load(rest, 0));
        writer.write(blank);
    }

    // SAFETY: every column of every row has been written, and so much of the skeleton.
    unsafe {
        cells.set_len(rows * ClassTable::COLUMNS);
        skeleton.set_len(writer.skeleton_length);
    }
    ClassTable { cells, skeleton }
}

/// Fills the buffers of a [`ClassTable`], a row at a time.
struct RowWriter {
    /// The part of [`MEMBERSHIP`] for ASCII.
    membership: [__m512i; 2],
    /// The number of rows, which is the distance from one column to the next.
    rows: usize,
    /// The next row's cell in the first column.
    next_row: *mut u64,
    /// The start of the skeleton.
    skeleton: *mut u8,
    skeleton_length: usize,
}

impl RowWriter {
    /// Writes the row for `block`, and adds its bytes to the skeleton.
    ///
    /// # Safety
    /// - The processor must have the features that [`Avx512`] proves.
    /// - Before the first call, `next_row` must point to room for `rows * ClassTable::COLUMNS`
    ///   cells, `skeleton` must point to room for `rows * BLOCK` bytes, and `skeleton_length` must
    ///   be zero.
    /// - It must be called at most `rows` times.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
    unsafe fn write(&mut self, block: __m512i) {
        /// The bit that makes a letter of ASCII small.
        const CASE_BIT: u32 = 5;
        /// The truth table of `a | (b & c)`.
        const A_OR_B_AND_C: i32 = 0xf8;

        // Beyond ASCII, bytes are in the same classes as its last.
        let ascii = _mm512_min_epu8(block, _mm512_set1_epi8(0x7f));
        let classes = _mm512_permutex2var_epi8(self.membership[0], ascii, self.membership[1]);

        // The bit that marks a capital is moved to where it makes the letter small.
        let capitals = _mm512_srli_epi16::<{ CAPITAL_BIT - CASE_BIT }>(classes);
        let case_bit = _mm512_set1_epi8(1 << CASE_BIT);
        let lowered = _mm512_ternarylogic_epi32::<A_OR_B_AND_C>(block, capitals, case_bit);
        let kept = _mm512_test_epi8_mask(classes, _mm512_set1_epi8(1 << Class::Kept as u8));
        let packed = _mm512_maskz_compress_epi8(kept, lowered);

        // SAFETY: fewer than `rows` calls came before. So this row is inside each column. Each of
        // them added at most a block to the skeleton, so it has room for one more.
        unsafe {
            for class in 0..CLASSES {
                let members = _mm512_test_epi8_mask(classes, _mm512_set1_epi8(1 << class));
                self.next_row.add(class * self.rows).write(members);
            }
            self.next_row
                .add(ClassTable::STARTS * self.rows)
                .write(self.skeleton_length as u64);
            self.next_row = self.next_row.add(1);
            _mm512_storeu_si512(self.skeleton.add(self.skeleton_length).cast(), packed);
        }
        self.skeleton_length += kept.count_ones() as usize;
    }
}

/// Implements [`Avx512::find_openings`].
///
/// # Safety
/// The processor must have the features that [`Avx512`] proves.
#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
fn find_openings(text: &[u8], tables: &OpeningTables) -> Vec<u64> {
    let tables = tables.map(to_vector);
    bits::map_blocks(text, |block| {
        // For each position, the groups that agree with the byte there, one further, and so on.
        let first = _mm512_permutexvar_epi8(load(block, 0), tables[0]);
        let second = _mm512_permutexvar_epi8(load(block, 1), tables[1]);
        let third = _mm512_permutexvar_epi8(load(block, 2), tables[2]);
        let fourth = _mm512_permutexvar_epi8(load(block, 3), tables[3]);
        _mm512_test_epi8_mask(
            _mm512_and_si512(first, second),
            _mm512_and_si512(third, fourth),
        )
    })
}

/// Implements [`Avx512::list_positions`].
///
/// # Safety
/// The processor must have the features that [`Avx512`] proves.
#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
fn list_positions(batch: &[u64], list: &mut PositionList) -> usize {
    // Bit `i` says that `batch[i]` may hold a position. The last few masks are not tested.
    let (eights, rest) = batch.as_chunks::<8>();
    let mut occupied = (1u64 << rest.len()) - 1;
    for &eight in eights.iter().rev() {
        // SAFETY: both types are 64 bytes in which every bit pattern is valid.
        let eight: __m512i = unsafe { std::mem::transmute(eight) };
        occupied = occupied << 8 | u64::from(_mm512_test_epi64_mask(eight, eight));
    }

    let all_offsets = to_vector(std::array::from_fn(|at| at as u8));
    let mut count = 0;
    while occupied != 0 {
        let number = bits::take_lowest(&mut occupied);
        let mask = batch[number];
        let block_start = _mm256_set1_epi16((number * BLOCK) as i16);
        let offsets = _mm512_maskz_compress_epi8(mask, all_offsets);

        // Few masks hold more than 16. The next mask's positions overwrite any surplus.
        store_16(list, count, block_start, _mm512_castsi512_si128(offsets));
        if mask.count_ones() > 16 {
            store_16(
                list,
                count + 16,
                block_start,
                _mm512_extracti32x4_epi32::<1>(offsets),
            );
            store_16(
                list,
                count + 32,
                block_start,
                _mm512_extracti32x4_epi32::<2>(offsets),
            );
            store_16(
                list,
                count + 48,
                block_start,
                _mm512_extracti32x4_epi32::<3>(offsets),
            );
        }
        count += mask.count_ones() as usize;
    }
    count
}

/// Writes 16 positions to `list` from `at` on: each byte of `offsets`, added to `block_start`.
///
/// # Safety
/// The processor must have the features that [`Avx512`] proves.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
fn store_16(list: &mut PositionList, at: usize, block_start: __m256i, offsets: __m128i) {
    let positions = _mm256_add_epi16(_mm256_cvtepu8_epi16(offsets), block_start);
    // SAFETY: both types are 32 bytes in which every bit pattern is valid.
    let positions: [u16; 16] = unsafe { std::mem::transmute(positions) };
    list[at..at + 16].copy_from_slice(&positions);
}

/// Implements [`Avx512::skip_windows`]. It tests 16 windows at once, one in each lane.
///
/// # Safety
/// The processor must have the features that [`Avx512`] proves.
#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
fn skip_windows(filter: &RegisterFilter, text: &[u8], mut at: usize, stride: usize) -> usize {
    // Lane `i` takes the four bytes from `i * stride` on.
    let lanes = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    let window_starts = _mm512_mullo_epi32(lanes, _mm512_set1_epi8(stride as i8));
    let order = _mm512_add_epi8(window_starts, _mm512_set1_epi32(0x0302_0100));

    let factor = _mm512_set1_epi32(register_filter::FACTOR as i32);
    // SAFETY: a table and two vectors are both 128 bytes in which every bit pattern is valid.
    let tables: [[__m512i; 2]; register_filter::TABLES] =
        unsafe { std::mem::transmute(filter.tables) };

    while let Some(bytes) = text
        .get(at..)
        .and_then(<[u8]>::first_chunk::<{ 2 * BLOCK }>)
    {
        let windows = _mm512_permutex2var_epi8(load(bytes, 0), order, load(bytes, BLOCK));
        let hashes = _mm512_mullo_epi32(windows, factor);

        // A lane's lowest bit stays set while each table has the window's bit. The permute and the
        // rotation read only the low five bits of their numbers.
        let mut is_held = _mm512_set1_epi32(1);
        for ([low, high], shifts) in tables.into_iter().zip(register_filter::SHIFTS) {
            let word_numbers = _mm512_srlv_epi32(hashes, _mm512_set1_epi32(shifts.word as i32));
            let bit_numbers = _mm512_srlv_epi32(hashes, _mm512_set1_epi32(shifts.bit as i32));
            let words = _mm512_permutex2var_epi32(low, word_numbers, high);
            is_held = _mm512_and_si512(is_held, _mm512_rorv_epi32(words, bit_numbers));
        }

        let passed = _mm512_test_epi32_mask(is_held, is_held);
        if passed != 0 {
            return at + passed.trailing_zeros() as usize * stride;
        }
        at += LANES * stride;
    }
    at
}

/// Returns the block of `text` at `start`, filled up with spaces past the end.
#[inline(always)]
fn load(text: &[u8], start: usize) -> __m512i {
    to_vector(bits::block(text, start))
}

#[inline(always)]
fn to_vector(bytes: [u8; BLOCK]) -> __m512i {
    // SAFETY: both types are 64 bytes in which every bit pattern is valid.
    unsafe { std::mem::transmute(bytes) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::scrambled;

    #[test]
    fn a_full_skeleton_fits_for_every_length_of_text() {
        let Some(avx512) = Avx512::detect() else {
            return;
        };
        for length in 0..3 * BLOCK {
            let table = avx512.classify(&vec![b'A'; length]);
            assert_eq!(table.skeleton, vec![b'a'; length]);
            assert!(length + BLOCK <= table.skeleton.capacity());
        }
    }

    #[test]
    fn a_window_in_the_filter_is_never_skipped() {
        let Some(avx512) = Avx512::detect() else {
            return;
        };
        let text = scrambled(1000);
        for stride in 1..=8 {
            for held in (0..100).map(|step| 50 + step * stride) {
                let mut filter = RegisterFilter::default();
                filter.insert(*text[held..].first_chunk().unwrap());
                assert_eq!(avx512.skip_windows(&filter, &text, 50, stride), held);
            }
        }
    }
}
