//! A hook needs at most ten times a payload's size in memory, and always replies.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::world::{HUSHGATE, MARKER, Ran, SECRET, World, assert_has};

const SIZE: usize = 3_000_000;
/// What the process needs for any payload, with its thread's stack.
const BASE: usize = 8 << 20;

/// Runs hushgate with at most `limit` bytes of heap and other data.
fn within(world: &World, limit: usize, arguments: &[&str], input: &str) -> String {
    Ran::of(
        world
            .command("prlimit")
            .arg(format!("--data={limit}"))
            .arg(HUSHGATE)
            .args(arguments),
        input,
    )
    .ok()
}

fn list_of(element: &str) -> String {
    format!(
        "[{}0]",
        format!("{element},").repeat(SIZE / (element.len() + 1))
    )
}

/// JSON values that take far more memory as a tree than as text.
fn bulks() -> Vec<String> {
    let keys: Vec<String> = (0..SIZE / 30)
        .map(|number| format!("\"{number:x}\":[]"))
        .collect();
    let mut bulks = ["\"a\"", "[]", "{}", r#"{"a":[1]}"#].map(list_of).to_vec();
    bulks.push(format!("{{{}}}", keys.join(",")));
    bulks.push(format!("[{}0]", "12,".repeat(3_000_000)));
    bulks
}

#[track_caller]
fn assert_masked_within_ten_times(world: &World, arguments: &[&str], payload: &str) -> String {
    let reply = within(world, BASE + 10 * payload.len(), arguments, payload);
    assert!(
        reply.contains(MARKER) && !reply.contains(SECRET),
        "{arguments:?}: {payload:.120} got {reply:.400}"
    );
    reply
}

#[test]
fn a_result_of_many_small_values_is_masked_and_otherwise_unchanged() {
    let world = World::with_secret();
    for bulk in bulks() {
        let payload = format!(r#"{{"tool_name":"mcp__a__b","tool_response":["{SECRET}",{bulk}]}}"#);
        let reply =
            assert_masked_within_ten_times(&world, &["hook", "claude", "PostToolUse"], &payload);
        assert!(reply.contains(&bulk));
    }
}

#[test]
fn a_long_text_is_masked_whatever_it_is_made_of() {
    let world = World::with_secret();
    for piece in [
        "a ",
        r"a\\n ",
        "%41",
        r"\u0000a",
        r"\u001b[0m",
        &format!("{SECRET} "),
        r"a.env\n",
    ] {
        let text = piece.repeat(SIZE / piece.len());
        let payload =
            format!(r#"{{"tool_name":"Bash","tool_response":{{"stdout":"{SECRET} {text}"}}}}"#);
        assert_masked_within_ten_times(&world, &["hook", "claude", "PostToolUse"], &payload);
    }
    let listing: String = (0..SIZE / 12)
        .map(|number| format!(r"{number}.env\n"))
        .collect();
    let payload =
        format!(r#"{{"tool_name":"Bash","tool_response":{{"stdout":"{SECRET} {listing}"}}}}"#);
    assert_masked_within_ten_times(&world, &["hook", "claude", "PostToolUse"], &payload);
    let prompt = json!({"prompt": format!("{SECRET} {}", "a ".repeat(SIZE / 2))});
    assert_masked_within_ten_times(
        &world,
        &["hook", "copilot", "userPromptSubmitted"],
        &prompt.to_string(),
    );
}

#[test]
fn every_clients_results_stay_within_the_bound() {
    let world = World::with_secret();
    let bulk = list_of("12");
    let result = format!(r#"{{"content":["{SECRET}"],"structuredContent":{bulk}}}"#);
    let texts = format!(r#"{{"texts":[{}"{SECRET}"]}}"#, r#""","#.repeat(SIZE / 12));
    for (agent, event, payload) in [
        (
            "claude",
            "PostToolUse",
            format!(r#"{{"tool_input":{bulk},"new":{bulk},"tool_response":"{SECRET}"}}"#),
        ),
        ("claude", "mod", texts.clone()),
        ("opencode", "mask", texts),
        (
            "codex",
            "PostToolUse",
            format!(r#"{{"tool_response":{result}}}"#),
        ),
        (
            "gemini",
            "AfterTool",
            format!(r#"{{"tool_response":{{"llmContent":{result},"error":"a"}}}}"#),
        ),
        (
            "copilot",
            "postToolUse",
            format!(r#"{{"toolResult":{{"textResultForLlm":"{SECRET}","a":{bulk}}}}}"#),
        ),
        (
            "cursor",
            "postToolUse",
            json!({"tool_name": "MCP:a", "tool_output": result}).to_string(),
        ),
    ] {
        assert_masked_within_ten_times(&world, &["hook", agent, event], &payload);
    }
}

#[test]
fn the_mcp_filter_stays_within_the_bound() {
    let world = World::with_secret();
    let project = world.project.clone();
    let world = world.variable("CLAUDE_PROJECT_DIR", project);
    for bulk in [list_of("12"), list_of("{}")] {
        let line = format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{{\"a\":{bulk},\"text\":\"{SECRET}\"}}}}\n"
        );
        let reply =
            assert_masked_within_ten_times(&world, &["hook", "claude", "shell", "cat"], &line);
        assert!(reply == line.replace(SECRET, MARKER));
        for limit in [BASE + SIZE, BASE + 4 * SIZE] {
            assert_has(
                &within(&world, limit, &["hook", "claude", "shell", "cat"], &line),
                &["enough memory", "\"id\":1"],
            );
        }
    }
}

#[test]
fn a_call_that_is_too_large_to_judge_is_refused() {
    let world = World::with_secret();
    for (tool, input, reason) in [
        (
            "mcp__a__b",
            format!(r#"{{"a":{}}}"#, list_of("{}")),
            "50,000",
        ),
        (
            "Bash",
            format!(r#"{{"command":"curl {}"}}"#, "a ".repeat(SIZE / 2)),
            "1 MiB",
        ),
    ] {
        let payload = format!(r#"{{"tool_name":"{tool}","tool_input":{input}}}"#);
        let reply = within(
            &world,
            BASE + 10 * SIZE,
            &["hook", "claude", "PreToolUse"],
            &payload,
        );
        assert_has(&reply, &["\"deny\"", reason]);
    }
}

#[test]
fn with_too_little_memory_there_is_still_a_reply() {
    let world = World::with_secret();
    let payload = format!(
        r#"{{"tool_name":"Bash","tool_response":{{"a":{},"stdout":"{SECRET}"}}}}"#,
        list_of("12")
    );
    for limit in [BASE, BASE + 2 * SIZE, BASE + 4 * SIZE] {
        let reply = within(&world, limit, &["hook", "claude", "PostToolUse"], &payload);
        assert_has(&reply, &["updatedToolOutput", "enough memory"]);
        assert!(!reply.contains(SECRET));
    }
}

/// The reply to `input` from a client that never closes standard input.
fn with_input_left_open(world: &World, arguments: &[&str], input: &str) -> Value {
    let mut command = world.command("timeout");
    command
        .args(["50", HUSHGATE])
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut hook = command.spawn().unwrap();
    let mut left_open = hook.stdin.take().unwrap();
    left_open.write_all(input.as_bytes()).unwrap();
    let output = hook.wait_with_output().unwrap();
    assert!(output.status.success(), "{arguments:?} did not reply");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_whole_payload_is_answered_though_its_input_stays_open() {
    let world = World::with_secret();
    let texts = json!({"texts": [SECRET]}).to_string();
    for arguments in [["hook", "claude", "mod"], ["hook", "opencode", "mask"]] {
        assert_eq!(
            with_input_left_open(&world, &arguments, &texts)["texts"][0],
            MARKER
        );
    }
}

#[test]
fn a_payload_that_never_ends_is_withheld() {
    let half = format!(r#"{{"tool_name":"Bash","tool_response":{{"stdout":"{SECRET}"#);
    let reply = with_input_left_open(
        &World::with_secret(),
        &["hook", "claude", "PostToolUse"],
        &half,
    );
    assert_has(
        reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"]
            .as_str()
            .unwrap(),
        &["did not finish"],
    );
    assert!(!reply.to_string().contains(SECRET));
}
