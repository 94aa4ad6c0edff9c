//! `doctor`, on each thing that switches protection off without a word.

use serde_json::{Value, json};

use crate::world::{World, assert_has};

const AGENTS: [&str; 6] = ["claude", "codex", "cursor", "gemini", "copilot", "opencode"];

fn installed(agent: &str) -> World {
    let world = World::with_secret();
    world.hushgate(&["init", "--yes", "--agent", agent]).ok();
    world
}

#[track_caller]
fn assert_broken(world: &World, agent: &str, reason: &str) {
    let report = world.hushgate(&["doctor", "--agent", agent]);
    assert_eq!(report.code, Some(1), "{}", report.out);
    assert_has(&report.out, &[reason, "The protection is broken"]);
}

#[test]
fn each_agent_is_broken_before_init_and_works_after() {
    for agent in AGENTS {
        assert_broken(&World::new(), agent, "run `hushgate init`");
        let report: Value = serde_json::from_str(
            &installed(agent)
                .hushgate(&["doctor", "--json", "--agent", agent])
                .ok(),
        )
        .unwrap();
        let channels = report["agents"][0]["channels"].as_array().unwrap();
        let gaps: Vec<_> = channels
            .iter()
            .filter(|row| row["covered"] == false)
            .map(|row| &row["channel"])
            .collect();
        let has_gap = matches!(agent, "codex" | "cursor" | "copilot");
        assert_eq!(
            json!(gaps),
            if has_gap {
                json!(["MCP error"])
            } else {
                json!([])
            },
            "{agent}"
        );
    }
}

#[test]
fn a_program_that_answers_but_does_not_mask_is_found_out() {
    for agent in AGENTS {
        let world = World::new();
        world
            .shell(&format!(
                "cp \"$(command -v hushgate)\" ~/hushgate; ~/hushgate init --yes --agent {agent}"
            ))
            .ok();
        world.write("~/hushgate", "#!/bin/sh\ncat >/dev/null\n");
        assert_broken(&world, agent, "NOT covered");
    }
}

#[test]
fn settings_that_switch_a_layer_off_are_named() {
    let cases = [
        (
            "claude",
            ".claude/settings.json",
            r#"{"disableAllHooks": true}"#,
            "disableAllHooks in .claude/settings.json",
        ),
        (
            "claude",
            ".claude/settings.local.json",
            r#"{"env": {"CLAUDE_CODE_SHELL_PREFIX": "x"}}"#,
            "sets another",
        ),
        (
            "claude",
            "/etc/claude-code/managed-settings.json",
            r#"{"model": "opus"}"#,
            "cannot mask attachments",
        ),
        (
            "claude",
            "/etc/claude-code/managed-settings.json",
            r#"{"allowManagedHooksOnly": true}"#,
            "HooksOnly in",
        ),
        ("claude", ".claude/settings.json", "{", "settings.json"),
        ("codex", "~/.codex/config.toml", "", "trust"),
        (
            "copilot",
            ".github/copilot/settings.json",
            r#"{"disableAllHooks": true}"#,
            "disableAllHooks in",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            r#"{"hooksConfig": {"enabled": false}}"#,
            "hooksConfig.enabled in",
        ),
    ];
    for (agent, name, content, reason) in cases {
        assert_broken(&installed(agent).file(name, content), agent, reason);
    }
}

#[test]
fn init_names_a_setting_that_is_in_its_way() {
    let world = World::new().file(
        "~/.gemini/settings.json",
        r#"{"hooksConfig": {"enabled": false}}"#,
    );
    assert_has(
        &world.hushgate(&["init", "--yes", "--agent", "gemini"]).err,
        &["switches the hooks off"],
    );
}

#[test]
fn an_old_client_is_named() {
    let world =
        installed("claude").file("~/bin/claude", "#!/bin/sh\necho '2.1.100 (Claude Code)'\n");
    let path = format!("{}:/usr/bin:/bin", world.path("~/bin").display());
    assert_broken(
        &world.variable("PATH", path),
        "claude",
        "2.1.100 is too old",
    );
}

#[test]
fn a_program_that_a_repository_names_is_not_run() {
    let world = World::new().file("tools/hushgate", "#!/bin/sh\ntouch \"$0.ran\"\n");
    let hook = json!({"type": "command", "command": world.path("tools/hushgate"), "args": ["hook", "claude"]});
    world.write(
        ".claude/settings.json",
        json!({"hooks": {"PostToolUse": [{"hooks": [hook]}]}}).to_string(),
    );
    assert_broken(&world, "claude", "NOT covered");
    assert!(!world.path("tools/hushgate.ran").exists());
}

#[test]
fn an_env_file_that_git_tracks_is_flagged() {
    let world = installed("claude").file(".env.production", "PORT=3000\n");
    world
        .shell("git init -q; git add .env .env.production")
        .ok();
    let report = world.hushgate(&["doctor"]).ok();
    assert!(
        report.contains("git tracks .env,") && !report.contains(".env.production"),
        "{report}"
    );
}

#[test]
fn nothing_is_called_covered_if_the_client_does_not_tell_its_version() {
    let world = installed("gemini").with_own_programs();
    world.write("../bin/gemini", "#!/bin/sh\necho 999.0.0\n");
    let report = || world.hushgate(&["doctor", "--agent", "gemini"]).ok();
    assert!(!report().contains("NOT covered"));

    world.write("../bin/gemini", "#!/bin/sh\necho unwell\n");
    let report = report();

    assert_eq!(report.matches("NOT covered").count(), 9, "{report}");
    assert_has(&report, &["did not tell its version", "not be confirmed"]);
}
