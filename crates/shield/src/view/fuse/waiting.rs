//! Lets a call wait for a lock without holding up the others.

use std::collections::HashSet;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fuser::{ReplyEmpty, Request};
use rustix::io::Errno;

use super::{in_background, lock, replies};

/// How long a waiting call sleeps between attempts.
const PAUSE: Duration = Duration::from_millis(10);

/// What a call does when another has the lock that it wants.
#[derive(Clone, Copy)]
pub enum Patience {
    /// It fails.
    None,
    /// It waits, until the request with this number is interrupted.
    UntilInterrupted(u64),
}

impl Patience {
    /// Returns the patience of a `request`, from the kernel's flag for it.
    pub fn of(request: &Request, may_wait: bool) -> Self {
        if may_wait {
            Self::UntilInterrupted(request.request_id().0)
        } else {
            Self::None
        }
    }
}

/// The requests that are waiting for a lock. Its clones share them.
#[derive(Clone, Default)]
pub struct Waiting(Arc<Mutex<HashSet<u64>>>);

impl Waiting {
    /// Answers with the outcome of `attempt`, which a patient call repeats on a thread of its own.
    pub fn answer(
        &self,
        patience: Patience,
        reply: ReplyEmpty,
        attempt: impl Fn() -> io::Result<()> + Send + 'static,
    ) {
        let outcome = attempt();
        match patience {
            Patience::UntilInterrupted(request) if is_taken(&outcome) => {
                lock(&self.0).insert(request);
                let waiting = self.clone();
                in_background(move || replies::empty(reply, waiting.repeat(request, &attempt)));
            }
            _ => replies::empty(reply, outcome),
        }
    }

    /// Ends the wait of a request, because its program has got a signal.
    pub fn interrupt(&self, request: u64) {
        lock(&self.0).remove(&request);
    }

    /// Repeats `attempt` until the lock is free or the request is interrupted.
    fn repeat(&self, request: u64, attempt: &impl Fn() -> io::Result<()>) -> io::Result<()> {
        loop {
            std::thread::sleep(PAUSE);
            if !lock(&self.0).contains(&request) {
                return Err(Errno::INTR.into());
            }

            let outcome = attempt();
            if !is_taken(&outcome) {
                lock(&self.0).remove(&request);
                return outcome;
            }
        }
    }
}

/// Returns whether an attempt failed only because another has the lock.
fn is_taken(outcome: &io::Result<()>) -> bool {
    matches!(outcome, Err(error) if error.kind() == io::ErrorKind::WouldBlock)
}
