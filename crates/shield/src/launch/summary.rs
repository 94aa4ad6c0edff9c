//! Works out what the person should know when a shield's command has ended.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;

use hushgate_platform::log::{Cause, debug};
use hushgate_redact::Masker;

use crate::broker::Broker;
use crate::sandbox::Finished;
use crate::stand_ins::{HistorySearch, Snapshot, StandIns};

/// The names of some keys, for each of some files.
pub type KeysByFile = BTreeMap<PathBuf, BTreeSet<String>>;

/// How a shield's command ended, what it was refused, and what it left behind.
///
/// The agent chose the names in all of this, so each line must go through `masker`.
pub struct Summary {
    /// The command's exit status.
    pub status: ExitStatus,
    /// Each write that was refused, with its file and its reason.
    pub refused_writes: Vec<String>,
    /// Each read that was refused, with its file and its reason.
    pub refused_reads: Vec<String>,
    /// The keys whose values left the disk during this run, and are kept.
    pub values_gone: KeysByFile,
    /// The sources that git has come to track, so that a commit outside can take their values.
    pub newly_tracked: Vec<PathBuf>,
    /// The keys that have a cover in a file which is no source, where the value used to be.
    pub covers_left: KeysByFile,
    /// The kinds of the secrets that no source has, and that were first covered in this run.
    pub newly_found: KeysByFile,
    /// The keys whose withheld values git's history has.
    pub in_history: BTreeSet<String>,
    /// The keys and their hosts, as they are at the end.
    pub snapshot: Arc<Snapshot>,
    /// The id of the conversation that the agent had, which can be resumed only in a shield.
    pub conversation: Option<String>,
    /// The masker for every value that the shield has withheld.
    pub masker: Arc<Masker>,
    /// The broker, which serves on while the person is told. Stopping it would race with the exit.
    _broker: Broker,
}

impl Summary {
    /// Looks at what a `finished` sandbox has left on the disk.
    pub(super) fn of(
        finished: Finished,
        stand_ins: &mut StandIns,
        absent_at_start: &KeysByFile,
        history: Option<HistorySearch>,
        broker: Broker,
    ) -> Self {
        let snapshot = stand_ins.refreshed_snapshot();
        let masker = snapshot.masker().clone();

        if let Err(error) = stand_ins.remember_agents_files() {
            debug!(
                "could not remember what the agent wrote",
                cause = Cause(&error)
            );
        }

        let mut values_gone = stand_ins.absent_keys();
        // The start has told of these.
        values_gone.retain(|file, keys| absent_at_start.get(file) != Some(keys));
        let newly_tracked = stand_ins.newly_tracked();
        let covers_left = covers_in(finished.maybe_covered, stand_ins);

        Self {
            status: finished.ended.status,
            refused_writes: finished.ended.refusals,
            refused_reads: finished.refused_reads,
            values_gone,
            newly_tracked,
            covers_left,
            newly_found: stand_ins.newly_found().clone(),
            in_history: history.map(HistorySearch::finish).unwrap_or_default(),
            snapshot,
            conversation: None,
            masker,
            _broker: broker,
        }
    }
}

/// Returns the keys whose covers lie in those of the `files` that are no sources.
fn covers_in(files: Vec<PathBuf>, stand_ins: &mut StandIns) -> KeysByFile {
    let mut covers = KeysByFile::new();
    for file in files {
        if stand_ins.is_source(&file) {
            continue;
        }
        let keys = stand_ins.covers_in(&file);
        if !keys.is_empty() {
            covers.insert(file, keys);
        }
    }
    covers
}
