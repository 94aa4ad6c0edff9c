//! Tests of reading and writing files that have a copy of a value.

use rustix::fs::OFlags;
use rustix::io::Errno;

use super::*;
use crate::view::fixture::{Fixture, env_text, errno, log_text, value};

/// An offset in the middle of the copy in [`log_text`].
const WITHIN_COPY: usize = 20;

/// Returns a project in which the file `name` holds `content`, and the value is known.
fn project_with(name: &str, content: &str) -> Fixture {
    Fixture::with(&[(".env", &env_text()), (name, content)])
}

#[test]
fn a_copy_is_covered_the_same_in_pieces_of_any_size() {
    let mut fixture = project_with("app.log", &log_text());
    let whole = fixture.read("app.log").unwrap();
    assert_eq!(whole.len(), log_text().len());
    assert!(whole.starts_with("token: ") && !whole.contains(&value()));

    let handle = fixture.open("app.log", OFlags::RDONLY).unwrap();
    for size in [1, 7] {
        let mut joined = Vec::new();
        for offset in (0..whole.len() as u64 + 10).step_by(size) {
            joined.extend(fixture.view.read(handle, offset, size).unwrap());
        }
        assert_eq!(joined, whole.as_bytes());
    }
}

#[test]
fn a_copy_in_binary_data_or_in_gits_folder_fails_the_read() {
    let binary = format!("\0\0{}\0", value());
    for (name, content) in [("data.db", binary), (".git/FETCH_HEAD", log_text())] {
        let mut fixture = project_with(name, &content);

        assert_eq!(errno(fixture.read(name)), Errno::ACCESS);

        let told = Vec::from_iter(fixture.view.journal.take().refused_reads);
        assert!(
            told.first()
                .unwrap()
                .contains("it holds the value of API_KEY")
        );
    }
}

#[test]
fn a_copy_cannot_be_cut_short() {
    let mut fixture = project_with("app.log", &log_text());
    let node = fixture.node("app.log").unwrap();

    assert_eq!(
        errno(fixture.view.resize(node, None, WITHIN_COPY as u64)),
        Errno::PERM
    );
    assert_eq!(fixture.on_disk("app.log"), log_text());

    fixture
        .view
        .resize(node, None, "token: ".len() as u64)
        .unwrap();
    assert_eq!(fixture.on_disk("app.log"), "token: ");
}

#[test]
fn a_part_of_a_copy_can_be_written_only_as_the_agent_sees_it() {
    let mut fixture = project_with("app.log", &log_text());
    let seen = fixture.read("app.log").unwrap();
    let handle = fixture.open("app.log", OFlags::WRONLY).unwrap();

    let changed = fixture.view.write(handle, WITHIN_COPY as u64, b"!");
    let repeated = fixture
        .view
        .write(handle, 0, &seen.as_bytes()[..WITHIN_COPY]);

    assert_eq!(errno(changed), Errno::PERM);
    repeated.unwrap();
    assert_eq!(fixture.on_disk("app.log"), log_text());
}

#[test]
fn a_cover_gets_its_value_back_even_if_it_comes_in_two_writes() {
    let mut fixture = project_with("app.log", &log_text());
    let seen = fixture.read("app.log").unwrap();
    let (head, tail) = seen.as_bytes().split_at(WITHIN_COPY);

    let handle = fixture
        .open("app.log", OFlags::WRONLY | OFlags::TRUNC)
        .unwrap();
    fixture.view.write(handle, 0, head).unwrap();
    fixture
        .view
        .write(handle, WITHIN_COPY as u64, tail)
        .unwrap();

    assert_eq!(fixture.on_disk("app.log"), log_text());
}

#[test]
fn a_cover_stays_one_in_another_file_or_after_another_name() {
    let mut fixture = project_with("app.log", &log_text());
    let seen = fixture.read("app.log").unwrap();
    let renamed = seen.replace("token", "title");

    fixture.write("other.log", &seen).unwrap();
    fixture.write("app.log", &renamed).unwrap();

    assert_eq!(fixture.on_disk("other.log"), seen);
    assert_eq!(fixture.on_disk("app.log"), renamed);
    let watched = fixture.view.journal.take().maybe_covered;
    assert!(watched.contains(&fixture.path("app.log")));
}

#[test]
fn a_cover_stays_one_in_a_file_with_a_second_name() {
    let mut fixture = project_with("app.log", &log_text());
    let seen = fixture.read("app.log").unwrap();
    fixture.write("app.log", "").unwrap();
    std::fs::hard_link(fixture.path("app.log"), fixture.path("index.html")).unwrap();

    fixture.write("app.log", &seen).unwrap();

    assert_eq!(fixture.on_disk("index.html"), seen);
}

#[test]
fn a_search_overwrites_a_copy_that_lies_across_two_stretches() {
    let content = " ".repeat(STRETCH - WITHIN_COPY) + &log_text();
    let fixture = project_with("app.log", &content);
    let path = fixture.path("app.log");
    let file = File::open(&path).unwrap();

    let key = fixture
        .view
        .search(&file, &path, OnCopy::Overwrite)
        .unwrap();

    assert_eq!(key.as_deref(), Some("API_KEY"));
    let on_disk = fixture.on_disk("app.log");
    assert_eq!(on_disk.len(), content.len());
    assert!(!on_disk.contains(&value()[..10]) && !on_disk.contains(&value()[20..]));
}
