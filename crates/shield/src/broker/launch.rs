//! Puts one command behind a broker, without the sandbox.

use std::io::{self, Write};
use std::process::Command;

use hushgate_inventory::{Error, Inventory};
use tempfile::NamedTempFile;

use super::Broker;
use crate::stand_ins::{Environment, Exemptions, Shared, StandIns};

/// The broker of one command. Keep it for as long as the command runs.
pub struct Brokered {
    /// The stand-ins that the command was given.
    pub disguise: Shared,
    _broker: Broker,
    _bundle: NamedTempFile,
}

/// Replaces the secrets in the environment of `command` with stand-ins, and makes a new broker its
/// proxy.
///
/// The keys in `passed` keep their real values.
pub fn attach(
    command: &mut Command,
    inventory: &Inventory,
    passed: Vec<String>,
) -> io::Result<Brokered> {
    if let Some(link) = inventory.injected_escaping_link() {
        return Err(io::Error::other(Error::Escapes(link.to_owned())));
    }

    let mut environment = environment_of(command, inventory);
    let exemptions = Exemptions {
        named: passed,
        ..Exemptions::default()
    };
    let mut stand_ins = StandIns::new(inventory.clone(), exemptions).map_err(io::Error::other)?;
    Broker::clear_proxies(&mut environment);
    stand_ins
        .begin(&mut environment, &mut [])
        .map_err(io::Error::other)?;
    let stand_ins = stand_ins.share();

    let mut bundle = tempfile::Builder::new().prefix("hushgate-ca").tempfile()?;
    let broker = Broker::start(&stand_ins, None)?;
    bundle.write_all(&broker.bundle)?;
    broker.direct(&mut environment, bundle.path());

    command.env_clear().envs(environment);
    Ok(Brokered {
        disguise: stand_ins,
        _broker: broker,
        _bundle: bundle,
    })
}

/// Returns the inventory's environment, with what `command` sets and removes.
fn environment_of(command: &Command, inventory: &Inventory) -> Environment {
    let mut environment = inventory.context().environment.clone();
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => environment.insert(name.to_owned(), value.to_owned()),
            None => environment.remove(name),
        };
    }
    environment
}
