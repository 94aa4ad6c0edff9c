//! The calls that take more than one step of the view, apart from those that lock.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use fuser::{
    INodeNo, InitFlags, KernelConfig, ReplyDirectoryPlus, ReplyEmpty, ReplyEntry, ReplyOpen,
    Request,
};
use rustix::fs::OFlags;

use super::locks::Holder;
use super::turns::Weight;
use super::{Server, in_background, replies};
use crate::view::View;
use crate::view::attributes::Effort;
use crate::view::changes::Notice;
use crate::view::drafts::Closing;
use crate::view::lookup::Entry;
use crate::view::opening::{Created, Opened, is_writing};
use crate::view::pages::Caching;

/// What every kernel that can run the shield has.
const NEEDED: InitFlags = InitFlags::FUSE_ATOMIC_O_TRUNC
    .union(InitFlags::FUSE_POSIX_LOCKS)
    .union(InitFlags::FUSE_FLOCK_LOCKS)
    .union(InitFlags::FUSE_AUTO_INVAL_DATA)
    .union(InitFlags::FUSE_DO_READDIRPLUS)
    .union(InitFlags::FUSE_PARALLEL_DIROPS)
    .union(InitFlags::FUSE_CACHE_SYMLINKS)
    .union(InitFlags::FUSE_NO_OPENDIR_SUPPORT)
    // Without this, the kernel asks for an extended attribute before each write.
    .union(InitFlags::FUSE_HANDLE_KILLPRIV_V2);

/// How many closes and reads ahead the kernel may send without waiting for their answers.
const MOST_IN_BACKGROUND: u16 = 64;

/// The handle of a file that the helper has open, which stands for none.
const NO_HANDLE: u64 = 0;

impl Server {
    /// Asks the kernel for what the view needs, and for what it can use.
    pub fn agree_on_features(&self, config: &mut KernelConfig) -> io::Result<()> {
        config
            .add_capabilities(NEEDED)
            .map_err(|_| io::Error::other("this kernel's FUSE is too old"))?;
        let mapping = config.add_capabilities(InitFlags::FUSE_DIRECT_IO_ALLOW_MMAP);
        self.exclusive().can_map_uncached = mapping.is_ok();
        let _ = config.set_max_background(MOST_IN_BACKGROUND);
        Ok(())
    }

    /// Tells whether a `request` comes from the helper that raises events.
    pub fn is_helpers(&self, request: &Request) -> bool {
        self.pretence.is_helper(request.pid())
    }

    /// Returns how much work a description for a `request` is worth.
    pub fn effort_for(&self, request: &Request) -> Effort {
        if self.is_helpers(request) {
            Effort::Least
        } else {
            Effort::Full
        }
    }

    /// Serves a call that has `make` give something the `name` in the folder `parent`.
    pub fn make(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        reply: ReplyEntry,
        make: impl FnOnce(&mut View, &Path) -> io::Result<Entry>,
    ) {
        if self.is_helpers(request) {
            return self.look(Weight::Light, |view| {
                replies::entry(reply, self.pretence.make(view, parent.0, name));
            });
        }
        self.change(|view| {
            let path = view.child(parent.0, name);
            replies::entry(reply, path.and_then(|path| make(view, &path)));
        });
    }

    /// Serves a call that has `remove` take the `name` from the folder `parent`.
    pub fn remove(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        reply: ReplyEmpty,
        remove: fn(&mut View, &Path) -> io::Result<()>,
    ) {
        if self.is_helpers(request) {
            return self.serve(Weight::Light, || {
                replies::empty(reply, self.pretence.remove());
            });
        }
        self.change(|view| {
            let path = view.child(parent.0, name);
            replies::empty(reply, path.and_then(|path| remove(view, &path)));
        });
    }

    /// Serves a call that opens the file of a node.
    pub fn open(&self, request: &Request, node: u64, flags: OFlags, reply: ReplyOpen) {
        if self.is_helpers(request) {
            let nothing = Opened {
                handle: NO_HANDLE,
                caching: Caching::Kept,
                reports_closing: false,
            };
            return self.serve(Weight::Light, || replies::opened(reply, Ok(nothing)));
        }

        if !is_writing(flags) {
            return self.look(Weight::Light, |view| {
                view.take_in_changes();
                let opened = view.open_to_read(node);
                let opened = opened.and_then(|opened| self.admit(view, node, opened));
                // Opening a source may have taught new values.
                view.take_in_values();
                self.notices.then(move || replies::opened(reply, opened));
            });
        }
        self.change(|view| {
            let opened = view.open(node, flags);
            let opened = opened.and_then(|opened| self.admit(view, node, opened));
            // The kernel holds the file's lock while it is emptied.
            if flags.contains(OFlags::TRUNC) {
                replies::opened(reply, opened);
            } else {
                self.notices.then(move || replies::opened(reply, opened));
            }
        });
    }

    /// Makes and opens the file `name` in the folder `parent`.
    pub fn create(
        &self,
        view: &mut View,
        parent: u64,
        name: &OsStr,
        flags: OFlags,
        mode: u32,
    ) -> io::Result<Created> {
        let path = view.child(parent, name)?;
        let Created { entry, opened } = view.create(&path, flags, mode)?;
        let opened = self.admit(view, entry.node, opened);
        view.created(entry, opened)
    }

    /// Closes one descriptor of an open file, which ends its holder's locks on that file.
    pub fn close_descriptor(&self, holder: Holder, handle: u64, reply: ReplyEmpty) {
        let saved = self.save_if_source(handle);
        self.locks().drop_holder(holder);
        replies::empty(reply, saved);
    }

    /// Closes an open file for the last time. No program waits for the answer.
    pub fn close_file(&self, node: u64, handle: u64, reply: ReplyEmpty) {
        reply.ok();
        let open = self.shared().open_file(handle);
        if open.is_ok_and(|open| open.is_writing) {
            // A refusal is in the journal.
            self.make_change(|view| drop(view.release(handle)));
        }

        let view = self.shared();
        view.open_files().remove(handle);
        let mut locks = self.locks();
        locks.drop_handle(handle);
        if !view.open_files().is_open(node) {
            locks.drop_node(node);
        }
    }

    /// Saves what was written through `handle`, if that is to a source.
    pub fn save_if_source(&self, handle: u64) -> io::Result<()> {
        let open = self.shared().open_file(handle);
        let mut saved = Ok(());
        if open.is_ok_and(|open| open.collects_writes()) {
            saved = Err(rustix::io::Errno::IO.into());
            self.make_change(|view| saved = view.flush(handle, Closing::One));
        }
        saved
    }

    /// Answers once an open file, or only its data, is on the disk. A source is saved for that.
    pub fn sync_file(&self, handle: u64, is_only_data: bool, reply: ReplyEmpty) {
        let open = self.shared().open_file(handle);
        match open {
            Ok(open) if open.is_ordinary() => sync(open.file, is_only_data, reply),
            _ => replies::empty(reply, self.save_if_source(handle)),
        }
    }

    /// Answers once the names in the folder of a node are on the disk.
    pub fn sync_folder(&self, node: u64, reply: ReplyEmpty) {
        match self.shared().folder_to_sync(node) {
            Ok(folder) => sync(folder, false, reply),
            Err(error) => replies::empty(reply, Err(error)),
        }
    }

    /// Answers with as many entries of a node's folder as fit, from `position` on.
    pub fn list(&self, node: u64, position: u64, mut reply: ReplyDirectoryPlus) {
        let view = self.shared();
        let listed = view.list(node, position, |listed, entry| {
            replies::add_listed(&mut reply, &view, listed, entry)
        });
        let is_watched = view.is_watched(node);
        drop(view);

        // The kernel keeps every list, so it must lose that of a folder which is not watched.
        if !is_watched {
            self.notices.deliver(&Notice::Pages(node));
        }
        match listed {
            Ok(()) => reply.ok(),
            Err(error) => reply.error(replies::errno(error)),
        }
    }
}

/// Syncs `file` on a thread of its own, since a slow disk must not hold up every other call.
fn sync(file: Arc<File>, is_only_data: bool, reply: ReplyEmpty) {
    in_background(move || {
        let synced = if is_only_data {
            file.sync_data()
        } else {
            file.sync_all()
        };
        replies::empty(reply, synced);
    });
}
