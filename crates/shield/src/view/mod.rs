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
//! The kernel may serve a piece of such a file again, as [`pages`] says, but never of a source.
//! [`extended_attributes`] with a secret are not read. Names, the targets of links, and other
//! attributes are shown as they are.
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
//! # What the kernel keeps
//!
//! [`nodes`] has all that the kernel has been told of. It keeps names, attributes and lists until
//! [`changes`] takes them back, and [`echo`] then tells the sandbox's own watchers.
//!
//! All paths in this module are absolute, and are those of the real folder.

mod access;
mod attributes;
mod changes;
mod clearances;
mod content;
mod content_type;
mod covers;
mod disk;
mod drafts;
mod echo;
mod entries;
mod examining;
mod extended_attributes;
#[cfg(test)]
mod fixture;
mod fuse;
mod git_config;
mod journal;
mod listing;
mod lookup;
mod moves;
mod nodes;
mod open_files;
mod opening;
mod pages;
mod path_rules;
mod paths;
mod reach;
mod refusal;
mod roles;
mod sources;
mod stamp;
mod strip;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use self::access::Access;
pub use self::changes::pause_notices;
use self::changes::{Notices, OwnChanges, Tracker, Watches, WorkingFolders};
use self::clearances::Clearances;
use self::content_type::ContentTypeCache;
use self::disk::Disk;
use self::drafts::Draft;
use self::echo::Echoes;
pub use self::echo::serve_as_helper;
use self::examining::{Unnoted, Verdicts};
pub use self::fuse::{Mounted, Served, serve};
pub use self::journal::Journal;
use self::listing::Listings;
use self::nodes::{Nodes, ROOT};
use self::open_files::OpenFiles;
pub use self::path_rules::{KnownPaths, PathRules};
use self::reach::Restless;
use self::roles::Roles;
use crate::stand_ins::Shared;

/// A folder, and the terms on which it is served.
pub struct Terms {
    pub root: PathBuf,
    pub access: Access,
    pub rules: PathRules,
}

/// One folder that is being served. Each module beside this one adds the methods for its job.
///
/// A method that changes the disk for the sandbox takes `&mut self`, or is called only by one that
/// does. The others run on several threads at once. Of the locks, `tracker` is taken first, then
/// `unnoted` or `nodes`, and then any other by itself.
struct View {
    disk: Disk,
    access: Access,
    rules: PathRules,
    /// The user and the group that this process and the sandbox run as.
    user: u32,
    group: u32,
    /// Whether the kernel can map a file whose reads and writes it passes on as they are.
    can_map_uncached: bool,
    stand_ins: Shared,
    journal: Journal,

    // What the kernel knows.
    nodes: Mutex<Nodes>,
    open_files: Mutex<OpenFiles>,
    listings: Mutex<Listings>,
    restless: Mutex<Restless>,

    // What is known of the files.
    roles: Mutex<Roles>,
    content_types: Mutex<ContentTypeCache>,
    verdicts: Mutex<Verdicts>,
    unnoted: Mutex<Unnoted>,
    clearances: Mutex<Clearances>,
    /// What is being written to sources, by node.
    drafts: Mutex<HashMap<u64, Draft>>,
    /// For each file whose values were stripped for a move, the path at which it had them.
    stripped_at: HashMap<PathBuf, PathBuf>,

    // What changes on the disk.
    watches: Watches,
    own_changes: Mutex<OwnChanges>,
    tracker: Mutex<Tracker>,
    working_folders: Mutex<WorkingFolders>,
    notices: Arc<Notices>,
    echoes: Arc<Echoes>,
}

impl View {
    fn new(terms: Terms, stand_ins: &Shared, journal: &Journal) -> io::Result<Self> {
        let disk = Disk::open(&terms.root)?;
        let root = disk.locate(&paths::plain(&terms.root))?;
        let view = Self {
            disk,
            access: terms.access.with_plain_paths(),
            rules: terms.rules,
            user: rustix::process::geteuid().as_raw(),
            group: rustix::process::getegid().as_raw(),
            can_map_uncached: false,
            stand_ins: stand_ins.clone(),
            journal: journal.clone(),
            nodes: Mutex::new(Nodes::new(&paths::plain(&terms.root), &root.metadata()?)),
            open_files: Mutex::default(),
            listings: Mutex::default(),
            restless: Mutex::default(),
            roles: Mutex::default(),
            content_types: Mutex::default(),
            verdicts: Mutex::default(),
            unnoted: Mutex::default(),
            clearances: Mutex::default(),
            drafts: Mutex::default(),
            stripped_at: HashMap::new(),
            watches: Watches::new()?,
            own_changes: Mutex::default(),
            tracker: Mutex::default(),
            working_folders: Mutex::default(),
            notices: Arc::new(Notices::new()?),
            echoes: Arc::default(),
        };
        view.watch(&mut view.nodes(), ROOT, &root);
        Ok(view)
    }

    fn nodes(&self) -> MutexGuard<'_, Nodes> {
        lock(&self.nodes)
    }

    fn open_files(&self) -> MutexGuard<'_, OpenFiles> {
        lock(&self.open_files)
    }

    fn verdicts(&self) -> MutexGuard<'_, Verdicts> {
        lock(&self.verdicts)
    }
}

/// Locks `mutex`, even if a call has panicked with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
