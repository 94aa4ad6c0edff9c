//! Tests of what a rename takes along, and of the renames that are refused.

use hushgate_platform::programs::git_in;

use super::*;
use crate::view::fixture::{Fixture, env_text, errno, log_text, value};

/// Runs git in the project, as a person outside the sandbox would.
fn git(fixture: &Fixture, arguments: &[&str]) {
    let mut git = git_in(&fixture.path("")).unwrap();
    assert!(git.args(arguments).output().unwrap().status.success());
}

#[test]
fn an_env_file_takes_its_values_to_another_of_its_names() {
    let mut fixture = Fixture::with(&[(".env", &env_text())]);

    fixture.rename(".env", ".env.local").unwrap();

    assert_eq!(fixture.on_disk(".env.local"), env_text());
    assert!(!fixture.read(".env.local").unwrap().contains(&value()));
}

#[test]
fn a_source_takes_only_stand_ins_anywhere_else_and_gets_its_values_on_return() {
    for name in ["notes.txt", "public/.env", "production.env"] {
        let mut fixture = Fixture::with(&[(".env", &env_text()), ("public/index.html", "")]);
        let seen = fixture.read(".env").unwrap();

        fixture.rename(".env", name).unwrap();
        assert_eq!(fixture.on_disk(name), seen, "{name}");

        fixture.rename(name, ".env").unwrap();
        assert_eq!(fixture.on_disk(".env"), env_text(), "{name}");
    }
}

#[test]
fn no_value_moves_onto_a_file_that_git_tracks() {
    let mut fixture = Fixture::with(&[
        (".env", &env_text()),
        (".env.local", ""),
        ("app.log", &log_text()),
        ("app.log~", ""),
    ]);
    git(&fixture, &["init"]);
    git(&fixture, &["add", ".env.local", "app.log~"]);

    for (from, to) in [("app.log", "app.log~"), (".env", ".env.local")] {
        fixture.rename(from, to).unwrap();
        assert!(!fixture.on_disk(to).contains(&value()), "{to}");
    }
}

#[test]
fn a_folder_moves_with_stand_ins_and_gets_its_values_on_return() {
    let mut fixture = Fixture::with(&[("app/.env", &env_text()), ("app/logs/a.log", &log_text())]);

    fixture.rename("app", "public").unwrap();
    assert!(!fixture.on_disk("public/.env").contains(&value()));
    assert!(!fixture.on_disk("public/logs/a.log").contains(&value()));

    fixture.rename("public", "app").unwrap();
    assert_eq!(fixture.on_disk("app/.env"), env_text());
    assert_eq!(fixture.on_disk("app/logs/a.log"), log_text());
}

#[test]
fn a_move_that_fails_leaves_the_values_where_they_were() {
    let mut fixture = Fixture::with(&[("app/.env", &env_text()), ("full/file", "")]);

    assert_eq!(errno(fixture.rename("app", "full")), Errno::NOTEMPTY);

    assert_eq!(fixture.on_disk("app/.env"), env_text());
}

#[test]
fn a_copy_follows_its_file_only_to_a_backup() {
    let mut fixture = Fixture::with(&[(".env", &env_text()), ("app.log", &log_text())]);

    fixture.rename("app.log", "app.log~").unwrap();
    assert_eq!(fixture.on_disk("app.log~"), log_text());

    fixture.rename("app.log~", "index.html").unwrap();
    assert!(!fixture.on_disk("index.html").contains(&value()));
}

#[test]
fn binary_data_with_a_copy_is_neither_moved_nor_changed() {
    let content = format!("\0\0{}\0", value());
    let mut fixture = Fixture::with(&[(".env", &env_text()), ("data.db", &content)]);

    assert_eq!(errno(fixture.rename("data.db", "logo.png")), Errno::PERM);

    assert_eq!(fixture.on_disk("data.db"), content);
    assert_eq!(
        fixture.refused_writes(),
        ["data.db: it holds the value of API_KEY, which cannot be moved there"]
    );
}

#[test]
fn another_hard_link_keeps_the_values_of_a_source_that_moves() {
    let mut fixture = Fixture::with(&[(".env", &env_text())]);
    std::fs::hard_link(fixture.path(".env"), fixture.path("../home/saved")).unwrap();

    fixture.rename(".env", "notes.txt").unwrap();

    assert!(!fixture.on_disk("notes.txt").contains(&value()));
    assert_eq!(fixture.on_disk("../home/saved"), env_text());
}

#[test]
fn a_file_that_is_renamed_over_a_source_is_checked_like_a_write() {
    let mut fixture = Fixture::with(&[(".env", &env_text())]);
    let seen = fixture.read(".env").unwrap();
    fixture
        .write("bad", &seen.replace("API_KEY", "PUBLIC_TITLE"))
        .unwrap();
    fixture.write("good", &format!("{seen}PORT=80\n")).unwrap();

    assert_eq!(errno(fixture.rename("bad", ".env")), Errno::PERM);
    assert_eq!(fixture.on_disk(".env"), env_text());

    fixture.rename("good", ".env").unwrap();
    assert_eq!(fixture.on_disk(".env"), env_text() + "PORT=80\n");
    assert!(!fixture.path("good").exists());
}

#[test]
fn no_rename_makes_or_frees_a_protected_file() {
    let mut fixture = Fixture::with(&[(".claude/settings.json", ""), ("folder/hooks/a", "")]);

    for (from, to) in [
        (".claude", "other"),
        (".claude/settings.json", "other"),
        ("folder/hooks/a", ".claude/settings.json"),
        ("folder", ".github"),
        ("folder", ".aws"),
        ("folder/hooks/a", ".env.swp"),
    ] {
        assert_eq!(
            errno(fixture.rename(from, to)),
            Errno::PERM,
            "{from} to {to}"
        );
    }
}

#[test]
fn a_folder_leaves_the_installed_packages_only_file_by_file() {
    let mut fixture = Fixture::with(&[("node_modules/a/.claude/settings.json", "")]);

    assert_eq!(errno(fixture.rename("node_modules/a", "a")), Errno::XDEV);
    fixture.rename("node_modules/a", "node_modules/b").unwrap();
}

#[test]
fn files_are_not_exchanged_and_not_replaced_against_the_callers_wish() {
    let mut fixture = Fixture::with(&[("a", "one"), (".env", "A=1\n")]);
    let from = fixture.path("a");
    let to = fixture.path(".env");

    assert_eq!(
        errno(fixture.view.rename(&from, &to, RenameFlags::WHITEOUT)),
        Errno::INVAL
    );
    assert_eq!(
        errno(fixture.view.rename(&from, &to, RenameFlags::NOREPLACE)),
        Errno::EXIST
    );
    assert_eq!(fixture.on_disk(".env"), "A=1\n");
}
