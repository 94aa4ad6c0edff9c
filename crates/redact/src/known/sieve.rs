//! A Bloom filter of four-byte windows that fits in a few vector registers, for the short values.

pub const FACTOR: u32 = 0x9E37_79B1;

/// For each table, where in a hash the numbers of the word and of the bit are.
pub const SHIFTS: [[u32; 2]; 3] = [[27, 22], [17, 12], [24, 9]];

/// With more, too much would pass.
pub const MOST_WINDOWS: usize = 400;

#[derive(Default)]
pub struct Sieve(pub [[u32; 32]; SHIFTS.len()]);

impl Sieve {
    pub fn insert(&mut self, window: [u8; 4]) {
        let hash = u32::from_le_bytes(window).wrapping_mul(FACTOR);
        for (table, [word, bit]) in self.0.iter_mut().zip(SHIFTS) {
            table[(hash >> word) as usize % 32] |= 1 << ((hash >> bit) % 32);
        }
    }
}
