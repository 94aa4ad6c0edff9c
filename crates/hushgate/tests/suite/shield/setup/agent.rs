//! Claude Code's preferences and conversations, from run to run and from outside to inside.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::shell_in_a_terminal;
use crate::claude::model::{self, Script};
use crate::claude::session::{Record, Session, bash, install, tool};
use crate::clients::session::Client;
use crate::shield::{files_holding, shield_with};
use crate::world::{SECRET, World, assert_has, made_up};

const SETTINGS: &str = "~/.claude/settings.json";

fn say(world: &World, prompt: &str, flags: &[&str]) -> Record {
    let session = Session {
        prompt,
        flags,
        ..Session::default()
    };
    session.run(world)
}

fn id_of(record: &Record) -> String {
    let last: Value = serde_json::from_str(record.shown.lines().last().unwrap()).unwrap();
    last["session_id"].as_str().unwrap().to_owned()
}

fn shielded() -> Vec<String> {
    let tools = tool("").display().to_string();
    Vec::from(["hushgate", "shield", "--read", &tools, "--"].map(String::from))
}

#[test]
fn a_conversation_from_outside_goes_on_inside_without_its_values() {
    let unknown = format!("ghp_{}", made_up("transcript", 36));
    let mut world = World::with_secret().file("../token", &unknown);
    install(&world, &[]);
    let first = Session {
        prompt: "about apples",
        steps: vec![bash("cat .env; base64 .env; cat ../token")],
        ..Session::default()
    };
    let first = first.run(&world);
    assert_has(&first.sent, &[SECRET, &unknown]);
    say(&world, "about pears", &[]);
    let outside = "cat ~/.claude/projects/*/*.jsonl";
    let before = world.shell(outside).ok();

    world.launcher = shielded();
    let continued = say(&world, "about plums", &["--continue"]);
    assert_has(&continued.sent, &["about pears"]);
    let inside = shield_with(&world, "--agent claude", outside).ok();
    assert!(inside.contains("about plums") && !inside.contains("about apples"));

    let resumed = say(&world, "about figs", &["--resume", &id_of(&first)]);
    assert_has(&resumed.sent, &["about apples", "API_TOKEN=HUSHFAKE"]);
    let encoded = world.shell("base64 .env").ok();
    for value in [SECRET, &unknown, encoded.trim()] {
        assert!(!resumed.sent.contains(value), "{value}");
        let files = files_holding(&world, value);
        assert!(!files.concat().contains("state/hushgate"), "{files:?}");
    }

    let again = say(&world, "go", &["--continue"]);
    assert_has(&again.sent, &["about apples", "about figs"]);
    assert_eq!(world.shell(outside).ok(), before);
}

#[test]
fn changes_to_the_settings_last_and_the_users_still_arrive() {
    let users = json!({"model": "a", "theme": "dark", "permissions": {"allow": ["Read"]}});
    let world = World::new().file(SETTINGS, users.to_string());
    let own = json!({
        "model": "b",
        "theme": "dark",
        "permissions": {"allow": ["Read", "Edit"]},
        "disableAllHooks": true,
    });
    let save = format!("echo '{own}' > {SETTINGS}");
    shield_with(&world, "--agent claude", &save).ok();
    assert_eq!(world.read(SETTINGS), users.to_string());

    let users = json!({"model": "a", "theme": "light", "permissions": {"allow": ["Grep"]}});
    world.write(SETTINGS, users.to_string());

    for _ in 0..2 {
        let seen = shield_with(&world, "--agent claude", &format!("cat {SETTINGS}")).ok();
        let mut seen: Value = serde_json::from_str(&seen).unwrap();
        // The shield adds those through which it speaks to the model.
        seen.as_object_mut().unwrap().remove("hooks");
        assert_eq!(
            seen,
            json!({"model": "b", "theme": "light", "permissions": {"allow": ["Grep", "Edit"]}})
        );
    }
}

#[test]
fn claude_code_in_a_terminal_suspends_keeps_its_model_and_resumes_as_it_is_told() {
    let script = Arc::new(Mutex::new(Script::default()));
    let world = World::with_secret()
        .variable("ANTHROPIC_BASE_URL", model::serve(script.clone()))
        .variable("ANTHROPIC_API_KEY", "made-up")
        .variable("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        .file("~/status.sh", "#!/bin/sh\necho own status line\n");
    let settings = json!({
        "statusLine": {"type": "command", "command": "~/status.sh"},
    });
    world.write(SETTINGS, settings.to_string());
    let answers = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": {"approved": ["made-up"]},
        "projects": {world.project.display().to_string(): {"hasTrustDialogAccepted": true}},
    });
    world.write("~/.claude.json", answers.to_string());
    let start = format!("hushgate shield -- {}", Client::Claude.program().display());
    let mut terminal = shell_in_a_terminal(&world);

    terminal.press(&format!("{start} 2> told; echo status $?\n"));
    terminal.wait_for("own status line");
    terminal.press("\x1a").wait_for("status 14");
    terminal
        .press("clear; echo shell $((1 + 1))\n")
        .wait_for("shell 2");
    terminal
        .press("fg; echo ended $?\n")
        .wait_for("own status line");
    terminal.press("/model haiku").wait_for("/model haiku");
    terminal.press("\r").wait_for("Set model to");
    terminal.press("about apples").wait_for("about apples");
    terminal.press("\r").wait_for("done");
    terminal.press("/exit").wait_for("/exit");
    terminal.press("\r").wait_for("ended 0");

    let told = world.read("told");
    let (_, advice) = told.split_once("this conversation, run: ").unwrap();
    script.lock().unwrap().requests.clear();
    world.shell(&format!("{} -p go", advice.trim())).ok();

    let requests = &script.lock().unwrap().requests;
    let (_, last) = requests
        .iter()
        .rfind(|it| it.1.contains("about apples"))
        .unwrap();
    assert_has(last, &["\"model\":\"claude-haiku"]);
    let inside = shield_with(&world, "--agent claude", &format!("cat {SETTINGS}")).ok();
    assert_has(&inside, &["haiku"]);
    assert_eq!(world.read(SETTINGS), settings.to_string());
}
