//! Collects all the keys that apply in one directory.
//!
//! [`Inventory`] is one type, and each file here gives it the methods for one job:
//!
//! | File | Job |
//! |---|---|
//! | `loading` | Reads the sources of a directory, in their order of precedence. |
//! | `listed` | Reads the files that the config lists, and the user's credential files. |
//! | `found` | Reads the sources that lie anywhere in the project. |
//! | `pointers` | Reads the files that variables point to. |
//! | `named` | Judges by their content the files that a tool call names. |
//! | `manner` | Decides how much of a source counts, by how it was come across. |
//! | `adding` | Adds the sources that come up later, and reads again those that have changed. |
//! | `reading`, `env_file`, `leftovers` | Turn one file into keys. |
//! | `outline` | Spares later runs the resources of a large Terraform state that have no secret. |
//! | `stored` | Turns the store into keys. |
//! | `managed` | Gives keys the values that secret managers have. |
//! | `intake` | Classes each key and admits it. No key gets in by another way. |
//! | `weak` | Finds the passwords that are names too. |
//! | `injection` | Tells which keys a command is given. |
//! | `masking` | Builds maskers, and tells which keys a text holds. |
//! | `warnings`, `readable` | Collect what the user should know. |
//!
//! Security property: each public method that reads a source holds the diagnostic log until it
//! returns, and `intake` withholds each secret from that log. So a line about one file is masked
//! with the values of all the files that were read with it.

mod adding;
mod env_file;
mod found;
mod injection;
mod intake;
mod key;
mod leftovers;
mod listed;
mod loading;
mod managed;
mod manner;
mod masking;
mod named;
mod outline;
mod pointers;
mod readable;
mod reading;
mod stored;
mod warnings;
mod watch;
mod weak;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hushgate_core::{HostRule, Policy, Secret};
use hushgate_formats::Format;
use hushgate_formats::classify::Class;

use self::found::Found;
pub use self::injection::Injection;
pub use self::key::{Key, Source};
use self::managed::ManagedKeys;
pub use self::managed::Review;
use self::manner::Manner;
use self::stored::StoredValue;
pub use self::watch::Watch;
use self::weak::Names;
use crate::files::Stamp;
use crate::rules::Recall;
use crate::sealed::Sealed;
use crate::{Context, Warning};

/// The limit on the secrets of all sources together.
const MOST_SECRETS: usize = 10_000;

/// All the keys that apply in one directory, with the config that applies to them.
#[derive(Clone)]
pub struct Inventory {
    context: Context,
    policy: Policy,
    /// Every key, listed or not. Keys are only ever added.
    #[doc(hidden)]
    pub keys: Vec<Key>,
    /// The values that `seal` has moved to the store, from any project.
    #[doc(hidden)]
    pub sealed: Vec<Sealed>,
    /// The keys whose values a secret manager has.
    managed: ManagedKeys,
    /// The stored values that have hosts, whatever their scope.
    bound_in_store: Vec<StoredValue>,
    warnings: Vec<Warning>,
    /// What is not masked, and only `doctor` tells of.
    gaps: Vec<Warning>,
    /// How much of [`MOST_SECRETS`] is used.
    secret_count: usize,
    /// The names in plain sight, which make a password weak.
    names: Names,
    /// Whether `${NAME}` means an exported value before a file's, as the command's own `NAME` will.
    environment_wins: bool,
    /// What the store and the injected files set.
    variables: BTreeMap<String, Secret>,
    /// The env files that were asked to set those variables.
    injected: Vec<PathBuf>,
    /// Every file that was read, and every folder that was listed.
    seen: BTreeMap<PathBuf, Seen>,
    found: Found,
    /// What earlier runs and the user have said of values.
    #[doc(hidden)]
    pub recall: Arc<Recall>,
}

/// A file or a folder, as it was when the inventory looked at it.
#[derive(Clone, Copy)]
struct Seen {
    /// The format that the file was read in. A folder has none.
    format: Option<Format>,
    /// Its state just before that. There is none if it did not exist.
    stamp: Option<Stamp>,
    manner: Manner,
}

impl Inventory {
    /// Makes an inventory that has read nothing.
    fn empty(context: Context, policy: Policy, names: Names) -> Self {
        Self {
            recall: Arc::new(Recall::new(&context, &policy)),
            context,
            policy,
            keys: Vec::new(),
            sealed: Vec::new(),
            managed: ManagedKeys::default(),
            bound_in_store: Vec::new(),
            warnings: Vec::new(),
            gaps: Vec::new(),
            secret_count: 0,
            names,
            environment_wins: false,
            variables: BTreeMap::new(),
            injected: Vec::new(),
            seen: BTreeMap::new(),
            found: Found::new(),
        }
    }

    /// Returns the directory and the environment that the inventory was loaded for.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Returns the config that applies here.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Lists the keys that are somebody's current ones. See [`Key::is_listed`].
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.keys.iter().filter(|key| key.is_listed)
    }

    /// Returns the variables that the store and the injected files set.
    pub fn variables(&self) -> &BTreeMap<String, Secret> {
        &self.variables
    }

    /// Returns a number that grows whenever a new masker would differ.
    pub fn revision(&self) -> usize {
        self.keys.len()
    }

    /// Returns the host rules that `key` is under, each after the name of the key that has it.
    ///
    /// A key with no hosts of its own has those of the secrets in its value, so that
    /// `ALIAS=${KEY}` frees nothing. This goes by names alone. Where a value may go is for
    /// `rules::Rulebook` to say.
    pub fn bindings(&self, key: &str) -> Vec<(String, Vec<HostRule>)> {
        if let Some(hosts) = self.policy.hosts(key) {
            return vec![(key.to_owned(), hosts)];
        }

        let value = self.value_of(key).map(Secret::expose).unwrap_or_default();
        let mut bindings = Vec::new();
        for other in self.keys() {
            if other.class() == Class::Secret
                && has_within(value, &other.value)
                && let Some(hosts) = self.policy.hosts(&other.name)
            {
                bindings.push((other.name.clone(), hosts));
            }
        }
        bindings
    }

    /// Returns the value that injection gives `name`, or else that of the first key of that name.
    fn value_of(&self, name: &str) -> Option<&Secret> {
        if let Some(value) = self.variables.get(name) {
            return Some(value);
        }
        let key = self.keys().find(|key| key.name == name)?;
        Some(&key.value)
    }

    /// Lists the files that were read, each as it was then.
    pub(crate) fn files_read(&self) -> impl Iterator<Item = (&Path, Stamp)> {
        self.seen
            .iter()
            .filter(|(_, seen)| seen.format.is_some())
            .filter_map(|(path, seen)| Some((path.as_path(), self.lasting_stamp(path, seen)?)))
    }

    /// Returns the stamp of a file or, if its other parts change all the time, one of its keys.
    fn lasting_stamp(&self, path: &Path, seen: &Seen) -> Option<Stamp> {
        if !matches!(seen.manner, Manner::Objects(_)) {
            return seen.stamp;
        }
        let mut size = 0;
        for key in &self.keys {
            if matches!(&key.source, Source::File(own) if own == path) {
                size += key.name.len() + key.value.expose().len();
            }
        }
        Some(Stamp::of_size(size as u64))
    }

    /// Returns the format that the file at `path` was read in.
    pub(crate) fn format_of(&self, path: &Path) -> Option<Format> {
        self.seen.get(path)?.format
    }

    /// Records that the file at `path` was read in `format`, as it was at `stamp`.
    fn note_file(&mut self, path: &Path, format: Format, stamp: Option<Stamp>) {
        self.note_file_as(path, format, stamp, Manner::Whole);
    }

    fn note_file_as(&mut self, path: &Path, format: Format, stamp: Option<Stamp>, manner: Manner) {
        let seen = Seen {
            format: Some(format),
            stamp,
            manner,
        };
        self.seen.insert(path.to_owned(), seen);
    }

    /// Makes `path` absolute, starting from the working directory.
    fn resolve(&self, path: &Path) -> PathBuf {
        self.context.resolve(&self.context.directory, path)
    }
}

/// Tells whether `secret` is a part of `value`. An empty one is a part of nothing.
fn has_within(value: &[u8], secret: &Secret) -> bool {
    !secret.expose().is_empty() && memchr::memmem::find(value, secret.expose()).is_some()
}

#[cfg(test)]
mod tests {
    use crate::testing::{Scratch, made_up};

    #[test]
    fn an_alias_is_bound_as_the_secret_in_it_is() {
        let scratch = Scratch::new();
        let config = "[keys.API_TOKEN]\nhosts = ['api.example.test']\n";
        scratch.write("~/.config/hushgate/config.toml", config);
        let text = format!(
            "API_TOKEN={}\nALIAS=x${{API_TOKEN}}\nOTHER_TOKEN={}\n",
            made_up("bound"),
            made_up("free")
        );
        scratch.write(".env", &text);
        let inventory = scratch.load();

        let bound = [(
            "API_TOKEN".to_owned(),
            vec!["api.example.test".parse().unwrap()],
        )];
        assert_eq!(inventory.bindings("API_TOKEN"), bound);
        assert_eq!(inventory.bindings("ALIAS"), bound);
        assert_eq!(inventory.bindings("OTHER_TOKEN"), []);
        assert_eq!(inventory.bindings("UNKNOWN"), []);
    }
}
