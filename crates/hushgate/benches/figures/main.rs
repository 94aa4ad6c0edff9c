//! Prints the figures of docs/benchmarks.md. `scripts/bench` fetches the corpus and runs this.

mod false_alarms;
mod project;
mod server;
mod shield;
mod speed;

use std::path::{Path, PathBuf};

fn main() {
    assert!(Path::new("/etc/hushgate-isolated").exists(), "run this through scripts/bench");
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let corpus = files(Path::new(arguments.first().expect("the corpus's folder; scripts/bench passes it")));
    let is_wanted = |part: &str| arguments.get(1).is_none_or(|wanted| wanted == part);
    if is_wanted("speed") {
        speed::hook(&corpus);
        speed::guard();
        speed::throughput(&corpus);
        speed::memory(&corpus);
        server::start_and_idle();
    }
    if is_wanted("shield") {
        shield::broker();
        shield::files(Path::new(&arguments[0]));
    }
    if is_wanted("false-alarms") {
        false_alarms::count(&corpus);
    }
}

/// Every text file under `path`, in a fixed order.
fn files(path: &Path) -> Vec<(PathBuf, String)> {
    let Ok(entries) = path.read_dir() else {
        let text = std::fs::read_to_string(path).ok().filter(|text| !text.contains('\0'));
        return text.map(|text| (path.to_owned(), text)).into_iter().collect();
    };
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().flat_map(|path| files(path)).collect()
}
