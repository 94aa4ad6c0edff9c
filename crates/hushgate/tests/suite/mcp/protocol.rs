//! Real clients, both lifecycles, and bad messages.

use serde_json::{Value, json};

use super::client::{Client, call, result};
use crate::claude::session::{ALL, install, play, tool};
use crate::world::{MARKER, Ran, SECRET, World, assert_has};

#[test]
fn the_official_client_works_in_both_lifecycles() {
    for (mode, version) in [("legacy", "2025-11-25"), ("2026-07-28", "2026-07-28")] {
        let world = World::with_secret().file(".my.cnf", "[client]\nport=1\n");
        let project = &world.project;
        let calls = json!([
            {"name": "get_env_keys", "arguments": {"project_dir": project}},
            {"name": "run_with_env", "arguments": {"project_dir": project, "command": "echo $API_TOKEN", "timeout_ms": 60_000}},
            {"name": "api_call", "arguments": {"project_dir": project, "url": "ftp://example.test/"}},
            {"name": "read_mycnf", "arguments": {"project_dir": project}},
            {"name": "sync_env_example", "arguments": {"project_dir": project}},
        ]);
        let report = Ran::of(
            world.command("node").arg(tool("mcp-client.mjs")).arg(mode),
            calls.to_string(),
        )
        .ok();
        let report: Value = serde_json::from_str(&report).unwrap();
        let names = |list: &Value| {
            list.as_array()
                .unwrap()
                .iter()
                .map(|item| item["name"].clone())
                .collect::<Vec<_>>()
        };
        assert_eq!(
            (&report["version"], names(&report["tools"])),
            (&json!(version), names(&calls))
        );
        let expected = [
            json!({"keys": ["API_TOKEN"], "details": [{"name": "API_TOKEN", "file": ".env", "state": "set", "secret": true}]}),
            json!({"exit_code": 0, "stdout": format!("{MARKER}\n"), "stderr": ""}),
            json!({"status": 0, "headers": {}, "body": "Request blocked: only http and https URLs are allowed"}),
            json!({"sections": {"client": {"port": "1"}}}),
            json!({"path": world.path(".env.example"), "keys_synced": 1, "changed": true}),
        ];
        assert_eq!(
            report["results"]
                .as_array()
                .unwrap()
                .iter()
                .map(result)
                .collect::<Vec<_>>(),
            expected
        );
    }
}

#[test]
fn claude_code_uses_the_server_that_init_registered() {
    for (layers, scope) in [(ALL, None), (&[][..], Some("--project"))] {
        let settings = json!({"permissions": {"defaultMode": "default", "allow": ["mcp__hushgate"]}, "disableAllHooks": scope.is_some()});
        let world = World::with_secret().file("~/.claude/settings.json", settings.to_string());
        install(&world, layers);
        if let Some(scope) = scope {
            // With no other layer, the server's own masking is all there is.
            world.hushgate(&["init", "--yes", scope]).ok();
            world.write(".claude/settings.local.json", "{}");
        }
        let run = json!({"project_dir": world.project, "command": "echo $API_TOKEN | tee raw"});
        let record = play(
            &world,
            vec![
                (
                    "mcp__hushgate__get_env_keys",
                    json!({"project_dir": world.project}),
                ),
                ("mcp__hushgate__run_with_env", run),
            ],
        );
        assert_has(&record.results.concat(), &["details", MARKER]);
        assert!(world.read("raw").contains(SECRET) && !record.sent.contains(SECRET));
    }
}

#[test]
fn malformed_messages_get_an_error_and_the_server_lives_on() {
    let world = World::with_secret();
    let mut client = Client::start(&world);
    for is_initialized in [false, true] {
        for (line, code, id) in [
            (format!("{{not json {SECRET}"), -32700, Value::Null),
            ("[".repeat(100_000), -32700, Value::Null),
            ("[]".to_owned(), -32600, Value::Null),
            ("7".to_owned(), -32600, Value::Null),
            (r#"{"id":5,"method":"ping"}"#.to_owned(), -32600, json!(5)),
            (
                r#"{"jsonrpc":"2.0","id":"a"}"#.to_owned(),
                -32600,
                json!("a"),
            ),
            (
                r#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#.to_owned(),
                -32600,
                Value::Null,
            ),
            (" ".repeat(65 << 20), -32600, Value::Null),
        ] {
            client.send(format_args!(
                "\r\n{}\n{line}",
                json!({"jsonrpc": "2.0", "id": 9, "result": {}})
            ));
            let reply = client.receive();
            assert_eq!(
                (&reply["error"]["code"], &reply["id"]),
                (&json!(code), &id),
                "{line:.40}"
            );
            assert!(!reply.to_string().contains(SECRET));
        }
        if !is_initialized {
            client.initialize();
        }
    }
    for request in [
        json!({"method": "nope"}),
        json!({"method": "tools/call", "params": {"name": 7}}),
    ] {
        client.send(json!({"jsonrpc": "2.0", "id": 2, "method": request["method"], "params": request.get("params").unwrap_or(&json!({}))}));
        assert!(client.receive()["error"]["code"].is_number());
    }
    assert_eq!(
        client.call("get_env_keys", json!({}))["keys"],
        json!(["API_TOKEN"])
    );
}

#[test]
fn arguments_that_break_the_schema_are_errors_that_quote_no_secret() {
    let world = World::with_secret();
    let mut client = Client::connect(&world);
    for (tool, arguments) in [
        ("run_with_env", json!({})),
        ("run_with_env", json!({"command": "true", "timeout_ms": 0})),
        (
            "run_with_env",
            json!({"command": "true", "timeout_ms": SECRET}),
        ),
        ("api_call", json!({"url": "x", "method": "TRACE"})),
        ("get_env_keys", json!({"project_dir": 7})),
        (SECRET, json!({})),
    ] {
        client.begin(1, tool, arguments);
        let reply = client.receive()["result"].take();
        assert!(
            reply["isError"] == true
                && reply.to_string().contains("-32602")
                && !reply.to_string().contains(SECRET),
            "{reply}"
        );
    }
}

#[test]
fn project_dir_is_an_absolute_path_to_a_project() {
    let world = World::with_secret()
        .file("plain/x", "")
        .file("sub/go.mod", "");
    for (directory, reason) in [
        (json!("project"), "absolute"),
        (json!(world.path("nope")), "not a directory"),
        (json!(world.path("plain")), "not a project"),
    ] {
        assert_has(
            call(&world, "get_env_keys", json!({"project_dir": directory}))["error"]
                .as_str()
                .unwrap(),
            &[reason],
        );
        let refused = call(
            &world,
            "api_call",
            json!({"project_dir": directory, "url": "ftp://example.test/"}),
        );
        assert!(
            refused["status"] == 0 && refused["body"].as_str().unwrap().starts_with("Error: "),
            "{refused}"
        );
    }
    assert_eq!(
        call(
            &world,
            "get_env_keys",
            json!({"project_dir": world.path("sub")})
        )["keys"],
        json!(["API_TOKEN"])
    );
}

#[test]
fn get_env_keys_tells_file_state_and_kind_and_lists_no_stray_line() {
    let world = World::new()
        .file(".env", "K=fakeLine1\nZmFrZUxpbmUy==\nEMPTY=\nPORT=1\n")
        .file(".env.local", "EMPTY=fakeNew2\nLAST=\n")
        .file(".env.prod", "P=1");
    let listing = call(&world, "get_env_keys", json!({}));
    let detail = |name, file, state, secret| json!({"name": name, "file": file, "state": state, "secret": secret});
    let details = [
        detail("K", ".env", "set", true),
        detail("EMPTY", ".env.local", "set", true),
        detail("PORT", ".env", "set", false),
        detail("LAST", ".env.local", "empty", false),
    ];
    assert_eq!(
        (&listing["keys"], &listing["details"]),
        (&json!(["K", "EMPTY", "PORT", "LAST"]), &json!(details))
    );
    assert!(
        listing["warnings"].to_string().contains("line 2") && !listing.to_string().contains("ZmFr")
    );
}

#[test]
fn an_env_file_that_links_out_of_the_project_is_refused_until_the_user_vouches_for_it() {
    let world = World::new().file("~/shared", format!("API_TOKEN={SECRET}\n"));
    world.shell("ln -s ~/shared .env").ok();
    let listing = call(&world, "get_env_keys", json!({}));
    assert!(
        listing["keys"] == json!([])
            && listing["warnings"]
                .to_string()
                .contains("outside the project")
    );
    for tool in ["run_with_env", "sync_env_example"] {
        assert_has(
            call(&world, tool, json!({"command": "true"}))["error"]
                .as_str()
                .unwrap(),
            &["outside the project"],
        );
    }
    assert_has(
        &call(
            &world,
            "api_call",
            json!({"url": "http://localhost/", "auth_env_key": "API_TOKEN"}),
        )
        .to_string(),
        &["not a key", "outside the project"],
    );
    world.write("hushgate.toml", "files = ['.env', '~/shared']");
    assert_eq!(call(&world, "get_env_keys", json!({}))["keys"], json!([]));
    world.write("~/.config/hushgate/config.toml", "files = ['~/shared']");
    assert_eq!(
        call(
            &world,
            "run_with_env",
            json!({"command": "echo ${#API_TOKEN}"})
        )["stdout"],
        "20\n"
    );
}
