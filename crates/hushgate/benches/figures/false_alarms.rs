//! Counts every marker in other people's code. None of the project's secrets is in there.

use std::path::PathBuf;

use hushgate_inventory::{Context, Injection, Inventory};

use crate::project::Project;

pub fn count(name: &str, corpus: &[(PathBuf, String)]) {
    let project = Project::new(14);
    let context = Context {
        directory: project.path(""),
        ..Context::of_process()
    };
    let masker = Inventory::load(context, Injection::None).unwrap().masker();
    let (mut alarms, mut size) = (0, 0);
    for (path, text) in corpus {
        size += text.len();
        for found in masker.find(text.as_bytes()) {
            alarms += 1;
            let lead = &text.as_bytes()[found.range.start.saturating_sub(40)..found.range.start];
            let start =
                &text.as_bytes()[found.range.start..found.range.end.min(found.range.start + 48)];
            let place: PathBuf = path
                .iter()
                .skip_while(|part| *part != name)
                .skip(1)
                .collect();
            println!(
                "  {} {}: {}«{}»",
                found.label,
                place.display(),
                lead.escape_ascii(),
                start.escape_ascii()
            );
        }
    }
    let megabytes = size as f64 / 1e6;
    let rate = f64::from(alarms) * 100.0 / megabytes;
    println!(
        "markers, {name}: {alarms} in {megabytes:.0} MB ({} files) = {rate:.1} per 100 MB (target: at most 1 on no credential)",
        corpus.len()
    );
}
