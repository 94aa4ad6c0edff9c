use rustix::fs::{FallocateFlags, OFlags};
use rustix::io::Errno;

use super::BLOCK;
use crate::scratch::made_up_value;
use crate::view::covers::Place;
use crate::view::fixture::{Fixture, env_text, errno, log_text};

fn notes() -> String {
    format!("api_token = {}\n", made_up_value(2))
}

fn settings() -> String {
    format!("{{\"db\": {{\"password\": \"{}\"}}}}\n", made_up_value(2))
}

#[test]
fn a_secret_across_the_edge_of_a_block_is_covered_from_either_side() {
    let padding = "\n".repeat(BLOCK as usize - 20);
    for offset in [BLOCK - 10, BLOCK] {
        let mut fixture = Fixture::with(&[("app.log", &format!("{padding}{}", notes()))]);
        let handle = fixture.open("app.log", OFlags::RDONLY).unwrap();

        let piece = String::from_utf8(fixture.view.read(handle, offset, 10).unwrap()).unwrap();

        assert!(piece.len() == 10 && !notes().contains(&piece), "{piece}");
    }
}

#[test]
fn a_write_before_the_first_read_uncovers_nothing() {
    for (offset, data) in [(0, &b"xxxxxxxxxxx"[..]), (0, b"\0"), (100, b"\0")] {
        let mut fixture = Fixture::with(&[("notes.txt", &notes())]);
        let handle = fixture.open("notes.txt", OFlags::RDWR).unwrap();
        fixture.view.write(handle, offset, data).unwrap();
        fixture.view.release(handle).unwrap();

        match fixture.read("notes.txt") {
            Ok(seen) => assert!(seen.contains("HUSHFAKE"), "{seen}"),
            refused => assert_eq!(errno(refused), Errno::ACCESS),
        }
        assert!(fixture.on_disk("notes.txt").contains(&made_up_value(2)));
    }
}

#[test]
fn what_the_agent_writes_stays_as_it_is_also_in_pieces_and_under_another_name() {
    for (name, text) in [("notes.txt", notes()), ("app.json", settings())] {
        let mut fixture = Fixture::with(&[]);
        let created = fixture
            .view
            .create(&fixture.path("new"), OFlags::RDWR, 0o644);
        let handle = created.unwrap().opened.handle;
        for (offset, byte) in text.bytes().enumerate() {
            fixture.view.write(handle, offset as u64, &[byte]).unwrap();
        }
        assert_eq!(fixture.read("new").unwrap(), text);
        fixture.view.release(handle).unwrap();

        fixture.rename("new", name).unwrap();

        assert_eq!(fixture.read(name).unwrap(), text);
        assert!(!fixture.view.is_source(&fixture.path(name)));
    }
}

#[test]
fn what_is_added_outside_between_the_agents_writes_is_not_its_own() {
    let mut fixture = Fixture::with(&[]);
    let created = fixture
        .view
        .create(&fixture.path("app.log"), OFlags::RDWR, 0o644);
    let handle = created.unwrap().opened.handle;
    fixture.view.write(handle, 0, b"one\n").unwrap();
    let grown = format!("one\n{}", notes());
    std::fs::write(fixture.path("app.log"), &grown).unwrap();
    fixture
        .view
        .write(handle, grown.len() as u64, b"two\n")
        .unwrap();
    fixture.view.release(handle).unwrap();

    assert!(
        fixture
            .read("app.log")
            .unwrap()
            .contains("api_token = HUSHFAKE")
    );
}

#[test]
fn a_file_that_gets_a_secret_while_it_is_open_must_be_opened_again() {
    let mut fixture = Fixture::with(&[("app.json", "{}\n")]);
    let handle = fixture.open("app.json", OFlags::RDWR).unwrap();
    std::fs::write(fixture.path("app.json"), settings()).unwrap();

    assert_eq!(errno(fixture.view.read(handle, 0, 100)), Errno::ACCESS);
    assert!(fixture.view.write(handle, 0, b"x").is_err());
    assert!(fixture.read("app.json").unwrap().contains("\"HUSHFAKE"));
}

#[test]
fn a_secret_in_utf_16_is_refused() {
    let mut fixture = Fixture::with(&[]);
    let wide = format!("\u{feff}{}", notes());
    let bytes = Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes));
    std::fs::write(fixture.path("notes.txt"), bytes).unwrap();

    assert_eq!(errno(fixture.read("notes.txt")), Errno::ACCESS);
    assert!(fixture.rename("notes.txt", "other.txt").is_err());
}

#[test]
fn an_append_of_a_covers_start_adds_no_part_of_its_value() {
    for text in [notes(), log_text()] {
        let mut fixture = Fixture::with(&[(".env", &env_text()), ("notes.txt", &text)]);
        assert!(fixture.read("notes.txt").unwrap().contains("HUSHFAKE"));
        let flags = OFlags::WRONLY | OFlags::APPEND;
        let handle = fixture.open("notes.txt", flags).unwrap();

        let view = &mut fixture.view;
        view.write_at(handle, Place::End, b"HUSHFAK").unwrap();

        assert_eq!(fixture.on_disk("notes.txt"), text + "HUSHFAK");
    }
}

#[test]
fn a_file_that_leaves_the_installed_packages_stays_as_it_was_seen() {
    let mut fixture = Fixture::with(&[("node_modules/.cache/out.js", &notes())]);

    fixture
        .rename("node_modules/.cache/out.js", "out.js")
        .unwrap();

    assert_eq!(fixture.read("out.js").unwrap(), notes());
}

/// Returns what is seen of a secret that follows a found value which ends in a `guess` at its start.
///
/// The agent moves the file named first in `moved` to the second name, and then writes that.
fn seen_after_a_guess(guess: &str, moved: [&str; 2]) -> String {
    let lead = format!("{}-", made_up_value(3));
    let planted = format!("api_token = {lead}api_token.{guess}\n");
    let mut fixture = Fixture::with(&[("notes.txt", &notes()), ("notes.txt.1", &planted)]);
    assert!(fixture.read("notes.txt.1").unwrap().contains("= HUSHFAKE"));
    let seen = fixture.read("notes.txt").unwrap();
    let [from, to] = moved;
    fixture.rename(from, to).unwrap();

    let text = seen.replace("api_token = ", &format!("{lead}api_token."));
    fixture.write(to, &text).unwrap();
    fixture.read(to).unwrap().replace(&text, "as written")
}

#[test]
fn a_found_value_that_overlaps_another_tells_nothing_of_it() {
    let secret = made_up_value(2);
    for moved in [["notes.txt", "notes.txt.1"], ["notes.txt.1", "notes.txt"]] {
        for guess in [&secret[..2], "0O"] {
            assert_eq!(seen_after_a_guess(guess, moved), "as written", "{moved:?}");
        }
    }
}

#[test]
fn an_open_file_is_judged_by_the_last_name_that_it_had() {
    let mut fixture = Fixture::with(&[("notes.txt", &notes()), ("node_modules/x", "")]);
    let seen = fixture.read("notes.txt").unwrap();
    let handle = fixture.open("node_modules/x", OFlags::RDWR).unwrap();
    fixture.view.write(handle, 0, seen.as_bytes()).unwrap();
    fixture.rename("node_modules/x", "notes.txt").unwrap();
    assert_eq!(fixture.on_disk("notes.txt"), notes());

    let path = fixture.path("notes.txt");
    fixture.view.remove_file(&path).unwrap();

    let read = fixture.view.read(handle, 0, 100).unwrap();
    assert_eq!(String::from_utf8(read).unwrap(), seen);
}

#[test]
fn an_open_file_that_has_become_a_source_is_not_read_after_its_removal() {
    let mut fixture = Fixture::with(&[("app.json", "{}\n")]);
    let handle = fixture.open("app.json", OFlags::RDONLY).unwrap();
    let path = fixture.path("app.json");
    let text = settings().replace("}}", "}, \"admin\": {\"password\": \"x7Kq2\"}}");
    std::fs::write(&path, text).unwrap();
    assert!(!fixture.read("app.json").unwrap().contains("x7Kq2"));

    fixture.view.remove_file(&path).unwrap();

    let read = fixture.view.read(handle, 0, 200);
    let read = read.map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(read.is_err(), "{read:?}");
}

#[test]
fn an_open_file_that_was_saved_as_a_source_keeps_its_text() {
    let mut fixture = Fixture::with(&[(".env", &env_text())]);
    let seen = fixture.read(".env").unwrap();
    fixture.write("new", &seen).unwrap();
    let handle = fixture.open("new", OFlags::RDONLY).unwrap();

    fixture.rename("new", ".env").unwrap();

    assert_eq!(fixture.view.read(handle, 0, 200).unwrap(), seen.as_bytes());
}

#[test]
fn a_hole_uncovers_nothing_under_a_files_other_name() {
    let mut fixture = Fixture::with(&[("notes.txt", &notes())]);
    std::fs::hard_link(fixture.path("notes.txt"), fixture.path("other.txt")).unwrap();
    let handle = fixture.open("notes.txt", OFlags::RDWR).unwrap();
    let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;

    let punched = fixture.view.allocate(handle, 0, 1, flags);
    let path = fixture.path("notes.txt");
    fixture.view.remove_file(&path).unwrap();

    let seen = fixture.read("other.txt").unwrap();
    assert!(seen.contains("HUSHFAKE"), "{seen}");
    assert!(punched.is_err());
}

#[test]
fn a_write_through_a_removed_name_uncovers_nothing_under_the_other() {
    let mut fixture = Fixture::with(&[("notes.txt", &notes())]);
    let path = fixture.path("notes.txt");
    std::fs::hard_link(&path, fixture.path("other.txt")).unwrap();
    let handle = fixture.open("notes.txt", OFlags::RDWR).unwrap();
    fixture.view.remove_file(&path).unwrap();

    let written = fixture.view.write(handle, 0, b"\0");

    let seen = fixture.read("other.txt").unwrap();
    assert!(seen.contains("HUSHFAKE"), "{seen:?}");
    assert!(written.is_err());
}

#[test]
fn a_value_that_comes_back_is_covered_for_all_who_hold_its_file() {
    let mut fixture = Fixture::with(&[("notes.txt", &notes()), ("node_modules/x", "\0\0")]);
    let seen = fixture.read("notes.txt").unwrap();
    let handle = fixture.open("node_modules/x", OFlags::RDONLY).unwrap();
    let node = fixture.node("node_modules/x").unwrap();
    // A name like a key's gets a node of its own.
    let [first, second] = ["node_modules/x", "talk.key"].map(|name| fixture.path(name));
    assert_ne!(
        fixture.view.make_hard_link(node, &second).unwrap().node,
        node
    );
    fixture.view.remove_file(&first).unwrap();
    fixture.rename("talk.key", "notes.txt").unwrap();

    fixture.write("notes.txt", &seen).unwrap();

    assert_eq!(fixture.on_disk("notes.txt"), notes());
    let reopened = fixture.view.open_to_read(node).unwrap().handle;
    for handle in [handle, reopened] {
        let read = fixture.view.read(handle, 0, 100).unwrap();
        assert_eq!(String::from_utf8(read).unwrap(), seen);
    }
}
