//! The agent saves what it saw, and the real values stay on disk.

use serde_json::json;

use super::session::{ALL, Layer, Session, bash, install, play, read};
use crate::world::{MARKER, SECRET, World, assert_has};

fn project() -> World {
    let cell = json!({"cell_type": "code", "id": "c1", "metadata": {}, "source": [format!("key = \"{SECRET}\"\n"), "n = 1"], "outputs": [], "execution_count": null});
    World::new()
        .file(
            ".env",
            format!("# old note\r\nAPI_TOKEN={SECRET}\r\nPORT=1\r\n"),
        )
        .file("app.json", format!(r#"{{"key":"{SECRET}","port":1}}"#))
        .file(
            "n.ipynb",
            json!({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
                .to_string(),
        )
}

fn edit_everything(layers: &[Layer]) -> (World, Vec<String>) {
    let world = project();
    install(&world, layers);
    let write = |name: &str, content: String| {
        (
            "Write",
            json!({"file_path": world.path(name), "content": content}),
        )
    };
    let (old, new) = (
        format!("API_TOKEN={MARKER}\nPORT=1"),
        format!("API_TOKEN={MARKER}\nPORT=2"),
    );
    let record = play(
        &world,
        vec![
            read(&world, "app.json"),
            write("app.json", format!(r#"{{"key":"{MARKER}","port":2}}"#)),
            write("app.json", format!(r#"{{"other":"{MARKER}","port":3}}"#)),
            bash(&format!(
                "cat > app.json <<'EOF'\n{{\"key\":\"{MARKER}\",\"port\":4}}\nEOF"
            )),
            write("notes.txt", format!("key: {MARKER}")),
            read(&world, ".env"),
            (
                "Edit",
                json!({"file_path": world.path(".env"), "old_string": old, "new_string": new}),
            ),
            read(&world, "n.ipynb"),
            (
                "NotebookEdit",
                json!({"notebook_path": world.path("n.ipynb"), "cell_id": "c1", "new_source": format!("key = \"{MARKER}\"\nn = 2")}),
            ),
        ],
    );
    assert_eq!(record.sent.contains(SECRET), layers.is_empty());
    (world, record.results)
}

fn assert_values_kept(world: &World, results: &[String]) {
    assert_eq!(
        world.read("app.json"),
        format!(r#"{{"key":"{SECRET}","port":2}}"#),
        "{results:#?}"
    );
    assert_has(
        &results[2],
        &["hushgate refused", "Keep each marker where it was"],
    );
    assert_has(
        &results[3],
        &["hushgate refused", "over the real value in app.json"],
    );
    assert_eq!(world.read("notes.txt"), format!("key: {MARKER}"));
    assert_has(&world.read("n.ipynb"), &[SECRET, "n = 2"]);
}

#[test]
fn without_hushgate_markers_replace_the_values() {
    let (world, _) = edit_everything(&[]);
    assert!(!world.read("app.json").contains(SECRET) && !world.read("n.ipynb").contains(SECRET));
}

#[test]
fn values_are_restored_or_the_write_is_refused() {
    for layers in [ALL, &[Layer::Mod]] {
        let (world, results) = edit_everything(layers);
        assert_values_kept(&world, &results);
        assert_eq!(
            world.read(".env"),
            format!("# old note\r\nAPI_TOKEN={SECRET}\r\nPORT=2\r\n")
        );
    }
}

#[test]
fn without_the_mod_an_edit_that_quotes_a_marker_fails_and_loses_nothing() {
    let (world, results) = edit_everything(&[Layer::Hooks]);
    assert_values_kept(&world, &results);
    assert_has(&results[6], &["not found"]);
    assert_has(&world.read(".env"), &[SECRET, "PORT=1"]);
}

#[test]
fn an_env_file_that_changes_after_an_edit_stays_masked() {
    // For `.env` itself the client shows no lines, so the control needs another name.
    for (name, layers) in [(".env", ALL), ("secrets.cfg", ALL), ("secrets.cfg", &[])] {
        let world = World::new()
            .file(name, format!("# old note\nAPI_TOKEN={SECRET}\n"))
            .file("hushgate.toml", "files = ['secrets.cfg']");
        world.write(
            "change.sh",
            format!("#!/bin/sh\nsleep 1\necho NEW=fakeNew9Xk27Pq >> {name}\n"),
        );
        install(&world, layers);
        let edit = (
            "Edit",
            json!({"file_path": world.path(name), "old_string": "old note", "new_string": "new note"}),
        );
        let sent = play(&world, vec![read(&world, name), edit, bash("./change.sh")]).sent;
        assert_has(&sent, &["changed on disk"]);
        assert_eq!(
            [sent.contains(SECRET), sent.contains("fakeNew9Xk27Pq")],
            [layers.is_empty(); 2]
        );
    }
}

#[test]
fn in_auto_mode_a_restored_write_goes_to_a_person_and_not_to_the_judging_model() {
    for layers in [ALL, &[Layer::Hooks]] {
        let world = World::with_secret().file(
            "~/.claude/settings.json",
            json!({"permissions": {"allow": ["Read"]}}).to_string(),
        );
        world.write("~/app.json", format!(r#"{{"key":"{SECRET}"}}"#));
        install(&world, layers);
        let write = |name: &str, content: String| {
            (
                "Write",
                json!({"file_path": world.path(name), "content": content}),
            )
        };
        let steps = vec![
            read(&world, "~/app.json"),
            write("~/app.json", format!(r#"{{"key":"{MARKER}","port":2}}"#)),
            write("~/plain.txt", "no secret".to_owned()),
        ];
        let record = Session {
            steps,
            flags: &["--permission-mode", "auto"],
            ..Session::default()
        }
        .run(&world);
        let denials = record
            .shown
            .lines()
            .filter(|line| line.contains(r#""subtype":"permission_denied""#));
        let was_judged: Vec<_> = denials
            .map(|line| line.contains(r#""decision_reason_type":"classifier""#))
            .collect();
        assert_eq!(
            (was_judged, record.sent.contains(SECRET)),
            (vec![false, true], false)
        );
    }
}
