//! `hushgate recover`.

use serde_json::{Value, json};

use super::{files_holding, rsa_key, shield};
use crate::world::{SECRET, World, assert_has, made_up};

fn original() -> String {
    format!(
        "PORT=1\r\nexport API_TOKEN={SECRET} # note\r\nURL='postgres://app:{}@db.test/one'\r\n",
        made_up("url", 20)
    )
}

fn project() -> World {
    World::new().file(".env", original())
}

/// Returns each row's key, file, state and action.
fn listing(world: &World) -> Vec<String> {
    let json: Value = serde_json::from_str(&world.hushgate(&["recover", "--json"]).ok()).unwrap();
    let describe = |row: &Value| {
        ["key", "file", "state", "action"]
            .map(|field| row[field].as_str().unwrap())
            .join(" ")
    };
    json["values"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

#[test]
fn a_file_with_real_values_beside_hidden_ones_comes_back_as_it_was() {
    let text = format!(
        "DB_HOST=localhost\nDB_PASSWORD={}\nAPI_TOKEN={SECRET}\nURL=mysql://a:{}@localhost/x\n",
        made_up("local", 20),
        made_up("url", 20)
    );
    let world = World::new().file(".env", &text);

    for _ in 0..2 {
        shield(&world, "rm .env").ok();
        world.hushgate(&["recover", "--yes"]).ok();

        assert_eq!(world.read(".env"), text);
        assert_eq!(listing(&world), [""; 0]);
    }
}

#[test]
fn it_lists_what_left_and_puts_files_back_as_they_were() {
    let world = project();
    let key = rsa_key(&world);
    let wide = Vec::from_iter(
        format!("\u{feff}KEY={}\n", made_up("wide", 20))
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    let local = format!("DB_HOST=localhost\nDB_PASSWORD={}\n", made_up("local", 20));
    let world = world
        .file("deep/er/.env", &wide)
        .file("tls/site.pem", &key)
        .file(".env.local", &local);
    shield(
        &world,
        "mkdir api; cp .env api; rm -r .env .env.local deep tls",
    )
    .ok();
    assert_eq!(
        listing(&world),
        [
            "API_TOKEN .env missing put back",
            "URL .env missing put back",
            "DB_PASSWORD .env.local missing put back",
            "API_TOKEN api/.env stand-in name the file",
            "URL api/.env stand-in name the file",
            "KEY deep/er/.env missing put back",
            "site.pem tls/site.pem missing put back",
        ]
    );
    let unasked = world.hushgate(&["recover"]);
    assert!(
        unasked.err.contains("--yes")
            && !unasked.ok().contains(SECRET)
            && !world.path(".env").exists()
    );

    world.hushgate(&["recover", "--yes"]).ok();
    assert_eq!(
        [
            world.read(".env"),
            world.read("tls/site.pem"),
            world.read(".env.local")
        ],
        [original(), key, local]
    );
    assert_eq!(std::fs::read(world.path("deep/er/.env")).unwrap(), wide);
    assert_eq!(files_holding(&world, SECRET), [".env"]);
}

#[test]
fn a_value_goes_where_a_person_says_but_never_beside_another_host() {
    let world = project();
    shield(
        &world,
        "mkdir api; sed 's/API_TOKEN/SHOP_TOKEN/; s/db.test/other.test/' .env > api/.env; rm .env",
    )
    .ok();
    let moved = world.hushgate(&["recover", "--to", "api/.env", "--yes"]);
    assert!(
        moved.code == Some(1) && moved.out.contains("beside another host"),
        "{moved:?}"
    );
    assert_has(
        &world.read("api/.env"),
        &[&format!("SHOP_TOKEN={SECRET}"), "app:HUSHFAKE"],
    );
    assert_eq!(
        listing(&world),
        [
            "URL .env missing put back",
            "URL api/.env stand-in name the file"
        ]
    );

    world
        .hushgate(&["recover", "URL", "--to", ".env.local", "--yes"])
        .ok();
    assert_eq!(
        world.read(".env.local").trim(),
        original().lines().last().unwrap()
    );
    assert_has(
        &world.hushgate(&["recover", "--to", "notes.txt"]).failed(2),
        &["env file"],
    );

    for (host, password) in [
        ("DB_HOST", "DB_PASSWORD"),
        ("EMAIL_HOST", "EMAIL_HOST_PASSWORD"),
    ] {
        let world = World::new().file(".env", format!("{host}=own.test\n{password}={SECRET}\n"));
        shield(&world, &format!("echo {host}=other.test > .env")).ok();
        assert_eq!(world.hushgate(&["recover", "--yes"]).code, Some(1));
        assert_eq!(world.read(".env"), format!("{host}=other.test\n"));
    }
}

#[test]
fn it_overwrites_no_real_value_and_brings_back_none_that_a_person_removed() {
    let world = World::with_secret();
    let rotated = format!("API_TOKEN={}\n", made_up("rotated", 20));
    shield(&world, "rm .env").ok();
    world.write(".env", &rotated);
    world.hushgate(&["recover", "--yes"]).ok();
    assert_eq!(
        (world.read(".env"), listing(&world)),
        (
            rotated.clone(),
            vec!["API_TOKEN .env missing none".to_owned()]
        )
    );
    assert!(!world.hushgate(&["keys"]).err.contains("recover"));
    world.hushgate(&["recover", "API_TOKEN", "--yes"]).ok();
    assert_eq!(
        world.read(".env"),
        format!("{rotated}# API_TOKEN={SECRET}\n")
    );

    for (written, expected) in [
        ("dev", format!("dev\n# API_TOKEN={SECRET}")),
        ("your-token-here", SECRET.to_owned()),
    ] {
        let world = World::with_secret();
        shield(&world, &format!("echo API_TOKEN={written} > .env")).ok();
        world.hushgate(&["recover", "--yes"]).ok();
        assert_eq!(world.read(".env"), format!("API_TOKEN={expected}\n"));
    }

    let world = World::with_secret();
    shield(&world, "cat .env").ok();
    world.write(".env", "PORT=1\n");
    assert_has(
        &world.hushgate(&["recover", "--yes"]).err,
        &["No value is missing"],
    );
    assert_eq!(world.read(".env"), "PORT=1\n");
}

#[test]
fn it_follows_no_link() {
    let world = World::new().file("app/.env", original());
    shield(
        &world,
        "mkdir public; cp app/.env public; rm -r app; ln -s public app",
    )
    .ok();
    let ran = world.hushgate(&["recover", "--yes"]);
    assert!(
        ran.code == Some(1) && ran.out.contains("is a link"),
        "{ran:?}"
    );
    world
        .shell("rm app; mkdir app; ln -s ../public/.env app/.env")
        .ok();
    assert_eq!(world.hushgate(&["recover", "--yes"]).code, Some(1));
    shield(&world, "true").ok();
    assert_eq!(files_holding(&world, SECRET), [""; 0]);
}

#[test]
fn a_sealed_file_stays_sealed() {
    let world = project();
    shield(&world, "true").ok();
    world.hushgate(&["seal"]).ok();
    let sealed = world.read(".env");
    shield(&world, "true").ok();
    assert_eq!(listing(&world), [""; 0]);
    world.shell(
        "hushgate recover --yes; hushgate recover --to .env --yes; hushgate shield --pass API_TOKEN -- sed -i 1d .env",
    );
    assert_eq!(world.read(".env"), sealed[8..]);

    assert_has(
        &shield(&world, "sed -i s,/one,/one?host=other.test, .env; rm .env").err,
        &["refused", "these values left"],
    );
    world.hushgate(&["recover", "--yes"]).ok();
    assert_eq!(world.read(".env"), sealed[8..]);

    shield(&world, "cp .env saved").ok();
    world
        .shell("hushgate unseal --yes; mv saved .env; hushgate recover --yes")
        .ok();
    assert_eq!(world.read(".env"), original()[8..]);
}

#[test]
fn values_are_kept_until_a_person_drops_them() {
    let world = project();
    shield(&world, "cp .env saved; rm .env").ok();
    assert_has(
        &shield(&world, "hushgate recover --yes").failed(1),
        &["run it outside"],
    );
    assert_eq!(world.hushgate(&["recover", "--forget"]).code, Some(2));
    world
        .hushgate(&["recover", "--forget", "URL", "--yes"])
        .ok();
    assert_eq!(
        listing(&world),
        ["API_TOKEN .env missing put back", "URL .env stand-in none"]
    );
    world.hushgate(&["recover", "--forget", "--yes"]).ok();
    shield(&world, "mv saved .env").ok();
    assert_eq!(
        listing(&world),
        ["API_TOKEN .env stand-in none", "URL .env stand-in none"]
    );

    world.write(".env", original());
    shield(&world, "rm .env").ok();
    world
        .shell("cd; hushgate recover --forget --all --yes")
        .ok();
    assert_eq!(
        world
            .hushgate(&["recover", "--json"])
            .ok()
            .parse::<Value>()
            .unwrap(),
        json!({"values": []})
    );
}

#[test]
fn a_kept_file_of_format_1_opens() {
    let world = World::new().file("~/.config/hushgate/keys/kept", "0".repeat(64));
    // The file is named after the path of its source, which was /run/project/.env.
    let name = &hushgate_inventory::files::digest(b"/run/project/.env")[..32];
    world.write(
        &format!("~/.local/share/hushgate/kept/{name}"),
        include_bytes!("../../fixtures/kept-v1"),
    );
    let shown = world
        .shell("mkdir -p /run/project/.git; cd /run/project; hushgate recover --yes >&2; cat .env")
        .ok();
    assert_eq!(shown, format!("PORT=1\nAPI_TOKEN={SECRET}\n"));
}

#[test]
fn a_kept_text_file_of_format_1_opens() {
    let world = World::new().file("~/.config/hushgate/keys/kept", "0".repeat(64));
    let name = &hushgate_inventory::files::digest(b"/run/notes/notes.txt")[..32];
    world.write(
        &format!("~/.local/share/hushgate/kept/{name}"),
        include_bytes!("../../fixtures/kept-v1-text"),
    );
    let shown = world
        .shell("mkdir -p /run/notes/.git; cd /run/notes; hushgate recover --yes >&2; cat notes.txt")
        .ok();

    // The second value was found in a later run than the first.
    let [first, second] = ["first", "second"].map(|seed| made_up(seed, 20));
    assert_eq!(
        shown,
        format!("Notes\napi_token = {first}\napi_token = {second}\n")
    );
}

#[test]
fn files_that_the_first_release_sealed_resolve_and_unseal() {
    let sealed = include_str!("../../fixtures/sealed-v1/env");
    let world = World::new()
        .file(".env", sealed)
        .file(
            "~/.local/share/hushgate/secrets.store",
            include_bytes!("../../fixtures/sealed-v1/secrets.store"),
        )
        .file("~/.config/hushgate/keys/stand-ins", "0".repeat(64));
    world.pipe(&["secret", "unlock"], "fixture").ok();
    assert_has(
        &world.hushgate(&["env"]).ok(),
        &[SECRET, "app:Kq81zLm4x@db.test"],
    );
    assert_eq!(
        shield(&world, "cat .env; sed -i s/PORT=1/PORT=2/ .env").ok(),
        sealed
    );
    world.hushgate(&["unseal", "--yes"]).ok();
    let expected = format!(
        "PORT=2\nAPI_TOKEN={SECRET}\nURL=postgres://app:Kq81zLm4x@db.test/one\nDB_PASSWORD=postgres\n"
    );
    assert_eq!(world.read(".env"), expected);
}

#[test]
fn a_loss_is_reported_however_it_comes_about() {
    let rotated = format!("API_TOKEN={}\n", made_up("rotated", 20));
    let world = World::with_secret();
    shield(&world, "cp .env stale").ok();
    world.write(".env", &rotated);
    assert_has(
        &shield(&world, "cp stale /tmp/new; mv /tmp/new .env").err,
        &["these values left .env: API_TOKEN"],
    );
    world.hushgate(&["recover", "--yes"]).ok();
    assert_eq!(
        world.read(".env"),
        format!("API_TOKEN={SECRET}\n# {rotated}")
    );

    let world = World::with_secret();
    let replaced = shield(
        &world,
        "sed -i /API_TOKEN/d .env; echo API_TOKEN=test12345abc >> .env",
    );
    assert_has(&replaced.err, &["these values left .env: API_TOKEN"]);
    assert_eq!(
        shield(&world, "true").err.matches("recover`").count(),
        1,
        "a later run tells of it once"
    );

    let world = World::with_secret().file(".env.production", format!("API_TOKEN={SECRET}\n"));
    assert_has(
        &shield(&world, "rm .env").err,
        &["these values left .env: API_TOKEN"],
    );
}

#[test]
fn a_file_that_was_cut_inside_a_stand_in_gets_its_lines_back() {
    let world = project();
    shield(&world, "truncate -s 37 .env").ok();
    world.hushgate(&["recover", "--yes"]).ok();
    assert_eq!(world.read(".env"), original().replace(" # note", ""));
}

#[test]
fn the_values_of_a_project_that_was_renamed_can_be_had_by_name() {
    let world = World::with_secret();
    shield(&world, "rm .env").ok();
    let ran = world.shell(
        "cd ..; mv project new; cd new; hushgate recover; hushgate recover API_TOKEN --to .env --yes >&2; cat .env",
    );
    assert_has(&ran.err, &["project/.env are kept"]);
    assert_eq!(ran.ok(), format!("API_TOKEN={SECRET}\n"));
}
