//! `init` and `uninstall` keep everything that is not theirs.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::world::{HUSHGATE, SECRET, World, assert_has};

const SETTINGS: &str = "~/.claude/settings.json";

fn bytes(world: &World) -> Vec<u8> {
    std::fs::read(world.path(SETTINGS)).unwrap()
}

fn parsed(world: &World, name: &str) -> Value {
    serde_json::from_str(&world.read(name)).unwrap()
}

fn home_files(world: &World) -> String {
    world.shell("cd; find . -type f").ok()
}

#[test]
fn keeps_every_byte_is_idempotent_and_uninstall_undoes_it() {
    let own_hook = json!({"PostToolUse": [{"matcher": "Edit", "hooks": [{"type": "command", "command": "fmt"}]}], "Stop": []});
    let full =
        json!({"hooks": own_hook, "env": {"A": "1"}, "enabledPlugins": {"x@y": true}, "z": "é"});
    let windows = format!("\u{feff}{full:#}\n")
        .replace('\n', "\r\n")
        .replace("  ", "\t");
    for original in [
        format!(r#"{{"env":{{"API_TOKEN":"{SECRET}"}},"maxTokens":4096}}"#).into_bytes(),
        format!("{full:#}\n").into_bytes(),
        full.to_string().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
        b"{\n    \"big\" :  1.50e3 ,\n\n    \"hooks\": {},\n    \"list\": [ 1,2 ], \"e\": \"\\u00e9\"\n}".to_vec(),
        b"{}".to_vec(),
    ] {
        let world = World::with_secret().file(SETTINGS, &original);
        assert!(!world.hushgate(&["init", "--yes"]).ok().contains(SECRET));
        let installed = bytes(&world);
        let mut rest = installed.iter();
        assert!(installed != original && original.iter().all(|byte| rest.any(|kept| kept == byte)));
        assert_has(&world.hushgate(&["init"]).ok(), &["set up already"]);
        assert_eq!(bytes(&world), installed);
        world.hushgate(&["uninstall", "--yes"]).ok();
        assert_eq!(String::from_utf8_lossy(&bytes(&world)), String::from_utf8_lossy(&original));
        assert_eq!(home_files(&world), "./.claude/settings.json\n");
    }
}

#[test]
fn shows_its_changes_and_ends_with_what_it_found() {
    let world = World::with_secret()
        .file(".env.local", "A=fakeOld9Xk27Pq\nB=fakeFar3Xk81\nPORT=1\n")
        .variable("MY_TOKEN", "fakeEnv81Lm");
    let shown = world.hushgate(&["init", "--dry-run"]).ok();
    assert_has(
        &shown,
        &[
            "~/.claude/settings.json",
            "PostToolUse",
            "shell prefix",
            "mod",
        ],
    );
    assert_has(
        shown.lines().last().unwrap(),
        &["4 secrets: 1 in .env, 2 in .env.local, 1 in environment"],
    );
    let unconfirmed = world.hushgate(&["init"]);
    assert!(unconfirmed.code == Some(2) && unconfirmed.err.contains("--yes"));
    assert_eq!(home_files(&world), "");
    world.hushgate(&["init", "--yes"]).ok();
    world.hushgate(&["uninstall", "--yes"]).ok();
    assert!(home_files(&world).is_empty() && !world.path("~/.claude").exists());
}

#[test]
fn settings_that_do_not_parse_are_left_alone() {
    for broken in [
        &b"{\n\"a\": fakeZq81}"[..],
        b"{\"a\": 1,}",
        b"[]",
        b"{\"hooks\": []}",
        b"{\"env\": \"fakeZq81\"}",
        b"{\"a\": \"\xe9\"}",
    ] {
        let world = World::new().file(SETTINGS, broken);
        let message = world.hushgate(&["init", "--yes"]).failed(1);
        assert!(
            message.contains("settings.json: ")
                && message.contains("left as it is")
                && !message.contains("Zq81"),
            "{message}"
        );
        assert_eq!(
            (bytes(&world), home_files(&world)),
            (broken.to_vec(), "./.claude/settings.json\n".to_owned())
        );
    }
}

#[test]
fn uninstall_keeps_what_was_added_since() {
    let world = World::new();
    world.hushgate(&["init", "--yes"]).ok();
    let (mut settings, theirs) = (
        parsed(&world, SETTINGS),
        json!({"type": "command", "command": "fmt"}),
    );
    settings["hooks"]["PostToolUse"][0]["hooks"]
        .as_array_mut()
        .unwrap()
        .push(theirs.clone());
    settings["env"]["CLAUDE_CODE_SHELL_PREFIX"] = "/opt/theirs".into();
    world.write(SETTINGS, settings.to_string());
    world.hushgate(&["uninstall", "--yes"]).ok();
    assert_eq!(
        parsed(&world, SETTINGS),
        json!({"hooks": {"PostToolUse": [{"hooks": [theirs]}]}, "env": {"CLAUDE_CODE_SHELL_PREFIX": "/opt/theirs"}})
    );
}

#[test]
fn an_existing_prefix_is_chained_and_given_back_also_from_the_first_receipt_format() {
    let original = r#"{"hooks": {}, "env": {"CLAUDE_CODE_SHELL_PREFIX": "/opt/theirs"}}"#;
    let world = World::new().file(SETTINGS, original);
    world.hushgate(&["init", "--yes"]).ok();
    assert_eq!(
        parsed(&world, SETTINGS)["env"]["HUSHGATE_NEXT_SHELL_PREFIX"],
        "/opt/theirs"
    );
    let fixture = include_str!("../fixtures/installed-v1.json")
        .replace("/home/dev", world.home.to_str().unwrap());
    world.write("~/.local/share/hushgate/installed.json", fixture);
    world.hushgate(&["uninstall", "--yes"]).ok();
    assert_eq!(world.read(SETTINGS), original);
}

#[test]
fn a_project_install_is_separate_and_chains_the_users_prefix() {
    const LOCAL: &str = ".claude/settings.local.json";
    let original = r#"{"env": {"CLAUDE_CODE_SHELL_PREFIX": "/opt/theirs"}}"#;
    let world = World::new().file(SETTINGS, original).file("sub/f", "");
    world.shell("cd sub && hushgate init --project --yes").ok();
    assert_eq!(
        (
            world.read(SETTINGS).as_str(),
            &parsed(&world, LOCAL)["env"]["HUSHGATE_NEXT_SHELL_PREFIX"]
        ),
        (original, &json!("/opt/theirs"))
    );
    world.hushgate(&["init", "--yes"]).ok();
    assert_has(
        &world.hushgate(&["uninstall", "--yes"]).err,
        &["stays installed in"],
    );
    assert!(
        std::path::Path::new(
            parsed(&world, LOCAL)["env"]["CLAUDE_CODE_SHELL_PREFIX"]
                .as_str()
                .unwrap()
        )
        .exists()
    );
    world.hushgate(&["uninstall", "--project", "--yes"]).ok();
    assert!(!world.path(".claude").exists());
    assert_eq!(home_files(&world), "./.claude/settings.json\n");
}

#[test]
fn a_moved_binary_replaces_its_old_hooks() {
    let world = World::new().file("odd $name's/x", "");
    world.hushgate(&["init", "--yes"]).ok();
    let moved = world.path("odd $name's/hushgate");
    std::fs::copy(HUSHGATE, &moved).unwrap();
    world.shell("./odd*/hushgate init --yes").ok();
    let settings = parsed(&world, SETTINGS);
    assert_eq!(
        settings["hooks"]["PostToolUse"]
            .as_array()
            .map(|groups| (groups.len(), &groups[0]["hooks"][0]["command"])),
        Some((1, &json!(moved)))
    );
    assert_eq!(
        world
            .shell("~/.local/share/hushgate/claude/hushgate-shell 'echo works'")
            .ok(),
        "works\n"
    );
}

#[test]
fn a_linked_settings_file_stays_a_link_and_keeps_its_mode() {
    let world = World::new().file("~/dotfiles/claude.json", "{}\n");
    world.shell("chmod 640 ~/dotfiles/claude.json && mkdir ~/.claude && ln -s ../dotfiles/claude.json ~/.claude/settings.json").ok();
    world.hushgate(&["init", "--yes"]).ok();
    assert!(
        world.path(SETTINGS).is_symlink()
            && world.read("~/dotfiles/claude.json").contains("PostToolUse")
    );
    assert_eq!(
        world
            .path(SETTINGS)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
}

#[test]
fn registers_the_mcp_server_and_keeps_the_rest_of_the_clients_state() {
    const STATE: &str = "~/.claude.json";
    let original = "{\n  \"numStartups\": 3,\n  \"mcpServers\": {},\n  \"projects\": {\n    \"/a~b\": {}\n  }\n}";
    let world = World::new().file(STATE, original);
    let entry = json!({"type": "stdio", "command": HUSHGATE, "args": ["mcp"]});
    world.hushgate(&["init", "--yes"]).ok();
    world.hushgate(&["init", "--yes", "--project"]).ok();
    let state = parsed(&world, STATE);
    assert_eq!(
        [
            &state["mcpServers"]["hushgate"],
            &state["projects"][world.project.to_str().unwrap()]["mcpServers"]["hushgate"]
        ],
        [&entry; 2]
    );
    world.hushgate(&["uninstall", "--yes"]).ok();
    world.hushgate(&["uninstall", "--yes", "--project"]).ok();
    assert_eq!(world.read(STATE), original);

    world.write(STATE, "{broken");
    assert_has(
        &world.hushgate(&["init", "--yes"]).err,
        &["the MCP server is not registered", "left as it is"],
    );
    assert!(world.read(STATE) == "{broken" && world.read(SETTINGS).contains("PostToolUse"));
}

#[test]
fn another_tools_hook_for_claude_is_kept() {
    let hook = json!({"type": "command", "command": "other-tool", "args": ["hook", "claude"]});
    let settings = json!({"hooks": {"PostToolUse": [{"hooks": [hook]}]}}).to_string();
    let world = World::new().file("~/.claude/settings.json", &settings);
    world.hushgate(&["init", "--agent", "claude", "--yes"]).ok();
    assert!(world.read("~/.claude/settings.json").contains("other-tool"));
    world
        .hushgate(&["uninstall", "--agent", "claude", "--yes"])
        .ok();
    assert_eq!(world.read("~/.claude/settings.json"), settings);
}
