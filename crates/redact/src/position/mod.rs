//! Secrets that give themselves away by where they sit, and weak values, which are masked only in such places.

mod assignment;
mod field_name;
mod named;
mod private_key;
mod url;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use hushgate_core::Secret;

use self::assignment::Assignment;
use crate::classes::Classified;
use crate::findings::{End, Findings, Rank};

const AUTHORIZATION: &str = "authorization";
const PASSWORD: &str = "password";
const PRIVATE_KEY: &str = "private-key";
const SECRET: &str = "secret";
const URL_CREDENTIAL: &str = "url-credential";
pub const LABELS: [&str; 5] = [AUTHORIZATION, PASSWORD, PRIVATE_KEY, SECRET, URL_CREDENTIAL];

/// Every rule starts from one of these, in lower case. The first two are not names.
const KEYWORDS: [&str; 10] =
    ["://", "-begin ", "key", "token", "secret", "pass", "pwd", "auth", "bearer", "credential"];

const FEW_VALUES: usize = 6;
/// A name, its operator and the start of a weak value, at the end of a text.
const LONGEST_UNFINISHED: usize = 400;

/// A value too common to mask everywhere.
pub struct Weak {
    /// In lower case.
    name: String,
    label: String,
    value: Secret,
}

impl Weak {
    pub fn new(key: &str, label: &str, value: &[u8]) -> Option<Self> {
        let name = key.rsplit('.').next().filter(|name| !name.is_empty() && !value.is_empty())?;
        Some(Self { name: name.to_ascii_lowercase(), label: label.to_owned(), value: Secret::new(value) })
    }
}

pub struct Positions {
    keywords: OnceLock<AhoCorasick>,
    weak: Vec<Weak>,
    weak_names: OnceLock<AhoCorasick>,
    weak_values: Vec<Secret>,
}

impl Positions {
    pub fn new(weak: Vec<Weak>) -> Self {
        let distinct: BTreeSet<&[u8]> = weak.iter().map(|weak| weak.value.expose()).collect();
        let weak_values = distinct.into_iter().map(Secret::new).collect();
        Self { keywords: OnceLock::new(), weak, weak_names: OnceLock::new(), weak_values }
    }

    pub fn find<'p>(&'p self, input: &Classified, findings: &mut Findings<'p>) {
        let mut name_end = 0;
        let mut examine = |keyword: usize, start: usize| match keyword {
            0 => url::examine(input.text, start + KEYWORDS[0].len(), &self.weak, findings),
            1 => private_key::examine(input.text, start, findings),
            _ if start >= name_end => name_end = named::examine(input, start, findings),
            _ => {}
        };
        if !input.each_word(&KEYWORDS, &mut examine) {
            let hits = self.keywords.get_or_init(|| searcher(KEYWORDS)).find_iter(&input.lower);
            hits.for_each(|hit| examine(hit.pattern().as_usize(), hit.start()));
        }
        // Looking for a few values is quicker than looking for their names, and most text has none.
        let occurs = |value: &Secret| memchr::memmem::find(input.text, value.expose()).is_some();
        let has_value = self.weak_values.len() > FEW_VALUES || self.weak_values.iter().any(occurs);
        let from = if has_value { 0 } else { input.text.len().saturating_sub(LONGEST_UNFINISHED) };
        if self.weak.is_empty() || (!has_value && findings.end == End::Closed) {
            return;
        }
        let names = self.weak_names.get_or_init(|| searcher(self.weak.iter().map(|weak| weak.name.as_str())));
        for hit in names.find_iter(Input::new(&input.lower).range(from..)) {
            self.examine_weak(input, hit.range(), findings);
        }
    }

    fn examine_weak<'p>(&'p self, input: &Classified, name: std::ops::Range<usize>, findings: &mut Findings<'p>) {
        let text = input.text;
        let is_word = |at: usize| text.get(at).is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if is_word(name.start.wrapping_sub(1)) {
            return;
        }
        let Some(Assignment { start, .. }) = Assignment::after(text, name.clone()) else { return };
        for weak in self.weak.iter().filter(|weak| weak.name.as_bytes() == &input.lower[name.clone()]) {
            let (value, rest) = (weak.value.expose(), &text[start..]);
            if value.starts_with(rest) {
                findings.undecided(start, rest.len() < value.len() && rest.len() * 2 >= value.len());
            }
            // `password = password.trim()` is code.
            let goes_on = match rest.get(value.len()..) {
                Some([b'.' | b'-', next, ..]) => next.is_ascii_alphanumeric(),
                Some([b'(' | b'[', ..] | [b':', b'/', ..]) => true,
                _ => is_word(start + value.len()),
            };
            if rest.starts_with(value) && !goes_on {
                findings.add(start..start + value.len(), &weak.label, Rank::Weak);
            }
        }
    }
}

fn searcher<'w>(words: impl IntoIterator<Item = &'w str>) -> AhoCorasick {
    // The vectorised prefilter does the work, so the automaton that is quickest to build will do.
    let mut builder = AhoCorasick::builder();
    builder.kind(Some(AhoCorasickKind::NoncontiguousNFA)).match_kind(MatchKind::LeftmostLongest);
    builder.build(words).expect("the limits on sources keep names far below the automaton's")
}
