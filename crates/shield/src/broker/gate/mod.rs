//! Decides what passes the broker and records it, once for all protocols.
//!
//! A protocol gets a connection as an [`Admitted`], and starts a [`Usage`] for each request on it.
//! The usage lists the values that are [`Permitted`] at that host, and reveals them.
//!
//! Security property: the broker reads a value only through a [`Usage`], which needs a permit for
//! the admitted destination, and notes the value's keys for the audit log.

mod telling;
mod usage;

use std::sync::Arc;

use hushgate_connect::upstream::Upstream;
use hushgate_connect::{Destination, Error};
use hushgate_core::HostRule;
use hushgate_inventory::Context;
use hushgate_inventory::audit::Tally;
use hushgate_platform::debug;
use hushgate_redact::stand_in;

use self::telling::Unsent;
pub(super) use self::usage::{Permitted, Usage};
use crate::stand_ins::{Shared, Snapshot};

/// The rules, the values and the audit log of one broker.
pub(super) struct Gate {
    stand_ins: Shared,
    upstream: Upstream,
    tally: Tally,
}

impl Gate {
    /// Makes a gate for the values of `stand_ins`. With `only_hosts`, it admits no others.
    pub fn new(
        stand_ins: Shared,
        context: Context,
        only_hosts: Option<Vec<HostRule>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            stand_ins,
            upstream: Upstream::new(&context, only_hosts),
            tally: Tally::new(context),
        })
    }

    /// Returns the values, under the rules as a person has last set them.
    ///
    /// Each request takes its own, so that a change holds for connections that are already open.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.stand_ins.snapshot()
    }

    /// Returns the way to servers, which checks `--only-hosts` again for each connection.
    pub fn upstream(&self) -> &Upstream {
        &self.upstream
    }

    /// Tells the model of the `error` of a request to `host`, if that is a refusal.
    pub fn tell_of(&self, error: &Error, host: &str, snapshot: &Snapshot) {
        telling::refusal(self.stand_ins.bulletin(), snapshot, host, error);
    }

    /// Decides whether a client may connect to `destination`.
    pub fn admit(self: &Arc<Self>, destination: Destination) -> Result<Admitted, Error> {
        if let Err(error) = self.upstream.check(&destination) {
            debug!(
                "refused a host that is not among --only-hosts",
                host = destination.as_rule()
            );
            return Err(error);
        }
        Ok(Admitted {
            gate: self.clone(),
            destination,
        })
    }
}

/// Proof that the gate has let a client connect to one destination.
pub(super) struct Admitted {
    gate: Arc<Gate>,
    destination: Destination,
}

impl Admitted {
    /// Returns the gate that admitted the connection.
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// Returns where the connection may go.
    pub fn destination(&self) -> &Destination {
        &self.destination
    }

    /// Starts one request on this connection, which may use the values of `snapshot`.
    pub fn begin<'u>(&'u self, snapshot: &'u Snapshot) -> Usage<'u> {
        Usage::new(&self.gate, snapshot, &self.destination)
    }

    /// Tells the model of each stand-in in `text`, which goes to the destination without TLS.
    pub fn tell_of_unencrypted(&self, text: &[u8]) {
        let bulletin = self.gate.stand_ins.bulletin();
        if !bulletin.is_open() || !stand_in::is_in(text) {
            return;
        }
        let snapshot = self.gate.snapshot();
        for (_, key) in telling::stand_ins_in(text, &snapshot) {
            telling::unsent(
                bulletin,
                &snapshot,
                &self.destination,
                key,
                Unsent::Unencrypted,
            );
        }
    }
}

/// Logs why a request is refused, and returns the error that tells the client.
///
/// The reason is a fixed text, so nothing of the request gets into the log.
pub(super) fn refuse(reason: &'static str) -> Error {
    debug!("found a reason to refuse a request", reason = reason);
    Error::Blocked(reason.to_owned())
}

#[cfg(test)]
mod tests;
