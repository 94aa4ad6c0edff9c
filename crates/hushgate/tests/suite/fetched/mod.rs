//! What a command fetches from a secret manager is masked, and so are the same kinds of output when
//! the command is not known.

mod kinds;
mod paths;
mod real_tools;
mod scripted;

use crate::world::{World, assert_has};

/// A secret that nothing but its command gives away.
const WORDS: &str = "walrus marmalade";

const FETCHED: &str = "[REDACTED:fetched]";

/// Returns a world in which `program` prints `output`, whatever it is asked.
fn with_program(world: World, program: &str, output: &str) -> World {
    let script = format!("#!/bin/sh\ncat <<'END'\n{output}\nEND\n");
    world.file(&format!("../bin/{program}"), script)
}

/// Asserts that `script` prints `secret`, and that through the hook and through the shell filter
/// the model gets none of it but all that is `kept`.
#[track_caller]
fn assert_hidden(world: &World, script: &str, secret: &str, kept: &[&str]) {
    let script = format!("exec 2>&1; {script}");
    let raw = world.shell(&script).out;
    assert_has(&raw, &[secret]);

    let filtered = world.hushgate(&["hook", "claude", "shell", &script]).out;
    assert_eq!(
        world.after_bash(&script, &filtered),
        filtered,
        "masked twice: {script}"
    );
    for shown in [world.after_bash(&script, &raw), filtered] {
        for word in secret.split_whitespace() {
            assert!(!shown.contains(word), "{script} shows:\n{shown}");
        }
        assert_has(&shown, &["[REDACTED:"]);
        assert_has(&shown, kept);
    }
}

/// Asserts that the model gets what `script` prints unchanged, and that `wanted` is in it.
#[track_caller]
fn assert_shown(world: &World, script: &str, wanted: &str) {
    let script = format!("exec 2>&1; {script}");
    let raw = world.shell(&script).out;
    assert_has(&raw, &[wanted]);
    assert_eq!(world.after_bash(&script, &raw), raw, "{script}");
}
