//! The board of `hushgate ui`, with a tile for this machine and one for each guest.
//!
//! Whatever waits for a guest runs on a thread of its own, and sends [`News`] to the loop here.
//! What a guest says is masked before it reaches the screen.

mod actions;
mod dialog;
mod draw;
mod form;
mod tiles;

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, KeyCode, KeyEvent};
use hushgate_guests::State;
use hushgate_store::{GuestId, Owner};

use self::dialog::Dialog;
use self::tiles::Tile;
use super::{Screen, is_cancel};
use crate::vault::{Progress, Vault};

/// How long to wait for a key before looking for news.
const TICK: Duration = Duration::from_millis(100);

/// How often the tiles are brought up to date, when no job ends sooner.
const RELOAD_EVERY: Duration = Duration::from_secs(10);

/// Shows the board until the user quits.
pub fn run(vault: &Vault) -> anyhow::Result<()> {
    // The passphrase can only be asked for before the board has the terminal.
    vault.contents()?;

    let (news, inbox) = mpsc::channel();
    let mut board = Board::new(vault, news);
    board.reload()?;

    let mut screen = Screen::open()?;
    let mut reloaded_at = Instant::now();
    loop {
        let mut has_job_ended = false;
        for news in inbox.try_iter() {
            has_job_ended |= matches!(news, News::Done(..));
            board.receive(news);
        }
        if has_job_ended || reloaded_at.elapsed() > RELOAD_EVERY {
            reloaded_at = Instant::now();
            if let Err(error) = board.reload() {
                board.show_error(&error);
            }
        }

        screen.draw(|frame| board.draw(frame))?;
        if !event::poll(TICK)? {
            continue;
        }
        match event::read()? {
            Event::Paste(text) => board.paste(&text),
            Event::Key(key) if board.dialog.is_some() => board.answer(key),
            Event::Key(key) if is_quit(key) => {
                let may_quit = board.may_quit();
                if may_quit {
                    return Ok(());
                }
            }
            Event::Key(key) => {
                board.was_warned = false;
                if let Err(error) = board.press(key.code, &mut screen) {
                    board.show_error(&error);
                }
            }
            _ => {}
        }
    }
}

fn is_quit(key: KeyEvent) -> bool {
    is_cancel(key) || key.code == KeyCode::Char('q')
}

/// What another thread tells the board. Any text in it has been masked.
enum News {
    /// A probe has found a guest's state.
    State(GuestId, State),
    /// A job has a line of progress.
    Line(String),
    /// The job on an owner's tile has ended, with this line.
    Done(Owner, String),
}

impl News {
    /// Sends this to the board, if it is still open.
    fn send(self, board: &mpsc::Sender<Self>) {
        let _ = board.send(self);
    }
}

/// Everything that the board shows.
struct Board {
    vault: Vault,
    /// The end of the channel that each new thread gets a copy of.
    news: mpsc::Sender<News>,
    /// The tiles, of which this machine's is the first.
    tiles: Vec<Tile>,
    /// The index of the selected tile.
    current: usize,
    /// How many tiles were in a row when they were last drawn.
    columns: usize,
    dialog: Option<Dialog>,
    /// The lines below the tiles, oldest first.
    messages: Vec<String>,
    /// Whether the user has just been told that quitting would leave work unfinished.
    was_warned: bool,
}

impl Board {
    /// Returns a board that has no tiles until it is reloaded.
    fn new(vault: &Vault, news: mpsc::Sender<News>) -> Self {
        let lines = news.clone();
        let progress = Progress::Board(Arc::new(move |line| News::Line(line).send(&lines)));
        Self {
            vault: vault.with_progress(progress),
            news,
            tiles: Vec::new(),
            current: 0,
            columns: 1,
            dialog: None,
            messages: Vec::new(),
            was_warned: false,
        }
    }

    fn selected(&self) -> &Tile {
        &self.tiles[self.current]
    }

    /// Returns whether the user may quit. While a job runs, the first try only warns.
    fn may_quit(&mut self) -> bool {
        let is_idle = self.tiles.iter().all(|tile| tile.job.is_none());
        if is_idle || self.was_warned {
            return true;
        }

        self.was_warned = true;
        let warning = "Work is still going on. q again leaves it unfinished.";
        self.messages.push(warning.to_owned());
        false
    }

    /// Adds an error to the messages, masked, unless it is the latest one already.
    fn show_error(&mut self, error: &anyhow::Error) {
        let line = self.vault.masked(error);
        if self.messages.last() != Some(&line) {
            self.messages.push(line);
        }
    }

    /// Puts `news` on its tile or among the messages.
    fn receive(&mut self, news: News) {
        match news {
            News::State(id, state) => {
                for tile in self.tiles_of(&Some(id)) {
                    tile.state = Some(state.clone());
                    tile.is_being_probed = false;
                }
            }
            News::Line(line) => self.messages.push(line),
            News::Done(owner, line) => {
                for tile in self.tiles_of(&owner) {
                    tile.job = None;
                    tile.state = None;
                    tile.is_being_probed = false;
                }
                self.messages.push(line);
            }
        }
    }

    /// Returns the tiles of `owner`. A name that is created again has two until the next reload.
    fn tiles_of(&mut self, owner: &Owner) -> impl Iterator<Item = &mut Tile> {
        self.tiles
            .iter_mut()
            .filter(move |tile| tile.owner == *owner)
    }
}

#[cfg(test)]
mod tests;
