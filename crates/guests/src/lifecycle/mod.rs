//! Adds, creates and removes a guest.
//!
//! Each operation locks the guest, and checks all that it can before it changes anything.

mod clone;
mod reset;

use std::fs;

use hushgate_platform::debug;
use hushgate_store::{Entry, GuestId};

pub use self::reset::Keep;
use crate::delivery::Goal;
use crate::error::{Error, Result, failed, invalid};
use crate::registry::is_name;
use crate::{Fleet, Guest, Kind, Recipe, Repository, State, ssh};

impl Fleet {
    /// Adopts a machine that exists, clones `repository` in it, and delivers its secrets.
    ///
    /// Adding the same one again is harmless, and is how a failed clone is repeated.
    pub fn add(
        &self,
        id: GuestId,
        machine: Kind,
        repository: Option<Repository>,
        token: Option<&Entry>,
    ) -> Result<()> {
        let _lock = self.lock_guest(&id)?;
        let guest = self.adopted(id, machine, repository)?;
        self.check_before_setup(&guest, token)?;

        let state = self.state(&guest);
        match &state {
            State::Running | State::Stopped => self.warn_of_exposures(&guest)?,
            State::Missing => {
                return failed("Lima has no such instance; `limactl list` shows them");
            }
            State::Unreachable(reason) => {
                return failed(format!(
                    "nothing was added, because it cannot be reached: {reason}"
                ));
            }
        }

        self.register(&guest)?;
        if state == State::Stopped && guest.repository.is_none() {
            let label = self.registry()?.label(&guest.id);
            self.tell(format!(
                "It is stopped, and gets its secrets at `hushgate guest start {label}`."
            ));
            return Ok(());
        }
        self.power_on(&guest)?;
        self.clone_and_apply(&guest, token)
    }

    /// Returns the entry for a machine that is being added, with what an earlier entry had.
    fn adopted(&self, id: GuestId, machine: Kind, repository: Option<Repository>) -> Result<Guest> {
        let mut guest = Guest {
            id,
            machine,
            recipe: None,
            repository,
            applied: None,
        };
        let Some(old) = self.registry()?.guest(&guest.id).cloned() else {
            return Ok(guest);
        };

        if old.machine != guest.machine {
            let name = guest.id.name;
            return failed(format!(
                "{name} is another machine already; choose another name"
            ));
        }
        guest.recipe = old.recipe;
        guest.repository = guest.repository.or(old.repository);
        Ok(guest)
    }

    /// Makes a new Lima VM from `recipe`, clones `repository` in it, and delivers its secrets.
    pub fn create(
        &self,
        id: GuestId,
        recipe: Recipe,
        repository: Option<Repository>,
        token: Option<&Entry>,
    ) -> Result<()> {
        let _lock = self.lock_guest(&id)?;
        let guest = Guest {
            machine: Kind::Lima(id.name.clone()),
            id,
            recipe: Some(recipe),
            repository,
            applied: None,
        };
        self.check_before_setup(&guest, token)?;
        self.check_name_is_free(&guest)?;

        self.register(&guest)?;
        if let Err(error) = self.build_vm(&guest) {
            self.discard_half_made(&guest);
            return Err(error);
        }

        let set_up = self
            .power_on(&guest)
            .and_then(|()| self.clone_and_apply(&guest, token));
        let label = self.registry()?.label(&guest.id);
        set_up.or_else(|error| {
            failed(format!(
                "the VM was made, but: {error}. `hushgate guest add {label} --lima {}`, with \
                 --repo if you want one, goes on from here",
                guest.id.name
            ))
        })
    }

    /// Fails if the registry or Lima has something of the new guest's name.
    fn check_name_is_free(&self, guest: &Guest) -> Result<()> {
        let state = self.state(guest);
        if self.registry()?.guest(&guest.id).is_some() {
            return failed("there is such a guest already; `hushgate guest reset` builds it again");
        }

        let name = &guest.id.name;
        match state {
            State::Missing => Ok(()),
            State::Unreachable(reason) => failed(reason),
            State::Running | State::Stopped => failed(format!(
                "Lima has such an instance already; adopt it with `hushgate guest add {name} \
                 --lima {name}`"
            )),
        }
    }

    /// Deletes the instance that Lima leaves behind when it fails, and then forgets the guest.
    fn discard_half_made(&self, guest: &Guest) {
        if self.delete_vm(guest).is_err() {
            debug!("a half-made VM could not be deleted, so its guest stays listed");
        } else if self.unregister(&guest.id).is_err() {
            debug!("a half-made VM was deleted, but its guest could not be taken off the list");
        }
    }

    /// Deletes the guest's secrets, and its VM if hushgate made it and `keeps_vm` is false.
    ///
    /// From any other machine it takes the files back. Unless `is_forced`, it does all of that or
    /// nothing.
    pub fn remove(&self, id: &GuestId, keeps_vm: bool, is_forced: bool) -> Result<()> {
        let _lock = self.lock_guest(id)?;
        let has_store = self.store.open()?.is_some();
        let archive = self.archive(id);
        if archive.exists() {
            return failed(format!(
                "nothing was removed, because a failed reset left your files in {}; move or delete \
                 that",
                archive.display()
            ));
        }

        if let Some(guest) = self.registry()?.guest(id) {
            let cleanup = if guest.recipe.is_some() && !keeps_vm {
                Cleanup::DeleteVm
            } else {
                Cleanup::TakeFilesBack
            };
            if let Err(error) = self.clean_up(guest, cleanup) {
                if !is_forced {
                    return failed(format!(
                        "it was not removed: {error}. With --force, hushgate only forgets it"
                    ));
                }
                let risk =
                    format!("secrets may still be on that machine, so rotate them ({error})");
                self.warn(guest, &risk);
            }
        }

        if has_store {
            self.store.change(|contents| {
                contents.retain(|slot| slot.owner.as_ref() != Some(id));
                Ok::<_, Error>(())
            })?;
        }
        self.unregister(id)?;
        Ok(fs::remove_dir_all(self.folder(id))?)
    }

    /// Gets the secrets off the guest's machine.
    fn clean_up(&self, guest: &Guest, cleanup: Cleanup) -> Result<()> {
        match (self.state(guest), cleanup) {
            (State::Missing, _) => failed("Lima has no such instance here"),
            (_, Cleanup::DeleteVm) => self.delete_vm(guest),
            (State::Stopped, Cleanup::TakeFilesBack) => {
                failed("it is stopped, and must run for its secrets to be taken out")
            }
            (_, Cleanup::TakeFilesBack) => {
                self.deliver(guest, Goal::TakeBack)?;
                Ok(())
            }
        }
    }

    /// Fails if the request is wrong in itself, or if the store does not open.
    fn check_before_setup(&self, guest: &Guest, token: Option<&Entry>) -> Result<()> {
        check_machine(&guest.machine)?;
        if let Some(token) = token {
            check_token(token, guest.repository.as_ref())?;
        }
        self.secrets_for(guest)?;
        Ok(())
    }

    fn register(&self, guest: &Guest) -> Result<()> {
        self.change(|registry| registry.put_guest(guest))
    }

    fn unregister(&self, id: &GuestId) -> Result<()> {
        self.change(|registry| {
            registry.remove_guest(id);
            Ok(())
        })
    }

    /// Makes the guest's VM from its recipe, and does not start it.
    fn build_vm(&self, guest: &Guest) -> Result<()> {
        self.tell(format!("Creating {}.", guest.id.name));
        if let Some(lima) = self.machine(guest)?.lima()
            && let Some(recipe) = &guest.recipe
        {
            lima.create(recipe)?;
        }

        // Lima's own override.yaml has the last word, and may have added mounts.
        self.warn_of_exposures(guest)
    }

    /// Returns whether the guest's VM exists. One of its name that hushgate did not make is an
    /// error.
    fn has_own_vm(&self, guest: &Guest) -> Result<bool> {
        let machine = self.machine(guest)?;
        let Some(lima) = machine.lima() else {
            return Ok(false);
        };

        match lima.find()? {
            None => Ok(false),
            Some(instance) if instance.is_hushgates() => Ok(true),
            Some(_) => failed("Lima's instance of this name is not the one that hushgate made"),
        }
    }

    /// Deletes the guest's VM, if it exists and hushgate made it.
    fn delete_vm(&self, guest: &Guest) -> Result<()> {
        let exists = self.has_own_vm(guest)?;
        match self.machine(guest)?.lima() {
            Some(lima) if exists => lima.delete(),
            _ => Ok(()),
        }
    }
}

/// The way in which a guest that is being removed loses its secrets.
#[derive(Clone, Copy)]
enum Cleanup {
    /// Its VM is deleted, with all that is in it.
    DeleteVm,
    /// Its machine stays, without what was delivered to it.
    TakeFilesBack,
}

/// Refuses a name that is not safe to give to `ssh` or `limactl`.
fn check_machine(machine: &Kind) -> Result<()> {
    match machine {
        Kind::Ssh(destination) => ssh::check_destination(destination),
        Kind::Lima(instance) if is_name(instance) => Ok(()),
        Kind::Lima(_) => invalid("not the name of a Lima instance"),
    }
}

/// Refuses a clone token that is not one word, or that there would be no slot for.
fn check_token(token: &Entry, repository: Option<&Repository>) -> Result<()> {
    let Some(repository) = repository else {
        return invalid("a clone token needs a repository");
    };
    if token.expose().contains(char::is_whitespace) {
        return invalid("a token is one word, with no space or line break");
    }
    repository.token_slot(&None)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machines_name_cannot_be_an_option() {
        assert!(check_machine(&Kind::Lima("vm".to_owned())).is_ok());
        assert!(check_machine(&Kind::Lima("--help".to_owned())).is_err());
        assert!(check_machine(&Kind::Ssh("-v".to_owned())).is_err());
    }

    #[test]
    fn a_clone_token_is_one_word_for_a_known_forge() {
        let github = Repository::new("https://github.com/a/b", "auto").unwrap();
        let unknown = Repository::new("https://a.test/a/b", "auto").unwrap();
        let token = Entry::new("made-up").unwrap();

        assert!(check_token(&token, Some(&github)).is_ok());
        assert!(check_token(&token, Some(&unknown)).is_err());
        assert!(check_token(&token, None).is_err());
        assert!(check_token(&Entry::new("made-up\n").unwrap(), Some(&github)).is_err());
    }
}
