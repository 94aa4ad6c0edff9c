//! Lets a hook remember the values that it comes across, before an agent can rename them.
//!
//! The hook starts on every tool call. So an empty file marks each state of the sources that has
//! been entered, and the usual cost is one look for that file.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;
use std::time::UNIX_EPOCH;

use hushgate_formats::classify::Class;

use super::{Rulebook, ledger};
use crate::{Inventory, Source};

/// With more marks than this, all are dropped.
const MOST_MARKS: usize = 256;
const SECONDS_A_DAY: u64 = 24 * 60 * 60;

/// Enters the inventory's values into the ledger, unless its sources are as they were last time.
///
/// A failure must not stop masking. It shows when a value is to be sent.
pub fn remember(inventory: &Inventory) {
    let Some(folder) = ledger::folder(inventory.context()) else {
        return;
    };
    if !inventory
        .keys
        .iter()
        .any(|key| key.class() == Class::Secret)
    {
        return;
    }
    let mark = folder
        .join("seen")
        .join(format!("{:016x}", state_of(inventory)));
    if !mark.exists() && Rulebook::open(inventory).is_ok() {
        let _ = leave(&mark);
    }
}

/// Sums up the sources. No value goes into it, because the result is a file's name.
fn state_of(inventory: &Inventory) -> u64 {
    let mut hasher = DefaultHasher::new();
    for file in inventory.files_read() {
        file.hash(&mut hasher);
    }
    for key in inventory
        .keys()
        .filter(|key| key.source == Source::Environment)
    {
        key.name.hash(&mut hasher);
    }
    // A variable has no time of change, so its new value is noticed within a day.
    (UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / SECONDS_A_DAY).hash(&mut hasher);
    hasher.finish()
}

fn leave(mark: &Path) -> io::Result<()> {
    let folder = mark.with_file_name("");
    if folder
        .read_dir()
        .is_ok_and(|marks| marks.count() >= MOST_MARKS)
    {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(folder)?;
    File::create(mark).map(drop)
}
