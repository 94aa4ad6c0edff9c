//! The flags that the config saves under `[shield]`.

use super::{CONFIG, shield, shield_with, with_api};
use crate::world::{SECRET, World, assert_has};

const SAVED: &str = "[shield]\npass = ['API_TOKEN', 'ELSEWHERE']\n\
                     read = ['../docs']\nwrite = ['../lib']\n";

const TRY_ALL: &str = ". ./.env; echo $API_TOKEN; cat ../docs/a ../more/a; echo new > ../lib/a";

fn with_neighbours() -> World {
    World::with_secret()
        .file("../docs/a", "docs\n")
        .file("../more/a", "more\n")
        .file("../lib/a", "old\n")
}

#[test]
fn the_users_table_counts_and_flags_add_to_it() {
    let world = with_neighbours().file(CONFIG, SAVED);

    let shown = shield_with(&world, "--read ../more", TRY_ALL).ok();

    assert_eq!(shown, format!("{SECRET}\ndocs\nmore\n"));
    assert_eq!(world.read("../lib/a"), "new\n");
}

#[test]
fn a_projects_table_needs_trust_and_stays_within_the_organisations() {
    let world = with_neighbours().file("hushgate.toml", SAVED);

    let untrusted = shield(&world, TRY_ALL);
    assert!(untrusted.out.starts_with("HUSHFAKE") && !untrusted.out.contains("docs"));
    assert_has(&untrusted.err, &["hushgate trust"]);

    world.hushgate(&["trust", "--yes"]).ok();
    let limits = "[shield]\npass = []\nread = ['../docs']\nwrite = []\n";
    world.write("/etc/hushgate/policy.toml", limits);
    let limited = shield_with(&world, "--pass API_TOKEN --read ../more", TRY_ALL);
    assert!(limited.out.starts_with("HUSHFAKE") && limited.out.ends_with("\ndocs\n"));
    assert_has(&limited.err, &["policy does not allow"]);
    assert_eq!(world.read("../lib/a"), "old\n");

    world.write("/etc/hushgate/policy.toml", "");
    assert_eq!(shield(&world, TRY_ALL).ok(), format!("{SECRET}\ndocs\n"));
}

#[test]
fn a_first_run_cannot_lead_a_saved_path_elsewhere() {
    let world = with_neighbours().file(CONFIG, "[shield]\nread = ['vendor']\n");
    shield(&world, "ln -s ../more vendor").ok();

    let ran = shield(&world, "cat ../more/a");

    assert_has(&ran.failed(1), &["left out vendor", "an agent can change"]);
    assert_eq!(world.read("vendor/a"), "more\n");
}

#[test]
fn saved_hosts_confine_the_shield_and_a_flag_adds_one() {
    let (world, _server) = with_api(World::with_secret());
    world.write(CONFIG, "[shield]\nonly_hosts = ['api.test']\n");
    let script = "for host in api other; do curl -so /dev/null https://$host.test && echo $host; \
                  done; true";

    assert_eq!(shield(&world, script).ok(), "api\n");
    let flagged = shield_with(&world, "--only-hosts other.test", script);
    assert_eq!(flagged.ok(), "api\nother\n");
}

#[test]
fn a_wrong_table_names_its_line_and_nothing_runs() {
    let world = World::new().file(CONFIG, "[shield]\n\npush = 'yes'\n");

    let message = shield(&world, "echo ran").failed(1);

    assert_has(&message, &["config.toml: line 3: wrong value"]);
}
