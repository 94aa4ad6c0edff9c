//! Tests of the filter for MCP servers.

use serde_json::{Value, json};

use super::*;
use crate::testing::{MARKER, Project, VALUE, says};

/// Returns what comes out of a filter that gets `input` a few bytes at a time.
fn filtered(project: &Project, input: &str) -> String {
    let mut filter = McpFilter::new(project.context.clone());
    let mut out = Vec::new();
    for piece in input.as_bytes().chunks(5) {
        filter.push(Output::Standard, piece, &mut out);
    }
    filter.finish(Output::Standard, &mut out);
    String::from_utf8(out).unwrap()
}

fn reply(field: &str, content: Value) -> String {
    format!("{}\n", json!({"jsonrpc": "2.0", "id": 7, field: content}))
}

fn broken_reply() -> String {
    format!("{{\"jsonrpc\": \"2.0\", \"id\": 7, \"result\": \"{VALUE}\n")
}

#[test]
fn results_and_errors_of_any_shape_are_masked() {
    let project = Project::new();

    for line in [
        reply("result", json!({"content": [{"text": VALUE}]})),
        reply("result", json!(VALUE)),
        reply("error", json!({"code": 1, "message": VALUE})),
    ] {
        assert_eq!(filtered(&project, &line), line.replace(VALUE, MARKER));
    }
}

#[test]
fn what_the_client_hands_back_to_the_server_is_not_masked() {
    let project = Project::new();
    let line = reply("result", json!({"nextCursor": VALUE, "text": VALUE}));

    let expected = reply("result", json!({"nextCursor": VALUE, "text": MARKER}));
    assert_eq!(filtered(&project, &line), expected);
}

#[test]
fn other_lines_pass_byte_for_byte() {
    let project = Project::new();
    let lines = [
        "plain text\r\n",
        "{ \"decision\" : \"block\" }\n",
        "{\"jsonrpc\": \"2.0\", \"method\": \"ping\"}\n",
        "{ \"jsonrpc\": \"2.0\", \"id\": 1, \"result\": \"\\ud83d\" }  \n",
        "no end",
    ]
    .concat();

    assert_eq!(filtered(&project, &lines), lines);
}

#[test]
fn a_reply_that_cannot_be_checked_becomes_an_error_with_its_id() {
    let out = filtered(&Project::new(), &broken_reply());

    let error: Value = serde_json::from_str(&out).unwrap();
    assert_eq!(error["id"], 7);
    assert_eq!(error["error"]["code"], INTERNAL_ERROR);
    assert!(says(&error["error"]["message"], "hushgate withheld this"));
    assert!(!out.contains(VALUE));
}

#[test]
fn a_servers_request_that_cannot_be_checked_is_dropped() {
    let request = "{\"jsonrpc\": \"2.0\", \"id\": 7, \"method\": \"ask\", broken\n";

    assert_eq!(filtered(&Project::new(), request), "");
}

#[test]
fn a_reply_that_cannot_be_checked_passes_if_the_config_says_so() {
    let project = Project::new();
    project.pass_on_error();

    assert_eq!(filtered(&project, &broken_reply()), broken_reply());
}

#[test]
fn while_the_secrets_cannot_be_loaded_only_a_listing_passes() {
    let project = Project::new();
    project.write("../home/.config/hushgate/config.toml", "broken [");
    let listing = reply("result", json!({"tools": []}));
    let result = reply("result", json!({"text": VALUE}));

    let out = filtered(&project, &format!("{listing}{result}{result}"));

    assert!(out.starts_with(&listing));
    assert_eq!(out.matches("hushgate withheld this").count(), 2);
    assert!(!out.contains(VALUE));
}

#[test]
fn a_pause_lets_nothing_out_of_an_unfinished_object() {
    let project = Project::new();
    let mut filter = McpFilter::new(project.context.clone());
    let mut out = Vec::new();
    let start = format!("{{\"jsonrpc\":\"2.0\",\"result\":{{\"text\":\"{VALUE}\"}}");

    filter.push(Output::Standard, start.as_bytes(), &mut out);
    filter.pause(Output::Standard, &mut out);
    assert!(out.is_empty());

    filter.push(Output::Standard, b"}", &mut out);
    filter.pause(Output::Standard, &mut out);
    assert_eq!(
        out,
        format!("{start}}}\n").replace(VALUE, MARKER).as_bytes()
    );
}
