//! Takes the sandbox's locks on the real files, so that programs outside see them.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use fuser::ReplyEmpty;
use hushgate_platform::os;

use super::disk::alias;

/// The byte of a `-shm` file that each SQLite connection holds a read lock on.
const SQLITE_PRESENCE: i64 = 128;
/// Moves the sandbox's locks on such a file clear of that byte.
const SHIFT: u64 = 4096;

#[derive(Default)]
pub struct Locks {
    /// An open file for each node and owner, since that is what the kernel's locks belong to, and the
    /// handle that the owner last used.
    owners: HashMap<(u64, u64), (Arc<File>, u64)>,
    /// By node.
    claims: HashMap<u64, File>,
    /// The requests that are waiting for a lock.
    waiting: Arc<Mutex<HashSet<u64>>>,
}

fn reopened(file: &File) -> io::Result<File> {
    File::options()
        .read(true)
        .write(true)
        .open(alias(file))
        .or_else(|_| File::open(alias(file)))
}

fn held(waiting: &Mutex<HashSet<u64>>) -> MutexGuard<'_, HashSet<u64>> {
    waiting.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Locks {
    /// SQLite shares memory through this file, which cannot cross into the sandbox. Used from both sides at once, the
    /// database would be corrupted, so whichever side comes second finds it busy.
    pub fn claim(&mut self, node: u64, path: &Path, file: &File) -> io::Result<()> {
        if path.as_os_str().as_encoded_bytes().ends_with(b"-shm")
            && !self.claims.contains_key(&node)
        {
            let own = reopened(file)?;
            os::RangeLock {
                kind: libc::F_WRLCK,
                start: SQLITE_PRESENCE,
                length: 1,
            }
            .set(&own)
            .map_err(|_| rustix::io::Errno::BUSY)?;
            self.claims.insert(node, own);
        }
        Ok(())
    }

    pub fn drop_owner(&mut self, node: u64, owner: u64) {
        match self.owners.get(&(node, owner)) {
            // Another of the owner's threads is waiting for a lock, which must last once it has it.
            Some((file, _)) if Arc::strong_count(file) > 1 => {
                _ = os::RangeLock {
                    kind: libc::F_UNLCK,
                    start: 0,
                    length: 0,
                }
                .set(file)
            }
            _ => _ = self.owners.remove(&(node, owner)),
        }
    }

    /// The kernel does not name the owner of a lock that belongs to an open file, when that is closed.
    pub fn drop_handle(&mut self, handle: u64) {
        self.owners
            .retain(|_, (file, used)| *used != handle || Arc::strong_count(file) > 1);
    }

    pub fn drop_node(&mut self, node: u64) {
        self.claims.remove(&node);
        self.owners.retain(|(locked, _), _| *locked != node);
    }

    pub fn file_of(
        &mut self,
        node: u64,
        owner: u64,
        handle: u64,
        file: &File,
    ) -> io::Result<Arc<File>> {
        let own = self
            .owners
            .get(&(node, owner))
            .map_or_else(|| reopened(file).map(Arc::new), |(own, _)| Ok(own.clone()))?;
        self.owners.insert((node, owner), (own.clone(), handle));
        Ok(own)
    }

    /// The start and the length for the real file. `end` is the last byte.
    pub fn range(&self, node: u64, start: u64, end: u64) -> (i64, i64) {
        let shift = if self.claims.contains_key(&node) {
            SHIFT
        } else {
            0
        };
        (
            start.saturating_add(shift) as i64,
            if end >= i64::MAX as u64 {
                0
            } else {
                (end.saturating_sub(start) + 1) as i64
            },
        )
    }

    /// Waits on a thread of its own, if it `may_wait`.
    pub fn take(
        &self,
        request: u64,
        may_wait: bool,
        reply: ReplyEmpty,
        attempt: impl Fn() -> io::Result<()> + Send + 'static,
    ) {
        let is_taken = |outcome: &io::Result<()>| {
            outcome
                .as_ref()
                .is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
        };
        let (mut outcome, waiting) = (attempt(), self.waiting.clone());
        if !may_wait || !is_taken(&outcome) {
            return super::calls::answer(reply, outcome);
        }
        held(&waiting).insert(request);
        let _ = std::thread::Builder::new().spawn(move || {
            while is_taken(&outcome) {
                std::thread::sleep(Duration::from_millis(10));
                outcome = if held(&waiting).contains(&request) {
                    attempt()
                } else {
                    Err(rustix::io::Errno::INTR.into())
                };
            }
            held(&waiting).remove(&request);
            super::calls::answer(reply, outcome);
        });
    }

    pub fn interrupt(&self, request: u64) {
        held(&self.waiting).remove(&request);
    }
}
