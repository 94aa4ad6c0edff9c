//! Puts the env files' values into a command's environment.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use hushgate_sources::{Class, Inventory, Source};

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
pub fn inject(command: &mut Command, inventory: &Inventory, only: Option<&[String]>) -> Result<Injected, UnknownKey> {
    let context = inventory.context();
    let is_set =
        |key: &str| inventory.variables().contains_key(key) || context.environment.contains_key(OsStr::new(key));
    if let Some(missing) = only.into_iter().flatten().find(|key| !is_set(key)) {
        let key = missing.escape_debug().to_string();
        return Err(match inventory.keys().find(|known| known.name == *missing).map(|known| &known.source) {
            Some(Source::File(path)) => UnknownKey::Elsewhere { key, file: context.shorten(path) },
            _ => UnknownKey::Nowhere(key),
        });
    }
    let is_wanted = |key: &String| only.is_none_or(|only| only.contains(key));
    for key in inventory.keys().filter(|key| key.class() != Class::Setting && !is_wanted(&key.name)) {
        command.env_remove(&key.name);
    }
    let mut overridden = Vec::new();
    for (key, value) in inventory.variables().iter().filter(|(key, _)| is_wanted(key)) {
        match context.variable(key) {
            None => _ = command.env(key, OsStr::from_bytes(value.expose())),
            Some(inherited) if inherited.as_bytes() != value.expose() => overridden.push(key.clone()),
            Some(_) => {}
        }
    }
    Ok(Injected { overridden })
}
