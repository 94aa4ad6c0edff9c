//! `hushgate uninstall`, which removes what `init` added. The store stays.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_agents::install::Plan;
use hushgate_inventory::{Context, sealed};

use super::wiring::{Arguments, PlanOutcome};
use crate::console::{confirm, tell};
use crate::vault::Vault;

/// Takes hushgate out of the settings of the chosen agents, or of all.
pub fn uninstall(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let setup = arguments.setup(context)?;
    let mut agents = arguments.agents.clone();
    if agents.is_empty() {
        agents.extend(hushgate_agents::agents());
    }

    let mut code = ExitCode::SUCCESS;
    for agent in agents {
        match agent.uninstall(&setup) {
            Ok(plan) => remove_from_agent(arguments, agent.title(), &plan, &setup.context)?,
            // One agent's broken settings do not keep the others wired.
            Err(error) => {
                tell(format_args!("hushgate: {error}"));
                code = ExitCode::FAILURE;
            }
        }
    }

    let is_all_of_the_users =
        arguments.agents.is_empty() && !arguments.managed && !arguments.project;
    if is_all_of_the_users {
        let vault = Vault::new(setup.context)?;
        warn_of_sealed_folders(&vault);
        remove_from_git(arguments, &vault)?;
    }
    if arguments.managed {
        writeln!(
            io::stdout(),
            "The policy in /etc/hushgate/policy.toml is the organisation's, and stays."
        )?;
    }
    Ok(code)
}

/// Shows the changes to one agent's settings, asks, and makes them.
fn remove_from_agent(
    arguments: &Arguments,
    title: &str,
    plan: &Plan,
    context: &Context,
) -> anyhow::Result<()> {
    match arguments.carry_out(title, plan, context)? {
        PlanOutcome::NothingToDo => writeln!(io::stdout(), "{title}: nothing to remove here.")?,
        PlanOutcome::Applied => writeln!(
            io::stdout(),
            "{title}: removed. Restart any session that is open."
        )?,
        PlanOutcome::Shown => {}
    }
    Ok(())
}

/// Names each folder whose env files have stand-ins, which are of no use without hushgate.
fn warn_of_sealed_folders(vault: &Vault) {
    let mut folders = BTreeSet::new();
    for entry in sealed::all(&vault.contents_if_readable()) {
        folders.insert(entry.slot.scope);
    }

    for folder in folders {
        tell(format_args!(
            "hushgate: {folder} is still sealed; run `hushgate unseal` there before you delete \
             hushgate"
        ));
    }
}

/// Asks, and takes the credential helper out of git's config, if it is there.
fn remove_from_git(arguments: &Arguments, vault: &Vault) -> anyhow::Result<()> {
    let wiring = vault.git_wiring();
    if !wiring.is_wired() {
        return Ok(());
    }

    writeln!(
        io::stdout(),
        "git: remove hushgate's credential helper. The store stays."
    )?;
    if arguments.dry_run {
        return Ok(());
    }
    if !arguments.yes {
        confirm("Make this change?")?;
    }
    wiring.remove()?;
    Ok(())
}
