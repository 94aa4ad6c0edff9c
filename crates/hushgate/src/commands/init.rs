use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context as _;
use hushgate_agents::doctor;
use hushgate_agents::install::{keep_program, policy};
use hushgate_formats::classify::Class;
use hushgate_inventory::{Context, Injection, Inventory, Source, WarningKind};

use super::wiring::{Arguments, Outcome};
use crate::console::{tell, warn};
use crate::vault::Vault;

pub fn init(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let setup = arguments.setup(context)?;
    // Hooks that cannot load their sources would withhold everything.
    let inventory =
        Inventory::load(setup.context.clone(), Injection::None).context("nothing was changed")?;
    let mut agents = arguments.agents.clone();
    if agents.is_empty() {
        agents.extend(
            hushgate_agents::agents()
                .filter(|agent| arguments.managed || agent.is_present(&setup.context)),
        );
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
    // One agent's broken settings leave every agent as it was.
    agents
        .iter()
        .try_for_each(|agent| agent.install(&setup).map(drop))?;
    if !arguments.dry_run
        && arguments.program.is_none()
        && let Some(copy) = keep_program(&setup.context)?
    {
        let copy = setup.context.shorten(&copy);
        tell(format_args!(
            "This hushgate is in a folder that may go, so hooks use a copy, {copy}. Run `init` again after an upgrade."
        ));
    }
    for &agent in &agents {
        match arguments.carry_out(agent.title(), &agent.install(&setup)?, &setup.context)? {
            Outcome::NothingToDo => writeln!(io::stdout(), "{} is set up already.", agent.title())?,
            Outcome::Applied => writeln!(
                io::stdout(),
                "{} is set up. Restart any session that is open.",
                agent.title()
            )?,
            Outcome::Shown => {}
        }
    }
    if arguments.managed {
        arguments.carry_out("Policy", &policy::organisation(&setup)?, &setup.context)?;
        if arguments.program.is_none() && is_replaceable(&setup.program) {
            tell(format_args!(
                "hushgate: a user can replace or hide {}; install it where only root can write, such as /usr/local/bin, and run this again",
                setup.program.display()
            ));
        }
        return Ok(ExitCode::SUCCESS);
    }
    if arguments.project && agents.iter().any(|agent| agent.shares_project_settings()) {
        tell("hushgate: these files name this machine's hushgate, so keep them out of git");
    }
    let vault = Vault::new(setup.context.clone())?;
    if !arguments.dry_run && !arguments.project && matches!(vault.store.open(), Ok(Some(_))) {
        vault.wire_git()?.iter().for_each(tell);
    }
    for &agent in agents.iter().filter(|_| !arguments.dry_run) {
        let obstacles = doctor::obstacles(agent, &setup)?;
        obstacles
            .iter()
            .for_each(|obstacle| tell(format_args!("hushgate: {}: {obstacle}", agent.title())));
    }
    warn(&inventory, |warning| warning.kind != WarningKind::Reading);
    writeln!(io::stdout(), "{}", findings(&inventory))?;
    Ok(ExitCode::SUCCESS)
}

fn is_replaceable(program: &Path) -> bool {
    let real = program.canonicalize().unwrap_or_default();
    let mut parts = program
        .ancestors()
        .chain(real.ancestors())
        .filter_map(|part| part.metadata().ok());
    parts.any(|part| part.uid() != 0 || part.mode() & 0o007 != 0o005)
}

fn findings(inventory: &Inventory) -> String {
    let mut counts: BTreeMap<&Source, usize> = BTreeMap::new();
    inventory
        .keys()
        .filter(|key| key.class() != Class::Setting)
        .for_each(|key| *counts.entry(&key.source).or_default() += 1);
    let places: Vec<_> = counts
        .iter()
        .map(|(source, count)| format!("{count} in {}", source.describe(inventory.context())))
        .collect();
    match counts.values().sum() {
        0 => "Found 0 secrets here. Each project's are found when an agent works in it.".to_owned(),
        1 => format!(
            "Found 1 secret: {}. `hushgate keys` lists it.",
            places.join(", ")
        ),
        total => format!(
            "Found {total} secrets: {}. `hushgate keys` lists them.",
            places.join(", ")
        ),
    }
}
