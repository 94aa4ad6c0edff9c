//! Describes where a marker sits, in terms that survive reformatting: under which key, inside
//! what, and next to which hosts.
//!
//! One rough reading serves env files, JSON, YAML, TOML, INI and source code. Where it misreads,
//! the old and the new site differ and the write is refused, which loses nothing. In a source
//! that parses, `fields` does better.

mod fields;
mod reader;
#[cfg(test)]
mod tests;
mod urls;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use hushgate_redact::marker;

pub(super) use self::fields::SettingsFile;
use self::reader::SiteReader;

/// A marker in a text, with what surrounds it.
#[derive(Clone, Default)]
pub(super) struct MarkerSite {
    /// Where the marker is in the text.
    pub range: Range<usize>,
    /// The name in the marker.
    pub label: String,
    /// The enclosing sections and objects, and the key.
    pub key: Digest,
    /// The quote that the marker is inside, if any.
    pub quote: Option<u8>,
    /// How far its line is indented, if a real parser has read its field.
    pub indentation: usize,
    /// The hosts of the URLs in the marker's statement.
    hosts: Digest,
    /// The statement before. With the next one, it tells apart the entries of a list.
    previous_statement: Digest,
    /// The statement after.
    next_statement: Digest,
}

impl MarkerSite {
    /// Tells whether all of the marker is in `range`.
    pub fn is_within(&self, range: &Range<usize>) -> bool {
        range.start <= self.range.start && self.range.end <= range.end
    }

    /// Tells whether `other` has the same label, next to the same hosts.
    pub fn is_like(&self, other: &Self) -> bool {
        self.label == other.label && self.hosts == other.hosts
    }

    /// Tells whether this has, on either side, the neighbour of `other` and not that of `expected`.
    pub fn took_neighbour_of(&self, other: &Self, expected: &Self) -> bool {
        let before = self.previous_statement;
        let after = self.next_statement;
        (before != expected.previous_statement && before == other.previous_statement)
            || (after != expected.next_statement && after == other.next_statement)
    }
}

/// Finds every marker in `text`, in order.
pub(super) fn find_all(text: &str) -> Vec<MarkerSite> {
    let text = text.as_bytes();
    let mut sites = Vec::new();
    for (range, label) in marker::find(text) {
        sites.push(MarkerSite {
            range,
            label: label.to_owned(),
            ..MarkerSite::default()
        });
    }

    SiteReader::new(text, &mut sites).read();
    sites
}

/// A hash that stands for a sequence of texts, such as the keys that lead to a value.
///
/// The default is the empty sequence. A digest is only compared within one process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Digest(u64);

impl Digest {
    /// Returns the digest of `text` alone.
    fn of(text: &[u8]) -> Self {
        Self::default().then(text)
    }

    /// Returns the digest of this sequence with `text` after it.
    ///
    /// Spacing, quotes and `export` make no difference.
    fn then(self, text: &[u8]) -> Self {
        let text = text.trim_ascii_start();
        let text = text.strip_prefix(b"export ").unwrap_or(text);

        let mut hasher = DefaultHasher::new();
        self.0.hash(&mut hasher);
        for &byte in text {
            if !is_blank_or_quote(byte) {
                hasher.write_u8(byte);
            }
        }
        Self(hasher.finish())
    }

    /// Returns the digest of this sequence with the `other` one after it.
    fn then_digest(self, other: Self) -> Self {
        self.then(&other.0.to_le_bytes())
    }
}

fn is_blank_or_quote(byte: u8) -> bool {
    matches!(byte, 0..=b' ' | b'"' | b'\'' | b'`')
}
