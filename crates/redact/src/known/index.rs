//! Finds where a text shares a window of bytes with a set of patterns, reading only every few bytes of the text.
//!
//! An automaton over the same patterns takes longer to build than the whole hook may run.

use std::ops::Range;

/// Bounds the work for one window, when many patterns share it.
const LONGEST_CHAIN: u8 = 16;

/// Patterns may be indexed at every 1st, 2nd or 3rd window; with the text's stride that repeats within this distance.
const CROWD_REACH: usize = 22;

const SPARSE_WIDTH: usize = 4;
const SIEVE_SHIFT: u32 = 50;
const SIEVE: usize = 1 << (64 - SIEVE_SHIFT);

/// Sets of about four bits. Looking one up is quicker than making it.
static SIGNATURES: [u64; 256] = {
    let (mut signatures, mut state, mut i) = ([0; 256], 1u64, 0);
    while i < 4 * 256 {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        signatures[i / 4] |= 1 << (state >> 58);
        i += 1;
    }
    signatures
};

pub struct Index<const WIDTH: usize> {
    /// A signature for each window. It is small enough to stay in cache and turns nearly every probe away.
    filter: Vec<u64>,
    /// A cheaper first test for an index of narrow windows, which holds few.
    sieve: Vec<bool>,
    /// For each bucket, the number of its newest entry, counting from 1.
    heads: Vec<u32>,
    /// The length of each bucket's chain; above `LONGEST_CHAIN`, some windows were left out.
    lengths: Vec<u8>,
    /// A position in the arena, and the number of the next entry in the bucket.
    entries: Vec<(u32, u32)>,
}

/// Every window of a text, as a filter.
pub struct Windows<const WIDTH: usize>(Vec<u64>);

impl<const WIDTH: usize> Windows<WIDTH> {
    pub fn of(text: &[u8]) -> Self {
        let mut filter = vec![0; (text.len() / 2).next_power_of_two()];
        for at in 0..(text.len() + 1).saturating_sub(WIDTH) {
            let (word, bits) = Index::<WIDTH>::filter_slot(Index::<WIDTH>::hash(text, at), filter.len() - 1);
            filter[word] |= bits;
        }
        Self(filter)
    }

    pub fn may_hold(&self, bytes: &[u8], at: usize) -> bool {
        let (word, bits) = Index::<WIDTH>::filter_slot(Index::<WIDTH>::hash(bytes, at), self.0.len() - 1);
        bits & !self.0[word] == 0
    }
}

impl<const WIDTH: usize> Index<WIDTH> {
    /// Indexes each pattern, a range of `arena`, at every `step`th window.
    pub fn new(arena: &[u8], patterns: impl Iterator<Item = (Range<usize>, usize)> + Clone) -> Self {
        let starts = |(range, step): (Range<usize>, usize)| (range.start..range.end + 1 - WIDTH).step_by(step);
        let count: usize = patterns.clone().map(|pattern| starts(pattern).len()).sum();
        let buckets = (count / 2).next_power_of_two();
        let mut index = Self {
            filter: vec![0; (count / 3).next_power_of_two().max(512)],
            sieve: vec![false; if WIDTH > SPARSE_WIDTH || count == 0 { 0 } else { SIEVE }],
            heads: vec![0; buckets],
            lengths: vec![0; buckets],
            entries: Vec::with_capacity(count),
        };
        for pattern in patterns {
            let before = index.entries.len();
            starts(pattern.clone()).for_each(|start| index.insert(arena, start, false));
            if index.entries.len() == before {
                index.insert(arena, pattern.0.end - WIDTH, true);
            }
        }
        index
    }

    fn insert(&mut self, arena: &[u8], start: usize, even_if_crowded: bool) {
        let hash = Self::hash(arena, start);
        let (word, bits) = Self::filter_slot(hash, self.filter.len() - 1);
        self.filter[word] |= bits;
        if let Some(slot) = self.sieve.get_mut((hash >> SIEVE_SHIFT) as usize) {
            *slot = true;
        }
        let bucket = self.bucket(hash);
        self.lengths[bucket] = self.lengths[bucket].saturating_add(1);
        if self.lengths[bucket] <= LONGEST_CHAIN || even_if_crowded {
            self.entries.push((start as u32, self.heads[bucket]));
            self.heads[bucket] = self.entries.len() as u32;
        }
    }

    /// Calls `hit` with positions in the text and in the arena that hold the same window.
    pub fn search(&self, arena: &[u8], text: &[u8], stride: usize, mut hit: impl FnMut(usize, usize)) {
        if self.entries.is_empty() {
            return;
        }
        let end = (text.len() + 1).saturating_sub(WIDTH);
        let (mut from, mut combed_to) = (0, 0);
        let (next_candidate, stride): (fn(&Self, &[u8], _) -> _, _) = match stride {
            ..=1 => (Self::next_candidate::<1>, 1),
            2 => (Self::next_candidate::<2>, 2),
            3..=4 => (Self::next_candidate::<3>, 3),
            5..=6 => (Self::next_candidate::<5>, 5),
            7.. => (Self::next_candidate::<7>, 7),
        };
        while let Some(at) = next_candidate(self, text, from) {
            if self.probe(arena, text, at, &mut hit) {
                // Some pattern was left out of this bucket, but each has a window that was not: look at them all.
                let around = combed_to.max(at.saturating_sub(CROWD_REACH))..end.min(at + CROWD_REACH);
                combed_to = around.end;
                for near in around {
                    self.probe(arena, text, near, &mut hit);
                }
            }
            from = at + stride;
        }
    }

    /// The hot loop, apart so that it keeps its few values in registers.
    #[inline(never)]
    fn next_candidate<const STRIDE: usize>(&self, text: &[u8], mut at: usize) -> Option<usize> {
        let (last, last_word) = (text.len().checked_sub(WIDTH)?, self.filter.len().checked_sub(1)?);
        let sieve = self.sieve.first_chunk().unwrap_or(&[true; SIEVE]);
        let may_hold = |text: &[u8], at: usize| {
            let hash = Self::hash(text, at);
            let (word, bits) = Self::filter_slot(hash, last_word);
            (WIDTH > SPARSE_WIDTH || sieve[(hash >> SIEVE_SHIFT) as usize]) && bits & !self.filter[word] == 0
        };
        // Eight windows to one bounds check.
        while let Some(block) = text.get(at..).and_then(<[u8]>::first_chunk::<64>) {
            if let Some(step) = (0..8).find(|step| may_hold(block, step * STRIDE)) {
                return Some(at + step * STRIDE);
            }
            at += 8 * STRIDE;
        }
        (at..=last).step_by(STRIDE).find(|&at| may_hold(text, at))
    }

    /// Reports the hits for one window, and returns whether its bucket is crowded.
    #[inline(never)]
    pub fn probe(&self, arena: &[u8], text: &[u8], at: usize, hit: &mut impl FnMut(usize, usize)) -> bool {
        let bucket = self.bucket(Self::hash(text, at));
        let mut number = self.heads[bucket];
        while let Some(&(start, next)) = self.entries.get((number as usize).wrapping_sub(1)) {
            if arena[start as usize..][..WIDTH] == text[at..][..WIDTH] {
                hit(at, start as usize);
            }
            number = next;
        }
        self.lengths[bucket] > LONGEST_CHAIN
    }

    /// Only its upper half is well mixed.
    #[inline(always)]
    fn hash(bytes: &[u8], start: usize) -> u64 {
        let near_the_end = || std::array::from_fn(|at| bytes.get(start + at).copied().unwrap_or(0));
        let window = bytes[start..].first_chunk().copied().unwrap_or_else(near_the_end);
        // The shifted factor pushes the bytes after the window out of the product.
        u64::from_le_bytes(window).wrapping_mul(0x9E37_79B9_7F4A_7C15 << (64 - 8 * WIDTH))
    }

    #[inline(always)]
    fn filter_slot(hash: u64, last_word: usize) -> (usize, u64) {
        ((hash >> 32) as usize & last_word, SIGNATURES[(hash >> 56) as usize].rotate_left((hash >> 50) as u32))
    }

    fn bucket(&self, hash: u64) -> usize {
        (hash >> 32).wrapping_mul(self.heads.len() as u64) as usize >> 32
    }
}
