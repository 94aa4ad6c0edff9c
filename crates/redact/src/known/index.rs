//! Finds *hits*: windows that a text shares with some pattern.
//!
//! The index is a hash table from a window to its positions in the arena, with a chain of entries
//! for each bucket. A [`Filter`] stands before it, so that few windows of the text reach the table.
//!
//! Many patterns can share a window, as a hundred keys that start with `sk_live_` do. A bucket then
//! takes only the first few, and is *crowded*. Each pattern still has some window in the table, so
//! where the text meets a crowded bucket, the search drops its stride and tries every window near.

use std::iter::StepBy;
use std::ops::Range;

use super::filter::{self, Filter};

/// The most windows that a bucket takes, which bounds the work for one window of the text.
const LONGEST_CHAIN: u8 = 16;

/// How far around a crowded window every window is tried. Patterns may be indexed at every 1st, 2nd
/// or 3rd window; with the text's stride, that repeats within this distance.
const CROWD_REACH: usize = 22;

const WINDOWS_PER_BUCKET: usize = 2;

/// The windows of one pattern that are indexed.
#[derive(Clone)]
pub struct Windows {
    /// Where the pattern is in the arena.
    pub range: Range<usize>,
    /// The distance from one window to the next.
    pub step: usize,
}

impl Windows {
    /// Returns where the windows start in the arena, if they have `width` bytes.
    #[inline(always)]
    fn starts(&self, width: usize) -> StepBy<Range<usize>> {
        (self.range.start..self.range.end + 1 - width).step_by(self.step)
    }
}

/// The positions of a window that the text and the arena share.
#[derive(Clone, Copy)]
pub struct Hit {
    pub in_text: usize,
    pub in_arena: usize,
}

/// Whether a bucket holds all the windows that belong in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bucket {
    Complete,
    Crowded,
}

/// What becomes of a window whose bucket is full.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IfFull {
    LeaveOut,
    InsertAnyway,
}

/// One window in a bucket's chain. Entries are numbered from 1, and 0 ends a chain.
#[derive(Clone, Copy)]
struct Entry {
    in_arena: u32,
    /// The number of the next entry in the bucket.
    next: u32,
}

/// [`Filter::next`] for one stride.
type NextWindow<const WIDTH: usize> = fn(&Filter<WIDTH>, &[u8], usize) -> Option<usize>;

/// A stride, and the loop that was compiled for it.
struct Stride<const WIDTH: usize> {
    length: usize,
    next_window: NextWindow<WIDTH>,
}

impl<const WIDTH: usize> Stride<WIDTH> {
    /// Returns the widest stride up to `widest` that has a loop. A narrower one misses nothing.
    #[inline(always)]
    fn at_most(widest: usize) -> Self {
        match widest {
            ..=1 => Self::of::<1>(),
            2 => Self::of::<2>(),
            3..=4 => Self::of::<3>(),
            5..=6 => Self::of::<5>(),
            7.. => Self::of::<7>(),
        }
    }

    #[inline(always)]
    fn of<const LENGTH: usize>() -> Self {
        Self {
            length: LENGTH,
            next_window: Filter::next::<LENGTH>,
        }
    }
}

/// A table of the windows of some patterns, each `WIDTH` bytes wide.
///
/// It holds only positions, so each method must be given the arena that it was built from.
pub struct Index<const WIDTH: usize> {
    /// Holds every window, also those that a crowded bucket left out.
    filter: Filter<WIDTH>,
    /// For each bucket, the number of its newest entry.
    heads: Vec<u32>,
    /// For each bucket, how many windows belong in it. Above [`LONGEST_CHAIN`], it is crowded.
    counts: Vec<u8>,
    entries: Vec<Entry>,
}

impl<const WIDTH: usize> Index<WIDTH> {
    /// Indexes `patterns`, none of which may be shorter than a window.
    pub fn new(arena: &[u8], patterns: impl Iterator<Item = Windows> + Clone) -> Self {
        let windows: usize = patterns
            .clone()
            .map(|pattern| pattern.starts(WIDTH).len())
            .sum();
        let buckets = (windows / WINDOWS_PER_BUCKET).next_power_of_two();
        let mut index = Self {
            filter: Filter::with_capacity(windows),
            heads: vec![0; buckets],
            counts: vec![0; buckets],
            entries: Vec::with_capacity(windows),
        };

        for pattern in patterns {
            let entries_before = index.entries.len();
            for start in pattern.starts(WIDTH) {
                index.insert(arena, start, IfFull::LeaveOut);
            }

            // A pattern with no entry could never be found.
            if index.entries.len() == entries_before {
                index.insert(arena, pattern.range.end - WIDTH, IfFull::InsertAnyway);
            }
        }
        index
    }

    /// Calls `on_hit` for the hits among the windows of `text`, read at no more than `stride`.
    pub fn search(&self, arena: &[u8], text: &[u8], stride: usize, mut on_hit: impl FnMut(Hit)) {
        if self.entries.is_empty() {
            return;
        }

        let stride = Stride::at_most(stride);
        let windows = (text.len() + 1).saturating_sub(WIDTH);
        let mut from = 0;
        // No window before this needs to be tried again for a crowded bucket.
        let mut tried_to = 0;
        while let Some(at) = (stride.next_window)(&self.filter, text, from) {
            if self.look_up(arena, text, at, &mut on_hit) == Bucket::Crowded {
                let first = tried_to.max(at.saturating_sub(CROWD_REACH));
                tried_to = windows.min(at + CROWD_REACH);
                for near in first..tried_to {
                    self.look_up(arena, text, near, &mut on_hit);
                }
            }
            from = at + stride.length;
        }
    }

    /// Calls `on_hit` for each hit of the window of `text` that starts at `at`.
    #[inline(never)]
    pub fn look_up(
        &self,
        arena: &[u8],
        text: &[u8],
        at: usize,
        on_hit: &mut impl FnMut(Hit),
    ) -> Bucket {
        let bucket = self.bucket(filter::hash::<WIDTH>(text, at));
        let mut number = self.heads[bucket];
        // The number 0 wraps round to an index that no entry has.
        while let Some(&entry) = self.entries.get((number as usize).wrapping_sub(1)) {
            let in_arena = entry.in_arena as usize;
            if arena[in_arena..][..WIDTH] == text[at..][..WIDTH] {
                on_hit(Hit {
                    in_text: at,
                    in_arena,
                });
            }
            number = entry.next;
        }

        if self.counts[bucket] > LONGEST_CHAIN {
            Bucket::Crowded
        } else {
            Bucket::Complete
        }
    }

    fn insert(&mut self, arena: &[u8], start: usize, if_full: IfFull) {
        let hash = filter::hash::<WIDTH>(arena, start);
        self.filter.insert(arena, start);

        let bucket = self.bucket(hash);
        self.counts[bucket] = self.counts[bucket].saturating_add(1);
        if self.counts[bucket] <= LONGEST_CHAIN || if_full == IfFull::InsertAnyway {
            self.entries.push(Entry {
                in_arena: start as u32,
                next: self.heads[bucket],
            });
            self.heads[bucket] = self.entries.len() as u32;
        }
    }

    /// Returns the bucket for `hash`, by scaling its upper half down to the number of buckets.
    fn bucket(&self, hash: u64) -> usize {
        (hash >> 32).wrapping_mul(self.heads.len() as u64) as usize >> 32
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::mask;
    use crate::{Builder, Role};

    /// Returns the position in `text` and in the arena of each hit of one pattern.
    fn hits(text: &[u8], step: usize, stride: usize) -> Vec<(usize, usize)> {
        let arena = b"\0abcdefgh\0";
        let index = Index::<4>::new(arena, [Windows { range: 1..9, step }].into_iter());
        let mut hits = Vec::new();
        index.search(arena, text, stride, |hit| {
            hits.push((hit.in_text, hit.in_arena))
        });
        hits
    }

    #[test]
    fn a_hit_is_a_window_on_the_stride_and_on_the_step() {
        assert_eq!(
            hits(b"..abcdefgh", 1, 1),
            [(2, 1), (3, 2), (4, 3), (5, 4), (6, 5)]
        );
        assert_eq!(hits(b"..abcdefgh", 1, 3), [(3, 2), (6, 5)]);
        assert_eq!(hits(b"..abcdefgh", 2, 3), [(6, 5)]);
        assert_eq!(hits(b"abc.efg", 1, 1), []);
        assert_eq!(hits(b"ab", 1, 1), []);
    }

    #[test]
    fn values_that_crowd_the_buckets_are_each_found_whole() {
        let values: Vec<String> = (0..100)
            .map(|n| format!("shared_by_them_all_{n:02}"))
            .collect();
        let mut builder = Builder::default();
        for (number, value) in values.iter().enumerate() {
            builder.secret(&format!("K{number}"), value.as_bytes(), Role::Value);
        }
        let masker = builder.build();

        for (number, value) in values.iter().enumerate() {
            for offset in 0..7 {
                let lead = ".".repeat(offset);
                let expected = format!("{lead}[REDACTED:K{number}]");
                assert_eq!(mask(&masker, format!("{lead}{value}")), expected);
            }
        }
    }
}
