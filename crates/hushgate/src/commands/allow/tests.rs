//! Tests of what `allow` writes into a made-up home, and of what it refuses.

use super::*;
use crate::console::is_wrong_call;
use crate::scratch::{Scratch, made_up_value};

const CONFIG: &str = ".config/hushgate/config.toml";
const KEY: &str = "SHOP_TOKEN";

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("project/.env", &format!("{KEY}={}\n", made_up_value()));
    scratch.write(CONFIG, "# A comment of the user's.\n");
    scratch
}

fn adding(key: &str, hosts: &[&str]) -> Arguments {
    Arguments {
        key: key.to_owned(),
        hosts: hosts.iter().map(ToString::to_string).collect(),
        remove: false,
        yes: true,
    }
}

fn removing(key: &str, hosts: &[&str]) -> Arguments {
    Arguments {
        remove: true,
        yes: false,
        ..adding(key, hosts)
    }
}

/// Returns the hosts that the config has for the key, or `None` if it has no rule.
fn configured(scratch: &Scratch) -> Option<String> {
    let inventory = Inventory::load(scratch.context(), Injection::None).unwrap();
    Some(HostRule::list(&inventory.policy().hosts(KEY)?))
}

#[test]
fn a_host_is_added_after_the_others_and_the_users_comment_stays() {
    let scratch = project();

    allow(&adding(KEY, &["b.example.com"]), scratch.context()).unwrap();
    allow(&adding(KEY, &["a.example.com"]), scratch.context()).unwrap();

    let hosts = configured(&scratch).unwrap();
    assert_eq!(hosts, "b.example.com, a.example.com");
    assert!(scratch.read(CONFIG).contains("# A comment of the user's."));
}

#[test]
fn a_host_that_is_covered_changes_nothing() {
    let scratch = project();
    allow(&adding(KEY, &["*.example.com"]), scratch.context()).unwrap();
    let before = scratch.read(CONFIG);

    allow(&adding(KEY, &["a.example.com"]), scratch.context()).unwrap();

    assert_eq!(scratch.read(CONFIG), before);
}

#[test]
fn removing_the_last_host_leaves_a_rule_that_allows_none() {
    let scratch = project();
    allow(&adding(KEY, &["a.example.com"]), scratch.context()).unwrap();

    allow(&removing(KEY, &["a.example.com"]), scratch.context()).unwrap();

    assert_eq!(configured(&scratch).unwrap(), "");
    assert!(reload_hosts(&scratch.context(), KEY).unwrap().is_empty());
}

#[test]
fn removing_a_host_that_a_wider_rule_allows_is_a_failure() {
    let scratch = project();
    let both = adding(KEY, &["a.example.com", "*.example.com"]);
    allow(&both, scratch.context()).unwrap();

    let listed = allow(&removing(KEY, &["a.example.com"]), scratch.context());
    let unlisted = allow(&removing(KEY, &["b.example.com"]), scratch.context());

    assert!(listed.unwrap_err().to_string().contains("still allowed"));
    assert!(unlisted.unwrap_err().to_string().contains("not one of"));
    assert_eq!(configured(&scratch).unwrap(), "*.example.com");
}

#[test]
fn the_organisations_hosts_cannot_be_widened() {
    let scratch = project();
    allow(&adding(KEY, &["a.example.com"]), scratch.context()).unwrap();
    scratch.write("etc/policy.toml", &scratch.read(CONFIG));
    scratch.write(CONFIG, "");

    let error = allow(&adding(KEY, &["b.example.com"]), scratch.context()).unwrap_err();

    assert!(error.to_string().contains("the organisation's policy"));
    assert_eq!(scratch.read(CONFIG), "");
}

#[test]
fn a_value_among_the_arguments_is_neither_saved_nor_repeated() {
    let scratch = project();
    let value = made_up_value();
    let mistakes = [
        adding(&value, &["a.example.com"]),
        adding(&format!("{KEY}=unknown"), &["a.example.com"]),
        adding(KEY, &[&value]),
    ];
    for arguments in mistakes {
        let error = allow(&arguments, scratch.context()).unwrap_err();

        assert!(is_wrong_call(&error));
        assert!(!error.to_string().contains(&value));
    }
    assert_eq!(scratch.read(CONFIG), "# A comment of the user's.\n");
}
