//! The board's tiles, and the threads that probe or change their guests.

use std::collections::BTreeSet;
use std::{mem, thread};

use hushgate_guests::{Fleet, Guest, Registry, State};
use hushgate_platform::log::{Cause, Name, debug};
use hushgate_store::{Contents, Owner};

use super::{Board, News};
use crate::vault::Vault;

/// What the board knows of this machine or of one guest.
#[derive(Default)]
pub struct Tile {
    /// The guest's id, or `None` for this machine.
    pub owner: Owner,
    /// The tile's title.
    pub label: String,
    /// The guest, if it has been added. Secrets can be stored for one before that.
    pub guest: Option<Guest>,
    /// How many secrets are stored for it.
    pub secrets: usize,
    /// Whether the guest lacks the latest of its secrets.
    pub is_pending: bool,
    /// The guest's state, once a probe has answered.
    pub state: Option<State>,
    /// Whether a probe has yet to answer.
    pub is_being_probed: bool,
    /// The word for what a job is doing to it, such as "starting".
    pub job: Option<&'static str>,
}

impl Board {
    /// Reads the store and the guests again, and probes each guest that is not busy.
    pub(super) fn reload(&mut self) -> anyhow::Result<()> {
        let contents = self.vault.contents()?;
        let fleet = self.vault.fleet();
        let registry = fleet.registry()?;
        let selected = self.tiles.get(self.current).map(|tile| tile.owner.clone());
        let owners = self.owners(&contents, &registry);

        let mut old_tiles = mem::take(&mut self.tiles);
        for owner in owners {
            let mut tile = match old_tiles.iter().position(|tile| tile.owner == owner) {
                Some(index) => old_tiles.remove(index),
                None => Tile::new(owner),
            };
            tile.update(&contents, &registry, &fleet);

            if let Some(guest) = &tile.guest
                && !tile.is_being_probed
                && tile.job.is_none()
            {
                self.start_probe(guest.clone());
                tile.is_being_probed = true;
            }
            self.tiles.push(tile);
        }

        self.current = self
            .tiles
            .iter()
            .position(|tile| Some(&tile.owner) == selected.as_ref())
            .unwrap_or(0);
        Ok(())
    }

    /// Runs `job` on a thread of its own, while the tile of `owner` shows the word `doing`.
    ///
    /// The line that the job returns is shown as it is, and its error is masked.
    pub(super) fn start_job(
        &mut self,
        owner: Owner,
        doing: &'static str,
        job: impl FnOnce(&Vault) -> anyhow::Result<String> + Send + 'static,
    ) {
        for tile in self.tiles_of(&owner) {
            tile.job = Some(doing);
        }

        let vault = self.vault.clone();
        let news = self.news.clone();
        thread::spawn(move || {
            let line = match job(&vault) {
                Ok(line) => line,
                Err(error) => format!("Failed: {}", vault.masked(error)),
            };
            News::Done(owner, line).send(&news);
        });
    }

    /// Returns who has a tile: this machine, and whoever has a secret, is a guest or has a job.
    fn owners(&self, contents: &Contents, registry: &Registry) -> BTreeSet<Owner> {
        let mut owners = BTreeSet::from([None]);
        for (slot, _) in contents.iter() {
            owners.insert(slot.owner.clone());
        }
        for guest in &registry.guests {
            owners.insert(Some(guest.id.clone()));
        }
        for tile in &self.tiles {
            if tile.job.is_some() {
                owners.insert(tile.owner.clone());
            }
        }
        owners
    }

    /// Asks for the state of `guest` on a thread of its own.
    fn start_probe(&self, guest: Guest) {
        let vault = self.vault.clone();
        let news = self.news.clone();
        thread::spawn(move || {
            let state = match vault.fleet().state(&guest) {
                State::Unreachable(reason) => State::Unreachable(vault.masked(reason)),
                state => state,
            };
            News::State(guest.id, state).send(&news);
        });
    }
}

impl Tile {
    /// Returns a tile of which only the owner is known.
    pub fn new(owner: Owner) -> Self {
        Self {
            owner,
            ..Self::default()
        }
    }

    /// Fills in what is known without asking the guest.
    fn update(&mut self, contents: &Contents, registry: &Registry, fleet: &Fleet) {
        match &self.owner {
            Some(id) => {
                self.label = registry.label(id);
                self.guest = registry.guest(id).cloned();
            }
            None => self.label = "this machine".to_owned(),
        }
        self.is_pending = self
            .guest
            .as_ref()
            .is_some_and(|guest| may_be_pending(fleet, guest));
        self.secrets = contents.of(&self.owner).count();
    }
}

/// Returns whether `guest` lacks the latest of its secrets, or that cannot be told.
fn may_be_pending(fleet: &Fleet, guest: &Guest) -> bool {
    fleet.is_pending(guest).unwrap_or_else(|error| {
        debug!(
            "could not tell whether a guest has its secrets",
            guest = Name(&guest.id.name),
            cause = Cause(&error)
        );
        true
    })
}
