//! Reads a working tree's index, which may be split into two files.

use std::io::Read;
use std::path::Path;

use super::bitmap::Bitmap;
use super::entries::{Entries, MOST_ENTRIES};
use super::id::{Hash, Id};
use super::numbers::{array, number};
use super::sight::{PlainFile, Sight};
use super::table::Table;
use super::watch::Watch;

/// How many sides a conflict has: the base, ours and theirs.
const MOST_SIDES: usize = 3;
const MOST_EXTENSIONS: usize = 64;

/// The names in an index, and the object of each.
pub(super) struct Index {
    own: Table,
    /// What is left of the shared index. It is empty unless the index is split.
    shared: Table,
}

/// How a split index changes its shared one.
struct Link {
    shared: Id,
    deleted: Bitmap,
    replaced: Bitmap,
}

/// What follows the entries of an index file.
struct Ending {
    link: Option<Link>,
    checksum: Id,
}

impl Index {
    /// Reads the index in git's `folder`, unless it is malformed or too large.
    pub fn read(folder: &Path, sight: &dyn Sight, watch: &mut Watch) -> Option<Self> {
        let path = folder.join("index");
        watch.add(&path);
        let file = PlainFile::open(&path, sight)?;

        // Under the wrong hash the very first entry is malformed, so the config need not be read.
        let mut hashes = [Hash::Sha1, Hash::Sha256].into_iter();
        let own = hashes.find_map(|hash| OwnFile::read(&file, hash))?;
        let shared = match own.ending.link {
            Some(link) => {
                let path = folder.join(format!("sharedindex.{}", link.shared.hex()));
                watch.add(&path);
                read_shared(&PlainFile::open(&path, sight)?, &link, &own.replacements)?
            }
            None if own.replacements.is_empty() => Table::new(own.ending.checksum.hash),
            None => return None,
        };
        Some(Self {
            own: own.table,
            shared,
        })
    }

    /// Returns the id that the index has under `name`, or the id of each side of a conflict.
    pub fn ids_of(&self, name: &[u8]) -> Vec<Id> {
        let mut ids = self.own.ids_of(name, MOST_SIDES);
        ids.extend(self.shared.ids_of(name, MOST_SIDES - ids.len()));
        ids
    }

    /// Returns the tree that stands for a folder above `name` in a sparse index, and the rest of
    /// that name.
    pub fn tree_above<'n>(&self, name: &'n [u8]) -> Option<(Id, &'n [u8])> {
        memchr::memchr_iter(b'/', name).find_map(|slash| {
            let (folder, rest) = name.split_at(slash + 1);
            Some((self.own.ids_of(folder, 1).pop()?, rest))
        })
    }

    /// Gives each name to `visit`.
    pub fn visit_names(&self, mut visit: impl FnMut(&[u8])) {
        self.shared.visit_names(&mut visit);
        self.own.visit_names(&mut visit);
    }

    /// Returns about how many bytes the index takes in memory.
    pub fn size(&self) -> usize {
        self.own.size() + self.shared.size()
    }
}

/// The file named `index`.
struct OwnFile {
    table: Table,
    /// The ids of the entries that replace others in the shared index, in their order.
    replacements: Vec<Option<Id>>,
    ending: Ending,
}

impl OwnFile {
    fn read(file: &PlainFile, hash: Hash) -> Option<Self> {
        let mut entries = Entries::of(file, hash)?;
        let mut table = Table::new(hash);
        let mut replacements = Vec::new();
        for _ in 0..entries.count() {
            let entry = entries.read()?;
            if entry.name.is_empty() {
                replacements.push(entry.id);
            } else if let Some(id) = &entry.id {
                table.push(entry.name, id)?;
            }
        }
        Some(Self {
            table,
            replacements,
            ending: read_ending(file, entries.offset(), hash)?,
        })
    }
}

/// Reads a shared index, and makes the changes that the `link` to it asks for.
fn read_shared(file: &PlainFile, link: &Link, replacements: &[Option<Id>]) -> Option<Table> {
    let hash = link.shared.hash;
    let mut entries = Entries::of(file, hash)?;
    let mut table = Table::new(hash);
    let mut replacements = replacements.iter();
    for position in 0..entries.count() {
        let mut entry = entries.read()?;
        if link.replaced.contains(position) {
            entry.id = *replacements.next()?;
        }
        if let Some(id) = &entry.id
            && !link.deleted.contains(position)
        {
            table.push(entry.name, id)?;
        }
    }

    let ending = read_ending(file, entries.offset(), hash)?;
    let is_the_linked_one = ending.checksum == link.shared && ending.link.is_none();
    (is_the_linked_one && replacements.next().is_none()).then_some(table)
}

/// Reads the extensions from `offset` on, and the checksum.
///
/// Like git, it does not verify the checksum, which `index.skipHash` leaves empty.
fn read_ending(file: &PlainFile, mut offset: u64, hash: Hash) -> Option<Ending> {
    let end = file.length().checked_sub(hash.length() as u64)?;
    let mut link = None;
    for _ in 0..MOST_EXTENSIONS {
        let mut input = file.stream(offset);
        if offset == end {
            let checksum = Id::read(&mut input, hash)?;
            return Some(Ending { link, checksum });
        }

        let signature: [u8; 4] = array(&mut input)?;
        let length = u64::from(number(&mut input)?);
        offset = input.offset() + length;
        match &signature {
            b"link" => {
                let read = read_link(&mut input, length, hash)?;
                link = (!read.shared.is_null()).then_some(read);
            }
            // A capital letter marks an extension that a reader may ignore.
            b"sdir" | [b'A'..=b'Z', ..] => {}
            _ => return None,
        }
    }
    None
}

fn read_link(input: &mut impl Read, length: u64, hash: Hash) -> Option<Link> {
    let mut input = input.take(length);
    let mut link = Link {
        shared: Id::read(&mut input, hash)?,
        deleted: Bitmap::default(),
        replaced: Bitmap::default(),
    };
    if input.limit() > 0 {
        link.deleted = Bitmap::read(&mut input, MOST_ENTRIES)?;
        link.replaced = Bitmap::read(&mut input, MOST_ENTRIES)?;
    }
    (input.limit() == 0).then_some(link)
}
