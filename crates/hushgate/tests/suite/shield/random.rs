//! Random everyday commands, over several runs, lose no value, show none and move none.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use super::{Dice, committed, files_holding};
use crate::world::{HUSHGATE, World, made_up};

/// Raise this for a longer search.
const SEEDS: u64 = 12;
const RUNS: usize = 3;
const COMMANDS_IN_A_RUN: usize = 8;

const FILES: [&str; 11] = [
    ".env",
    ".env",
    ".env.local",
    ".env.bak",
    "api/.env",
    "web/.env",
    ".npmrc",
    "compose.yml",
    "notes.txt",
    "public/site.env",
    "/tmp/scratch",
];
const FOLDERS: [&str; 4] = ["api", "web", "public/api", "/tmp/folder"];
const EDITS: [&str; 8] = [
    "s/PORT=./PORT=2/",
    "s/API_TOKEN/SHOP_TOKEN/",
    "s/db.test/other.test/",
    "1d",
    "$d",
    "s/^/# /",
    "s/^# //",
    "s/=.*/=dev/",
];
/// `<a>` and `<b>` are files, `<c>` and `<d>` folders, and `<e>` is an edit.
const COMMANDS: [&str; 28] = [
    "cp <a> <b>",
    "cp -r <c> <d>",
    "mv <a> <b>",
    "mv <a> <b>",
    "mv <c> <d>",
    "rm <a>",
    "rm -r <c>",
    "mkdir -p <c>",
    "install <a> <b>",
    "sed -i '<e>' <a>",
    "sed -i.bak '<e>' <a>",
    "sed '<e>' <a> > /tmp/new; mv /tmp/new <a>",
    "sed '<e>' <a> > <b>",
    "cat <a> >> <b>",
    "sort <a> -o <a>",
    "echo ADDED=1 >> <a>",
    ": > <a>",
    "truncate -s -9 <a>",
    "ln -sf <a> <b>",
    "git stash -u",
    "git stash",
    "git stash pop",
    "git add -A",
    "git add -A; git commit -m More",
    "git reset --hard",
    "git checkout HEAD~1",
    "git clean -fdx",
    "git mv <a> <b>",
];
const SHOW_ALL: &str =
    "grep -rha '' . /tmp --exclude-dir=.git; git cat-file --batch-all-objects --batch";

/// A value, and what must hold for it.
struct Planted {
    value: String,
    /// The start of the names of the files that may have it.
    files: &'static [&'static str],
    /// What a line with the value has before it, and after it.
    before: &'static str,
    after: &'static str,
}

fn planted() -> [Planted; 4] {
    let value = |seed: &str| made_up(seed, 24);
    [
        Planted {
            value: value("token"),
            files: &[".env", "compose.yml"],
            before: "API_TOKEN",
            after: "",
        },
        Planted {
            value: value("database"),
            files: &[".env"],
            before: "URL=postgres://app:",
            after: "@db.test",
        },
        Planted {
            value: value("nested"),
            files: &["api/.env"],
            before: "NESTED_KEY=",
            after: "",
        },
        Planted {
            value: value("npm"),
            files: &[".npmrc"],
            before: "//registry.test/:_authToken=",
            after: "",
        },
    ]
}

fn project() -> World {
    let [token, database, nested, npm] = planted().map(|planted| planted.value);
    let world = committed(
        World::new()
            .file("notes.txt", "Notes\n")
            .file("public/index.html", "")
            .file("api/.env", "PORT=1\n"),
    );
    world.shell("git add .; git commit -qm Add").ok();
    world
        .file(
            ".env",
            format!("PORT=1\nAPI_TOKEN={token}\nURL=postgres://app:{database}@db.test/app\n"),
        )
        .file("api/.env", format!("PORT=1\nNESTED_KEY={nested}\n"))
        .file(".npmrc", format!("//registry.test/:_authToken={npm}\n"))
        .file("compose.yml", format!("API_TOKEN: {token}\n"))
}

fn random_script(dice: &mut Dice) -> String {
    let mut script = String::from("exec 2>&1\n");
    for _ in 0..COMMANDS_IN_A_RUN {
        let mut command = dice.pick(&COMMANDS).to_owned();
        for (slot, choices) in [
            ("<a>", &FILES[..]),
            ("<b>", &FILES),
            ("<c>", &FOLDERS),
            ("<d>", &FOLDERS),
            ("<e>", &EDITS),
        ] {
            command = command.replace(slot, dice.pick(choices));
        }
        script += &format!("{{ {command}; }} < /dev/null; {SHOW_ALL}; echo; echo STEP\n");
    }
    script
}

/// Runs `script` in the shield, and returns all that it saw. With `kill_after`, the shield dies after that many steps.
fn seen_inside(world: &World, script: &str, kill_after: Option<usize>) -> String {
    let mut command = world.command(HUSHGATE);
    command
        .args(["shield", "--", "bash", "-c", script])
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut shield = command.spawn().unwrap();
    let mut output = BufReader::new(shield.stdout.take().unwrap());
    let mut seen = Vec::new();
    if let Some(steps) = kill_after {
        for _ in 0..steps {
            while output.read_until(b'\n', &mut seen).unwrap() > 0 && !seen.ends_with(b"\nSTEP\n") {
            }
        }
        shield.kill().unwrap();
    }
    output.read_to_end(&mut seen).unwrap();
    shield.wait().unwrap();
    String::from_utf8_lossy(&seen).into_owned()
}

fn assert_in_its_places(world: &World, planted: &Planted, story: &str) {
    for file in files_holding(world, &planted.value) {
        assert!(
            planted.files.iter().any(|name| file.starts_with(name)),
            "{} is in {file} after:\n{story}",
            planted.before
        );
        for line in world
            .read(&file)
            .lines()
            .filter(|line| line.contains(&planted.value))
        {
            let (before, after) = line.split_once(&planted.value).unwrap();
            assert!(
                before.contains(planted.before) && after.starts_with(planted.after),
                "{file} has {line} after:\n{story}"
            );
        }
    }
}

#[test]
fn random_commands_lose_no_value_show_none_and_move_none() {
    let unshielded = project().shell(SHOW_ALL).out;
    assert!(
        planted()
            .iter()
            .all(|planted| unshielded.contains(&planted.value))
    );
    for seed in 0..SEEDS {
        let mut dice = Dice(seed);
        let world = project();
        let mut story = format!("seed {seed}\n");
        for _ in 0..RUNS {
            let script = random_script(&mut dice);
            let kill_after = (dice.below(3) == 0).then(|| 1 + dice.below(COMMANDS_IN_A_RUN - 1));
            story += &format!(
                "# killed after {kill_after:?}\n{}",
                script.replace(SHOW_ALL, "")
            );
            let seen = seen_inside(&world, &script, kill_after);
            assert!(
                seen.contains("STEP"),
                "the shield did not start after:\n{story}"
            );
            for planted in planted() {
                assert!(
                    !seen.contains(&planted.value[..10]),
                    "{} was seen in:\n{story}",
                    planted.before
                );
                assert_in_its_places(&world, &planted, &story);
            }
        }
        // `recover` follows no link, so a person takes away those that stand in a source's place.
        world.shell("find . -type l -delete").ok();
        let recovered = world.hushgate(&["recover", "--yes"]);
        for planted in planted() {
            let holding = files_holding(&world, &planted.value);
            let is_in_a_source = holding
                .iter()
                .any(|file| file.starts_with(planted.files[0]));
            assert!(
                is_in_a_source,
                "{} is missing after:\n{story}\n{recovered:?}",
                planted.before
            );
            assert_in_its_places(&world, &planted, &story);
        }
    }
}
