use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::client::{Client, call, result};
use crate::world::{MARKER, SECRET, World, assert_has};

fn run(world: &World, command: &str) -> Value {
    call(world, "run_with_env", json!({"command": command}))
}

/// A grandchild that ignores SIGTERM, and holds a lock for as long as it lives.
const STUBBORN: &str =
    "(trap '' TERM; exec 9>lock; flock 9; echo started; touch ready; exec sleep 600) & wait";

fn wait_until_ready(world: &World) {
    world
        .shell("timeout 60 sh -c 'until [ -e ready ]; do sleep 0.02; done'")
        .ok();
}

fn assert_group_ends(world: &World) {
    world.shell("flock -w 60 lock true").ok();
}

#[test]
fn returns_masked_outputs_and_the_status_and_gives_no_input() {
    let world = World::with_secret();
    let expected = json!({"exit_code": 3, "stdout": format!("{MARKER} 20 {}\n", world.project.display()), "stderr": format!("{MARKER}\n")});
    assert_eq!(
        run(
            &world,
            "cat; echo $API_TOKEN ${#API_TOKEN} $PWD; echo $API_TOKEN | rev >&2; exit 3"
        ),
        expected
    );
    assert_eq!(run(&world, "kill -9 $$")["exit_code"], 137);
}

#[test]
fn a_time_out_ends_the_whole_group_and_says_so() {
    let world = World::with_secret();
    let ended = call(
        &world,
        "run_with_env",
        json!({"command": STUBBORN, "timeout_ms": 2000}),
    );
    assert_eq!(
        (&ended["exit_code"], &ended["timed_out"], &ended["stdout"]),
        (&json!(1), &json!(true), &json!("started\n"))
    );
    assert_has(&ended["warnings"].to_string(), &["timed out after 2000 ms"]);
    assert_group_ends(&world);
}

#[test]
fn a_cancelled_call_and_a_server_that_is_stopped_end_the_whole_group() {
    for is_cancelled in [true, false] {
        let world = World::with_secret();
        let mut client = Client::connect(&world);
        client.begin(
            7,
            "run_with_env",
            json!({"command": STUBBORN, "timeout_ms": 600_000.0}),
        );
        wait_until_ready(&world);
        if is_cancelled {
            client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}));
        } else {
            kill_process(Pid::from_child(&client.server), Signal::TERM).unwrap();
        }
        assert_group_ends(&world);
    }
}

#[test]
fn calls_run_concurrently_and_a_background_child_neither_holds_one_nor_dies() {
    let world = World::with_secret();
    let mut client = Client::connect(&world);
    let started = client.call(
        "run_with_env",
        json!({"command": "mkfifo go done; (read _ < go; echo more; echo alive > done) & echo started"}),
    );
    assert_eq!(started["stdout"], "started\n");
    client.begin(2, "run_with_env", json!({"command": "cat done"}));
    client.begin(3, "run_with_env", json!({"command": "echo > go"}));
    let mut replies = [client.receive(), client.receive()];
    replies.sort_by_key(|reply| reply["id"].as_u64());
    assert_eq!(result(&replies[0]["result"])["stdout"], "alive\n");
}

#[test]
fn long_output_is_masked_and_then_cut_in_the_middle() {
    let world = World::with_secret();
    let long = run(
        &world,
        "echo head; yes $API_TOKEN | head -200000 | tr -d '\\n'; echo tail; exit 5",
    );
    let stdout = long["stdout"].as_str().unwrap();
    assert_eq!(
        (&long["exit_code"], &long["truncated"]),
        (&json!(5), &json!(true))
    );
    assert!(
        stdout.starts_with("head\n")
            && stdout.ends_with("tail\n")
            && stdout.contains("bytes left out")
            && stdout.len() < 1_100_000
    );
    assert!(
        SECRET
            .as_bytes()
            .windows(3)
            .all(|piece| !stdout.contains(str::from_utf8(piece).unwrap()))
    );
    assert_eq!(
        run(&world, "yes | head -c 1048576")["stdout"]
            .as_str()
            .unwrap()
            .len(),
        1 << 20
    );
}

#[test]
fn the_child_inherits_the_ordinary_environment_and_only_the_secrets_asked_for() {
    let world = World::new()
        .file(".env", format!("API_TOKEN={SECRET}\nPORT=1\n"))
        .variable("PORT", "2")
        .variable("COPY", SECRET)
        .variable("OWN_TOKEN", "fakeOwn81Lm");
    let world = world
        .variable("SSH_AUTH_SOCK", "/run/agent")
        .variable("CARGO_HOME", "/cargo")
        .variable("HTTP_PROXY", "http://proxy:1")
        .variable("HTTPS_PROXY", "http://u:fakeLm42@proxy:1");
    let command = "echo $SSH_AUTH_SOCK $CARGO_HOME $HTTP_PROXY $PORT ${#API_TOKEN} ${#COPY} ${#OWN_TOKEN} ${#HTTPS_PROXY}";
    let with = |keys: Value| {
        call(
            &world,
            "run_with_env",
            json!({"command": command, "env_keys": keys}),
        )
    };
    assert_eq!(
        with(Value::Null)["stdout"],
        "/run/agent /cargo http://proxy:1 1 20 0 0 0\n"
    );
    assert_eq!(
        with(json!([]))["stdout"],
        "/run/agent /cargo http://proxy:1 2 0 0 0 0\n"
    );
    let chosen = with(json!(["OWN_TOKEN", "NOPE"]));
    assert_eq!(
        chosen["stdout"],
        "/run/agent /cargo http://proxy:1 2 0 0 11 0\n"
    );
    assert_has(
        &chosen["warnings"].to_string(),
        &["NOPE is in env_keys", "HTTPS_PROXY holds a password"],
    );
}

#[test]
fn a_value_that_the_command_saves_is_masked_even_where_it_was_printed_first() {
    let world = World::new().file("make", "#!/bin/sh\necho fakeNew9Xk27Pq is the new one, and some more text; sleep 0.3; echo NEW=fakeNew9Xk27Pq > .env\n");
    assert_eq!(
        run(&world, "./make")["stdout"],
        "[REDACTED:NEW] is the new one, and some more text\n"
    );
}

#[test]
fn warns_of_network_commands_and_refuses_to_write_markers_over_values() {
    let world = World::with_secret().file("curl", "#!/bin/sh\n");
    assert_has(
        &run(&world, "env | ./curl")["warnings"].to_string(),
        &["runs curl", "pipes"],
    );
    assert_eq!(run(&world, "echo the host runs curl").get("warnings"), None);
    assert_has(
        run(&world, &format!("echo API_TOKEN={MARKER} > .env"))["error"]
            .as_str()
            .unwrap(),
        &["over the real value"],
    );
    assert!(world.read(".env").contains(SECRET));
}
