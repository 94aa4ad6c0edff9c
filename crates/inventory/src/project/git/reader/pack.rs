//! Reads an object from a pack, which has an index in version 2.

use std::cmp::Ordering;
use std::path::Path;

use super::budget::Budget;
use super::delta;
use super::id::{Hash, Id};
use super::numbers::{MORE, array, byte, distance, size};
use super::sight::{PlainFile, Sight};

/// The longest chain of deltas that git makes.
const MOST_DELTAS: usize = 4095;

/// The size of the largest object or delta on the way to the one that is wanted.
const LARGEST_STEP: usize = 32 << 20;

const INDEX_HEADER: &[u8] = b"\xfftOc\0\0\0\x02";
const PACK_HEADERS: [&[u8]; 2] = [b"PACK\0\0\0\x02", b"PACK\0\0\0\x03"];

/// Where the index says, for each first byte, how many ids start with that or a lower one.
const COUNTS: u64 = INDEX_HEADER.len() as u64;
/// Where the sorted ids are. A checksum for each follows, then the offsets, then the long offsets.
const IDS: u64 = COUNTS + 4 * 256;
/// Marks an offset that is a position among the long offsets.
const IS_LONG: u32 = 1 << 31;

// The kinds of entry.
const TREE: u8 = 2;
const BLOB: u8 = 3;
const DELTA_BY_DISTANCE: u8 = 6;
const DELTA_BY_ID: u8 = 7;

/// Returns what the pack whose index is at `path` has under `id`. It may be another object.
pub(super) fn read(
    path: &Path,
    id: &Id,
    sight: &dyn Sight,
    budget: &mut Budget,
) -> Option<Vec<u8>> {
    let index = PlainFile::open(path, sight)?;
    if index.read_at(0, INDEX_HEADER.len())? != INDEX_HEADER {
        return None;
    }
    let offset = offset_of(&index, id, budget)?;

    let data = PlainFile::open(&path.with_extension("pack"), sight)?;
    if !PACK_HEADERS.contains(&data.read_at(0, PACK_HEADERS[0].len())?.as_slice()) {
        return None;
    }
    let hash = id.hash;
    Pack { index, data, hash }.object_at(offset, budget)
}

/// Looks `id` up in a pack's `index`.
fn offset_of(index: &PlainFile, id: &Id, budget: &mut Budget) -> Option<u64> {
    budget.pay_for_step()?;
    let position = position_of(index, id)?;
    let count = u64::from(index.number_at(IDS - 4)?);
    let offsets = IDS + count * (id.hash.length() as u64 + 4);

    let offset = index.number_at(offsets + 4 * position)?;
    if offset & IS_LONG == 0 {
        return Some(offset.into());
    }
    let long = offsets + 4 * count + 8 * u64::from(offset & !IS_LONG);
    array(&mut index.read_at(long, 8)?.as_slice()).map(u64::from_be_bytes)
}

/// Returns how many ids come before `id` in a pack's `index`, if it is there.
fn position_of(index: &PlainFile, id: &Id) -> Option<u64> {
    let first_byte = u64::from(*id.bytes().first()?);
    let mut end = u64::from(index.number_at(COUNTS + 4 * first_byte)?);
    let mut start = match first_byte.checked_sub(1) {
        Some(lower) => u64::from(index.number_at(COUNTS + 4 * lower)?),
        None => 0,
    };

    let length = id.hash.length();
    while start < end {
        let middle = start.midpoint(end);
        let other = index.read_at(IDS + middle * length as u64, length)?;
        match other.as_slice().cmp(id.bytes()) {
            Ordering::Less => start = middle + 1,
            Ordering::Equal => return Some(middle),
            Ordering::Greater => end = middle,
        }
    }
    None
}

struct Pack<'s> {
    index: PlainFile<'s>,
    data: PlainFile<'s>,
    hash: Hash,
}

/// The header of an object or a delta in a pack.
struct Entry {
    /// Where its zlib stream starts.
    start: u64,
    size: usize,
    /// The offset of the entry that this is a delta of.
    base: Option<u64>,
}

impl Pack<'_> {
    /// Follows the deltas from `offset` to a whole object, and applies them one at a time.
    fn object_at(&self, offset: u64, budget: &mut Budget) -> Option<Vec<u8>> {
        let mut deltas = Vec::new();
        let mut entry = self.entry_at(offset, budget)?;
        while let Some(base) = entry.base {
            // A loop ends here too.
            if deltas.len() == MOST_DELTAS {
                return None;
            }
            deltas.push(entry);
            entry = self.entry_at(base, budget)?;
        }

        let mut object = self.content(&entry, budget)?;
        for entry in deltas.iter().rev() {
            object = delta::apply(&object, &self.content(entry, budget)?, LARGEST_STEP)?;
            budget.pay_for_copy(object.len())?;
        }
        Some(object)
    }

    fn entry_at(&self, offset: u64, budget: &mut Budget) -> Option<Entry> {
        budget.pay_for_step()?;
        let mut input = self.data.stream(offset);
        let first = byte(&mut input)?;
        let mut length = u64::from(first & 0b1111);
        if first & MORE != 0 {
            length |= size(&mut input)? << 4;
        }
        if length > LARGEST_STEP as u64 {
            return None;
        }

        let base = match (first >> 4) & 0b111 {
            TREE | BLOB => None,
            DELTA_BY_DISTANCE => Some(offset.checked_sub(distance(&mut input)?)?),
            // On the disk, a pack has the bases of all its deltas.
            DELTA_BY_ID => {
                let id = Id::read(&mut input, self.hash)?;
                Some(offset_of(&self.index, &id, budget)?)
            }
            _ => return None,
        };
        Some(Entry {
            start: input.offset(),
            size: length as usize,
            base,
        })
    }

    fn content(&self, entry: &Entry, budget: &mut Budget) -> Option<Vec<u8>> {
        let content = budget.inflate(self.data.stream(entry.start), entry.size)?;
        (content.len() == entry.size).then_some(content)
    }
}
