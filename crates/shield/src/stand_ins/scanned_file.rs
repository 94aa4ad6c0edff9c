//! The secrets in one file or variable, each with the key that it is under.
//!
//! The key comes from the place, and never from a value that was expanded, so `A=${B}` lends B none of A's hosts.

use std::collections::HashSet;
use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use hushgate_core::{HostRule, Secret};
use hushgate_formats::Format;
use hushgate_formats::classify::{self, Class};
use hushgate_formats::dotenv::{EntryKind, Quote};
use hushgate_formats::env_file::EnvFile;
use hushgate_formats::spans::line_around;
use hushgate_formats::usage::{self, Purpose};
use hushgate_inventory::{Error, Key, files, sealed};
use hushgate_redact::stand_in;
use zeroize::Zeroizing;

use super::copies::{CopyMatcher, Needle, blanked};
use super::finder::{Finder, Hit};
use super::{Environment, StandIns};

pub struct Occurrence {
    pub range: Range<usize>,
    pub key: String,
    pub value: Secret,
    /// The value as it is written there.
    pub raw: Secret,
    /// What precedes it in its token.
    pub prefix: Vec<u8>,
    pub hosts: Vec<HostRule>,
    pub used_for: Purpose,
    pub is_weak: bool,
}

pub struct ScannedFile {
    pub text: Zeroizing<Vec<u8>>,
    pub occurrences: Vec<Occurrence>,
    pub is_env_file: bool,
}

fn spot(text: &[u8], hit: Hit, key: &str, used_for: Purpose, hosts: Vec<HostRule>) -> Occurrence {
    let lead = text[..hit.range.start]
        .iter()
        .rev()
        .take(32)
        .take_while(|byte| byte.is_ascii_alphanumeric())
        .count();
    let (prefix, is_weak) = (
        text[hit.range.start - lead..hit.range.start].to_vec(),
        classify::is_weak(key, hit.value.expose()),
    );
    let raw = Secret::new(&text[hit.range.clone()]);
    Occurrence {
        range: hit.range,
        raw,
        key: key.to_owned(),
        value: hit.value,
        prefix,
        hosts,
        used_for,
        is_weak,
    }
}

/// Adds the `others` to `hits`, and joins those that overlap.
fn joined(mut hits: Vec<Hit>, others: impl Iterator<Item = Hit>) -> Vec<Hit> {
    hits.extend(others);
    hits.sort_by_key(|hit| hit.range.start);
    hits.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        kept.range.end = if overlaps {
            kept.range.end.max(next.range.end)
        } else {
            kept.range.end
        };
        overlaps
    });
    hits
}

/// Finds the secrets in the value of a variable's `text`, which starts at `start`.
///
/// Each finder searches only what those before it have left. A match that reaches into the name is cut
/// to the value, and never dropped.
fn hits_in_variable(finders: &[&Finder], text: &[u8], start: usize) -> Vec<Hit> {
    let mut hits: Vec<Hit> = Vec::new();
    for finder in finders {
        let rest = blanked(
            text,
            hits.iter().filter(|hit| hit.is_known).map(|hit| &hit.range),
        );
        let mut found = finder.find(&rest);
        found.retain(|hit| hit.range.end > start && !rest[hit.range.clone()].contains(&0));
        for hit in found.iter_mut().filter(|hit| hit.range.start < start) {
            hit.range.start = start;
            hit.value = Secret::new(&text[hit.range.clone()]);
        }
        hits = joined(found, hits.into_iter());
    }
    hits
}

/// The last name on the line, as in `"GITHUB_TOKEN": "…"`.
fn name_before(text: &[u8], range: &Range<usize>) -> Option<String> {
    let lead = &text[line_around(text, range)
        .start
        .max(range.start.saturating_sub(200))..range.start];
    let lead = &lead[..lead.iter().rposition(|byte| b"=:".contains(byte))?];
    let mut words = lead.split(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte));
    words
        .rfind(|word| !word.is_empty())
        .map(|word| String::from_utf8_lossy(word).into_owned())
}

/// Marks the spots whose values are weak because of what stands around them, as `keys` have it.
fn with_weakness(mut spots: Vec<Occurrence>, keys: &[Key]) -> Vec<Occurrence> {
    let weak: HashSet<&[u8]> = keys
        .iter()
        .flat_map(|key| &key.parts.weak)
        .map(Secret::expose)
        .collect();
    for spot in &mut spots {
        spot.is_weak |= weak.contains(spot.value.expose());
    }
    spots
}

impl StandIns {
    /// Finds the secrets in a source, with the copies of other sources' values.
    pub(super) fn scan_file(&self, path: &Path, bytes: &[u8]) -> Result<ScannedFile, Error> {
        let copies = self.copy_matcher();
        self.scan_text(path, self.opened(path, bytes), Some(&copies))
    }

    /// Finds them as a later run would if this file were the only source left.
    pub(super) fn scan_alone(&self, path: &Path, bytes: &[u8]) -> Result<ScannedFile, Error> {
        self.scan_text(path, self.opened(path, bytes), None)
    }

    fn opened(&self, path: &Path, bytes: &[u8]) -> Zeroizing<Vec<u8>> {
        sealed::open(
            &self.inventory.sealed,
            self.inventory.context(),
            path,
            &files::decode_source(bytes),
        )
    }

    /// Returns the keys in a source's `text`. Includes are not followed, since an agent may have written them.
    pub(super) fn keys_of(&self, path: &Path, text: &[u8]) -> Result<Vec<Key>, Error> {
        match self.format(path) {
            Some(Format::MySql) => self.inventory.keys_in(path, text, Format::Fields),
            Some(format) => self.inventory.keys_in(path, text, format),
            None => Ok(Vec::new()),
        }
    }

    /// Finds the values of `keys` in their `text`, and with `copies` those of other sources.
    ///
    /// What an agent may have chosen is searched for last, in what the other values leave.
    fn hits(&self, keys: &[Key], text: &[u8], copies: Option<&CopyMatcher>) -> Vec<Hit> {
        let policy = self.inventory.policy();
        let hit_for = |(range, needle): (Range<usize>, &Needle)| Hit {
            value: Secret::new(&text[range.clone()]),
            range,
            label: needle.key.clone(),
            is_known: true,
        };
        let own = Finder::of_some(keys, policy, |part| !self.is_agents_own(part)).find(text);
        let vouched = copies
            .map(|copies| copies.vouched_copies(text))
            .unwrap_or_default();
        let first = joined(own, vouched.into_iter().map(hit_for));
        let names: HashSet<&str> = keys.iter().map(|key| key.name.as_str()).collect();
        let certain = first
            .iter()
            .filter(|hit| hit.is_known || names.contains(hit.label.as_str()));
        let rest = blanked(text, certain.map(|hit| &hit.range));

        let agents = Finder::of_some(keys, policy, |part| self.is_agents_own(part));
        let mut later = if agents.parts.is_empty() {
            Vec::new()
        } else {
            agents.find(&rest)
        };
        if let Some(copies) = copies {
            later.extend(
                self.finder
                    .find(&rest)
                    .into_iter()
                    .filter(|hit| hit.range.len() >= 12),
            );
            later.extend(copies.chosen_copies(&rest).into_iter().map(hit_for));
        }
        later.retain(|hit| hit.is_known && !rest[hit.range.clone()].contains(&0));
        joined(later, first.into_iter())
    }

    /// Finds the secrets in a source's `text`.
    pub(super) fn scan_text(
        &self,
        path: &Path,
        text: Zeroizing<Vec<u8>>,
        copies: Option<&CopyMatcher>,
    ) -> Result<ScannedFile, Error> {
        let format = self.format(path);
        let keys = self.keys_of(path, &text)?;
        let hits = self.hits(&keys, &text, copies);
        if !matches!(format, Some(Format::Dotenv | Format::Envrc)) {
            let describe = |hit: Hit| {
                let is_named = keys.iter().any(|key| key.name == hit.label);
                let key = name_before(&text, &hit.range)
                    .filter(|_| !is_named)
                    .unwrap_or_else(|| hit.label.clone());
                let usage::Usage {
                    purpose: used_for,
                    web: hosts,
                    ..
                } = usage::CredentialFile::new(path, &text).usage_at(&hit.range);
                spot(&text, hit, &key, used_for, hosts)
            };
            return Ok(ScannedFile {
                occurrences: with_weakness(hits.into_iter().map(describe).collect(), &keys),
                text,
                is_env_file: false,
            });
        }

        let places = EnvFile::parse(&text);
        let assignments = || {
            places
                .entries
                .iter()
                .filter(|entry| entry.kind == EntryKind::Assignment)
        };
        let siblings: Vec<_> = assignments()
            .map(|entry| (entry.key.clone(), entry.value.raw().to_vec()))
            .collect();
        // A weak value in a spelling that the masker does not take for an assignment.
        let is_weak = |name: &str| {
            keys.iter()
                .any(|key| key.name == name && key.class() == Class::Weak)
        };
        let unseen = assignments().filter(|entry| {
            is_weak(&entry.key)
                && !entry.value.raw().contains(&b'$')
                && !entry.value.raw().is_empty()
        });
        let unseen = unseen.filter(|entry| {
            !hits.iter().any(|hit| entry.span.contains(&hit.range.start))
                && !stand_in::is_in(entry.value.raw())
        });
        let whole = unseen.map(|entry| {
            let quote = usize::from(!matches!(entry.value.quote, Quote::None | Quote::Unclosed));
            Hit {
                range: entry.span.start + quote..entry.span.end - quote,
                label: entry.key.clone(),
                value: Secret::new(entry.value.raw()),
                is_known: true,
            }
        });
        let describe = |hit: Hit| match places.entry(&hit.range) {
            Some(entry) => {
                let used_for = usage::purpose_of(
                    &entry.key,
                    entry.value.raw(),
                    &text[hit.range.clone()],
                    &siblings,
                );
                spot(
                    &text,
                    hit,
                    &entry.key,
                    used_for,
                    usage::url_hosts(entry.value.raw()),
                )
            }
            None => spot(&text, hit, "", Purpose::SomeDatabase, Vec::new()),
        };
        let spots = joined(whole.collect(), hits.into_iter())
            .into_iter()
            .map(describe)
            .collect();
        let spots = with_weakness(spots, &keys);
        drop(places);
        Ok(ScannedFile {
            text,
            occurrences: spots,
            is_env_file: true,
        })
    }

    /// Returns finders for the environment, first that of the values which an agent has least to do with.
    fn finders_by_trust(&self) -> [Finder; 2] {
        let policy = self.inventory.policy();
        let composed = self.composed_values();
        let keys = &self.inventory.keys;
        [
            Finder::of_some(keys, policy, |part| {
                !self.is_agents_own(part) && !composed.contains(part)
            }),
            Finder::of_some(keys, policy, |part| !self.is_agents_own(part)),
        ]
    }

    /// Each text is `NAME=value`. Variables with no secret are left out.
    pub(super) fn scan_environment(
        &self,
        environment: &Environment,
    ) -> Vec<(OsString, ScannedFile)> {
        let siblings: Vec<_> = environment
            .iter()
            .map(|(name, value)| {
                (
                    name.to_string_lossy().into_owned(),
                    value.as_bytes().to_vec(),
                )
            })
            .collect();
        let [vouched, not_own] = self.finders_by_trust();
        let sight = |(own_name, (name, value)): (&OsString, &(String, Vec<u8>))| {
            let text = Zeroizing::new([name.as_bytes(), b"=", value].concat());
            let is_secret = self
                .inventory
                .keys
                .iter()
                .any(|key| key.name == *name && key.class() != Class::Setting);
            // A short secret can also be part of an innocent path.
            let counts = |hit: &Hit| is_secret || hit.range.len() >= value.len().min(12);
            let describe = |hit: Hit| {
                let used_for = usage::purpose_of(name, value, &text[hit.range.clone()], &siblings);
                spot(&text, hit, name, used_for, usage::url_hosts(value))
            };
            let spots: Vec<_> =
                hits_in_variable(&[&vouched, &not_own, &self.finder], &text, name.len() + 1)
                    .into_iter()
                    .filter(counts)
                    .map(describe)
                    .collect();
            let spots = with_weakness(spots, &self.inventory.keys);
            (!spots.is_empty()).then(|| {
                (
                    own_name.clone(),
                    ScannedFile {
                        text,
                        occurrences: spots,
                        is_env_file: false,
                    },
                )
            })
        };
        environment
            .keys()
            .zip(&siblings)
            .filter_map(sight)
            .collect()
    }
}
