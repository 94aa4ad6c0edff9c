//! Holds the sandbox's locks on the real files, so that programs outside see them.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::Arc;

use fuser::{INodeNo, LockOwner};
use hushgate_platform::debug;
use hushgate_platform::os::RangeLock;
use rustix::io::Errno;

use crate::view::disk;

/// The lock on the byte of a `-shm` file that each SQLite connection holds a read lock on.
const SQLITE_PRESENCE: RangeLock = RangeLock {
    kind: libc::F_WRLCK,
    start: 128,
    length: 1,
};

/// How far the sandbox's own locks on such a file are moved, to be clear of that byte.
const SQLITE_SHIFT: u64 = 4096;

/// The length of a range that has no end.
const TO_THE_END: i64 = 0;

const UNLOCK_ALL: RangeLock = RangeLock {
    kind: libc::F_UNLCK,
    start: 0,
    length: TO_THE_END,
};

/// One owner of locks in the sandbox, on one file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Holder {
    node: u64,
    owner: u64,
}

impl Holder {
    /// Returns the holder that the kernel names with these numbers.
    pub fn new(node: INodeNo, owner: LockOwner) -> Self {
        Self {
            node: node.0,
            owner: owner.0,
        }
    }
}

/// A lock on a range, as the sandbox asks for it or is told of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WantedLock {
    /// `F_RDLCK`, `F_WRLCK` or `F_UNLCK`.
    pub kind: i32,
    pub start: u64,
    /// The last byte.
    pub end: u64,
    /// The process that asks for it or has it, or zero if that is outside the sandbox.
    pub process: u32,
}

/// The open file that a holder's locks belong to, as the kernel sees it.
struct LockedFile {
    file: Arc<File>,
    /// The handle through which the holder last asked for a lock.
    last_handle: u64,
    /// The process that last took a lock on a range.
    process: u32,
}

impl LockedFile {
    /// Returns whether one of the holder's threads is waiting for a lock on it.
    fn is_waited_on(&self) -> bool {
        Arc::strong_count(&self.file) > 1
    }
}

/// All the locks of one view.
#[derive(Default)]
pub struct Locks {
    holders: BTreeMap<Holder, LockedFile>,
    /// For the node of each `-shm` file that is claimed, the open file that holds the claim.
    claims: HashMap<u64, File>,
}

impl Locks {
    /// Claims the file at `path` for the sandbox, if SQLite shares memory through it.
    ///
    /// That memory cannot cross into the sandbox. Used from both sides at once, the database would
    /// be corrupted, so whichever side comes second finds it busy.
    pub fn claim(&mut self, node: u64, path: &Path, file: &File) -> io::Result<()> {
        let is_shared_memory = path.as_os_str().as_encoded_bytes().ends_with(b"-shm");
        if !is_shared_memory || self.claims.contains_key(&node) {
            return Ok(());
        }

        let own = reopened(file)?;
        if let Err(error) = SQLITE_PRESENCE.set(&own) {
            debug!("could not claim a database", path = path, cause = error);
            return Err(Errno::BUSY.into());
        }
        self.claims.insert(node, own);
        Ok(())
    }

    /// Returns the open file that has the locks of `holder`, who has `file` open as `handle`.
    pub fn file_of(&mut self, holder: Holder, handle: u64, file: &File) -> io::Result<Arc<File>> {
        if let Some(known) = self.holders.get_mut(&holder) {
            known.last_handle = handle;
            return Ok(known.file.clone());
        }

        // Saving a source may replace its file, and all holders must lock the same one.
        let locked_already = self.on_node(holder.node).next();
        let own = Arc::new(reopened(locked_already.map_or(file, |(_, it)| &it.file))?);
        let locked = LockedFile {
            file: own.clone(),
            last_handle: handle,
            process: 0,
        };
        self.holders.insert(holder, locked);
        Ok(own)
    }

    /// Tells whether the sandbox has asked for a lock on a file that it still has open.
    pub fn has_any_on(&self, node: u64) -> bool {
        self.on_node(node).next().is_some()
    }

    /// Tells whether the file of a node is claimed, so that nothing outside changes it.
    pub fn is_claimed(&self, node: u64) -> bool {
        self.claims.contains_key(&node)
    }

    /// Sets the `wanted` lock on the holder's own `file`, or fails if another is in the way.
    pub fn set(&mut self, holder: Holder, file: &File, wanted: WantedLock) -> io::Result<()> {
        self.on_disk(holder, wanted).set(file)?;
        if let Some(locked) = self.holders.get_mut(&holder)
            && wanted.kind != libc::F_UNLCK
        {
            locked.process = wanted.process;
        }
        Ok(())
    }

    /// Returns the lock that is in the way of the `wanted` one on the holder's own `file`.
    pub fn in_the_way(
        &self,
        holder: Holder,
        file: &File,
        wanted: WantedLock,
    ) -> io::Result<WantedLock> {
        let found = self.on_disk(holder, wanted).conflict(file)?;
        if found.kind == libc::F_UNLCK {
            return Ok(WantedLock {
                kind: libc::F_UNLCK,
                ..wanted
            });
        }

        let mut others = self.on_node(holder.node).filter(|(it, _)| **it != holder);
        let owner = others.find(|(_, locked)| has_lock_at(&locked.file, found.start));
        let start = (found.start as u64).saturating_sub(self.shift_of(holder));
        Ok(WantedLock {
            kind: found.kind,
            start,
            end: match found.length {
                TO_THE_END => i64::MAX as u64,
                length => start + length as u64 - 1,
            },
            process: owner.map_or(0, |(_, locked)| locked.process),
        })
    }

    fn on_node(&self, node: u64) -> impl Iterator<Item = (&Holder, &LockedFile)> {
        let first = Holder { node, owner: 0 };
        let from_first = self.holders.range(first..);
        from_first.take_while(move |(holder, _)| holder.node == node)
    }

    fn shift_of(&self, holder: Holder) -> u64 {
        if self.is_claimed(holder.node) {
            SQLITE_SHIFT
        } else {
            0
        }
    }

    /// Returns the lock on the real file that stands for the one which `holder` wants.
    fn on_disk(&self, holder: Holder, wanted: WantedLock) -> RangeLock {
        let start = wanted.start.saturating_add(self.shift_of(holder));
        let length = if wanted.end >= i64::MAX as u64 {
            TO_THE_END
        } else {
            (wanted.end.saturating_sub(wanted.start) + 1) as i64
        };

        RangeLock {
            kind: wanted.kind,
            start: start as i64,
            length,
        }
    }

    /// Drops the locks that `holder` has.
    pub fn drop_holder(&mut self, holder: Holder) {
        match self.holders.get(&holder) {
            // The lock that is waited for must last once it is taken, so the file stays open.
            Some(locked) if locked.is_waited_on() => {
                if let Err(error) = UNLOCK_ALL.set(&locked.file) {
                    debug!("could not drop the locks on a file", cause = error);
                }
            }
            _ => {
                self.holders.remove(&holder);
            }
        }
    }

    /// Drops the locks that were last taken through `handle`.
    ///
    /// The kernel does not name the owner of a lock that belongs to an open file, when that closes.
    pub fn drop_handle(&mut self, handle: u64) {
        self.holders
            .retain(|_, locked| locked.last_handle != handle || locked.is_waited_on());
    }

    /// Drops the claim and all locks on a file that the sandbox has closed everywhere.
    pub fn drop_node(&mut self, node: u64) {
        self.claims.remove(&node);
        self.holders.retain(|holder, _| holder.node != node);
    }
}

/// Tells whether a lock that belongs to the open `file` begins at `start`.
fn has_lock_at(file: &File, start: i64) -> bool {
    let about = format!("/proc/self/fdinfo/{}", file.as_raw_fd());
    let about = std::fs::read_to_string(about).unwrap_or_default();
    // Each such line ends with the first and the last byte.
    let mut locks = about.lines().filter(|line| line.contains("OFDLCK"));
    locks.any(|line| line.rsplit(' ').nth(1) == Some(&start.to_string()))
}

/// Opens `file` once more, and for writing too if that is permitted.
fn reopened(file: &File) -> io::Result<File> {
    let path = disk::alias(file);
    let for_writing = File::options().read(true).write(true).open(&path);
    for_writing.or_else(|_| File::open(&path))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::fixture::errno;

    const NODE: u64 = 7;
    const FIRST: Holder = Holder {
        node: NODE,
        owner: 1,
    };
    const SECOND: Holder = Holder {
        node: NODE,
        owner: 2,
    };

    /// Has `holder` lock one byte for writing, through a handle with the number of its owner.
    fn lock_byte(locks: &mut Locks, holder: Holder, file: &File, byte: u64) -> io::Result<()> {
        let wanted = WantedLock {
            kind: libc::F_WRLCK,
            start: byte,
            end: byte,
            process: holder.owner as u32,
        };
        let own = locks.file_of(holder, holder.owner, file)?;
        locks.set(holder, &own, wanted)
    }

    #[test]
    fn a_lock_in_the_way_is_told_with_its_range_and_its_process() {
        let file = tempfile::tempfile().unwrap();
        let mut locks = Locks::default();
        lock_byte(&mut locks, FIRST, &file, 5).unwrap();
        let wanted = WantedLock {
            kind: libc::F_RDLCK,
            start: 0,
            end: 100,
            process: 0,
        };

        let own = locks.file_of(SECOND, SECOND.owner, &file).unwrap();
        let found = locks.in_the_way(SECOND, &own, wanted).unwrap();

        let expected = WantedLock {
            kind: libc::F_WRLCK,
            start: 5,
            end: 5,
            process: 1,
        };
        assert_eq!(found, expected);
    }

    #[test]
    fn two_holders_keep_each_other_from_the_same_range_only() {
        let file = tempfile::tempfile().unwrap();
        let mut locks = Locks::default();

        lock_byte(&mut locks, FIRST, &file, 5).unwrap();
        lock_byte(&mut locks, FIRST, &file, 5).unwrap();

        assert_eq!(errno(lock_byte(&mut locks, SECOND, &file, 5)), Errno::AGAIN);
        lock_byte(&mut locks, SECOND, &file, 6).unwrap();
    }

    #[test]
    fn a_holder_that_is_waiting_loses_its_locks_but_not_its_file() {
        let file = tempfile::tempfile().unwrap();
        let mut locks = Locks::default();
        lock_byte(&mut locks, FIRST, &file, 5).unwrap();
        let _waiting = locks.file_of(FIRST, FIRST.owner, &file).unwrap();

        locks.drop_holder(FIRST);
        locks.drop_handle(FIRST.owner);

        lock_byte(&mut locks, SECOND, &file, 5).unwrap();
        assert!(locks.holders.contains_key(&FIRST));
    }

    #[test]
    fn a_database_that_is_open_outside_is_busy() {
        let outside = tempfile::tempfile().unwrap();
        let connection = RangeLock {
            kind: libc::F_RDLCK,
            ..SQLITE_PRESENCE
        };
        connection.set(&outside).unwrap();
        let mut locks = Locks::default();

        assert_eq!(
            errno(locks.claim(NODE, "a.db-shm".as_ref(), &outside)),
            Errno::BUSY
        );
        locks.claim(NODE, "a.db".as_ref(), &outside).unwrap();
    }

    #[test]
    fn a_claim_shuts_out_sqlite_outside_but_not_inside() {
        let outside = tempfile::tempfile().unwrap();
        let mut locks = Locks::default();

        locks.claim(NODE, "a.db-shm".as_ref(), &outside).unwrap();

        assert_eq!(
            SQLITE_PRESENCE.conflict(&outside).unwrap().kind,
            libc::F_WRLCK
        );
        lock_byte(&mut locks, FIRST, &outside, SQLITE_PRESENCE.start as u64).unwrap();
    }
}
