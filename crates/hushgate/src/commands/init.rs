//! `hushgate init`, which wires hushgate into the settings of coding agents.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context as _;
use hushgate_agents::install::{Setup, keep_program, policy};
use hushgate_agents::{Agent, doctor};
use hushgate_formats::classify::Class;
use hushgate_inventory::{Context, Injection, Inventory, Source, WarningKind};
use hushgate_platform::log::{Cause, debug};

use super::wiring::{Arguments, PlanOutcome};
use crate::console::{tell, warn};
use crate::vault::Vault;

/// The user id of root.
const ROOT: u32 = 0;

/// The bits of a file's mode that apply to everyone but its owner and its group.
const OTHERS: u32 = 0o007;

/// Those bits for a program or a folder that everyone may use, and not change.
const OTHERS_READ_AND_RUN: u32 = 0o005;

/// Sets up the chosen agents, or those on this machine.
pub fn init(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let setup = arguments.setup(context)?;
    // Hooks that cannot load their sources would withhold everything.
    let inventory = load_without_trace(&setup.context).context("nothing was changed")?;
    let agents = choose_agents(arguments, &setup.context);

    // Every plan is tried first, so that one agent's broken settings leave every agent as it was.
    for agent in &agents {
        agent.install(&setup)?;
    }
    if !arguments.dry_run && arguments.program.is_none() {
        copy_program_if_needed(&setup.context)?;
    }
    for &agent in &agents {
        install(arguments, agent, &setup)?;
    }

    if arguments.managed {
        finish_for_everyone(arguments, &setup)?;
    } else {
        finish_for_user(arguments, &agents, &setup)?;
        warn(&inventory, |warning| warning.kind != WarningKind::Reading);
        writeln!(io::stdout(), "{}", describe_secrets(&inventory))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Loads the secrets, and leaves no list of the sources in the home folder.
///
/// `init` must change only what it shows, and under `sudo` that list would belong to root.
fn load_without_trace(context: &Context) -> anyhow::Result<Inventory> {
    let state = tempfile::tempdir()?;
    let mut context = context.clone();
    context
        .environment
        .insert("XDG_STATE_HOME".into(), state.path().into());
    Ok(Inventory::load(context, Injection::None)?)
}

/// Returns the agents to set up, of which there is at least one.
fn choose_agents(arguments: &Arguments, context: &Context) -> Vec<&'static dyn Agent> {
    if !arguments.agents.is_empty() {
        return arguments.agents.clone();
    }

    let mut agents = Vec::new();
    for agent in hushgate_agents::agents() {
        if arguments.managed || agent.is_present(context) {
            agents.push(agent);
        } else {
            debug!("left out an agent that was not found", agent = agent.name());
        }
    }
    if agents.is_empty() {
        // A program built on the Agent SDK brings its own client.
        let usual = hushgate_agents::usual_agent();
        tell(format_args!(
            "No agent was found, so {} is set up for when it comes.",
            usual.title()
        ));
        agents.push(usual);
    }
    agents
}

/// Gives the hooks a lasting copy of this program, if it is in a folder that may go.
fn copy_program_if_needed(context: &Context) -> io::Result<()> {
    if let Some(copy) = keep_program(context)? {
        tell(format_args!(
            "This hushgate is in a folder that may go, so hooks use a copy, {}. Run `init` again \
             after an upgrade.",
            context.shorten(&copy)
        ));
    }
    Ok(())
}

/// Shows the changes to one agent's settings, asks, and makes them.
fn install(arguments: &Arguments, agent: &dyn Agent, setup: &Setup) -> anyhow::Result<()> {
    let title = agent.title();
    // The plan is made afresh, because an earlier agent's has changed the record of installs.
    let plan = agent.install(setup)?;

    match arguments.carry_out(title, &plan, &setup.context)? {
        PlanOutcome::NothingToDo => writeln!(io::stdout(), "{title} is set up already.")?,
        PlanOutcome::Applied => writeln!(
            io::stdout(),
            "{title} is set up. Restart any session that is open."
        )?,
        PlanOutcome::Shown => {}
    }
    Ok(())
}

/// Writes the organisation's policy, and warns if a user could get around the hooks' program.
fn finish_for_everyone(arguments: &Arguments, setup: &Setup) -> anyhow::Result<()> {
    arguments.carry_out("Policy", &policy::organisation(setup)?, &setup.context)?;

    if arguments.program.is_none() && is_replaceable(&setup.program) {
        tell(format_args!(
            "hushgate: a user can replace or hide {}; install it where only root can write, such \
             as /usr/local/bin, and run this again",
            setup.program.display()
        ));
    }
    Ok(())
}

/// Sets git up for the stored tokens, and names what would keep the hooks from running.
fn finish_for_user(
    arguments: &Arguments,
    agents: &[&'static dyn Agent],
    setup: &Setup,
) -> anyhow::Result<()> {
    if arguments.project && agents.iter().any(|agent| agent.shares_project_settings()) {
        tell("hushgate: these files name this machine's hushgate, so keep them out of git");
    }
    let vault = Vault::new(setup.context.clone())?;
    if arguments.dry_run {
        return Ok(());
    }

    if !arguments.project {
        wire_git_if_store_opens(&vault)?;
    }
    for &agent in agents {
        for obstacle in doctor::obstacles(agent, setup)? {
            tell(format_args!("hushgate: {}: {obstacle}", agent.title()));
        }
    }
    Ok(())
}

fn wire_git_if_store_opens(vault: &Vault) -> anyhow::Result<()> {
    match vault.store.open() {
        Ok(Some(_)) => {
            if let Some(line) = vault.wire_git()? {
                tell(line);
            }
        }
        Ok(None) => {}
        Err(error) => debug!("left git's config as it is", cause = Cause(&error)),
    }
    Ok(())
}

/// Returns whether someone other than root could replace `program`, or could not run it.
///
/// Each folder above it counts, both as it is spelled and with its links resolved.
fn is_replaceable(program: &Path) -> bool {
    let real = program.canonicalize().unwrap_or_default();
    for part in program.ancestors().chain(real.ancestors()) {
        let Ok(metadata) = part.metadata() else {
            continue;
        };
        if metadata.uid() != ROOT || metadata.mode() & OTHERS != OTHERS_READ_AND_RUN {
            debug!("a part of the program's path is not safe", path = part);
            return true;
        }
    }
    false
}

/// Returns a sentence that says how many secrets each source has here.
fn describe_secrets(inventory: &Inventory) -> String {
    let mut counts: BTreeMap<&Source, usize> = BTreeMap::new();
    for key in inventory.keys() {
        if key.class() != Class::Setting {
            *counts.entry(&key.source).or_default() += 1;
        }
    }

    let mut places = Vec::new();
    for (source, count) in &counts {
        let source = source.describe(inventory.context());
        places.push(format!("{count} in {source}"));
    }
    let places = places.join(", ");

    match counts.values().sum::<usize>() {
        0 => "Found 0 secrets here. Each project's are found when an agent works in it.".to_owned(),
        1 => format!("Found 1 secret: {places}. `hushgate keys` lists it."),
        total => format!("Found {total} secrets: {places}. `hushgate keys` lists them."),
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::scratch::{Scratch, made_up_value};

    #[test]
    fn settings_are_not_counted_as_secrets() {
        let scratch = Scratch::new();
        let text = format!("PORT=3000\nAPI_TOKEN={}\n", made_up_value());
        scratch.write("project/.env", &text);
        let inventory = Inventory::load(scratch.context(), Injection::None).unwrap();

        assert_eq!(
            describe_secrets(&inventory),
            "Found 1 secret: 1 in .env. `hushgate keys` lists it."
        );
    }

    #[test]
    fn a_program_in_a_folder_that_anyone_can_write_is_replaceable() {
        let scratch = Scratch::new();
        scratch.write("bin/hushgate", "");
        let folder = scratch.home.join("bin");
        let program = folder.join("hushgate");
        fs::set_permissions(&program, Permissions::from_mode(0o755)).unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();

        assert!(is_replaceable(&program));
    }
}
