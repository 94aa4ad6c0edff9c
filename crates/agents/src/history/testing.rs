//! Helps the unit tests to make a history with a made-up secret in it.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{Record, Secrets};
use crate::testing::Project;

/// Loads the secrets of `project`.
pub fn secrets(project: &Project) -> Secrets {
    Secrets::load(&project.context, BTreeSet::new()).unwrap().0
}

/// Makes the record for the file at `path`, of a client that remembers no positions.
pub fn record(path: &Path) -> Record {
    Record {
        agent: crate::usual_agent(),
        path: path.to_owned(),
        size: 0,
        has_offsets: false,
        is_unsent: false,
    }
}

/// Returns the time that is `seconds` after the start of 1970.
pub fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}
