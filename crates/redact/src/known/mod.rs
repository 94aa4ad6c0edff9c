//! Known values, in every form.
//!
//! Security property: a whole value is always found, and so is any run of [`FRAGMENT`] characters from its random
//! part. Patterns and text are compared as skeletons, which makes letter case, wrapping and spacing irrelevant.

mod filter;
mod forms;
mod index;
mod search;
#[cfg(target_arch = "x86_64")]
pub mod sieve;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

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
    room: Zeroizing<Vec<u8>>,
}

impl Patterns {
    pub fn add(&mut self, label: &str, value: &[u8], role: Role) {
        if !self.add_literal(label, value, role) {
            return;
        }
        let mut room = std::mem::take(&mut self.room);
        forms::encodings(value, &mut room, |form, pattern| {
            self.add_pattern(form, pattern)
        });
        self.room = room;
        let derived = if role == Role::Container {
            role
        } else {
            Role::Part
        };
        for spelling in forms::spellings(value) {
            self.add_literal(label, &Zeroizing::new(spelling), derived);
        }
        if role != Role::Container && value.contains(&b'\n') {
            let lines = value.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
            for line in lines.filter(|line| !shapes::is_armour(line) && !text::is_common_word(line))
            {
                self.add_literal(label, line, Role::Part);
            }
        }
    }

    fn add_literal(&mut self, label: &str, value: &[u8], role: Role) -> bool {
        if value
            .iter()
            .filter(|&&byte| !is_blank(byte))
            .nth(SHORT_WINDOW - 1)
            .is_none()
        {
            return false;
        }
        let random = if role == Role::Container {
            0..0
        } else {
            shapes::random_part(value)
        };
        self.values.push(Value {
            label: label.to_owned(),
            bytes: Secret::new(value),
            role,
            random,
        });
        self.add_pattern(Form::Literal, value);
        true
    }

    fn add_pattern(&mut self, form: Form, pattern: &[u8]) {
        self.arena.push(0);
        let start = self.arena.len();
        if matches!(form, Form::Literal | Form::Reversed)
            && pattern.iter().any(|&byte| is_blank(byte))
        {
            self.arena.extend(
                pattern
                    .iter()
                    .filter(|&&byte| !is_blank(byte))
                    .map(u8::to_ascii_lowercase),
            );
        } else {
            self.arena
                .extend(pattern.iter().map(u8::to_ascii_lowercase));
        }
        let range = start..self.arena.len();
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

    pub fn index(mut self) -> Known {
        self.arena.push(0);
        let short = || {
            self.patterns
                .iter()
                .filter(|pattern| pattern.range.len() < FRAGMENT)
        };
        let shortest = short()
            .map(|pattern| pattern.range.len())
            .min()
            .unwrap_or(FRAGMENT);
        Known {
            long: OnceLock::new(),
            sifted: AtomicUsize::new(0),
            short: Index::new(&self.arena, short().map(Pattern::windows)),
            short_stride: shortest + 1 - SHORT_WINDOW,
            set: self,
        }
    }
}

impl Pattern {
    fn windows(&self) -> (Range<usize>, usize) {
        (self.range.clone(), self.step)
    }
}

/// The shortest match in which the text's windows must meet those of a pattern indexed at every `step`th.
const fn shortest_found(step: usize) -> usize {
    WINDOW - 1 + STRIDE * step
}

pub struct Known {
    set: Patterns,
    long: OnceLock<Index<WINDOW>>,
    /// The work done so far without `long`.
    sifted: AtomicUsize,
    short: Index<SHORT_WINDOW>,
    short_stride: usize,
}

impl Known {
    fn long_patterns(&self) -> impl Iterator<Item = &Pattern> + Clone {
        self.set
            .patterns
            .iter()
            .filter(|pattern| pattern.range.len() >= FRAGMENT)
    }

    fn whole_index(&self) -> &Index<WINDOW> {
        self.long
            .get_or_init(|| Index::new(&self.set.arena, self.long_patterns().map(Pattern::windows)))
    }

    /// An index of only the patterns that can match in a short, complete `skeleton`. A hook seldom sees more text than
    /// that, and indexing them all would take most of its time. `None` once that has become the cheaper way.
    fn index_for(&self, skeleton: &[u8]) -> Option<Index<WINDOW>> {
        let (arena, work) = (
            &self.set.arena[..],
            skeleton.len() + self.set.arena.len() / STRIDE,
        );
        if self.long.get().is_some()
            || self.sifted.fetch_add(work, Ordering::Relaxed) + work > 2 * arena.len()
        {
            return None;
        }
        let windows = filter::Filter::<WINDOW>::of(skeleton);
        let may_match = |pattern: &&Pattern| {
            (pattern.range.start..=pattern.range.end - WINDOW)
                .step_by(STRIDE)
                .any(|at| windows.may_hold(arena, at))
        };
        let candidates: Vec<_> = self
            .long_patterns()
            .filter(may_match)
            .map(Pattern::windows)
            .collect();
        Some(Index::new(arena, candidates.into_iter()))
    }
}
