//! FUSE's calls, each handed to the [`Project`].

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fuser::*;
use hushgate_platform::os;
use rustix::fs::{self, AtFlags, FlockOperation, Mode, OFlags, Timespec, Timestamps};

use super::contents::{Caching, Opened};
use super::disk::alias;
use super::drafts::Closing;
use super::locks::Locks;
use super::{Access, Project};

pub struct Calls {
    project: Arc<Mutex<Project>>,
    locks: Mutex<Locks>,
    is_read_only: bool,
}

/// Runs one call. If that panics, its reply is dropped, which answers with an I/O error, and the view goes on.
pub fn contained(call: impl FnOnce()) {
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(call));
}

pub fn answer(reply: ReplyEmpty, outcome: io::Result<()>) {
    match outcome {
        Ok(()) => reply.ok(),
        Err(error) => reply.error(error.into()),
    }
}

/// Replies with the error, or else goes on with the value.
macro_rules! or_reply {
    ($reply:ident, $outcome:expr) => {
        match $outcome {
            Ok(value) => value,
            Err(error) => return $reply.error(io::Error::from(error).into()),
        }
    };
}

fn flags_for(caching: Caching) -> FopenFlags {
    match caching {
        Caching::Off => FopenFlags::FOPEN_DIRECT_IO,
        Caching::Fresh => FopenFlags::empty(),
        Caching::Kept => FopenFlags::FOPEN_KEEP_CACHE | FopenFlags::FOPEN_NOFLUSH,
    }
}

fn timespec(time: Option<TimeOrNow>) -> Timespec {
    match time {
        Some(TimeOrNow::SpecificTime(time)) => time
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .try_into()
            .unwrap_or_default(),
        Some(TimeOrNow::Now) => Timespec {
            tv_sec: 0,
            tv_nsec: fs::UTIME_NOW,
        },
        None => Timespec {
            tv_sec: 0,
            tv_nsec: fs::UTIME_OMIT,
        },
    }
}

impl Calls {
    pub(super) fn new(project: Project) -> Self {
        let is_read_only = matches!(project.access, Access::ReadOnly { .. });
        Self {
            project: Arc::new(Mutex::new(project)),
            locks: Mutex::default(),
            is_read_only,
        }
    }

    pub(super) fn shared_project(&self) -> Arc<Mutex<Project>> {
        self.project.clone()
    }

    /// A project's file is asked for each time, so that a change made outside shows at once.
    fn lifetime(&self, attributes: &FileAttr) -> Duration {
        Duration::from_secs((self.is_read_only || attributes.kind == FileType::Directory).into())
    }

    fn project(&self) -> MutexGuard<'_, Project> {
        self.project.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn locks(&self) -> MutexGuard<'_, Locks> {
        self.locks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn entry(
        &self,
        parent: INodeNo,
        name: &OsStr,
        reply: ReplyEntry,
        work: impl FnOnce(&mut Project, &Path) -> io::Result<FileAttr>,
    ) {
        let mut project = self.project();
        let attributes = or_reply!(
            reply,
            project
                .child(parent.0, name)
                .and_then(|path| work(&mut project, &path))
        );
        // The permission check that follows would ask for the attributes again.
        reply.entry_with_ttls(
            &Duration::from_secs(1),
            &self.lifetime(&attributes),
            &attributes,
            Generation(0),
        );
    }

    fn remove(&self, parent: INodeNo, name: &OsStr, flags: AtFlags, reply: ReplyEmpty) {
        let mut project = self.project();
        answer(
            reply,
            project
                .child(parent.0, name)
                .and_then(|path| project.remove(&path, flags)),
        );
    }

    fn claim(&self, project: &mut Project, node: u64, handle: u64) -> io::Result<()> {
        let path = project.nodes.path(node)?;
        if self.is_read_only {
            return Ok(());
        }
        let claimed = project
            .open
            .get(&handle)
            .and_then(|open| open.file())
            .map_or(Ok(()), |file| self.locks().claim(node, &path, file));
        claimed.inspect_err(|_| {
            _ = (
                project.release(handle),
                project.refuse(&path, "SQLite has this database open outside the shield"),
            )
        })
    }

    /// `None` for a source, whose locks mean nothing outside.
    fn lock_file(
        &self,
        node: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
    ) -> io::Result<Option<Arc<File>>> {
        self.project()
            .open
            .get(&handle.0)
            .and_then(|open| open.file())
            .map(|file| self.locks().file_of(node.0, owner.0, handle.0, file))
            .transpose()
    }
}

impl Filesystem for Calls {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        let wanted = InitFlags::FUSE_ATOMIC_O_TRUNC
            | InitFlags::FUSE_POSIX_LOCKS
            | InitFlags::FUSE_FLOCK_LOCKS;
        config
            .add_capabilities(wanted)
            .map_err(|_| io::Error::other("this kernel's FUSE is too old"))
    }

    fn interrupt(&self, _: &Request, request: RequestId) -> Result<(), Errno> {
        self.locks().interrupt(request.0);
        Ok(())
    }

    fn lookup(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        contained(|| {
            self.entry(parent, name, reply, Project::look_up);
        });
    }

    fn forget(&self, _: &Request, node: INodeNo, lookups: u64) {
        contained(|| {
            self.project().nodes.forget(node.0, lookups);
        });
    }

    fn getattr(&self, _: &Request, node: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        contained(|| {
            let attributes = or_reply!(reply, self.project().attributes(node.0));
            reply.attr(&self.lifetime(&attributes), &attributes);
        });
    }

    fn setattr(
        &self,
        _: &Request,
        node: INodeNo,
        mode: Option<u32>,
        _: Option<u32>,
        _: Option<u32>,
        size: Option<u64>,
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
        contained(|| {
            let mut project = self.project();
            or_reply!(
                reply,
                size.map_or(Ok(()), |size| project.resize(
                    node.0,
                    handle.map(|handle| handle.0),
                    size
                ))
            );
            if let Ok(path) = project.nodes.path(node.0)
                && (mode.is_some() || accessed.is_some() || modified.is_some())
            {
                let file = or_reply!(
                    reply,
                    project.may_change(&path).and_then(|()| project.disk.file(
                        &path,
                        OFlags::PATH,
                        0
                    ))
                );
                or_reply!(
                    reply,
                    mode.map_or(Ok(()), |mode| std::fs::set_permissions(
                        alias(&file),
                        Permissions::from_mode(mode & 0o777)
                    ))
                );
                let times = Timestamps {
                    last_access: timespec(accessed),
                    last_modification: timespec(modified),
                };
                or_reply!(reply, fs::utimensat(&file, "", &times, AtFlags::EMPTY_PATH));
            }
            let attributes = or_reply!(reply, project.attributes(node.0));
            reply.attr(&self.lifetime(&attributes), &attributes);
        });
    }

    fn readlink(&self, _: &Request, node: INodeNo, reply: ReplyData) {
        contained(|| {
            let project = self.project();
            let link = or_reply!(
                reply,
                project
                    .nodes
                    .path(node.0)
                    .and_then(|path| project.disk.file(&path, OFlags::PATH, 0))
            );
            let target = or_reply!(reply, fs::readlinkat(link, "", Vec::new()));
            reply.data(target.as_bytes());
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
            let kind = fs::FileType::from_raw_mode(mode);
            if ![
                fs::FileType::Fifo,
                fs::FileType::Socket,
                fs::FileType::RegularFile,
            ]
            .contains(&kind)
            {
                return reply.error(Errno::EPERM);
            }
            self.entry(parent, name, reply, |project, path| {
                if kind != fs::FileType::RegularFile {
                    project.may_be_link(path)?;
                }
                project.make(path, |folder, name| {
                    fs::mknodat(folder, name, kind, Mode::from_raw_mode(mode & 0o777), 0)
                })
            });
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
            self.entry(parent, name, reply, |project, path| {
                project.make(path, |folder, name| {
                    fs::mkdirat(folder, name, Mode::from_raw_mode(mode & 0o777))
                })
            });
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
            self.entry(parent, name, reply, |project, path| {
                project.may_be_link(path).and_then(|()| {
                    project.make(path, |folder, name| fs::symlinkat(target, folder, name))
                })
            });
        });
    }

    fn link(&self, _: &Request, node: INodeNo, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        contained(|| {
            self.entry(parent, name, reply, |project, path| {
                project.link(node.0, path)
            });
        });
    }

    fn unlink(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        contained(|| {
            self.remove(parent, name, AtFlags::empty(), reply);
        });
    }

    fn rmdir(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        contained(|| {
            self.remove(parent, name, AtFlags::REMOVEDIR, reply);
        });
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
            let mut project = self.project();
            let (from, to) = (
                or_reply!(reply, project.child(parent.0, name)),
                or_reply!(reply, project.child(new_parent.0, new_name)),
            );
            answer(
                reply,
                project.rename(&from, &to, fs::RenameFlags::from_bits_retain(flags.bits())),
            );
        });
    }

    fn open(&self, _: &Request, node: INodeNo, flags: OpenFlags, _: bool, reply: ReplyOpen) {
        contained(|| {
            let mut project = self.project();
            let Opened { handle, caching } = or_reply!(
                reply,
                project.open(node.0, OFlags::from_bits_retain(flags.0 as u32))
            );
            or_reply!(reply, self.claim(&mut project, node.0, handle));
            reply.opened(FileHandle(handle), flags_for(caching));
        });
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
        contained(|| {
            let mut project = self.project();
            let path = or_reply!(reply, project.child(parent.0, name));
            let (attributes, Opened { handle, caching }) = or_reply!(
                reply,
                project.create(&path, OFlags::from_bits_retain(flags as u32), mode)
            );
            or_reply!(reply, self.claim(&mut project, attributes.ino.0, handle));
            reply.created(
                &Duration::ZERO,
                &attributes,
                Generation(0),
                FileHandle(handle),
                flags_for(caching),
            );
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
        contained(|| {
            let bytes = or_reply!(reply, self.project().read(handle.0, offset, size as usize));
            reply.data(&bytes);
        });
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
        contained(|| {
            or_reply!(reply, self.project().write(handle.0, offset, data));
            reply.written(data.len() as u32);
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
            self.locks().drop_owner(node.0, owner.0);
            answer(reply, self.project().flush(handle.0, Closing::One));
        });
    }

    fn fsync(&self, _: &Request, _: INodeNo, handle: FileHandle, _: bool, reply: ReplyEmpty) {
        contained(|| {
            let mut project = self.project();
            let Some(file) = project.open.get(&handle.0).and_then(|open| open.file()) else {
                return answer(reply, project.flush(handle.0, Closing::One));
            };
            // A slow disk must not hold up every other call.
            let file = or_reply!(reply, file.try_clone());
            let _ = std::thread::Builder::new().spawn(move || answer(reply, file.sync_all()));
        });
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
        contained(|| {
            let mut project = self.project();
            let released = project.release(handle.0);
            owner
                .iter()
                .for_each(|owner| self.locks().drop_owner(node.0, owner.0));
            self.locks().drop_handle(handle.0);
            if !project.open.values().any(|open| open.node == node.0) {
                self.locks().drop_node(node.0);
            }
            answer(reply, released);
        });
    }

    fn opendir(&self, _: &Request, node: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        contained(|| {
            let handle = or_reply!(reply, self.project().list(node.0));
            reply.opened(FileHandle(handle), FopenFlags::empty());
        });
    }

    fn readdir(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        mut reply: ReplyDirectory,
    ) {
        contained(|| {
            let project = self.project();
            let mut entries = project
                .listings
                .get(&handle.0)
                .into_iter()
                .flatten()
                .zip(1..)
                .skip(offset as usize);
            entries
                .any(|((inode, kind, name), next)| reply.add(INodeNo(*inode), next, *kind, name));
            reply.ok();
        });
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
            self.project().listings.remove(&handle.0);
            reply.ok();
        });
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        contained(|| {
            let disk = or_reply!(
                reply,
                self.project()
                    .nodes
                    .path(1)
                    .and_then(|root| Ok(fs::statvfs(root)?))
            );
            reply.statfs(
                disk.f_blocks,
                disk.f_bfree,
                disk.f_bavail,
                disk.f_files,
                disk.f_ffree,
                disk.f_bsize as u32,
                disk.f_namemax as u32,
                disk.f_frsize as u32,
            );
        });
    }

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
        contained(|| {
            let (from, length) = self.locks().range(node.0, start, end);
            let found = or_reply!(
                reply,
                self.lock_file(node, handle, owner).and_then(|file| file
                    .map(|file| os::RangeLock {
                        kind,
                        start: from,
                        length
                    }
                    .conflict(&file))
                    .transpose())
            );
            reply.locked(start, end, found.unwrap_or(libc::F_UNLCK), 0);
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
        _: u32,
        may_wait: bool,
        reply: ReplyEmpty,
    ) {
        contained(|| {
            let Some(file) = or_reply!(reply, self.lock_file(node, handle, owner)) else {
                return reply.ok();
            };
            let (from, length) = self.locks().range(node.0, start, end);
            self.locks()
                .take(request.request_id().0, may_wait, reply, move || {
                    os::RangeLock {
                        kind,
                        start: from,
                        length,
                    }
                    .set(&file)
                });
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
        contained(|| {
            let Some(file) = or_reply!(reply, self.lock_file(node, handle, owner)) else {
                return reply.ok();
            };
            let operation = match kind {
                libc::F_RDLCK => FlockOperation::NonBlockingLockShared,
                libc::F_WRLCK => FlockOperation::NonBlockingLockExclusive,
                _ => FlockOperation::Unlock,
            };
            self.locks()
                .take(request.request_id().0, may_wait, reply, move || {
                    Ok(fs::flock(&file, operation)?)
                });
        });
    }
}

#[test]
fn a_panic_ends_only_its_own_call() {
    let state = Mutex::new(0);
    contained(|| {
        let _held = state.lock();
        panic!("in one call");
    });
    contained(|| *state.lock().unwrap_or_else(PoisonError::into_inner) += 1);
    assert_eq!(*state.lock().unwrap_or_else(PoisonError::into_inner), 1);
}
