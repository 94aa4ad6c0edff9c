//! What the user is told of masking, and the model of a marker that it has saved.

use serde_json::{Value, json};

use crate::claude::session::{Layer, bash, install, play};
use crate::clients::session::Client;
use crate::for_each_client;
use crate::world::{MARKER, SECRET, World, assert_has, made_up};

/// Returns what the user is told when a command prints `output` in `session`.
fn told(world: &World, session: &str, output: &str) -> Value {
    let payload = json!({
        "session_id": session,
        "tool_name": "Bash",
        "tool_input": {"command": "true"},
        "tool_response": {"stdout": output},
    });
    let reply = world.hook("PostToolUse", payload);
    assert_has(&reply.to_string(), &["[REDACTED:"]);
    reply["systemMessage"].clone()
}

#[test]
fn a_notice_comes_once_for_each_key_in_a_conversation() {
    let other = made_up("other", 24);
    let world = World::with_secret().file(".env.local", format!("OTHER_TOKEN={other}\n"));
    let both = format!("{SECRET} {other}");

    assert_eq!(told(&world, "a", SECRET), "hushgate masked API_TOKEN");
    assert_eq!(told(&world, "a", SECRET), Value::Null);
    assert_eq!(told(&world, "a", &both), "hushgate masked OTHER_TOKEN");
    assert_eq!(told(&world, "b", SECRET), "hushgate masked API_TOKEN");
}

#[test]
fn quiet_stops_the_notices_but_not_a_warning_or_the_audit_log() {
    let world = World::with_secret().file("~/.config/hushgate/config.toml", "notices = 'quiet'\n");
    assert_eq!(told(&world, "a", SECRET), Value::Null);
    assert_has(&world.hushgate(&["log"]).ok(), &["API_TOKEN", "masked"]);

    world.shell("mkfifo .env.production").ok();
    let warning = told(&world, "a", SECRET).to_string();
    assert_has(&warning, &[".env.production", "unavailable"]);
    assert!(!warning.contains("hushgate masked"));
}

#[test]
fn the_mod_names_hushgate_once() {
    let world = World::with_secret();
    install(&world, &[Layer::Mod]);

    let record = play(&world, vec![bash("cat .env"), bash("cat .env; echo")]);

    assert_eq!(
        record.shown.matches("masked API_TOKEN").count(),
        1,
        "{}",
        record.shown
    );
    assert!(
        !record.shown.contains("hushgate masked"),
        "{}",
        record.shown
    );
}

const NOTE: &str = "you saved the marker of";

#[test]
fn only_a_marker_that_has_reached_the_file_gets_a_note() {
    let world = World::with_secret();
    let note_after = |name: &str, typed: &str, saved: &str| {
        world.write(name, saved);
        let input = json!({"file_path": world.path(name), "content": typed});
        let payload = json!({"tool_name": "Write", "tool_input": input, "tool_response": {}});
        let reply = world.hook("PostToolUse", payload);
        reply["hookSpecificOutput"]["additionalContext"].to_string()
    };

    // A password in a committed test is masked by its place, and has no key.
    let shown = world.mask(format!("login(password=\"{}\")", made_up("test", 16)));
    assert_has(
        &note_after("new_test.py", &shown, &shown),
        &[NOTE, "make up a new one"],
    );
    assert_eq!(note_after("copy.txt", MARKER, SECRET), "null");
    let sample = "[REDACTED:NAME]";
    assert_eq!(note_after("README.md", sample, sample), "null");
}

fn the_model_hears_of_a_marker_that_it_saved(client: Client) {
    let world = World::with_secret();
    client.set_up(&world);
    world
        .hushgate(&["init", "--agent", &client.name(), "--yes"])
        .ok();

    let steps = vec![client.shell(&format!("echo 'login(\"{MARKER}\")' > new_test.py"))];
    let record = client.run(&world, "go", steps, client.allowing_all());

    assert_has(&world.read("new_test.py"), &[MARKER]);
    assert!(record.sent.contains(NOTE), "{:?}", record.results);
}
for_each_client!(the_model_hears_of_a_marker_that_it_saved: claude Claude, codex Codex, gemini Gemini, copilot Copilot, opencode OpenCode);
