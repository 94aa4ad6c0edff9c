//! The store's values. All are masked, and those whose scope applies are injected.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use hushgate_core::name::{self, Hint};
use hushgate_core::url::UrlParts;
use hushgate_core::{HostRule, Secret, quote};
use hushgate_formats::Format;
use hushgate_formats::classify::{self, DefaultClass};
use hushgate_store::{Entry, ScopeLocation, Slot, forge};

use super::{Inventory, Key, Source};
use crate::files::Stamp;
use crate::sealed::{self, Sealed};
use crate::{Error, WarningKind};

/// A stored value, with its hosts.
#[derive(Clone)]
pub(super) struct Stored {
    pub name: String,
    pub value: Secret,
    hosts: Vec<HostRule>,
}

impl Inventory {
    /// Returns the values that apply here.
    ///
    /// A store that cannot be opened is a warning, so that the other sources are still masked.
    pub(super) fn read_store(&mut self) -> Result<Vec<Stored>, Error> {
        let Some(store) = self.context.store() else {
            return Ok(Vec::new());
        };
        let stamp = Stamp::of(&store.path);
        let opened = store.open();
        // A command may unlock it, and then print its values.
        let stamp = if opened.is_ok() {
            stamp
        } else {
            stamp.map(Stamp::unsettled)
        };
        self.seen
            .insert(store.path.clone(), (Some(Format::Store), stamp));
        let opened = opened.unwrap_or_else(|error| {
            let message = format!(
                "{}. Its values are neither injected nor masked",
                error.problem
            );
            self.warn(WarningKind::Unavailable, &store.path, message);
            None
        });
        let Some(mut opened) = opened else {
            return Ok(Vec::new());
        };
        self.sealed = sealed::all(&opened.contents);
        opened.contents.retain(|slot| !sealed::is_slot(slot));
        for Sealed { key, raw, slot, .. } in self.sealed.clone() {
            let key = self.judge(
                &key,
                Source::Store(None, slot.scope),
                raw.expose(),
                &[],
                DefaultClass::Credential,
            );
            self.push(Key {
                is_listed: false,
                ..key
            })?;
        }

        let here = ScopeLocation::new(
            &self.context.directory,
            self.context.home().unwrap_or(Path::new("/")),
        );
        let deepest: BTreeMap<_, _> = opened
            .contents
            .in_scope(&here)
            .into_iter()
            .map(|pair| (&pair.0.key, pair))
            .collect();
        let others = opened
            .contents
            .iter()
            .filter(|(slot, _)| deepest.get(&slot.key).is_none_or(|(own, _)| own != slot));
        for (number, (slot, entry)) in deepest.values().copied().chain(others).enumerate() {
            let value = entry.expose().as_bytes();
            let default_class = match name::hint(slot.key.as_bytes()) {
                Hint::Setting => DefaultClass::Secret,
                // The store expands nothing, so what looks like a variable's name is the value.
                _ if classify::is_reference(value) => DefaultClass::Declared,
                hint if hint.is_secret() && UrlParts::parse(value).is_some() => {
                    DefaultClass::Declared
                }
                _ if classify::is_always_setting(value) => DefaultClass::Secret,
                _ => DefaultClass::Credential,
            };
            let source = Source::Store(slot.owner.clone(), slot.scope.clone());
            self.push(Key {
                is_listed: number < deepest.len(),
                ..self.judge(&slot.key, source, value, &[], default_class)
            })?;
        }
        self.add_credential("hushgate-store-key", opened.key().expose())?;
        let own = opened
            .contents
            .iter()
            .filter(|(slot, _)| slot.owner.is_none());
        let bound = own
            .map(|(slot, entry)| self.with_hosts(slot, entry))
            .filter(|stored| !stored.hosts.is_empty());
        self.bound_in_store = bound.collect();
        Ok(deepest
            .into_values()
            .map(|(slot, entry)| self.with_hosts(slot, entry))
            .collect())
    }

    fn with_hosts(&self, slot: &Slot, entry: &Entry) -> Stored {
        let mut hosts = entry.hosts.clone();
        // A self-hosted forge is its token's host, and the public one is not.
        let forge = forge::login(slot, entry).and_then(|login| login.host.parse::<HostRule>().ok());
        let is_usual = |host: &HostRule| {
            self.policy
                .hosts(&slot.key)
                .is_some_and(|usual| usual.iter().any(|rule| rule.covers(host)))
        };
        hosts.extend(forge.filter(|host| !is_usual(host)));
        Stored {
            name: slot.key.clone(),
            value: Secret::new(entry.expose()),
            hosts,
        }
    }

    /// Hosts belong to the stored value, not to another that overrides it.
    pub(super) fn bind_stored(&mut self, applying: Vec<Stored>) {
        for Stored { name, value, hosts } in applying
            .into_iter()
            .filter(|stored| !stored.hosts.is_empty())
        {
            if self
                .variables
                .get(&name)
                .is_some_and(|winner| holds(winner.expose(), &value))
            {
                self.policy.bind(&name, hosts);
            }
        }
    }

    /// Returns the hosts that are stored under `name`, for the secret that `value` holds.
    pub(crate) fn stored_hosts(&self, name: &str, value: &[u8]) -> Option<Vec<HostRule>> {
        let matching = self
            .bound_in_store
            .iter()
            .filter(|stored| stored.name == name && holds(value, &stored.value));
        let hosts: Vec<_> = matching
            .flat_map(|stored| stored.hosts.iter().cloned())
            .collect();
        (!hosts.is_empty()).then_some(hosts)
    }

    /// Shell lines that set the stored keys which apply here, and unset those that were inherited from another scope.
    pub fn scope_script(&self) -> Secret {
        let (applying, others): (Vec<&Key>, Vec<&Key>) = self
            .keys
            .iter()
            .filter(|key| matches!(key.source, Source::Store(None, _)))
            .partition(|key| key.is_listed);
        let is_inherited = |key: &&Key| {
            self.context
                .variable(&key.name)
                .is_some_and(|set| set.as_bytes() == key.value.expose())
        };
        let unset = others
            .into_iter()
            .filter(is_inherited)
            .map(|key| format!("unset {}\n", key.name).into_bytes());
        let set = applying.iter().filter_map(|key| {
            Some(quote::export(
                &key.name,
                self.variables.get(&key.name)?.expose(),
            ))
        });
        Secret::new(unset.chain(set).flatten().collect::<Vec<u8>>())
    }
}

/// Tells whether `value` is the `stored` one, or was made from it.
fn holds(value: &[u8], stored: &Secret) -> bool {
    value == stored.expose()
        || (!stored.expose().is_empty() && memchr::memmem::find(value, stored.expose()).is_some())
}
