use std::fs;

use rustix::fs::OFlags;

use super::super::fixture::{Fixture, value};
use super::super::nodes::ROOT;
use super::*;

fn name(text: &str) -> Name {
    Name::new(ROOT, text.as_ref())
}

fn notices(fixture: &Fixture) -> Vec<Notice> {
    fixture.view.take_in_changes();
    fixture.view.notices.take()
}

/// Returns a fixture with the file `a`, which the kernel knows and has no notices waiting for.
fn knowing_a_file() -> Fixture {
    let fixture = Fixture::with(&[("a", "text")]);
    fixture.node("a").unwrap();
    notices(&fixture);
    fixture
}

#[test]
fn the_sandboxs_own_changes_need_no_notice_and_no_echo() {
    let mut fixture = knowing_a_file();

    fixture.write("b", "text").unwrap();
    assert_eq!(notices(&fixture), []);
    fixture.rename("b", "a").unwrap();
    assert_eq!(notices(&fixture), []);
    fixture.view.remove_file(&fixture.path("a")).unwrap();
    assert_eq!(notices(&fixture), []);

    assert!(fixture.view.echoes.is_empty());
}

#[test]
fn a_name_that_comes_or_goes_outside_is_withdrawn_with_its_folders_list() {
    let fixture = knowing_a_file();
    assert!(fixture.node("b").is_err());

    fs::rename(fixture.path("a"), fixture.path("b")).unwrap();

    let expected = [
        Notice::Gone(name("a")),
        Notice::Pages(ROOT),
        Notice::Changed(name("b")),
    ];
    assert_eq!(notices(&fixture), expected);
    assert!(!fixture.view.echoes.is_empty());
}

#[test]
fn a_write_outside_drops_the_pages_of_an_open_file_under_any_of_its_names() {
    let mut fixture = knowing_a_file();
    let node = fixture.node("a").unwrap();
    fixture.open("a", OFlags::RDONLY).unwrap();
    fs::hard_link(fixture.path("a"), fixture.path("b")).unwrap();
    notices(&fixture);

    fs::write(fixture.path("b"), "TEXT").unwrap();

    assert_eq!(notices(&fixture), [Notice::Pages(node)]);
}

#[test]
fn a_source_that_appears_outside_is_learnt_and_drops_the_pages_of_open_files() {
    let mut fixture = Fixture::with(&[("notes", &format!("see {}", value()))]);
    let node = fixture.node("notes").unwrap();
    let handle = fixture.open("notes", OFlags::RDONLY).unwrap();
    let before = fixture.view.read(handle, 0, 100).unwrap();
    notices(&fixture);

    fs::write(fixture.path(".env.local"), format!("API_KEY={}\n", value())).unwrap();

    assert!(notices(&fixture).contains(&Notice::Pages(node)));
    assert!(before.ends_with(value().as_bytes()));
    assert_ne!(fixture.view.read(handle, 0, 100).unwrap(), before);
}

#[test]
fn a_folder_that_is_made_again_gets_a_new_node_and_a_new_watch() {
    let fixture = Fixture::with(&[("dist/a", "")]);
    let old = fixture.node("dist").unwrap();

    fs::remove_dir_all(fixture.path("dist")).unwrap();
    fs::create_dir(fixture.path("dist")).unwrap();

    assert!(notices(&fixture).contains(&Notice::Gone(name("dist"))));
    let new = fixture.node("dist").unwrap();
    assert_ne!(new, old);
    assert!(fixture.view.is_watched(new));
}

#[test]
fn after_lost_events_all_that_the_kernel_knows_is_compared() {
    let fixture = knowing_a_file();
    fs::remove_file(fixture.path("a")).unwrap();
    fixture.view.watches.take_events();

    let mut batch = Batch::default();
    fixture.view.add_all_that_is_known(&mut batch);
    let own = OwnChanges::default();
    fixture.view.take_in(&batch, &own, &mut Tracker::default());

    let expected = [Notice::Pages(ROOT), Notice::Gone(name("a"))];
    assert_eq!(notices(&fixture), expected);
}

#[test]
fn a_file_that_comes_outside_is_listed_although_the_sandbox_has_changed_it_at_once() {
    let mut fixture = knowing_a_file();
    fs::write(fixture.path("b"), "text").unwrap();

    fixture.open("b", OFlags::WRONLY | OFlags::TRUNC).unwrap();

    assert!(notices(&fixture).contains(&Notice::Pages(ROOT)));
}
