//! A Bloom filter of four-byte windows that fits in six vector registers.
//!
//! Short values need a narrow stride, and so many tests. With AVX-512, this filter takes 16 of them
//! at once and reads no memory but the text. `vector::avx512` tests it, and this module fills it.
//!
//! It has three tables of 32 words. A window sets one bit in each, chosen by two fields of five
//! bits in its hash, and passes if all three of its bits are set.

/// The width of the windows.
pub const WIDTH: usize = 4;

/// The most windows for which the filter is used. With more, too much would pass.
pub const MOST_WINDOWS: usize = 400;

/// What a window is multiplied by to give its hash: a prime near 2³² divided by the golden ratio.
pub const FACTOR: u32 = 0x9E37_79B1;

/// The number of tables.
pub const TABLES: usize = 3;
const WORDS_PER_TABLE: usize = 32;

/// Where in a hash the two fields start that choose a bit of one table.
#[derive(Clone, Copy)]
pub struct Shifts {
    pub word: u32,
    pub bit: u32,
}

/// The fields for each table.
pub const SHIFTS: [Shifts; TABLES] = [
    Shifts { word: 27, bit: 22 },
    Shifts { word: 17, bit: 12 },
    Shifts { word: 24, bit: 9 },
];

/// A set of windows, which may wrongly claim to hold some more.
#[derive(Default)]
pub struct RegisterFilter {
    pub tables: [[u32; WORDS_PER_TABLE]; TABLES],
}

impl RegisterFilter {
    /// Adds `window` to the set.
    pub fn insert(&mut self, window: [u8; WIDTH]) {
        let hash = u32::from_le_bytes(window).wrapping_mul(FACTOR);
        for (table, shifts) in self.tables.iter_mut().zip(SHIFTS) {
            let word = (hash >> shifts.word) as usize % WORDS_PER_TABLE;
            let bit = (hash >> shifts.bit) % u32::BITS;
            table[word] |= 1 << bit;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_sets_one_bit_in_each_table() {
        let mut filter = RegisterFilter::default();
        filter.insert(*b"x7qz");
        for table in filter.tables {
            assert_eq!(table.iter().map(|word| word.count_ones()).sum::<u32>(), 1);
        }
    }
}
