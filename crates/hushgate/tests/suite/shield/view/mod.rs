//! The project in the shield is a true file system.
//!
//! Most tests do their work twice: first on the plain disk, which shows that the test is right, and
//! then in the shield.

mod calls;
mod coherence;
mod fallback;
mod files;
mod leaks;
mod locks;
mod random;
mod rules;
mod side;
mod sqlite;
mod suites;
mod watchers;

use std::thread::sleep;
use std::time::{Duration, Instant};

use self::side::{Place, Side};
use crate::world::World;

/// How long a change may take to show. It takes under a millisecond on an idle machine.
const PATIENCE: Duration = Duration::from_secs(15);

/// Calls `check` until it passes, and fails with its last complaint if it never does.
#[track_caller]
fn eventually(mut check: impl FnMut() -> Result<(), String>) {
    let deadline = Instant::now() + PATIENCE;
    while let Err(complaint) = check() {
        assert!(Instant::now() < deadline, "{complaint}");
        sleep(Duration::from_millis(5));
    }
}

/// Checks that `code` gives `expected` on the disk and in the shield, and leaves the same files.
#[track_caller]
fn assert_as_on_disk(code: &str, expected: &str) {
    let mut trees = Vec::new();
    for place in Place::BOTH {
        let world = World::with_secret();
        let mut side = Side::start(&world, place);
        assert_eq!(side.ask(code), expected, "{place:?}");
        side.finish();
        trees.push(Side::start(&world, Place::Disk).ask("tree('.')"));
    }
    assert_eq!(trees[1], trees[0], "the files that are left");
}
