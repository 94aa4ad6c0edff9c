//! Finds the values that the builder was given, in every form.
//!
//! Security property: a whole value is always found, and so is any run of [`FRAGMENT`] characters
//! from its random part. `judge` lists the few matches that are then taken for ordinary text.
//!
//! Each way to write a value (as it is, reversed, in base64…) is a *pattern*. Patterns and text are
//! compared as skeletons (see `classes`), which makes letter case, wrapping and spacing irrelevant.
//!
//! The hook is a new process on every tool call, and an automaton of all patterns would take longer
//! to build than the hook may run. So the search hashes *windows*: a few bytes in a row. Every
//! window of a pattern goes into an index, but the text's windows are looked up only at a fixed
//! distance, the *stride*. A fragment of 12 bytes has 7 windows of 6, so a stride of 7 meets one:
//!
//! ```text
//! pattern       zq81lm42rt07vw55
//! text       id=zq81lm42rt07;next
//! windows    ^^^^^^ ^^^^^^ ^^^^^^    at 0, 7 and 14
//! hit               lm42rt           the index has the second
//! match         zq81lm42rt07         grown both ways, for as long as the bytes agree
//! ```
//!
//! `forms` and `patterns` make the patterns. `index` finds hits, and `filter` spares it nearly all
//! windows. `search` grows hits into matches, and `judge` decides which of them are secrets.

mod filter;
mod forms;
mod index;
mod judge;
mod patterns;
#[cfg(target_arch = "x86_64")]
pub mod register_filter;
mod search;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use self::filter::Filter;
use self::index::Index;
use self::patterns::Pattern;
pub use self::patterns::{Patterns, Role};

/// The shortest piece of a value that is masked without the rest. A pattern of this length or more
/// is *long*, and any other is *short*.
const FRAGMENT: usize = 12;

/// The width of the windows of long patterns.
const WINDOW: usize = 6;

/// The widest stride at which some window falls wholly inside every fragment.
const STRIDE: usize = FRAGMENT + 1 - WINDOW;

/// The width of the windows of short patterns, and so the shortest value that can be matched.
const SHORT_WINDOW: usize = 4;

/// The known values, ready to be searched for.
pub struct KnownValues {
    patterns: Patterns,
    /// The index of all long patterns. It is built only when that pays.
    long: OnceLock<Index<WINDOW>>,
    /// The work that has gone into avoiding `long`, counted in windows.
    work_without_long: AtomicUsize,
    /// The index of the short patterns, which match only as a whole.
    short: Index<SHORT_WINDOW>,
    /// The widest stride at which some window falls wholly inside the shortest pattern.
    short_stride: usize,
}

impl KnownValues {
    /// Prepares the search for `patterns`.
    pub fn new(mut patterns: Patterns) -> Self {
        patterns.close();

        let shortest = patterns.short().map(Pattern::len).min().unwrap_or(FRAGMENT);
        Self {
            long: OnceLock::new(),
            work_without_long: AtomicUsize::new(0),
            short: Index::new(patterns.arena(), patterns.short().map(Pattern::windows)),
            short_stride: shortest + 1 - SHORT_WINDOW,
            patterns,
        }
    }

    /// Returns the index of all long patterns, and builds it the first time.
    fn long_index(&self) -> &Index<WINDOW> {
        self.long.get_or_init(|| {
            Index::new(
                self.patterns.arena(),
                self.patterns.long().map(Pattern::windows),
            )
        })
    }

    /// Returns an index of only those long patterns that can match in a complete `skeleton`.
    ///
    /// A hook seldom sees much text, and indexing every pattern would take most of its time. So the
    /// roles are swapped: all of the text's windows go into a filter, and the patterns are read at
    /// the stride. Returns `None` once [`Self::long_index`] has become the cheaper way.
    fn narrow_index(&self, skeleton: &[u8]) -> Option<Index<WINDOW>> {
        if self.long.get().is_some() {
            return None;
        }

        let arena = self.patterns.arena();
        let work = skeleton.len() + arena.len() / STRIDE;
        let total_work = self.work_without_long.fetch_add(work, Ordering::Relaxed) + work;
        let work_of_long_index = 2 * arena.len();
        if total_work > work_of_long_index {
            return None;
        }

        let in_text = Filter::<WINDOW>::of(skeleton);
        let mut candidates = Vec::new();
        for pattern in self.patterns.long() {
            let mut starts = (pattern.range.start..=pattern.range.end - WINDOW).step_by(STRIDE);
            if starts.any(|at| in_text.may_hold(arena, at)) {
                candidates.push(pattern.windows());
            }
        }
        Some(Index::new(arena, candidates.into_iter()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{VALUE, mask, masker_of};

    #[test]
    fn every_fragment_is_found_at_every_offset_with_either_index() {
        let with_long_index = masker_of(VALUE);
        with_long_index.known.long_index();

        for start in 0..=VALUE.len() - FRAGMENT {
            for offset in 0..STRIDE {
                let lead = ".".repeat(offset);
                let text = format!("{lead}{}.", &VALUE[start..start + FRAGMENT]);
                let fresh = masker_of(VALUE);
                assert_eq!(mask(&fresh, &text), format!("{lead}[REDACTED:K]."));
                assert!(fresh.known.long.get().is_none());
                assert_eq!(
                    mask(&with_long_index, &text),
                    format!("{lead}[REDACTED:K].")
                );
            }
        }
    }

    #[test]
    fn a_short_value_is_found_at_every_offset() {
        for length in SHORT_WINDOW..FRAGMENT {
            let masker = masker_of(&VALUE[..length]);
            for offset in 0..200 {
                let lead = ".".repeat(offset);
                let text = format!("{lead}{}{lead}", &VALUE[..length]);
                assert_eq!(mask(&masker, text), format!("{lead}[REDACTED:K]{lead}"));
            }
        }
    }

    #[test]
    fn much_text_leads_to_the_long_index() {
        let masker = masker_of(VALUE);
        mask(&masker, ".".repeat(10_000));
        assert!(masker.known.long.get().is_some());
    }
}
