mod list;
mod profile;
mod set_up;

use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context as _, anyhow, bail, ensure};
use hushgate_guests::{Guest, State};
use hushgate_inventory::Context;
use hushgate_store::GuestId;

use crate::console::{confirm, counted, is_wrong_call, tell};
use crate::vault::Vault;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Adopt a machine that ssh or Lima reaches
    Add(set_up::Add),
    /// Make a Lima VM with no mounts and no ssh agent
    Create(set_up::Create),
    /// List the guests, their state, and whether they have their secrets
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Deliver the secrets now
    Apply {
        /// Without any, every guest
        #[arg(value_name = "GUEST")]
        guests: Vec<String>,
    },
    /// Open a shell there, or run a command
    Shell {
        guest: String,
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Start it, and deliver its secrets
    Start { guest: String },
    /// Stop a Lima VM
    Stop { guest: String },
    /// Build a VM again, with the same secrets
    Reset(set_up::Reset),
    /// Delete a guest's secrets, and its VM if hushgate created it
    Rm {
        guest: String,
        /// Leave the VM, and only take the secrets out of it
        #[arg(long)]
        keep_vm: bool,
        /// Forget it even if its machine cannot be deleted or cleaned
        #[arg(long)]
        force: bool,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Name the other hosts on which Lima runs guests
    #[command(subcommand)]
    Profile(profile::Command),
}

pub fn guest(command: Command, context: Context) -> anyhow::Result<ExitCode> {
    let vault = &Vault::new(context)?;
    let done = match command {
        Command::Add(arguments) => set_up::add(&arguments, vault),
        Command::Create(arguments) => set_up::create(&arguments, vault),
        Command::Reset(arguments) => set_up::reset(&arguments, vault),
        Command::List { json } => list::list(json, vault),
        Command::Profile(command) => profile::profile(command, vault),
        Command::Apply { guests } => apply(&guests, vault),
        Command::Shell { guest, command } => open_shell(&guest, &command, vault),
        Command::Start { guest } => start(&guest, vault),
        Command::Stop { guest } => stop(&guest, vault),
        Command::Rm {
            guest,
            keep_vm,
            force,
            yes,
        } => remove(&guest, keep_vm, force, yes, vault),
    };
    done.map(|()| ExitCode::SUCCESS).map_err(|error| {
        if is_wrong_call(&error) {
            error
        } else {
            anyhow!(vault.masked(error))
        }
    })
}

/// Opens the store too, so that an unreadable one stops a command before it changes anything.
pub fn resolve(name: &str, vault: &Vault) -> anyhow::Result<GuestId> {
    Ok(vault
        .fleet()
        .registry()?
        .resolve(name, &vault.contents()?)?)
}

fn apply(names: &[String], vault: &Vault) -> anyhow::Result<()> {
    vault.contents()?;
    let named = names
        .iter()
        .map(|name| Ok(vault.fleet().guest(&resolve(name, vault)?)?));
    let guests = if names.is_empty() {
        vault.fleet().registry()?.guests
    } else {
        named.collect::<anyhow::Result<_>>()?
    };
    ensure!(
        !guests.is_empty(),
        "there are no guests; `hushgate guest add` or `create` makes one"
    );
    let failures: Vec<_> = guests
        .iter()
        .filter_map(|guest| vault.apply(&guest.id).map(tell).err())
        .collect();
    ensure!(failures.is_empty(), failures.join("\nhushgate: "));
    Ok(())
}

fn start(name: &str, vault: &Vault) -> anyhow::Result<()> {
    vault.fleet().start(&resolve(name, vault)?)?;
    tell(format_args!("{name} is running, and has its secrets."));
    Ok(())
}

fn stop(name: &str, vault: &Vault) -> anyhow::Result<()> {
    let fleet = vault.fleet();
    fleet.stop(&fleet.registry()?.resolve(name, &Default::default())?)?;
    tell(format_args!("{name} is stopped."));
    Ok(())
}

/// Delivers first what is pending, since the VM may have been started without hushgate.
pub fn shell(
    guest: &Guest,
    words: &[&str],
    vault: &Vault,
) -> anyhow::Result<std::process::Command> {
    let fleet = vault.fleet();
    match fleet.state(guest) {
        State::Running if fleet.is_pending(guest)? => tell(
            vault
                .apply(&guest.id)
                .unwrap_or_else(|reason| format!("hushgate: {reason}")),
        ),
        State::Running => {}
        State::Unreachable(reason) => bail!("{} cannot be reached: {reason}", guest.id.name),
        state => bail!(
            "{} is {}; see `hushgate guest start`",
            guest.id.name,
            state.name()
        ),
    }
    Ok(fleet.machine(guest)?.shell(words)?)
}

fn open_shell(name: &str, words: &[String], vault: &Vault) -> anyhow::Result<()> {
    let guest = vault.fleet().guest(&resolve(name, vault)?)?;
    Err(shell(
        &guest,
        &Vec::from_iter(words.iter().map(String::as_str)),
        vault,
    )?
    .exec())
    .context("cannot open a shell")
}

/// What a person must agree to.
pub fn removal(id: &GuestId, keeps_vm: bool, vault: &Vault) -> anyhow::Result<String> {
    let (registry, count) = (
        vault.fleet().registry()?,
        vault.contents()?.of(&Some(id.clone())).count(),
    );
    let machine = match registry.guest(id) {
        Some(Guest {
            recipe: Some(_), ..
        }) if !keeps_vm => ", and its VM with all that is on it?",
        Some(_) => "? The machine stays.",
        None if count > 0 => "?",
        None => bail!("there is no guest {}", registry.label(id)),
    };
    Ok(format!(
        "Delete {} and its {}{machine}",
        registry.label(id),
        counted(count)
    ))
}

fn remove(
    name: &str,
    keeps_vm: bool,
    is_forced: bool,
    yes: bool,
    vault: &Vault,
) -> anyhow::Result<()> {
    let id = resolve(name, vault)?;
    confirm(&removal(&id, keeps_vm, vault)?, yes)?;
    vault.fleet().remove(&id, keeps_vm, is_forced)?;
    tell(format_args!("Removed {name}."));
    Ok(())
}
