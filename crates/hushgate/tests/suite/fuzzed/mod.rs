//! Replays the inputs in `fuzz/inputs`: the seeds, and each that once found a fault.

mod targets;

use std::path::Path;

#[test]
fn each_kept_input_passes() {
    let folders: Vec<_> = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../fuzz/inputs")
        .read_dir()
        .unwrap()
        .flatten()
        .collect();
    assert_eq!(folders.len(), 7);
    for (target, input) in folders.iter().flat_map(|folder| {
        folder
            .path()
            .read_dir()
            .unwrap()
            .flatten()
            .map(|input| (folder.file_name(), input.path()))
    }) {
        println!("{}", input.display());
        targets::run(
            target.to_str().unwrap(),
            tempfile::tempdir().unwrap().path(),
            &std::fs::read(input).unwrap(),
        );
    }
}

/// Raise this for a longer run.
const DAMAGED_COPIES: usize = 60;

/// Drives the fuzz target of the readers with damaged copies of its seeds.
#[test]
fn damaged_settings_pass() {
    const DAMAGE: &[u8] = b"\n\r\t #;=:,\"'\\[]{}()<>&*!|$%-/\0\xc3\xff";

    let mut state = 15_u64;
    let mut below = |bound: usize| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fuzz/inputs/settings");
    let mut seeds: Vec<_> = folder.read_dir().unwrap().flatten().collect();
    seeds.sort_by_key(std::fs::DirEntry::file_name);

    for seed in seeds {
        let whole = std::fs::read(seed.path()).unwrap();
        for _ in 0..DAMAGED_COPIES {
            let mut text = whole.clone();
            for _ in 0..=below(3) {
                let start = below(text.len() + 1);
                let end = text.len().min(start + below(3));
                text.splice(start..end, [DAMAGE[below(DAMAGE.len())]]);
            }
            if below(8) == 0 {
                text.truncate(below(text.len() + 1));
            }
            targets::settings(&text);
        }
    }
}
