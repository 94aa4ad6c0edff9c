//! Finds the secret parts of known values in a text.
//!
//! It is given no public prefix. Otherwise an agent could write that and a few guessed characters, and learn from what
//! gets hidden whether they were right.

use std::collections::HashSet;
use std::ops::Range;

use hushgate_core::{Policy, Secret};
use hushgate_inventory::Key;
use hushgate_redact::{Builder, Masker, Role, stand_in};

pub struct Finder {
    masker: Masker,
    /// Each key's name and secret parts. A label is a position here.
    pub parts: Vec<(String, Secret)>,
}

pub struct Hit {
    pub range: Range<usize>,
    pub label: String,
    /// What a program reads there, which escapes make differ from the text.
    pub value: Secret,
    pub is_known: bool,
}

/// Whether `raw`, in which `part` was found, is all of that with escapes in it.
fn is_escaped_form(raw: &[u8], part: &[u8]) -> bool {
    (raw.contains(&b'\\') || raw.contains(&b'\r')) && raw.len() >= part.len()
}

impl Finder {
    pub fn new(keys: &[Key], policy: &Policy) -> Self {
        Self::with_former(keys, policy, Vec::new())
    }

    /// Finds only the secret parts that are `wanted`, beside weak values and unknown tokens.
    pub fn of_some(keys: &[Key], policy: &Policy, is_wanted: impl Fn(&[u8]) -> bool) -> Self {
        Self::build(keys, policy, Vec::new(), is_wanted)
    }

    /// Also finds the `former` secret parts, each with its key, which no source may have any more.
    pub fn with_former(keys: &[Key], policy: &Policy, former: Vec<(String, Secret)>) -> Self {
        Self::build(keys, policy, former, |_| true)
    }

    fn build(
        keys: &[Key],
        policy: &Policy,
        mut former: Vec<(String, Secret)>,
        is_wanted: impl Fn(&[u8]) -> bool,
    ) -> Self {
        let (mut builder, mut parts) = (Builder::default(), Vec::new());
        for key in keys {
            for (value, _) in key
                .parts
                .secret
                .iter()
                .filter(|(_, role)| *role != Role::Container)
            {
                let part = &value.expose()[stand_in::secret_part(value.expose())];
                if !is_wanted(part) {
                    continue;
                }
                builder.secret(&parts.len().to_string(), part, Role::Value);
                parts.push((key.name.clone(), Secret::new(part)));
            }
            key.parts.weak.iter().for_each(|value| {
                _ = builder.weak_in(&key.name, key.value.expose(), value.expose())
            });
            if policy.is_secret(&key.name) == Some(false) {
                builder.setting(key.value.expose());
            }
        }
        let mut known: HashSet<Vec<u8>> = parts
            .iter()
            .map(|(_, part)| part.expose().to_vec())
            .collect();
        former.retain(|(_, part)| known.insert(part.expose().to_vec()));
        for (key, part) in former {
            builder.secret(&parts.len().to_string(), part.expose(), Role::Value);
            parts.push((key, part));
        }
        Self {
            masker: builder.build(),
            parts,
        }
    }

    pub fn find(&self, text: &[u8]) -> Vec<Hit> {
        let hit = |found: hushgate_redact::Found| {
            let part = stand_in::secret_part(&text[found.range.clone()]);
            let range = found.range.start + part.start..found.range.start + part.end;
            let (raw, known) = (
                &text[range.clone()],
                found
                    .label
                    .parse()
                    .ok()
                    .and_then(|at: usize| self.parts.get(at)),
            );
            let decoded: Vec<u8> = percent_encoding::percent_decode(raw).collect();
            let value = match known {
                Some((_, part)) if is_escaped_form(raw, part.expose()) => part.clone(),
                _ if text.get(range.end) == Some(&b'@') => Secret::new(decoded),
                _ => Secret::new(raw),
            };
            Hit {
                range,
                label: known.map_or(found.label, |(name, _)| name).to_owned(),
                value,
                is_known: known.is_some(),
            }
        };
        self.masker
            .find(text)
            .into_iter()
            .map(hit)
            .filter(|hit| !hit.range.is_empty())
            .collect()
    }
}
