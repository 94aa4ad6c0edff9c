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
    assert_eq!(folders.len(), 6);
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
