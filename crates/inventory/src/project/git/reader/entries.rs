//! Reads the entries of an index file in versions 2 to 4, one at a time.

use std::io::{BufRead, Read};

use super::id::{Hash, Id};
use super::numbers::{array, distance, number};
use super::sight::{PlainFile, Stream};

/// The most entries that an index may have.
pub(super) const MOST_ENTRIES: usize = 2_000_000;
const LONGEST_NAME: usize = 8 << 10;
/// The most bytes that all names may have. In version 4 a short entry can repeat a long name.
const MOST_NAME_BYTES: usize = 256 << 20;

/// The version in which a name is given by how it differs from the one before.
const WITH_SHORT_NAMES: u32 = 4;

/// How many bytes an entry's times, inode, mode, owner and size take.
const STATUS_LENGTH: usize = 40;
/// Which of them starts with the entry's kind.
const KIND_IN_STATUS: usize = 26;

// The bits of an entry's flags.
const HAS_MORE_FLAGS: u16 = 0x4000;
const NAME_LENGTH: u16 = 0x0fff;
// The bits of its further flags.
const SKIP_WORKING_TREE: u16 = 0x4000;
const INTENT_TO_ADD: u16 = 0x2000;

// The kinds of entry, which are the upper bits of a mode.
const FOLDER: u8 = 0o04;
const FILE: u8 = 0o10;
const LINK: u8 = 0o12;
const SUBMODULE: u8 = 0o16;

/// One entry of an index.
pub(super) struct Entry<'e> {
    /// It ends with a slash for a folder of a sparse index. It is empty if the entry replaces one
    /// of a shared index.
    pub name: &'e [u8],
    /// `None` for a submodule, and for a file that is only meant to be added.
    pub id: Option<Id>,
}

/// The entries of one index file.
pub(super) struct Entries<'f> {
    input: Stream<'f>,
    hash: Hash,
    version: u32,
    count: usize,
    name: Vec<u8>,
    name_bytes: usize,
}

impl<'f> Entries<'f> {
    /// Reads the header of `file`.
    pub fn of(file: &'f PlainFile, hash: Hash) -> Option<Self> {
        let mut input = file.stream(0);
        let signature = array(&mut input)?;
        let version = number(&mut input)?;
        let count = number(&mut input)? as usize;
        if signature != *b"DIRC" || !(2..=4).contains(&version) || count > MOST_ENTRIES {
            return None;
        }
        Some(Self {
            input,
            hash,
            version,
            count,
            name: Vec::new(),
            name_bytes: 0,
        })
    }

    /// Returns how many entries there are in all.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Returns the offset after the last entry that was read.
    pub fn offset(&self) -> u64 {
        self.input.offset()
    }

    /// Reads the next entry, unless it is malformed.
    pub fn read(&mut self) -> Option<Entry<'_>> {
        let start = self.offset();
        let status: [u8; STATUS_LENGTH] = array(&mut self.input)?;
        let id = Id::read(&mut self.input, self.hash)?;
        let flags = u16::from_be_bytes(array(&mut self.input)?);

        let mut more_flags = 0;
        if flags & HAS_MORE_FLAGS != 0 {
            more_flags = u16::from_be_bytes(array(&mut self.input)?);
        }
        if more_flags & !(SKIP_WORKING_TREE | INTENT_TO_ADD) != 0 {
            return None;
        }

        self.read_name()?;
        if self.name.len().min(NAME_LENGTH.into()) != usize::from(flags & NAME_LENGTH) {
            return None;
        }
        if self.version != WITH_SHORT_NAMES {
            let length = self.offset() - start;
            let padding = (length.next_multiple_of(8) - length) as usize;
            self.input.read_exact(&mut [0; 8][..padding]).ok()?;
        }

        let id = match status[KIND_IN_STATUS] >> 4 {
            FILE | LINK | FOLDER => (more_flags & INTENT_TO_ADD == 0).then_some(id),
            SUBMODULE => None,
            _ => return None,
        };
        let name = &self.name;
        Some(Entry { name, id })
    }

    fn read_name(&mut self) -> Option<()> {
        let mut kept = 0;
        if self.version == WITH_SHORT_NAMES {
            let dropped = usize::try_from(distance(&mut self.input)?).ok()?;
            kept = self.name.len().checked_sub(dropped)?;
        }
        self.name.truncate(kept);

        let mut rest = (&mut self.input).take((LONGEST_NAME + 1 - kept) as u64);
        rest.read_until(0, &mut self.name).ok()?;
        self.name_bytes += self.name.len();
        (self.name.pop() == Some(0) && self.name_bytes <= MOST_NAME_BYTES).then_some(())
    }
}
