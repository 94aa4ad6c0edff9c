//! All the guests, with the store that feeds them.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use data_encoding::HEXLOWER;
use hushgate_platform::disk;
use hushgate_store::{Contents, GuestId, Store};

use crate::{Guest, Machine, Registry, Result, State, delivery, failed};

/// The store must be unlocked for anything that delivers.
#[derive(Clone)]
pub struct Fleet {
    pub store: Store,
    /// Whether ssh may ask questions, and Lima show its progress.
    pub is_attended: bool,
    /// Gets progress and warnings, a line at a time.
    pub report: Arc<dyn Fn(String) + Send + Sync>,
}

/// What became of a change in the store.
pub enum Followed {
    Applied,
    AtNextStart,
    /// The store has secrets for it, but it was never added.
    NotAdded,
}

impl Fleet {
    fn path(&self) -> PathBuf {
        self.store.path.with_file_name("guests.json")
    }

    pub(crate) fn folder(&self, id: &GuestId) -> PathBuf {
        self.store.path.with_file_name("guests").join(format!(
            "{}-{}",
            id.name,
            HEXLOWER.encode(id.connection.as_bytes())
        ))
    }

    /// Keeps other changes to this guest waiting, so that an older delivery never lands on a newer one.
    pub(crate) fn hold(&self, id: &GuestId) -> Result<File> {
        Ok(disk::lock(&self.folder(id))?)
    }

    pub fn registry(&self) -> Result<Registry> {
        Registry::read(&self.path())
    }

    pub fn change<T>(&self, work: impl FnOnce(&mut Registry) -> Result<T>) -> Result<T> {
        Registry::change(&self.path(), work)
    }

    pub fn guest(&self, id: &GuestId) -> Result<Guest> {
        let registry = self.registry()?;
        let unknown = || {
            failed(format!(
                "there is no guest {}; `hushgate guest add` or `create` makes one",
                registry.label(id)
            ))
        };
        registry.guest(id).cloned().map_or_else(unknown, Ok)
    }

    pub fn machine(&self, guest: &Guest) -> Result<Machine> {
        let profile = self.registry()?.profile_of(&guest.id).cloned();
        if profile.is_none() && guest.id.connection != GuestId::LOCAL {
            return failed(format!(
                "no profile is for {}; add one with `hushgate guest profile add` or `import`",
                guest.id.connection
            ));
        }
        Ok(Machine {
            kind: guest.machine.clone(),
            profile,
            is_attended: self.is_attended,
        })
    }

    pub fn state(&self, guest: &Guest) -> State {
        self.machine(guest).map_or_else(
            |error| State::Unreachable(error.to_string()),
            |machine| machine.state(),
        )
    }

    /// What the guest should have, and its fingerprint.
    pub(crate) fn wanted(&self, guest: &Guest) -> Result<(Contents, String)> {
        let owner = Some(guest.id.clone());
        let (fingerprint, mut contents) = self
            .store
            .open()?
            .map(|opened| (opened.fingerprint(&owner), opened.contents))
            .unwrap_or_default();
        contents.retain(|slot| slot.owner == owner);
        guest
            .repository
            .iter()
            .for_each(|repository| repository.lend_global_token(&owner, &mut contents));
        Ok((contents, fingerprint))
    }

    pub fn is_pending(&self, guest: &Guest) -> Result<bool> {
        Ok(guest.applied != Some(self.wanted(guest)?.1))
    }

    pub(crate) fn deliver(
        &self,
        guest: &Guest,
        contents: Option<&Contents>,
    ) -> Result<Vec<String>> {
        self.set_applied(&guest.id, None)?;
        delivery::deliver(&self.machine(guest)?, &Some(guest.id.clone()), contents)
    }

    fn set_applied(&self, id: &GuestId, applied: Option<String>) -> Result<()> {
        self.change(|registry| {
            registry
                .guests
                .iter_mut()
                .filter(|guest| guest.id == *id)
                .for_each(|guest| guest.applied.clone_from(&applied));
            Ok(())
        })
    }

    /// For a guest that is held.
    pub(crate) fn apply_held(&self, guest: &Guest) -> Result<()> {
        let (contents, fingerprint) = self.wanted(guest)?;
        self.deliver(guest, Some(&contents))?
            .into_iter()
            .for_each(|warning| self.warn(guest, &warning));
        self.set_applied(&guest.id, Some(fingerprint))
    }

    pub(crate) fn warn(&self, guest: &Guest, warning: &str) {
        (self.report)(format!("Warning: {}: {warning}.", guest.id.name));
    }

    pub fn warn_of_exposures(&self, guest: &Guest) -> Result<()> {
        self.machine(guest)?
            .exposures()?
            .iter()
            .for_each(|exposure| self.warn(guest, &format!("it {exposure}")));
        Ok(())
    }

    /// Delivers to the guest if it is running.
    pub fn apply(&self, id: &GuestId) -> Result<Followed> {
        let Some(guest) = self.registry()?.guest(id).cloned() else {
            return Ok(Followed::NotAdded);
        };
        let _held = self.hold(id)?;
        match self.state(&guest) {
            State::Running => self
                .apply_held(&self.guest(id)?)
                .map(|()| Followed::Applied),
            State::Stopped => Ok(Followed::AtNextStart),
            State::Missing => failed(MISSING),
            State::Unreachable(reason) => failed(reason),
        }
    }

    pub(crate) fn power_on(&self, guest: &Guest) -> Result<()> {
        let machine = self.machine(guest)?;
        match (machine.state(), machine.lima()) {
            (State::Stopped, Some(lima)) => {
                (self.report)(format!("Starting {}.", guest.id.name));
                lima.start()
            }
            (State::Missing, _) => failed(MISSING),
            (State::Unreachable(reason), _) => failed(reason),
            _ => Ok(()),
        }
    }

    pub fn start(&self, id: &GuestId) -> Result<()> {
        let (guest, _held) = (self.guest(id)?, self.hold(id)?);
        self.power_on(&guest)?;
        if self.archive(id).exists() {
            self.warn(&guest, "a failed reset left its files on this machine; `hushgate guest reset` restores them");
        }
        self.apply_held(&guest).or_else(|error| {
            failed(format!(
                "it is running, but its secrets were not applied: {error}"
            ))
        })
    }

    pub fn stop(&self, id: &GuestId) -> Result<()> {
        let machine = self.machine(&self.guest(id)?)?;
        match machine.lima() {
            None => failed("hushgate only connects to this machine, and does not stop it"),
            Some(_) if machine.state() == State::Stopped => Ok(()),
            Some(lima) => lima.stop(),
        }
    }
}

const MISSING: &str = "Lima has no such instance. Its secrets are kept";
