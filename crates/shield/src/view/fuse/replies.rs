//! Answers the kernel with the outcome of a call, and tells it how long that stays true.

use std::io;
use std::time::Duration;

use fuser::{
    Errno, FileAttr, FileHandle, FileType, FopenFlags, Generation, INodeNo, ReplyAttr, ReplyCreate,
    ReplyData, ReplyDirectory, ReplyEmpty, ReplyEntry, ReplyOpen, ReplyStatfs,
};
use hushgate_platform::debug;
use rustix::fs::StatVfs;

use crate::view::Access;
use crate::view::lookup::ListedName;
use crate::view::open_files::{Caching, Created, Opened};

/// How long the kernel may rely on an answer that it is allowed to remember.
const SHORT_WHILE: Duration = Duration::from_secs(1);

/// Tells how long the kernel may remember what it learns of a view's names.
#[derive(Clone, Copy)]
pub struct Lifetimes {
    /// The lifetime for anything but a folder.
    of_files: Duration,
}

impl Lifetimes {
    /// Returns the lifetimes for a view with this `access`.
    pub fn of(access: &Access) -> Self {
        let of_files = match access {
            Access::ReadOnly { .. } => SHORT_WHILE,
            // A project's file is asked for each time, so that a change made outside shows at once.
            Access::ReadWrite => Duration::ZERO,
        };
        Self { of_files }
    }

    /// Answers a call that finds or makes a name.
    pub fn entry(self, reply: ReplyEntry, outcome: io::Result<FileAttr>) {
        match outcome {
            // The attributes last a while, or the permission check that follows would ask again.
            Ok(found) => {
                reply.entry_with_ttls(&SHORT_WHILE, &self.of_one(&found), &found, Generation(0))
            }
            Err(error) => reply.error(errno(error)),
        }
    }

    /// Answers a call that reads or sets attributes.
    pub fn attributes(self, reply: ReplyAttr, outcome: io::Result<FileAttr>) {
        match outcome {
            Ok(found) => reply.attr(&self.of_one(&found), &found),
            Err(error) => reply.error(errno(error)),
        }
    }

    fn of_one(self, found: &FileAttr) -> Duration {
        match found.kind {
            FileType::Directory => SHORT_WHILE,
            _ => self.of_files,
        }
    }
}

/// Returns the number of `error`, which is all that the agent learns of it.
pub fn errno(error: io::Error) -> Errno {
    if error.raw_os_error().is_none() {
        debug!(
            "a call failed for a cause that has no error number",
            cause = error
        );
    }
    error.into()
}

/// Answers a call that has no result.
pub fn empty(reply: ReplyEmpty, outcome: io::Result<()>) {
    match outcome {
        Ok(()) => reply.ok(),
        Err(error) => reply.error(errno(error)),
    }
}

/// Answers with a piece of a file, or with the target of a link.
pub fn data(reply: ReplyData, outcome: io::Result<Vec<u8>>) {
    match outcome {
        Ok(bytes) => reply.data(&bytes),
        Err(error) => reply.error(errno(error)),
    }
}

/// Answers a call that opens a file.
pub fn opened(reply: ReplyOpen, outcome: io::Result<Opened>) {
    match outcome {
        Ok(opened) => reply.opened(FileHandle(opened.handle), flags_for(opened.caching)),
        Err(error) => reply.error(errno(error)),
    }
}

/// Answers a call that makes and opens a file.
pub fn created(reply: ReplyCreate, outcome: io::Result<Created>) {
    match outcome {
        Ok(Created { attributes, opened }) => reply.created(
            &Duration::ZERO,
            &attributes,
            Generation(0),
            FileHandle(opened.handle),
            flags_for(opened.caching),
        ),
        Err(error) => reply.error(errno(error)),
    }
}

/// Answers with as many `entries` of a folder as fit, after the first `offset`.
pub fn listing(mut reply: ReplyDirectory, entries: &[ListedName], offset: u64) {
    for (position, entry) in entries.iter().enumerate().skip(offset as usize) {
        let next_offset = position as u64 + 1;
        let is_full = reply.add(
            INodeNo(entry.inode),
            next_offset,
            entry.file_type,
            &entry.name,
        );
        if is_full {
            break;
        }
    }
    reply.ok();
}

/// Answers with the size and the free space of the real disk.
pub fn usage(reply: ReplyStatfs, outcome: io::Result<StatVfs>) {
    match outcome {
        Ok(disk) => reply.statfs(
            disk.f_blocks,
            disk.f_bfree,
            disk.f_bavail,
            disk.f_files,
            disk.f_ffree,
            disk.f_bsize as u32,
            disk.f_namemax as u32,
            disk.f_frsize as u32,
        ),
        Err(error) => reply.error(errno(error)),
    }
}

fn flags_for(caching: Caching) -> FopenFlags {
    match caching {
        Caching::Off => FopenFlags::FOPEN_DIRECT_IO,
        Caching::Fresh => FopenFlags::empty(),
        Caching::Kept => FopenFlags::FOPEN_KEEP_CACHE | FopenFlags::FOPEN_NOFLUSH,
    }
}
