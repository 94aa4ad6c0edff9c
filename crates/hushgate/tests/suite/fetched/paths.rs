//! Each way by which a command's output reaches a model, with the real clients.

use serde_json::json;

use super::{FETCHED, WORDS, with_program};
use crate::clients::session::Client::{self, *};
use crate::for_each_client;
use crate::mcp::client::call;
use crate::world::{World, assert_has};

fn world() -> World {
    let world = with_program(World::new().with_own_programs(), "op", WORDS);
    assert_has(&world.shell("op read a").ok(), &[WORDS]);
    world
}

#[test]
fn run_the_mcp_tool_and_the_wrappers() {
    let world = world();
    let line = format!("{FETCHED}\n");

    assert_eq!(
        world.hushgate(&["run", "--", "op", "read", "a b"]).ok(),
        line
    );
    assert_eq!(world.run("op read a >&2").err, line);
    assert_eq!(
        call(&world, "run_with_env", json!({"command": "op read a"}))["stdout"],
        line
    );
    for agent in ["cursor", "codex"] {
        assert_eq!(
            world.hushgate(&["hook", agent, "shell", "op read a"]).ok(),
            line
        );
    }
}

for_each_client!(no_client_sends_it: claude Claude, codex Codex, gemini Gemini, copilot Copilot, opencode OpenCode);

fn no_client_sends_it(client: Client) {
    let world = world();
    client.set_up(&world);
    client.protect(&world);
    // Some clients start a login shell, which sets its own PATH.
    let read = format!("{} read a", world.path("../bin/op").display());
    let running = format!("{read}; sleep 9");

    let mut steps = vec![
        client.shell(&format!("{read}; echo all is well")),
        client.shell(&format!("{read} >&2; exit 3")),
        client.shell(&format!("{read} > value.out")),
        client.read(&world, "value.out"),
    ];
    steps.extend(match client {
        Claude => vec![
            ("Bash", json!({"command": running, "run_in_background": true})),
            client.shell(&format!("{read}; seq 9000; {read}; sleep 1")),
            ("Read", json!({"file_path": "{{path:/tasks/}}"})),
        ],
        Gemini => vec![
            ("run_shell_command", json!({"command": running, "is_background": true})),
            ("read_background_output", json!({"pid": "{{after:PID: }}", "delay_ms": 500})),
        ],
        Copilot => vec![
            ("bash", json!({"command": running, "description": "run", "mode": "async", "shellId": "slow"})),
            ("read_bash", json!({"shellId": "slow", "delay": 1})),
            ("stop_bash", json!({"shellId": "slow"})),
        ],
        Codex | OpenCode => Vec::new(),
    });
    let record = client.play(&world, steps);

    let results = record.results.join("\n-----\n");
    println!("{results:.5000}");
    assert!(!record.sent.contains("marmalade"), "{results:.5000}");
    assert_has(&record.results[0], &[FETCHED, "all is well"]);
    assert_has(&record.results[1], &[FETCHED]);
    assert_has(&record.results[3], &[FETCHED]);
    assert!(!record.results[2].contains(FETCHED), "{results:.5000}");
}
