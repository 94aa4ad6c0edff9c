//! The file that remembers values' rules.

use serde_json::json;

use crate::store::set;
use crate::world::{MARKER, SECRET, World, assert_has};

const FOLDER: &str = "~/.local/share/hushgate/rules";
const VALUES: &str = "~/.local/share/hushgate/rules/values.json";
const FIXTURE: &str = include_str!("../../fixtures/rules-v1.json");

fn renamed() -> World {
    World::new()
        .file(".env", format!("X={SECRET}\n"))
        .file(super::CONFIG, super::TWO_KEYS)
        .file(&format!("{FOLDER}/key"), "07".repeat(32))
}

#[test]
fn the_first_format_still_opens() {
    let world = renamed().file(VALUES, FIXTURE);
    assert_has(
        &world.hushgate(&["keys", "X"]).ok(),
        &["api.test, third.test"],
    );
}

#[test]
fn a_damaged_or_newer_one_is_left_alone_and_stops_sending_but_not_masking() {
    for (text, cause) in [
        (FIXTURE.replace("\"version\": 1", "\"version\": 2"), "newer"),
        ("{".to_owned(), "damaged"),
    ] {
        let world = renamed().file(VALUES, &text);
        assert_has(
            &world
                .hushgate(&["call", "--bearer", "X", "https://api.test/"])
                .failed(1),
            &[cause],
        );
        assert_eq!(world.after_bash("true", SECRET), "[REDACTED:X]");
        assert_eq!(world.read(VALUES), text);
    }
}

#[test]
fn it_holds_no_value_is_private_and_is_written_only_when_a_source_changes() {
    let world = World::with_secret();
    assert_eq!(world.after_bash("true", SECRET), MARKER);
    assert_has(&world.read(VALUES), &["API_TOKEN"]);
    assert_eq!(
        world
            .shell(&format!(
                "grep -rl {SECRET} ~; stat -c %a {FOLDER} {VALUES} {FOLDER}/key"
            ))
            .out,
        "700\n600\n600\n"
    );

    // Once the sources have settled, the hook does not even read it.
    std::thread::sleep(std::time::Duration::from_millis(50));
    world.after_bash("true", "");
    world.shell(&format!("rm {VALUES}")).ok();
    world.after_bash("true", "");
    assert!(!world.path(VALUES).exists());
    world.write(".env", format!("RENAMED={SECRET}\n"));
    world.after_bash("true", "");
    assert_has(&world.read(VALUES), &["RENAMED"]);
}

#[test]
fn a_value_that_only_the_store_has_leaves_no_fingerprint() {
    let world = World::new().file(".env", "ALIAS=${SHOP_KEY}\n");
    set(&world, "SHOP_KEY", SECRET, "--host api.test");
    assert_has(&world.hushgate(&["keys", "ALIAS"]).ok(), &["api.test"]);
    assert!(!world.path(VALUES).exists());
}

#[test]
fn the_guard_keeps_an_agent_from_deleting_it() {
    let world = World::with_secret();
    for command in [
        format!("rm {VALUES}"),
        format!("rm -rf {FOLDER}"),
        format!("echo > {FOLDER}/key"),
    ] {
        let reply = world.hook(
            "PreToolUse",
            json!({"tool_name": "Bash", "tool_input": {"command": command}}),
        );
        assert_eq!(
            reply["hookSpecificOutput"]["permissionDecision"], "deny",
            "{command}"
        );
    }
}
