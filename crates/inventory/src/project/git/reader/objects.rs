//! Reads a repository's objects, whether they are loose or packed.
//!
//! Security property: an object is returned only if it has the hash that it was asked for by.

use std::path::{Path, PathBuf};

use hushgate_platform::log::debug;
use memchr::memchr;

use super::budget::Budget;
use super::id::{Id, Kind};
use super::pack;
use super::sight::{PlainFile, Sight};
use super::watch::Watch;
use crate::files::{self, LARGEST_SOURCE};

/// How many files of the folder of packs are looked at.
const MOST_PACK_FILES: usize = 8192;
const LONGEST_HEADER: usize = 32;

/// The objects of one repository, for one question.
pub(super) struct Objects<'s> {
    folder: PathBuf,
    sight: &'s dyn Sight,
    watch: &'s mut Watch,
    budget: Budget,
}

impl<'s> Objects<'s> {
    /// Opens the objects in git's `common` folder, unless git would also look for them elsewhere.
    pub fn open(common: &Path, sight: &'s dyn Sight, watch: &'s mut Watch) -> Option<Self> {
        let folder = common.join("objects");
        let alternates = folder.join("info/alternates");
        watch.add(&alternates);
        if alternates.symlink_metadata().is_ok() {
            debug!("ignored a repository that has alternates", path = common);
            return None;
        }
        Some(Self {
            folder,
            sight,
            watch,
            budget: Budget::new(),
        })
    }

    /// Returns the content of the object `id`, if it is of this `kind` and not too large.
    pub fn read(&mut self, id: &Id, kind: Kind) -> Option<Vec<u8>> {
        if let Some(content) = self.read_loose(id, kind)
            && is_believed(id, kind, &content)
        {
            return Some(content);
        }

        let packs = self.folder.join("pack");
        self.watch.add(&packs);
        for entry in files::entries(&packs).take(MOST_PACK_FILES) {
            let path = entry.path();
            if path.extension().is_none_or(|ending| ending != "idx") {
                continue;
            }
            self.budget.pay_for_step()?;
            if let Some(content) = pack::read(&path, id, self.sight, &mut self.budget)
                && is_believed(id, kind, &content)
            {
                return Some(content);
            }
        }
        None
    }

    /// Returns the id of what is at `path` below the `tree`.
    pub fn find_in_tree(&mut self, tree: Id, path: &[u8]) -> Option<Id> {
        let mut id = tree;
        for name in path.split(|&byte| byte == b'/') {
            id = child(&self.read(&id, Kind::Tree)?, name, &id)?;
        }
        Some(id)
    }

    fn read_loose(&mut self, id: &Id, kind: Kind) -> Option<Vec<u8>> {
        let hex = id.hex();
        let path = self.folder.join(&hex[..2]).join(&hex[2..]);
        self.watch.add(&path);
        let file = PlainFile::open(&path, self.sight)?;

        let largest = LONGEST_HEADER + LARGEST_SOURCE;
        let mut object = self.budget.inflate(file.stream(0), largest)?;
        let start = memchr(0, &object)? + 1;
        if object[..start] != *kind.header(object.len() - start).as_bytes() {
            return None;
        }
        object.drain(..start);
        object.shrink_to_fit();
        Some(object)
    }
}

fn is_believed(id: &Id, kind: Kind, content: &[u8]) -> bool {
    content.len() <= LARGEST_SOURCE && id.names(kind, content)
}

/// Looks `wanted` up in the `entries` of the tree `parent`. Each is a mode, a name and an id.
fn child(mut entries: &[u8], wanted: &[u8], parent: &Id) -> Option<Id> {
    loop {
        let _mode = entries.split_off(..=memchr(b' ', entries)?)?;
        let name = entries.split_off(..=memchr(0, entries)?)?;
        let id = Id::read(&mut entries, parent.hash)?;
        if name.strip_suffix(b"\0") == Some(wanted) {
            return Some(id);
        }
    }
}
