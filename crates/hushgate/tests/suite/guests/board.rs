//! The board, in a terminal.

use super::{guest, with_box, world};
use crate::servers::{forge, logins};
use crate::store::{set, stored};
use crate::terminal::Terminal;
use crate::world::{SECRET, assert_has};

#[test]
fn a_vm_is_created_edited_stopped_started_reset_and_deleted() {
    let world = world();
    let _forge = forge(&world, &["git.example.test"], &["acme/app"]);
    let mut board = Terminal::run(&world, &["ui"]);
    board
        .wait_for("this machine")
        .press("n")
        .wait_for("Clone token");
    board
        .press(&format!(
            "vm\t\thttps://git.example.test/acme/app.git\t\t{SECRET}\r"
        ))
        .wait_for("--clone-forge gitlab");
    board
        .press("\x1b[A\x1b[D")
        .wait_for("‹ gitlab ›")
        .press("\r")
        .wait_for("vm is running.")
        .wait_for("1 secret");
    assert_eq!(
        logins(&world),
        [format!("oauth2:{SECRET}@git.example.test")]
    );
    board
        .press("x")
        .wait_for("vm is stopped.")
        .press("e")
        .wait_for("Ctrl+S save")
        .press("K=value\x13");
    board
        .wait_for("at its next start")
        .wait_for("apply pending")
        .press("s")
        .wait_for("and has its secrets")
        .wait_for("║ running");
    board
        .press("\r")
        .wait_for("Welcome")
        .press("echo got $(grep -c value git.example.test/acme/.env); exit\r")
        .wait_for("q quit");
    assert!(board.history.contains("got 1") && !board.screen().contains("apply pending"));
    board
        .press("r")
        .wait_for("‹ nothing ›")
        .press("\r")
        .wait_for("to go on")
        .press("\t\tyes\r")
        .wait_for("running again");
    board
        .press("d")
        .wait_for("Delete vm and its 2 secrets, and its VM")
        .press("n")
        .wait_for("q quit");
    assert_has(&stored(&world, "--guest vm"), &["K=value"]);
    assert_eq!(
        board.press("dy").wait_for("Removed vm").press("q").finish(),
        Some(0)
    );
    assert!(!board.history.contains(&SECRET[..8]) && !world.path("../lima/vm").exists());
}

#[test]
fn a_guest_that_never_answers_freezes_nothing_and_the_docs_show_the_board() {
    let (world, _sshd) = with_box(world());
    for name in ["api", "web"] {
        guest(&world, &format!("create {name}")).ok();
        set(&world, "A", "1", &format!("--guest {name}"));
        set(&world, name, "1", "");
    }
    guest(&world, "stop web").ok();
    set(&world, "B", "1", "--guest web");
    world.write("../bin/ssh", "#!/bin/sh\nexec sleep 600\n");
    let mut board = Terminal::run(&world, &["ui"]);
    board
        .wait_for("running")
        .wait_for("stopped")
        .press("l")
        .wait_for("╔ api");
    let docs = include_str!("../../../../../docs/guests.md");
    let screen = board.wait_for("╚════════════════════════╝").screen();
    assert!(
        screen.lines().all(|line| docs.contains(line.trim_end())),
        "{screen}"
    );
    board
        .press("la")
        .wait_for("applying…")
        .press("hhe")
        .wait_for("Secrets of this machine")
        .press("C=1\x13")
        .wait_for("3 secrets");
    assert_eq!(
        board
            .press("q")
            .wait_for("still going on")
            .press("q")
            .finish(),
        Some(0)
    );
}
