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
use hushgate_platform::log::{Cause, debug};

use super::{Rulebook, ledger};
use crate::{Inventory, Source};

/// The number of marks at which all are dropped.
const MOST_MARKS: usize = 256;

const SECONDS_A_DAY: u64 = 24 * 60 * 60;

/// Enters the inventory's values into the ledger, unless its sources are as they were last time.
///
/// A failure must not stop masking. It shows when a value is to be sent.
pub fn remember(inventory: &Inventory) {
    let Some(folder) = ledger::folder(inventory.context()) else {
        return;
    };
    let has_secret = inventory
        .keys
        .iter()
        .any(|key| key.class() == Class::Secret);
    if !has_secret {
        return;
    }

    let mark = folder
        .join("seen")
        .join(format!("{:016x}", state_of(inventory)));
    if mark.exists() {
        return;
    }
    if let Err(error) = Rulebook::open(inventory) {
        debug!("cannot remember the values", cause = Cause(&error));
        return;
    }
    if let Err(error) = leave_mark(&mark) {
        debug!(
            "cannot mark the values as remembered",
            path = mark,
            cause = error
        );
    }
}

/// Sums up the sources. No value goes into the sum, because it becomes a file's name.
fn state_of(inventory: &Inventory) -> u64 {
    let mut hasher = DefaultHasher::new();
    // Another release may class the same sources in another way.
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    for file in inventory.files_read() {
        file.hash(&mut hasher);
    }
    for key in inventory.keys() {
        if key.source == Source::Environment {
            key.name.hash(&mut hasher);
        }
    }

    // A variable has no time of change, so its new value is noticed within a day.
    let day = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / SECONDS_A_DAY;
    day.hash(&mut hasher);
    hasher.finish()
}

fn leave_mark(mark: &Path) -> io::Result<()> {
    let folder = mark.with_file_name("");
    let is_full = folder
        .read_dir()
        .is_ok_and(|marks| marks.count() >= MOST_MARKS);
    if is_full {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(folder)?;
    File::create(mark)?;
    Ok(())
}
