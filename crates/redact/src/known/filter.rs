//! A Bloom filter of windows of `WIDTH` bytes. It is small enough to stay in cache, and turns nearly every probe away.

#[cfg(target_arch = "x86_64")]
use super::sieve::{MOST_WINDOWS, Sieve};
#[cfg(target_arch = "x86_64")]
use crate::avx512::Avx512;
use crate::bits;

const SIGNATURE_SHIFT: u32 = 53;

/// Sets of four bits. Looking one up is quicker than making it.
static SIGNATURES: [u64; 1 << (64 - SIGNATURE_SHIFT)] = {
    let (mut signatures, mut state, mut i) = ([0u64; _], 1u64, 0);
    while i < signatures.len() {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        signatures[i] |= 1 << (state >> 58);
        i += (signatures[i].count_ones() == 4) as usize;
    }
    signatures
};

/// A window clears its signature in one word.
pub struct Filter<const WIDTH: usize> {
    words: Vec<u64>,
    #[cfg(target_arch = "x86_64")]
    sieve: Option<(Avx512, Sieve)>,
}

impl<const WIDTH: usize> Filter<WIDTH> {
    pub fn with_capacity(windows: usize) -> Self {
        Self {
            words: vec![!0; (windows / 3).next_power_of_two().max(512)],
            #[cfg(target_arch = "x86_64")]
            sieve: Avx512::detect()
                .filter(|_| WIDTH == 4 && windows <= MOST_WINDOWS)
                .map(|vectors| (vectors, Sieve::default())),
        }
    }

    /// Holds every window of `text`.
    pub fn of(text: &[u8]) -> Self {
        let mut filter = Self::with_capacity(text.len());
        (0..(text.len() + 1).saturating_sub(WIDTH)).for_each(|at| filter.insert(text, at));
        filter
    }

    /// Only its upper half is well mixed.
    #[inline(always)]
    pub fn hash(bytes: &[u8], start: usize) -> u64 {
        let near_the_end = || std::array::from_fn(|at| bytes.get(start + at).copied().unwrap_or(0));
        let window = bytes[start..]
            .first_chunk()
            .copied()
            .unwrap_or_else(near_the_end);
        // The shifted factor pushes the bytes after the window out of the product.
        u64::from_le_bytes(window).wrapping_mul(0x9E37_79B9_7F4A_7C15 << (64 - 8 * WIDTH))
    }

    #[inline(always)]
    fn slot(hash: u64, last_word: usize) -> (usize, u64) {
        (
            hash.rotate_right(33) as usize & last_word,
            SIGNATURES[(hash >> SIGNATURE_SHIFT) as usize],
        )
    }

    pub fn insert(&mut self, bytes: &[u8], at: usize) {
        #[cfg(target_arch = "x86_64")]
        if let (Some((_, sieve)), Some(window)) = (&mut self.sieve, bytes[at..].first_chunk()) {
            sieve.insert(*window);
        }
        let (word, bits) = Self::slot(Self::hash(bytes, at), self.words.len() - 1);
        self.words[word] &= !bits;
    }

    pub fn may_hold(&self, bytes: &[u8], at: usize) -> bool {
        let (word, bits) = Self::slot(Self::hash(bytes, at), self.words.len() - 1);
        self.words[word] & bits == 0
    }

    /// The first window that the filter may hold, of those at `at` and at every `STRIDE`th byte from there.
    #[inline(never)]
    pub fn next<const STRIDE: usize>(&self, text: &[u8], mut at: usize) -> Option<usize> {
        #[cfg(target_arch = "x86_64")]
        while let Some((vectors, sieve)) = &self.sieve
            && at + 128 <= text.len()
        {
            at = vectors.sift(sieve, text, at, STRIDE);
            if at + WIDTH <= text.len() && self.may_hold(text, at) {
                return Some(at);
            }
            at += STRIDE;
        }
        bits::vectorised(
            #[inline(always)]
            move || {
                let (words, last_word) = (&self.words[..], self.words.len().checked_sub(1)?);
                // Sixteen windows to one bounds check.
                while let Some(block) = text.get(at..).and_then(<[u8]>::first_chunk::<128>) {
                    for step in 0..16 {
                        let (word, bits) = Self::slot(Self::hash(block, step * STRIDE), last_word);
                        if words[word] & bits == 0 {
                            return Some(at + step * STRIDE);
                        }
                    }
                    at += 16 * STRIDE;
                }
                (at..=text.len().checked_sub(WIDTH)?)
                    .step_by(STRIDE)
                    .find(|&at| self.may_hold(text, at))
            },
        )
    }
}

#[test]
fn the_next_window_is_the_first_that_may_be_held() {
    fn check<const WIDTH: usize, const STRIDE: usize>() {
        let text: Vec<u8> = (0..3000u32)
            .map(|i| (i.wrapping_mul(i).wrapping_mul(0x9E37_79B1) >> 24) as u8)
            .collect();
        let (mut filter, last) = (Filter::<WIDTH>::with_capacity(100), text.len() - WIDTH);
        let held: Vec<usize> = (0..last).step_by(97).chain([last]).collect();
        held.iter().for_each(|&at| filter.insert(&text, at));
        for from in 0..text.len() {
            let first = held
                .iter()
                .copied()
                .find(|&at| at >= from && (at - from) % STRIDE == 0);
            assert_eq!(
                filter.next::<STRIDE>(&text, from),
                first,
                "{WIDTH} {STRIDE} {from}"
            );
        }
    }
    check::<4, 1>();
    check::<4, 3>();
    check::<4, 7>();
    check::<6, 7>();
}
