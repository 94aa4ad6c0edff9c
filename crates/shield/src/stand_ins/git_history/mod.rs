//! Finds out, in the background, which withheld values git's history has.
//!
//! The view cannot cover a value in a compressed object, so `git log -p` shows it to the agent.
//!
//! Security property: git gets no value. It prints the objects, and they are searched here. The
//! answer goes only to the person, and decides nothing.

mod objects;

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use hushgate_formats::holds;
use hushgate_inventory::files;
use hushgate_platform::log::{Cause, debug};
use serde::{Deserialize, Serialize};

use self::objects::Git;
use super::copies::Needle;
use super::{Shared, Snapshot};

/// The file of the last search's result, in the project's own folder.
const RECORD_FILE: &str = "history.json";
const RECORD_VERSION: u32 = 1;
const PRIVATE_MODE: u32 = 0o600;

/// How long a search may take.
const PATIENCE: Duration = Duration::from_secs(60);

/// How long the end of a shield waits for a search.
const LAST_WAIT: Duration = Duration::from_millis(300);

/// The most bytes of objects that one search reads.
const MOST_SEARCHED: u64 = 1 << 30;

/// How many bytes are searched at a time.
const PIECE: u64 = 256 << 10;

/// How much of a piece is searched again with the next. No needle is longer.
const OVERLAP: usize = 1 << 10;

/// What a search has found, and what it has looked at.
#[derive(Default, Deserialize, Serialize)]
struct Record {
    /// A digest of the stand-ins of the values that were looked for.
    values: String,
    /// The commits whose histories were searched.
    tips: BTreeSet<String>,
    keys: BTreeSet<String>,
}

/// A search that is under way. Dropping it stops git.
pub struct HistorySearch {
    git: Arc<Git>,
    keys: Receiver<BTreeSet<String>>,
}

impl HistorySearch {
    /// Starts to search the project's repository, if it has one, for the values that are withheld.
    pub fn start(stand_ins: &Shared) -> Option<Self> {
        let snapshot = stand_ins.snapshot();
        snapshot.withheld().next()?;
        let stand_ins = stand_ins.lock();
        stand_ins.git_layout().folders.first()?;
        let git = Arc::new(Git::new(stand_ins.root()));
        let record = stand_ins.folder().join(RECORD_FILE);

        let (sender, keys) = mpsc::channel();
        let searcher = Searcher {
            git: git.clone(),
            snapshot,
            record,
        };
        let work = move || sender.send(searcher.keys_in_time());
        thread::Builder::new().spawn(work).ok()?;
        Some(Self { git, keys })
    }

    /// Returns the keys whose values were found, or none if the search does not end soon.
    pub fn finish(self) -> BTreeSet<String> {
        self.keys.recv_timeout(LAST_WAIT).unwrap_or_default()
    }
}

impl Drop for HistorySearch {
    fn drop(&mut self) {
        self.git.stop();
    }
}

struct Searcher {
    git: Arc<Git>,
    snapshot: Arc<Snapshot>,
    record: PathBuf,
}

impl Searcher {
    /// Searches, and stops git if that takes too long, as a pipe in the place of a file makes it.
    fn keys_in_time(&self) -> BTreeSet<String> {
        let (working, ended) = mpsc::channel::<()>();
        let git = self.git.clone();
        let watchdog = thread::Builder::new().spawn(move || {
            let _ = ended.recv_timeout(PATIENCE);
            git.stop();
        });

        let mut keys = BTreeSet::new();
        if let Err(error) = watchdog.and_then(|_| self.search(&mut keys)) {
            debug!("could not search all of git's history", cause = error);
        }
        drop(working);
        keys
    }

    /// Adds to `keys` what the history has. It reads only what the last search has not.
    fn search(&self, keys: &mut BTreeSet<String>) -> io::Result<()> {
        let values = self.digest_of_values();
        let tips = self.git.tips()?;
        let mut last = read_record(&self.record);
        if last.values == values && last.tips == tips {
            *keys = last.keys;
            return Ok(());
        }
        // What was found may have been taken out of the history since.
        if last.values != values || !last.keys.is_empty() {
            last.tips.clear();
        }

        let mut objects = self.git.objects(&tips, &last.tips)?.take(MOST_SEARCHED);
        self.search_in(&mut objects, keys)?;
        if objects.limit() > 0 {
            self.git.wait()?;
        }

        let keys = keys.clone();
        let record = Record { values, tips, keys };
        files::record_bytes(&self.record, RECORD_VERSION, &record)
            .and_then(|bytes| files::write_atomic(&self.record, &bytes, PRIVATE_MODE))
            .map_err(io::Error::other)
    }

    fn search_in(&self, objects: &mut impl Read, keys: &mut BTreeSet<String>) -> io::Result<()> {
        let matcher = self.snapshot.copy_matcher();
        let mut piece = Vec::new();
        while objects.by_ref().take(PIECE).read_to_end(&mut piece)? > 0 {
            for (_, needle) in matcher.vouched_copies(&piece) {
                if !keys.contains(&needle.key) && self.is_current(needle) {
                    keys.insert(needle.key.clone());
                }
            }
            piece.drain(..piece.len().saturating_sub(OVERLAP));
        }
        Ok(())
    }

    /// Tells whether `needle` is of a value that is in use, and not of one that was replaced.
    fn is_current(&self, needle: &Needle) -> bool {
        let piece = needle.value.expose();
        self.snapshot.withheld().any(|known| {
            holds(known.value.text.expose(), piece) || holds(known.raw.text.expose(), piece)
        })
    }

    /// Returns a text that changes with the values. Stand-ins are keyed, so it tells nothing.
    fn digest_of_values(&self) -> String {
        let mut lines = BTreeSet::new();
        for known in self.snapshot.withheld() {
            let stand_in = &known.withheld.stand_in;
            lines.insert(format!("{:?} {}\n", stand_in.keys, stand_in.text));
        }
        files::digest(String::from_iter(lines).as_bytes())
    }
}

fn read_record(path: &Path) -> Record {
    match files::read_record(path, RECORD_VERSION) {
        Ok(record) => record.unwrap_or_default(),
        Err(error) => {
            debug!("ignored the last search of history", cause = Cause(&error));
            Record::default()
        }
    }
}
