//! Connects a [`View`] to the kernel, and decides nothing about values.
//!
//! [`calls`] takes each of FUSE's calls, and [`replies`] turns its outcome into an answer. Only the
//! calls that open, close and lock files need more than the view, and go through [`locking`].

mod calls;
mod locking;
mod locks;
mod replies;
mod waiting;

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use fuser::{Config, FileHandle, INodeNo, RenameFlags, ReplyEmpty, Session, SessionACL};
use hushgate_platform::debug;

use self::locks::Locks;
use self::replies::Lifetimes;
use self::waiting::Waiting;
use super::drafts::Closing;
use super::{Journal, Terms, View};
use crate::stand_ins::Shared;

/// A view that a thread is serving.
pub struct Served(Arc<Mutex<View>>);

impl Served {
    /// Saves and closes the files that are still open, once the sandbox has ended.
    ///
    /// The kernel may not have told of the last files being closed yet.
    pub fn finish(self) {
        let mut view = lock(&self.0);
        let handles: Vec<u64> = view.open_files.keys().copied().collect();

        for handle in handles {
            contained(|| {
                if let Err(error) = view.release(handle) {
                    debug!("could not save a file that was left open", cause = error);
                }
            });
        }
    }
}

/// Serves a view on a thread of its own, to the mount that `device` belongs to.
pub fn serve(
    device: OwnedFd,
    terms: Terms,
    stand_ins: &Shared,
    journal: &Journal,
) -> io::Result<Served> {
    let view = View::new(terms, stand_ins, journal)?;
    let server = Server {
        lifetimes: Lifetimes::of(&view.access),
        view: Arc::new(Mutex::new(view)),
        locks: Mutex::default(),
        waiting: Waiting::default(),
    };
    let served = Served(server.view.clone());

    let session = Session::from_fd(server, device, SessionACL::All, Config::default())?;
    std::thread::Builder::new().spawn(|| session.run())?;
    Ok(served)
}

/// The receiver of one mount's calls.
///
/// Whoever needs both the view and the locks takes the view first.
struct Server {
    view: Arc<Mutex<View>>,
    locks: Mutex<Locks>,
    waiting: Waiting,
    lifetimes: Lifetimes,
}

impl Server {
    fn view(&self) -> MutexGuard<'_, View> {
        lock(&self.view)
    }

    fn locks(&self) -> MutexGuard<'_, Locks> {
        lock(&self.locks)
    }

    /// Runs `work` on the path of `name` in the folder `parent`.
    fn at<T>(
        &self,
        parent: INodeNo,
        name: &OsStr,
        work: impl FnOnce(&mut View, &Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut view = self.view();
        let path = view.child(parent.0, name)?;
        work(&mut view, &path)
    }

    /// Renames `name` in the folder `parent` to `new_name` in the folder `new_parent`.
    fn rename_entry(
        &self,
        parent: INodeNo,
        name: &OsStr,
        new_parent: INodeNo,
        new_name: &OsStr,
        flags: RenameFlags,
    ) -> io::Result<()> {
        let mut view = self.view();
        let from = view.child(parent.0, name)?;
        let to = view.child(new_parent.0, new_name)?;
        view.rename(
            &from,
            &to,
            rustix::fs::RenameFlags::from_bits_retain(flags.bits()),
        )
    }

    /// Answers once an open file is on the disk. For a source, that means saving it.
    fn sync(&self, handle: FileHandle, reply: ReplyEmpty) {
        let mut view = self.view();
        let Some(file) = view.real_file(handle.0) else {
            return replies::empty(reply, view.flush(handle.0, Closing::One));
        };

        match file.try_clone() {
            // A slow disk must not hold up every other call.
            Ok(file) => in_background(move || replies::empty(reply, file.sync_all())),
            Err(error) => replies::empty(reply, Err(error)),
        }
    }
}

/// Locks `mutex`, even if a call has panicked with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
    if let Err(error) = std::thread::Builder::new().spawn(rest) {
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
