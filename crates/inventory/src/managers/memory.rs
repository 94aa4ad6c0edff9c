//! Remembers values for the hooks, which never ask a manager themselves.
//!
//! Each shelf is a [`Volatile`] that holds a byte with the format's version, and then records. A
//! record is its time of expiry in seconds, its kind, its label and its value. The last two each
//! follow their length, and all numbers are little-endian. The version is in the shelf's name too,
//! so two releases never replace each other's records.
//!
//! Security property: a value is kept only in memory, and is not used after [`LIFETIME`].

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hushgate_core::Secret;
use hushgate_platform::{debug, disk};
use hushgate_store::Volatile;
use zeroize::Zeroizing;

use crate::{Context, files};

/// How long a value is remembered after it was last resolved.
const LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);

const VERSION: u8 = 1;

/// The most bytes on a shelf. The oldest records make room.
const LARGEST_SHELF: usize = 2 << 20;

/// A set of records.
#[derive(Clone, Copy)]
pub enum Shelf {
    /// The secrets that commands were given, each under its key's name. Every hook masks them.
    Resolved,
    /// dotenvx's values, each under a digest of its ciphertext and the private keys.
    Decrypted,
}

impl Shelf {
    const ALL: [Self; 2] = [Self::Resolved, Self::Decrypted];

    fn most_records(self) -> usize {
        match self {
            Self::Resolved => 2_000,
            Self::Decrypted => 20_000,
        }
    }
}

/// How a record's value is to be judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    /// It was written in an env file, which has settings too.
    Written = 0,
    /// It was fetched from a manager, which has few.
    Fetched = 1,
    /// There is no value, because no private key opens the ciphertext.
    Unopened = 2,
}

/// One remembered value.
#[derive(Clone)]
pub struct Record {
    pub label: Vec<u8>,
    pub kind: RecordKind,
    pub value: Secret,
    /// When it is forgotten, in seconds since 1970.
    expires: u64,
}

impl Record {
    /// Makes a record that lasts for [`LIFETIME`].
    pub fn new(label: &[u8], kind: RecordKind, value: &[u8]) -> Self {
        Self {
            label: label.to_vec(),
            kind,
            value: Secret::new(value),
            expires: now() + LIFETIME.as_secs(),
        }
    }

    /// Tells whether `other` has the same label and value.
    pub fn is_like(&self, other: &Self) -> bool {
        self.label == other.label && self.value.expose() == other.value.expose()
    }

    fn size(&self) -> usize {
        size_of::<u64>() + 1 + 2 * size_of::<u32>() + self.label.len() + self.value.expose().len()
    }

    fn write_to(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.expires.to_le_bytes());
        bytes.push(self.kind as u8);
        for part in [&self.label, self.value.expose()] {
            bytes.extend((part.len() as u32).to_le_bytes());
            bytes.extend(part);
        }
    }

    /// Reads the record at the start of `bytes`, and passes it.
    fn read_from(bytes: &mut &[u8]) -> Option<Self> {
        let expires = u64::from_le_bytes(take(bytes)?);
        let kind = match take(bytes)? {
            [0] => RecordKind::Written,
            [1] => RecordKind::Fetched,
            _ => RecordKind::Unopened,
        };
        Some(Self {
            label: take_counted(bytes)?.to_vec(),
            value: Secret::new(take_counted(bytes)?),
            kind,
            expires,
        })
    }
}

/// The shelves of one user.
pub struct Memory {
    /// What tells these shelves from those of another user or home folder.
    owner: String,
    /// The empty file whose time tells of the last change. Writers lock its folder.
    pub signal: Option<PathBuf>,
}

impl Memory {
    /// Finds the shelves of the user of `context`.
    pub fn of(context: &Context) -> Self {
        let user = rustix::process::geteuid().as_raw().to_le_bytes();
        let home: PathBuf = context.home_or_root().components().collect();
        let folder = context.state_folder();
        Self {
            owner: files::digest(&[&user, home.as_os_str().as_bytes()].concat()),
            signal: folder.map(|folder| folder.join("managers/changed")),
        }
    }

    /// Returns the records on `shelf` that have not expired, and removes the others.
    pub fn recall(&self, shelf: Shelf) -> Vec<Record> {
        let mut records = self.read(shelf);
        if drop_expired(&mut records) {
            self.tidy();
        }
        records
    }

    /// Removes what has expired from every shelf, if nothing has been added for a long time.
    pub fn tidy_if_idle(&self) {
        let Some(signal) = &self.signal else { return };
        let changed = signal.metadata().and_then(|file| file.modified());
        if changed.is_ok_and(|time| time.elapsed().is_ok_and(|idle| idle > LIFETIME)) {
            self.tidy();
            if let Err(error) = fs::remove_file(signal) {
                debug!("cannot remove a file", path = signal, cause = error);
            }
        }
    }

    /// Puts `new` records on `shelf`, in place of those that are like them.
    pub fn add(&self, shelf: Shelf, new: Vec<Record>) -> io::Result<()> {
        let _lock = self.lock();
        self.remove_expired()?;

        let mut records = self.read(shelf);
        records.extend(new);
        self.write(shelf, &records)?;

        if let Some(signal) = &self.signal
            && let Err(error) = touch(signal)
        {
            debug!("cannot tell running filters of new values", cause = error);
        }
        Ok(())
    }

    fn tidy(&self) {
        let _lock = self.lock();
        if let Err(error) = self.remove_expired() {
            debug!("cannot remove values that have expired", cause = error);
        }
    }

    fn remove_expired(&self) -> io::Result<()> {
        for shelf in Shelf::ALL {
            let mut records = self.read(shelf);
            if drop_expired(&mut records) {
                self.write(shelf, &records)?;
            }
        }
        Ok(())
    }

    /// Keeps other writers out. A home folder that cannot be written must not stop the remembering.
    fn lock(&self) -> Option<File> {
        let locked = disk::lock(self.signal.as_ref()?.parent()?);
        locked
            .inspect_err(|error| debug!("cannot lock the remembered values", cause = error))
            .ok()
    }

    fn place(&self, shelf: Shelf) -> Volatile {
        Volatile::new(&format!("{VERSION}{}{}", shelf as u8, self.owner))
    }

    fn read(&self, shelf: Shelf) -> Vec<Record> {
        match self.place(shelf).read() {
            Some(bytes) => decode(&bytes),
            None => Vec::new(),
        }
    }

    /// Replaces the records on `shelf` by the latest of `records` that fit.
    fn write(&self, shelf: Shelf, records: &[Record]) -> io::Result<()> {
        let mut seen = HashSet::new();
        let mut kept = Vec::new();
        let mut size = 1;
        for record in records.iter().rev() {
            let fits = kept.len() < shelf.most_records() && size + record.size() <= LARGEST_SHELF;
            if fits && seen.insert((&record.label, record.value.expose())) {
                size += record.size();
                kept.push(record);
            }
        }
        if kept.is_empty() {
            self.place(shelf).clear();
            return Ok(());
        }

        let mut bytes = Zeroizing::new(Vec::with_capacity(size));
        bytes.push(VERSION);
        for record in kept.into_iter().rev() {
            record.write_to(&mut bytes);
        }
        self.place(shelf).write(&bytes)
    }
}

fn decode(bytes: &[u8]) -> Vec<Record> {
    let mut records = Vec::new();
    if let Some(mut rest) = bytes.strip_prefix(&[VERSION]) {
        while let Some(record) = Record::read_from(&mut rest) {
            records.push(record);
        }
    }
    records
}

/// Drops the records that have expired, and tells whether there were any.
fn drop_expired(records: &mut Vec<Record>) -> bool {
    let count = records.len();
    let now = now();
    records.retain(|record| record.expires > now);
    records.len() < count
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn take_counted<'b>(bytes: &mut &'b [u8]) -> Option<&'b [u8]> {
    let length = u32::from_le_bytes(take(bytes)?);
    bytes.split_off(..length as usize)
}

fn touch(path: &Path) -> io::Result<()> {
    File::create(path)?.set_modified(SystemTime::now())
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    fn record(value: &str) -> Record {
        Record::new(b"KEY", RecordKind::Fetched, value.as_bytes())
    }

    fn expired(value: &str) -> Record {
        Record {
            expires: now() - 1,
            ..record(value)
        }
    }

    fn values(records: &[Record]) -> Vec<&[u8]> {
        records.iter().map(|record| record.value.expose()).collect()
    }

    #[test]
    fn the_first_format_still_opens() {
        let fixture = b"\x01\x05\0\0\0\0\0\0\0\x01\x03\0\0\0KEY\x02\0\0\0ab";

        let records = decode(fixture);

        assert!(records.len() == 1 && records[0].is_like(&record("ab")));
        assert_eq!(
            (records[0].kind, records[0].expires),
            (RecordKind::Fetched, 5)
        );
        for length in 0..fixture.len() {
            assert!(decode(&fixture[..length]).is_empty());
        }
    }

    #[test]
    fn a_value_is_kept_once_and_leaves_memory_when_it_has_expired() {
        let scratch = Scratch::new();
        let memory = Memory::of(&scratch.context);
        let records = vec![record("one"), expired("two"), record("one")];
        memory.add(Shelf::Resolved, records).unwrap();

        assert_eq!(values(&memory.recall(Shelf::Resolved)), [b"one"]);
        assert_eq!(values(&memory.read(Shelf::Resolved)), [b"one"]);
        let other = Memory::of(&Scratch::new().context);
        assert!(other.recall(Shelf::Resolved).is_empty());
    }

    #[test]
    fn a_shelf_that_nobody_reads_is_cleared_too() {
        let scratch = Scratch::new();
        let memory = Memory::of(&scratch.context);
        memory.add(Shelf::Decrypted, vec![expired("one")]).unwrap();
        let signal = File::create(memory.signal.as_ref().unwrap()).unwrap();
        signal.set_modified(UNIX_EPOCH).unwrap();

        memory.tidy_if_idle();

        assert!(memory.place(Shelf::Decrypted).read().is_none());
    }
}
