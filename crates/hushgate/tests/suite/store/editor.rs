//! The editor and the hidden prompt, in a terminal.

use super::{set, stored};
use crate::terminal::Terminal;
use crate::world::{SECRET, World, made_up};

const SAVE: &str = "\x13";

fn editing(world: &World) -> Terminal {
    let mut terminal = Terminal::run(world, &["secret", "edit"]);
    terminal.wait_for("Ctrl+S save");
    terminal
}

#[test]
fn values_are_hidden_until_revealed_and_pastes_keep_their_lines() {
    let (world, pasted) = (World::new(), made_up("pasted", 20));
    set(&world, "API_TOKEN", SECRET, "");
    let mut terminal = editing(&world);
    terminal.wait_for("API_TOKEN=••••");
    terminal.press(&format!(
        "\x1b[200~[a b]\r\nPEM<<END\r\n{pasted}\r\ntwo\r\nEND\r\n\x1b[201~"
    ));
    terminal.press("A= 1\r\nB='2'\nLAST=x").wait_for("LAST=•");
    assert!(!terminal.history.contains(&SECRET[..8]) && !terminal.history.contains(&pasted[..8]));
    terminal.press("\x12").wait_for(SECRET).wait_for(&pasted);
    let on_disk = || {
        world
            .shell(&format!("grep -rlaE '{SECRET}|{pasted}' ~ $TMPDIR ."))
            .out
    };
    assert_eq!(on_disk(), "");
    assert_eq!(
        (terminal.press(SAVE).finish(), on_disk()),
        (Some(0), String::new())
    );
    assert!(!terminal.screen().contains(SECRET));
    let scoped = format!("[~/a b]\nA= 1\nB='2'\nLAST=x\nPEM<<END\n{pasted}\ntwo\nEND\n");
    assert_eq!(
        stored(&world, ""),
        format!("API_TOKEN={SECRET}\n\n{scoped}")
    );
}

#[test]
fn an_error_shows_its_line_and_keeps_the_buffer() {
    let world = World::new();
    let mut terminal = editing(&world);
    terminal
        .press("A=1\r9B=2\rC=3")
        .press(SAVE)
        .wait_for("line 2: a key has only")
        .wait_for("C=•");
    assert_eq!(terminal.press("\x1b[3~").press(SAVE).finish(), Some(0));
    assert_eq!(stored(&world, ""), "A=1\nB=2\nC=3\n");
    let mut terminal = editing(&world);
    terminal
        .press("D=4\x03")
        .wait_for("unsaved changes")
        .press("\x1b")
        .wait_for("Nothing was changed");
    assert_eq!(stored(&world, ""), "A=1\nB=2\nC=3\n");
}

#[test]
fn a_change_made_meanwhile_is_kept() {
    let world = World::new();
    set(&world, "A", "1", "");
    let mut terminal = editing(&world);
    set(&world, "A", "theirs", "");
    set(&world, "B", "theirs", "");
    terminal
        .press("\x7fmine")
        .press(SAVE)
        .wait_for("A in the global scope was changed elsewhere");
    assert_eq!(
        terminal
            .press("\x7f\x7f\x7f\x7f\rC=mine")
            .press(SAVE)
            .finish(),
        Some(0)
    );
    assert_eq!(stored(&world, ""), "A=theirs\nB=theirs\nC=mine\n");
}

#[test]
fn the_prompt_hides_a_long_paste_of_several_lines() {
    let (world, long) = (World::new(), made_up("long", 5000));
    let mut terminal = Terminal::run(&world, &["secret", "set", "PEM"]);
    terminal
        .wait_for("PEM: ")
        .press(&format!("{long}\r\n{SECRET}\r\n"));
    assert!(terminal.finish() == Some(0) && !terminal.history.contains(&SECRET[..8]));
    assert_eq!(
        stored(&world, ""),
        format!("PEM<<END\n{long}\n{SECRET}\nEND\n")
    );
}
