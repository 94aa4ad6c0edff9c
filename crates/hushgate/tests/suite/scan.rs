//! `scan`, on histories that the real clients made and on awkward files.

use std::fs::File;

use serde_json::{Value, json};

use crate::clients::session::Client::{self, *};
use crate::for_each_client;
use crate::world::{MARKER, SECRET, World, assert_has, made_up};

fn files_with_the_secret(world: &World) -> String {
    world.shell(&format!("grep -rlaF {SECRET} ~")).out
}

fn a_scrubbed_session_continues_without_the_secret(client: Client) {
    let world = World::with_secret();
    client.set_up(&world);
    let large = "seq 30000; cat .env; seq 30000";
    let mut steps = vec![
        client.shell("echo landmark; cat .env"),
        client.shell(large),
        client.read(&world, ".env"),
    ];
    if client == Claude {
        steps
            .push(("Write", json!({"file_path": world.path(".env"), "content": format!("API_TOKEN={SECRET}\nA=1\n")})));
    }
    client.run(
        &world,
        &format!("the key is {SECRET}"),
        steps,
        client.allowing_all(),
    );
    let resume = || {
        client
            .run(&world, "go on", Vec::new(), &client.resuming())
            .sent
    };
    assert_has(&resume(), &[SECRET]);

    // From another folder, since a history names its projects.
    let found = world.shell("cd; hushgate scan");
    assert_eq!(found.code, Some(1));
    assert_has(
        &(found.out + &found.err),
        &["API_TOKEN", &client.name(), "Rotate"],
    );
    world.hushgate(&["scan", "--scrub", "--yes"]).ok();
    assert_eq!(files_with_the_secret(&world), "");
    world.hushgate(&["scan"]).ok();
    let sent = resume();
    assert!(sent.contains("landmark") && sent.contains("[REDACTED") && !sent.contains(SECRET));
}
for_each_client!(a_scrubbed_session_continues_without_the_secret: claude Claude, codex Codex, gemini Gemini, copilot Copilot, opencode OpenCode);

const TRANSCRIPT: &str = "~/.claude/projects/p/1.jsonl";

fn line(day: u8, text: &str) -> String {
    format!(
        "{}\n",
        json!({"timestamp": format!("2026-03-{day:02}T10:00:00.000Z"), "text": text})
    )
}

#[test]
fn it_reports_dates_and_changes_nothing_without_consent() {
    let history = [
        line(1, "none"),
        line(2, SECRET),
        line(9, &format!("x={SECRET}")),
        line(11, "none"),
    ]
    .concat();
    let world = World::with_secret().file(TRANSCRIPT, &history);
    let found = world.hushgate(&["scan", "--json"]);
    let key = &serde_json::from_str::<Value>(&found.out).unwrap()["keys"][0];
    assert_eq!(
        [&key["name"], &key["first"], &key["last"]],
        ["API_TOKEN", "2026-03-02T10:00:00Z", "2026-03-09T10:00:00Z"]
    );
    let refused = world.hushgate(&["scan", "--scrub"]);
    assert_has(&refused.err, &["rewinding", "--yes"]);
    assert!(refused.code != Some(0) && !(found.out + &refused.out + &refused.err).contains(SECRET));
    assert_eq!(world.read(TRANSCRIPT), history);
}

#[test]
fn a_file_in_use_is_skipped_and_the_others_keep_their_time() {
    let other = "~/.claude/projects/p/2.jsonl";
    let world = World::with_secret()
        .file(TRANSCRIPT, line(1, SECRET))
        .file(other, line(1, SECRET));
    let modified = || world.path(other).metadata().unwrap().modified().unwrap();
    let (before, _open) = (modified(), File::open(world.path(TRANSCRIPT)).unwrap());
    let scrubbed = world.hushgate(&["scan", "--scrub", "--yes"]);
    assert_has(&scrubbed.err, &["1.jsonl: in use", "Scrubbed 1 of 2"]);
    assert_eq!((scrubbed.code, modified()), (Some(1), before));
    assert_eq!(
        [world.read(TRANSCRIPT), world.read(other)],
        [line(1, SECRET), line(1, MARKER)]
    );
}

#[test]
fn escaped_and_compressed_values_go_and_the_json_stays_valid() {
    let (head, tail) = (made_up("head", 14), made_up("tail", 14));
    let awkward = format!("{head}\"\\é{tail}");
    let nested = json!({"inner": awkward}).to_string();
    let history = [
        line(1, &awkward),
        line(2, &nested),
        line(3, &"filler ".repeat(400_000)),
        line(4, SECRET),
    ]
    .concat();
    let world = World::new()
        .file(
            ".env",
            format!("API_TOKEN={SECRET}\nODD_TOKEN='{awkward}'\n"),
        )
        .file(TRANSCRIPT, &history)
        .file("~/.codex/sessions/old.jsonl", &history);
    world.shell("zstd -q --rm ~/.codex/sessions/old.jsonl").ok();
    world.hushgate(&["scan", "--scrub", "--yes"]).ok();
    let unpacked = world.shell("zstd -dc ~/.codex/sessions/old.jsonl.zst").ok();
    assert_eq!(unpacked.len(), history.len(), "Codex remembers positions");
    for text in [world.read(TRANSCRIPT), unpacked] {
        assert!(
            [&head, &tail, SECRET]
                .iter()
                .all(|part| !text.contains(part))
        );
        assert_eq!(
            text.lines()
                .filter(|line| serde_json::from_str::<Value>(line).is_ok())
                .count(),
            4
        );
    }
}

#[test]
fn torn_lines_later_frames_and_attachments_are_scrubbed_but_not_the_projects_name() {
    let world = World::new().file(
        "acme-billing/web/.env",
        format!("API_TOKEN={SECRET}\nDB_PASSWORD=acme-billing\n"),
    );
    let image =
        data_encoding::BASE64.encode(format!("some text {SECRET} and some more").as_bytes());
    let first = json!({"data": image, "cwd": world.path("acme-billing")});
    world.write(
        TRANSCRIPT,
        format!("{first}\n{{\"a\":\"torn{}", line(1, SECRET)),
    );
    let (saved, packed) = (
        "~/.claude/projects/p/tool-results/a.json",
        "~/.codex/sessions/a.jsonl.zst",
    );
    world.write(saved, format!("API_TOKEN={SECRET}"));
    world
        .shell(&format!(
            "mkdir -p ~/.codex/sessions; for n in 1 2; do echo $n {SECRET} | zstd; done > {packed}"
        ))
        .ok();
    world.shell("cd; hushgate scan --scrub --yes").ok();
    assert_eq!(files_with_the_secret(&world), "");
    assert_eq!(
        world.shell(&format!("zstd -dc {packed}")).ok(),
        format!("1 {MARKER}\n2 {MARKER}\n")
    );
    let kept: Value = serde_json::from_str(world.read(TRANSCRIPT).lines().next().unwrap()).unwrap();
    assert!(kept["cwd"] == first["cwd"] && kept["data"] != first["data"]);
    data_encoding::BASE64
        .decode(kept["data"].as_str().unwrap().as_bytes())
        .unwrap();
}

#[test]
fn a_key_in_an_undo_copy_has_not_reached_a_model() {
    let other = made_up("other", 24);
    let env = format!("API_TOKEN={SECRET}\nOTHER_TOKEN={other}\n");
    let world = World::new()
        .file(".env", &env)
        .file("~/.claude/file-history/session/1a2b@v1", &env);

    let found = world.hushgate(&["scan"]);
    assert_eq!(found.code, Some(1));
    assert_eq!(found.out.matches("only the disk").count(), 2);
    assert!(!found.err.contains("Rotate"), "{}", found.err);

    world.write(TRANSCRIPT, line(1, &other));
    let found = world.hushgate(&["scan", "--json"]);
    assert_has(&found.err, &["Rotate the keys that reached a model"]);
    let keys = &serde_json::from_str::<Value>(&found.out).unwrap()["keys"];
    assert_eq!(
        [&keys[0]["reached_model"], &keys[1]["reached_model"]],
        [false, true]
    );
    assert_eq!(keys[1]["disk_only_files"], keys[0]["files"]);
}
