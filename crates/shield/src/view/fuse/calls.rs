//! The table of FUSE's calls. Each is handed on and answered.
//!
//! A call from the helper that raises events goes to its pretence, and never to the disk. For a
//! call that is not listed, such as `copy_file_range`, the kernel falls back on those that are.

use std::ffi::{CString, OsStr};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use fuser::{
    AccessFlags, BsdFileFlags, Errno, FileHandle, Filesystem, Forget, INodeNo, IoctlFlags,
    KernelConfig, LockOwner, OpenFlags, Owner, RenameFlags, ReplyAttr, ReplyCreate, ReplyData,
    ReplyDirectoryPlus, ReplyEmpty, ReplyEntry, ReplyIoctl, ReplyLock, ReplyLseek, ReplyOpen,
    ReplyStatfs, ReplyWrite, ReplyXattr, Request, RequestId, TimeOrNow, WriteFlags,
};
use rustix::fs::{Access, FallocateFlags, OFlags, XattrFlags};

use super::locks::{Holder, WantedLock};
use super::turns::Weight::{Heavy, Light};
use super::waiting::Patience;
use super::{Server, replies};
use crate::view::View;
use crate::view::attributes::{AttributeChanges, Effort};
use crate::view::covers::Place;
use crate::view::entries::permitted_type;

/// The receiver of one mount's calls.
pub struct Calls(pub Arc<Server>);

impl Filesystem for Calls {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        self.0.agree_on_features(config)
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        self.0
            .look(Light, |view| replies::usage(reply, view.disk.usage()));
    }

    // Names.

    fn lookup(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        self.0.look(Light, |view| {
            let outcome = if self.0.is_helpers(request) {
                self.0.pretence.look_up(view, parent.0, name)
            } else {
                view.look_up(parent.0, name, Effort::Full)
            };
            replies::lookup(reply, view, outcome);
        });
    }

    fn forget(&self, _: &Request, node: INodeNo, lookups: u64) {
        self.0.look(Light, |view| view.forget(node.0, lookups));
    }

    fn batch_forget(&self, _: &Request, nodes: &[Forget]) {
        self.0.look(Light, |view| {
            for node in nodes {
                view.forget(node.ino().0, node.nlookup());
            }
        });
    }

    fn readlink(&self, _: &Request, node: INodeNo, reply: ReplyData) {
        self.0.look(Light, |view| {
            replies::data(reply, view.read_link(node.0).map(CString::into_bytes));
        });
    }

    fn mknod(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        _: u32,
        _: u32,
        _: Owner,
        reply: ReplyEntry,
    ) {
        self.0.make(request, parent, name, reply, |view, path| {
            view.make_file(path, permitted_type(mode)?, mode)
        });
    }

    fn mkdir(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        _: u32,
        _: Owner,
        reply: ReplyEntry,
    ) {
        self.0.make(request, parent, name, reply, |view, path| {
            view.make_folder(path, mode)
        });
    }

    fn symlink(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        target: &Path,
        _: Owner,
        reply: ReplyEntry,
    ) {
        self.0.make(request, parent, name, reply, |view, path| {
            view.make_symlink(path, target)
        });
    }

    fn link(
        &self,
        request: &Request,
        node: INodeNo,
        parent: INodeNo,
        name: &OsStr,
        reply: ReplyEntry,
    ) {
        self.0.make(request, parent, name, reply, |view, path| {
            view.make_hard_link(node.0, path)
        });
    }

    fn unlink(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.0
            .remove(request, parent, name, reply, View::remove_file);
    }

    fn rmdir(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.0
            .remove(request, parent, name, reply, View::remove_folder);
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
        let flags = rustix::fs::RenameFlags::from_bits_retain(flags.bits());
        self.0.change(|view| {
            let renamed = view.child(parent.0, name).and_then(|from| {
                let to = view.child(new_parent.0, new_name)?;
                view.rename(&from, &to, flags)
            });
            replies::empty(reply, renamed);
        });
    }

    // Attributes.

    fn getattr(&self, request: &Request, node: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        let effort = self.0.effort_for(request);
        self.0.look(Light, |view| {
            replies::attributes(reply, view.attributes(node.0, effort));
        });
    }

    fn setattr(
        &self,
        request: &Request,
        node: INodeNo,
        mode: Option<u32>,
        user: Option<u32>,
        group: Option<u32>,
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
        if self.0.is_helpers(request) {
            return self.getattr(request, node, handle, reply);
        }
        let handle = handle.map(|handle| handle.0);
        let changes = AttributeChanges {
            length,
            mode,
            is_chown: user.is_some() || group.is_some(),
            accessed,
            modified,
        };
        self.0.change(|view| {
            replies::attributes(reply, view.set_attributes(node.0, handle, &changes));
        });
    }

    fn access(&self, _: &Request, node: INodeNo, wanted: AccessFlags, reply: ReplyEmpty) {
        let wanted = Access::from_bits_truncate(wanted.bits() as _);
        self.0.look(Light, |view| {
            replies::empty(reply, view.check_access(node.0, wanted));
        });
    }

    fn getxattr(&self, _: &Request, node: INodeNo, name: &OsStr, room: u32, reply: ReplyXattr) {
        self.0.look(Light, |view| {
            replies::extended(reply, room, view.extended_attribute(node.0, name));
        });
    }

    fn listxattr(&self, _: &Request, node: INodeNo, room: u32, reply: ReplyXattr) {
        self.0.look(Light, |view| {
            replies::extended(reply, room, view.extended_attribute_names(node.0));
        });
    }

    fn setxattr(
        &self,
        _: &Request,
        node: INodeNo,
        name: &OsStr,
        value: &[u8],
        flags: i32,
        _: u32,
        reply: ReplyEmpty,
    ) {
        let flags = XattrFlags::from_bits_retain(flags as _);
        self.0.change(|view| {
            let set = view.set_extended_attribute(node.0, name, value, flags);
            replies::empty(reply, set);
        });
    }

    fn removexattr(&self, _: &Request, node: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.0.change(|view| {
            replies::empty(reply, view.remove_extended_attribute(node.0, name));
        });
    }

    // Open files.

    fn open(&self, request: &Request, node: INodeNo, flags: OpenFlags, _: bool, reply: ReplyOpen) {
        self.0.open(request, node.0, open_flags(flags.0), reply);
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
        self.0.change(|view| {
            let created = self.0.create(view, parent.0, name, open_flags(flags), mode);
            replies::created(reply, created);
        });
    }

    fn tmpfile(
        &self,
        _: &Request,
        parent: INodeNo,
        mode: u32,
        _: u32,
        flags: i32,
        _: bool,
        _: Owner,
        reply: ReplyCreate,
    ) {
        self.0.change(|view| {
            let created = view.create_unnamed(parent.0, open_flags(flags), mode);
            replies::created(reply, created);
        });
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
        self.0.look(Heavy, |view| {
            replies::data(reply, view.read(handle.0, offset, size as usize));
        });
    }

    fn write(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        data: &[u8],
        origin: WriteFlags,
        flags: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        // A page of a mapping goes to its own place, whichever descriptor the kernel sends it by.
        let appends = open_flags(flags.0).contains(OFlags::APPEND)
            && !origin.contains(WriteFlags::FUSE_WRITE_CACHE);
        let place = if appends {
            Place::End
        } else {
            Place::At(offset)
        };
        self.0
            .change(|view| match view.write_at(handle.0, place, data) {
                Ok(()) => reply.written(data.len() as u32),
                Err(error) => reply.error(replies::errno(error)),
            });
    }

    fn fallocate(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        length: u64,
        mode: i32,
        reply: ReplyEmpty,
    ) {
        let flags = FallocateFlags::from_bits_retain(mode as _);
        self.0.change(|view| {
            replies::empty(reply, view.allocate(handle.0, offset, length, flags));
        });
    }

    fn lseek(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: i64,
        whence: i32,
        reply: ReplyLseek,
    ) {
        self.0
            .look(Light, |view| match view.seek(handle.0, offset, whence) {
                Ok(found) => reply.offset(found as i64),
                Err(error) => reply.error(replies::errno(error)),
            });
    }

    // Python asks whether each file that it opens is a terminal.
    fn ioctl(
        &self,
        _: &Request,
        _: INodeNo,
        _: FileHandle,
        _: IoctlFlags,
        _: u32,
        _: &[u8],
        _: u32,
        reply: ReplyIoctl,
    ) {
        self.0.serve(Light, || reply.error(Errno::ENOTTY));
    }

    fn flush(
        &self,
        _: &Request,
        node: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        reply: ReplyEmpty,
    ) {
        let holder = Holder::new(node, owner);
        self.0
            .serve(Light, || self.0.close_descriptor(holder, handle.0, reply));
    }

    fn fsync(&self, _: &Request, _: INodeNo, handle: FileHandle, is_data: bool, reply: ReplyEmpty) {
        self.0
            .serve(Light, || self.0.sync_file(handle.0, is_data, reply));
    }

    fn release(
        &self,
        _: &Request,
        node: INodeNo,
        handle: FileHandle,
        _: OpenFlags,
        _: Option<LockOwner>,
        _: bool,
        reply: ReplyEmpty,
    ) {
        self.0
            .serve(Light, || self.0.close_file(node.0, handle.0, reply));
    }

    // Folders.

    // After this answer, the kernel opens every folder by itself and keeps its list.
    fn opendir(&self, _: &Request, _: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        reply.error(Errno::ENOSYS);
    }

    fn readdirplus(
        &self,
        _: &Request,
        node: INodeNo,
        _: FileHandle,
        position: u64,
        reply: ReplyDirectoryPlus,
    ) {
        self.0.serve(Heavy, || self.0.list(node.0, position, reply));
    }

    fn fsyncdir(&self, _: &Request, node: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        self.0.serve(Light, || self.0.sync_folder(node.0, reply));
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
        process: u32,
        reply: ReplyLock,
    ) {
        let holder = Holder::new(node, owner);
        let wanted = WantedLock {
            kind,
            start,
            end,
            process,
        };
        self.0.serve(Light, || {
            match self.0.lock_in_the_way(holder, handle.0, wanted) {
                Ok(found) => reply.locked(found.start, found.end, found.kind, found.process),
                Err(error) => reply.error(replies::errno(error)),
            }
        });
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
        process: u32,
        may_wait: bool,
        reply: ReplyEmpty,
    ) {
        let holder = Holder::new(node, owner);
        let wanted = WantedLock {
            kind,
            start,
            end,
            process,
        };
        let patience = Patience::of(request, may_wait);
        self.0.serve(Light, || {
            self.0.lock_range(holder, handle.0, wanted, patience, reply)
        });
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
        let holder = Holder::new(node, owner);
        let patience = Patience::of(request, may_wait);
        self.0.serve(Light, || {
            self.0.lock_file(holder, handle.0, kind, patience, reply)
        });
    }

    fn interrupt(&self, _: &Request, request: RequestId) -> Result<(), Errno> {
        self.0.waiting.interrupt(request.0)
    }
}

fn open_flags(flags: i32) -> OFlags {
    OFlags::from_bits_retain(flags as u32)
}
