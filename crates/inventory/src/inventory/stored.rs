//! Turns the store's values into keys. All are masked, and those whose scope applies are injected.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;

use hushgate_core::name::{self, Hint};
use hushgate_core::url::UrlParts;
use hushgate_core::{HostRule, Secret, quote};
use hushgate_formats::Format;
use hushgate_formats::classify::{self, DefaultClass};
use hushgate_platform::log::{Cause, Name, debug};
use hushgate_store::{Contents, Entry, ScopeLocation, Slot, forge};

use super::{Inventory, Key, Source, has_within};
use crate::files::Stamp;
use crate::{Error, WarningKind, sealed};

/// A stored value, with its hosts.
#[derive(Clone)]
pub(super) struct StoredValue {
    pub name: String,
    pub value: Secret,
    hosts: Vec<HostRule>,
}

impl StoredValue {
    /// Tells whether `value` is this one, or was made from it.
    fn is_in(&self, value: &[u8]) -> bool {
        value == self.value.expose() || has_within(value, &self.value)
    }
}

impl Inventory {
    /// Adds every value in the store, and returns those that apply here. It also adds the values
    /// that are remembered from secret managers.
    ///
    /// A store that cannot be opened is a warning, so that the other sources are still masked.
    pub(super) fn read_store(&mut self) -> Result<Vec<StoredValue>, Error> {
        self.recall_resolved()?;
        let Some(store) = self.context.store() else {
            debug!("skipped the store, because HOME is not set");
            return Ok(Vec::new());
        };

        let stamp = Stamp::of(&store.path);
        let opened = match store.open() {
            Ok(opened) => opened,
            Err(error) => {
                debug!("cannot open the store", cause = Cause(&error));
                // A command may unlock it and then print its values, so each refresh tries again.
                self.note_file(&store.path, Format::Store, stamp.map(Stamp::unsettled));
                let problem = error.problem;
                let message = format!("{problem}. Its values are neither injected nor masked");
                self.warn(WarningKind::Unavailable, &store.path, message);
                return Ok(Vec::new());
            }
        };
        self.note_file(&store.path, Format::Store, stamp);
        let Some(mut opened) = opened else {
            return Ok(Vec::new());
        };
        debug!("opened the store", path = store.path);

        self.add_sealed(&opened.contents)?;
        opened.contents.retain(|slot| !sealed::is_slot(slot));
        let applying = self.add_stored(&opened.contents)?;
        self.add_credential("hushgate-store-key", opened.key().expose())?;
        self.bound_in_store = self.bound_values(&opened.contents);
        Ok(applying)
    }

    /// Adds the values that `seal` has taken out of files. Only their own files list them.
    fn add_sealed(&mut self, contents: &Contents) -> Result<(), Error> {
        self.sealed = sealed::all(contents);
        for sealed in self.sealed.clone() {
            let source = Source::Store(None, sealed.slot.scope);
            let value = sealed.raw.expose();
            let mut key = self.judge(&sealed.key, source, value, &[], DefaultClass::Credential);
            key.is_listed = false;
            self.push(key)?;
        }
        Ok(())
    }

    /// Adds the values that apply here as listed keys, and then all others as unlisted ones.
    /// Returns those that apply.
    fn add_stored(&mut self, contents: &Contents) -> Result<Vec<StoredValue>, Error> {
        let here = ScopeLocation::new(&self.context.directory, self.context.home_or_root());

        // Of several scopes that have a name, the deepest comes last, and wins.
        let mut deepest = BTreeMap::new();
        for (slot, entry) in contents.in_scope(&here) {
            deepest.insert(&slot.key, (slot, entry));
        }

        let mut applying = Vec::new();
        for &(slot, entry) in deepest.values() {
            self.push(self.stored_key(slot, entry))?;
            applying.push(self.with_hosts(slot, entry));
        }
        for (slot, entry) in contents.iter() {
            let applies = deepest.get(&slot.key).is_some_and(|&(own, _)| own == slot);
            if !applies {
                debug!(
                    "a stored value is for another scope or a guest, so it is only masked",
                    key = Name(&slot.key),
                );
                let mut key = self.stored_key(slot, entry);
                key.is_listed = false;
                self.push(key)?;
            }
        }
        Ok(applying)
    }

    fn stored_key(&self, slot: &Slot, entry: &Entry) -> Key {
        let source = Source::Store(slot.owner.clone(), slot.scope.clone());
        let value = entry.expose().as_bytes();
        self.judge(
            &slot.key,
            source,
            value,
            &[],
            default_class(&slot.key, value),
        )
    }

    /// Lists the user's own stored values that have hosts, whatever their scope.
    fn bound_values(&self, contents: &Contents) -> Vec<StoredValue> {
        contents
            .iter()
            .filter(|(slot, _)| slot.owner.is_none())
            .map(|(slot, entry)| self.with_hosts(slot, entry))
            .filter(|stored| !stored.hosts.is_empty())
            .collect()
    }

    /// Returns an entry's value with the hosts that are stored for it, and that of its forge.
    fn with_hosts(&self, slot: &Slot, entry: &Entry) -> StoredValue {
        let mut hosts = entry.hosts.clone();

        // A self-hosted forge is its token's host. The public one is among the name's hosts.
        if let Some(login) = forge::login(slot, entry)
            && let Ok(forge) = login.host.parse::<HostRule>()
        {
            let usual = self.policy.hosts(&slot.key).unwrap_or_default();
            if !usual.iter().any(|rule| rule.covers(&forge)) {
                hosts.push(forge);
            }
        }

        StoredValue {
            name: slot.key.clone(),
            value: Secret::new(entry.expose()),
            hosts,
        }
    }

    /// Gives the policy the hosts of the stored values that apply.
    ///
    /// Hosts belong to the stored value, and not to another value that overrides it.
    pub(super) fn bind_stored(&mut self, applying: Vec<StoredValue>) {
        for stored in applying {
            if stored.hosts.is_empty() {
                continue;
            }
            let name = &stored.name;
            let winner = self.variables.get(name);
            if winner.is_some_and(|winner| stored.is_in(winner.expose())) {
                debug!(
                    "the store binds a key",
                    key = Name(name),
                    hosts = stored.hosts
                );
                self.policy.bind(name, stored.hosts);
            } else {
                debug!(
                    "a file overrides a stored value, so the stored hosts do not count",
                    key = Name(name),
                );
            }
        }
    }

    /// Returns the hosts that are stored under `name`, for the secret that `value` holds.
    pub(crate) fn stored_hosts(&self, name: &str, value: &[u8]) -> Option<Vec<HostRule>> {
        let mut hosts = Vec::new();
        for stored in &self.bound_in_store {
            if stored.name == name && stored.is_in(value) {
                hosts.extend_from_slice(&stored.hosts);
            }
        }
        if hosts.is_empty() { None } else { Some(hosts) }
    }

    /// Returns shell lines that set the stored keys which apply here, and unset those that were
    /// inherited from another scope.
    ///
    /// The lines hold real values. They are meant for the user's own shell.
    pub fn scope_script(&self) -> Secret {
        let (applying, others): (Vec<&Key>, Vec<&Key>) = self
            .keys
            .iter()
            .filter(|key| matches!(key.source, Source::Store(None, _)))
            .partition(|key| key.is_listed);

        let mut script = Vec::new();
        for key in others {
            let exported = self.context.variable(&key.name);
            if exported.is_some_and(|value| value.as_bytes() == key.value.expose()) {
                script.extend(format!("unset {}\n", key.name).into_bytes());
            }
        }
        for key in applying {
            if let Some(value) = self.variables.get(&key.name) {
                script.extend(quote::export(&key.name, value.expose()));
            }
        }
        Secret::new(script)
    }
}

/// Returns what to assume of a stored `value` that shows no sign either way.
pub(super) fn default_class(name: &str, value: &[u8]) -> DefaultClass {
    let hint = name::hint(name.as_bytes());
    if hint == Hint::Setting {
        return DefaultClass::Secret;
    }
    // The store expands nothing, so what looks like a variable's name is the value.
    if classify::is_reference(value) {
        return DefaultClass::Declared;
    }
    if hint.is_secret() && UrlParts::parse(value).is_some() {
        return DefaultClass::Declared;
    }
    if classify::is_always_setting(value) {
        return DefaultClass::Secret;
    }
    DefaultClass::Credential
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Scratch, made_up};

    fn stored(name: &str, value: &str) -> StoredValue {
        StoredValue {
            name: name.to_owned(),
            value: Secret::new(value),
            hosts: vec!["api.example.test".parse().unwrap()],
        }
    }

    #[test]
    fn a_stored_value_is_a_credential_unless_its_name_or_its_form_says_otherwise() {
        for (name, value, expected) in [
            ("THING", "marmalade", DefaultClass::Credential),
            ("DB_HOST", "db.internal", DefaultClass::Secret),
            ("THING", "true", DefaultClass::Secret),
            ("DB_PASSWORD", "${OTHER}", DefaultClass::Declared),
            ("HOOK_SECRET", "https://a.test/b", DefaultClass::Declared),
        ] {
            assert_eq!(
                default_class(name, value.as_bytes()),
                expected,
                "{name}={value}"
            );
        }
    }

    #[test]
    fn stored_hosts_follow_their_value_and_not_its_name() {
        let scratch = Scratch::new();
        let value = made_up("stored");
        scratch.write(
            ".env",
            &format!("MADE_FROM=x{value}\nREPLACED={}\n", made_up("other")),
        );
        let mut inventory = scratch.load();

        inventory.bind_stored(vec![
            stored("MADE_FROM", &value),
            stored("REPLACED", &value),
        ]);

        assert!(inventory.policy.hosts("MADE_FROM").is_some());
        assert!(inventory.policy.hosts("REPLACED").is_none());
    }

    #[test]
    fn an_empty_stored_value_is_in_no_other() {
        assert!(stored("A", "").is_in(b""));
        assert!(!stored("A", "").is_in(b"anything"));
    }
}
