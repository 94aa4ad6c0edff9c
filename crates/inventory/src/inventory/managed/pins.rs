//! Works out what a person accepts when they trust a managed key, and whether they have.
//!
//! A ciphertext is pinned like any reference. Whoever can write the file could otherwise take one
//! from another key, another stage or git's history, and have it opened under a name whose hosts
//! they control.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use hushgate_core::access::endpoints_beside;
use hushgate_formats::env_file::EnvFile;

use super::{Input, Managed, Recipe};
use crate::inventory::{Inventory, Source};
use crate::managers::Request;
use crate::trust::{Pin, PinnedReferences};

/// A managed key as it stands.
pub(super) struct Standing {
    pub pin: Pin,
    /// The hosts that the keys beside it name, as `DB_HOST` does for `DB_PASSWORD`.
    pub hosts: BTreeSet<String>,
}

impl Inventory {
    /// Tells of each managed key whether it is trusted, together with all that it is made from.
    pub(super) fn trusted_keys(&self) -> Vec<bool> {
        if !self.has_references() {
            return Vec::new();
        }
        let mut pinned = PinnedReferences::read(&self.context);
        let mut trusted: Vec<bool> = Vec::new();
        for (managed, standing) in self.managed.all.iter().zip(self.standings()) {
            // A command counts only in a config that is the user's own, or trusted. A part is in
            // the pin of its key.
            let is_pinned = managed.is_part
                || managed.is_command()
                || pinned.has(&managed.path, &managed.name, &standing.pin);
            let inputs = managed.inputs();
            trusted.push(is_pinned && inputs.into_iter().all(|input| trusted[input]));
        }
        trusted
    }

    /// Describes each managed key as it stands.
    pub(super) fn standings(&self) -> Vec<Standing> {
        let mut files = HashMap::new();
        let mut standings = Vec::new();
        for managed in &self.managed.all {
            let file = files
                .entry(Arc::as_ptr(&managed.file))
                .or_insert_with(|| EnvFile::parse(managed.file.expose()));
            let hosts = self.hosts_beside(managed, file);
            standings.push(Standing {
                pin: self.pin_of(managed, &hosts),
                hosts,
            });
        }
        standings
    }

    /// Lists the hosts that the value would be sent to on the word of its neighbours in `file`.
    fn hosts_beside(&self, managed: &Managed, file: &EnvFile) -> BTreeSet<String> {
        let mut hosts = BTreeSet::new();
        for host in file.hosts_beside(&managed.name) {
            hosts.insert(String::from_utf8_lossy(&host).into_owned());
        }

        let source = Source::File(managed.path.clone());
        let neighbours = self
            .keys()
            .filter(|key| key.source == source)
            .map(|key| (key.name.as_str(), key.value.expose()));
        for endpoint in endpoints_beside(&managed.name, neighbours) {
            hosts.insert(endpoint.to_string());
        }
        hosts
    }

    /// Sums up all that decides which value `managed` gets, and where that goes.
    fn pin_of(&self, managed: &Managed, hosts: &BTreeSet<String>) -> Pin {
        let mut meaning = vec![managed.unresolved.expose()];
        // Its metadata names the servers that SOPS takes the user's login to.
        if let Recipe::Fetch(Request::Sops(file), _) = &managed.recipe {
            meaning.push(file.digest().as_bytes());
        }
        if let Some(template) = managed.template() {
            for (name, input) in &template.inputs {
                meaning.push(name);
                meaning.push(match input {
                    Input::Plain(value) => value.expose(),
                    Input::Managed(position) => self.managed.all[*position].unresolved.expose(),
                });
            }
        }
        meaning.extend(hosts.iter().map(String::as_bytes));
        Pin::new(managed.written.expose(), &meaning)
    }
}
