//! The settings hook keeps each result's shape, also when it fails.

use serde_json::{Value, json};

use crate::world::{MARKER, SECRET, World, assert_has};

/// Results as the client sends them, with `<>` for the secret.
fn results() -> Vec<(&'static str, Value)> {
    let patch = json!([{"oldStart": 1, "oldLines": 1, "newStart": 1, "newLines": 1, "lines": ["-a", " K=<>"]}]);
    vec![
        (
            "Bash",
            json!({"stdout": "<>", "stderr": "<>", "interrupted": false, "isImage": false}),
        ),
        (
            "Read",
            json!({"type": "text", "file": {"filePath": "/p/f", "content": "K=<>\n", "numLines": 2, "startLine": 1, "totalLines": 2}}),
        ),
        (
            "Grep",
            json!({"mode": "content", "numFiles": 0, "filenames": [], "content": "f:1:<>", "numLines": 1}),
        ),
        (
            "Glob",
            json!({"filenames": ["<>.txt"], "durationMs": 6, "numFiles": 1, "truncated": false}),
        ),
        (
            "Write",
            json!({"type": "update", "filePath": "/p/f", "content": "", "structuredPatch": patch, "originalFile": "K=<>"}),
        ),
        (
            "Agent",
            json!({"status": "completed", "content": [{"type": "text", "text": "found <>"}], "usage": {"speed": "standard"}}),
        ),
        (
            "mcp__demo__ok",
            json!([{"type": "text", "text": "token <>"}]),
        ),
        ("mcp__demo__structured", json!("{\"token\":\"<>\"}")),
    ]
}

fn filled(template: &Value, value: &str) -> Value {
    serde_json::from_str(&template.to_string().replace("<>", value)).unwrap()
}

fn output(reply: &Value) -> &Value {
    assert_eq!(reply["hookSpecificOutput"]["hookEventName"], "PostToolUse");
    &reply["hookSpecificOutput"]["updatedToolOutput"]
}

fn shape(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| {
                (
                    key.clone(),
                    if ["type", "mode", "status"].contains(&key.as_str()) {
                        value.clone()
                    } else {
                        shape(value)
                    },
                )
            })
            .collect(),
        Value::Array(elements) => elements.iter().take(1).map(shape).collect(),
        Value::String(_) => "text".into(),
        Value::Number(_) => 0.into(),
        other => other.clone(),
    }
}

#[test]
fn masks_every_tools_result_in_its_own_shape_and_says_so() {
    let world = World::with_secret();
    for (tool, result) in results() {
        let reply = world.hook(
            "PostToolUse",
            json!({"tool_name": tool, "tool_response": filled(&result, SECRET)}),
        );
        assert_eq!(
            (output(&reply), &reply["systemMessage"]),
            (
                &filled(&result, MARKER),
                &json!("hushgate masked API_TOKEN")
            )
        );
        assert_eq!(
            world.hook(
                "PostToolUse",
                json!({"tool_name": tool, "tool_response": result})
            ),
            Value::Null
        );
    }
}

#[test]
fn withholds_every_tools_result_in_its_own_shape() {
    let world = World::with_secret().file("hushgate.toml", "broken");
    for (tool, result) in results() {
        let reply = world.hook(
            "PostToolUse",
            json!({"tool_name": tool, "tool_response": filled(&result, SECRET)}),
        );
        assert_eq!(shape(output(&reply)), shape(&result), "{tool}");
        assert_has(
            &output(&reply).to_string(),
            &["hushgate.toml: line 1", "on_error"],
        );
        assert!(!reply.to_string().contains(SECRET));
    }
}

#[test]
fn payloads_up_to_the_limits_are_masked_and_others_withheld() {
    let world = World::with_secret();
    let payload = |extra: &str| {
        format!(
            r#"{{"tool_input":{{"x":{extra}}},"tool_name":"Bash","tool_response":{{"stdout":"{SECRET}","stderr":"","interrupted":false}}}}"#
        )
    };
    let sized = |size: usize| payload(&format!("\"{}\"", " ".repeat(size - payload("\"\"").len())));
    let nested = |depth: usize| payload(&("[".repeat(depth - 2) + &"]".repeat(depth - 2)));
    for within in [
        sized(64 << 20),
        nested(128),
        payload(r#""\ud83d""#),
        format!("\u{feff}{}", payload("1")),
    ] {
        assert_eq!(output(&world.hook_text(within))["stdout"], MARKER);
    }
    let cut = payload("1").split("\",\"stderr").next().unwrap().to_owned();
    for (beyond, reason) in [
        (sized((64 << 20) + 1), "64 MiB"),
        (sized(80 << 20), "64 MiB"),
        (nested(129), "128 deep"),
        (nested(1_000_000), "128 deep"),
        (cut, "broken"),
        (String::new(), "broken"),
        ("[]".to_owned(), "not an object"),
    ] {
        let reply = world.hook_text(beyond);
        assert_eq!(
            shape(output(&reply)),
            json!({"stdout": "text", "stderr": "text", "interrupted": false})
        );
        assert_has(
            output(&reply)["stdout"].as_str().unwrap(),
            &["withheld", reason],
        );
        assert!(!reply.to_string().contains(SECRET));
    }
}

#[test]
fn keys_and_numbers_are_masked_and_images_are_not() {
    let world = World::new().file(
        ".env",
        format!("API_TOKEN={SECRET}\nPIN=48291736\nDB_PASSWORD=x7Qz\n"),
    );
    let image = json!({"type": "image", "data": format!("iVBORw0KGgo{}x7Qz", "A".repeat(80))});
    let result = json!({SECRET: 1, "pin": 48_291_736, "client_secret": "fakeOld9Xk27PqZq81Lm", "image": image});
    let reply = world.hook(
        "PostToolUse",
        json!({"tool_name": "mcp__a__b", "tool_response": result}),
    );
    assert_eq!(
        output(&reply),
        &json!({MARKER: 1, "pin": "[REDACTED:PIN]", "client_secret": "[REDACTED:secret]", "image": image})
    );
}

#[test]
fn the_projects_secrets_are_masked_after_the_agent_leaves_it() {
    let world = World::with_secret();
    let (project, elsewhere) = (world.project.clone(), world.home.clone());
    let payload =
        json!({"cwd": elsewhere, "tool_name": "Bash", "tool_response": {"stdout": SECRET}});
    assert_eq!(
        output(
            &world
                .variable("CLAUDE_PROJECT_DIR", project)
                .hook_text(payload.to_string())
        )["stdout"],
        MARKER
    );
}

#[test]
fn the_model_is_told_once() {
    let world = World::new();
    let told = world.hook("SessionStart", json!({"source": "startup"}));
    assert_has(
        told["hookSpecificOutput"]["additionalContext"]
            .as_str()
            .unwrap(),
        &["[REDACTED:NAME]", "hushgate run --"],
    );
    assert_eq!(
        world.hook("SessionStart", json!({"source": "resume"})),
        Value::Null
    );
}

#[test]
fn an_mcp_servers_replies_are_masked_and_other_lines_pass_unchanged() {
    let world = World::with_secret();
    let project = world.project.clone();
    let world = world.variable("CLAUDE_PROJECT_DIR", project);
    let through = |lines: &str| world.pipe(&["hook", "claude", "shell", "cat"], lines).ok();
    let untouched = format!(
        "{{ \"jsonrpc\": \"2.0\", \"id\": 1, \"result\": {{\"n\": 1.50}} }}\n{{\"updatedInput\":\"{SECRET}\"}}"
    );
    assert_eq!(through(&untouched), untouched);
    let error = format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": 2, "error": {"code": -1, "message": "bad <>"}})
    );
    assert_eq!(
        through(&error.replace("<>", SECRET)),
        error.replace("<>", MARKER)
    );
    let huge = format!(
        "{{\"result\":{{\"text\":\"{}\"}},\"jsonrpc\":\"2.0\",\"id\":3}}\n",
        SECRET.repeat(3_400_000)
    );
    let refusal: Value = serde_json::from_str(&through(&huge)).unwrap();
    assert_eq!(refusal["id"], 3);
    assert_has(refusal["error"]["message"].as_str().unwrap(), &["64 MiB"]);
}

#[test]
fn the_demo_reads_nothing_of_the_users_and_leaves_nothing_behind() {
    let world = World::with_secret()
        .file("~/.config/hushgate/config.toml", "broken")
        .file("/etc/hushgate/policy.toml", "broken");
    let shown = world
        .variable("NODE_ENV_TOKEN", "development-x")
        .shell("hushgate demo && find $TMPDIR ~/.local -mindepth 1 2>/dev/null; true")
        .ok();
    assert_has(
        &shown,
        &[
            "STRIPE_KEY=sk_test_",
            "STRIPE_KEY=[REDACTED:STRIPE_KEY]",
            "[REDACTED:github-token]",
            "the file gets | PORT=8080",
        ],
    );
    assert!(
        shown.ends_with("hushgate init\n") && !shown.contains("withheld"),
        "{shown}"
    );
}
