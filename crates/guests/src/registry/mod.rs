//! `guests.json`: the guests and profiles. It holds no secret.

use std::io::ErrorKind;
use std::path::Path;

use hushgate_platform::disk;
use hushgate_store::{Contents, GuestId};
use serde::{Deserialize, Serialize};

use crate::{Profile, Repository, Result, failed, invalid};

const VERSION: u64 = 1;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Ssh(String),
    Lima(String),
}

/// How hushgate made a VM, and makes it again.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Recipe {
    pub template: Option<String>,
    pub cpus: Option<u16>,
    /// In GiB.
    pub memory: Option<u16>,
    /// In GiB.
    pub disk: Option<u16>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Guest {
    #[serde(flatten)]
    pub id: GuestId,
    pub machine: Kind,
    /// `None` for a machine that was adopted.
    pub recipe: Option<Recipe>,
    pub repository: Option<Repository>,
    /// The store's fingerprint of what was last delivered in full.
    pub applied: Option<String>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Registry {
    version: u64,
    pub profiles: Vec<Profile>,
    pub guests: Vec<Guest>,
}

impl Registry {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let unusable = |why: &str| failed(format!("{}: {why}", path.display()));
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => return unusable(&error.to_string()),
            Ok(bytes) => bytes,
        };
        let text = hushgate_inventory::files::decode(&bytes);
        let version = serde_json::from_str::<serde_json::Value>(&text)
            .ok()
            .and_then(|file| file["version"].as_u64());
        match serde_json::from_str(&text) {
            _ if version > Some(VERSION) => {
                unusable("written by a newer hushgate, and left as it is; upgrade this one")
            }
            Ok(registry) => Ok(registry),
            Err(error) => unusable(&format!(
                "damaged at line {}, and left as it is; repair it, or move it away and add the guests again",
                error.line()
            )),
        }
    }

    pub(crate) fn change<T>(path: &Path, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let _lock = disk::lock(&path.with_file_name(""))?;
        let mut registry = Self {
            version: VERSION,
            ..Self::read(path)?
        };
        let outcome = work(&mut registry)?;
        disk::write_private(
            path,
            &serde_json::to_vec_pretty(&registry).map_err(std::io::Error::from)?,
        )?;
        Ok(outcome)
    }

    pub fn guest(&self, id: &GuestId) -> Option<&Guest> {
        self.guests.iter().find(|guest| guest.id == *id)
    }

    pub fn profile_of(&self, id: &GuestId) -> Option<&Profile> {
        self.profiles
            .iter()
            .find(|profile| profile.connection == id.connection)
    }

    /// As a person writes it.
    pub fn label(&self, id: &GuestId) -> String {
        match self.profile_of(id) {
            Some(profile) => format!("{}@{}", id.name, profile.name),
            None if self
                .guests
                .iter()
                .any(|other| other.id.name == id.name && other.id != *id) =>
            {
                id.to_string()
            }
            None if id.connection == GuestId::LOCAL => id.name.clone(),
            None => id.to_string(),
        }
    }

    /// `NAME@PROFILE`, or a `NAME` that only one guest has. An unknown name is a local guest's.
    pub fn resolve(&self, text: &str, contents: &Contents) -> Result<GuestId> {
        let (name, profile) = text
            .split_once('@')
            .map_or((text, None), |(name, profile)| (name, Some(profile)));
        let owners = contents.iter().filter_map(|(slot, _)| slot.owner.as_ref());
        let mut alike: Vec<_> = owners
            .chain(self.guests.iter().map(|guest| &guest.id))
            .filter(|id| id.name == name)
            .collect();
        alike.sort();
        alike.dedup();
        let named = self
            .profiles
            .iter()
            .find(|known| Some(known.name.as_str()) == profile);
        let connection = match (named, profile, &alike[..]) {
            (Some(profile), ..) => &profile.connection,
            (_, Some(connection), _)
                if connection == GuestId::LOCAL || connection.contains(':') =>
            {
                connection
            }
            (_, Some(_), _) => {
                return invalid("there is no such profile; see `hushgate guest profile list`");
            }
            (.., []) => GuestId::LOCAL,
            (.., [only]) => &only.connection,
            _ => {
                let label = |id: &&GuestId| {
                    self.profile_of(id)
                        .map_or_else(|| id.to_string(), |_| self.label(id))
                };
                let names: Vec<_> = alike.iter().map(label).collect();
                return invalid(format!(
                    "several guests have this name; choose one of {}",
                    names.join(", ")
                ));
            }
        };
        GuestId::new(name, connection).or_else(invalid)
    }

    /// Adds it, or updates the one with its connection.
    pub fn put_profile(&mut self, profile: Profile) -> Result<()> {
        if self
            .profiles
            .iter()
            .any(|old| old.name == profile.name && old.connection != profile.connection)
        {
            return failed(format!(
                "the profile {} is for another host; remove it, or choose another name",
                profile.name
            ));
        }
        let is_used = self
            .guests
            .iter()
            .any(|guest| guest.id.connection == profile.connection);
        let is_other = |old: &&Profile| {
            old.lima_home != profile.lima_home && (is_used || old.name != profile.name)
        };
        if let Some(old) = self
            .profiles
            .iter()
            .filter(|old| old.connection == profile.connection)
            .find(is_other)
        {
            return failed(format!(
                "the profile {} is for this host, with another Lima home; a host has one profile",
                old.name
            ));
        }
        self.profiles
            .retain(|old| old.connection != profile.connection);
        self.profiles.push(profile);
        Ok(())
    }

    pub fn remove_profile(&mut self, name: &str) -> Result<()> {
        let Some(at) = self
            .profiles
            .iter()
            .position(|profile| profile.name == name)
        else {
            return invalid("there is no such profile; see `hushgate guest profile list`");
        };
        if let Some(guest) = self
            .guests
            .iter()
            .find(|guest| guest.id.connection == self.profiles[at].connection)
        {
            return failed(format!("the guest {} uses this profile", guest.id.name));
        }
        self.profiles.remove(at);
        Ok(())
    }
}
