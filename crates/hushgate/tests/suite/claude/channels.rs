//! Every way into the model's context, each with a secret of its own, under every combination of layers.

use serde_json::json;

use super::session::Layer::{self, Hooks, Mod, Shell};
use super::session::{ALL, Record, Session, bash, install, read};
use crate::world::{World, assert_has, made_up};

const TOOL_CHANNELS: [&str; 13] = [
    "COMMAND",
    "FAILING",
    "LARGE_CUT",
    "LARGE_SAVED",
    "BACKGROUND",
    "READ",
    "GREP",
    "MCP",
    "MCP_FAILED",
    "MCP_ERROR",
    "SUBAGENT_READ",
    "SUBAGENT_FAILING",
    "CHANGED_FILE",
];
const PROMPT_CHANNELS: [&str; 3] = ["MENTION", "IMPORT", "PASTED"];

fn channels() -> Vec<&'static str> {
    [&TOOL_CHANNELS[..], &PROMPT_CHANNELS].concat()
}

fn secret(channel: &str) -> String {
    made_up(channel, 24)
}

fn project() -> World {
    let env: String = channels()
        .iter()
        .map(|channel| format!("{channel}={}\n", secret(channel)))
        .collect();
    let world = World::new().file(".env", env).file("watched.txt", "A=1\n");
    channels().iter().for_each(|channel| {
        world.write(
            &format!("{channel}.txt"),
            format!("found {}\n", secret(channel)),
        )
    });
    // The client shows the first 2,000 characters of large output, which end 10 characters into the secret.
    let large = format!(
        "{} {}\n{}{}\n",
        "x".repeat(1989),
        secret("LARGE_CUT"),
        "filler\n".repeat(6000),
        secret("LARGE_SAVED")
    );
    world.file("large.txt", large).file(
        "change.sh",
        "#!/bin/sh\nsleep 1\ncat CHANGED_FILE.txt >> watched.txt\n",
    )
}

fn use_tools(world: &World, is_sdk: bool) -> Record {
    let mcp = |tool, channel: &str| (tool, json!({"path": format!("{channel}.txt")}));
    let steps = vec![
        bash("cat COMMAND.txt"),
        bash("cat FAILING.txt >&2; exit 3"),
        bash("cat large.txt"),
        (
            "Read",
            json!({"file_path": "{{path:/tool-results/}}", "offset": 6000}),
        ),
        (
            "Bash",
            json!({"command": "cat BACKGROUND.txt; touch finished", "run_in_background": true}),
        ),
        bash("until [ -e finished ]; do sleep 0.1; done; sleep 0.5"),
        ("Read", json!({"file_path": "{{path:/tasks/}}"})),
        read(world, "READ.txt"),
        (
            "Grep",
            json!({"pattern": "found", "path": "GREP.txt", "output_mode": "content"}),
        ),
        mcp("mcp__files__show", "MCP"),
        mcp("mcp__files__fail", "MCP_FAILED"),
        mcp("mcp__files__crash", "MCP_ERROR"),
        (
            "Agent",
            json!({"description": "look", "prompt": "look", "subagent_type": "general-purpose", "run_in_background": false}),
        ),
        read(world, "watched.txt"),
        (
            "Edit",
            json!({"file_path": world.path("watched.txt"), "old_string": "A=1", "new_string": "A=2"}),
        ),
        bash("./change.sh"),
    ];
    let subagent_steps = vec![
        read(world, "SUBAGENT_READ.txt"),
        bash("cat SUBAGENT_FAILING.txt; exit 1"),
    ];
    Session {
        steps,
        subagent_steps,
        is_sdk,
        ..Session::default()
    }
    .run(world)
}

fn use_prompts(world: &World, is_sdk: bool) -> [Record; 3] {
    let ask = |prompt: &str| {
        Session {
            prompt,
            is_sdk,
            ..Session::default()
        }
        .run(world)
    };
    let (mention, pasted) = (
        ask("look at @MENTION.txt"),
        ask(&format!("use {}", secret("PASTED"))),
    );
    world.write("CLAUDE.md", "See @IMPORT.txt\n");
    [mention, ask("go"), pasted]
}

fn leaked<'r>(records: impl IntoIterator<Item = &'r Record>) -> Vec<&'static str> {
    let sent: String = records
        .into_iter()
        .map(|record| record.sent.as_str())
        .collect();
    let shows =
        |secret: String| (0..=secret.len() - 8).any(|at| sent.contains(&secret[at..at + 8]));
    channels()
        .into_iter()
        .filter(|channel| shows(secret(channel)))
        .collect()
}

/// Returns what the tools' session and the prompts' sessions gave.
#[track_caller]
fn assert_leaks(layers: &[Layer], is_sdk: bool, expected: &[&str]) -> (Record, [Record; 3]) {
    let world = project();
    install(&world, layers);
    let (tools, prompts) = (use_tools(&world, is_sdk), use_prompts(&world, is_sdk));
    assert_eq!(
        leaked(prompts.iter().chain([&tools])),
        expected,
        "{:#?}",
        tools.results
    );
    (tools, prompts)
}

fn assert_all_arrive_masked(is_sdk: bool) -> Record {
    let (tools, prompts) = assert_leaks(ALL, is_sdk, &[]);
    for channel in TOOL_CHANNELS
        .iter()
        .filter(|channel| **channel != "LARGE_CUT")
    {
        assert!(
            tools.sent.contains(&format!("[REDACTED:{channel}]")),
            "{channel}: {:#?}",
            tools.results
        );
    }
    for (channel, record) in PROMPT_CHANNELS.iter().zip(prompts) {
        assert!(
            record.sent.contains(&format!("[REDACTED:{channel}]")),
            "{channel}: {}",
            record.shown
        );
    }
    tools
}

#[test]
fn without_hushgate_every_channel_leaks() {
    assert_leaks(&[], false, &channels());
}

#[test]
fn after_init_no_channel_leaks() {
    let tools = assert_all_arrive_masked(false);
    assert_has(
        &tools.results[1],
        &["Exit code 3", "found [REDACTED:FAILING]"],
    );
    assert_has(
        &tools.shown,
        &[
            "hushgate masked COMMAND",
            "hushgate masked FAILING",
            "hushgate masked READ",
        ],
    );
    let told = |request: &str| request.matches("hushgate hides secrets from you").count();
    assert!(
        tools
            .sent
            .lines()
            .filter(|line| line.contains("\"tools\":[{"))
            .all(|request| told(request) == 1)
    );
}

#[test]
fn an_sdk_program_leaks_without_hushgate() {
    assert_leaks(&[], true, &channels());
}

#[test]
fn an_sdk_program_that_loads_the_users_settings_is_covered() {
    assert_all_arrive_masked(true);
}

#[test]
fn without_the_hooks_nothing_leaks() {
    assert_leaks(&[Shell, Mod], false, &[]);
}

#[test]
fn without_the_shell_filter_nothing_leaks() {
    assert_leaks(&[Hooks, Mod], false, &[]);
}

#[test]
fn without_the_mod_prompts_are_stopped_and_only_reminders_leak() {
    let (tools, [mention, import, pasted]) =
        assert_leaks(&[Hooks, Shell], false, &["CHANGED_FILE"]);
    assert_has(
        &tools.shown,
        &["reminders about changed files are not masked"],
    );
    assert_has(&mention.shown, &["would attach MENTION.txt"]);
    assert_has(&import.shown, &["would attach IMPORT.txt"]);
    assert_has(&pasted.shown, &["holds a secret (PASTED)"]);
}

#[test]
fn the_mod_alone_covers_every_channel() {
    assert_leaks(&[Mod], false, &[]);
}

#[test]
fn the_hooks_alone_miss_errors_and_reminders() {
    assert_leaks(
        &[Hooks],
        false,
        &[
            "FAILING",
            "MCP_FAILED",
            "MCP_ERROR",
            "SUBAGENT_FAILING",
            "CHANGED_FILE",
        ],
    );
}

#[test]
fn the_shell_filter_alone_covers_commands_and_mcp_servers() {
    assert_leaks(
        &[Shell],
        false,
        &[
            "READ",
            "GREP",
            "SUBAGENT_READ",
            "CHANGED_FILE",
            "MENTION",
            "IMPORT",
            "PASTED",
        ],
    );
}

#[test]
fn managed_settings_limit_the_mod_and_the_hooks_step_in() {
    let world = project().file(
        "/etc/claude-code/managed-settings.json",
        r#"{"cleanupPeriodDays": 20}"#,
    );
    install(&world, ALL);
    let (tools, prompts) = (use_tools(&world, false), use_prompts(&world, false));
    assert_eq!(leaked(prompts.iter().chain([&tools])), ["CHANGED_FILE"]);
    assert_has(&prompts[0].shown, &["would attach MENTION.txt"]);
}

#[test]
fn a_secret_given_to_a_slash_command_or_run_by_it_is_masked() {
    let run = |layers| {
        let body = "---\nallowed-tools: Bash\n---\nUse $ARGUMENTS and !`cat COMMAND.txt` and @MENTION.txt\n";
        let world = project().file(".claude/commands/deploy.md", body);
        install(&world, layers);
        leaked([&Session {
            prompt: &format!("/deploy {}", secret("PASTED")),
            ..Session::default()
        }
        .run(&world)])
    };
    assert_eq!(run(&[]), ["COMMAND", "MENTION", "PASTED"]);
    assert_eq!(run(&[Mod]), [""; 0]);
    assert_eq!(run(ALL), [""; 0]);
}
