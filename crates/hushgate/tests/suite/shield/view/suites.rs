//! File system suites that others wrote give the same results in the shield as on the disk.

use std::collections::BTreeMap;

use super::side::{Launch, Place, Side};
use crate::claude::session::tool;
use crate::world::{AS_USER, World};

/// The cases of pjdfstest that may differ, each with its reason.
const ACCEPTED: [(&str, &str); 1] = [(
    "link::link_count_max",
    "it is skipped, because the C library knows no limit on links for FUSE",
)];

/// Only the cases for root switch to another user, and those are skipped.
const PJDFSTEST: &str = "
[features]
posix_fallocate = {}
rename_ctime = {}
utime_now = {}
utimensat = {}

[settings]
naptime = 0.02

[dummy_auth]
entries = [['dev', 'dev'], ['dev', 'dev']]
";

const FSX: &str = "
[weights]
close_open = 2
read = 10
write = 10
mapread = 10
mapwrite = 10
invalidate = 2
truncate = 4
fsync = 0.2
fdatasync = 0.2
posix_fallocate = 2
punch_hole = 4
sendfile = 4
posix_fadvise = 2
copy_file_range = 4
";

/// Runs one of the programs in `target/tools` as a user, and returns its output and its status.
fn run(world: &World, place: Place, command: &str) -> String {
    let programs = tool("../target/tools/bin").display().to_string();
    let launch = Launch {
        through: AS_USER,
        readable: Some(&programs),
    };
    let script = format!("NO_COLOR=1 {programs}/{command}; echo status $?");
    Side::launch(world, place, &launch).ask(&format!("sh({script:?})"))
}

/// What pjdfstest says of one case.
#[derive(Debug, Default)]
struct Outcome {
    verdict: String,
    details: String,
}

fn pjdfstest(place: Place) -> BTreeMap<String, Outcome> {
    let world = World::with_secret().file("suite.toml", PJDFSTEST);
    let command = "pjdfstest -c suite.toml -p \"$PWD\" -s \"$(mktemp -d -p /dev/shm)\"";
    let output = run(&world, place, command);
    let Some((cases, _)) = output.split_once("\nSummary") else {
        panic!("{place:?}: {output}");
    };

    let mut outcomes = BTreeMap::<String, Outcome>::new();
    let mut name = "";
    for line in cases.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [case, verdict @ ("ok" | "skipped" | "FAILED")] => {
                name = case;
                outcomes.entry(name.to_owned()).or_default().verdict = verdict.to_owned();
            }
            _ => outcomes.entry(name.to_owned()).or_default().details += line,
        }
    }
    outcomes
}

#[test]
fn pjdfstest_gives_the_same_results_as_on_the_disk() {
    let on_disk = pjdfstest(Place::Disk);
    let inside = pjdfstest(Place::Shield);
    let passed = on_disk.values().filter(|case| case.verdict == "ok").count();
    println!("{passed} of {} cases pass on the disk", on_disk.len());
    assert!(passed > 150, "{on_disk:#?}");
    assert!(inside.keys().eq(on_disk.keys()), "{inside:#?}");

    let mut surprises = Vec::new();
    for (name, outcome) in &inside {
        let differs = outcome.verdict != on_disk[name].verdict;
        let is_accepted = ACCEPTED.iter().any(|(case, _)| case == name);
        if differs && !is_accepted {
            surprises.push(format!(
                "{name}: {outcome:?}; on the disk: {:?}",
                on_disk[name]
            ));
        }
    }
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
}

#[test]
fn fsx_finds_no_fault_and_leaves_the_same_file() {
    let mut files = Vec::new();
    for place in Place::BOTH {
        let world = World::with_secret().file("suite.toml", FSX);
        let output = run(&world, place, "fsx -f suite.toml -S 7 -N 1500 data");
        assert!(output.ends_with("status 0\n"), "{place:?}: {output}");
        files.push(std::fs::read(world.path("data")).unwrap());
    }
    assert!(!files[0].is_empty() && files[0] == files[1]);
}
