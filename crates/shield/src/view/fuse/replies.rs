//! Answers the kernel with the outcome of a call, and tells it how long that stays true.

use std::io;
use std::time::Duration;

use fuser::{
    Errno, FileAttr, FileHandle, FileType, FopenFlags, Generation, INodeNo, ReplyAttr, ReplyCreate,
    ReplyData, ReplyDirectoryPlus, ReplyEmpty, ReplyEntry, ReplyOpen, ReplyStatfs, ReplyXattr,
};
use hushgate_platform::debug;
use rustix::fs::StatVfs;

use crate::view::View;
use crate::view::attributes::Described;
use crate::view::listing::{Listed, Offer};
use crate::view::lookup::{Entry, Lookup};
use crate::view::nodes::ROOT;
use crate::view::opening::{Created, Opened};
use crate::view::pages::Caching;

/// No node's number is used twice while the kernel knows it, so one generation is enough.
const GENERATION: Generation = Generation(0);

/// The number that tells the kernel to remember a name as absent.
const NO_NODE: u64 = 0;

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

/// Answers a lookup in `view`.
pub fn lookup(reply: ReplyEntry, view: &View, outcome: io::Result<Lookup>) {
    match outcome {
        Ok(Lookup::Found(found)) => entry(reply, Ok(found)),
        Ok(Lookup::Absent(lifetime)) => {
            let nothing = view.blank_attributes(NO_NODE, FileType::RegularFile);
            reply.entry(&lifetime, &nothing, GENERATION);
        }
        Err(error) => reply.error(errno(error)),
    }
}

/// Answers a call that finds or makes a name.
pub fn entry(reply: ReplyEntry, outcome: io::Result<Entry>) {
    match outcome {
        Ok(entry) => {
            let (attributes, lifetime) = attributes_in(&entry);
            reply.entry_with_ttls(&lifetime, &entry.lifetime, &attributes, GENERATION);
        }
        Err(error) => reply.error(errno(error)),
    }
}

/// Answers a call that reads or sets attributes.
pub fn attributes(reply: ReplyAttr, outcome: io::Result<Described>) {
    match outcome {
        Ok(described) => reply.attr(&described.lifetime, &described.attributes),
        Err(error) => reply.error(errno(error)),
    }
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

/// Answers with extended attributes, or with their length if the program has no `room` at all.
pub fn extended(reply: ReplyXattr, room: u32, outcome: io::Result<Vec<u8>>) {
    match outcome {
        Ok(bytes) if room == 0 => reply.size(bytes.len() as u32),
        Ok(bytes) if bytes.len() > room as usize => reply.error(Errno::ERANGE),
        Ok(bytes) => reply.data(&bytes),
        Err(error) => reply.error(errno(error)),
    }
}

/// Answers a call that opens a file.
pub fn opened(reply: ReplyOpen, outcome: io::Result<Opened>) {
    match outcome {
        Ok(opened) => reply.opened(FileHandle(opened.handle), flags_for(&opened)),
        Err(error) => reply.error(errno(error)),
    }
}

/// Answers a call that makes and opens a file.
pub fn created(reply: ReplyCreate, outcome: io::Result<Created>) {
    match outcome {
        Ok(Created { entry, opened }) => {
            let (attributes, lifetime) = attributes_in(&entry);
            reply.created_with_ttls(
                &lifetime,
                &entry.lifetime,
                &attributes,
                GENERATION,
                FileHandle(opened.handle),
                flags_for(&opened),
            );
        }
        Err(error) => reply.error(errno(error)),
    }
}

/// Adds one name of a folder in `view` to `reply`, with the `entry` that it leads to.
pub fn add_listed(
    reply: &mut ReplyDirectoryPlus,
    view: &View,
    listed: &Listed,
    entry: Option<&Entry>,
) -> Offer {
    let is_a_dot = listed.name == "." || listed.name == "..";
    let (attributes, lifetime) = match entry {
        Some(entry) => attributes_in(entry),
        None if is_a_dot => (
            view.blank_attributes(listed.inode, listed.kind),
            Duration::ZERO,
        ),
        // The kernel lists a name with the top folder's number, but does not remember it.
        None => (view.blank_attributes(ROOT, listed.kind), Duration::ZERO),
    };

    let is_full = reply.add_with_ttls(
        attributes.ino,
        listed.next,
        &listed.name,
        &lifetime,
        &entry.map_or(Duration::ZERO, |entry| entry.lifetime),
        &attributes,
        GENERATION,
    );
    if is_full { Offer::NoRoom } else { Offer::Taken }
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

/// Returns the attributes that go with an `entry`, and how long they last.
///
/// There the inode's number must be the node's. If the two differ, the kernel has to ask again.
fn attributes_in(entry: &Entry) -> (FileAttr, Duration) {
    let mut attributes = entry.described.attributes;
    if attributes.ino.0 == entry.node {
        return (attributes, entry.described.lifetime);
    }
    attributes.ino = INodeNo(entry.node);
    (attributes, Duration::ZERO)
}

fn flags_for(opened: &Opened) -> FopenFlags {
    let mut flags = match opened.caching {
        Caching::Off => FopenFlags::FOPEN_DIRECT_IO,
        Caching::Fresh(_) => FopenFlags::empty(),
        Caching::Kept => FopenFlags::FOPEN_KEEP_CACHE,
    };
    flags.set(FopenFlags::FOPEN_NOFLUSH, !opened.reports_closing);
    flags
}
