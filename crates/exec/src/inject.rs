//! Puts the values of env files into a command's environment.
//!
//! Security property: a command that is limited to some keys gets no other known secret, under any
//! name.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use hushgate_formats::classify::Class;
use hushgate_inventory::{Inventory, Source};
use hushgate_platform::log::{Name, debug};
use hushgate_redact::Masker;

/// The shortest match that counts as a secret inside a longer variable. A shorter one can also be a
/// part of an innocent path.
const SHORTEST_INNER_SECRET: usize = 12;

/// A key that was asked for and cannot be injected.
#[derive(Debug, thiserror::Error)]
pub enum UnknownKey {
    /// No source has the key.
    #[error("{0} is not set; `hushgate keys` lists what is")]
    Nowhere(String),
    /// Only a file that is not injected has the key.
    #[error("{key} is set only in {file}, which is not injected by default; add --env-file {file}")]
    Elsewhere {
        /// The key's name.
        key: String,
        /// The file's path, as it is shown to people.
        file: String,
    },
}

/// What there is to report after [`inject`].
pub struct Injected {
    /// The keys whose value in a file lost to a different one in the environment.
    pub overridden: Vec<String>,
}

/// Gives a person's `command` the values of the env files.
///
/// A variable that is already set wins, as with every dotenv loader. With `only`, the command gets
/// no other value from a file, and inherits no other secret.
pub fn inject(
    command: &mut Command,
    inventory: &Inventory,
    only: Option<&[String]>,
) -> Result<Injected, UnknownKey> {
    for name in only.unwrap_or_default() {
        check_is_set(inventory, name)?;
    }

    for name in secret_names(inventory) {
        if !is_wanted(only, name) {
            debug!("left out a secret that was not asked for", key = Name(name));
            command.env_remove(name);
        }
    }

    let resolved = inventory.resolved_variables();
    let mut overridden = Vec::new();
    for (name, value) in inventory.variables() {
        if !is_wanted(only, name) {
            continue;
        }
        // A loader may have exported the reference itself, which does not win over its value.
        let inherited = inventory.context().variable(name);
        match inherited.filter(|_| !resolved.contains_key(name.as_str())) {
            None => {
                debug!("injected a value", key = Name(name));
                command.env(name, OsStr::from_bytes(value.expose()));
            }
            Some(inherited) if inherited.as_bytes() != value.expose() => {
                debug!(
                    "kept the environment's value over a file's",
                    key = Name(name)
                );
                overridden.push(name.clone());
            }
            Some(_) => {}
        }
    }
    Ok(Injected { overridden })
}

/// Gives an agent's `command` the values of the env files, and returns the keys that it gets.
///
/// A file's value wins, and no secret is inherited unless `only` names it.
pub fn inject_for_agent(
    command: &mut Command,
    inventory: &Inventory,
    only: Option<&[String]>,
    warnings: &mut Vec<String>,
) -> BTreeSet<String> {
    let masker = inventory.masker();
    let secrets = secret_names(inventory);
    let mut given = BTreeSet::new();

    for (variable, value) in &inventory.context().environment {
        let name = variable.to_string_lossy().into_owned();
        if only.is_some_and(|only| only.contains(&name)) {
            given.insert(name);
        } else if secrets.contains(name.as_str()) || holds_a_secret(&masker, value.as_bytes()) {
            debug!(
                "left out an inherited variable that holds a secret",
                key = Name(&name)
            );
            command.env_remove(variable);
            if name.to_ascii_lowercase().ends_with("_proxy") {
                warnings.push(format!(
                    "{name} holds a password, so it was not passed on; name it in env_keys to use it"
                ));
            }
        }
    }

    for (name, value) in inventory.variables() {
        if is_wanted(only, name) {
            debug!("injected a value", key = Name(name));
            command.env(name, OsStr::from_bytes(value.expose()));
            given.insert(name.clone());
        }
    }

    for name in only.unwrap_or_default() {
        if !given.contains(name) {
            warnings.push(format!("{name} is in env_keys, but is not set anywhere"));
        }
    }
    given
}

/// Checks that an injected file or the environment sets `name`.
fn check_is_set(inventory: &Inventory, name: &str) -> Result<(), UnknownKey> {
    let context = inventory.context();
    if inventory.variables().contains_key(name)
        || context.environment.contains_key(OsStr::new(name))
    {
        return Ok(());
    }

    let key = name.escape_debug().to_string();
    let known = inventory.keys().find(|known| known.name == name);
    match known.map(|known| &known.source) {
        Some(Source::File(path)) => Err(UnknownKey::Elsewhere {
            key,
            file: context.shorten(path),
        }),
        _ => Err(UnknownKey::Nowhere(key)),
    }
}

fn is_wanted(only: Option<&[String]>, name: &str) -> bool {
    only.is_none_or(|only| only.iter().any(|wanted| wanted == name))
}

/// Returns the names of all keys that are not plain settings.
fn secret_names(inventory: &Inventory) -> BTreeSet<&str> {
    let mut names = inventory.managed_secret_names();
    for key in inventory.keys() {
        if key.class() != Class::Setting {
            names.insert(&key.name);
        }
    }
    names
}

/// Returns whether a variable's `value` is a secret or has one in it, whatever its name is.
fn holds_a_secret(masker: &Masker, value: &[u8]) -> bool {
    let shortest = value.len().min(SHORTEST_INNER_SECRET);
    masker
        .find(value)
        .iter()
        .any(|found| found.range.len() >= shortest)
}

#[cfg(test)]
mod tests {
    use hushgate_redact::{Builder, Role};

    use super::*;

    #[test]
    fn a_short_secret_counts_only_as_a_whole_variable() {
        let mut builder = Builder::default();
        builder.secret("SHORT", b"zq81lm", Role::Value);
        builder.secret("LONG", b"fakeZq81Lm42Xw", Role::Value);
        let masker = builder.build();

        assert!(holds_a_secret(&masker, b"zq81lm"));
        assert!(!holds_a_secret(&masker, b"/home/zq81lm/bin"));
        assert!(holds_a_secret(&masker, b"--token fakeZq81Lm42Xw"));
        assert!(!holds_a_secret(&masker, b"/usr/bin"));
    }
}
