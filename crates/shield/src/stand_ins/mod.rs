//! Gives an agent a stand-in for each secret, and turns its edits back into real files.
//!
//! [`StandIns`] holds the state of one shield, in parts that have one job each:
//!
//! | Module | Question |
//! |---|---|
//! | `passing` | When may the agent get a real value? |
//! | `compose` | Which passwords are for the databases that Compose runs here? |
//! | `source_files` | Which files are sources? |
//! | `scanned_file`, `finder`, `guessable` | Where are the secrets in a source or a variable? |
//! | `views` | What does the agent see of a source or a variable? |
//! | `formed`, `local_keys` | Which stand-ins keep their form, and which of them sign? |
//! | `copies` | What does it see of a value in any other file? |
//! | `found` | Which secrets does such a file have that no source has? |
//! | `credentials`, `publisher`, `snapshot` | What may the broker send, and where? |
//! | `edits` | Which of the agent's texts are saved, and where do they get values? |
//! | `kept`, `recovery`, `sealing` | How does a value outlive its file, and return to it? |
//! | `authorship` | Which values may the agent have chosen? |
//! | `git_index` | What can the agent read from git? |
//! | `git_history` | Which withheld values do old commits have? |
//! | `state` | What is remembered from one run to the next? |
//! | `shared` | Which thread waits for which? |
//!
//! Security property: a value passes only if a person named it, it is the agent's own login, the
//! agent can read it from git or wrote it itself, or it is a loopback database's password that this
//! project's shield has never withheld.

mod authorship;
mod compose;
mod copies;
mod credentials;
mod edits;
mod finder;
mod formed;
mod found;
mod git_history;
mod git_index;
mod guessable;
mod kept;
mod local_keys;
mod passing;
mod publisher;
#[doc(hidden)]
pub mod recovery;
mod scanned_file;
mod sealing;
mod shared;
mod snapshot;
mod source_files;
mod state;
#[cfg(test)]
mod test_project;
mod views;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use hushgate_inventory::rules::Rulebook;
use hushgate_inventory::{Context, Error, Inventory};

#[doc(hidden)]
pub use self::copies::{Uncovered, ValueCopy};
use self::credentials::Credentials;
use self::finder::Finder;
use self::found::FoundSecrets;
#[doc(hidden)]
pub use self::found::Stretch;
pub(crate) use self::git_history::HistorySearch;
use self::git_index::GitIndex;
use self::kept::KeptValues;
pub use self::passing::Exemptions;
use self::passing::Passing;
pub use self::shared::Shared;
pub use self::snapshot::{Snapshot, StandIn};
#[doc(hidden)]
pub use self::source_files::Role;
use self::source_files::SourceFiles;
use self::state::ShieldState;
use self::views::Views;

/// The variables of a process, by name.
pub type Environment = BTreeMap<OsString, OsString>;

/// The secrets of one project, and what its agent gets in place of each.
pub struct StandIns {
    /// The secrets as they were at the start.
    pub(crate) inventory: Inventory,
    /// Finds the inventory's values, and those that sources had in earlier runs.
    finder: Finder,
    sources: SourceFiles,
    state: ShieldState,
    passing: Passing,
    credentials: Credentials,
    views: Views,
    kept: KeptValues,
    found: FoundSecrets,
    git_index: GitIndex,
    /// Why each key that has no stand-in has none. It is only reported, and decides nothing.
    pub passed: BTreeMap<String, &'static str>,
    /// Owns what the released [`Self::pairs`] lends out.
    pub(crate) pair_lists: crate::released::PairLists,
}

impl StandIns {
    /// Prepares stand-ins for the secrets in `inventory`, except for the `exemptions`.
    pub fn new(inventory: Inventory, exemptions: Exemptions) -> Result<Self, Error> {
        let sources = SourceFiles::new(&inventory);
        let state = ShieldState::open(inventory.context(), sources.root())?;
        let finder = Finder::new(&inventory.keys, &inventory);
        let credentials = Credentials::new(Rulebook::open(&inventory)?, state.salt().clone());

        let mut stand_ins = Self {
            inventory,
            finder,
            sources,
            state,
            passing: Passing::new(exemptions),
            credentials,
            views: Views::new(),
            kept: KeptValues::default(),
            found: FoundSecrets::default(),
            git_index: GitIndex::default(),
            passed: BTreeMap::new(),
            pair_lists: Default::default(),
        };
        stand_ins.publish();
        Ok(stand_ins)
    }

    /// Replaces the exemptions of stand-ins that have judged no value yet.
    pub(crate) fn with_exemptions(mut self, exemptions: Exemptions) -> Self {
        self.passing = Passing::new(exemptions);
        self
    }

    /// Hands the stand-ins over to the views and the broker.
    pub fn share(self) -> Shared {
        Shared::new(self)
    }

    /// Returns where the shield was started, and with which environment.
    pub fn context(&self) -> &Context {
        self.inventory.context()
    }

    /// Returns the project's root.
    pub fn root(&self) -> &Path {
        self.sources.root()
    }

    /// Returns the project's own folder within hushgate's state folder.
    pub fn folder(&self) -> &Path {
        self.state.folder()
    }
}
