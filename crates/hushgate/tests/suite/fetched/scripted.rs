//! Tools that need an account or a daemon, as scripts that print what their documentation shows.

use super::{WORDS, assert_hidden, assert_shown, with_program};
use crate::world::World;

#[test]
fn each_tool_keeps_its_names() {
    for (command, output, kept) in [
        ("op read op://shop/db/password", "<>", ""),
        (
            "op item get db --format json",
            "{\n  \"title\": \"db\",\n  \"fields\": [\n    {\n      \"id\": \"notesPlain\",\n      \
             \"type\": \"STRING\",\n      \"label\": \"notesPlain\",\n      \"value\": \"<>\"\n    }\n  ]\n}",
            "\"label\": \"notesPlain\"",
        ),
        (
            "op item get db --reveal",
            "Title:       Shop db\nFields:\n  api phrase:    <>",
            "Shop db\nFields:\n  api phrase:",
        ),
        (
            "gcloud secrets versions access latest --secret=db",
            "<>",
            "",
        ),
        ("gcloud auth print-access-token", "<>", ""),
        (
            "az keyvault secret show --name db",
            "{\n  \"name\": \"db\",\n  \"value\": \"<>\"\n}",
            "\"db\"",
        ),
        (
            "az keyvault secret show --name db -o table",
            "Name    Value\n------  -----\ndb      <>",
            "db ",
        ),
        (
            "doppler secrets",
            "┌──────┬───────┬──────┐\n│ NAME │ VALUE │ NOTE │\n├──────┼───────┼──────┤\n\
             │ SEED │ <> │      │\n└──────┴───────┴──────┘",
            "│ SEED │",
        ),
        (
            "doppler secrets download --no-file --format env",
            "SEED=\"<>\"",
            "SEED=",
        ),
        ("infisical export", "SEED='<>'", "SEED="),
        (
            "bw get item db",
            r#"{"name":"db","notes":"<>","login":{"password":"<>"}}"#,
            "\"db\"",
        ),
        ("gh auth token", "<>", ""),
        (
            "heroku config",
            "=== shop Config Vars\n\nRACK_ENV: production\nSEED:     <>",
            "production\nSEED:",
        ),
        (
            "rails credentials:show",
            "aws:\n  phrase: <>\n# old: <>",
            "aws:\n  phrase:",
        ),
        ("dotenvx get SEED", "<>", ""),
        (
            "docker inspect db",
            "[\n    {\n        \"Env\": [\n            \"POSTGRES_PASSWORD=<>\",\n            \
             \"PGDATA=/var/lib/data\"\n        ]\n    }\n]",
            "PGDATA=/var/lib/data",
        ),
    ] {
        let program = command.split(' ').next().unwrap();
        let world = with_program(
            World::new().with_own_programs(),
            program,
            &output.replace("<>", WORDS),
        );
        assert_hidden(&world, command, WORDS, &[kept]);
    }
}

#[test]
fn a_value_is_masked_however_the_shell_passes_it_on() {
    let world = with_program(World::new().with_own_programs(), "op", WORDS);
    for (script, secret, kept) in [
        ("env A=b timeout 9 sh -c 'op read a'", WORDS, ""),
        (
            "echo first && op read a && echo last",
            WORDS,
            "first\n[REDACTED:fetched]\nlast",
        ),
        (
            "T=$(op read a); echo \"got $T\"; echo \"size ${#T}\"",
            WORDS,
            "got [REDACTED:fetched]\nsize 16",
        ),
        ("op read a | cut -d' ' -f2 | head -c 7", "marmala", ""),
        ("op read a | base64", "d2FscnVz", ""),
        ("op read a | jq -R .", WORDS, ""),
        ("set -x; T=$(op read a)", WORDS, ""),
    ] {
        assert_hidden(&world, script, secret, &[kept]);
    }
}

#[test]
fn another_program_gets_the_real_value_and_its_answer_shows() {
    let check = format!("#!/bin/sh\n[ \"$(cat)\" = '{WORDS}' ] && echo Login Succeeded\n");
    let world = with_program(World::new().with_own_programs(), "op", WORDS)
        .file("../bin/docker", &check)
        .file("login.sh", &check);

    for script in [
        "op read a | docker login --password-stdin",
        "op read a | ./login.sh",
    ] {
        assert_shown(&world, script, "Login Succeeded");
        assert_eq!(world.run(script).ok(), "Login Succeeded\n");
    }
}

#[test]
fn a_file_that_one_call_fetches_into_is_masked_in_the_next() {
    let world = with_program(World::new().with_own_programs(), "op", WORDS);
    world.shell("op read a > ../unseen").ok();
    world
        .hushgate(&["hook", "claude", "shell", "op read a > ../seen"])
        .ok();

    assert_hidden(&world, "cat ../seen", WORDS, &[]);
    assert_shown(&world, "cat ../unseen", WORDS);
}
