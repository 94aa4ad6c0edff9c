//! Tells to which hosts each value may go. Its rules follow it through a rename, a reference and a
//! second name.
//!
//! A [`KeyOccurrence`] is a value under one name in one source. `learning` enters occurrences into
//! the `ledger`, a file that has the `history` of each value under its fingerprint. To answer for
//! an occurrence, the [`Rulebook`] has `lookup` find the remembered values in it, and `claims` turn
//! each history into rules. `changes` is what a person does to histories.
//!
//! The same fingerprints serve `recall`, which keeps a renamed secret from passing for a public
//! value, and `unmasked`, the values that a person has freed.
//!
//! Security property: a value gains a host only by what a person does.

mod changes;
mod claims;
mod history;
mod learning;
mod ledger;
mod lookup;
mod occurrence;
mod recall;
mod remembering;
#[cfg(test)]
mod tests;
mod unmasked;

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use hushgate_core::access::{Credential, KeyRules};
use hushgate_core::{Policy, Secret};
use hushgate_formats::classify::Class;
use hushgate_platform::log::{Cause, Name, debug};

use self::claims::CurrentUse;
use self::history::History;
use self::learning::Batch;
use self::ledger::{Fingerprint, Ledger};
pub use self::occurrence::KeyOccurrence;
use self::occurrence::{Origin, SHORTEST_PIECE};
pub use self::recall::{Likeness, Recall};
pub use self::remembering::remember;
pub use self::unmasked::Unmasked;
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
    keys: HashMap<String, Vec<KeyOccurrence>>,
    /// The secrets that this process has seen. The ledger has only their fingerprints.
    known_secrets: Vec<Secret>,
    /// What this process sees of each value.
    uses: HashMap<Fingerprint, CurrentUse>,
    /// The files through which a person changes rules.
    watched: Vec<WatchedFile>,
    /// Whether one of those has become unreadable, so that no value may go anywhere.
    is_broken: bool,
}

/// A file, with its stamp from just before it was last read.
struct WatchedFile {
    path: PathBuf,
    stamp: Option<Stamp>,
}

impl Rulebook {
    /// Reads what is remembered, and adds the inventory's keys to it.
    pub fn open(inventory: &Inventory) -> Result<Self, Error> {
        let context = inventory.context().clone();
        // The stamps come first, so that a change during the reading is noticed.
        let watched = watched_files(&context);
        let ledger = Ledger::open(&context)?;
        let mut rulebook = Self {
            context,
            policy: inventory.policy().clone(),
            ledger,
            keys: HashMap::new(),
            known_secrets: Vec::new(),
            uses: HashMap::new(),
            watched,
            is_broken: false,
        };

        let occurrences = occurrences_with_safe_names(inventory);
        rulebook.learn(&occurrences)?;
        for occurrence in occurrences {
            let name = occurrence.name.clone();
            rulebook.keys.entry(name).or_default().push(occurrence);
        }
        Ok(rulebook)
    }

    /// Returns the rules of one of the inventory's keys.
    pub fn of_key(&self, key: &Key) -> KeyRules {
        self.of_value(&key.name, key.value.expose())
    }

    /// Returns the rules of `value` under the name `name`. Leave that empty if it is not known.
    pub fn of_value(&self, name: &str, value: &[u8]) -> KeyRules {
        match self.occurrence(name, value) {
            Some(occurrence) => self.of_occurrence(occurrence),
            None => self.of_occurrence(&KeyOccurrence::bare(name, value)),
        }
    }

    /// Returns the rules of each value that has the name `key` here.
    pub fn of_name(&self, key: &str) -> Vec<KeyRules> {
        self.present_under(key)
            .map(|occurrence| self.of_occurrence(occurrence))
            .collect()
    }

    /// Returns the rules of an occurrence, which are those of every remembered value in it.
    pub fn of_occurrence(&self, occurrence: &KeyOccurrence) -> KeyRules {
        let name = &occurrence.name;
        if self.is_broken {
            debug!(
                "a key may go nowhere while its rules cannot be read",
                key = Name(name)
            );
            return KeyRules::bound(name, Vec::new());
        }

        let mut combined: Option<KeyRules> = None;
        for (fingerprint, history) in self.histories(occurrence) {
            let mut history = history.clone();
            history.note_later_name(name, &self.policy);
            let current = self.uses.get(fingerprint).cloned().unwrap_or_default();
            let rules = history.rules(name, &self.policy, &current);
            match &mut combined {
                Some(combined) => combined.restrict(rules),
                None => combined = Some(rules),
            }
        }

        let rules = combined.unwrap_or_else(|| self.by_name_alone(occurrence));
        debug!(
            "worked out where a key may go",
            key = Name(name),
            bound_to = rules.hosts()
        );
        rules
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
        if self.first_names(key).is_empty() || self.is_freed(key) {
            return false;
        }
        debug!(
            "a setting holds a value that was first seen as a secret",
            key = Name(&key.name)
        );
        // `secret = false` goes by name, and so does not free a value from the hosts of another.
        self.policy.is_secret(&key.name) != Some(false) || self.of_key(key).hosts().is_some()
    }

    /// Tells whether the value of `key` was unmasked, or was only remembered by mistake.
    fn is_freed(&self, key: &Key) -> bool {
        if key.parts.public.is_empty() {
            return false;
        }
        let value = key.value.expose();
        let histories = self.histories(&KeyOccurrence::bare(&key.name, value));
        let is_public = !histories.is_empty()
            && !histories
                .iter()
                .any(|(_, history)| history.makes_secret(value));
        is_public || Recall::new(&self.context, &self.policy).is_unmasked(value)
    }

    /// Returns the config, as a person has last set it.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Lists the other names that the value of `key` was first seen with, if its own is not one.
    pub fn first_names(&self, key: &Key) -> BTreeSet<&str> {
        let value = key.value.expose();
        let bare = KeyOccurrence::bare(&key.name, value);
        let occurrence = self.occurrence(&key.name, value).unwrap_or(&bare);

        let mut names = BTreeSet::new();
        for (_, history) in self.histories(occurrence) {
            if !history.is_first_name(&key.name) {
                names.extend(history.first_names());
            }
        }
        names
    }

    /// Lists the inventory's keys of one name.
    pub fn named(&self, name: &str) -> &[KeyOccurrence] {
        self.keys.get(name).map(Vec::as_slice).unwrap_or_default()
    }

    /// Adds occurrences that are seen together. Returns whether any rules may have changed.
    pub fn learn(&mut self, occurrences: &[KeyOccurrence]) -> Result<bool, Error> {
        let parts = Vec::from_iter(occurrences.iter().flat_map(|occurrence| &occurrence.parts));
        if parts.is_empty() && self.ledger.values.is_empty() {
            return Ok(false);
        }

        self.ledger.ensure_key()?;
        for part in parts {
            if !self
                .uses
                .contains_key(&self.ledger.fingerprint(part.expose()))
            {
                self.known_secrets.push(part.clone());
            }
        }

        let histories_before = self.ledger.values.clone();
        self.enter_into_ledger(occurrences)?;

        let uses_before = self.uses.clone();
        for occurrence in occurrences {
            self.note_use(occurrence);
        }
        Ok(self.ledger.values != histories_before || self.uses != uses_before)
    }

    /// Takes in what a person has changed since the last call. Returns whether there was anything.
    pub fn refresh(&mut self) -> bool {
        let trust_record = trust::record_path(&self.context);
        let mut has_changed = false;
        let mut has_trust_changed = false;
        for file in &mut self.watched {
            if Stamp::is_outdated(file.stamp, &file.path) {
                debug!("a file with rules may have changed", path = file.path);
                has_changed = true;
                has_trust_changed |= trust_record.as_ref() == Some(&file.path);
                file.stamp = Stamp::of(&file.path);
            }
        }

        if has_changed {
            self.reload();
        }
        // The project's own files are within an agent's reach, so they are read only after `trust`.
        if has_trust_changed {
            match config::policy_here(&self.context) {
                Ok(policy) => self.policy.project = policy.project,
                Err(error) => debug!("kept the project's earlier config", cause = Cause(&error)),
            }
        }
        has_changed
    }

    /// Reads the ledger again, and the organisation's and the user's configs.
    fn reload(&mut self) {
        let config = config::reload(&self.context, &mut self.policy);
        let ledger = self.ledger.reload();
        self.is_broken = false;
        if let Err(error) = config.and(ledger) {
            debug!("the rules cannot be read", cause = Cause(&error));
            self.is_broken = true;
        }
    }

    /// Adds the values, names and hosts of `occurrences` to their histories, and saves those.
    fn enter_into_ledger(&mut self, occurrences: &[KeyOccurrence]) -> Result<(), Error> {
        let now = UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .saturating_sub(CLOCK_TICK);
        let store_changed = match self.context.store() {
            Some(store) => occurrence::last_change(&store.path),
            None => 0,
        };
        let batch = Batch {
            occurrences,
            policy: &self.policy,
            known_secrets: &self.known_secrets,
            now: u64::try_from(now.as_millis()).unwrap_or(u64::MAX),
            store_changed,
        };

        match self.ledger.update(|ledger| batch.apply(ledger)) {
            // A home folder that cannot be written, as in an agent's own sandbox, stops nothing.
            Err(error @ Error::Io { .. }) => {
                debug!(
                    "histories last only for this process",
                    cause = Cause(&error)
                );
                Ok(())
            }
            updated => updated,
        }
    }

    /// Records the name and the stored hosts that `occurrence` gives to the values in it.
    fn note_use(&mut self, occurrence: &KeyOccurrence) {
        if occurrence.parts.is_empty() && occurrence.template.is_none() {
            return;
        }

        let name = &occurrence.name;
        for fingerprint in lookup::secrets_in(&self.ledger, &self.known_secrets, occurrence) {
            let history = self.ledger.values.get(&fingerprint);
            let is_first_name = history.is_some_and(|history| history.is_first_name(name));

            let current = self.uses.entry(fingerprint).or_default();
            if occurrence.is_present {
                current.names.insert(name.clone());
            }
            if let Some(hosts) = &occurrence.stored_hosts
                && (is_first_name || occurrence.origin == Origin::Store)
            {
                current.stored_hosts.insert(name.clone(), hosts.clone());
            }
        }
    }

    /// Returns the rules of a weak value or a setting.
    ///
    /// Unrelated keys share such values, so they have no history.
    fn by_name_alone(&self, occurrence: &KeyOccurrence) -> KeyRules {
        let name = &occurrence.name;
        let mut history = History {
            places: occurrence.places.clone(),
            ..History::default()
        };
        history.note_first_name(name);

        let mut current = CurrentUse::default();
        current.names.insert(name.clone());
        if let Some(hosts) = &occurrence.stored_hosts {
            current.stored_hosts.insert(name.clone(), hosts.clone());
        }
        history.rules(name, &self.policy, &current)
    }

    /// Finds the inventory's key that has this name and this value.
    fn occurrence(&self, name: &str, value: &[u8]) -> Option<&KeyOccurrence> {
        self.named(name)
            .iter()
            .find(|occurrence| occurrence.value.expose() == value)
    }

    /// Lists the keys of one name that are not commented out, overridden or for another folder.
    fn present_under(&self, name: &str) -> impl Iterator<Item = &KeyOccurrence> {
        self.named(name)
            .iter()
            .filter(|occurrence| occurrence.is_present)
    }

    /// Returns the history of each remembered value in `occurrence`.
    fn histories(&self, occurrence: &KeyOccurrence) -> Vec<(&Fingerprint, &History)> {
        lookup::secrets_in(&self.ledger, &self.known_secrets, occurrence)
            .iter()
            .filter_map(|fingerprint| self.ledger.values.get_key_value(fingerprint))
            .collect()
    }
}

/// Stamps the files through which a person changes rules.
fn watched_files(context: &Context) -> Vec<WatchedFile> {
    let paths = [
        Some(context.policy_file.clone()),
        config::user_path(context),
        trust::record_path(context),
        ledger::values_path(context),
    ];
    let mut watched = Vec::new();
    for path in paths.into_iter().flatten() {
        let stamp = Stamp::of(&path);
        watched.push(WatchedFile { path, stamp });
    }
    watched
}

/// Lists the occurrences of the inventory's keys, except for those with a secret in their name.
///
/// A slip in a file can turn a value into a name, and names are saved.
fn occurrences_with_safe_names(inventory: &Inventory) -> Vec<KeyOccurrence> {
    let masker = LazyCell::new(|| inventory.masker());
    let mut occurrences = KeyOccurrence::all(inventory);
    occurrences.retain(|occurrence| {
        let name = occurrence.name.as_bytes();
        let may_be_value = name.len() >= SHORTEST_PIECE && name.iter().any(u8::is_ascii_digit);
        !may_be_value || masker.find(name).is_empty()
    });
    occurrences
}
