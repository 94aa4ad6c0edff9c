//! Connects a [`View`] to the kernel, and decides nothing about values.
//!
//! [`calls`] takes each of FUSE's calls, and [`replies`] turns its outcome into an answer. Those
//! that take several steps go through [`serving`] or [`locking`].
//!
//! Calls that only look share the view, and run on as many threads as [`turns`] finds useful. A
//! call that changes something has the view to itself, so nothing comes between its checks and its
//! change.

mod background;
mod calls;
mod locking;
mod locks;
mod replies;
mod serving;
mod turns;
mod waiting;

use std::io;
use std::num::NonZero;
use std::os::fd::OwnedFd;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::thread::{self, JoinHandle};

use fuser::{Config, Session, SessionACL};
use hushgate_platform::debug;

use self::calls::Calls;
use self::locks::Locks;
use self::turns::{Turns, Weight};
use self::waiting::Waiting;
use super::changes::Notices;
use super::echo::{Echoes, Pretence};
use super::{Journal, Terms, View, lock};
use crate::stand_ins::Shared;

/// The fewest threads that a mount has, so that two long calls hold up no third.
const FEWEST_THREADS: usize = 3;
const MOST_THREADS: usize = 8;

/// A mount that nothing serves yet.
pub struct Mounted {
    /// The device from which its calls are read.
    pub device: OwnedFd,
    /// Its top folder, through which events are raised.
    pub root: OwnedFd,
}

/// A view that is being served.
pub struct Served {
    server: Arc<Server>,
    background: [JoinHandle<()>; 2],
}

impl Served {
    /// Saves and closes the files that are still open, once the sandbox has ended.
    ///
    /// The kernel may not have told of the last files being closed yet.
    pub fn finish(self) {
        let server = self.server;
        // A thread that is in the kernel when this process ends could wait there for good.
        let [watching, echoing] = self.background;
        server.echoes.close();
        let _ = echoing.join();
        server.has_ended.store(true, Ordering::SeqCst);
        server.notices.ring();
        let _ = watching.join();
        server.turns.end();

        let mut view = server.exclusive();
        let handles = view.open_files().handles();
        for handle in handles {
            contained(|| {
                if let Err(error) = view.release(handle) {
                    debug!("could not save a file that was left open", cause = error);
                }
            });
        }
        contained(|| view.note_all_waiting());
    }
}

/// Serves a view to a mount, on threads of its own.
pub fn serve(
    mounted: Mounted,
    terms: Terms,
    stand_ins: &Shared,
    journal: &Journal,
) -> io::Result<Served> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let threads = cores.clamp(FEWEST_THREADS, MOST_THREADS);
    let view = View::new(terms, stand_ins, journal)?;
    let server = Arc::new(Server {
        notices: view.notices.clone(),
        echoes: view.echoes.clone(),
        watches_bell: view.watches.bell().try_clone_to_owned()?,
        view: RwLock::new(view),
        turns: Turns::new(mounted.device.try_clone()?, threads),
        locks: Mutex::default(),
        waiting: Waiting::default(),
        pretence: Pretence::default(),
        has_ended: AtomicBool::new(false),
    });

    let mut config = Config::default();
    config.n_threads = Some(threads);
    let calls = Calls(server.clone());
    let session = Session::from_fd(calls, mounted.device, SessionACL::All, config)?;
    server.notices.connect(session.notifier());
    thread::Builder::new().spawn(|| session.run())?;

    let notices = server.notices.clone();
    stand_ins.on_new_values(move || notices.ring());
    Ok(Served {
        background: background::start(&server, mounted.root)?,
        server,
    })
}

/// All that serves one mount.
///
/// Whoever needs both the view and the locks takes the view first.
struct Server {
    view: RwLock<View>,
    turns: Turns,
    locks: Mutex<Locks>,
    waiting: Waiting,
    pretence: Pretence,
    // The view has these three too. They are used while it is not held.
    notices: Arc<Notices>,
    echoes: Arc<Echoes>,
    watches_bell: OwnedFd,
    has_ended: AtomicBool,
}

impl Server {
    /// Serves a `call` that needs more than the view, or less.
    fn serve(&self, weight: Weight, call: impl FnOnce()) {
        self.turns.take(weight, || contained(call));
    }

    /// Serves a `call` that only looks.
    fn look(&self, weight: Weight, call: impl FnOnce(&View)) {
        self.serve(weight, || call(&self.shared()));
    }

    /// Serves a `call` that changes something.
    fn change(&self, call: impl FnOnce(&mut View)) {
        self.serve(Weight::Light, || {
            self.make_change(|view| {
                // Its paths must be those of the present.
                view.take_in_changes();
                call(view);
            });
        });
    }

    /// Makes a `change`, and takes in its events before they wake the watching thread.
    fn make_change(&self, change: impl FnOnce(&mut View)) {
        let mut view = self.exclusive();
        view.watches.mute();
        contained(|| change(&mut view));
        contained(|| view.take_in_changes());
        view.watches.unmute();
    }

    /// Shares the view, even if a call has panicked with it.
    fn shared(&self) -> RwLockReadGuard<'_, View> {
        self.view.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn exclusive(&self) -> RwLockWriteGuard<'_, View> {
        self.view.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn locks(&self) -> MutexGuard<'_, Locks> {
        lock(&self.locks)
    }
}

/// Runs one call, and goes on if that panics.
///
/// The call's reply is then dropped, which answers with an I/O error.
fn contained(call: impl FnOnce()) {
    if panic::catch_unwind(AssertUnwindSafe(call)).is_err() {
        debug!("a call ended in an internal error");
    }
}

/// Runs the rest of a call on a thread of its own. Without one, it too ends in an I/O error.
fn in_background(rest: impl FnOnce() + Send + 'static) {
    if let Err(error) = thread::Builder::new().spawn(rest) {
        debug!("could not start a thread for a call", cause = error);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_ends_only_its_own_call() {
        let state = Mutex::new(0);

        contained(|| {
            let _held = state.lock();
            panic!("in one call");
        });
        contained(|| *lock(&state) += 1);

        assert_eq!(*lock(&state), 1);
    }
}
