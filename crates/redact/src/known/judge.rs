//! Decides whether a match is a secret, and which bytes of the text it covers.
//!
//! A whole pattern is a secret, with two exceptions:
//!
//! - a short number inside a longer one, such as the value `4711` in `1747118`;
//! - a short or wordy value that the text spells across its spaces, as `note book` does `notebook`.
//!
//! A piece of a pattern is a secret if it is long enough and has enough *surprises*: characters of
//! the value's random part that a reader could not guess. So `postgres://localhost` stays visible
//! although a known URL starts with it.

use std::ops::Range;

use hushgate_core::text;

use super::FRAGMENT;
use super::forms::Form;
use super::patterns::{KnownValue, Pattern, Patterns, Role};
use crate::classes::{Classified, is_blank};
use crate::findings::{FIRM_MATCH, Findings, Hold, Rank, Span};
use crate::runs;

/// The fewest surprises in a fragment. With fewer, it is ordinary text that the value happens to
/// contain.
const FRAGMENT_SURPRISES: usize = 4;

/// The fewest surprises in a value that ordinary text does not spell across its spaces.
const SPACED_SURPRISES: usize = 3;

/// The fewest characters that count when a gap follows each, as in `x 7 Q z`.
const SHORTEST_SPELLED_OUT: usize = 4;

/// The most `=` signs that pad an encoding, which base32 does.
const LONGEST_PADDING: usize = 6;

/// A stretch that the text's skeleton shares with a pattern.
pub struct Match<'k> {
    pattern: &'k Pattern,
    value: &'k KnownValue,
    in_skeleton: Range<usize>,
    in_pattern: Range<usize>,
}

impl<'k> Match<'k> {
    /// Describes a match with `pattern`, which is one of `patterns`.
    pub fn new(
        patterns: &'k Patterns,
        pattern: &'k Pattern,
        in_skeleton: Range<usize>,
        start_in_pattern: usize,
    ) -> Self {
        Self {
            pattern,
            value: patterns.value_of(pattern),
            in_pattern: start_in_pattern..start_in_pattern + in_skeleton.len(),
            in_skeleton,
        }
    }

    /// Adds a span to `findings` if the match is a secret, and a hold if it may go on.
    pub fn report(&self, input: &Classified, findings: &mut Findings<'k>) {
        let first = input.position(self.in_skeleton.start);
        let last = input.position(self.in_skeleton.end - 1);
        let exact = first..last + 1;
        let range = self.with_edges(input.text, exact.clone());

        let is_cut_short = self.in_skeleton.end == input.skeleton().len()
            && self.in_pattern.end < self.pattern.len();
        if is_cut_short {
            let is_firm = self.is_firm(&input.text[exact.clone()]);
            findings.hold(range.start, Hold::through_pause_if(is_firm));
        }

        let rank = if self.in_pattern.len() == self.pattern.len() {
            self.rank_of_whole(input.text, exact)
        } else {
            self.rank_of_piece()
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

    /// Returns whether the gaps in `found`, the matched text, could be in a copy of the value.
    ///
    /// Ordinary text can spell a short or wordy value across its spaces. Such a value counts only
    /// with gaps that a program would put in: line ends, or the same spacing throughout.
    pub fn has_plausible_gaps(&self, found: &[u8]) -> bool {
        let has_spaces = found.iter().any(|byte| b" \t".contains(byte));
        if !has_spaces || self.pattern.form == Form::Hex {
            return true;
        }

        let value = self.value.bytes.expose();
        if value.iter().any(|&byte| is_blank(byte)) {
            return true;
        }

        let length = self.in_pattern.len();
        if length >= FIRM_MATCH && text::surprises(value, 0..value.len()) >= SPACED_SURPRISES {
            return true;
        }

        let mut pieces = found.split(|&byte| is_blank(byte));
        length >= SHORTEST_SPELLED_OUT && pieces.all(|piece| piece.len() <= 1)
    }

    /// Returns whether a match that the text cuts short is too likely a secret to show at a pause.
    fn is_firm(&self, found: &[u8]) -> bool {
        if self.in_pattern.len() < FIRM_MATCH {
            return false;
        }
        let starts_value = self.in_pattern.start == 0 && self.has_plausible_gaps(found);
        starts_value || self.surprises() >= FRAGMENT_SURPRISES
    }

    /// Ranks a whole pattern at `range` of `text`, or returns `None` if it is there by chance.
    fn rank_of_whole(&self, text: &[u8], range: Range<usize>) -> Option<Rank> {
        let value = self.value.bytes.expose();
        let found = &text[range.clone()];

        let touches_digit =
            is_digit_at(text, range.start.wrapping_sub(1)) || is_digit_at(text, range.end);
        if touches_digit && found.len() < FIRM_MATCH && value.iter().all(u8::is_ascii_digit) {
            return None;
        }

        if found == value.trim_ascii() {
            return match self.value.role {
                Role::Value | Role::Container => Some(Rank::Literal),
                Role::Part => Some(Rank::LiteralPart),
            };
        }
        if self.has_plausible_gaps(found) {
            Some(Rank::OtherForm)
        } else {
            None
        }
    }

    /// Ranks a piece of a pattern, or returns `None` if it gives too little away.
    fn rank_of_piece(&self) -> Option<Rank> {
        // A shorter piece is hit only at some offsets, and masking must not depend on the offset.
        if self.in_pattern.len() < self.pattern.shortest_found() {
            return None;
        }
        if self.pattern.form != Form::Literal && self.in_value().len() < FRAGMENT {
            return None;
        }
        if self.surprises() < FRAGMENT_SURPRISES {
            return None;
        }
        Some(Rank::Fragment)
    }

    /// Returns the stretch of the value that the match stands for. In an encoded form, it is right
    /// to within a character.
    fn in_value(&self) -> Range<usize> {
        let length = self.value.bytes.expose().len();
        let start = self.in_pattern.start * length / self.pattern.len();
        let end = self.in_pattern.end * length / self.pattern.len();
        if self.pattern.form == Form::Reversed {
            length - end..length - start
        } else {
            start..end
        }
    }

    /// Counts the matched characters of the value's random part that a reader could not guess.
    fn surprises(&self) -> usize {
        let matched = self.in_value();
        let random = &self.value.random;
        let shared = matched.start.max(random.start)..matched.end.min(random.end);
        if shared.is_empty() {
            0
        } else {
            text::surprises(self.value.bytes.expose(), shared)
        }
    }

    /// Widens `range` by the characters that mix bits of the value with those of its neighbours,
    /// and by the padding.
    fn with_edges(&self, text: &[u8], mut range: Range<usize>) -> Range<usize> {
        let form = self.pattern.form;
        if text[..range.start]
            .last()
            .is_some_and(|&byte| form.may_straddle(byte))
        {
            range.start -= 1;
        }
        if text
            .get(range.end)
            .is_some_and(|&byte| form.may_straddle(byte))
        {
            range.end += 1;
        }
        if form.has_padding() {
            range.end += runs::leading(&text[range.end..], LONGEST_PADDING, |byte| byte == b'=');
        }
        range
    }
}

fn is_digit_at(text: &[u8], at: usize) -> bool {
    text.get(at).is_some_and(u8::is_ascii_digit)
}

#[cfg(test)]
mod tests {
    use data_encoding::BASE64;

    use crate::testing::{VALUE, mask, masker_of};
    use crate::{Builder, Role};

    #[test]
    fn a_short_number_is_not_masked_inside_a_longer_one() {
        let masked = mask(&masker_of("4711"), "4711 14711 47110 a4711");
        assert_eq!(masked, "[REDACTED:K] 14711 47110 a[REDACTED:K]");
        assert_eq!(mask(&masker_of("48291736"), "1482917360"), "1[REDACTED:K]0");
    }

    #[test]
    fn a_wordy_value_counts_only_with_gaps_that_a_program_makes() {
        let masker = masker_of("notebook");
        assert_eq!(mask(&masker, "a note book"), "a note book");
        assert_eq!(mask(&masker, "note\nbook"), "[REDACTED:K]");
        assert_eq!(mask(&masker, "n o t e  b o o k"), "[REDACTED:K]");
        assert_eq!(mask(&masker_of("Zq81Lm42"), "Zq8 1Lm42"), "[REDACTED:K]");
    }

    #[test]
    fn a_piece_must_be_long_and_unguessable() {
        assert_eq!(mask(&masker_of(VALUE), &VALUE[3..14]), VALUE[3..14]);
        assert_eq!(mask(&masker_of(VALUE), &VALUE[3..15]), "[REDACTED:K]");

        let masker = masker_of(&format!("production-database-{VALUE}"));
        assert_eq!(mask(&masker, "production-database"), "production-database");
    }

    #[test]
    fn a_container_matches_only_as_a_whole() {
        let mut builder = Builder::default();
        builder.secret("K", VALUE.as_bytes(), Role::Container);
        let masker = builder.build();

        assert_eq!(mask(&masker, VALUE), "[REDACTED:K]");
        assert_eq!(mask(&masker, &VALUE[1..]), VALUE[1..]);
    }

    #[test]
    fn no_character_with_a_bit_of_the_value_is_left_in_base64() {
        let encoded = BASE64.encode(format!("u{VALUE}").as_bytes());
        assert_eq!(mask(&masker_of(VALUE), encoded), "d[REDACTED:K]");
    }

    #[test]
    fn a_value_names_the_marker_before_an_equal_part() {
        let mut builder = Builder::default();
        builder.secret("URL", VALUE.as_bytes(), Role::Part);
        builder.secret("PASSWORD", VALUE.as_bytes(), Role::Value);
        assert_eq!(mask(&builder.build(), VALUE), "[REDACTED:PASSWORD]");
    }
}
