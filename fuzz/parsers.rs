//! One program for all the targets, which `TARGET` chooses among, so that it is linked once.

#![no_main]

#[path = "../crates/hushgate/tests/suite/fuzzed/targets.rs"]
mod targets;

use std::path::PathBuf;
use std::sync::LazyLock;

static SETTING: LazyLock<(String, PathBuf)> = LazyLock::new(|| {
    // In memory, and private under scripts/isolate.
    let folder = PathBuf::from("/dev/shm/project");
    std::fs::create_dir_all(&folder).unwrap();
    (
        std::env::var("TARGET").expect("scripts/fuzz sets TARGET"),
        folder,
    )
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| targets::run(&SETTING.0, &SETTING.1, input));
