//! Turns each known value into patterns, and stores them.
//!
//! The skeletons of all patterns lie in one buffer, the *arena*, with a zero byte on both sides of
//! each. No skeleton holds a zero, so a comparison with the text stops at a pattern's edge by
//! itself. For the value `Zq81 Lm42` the arena starts:
//!
//! ```text
//! \0 zq81lm42 \0 wne4msbmbtqy \0 …
//!    literal     base64
//! ```

use std::ops::Range;

use hushgate_core::{Secret, text};
use zeroize::Zeroizing;

use super::forms::{self, Form};
use super::index::Windows;
use super::{FRAGMENT, SHORT_WINDOW, STRIDE, WINDOW};
use crate::classes::is_blank;
use crate::shapes;

/// The byte on both sides of each pattern in the arena.
pub const EDGE: u8 = 0;

/// How a value relates to its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The key's value.
    Value,
    /// A piece or another reading of the key's value, such as a URL's password.
    Part,
    /// A value with structure, such as JSON, whose secret parts are added separately. It matches
    /// only as a whole.
    Container,
}

/// A known value, or another spelling or a line of one.
pub struct KnownValue {
    pub label: String,
    pub bytes: Secret,
    pub role: Role,
    /// The part of `bytes` in which a fragment counts.
    pub random: Range<usize>,
}

/// One form of one value.
pub struct Pattern {
    /// Where its skeleton is in the arena.
    pub range: Range<usize>,
    /// The number of its value, in the order in which values were added.
    pub value: usize,
    pub form: Form,
    /// The distance between those of its windows that are indexed.
    step: usize,
}

impl Pattern {
    /// Returns the length of its skeleton.
    pub fn len(&self) -> usize {
        self.range.len()
    }

    /// Returns those of its windows that are indexed.
    pub fn windows(&self) -> Windows {
        Windows {
            range: self.range.clone(),
            step: self.step,
        }
    }

    /// Returns the length from which a piece of it is found wherever that sits in a text.
    pub fn shortest_found(&self) -> usize {
        shortest_found(self.step)
    }
}

/// Returns the shortest match in which the text's windows must meet those of a pattern that is
/// indexed at every `step`th. It takes `STRIDE * step` windows, as the two share no factor.
const fn shortest_found(step: usize) -> usize {
    WINDOW - 1 + STRIDE * step
}

/// The known values and their patterns.
#[derive(Default)]
pub struct Patterns {
    values: Vec<KnownValue>,
    /// The patterns, in the order of the arena.
    patterns: Vec<Pattern>,
    arena: Zeroizing<Vec<u8>>,
    /// Room for encoding a value, which is used again for the next.
    scratch: Zeroizing<Vec<u8>>,
}

impl Patterns {
    /// Adds `value` with its encodings, its other spellings and its lines, unless it is too short.
    pub fn add(&mut self, label: &str, value: &[u8], role: Role) {
        if is_too_short(value) {
            return;
        }
        self.add_literal(label, value, role);

        let mut scratch = std::mem::take(&mut self.scratch);
        forms::encodings(value, &mut scratch, |form, pattern| {
            self.add_pattern(form, pattern)
        });
        self.scratch = scratch;

        let role_of_spellings = match role {
            Role::Value | Role::Part => Role::Part,
            Role::Container => Role::Container,
        };
        for spelling in forms::spellings(value) {
            self.add_literal(label, &Zeroizing::new(spelling), role_of_spellings);
        }

        if role != Role::Container && value.contains(&b'\n') {
            self.add_lines(label, value);
        }
    }

    /// Puts an edge after the last pattern. Call it once, when all values are added.
    pub fn close(&mut self) {
        self.arena.push(EDGE);
    }

    /// Returns the skeletons of all patterns, with their edges.
    pub fn arena(&self) -> &[u8] {
        &self.arena
    }

    /// Returns every pattern.
    pub fn all(&self) -> &[Pattern] {
        &self.patterns
    }

    /// Returns the patterns that are as long as a fragment, or longer.
    pub fn long(&self) -> impl Iterator<Item = &Pattern> + Clone {
        self.patterns
            .iter()
            .filter(|pattern| pattern.len() >= FRAGMENT)
    }

    /// Returns the patterns that are shorter than a fragment.
    pub fn short(&self) -> impl Iterator<Item = &Pattern> + Clone {
        self.patterns
            .iter()
            .filter(|pattern| pattern.len() < FRAGMENT)
    }

    /// Returns the pattern that has the arena's byte `in_arena`, which must be no edge.
    pub fn at(&self, in_arena: usize) -> &Pattern {
        &self.patterns[self
            .patterns
            .partition_point(|pattern| pattern.range.end <= in_arena)]
    }

    /// Returns the value that `pattern` is a form of.
    pub fn value_of(&self, pattern: &Pattern) -> &KnownValue {
        &self.values[pattern.value]
    }

    /// Adds each line of `value` as a part, except a PEM block's frame and common words.
    fn add_lines(&mut self, label: &str, value: &[u8]) {
        for line in value.split(|&byte| byte == b'\n') {
            let line = line.trim_ascii();
            if !shapes::is_pem_frame(line) && !text::is_common_word(line) {
                self.add_literal(label, line, Role::Part);
            }
        }
    }

    /// Adds `value` with only its literal pattern, unless it is too short.
    fn add_literal(&mut self, label: &str, value: &[u8], role: Role) {
        if is_too_short(value) {
            return;
        }

        let random = match role {
            Role::Value | Role::Part => shapes::random_part(value),
            Role::Container => 0..0,
        };
        self.values.push(KnownValue {
            label: label.to_owned(),
            bytes: Secret::new(value),
            role,
            random,
        });
        self.add_pattern(Form::Literal, value);
    }

    /// Adds `pattern` as a form of the value that was added last.
    fn add_pattern(&mut self, form: Form, pattern: &[u8]) {
        self.arena.push(EDGE);
        let start = self.arena.len();

        // Most patterns have no blank, and copying them needs no test for each byte.
        if form.keeps_blanks() && pattern.iter().any(|&byte| is_blank(byte)) {
            let kept = pattern.iter().filter(|&&byte| !is_blank(byte));
            self.arena.extend(kept.map(u8::to_ascii_lowercase));
        } else {
            self.arena
                .extend(pattern.iter().map(u8::to_ascii_lowercase));
        }
        let range = start..self.arena.len();

        // This is the widest step at which the whole pattern is still sure to be found.
        let step = (1..=form.widest_step())
            .rfind(|&step| shortest_found(step) <= range.len())
            .unwrap_or(1);
        self.patterns.push(Pattern {
            range,
            value: self.values.len() - 1,
            form,
            step,
        });
    }
}

/// Returns whether the skeleton of `value` is shorter than the narrowest window.
fn is_too_short(value: &[u8]) -> bool {
    let mut skeleton = value.iter().filter(|&&byte| !is_blank(byte));
    skeleton.nth(SHORT_WINDOW - 1).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::VALUE;

    fn patterns_of(value: &str, role: Role) -> Patterns {
        let mut patterns = Patterns::default();
        patterns.add("K", value.as_bytes(), role);
        patterns.close();
        patterns
    }

    #[test]
    fn the_arena_holds_skeletons_between_edges() {
        let patterns = patterns_of("Zq81 Lm42", Role::Value);
        let arena = patterns.arena();
        assert!(arena.starts_with(b"\0zq81lm42\0wne4msbmbtqy\0"));

        for pattern in patterns.all() {
            assert_eq!(
                [arena[pattern.range.start - 1], arena[pattern.range.end]],
                [EDGE; 2]
            );
            assert!(
                !arena[pattern.range.clone()]
                    .iter()
                    .any(|&byte| is_blank(byte))
            );
            assert_eq!(patterns.at(pattern.range.start).range, pattern.range);
            assert_eq!(patterns.at(pattern.range.end - 1).range, pattern.range);
        }
    }

    #[test]
    fn no_long_pattern_is_indexed_too_sparsely_to_be_found() {
        for length in SHORT_WINDOW..=VALUE.len() {
            for pattern in patterns_of(&VALUE[..length], Role::Value).long() {
                assert!(pattern.shortest_found() <= pattern.len());
            }
        }
    }

    #[test]
    fn lines_are_parts_unless_they_are_frames_words_short_or_in_a_container() {
        let value = "-----BEGIN A-----\n  x7Qz9w\r\npassword\nq1\n-----END A-----";
        let patterns = patterns_of(value, Role::Value);
        let parts = patterns
            .values
            .iter()
            .filter(|known| known.role == Role::Part);
        let lines = parts
            .map(|part| part.bytes.expose())
            .filter(|part| !part.contains(&b'\n'));
        assert_eq!(Vec::from_iter(lines), [b"x7Qz9w"]);

        for known in patterns_of(value, Role::Container).values {
            assert_eq!(known.role, Role::Container);
            assert!(known.random.is_empty());
        }
    }
}
