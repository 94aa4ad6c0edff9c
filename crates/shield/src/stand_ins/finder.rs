//! Finds the secret parts of known values in a text, in any form that the masker knows.
//!
//! Security property: the search is given no public prefix. Otherwise an agent could write that and
//! a few guessed characters, and learn from what gets hidden whether they were right.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use hushgate_core::Secret;
use hushgate_inventory::{Inventory, Key};
use hushgate_redact::{Builder, Found, Masker, Role, stand_in};

use super::guessable::add_secret;

/// No private key has fewer digits of base64.
const SHORTEST_KEY: usize = 64;

/// Searches for the secrets of some keys, for weak values after their keys, and for tokens.
pub struct Finder {
    masker: Masker,
    /// The parts that it searches for. The masker's label for each is its position here.
    pub parts: Vec<KnownPart>,
}

/// One secret part of a value, without its public prefix.
pub struct KnownPart {
    /// The key that the value is under.
    pub key: String,
    /// The part itself.
    pub value: Secret,
}

/// A secret that was found in a text.
pub struct Hit {
    /// Where it is, without its public prefix.
    pub range: Range<usize>,
    /// The key of the value, or else the masker's name for what it found.
    pub label: String,
    /// What a program reads there, which escapes make differ from the text.
    pub value: Secret,
    /// Whether it is a part of a known value, and was not found only by its shape or its place.
    pub is_known: bool,
}

impl Finder {
    /// Makes a finder for all secret parts of `keys`. The `inventory` tells what is public.
    pub fn new(keys: &[Key], inventory: &Inventory) -> Self {
        Self::with_former(keys, inventory, Vec::new())
    }

    /// Makes a finder for only the secret parts that are wanted, beside weak values and tokens.
    pub fn of_some(keys: &[Key], inventory: &Inventory, is_wanted: impl Fn(&[u8]) -> bool) -> Self {
        UnfinishedFinder::of(keys, inventory, is_wanted).finish()
    }

    /// Makes a finder that also knows `former` parts, which no source may have any more.
    pub fn with_former(keys: &[Key], inventory: &Inventory, former: Vec<KnownPart>) -> Self {
        let mut draft = UnfinishedFinder::of(keys, inventory, |_| true);
        let mut known: HashSet<Vec<u8>> = draft
            .parts
            .iter()
            .map(|part| part.value.expose().to_vec())
            .collect();
        for part in former {
            if known.insert(part.value.expose().to_vec()) {
                draft.add(part);
            }
        }
        draft.finish()
    }

    /// Lists the secrets in `text`, in their order.
    pub fn find(&self, text: &[u8]) -> Vec<Hit> {
        let keys = LazyCell::new(|| stand_in::key_ranges(text));
        let mut hits = Vec::new();
        for found in self.masker.find(text) {
            let hit = self.hit(text, &found);
            let is_in_stand_in = self.may_be_shared(&found) && is_within_one_of(&keys, &hit.range);
            if !hit.range.is_empty() && !is_in_stand_in {
                hits.push(hit);
            }
        }
        hits
    }

    /// Tells whether a key's stand-in may have what was `found`, as it has its container's fixed
    /// bytes. More of a known value than that is a copy, whatever mark an agent has put beside it.
    fn may_be_shared(&self, found: &Found) -> bool {
        self.part_labelled(found.label).is_none_or(|part| {
            let length = part.value.expose().len();
            length >= SHORTEST_KEY && found.range.len() < length / 2
        })
    }

    /// Describes the secret part of what the masker has `found` in `text`.
    fn hit(&self, text: &[u8], found: &Found) -> Hit {
        let secret = stand_in::secret_part(&text[found.range.clone()]);
        let range = found.range.start + secret.start..found.range.start + secret.end;
        let written = &text[range.clone()];
        let known = self.part_labelled(found.label);

        let is_in_login = text.get(range.end) == Some(&b'@');
        let value = match known {
            Some(part) if is_escaped_form(written, part.value.expose()) => part.value.clone(),
            _ if is_in_login => {
                Secret::new(Vec::from_iter(percent_encoding::percent_decode(written)))
            }
            _ => Secret::new(written),
        };
        Hit {
            range,
            label: known.map_or(found.label, |part| &part.key).to_owned(),
            value,
            is_known: known.is_some(),
        }
    }

    fn part_labelled(&self, label: &str) -> Option<&KnownPart> {
        let position: usize = label.parse().ok()?;
        self.parts.get(position)
    }
}

/// A finder that is still being told what to search for.
#[derive(Default)]
struct UnfinishedFinder {
    builder: Builder,
    parts: Vec<KnownPart>,
}

impl UnfinishedFinder {
    fn of(keys: &[Key], inventory: &Inventory, is_wanted: impl Fn(&[u8]) -> bool) -> Self {
        let mut draft = Self::default();
        for key in keys {
            for (whole, role) in &key.parts.secret {
                let part = &whole.expose()[stand_in::secret_part(whole.expose())];
                if *role != Role::Container && is_wanted(part) {
                    draft.add(KnownPart {
                        key: key.name.clone(),
                        value: Secret::new(part),
                    });
                }
            }

            let value = key.value.expose();
            for weak in &key.parts.weak {
                draft.builder.weak_in(&key.name, value, weak.expose());
            }
            if inventory.policy().is_secret(&key.name) == Some(false) {
                draft.builder.setting(value);
            }
        }

        for public in keys
            .iter()
            .chain(&inventory.keys)
            .flat_map(|key| &key.parts.public)
        {
            draft.builder.setting(public.expose());
        }
        if inventory.recall.has_unmasked() {
            let recall = Arc::clone(&inventory.recall);
            draft
                .builder
                .leave_alone(Arc::new(move |text| recall.is_part_of_unmasked(text)));
        }
        draft
    }

    fn add(&mut self, part: KnownPart) {
        let label = self.parts.len().to_string();
        add_secret(&mut self.builder, &label, part.value.expose());
        self.parts.push(part);
    }

    fn finish(self) -> Finder {
        Finder {
            masker: self.builder.build(),
            parts: self.parts,
        }
    }
}

/// Returns whether `range` lies wholly inside one of `others`, which are in order.
fn is_within_one_of(others: &[Range<usize>], range: &Range<usize>) -> bool {
    let nearest = others.get(others.partition_point(|other| other.end <= range.start));
    nearest.is_some_and(|other| other.start <= range.start && range.end <= other.end)
}

/// Returns whether `written`, in which `part` was found, is all of that with escapes in it.
fn is_escaped_form(written: &[u8], part: &[u8]) -> bool {
    (written.contains(&b'\\') || written.contains(&b'\r')) && written.len() >= part.len()
}

#[cfg(test)]
mod tests {
    use super::super::test_project::{TestProject, value};
    use super::*;

    fn finder_of(values: &[&str]) -> Finder {
        let parts = values.iter().map(|value| KnownPart {
            key: "KEY".to_owned(),
            value: Secret::new(*value),
        });
        let stand_ins = TestProject::new().shield();
        Finder::with_former(&[], &stand_ins.inventory, parts.collect())
    }

    #[test]
    fn an_escaped_copy_gives_the_value_that_a_program_reads() {
        let secret = format!("{}\"{}", value(1), value(2));
        let text = format!("x = \"{}\"", secret.replace('"', "\\\""));

        let hits = finder_of(&[&secret]).find(text.as_bytes());

        assert_eq!(hits.len(), 1);
        assert_eq!(hits[0].range, 5..text.len() - 1);
        assert_eq!(hits[0].value.expose(), secret.as_bytes());
        assert_eq!(hits[0].label, "KEY");
        assert!(hits[0].is_known);
    }

    #[test]
    fn an_unknown_password_in_a_url_is_found_and_decoded() {
        let text = format!("https://me:{}%40x@a.test", value(1));

        let hits = finder_of(&[]).find(text.as_bytes());

        assert_eq!(hits[0].value.expose(), format!("{}@x", value(1)).as_bytes());
        assert!(!hits[0].is_known);
    }

    #[test]
    fn the_mark_of_a_key_hides_no_copy_beside_it() {
        for secret in [value(1), value(1) + &value(2) + &value(3)] {
            let encoded = data_encoding::HEXLOWER.encode(secret.as_bytes());
            let text = format!("{}{encoded}", stand_in::KEY_MARK);

            assert_eq!(finder_of(&[&secret]).find(text.as_bytes()).len(), 1);
        }
    }

    #[test]
    fn a_former_part_is_known_once() {
        assert_eq!(finder_of(&[&value(1), &value(2), &value(1)]).parts.len(), 2);
    }
}
