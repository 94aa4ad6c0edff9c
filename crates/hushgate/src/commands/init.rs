use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context as _;
use hushgate_agents::AGENTS;
use hushgate_sources::{Class, Context, Injection, Inventory, Source, WarningKind};

use super::wiring::{Arguments, Outcome};
use crate::console::{tell, warn};

pub fn init(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let setup = arguments.setup(context)?;
    // Hooks that cannot load their sources would withhold everything.
    let inventory = Inventory::load(setup.context.clone(), Injection::None).context("nothing was changed")?;
    let mut agents = arguments.agents.clone();
    if agents.is_empty() {
        agents.extend(AGENTS.into_iter().filter(|agent| agent.is_present(&setup.context)));
    }
    if agents.is_empty() {
        // A program built on the Agent SDK brings its own client.
        tell(format_args!("No agent was found, so {} is set up for when it comes.", AGENTS[0].title()));
        agents.push(AGENTS[0]);
    }
    for agent in agents {
        match arguments.carry_out(agent, &agent.install(&setup)?, &setup.context)? {
            Outcome::NothingToDo => writeln!(io::stdout(), "{} is set up already.", agent.title())?,
            Outcome::Applied => {
                writeln!(io::stdout(), "{} is set up. Restart any session that is open.", agent.title())?
            }
            Outcome::Shown => {}
        }
    }
    warn(&inventory, |warning| warning.kind != WarningKind::Reading);
    writeln!(io::stdout(), "{}", findings(&inventory))?;
    Ok(ExitCode::SUCCESS)
}

fn findings(inventory: &Inventory) -> String {
    let mut counts: BTreeMap<&Source, usize> = BTreeMap::new();
    inventory
        .keys()
        .filter(|key| key.class() != Class::Setting)
        .for_each(|key| *counts.entry(&key.source).or_default() += 1);
    let places: Vec<_> =
        counts.iter().map(|(source, count)| format!("{count} in {}", source.describe(inventory.context()))).collect();
    match counts.values().sum() {
        0 => "Found 0 secrets here. Each project's are found when an agent works in it.".to_owned(),
        1 => format!("Found 1 secret: {}. `hushgate keys` lists it.", places.join(", ")),
        total => format!("Found {total} secrets: {}. `hushgate keys` lists them.", places.join(", ")),
    }
}
