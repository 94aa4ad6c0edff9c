//! A Bloom filter of windows, which turns nearly every window of a text away before the index is
//! asked. It is small enough to stay in cache.
//!
//! A window's hash chooses one word of the filter, and a *signature* of four bits. Words start with
//! every bit set, and inserting a window clears its signature. So one "and" tests a window:
//!
//! ```text
//! word        1001 0110
//! signature   0110 1001    all four are cleared, so the window may have been inserted
//! signature   0110 0011    one is still set, so it was not
//! ```
//!
//! Security property: a window that was inserted is never turned away.

#[cfg(target_arch = "x86_64")]
use super::register_filter::{self, RegisterFilter};
#[cfg(target_arch = "x86_64")]
use crate::vector::avx512::Avx512;
use crate::{bits, vector};

/// 2⁶⁴ divided by the golden ratio. Multiplying by it mixes a number's bits into the upper ones.
const HASH_FACTOR: u64 = 0x9E37_79B9_7F4A_7C15;

/// The lowest bit of a hash that chooses the word.
const WORD_SHIFT: u32 = 33;
/// The lowest bit of a hash that chooses the signature.
const SIGNATURE_SHIFT: u32 = 53;

const BITS_PER_SIGNATURE: u32 = 4;
const WINDOWS_PER_WORD: usize = 3;
const FEWEST_WORDS: usize = 512;

/// The number of windows that are tested for one bounds check.
const BATCH: usize = 16;
/// The number of bytes that hold a batch of windows, at any stride up to 8.
const BATCH_BYTES: usize = 128;

/// Random signatures. Looking one up is quicker than making it.
static SIGNATURES: [u64; 1 << (u64::BITS - SIGNATURE_SHIFT)] = {
    let mut signatures = [0u64; _];
    let mut random = 1u64;
    let mut i = 0;
    while i < signatures.len() {
        while signatures[i].count_ones() < BITS_PER_SIGNATURE {
            // This is a linear congruential generator. Its top six bits choose a bit.
            random = random
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            signatures[i] |= 1 << (random >> 58);
        }
        i += 1;
    }
    signatures
};

/// A set of windows of `WIDTH` bytes, which may wrongly claim to hold a few more.
pub struct Filter<const WIDTH: usize> {
    /// The words. Their number is a power of two.
    words: Vec<u64>,
    /// A quicker filter of the same windows, where the processor and the windows allow one.
    #[cfg(target_arch = "x86_64")]
    prefilter: Option<Prefilter>,
}

/// A filter that fits in vector registers, with the proof that the processor can test it.
#[cfg(target_arch = "x86_64")]
struct Prefilter {
    avx512: Avx512,
    filter: RegisterFilter,
}

#[cfg(target_arch = "x86_64")]
impl Prefilter {
    /// Returns an empty prefilter for so many `windows` of `width` bytes, if one can be used.
    #[inline(always)]
    fn new(width: usize, windows: usize) -> Option<Self> {
        let avx512 = Avx512::detect()?;
        if width != register_filter::WIDTH || windows > register_filter::MOST_WINDOWS {
            return None;
        }
        Some(Self {
            avx512,
            filter: RegisterFilter::default(),
        })
    }
}

/// Where a window is recorded in a filter.
struct Slot {
    word: usize,
    signature: u64,
}

impl Slot {
    /// Returns the slot for `hash`, in a filter whose words are numbered up to `last_word`.
    #[inline(always)]
    fn of(hash: u64, last_word: usize) -> Self {
        Self {
            word: hash.rotate_right(WORD_SHIFT) as usize & last_word,
            signature: SIGNATURES[(hash >> SIGNATURE_SHIFT) as usize],
        }
    }

    #[inline(always)]
    fn is_recorded_in(&self, words: &[u64]) -> bool {
        words[self.word] & self.signature == 0
    }
}

/// Returns the hash of the `WIDTH` bytes at `start`. Only its upper half is well mixed.
#[inline(always)]
pub fn hash<const WIDTH: usize>(bytes: &[u8], start: usize) -> u64 {
    let eight = match bytes[start..].first_chunk() {
        Some(&eight) => eight,
        None => bits::padded_with_zeros(bytes, start),
    };
    // The shifted factor pushes the bytes after the window out of the product.
    u64::from_le_bytes(eight).wrapping_mul(HASH_FACTOR << (64 - 8 * WIDTH))
}

impl<const WIDTH: usize> Filter<WIDTH> {
    /// Returns an empty filter of the right size for so many `windows`.
    pub fn with_capacity(windows: usize) -> Self {
        let words = (windows / WINDOWS_PER_WORD)
            .next_power_of_two()
            .max(FEWEST_WORDS);
        Self {
            words: vec![!0; words],
            #[cfg(target_arch = "x86_64")]
            prefilter: Prefilter::new(WIDTH, windows),
        }
    }

    /// Returns a filter that holds every window of `text`.
    pub fn of(text: &[u8]) -> Self {
        let mut filter = Self::with_capacity(text.len());
        for at in 0..(text.len() + 1).saturating_sub(WIDTH) {
            filter.insert(text, at);
        }
        filter
    }

    /// Adds the window of `bytes` that starts at `at`.
    pub fn insert(&mut self, bytes: &[u8], at: usize) {
        #[cfg(target_arch = "x86_64")]
        if let Some(prefilter) = &mut self.prefilter
            && let Some(&window) = bytes[at..].first_chunk()
        {
            prefilter.filter.insert(window);
        }

        let slot = Slot::of(hash::<WIDTH>(bytes, at), self.words.len() - 1);
        self.words[slot.word] &= !slot.signature;
    }

    /// Returns whether the window of `bytes` that starts at `at` may have been inserted.
    pub fn may_hold(&self, bytes: &[u8], at: usize) -> bool {
        Slot::of(hash::<WIDTH>(bytes, at), self.words.len() - 1).is_recorded_in(&self.words)
    }

    /// Returns the first window of `text` that the filter may hold, of those at `at` and at every
    /// `STRIDE`th byte from there.
    #[inline(never)]
    pub fn next<const STRIDE: usize>(&self, text: &[u8], mut at: usize) -> Option<usize> {
        #[cfg(target_arch = "x86_64")]
        while let Some(prefilter) = &self.prefilter
            && at + BATCH_BYTES <= text.len()
        {
            at = prefilter
                .avx512
                .skip_windows(&prefilter.filter, text, at, STRIDE);
            if at + WIDTH <= text.len() && self.may_hold(text, at) {
                return Some(at);
            }
            at += STRIDE;
        }

        vector::with_widest(
            #[inline(always)]
            move || {
                // There are always words. Saying so spares a bounds check for each window.
                let words = &self.words[..];
                let last_word = self.words.len().checked_sub(1)?;

                while let Some(batch) = text.get(at..).and_then(<[u8]>::first_chunk::<BATCH_BYTES>)
                {
                    for step in 0..BATCH {
                        let slot = Slot::of(hash::<WIDTH>(batch, step * STRIDE), last_word);
                        if slot.is_recorded_in(words) {
                            return Some(at + step * STRIDE);
                        }
                    }
                    at += BATCH * STRIDE;
                }

                let last_window = text.len().checked_sub(WIDTH)?;
                (at..=last_window)
                    .step_by(STRIDE)
                    .find(|&at| self.may_hold(text, at))
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::scrambled;

    fn assert_next_is_first_held<const WIDTH: usize, const STRIDE: usize>() {
        let text = scrambled(3000);
        let last = text.len() - WIDTH;
        let held: Vec<usize> = (0..last).step_by(97).chain([last]).collect();
        let mut filter = Filter::<WIDTH>::with_capacity(100);
        for &at in &held {
            filter.insert(&text, at);
        }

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

    #[test]
    fn the_next_window_is_the_first_that_may_be_held() {
        assert_next_is_first_held::<4, 1>();
        assert_next_is_first_held::<4, 3>();
        assert_next_is_first_held::<4, 7>();
        assert_next_is_first_held::<6, 7>();
    }

    #[test]
    fn a_hash_depends_on_the_window_alone() {
        assert_eq!(hash::<6>(b"..abcdefXYZ", 2), hash::<6>(b"abcdef", 0));
        assert_ne!(hash::<6>(b"abcdeg", 0), hash::<6>(b"abcdef", 0));
    }
}
