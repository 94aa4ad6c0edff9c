//! A value under one name in one source, with what its surroundings say of it.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hushgate_core::access::endpoints_beside;
use hushgate_core::{HostRule, Secret};
use hushgate_formats::Format;
use hushgate_formats::classify::Class;
use hushgate_formats::dotenv::{self, EntryKind};
use hushgate_formats::usage::{self, Usage};
use hushgate_redact::{Role, stand_in};
use memchr::memmem;
use zeroize::Zeroizing;

use super::history::{InferredFrom, InferredHost};
use crate::files::{self, Content};
use crate::{Inventory, Key, Source};

/// A shorter piece of a value is too likely to be shared with an unrelated one.
pub const SHORTEST_PIECE: usize = 8;

/// A value under one name in one source.
#[derive(Clone)]
pub struct Occurrence {
    pub name: String,
    pub value: Secret,
    /// Its strong secrets, without their public prefixes. A weak value or a setting has none.
    pub parts: Vec<Secret>,
    pub places: Vec<InferredHost>,
    pub origin: Origin,
    /// Its text in the file, if that refers to other variables.
    pub template: Option<Secret>,
    /// The hosts that the store has for this name and value.
    pub stored_hosts: Option<Vec<HostRule>>,
    /// False if it is commented out, overridden, or stored for another folder.
    pub is_present: bool,
}

/// Where an occurrence is, as far as that tells who may have put it there.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// In the store, or sealed in a file.
    Store,
    /// In a file that was last changed at this time, in milliseconds.
    File(u64),
    Environment,
}

/// What is needed of one source file.
struct SourceFile {
    text: Zeroizing<Vec<u8>>,
    /// By key, the values as written that refer to other variables.
    templates: HashMap<String, Secret>,
    is_env_file: bool,
    /// What a web host that it names counts as.
    web_kind: InferredFrom,
    changed: u64,
}

impl Occurrence {
    /// Describes a value of which nothing but its name is known.
    pub fn bare(name: &str, value: &[u8]) -> Self {
        Self {
            name: name.to_owned(),
            value: Secret::new(value),
            parts: Vec::new(),
            places: Vec::new(),
            origin: Origin::Environment,
            template: None,
            stored_hosts: None,
            is_present: true,
        }
    }

    /// Describes one secret that the shield found at `path`, beside `hosts`.
    ///
    /// The path is empty for a variable.
    pub fn in_shield(
        inventory: &Inventory,
        path: &Path,
        name: &str,
        secret: &[u8],
        hosts: &[HostRule],
    ) -> Self {
        let mut occurrence = Self::bare(name, secret);
        occurrence.parts.push(Secret::new(secret));
        occurrence.stored_hosts = inventory.stored_hosts(name, secret);
        let mut kind = InferredFrom::Url;
        if !path.as_os_str().is_empty() {
            occurrence.origin = origin_in_file(inventory, path, name, last_change(path));
            kind = web_kind(inventory, path);
        }
        occurrence.places = hosts
            .iter()
            .map(|host| InferredHost::new(name, host.clone(), kind))
            .collect();
        occurrence
    }

    /// Lists the occurrences of all of the inventory's keys.
    pub fn all(inventory: &Inventory) -> Vec<Self> {
        let mut files: HashMap<&Path, SourceFile> = HashMap::new();
        let mut occurrences = Vec::new();
        // The environment's unlisted keys are hushgate's own.
        for key in inventory
            .keys
            .iter()
            .filter(|key| key.is_listed || key.source != Source::Environment)
        {
            let file = match &key.source {
                Source::File(path) => Some(
                    &*files
                        .entry(path)
                        .or_insert_with(|| SourceFile::read(inventory, path)),
                ),
                Source::Environment | Source::Store(..) => None,
            };
            occurrences.push(Self::of_key(inventory, key, file));
        }
        let references: Vec<Self> = occurrences
            .iter()
            .filter(|found| found.template.is_some())
            .cloned()
            .collect();
        for occurrence in &mut occurrences {
            occurrence.trace_to(&references);
        }
        occurrences
    }

    fn of_key(inventory: &Inventory, key: &Key, file: Option<&SourceFile>) -> Self {
        let mut occurrence = Self::bare(&key.name, key.value.expose());
        occurrence.parts = strong_parts(key);
        occurrence.stored_hosts = inventory.stored_hosts(&key.name, key.value.expose());
        occurrence.is_present = key.is_listed;
        if key.is_stored() {
            occurrence.origin = Origin::Store;
        }
        if let (Source::File(path), Some(file)) = (&key.source, file) {
            occurrence.origin = origin_in_file(inventory, path, &key.name, file.changed);
            if let Some(template) = file.templates.get(&key.name) {
                occurrence.set_template(template);
            }
        }
        if key.class() != Class::Setting {
            occurrence.places = places(inventory, key, file);
        }
        occurrence
    }

    /// Takes a variable for the reference that it was expanded from, if one of `others` is that.
    pub fn trace_to(&mut self, others: &[Self]) {
        let is_its_source = |other: &&Self| {
            other.name == self.name
                && memmem::find(other.value.expose(), self.value.expose()).is_some()
        };
        if self.origin == Origin::Environment
            && let Some(template) = others
                .iter()
                .filter(is_its_source)
                .find_map(|other| other.template.clone())
        {
            self.set_template(&template);
        }
    }

    fn set_template(&mut self, template: &Secret) {
        self.template = Some(template.clone());
        // Another loader's reading, with a reference left as it is, is not in this value.
        let value = self.value.expose();
        self.parts.retain(|part| {
            memmem::find(value, part.expose()).is_some() || !part.expose().contains(&b'$')
        });
    }

    /// Tells whether `other` has the same name and the same places.
    pub fn is_like(&self, other: &Self) -> bool {
        self.name == other.name && self.places == other.places
    }

    /// Tells whether `part` stands in the source itself, and does not come from a reference.
    pub fn spells_out(&self, part: &[u8]) -> bool {
        self.template
            .as_ref()
            .is_none_or(|template| memmem::find(template.expose(), part).is_some())
    }
}

impl SourceFile {
    fn read(inventory: &Inventory, path: &Path) -> Self {
        let text = match files::read(path) {
            Ok(Content::Bytes(bytes)) => files::decode_source(&bytes),
            _ => Zeroizing::default(),
        };
        let is_env_file = matches!(
            inventory.format_of(path),
            None | Some(Format::Dotenv | Format::Envrc | Format::Unknown)
        );
        let mut templates = HashMap::new();
        if is_env_file && memmem::find(&text, b"${").is_some() {
            for entry in dotenv::parse(&text)
                .iter()
                .filter(|entry| entry.kind != EntryKind::Stray)
            {
                if memmem::find(entry.value.raw(), b"${").is_some() {
                    templates.insert(entry.key.clone(), Secret::new(entry.value.raw()));
                }
            }
        }
        Self {
            text,
            templates,
            is_env_file,
            web_kind: web_kind(inventory, path),
            changed: last_change(path),
        }
    }
}

/// Returns when the file at `path`, or the link to it, was last changed. No program can set that.
pub fn last_change(path: &Path) -> u64 {
    let time = |found: Metadata| {
        let seconds = u64::try_from(found.ctime()).ok()?;
        Some(seconds.saturating_mul(1000) + u64::try_from(found.ctime_nsec()).ok()? / 1_000_000)
    };
    let times = [path.metadata(), path.symlink_metadata()].map(|found| found.ok().and_then(time));
    times
        .into_iter()
        .map(|time| time.unwrap_or(u64::MAX))
        .max()
        .unwrap_or(u64::MAX)
}

fn origin_in_file(inventory: &Inventory, path: &Path, name: &str, changed: u64) -> Origin {
    let is_sealed = inventory
        .sealed
        .iter()
        .any(|sealed| sealed.key == name && sealed.is_for(inventory.context(), path));
    if is_sealed {
        Origin::Store
    } else {
        Origin::File(changed)
    }
}

fn web_kind(inventory: &Inventory, path: &Path) -> InferredFrom {
    let is_users = crate::credential_paths(inventory.context()).any(|own| own == path);
    if is_users {
        InferredFrom::Login
    } else {
        InferredFrom::Url
    }
}

fn strong_parts(key: &Key) -> Vec<Secret> {
    let mut parts = Vec::new();
    for (piece, role) in &key.parts.secret {
        let part = &piece.expose()[stand_in::secret_part(piece.expose())];
        let is_telling = match role {
            Role::Value => !part.is_empty(),
            Role::Part => part.len() >= SHORTEST_PIECE || key.parts.secret.len() == 1,
            Role::Container => false,
        };
        if is_telling {
            parts.push(Secret::new(part));
        }
    }
    parts
}

/// Lists the hosts that the key's own URL, its credential file or its neighbours name.
fn places(inventory: &Inventory, key: &Key, file: Option<&SourceFile>) -> Vec<InferredHost> {
    let value = key.value.expose();
    let mut reaches = vec![usage::of_url(value)];
    if let (Source::File(path), Some(file)) = (&key.source, file.filter(|file| !file.is_env_file)) {
        for start in memmem::find_iter(&file.text, value)
            .filter(|_| !value.is_empty())
            .take(16)
        {
            reaches.push(
                usage::CredentialFile::new(path, &file.text)
                    .usage_at(&(start..start + value.len())),
            );
        }
    }
    let web_kind = file.map_or(InferredFrom::Url, |file| file.web_kind);
    let mut places = Vec::new();
    for Usage { web, services, .. } in reaches {
        places.extend(
            web.into_iter()
                .map(|host| InferredHost::new(&key.name, host, web_kind)),
        );
        places.extend(
            services
                .into_iter()
                .map(|host| InferredHost::new(&key.name, host, InferredFrom::Service)),
        );
    }
    // An agent may add to the store, and a stored value's history is not kept.
    if !key.is_stored() {
        let neighbours = inventory.keys().filter(|other| other.source == key.source);
        let endpoints = endpoints_beside(
            &key.name,
            neighbours.map(|other| (other.name.as_str(), other.value.expose())),
        );
        places.extend(
            endpoints
                .into_iter()
                .map(|host| InferredHost::new(&key.name, host, InferredFrom::Endpoint)),
        );
    }
    places
}
