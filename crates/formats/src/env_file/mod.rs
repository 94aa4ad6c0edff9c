//! Describes where in an env file a stand-in sits, so that an edit which moves it can be told.
//!
//! Security property: a value is put back only where its [`Surroundings`] are as they were. So they
//! include all that decides where the value is sent, also through references.

pub mod references;
pub mod route;

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use hushgate_core::name;
use hushgate_core::url::{UrlParts, without_port};
use hushgate_redact::stand_in;

use crate::dotenv::{self, Entry, EntryKind, Quote};
use crate::spans::{line_around, replaced};
use crate::usage::password_stem;

/// How far references are followed in order to learn a value's host.
const DEEPEST_REFERENCE: usize = 4;

/// How many bytes references may add to a value meanwhile.
const LONGEST_EXPANSION: usize = 4096;

/// How the key of a host ends, where that of its password ends in `PASSWORD`.
const HOST_KEY_ENDS: [&str; 4] = ["HOST", "HOSTNAME", "HOSTADDR", "SERVER"];

/// What stands around a stand-in, as far as that decides where its value goes.
#[derive(Clone, Default)]
pub struct Surroundings {
    /// The key that it is under. It is empty in a comment.
    pub key: String,
    /// The host of the URL that it is in, without the port.
    pub host: String,
    /// All that must stay as it is: the [`route`] of the value, or a comment's line.
    pub route: Vec<u8>,
    /// The quotes around the value. A comment has no value.
    pub quote: Option<Quote>,
    /// The remote hosts beside a password, as `DB_HOST` is beside `DB_PASSWORD`.
    pub hosts_beside: BTreeSet<Vec<u8>>,
}

/// The text of an env file, with its entries.
pub struct EnvFile<'t> {
    text: &'t [u8],
    /// The entries, in their order.
    pub entries: Vec<Entry>,
    /// The positions in `entries` of each key's assignments.
    assignments: OnceCell<HashMap<String, Vec<usize>>>,
}

impl<'t> EnvFile<'t> {
    /// Reads `text`.
    pub fn parse(text: &'t [u8]) -> Self {
        Self {
            text,
            entries: dotenv::parse(text),
            assignments: OnceCell::new(),
        }
    }

    /// Returns the entry in whose value `range` starts, unless that is a stray line.
    pub fn entry(&self, range: &Range<usize>) -> Option<&Entry> {
        let passed = self
            .entries
            .partition_point(|entry| entry.span.end <= range.start);
        self.entries
            .get(passed)
            .filter(|entry| entry.span.start <= range.start && entry.kind != EntryKind::Stray)
    }

    /// Describes what stands around the stand-in at `range`.
    pub fn at(&self, range: &Range<usize>) -> Surroundings {
        let Some(entry) = self.entry(range) else {
            let line = &self.text[line_around(self.text, range)];
            return Surroundings {
                route: line.trim_ascii().to_vec(),
                ..Surroundings::default()
            };
        };

        let raw = entry.value.raw();
        let host = UrlParts::parse(raw)
            .map(|url| without_port(&raw[url.host]))
            .unwrap_or_default();
        Surroundings {
            key: entry.key.clone(),
            host: String::from_utf8_lossy(host).escape_debug().to_string(),
            route: self.route_of(entry),
            quote: Some(entry.value.quote),
            hosts_beside: self.hosts_beside(&entry.key),
        }
    }

    /// Returns all that decides where a secret in `entry` goes.
    pub fn route_of(&self, entry: &Entry) -> Vec<u8> {
        route::of(&self.expanded(entry.value.raw()))
    }

    /// Returns every assignment of `key`. Loaders disagree on which one wins.
    pub fn assignments_of(&self, key: &str) -> impl Iterator<Item = &Entry> {
        let by_key = self.assignments.get_or_init(|| self.index_assignments());
        let positions = by_key.get(key).map(Vec::as_slice).unwrap_or_default();
        positions.iter().map(|&position| &self.entries[position])
    }

    fn index_assignments(&self) -> HashMap<String, Vec<usize>> {
        let mut by_key: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, entry) in self.entries.iter().enumerate() {
            if entry.kind == EntryKind::Assignment {
                by_key.entry(entry.key.clone()).or_default().push(position);
            }
        }
        by_key
    }

    /// Returns `raw` with the settings of this file in place of references to them.
    fn expanded(&self, raw: &[u8]) -> Vec<u8> {
        let longest = raw.len() + LONGEST_EXPANSION;
        let mut value = raw.to_vec();
        for _ in 0..DEEPEST_REFERENCE {
            match self.expanded_once(&value, longest) {
                Some(expanded) => value = expanded,
                None => break,
            }
        }
        value
    }

    /// Replaces references while `value` stays within `longest`, or returns `None` if it has none
    /// to replace.
    fn expanded_once(&self, value: &[u8], longest: usize) -> Option<Vec<u8>> {
        let mut replacements = Vec::new();
        let mut length = value.len();
        for reference in references::in_value(value) {
            let Some(setting) = self.setting(&reference.name) else {
                continue;
            };
            length += setting.len();
            if length > longest {
                break;
            }
            replacements.push((reference.range, setting));
        }
        if replacements.is_empty() {
            return None;
        }
        Some(replaced(value, replacements).to_vec())
    }

    /// Returns each value that this file gives to `key`, unless that is empty or a secret.
    fn setting(&self, key: &str) -> Option<Vec<u8>> {
        let values: Vec<&[u8]> = self
            .assignments_of(key)
            .map(|entry| entry.value.raw())
            .collect();
        let joined = values.join(&b'|');
        if joined.is_empty() || stand_in::is_in(&joined) || name::hint(key.as_bytes()).is_secret() {
            return None;
        }
        Some(joined)
    }

    /// Returns the remote hosts that this file sets for the password under `key`.
    pub fn hosts_beside(&self, key: &str) -> BTreeSet<Vec<u8>> {
        let mut hosts = BTreeSet::new();
        let Some(stem) = password_stem(key) else {
            return hosts;
        };
        // Django has `EMAIL_HOST_PASSWORD` beside `EMAIL_HOST`.
        let stem = stem.strip_suffix("HOST_").unwrap_or(stem);

        for end in HOST_KEY_ENDS {
            for entry in self.assignments_of(&format!("{stem}{end}")) {
                hosts.insert(without_port(&self.expanded(entry.value.raw())).to_vec());
            }
        }
        hosts.retain(|host| !route::is_nearby(host));
        hosts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spans::occurrences;

    fn surroundings(text: &str) -> Surroundings {
        let range = occurrences(text.as_bytes(), stand_in::MARK).next().unwrap();
        EnvFile::parse(text.as_bytes()).at(&range)
    }

    fn route_after(settings: &str) -> Vec<u8> {
        surroundings(&format!("{settings}\nURL=mysql://a:HUSHFAKE@${{H}}:$P/x")).route
    }

    #[test]
    fn a_host_that_is_referred_to_is_part_of_the_route() {
        let route = route_after("H=db.test\nP=1");
        assert_eq!(route, route_after("A=db\nH=${A}.test\nP=2"));
        assert_ne!(route, route_after("H=other.test\nP=1"));
        assert_ne!(route, route_after("H=other.test\nH=db.test\nP=1"));
    }

    #[test]
    fn references_that_multiply_are_followed_only_so_far() {
        let route = route_after(&format!("H={}", "${H}".repeat(100)));
        assert!(route.len() < 2 * LONGEST_EXPANSION);
    }

    #[test]
    fn only_remote_hosts_are_beside_a_password() {
        for (host, count) in [
            ("localhost", 0),
            ("db", 0),
            ("127.0.0.1:5432", 0),
            ("db.test", 1),
            ("16843009", 1),
        ] {
            let found = surroundings(&format!("DB_HOST={host}\nDB_PASSWORD=HUSHFAKE"));
            assert_eq!(found.hosts_beside.len(), count, "{host}");
        }
    }

    #[test]
    fn a_stand_in_has_its_key_and_host_or_else_its_line() {
        let in_url = surroundings("URL='redis://:HUSHFAKE@db.test:1'\r\n");
        assert_eq!(in_url.key, "URL");
        assert_eq!(in_url.host, "db.test");
        assert_eq!(in_url.quote, Some(Quote::Single));

        let in_comment = surroundings("A=1\r\n # it was HUSHFAKE \r\n");
        assert_eq!(in_comment.key, "");
        assert_eq!(in_comment.route, b"# it was HUSHFAKE");
    }
}
