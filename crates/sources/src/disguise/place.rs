//! Where in an env file a stand-in sits.

use std::ops::Range;

use hushgate_core::url::UrlParts;
pub use hushgate_core::url::without_port;
use zeroize::Zeroizing;

use crate::dotenv::{self, Entry, EntryKind, Quote};

#[derive(Clone, Default)]
pub struct Place {
    /// Empty in a comment.
    pub key: String,
    /// A URL's, without its port.
    pub host: String,
    /// All that must stay as it is: the value, the part of a URL up to its host, or a comment's line.
    pub frame: Vec<u8>,
    pub quote: Option<Quote>,
}

pub struct Places<'t> {
    text: &'t [u8],
    pub entries: Vec<Entry>,
}

pub fn line_around(text: &[u8], range: &Range<usize>) -> Range<usize> {
    let start = memchr::memrchr(b'\n', &text[..range.start]).map_or(0, |at| at + 1);
    start..memchr::memchr(b'\n', &text[range.end..]).map_or(text.len(), |at| range.end + at)
}

impl<'t> Places<'t> {
    pub fn of(text: &'t [u8]) -> Self {
        Self { text, entries: dotenv::parse(text) }
    }

    pub fn entry(&self, range: &Range<usize>) -> Option<&Entry> {
        let nearest = self.entries.get(self.entries.partition_point(|entry| entry.span.end <= range.start));
        nearest.filter(|entry| entry.span.start <= range.start && entry.kind != EntryKind::Stray)
    }

    pub fn at(&self, range: &Range<usize>) -> Place {
        let Some(entry) = self.entry(range) else {
            return Place { frame: self.text[line_around(self.text, range)].trim_ascii().to_vec(), ..Place::default() };
        };
        let (raw, mut host) = (entry.value.raw(), String::new());
        let mut frame = raw;
        if let Some(url) = UrlParts::parse(raw) {
            let name = without_port(&raw[url.host.clone()]);
            host = String::from_utf8_lossy(name).escape_debug().to_string();
            if range.end - entry.span.start <= url.host.start {
                frame = &raw[..url.host.start + name.len()];
            }
        }
        Place { key: entry.key.clone(), host, frame: frame.to_vec(), quote: Some(entry.value.quote) }
    }
}

pub fn occurrences<'a>(text: &'a [u8], word: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    memchr::memmem::find_iter(text, word).map(|at| at..at + word.len())
}

/// Of replacements that overlap, the first counts.
pub fn replaced(text: &[u8], mut replacements: Vec<(Range<usize>, impl AsRef<[u8]>)>) -> Zeroizing<Vec<u8>> {
    replacements.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    let (mut result, mut at) = (Zeroizing::new(Vec::with_capacity(text.len())), 0);
    for (range, new) in replacements {
        if range.start >= at {
            result.extend(text[at..range.start].iter().chain(new.as_ref()));
            at = range.end;
        }
    }
    result.extend(&text[at..]);
    result
}
