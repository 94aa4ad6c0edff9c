use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_inventory::{Context, sealed};

use super::wiring::{Arguments, Outcome};
use crate::console::{confirm, tell};
use crate::vault::Vault;

pub fn uninstall(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let setup = arguments.setup(context)?;
    let mut code = ExitCode::SUCCESS;
    let mut agents = arguments.agents.clone();
    if agents.is_empty() {
        agents.extend(hushgate_agents::agents());
    }
    for agent in &agents {
        // One agent's broken settings do not keep the others wired.
        let Ok(plan) = agent
            .uninstall(&setup)
            .inspect_err(|error| tell(format_args!("hushgate: {error}")))
        else {
            code = ExitCode::FAILURE;
            continue;
        };
        match arguments.carry_out(agent.title(), &plan, &setup.context)? {
            Outcome::NothingToDo => {
                writeln!(io::stdout(), "{}: nothing to remove here.", agent.title())?
            }
            Outcome::Applied => writeln!(
                io::stdout(),
                "{}: removed. Restart any session that is open.",
                agent.title()
            )?,
            Outcome::Shown => {}
        }
    }
    if arguments.agents.is_empty() && !arguments.managed && !arguments.project {
        let vault = Vault::new(setup.context)?;
        let stored = vault.store.contents().unwrap_or_default();
        for folder in BTreeSet::from_iter(
            sealed::all(&stored)
                .into_iter()
                .map(|entry| entry.slot.scope),
        ) {
            tell(format_args!(
                "hushgate: {folder} is still sealed; run `hushgate unseal` there before you delete hushgate"
            ));
        }
        if vault.git().is_wired() {
            writeln!(
                io::stdout(),
                "git: remove hushgate's credential helper. The store stays."
            )?;
            if !arguments.dry_run {
                confirm("Make this change?", arguments.yes)?;
                vault.git().remove()?;
            }
        }
    }
    if arguments.managed {
        writeln!(
            io::stdout(),
            "The policy in /etc/hushgate/policy.toml is the organisation's, and stays."
        )?;
    }
    Ok(code)
}
