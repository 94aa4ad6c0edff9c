//! Describes a value under one name in one source, with the hosts that its surroundings name.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hushgate_core::access::endpoints_beside;
use hushgate_core::{HostRule, Secret};
use hushgate_formats::classify::Class;
use hushgate_formats::usage::{CredentialFile, InferredUse};
use hushgate_formats::{Format, holds};
use hushgate_platform::debug;
use hushgate_redact::{Role, stand_in};
use memchr::memmem;
use zeroize::Zeroizing;

use super::history::{InferredFrom, InferredHost};
use crate::files::{self, Content};
use crate::{Inventory, Key, Source};

/// A shorter piece of a value is too likely to be shared with an unrelated one.
pub const SHORTEST_PIECE: usize = 8;

/// Bounds how many copies of a value in one credential file are asked for their hosts.
const MOST_COPIES: usize = 16;

/// The time of a change that cannot be told. It is later than any other.
const UNKNOWN_TIME: u64 = u64::MAX;

/// A value under one name in one source.
#[derive(Clone)]
pub struct KeyOccurrence {
    /// The key that it is under.
    pub name: String,
    /// The whole value, with its references expanded.
    pub value: Secret,
    /// Its strong secrets, without their public prefixes. A weak value or a setting has none.
    pub parts: Vec<Secret>,
    /// The hosts that its URL, its credential file or the keys beside it name.
    pub places: Vec<InferredHost>,
    /// Where it is.
    pub origin: Origin,
    /// Its text in the file, if that refers to other variables.
    pub template: Option<Secret>,
    /// The hosts that the store has for this name and value.
    pub stored_hosts: Option<Vec<HostRule>>,
    /// Whether it is in force, and not commented out, overridden, or stored for another folder.
    pub is_present: bool,
}

/// Where an occurrence is, as far as that tells who may have put it there.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// It is in the store, or sealed in a file.
    Store,
    /// It is in a file that was last changed at this time, in milliseconds.
    File(u64),
    /// It is in a variable of this process.
    Environment,
}

impl KeyOccurrence {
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

        let mut web_kind = InferredFrom::Url;
        if !path.as_os_str().is_empty() {
            occurrence.origin = origin_in_file(inventory, path, name, last_change(path));
            web_kind = web_kind_in(inventory, path);
        }
        occurrence.add_hosts(hosts.to_vec(), web_kind);
        occurrence
    }

    /// Lists the occurrences of all of the inventory's keys.
    pub fn all(inventory: &Inventory) -> Vec<Self> {
        let texts = source_texts(inventory);
        let files: HashMap<&Path, SourceFile> = texts
            .iter()
            .map(|(&path, text)| (path, SourceFile::new(inventory, path, text)))
            .collect();

        let mut occurrences = Vec::new();
        for key in &inventory.keys {
            let file = match &key.source {
                Source::File(path) => files.get(path.as_path()),
                // The environment's unlisted keys are hushgate's own.
                Source::Environment if !key.is_listed => continue,
                Source::Environment | Source::Store(..) => None,
            };
            occurrences.push(Self::of_key(inventory, key, file));
        }

        let references: Vec<Self> = occurrences
            .iter()
            .filter(|occurrence| occurrence.template.is_some())
            .cloned()
            .collect();
        for occurrence in &mut occurrences {
            occurrence.trace_to(&references);
        }
        occurrences
    }

    /// Takes a variable for the reference that it was expanded from, if one of `others` is that.
    pub fn trace_to(&mut self, others: &[Self]) {
        if self.origin != Origin::Environment {
            return;
        }
        let template = others
            .iter()
            .filter(|other| other.name == self.name)
            .filter(|other| holds(other.value.expose(), self.value.expose()))
            .find_map(|other| other.template.as_ref());
        if let Some(template) = template {
            self.set_template(template);
        }
    }

    /// Returns whether `other` has the same name and the same hosts around it.
    pub fn is_like(&self, other: &Self) -> bool {
        self.name == other.name && self.places == other.places
    }

    /// Returns whether `part` stands in the source itself, and does not come from a reference.
    pub fn spells_out(&self, part: &[u8]) -> bool {
        self.template
            .as_ref()
            .is_none_or(|template| holds(template.expose(), part))
    }

    /// Describes `key`, which is in `file` unless it is stored or a variable.
    fn of_key(inventory: &Inventory, key: &Key, file: Option<&SourceFile>) -> Self {
        let mut occurrence = Self::bare(&key.name, key.value.expose());
        occurrence.parts = strong_parts(key);
        occurrence.stored_hosts = inventory.stored_hosts(&key.name, key.value.expose());
        occurrence.is_present = key.is_listed;

        if key.is_stored() {
            occurrence.origin = Origin::Store;
        }
        if let Some(file) = file {
            occurrence.origin = origin_in_file(inventory, file.path, &key.name, file.changed);
            if let Some(template) = file.templates.get(&key.name) {
                occurrence.set_template(template);
            }
        }
        if key.class() != Class::Setting {
            occurrence.infer_hosts(inventory, key, file);
        }
        occurrence
    }

    /// Adds the hosts that the URL of `key`, its credential file or the keys beside it name.
    fn infer_hosts(&mut self, inventory: &Inventory, key: &Key, file: Option<&SourceFile>) {
        let value = key.value.expose();
        let mut usages = vec![InferredUse::of_url(value)];
        let mut web_kind = InferredFrom::Url;
        if let Some(file) = file {
            usages.extend(file.usages_of(value));
            web_kind = file.web_kind;
        }
        for usage in usages {
            self.add_hosts(usage.web, web_kind);
            self.add_hosts(usage.services, InferredFrom::Service);
        }

        // An agent may add to the store, and a stored value's history is not kept.
        if !key.is_stored() {
            let beside = inventory
                .keys()
                .filter(|other| other.source == key.source)
                .map(|other| (other.name.as_str(), other.value.expose()));
            self.add_hosts(endpoints_beside(&key.name, beside), InferredFrom::Endpoint);
        }
    }

    fn add_hosts(&mut self, hosts: Vec<HostRule>, kind: InferredFrom) {
        for host in hosts {
            self.places.push(InferredHost::new(&self.name, host, kind));
        }
    }

    fn set_template(&mut self, template: &Secret) {
        self.template = Some(template.clone());
        // Another loader's reading, with a reference left as it is, is not in this value.
        let value = self.value.expose();
        self.parts
            .retain(|part| holds(value, part.expose()) || !part.expose().contains(&b'$'));
    }
}

/// What one source file says of all its keys.
struct SourceFile<'t> {
    path: &'t Path,
    text: &'t [u8],
    /// The values, as they are written, that refer to other variables. They are listed by key.
    templates: HashMap<String, Secret>,
    /// The file as another program's, unless it may be an env file.
    credentials: Option<CredentialFile<'t>>,
    /// What a web host that it names counts as.
    web_kind: InferredFrom,
    /// When it was last changed, in milliseconds.
    changed: u64,
}

impl<'t> SourceFile<'t> {
    fn new(inventory: &Inventory, path: &'t Path, text: &'t [u8]) -> Self {
        let mut file = Self {
            path,
            text,
            templates: HashMap::new(),
            credentials: None,
            web_kind: web_kind_in(inventory, path),
            changed: last_change(path),
        };
        match inventory.format_of(path) {
            None | Some(Format::Dotenv | Format::Envrc | Format::Unknown) => {
                file.templates = templates_in(path, text);
            }
            Some(_) => file.credentials = Some(CredentialFile::new(path, text)),
        }
        file
    }

    /// Tells where `value` is used, for each copy of it in a credential file.
    fn usages_of(&self, value: &[u8]) -> Vec<InferredUse> {
        match &self.credentials {
            Some(credentials) if !value.is_empty() => memmem::find_iter(self.text, value)
                .take(MOST_COPIES)
                .map(|start| credentials.usage_at(&(start..start + value.len())))
                .collect(),
            _ => Vec::new(),
        }
    }
}

/// Reads each file that has a key in the inventory. One that cannot be read again is empty.
fn source_texts(inventory: &Inventory) -> HashMap<&Path, Zeroizing<Vec<u8>>> {
    let mut texts = HashMap::new();
    for key in &inventory.keys {
        if let Source::File(path) = &key.source {
            texts.entry(path.as_path()).or_insert_with(|| text_of(path));
        }
    }
    texts
}

fn text_of(path: &Path) -> Zeroizing<Vec<u8>> {
    if let Ok(Content::Bytes(bytes)) = files::read(path) {
        return files::decode_source(&bytes);
    }
    debug!("cannot read a source again for its hosts", path = path);
    Zeroizing::default()
}

/// Returns the values of an env file's `text` that refer to other variables, by key.
fn templates_in(path: &Path, text: &[u8]) -> HashMap<String, Secret> {
    if !holds(text, b"${") {
        return HashMap::new();
    }
    Format::Dotenv
        .fields(path, text)
        .into_iter()
        .filter(|field| holds(field.value.expose(), b"${"))
        .map(|field| (field.name, field.value))
        .collect()
}

/// Returns when the file at `path`, or the link to it, was last changed, in milliseconds.
///
/// No program can set that time.
pub fn last_change(path: &Path) -> u64 {
    let of_file = change_time(path.metadata()).unwrap_or(UNKNOWN_TIME);
    let of_link = change_time(path.symlink_metadata()).unwrap_or(UNKNOWN_TIME);
    of_file.max(of_link)
}

fn change_time(metadata: io::Result<Metadata>) -> Option<u64> {
    let metadata = metadata.ok()?;
    let seconds = u64::try_from(metadata.ctime()).ok()?;
    let nanoseconds = u64::try_from(metadata.ctime_nsec()).ok()?;
    Some(seconds.saturating_mul(1000) + nanoseconds / 1_000_000)
}

/// Returns the origin of the key `name` in the file at `path`, which was last `changed` then.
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

/// Returns what a web host counts as that the file at `path` names.
fn web_kind_in(inventory: &Inventory, path: &Path) -> InferredFrom {
    let is_users = crate::credential_paths(inventory.context()).any(|own| own == path);
    if is_users {
        InferredFrom::Login
    } else {
        InferredFrom::Url
    }
}

/// Lists the secrets of `key` by which its value can be recognised elsewhere.
fn strong_parts(key: &Key) -> Vec<Secret> {
    let mut parts = Vec::new();
    for (whole, role) in &key.parts.secret {
        let part = &whole.expose()[stand_in::secret_part(whole.expose())];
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Scratch, made_up};

    fn occurrence_of(scratch: &Scratch, value: &str) -> KeyOccurrence {
        KeyOccurrence::all(&scratch.load())
            .into_iter()
            .find(|occurrence| occurrence.value.expose() == value.as_bytes())
            .unwrap()
    }

    fn inferred(name: &str, host: &str, kind: InferredFrom) -> InferredHost {
        InferredHost::new(name, host.parse().unwrap(), kind)
    }

    #[test]
    fn a_password_gets_only_its_own_machine_and_a_login_only_from_the_users_file() {
        for (file, kind) in [
            ("~/.netrc", InferredFrom::Login),
            (".netrc", InferredFrom::Url),
        ] {
            let scratch = Scratch::new();
            let own = made_up("own");
            let other = made_up("other");
            let text = format!("machine a.test password {other}\nmachine b.test password {own}");
            scratch.write(file, &text);

            let places = occurrence_of(&scratch, &own).places;

            assert!(places == [inferred("netrc.password", "b.test", kind)]);
        }
    }

    #[test]
    fn a_url_that_refers_to_a_password_does_not_spell_it_out() {
        let scratch = Scratch::new();
        let password = made_up("password");
        let text = format!("PASS={password}\nURL=postgres://me:${{PASS}}@db.test:1/x");
        scratch.write(".env", &text);

        let url = occurrence_of(&scratch, &format!("postgres://me:{password}@db.test:1/x"));

        assert!(url.places == [inferred("URL", "db.test", InferredFrom::Service)]);
        assert!(!url.spells_out(password.as_bytes()));
        assert!(occurrence_of(&scratch, &password).spells_out(password.as_bytes()));
    }

    #[test]
    fn a_file_that_is_gone_counts_as_changed_last() {
        let scratch = Scratch::new();
        assert_eq!(last_change(&scratch.path("gone")), UNKNOWN_TIME);
        assert!(last_change(&scratch.write("there", "")) < UNKNOWN_TIME);
    }
}
