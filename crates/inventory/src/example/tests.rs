//! Tests a sync from its two files to its result.

use std::fs;

use super::*;
use crate::testing::{Scratch, made_up};

fn plan(scratch: &Scratch, live: &str, old: &str) -> Result<Example, Error> {
    scratch.write(".env", live);
    scratch.write(".env.example", old);
    Example::plan(&scratch.load())
}

/// Returns the text of the example after a sync.
fn synced(live: &str, old: &str) -> String {
    let scratch = Scratch::new();
    let example = plan(&scratch, live, old).unwrap();
    example.write().unwrap();
    fs::read_to_string(example.path).unwrap()
}

#[test]
fn a_new_example_has_names_comments_and_plain_settings_but_no_value() {
    let value = made_up("a");
    let live = format!(
        "# Server\nPORT=3000 # where it listens\n\nexport TOKEN={value}\n{value}\n# OLD={value}\n"
    );

    assert_eq!(
        synced(&live, ""),
        "# Server\nPORT=3000 # where it listens\n\nexport TOKEN=\n# OLD=\n"
    );
}

#[test]
fn a_word_of_a_comment_that_could_be_a_value_is_removed() {
    for (comment, expected) in [
        ("# the password is marmalade", "# the password is <removed>"),
        (
            "# old password (hunter2), ask Bob",
            "# old password (<removed>), ask Bob",
        ),
        (
            "# run mysql -phunter2 first",
            "# run mysql -p<removed> first",
        ),
        (
            "# try it with PASSWORD=marmalade",
            "# try it with PASSWORD=<removed>",
        ),
        ("# moved to db.corp.internal", "# moved to <removed>"),
        (
            "# get a token at https://a.test/v2",
            "# get a token at https://a.test/v2",
        ),
        ("# the flavour is marmalade", "# the flavour is marmalade"),
    ] {
        let live = format!("{comment}\nHOST=db.corp.internal\n");
        assert_eq!(synced(&live, ""), format!("{expected}\nHOST=\n"));
    }
}

#[test]
fn a_value_that_slipped_into_the_example_is_reported_and_removed() {
    let scratch = Scratch::new();
    let old = format!(
        "A_TOKEN=your-token-here\nNOTE=\"two\nlines\"\nB={}\nC=https://me:hunter2@a.test\n\
         D=https://a.test/?token=hunter2\nE=postgres://postgres:postgres@localhost\n",
        made_up("a")
    );

    let example = plan(&scratch, "", &old).unwrap();

    assert_eq!(example.unsafe_lines, [4, 5, 6]);
    assert!(example.warning().unwrap().contains("line 4, 5, 6 may hold"));
    assert!(example.text.unwrap().contains("\nB=\nC=\nD=\nE=postgres"));
}

#[test]
fn new_keys_follow_their_neighbours_and_the_examples_own_lines_stay() {
    let live = "FIRST=a\n# About B\nB=b\n\n# About C\nC=c\nPORT=80\n";
    let old = "# Heading\r\n\r\nB=mine\r\nONLY_HERE=1\r\nPORT=\r\n";

    assert_eq!(
        synced(live, old).replace("\r\n", "|"),
        "# Heading||FIRST=|# About B|B=mine||# About C|C=|ONLY_HERE=1|PORT=80|"
    );
}

#[test]
fn a_second_sync_changes_nothing() {
    let live = "# One\nA=a\n\n# Two\n# B=b\nDEBUG=true # verbose\n";
    let once = synced(live, "Z=z\n");

    assert!(!plan(&Scratch::new(), live, &once).unwrap().is_outdated());
}

#[test]
fn an_example_that_is_a_link_or_is_not_utf_8_is_refused() {
    let scratch = Scratch::new();
    let path = scratch.path(".env.example");

    fs::write(&path, b"A=\xe9\n").unwrap();
    assert!(Example::plan(&scratch.load()).is_err());

    fs::remove_file(&path).unwrap();
    std::os::unix::fs::symlink(scratch.write("other", ""), &path).unwrap();
    assert!(Example::plan(&scratch.load()).is_err());
}
