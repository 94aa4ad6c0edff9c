//! Secrets that give themselves away by where they sit, and weak values, which are masked only in such places.

mod assignment;
mod field_name;
mod flag;
mod keywords;
mod named;
mod private_key;
mod url;
mod weak;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use hushgate_core::Secret;

use self::assignment::Assignment;
pub use self::weak::{Weak, fields_with};
use crate::findings::{End, Findings, Rank};

const AUTHORIZATION: &str = "authorization";
const PASSWORD: &str = "password";
const PRIVATE_KEY: &str = "private-key";
const SECRET: &str = "secret";
const URL_CREDENTIAL: &str = "url-credential";
pub const LABELS: [&str; 5] = [AUTHORIZATION, PASSWORD, PRIVATE_KEY, SECRET, URL_CREDENTIAL];

const FEW_VALUES: usize = 6;
/// A name, its operator and the start of a weak value.
const LONGEST_LEAD: usize = 400;

pub struct Positions {
    weak: Vec<Weak>,
    weak_names: OnceLock<AhoCorasick>,
    weak_values: Vec<Secret>,
}

impl Positions {
    pub fn new(weak: Vec<Weak>) -> Self {
        let distinct: BTreeSet<&[u8]> = weak.iter().map(|weak| weak.value.expose()).collect();
        let weak_values = distinct.into_iter().map(Secret::new).collect();
        Self {
            weak,
            weak_names: OnceLock::new(),
            weak_values,
        }
    }

    pub fn find<'p>(&'p self, text: &[u8], findings: &mut Findings<'p>) {
        let mut name_end = 0;
        let mut examine = |start: usize| match text[start] {
            b':' => url::examine(text, start + "://".len(), &self.weak, findings),
            b' ' => flag::examine(text, start, findings),
            b'-' => private_key::examine(text, start, findings),
            _ if start >= name_end => name_end = named::examine(text, start, findings),
            _ => {}
        };
        keywords::each(text, &mut examine);
        for range in self.near_weak_values(text, findings.end) {
            let names = self.weak_names.get_or_init(|| {
                keywords::searcher(self.weak.iter().map(|weak| weak.name.as_str()))
            });
            for hit in names.find_iter(&text[range.clone()].to_ascii_lowercase()) {
                self.examine_weak(
                    text,
                    range.start + hit.start()..range.start + hit.end(),
                    findings,
                );
            }
            for colon in memchr::memchr_iter(b':', &text[range.clone()]) {
                weak::examine_after_colon(text, range.start + colon + 1, &self.weak, findings);
            }
        }
    }

    /// Where a weak value's name may be. Looking for a few values is quicker than for their names, and most text has none.
    fn near_weak_values(&self, text: &[u8], end: End) -> Vec<Range<usize>> {
        let mut starts: Vec<usize> = match self.weak_values.len() {
            0 => return Vec::new(),
            1..=FEW_VALUES => self
                .weak_values
                .iter()
                .flat_map(|value| memchr::memmem::find_iter(text, value.expose()))
                .collect(),
            _ => (0..text.len())
                .step_by(LONGEST_LEAD)
                .chain([text.len()])
                .collect(),
        };
        starts.extend((end != End::Closed).then_some(text.len()));
        starts.sort_unstable();
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for start in starts {
            // A little more, because an earlier match may overlap the value that counts.
            let range = start.saturating_sub(LONGEST_LEAD)..text.len().min(start + LONGEST_LEAD);
            match ranges.last_mut() {
                Some(last) if range.start <= last.end => last.end = range.end,
                _ => ranges.push(range),
            }
        }
        ranges
    }

    fn examine_weak<'p>(&'p self, text: &[u8], name: Range<usize>, findings: &mut Findings<'p>) {
        let is_word = |at: usize| {
            text.get(at)
                .is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if is_word(name.start.wrapping_sub(1)) {
            return;
        }
        let assigned = Assignment::after(text, name.clone()).map(|assignment| assignment.start);
        let Some(start) =
            assigned.or_else(|| weak::spaced_value(text, &text[name.clone()], name.end))
        else {
            return;
        };
        let start = weak::after_spaces(text, start);
        for weak in self.weak.iter().filter(|weak| {
            weak.name
                .as_bytes()
                .eq_ignore_ascii_case(&text[name.clone()])
        }) {
            let (value, rest) = (weak.value.expose(), &text[start..]);
            if value.starts_with(rest) {
                findings.undecided(
                    start,
                    rest.len() < value.len() && rest.len() * 2 >= value.len(),
                );
            }
            // `password = password.trim()` is code.
            let goes_on = match rest.get(value.len()..) {
                Some([b'(' | b'[', ..] | [b':', b'/' | b'[', ..]) => true,
                Some([b'.' | b'-' | b':', next, ..]) => next.is_ascii_alphanumeric(),
                _ => is_word(start + value.len()),
            };
            if rest.starts_with(value) && !goes_on {
                findings.add(start..start + value.len(), &weak.label, Rank::Weak);
            }
        }
    }
}
