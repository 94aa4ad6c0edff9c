//! Where in an env file a stand-in sits.

pub mod references;
pub mod route;

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use hushgate_core::name;
use hushgate_core::url::UrlParts;
use hushgate_redact::stand_in;

use crate::dotenv::{self, Entry, EntryKind, Quote};
use crate::spans::{line_around, replaced};
use hushgate_core::url::without_port;

/// How far references are followed in order to learn a value's host.
const DEEPEST_REFERENCE: usize = 4;
const LONGEST_EXPANSION: usize = 4096;

#[derive(Clone, Default)]
pub struct Surroundings {
    /// Empty in a comment.
    pub key: String,
    /// A URL's, without its port.
    pub host: String,
    /// All that must stay as it is: the value, what decides where a URL leads, or a comment's line.
    pub route: Vec<u8>,
    pub quote: Option<Quote>,
    /// The remote hosts beside a password, as `DB_HOST` is beside `DB_PASSWORD`.
    pub hosts_beside: BTreeSet<Vec<u8>>,
}

pub struct EnvFile<'t> {
    text: &'t [u8],
    pub entries: Vec<Entry>,
    /// The positions in `entries` of each key's assignments.
    assignments: OnceCell<HashMap<String, Vec<usize>>>,
}

impl<'t> EnvFile<'t> {
    pub fn parse(text: &'t [u8]) -> Self {
        Self {
            text,
            entries: dotenv::parse(text),
            assignments: OnceCell::new(),
        }
    }

    pub fn entry(&self, range: &Range<usize>) -> Option<&Entry> {
        let nearest = self.entries.get(
            self.entries
                .partition_point(|entry| entry.span.end <= range.start),
        );
        nearest.filter(|entry| entry.span.start <= range.start && entry.kind != EntryKind::Stray)
    }

    /// Describes the place of the stand-in at `range`.
    pub fn at(&self, range: &Range<usize>) -> Surroundings {
        let Some(entry) = self.entry(range) else {
            return Surroundings {
                route: self.text[line_around(self.text, range)]
                    .trim_ascii()
                    .to_vec(),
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
        let by_key = self.assignments.get_or_init(|| {
            let mut by_key = HashMap::<_, Vec<_>>::new();
            for (position, entry) in self.entries.iter().enumerate() {
                if entry.kind == EntryKind::Assignment {
                    by_key.entry(entry.key.clone()).or_default().push(position);
                }
            }
            by_key
        });
        by_key
            .get(key)
            .into_iter()
            .flatten()
            .map(|&position| &self.entries[position])
    }

    /// Returns `raw` with the settings of this file in place of references to them.
    fn expanded(&self, raw: &[u8]) -> Vec<u8> {
        let mut value = raw.to_vec();
        for _ in 0..DEEPEST_REFERENCE {
            let mut replacements = Vec::new();
            let mut length = value.len();
            for reference in references::in_value(&value) {
                let Some(setting) = self.setting(&reference.name) else {
                    continue;
                };
                length += setting.len();
                if length > raw.len() + LONGEST_EXPANSION {
                    break;
                }
                replacements.push((reference.range, setting));
            }
            if replacements.is_empty() {
                break;
            }
            value = replaced(&value, replacements).to_vec();
        }
        value
    }

    /// Returns each value that this file gives to `key`, unless that is empty or a secret.
    fn setting(&self, key: &str) -> Option<Vec<u8>> {
        let values: Vec<&[u8]> = self
            .assignments_of(key)
            .map(|entry| entry.value.raw())
            .collect();
        let joined = values.join(&b'|');
        let is_secret = stand_in::is_in(&joined) || name::hint(key.as_bytes()).is_secret();
        (!joined.is_empty() && !is_secret).then_some(joined)
    }

    fn hosts_beside(&self, key: &str) -> BTreeSet<Vec<u8>> {
        let mut hosts = BTreeSet::new();
        let Some(stem) = ["PASSWORD", "PASS", "PWD"]
            .iter()
            .find_map(|end| key.strip_suffix(end))
        else {
            return hosts;
        };
        let stem = stem.strip_suffix("ROOT_").unwrap_or(stem);
        // As in Django's `EMAIL_HOST_PASSWORD`.
        let stem = stem.strip_suffix("HOST_").unwrap_or(stem);
        for end in ["HOST", "HOSTNAME", "HOSTADDR", "SERVER"] {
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

    fn place_in(text: &str) -> Surroundings {
        let range = crate::spans::occurrences(text.as_bytes(), stand_in::MARK)
            .next()
            .unwrap();
        EnvFile::parse(text.as_bytes()).at(&range)
    }

    #[test]
    fn a_host_that_is_referred_to_is_part_of_the_route() {
        let route = |settings: &str| {
            place_in(&format!("{settings}\nURL=mysql://a:HUSHFAKE@${{H}}:$P/x")).route
        };
        assert_eq!(route("H=db.test\nP=1"), route("A=db\nH=${A}.test\nP=2"));
        assert_ne!(route("H=db.test\nP=1"), route("H=other.test\nP=1"));
        assert_ne!(
            route("H=db.test\nP=1"),
            route("H=other.test\nH=db.test\nP=1")
        );
    }

    #[test]
    fn only_remote_hosts_are_hosts_beside() {
        let count = |host: &str| {
            place_in(&format!("DB_HOST={host}\nDB_PASSWORD=HUSHFAKE"))
                .hosts_beside
                .len()
        };
        assert_eq!(
            ["localhost", "db", "127.0.0.1:5432", "db.test", "16843009"].map(count),
            [0, 0, 0, 1, 1]
        );
    }
}
