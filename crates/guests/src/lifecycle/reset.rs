//! Builds a guest's VM again, and carries files over to the new one.
//!
//! What is kept waits on this machine as an archive, which is never unpacked here, until it is back
//! in a VM. So a reset that fails loses nothing, and the next one restores it.

use std::fs::{self, File};
use std::path::Path;

use hushgate_core::quote;
use hushgate_platform::{debug, disk};
use hushgate_store::{Entry, GuestId};

use crate::delivery::Goal;
use crate::error::{Result, failed, invalid};
use crate::{Fleet, Guest};

const ARCHIVE_MODE: u32 = 0o600;

/// What a reset carries over to the new VM.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// Nothing is saved from the old VM.
    Nothing,
    /// The clone of the guest's repository is saved.
    Checkout,
    /// The whole home folder is saved.
    Home,
}

impl Fleet {
    /// Returns the guest, if hushgate made its VM and it has what is to be kept.
    pub fn resettable(&self, id: &GuestId, keep: Keep) -> Result<Guest> {
        let guest = self.guest(id)?;
        if guest.recipe.is_none() {
            return failed("hushgate resets only a VM that it created");
        }
        if keep == Keep::Checkout && guest.repository.is_none() {
            return invalid("this guest has no repository to keep");
        }
        Ok(guest)
    }

    /// Deletes the guest's VM and builds it again, with its secrets and with what is to be kept.
    pub fn reset(&self, id: &GuestId, keep: Keep, token: Option<&Entry>) -> Result<()> {
        let guest = self.resettable(id, keep)?;
        let _lock = self.lock_guest(id)?;
        self.check_before_setup(&guest, token)?;
        self.has_own_vm(&guest)?;
        check_template(&guest)?;

        let archive = self.archive(id);
        if archive.exists() {
            // The VM may have been used since, so this is not for hushgate to choose.
            if keep != Keep::Nothing {
                return failed(format!(
                    "an earlier reset left {}; reset without --keep to restore that, or delete it",
                    archive.display()
                ));
            }
            self.tell("Restoring what an earlier reset kept.");
        } else if keep != Keep::Nothing {
            self.power_on(&guest)?;
            self.pack(&guest, keep, &archive)
                .inspect_err(|_| self.give_secrets_back(&guest))?;
        }

        match self.rebuild(&guest, &archive, token) {
            Err(error) if archive.exists() => failed(format!(
                "{error}. What you kept is in {}, and the next reset restores it",
                archive.display()
            )),
            outcome => outcome,
        }
    }

    /// Saves what is to be kept in `archive`, which exists only once it is whole.
    fn pack(&self, guest: &Guest, keep: Keep, archive: &Path) -> Result<()> {
        self.tell("Saving what is to be kept.");
        // The secrets go first, so that the archive holds none of them.
        self.deliver(guest, Goal::TakeBack)?;

        let folder = match &guest.repository {
            Some(repository) if keep == Keep::Checkout => &repository.checkout,
            _ => ".",
        };
        let script = format!("tar -cf - {}/.", quote::word(folder));

        let mut file = disk::beside(archive)?;
        if let Err(error) = self.machine(guest)?.run(script.as_bytes(), &mut file, None) {
            return failed(format!(
                "nothing was reset, because what is to be kept cannot be saved: {error}"
            ));
        }
        Ok(disk::commit(file, archive, ARCHIVE_MODE)?)
    }

    /// Replaces the VM, and sets the new one up with the files in `archive`, if that exists.
    fn rebuild(&self, guest: &Guest, archive: &Path, token: Option<&Entry>) -> Result<()> {
        self.delete_vm(guest)
            .inspect_err(|_| self.give_secrets_back(guest))?;
        self.register(guest)?;
        self.build_vm(guest)?;
        self.power_on(guest)?;

        if archive.exists() {
            self.machine(guest)?
                .feed("tar -xpf -", File::open(archive)?)?;
            fs::remove_file(archive)?;
        }
        self.clone_and_apply(guest, token)
    }

    /// Tries to deliver again to an old VM that stays, since packing takes its secrets out.
    fn give_secrets_back(&self, guest: &Guest) {
        if self.apply_locked(guest).is_err() {
            debug!("a reset failed, and so did giving the old VM its secrets back");
        }
    }
}

/// Fails if the guest's template is a file on this machine that is gone.
fn check_template(guest: &Guest) -> Result<()> {
    let Some(template) = guest
        .recipe
        .as_ref()
        .and_then(|recipe| recipe.template.as_ref())
    else {
        return Ok(());
    };

    let file = Path::new(template);
    if guest.id.connection == GuestId::LOCAL && file.is_absolute() && !file.exists() {
        return failed(format!(
            "nothing was reset, because its template {template} is gone"
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Recipe;
    use crate::testing::guest;

    #[test]
    fn only_a_missing_file_of_this_machine_stops_a_reset() {
        for (connection, template, may_reset) in [
            ("local", "/no/such.yaml", false),
            ("local", "template:debian", true),
            ("me@a.test:22", "/no/such.yaml", true),
        ] {
            let mut guest = guest("vm", connection);
            guest.recipe = Some(Recipe {
                template: Some(template.to_owned()),
                ..Recipe::default()
            });
            assert_eq!(check_template(&guest).is_ok(), may_reset, "{template}");
        }
    }
}
