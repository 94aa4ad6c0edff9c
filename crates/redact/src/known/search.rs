//! Searches one text: asks the indexes for hits, and grows each into a match for `judge`.
//!
//! A match is worth judging if it is a whole pattern, if it is as long as a fragment, or if it
//! reaches the end of the text, where more input may complete it.

use std::ops::Range;

use super::forms::Form;
use super::index::Hit;
use super::judge::Match;
use super::patterns::EDGE;
use super::{FRAGMENT, KnownValues, STRIDE, WINDOW};
use crate::classes::Classified;
use crate::findings::{End, FIRM_MATCH, Findings, Hold};

impl KnownValues {
    /// Adds the known values in `input` to `findings`, and holds what may be the start of one.
    pub fn find<'k>(&'k self, input: &Classified, findings: &mut Findings<'k>) {
        let end = findings.end;
        let mut search = Search {
            known: self,
            input,
            findings,
            grown: Vec::new(),
        };

        if input.skeleton().len() >= FRAGMENT || end.may_continue() {
            search.long_patterns();
        }
        if end == End::Paused {
            search.last_windows();
        }
        search.short_patterns();
        if end == End::Paused {
            search.hold_halves();
        }
    }
}

/// The state of the search in one text.
struct Search<'s, 'k> {
    known: &'k KnownValues,
    input: &'s Classified<'s>,
    findings: &'s mut Findings<'k>,
    /// The judged matches that cover the latest hit. More hits in them would only repeat them.
    grown: Vec<Grown>,
}

/// A match that has been judged.
struct Grown {
    /// Its position in the skeleton less that in the arena, which all of its hits share.
    offset: usize,
    in_skeleton: Range<usize>,
}

impl Search<'_, '_> {
    /// Finds the long patterns, and their fragments.
    fn long_patterns(&mut self) {
        let known = self.known;
        let skeleton = self.input.skeleton();

        // A narrow index would miss a pattern of which only the first few bytes have come.
        let narrow = match self.findings.end {
            End::Closed => known.narrow_index(skeleton),
            End::Open | End::Paused => None,
        };
        let index = match &narrow {
            Some(narrow) => narrow,
            None => known.long_index(),
        };
        index.search(known.patterns.arena(), skeleton, STRIDE, |hit| {
            self.grow(hit, FRAGMENT)
        });
    }

    /// Looks up the text's last windows, which the stride may have passed over.
    ///
    /// At a pause nothing waits unless it matches, so the start of a long pattern must be noticed
    /// at once. As many windows are tried as the widest step, so that one of them is indexed.
    fn last_windows(&mut self) {
        let known = self.known;
        let skeleton = self.input.skeleton();
        let windows = (skeleton.len() + 1).saturating_sub(WINDOW);
        for at in (0..windows).rev().take(Form::Hex.widest_step()) {
            let arena = known.patterns.arena();
            known
                .long_index()
                .look_up(arena, skeleton, at, &mut |hit| self.grow(hit, FRAGMENT));
        }
    }

    /// Finds the short patterns.
    fn short_patterns(&mut self) {
        /// No piece of a short pattern is long enough to be a fragment.
        const NO_FRAGMENTS: usize = usize::MAX;

        let known = self.known;
        let arena = known.patterns.arena();
        let skeleton = self.input.skeleton();
        known
            .short
            .search(arena, skeleton, known.short_stride, |hit| {
                self.grow(hit, NO_FRAGMENTS)
            });
    }

    /// Extends `hit` both ways for as long as the bytes agree, and has the match judged.
    #[inline]
    fn grow(&mut self, hit: Hit, shortest_fragment: usize) {
        let Hit { in_text, in_arena } = hit;
        let offset = in_text.wrapping_sub(in_arena);
        self.grown
            .retain(|grown| grown.in_skeleton.contains(&in_text));
        if self.grown.iter().any(|grown| grown.offset == offset) {
            return;
        }

        let patterns = &self.known.patterns;
        let arena = patterns.arena();
        let skeleton = self.input.skeleton();
        let before = common_suffix(&skeleton[..in_text], &arena[..in_arena]);
        let after = common_prefix(&skeleton[in_text..], &arena[in_arena..]);

        let is_whole = arena[in_arena - before - 1] == EDGE && arena[in_arena + after] == EDGE;
        let reaches_end = in_text + after == skeleton.len();
        if !(is_whole || before + after >= shortest_fragment || reaches_end) {
            return;
        }

        let in_skeleton = in_text - before..in_text + after;
        self.grown.push(Grown {
            offset,
            in_skeleton: in_skeleton.clone(),
        });

        let pattern = patterns.at(in_arena);
        let start_in_pattern = in_arena - before - pattern.range.start;
        Match::new(patterns, pattern, in_skeleton, start_in_pattern)
            .report(self.input, self.findings);
    }

    /// Holds the end of the text through a pause, if it is half or more of a short value.
    ///
    /// Such a half can be less than a window, so the index cannot tell that the text ends in it.
    fn hold_halves(&mut self) {
        let patterns = &self.known.patterns;
        let skeleton = self.input.skeleton();
        for pattern in patterns.all() {
            // Half of a longer value is a firm match, and is held for that.
            if pattern.form != Form::Literal || pattern.len() >= 2 * FIRM_MATCH {
                continue;
            }

            let bytes = &patterns.arena()[pattern.range.clone()];
            for length in bytes.len().div_ceil(2)..bytes.len() {
                if !skeleton.ends_with(&bytes[..length]) {
                    continue;
                }
                let in_skeleton = skeleton.len() - length..skeleton.len();
                let start = self.input.position(in_skeleton.start);
                let half = Match::new(patterns, pattern, in_skeleton, 0);
                if half.has_plausible_gaps(&self.input.text[start..]) {
                    self.findings.hold(start, Hold::ThroughPause);
                }
            }
        }
    }
}

/// Returns how many bytes at the start of `a` and of `b` are the same.
#[inline(always)]
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Returns how many bytes at the end of `a` and of `b` are the same.
#[inline(always)]
fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    a.iter()
        .rev()
        .zip(b.iter().rev())
        .take_while(|(a, b)| a == b)
        .count()
}

#[cfg(test)]
mod tests {
    use crate::classes::Classified;
    use crate::findings::{End, Findings};
    use crate::testing::{VALUE, masker_of};

    fn held_at_pause(value: &str, text: &str) -> Option<usize> {
        let masker = masker_of(value);
        let mut findings = Findings::new(End::Paused);
        masker
            .known
            .find(&Classified::new(text.as_bytes()), &mut findings);
        findings.held_from
    }

    #[test]
    fn the_many_hits_in_one_copy_give_one_span() {
        let masker = masker_of(VALUE);
        let mut findings = Findings::new(End::Closed);
        masker
            .known
            .find(&Classified::new(VALUE.repeat(2).as_bytes()), &mut findings);

        let ranges = findings.spans.into_iter().map(|span| span.range);
        assert_eq!(Vec::from_iter(ranges), [0..24, 24..48]);
    }

    #[test]
    fn eight_characters_are_held_at_a_pause_wherever_the_stride_falls() {
        for offset in 0..20 {
            let lead = ".".repeat(offset);
            assert_eq!(
                held_at_pause(VALUE, &format!("{lead}{}", &VALUE[..8])),
                Some(offset)
            );
            assert_eq!(
                held_at_pause(VALUE, &format!("{lead}{}", &VALUE[..7])),
                None
            );
        }
    }

    #[test]
    fn half_of_a_short_value_is_held_at_a_pause() {
        assert_eq!(held_at_pause("x7Qz9", "> x7Q"), Some(2));
        assert_eq!(held_at_pause("x7Qz9", "> x7"), None);
        assert_eq!(held_at_pause("x7Qz9", "> x7 Q"), None);
    }
}
