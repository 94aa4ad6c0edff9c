//! Limits the time that a hook takes.
//!
//! A client that gives up on a hook sends the unmasked text, so the hook must give up first.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use hushgate_platform::failure::{Failure, attempt};

/// How long a hook works before it gives up, unless its client allows less.
pub const DEADLINE: Duration = Duration::from_secs(30);

/// How much of that time a client may take to send its payload.
pub const PATIENCE: Duration = Duration::from_secs(10);

/// How long `init` tells a client to wait for a hook.
pub const TIMEOUT: Duration = DEADLINE.saturating_mul(2);

/// Runs `work` on a thread of its own, and fails if it panics or takes longer than `limit`.
///
/// Work that is late is left running, because a read from a dead drive cannot be stopped.
pub fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        // No one is waiting for work that is late.
        let _ = sender.send(attempt(work));
    })?;

    match receiver.recv_timeout(limit) {
        Ok(outcome) => outcome,
        Err(_) => Err(Failure::new(
            "the check took too long; a source may be on a drive that does not answer",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_hangs_is_a_failure() {
        let (_keep_open, never) = mpsc::channel::<()>();

        let hung = within(Duration::from_millis(1), move || Ok(never.recv().is_ok()));

        assert!(hung.unwrap_err().to_string().contains("too long"));
    }

    #[test]
    fn work_that_panics_is_a_failure() {
        let panicked = within::<()>(DEADLINE, || panic!());

        assert!(panicked.unwrap_err().to_string().contains("internal error"));
    }
}
