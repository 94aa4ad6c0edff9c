//! The broker without the sandbox.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::process::Command;

use hushgate_inventory::{Error, Inventory};

use super::Broker;
use crate::stand_ins::{Environment, Exemptions, Shared, StandIns};

/// Keep it for as long as the command runs.
pub struct Brokered {
    pub disguise: Shared,
    _broker: Broker,
    _bundle: tempfile::NamedTempFile,
}

/// Replaces the secrets in `command`'s environment with stand-ins, and makes a new broker its proxy.
pub fn attach(
    command: &mut Command,
    inventory: &Inventory,
    passed: Vec<String>,
) -> io::Result<Brokered> {
    if let Some(link) = inventory.injected_escaping_link() {
        return Err(io::Error::other(Error::Escapes(link.to_owned())));
    }
    let mut environment: Environment = inventory.context().environment.clone();
    for (name, value) in command.get_envs() {
        environment.remove(name);
        environment.extend(
            value
                .map(OsStr::to_owned)
                .map(|value| (name.to_owned(), value)),
        );
    }
    let mut disguise = StandIns::new(
        inventory.clone(),
        Exemptions {
            named: passed,
            ..Exemptions::default()
        },
    )
    .map_err(io::Error::other)?;
    Broker::clear_proxies(&mut environment);
    disguise
        .begin(&mut environment, &mut [])
        .map_err(io::Error::other)?;
    let (disguise, mut bundle) = (
        disguise.share(),
        tempfile::Builder::new().prefix("hushgate-ca").tempfile()?,
    );
    let broker = Broker::start(&disguise, None)?;
    bundle.write_all(&broker.bundle)?;
    broker.direct(&mut environment, bundle.path());
    command.env_clear().envs(environment);
    Ok(Brokered {
        disguise,
        _broker: broker,
        _bundle: bundle,
    })
}
