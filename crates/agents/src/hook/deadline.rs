//! A client that gives up on a hook sends the unmasked text, so the hook must give up first.

use std::sync::mpsc;
use std::time::Duration;

use hushgate_core::OnError;
use hushgate_inventory::audit::{Event, Outcome};
use hushgate_inventory::{Context, config};
use hushgate_platform::failure::{Failure, attempt};

pub const DEADLINE: Duration = Duration::from_secs(30);
/// How much of that a client may take to send its payload.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// What `init` gives the hooks.
pub const TIMEOUT: Duration = DEADLINE.saturating_mul(2);

pub fn within<T: Send + 'static>(
    deadline: Duration,
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(attempt(work))))?;
    let late = |_| {
        Failure::new("the check took too long; a source may be on a drive that does not answer")
    };
    receiver.recv_timeout(deadline).map_err(late)?
}

/// Logs that `what` failed, and returns what the config says to do. Whatever stalled the work may stall this too.
pub fn on_error(context: Context, what: &str) -> OnError {
    let mut event = Event::new(what, Outcome::Withheld);
    let decide = move || {
        let on_error = config::on_error(&context);
        if on_error == OnError::Pass {
            event.outcome = Outcome::Failed;
        }
        event.record(&context, &hushgate_redact::Builder::default().build());
        Ok(on_error)
    };
    within(Duration::from_secs(2), decide).unwrap_or_default()
}

#[test]
fn work_that_hangs_or_panics_is_a_failure() {
    let (_keep_open, never) = mpsc::channel::<()>();
    let hung = within(Duration::from_millis(1), move || Ok(never.recv().is_ok()));
    assert!(hung.unwrap_err().to_string().contains("too long"));
    assert!(
        within::<()>(DEADLINE, || panic!())
            .unwrap_err()
            .to_string()
            .contains("internal error")
    );
}
