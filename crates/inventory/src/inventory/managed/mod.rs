//! Handles the keys whose values a secret manager has.
//!
//! Loading only takes note of such a key, which keeps its reference as its value. It gets its real
//! value when a command calls [`Inventory::resolve_references`].
//!
//! | File | Job |
//! |---|---|
//! | `noting` | Finds them in env files and in the config. |
//! | `inline` | Finds 1Password's references inside a longer value. |
//! | `recalling` | Masks the values that are known without asking a manager. |
//! | `pins` | Tells whether a person has accepted one as it stands. |
//! | `echoes` | Finds the variables that came from a project's file, which no tool may get. |
//! | `resolving` | Gives them their values. |
//! | `review` | Lists them for `hushgate trust`. |
//!
//! Security property: a reference, a ciphertext or a value that is made from one gives a command
//! nothing until a person has trusted it under that key, in that file, and beside those hosts.

mod echoes;
mod inline;
mod noting;
mod pins;
mod recalling;
mod resolving;
mod review;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use hushgate_core::Secret;
use hushgate_formats::dotenv::Value;

pub(super) use self::inline::SCHEME as OP_SCHEME;
pub(super) use self::noting::FileNotes;
pub use self::review::Review;
use super::{Inventory, Key, Source};
use crate::managers::dotenvx::Opener;
use crate::managers::memory::RecordKind;
use crate::managers::{Described, FileText, Request};

/// The managed keys of an inventory.
#[derive(Clone, Default)]
pub(super) struct ManagedKeys {
    /// Each comes after those that it is made from. The maps below have positions in this list.
    all: Vec<Managed>,
    /// The last one of each name in the files that are injected.
    injected: HashMap<String, usize>,
    /// Those that the config has a command for.
    commands: BTreeMap<String, usize>,
    pub phase: Phase,
    opener: Opener,
    /// The size of the values that were decrypted in the file that is being read.
    opened_size: usize,
}

/// What the files that are now being read are for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    /// One text is judged alone, so nothing else is read and nothing is decrypted.
    #[default]
    Alone,
    /// They set a command's variables.
    Injecting,
    /// They are only masked.
    Masking,
}

/// A key whose value a manager has.
#[derive(Clone)]
struct Managed {
    name: String,
    /// The env file or the config that it is in.
    path: PathBuf,
    /// The text of that env file.
    file: Arc<FileText>,
    /// Its value as it is written.
    written: Secret,
    /// Its value until it is resolved, with `${NAME}` expanded.
    unresolved: Secret,
    recipe: Recipe,
    /// Whether it is a reference inside the value of the next key that is none. It is trusted with
    /// that key, and no command gets it alone.
    is_part: bool,
    /// What dotenvx's private key shows of its value. That is only masked.
    opened: Option<Secret>,
    /// The value that a command may be given.
    resolved: Option<Secret>,
}

/// How a managed key gets its value.
#[derive(Clone)]
enum Recipe {
    /// A tool has it, as all of its answer or as one field.
    Fetch(Request, Option<String>),
    /// dotenvx has encrypted it. There is no template if no private key opens it.
    Decrypt(Option<Template>),
    /// It has other managed keys in it, as `postgres://app:${PASSWORD}@host` may.
    Compose(Template),
}

/// A value, with what each `${NAME}` in it stood for when its file was read.
#[derive(Clone)]
struct Template {
    value: Value,
    inputs: BTreeMap<Vec<u8>, Input>,
}

/// What a `${NAME}` stands for.
#[derive(Clone)]
enum Input {
    Plain(Secret),
    /// The managed key at this position.
    Managed(usize),
}

impl Template {
    /// Returns the value, with what `value_of` gives for each managed key in it.
    fn expand<'t>(&'t self, value_of: impl Fn(usize) -> Option<&'t Secret>) -> Option<Secret> {
        let value = self.value.read(|name| match self.inputs.get(name)? {
            Input::Plain(value) => Some(value.expose()),
            Input::Managed(position) => value_of(*position).map(Secret::expose),
        });
        value.map(Secret::new)
    }

    /// Returns the value for a person, with `${NAME}` for each of `all` the managed keys in it.
    fn outline(&self, all: &[Managed]) -> String {
        let mut names = HashMap::new();
        for position in self.managed_inputs() {
            let input = &all[position];
            let shown = if input.is_part {
                format!("{{{{ {} }}}}", input.label())
            } else {
                format!("${{{}}}", input.name)
            };
            names.insert(position, Secret::new(shown));
        }
        let outline = self.expand(|position| names.get(&position));
        let outline = outline.as_ref().map(Secret::expose).unwrap_or_default();
        String::from_utf8_lossy(outline).into_owned()
    }

    /// Lists the positions of the managed keys in it.
    fn managed_inputs(&self) -> Vec<usize> {
        let mut positions = Vec::new();
        for input in self.inputs.values() {
            if let Input::Managed(position) = input {
                positions.push(*position);
            }
        }
        positions
    }
}

impl Managed {
    /// Returns what a message calls it when another key is made from it.
    fn label(&self) -> String {
        if self.is_part {
            String::from_utf8_lossy(self.unresolved.expose()).into_owned()
        } else {
            self.name.clone()
        }
    }

    fn template(&self) -> Option<&Template> {
        match &self.recipe {
            Recipe::Decrypt(template) => template.as_ref(),
            Recipe::Compose(template) => Some(template),
            Recipe::Fetch(..) => None,
        }
    }

    /// Lists the positions of the managed keys that it is made from.
    fn inputs(&self) -> Vec<usize> {
        let template = self.template();
        template.map(Template::managed_inputs).unwrap_or_default()
    }

    fn manager(&self) -> &'static str {
        match &self.recipe {
            Recipe::Fetch(request, _) => request.manager(),
            Recipe::Decrypt(_) => "dotenvx",
            Recipe::Compose(_) => "alias",
        }
    }

    fn is_command(&self) -> bool {
        matches!(self.recipe, Recipe::Fetch(Request::Command(_), _))
    }

    /// Tells how its value is judged. dotenvx and SOPS encrypt a file's settings too.
    fn kind(&self) -> RecordKind {
        match self.recipe {
            Recipe::Fetch(Request::Sops(_), _) | Recipe::Decrypt(_) | Recipe::Compose(_) => {
                RecordKind::Written
            }
            Recipe::Fetch(..) => RecordKind::Fetched,
        }
    }

    /// Tells whether `key` is this one, and is not resolved.
    fn is(&self, key: &Key) -> bool {
        !self.is_part
            && key.name == self.name
            && matches!(&key.source, Source::File(path) if *path == self.path)
            && key.value.expose() == self.unresolved.expose()
    }
}

impl Inventory {
    /// Tells whether any source has a key whose value a manager has.
    #[doc(hidden)]
    pub fn has_references(&self) -> bool {
        !self.managed.all.is_empty()
    }

    /// Describes each of `keys` whose value a manager has, without asking the manager.
    #[doc(hidden)]
    pub fn describe_references(&self, keys: &[&Key]) -> Vec<Option<Described>> {
        let trusted = self.trusted_keys();
        let mut descriptions = Vec::new();
        for key in keys {
            let position = self.position_of(key);
            descriptions.push(position.map(|position| Described {
                manager: self.manager_of(&self.managed.all[position]),
                is_trusted: trusted[position],
            }));
        }
        descriptions
    }

    /// Tells whether a manager has a value for `key` that may be a secret.
    #[doc(hidden)]
    pub fn stands_for_secret(&self, key: &Key) -> bool {
        let position = self.position_of(key);
        position.is_some_and(|position| self.may_be_secret(&self.managed.all[position]))
    }

    /// Tells whether a command would get `key` from the config's `command`.
    #[doc(hidden)]
    pub fn is_from_command(&self, key: &Key) -> bool {
        let position = self.command_in_force(&key.name);
        position.is_some_and(|position| self.managed.all[position].is(key))
    }

    /// Tells whether the variable `name` still has a reference in place of its value.
    #[doc(hidden)]
    pub fn is_unresolved(&self, name: &str) -> bool {
        self.in_force(name).is_some()
    }

    /// Lists the variables that a manager has given, unless the environment has another value.
    #[doc(hidden)]
    pub fn resolved_variables(&self) -> BTreeMap<&str, &Secret> {
        let mut variables = BTreeMap::new();
        for managed in &self.managed.all {
            if let Some(resolved) = &managed.resolved
                && let Some(value) = self.variables.get(&managed.name)
                && value.expose() == resolved.expose()
                && self.exported_value(managed).is_none()
            {
                variables.insert(managed.name.as_str(), value);
            }
        }
        variables
    }

    /// Tells whether the config has a command for the variable `name`.
    pub(super) fn has_command(&self, name: &[u8]) -> bool {
        str::from_utf8(name).is_ok_and(|name| self.managed.commands.contains_key(name))
    }

    /// Lists the injected files that refer to 1Password, and whose managed keys all have values.
    #[doc(hidden)]
    pub fn files_resolved_by_op(&self) -> Vec<PathBuf> {
        let resolved = self.resolved_variables();
        let mut files = Vec::new();
        for path in &self.injected {
            let mut has_op = false;
            let mut is_whole = true;
            for managed in self.managed.all.iter().filter(|key| key.path == *path) {
                has_op |= matches!(managed.recipe, Recipe::Fetch(Request::OnePassword(_), _));
                let given = resolved
                    .get(managed.name.as_str())
                    .map(|value| value.expose());
                let own = managed.resolved.as_ref().map(Secret::expose);
                is_whole &= managed.is_part
                    || (own.is_some() && own == given)
                    || self.exported_value(managed).is_some();
            }
            if has_op && is_whole {
                files.push(path.clone());
            }
        }
        files
    }

    /// Returns the manager of `managed`, which for a value with references inside it is theirs.
    fn manager_of(&self, managed: &Managed) -> &'static str {
        let inputs = managed.inputs().into_iter();
        let mut inputs = inputs.map(|input| &self.managed.all[input]);
        let part = inputs.find(|input| input.is_part);
        part.unwrap_or(managed).manager()
    }

    fn position_of(&self, key: &Key) -> Option<usize> {
        self.managed.all.iter().rposition(|managed| managed.is(key))
    }

    /// Returns the position of the managed key that sets the variable `name`, until it is resolved.
    fn in_force(&self, name: &str) -> Option<usize> {
        if let Some(&position) = self.managed.injected.get(name)
            && let Some(value) = self.variables.get(name)
            && value.expose() == self.managed.all[position].unresolved.expose()
        {
            return Some(position);
        }
        self.command_in_force(name)
    }

    /// Returns the position of the command for `name`, unless a file or the store gives it a value.
    fn command_in_force(&self, name: &str) -> Option<usize> {
        let position = *self.managed.commands.get(name)?;
        let value = self.variables.get(name);
        value
            .is_none_or(|value| value.expose().is_empty())
            .then_some(position)
    }

    /// Returns what the environment has for `managed`, unless that is only its reference.
    fn exported_value(&self, managed: &Managed) -> Option<&[u8]> {
        let exported = self.context.variable(&managed.name)?.as_encoded_bytes();
        (!managed.is_part && exported != managed.unresolved.expose()).then_some(exported)
    }
}
