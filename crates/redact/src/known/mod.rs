//! Known values, in every form.
//!
//! Security property: a whole value is always found, and so is any run of [`FRAGMENT`] characters from its random
//! part. Patterns and text are compared as skeletons, which makes letter case, wrapping and spacing irrelevant.

mod forms;
mod index;
mod search;

use std::ops::Range;

use hushgate_core::{Secret, text};
use zeroize::Zeroizing;

use self::forms::Form;
use self::index::Index;
use crate::classes::is_blank;
use crate::shapes;

const FRAGMENT: usize = 12;
const WINDOW: usize = 6;
/// The widest stride at which some window falls wholly inside every fragment.
const STRIDE: usize = FRAGMENT + 1 - WINDOW;
/// The window for patterns shorter than a fragment, and so the shortest value that can be matched.
const SHORT_WINDOW: usize = 4;

/// How a value relates to its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The key's value.
    Value,
    /// A piece or another reading of the key's value, such as a URL's password.
    Part,
    /// A value with structure, such as JSON, whose secret parts are added separately. It matches only as a whole.
    Container,
}

struct Value {
    label: String,
    bytes: Secret,
    role: Role,
    /// Fragments count only here.
    random: Range<usize>,
}

struct Pattern {
    /// In the arena.
    range: Range<usize>,
    value: usize,
    form: Form,
    step: usize,
}

#[derive(Default)]
pub struct Patterns {
    values: Vec<Value>,
    patterns: Vec<Pattern>,
    /// The patterns' skeletons, each after a zero byte, which no skeleton holds.
    arena: Zeroizing<Vec<u8>>,
}

impl Patterns {
    pub fn add(&mut self, label: &str, value: &[u8], role: Role) {
        if !self.add_literal(label, value, role) {
            return;
        }
        forms::encodings(value, |form, pattern| self.add_pattern(form, pattern));
        let derived = if role == Role::Container { role } else { Role::Part };
        for spelling in forms::spellings(value) {
            self.add_literal(label, &Zeroizing::new(spelling), derived);
        }
        if role != Role::Container && value.contains(&b'\n') {
            let lines = value.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
            for line in lines.filter(|line| !shapes::is_armour(line) && !text::is_common_word(line)) {
                self.add_literal(label, line, Role::Part);
            }
        }
    }

    fn add_literal(&mut self, label: &str, value: &[u8], role: Role) -> bool {
        if value.iter().filter(|&&byte| !is_blank(byte)).nth(SHORT_WINDOW - 1).is_none() {
            return false;
        }
        let random = if role == Role::Container { 0..0 } else { shapes::random_part(value) };
        self.values.push(Value { label: label.to_owned(), bytes: Secret::new(value), role, random });
        self.add_pattern(Form::Literal, value);
        true
    }

    fn add_pattern(&mut self, form: Form, pattern: &[u8]) {
        self.arena.push(0);
        let start = self.arena.len();
        if pattern.iter().fold(false, |any, &byte| any | is_blank(byte)) {
            self.arena.extend(pattern.iter().filter(|&&byte| !is_blank(byte)));
        } else {
            self.arena.extend_from_slice(pattern);
        }
        self.arena[start..].make_ascii_lowercase();
        let range = start..self.arena.len();
        let step = (1..=form.widest_step()).rfind(|&step| shortest_found(step) <= range.len()).unwrap_or(1);
        self.patterns.push(Pattern { range, value: self.values.len() - 1, form, step });
    }

    pub fn index(mut self) -> Known {
        self.arena.push(0);
        let tier = |long: bool| {
            let patterns = self.patterns.iter().filter(move |pattern| (pattern.range.len() >= FRAGMENT) == long);
            patterns.map(|pattern| (pattern.range.clone(), pattern.step))
        };
        let shortest = tier(false).map(|(range, _)| range.len()).min().unwrap_or(FRAGMENT);
        Known {
            long: Index::new(&self.arena, tier(true)),
            short: Index::new(&self.arena, tier(false)),
            short_stride: shortest + 1 - SHORT_WINDOW,
            set: self,
        }
    }
}

/// The shortest match in which the text's windows must meet those of a pattern indexed at every `step`th.
const fn shortest_found(step: usize) -> usize {
    WINDOW - 1 + STRIDE * step
}

pub struct Known {
    set: Patterns,
    long: Index<WINDOW>,
    short: Index<SHORT_WINDOW>,
    short_stride: usize,
}
