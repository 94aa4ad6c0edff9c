//! Tests the rulebook as its callers use it: over files that an agent edits between two runs.

use super::*;
use crate::testing::{Scratch, made_up};

const USER_CONFIG: &str = "~/.config/hushgate/config.toml";
const TWO_NAMES: &str = "[keys.A_TOKEN]\nhosts = ['a.test']\n[keys.B_TOKEN]\nhosts = ['b.test']\n";

/// Writes `.env`, with a made-up value in the place of `VALUE`, and opens the rulebook.
fn open_with(scratch: &Scratch, env_file: &str) -> Rulebook {
    scratch.write(".env", &env_file.replace("VALUE", &made_up("value")));
    Rulebook::open(&scratch.load()).unwrap()
}

/// Returns the hosts of the key `name`, with spaces between them, or `unbound`.
fn hosts(rulebook: &Rulebook, name: &str) -> String {
    let Some(hosts) = rulebook.of_name(name)[0].hosts() else {
        return "unbound".to_owned();
    };
    Vec::from_iter(hosts.iter().map(ToString::to_string)).join(" ")
}

/// Makes a project in which the value has been seen as `A_TOKEN`.
fn after_first_sight() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(USER_CONFIG, TWO_NAMES);
    assert_eq!(
        hosts(&open_with(&scratch, "A_TOKEN=VALUE\n"), "A_TOKEN"),
        "a.test"
    );
    scratch
}

#[test]
fn a_renamed_value_keeps_its_hosts_and_gains_none() {
    let scratch = after_first_sight();

    for name in ["B_TOKEN", "GITHUB_TOKEN", "UNKNOWN_TOKEN"] {
        let rulebook = open_with(&scratch, &format!("{name}=VALUE\n"));
        assert_eq!(hosts(&rulebook, name), "a.test", "{name}");
    }
}

#[test]
fn a_value_inside_a_longer_one_gains_no_host_from_that_ones_name() {
    let scratch = after_first_sight();

    let unrelated = open_with(&scratch, &format!("B_TOKEN={}\n", made_up("other")));
    assert_eq!(hosts(&unrelated, "B_TOKEN"), "b.test");

    let wrapped = open_with(&scratch, "B_TOKEN=xVALUEy\n");
    assert_eq!(hosts(&wrapped, "B_TOKEN"), "");
}

#[test]
fn a_value_in_the_middle_of_a_long_text_is_found() {
    let rulebook = open_with(&after_first_sight(), "A_TOKEN=VALUE\n");
    let padding = "-".repeat(1000);
    let text = format!("{padding}{}{padding}", made_up("value"));

    assert!(rulebook.of_value("", text.as_bytes()).hosts().is_some());
    assert!(rulebook.of_value("", padding.as_bytes()).hosts().is_none());
}

#[test]
fn a_reference_gives_a_value_no_host_even_at_first_sight() {
    let scratch = Scratch::new();
    scratch.write(USER_CONFIG, TWO_NAMES);

    let rulebook = open_with(&scratch, "A_TOKEN=VALUE\nB_TOKEN=${A_TOKEN}\n");

    assert_eq!(hosts(&rulebook, "B_TOKEN"), "a.test");
}

#[test]
fn a_secret_under_a_name_that_is_declared_public_stays_secret() {
    let scratch = after_first_sight();
    scratch.write(
        USER_CONFIG,
        &format!("{TWO_NAMES}[keys.PUBLIC]\nsecret = false\n"),
    );
    let rulebook = open_with(&scratch, "PUBLIC=VALUE\nPORT=80\n");
    let inventory = scratch.load();

    assert!(rulebook.is_secret(&inventory.keys[0]));
    assert_eq!(rulebook.first_names(&inventory.keys[0]), ["A_TOKEN"].into());
    assert!(!rulebook.is_secret(&inventory.keys[1]));
}

#[test]
fn the_organisations_limit_on_an_earlier_name_holds() {
    let scratch = after_first_sight();
    let mut rulebook = open_with(&scratch, "B_TOKEN=VALUE\n");
    rulebook
        .allow("B_TOKEN", &["b.test".parse().unwrap()])
        .unwrap();
    assert_eq!(hosts(&rulebook, "B_TOKEN"), "a.test b.test");

    scratch.write("~/policy.toml", "[keys.A_TOKEN]\nhosts = ['a.test']\n");
    assert!(rulebook.refresh());

    assert_eq!(hosts(&rulebook, "B_TOKEN"), "a.test");
}

#[test]
fn withdrawing_a_host_takes_it_from_the_name_that_gave_it() {
    let scratch = after_first_sight();
    let mut rulebook = open_with(&scratch, "B_TOKEN=VALUE\n");

    rulebook
        .withdraw("B_TOKEN", &["a.test".parse().unwrap()])
        .unwrap();

    assert_eq!(
        hosts(&open_with(&scratch, "A_TOKEN=VALUE\n"), "A_TOKEN"),
        ""
    );
}

#[test]
fn a_url_that_is_pointed_elsewhere_keeps_its_host_until_a_person_agrees() {
    let scratch = Scratch::new();
    let first = hosts(&open_with(&scratch, "API=https://me:VALUE@a.test\n"), "API");
    assert!(first.starts_with("a.test"));

    let mut rulebook = open_with(&scratch, "API=https://me:VALUE@b.test\n");
    let moved_to = "b.test".parse().unwrap();
    assert_eq!(hosts(&rulebook, "API"), first);
    assert!(rulebook.has_moved("API", &moved_to));

    rulebook.allow_move("API", &moved_to).unwrap();
    assert!(hosts(&rulebook, "API").contains("b.test"));
    assert!(!rulebook.has_moved("API", &moved_to));
}

#[test]
fn an_inferred_host_does_not_widen_configured_ones() {
    let scratch = Scratch::new();
    scratch.write(USER_CONFIG, TWO_NAMES);

    let rulebook = open_with(&scratch, "A_TOKEN=VALUE\nAPI=https://me:VALUE@c.test\n");

    assert_eq!(hosts(&rulebook, "API"), "a.test");
}

#[test]
fn no_value_goes_anywhere_while_the_config_is_broken() {
    let scratch = after_first_sight();
    let mut rulebook = open_with(&scratch, "A_TOKEN=VALUE\n");

    scratch.write(USER_CONFIG, "not TOML");
    rulebook.refresh();
    assert_eq!(hosts(&rulebook, "A_TOKEN"), "");

    scratch.write(USER_CONFIG, TWO_NAMES);
    rulebook.refresh();
    assert_eq!(hosts(&rulebook, "A_TOKEN"), "a.test");
}

#[test]
fn a_hook_saves_names_but_no_value_even_as_a_name() {
    let scratch = Scratch::new();
    let value = made_up("value");
    scratch.write(
        ".env",
        &format!("A_TOKEN={value}\n{value}={}\n", made_up("other")),
    );

    remember(&scratch.load());

    let saved = std::fs::read_to_string(ledger::values_path(&scratch.context).unwrap()).unwrap();
    assert!(saved.contains("A_TOKEN") && !saved.contains(&value));
}
