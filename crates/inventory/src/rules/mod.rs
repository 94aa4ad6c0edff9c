//! The rules of each value, which follow it through a rename, a reference and a second name.
//!
//! Security property: a value gains a host only by what a person does. See `history` for the rules.

mod changes;
mod history;
mod learning;
mod ledger;
mod occurrence;
mod sweep;

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use hushgate_core::access::{Credential, KeyRules};
use hushgate_core::{Policy, Secret};
use hushgate_formats::classify::Class;

use self::history::{History, Presence};
use self::learning::Lesson;
use self::ledger::{Fingerprint, Ledger};
pub use self::occurrence::Occurrence;
use self::occurrence::{Origin, SHORTEST_PIECE};
pub use self::sweep::remember;
use crate::files::Stamp;
use crate::{Context, Error, Inventory, Key, config, trust};

/// How far a file's times may lag behind the clock.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// Tells what rules each value is under.
pub struct Rulebook {
    context: Context,
    policy: Policy,
    ledger: Ledger,
    /// The inventory's keys, by name.
    keys: HashMap<String, Vec<Occurrence>>,
    at_hand: Vec<Secret>,
    presence: HashMap<Fingerprint, Presence>,
    /// The files through which a person changes rules, as they were when they were read.
    watched: Vec<(PathBuf, Option<Stamp>)>,
    /// One of them can no longer be read, so no value may go anywhere.
    is_broken: bool,
}

impl Rulebook {
    /// Reads what is remembered, and adds the inventory's keys to it.
    pub fn open(inventory: &Inventory) -> Result<Self, Error> {
        let context = inventory.context().clone();
        let paths = [
            Some(context.policy_file.clone()),
            config::user_path(&context),
            trust::record_path(&context),
            ledger::values_path(&context),
        ];
        let mut rulebook = Self {
            watched: paths
                .into_iter()
                .flatten()
                .map(|path| (path.clone(), Stamp::of(&path)))
                .collect(),
            ledger: Ledger::open(&context)?,
            policy: inventory.policy().clone(),
            keys: HashMap::new(),
            at_hand: Vec::new(),
            presence: HashMap::new(),
            is_broken: false,
            context,
        };
        let mut occurrences = Occurrence::all(inventory);
        // A slip in a file can turn a value into a name, and names are saved.
        let masker = LazyCell::new(|| inventory.masker());
        let may_be_value = |name: &str| {
            name.len() >= SHORTEST_PIECE && name.contains(|c: char| c.is_ascii_digit())
        };
        occurrences.retain(|Occurrence { name, .. }| {
            !may_be_value(name) || masker.find(name.as_bytes()).is_empty()
        });
        rulebook.learn(&occurrences)?;
        for occurrence in occurrences {
            rulebook
                .keys
                .entry(occurrence.name.clone())
                .or_default()
                .push(occurrence);
        }
        Ok(rulebook)
    }

    /// Returns the rules of one of the inventory's keys.
    pub fn of_key(&self, key: &Key) -> KeyRules {
        self.of_value(&key.name, key.value.expose())
    }

    /// Returns the rules of `value` under the name `name`. Leave it empty if it is not known.
    pub fn of_value(&self, name: &str, value: &[u8]) -> KeyRules {
        match self.occurrence(name, value) {
            Some(occurrence) => self.of_occurrence(occurrence),
            None => self.of_occurrence(&Occurrence::bare(name, value)),
        }
    }

    /// Puts `value` under its rules, so that only a permit reveals it.
    pub fn credential(&self, name: &str, value: &[u8]) -> Credential {
        Credential::new(Secret::new(value), self.of_value(name, value))
    }

    /// Tells whether `key` holds a secret, even one that was given a setting's name.
    pub fn is_secret(&self, key: &Key) -> bool {
        if key.class() != Class::Setting {
            return true;
        }
        if self.first_names(key).is_empty() {
            return false;
        }
        // `secret = false` goes by name, and so does not free a value from the hosts of another.
        self.policy.is_secret(&key.name) != Some(false) || self.of_key(key).hosts().is_some()
    }

    /// Lists the other names that the value of `key` was first seen with, if its own is not one.
    pub fn first_names(&self, key: &Key) -> BTreeSet<&str> {
        let bare = Occurrence::bare(&key.name, key.value.expose());
        let occurrence = self
            .occurrence(&key.name, key.value.expose())
            .unwrap_or(&bare);
        let mut names = BTreeSet::new();
        for (_, history) in self
            .histories(occurrence)
            .into_iter()
            .filter(|(_, history)| !history.is_first_name(&key.name))
        {
            names.extend(
                history
                    .names
                    .keys()
                    .filter(|name| history.is_first_name(name))
                    .map(String::as_str),
            );
        }
        names
    }

    /// Returns the rules of an occurrence: those of every remembered value in it.
    pub fn of_occurrence(&self, occurrence: &Occurrence) -> KeyRules {
        let name = &occurrence.name;
        if self.is_broken {
            return KeyRules::bound(name, Vec::new());
        }
        let mut all: Option<KeyRules> = None;
        for (fingerprint, history) in self.histories(occurrence) {
            let mut history = history.clone();
            history.note_later_name(name, &self.policy);
            let rules = history.rules(
                name,
                &self.policy,
                &self.presence.get(fingerprint).cloned().unwrap_or_default(),
            );
            match &mut all {
                Some(all) => all.restrict(rules),
                None => all = Some(rules),
            }
        }
        all.unwrap_or_else(|| self.by_name_alone(occurrence))
    }

    /// Lists the inventory's keys of one name.
    pub fn named(&self, name: &str) -> &[Occurrence] {
        self.keys.get(name).map(Vec::as_slice).unwrap_or_default()
    }

    /// Adds occurrences that are seen together. Returns whether any rules may have changed.
    pub fn learn(&mut self, occurrences: &[Occurrence]) -> Result<bool, Error> {
        let parts = Vec::from_iter(occurrences.iter().flat_map(|occurrence| &occurrence.parts));
        if parts.is_empty() && self.ledger.values.is_empty() {
            return Ok(false);
        }
        self.ledger.ensure_key()?;
        for part in parts {
            if !self
                .presence
                .contains_key(&self.ledger.fingerprint(part.expose()))
            {
                self.at_hand.push(part.clone());
            }
        }
        let now = UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .saturating_sub(CLOCK_TICK);
        let lesson = Lesson {
            occurrences,
            policy: &self.policy,
            at_hand: &self.at_hand,
            now: u64::try_from(now.as_millis()).unwrap_or(u64::MAX),
            store_changed: self
                .context
                .store()
                .map_or(0, |store| occurrence::last_change(&store.path)),
        };
        let histories_before = self.ledger.values.clone();
        match self.ledger.update(|ledger| lesson.apply(ledger)) {
            // A home folder that cannot be written, as in an agent's own sandbox, stops nothing.
            Ok(()) | Err(Error::Io { .. }) => {}
            Err(error) => return Err(error),
        }
        let presence_before = self.presence.clone();
        for occurrence in occurrences {
            self.note_presence(occurrence);
        }
        Ok(self.ledger.values != histories_before || self.presence != presence_before)
    }

    /// Takes in what a person has changed since the last call. Returns whether there was anything.
    pub fn refresh(&mut self) -> bool {
        let trust_record = trust::record_path(&self.context);
        let mut has_changed = false;
        let mut has_trust_changed = false;
        for (path, stamp) in self
            .watched
            .iter_mut()
            .filter(|(path, stamp)| Stamp::is_outdated(*stamp, path))
        {
            has_changed = true;
            has_trust_changed |= trust_record.as_ref() == Some(path);
            *stamp = Stamp::of(path);
        }
        if has_changed {
            let reloaded = config::reload(&self.context, &mut self.policy);
            self.is_broken = reloaded.and(self.ledger.reload()).is_err();
        }
        // The project's own files are within an agent's reach, so they are read only after `trust`.
        if has_trust_changed && let Ok(policy) = config::policy_here(&self.context) {
            self.policy.project = policy.project;
        }
        has_changed
    }

    fn note_presence(&mut self, occurrence: &Occurrence) {
        if occurrence.parts.is_empty() && occurrence.template.is_none() {
            return;
        }
        for fingerprint in learning::secrets_in(&self.ledger, &self.at_hand, occurrence) {
            let is_first_name = self
                .ledger
                .values
                .get(&fingerprint)
                .is_some_and(|history| history.is_first_name(&occurrence.name));
            let presence = self.presence.entry(fingerprint).or_default();
            if occurrence.is_present {
                presence.names.insert(occurrence.name.clone());
            }
            if let Some(hosts) = &occurrence.stored_hosts
                && (is_first_name || occurrence.origin == Origin::Store)
            {
                presence
                    .stored_hosts
                    .insert(occurrence.name.clone(), hosts.clone());
            }
        }
    }

    /// Returns the rules of a weak value or a setting. Unrelated keys share those, so they have no history.
    fn by_name_alone(&self, occurrence: &Occurrence) -> KeyRules {
        let name = &occurrence.name;
        let mut history = History {
            places: occurrence.places.clone(),
            ..History::default()
        };
        history.note_first_name(name);
        let presence = Presence {
            names: BTreeSet::from([name.clone()]),
            stored_hosts: occurrence
                .stored_hosts
                .iter()
                .map(|hosts| (name.clone(), hosts.clone()))
                .collect(),
        };
        history.rules(name, &self.policy, &presence)
    }

    fn occurrence(&self, name: &str, value: &[u8]) -> Option<&Occurrence> {
        self.named(name)
            .iter()
            .find(|occurrence| occurrence.value.expose() == value)
    }

    fn histories(&self, occurrence: &Occurrence) -> Vec<(&Fingerprint, &History)> {
        let secrets = learning::secrets_in(&self.ledger, &self.at_hand, occurrence);
        secrets
            .iter()
            .filter_map(|fingerprint| self.ledger.values.get_key_value(fingerprint))
            .collect()
    }
}
