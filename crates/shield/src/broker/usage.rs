//! One request's entries in the audit log.
//!
//! Security property: a request that has values in it is logged, however soon the client hangs up.

use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};

use hushgate_connect::destination::Destination;
use hushgate_inventory::audit::{Event, Outcome, Tally};

use crate::stand_ins::Snapshot;

pub struct Usage<'u> {
    pub tally: &'u Tally,
    pub table: &'u Snapshot,
    pub destination: &'u Destination,
    pub keys: BTreeSet<String>,
    pub is_logged: bool,
}

impl Usage<'_> {
    pub fn log(&mut self, outcome: Outcome) {
        self.is_logged = true;
        if !self.keys.is_empty() || outcome == Outcome::Refused {
            let mut event = Event::new("broker", outcome).with_keys(self.keys.clone());
            event.destination = Some(self.destination.authority());
            // This also runs while a panic unwinds, when a second one would end the process.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| {
                self.tally.record(&event, self.table.masker())
            }));
        }
    }

    /// Writes the log while the host works on the request.
    pub async fn logged_while<T>(&mut self, sending: impl Future<Output = T>) -> T {
        let log = async {
            tokio::task::yield_now().await;
            self.log(Outcome::Sent);
        };
        tokio::join!(sending, log).0
    }
}

impl Drop for Usage<'_> {
    fn drop(&mut self) {
        if !self.is_logged {
            self.log(Outcome::Cancelled);
        }
    }
}
