//! What the store holds: (owner, scope, KEY, VALUE).

use std::collections::BTreeMap;
use std::fmt;

use hushgate_core::{HostRule, Secret, name};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::{Scope, ScopeLocation};

/// Linux refuses to start a program that has a variable of 128 KiB.
const LARGEST_VALUE: usize = 100 << 10;

/// None of these quotes the input, which may be a value in the wrong place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("a key has only ASCII letters, digits and _, and does not start with a digit")]
    Key,
    #[error(
        "a guest's scope is a path below its home, of letters, digits and . _ - with no . or .. part"
    )]
    GuestScope,
    #[error(
        "a scope is a folder such as ~/work or /srv/app, with no . or .. part or control character"
    )]
    Scope,
    #[error("a guest's name has only letters, digits and . _ -, and starts with a letter or digit")]
    GuestName,
    #[error("a value cannot hold a zero byte, because no environment can")]
    ZeroByte,
    #[error("a value may have 100 KiB")]
    TooLarge,
}

/// Two guests of one name differ in their connection.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct GuestId {
    pub name: String,
    /// [`GuestId::LOCAL`], or `user@host:port` for the machine that runs it.
    pub connection: String,
}

impl GuestId {
    pub const LOCAL: &str = "local";

    pub fn new(name: &str, connection: &str) -> Result<Self, Invalid> {
        let is_name =
            name.starts_with(|c: char| c.is_ascii_alphanumeric()) && crate::scope::is_segment(name);
        let is_connection =
            !connection.is_empty() && connection.bytes().all(|byte| byte.is_ascii_graphic());
        let id = Self {
            name: name.to_owned(),
            connection: connection.to_owned(),
        };
        if is_name && is_connection {
            Ok(id)
        } else {
            Err(Invalid::GuestName)
        }
    }
}

impl fmt::Display for GuestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.connection)
    }
}

/// `None` is this machine.
pub type Owner = Option<GuestId>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub owner: Owner,
    pub scope: Scope,
    pub key: String,
}

impl Slot {
    pub fn new(owner: &Owner, scope: &Scope, key: &str) -> Result<Self, Invalid> {
        let slot = || Self {
            owner: owner.clone(),
            scope: scope.clone(),
            key: key.to_owned(),
        };
        name::is_variable(key.as_bytes())
            .then(slot)
            .ok_or(Invalid::Key)
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    value: Secret,
    pub hosts: Vec<HostRule>,
}

impl Entry {
    pub fn new(value: &str) -> Result<Self, Invalid> {
        match value {
            _ if value.len() > LARGEST_VALUE => Err(Invalid::TooLarge),
            _ if value.contains('\0') => Err(Invalid::ZeroByte),
            _ => Ok(Self {
                value: Secret::new(value),
                hosts: Vec::new(),
            }),
        }
    }

    pub fn expose(&self) -> &str {
        str::from_utf8(self.value.expose()).unwrap_or_default()
    }
}

#[derive(Clone, Default)]
pub struct Contents(BTreeMap<Slot, Entry>);

#[derive(Deserialize, Serialize)]
struct Stored {
    secrets: Vec<Row>,
}

#[derive(Deserialize, Serialize)]
struct Row {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    guest: Owner,
    scope: String,
    key: String,
    value: Zeroizing<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    hosts: Vec<String>,
}

impl Contents {
    pub fn iter(&self) -> impl Iterator<Item = (&Slot, &Entry)> {
        self.0.iter()
    }

    pub fn of<'c>(&'c self, owner: &Owner) -> impl Iterator<Item = (&'c Slot, &'c Entry)> {
        self.iter().filter(move |(slot, _)| slot.owner == *owner)
    }

    pub fn get(&self, slot: &Slot) -> Option<&Entry> {
        self.0.get(slot)
    }

    pub fn value(&self, slot: &Slot) -> Option<&str> {
        self.get(slot).map(Entry::expose)
    }

    /// A new value keeps the old one's hosts, unless it has its own. Returns whether there was an old one.
    pub fn set(&mut self, slot: Slot, mut entry: Entry) -> bool {
        if let Some(old) = self.get(&slot).filter(|_| entry.hosts.is_empty()) {
            entry.hosts.clone_from(&old.hosts);
        }
        self.0.insert(slot, entry).is_some()
    }

    pub fn remove(&mut self, slot: &Slot) -> bool {
        self.0.remove(slot).is_some()
    }

    pub fn retain(&mut self, mut is_kept: impl FnMut(&Slot) -> bool) {
        self.0.retain(|slot, _| is_kept(slot));
    }

    /// This machine's secrets that apply `here`, from the outermost scope to the deepest.
    pub fn in_scope(&self, here: &ScopeLocation) -> Vec<(&Slot, &Entry)> {
        let mut depths = BTreeMap::new();
        let mut found: Vec<_> = self.of(&None).collect();
        found.retain(|(slot, _)| {
            depths
                .entry(&slot.scope)
                .or_insert_with(|| here.depth(&slot.scope))
                .is_some()
        });
        found.sort_by_key(|(slot, _)| depths[&slot.scope]);
        found
    }

    /// The slots whose value differs in `other`, or is in only one of the two.
    pub fn differences<'c>(&'c self, other: &'c Self) -> impl Iterator<Item = &'c Slot> {
        let added = other.0.keys().filter(|slot| self.get(slot).is_none());
        self.0
            .keys()
            .filter(|slot| self.value(slot) != other.value(slot))
            .chain(added)
    }

    /// Makes the changes from `base` to `edited`. If one meets a change made here since, it makes none and says where.
    pub fn merge(&mut self, base: &Self, edited: &Self) -> Result<(), Slot> {
        let clashes =
            |slot: &&Slot| ![base.value(slot), edited.value(slot)].contains(&self.value(slot));
        base.differences(edited)
            .find(clashes)
            .cloned()
            .map_or(Ok(()), Err)?;
        for slot in base.differences(edited) {
            let Some(entry) = edited.get(slot) else {
                self.remove(slot);
                continue;
            };
            // A value that moved to another scope or name keeps its hosts.
            let origin = base
                .iter()
                .find(|(_, old)| self.get(slot).is_none() && old.expose() == entry.expose());
            let hosts = origin.map(|(_, old)| old.hosts.clone()).unwrap_or_default();
            self.set(
                slot.clone(),
                Entry {
                    hosts,
                    ..entry.clone()
                },
            );
        }
        Ok(())
    }

    pub(crate) fn to_json(&self) -> serde_json::Result<Zeroizing<Vec<u8>>> {
        let row = |(slot, entry): (&Slot, &Entry)| Row {
            guest: slot.owner.clone(),
            scope: slot.scope.to_string(),
            key: slot.key.clone(),
            value: entry.expose().to_owned().into(),
            hosts: entry.hosts.iter().map(ToString::to_string).collect(),
        };
        serde_json::to_vec(&Stored {
            secrets: self.iter().map(row).collect(),
        })
        .map(Zeroizing::new)
    }

    /// Checks it like any input, since a backup may come from anyone.
    pub(crate) fn from_json(json: &[u8]) -> Option<Self> {
        let pair = |row: Row| {
            let owner = row
                .guest
                .map(|guest| GuestId::new(&guest.name, &guest.connection))
                .transpose()
                .ok()?;
            let slot = Slot::new(&owner, &Scope::parse(&owner, &row.scope).ok()?, &row.key).ok()?;
            let hosts = row
                .hosts
                .iter()
                .map(|host| host.parse().ok())
                .collect::<Option<_>>()?;
            Some((
                slot,
                Entry {
                    hosts,
                    ..Entry::new(&row.value).ok()?
                },
            ))
        };
        serde_json::from_slice::<Stored>(json)
            .ok()?
            .secrets
            .into_iter()
            .map(pair)
            .collect::<Option<_>>()
            .map(Self)
    }
}
