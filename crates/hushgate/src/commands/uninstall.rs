use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_agents::AGENTS;
use hushgate_sources::Context;

use super::wiring::{Arguments, Outcome};

pub fn uninstall(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let setup = arguments.setup(context)?;
    for agent in if arguments.agents.is_empty() { &AGENTS[..] } else { &arguments.agents } {
        match arguments.carry_out(agent.title(), &agent.uninstall(&setup)?, &setup.context)? {
            Outcome::NothingToDo => writeln!(io::stdout(), "{}: nothing to remove here.", agent.title())?,
            Outcome::Applied => {
                writeln!(io::stdout(), "{}: removed. Restart any session that is open.", agent.title())?
            }
            Outcome::Shown => {}
        }
    }
    if arguments.managed {
        writeln!(io::stdout(), "The policy in /etc/hushgate/policy.toml is the organisation's, and stays.")?;
    }
    Ok(ExitCode::SUCCESS)
}
