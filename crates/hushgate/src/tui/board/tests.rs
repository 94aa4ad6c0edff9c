//! Tests of the board on made-up tiles. None of them has a machine, so nothing is probed.

use anyhow::anyhow;
use ratatui::Terminal;
use ratatui::backend::TestBackend;

use super::*;
use crate::scratch::{Scratch, made_up_value};

fn id(name: &str) -> GuestId {
    GuestId::new(name, GuestId::LOCAL).unwrap()
}

/// Returns a board with this machine's tile, and one for each of `names`.
fn board(scratch: &Scratch, names: &[&str]) -> Board {
    let (news, _) = mpsc::channel();
    let mut board = Board::new(&scratch.vault(), news);
    board.reload().unwrap();
    for &name in names {
        let mut tile = Tile::new(Some(id(name)));
        tile.label = name.to_owned();
        board.tiles.push(tile);
    }
    board
}

fn screen(board: &mut Board, width: u16, height: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| board.draw(frame)).unwrap();
    terminal.backend().to_string()
}

#[test]
fn the_selection_moves_by_the_rows_that_were_drawn_and_stops_at_the_ends() {
    let scratch = Scratch::new();
    let mut board = board(&scratch, &["a", "b", "c"]);
    screen(&mut board, 60, 24);

    let steps = [
        (KeyCode::Left, 0),
        (KeyCode::Down, 2),
        (KeyCode::Down, 3),
        (KeyCode::Right, 3),
        (KeyCode::Up, 1),
        (KeyCode::Char('?'), 1),
    ];
    for (key, selected) in steps {
        board.move_selection(key);
        assert_eq!(board.current, selected, "{key}");
    }
}

#[test]
fn the_page_with_the_selected_tile_is_shown() {
    let scratch = Scratch::new();
    let mut board = board(&scratch, &["first", "second"]);
    board.current = 2;

    let shown = screen(&mut board, 60, 12);

    assert!(shown.contains("╔ second "), "{shown}");
    assert!(shown.contains("not added"), "{shown}");
    assert!(!shown.contains("first"), "{shown}");
}

#[test]
fn quitting_warns_once_while_a_job_runs() {
    let scratch = Scratch::new();
    let mut board = board(&scratch, &["box"]);
    assert!(board.may_quit());

    board.tiles[1].job = Some("starting");

    assert!(!board.may_quit());
    assert!(board.may_quit());
}

#[test]
fn a_tile_without_a_guest_or_secrets_lasts_as_long_as_its_job() {
    let scratch = Scratch::new();
    let mut board = board(&scratch, &["box"]);
    board.tiles[1].job = Some("creating");
    board.current = 1;

    board.reload().unwrap();
    assert_eq!(board.selected().owner, Some(id("box")));

    board.receive(News::Done(Some(id("box")), "Failed".to_owned()));
    board.reload().unwrap();
    assert_eq!(board.tiles.len(), 1);
    assert_eq!(board.selected().label, "this machine");
    assert_eq!(board.messages, ["Failed"]);
}

#[test]
fn an_error_is_masked_and_is_not_repeated() {
    let scratch = Scratch::new();
    let value = made_up_value();
    scratch.write("project/.env", &format!("API_TOKEN={value}\n"));
    let mut board = board(&scratch, &[]);

    board.show_error(&anyhow!("it printed {value}"));
    board.show_error(&anyhow!("it printed {value}"));

    assert_eq!(board.messages.len(), 1);
    assert!(!board.messages[0].contains(&value));
}

#[test]
fn neither_a_paste_nor_enter_agrees_to_a_deletion() {
    let scratch = Scratch::new();
    let mut board = board(&scratch, &["box"]);
    board.dialog = Some(Dialog::Delete(id("box"), "Delete box?".to_owned()));

    board.paste("y");
    board.answer(KeyCode::Enter.into());

    assert!(board.dialog.is_none());
    assert!(board.tiles[1].job.is_none());
}

#[test]
fn a_refused_form_stays_open_with_its_token_hidden() {
    let scratch = Scratch::new();
    let token = made_up_value();
    let mut board = board(&scratch, &[]);
    board.dialog = Some(Dialog::create(&board.vault).unwrap());
    board.paste("box");
    board.answer(KeyCode::Up.into());
    board.paste(&token);

    board.answer(KeyCode::Enter.into());

    let shown = screen(&mut board, 80, 24);
    assert!(
        shown.contains("a clone token needs a repository"),
        "{shown}"
    );
    assert!(!shown.contains(&token));
    assert_eq!(board.tiles.len(), 1);

    board.answer(KeyCode::Esc.into());
    assert!(board.dialog.is_none());
}
