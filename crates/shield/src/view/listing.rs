//! Lists folders. The kernel opens none, and asks for the entries that follow a position.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use fuser::FileType;
use rustix::fs::{OFlags, RawDir, SeekFrom};

use super::attributes::Effort;
use super::changes::Watch;
use super::lookup::{Entry, Sighting};
use super::nodes::Name;
use super::{View, disk, lock};

/// How many listings may be under way before the oldest has to be read again.
const MOST_UNDER_WAY: usize = 64;

/// How much of a folder is read at once.
const PIECE: usize = 32 << 10;

/// One name in a folder, as the disk lists it.
pub struct Listed {
    pub name: OsString,
    pub inode: u64,
    pub kind: FileType,
    /// The disk's own position after it, so that a position outlasts changes to the folder.
    pub next: u64,
}

/// What became of an entry that was offered for a reply.
#[derive(PartialEq, Eq)]
pub enum Offer {
    Taken,
    NoRoom,
}

/// The entries of a folder from some position on.
struct Listing {
    node: u64,
    folder: Arc<File>,
    entries: Vec<Listed>,
    /// How many of them the kernel has been given.
    given: usize,
}

/// The listings that the kernel has not read to their end.
#[derive(Default)]
pub struct Listings(VecDeque<Listing>);

impl Listings {
    /// Removes the listing of a node, and returns it if it can go on from `position`.
    fn resume(&mut self, node: u64, position: u64) -> Option<Listing> {
        let index = self.0.iter().position(|listing| listing.node == node)?;
        let mut listing = self.0.remove(index).filter(|_| position != 0)?;
        let given = &listing.entries[..listing.given];
        listing.given = given.iter().rposition(|entry| entry.next == position)? + 1;
        Some(listing)
    }

    fn suspend(&mut self, listing: Listing) {
        self.0.truncate(MOST_UNDER_WAY - 1);
        self.0.push_front(listing);
    }
}

impl View {
    /// Offers the entries of a node's folder that follow `position`, until there is no room.
    ///
    /// Each comes with what it leads to, unless the kernel is to learn no more than its name.
    pub fn list(
        &self,
        node: u64,
        position: u64,
        mut offer: impl FnMut(&Listed, Option<&Entry>) -> Offer,
    ) -> io::Result<()> {
        let resumed = lock(&self.listings).resume(node, position);
        let mut listing = match resumed {
            Some(listing) => listing,
            None => self.read_folder(node, position)?,
        };
        let path = self.path(node).ok();

        let mut is_empty = true;
        for listed in &listing.entries[listing.given..] {
            let entry = match self.enter_listed(&listing, path.as_ref(), &listed.name) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    listing.given += 1;
                    continue;
                }
                outcome => outcome.ok().flatten(),
            };
            if offer(listed, entry.as_ref()) == Offer::NoRoom {
                if let Some(entry) = entry {
                    self.forget(entry.node, 1);
                }
                break;
            }
            listing.given += 1;
            is_empty = false;
        }

        if !is_empty {
            lock(&self.listings).suspend(listing);
        }
        Ok(())
    }

    /// Tells whether the kernel will hear of each change to the folder of a node.
    pub fn is_watched(&self, node: u64) -> bool {
        matches!(self.nodes().watch_of(node), Watch::On(_))
    }

    /// Opens the folder of a node, so that its names can be written through to the disk.
    pub fn folder_to_sync(&self, node: u64) -> io::Result<Arc<File>> {
        Ok(self.reach_folder(node, OFlags::RDONLY)?.file)
    }

    fn read_folder(&self, node: u64, position: u64) -> io::Result<Listing> {
        let reached = self.reach_folder(node, OFlags::RDONLY)?;
        self.may_enter(&reached.path)?;
        if let Some(folder) = self.nodes().folder(node) {
            folder.is_listed = true;
        }
        if position != 0 {
            rustix::fs::seek(&reached.file, SeekFrom::Start(position))?;
        }

        let mut buffer = Vec::with_capacity(PIECE);
        let mut raw = RawDir::new(&reached.file, buffer.spare_capacity_mut());
        let mut entries = Vec::new();
        while let Some(entry) = raw.next() {
            let entry = entry?;
            entries.push(Listed {
                name: OsStr::from_bytes(entry.file_name().to_bytes()).to_owned(),
                inode: entry.ino(),
                kind: kind_for_fuse(entry.file_type()),
                next: entry.next_entry_cookie(),
            });
        }
        Ok(Listing {
            node,
            folder: reached.file.clone(),
            entries,
            given: 0,
        })
    }

    /// Looks up the entry `text` of a `listing`, whose folder is at `path`.
    fn enter_listed(
        &self,
        listing: &Listing,
        path: Option<&PathBuf>,
        text: &OsStr,
    ) -> io::Result<Option<Entry>> {
        let Some(path) = path.filter(|_| text != "." && text != "..") else {
            return Ok(None);
        };
        let file = disk::locate_in(&listing.folder, text)?;
        let sighting = Sighting {
            name: &Name::new(listing.node, text),
            path: &path.join(text),
            found: file.metadata()?,
            file: Arc::new(file),
        };
        self.enter(sighting, Effort::Least).map(Some)
    }
}

fn kind_for_fuse(kind: rustix::fs::FileType) -> FileType {
    use rustix::fs::FileType as OnDisk;

    match kind {
        OnDisk::Directory => FileType::Directory,
        OnDisk::Symlink => FileType::Symlink,
        OnDisk::Fifo => FileType::NamedPipe,
        OnDisk::Socket => FileType::Socket,
        OnDisk::CharacterDevice => FileType::CharDevice,
        OnDisk::BlockDevice => FileType::BlockDevice,
        OnDisk::RegularFile | OnDisk::Unknown => FileType::RegularFile,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::fixture::Fixture;
    use super::super::nodes::ROOT;
    use super::*;

    /// Returns up to two names that follow `position`, and moves that on.
    fn next_two(fixture: &Fixture, folder: u64, position: &mut u64) -> Vec<OsString> {
        let mut names = Vec::new();
        let listed = fixture.view.list(folder, *position, |listed, _| {
            if names.len() == 2 {
                return Offer::NoRoom;
            }
            names.push(listed.name.clone());
            *position = listed.next;
            Offer::Taken
        });
        listed.unwrap();
        names
    }

    #[test]
    fn each_name_comes_once_while_those_before_it_are_removed() {
        let files = ["a", "b", "c", "d", "e"].map(|name| format!("folder/{name}"));
        let fixture = Fixture::with(&files.each_ref().map(|name| (name.as_str(), "")));
        let folder = fixture.node("folder").unwrap();

        let mut position = 0;
        let mut seen = Vec::new();
        loop {
            let names = next_two(&fixture, folder, &mut position);
            if names.is_empty() {
                break;
            }
            for name in &names {
                let _ = std::fs::remove_file(fixture.path("folder").join(name));
            }
            seen.extend(names);
        }

        seen.sort();
        assert_eq!(seen, [".", "..", "a", "b", "c", "d", "e"]);
    }

    #[test]
    fn a_listing_neither_judges_a_candidate_nor_watches_a_folder() {
        let fixture = Fixture::with(&[("a.json", "{}"), ("folder/a", ""), ("notes", "")]);

        let mut kept = BTreeSet::new();
        let listed = fixture.view.list(ROOT, 0, |listed, entry| {
            if entry.is_some_and(|entry| !entry.described.lifetime.is_zero()) {
                kept.insert(listed.name.clone());
            }
            Offer::Taken
        });

        listed.unwrap();
        assert_eq!(Vec::from_iter(kept), ["notes"]);
    }
}
