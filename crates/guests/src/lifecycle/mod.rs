//! Adding, creating, resetting and removing a guest.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use hushgate_core::quote;
use hushgate_store::{Entry, GuestId};

use crate::profile::check_destination;
use crate::{
    Error, Fleet, Guest, Kind, Recipe, Repository, Result, State, failed, invalid, is_name,
};

/// What a reset carries over to the new VM.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Nothing,
    Checkout,
    Home,
}

fn check(guest: &Guest, token: Option<&Entry>) -> Result<()> {
    match &guest.machine {
        Kind::Ssh(destination) => check_destination(destination)?,
        Kind::Lima(instance) if !is_name(instance) => {
            return invalid("not the name of a Lima instance");
        }
        Kind::Lima(_) => {}
    }
    match (token, &guest.repository) {
        (None, _) => Ok(()),
        (Some(_), None) => invalid("a clone token needs a repository"),
        (Some(token), _) if token.expose().contains(char::is_whitespace) => {
            invalid("a token is one word, with no space or line break")
        }
        (_, Some(repository)) => repository.token_slot(&None).map(drop),
    }
}

impl Fleet {
    /// Adopts a machine. Adding the same one again is harmless, and is how a failed clone is repeated.
    pub fn add(
        &self,
        id: GuestId,
        machine: Kind,
        repository: Option<Repository>,
        token: Option<&Entry>,
    ) -> Result<()> {
        let _held = self.hold(&id)?;
        let (recipe, old_repository) = match self.registry()?.guest(&id).cloned() {
            Some(old) if old.machine != machine => {
                return failed(format!(
                    "{} is another machine already; choose another name",
                    id.name
                ));
            }
            old => old
                .map(|old| (old.recipe, old.repository))
                .unwrap_or_default(),
        };
        let guest = Guest {
            id,
            machine,
            recipe,
            repository: repository.or(old_repository),
            applied: None,
        };
        check(&guest, token)?;
        self.wanted(&guest)?;
        let state = self.state(&guest);
        match &state {
            State::Missing => {
                return failed("Lima has no such instance; `limactl list` shows them");
            }
            State::Unreachable(reason) => {
                return failed(format!(
                    "nothing was added, because it cannot be reached: {reason}"
                ));
            }
            State::Running | State::Stopped => self.warn_of_exposures(&guest)?,
        }
        self.register(&guest)?;
        if state == State::Stopped && guest.repository.is_none() {
            (self.report)(format!(
                "It is stopped, and gets its secrets at `hushgate guest start {}`.",
                self.registry()?.label(&guest.id)
            ));
            return Ok(());
        }
        self.power_on(&guest)?;
        self.furnish(&guest, token)
    }

    pub fn create(
        &self,
        id: GuestId,
        recipe: Recipe,
        repository: Option<Repository>,
        token: Option<&Entry>,
    ) -> Result<()> {
        let _held = self.hold(&id)?;
        let guest = Guest {
            machine: Kind::Lima(id.name.clone()),
            id,
            recipe: Some(recipe),
            repository,
            applied: None,
        };
        check(&guest, token)?;
        self.wanted(&guest)?;
        match self.state(&guest) {
            _ if self.registry()?.guest(&guest.id).is_some() => {
                return failed(
                    "there is such a guest already; `hushgate guest reset` builds it again",
                );
            }
            State::Missing => {}
            State::Unreachable(reason) => return failed(reason),
            _ => {
                return failed(format!(
                    "Lima has such an instance already; adopt it with `hushgate guest add {0} --lima {0}`",
                    guest.id.name
                ));
            }
        }
        self.register(&guest)?;
        if let Err(error) = self.build(&guest) {
            // Lima leaves a half-made instance behind.
            let _ = self
                .delete_vm(&guest)
                .and_then(|()| self.unregister(&guest.id));
            return Err(error);
        }
        let furnished = self
            .power_on(&guest)
            .and_then(|()| self.furnish(&guest, token));
        let again = format!(
            "hushgate guest add {} --lima {}",
            self.registry()?.label(&guest.id),
            guest.id.name
        );
        furnished.or_else(|error| {
            failed(format!("the VM was made, but: {error}. `{again}`, with --repo if you want one, goes on from here"))
        })
    }

    /// Builds the VM again. What is kept waits on this machine, unopened, until it is back in a VM.
    pub fn reset(&self, id: &GuestId, keep: Keep, token: Option<&Entry>) -> Result<()> {
        let (guest, _held) = (self.resettable(id, keep)?, self.hold(id)?);
        check(&guest, token)?;
        self.wanted(&guest)?;
        self.own_vm(&guest)?;
        let template = guest
            .recipe
            .as_ref()
            .and_then(|recipe| recipe.template.as_deref())
            .map(Path::new);
        if let Some(file) = template
            .filter(|file| id.connection == GuestId::LOCAL && file.is_absolute() && !file.exists())
        {
            return failed(format!(
                "nothing was reset, because its template {} is gone",
                file.display()
            ));
        }
        let archive = self.archive(id);
        if archive.exists() {
            // The VM may have been used since, so this is not for hushgate to choose.
            if keep != Keep::Nothing {
                return failed(format!(
                    "an earlier reset left {}; reset without --keep to restore that, or delete it",
                    archive.display()
                ));
            }
            (self.report)("Restoring what an earlier reset kept.".to_owned());
        } else if keep != Keep::Nothing {
            self.power_on(&guest)?;
            self.pack(&guest, keep, &archive)
                .inspect_err(|_| _ = self.apply_held(&guest))?;
        }
        let rebuild = || {
            self.delete_vm(&guest)
                .inspect_err(|_| _ = self.apply_held(&guest))?;
            self.register(&guest)?;
            self.build(&guest)?;
            self.power_on(&guest)?;
            if archive.exists() {
                self.machine(&guest)?
                    .feed("tar -xpf -", File::open(&archive)?)?;
                fs::remove_file(&archive)?;
            }
            self.furnish(&guest, token)
        };
        rebuild().map_err(|error| match archive.exists() {
            true => Error::Failed(format!(
                "{error}. What you kept is in {}, and the next reset restores it",
                archive.display()
            )),
            false => error,
        })
    }

    pub fn resettable(&self, id: &GuestId, keep: Keep) -> Result<Guest> {
        match self.guest(id)? {
            Guest { recipe: None, .. } => failed("hushgate resets only a VM that it created"),
            Guest {
                repository: None, ..
            } if keep == Keep::Checkout => invalid("this guest has no repository to keep"),
            guest => Ok(guest),
        }
    }

    /// Deletes the guest's secrets, and its VM if hushgate made it. From any other machine it takes the files back.
    /// Unless `is_forced`, it does all of that or nothing.
    pub fn remove(&self, id: &GuestId, keeps_vm: bool, is_forced: bool) -> Result<()> {
        let (_held, has_store) = (self.hold(id)?, self.store.open()?.is_some());
        if self.archive(id).exists() {
            return failed(format!(
                "nothing was removed, because a failed reset left your files in {}; move or delete that",
                self.archive(id).display()
            ));
        }
        if let Some(guest) = self.registry()?.guest(id) {
            let cleaned = match self.state(guest) {
                State::Missing => failed("Lima has no such instance here"),
                _ if guest.recipe.is_some() && !keeps_vm => self.delete_vm(guest),
                State::Stopped => {
                    failed("it is stopped, and must run for its secrets to be taken out")
                }
                _ => self.deliver(guest, None).map(drop),
            };
            match cleaned {
                Err(error) if is_forced => self.warn(
                    guest,
                    &format!("secrets may still be on that machine, so rotate them ({error})"),
                ),
                Err(error) => {
                    return failed(format!(
                        "it was not removed: {error}. With --force, hushgate only forgets it"
                    ));
                }
                Ok(()) => {}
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

    fn register(&self, guest: &Guest) -> Result<()> {
        self.change(|registry| {
            registry.guests.retain(|old| old.id != guest.id);
            // Two guests on one machine would take back each other's secrets.
            if let Some(twin) = registry.guests.iter().find(|old| {
                old.machine == guest.machine && old.id.connection == guest.id.connection
            }) {
                return failed(format!(
                    "this machine is the guest {} already",
                    twin.id.name
                ));
            }
            registry.guests.push(Guest {
                applied: None,
                ..guest.clone()
            });
            registry.guests.sort_by(|a, b| a.id.cmp(&b.id));
            Ok(())
        })
    }

    fn unregister(&self, id: &GuestId) -> Result<()> {
        self.change(|registry| {
            registry.guests.retain(|guest| guest.id != *id);
            Ok(())
        })
    }

    fn build(&self, guest: &Guest) -> Result<()> {
        (self.report)(format!("Creating {}.", guest.id.name));
        self.machine(guest)?
            .lima()
            .zip(guest.recipe.as_ref())
            .map_or(Ok(()), |(lima, recipe)| lima.create(recipe))?;
        // Lima's own override.yaml has the last word.
        self.warn_of_exposures(guest)
    }

    pub(crate) fn archive(&self, id: &GuestId) -> PathBuf {
        self.folder(id).join("kept.tar")
    }

    /// Whether the VM exists. Another of its name is an error.
    fn own_vm(&self, guest: &Guest) -> Result<bool> {
        match self
            .machine(guest)?
            .lima()
            .map(|lima| lima.find())
            .transpose()?
            .flatten()
        {
            Some(instance) if !instance.is_hushgates() => {
                failed("Lima's instance of this name is not the one that hushgate made")
            }
            found => Ok(found.is_some()),
        }
    }

    fn delete_vm(&self, guest: &Guest) -> Result<()> {
        let exists = self.own_vm(guest)?;
        self.machine(guest)?
            .lima()
            .filter(|_| exists)
            .map_or(Ok(()), |lima| lima.delete())
    }

    fn pack(&self, guest: &Guest, keep: Keep, archive: &Path) -> Result<()> {
        (self.report)("Saving what is to be kept.".to_owned());
        // So that the archive holds none of the secrets.
        self.deliver(guest, None)?;
        let folder = guest
            .repository
            .as_ref()
            .filter(|_| keep == Keep::Checkout)
            .map_or(".", |repository| &repository.checkout);
        let mut file = hushgate_platform::disk::beside(archive)?;
        let packed = self.machine(guest)?.run(
            format!("tar -cf - {}/.", quote::word(folder)).as_bytes(),
            &mut file,
            None,
        );
        packed.or_else(|error| {
            failed(format!(
                "nothing was reset, because what is to be kept cannot be saved: {error}"
            ))
        })?;
        Ok(hushgate_platform::disk::commit(file, archive, 0o600)?)
    }
}
