//! Tests the search together with its cache, as one run after another meets them.

use std::fs;
use std::os::unix::fs::symlink;
use std::thread::sleep;

use super::*;
use crate::testing::{Scratch, made_up};

fn settings(seed: &str) -> String {
    format!("{{\"password\": \"{}\"}}", made_up(seed))
}

fn look(scratch: &Scratch, effort: Effort) -> Catalog {
    survey(&scratch.context, &scratch.context.directory, effort)
}

fn sources(scratch: &Scratch, effort: Effort) -> Vec<String> {
    let paths = look(scratch, effort).paths(Kind::Source);
    Vec::from_iter(paths.iter().map(|path| scratch.context.shorten(path)))
}

/// Waits until the stamps of what was just written can be relied on.
fn settle() {
    sleep(Duration::from_millis(40));
}

/// Makes a project that is too large to be checked whole, with a folder that no hook checks.
fn large_project() -> (Scratch, String) {
    let scratch = Scratch::new();
    for number in 0..300 {
        scratch.write(&format!("a/b/{number}/app.json"), "{}");
    }
    settle();
    look(&scratch, Effort::Afresh);

    let cache = Cache::of(&scratch.context, &scratch.context.directory);
    let near = cache.read(Part::Near).unwrap().paths(Kind::Folder);
    let mut names = (0..300).map(|number| format!("a/b/{number}"));
    let far = names.find(|name| !near.contains(&scratch.path(name)));
    (scratch, far.unwrap())
}

/// Makes the last sweep seem to have been at `time`.
fn set_swept(scratch: &Scratch, time: u64) {
    let cache = Cache::of(&scratch.context, &scratch.context.directory);
    let mut near = cache.read(Part::Near).unwrap();
    near.swept = time;
    cache.write(Part::Near, &near);
}

#[test]
fn in_a_small_project_every_change_is_noticed_at_once() {
    let scratch = Scratch::new();
    scratch.write("a/b/app.json", "{}");
    settle();
    assert!(sources(&scratch, Effort::Glance).is_empty());

    scratch.write("a/b/app.json", &settings("edited"));
    assert_eq!(sources(&scratch, Effort::Glance), ["a/b/app.json"]);
    scratch.write("a/b/c/d/.env", "A=1");
    assert_eq!(sources(&scratch, Effort::Glance).len(), 2);
    fs::rename(scratch.path("a/b"), scratch.path("a/moved")).unwrap();
    assert_eq!(
        sources(&scratch, Effort::Glance),
        ["a/moved/c/d/.env", "a/moved/app.json"]
    );

    scratch.write("py/.env/bin/python", "");
    assert_eq!(sources(&scratch, Effort::Glance).len(), 2);
    fs::remove_dir_all(scratch.path("py/.env")).unwrap();
    scratch.write("py/.env", "A=1");
    assert_eq!(sources(&scratch, Effort::Glance).len(), 3);
}

#[test]
fn in_a_large_project_a_near_change_is_noticed_at_once_and_a_far_one_when_a_sweep_is_due() {
    let (scratch, far) = large_project();
    scratch.write(&format!("{far}/new.json"), &settings("far"));
    scratch.write("a/code.rs", "");
    set_swept(&scratch, catalog::now());
    assert!(sources(&scratch, Effort::Glance).is_empty());

    set_swept(&scratch, catalog::now() - 60_000);
    assert_eq!(sources(&scratch, Effort::Glance).len(), 1);

    scratch.write("a/near.json", &settings("near"));
    assert_eq!(sources(&scratch, Effort::Glance).len(), 2);
}

#[test]
fn a_far_source_that_one_call_names_is_known_to_the_next() {
    let (scratch, far) = large_project();
    let path = scratch.write(&format!("{far}/new.json"), &settings("far"));
    set_swept(&scratch, catalog::now());

    scratch.load().add_file(&path).unwrap();

    assert_eq!(look(&scratch, Effort::Glance).paths(Kind::Source), [path]);
}

#[test]
fn what_there_was_no_time_for_is_said_and_done_later() {
    let scratch = Scratch::new();
    let path = scratch.write("a/app.json", &settings("a"));

    let first = walk::afresh(scratch.context.directory.clone(), None, Duration::ZERO);
    assert!(first.is_cut_short());
    let second = walk::sweep(first, TIME_TO_WALK);

    assert!(!second.is_cut_short());
    assert_eq!(second.paths(Kind::Source), [path]);
}

#[test]
fn packages_output_and_links_out_are_skipped_and_folders_with_such_names_are_not() {
    let scratch = Scratch::new();
    for name in [
        "node_modules/a/app.json",
        "py/lib/site-packages/a/app.json",
        "py/lib/app.json",
        "py/pyvenv.cfg",
        "tagged/CACHEDIR.TAG",
        "tagged/app.json",
        "rust/Cargo.toml",
        "rust/target/app.json",
        "php/vendor/composer/installed.json",
        "~/far/app.json",
        "py/app.json",
        "target/app.json",
        "vendor/app.json",
    ] {
        scratch.write(name, &settings(name));
    }
    fs::write(scratch.path("rust/Cargo.toml"), "").unwrap();
    fs::write(scratch.path("py/pyvenv.cfg"), "").unwrap();
    symlink(scratch.path("~/far"), scratch.path("linked")).unwrap();
    symlink(scratch.path("~/far/app.json"), scratch.path("link.json")).unwrap();

    assert_eq!(
        sources(&scratch, Effort::Glance),
        ["py/app.json", "target/app.json", "vendor/app.json"]
    );

    scratch.write("target/CACHEDIR.TAG", "");
    assert_eq!(sources(&scratch, Effort::Afresh).len(), 3);
}

#[test]
fn only_its_path_puts_a_file_into_a_package() {
    for (path, expected) in [
        ("/node_modules/p/config/a.yml", false),
        ("/node_modules/p/node_modules/a/key.pem", true),
        ("/node_modules/p/env/lib/site-packages/a/key.pem", true),
        ("/node_modules/p/vendor/acme/sdk/key.pem", true),
        ("/node_modules/p/config/vendor/stripe.yml", false),
    ] {
        let root = Path::new("/node_modules/p");
        assert_eq!(
            in_installed_package(root, Path::new(path)),
            expected,
            "{path}"
        );
    }
}

#[test]
fn a_committed_file_is_no_source_and_staging_a_known_one_frees_nothing() {
    let scratch = Scratch::new();
    scratch.write("old.json", &settings("old"));
    scratch.git(&["init"]);
    scratch.git(&["add", "old.json"]);
    scratch.write("new.json", &settings("new"));
    assert_eq!(sources(&scratch, Effort::Glance), ["new.json"]);

    scratch.git(&["add", "new.json"]);
    settle();
    assert_eq!(sources(&scratch, Effort::Glance), ["new.json"]);

    scratch.git(&["rm", "--cached", "old.json"]);
    assert_eq!(sources(&scratch, Effort::Glance), ["new.json", "old.json"]);
}

#[test]
fn the_home_folder_the_root_and_the_inside_of_a_shield_are_not_searched() {
    let mut scratch = Scratch::new();
    let root_of = |context: &Context, directory: &Path| {
        root_to_search(context, &context.project_folders(directory))
    };
    let project = scratch.context.directory.clone();
    scratch.write("~/code/app/package.json", "{}");
    scratch.write("~/code/app/src/main.js", "");

    assert_eq!(root_of(&scratch.context, &scratch.path("~")), None);
    assert_eq!(root_of(&scratch.context, Path::new("/")), None);
    assert_eq!(
        root_of(&scratch.context, &scratch.path("~/code/app/src")),
        Some(scratch.path("~/code/app"))
    );
    assert_eq!(root_of(&scratch.context, &project), Some(project.clone()));
    scratch.export(Context::SHIELD, "1");
    assert_eq!(root_of(&scratch.context, &project), None);
}

#[test]
fn a_link_to_shared_secrets_is_surplus_so_that_doctor_lists_it() {
    let scratch = Scratch::new();
    scratch.write("config/app.json", "{}");
    let link = scratch.path("config/shared.json");
    symlink(scratch.write("~/a.json", &settings("shared")), &link).unwrap();
    symlink(scratch.write("~/b.json", "{}"), scratch.path("plain.json")).unwrap();

    for effort in [Effort::Glance, Effort::Sweep, Effort::Afresh] {
        let catalog = look(&scratch, effort);
        assert_eq!(catalog.paths(Kind::Surplus), [link.as_path()]);
        assert!(catalog.paths(Kind::Source).is_empty());
    }
}

#[test]
fn a_project_with_no_repository_is_searched_from_a_folder_inside_it() {
    let scratch = Scratch::new();
    scratch.write("manage.py", "");
    scratch.write("app/views.py", "");
    let folders = [scratch.context.directory.clone(), scratch.path("app")];

    let root = root_to_search(&scratch.context, &folders);

    assert_eq!(root.as_ref(), folders.first());
}
