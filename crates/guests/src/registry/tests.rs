//! Tests the registry's file, and how guests and profiles are named.

use super::*;
use crate::testing::{contents, guest};

const REMOTE: &str = "me@a.test:22";

const FORMAT_1: &str = r#"{
  "version": 1,
  "profiles": [
    {
      "name": "big",
      "connection": "me@a.test:22",
      "destination": "me@a.test",
      "port": null,
      "identity": null,
      "lima_home": null
    }
  ],
  "guests": [
    {
      "name": "vm",
      "connection": "me@a.test:22",
      "machine": {
        "lima": "vm"
      },
      "recipe": {
        "template": null,
        "cpus": 2,
        "memory": null,
        "disk": null
      },
      "repository": {
        "url": "https://github.com/a/b",
        "checkout": "github.com/a/b",
        "forge": "github"
      },
      "applied": ""
    }
  ]
}"#;

/// Returns a registry with the profile `big`, and the guest `vm` on it.
fn registry() -> Registry {
    Registry::parse(FORMAT_1).unwrap()
}

fn resolve(registry: &Registry, text: &str) -> Result<String> {
    Ok(registry.resolve(text, &Contents::default())?.to_string())
}

#[test]
fn the_file_is_written_back_byte_for_byte() {
    assert_eq!(serde_json::to_string_pretty(&registry()).unwrap(), FORMAT_1);
}

#[test]
fn a_damaged_or_newer_file_is_not_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("guests.json");

    for (text, reason) in [
        ("{\n,", "damaged at line 2"),
        (r#"{"version":2}"#, "a newer"),
    ] {
        fs::write(&path, text).unwrap();
        let error = Registry::change(&path, |_| Ok(())).unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}

#[test]
fn a_name_means_the_only_guest_that_has_it() {
    let registry = registry();

    for text in ["vm", "vm@big", "vm@me@a.test:22"] {
        assert_eq!(resolve(&registry, text).unwrap(), "vm@me@a.test:22");
    }
    assert_eq!(resolve(&registry, "new").unwrap(), "new@local");
    assert_eq!(resolve(&registry, "vm@local").unwrap(), "vm@local");
    assert!(resolve(&registry, "vm@small").is_err() && resolve(&registry, "../vm").is_err());
}

#[test]
fn a_name_is_ambiguous_even_if_its_other_guest_only_has_secrets() {
    let error = registry().resolve("vm", &contents("K=v")).unwrap_err();

    assert_eq!(
        error.to_string(),
        "several guests have this name; choose one of vm@local, vm@big"
    );
}

#[test]
fn a_label_is_as_short_as_it_can_be() {
    let registry = registry();

    assert_eq!(registry.label(&guest("other", "local").id), "other");
    assert_eq!(registry.label(&guest("vm", "local").id), "vm@local");
    assert_eq!(registry.label(&guest("vm", REMOTE).id), "vm@big");
    assert_eq!(
        registry.label(&guest("other", "b.test:22").id),
        "other@b.test:22"
    );
}

#[test]
fn a_machine_is_only_one_guest() {
    let mut registry = registry();
    let mut twin = guest("twin", REMOTE);
    twin.machine = Kind::Lima("vm".to_owned());

    assert!(registry.put_guest(&twin).is_err());
    registry.put_guest(&guest("vm", REMOTE)).unwrap();
    registry.put_guest(&guest("vm", "local")).unwrap();
    assert_eq!(registry.guests.len(), 2);
}

#[test]
fn a_profile_in_use_can_be_renamed_but_not_moved_or_removed() {
    let mut registry = registry();
    let mut moved = Profile::remote("big", "me@a.test", None).unwrap();
    moved.lima_home = Some("/other".to_owned());

    assert!(registry.put_profile(moved).is_err());
    assert!(
        registry
            .put_profile(Profile::remote("big", "b.test", None).unwrap())
            .is_err()
    );
    assert!(registry.remove_profile("big").is_err());

    registry
        .put_profile(Profile::remote("huge", "me@a.test", None).unwrap())
        .unwrap();
    assert_eq!(registry.profiles.len(), 1);
    assert_eq!(registry.label(&guest("vm", REMOTE).id), "vm@huge");
}
