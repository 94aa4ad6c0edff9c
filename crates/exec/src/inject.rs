//! Puts the env files' values into a command's environment.
//!
//! Security property: a command that is limited to some keys gets no other known secret, under any name.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use hushgate_formats::classify::Class;
use hushgate_inventory::{Inventory, Source};

#[derive(Debug, thiserror::Error)]
pub enum UnknownKey {
    #[error("{0} is not set; `hushgate keys` lists what is")]
    Nowhere(String),
    #[error("{key} is set only in {file}, which is not injected by default; add --env-file {file}")]
    Elsewhere { key: String, file: String },
}

pub struct Injected {
    /// Keys whose value in a file lost to a different one in the environment.
    pub overridden: Vec<String>,
}

/// A variable that is already set wins, as with every dotenv loader. With `only`, the command gets no other value
/// from a file, and inherits no other secret.
pub fn inject(
    command: &mut Command,
    inventory: &Inventory,
    only: Option<&[String]>,
) -> Result<Injected, UnknownKey> {
    let context = inventory.context();
    let is_set = |key: &str| {
        inventory.variables().contains_key(key) || context.environment.contains_key(OsStr::new(key))
    };
    if let Some(missing) = only.into_iter().flatten().find(|key| !is_set(key)) {
        let key = missing.escape_debug().to_string();
        return Err(
            match inventory
                .keys()
                .find(|known| known.name == *missing)
                .map(|known| &known.source)
            {
                Some(Source::File(path)) => UnknownKey::Elsewhere {
                    key,
                    file: context.shorten(path),
                },
                _ => UnknownKey::Nowhere(key),
            },
        );
    }
    let is_wanted = |key: &String| only.is_none_or(|only| only.contains(key));
    for key in inventory
        .keys()
        .filter(|key| key.class() != Class::Setting && !is_wanted(&key.name))
    {
        command.env_remove(&key.name);
    }
    let mut overridden = Vec::new();
    for (key, value) in inventory
        .variables()
        .iter()
        .filter(|(key, _)| is_wanted(key))
    {
        match context.variable(key) {
            None => _ = command.env(key, OsStr::from_bytes(value.expose())),
            Some(inherited) if inherited.as_bytes() != value.expose() => {
                overridden.push(key.clone())
            }
            Some(_) => {}
        }
    }
    Ok(Injected { overridden })
}

/// For an agent's command: a file's value wins, and no secret is inherited unless `only` names it. Returns the keys that
/// the command gets.
pub fn inject_for_agent(
    command: &mut Command,
    inventory: &Inventory,
    only: Option<&[String]>,
    warnings: &mut Vec<String>,
) -> BTreeSet<String> {
    let (environment, masker) = (&inventory.context().environment, inventory.masker());
    let secrets: BTreeSet<&str> = inventory
        .keys()
        .filter(|key| key.class() != Class::Setting)
        .map(|key| key.name.as_str())
        .collect();
    let mut given = BTreeSet::new();
    for (name, value) in environment {
        let text = name.to_string_lossy().into_owned();
        // A secret may be exported under any name. A short one can also be part of an innocent path.
        let holds_secret = masker
            .find(value.as_bytes())
            .iter()
            .any(|found| found.range.len() >= value.len().min(12));
        if only.is_some_and(|only| only.contains(&text)) {
            given.insert(text);
        } else if holds_secret || secrets.contains(text.as_str()) {
            command.env_remove(name);
            if text.to_ascii_lowercase().ends_with("_proxy") {
                warnings
                    .push(format!("{text} holds a password, so it was not passed on; name it in env_keys to use it"));
            }
        }
    }
    for (key, value) in inventory
        .variables()
        .iter()
        .filter(|(key, _)| only.is_none_or(|only| only.contains(key)))
    {
        command.env(key, OsStr::from_bytes(value.expose()));
        given.insert(key.clone());
    }
    let unknown = only
        .into_iter()
        .flatten()
        .filter(|key| !given.contains(*key));
    warnings.extend(unknown.map(|key| format!("{key} is in env_keys, but is not set anywhere")));
    given
}
