//! Passes signals on to a child, or ignores them on its behalf.

use std::io;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int};

const FORWARDED: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

/// Linux's `SI_KERNEL`, which marks a signal that the terminal sent to the whole job.
const FROM_TERMINAL: c_int = 0x80;

/// Takes the place of the child's id once forwarding has ended.
const NO_CHILD: i32 = 0;

/// Which terminal a child has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Terminal {
    /// It has this process's terminal, if any, and so gets the keyboard's signals by itself.
    Shared,
    /// It has a pseudo-terminal of its own.
    Own,
}

/// Sends a child the signals that this process gets, until it is dropped.
///
/// It works even while this process is blocked in a write.
pub struct Forwarding {
    child_id: Arc<AtomicI32>,
}

impl Forwarding {
    /// Starts to forward signals to `child`.
    ///
    /// The handlers are set only after the spawn, so that the child inherits an ignored signal as
    /// it would without hushgate.
    pub fn start(child: &Child, terminal: Terminal) -> io::Result<Self> {
        let child_id = Arc::new(AtomicI32::new(child.id().cast_signed()));
        for signal in FORWARDED {
            let child_id = child_id.clone();
            // SAFETY: the handler loads an atomic and calls only async-signal-safe functions.
            unsafe {
                signal_hook_registry::register_sigaction(signal, move |info| {
                    forward(signal, info, child_id.load(Ordering::SeqCst), terminal);
                })
            }?;
        }
        Ok(Self { child_id })
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        self.child_id.store(NO_CHILD, Ordering::SeqCst);
    }
}

/// Handles one signal. It may call only async-signal-safe functions.
fn forward(signal: c_int, info: &libc::siginfo_t, child_id: i32, terminal: Terminal) {
    if child_id == NO_CHILD {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        return;
    }
    let child_has_it =
        terminal == Terminal::Shared && info.si_code == FROM_TERMINAL && signal != SIGHUP;
    if !child_has_it {
        // SAFETY: `kill` takes no pointers.
        unsafe { libc::kill(child_id, signal) };
    }
}

/// Makes this process and its children ignore Ctrl-C and Ctrl-\.
///
/// Those are for the command in a sandbox, not for the processes around it.
pub fn ignore_keyboard_signals() {
    for signal in [SIGINT, SIGQUIT] {
        // SAFETY: the disposition is no handler.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

/// Gives Ctrl-C and Ctrl-\ their usual effect again.
pub fn heed_keyboard_signals() {
    for signal in [SIGINT, SIGQUIT] {
        // SAFETY: the disposition is no handler.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}
