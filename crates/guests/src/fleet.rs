//! Keeps the guests in step with the store, and starts and stops them.
//!
//! Adding, resetting and removing a guest is in [`crate::lifecycle`].

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use data_encoding::HEXLOWER;
use hushgate_platform::{debug, disk};
use hushgate_store::{Contents, GuestId, Store};

use crate::delivery::{self, Goal};
use crate::error::{Result, failed};
use crate::ssh::Attendance;
use crate::{Guest, Machine, Registry, State};

const NO_SUCH_INSTANCE: &str = "Lima has no such instance. Its secrets are kept";

/// All the guests, with the store that feeds them.
///
/// The store must be unlocked for anything that delivers.
#[derive(Clone)]
pub struct Fleet {
    /// The store, beside which the registry and each guest's folder are kept.
    pub store: Store,
    /// Whether ssh may ask questions, and Lima show its progress.
    pub is_attended: bool,
    /// The function that gets progress and warnings, a line at a time.
    pub report: Arc<dyn Fn(String) + Send + Sync>,
}

/// What became of a change to a guest's secrets.
pub enum Followed {
    /// The guest has been given its secrets.
    Applied,
    /// The guest is stopped, and gets its secrets when it is started.
    AtNextStart,
    /// The store has secrets for the guest, but it was never added.
    NotAdded,
}

/// What one guest should have.
#[derive(Default)]
pub(crate) struct GuestSecrets {
    /// The guest's own secrets, and no other owner's.
    pub contents: Contents,
    /// The store's fingerprint of them.
    pub fingerprint: String,
}

impl Fleet {
    /// Reads the list of guests and profiles.
    pub fn registry(&self) -> Result<Registry> {
        Registry::read(&self.registry_path())
    }

    /// Runs `work` on the newest registry while no other writer can, and saves it if that succeeds.
    pub fn change<T>(&self, work: impl FnOnce(&mut Registry) -> Result<T>) -> Result<T> {
        Registry::change(&self.registry_path(), work)
    }

    /// Returns the guest with this identity, which must have been added.
    pub fn guest(&self, id: &GuestId) -> Result<Guest> {
        let registry = self.registry()?;
        match registry.guest(id) {
            Some(guest) => Ok(guest.clone()),
            None => failed(format!(
                "there is no guest {}; `hushgate guest add` or `create` makes one",
                registry.label(id)
            )),
        }
    }

    /// Returns the way into `guest`. One on another host needs that host's profile.
    pub fn machine(&self, guest: &Guest) -> Result<Machine> {
        let profile = self.registry()?.profile_of(&guest.id).cloned();
        if profile.is_none() && guest.id.connection != GuestId::LOCAL {
            return failed(format!(
                "no profile is for {}; add one with `hushgate guest profile add` or `import`",
                guest.id.connection
            ));
        }

        let attendance = if self.is_attended {
            Attendance::Attended
        } else {
            Attendance::Unattended
        };
        Ok(Machine {
            kind: guest.machine.clone(),
            profile,
            attendance,
        })
    }

    /// Finds out whether `guest` is running.
    pub fn state(&self, guest: &Guest) -> State {
        match self.machine(guest) {
            Ok(machine) => machine.state(),
            Err(error) => State::Unreachable(error.to_string()),
        }
    }

    /// Returns whether the store's secrets for `guest` are not what it was last given in full.
    pub fn is_pending(&self, guest: &Guest) -> Result<bool> {
        Ok(guest.applied != Some(self.secrets_for(guest)?.fingerprint))
    }

    /// Reports each way in which `guest` reaches its host's secrets.
    pub fn warn_of_exposures(&self, guest: &Guest) -> Result<()> {
        for exposure in self.machine(guest)?.exposures()? {
            self.warn(guest, &format!("it {exposure}"));
        }
        Ok(())
    }

    /// Delivers the guest's secrets, if it is running.
    pub fn apply(&self, id: &GuestId) -> Result<Followed> {
        let Some(guest) = self.registry()?.guest(id).cloned() else {
            debug!("delivered nothing, because the guest was never added");
            return Ok(Followed::NotAdded);
        };

        let _lock = self.lock_guest(id)?;
        match self.state(&guest) {
            State::Running => {
                // The guest is read again, since it may have changed during the wait for the lock.
                self.apply_locked(&self.guest(id)?)?;
                Ok(Followed::Applied)
            }
            State::Stopped => Ok(Followed::AtNextStart),
            State::Missing => failed(NO_SUCH_INSTANCE),
            State::Unreachable(reason) => failed(reason),
        }
    }

    /// Starts the guest if it is stopped, and delivers its secrets.
    pub fn start(&self, id: &GuestId) -> Result<()> {
        let guest = self.guest(id)?;
        let _lock = self.lock_guest(id)?;
        self.power_on(&guest)?;

        if self.archive(id).exists() {
            self.warn(
                &guest,
                "a failed reset left its files on this machine; `hushgate guest reset` restores \
                 them",
            );
        }
        self.apply_locked(&guest).or_else(|error| {
            failed(format!(
                "it is running, but its secrets were not applied: {error}"
            ))
        })
    }

    /// Shuts down a guest that is a Lima instance.
    pub fn stop(&self, id: &GuestId) -> Result<()> {
        let machine = self.machine(&self.guest(id)?)?;
        let Some(lima) = machine.lima() else {
            return failed("hushgate only connects to this machine, and does not stop it");
        };

        if machine.state() == State::Stopped {
            return Ok(());
        }
        lima.stop()
    }

    fn registry_path(&self) -> PathBuf {
        self.store.path.with_file_name("guests.json")
    }

    /// Returns the folder on this machine that holds the guest's lock and its archive.
    pub(crate) fn folder(&self, id: &GuestId) -> PathBuf {
        let name = format!("{}-{}", id.name, HEXLOWER.encode(id.connection.as_bytes()));
        self.store.path.with_file_name("guests").join(name)
    }

    /// Returns the file in which a reset keeps the guest's files until they are back in a VM.
    pub(crate) fn archive(&self, id: &GuestId) -> PathBuf {
        self.folder(id).join("kept.tar")
    }

    /// Keeps other changes to this guest waiting until the result is dropped, so that an older
    /// delivery never lands on a newer one.
    pub(crate) fn lock_guest(&self, id: &GuestId) -> Result<File> {
        Ok(disk::lock(&self.folder(id))?)
    }

    /// Opens the store, and returns what `guest` should have.
    pub(crate) fn secrets_for(&self, guest: &Guest) -> Result<GuestSecrets> {
        let Some(opened) = self.store.open()? else {
            return Ok(GuestSecrets::default());
        };
        let owner = Some(guest.id.clone());
        let fingerprint = opened.fingerprint(&owner);

        let mut contents = opened.contents;
        contents.retain(|slot| slot.owner == owner);
        if let Some(repository) = &guest.repository {
            repository.lend_global_token(&owner, &mut contents);
        }
        Ok(GuestSecrets {
            contents,
            fingerprint,
        })
    }

    /// Delivers what the store has for `guest`, and records that. The caller has locked the guest.
    pub(crate) fn apply_locked(&self, guest: &Guest) -> Result<()> {
        let secrets = self.secrets_for(guest)?;
        for warning in self.deliver(guest, Goal::Give(&secrets.contents))? {
            self.warn(guest, &warning);
        }
        self.record_applied(&guest.id, Some(secrets.fingerprint))
    }

    /// Changes the guest's files to meet `goal`, and returns warnings.
    ///
    /// The guest is marked as pending first, so that it still is after an interruption.
    pub(crate) fn deliver(&self, guest: &Guest, goal: Goal) -> Result<Vec<String>> {
        self.record_applied(&guest.id, None)?;
        delivery::deliver(&self.machine(guest)?, &Some(guest.id.clone()), goal)
    }

    fn record_applied(&self, id: &GuestId, fingerprint: Option<String>) -> Result<()> {
        self.change(|registry| {
            for guest in &mut registry.guests {
                if guest.id == *id {
                    guest.applied.clone_from(&fingerprint);
                }
            }
            Ok(())
        })
    }

    /// Starts `guest` if it is stopped, and fails if it cannot be reached.
    pub(crate) fn power_on(&self, guest: &Guest) -> Result<()> {
        let machine = self.machine(guest)?;
        match (machine.state(), machine.lima()) {
            (State::Stopped, Some(lima)) => {
                self.tell(format!("Starting {}.", guest.id.name));
                lima.start()
            }
            (State::Running | State::Stopped, _) => Ok(()),
            (State::Missing, _) => failed(NO_SUCH_INSTANCE),
            (State::Unreachable(reason), _) => failed(reason),
        }
    }

    /// Reports a line of progress.
    pub(crate) fn tell(&self, line: impl Into<String>) {
        (self.report)(line.into());
    }

    /// Reports a warning about `guest`.
    pub(crate) fn warn(&self, guest: &Guest, warning: &str) {
        self.tell(format!("Warning: {}: {warning}.", guest.id.name));
    }
}

#[cfg(test)]
mod tests {
    use hushgate_store::{Entry, Protection, Scope, Slot, text};

    use super::*;
    use crate::Error;
    use crate::testing::{guest, owner};

    #[test]
    fn a_guest_gets_only_its_own_secrets_and_is_pending_until_it_has_them() {
        let folder = tempfile::tempdir().unwrap();
        let fleet = Fleet {
            store: Store {
                path: folder.path().join("data/secrets.store"),
                key_folder: folder.path().join("keys"),
                runtime_folder: None,
            },
            is_attended: false,
            report: Arc::new(|_| {}),
        };
        fleet.store.protect(&Protection::File).unwrap();
        let namesake = Some(guest("vm", "me@a.test:22").id);
        for (owner, value) in [(None, "host"), (namesake, "namesake"), (owner(), "own")] {
            let slot = Slot::new(&owner, &Scope::default(), "K").unwrap();
            let entry = Entry::new(value).unwrap();
            fleet
                .store
                .change(|contents| Ok::<_, Error>(contents.set(slot, entry)))
                .unwrap();
        }
        let mut guest = guest("vm", GuestId::LOCAL);

        let secrets = fleet.secrets_for(&guest).unwrap();

        assert_eq!(secrets.contents.iter().count(), 1);
        assert_eq!(*text::render(&owner(), &secrets.contents), "K=own\n");
        assert!(fleet.is_pending(&guest).unwrap());
        guest.applied = Some(secrets.fingerprint);
        assert!(!fleet.is_pending(&guest).unwrap());
    }
}
