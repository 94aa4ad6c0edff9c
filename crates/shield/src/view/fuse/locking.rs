//! The calls that take or drop locks.
//!
//! A lock is granted only once the kernel has dropped all that has changed outside, so its holder
//! sees what the last one wrote.

use std::fs::File;
use std::io;
use std::sync::Arc;

use fuser::ReplyEmpty;
use rustix::fs::FlockOperation;

use super::locks::{Holder, WantedLock};
use super::waiting::Patience;
use super::{Server, replies};
use crate::view::View;
use crate::view::opening::Opened;
use crate::view::refusal::Refusal;

impl Server {
    /// Returns a file that was just `opened`, unless SQLite has it open outside. Then it closes it.
    pub fn admit(&self, view: &View, node: u64, mut opened: Opened) -> io::Result<Opened> {
        let open = view.open_file(opened.handle)?;
        let mut locks = self.locks();
        // Closing any descriptor of a file ends its process's locks on that.
        opened.reports_closing |= locks.has_any_on(node);
        if view.is_read_only() || !open.is_ordinary() {
            return Ok(opened);
        }

        if let Err(error) = locks.claim(node, &open.opened_as, &open.file) {
            // Nothing has been written, so there is nothing to lose.
            view.open_files().remove(opened.handle);
            view.record_failed_change(&open.opened_as, &Refusal::DatabaseInUse);
            return Err(error);
        }
        Ok(opened)
    }

    /// Returns the lock that keeps `holder` from the `wanted` one, or else one of kind `F_UNLCK`.
    pub fn lock_in_the_way(
        &self,
        holder: Holder,
        handle: u64,
        wanted: WantedLock,
    ) -> io::Result<WantedLock> {
        let file = self.file_to_lock(holder, handle)?;
        self.locks().in_the_way(holder, &file, wanted)
    }

    /// Takes or drops a lock on a range of a file, and answers when that is settled.
    pub fn lock_range(
        self: &Arc<Self>,
        holder: Holder,
        handle: u64,
        wanted: WantedLock,
        patience: Patience,
        reply: ReplyEmpty,
    ) {
        let server = self.clone();
        self.settle(holder, handle, wanted.kind, patience, reply, move |file| {
            server.locks().set(holder, file, wanted)
        });
    }

    /// Takes or drops a lock on a whole file, and answers when that is settled.
    pub fn lock_file(
        self: &Arc<Self>,
        holder: Holder,
        handle: u64,
        kind: i32,
        patience: Patience,
        reply: ReplyEmpty,
    ) {
        let operation = match kind {
            libc::F_RDLCK => FlockOperation::NonBlockingLockShared,
            libc::F_WRLCK => FlockOperation::NonBlockingLockExclusive,
            _ => FlockOperation::Unlock,
        };
        self.settle(holder, handle, kind, patience, reply, move |file| {
            Ok(rustix::fs::flock(file, operation)?)
        });
    }

    /// Makes an `attempt` at a lock of this `kind`, as often as `patience` allows.
    fn settle(
        self: &Arc<Self>,
        holder: Holder,
        handle: u64,
        kind: i32,
        mut patience: Patience,
        reply: ReplyEmpty,
        attempt: impl Fn(&File) -> io::Result<()> + Send + 'static,
    ) {
        let file = match self.file_to_lock(holder, handle) {
            Ok(file) => file,
            Err(error) => return replies::empty(reply, Err(error)),
        };
        if kind == libc::F_UNLCK {
            let saved = self.save_if_source(handle);
            return replies::empty(reply, attempt(&file).and(saved));
        }

        // Another thread may be about to close the file that has the lock.
        if patience == Patience::None && !self.turns.is_alone() {
            patience = Patience::Brief;
        }
        let server = self.clone();
        self.waiting.try_until(
            patience,
            move || attempt(&file),
            move |outcome| match outcome {
                Ok(()) => server.grant(handle, reply),
                Err(error) => replies::empty(reply, Err(error)),
            },
        );
    }

    /// Tells a program that it has a lock on the file which is open as `handle`.
    fn grant(&self, handle: u64, reply: ReplyEmpty) {
        let view = self.shared();
        view.take_in_changes();
        if let Ok(open) = view.open_file(handle) {
            // A source that cannot be shown any more fails at its next read or save.
            let _ = view.refresh_draft(open.node);
            let is_claimed = self.locks().is_claimed(open.node);
            if !is_claimed && view.open_files().has_pages(open.node) {
                view.renew_pages(&open);
            }
        }
        self.notices.then(move || reply.ok());
    }

    /// Returns the holder's own descriptor of the file that is open as `handle`.
    fn file_to_lock(&self, holder: Holder, handle: u64) -> io::Result<Arc<File>> {
        let open = self.shared().open_file(handle)?;
        self.locks().file_of(holder, handle, &open.file)
    }
}
