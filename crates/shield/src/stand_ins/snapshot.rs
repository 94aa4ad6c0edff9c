//! The withheld values and their rules at one moment, which the broker and the views work from.
//!
//! Security property: outside `stand_ins`, a snapshot gives a value only as a [`Credential`], and
//! so only for a permit.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use hushgate_core::access::Credential;
use hushgate_core::{HostRule, Policy, Secret};
use hushgate_inventory::rules::Rulebook;
use hushgate_redact::{Builder, Masker};

use super::copies::CopyMatcher;
use super::credentials::{SHORTEST_HIDDEN, WithheldValue};
use super::guessable::add_secret;
use super::local_keys::works_locally;
use super::state::Salt;

/// The length of the shortest value that the broker sends. The echo of a shorter one could not be
/// found in every encoding.
const SHORTEST_SENT: usize = 5;

/// What the agent holds in place of a value. Nothing in it is secret.
#[derive(Clone, Debug)]
pub struct StandIn {
    /// The text that replaces the value.
    pub text: String,
    /// The keys that have the value. That of a value in a comment is empty.
    pub keys: BTreeSet<String>,
    /// The public start of the token, which precedes both the value and the stand-in.
    pub prefix: Vec<u8>,
}

/// One text that a value is found as, and what is known of it.
pub(super) struct KnownText {
    pub(super) key: String,
    pub(super) text: Secret,
    /// Whether the agent may see it.
    pub(super) is_passing: bool,
    /// Whether it is too common to cover.
    pub(super) is_weak: bool,
    /// Whether no agent can have chosen it.
    pub(super) is_vouched: bool,
}

/// A withheld value, and the texts that it is found as.
pub(super) struct KnownValue {
    pub(super) withheld: Arc<WithheldValue>,
    /// The value as a program reads it.
    pub(super) value: KnownText,
    /// The value as it is written in its source.
    pub(super) raw: KnownText,
}

/// All that a snapshot is made from, except the rules.
pub(super) struct Contents {
    salt: Salt,
    pub(super) values: Vec<KnownValue>,
    /// The secret parts of the inventory's values, and of those that sources had in earlier runs.
    pub(super) parts: Vec<KnownText>,
}

impl Contents {
    pub(super) fn empty(salt: Salt) -> Self {
        Self {
            salt,
            values: Vec::new(),
            parts: Vec::new(),
        }
    }
}

/// The withheld values and their rules at one moment. It never changes, and is replaced whole.
pub struct Snapshot {
    generation: u64,
    contents: Arc<Contents>,
    credentials: Vec<Credential<StandIn>>,
    /// The web hosts of each value that has any, by stand-in.
    hosts_by_stand_in: BTreeMap<String, Vec<HostRule>>,
    hosts: Vec<HostRule>,
    keys_with_hosts: BTreeSet<String>,
    keys_without_hosts: BTreeSet<String>,
    keys_that_work_locally: BTreeSet<String>,
    /// The logins that wait for a person's leave, each with the hosts that its file names.
    keys_awaiting_leave: BTreeMap<String, Vec<HostRule>>,
    // These two are costly, and many snapshots are replaced before anyone needs them.
    masker: OnceLock<Arc<Masker>>,
    copy_matcher: OnceLock<Arc<CopyMatcher>>,
}

impl Snapshot {
    /// Puts each value of `contents` under the rules that `rulebook` has for it.
    pub(super) fn new(generation: u64, contents: Arc<Contents>, rulebook: &Rulebook) -> Self {
        let mut snapshot = Self {
            generation,
            contents: contents.clone(),
            credentials: Vec::new(),
            hosts_by_stand_in: BTreeMap::new(),
            hosts: Vec::new(),
            keys_with_hosts: BTreeSet::new(),
            keys_without_hosts: BTreeSet::new(),
            keys_that_work_locally: BTreeSet::new(),
            keys_awaiting_leave: BTreeMap::new(),
            masker: OnceLock::new(),
            copy_matcher: OnceLock::new(),
        };
        for known in &contents.values {
            snapshot.add(&known.withheld, rulebook);
        }
        snapshot
    }

    fn add(&mut self, withheld: &WithheldValue, rulebook: &Rulebook) {
        if let Some(hosts) = withheld.needs_leave()
            && !has_leave(withheld, rulebook.policy())
        {
            for key in &withheld.stand_in.keys {
                self.keys_awaiting_leave.insert(key.clone(), hosts.to_vec());
            }
            return;
        }

        let mut rules_by_name = Vec::new();
        if withheld.value.expose().len() >= SHORTEST_SENT {
            rules_by_name.extend(
                withheld
                    .names
                    .iter()
                    .map(|name| rulebook.of_occurrence(name)),
            );
        }
        let mut hosts = Vec::new();
        for host in rules_by_name.iter().flat_map(|rules| rules.web_hosts()) {
            if !hosts.contains(&host) {
                hosts.push(host);
            }
        }

        let stand_in = &withheld.stand_in;
        if hosts.is_empty() {
            self.keys_without_hosts
                .extend(stand_in.keys.iter().cloned());
            let keys = stand_in.keys.iter();
            let local = keys.filter(|key| works_locally(stand_in, key));
            self.keys_that_work_locally.extend(local.cloned());
            return;
        }
        if let Some(text) = &withheld.plain_stand_in {
            let plain = StandIn {
                text: text.clone(),
                ..stand_in.clone()
            };
            for name in &withheld.names {
                let value = withheld.value.clone();
                let rules = rulebook.of_occurrence(name);
                self.credentials
                    .push(Credential::with_stand_in(plain.clone(), value, rules));
            }
            self.hosts_by_stand_in.insert(plain.text, hosts.clone());
        }
        for rules in rules_by_name {
            let value = withheld.value.clone();
            self.credentials
                .push(Credential::with_stand_in(stand_in.clone(), value, rules));
        }
        self.keys_with_hosts.extend(stand_in.keys.iter().cloned());
        self.hosts.extend(hosts.iter().cloned());
        self.hosts_by_stand_in.insert(stand_in.text.clone(), hosts);
    }

    /// Returns a number that is higher in each later snapshot.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// Returns the values that may go to some host, once under the rules of each of their names.
    pub fn credentials(&self) -> &[Credential<StandIn>] {
        &self.credentials
    }

    /// Returns the web hosts that any of the credentials may go to.
    pub fn hosts(&self) -> &[HostRule] {
        &self.hosts
    }

    /// Returns the web hosts at which `stand_in` works.
    pub fn hosts_of(&self, stand_in: &StandIn) -> &[HostRule] {
        let hosts = self.hosts_by_stand_in.get(&stand_in.text);
        hosts.map(Vec::as_slice).unwrap_or_default()
    }

    /// Returns the keys that have a stand-in which works at some host.
    pub fn keys_with_hosts(&self) -> &BTreeSet<String> {
        &self.keys_with_hosts
    }

    /// Returns the keys that have a stand-in which works at no host.
    pub fn keys_without_hosts(&self) -> &BTreeSet<String> {
        &self.keys_without_hosts
    }

    /// Returns those of [`Self::keys_without_hosts`] whose stand-ins sign or encrypt.
    ///
    /// What such a stand-in has signed or encrypted is of no use outside the shield.
    pub fn keys_that_work_locally(&self) -> &BTreeSet<String> {
        &self.keys_that_work_locally
    }

    /// Returns the logins that can fetch other secrets, and so work only once a person allows them.
    ///
    /// Each has the hosts that its file names.
    #[doc(hidden)]
    pub fn keys_awaiting_leave(&self) -> &BTreeMap<String, Vec<HostRule>> {
        &self.keys_awaiting_leave
    }

    /// Tells whether the agent gets a stand-in for any value of `key`.
    #[doc(hidden)]
    pub fn withholds_a_value_of(&self, key: &str) -> bool {
        self.stand_ins().any(|stand_in| stand_in.keys.contains(key))
    }

    /// Returns the stand-ins that the agent gets, whether or not they have hosts.
    pub(crate) fn stand_ins(&self) -> impl Iterator<Item = &StandIn> {
        self.withheld().map(|known| &known.withheld.stand_in)
    }

    /// Returns the values that the agent does not get.
    pub(super) fn withheld(&self) -> impl Iterator<Item = &KnownValue> {
        let values = self.contents.values.iter();
        values.filter(|known| !known.value.is_passing)
    }

    /// Returns the masker that turns values back into stand-ins or markers.
    pub fn masker(&self) -> &Arc<Masker> {
        self.masker.get_or_init(|| Arc::new(self.build_masker()))
    }

    /// Returns the matcher for copies of the hidden values, and for their covers.
    pub(super) fn copy_matcher(&self) -> &Arc<CopyMatcher> {
        self.copy_matcher
            .get_or_init(|| Arc::new(CopyMatcher::new(self.hidden(), &self.contents.salt)))
    }

    /// Tells whether `value` is one that the agent must not see anywhere.
    pub(super) fn hides(&self, value: &[u8]) -> bool {
        self.hidden().any(|hidden| hidden.text.expose() == value)
    }

    /// Returns each text that the agent must not see anywhere, once.
    ///
    /// A weak or short value counts only if the broker may send it.
    fn hidden(&self) -> impl Iterator<Item = &KnownText> {
        let mut texts = Vec::new();
        for known in &self.contents.values {
            let withheld = &known.withheld;
            let may_be_sent = !self.hosts_of(&withheld.stand_in).is_empty();
            let is_strong = !withheld.is_weak && withheld.value.expose().len() >= SHORTEST_HIDDEN;
            if may_be_sent || is_strong {
                texts.extend([&known.value, &known.raw]);
            }
        }
        texts.extend(&self.contents.parts);

        let mut seen = HashSet::new();
        texts
            .into_iter()
            .filter(move |known| !known.is_passing && seen.insert(known.text.expose()))
    }

    /// Builds a masker for the values that no agent can have chosen.
    ///
    /// How an echo is masked would tell whether a value that an agent chose overlaps a real one.
    fn build_masker(&self) -> Masker {
        let mut stand_ins = Vec::new();
        for known in &self.contents.values {
            if known.value.is_vouched {
                let withheld = &known.withheld;
                stand_ins.push((withheld.value.clone(), withheld.stand_in.text.clone()));
            }
        }

        let mut builder = Builder::for_programs(stand_ins);
        for hidden in self.hidden().filter(|hidden| hidden.is_vouched) {
            let label = if hidden.key.is_empty() {
                "secret"
            } else {
                &hidden.key
            };
            add_secret(&mut builder, label, hidden.text.expose());
        }
        builder.build()
    }
}

/// Tells whether a person has written down hosts for one of the keys of `withheld`.
fn has_leave(withheld: &WithheldValue, policy: &Policy) -> bool {
    withheld.stand_in.keys.iter().any(|key| {
        let settings = policy.settings(key);
        let hosts = settings.project_hosts.or(settings.user_hosts);
        hosts.or(settings.organisation_hosts).is_some()
    })
}
