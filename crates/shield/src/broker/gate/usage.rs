//! The values that one request uses, and its entries in the audit log.
//!
//! Security property: a request that has a key's value in it is logged, however soon the client
//! hangs up.

use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use hushgate_connect::{Destination, Error};
use hushgate_core::access::{Credential, Decision, Permit, Purpose, Slot, Target, decide};
use hushgate_inventory::audit::{Event, Outcome};
use hushgate_platform::debug;
use hushgate_platform::log::{self, Cause, Name};
use hushgate_redact::{Masker, stand_in};
use memchr::memmem;

use super::Gate;
use super::telling::{self, Unsent};
use crate::stand_ins::{Snapshot, StandIn};

/// The name under which the audit log has the broker's events.
const TOOL: &str = "broker";

/// A value that may go to the host of one request. Only a [`Usage`] can read it.
pub struct Permitted<'s> {
    credential: &'s Credential<StandIn>,
    permit: Permit<'s>,
}

impl Permitted<'_> {
    /// Returns what the client holds in place of the value.
    pub fn stand_in(&self) -> &StandIn {
        &self.credential.stand_in
    }

    /// Tells whether the value may go at `slot`.
    pub fn allows(&self, slot: Slot) -> bool {
        self.permit.allows(slot)
    }

    fn value(&self) -> &[u8] {
        let stand_in = self.stand_in().text.as_bytes();
        self.credential.reveal(&self.permit).unwrap_or(stand_in)
    }
}

/// One request's use of values. If it is dropped before any entry, it is logged as cancelled.
pub struct Usage<'u> {
    gate: &'u Gate,
    snapshot: &'u Snapshot,
    destination: &'u Destination,
    /// The keys whose values were revealed.
    keys: BTreeSet<String>,
    is_logged: bool,
}

impl<'u> Usage<'u> {
    pub(super) fn new(
        gate: &'u Gate,
        snapshot: &'u Snapshot,
        destination: &'u Destination,
    ) -> Self {
        Self {
            gate,
            snapshot,
            destination,
            keys: BTreeSet::new(),
            is_logged: false,
        }
    }

    /// Returns where the request goes.
    pub fn destination(&self) -> &'u Destination {
        self.destination
    }

    /// Returns the masker for whatever comes back. It knows every value that may be revealed.
    pub fn masker(&self) -> &'u Arc<Masker> {
        self.snapshot.masker()
    }

    /// Lists the values that may go to the destination for `purpose`.
    ///
    /// Any other value keeps its stand-in. That includes one that has no hosts.
    pub fn permitted(&self, purpose: Purpose) -> Vec<Permitted<'u>> {
        let target = Target {
            purpose,
            ..self.destination.target()
        };
        let mut permitted = Vec::new();
        for credential in self.snapshot.credentials() {
            if let Decision::Allow(permit) = decide(credential.rules(), &target) {
                permitted.push(Permitted { credential, permit });
            }
        }
        permitted
    }

    /// Returns a real value, whose text goes into the `part` of the request that the log names.
    pub fn reveal_to_send<'p>(&mut self, value: &'p Permitted, part: &'static str) -> &'p [u8] {
        debug!(
            "sending a key, because this is one of its hosts",
            key = Name(value.credential.rules().key()),
            host = self.destination.as_rule(),
            part = part
        );
        let keys = value.stand_in().keys.iter();
        self.keys
            .extend(keys.filter(|key| !key.is_empty()).cloned());
        value.value()
    }

    /// Returns a real value, which signs the request and does not go into it.
    pub fn reveal_to_sign<'p>(&mut self, value: &'p Permitted) -> &'p [u8] {
        debug!(
            "signing with a key, because its stand-in had signed for one of its hosts",
            key = Name(value.credential.rules().key()),
            host = self.destination.as_rule()
        );
        self.keys.extend(value.stand_in().keys.iter().cloned());
        value.value()
    }

    /// Tells the model and the log why each stand-in that is left in `text` goes out as it is.
    ///
    /// `permitted` are the values that could have gone into this `part` of the request.
    pub fn explain_unsent(&self, text: &[u8], permitted: &[Permitted], part: &'static str) {
        if !stand_in::is_in(text) {
            return;
        }
        self.tell_of_unsent(text, permitted, part);
        if !log::is_on() {
            return;
        }

        let host = self.destination.as_rule();
        for credential in self.snapshot.credentials() {
            if memmem::find(text, without_padding(&credential.stand_in)).is_none() {
                continue;
            }
            debug!(
                "sending a stand-in in place of its key",
                key = Name(credential.rules().key()),
                host = host,
                part = part,
                reason = self
                    .why_unsent(&credential.stand_in, permitted, part)
                    .reason(),
                its_hosts = credential.rules().web_hosts()
            );
        }
        if self.has_stand_in_without_hosts(text) {
            debug!(
                "sending a stand-in that belongs to no key with hosts",
                host = host,
                part = part
            );
        }
    }

    /// Tells whether `text` has a stand-in that is none of the snapshot's credentials.
    fn has_stand_in_without_hosts(&self, text: &[u8]) -> bool {
        let mut rest = text.to_vec();
        for credential in self.snapshot.credentials() {
            let known = without_padding(&credential.stand_in);
            for start in memmem::find_iter(text, known) {
                rest[start..start + known.len()].fill(b' ');
            }
        }
        stand_in::is_in(&rest)
    }

    fn tell_of_unsent(&self, text: &[u8], permitted: &[Permitted], part: &'static str) {
        let bulletin = self.gate.stand_ins.bulletin();
        if !bulletin.is_open() {
            return;
        }
        for (stand_in, key) in telling::stand_ins_in(text, self.snapshot) {
            let why = self.why_unsent(stand_in, permitted, part);
            telling::unsent(bulletin, self.snapshot, self.destination, key, why);
        }
    }

    fn why_unsent(
        &self,
        stand_in: &StandIn,
        permitted: &[Permitted],
        part: &'static str,
    ) -> Unsent {
        if permitted
            .iter()
            .any(|value| value.stand_in().text == stand_in.text)
        {
            return Unsent::OtherPlace(part);
        }
        let is_for_signing = self.snapshot.credentials().iter().any(|credential| {
            credential.stand_in.text == stand_in.text
                && self
                    .destination
                    .is_among(&credential.rules().signing_hosts())
        });
        if is_for_signing {
            Unsent::Unsigned
        } else {
            Unsent::OtherHost
        }
    }

    /// Awaits `sending`, and meanwhile logs the request as sent, so that the log delays nothing.
    pub async fn send<T>(&mut self, sending: impl Future<Output = T>) -> T {
        let logging = async {
            tokio::task::yield_now().await;
            self.record(Outcome::Sent);
        };
        let (outcome, ()) = tokio::join!(sending, logging);
        outcome
    }

    /// Logs that the request was refused, or that it failed.
    pub fn fail(&mut self, error: &Error) {
        let authority = self.destination.authority();
        self.gate.tell_of(error, &authority, self.snapshot);

        let host = self.destination.as_rule();
        if let Error::Failed(_) = error {
            debug!("a request failed", host = host, cause = Cause(error));
            self.record(Outcome::Failed);
        } else {
            // The message may quote the request, so the reason is logged where it is found.
            debug!("refused a request", host = host);
            self.record(Outcome::Refused);
        }
    }

    /// Writes an entry, if the request has a key or was refused.
    fn record(&mut self, outcome: Outcome) {
        self.is_logged = true;
        if self.keys.is_empty() && outcome != Outcome::Refused {
            return;
        }

        let mut event = Event::new(TOOL, outcome).with_keys(self.keys.clone());
        event.destination = Some(self.destination.authority());
        // This also runs while a panic unwinds, when a second one would end the process.
        let _ = panic::catch_unwind(AssertUnwindSafe(|| {
            self.gate.tally.record(&event, self.masker())
        }));
    }
}

impl Drop for Usage<'_> {
    fn drop(&mut self) {
        if !self.is_logged {
            self.record(Outcome::Cancelled);
        }
    }
}

/// Returns the part of a stand-in that is the same whether or not a client escapes it.
pub(super) fn without_padding(stand_in: &StandIn) -> &[u8] {
    stand_in.text.trim_end_matches('=').as_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::broker::testing::World;

    #[test]
    fn a_stand_in_without_hosts_is_noticed_beside_others() {
        let world = World::new();
        let snapshot = world.stand_ins.snapshot();
        let admitted = world.admitted("https://shop.test");
        let usage = admitted.begin(&snapshot);
        let escaped = world.stand_in("PADDED_KEY").replace('=', "%3D");
        let with_hosts = format!("{} {escaped}", world.stand_in("MAIL_KEY"));
        let mixed = format!("{with_hosts} {}", world.stand_in("LOOSE_KEY"));

        assert!(!usage.has_stand_in_without_hosts(with_hosts.as_bytes()));
        assert!(usage.has_stand_in_without_hosts(mixed.as_bytes()));
    }

    #[test]
    fn the_reason_for_keeping_a_key_names_what_is_wrong() {
        let world = World::new();
        let snapshot = world.stand_ins.snapshot();

        for (key, url, reason) in [
            ("SHOP_KEY", "https://shop.test", "at this place"),
            ("SHOP_KEY", "https://mail.test", "not one of its hosts"),
            (
                "AWS_SESSION_TOKEN",
                "https://s3.amazonaws.com",
                "that the broker signs",
            ),
        ] {
            let admitted = world.admitted(url);
            let usage = admitted.begin(&snapshot);
            let mut credentials = snapshot.credentials().iter();
            let credential = credentials
                .find(|found| found.rules().key() == key)
                .unwrap();

            let permitted = usage.permitted(Purpose::Send);
            let given = usage
                .why_unsent(&credential.stand_in, &permitted, "path")
                .reason();

            assert!(given.contains(reason), "{key} at {url}: {given}");
        }
    }
}
