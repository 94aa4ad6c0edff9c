//! Collects the values that are withheld, and publishes them for the broker.
//!
//! Security property: a value is marked as withheld, and its names and hosts are remembered, before
//! the broker can send it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use hushgate_core::{HostRule, Secret};
use hushgate_inventory::Error;
use hushgate_inventory::rules::{self, Rulebook};

use super::finder::KnownPart;
use super::passing::Located;
use super::publisher::Publisher;
use super::scanned_file::{Form, Occurrence};
use super::snapshot::{Contents, KnownText, KnownValue};
use super::state::{Mark, Salt};
use super::{Snapshot, StandIn, StandIns};

/// The length of the shortest value that is hidden wherever it is. A shorter one turns up by
/// chance.
pub(super) const SHORTEST_HIDDEN: usize = 8;

/// A value that the agent has a stand-in for.
#[derive(Clone)]
pub(crate) struct WithheldValue {
    pub(crate) stand_in: StandIn,
    /// The value as a program reads it.
    pub(crate) value: Secret,
    /// The value as it is written in its source.
    pub(super) raw: Secret,
    /// The plain stand-in, if `stand_in` is a formed one. Covers and older files have it.
    pub(super) plain_stand_in: Option<String>,
    pub(super) is_weak: bool,
    /// What the rulebook needs to know of each name. Only a weak value has other rules under each.
    pub(crate) names: Vec<rules::KeyOccurrence>,
    /// The hosts that its file names, if it is a login that can fetch other secrets.
    once_allowed: Option<Vec<HostRule>>,
    /// Whether a variable or an env file has it, so that a person has put it there for use.
    is_a_variable: bool,
}

impl WithheldValue {
    /// Returns the hosts that it is meant for, if it works only at those that a person allows.
    pub(super) fn needs_leave(&self) -> Option<&[HostRule]> {
        self.once_allowed.as_deref().filter(|_| !self.is_a_variable)
    }
}

/// The values that are withheld.
pub(super) struct Credentials {
    /// The values, by stand-in.
    values: BTreeMap<String, Arc<WithheldValue>>,
    /// The values that are too common to cover, whether or not they are withheld.
    weak: HashSet<Vec<u8>>,
    publisher: Publisher,
    /// Whether the publisher has been given all that a snapshot is made from.
    is_published: bool,
}

impl Credentials {
    pub(super) fn new(rulebook: Rulebook, salt: Salt) -> Self {
        Self {
            values: BTreeMap::new(),
            weak: HashSet::new(),
            publisher: Publisher::new(rulebook, Contents::empty(salt)),
            is_published: false,
        }
    }

    pub(super) fn publisher(&self) -> &Publisher {
        &self.publisher
    }

    /// Returns every value that has been withheld, also one that has passed since.
    pub(super) fn values(&self) -> impl Iterator<Item = &WithheldValue> {
        self.values.values().map(Arc::as_ref)
    }

    /// Tells whether `value` is too common to cover.
    pub(super) fn is_weak(&self, value: &[u8]) -> bool {
        self.weak.contains(value)
    }

    /// Records that `value` is too common to cover.
    pub(super) fn note_weak(&mut self, value: &[u8]) {
        if self.weak.insert(value.to_vec()) {
            self.note_change();
        }
    }

    /// Records that the next [`StandIns::publish`] has something to publish.
    pub(super) fn note_change(&mut self) {
        self.is_published = false;
    }

    /// Records that the value of `stand_in` is a login for `hosts` that can fetch other secrets.
    fn note_opens_secrets(&mut self, stand_in: &str, hosts: Vec<HostRule>) {
        if let Some(withheld) = self.values.get_mut(stand_in)
            && withheld.once_allowed.is_none()
        {
            Arc::make_mut(withheld).once_allowed = Some(hosts);
            self.note_change();
        }
    }

    /// Records that a variable or an env file has the value of `stand_in`.
    fn note_variable(&mut self, stand_in: &str) {
        if let Some(withheld) = self.values.get_mut(stand_in)
            && !withheld.is_a_variable
        {
            Arc::make_mut(withheld).is_a_variable = true;
            self.note_change();
        }
    }

    /// Adds the value at an `occurrence`, or one more `name` for it.
    fn add(
        &mut self,
        salt: &Salt,
        stand_in: String,
        occurrence: &Occurrence,
        name: rules::KeyOccurrence,
    ) {
        let withheld = self.values.entry(stand_in).or_insert_with_key(|stand_in| {
            let plain = salt.stand_in_for(occurrence.raw.expose());
            let is_formed = matches!(occurrence.form, Form::Text) && plain != *stand_in;
            Arc::new(WithheldValue {
                plain_stand_in: is_formed.then_some(plain),
                stand_in: StandIn {
                    text: stand_in.clone(),
                    keys: BTreeSet::new(),
                    prefix: occurrence.prefix.clone(),
                },
                value: occurrence.value.clone(),
                raw: occurrence.raw.clone(),
                is_weak: occurrence.is_weak,
                names: Vec::new(),
                once_allowed: None,
                is_a_variable: false,
            })
        });

        let is_new_key = !withheld.stand_in.keys.contains(&occurrence.key);
        let is_new_place =
            occurrence.is_weak && !withheld.names.iter().any(|known| known.is_like(&name));
        if is_new_key || is_new_place {
            let withheld = Arc::make_mut(withheld);
            withheld.stand_in.keys.insert(occurrence.key.clone());
            withheld.names.push(name);
            self.note_change();
        }
    }
}

impl StandIns {
    /// Returns the current snapshot, without looking for a change of rules.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.credentials.publisher.snapshot()
    }

    /// Returns the current snapshot, under the rules as a person has last set them.
    pub(crate) fn refreshed_snapshot(&self) -> Arc<Snapshot> {
        self.credentials.publisher.refreshed_snapshot()
    }

    /// Returns every value that has been withheld, for the released API.
    pub(crate) fn withheld_values(&self) -> impl Iterator<Item = &WithheldValue> {
        self.credentials.values()
    }

    /// Withholds values that were found together. Call [`Self::publish`] afterwards.
    pub(super) fn withhold(&mut self, hidden: &[Located]) -> Result<(), Error> {
        // A program sends what is inside base64, so that is what the broker must know.
        let mut decoded = Vec::new();
        for &Located { path, occurrence } in hidden {
            let inner = occurrence.decoded().iter();
            decoded.extend(inner.map(|occurrence| Located { path, occurrence }));
        }

        let values = decoded.iter().map(|found| found.occurrence.value.expose());
        self.state.remember(values.map(Mark::Withheld))?;
        self.learn_rules(&decoded)?;

        for Located { path, occurrence } in decoded {
            let stand_in = self.stand_in_of(occurrence);
            let name = self.describe_for_rules(Path::new(""), occurrence);
            self.credentials
                .add(self.state.salt(), stand_in.clone(), occurrence, name);

            if let Some(hosts) = &occurrence.once_allowed {
                self.credentials
                    .note_opens_secrets(&stand_in, hosts.clone());
            } else if path.as_os_str().is_empty() || self.is_env_file(path) {
                self.credentials.note_variable(&stand_in);
            }
        }
        Ok(())
    }

    /// Remembers the names and hosts of the strong values among `hidden`.
    fn learn_rules(&mut self, hidden: &[Located]) -> Result<(), Error> {
        let mut strong = Vec::new();
        for Located { path, occurrence } in hidden {
            if !occurrence.is_weak {
                strong.push(self.describe_for_rules(path, occurrence));
            }
        }
        if !strong.is_empty() && self.credentials.publisher.learn(&strong)? {
            self.credentials.note_change();
        }
        Ok(())
    }

    /// Describes an `occurrence` in the file at `path` as the rulebook needs it.
    fn describe_for_rules(&self, path: &Path, occurrence: &Occurrence) -> rules::KeyOccurrence {
        let mut described = rules::KeyOccurrence::in_shield(
            &self.inventory,
            path,
            &occurrence.key,
            occurrence.value.expose(),
            &occurrence.hosts,
        );
        self.credentials.publisher.trace(&mut described);
        if occurrence.is_weak {
            described.parts.clear();
        }
        described
    }

    /// Makes all that has changed since the last call a part of every later snapshot.
    pub(super) fn publish(&mut self) {
        if self.credentials.is_published {
            return;
        }

        let composed = self.composed_values();
        let mut contents = Contents::empty(self.state.salt().clone());
        for withheld in self.credentials.values.values() {
            let key = withheld.stand_in.keys.last().map_or("", String::as_str);
            contents.values.push(KnownValue {
                value: self.describe_text(key, &withheld.value, &composed),
                raw: self.describe_text(key, &withheld.raw, &composed),
                withheld: withheld.clone(),
            });
        }
        for KnownPart { key, value: part } in &self.finder.parts {
            if part.expose().len() >= SHORTEST_HIDDEN {
                contents
                    .parts
                    .push(self.describe_text(key, part, &composed));
            }
        }

        self.credentials.publisher.publish(contents);
        self.credentials.is_published = true;
    }

    /// Describes one `text` of a value as a snapshot needs it.
    fn describe_text(&self, key: &str, text: &Secret, composed: &HashSet<&[u8]>) -> KnownText {
        let bytes = text.expose();
        KnownText {
            key: key.to_owned(),
            text: text.clone(),
            is_passing: self.passing.contains(bytes) || self.is_in_agents_file(bytes),
            is_weak: self.credentials.is_weak(bytes),
            is_vouched: !composed.contains(bytes) && !self.may_be_chosen(bytes),
        }
    }
}
