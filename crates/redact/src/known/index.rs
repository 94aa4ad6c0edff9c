//! Finds where a text shares a window of bytes with a set of patterns, reading only every few bytes of the text.
//!
//! An automaton over the same patterns takes longer to build than the whole hook may run.

use std::ops::Range;

use super::filter::Filter;

/// Bounds the work for one window, when many patterns share it.
const LONGEST_CHAIN: u8 = 16;

/// Patterns may be indexed at every 1st, 2nd or 3rd window; with the text's stride that repeats within this distance.
const CROWD_REACH: usize = 22;

pub struct Index<const WIDTH: usize> {
    filter: Filter<WIDTH>,
    /// For each bucket, the number of its newest entry, counting from 1.
    heads: Vec<u32>,
    /// The length of each bucket's chain; above `LONGEST_CHAIN`, some windows were left out.
    lengths: Vec<u8>,
    /// A position in the arena, and the number of the next entry in the bucket.
    entries: Vec<(u32, u32)>,
}

impl<const WIDTH: usize> Index<WIDTH> {
    /// Indexes each pattern, a range of `arena`, at every `step`th window.
    pub fn new(
        arena: &[u8],
        patterns: impl Iterator<Item = (Range<usize>, usize)> + Clone,
    ) -> Self {
        let starts = |(range, step): (Range<usize>, usize)| {
            (range.start..range.end + 1 - WIDTH).step_by(step)
        };
        let count: usize = patterns.clone().map(|pattern| starts(pattern).len()).sum();
        let buckets = (count / 2).next_power_of_two();
        let mut index = Self {
            filter: Filter::with_capacity(count),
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
        let hash = Filter::<WIDTH>::hash(arena, start);
        self.filter.insert(arena, start);
        let bucket = self.bucket(hash);
        self.lengths[bucket] = self.lengths[bucket].saturating_add(1);
        if self.lengths[bucket] <= LONGEST_CHAIN || even_if_crowded {
            self.entries.push((start as u32, self.heads[bucket]));
            self.heads[bucket] = self.entries.len() as u32;
        }
    }

    /// Calls `hit` with positions in the text and in the arena that hold the same window.
    pub fn search(
        &self,
        arena: &[u8],
        text: &[u8],
        stride: usize,
        mut hit: impl FnMut(usize, usize),
    ) {
        if self.entries.is_empty() {
            return;
        }
        let end = (text.len() + 1).saturating_sub(WIDTH);
        let (mut from, mut combed_to) = (0, 0);
        let (next_candidate, stride): (fn(&Filter<WIDTH>, &[u8], _) -> _, _) = match stride {
            ..=1 => (Filter::next::<1>, 1),
            2 => (Filter::next::<2>, 2),
            3..=4 => (Filter::next::<3>, 3),
            5..=6 => (Filter::next::<5>, 5),
            7.. => (Filter::next::<7>, 7),
        };
        while let Some(at) = next_candidate(&self.filter, text, from) {
            if self.probe(arena, text, at, &mut hit) {
                // Some pattern was left out of this bucket, but each has a window that was not: look at them all.
                let around =
                    combed_to.max(at.saturating_sub(CROWD_REACH))..end.min(at + CROWD_REACH);
                combed_to = around.end;
                for near in around {
                    self.probe(arena, text, near, &mut hit);
                }
            }
            from = at + stride;
        }
    }

    /// Reports the hits for one window, and returns whether its bucket is crowded.
    #[inline(never)]
    pub fn probe(
        &self,
        arena: &[u8],
        text: &[u8],
        at: usize,
        hit: &mut impl FnMut(usize, usize),
    ) -> bool {
        let bucket = self.bucket(Filter::<WIDTH>::hash(text, at));
        let mut number = self.heads[bucket];
        while let Some(&(start, next)) = self.entries.get((number as usize).wrapping_sub(1)) {
            if arena[start as usize..][..WIDTH] == text[at..][..WIDTH] {
                hit(at, start as usize);
            }
            number = next;
        }
        self.lengths[bucket] > LONGEST_CHAIN
    }

    fn bucket(&self, hash: u64) -> usize {
        (hash >> 32).wrapping_mul(self.heads.len() as u64) as usize >> 32
    }
}
