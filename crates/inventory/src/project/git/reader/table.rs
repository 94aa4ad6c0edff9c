//! Holds the sorted names of an index with their ids, in little memory.
//!
//! A record has the length of what its name shares with the one before, the length of the rest,
//! that rest, and the id. The first record of each block shares nothing, so a search can start
//! there.

use std::ops::ControlFlow;

use super::id::{Hash, Id};

const RECORDS_IN_A_BLOCK: usize = 32;

/// The most memory that a table takes. That is enough for about two million files.
const LARGEST_TABLE: usize = 64 << 20;

/// Names in order, each with an id. A name with a conflict is there once for each side.
pub(super) struct Table {
    hash: Hash,
    records: Vec<u8>,
    /// Where each block starts in the records.
    blocks: Vec<usize>,
    count: usize,
    last_name: Vec<u8>,
}

impl Table {
    pub fn new(hash: Hash) -> Self {
        Self {
            hash,
            records: Vec::new(),
            blocks: Vec::new(),
            count: 0,
            last_name: Vec::new(),
        }
    }

    /// Adds a name, unless it is out of order or the table is full.
    pub fn push(&mut self, name: &[u8], id: &Id) -> Option<()> {
        if name < self.last_name.as_slice() || self.records.len() > LARGEST_TABLE {
            return None;
        }
        let mut shared = 0;
        if self.count.is_multiple_of(RECORDS_IN_A_BLOCK) {
            self.blocks.push(self.records.len());
        } else {
            let pairs = name.iter().zip(&self.last_name);
            shared = pairs.take_while(|(new, old)| new == old).count();
        }

        let rest = &name[shared..];
        for length in [shared, rest.len()] {
            let length = u16::try_from(length).ok()?;
            self.records.extend_from_slice(&length.to_le_bytes());
        }
        self.records.extend_from_slice(rest);
        self.records.extend_from_slice(id.bytes());
        self.last_name.truncate(shared);
        self.last_name.extend_from_slice(rest);
        self.count += 1;
        Some(())
    }

    /// Returns about how many bytes the table takes.
    pub fn size(&self) -> usize {
        self.records.len() + size_of_val(self.blocks.as_slice())
    }

    /// Returns the first ids of the name `wanted`, but no more than `most`.
    pub fn ids_of(&self, wanted: &[u8], most: usize) -> Vec<Id> {
        let blocks_before = self.blocks.partition_point(|&start| {
            let first = self.record(&self.records[start..]);
            first.is_some_and(|first| first.rest < wanted)
        });
        let start = self.blocks.get(blocks_before.saturating_sub(1));

        let mut ids = Vec::new();
        self.walk(start.copied().unwrap_or_default(), |name, mut id| {
            if name > wanted || ids.len() == most {
                return ControlFlow::Break(());
            }
            if name == wanted {
                ids.extend(Id::read(&mut id, self.hash));
            }
            ControlFlow::Continue(())
        });
        ids
    }

    /// Gives each name to `visit`.
    pub fn visit_names(&self, visit: &mut impl FnMut(&[u8])) {
        self.walk(0, |name, _| {
            visit(name);
            ControlFlow::Continue(())
        });
    }

    /// Gives `visit` each name and its id, from the block at `start` on.
    fn walk(&self, start: usize, mut visit: impl FnMut(&[u8], &[u8]) -> ControlFlow<()>) {
        let mut records = &self.records[start..];
        let mut name = Vec::new();
        while let Some(record) = self.record(records) {
            name.truncate(record.shared);
            name.extend_from_slice(record.rest);
            if visit(&name, record.id).is_break() {
                return;
            }
            records = record.following;
        }
    }

    /// Reads the first of the `records`.
    fn record<'t>(&self, records: &'t [u8]) -> Option<Record<'t>> {
        let (shared, records) = records.split_first_chunk()?;
        let (length, records) = records.split_first_chunk()?;
        let (rest, records) = records.split_at_checked(u16::from_le_bytes(*length).into())?;
        let (id, following) = records.split_at_checked(self.hash.length())?;
        Some(Record {
            shared: u16::from_le_bytes(*shared).into(),
            rest,
            id,
            following,
        })
    }
}

struct Record<'t> {
    shared: usize,
    rest: &'t [u8],
    id: &'t [u8],
    /// The records after this one.
    following: &'t [u8],
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(number: usize) -> Id {
        Id::read(&mut &number.to_le_bytes().repeat(5)[..], Hash::Sha1).unwrap()
    }

    #[test]
    fn each_side_of_a_conflict_is_found_wherever_a_block_starts() {
        let mut table = Table::new(Hash::Sha1);
        for number in 0..300 {
            let name = format!("src/{:03}", number / 3);
            table.push(name.as_bytes(), &id(number)).unwrap();
        }

        for file in 0..100 {
            let ids = table.ids_of(format!("src/{file:03}").as_bytes(), 3);
            assert_eq!(ids, [0, 1, 2].map(|side| id(3 * file + side)));
        }
        for absent in ["a", "src/00", "src/0000", "z"] {
            assert_eq!(table.ids_of(absent.as_bytes(), 3), []);
        }
        assert_eq!(table.push(b"out of order", &id(0)), None);
    }

    #[test]
    fn half_a_million_long_names_take_less_than_30_megabytes() {
        let mut table = Table::new(Hash::Sha1);
        for number in 0..500_000 {
            let folder = number / 10;
            let name = format!(
                "packages/app/src/components/{folder:05}/{}-button.tsx",
                number % 10
            );
            table.push(name.as_bytes(), &id(number)).unwrap();
        }

        assert!(table.size() < 30_000_000, "{}", table.size());
    }
}
