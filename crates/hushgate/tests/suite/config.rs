//! The three config layers, and `trust`.

use crate::world::{MARKER, SECRET, World, assert_has};

const USER: &str = "~/.config/hushgate/config.toml";
const POLICY: &str = "/etc/hushgate/policy.toml";
const LOOSE: &str = "[keys.API_TOKEN]\nsecret = false\n";

fn shown(world: &World) -> String {
    world.pipe(&["redact"], SECRET).ok()
}

#[test]
fn a_project_can_loosen_only_while_its_content_is_trusted() {
    let world = World::with_secret().file("hushgate.toml", LOOSE);
    assert_has(&world.pipe(&["redact"], "").err, &["hushgate trust"]);
    assert_eq!(world.hushgate(&["trust"]).code, Some(2));
    assert_eq!(shown(&world), MARKER);
    assert_has(
        &world.hushgate(&["trust", "--yes"]).ok(),
        &["API_TOKEN is NOT masked"],
    );
    assert_eq!(shown(&world), SECRET);
    world.write("hushgate.toml", format!("on_error = 'pass'\n{LOOSE}"));
    assert_eq!(shown(&world), MARKER);
}

#[test]
fn an_untrusted_project_adds_only_its_own_files_and_secrets() {
    let world = World::new()
        .file(".env", "SITE=production\n")
        .file("config/master.key", "fakeKey81Lm42\n")
        .file("~/far", "fakeFar3Xk81\n");
    world.write(
        "hushgate.toml",
        "\u{feff}files = ['config/master.key', '~/far']\r\n[keys.SITE]\r\nsecret = true\r\n",
    );
    assert_eq!(
        world.mask("fakeKey81Lm42 fakeFar3Xk81 production"),
        "[REDACTED:master.key] fakeFar3Xk81 [REDACTED:SITE]"
    );
}

#[test]
fn nothing_loosens_the_organisations_policy() {
    let world = World::with_secret().file(USER, format!("on_error = 'pass'\n{LOOSE}"));
    assert_eq!(shown(&world), SECRET);
    world.write(
        POLICY,
        "on_error = 'withhold'\n[keys.API_TOKEN]\nsecret = true\n",
    );
    assert_eq!(shown(&world), MARKER);
    world.write("hushgate.toml", "broken");
    assert_has(&world.after_bash("true", SECRET), &["withheld"]);
}

#[test]
fn on_error_pass_opts_out_of_withholding() {
    let world = World::with_secret().file("hushgate.toml", "on_error = 'pass'\nfakeZq81 = 1");
    let message = world.pipe(&["redact"], SECRET).failed(1);
    assert!(
        message.contains("hushgate.toml: line 2: unknown key") && !message.contains("Zq81"),
        "{message}"
    );
    world.write(USER, "on_error = 'pass'");
    assert_eq!(
        [shown(&world), world.after_bash("true", SECRET)],
        [SECRET; 2]
    );
    assert_eq!(
        world
            .hushgate(&["hook", "claude", "shell", "cut -d= -f2 .env"])
            .ok()
            .trim(),
        SECRET
    );
}

#[test]
fn the_first_trust_format_still_opens_and_a_newer_one_is_left_alone() {
    const RECORD: &str = "~/.local/share/hushgate/trusted.json";
    let world = World::with_secret().file("hushgate.toml", LOOSE);
    let fixture = include_str!("../fixtures/trusted-v1.json")
        .replace("/home/dev/project", world.project.to_str().unwrap());
    world.write(RECORD, &fixture);
    assert_eq!(shown(&world), SECRET);
    let newer = fixture.replace("\"version\": 1", "\"version\": 99");
    world.write(RECORD, &newer);
    assert_has(
        &world.hushgate(&["trust", "--yes"]).failed(1),
        &["newer hushgate"],
    );
    assert_eq!(world.read(RECORD), newer);
}
