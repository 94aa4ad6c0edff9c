//! Lets a call wait for a lock without holding up the others.

use std::collections::HashSet;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fuser::Request;
use rustix::io::Errno;

use super::in_background;
use crate::view::lock;

/// How long a waiting call sleeps before its second attempt. Each further pause is twice as long.
const FIRST_PAUSE: Duration = Duration::from_micros(250);
const LONGEST_PAUSE: Duration = Duration::from_millis(8);

/// What a call does when another has the lock that it wants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// It fails.
    None,
    /// It tries again until its pauses have grown to their longest.
    Brief,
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
    /// Gives `answer` the outcome of `attempt`, which a patient call repeats on another thread.
    pub fn try_until(
        &self,
        patience: Patience,
        attempt: impl Fn() -> io::Result<()> + Send + 'static,
        answer: impl FnOnce(io::Result<()>) + Send + 'static,
    ) {
        let outcome = attempt();
        if patience == Patience::None || !is_taken(&outcome) {
            drop(attempt);
            return answer(outcome);
        }

        if let Patience::UntilInterrupted(request) = patience {
            lock(&self.0).insert(request);
        }
        let waiting = self.clone();
        in_background(move || answer(waiting.repeat(patience, attempt)));
    }

    /// Ends the wait of a request, because its program has got a signal.
    ///
    /// It fails for one that is not waiting, and is then called again until that is answered.
    pub fn interrupt(&self, request: u64) -> Result<(), fuser::Errno> {
        if lock(&self.0).remove(&request) {
            Ok(())
        } else {
            Err(fuser::Errno::EAGAIN)
        }
    }

    /// Repeats `attempt` until the lock is free or `patience` is at its end.
    fn repeat(&self, patience: Patience, attempt: impl Fn() -> io::Result<()>) -> io::Result<()> {
        let mut pause = FIRST_PAUSE;
        loop {
            std::thread::sleep(pause);
            if let Patience::UntilInterrupted(request) = patience
                && !lock(&self.0).contains(&request)
            {
                return Err(Errno::INTR.into());
            }

            let outcome = attempt();
            if !is_taken(&outcome) || (patience == Patience::Brief && pause == LONGEST_PAUSE) {
                if let Patience::UntilInterrupted(request) = patience {
                    lock(&self.0).remove(&request);
                }
                return outcome;
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

/// Returns whether an attempt failed only because another has the lock.
fn is_taken(outcome: &io::Result<()>) -> bool {
    matches!(outcome, Err(error) if error.kind() == io::ErrorKind::WouldBlock)
}
