//! Prints the figures of docs/performance.md. `scripts/bench` fetches what it needs and runs this.

mod claude;
mod false_alarms;
mod leaks;
#[expect(dead_code, reason = "shared with the tests")]
#[path = "../../tests/suite/model_server.rs"]
mod model_server;
mod options;
mod project;
mod recall;
mod scale;
mod server;
mod shell;
mod shield;
mod speed;
mod view;

use std::path::{Path, PathBuf};

use options::Options;

fn main() {
    assert!(
        Path::new("/etc/hushgate-isolated").exists(),
        "run this through scripts/bench"
    );
    let options = Options::from_arguments();
    let folder = options.corpus.as_path();
    if options.wants("leaks") {
        leaks::compare();
    }
    if options.wants("start") {
        speed::hook(&files(folder));
        speed::guard();
        server::start_and_idle();
    }
    if options.wants("throughput") {
        let corpus = files(folder);
        speed::throughput(&corpus);
        speed::worst_inputs();
        speed::memory(&corpus);
    }
    if options.wants("claude") {
        claude::slowdown();
    }
    if options.wants("shield") {
        shield::broker();
        shield::start();
    }
    if options.wants("view") {
        view::table(&options);
    }
    if options.wants("scale") {
        scale::walk(&options);
    }
    if options.wants("tokens") {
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
