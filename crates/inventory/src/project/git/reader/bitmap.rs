//! Reads the compressed bitmaps (EWAH) with which a split index changes its shared one.

use std::io::Read;

use super::numbers::{array, number};

const BITS_IN_A_WORD: usize = 64;

/// A set of positions.
#[derive(Default)]
pub(super) struct Bitmap(Vec<u64>);

impl Bitmap {
    /// Reads a bitmap that has room for no more than about `most` positions.
    pub fn read(input: &mut impl Read, most: usize) -> Option<Self> {
        let most_words = most.div_ceil(BITS_IN_A_WORD);
        let _bit_count = number(input)?;
        let mut left = number(input)? as usize;
        if left > 2 * most_words {
            return None;
        }

        let mut words = Vec::new();
        while left > 0 {
            // From its lowest bit up, a marker has a bit, how many words are full of that bit, and
            // how many words follow as they are.
            let marker = u64::from_be_bytes(array(input)?);
            let filler = if marker & 1 == 0 { 0 } else { u64::MAX };
            let repeats = (marker >> 1) as u32 as usize;
            let literals = (marker >> 33) as usize;
            left = left.checked_sub(1 + literals)?;
            if repeats.saturating_add(literals) > most_words - words.len() {
                return None;
            }

            words.resize(words.len() + repeats, filler);
            for _ in 0..literals {
                words.push(u64::from_be_bytes(array(input)?));
            }
        }
        let _last_marker = number(input)?;
        Some(Self(words))
    }

    pub fn contains(&self, position: usize) -> bool {
        let word = self.0.get(position / BITS_IN_A_WORD);
        word.is_some_and(|word| (word >> (position % BITS_IN_A_WORD)) & 1 == 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bitmap(words: &[u64]) -> Option<Bitmap> {
        let mut bytes = vec![0, 0, 0, 0, 0, 0, 0, words.len() as u8];
        bytes.extend(words.iter().flat_map(|word| word.to_be_bytes()));
        bytes.extend([0; 4]);
        Bitmap::read(&mut bytes.as_slice(), 1000)
    }

    #[test]
    fn a_run_comes_before_the_words_that_follow_its_marker() {
        let bitmap = bitmap(&[(1 << 33) | (2 << 1) | 1, 0b100]).unwrap();

        let set: Vec<usize> = (0..1000).filter(|&at| bitmap.contains(at)).collect();
        assert_eq!(set, Vec::from_iter((0..128).chain([130])));
    }

    #[test]
    fn a_run_past_the_limit_is_refused() {
        assert!(bitmap(&[u64::from(u32::MAX) << 1]).is_none());
    }
}
