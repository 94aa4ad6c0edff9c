//! The calls that take or drop locks, which include those that open and close a file.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::sync::Arc;

use fuser::{FileHandle, INodeNo, LockOwner, ReplyEmpty};
use rustix::fs::{FlockOperation, OFlags};

use super::locks::{Holder, WantedLock};
use super::waiting::Patience;
use super::{Server, replies};
use crate::view::View;
use crate::view::drafts::Closing;
use crate::view::open_files::{Created, Opened};
use crate::view::refusal::Refusal;

impl Server {
    /// Opens the file of a node.
    pub fn open_file(&self, node: u64, flags: OFlags) -> io::Result<Opened> {
        let mut view = self.view();
        let opened = view.open(node, flags)?;
        self.claim_if_database(&mut view, node, opened.handle)?;
        Ok(opened)
    }

    /// Makes and opens the file `name` in the folder `parent`.
    pub fn create_file(
        &self,
        parent: u64,
        name: &OsStr,
        flags: OFlags,
        mode: u32,
    ) -> io::Result<Created> {
        let mut view = self.view();
        let path = view.child(parent, name)?;
        let created = view.create(&path, flags, mode)?;
        self.claim_if_database(&mut view, created.attributes.ino.0, created.opened.handle)?;
        Ok(created)
    }

    /// Closes one descriptor of an open file, which ends its holder's locks on that file.
    pub fn close_descriptor(&self, holder: Holder, handle: FileHandle) -> io::Result<()> {
        self.locks().drop_holder(holder);
        self.view().flush(handle.0, Closing::One)
    }

    /// Closes an open file for the last time.
    pub fn close_file(
        &self,
        node: INodeNo,
        handle: FileHandle,
        owner: Option<LockOwner>,
    ) -> io::Result<()> {
        let mut view = self.view();
        let saved = view.release(handle.0);

        let mut locks = self.locks();
        if let Some(owner) = owner {
            locks.drop_holder(Holder::new(node, owner));
        }
        locks.drop_handle(handle.0);
        if !view.is_open(node.0) {
            locks.drop_node(node.0);
        }
        saved
    }

    /// Returns the kind of lock that keeps `holder` from the `wanted` one, or else `F_UNLCK`.
    pub fn lock_in_the_way(
        &self,
        holder: Holder,
        handle: FileHandle,
        wanted: WantedLock,
    ) -> io::Result<i32> {
        let Some(file) = self.file_to_lock(holder, handle)? else {
            return Ok(libc::F_UNLCK);
        };
        let real = self.locks().on_disk(holder, wanted);
        real.conflict(&file)
    }

    /// Takes or drops a lock on a range of a file, and answers when that is settled.
    pub fn lock_range(
        &self,
        holder: Holder,
        handle: FileHandle,
        wanted: WantedLock,
        patience: Patience,
        reply: ReplyEmpty,
    ) {
        let real = self.locks().on_disk(holder, wanted);
        self.settle(holder, handle, patience, reply, move |file| real.set(file));
    }

    /// Takes or drops a lock on a whole file, and answers when that is settled.
    pub fn lock_file(
        &self,
        holder: Holder,
        handle: FileHandle,
        kind: i32,
        patience: Patience,
        reply: ReplyEmpty,
    ) {
        let operation = match kind {
            libc::F_RDLCK => FlockOperation::NonBlockingLockShared,
            libc::F_WRLCK => FlockOperation::NonBlockingLockExclusive,
            _ => FlockOperation::Unlock,
        };
        self.settle(holder, handle, patience, reply, move |file| {
            Ok(rustix::fs::flock(file, operation)?)
        });
    }

    /// Makes an `attempt` at a lock on the holder's own descriptor, as often as `patience` allows.
    fn settle(
        &self,
        holder: Holder,
        handle: FileHandle,
        patience: Patience,
        reply: ReplyEmpty,
        attempt: impl Fn(&File) -> io::Result<()> + Send + 'static,
    ) {
        match self.file_to_lock(holder, handle) {
            Ok(Some(file)) => self.waiting.answer(patience, reply, move || attempt(&file)),
            Ok(None) => reply.ok(),
            Err(error) => replies::empty(reply, Err(error)),
        }
    }

    /// Returns the holder's own descriptor. A source has none, as its locks mean nothing outside.
    fn file_to_lock(&self, holder: Holder, handle: FileHandle) -> io::Result<Option<Arc<File>>> {
        let view = self.view();
        let Some(file) = view.real_file(handle.0) else {
            return Ok(None);
        };
        Ok(Some(self.locks().file_of(holder, handle.0, file)?))
    }

    /// Claims a file that was just opened, if SQLite shares memory through it, or else closes it.
    fn claim_if_database(&self, view: &mut View, node: u64, handle: u64) -> io::Result<()> {
        let path = view.nodes.path(node)?;
        if view.is_read_only() {
            return Ok(());
        }
        let Some(file) = view.real_file(handle) else {
            return Ok(());
        };

        let claimed = self.locks().claim(node, &path, file);
        if claimed.is_err() {
            // Nothing has been written, so there is nothing to lose.
            let _ = view.release(handle);
            view.record_failed_change(&path, &Refusal::DatabaseInUse);
        }
        claimed
    }
}
