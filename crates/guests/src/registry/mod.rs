//! Keeps the list of guests and profiles in `guests.json`, which holds no secret.

#[cfg(test)]
mod tests;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use hushgate_inventory::files;
use hushgate_platform::disk;
use hushgate_store::{Contents, GuestId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Result, failed, invalid};
use crate::{Profile, Repository};

const VERSION: u64 = 1;
const NO_SUCH_PROFILE: &str = "there is no such profile; see `hushgate guest profile list`";

/// The way in which a guest is reached.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// It is reached through `ssh`, at this destination.
    Ssh(String),
    /// It is the Lima instance of this name.
    Lima(String),
}

/// The settings with which hushgate made a VM, and makes it again. Lima chooses any that is unset.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Recipe {
    /// The template, as `limactl create` takes it.
    pub template: Option<String>,
    /// The number of processors.
    pub cpus: Option<u16>,
    /// The size of the memory, in GiB.
    pub memory: Option<u16>,
    /// The size of the disk, in GiB.
    pub disk: Option<u16>,
}

/// A machine that gets secrets from the store.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Guest {
    /// The identity under which the store has its secrets.
    #[serde(flatten)]
    pub id: GuestId,
    /// The way in which it is reached.
    pub machine: Kind,
    /// The settings of its VM, or `None` for a machine that was adopted.
    pub recipe: Option<Recipe>,
    /// The repository that is cloned in it.
    pub repository: Option<Repository>,
    /// The store's fingerprint of what was last delivered in full.
    pub applied: Option<String>,
}

/// All the guests and profiles.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Registry {
    version: u64,
    /// The profiles, of which a connection has at most one.
    pub profiles: Vec<Profile>,
    /// The guests, in the order of their identities.
    pub guests: Vec<Guest>,
}

impl Registry {
    /// Reads the file at `path`. A missing one is an empty registry.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let registry = match fs::read(path) {
            Ok(bytes) => Self::parse(&files::decode(&bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => failed(error),
        };
        registry.or_else(|reason| failed(format!("{}: {reason}", path.display())))
    }

    fn parse(text: &str) -> Result<Self> {
        // The version comes first, because a newer file may lay out the rest in another way.
        if let Ok(file) = serde_json::from_str::<Value>(text)
            && file["version"]
                .as_u64()
                .is_some_and(|version| version > VERSION)
        {
            return failed("written by a newer hushgate, and left as it is; upgrade this one");
        }

        serde_json::from_str(text).or_else(|error| {
            failed(format!(
                "damaged at line {}, and left as it is; repair it, or move it away and add the \
                 guests again",
                error.line()
            ))
        })
    }

    /// Runs `work` on the newest registry while no other writer can, and saves it if that succeeds.
    pub(crate) fn change<T>(path: &Path, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let _lock = disk::lock(&path.with_file_name(""))?;
        let mut registry = Self::read(path)?;
        registry.version = VERSION;

        let outcome = work(&mut registry)?;
        let json = serde_json::to_vec_pretty(&registry).map_err(io::Error::from)?;
        disk::write_private(path, &json)?;
        Ok(outcome)
    }

    /// Returns the guest with this identity, if it was added.
    pub fn guest(&self, id: &GuestId) -> Option<&Guest> {
        self.guests.iter().find(|guest| guest.id == *id)
    }

    /// Returns the profile of the host that runs the guest, if there is one.
    pub fn profile_of(&self, id: &GuestId) -> Option<&Profile> {
        self.profiles
            .iter()
            .find(|profile| profile.connection == id.connection)
    }

    /// Returns the guest's name as a person writes it, which [`Self::resolve`] reads.
    pub fn label(&self, id: &GuestId) -> String {
        let has_namesake = self
            .guests
            .iter()
            .any(|other| other.id.name == id.name && other.id != *id);
        let is_local = id.connection == GuestId::LOCAL && self.profile_of(id).is_none();

        if is_local && !has_namesake {
            id.name.clone()
        } else {
            self.full_label(id)
        }
    }

    /// Returns `NAME@PROFILE`, or `NAME@CONNECTION` if no profile is for the guest's host.
    fn full_label(&self, id: &GuestId) -> String {
        match self.profile_of(id) {
            Some(profile) => format!("{}@{}", id.name, profile.name),
            None => id.to_string(),
        }
    }

    /// Returns the guest that `text` means: `NAME@PROFILE`, or a `NAME` that only one guest has.
    ///
    /// A guest that has secrets in `contents` counts even if it was never added. An unknown name is
    /// a local guest's.
    pub fn resolve(&self, text: &str, contents: &Contents) -> Result<GuestId> {
        let id = match text.split_once('@') {
            Some((name, profile)) => GuestId::new(name, self.connection_of_profile(profile)?),
            None => GuestId::new(text, self.connection_of_only_guest(text, contents)?),
        };
        id.or_else(invalid)
    }

    /// Returns the connection of the profile called `text`, or `text` if it is a connection itself.
    fn connection_of_profile<'a>(&'a self, text: &'a str) -> Result<&'a str> {
        if let Some(profile) = self.profiles.iter().find(|profile| profile.name == text) {
            return Ok(&profile.connection);
        }
        if text == GuestId::LOCAL || text.contains(':') {
            return Ok(text);
        }
        invalid(NO_SUCH_PROFILE)
    }

    /// Returns the connection of the guest called `name`, unless there are several.
    fn connection_of_only_guest<'a>(
        &'a self,
        name: &str,
        contents: &'a Contents,
    ) -> Result<&'a str> {
        let owners = contents.iter().filter_map(|(slot, _)| slot.owner.as_ref());
        let added = self.guests.iter().map(|guest| &guest.id);
        let mut namesakes: Vec<_> = owners.chain(added).filter(|id| id.name == name).collect();
        namesakes.sort();
        namesakes.dedup();

        match namesakes[..] {
            [] => Ok(GuestId::LOCAL),
            [only] => Ok(&only.connection),
            _ => {
                let labels: Vec<_> = namesakes.iter().map(|id| self.full_label(id)).collect();
                let labels = labels.join(", ");
                invalid(format!(
                    "several guests have this name; choose one of {labels}"
                ))
            }
        }
    }

    /// Adds `guest`, or replaces the one with its identity, as not having been given its secrets.
    pub(crate) fn put_guest(&mut self, guest: &Guest) -> Result<()> {
        self.remove_guest(&guest.id);

        // Two guests on one machine would take back each other's secrets.
        for other in &self.guests {
            if other.machine == guest.machine && other.id.connection == guest.id.connection {
                return failed(format!(
                    "this machine is the guest {} already",
                    other.id.name
                ));
            }
        }

        self.guests.push(Guest {
            applied: None,
            ..guest.clone()
        });
        self.guests.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(())
    }

    /// Forgets the guest with this identity, if there is one.
    pub(crate) fn remove_guest(&mut self, id: &GuestId) {
        self.guests.retain(|guest| guest.id != *id);
    }

    /// Adds `profile`, or updates the one with its connection.
    pub fn put_profile(&mut self, profile: Profile) -> Result<()> {
        let is_name_taken = self
            .profiles
            .iter()
            .any(|old| old.name == profile.name && old.connection != profile.connection);
        if is_name_taken {
            return failed(format!(
                "the profile {} is for another host; remove it, or choose another name",
                profile.name
            ));
        }

        // Another Lima home has other instances, so only an unused profile may correct its own.
        let is_used = self.guest_on(&profile.connection).is_some();
        for old in &self.profiles {
            if old.connection == profile.connection
                && old.lima_home != profile.lima_home
                && (is_used || old.name != profile.name)
            {
                return failed(format!(
                    "the profile {} is for this host, with another Lima home; a host has one \
                     profile",
                    old.name
                ));
            }
        }

        self.profiles
            .retain(|old| old.connection != profile.connection);
        self.profiles.push(profile);
        Ok(())
    }

    /// Removes the profile called `name`, unless a guest uses it.
    pub fn remove_profile(&mut self, name: &str) -> Result<()> {
        let Some(position) = self
            .profiles
            .iter()
            .position(|profile| profile.name == name)
        else {
            return invalid(NO_SUCH_PROFILE);
        };
        if let Some(guest) = self.guest_on(&self.profiles[position].connection) {
            return failed(format!("the guest {} uses this profile", guest.id.name));
        }

        self.profiles.remove(position);
        Ok(())
    }

    /// Returns the first guest that has `connection`.
    fn guest_on(&self, connection: &str) -> Option<&Guest> {
        self.guests
            .iter()
            .find(|guest| guest.id.connection == connection)
    }
}

/// Returns whether `text` is safe as an argument of `ssh` or `limactl`, and as a folder's name.
pub(crate) fn is_name(text: &str) -> bool {
    GuestId::new(text, GuestId::LOCAL).is_ok()
}
