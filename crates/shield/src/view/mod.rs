//! The files as the sandbox sees them: a FUSE file system that this process serves from the disk.
//!
//! A mount over `.env` cannot be renamed over, and falls away when an editor outside replaces the
//! file. Here each name is judged when it is used, so that neither happens, and a file that appears
//! later is covered from its first byte. Each project has a [`View`]. One more, which is read-only,
//! serves the other folders that the sandbox shows.
//!
//! Security property: a source is read only with its stand-ins, and a write puts a value only where
//! it was.
//!
//! # How bytes reach the agent
//!
//! Every call of the kernel arrives in [`fuse`]. The content of a file leaves only as the result of
//! [`View::read`], which has two ways to get it:
//!
//! - A source is read whole, and [`View::with_stand_ins`] replaces its values. The agent reads that
//!   text or its own draft of it, and where there is such a text, is told its length.
//! - Any other file is read in pieces by [`View::read_covered`], which covers each copy of a value,
//!   and fails where it cannot. Before that, [`examining`] looks for secrets that no source has.
//!
//! The kernel may serve a piece of such a file again, as [`open_files::Caching`] says, but never of
//! a source. Names, the targets of links, and other attributes are shown as they are.
//!
//! # How bytes reach the disk
//!
//! [`View::may_change`] judges each path that the agent opens for writing, makes, renames or
//! removes, and refuses what [`PathRules`] protects. Each [`refusal`] goes into the [`Journal`].
//!
//! - Writes to a source collect in [`drafts`]. When the file is closed, or another is renamed over
//!   it, [`View::save`] has the stand-ins turned back into values or refuses the text.
//!   [`View::write_source`] keeps the old values and writes the new text.
//! - Writes to any other file go through [`View::write_covered`]. [`View::uncover`] then gives its
//!   value back to each cover that is where the value was.
//! - A file that is only named like a key goes from the first way to the second in
//!   [`View::make_ordinary`].
//! - Before a file is renamed in [`moves`], [`strip`] writes to it the stand-ins and covers that
//!   the agent sees. Values that have come home with a folder are put back by
//!   [`StandIns::return_values`](crate::stand_ins::StandIns::return_values).
//! - Git's config is protected, but a rename may make the one change that [`git_config`] allows.
//! - [`entries`] makes and removes names. It gives no second name to a file with a value.
//!
//! All paths in this module are absolute, and are those of the real folder.

mod access;
mod attributes;
mod content_type;
mod covers;
mod disk;
mod drafts;
mod entries;
mod examining;
#[cfg(test)]
mod fixture;
mod fuse;
mod git_config;
mod journal;
mod lookup;
mod moves;
mod nodes;
mod open_files;
mod path_rules;
mod refusal;
mod sources;
mod strip;

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

pub use self::access::Access;
use self::content_type::ContentTypeCache;
use self::disk::Disk;
use self::examining::Verdicts;
pub use self::fuse::{Served, serve};
pub use self::journal::Journal;
use self::lookup::ListedName;
use self::nodes::Nodes;
use self::open_files::OpenFile;
pub use self::path_rules::{KnownPaths, PathRules};
use crate::stand_ins::Shared;

/// A folder, and the terms on which it is served.
pub struct Terms {
    pub root: PathBuf,
    pub access: Access,
    pub rules: PathRules,
}

/// One folder that is being served. Each module beside this one adds the methods for its job.
struct View {
    disk: Disk,
    access: Access,
    rules: PathRules,
    /// The user that this process and the sandbox run as.
    user: u32,
    stand_ins: Shared,
    journal: Journal,
    nodes: Nodes,
    content_types: RefCell<ContentTypeCache>,
    verdicts: RefCell<Verdicts>,
    /// For each file whose values were stripped for a move, the path at which it had them.
    stripped_at: HashMap<PathBuf, PathBuf>,
    /// The open files, by handle.
    open_files: HashMap<u64, OpenFile>,
    /// The open folders, by handle.
    listings: HashMap<u64, Vec<ListedName>>,
    last_handle: u64,
}

impl View {
    fn new(terms: Terms, stand_ins: &Shared, journal: &Journal) -> io::Result<Self> {
        Ok(Self {
            disk: Disk::open(&terms.root)?,
            access: terms.access,
            rules: terms.rules,
            user: rustix::process::geteuid().as_raw(),
            stand_ins: stand_ins.clone(),
            journal: journal.clone(),
            nodes: Nodes::new(&terms.root),
            content_types: RefCell::default(),
            verdicts: RefCell::default(),
            stripped_at: HashMap::new(),
            open_files: HashMap::new(),
            listings: HashMap::new(),
            last_handle: 0,
        })
    }

    /// Returns a number for an open file or folder that none has had before.
    fn new_handle(&mut self) -> u64 {
        self.last_handle += 1;
        self.last_handle
    }
}
