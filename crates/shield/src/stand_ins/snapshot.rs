//! What the broker works from.

use std::collections::BTreeSet;
use std::sync::Arc;

use hushgate_core::HostRule;
use hushgate_core::access::Credential;
use hushgate_redact::Masker;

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

/// The withheld values and their rules at one moment. It never changes, and is replaced whole.
pub struct Snapshot {
    pub(super) generation: u64,
    pub(super) credentials: Vec<Credential<StandIn>>,
    pub(super) hosts: Vec<HostRule>,
    pub(super) keys_with_hosts: BTreeSet<String>,
    pub(super) keys_without_hosts: BTreeSet<String>,
    pub(super) masker: Arc<Masker>,
}

impl Snapshot {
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

    /// Returns the keys that have a stand-in which works at some host.
    pub fn keys_with_hosts(&self) -> &BTreeSet<String> {
        &self.keys_with_hosts
    }

    /// Returns the keys that have a stand-in which works nowhere.
    pub fn keys_without_hosts(&self) -> &BTreeSet<String> {
        &self.keys_without_hosts
    }

    /// Returns the masker that turns values back into stand-ins or markers.
    pub fn masker(&self) -> &Arc<Masker> {
        &self.masker
    }
}
