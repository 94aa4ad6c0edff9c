//! The log that the tools and the hooks share.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::client::call;
use super::web::Web;
use crate::world::{SECRET, World, assert_has};

const LOG: &str = "~/.local/state/hushgate/audit.log";

fn entries(world: &World) -> Vec<Value> {
    serde_json::from_str::<Value>(&world.hushgate(&["log", "--json"]).ok()).unwrap()["entries"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn records_who_used_which_key_where_and_never_a_value() {
    let (web, world) = (
        Web::echo(),
        World::with_secret().file(
            "~/.config/hushgate/config.toml",
            "allow_private = ['localhost']",
        ),
    );
    call(
        &world,
        "run_with_env",
        json!({"command": format!("echo {SECRET}; false")}),
    );
    call(
        &world,
        "api_call",
        json!({"url": web.url(&format!("/{SECRET}")), "auth_env_key": "API_TOKEN"}),
    );
    call(
        &world,
        "api_call",
        json!({"url": format!("http://127.0.0.1:{}/", web.port), "auth_env_key": "API_TOKEN"}),
    );
    world.after_bash("true", SECRET);
    let summary = |entry: &Value| {
        assert_eq!(
            (
                &entry["project"],
                &entry["keys"],
                &entry["keysAccessedCount"]
            ),
            (&json!(world.project), &json!(["API_TOKEN"]), &json!(1))
        );
        assert!(entry["timestamp"].as_str().unwrap().ends_with('Z'));
        ["tool", "status", "outcome", "destination"]
            .map(|field| entry[field].as_str().unwrap_or("-"))
            .join(" ")
    };
    let (entries, port) = (entries(&world), web.port);
    let expected = format!(
        "run_with_env error failed -, api_call success done localhost:{port}, api_call blocked refused 127.0.0.1:{port}, Bash success masked -"
    );
    assert_eq!(
        entries.iter().map(summary).collect::<Vec<_>>().join(", "),
        expected
    );
    assert_eq!(entries[0]["commandHash"].as_str().unwrap().len(), 16);
    assert!(!world.read(LOG).contains(SECRET));
    assert_eq!(
        world.path(LOG).metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(
        world
            .hushgate(&["log", "-n", "1"])
            .ok()
            .lines()
            .map(|line| line.contains("masked   API_TOKEN"))
            .collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
fn is_bounded_private_and_can_be_moved() {
    let line = "{\"tool\":\"old\"}\n";
    let world = World::with_secret()
        .file("own.log", line.repeat(300_000))
        .file("own.log.1", "{\"tool\":\"dropped\"}\n");
    let path = world.path("own.log");
    let world = world.variable("SECURE_API_AUDIT_LOG", &path);
    call(&world, "get_env_keys", json!({}));
    assert_eq!(
        (
            world.read("own.log").lines().count(),
            world.read("own.log.1").lines().count()
        ),
        (1, 300_000)
    );
    assert_eq!(
        world.shell("stat -c %a own.log own.log.1").ok(),
        "600\n600\n"
    );
    assert!(!world.path(LOG).exists());
    assert_eq!(entries(&world).last().unwrap()["tool"], "get_env_keys");
}

#[test]
fn a_log_that_cannot_be_written_stops_nothing_and_a_link_is_not_followed() {
    let world = World::with_secret().file("target", "");
    let path = world.path("link");
    world.shell("ln -s target link").ok();
    let world = world.variable("SECURE_API_AUDIT_LOG", path);
    assert_eq!(
        call(&world, "get_env_keys", json!({}))["keys"],
        json!(["API_TOKEN"])
    );
    assert_eq!(world.read("target"), "");
}

#[test]
fn the_first_format_still_shows_and_a_damaged_line_is_skipped() {
    let world = World::new().file(
        LOG,
        format!("{}{{\"cut", include_str!("../../fixtures/audit-v1.log")),
    );
    let shown = world.hushgate(&["log"]);
    assert_has(&shown.err, &["skipped: 1"]);
    assert_has(
        &shown.ok(),
        &[
            "api_call      refused  STRIPE_KEY  example.com  /home/dev/shop",
            "get_env_keys  success",
        ],
    );
}
