//! The table of FUSE's calls. Each is handed on, [`contained`], and answered.
//!
//! A call that is not listed, such as one for extended attributes, is not supported.

use std::ffi::{CString, OsStr};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use fuser::{
    BsdFileFlags, Errno, FileHandle, Filesystem, FopenFlags, INodeNo, InitFlags, KernelConfig,
    LockOwner, OpenFlags, Owner, RenameFlags, ReplyAttr, ReplyCreate, ReplyData, ReplyDirectory,
    ReplyEmpty, ReplyEntry, ReplyLock, ReplyOpen, ReplyStatfs, ReplyWrite, Request, RequestId,
    TimeOrNow, WriteFlags,
};
use rustix::fs::OFlags;

use super::locks::{Holder, WantedLock};
use super::waiting::Patience;
use super::{Server, contained, replies};
use crate::view::View;
use crate::view::attributes::AttributeChanges;
use crate::view::entries::permitted_type;

impl Filesystem for Server {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        let wanted = InitFlags::FUSE_ATOMIC_O_TRUNC
            | InitFlags::FUSE_POSIX_LOCKS
            | InitFlags::FUSE_FLOCK_LOCKS;
        config
            .add_capabilities(wanted)
            .map_err(|_| io::Error::other("this kernel's FUSE is too old"))
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        contained(|| replies::usage(reply, self.view().disk.usage()));
    }

    // Names and attributes.

    fn lookup(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        contained(|| {
            self.lifetimes
                .entry(reply, self.at(parent, name, View::look_up))
        });
    }

    fn forget(&self, _: &Request, node: INodeNo, lookups: u64) {
        contained(|| self.view().nodes.forget(node.0, lookups));
    }

    fn getattr(&self, _: &Request, node: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        contained(|| {
            self.lifetimes
                .attributes(reply, self.view().attributes(node.0))
        });
    }

    fn setattr(
        &self,
        _: &Request,
        node: INodeNo,
        mode: Option<u32>,
        _user: Option<u32>,
        _group: Option<u32>,
        length: Option<u64>,
        accessed: Option<TimeOrNow>,
        modified: Option<TimeOrNow>,
        _: Option<SystemTime>,
        handle: Option<FileHandle>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<BsdFileFlags>,
        _: bool,
        reply: ReplyAttr,
    ) {
        let handle = handle.map(|handle| handle.0);
        let changes = AttributeChanges {
            length,
            mode,
            accessed,
            modified,
        };
        contained(|| {
            let changed = self.view().set_attributes(node.0, handle, &changes);
            self.lifetimes.attributes(reply, changed);
        });
    }

    fn readlink(&self, _: &Request, node: INodeNo, reply: ReplyData) {
        contained(|| {
            replies::data(
                reply,
                self.view().read_link(node.0).map(CString::into_bytes),
            )
        });
    }

    fn mknod(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        _: u32,
        _: u32,
        _: Owner,
        reply: ReplyEntry,
    ) {
        contained(|| {
            let made = permitted_type(mode).and_then(|file_type| {
                self.at(parent, name, |view, path| {
                    view.make_file(path, file_type, mode)
                })
            });
            self.lifetimes.entry(reply, made);
        });
    }

    fn mkdir(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        _: u32,
        _: Owner,
        reply: ReplyEntry,
    ) {
        contained(|| {
            let made = self.at(parent, name, |view, path| view.make_folder(path, mode));
            self.lifetimes.entry(reply, made);
        });
    }

    fn symlink(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        target: &Path,
        _: Owner,
        reply: ReplyEntry,
    ) {
        contained(|| {
            let made = self.at(parent, name, |view, path| view.make_symlink(path, target));
            self.lifetimes.entry(reply, made);
        });
    }

    fn link(&self, _: &Request, node: INodeNo, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        contained(|| {
            let made = self.at(parent, name, |view, path| view.make_hard_link(node.0, path));
            self.lifetimes.entry(reply, made);
        });
    }

    fn unlink(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        contained(|| replies::empty(reply, self.at(parent, name, View::remove_file)));
    }

    fn rmdir(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        contained(|| replies::empty(reply, self.at(parent, name, View::remove_folder)));
    }

    fn rename(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        new_parent: INodeNo,
        new_name: &OsStr,
        flags: RenameFlags,
        _: Option<Owner>,
        reply: ReplyEmpty,
    ) {
        contained(|| {
            let renamed = self.rename_entry(parent, name, new_parent, new_name, flags);
            replies::empty(reply, renamed);
        });
    }

    // Open files.

    fn open(&self, _: &Request, node: INodeNo, flags: OpenFlags, _: bool, reply: ReplyOpen) {
        let flags = OFlags::from_bits_retain(flags.0 as u32);
        contained(|| replies::opened(reply, self.open_file(node.0, flags)));
    }

    fn create(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        _: u32,
        flags: i32,
        _: bool,
        _: Owner,
        reply: ReplyCreate,
    ) {
        let flags = OFlags::from_bits_retain(flags as u32);
        contained(|| replies::created(reply, self.create_file(parent.0, name, flags, mode)));
    }

    fn read(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        contained(|| replies::data(reply, self.view().read(handle.0, offset, size as usize)));
    }

    fn write(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        data: &[u8],
        _: WriteFlags,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        contained(|| match self.view().write(handle.0, offset, data) {
            Ok(()) => reply.written(data.len() as u32),
            Err(error) => reply.error(replies::errno(error)),
        });
    }

    fn flush(
        &self,
        _: &Request,
        node: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        reply: ReplyEmpty,
    ) {
        contained(|| {
            replies::empty(
                reply,
                self.close_descriptor(Holder::new(node, owner), handle),
            )
        });
    }

    fn fsync(&self, _: &Request, _: INodeNo, handle: FileHandle, _: bool, reply: ReplyEmpty) {
        contained(|| self.sync(handle, reply));
    }

    fn release(
        &self,
        _: &Request,
        node: INodeNo,
        handle: FileHandle,
        _: OpenFlags,
        owner: Option<LockOwner>,
        _: bool,
        reply: ReplyEmpty,
    ) {
        contained(|| replies::empty(reply, self.close_file(node, handle, owner)));
    }

    // Open folders.

    fn opendir(&self, _: &Request, node: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        contained(|| match self.view().open_folder(node.0) {
            Ok(handle) => reply.opened(FileHandle(handle), FopenFlags::empty()),
            Err(error) => reply.error(replies::errno(error)),
        });
    }

    fn readdir(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        reply: ReplyDirectory,
    ) {
        contained(|| replies::listing(reply, self.view().listing(handle.0), offset));
    }

    fn releasedir(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        _: OpenFlags,
        reply: ReplyEmpty,
    ) {
        contained(|| {
            self.view().close_folder(handle.0);
            reply.ok();
        });
    }

    // Locks.

    fn getlk(
        &self,
        _: &Request,
        node: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        start: u64,
        end: u64,
        kind: i32,
        _: u32,
        reply: ReplyLock,
    ) {
        let wanted = WantedLock { kind, start, end };
        contained(
            || match self.lock_in_the_way(Holder::new(node, owner), handle, wanted) {
                Ok(kind) => reply.locked(start, end, kind, 0),
                Err(error) => reply.error(replies::errno(error)),
            },
        );
    }

    fn setlk(
        &self,
        request: &Request,
        node: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        start: u64,
        end: u64,
        kind: i32,
        _: u32,
        may_wait: bool,
        reply: ReplyEmpty,
    ) {
        let wanted = WantedLock { kind, start, end };
        let patience = Patience::of(request, may_wait);
        contained(|| self.lock_range(Holder::new(node, owner), handle, wanted, patience, reply));
    }

    fn flock(
        &self,
        request: &Request,
        node: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        kind: i32,
        _: u32,
        may_wait: bool,
        reply: ReplyEmpty,
    ) {
        let patience = Patience::of(request, may_wait);
        contained(|| self.lock_file(Holder::new(node, owner), handle, kind, patience, reply));
    }

    fn interrupt(&self, _: &Request, request: RequestId) -> Result<(), Errno> {
        self.waiting.interrupt(request.0);
        Ok(())
    }
}
