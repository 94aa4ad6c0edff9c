//! `import` and `export`.

use serde_json::json;

use super::{AWKWARD, set, stored};
use crate::world::{SECRET, World, assert_has};

#[test]
fn an_env_file_imports_as_run_reads_it_and_replaces_only_with_consent() {
    let world = World::new().file(
        ".env",
        "\u{feff}# note\r\nexport A='x y' # c\r\nB=\"${A}\\n2\"\r\n",
    );
    set(&world, "A", "old", "--scope ~/p");
    let import = ["secret", "import", ".env", "--scope", "~/p"];
    assert_has(
        &world.hushgate(&import).failed(2),
        &["A in ~/p has another value", "--yes"],
    );
    world.hushgate(&[&import[..], &["--yes"]].concat()).ok();
    let imported = "[~/p]\nA=x y\nB<<END\nx y\n2\nEND\n";
    assert_eq!(stored(&world, ""), imported);
    for (broken, reason) in [
        ("C=1\nD='open", "line 2"),
        ("C=1\na.b=2", "a.b"),
        ("{\"C\": 1}", "not sandbar's"),
        ("", "no secrets"),
    ] {
        world.write("broken", broken);
        assert_has(
            &world.hushgate(&["secret", "import", "broken"]).failed(1),
            &["broken", reason],
        );
    }
    assert_eq!(stored(&world, ""), imported);
}

#[test]
fn each_version_of_sandbars_file_imports_and_guests_of_one_name_stay_apart() {
    let world = World::new();
    let import = |file: serde_json::Value| {
        world.write("secrets.json", file.to_string());
        world.hushgate(&["secret", "import", "secrets.json"])
    };
    import(json!({"vms": {"one": {"A": "it's"}}})).ok();
    import(json!({"version": 2, "vms": {"two": {"": {"A": "2"}, "x/y": {"B": ""}}}})).ok();
    let vms = |value: &str| json!({"vm": {"": {"A": value}}});
    let remote =
        json!({"provider": "lima-remote", "remote_target": "dev@box:22", "vms": vms("remote")});
    import(json!({"version": 3, "scopes": [{"provider": "lima", "vms": vms("local")}, remote]}))
        .ok();
    let guests = ["one", "two", "vm@local", "vm@dev@box:22"]
        .map(|guest| stored(&world, &format!("--guest {guest}")));
    assert_eq!(
        guests,
        ["A=it's\n", "A=2\n\n[x/y]\nB=\n", "A=local\n", "A=remote\n"]
    );
    assert_has(
        &world
            .hushgate(&["secret", "list", "--guest", "vm"])
            .failed(2),
        &["vm@dev@box:22, vm@local"],
    );
    assert_has(&import(json!({"version": 4})).failed(1), &["newer"]);
    assert_has(
        &import(json!({"version": 2, "vms": {"x": {"../up": {"A": "1"}}}})).failed(1),
        &["in the VM x"],
    );
}

#[test]
fn exports_carry_everything_to_another_machine() {
    let world = World::new();
    set(&world, "API_TOKEN", SECRET, "--host own.test");
    set(
        &world,
        "ODD",
        &format!("{AWKWARD}\r\nend"),
        "--scope ~/work",
    );
    set(&world, "QUOTED", "'x'", "");
    assert_has(
        &world.hushgate(&["secret", "export", "--plain"]).failed(2),
        &["--yes"],
    );
    world
        .hushgate(&["secret", "export", "plain", "--plain", "--yes"])
        .ok();
    set(&world, "GUESTS", "1", "--guest vm");
    world
        .pipe(&["secret", "export", "backup"], "long phrase\n")
        .ok();
    assert_eq!(
        world
            .shell(&format!("stat -c %a backup plain; grep -l {SECRET} *"))
            .out,
        "600\n600\nplain\n"
    );
    assert_has(
        &world
            .pipe(&["secret", "export", "plain"], "long phrase")
            .failed(1),
        &["exists already"],
    );
    for name in ["plain", "backup"] {
        let other = World::new().file("file", std::fs::read(world.path(name)).unwrap());
        assert!(
            name == "plain"
                || other
                    .pipe(&["secret", "import", "file"], "no")
                    .failed(1)
                    .contains("wrong key")
        );
        other
            .pipe(&["secret", "import", "file"], "long phrase")
            .ok();
        assert_eq!(stored(&other, ""), stored(&world, ""));
        let listed = |world: &World| world.hushgate(&["secret", "list", "--json"]).ok();
        assert_eq!(
            listed(&other) == listed(&world),
            name == "backup",
            "only a backup has hosts and guests"
        );
    }
}

#[test]
fn lines_in_doubt_and_other_hosts_need_consent_and_a_guests_export_stays_a_guests() {
    let world = World::new().file("doubt", "A=1\nrest-of-a\nB=${UNSET}\n");
    assert_has(
        &world.hushgate(&["secret", "import", "doubt"]).failed(2),
        &["line 2", "line 3", "--yes"],
    );
    set(&world, "A", "1", "--guest vm --host one.test");
    world
        .pipe(&["secret", "export", "backup"], "long phrase")
        .ok();
    world
        .hushgate(&[
            "secret", "export", "plain", "--plain", "--yes", "--guest", "vm",
        ])
        .ok();
    set(&world, "A", "1", "--guest vm --host two.test");
    assert_has(
        &world
            .pipe(&["secret", "import", "backup"], "long phrase")
            .failed(2),
        &["other hosts"],
    );
    let other = World::new().file("plain", world.read("plain"));
    other.hushgate(&["secret", "import", "plain"]).ok();
    assert_eq!(stored(&other, "--guest vm"), "A=1\n");
}

#[test]
fn a_value_in_the_wrong_place_is_not_repeated_and_an_odd_one_is_masked() {
    let world = World::new();
    for call in [
        ["set", "K", &format!("-----{SECRET}")],
        ["rm", "K", SECRET],
        ["set", "K", "--scope="],
    ] {
        assert!(
            !world
                .hushgate(&[&["secret"], &call[..]].concat())
                .failed(2)
                .contains(SECRET)
        );
    }
    for value in ["$UMMER2024", "https://example.test/door"] {
        set(&world, "PASSWORD", value, "");
        world.assert_masks("is <>.", value, "[REDACTED:PASSWORD]");
    }
}
