//! A tile for this machine and one for each guest. Whatever waits for a guest runs on a thread of its own.

mod actions;
mod draw;
mod form;

use std::collections::BTreeSet;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use hushgate_guests::{Guest, State};
use hushgate_store::{GuestId, Owner};

use self::form::Form;
use super::Screen;
use crate::vault::Vault;

const TICK: Duration = Duration::from_millis(100);
const PROBE_EVERY: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Tile {
    owner: Owner,
    label: String,
    guest: Option<Guest>,
    secrets: usize,
    is_pending: bool,
    state: Option<State>,
    is_being_probed: bool,
    work: Option<&'static str>,
}

enum News {
    State(GuestId, State),
    Line(String),
    Done(Owner, String),
}

enum Dialog {
    Create(Form),
    Reset(GuestId, Form),
    Delete(GuestId, String),
}

struct Board {
    vault: Vault,
    news: mpsc::Sender<News>,
    /// This machine's comes first.
    tiles: Vec<Tile>,
    current: usize,
    columns: usize,
    dialog: Option<Dialog>,
    log: Vec<String>,
}

pub fn run(vault: &Vault) -> anyhow::Result<()> {
    vault.contents()?;
    let (news, inbox) = mpsc::channel();
    let lines = news.clone();
    let vault = Vault {
        board: Some(Arc::new(move |line| _ = lines.send(News::Line(line)))),
        ..vault.clone()
    };
    let mut board = Board {
        vault,
        news,
        tiles: Vec::new(),
        current: 0,
        columns: 1,
        dialog: None,
        log: Vec::new(),
    };
    board.reload()?;
    let (mut screen, mut loaded, mut was_warned) = (Screen::open()?, Instant::now(), false);
    loop {
        let finished = inbox
            .try_iter()
            .map(|news| usize::from(board.take(news)))
            .sum::<usize>();
        if finished > 0 || loaded.elapsed() > PROBE_EVERY {
            loaded = Instant::now();
            let reloaded = board.reload();
            board.note(reloaded);
        }
        screen.0.draw(|frame| board.draw(frame))?;
        if !event::poll(TICK)? {
            continue;
        }
        match (event::read()?, &mut board.dialog) {
            (Event::Paste(text), Some(Dialog::Create(form) | Dialog::Reset(_, form))) => {
                form.paste(&text)
            }
            (Event::Key(key), Some(_)) => board.answer(key),
            (Event::Key(key), None) if is_cancel(key) || key.code == KeyCode::Char('q') => {
                if std::mem::replace(&mut was_warned, true)
                    || board.tiles.iter().all(|tile| tile.work.is_none())
                {
                    return Ok(());
                }
                board
                    .log
                    .push("Work is still going on. q again leaves it unfinished.".to_owned());
            }
            (Event::Key(key), None) => {
                was_warned = false;
                let done = board.press(key.code, &mut screen);
                board.note(done);
            }
            _ => {}
        }
    }
}

fn is_cancel(key: KeyEvent) -> bool {
    key.code == KeyCode::Esc
        || (key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL))
}

impl Board {
    fn selected(&self) -> &Tile {
        &self.tiles[self.current]
    }

    fn note(&mut self, outcome: anyhow::Result<()>) {
        self.log.extend(
            outcome
                .err()
                .map(|error| self.vault.masked(error))
                .filter(|line| self.log.last() != Some(line)),
        );
    }

    /// Returns whether some work has ended.
    fn take(&mut self, news: News) -> bool {
        let is_done = matches!(news, News::Done(..));
        match news {
            News::State(id, state) => {
                for tile in self
                    .tiles
                    .iter_mut()
                    .filter(|tile| tile.owner.as_ref() == Some(&id))
                {
                    (tile.state, tile.is_being_probed) = (Some(state.clone()), false);
                }
            }
            News::Line(line) => self.log.push(line),
            News::Done(owner, line) => {
                for tile in self.tiles.iter_mut().filter(|tile| tile.owner == owner) {
                    (tile.work, tile.state, tile.is_being_probed) = (None, None, false);
                }
                self.log.push(line);
            }
        }
        is_done
    }

    fn reload(&mut self) -> anyhow::Result<()> {
        let (contents, fleet) = (self.vault.contents()?, self.vault.fleet());
        let (registry, chosen) = (
            fleet.registry()?,
            self.tiles.get(self.current).map(|tile| tile.owner.clone()),
        );
        let mut owners: BTreeSet<Owner> = contents
            .iter()
            .map(|(slot, _)| slot.owner.clone())
            .chain([None])
            .collect();
        owners.extend(registry.guests.iter().map(|guest| Some(guest.id.clone())));
        owners.extend(
            self.tiles
                .iter()
                .filter(|tile| tile.work.is_some())
                .map(|tile| tile.owner.clone()),
        );
        let mut old = std::mem::take(&mut self.tiles);
        for owner in owners {
            let mut tile = old
                .extract_if(.., |tile| tile.owner == owner)
                .next()
                .unwrap_or_default();
            tile.label = owner
                .as_ref()
                .map_or("this machine".to_owned(), |id| registry.label(id));
            tile.guest = owner.as_ref().and_then(|id| registry.guest(id)).cloned();
            tile.is_pending = tile
                .guest
                .as_ref()
                .is_some_and(|guest| fleet.is_pending(guest).unwrap_or(true));
            (tile.secrets, tile.owner) = (contents.of(&owner).count(), owner);
            if let Some(guest) = tile
                .guest
                .clone()
                .filter(|_| !tile.is_being_probed && tile.work.is_none())
            {
                tile.is_being_probed = true;
                let (vault, news) = (self.vault.clone(), self.news.clone());
                std::thread::spawn(move || {
                    let state = match vault.fleet().state(&guest) {
                        State::Unreachable(reason) => State::Unreachable(vault.masked(reason)),
                        state => state,
                    };
                    news.send(News::State(guest.id, state)).is_ok()
                });
            }
            self.tiles.push(tile);
        }
        self.current = self
            .tiles
            .iter()
            .position(|tile| Some(&tile.owner) == chosen.as_ref())
            .unwrap_or(0);
        Ok(())
    }
}
