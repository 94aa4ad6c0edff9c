//! `hushgate guest`, whose commands manage VMs and remote hosts, and deliver their secrets.
//!
//! Security property: an error may quote a guest, which has real values, so it is masked before it
//! is printed.

mod list;
mod profile;
mod remove;
mod set_up;
mod shell;

use std::process::ExitCode;

use anyhow::ensure;
use hushgate_inventory::Context;
use hushgate_store::{Contents, GuestId};

pub use self::remove::{CreatedVm, removal_question};
pub use self::shell::shell_command;
use crate::console::tell;
use crate::vault::Vault;

/// A command of `hushgate guest`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Adopt a machine that ssh or Lima reaches
    Add(set_up::Add),
    /// Make a Lima VM with no mounts and no ssh agent
    Create(set_up::Create),
    /// List the guests, their state, and whether they have their secrets
    List(list::Arguments),
    /// Deliver the secrets now
    Apply {
        /// Without any, every guest
        #[arg(value_name = "GUEST")]
        guests: Vec<String>,
    },
    /// Open a shell there, or run a command
    Shell(shell::Arguments),
    /// Start it, and deliver its secrets
    Start { guest: String },
    /// Stop a Lima VM
    Stop { guest: String },
    /// Build a VM again, with the same secrets
    Reset(set_up::Reset),
    /// Delete a guest's secrets, and its VM if hushgate created it
    Rm(remove::Arguments),
    /// Name the other hosts on which Lima runs guests
    #[command(subcommand)]
    Profile(profile::Command),
}

/// Runs one of the commands, and masks its error.
pub fn guest(command: Command, context: Context) -> anyhow::Result<ExitCode> {
    let vault = &Vault::new(context)?;
    let outcome = match command {
        Command::Add(arguments) => set_up::add(&arguments, vault),
        Command::Create(arguments) => set_up::create(&arguments, vault),
        Command::List(arguments) => list::list(&arguments, vault),
        Command::Apply { guests } => apply(&guests, vault),
        Command::Shell(arguments) => shell::shell(&arguments, vault),
        Command::Start { guest } => start(&guest, vault),
        Command::Stop { guest } => stop(&guest, vault),
        Command::Reset(arguments) => set_up::reset(&arguments, vault),
        Command::Rm(arguments) => remove::remove(&arguments, vault),
        Command::Profile(command) => profile::profile(command, vault),
    };

    outcome.map_err(|error| vault.masked_error(error))?;
    Ok(ExitCode::SUCCESS)
}

/// Returns the guest that `name` stands for.
///
/// It opens the store too, so that an unreadable one stops a command before it changes anything.
pub fn resolve(name: &str, vault: &Vault) -> anyhow::Result<GuestId> {
    let registry = vault.fleet().registry()?;
    Ok(registry.resolve(name, &vault.contents()?)?)
}

/// Delivers the secrets of the named guests, or of all. One failure does not stop the rest.
fn apply(names: &[String], vault: &Vault) -> anyhow::Result<()> {
    // Each delivery needs the store to be unlocked.
    vault.contents()?;

    let fleet = vault.fleet();
    let mut guests = Vec::new();
    if names.is_empty() {
        guests = fleet.registry()?.guests;
    }
    for name in names {
        guests.push(fleet.guest(&resolve(name, vault)?)?);
    }
    ensure!(
        !guests.is_empty(),
        "there are no guests; `hushgate guest add` or `create` makes one"
    );

    let mut failures = Vec::new();
    for guest in &guests {
        match vault.apply(&guest.id) {
            Ok(line) => tell(line),
            Err(reason) => failures.push(reason),
        }
    }
    ensure!(failures.is_empty(), failures.join("\nhushgate: "));
    Ok(())
}

/// Starts a guest, and delivers its secrets.
fn start(name: &str, vault: &Vault) -> anyhow::Result<()> {
    vault.fleet().start(&resolve(name, vault)?)?;
    tell(format_args!("{name} is running, and has its secrets."));
    Ok(())
}

/// Stops a guest's VM. It does not open the store, so it works while that is locked.
fn stop(name: &str, vault: &Vault) -> anyhow::Result<()> {
    let fleet = vault.fleet();
    let id = fleet.registry()?.resolve(name, &Contents::default())?;
    fleet.stop(&id)?;
    tell(format_args!("{name} is stopped."));
    Ok(())
}
