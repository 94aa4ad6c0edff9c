use std::fs;
use std::path::PathBuf;

use hushgate_core::HostRule;

use super::super::test_project::{TestProject, value};
use super::*;

fn user_config(project: &TestProject) -> PathBuf {
    project.home().join(".config/hushgate/config.toml")
}

/// Sets the hosts of `API_KEY` in the user's config, as `hushgate allow` does.
fn allow(project: &TestProject, hosts: &[&str]) {
    let path = user_config(project);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("[keys.API_KEY]\nhosts = {hosts:?}\n")).unwrap();
}

fn hosts(snapshot: &Snapshot) -> String {
    HostRule::list(snapshot.hosts())
}

fn entry() -> String {
    format!("API_KEY={}\n", value(1))
}

#[test]
fn a_value_is_in_the_snapshot_once_its_stand_in_is_shown_even_while_the_lock_is_held() {
    let project = TestProject::new();
    allow(&project, &["api.example.test"]);
    let shared = project.shield().share();
    let before = shared.snapshot();

    project.write(".env", &entry());
    let mut stand_ins = shared.lock();
    let view = project.view(&mut stand_ins, ".env");
    let after = shared.snapshot();
    drop(stand_ins);

    assert!(before.credentials().is_empty());
    assert!(after.generation() > before.generation());
    let [credential] = after.credentials() else {
        panic!("there is not exactly one credential");
    };
    assert_eq!(view, format!("API_KEY={}\n", credential.stand_in.text));
    assert_eq!(after.masker().text(&entry()).to_string(), view);
}

#[test]
fn a_change_of_hosts_is_in_the_next_snapshot_and_leaves_an_earlier_one_as_it_is() {
    let project = TestProject::new();
    project.write(".env", &entry());
    let shared = project.shield().share();
    let _held = shared.lock();
    assert!(shared.snapshot().keys_without_hosts().contains("API_KEY"));

    allow(&project, &["api.example.test"]);
    let allowed = shared.snapshot();
    allow(&project, &[]);
    let removed = shared.snapshot();

    assert_eq!(hosts(&allowed), "api.example.test");
    assert!(allowed.keys_with_hosts().contains("API_KEY"));
    assert!(removed.credentials().is_empty() && removed.hosts().is_empty());
}

#[test]
fn a_config_that_cannot_be_read_lets_no_value_go_anywhere() {
    let project = TestProject::new();
    allow(&project, &["api.example.test"]);
    project.write(".env", &entry());
    let shared = project.shield().share();
    assert_eq!(shared.snapshot().credentials().len(), 1);

    fs::write(user_config(&project), "[keys").unwrap();

    assert!(shared.snapshot().credentials().is_empty());
}

#[test]
fn a_value_that_is_too_short_to_mask_in_an_echo_is_never_sent() {
    let project = TestProject::new();
    allow(&project, &["api.example.test"]);
    project.write(".env", "API_KEY=x7Qz\n");

    let snapshot = project.shield().share().snapshot();

    assert!(snapshot.keys_without_hosts().contains("API_KEY"));
    assert!(snapshot.credentials().is_empty());
}

#[test]
fn the_released_pairs_follow_the_snapshot() {
    let project = TestProject::new();
    project.write(".env", &entry());
    let mut stand_ins = project.shield();
    assert!(stand_ins.pairs().all(|pair| pair.hosts.is_empty()));
    assert!(stand_ins.table().pairs.is_empty());

    allow(&project, &["api.example.test"]);

    assert_eq!(
        stand_ins.table().pairs[0].real.expose(),
        value(1).as_bytes()
    );
    assert_eq!(
        HostRule::list(&stand_ins.pairs().next().unwrap().hosts),
        "api.example.test"
    );
}

#[test]
fn each_file_is_judged_by_what_git_has_for_it() {
    let project = TestProject::new();
    project.write(".env", &entry());
    let tracked = format!("SAMPLE_KEY={}\n", value(2));
    project.write("sample.env", &tracked);
    project.write("tracked.txt", &value(1));
    project.git(&["add", "sample.env", "tracked.txt"]);
    let shared = project.shield().share();

    assert!(!shared.hides_something(&project.path("sample.env"), tracked.as_bytes()));
    let untracked = format!("OTHER_KEY={}\n", value(3));
    assert!(shared.hides_something(&project.path("other.env"), untracked.as_bytes()));

    for (name, expected) in [("tracked.txt", 0), ("other.txt", 1), ("tracked.txt", 0)] {
        let copies = shared.find_copies(&project.path(name), value(1).as_bytes(), |_| None);
        assert_eq!(copies.len(), expected, "{name}");
    }
}
