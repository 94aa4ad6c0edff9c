//! Grows the index's hits into matches, and judges them.

use std::ops::Range;

use hushgate_core::text;

use super::forms::Form;
use super::{FRAGMENT, Known, Pattern, Role, STRIDE, Value, WINDOW};
use crate::classes::{Classified, is_blank};
use crate::findings::{End, FIRM_MATCH, Findings, Rank, Span};

/// A fragment with fewer unguessable characters is ordinary text that the value happens to contain.
const FRAGMENT_SURPRISES: usize = 4;

/// A stretch that the text's skeleton shares with a pattern.
struct Match<'k> {
    pattern: &'k Pattern,
    value: &'k Value,
    in_skeleton: Range<usize>,
    in_pattern: Range<usize>,
}

impl Known {
    pub fn find<'k>(&'k self, input: &Classified, findings: &mut Findings<'k>) {
        let (arena, skeleton) = (&self.set.arena[..], &input.skeleton[..]);
        let (paused, is_closed) = (findings.end == End::Paused, findings.end == End::Closed);
        // Matches already grown, with their offsets from the arena: later hits inside them are repeats.
        let mut grown: Vec<(usize, Range<usize>)> = Vec::new();
        let mut hit = |at: usize, in_arena: usize, shortest: usize| {
            let offset = at.wrapping_sub(in_arena);
            grown.retain(|(_, range)| range.contains(&at));
            if grown.iter().any(|&(known, _)| known == offset) {
                return;
            }
            let same = |(a, b): &(&u8, &u8)| a == b;
            let before = skeleton[..at]
                .iter()
                .rev()
                .zip(arena[..in_arena].iter().rev())
                .take_while(same)
                .count();
            let after = skeleton[at..]
                .iter()
                .zip(&arena[in_arena..])
                .take_while(same)
                .count();
            let whole = arena[in_arena - before - 1] == 0 && arena[in_arena + after] == 0;
            if whole || before + after >= shortest || at + after == skeleton.len() {
                grown.push((offset, at - before..at + after));
                let pattern = &self.set.patterns[self
                    .set
                    .patterns
                    .partition_point(|p| p.range.end <= in_arena)];
                let start = in_arena - before - pattern.range.start;
                self.matched(pattern, at - before..at + after, start)
                    .report(input, findings);
            }
        };
        let sifted = (is_closed && skeleton.len() >= FRAGMENT)
            .then(|| self.index_for(skeleton))
            .flatten();
        let long = || sifted.as_ref().unwrap_or_else(|| self.whole_index());
        if skeleton.len() >= FRAGMENT || !is_closed {
            long().search(arena, skeleton, STRIDE, |at, in_arena| {
                hit(at, in_arena, FRAGMENT)
            });
        }
        if paused {
            for at in (0..(skeleton.len() + 1).saturating_sub(WINDOW))
                .rev()
                .take(Form::Hex.widest_step())
            {
                long().probe(arena, skeleton, at, &mut |at, in_arena| {
                    hit(at, in_arena, FRAGMENT)
                });
            }
        }
        self.short
            .search(arena, skeleton, self.short_stride, |at, in_arena| {
                hit(at, in_arena, usize::MAX)
            });
        if paused {
            self.hold_halves(input, findings);
        }
    }

    fn matched<'k>(
        &'k self,
        pattern: &'k Pattern,
        in_skeleton: Range<usize>,
        start: usize,
    ) -> Match<'k> {
        let in_pattern = start..start + in_skeleton.len();
        Match {
            pattern,
            value: &self.set.values[pattern.value],
            in_skeleton,
            in_pattern,
        }
    }

    /// Half of a short value is less than a window, so the index cannot tell that the text ends in it.
    fn hold_halves(&self, input: &Classified, findings: &mut Findings) {
        let end = input.skeleton.len();
        for pattern in self
            .set
            .patterns
            .iter()
            .filter(|p| p.form == Form::Literal && p.range.len() < 2 * FIRM_MATCH)
        {
            let bytes = &self.set.arena[pattern.range.clone()];
            for length in (bytes.len().div_ceil(2)..bytes.len())
                .filter(|&n| input.skeleton.ends_with(&bytes[..n]))
            {
                let start = input.position(end - length);
                if self
                    .matched(pattern, end - length..end, 0)
                    .has_plausible_gaps(&input.text[start..])
                {
                    findings.undecided(start, true);
                }
            }
        }
    }
}

impl<'k> Match<'k> {
    fn report(&self, input: &Classified, findings: &mut Findings<'k>) {
        let exact =
            input.position(self.in_skeleton.start)..input.position(self.in_skeleton.end - 1) + 1;
        let range = self.with_edges(input.text, exact.clone());
        let length = self.pattern.range.len();
        if self.in_skeleton.end == input.skeleton.len() && self.in_pattern.end < length {
            let from_start =
                self.in_pattern.start == 0 && self.has_plausible_gaps(&input.text[exact.clone()]);
            let firm = self.in_pattern.len() >= FIRM_MATCH
                && (from_start || self.surprises() >= FRAGMENT_SURPRISES);
            findings.undecided(range.start, firm);
        }
        let rank = if self.in_pattern.len() == length {
            self.rank_whole(input.text, exact)
        } else {
            self.rank_piece()
        };
        if let Some(rank) = rank {
            findings.spans.push(Span {
                range,
                label: &self.value.label,
                rank,
                order: self.pattern.value,
            });
        }
    }

    fn rank_whole(&self, text: &[u8], range: Range<usize>) -> Option<Rank> {
        let (value, found) = (self.value.bytes.expose(), &text[range.clone()]);
        let is_digit = |at: usize| text.get(at).is_some_and(u8::is_ascii_digit);
        let in_number = is_digit(range.start.wrapping_sub(1)) || is_digit(range.end);
        if in_number && found.len() < FIRM_MATCH && value.iter().all(u8::is_ascii_digit) {
            return None;
        }
        match self.value.role {
            _ if found != value.trim_ascii() => {
                self.has_plausible_gaps(found).then_some(Rank::OtherForm)
            }
            Role::Part => Some(Rank::LiteralPart),
            Role::Value | Role::Container => Some(Rank::Literal),
        }
    }

    fn rank_piece(&self) -> Option<Rank> {
        let long_enough = self.in_pattern.len() >= super::shortest_found(self.pattern.step);
        let enough_of_value =
            self.pattern.form == Form::Literal || self.in_value().len() >= FRAGMENT;
        (long_enough && enough_of_value && self.surprises() >= FRAGMENT_SURPRISES)
            .then_some(Rank::Fragment)
    }

    /// The stretch of the value that the match stands for; in an encoded form, to within a character.
    fn in_value(&self) -> Range<usize> {
        let length = self.value.bytes.expose().len();
        let scale = |at: usize| at * length / self.pattern.range.len();
        let (start, end) = (scale(self.in_pattern.start), scale(self.in_pattern.end));
        if self.pattern.form == Form::Reversed {
            length - end..length - start
        } else {
            start..end
        }
    }

    fn surprises(&self) -> usize {
        let (matched, random) = (self.in_value(), &self.value.random);
        let shared = matched.start.max(random.start)..matched.end.min(random.end);
        if shared.is_empty() {
            0
        } else {
            text::surprises(self.value.bytes.expose(), shared)
        }
    }

    /// Ordinary text can spell a short or wordy value across its spaces ("note book"). Such a value counts only with
    /// gaps that a program would put in: line ends, or the same spacing throughout.
    fn has_plausible_gaps(&self, found: &[u8]) -> bool {
        let value = self.value.bytes.expose();
        let mut pieces = found
            .split(|&byte| is_blank(byte))
            .filter(|piece| !piece.is_empty());
        !found.iter().any(|byte| b" \t".contains(byte))
            || self.pattern.form == Form::Hex
            || value.iter().any(|&byte| is_blank(byte))
            || (self.in_pattern.len() >= FIRM_MATCH && text::surprises(value, 0..value.len()) >= 3)
            || (self.in_pattern.len() >= 4 && pieces.all(|piece| piece.len() == 1))
    }

    /// Adds the characters that mix bits of the value with those of its neighbours, and the padding.
    fn with_edges(&self, text: &[u8], mut range: Range<usize>) -> Range<usize> {
        let straddles = |at: usize| {
            text.get(at)
                .is_some_and(|&byte| self.pattern.form.may_straddle(byte))
        };
        if straddles(range.start.wrapping_sub(1)) {
            range.start -= 1;
        }
        if straddles(range.end) {
            range.end += 1;
        }
        if matches!(self.pattern.form, Form::Base64 | Form::Base32) {
            range.end += text[range.end..]
                .iter()
                .take(6)
                .take_while(|&&byte| byte == b'=')
                .count();
        }
        range
    }
}
