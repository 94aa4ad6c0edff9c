//! Prints the figures of docs/performance.md. `scripts/bench` fetches what it needs and runs this.

mod claude;
mod false_alarms;
mod leaks;
#[expect(dead_code, reason = "shared with the tests")]
#[path = "../../tests/suite/model_server.rs"]
mod model_server;
mod project;
mod recall;
mod server;
mod shield;
mod speed;

use std::path::{Path, PathBuf};

fn main() {
    assert!(
        Path::new("/etc/hushgate-isolated").exists(),
        "run this through scripts/bench"
    );
    let arguments: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with("--"))
        .collect();
    let (folder, parts) = arguments
        .split_first()
        .expect("the corpus's folder; scripts/bench passes it");
    let (folder, is_wanted) = (Path::new(folder), |part: &str| {
        parts.is_empty() || parts.iter().any(|wanted| wanted == part)
    });
    if is_wanted("leaks") {
        leaks::compare();
    }
    if is_wanted("start") {
        speed::hook(&files(folder));
        speed::guard();
        server::start_and_idle();
    }
    if is_wanted("throughput") {
        let corpus = files(folder);
        speed::throughput(&corpus);
        speed::worst_inputs();
        speed::memory(&corpus);
    }
    if is_wanted("claude") {
        claude::slowdown();
    }
    if is_wanted("shield") {
        shield::broker();
        shield::files(folder);
    }
    if is_wanted("tokens") {
        ["corpus", "held-out"]
            .iter()
            .for_each(|name| false_alarms::count(name, &files(&folder.with_file_name(name))));
        recall::count(&folder.with_file_name("examples.json"));
    }
}

/// Every text file under `path`, in a fixed order.
fn files(path: &Path) -> Vec<(PathBuf, String)> {
    let Ok(entries) = path.read_dir() else {
        let text = std::fs::read_to_string(path)
            .ok()
            .filter(|text| !text.contains('\0'));
        return text
            .map(|text| (path.to_owned(), text))
            .into_iter()
            .collect();
    };
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().flat_map(|path| files(path)).collect()
}
