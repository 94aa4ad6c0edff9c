//! `hushgate doctor`, which checks that each agent is protected.
//!
//! [`hushgate_agents::doctor`] examines an agent. This adds the checks of the project, and prints.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use hushgate_agents::Agent;
use hushgate_agents::doctor::{self, Coverage, Report};
use hushgate_agents::install::{Setup, this_program};
use hushgate_core::quote::printable;
use hushgate_inventory::{Context, Error, Injection, Inventory, WarningKind};
use serde_json::{Value, json};

use super::wiring::checkout_root;
use crate::console::success_if;
use crate::table::Table;

/// The arguments of `hushgate doctor`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Only this agent; may be repeated
    #[arg(long = "agent", value_name = "NAME", value_parser = crate::cli::agent_parser())]
    agents: Vec<&'static dyn Agent>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// All that the checks have found.
#[derive(Default)]
struct Diagnosis {
    agents: Vec<Examined>,
    /// What breaks the protection, and so makes the command fail.
    problems: Vec<String>,
    /// What the user should know, though the protection works.
    warnings: Vec<String>,
}

/// An agent with the result of its check.
struct Examined {
    agent: &'static dyn Agent,
    report: Report,
}

/// Checks the chosen agents, or those on this machine, and fails if there is a problem.
pub fn doctor(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let root = checkout_root(&context);
    let setup = Setup {
        project: Some(root.clone()),
        managed: None,
        program: this_program(&context)?,
        context,
    };
    let mut agents = arguments.agents.clone();
    if agents.is_empty() {
        agents.extend(hushgate_agents::agents().filter(|agent| agent.is_present(&setup.context)));
    }

    let mut diagnosis = Diagnosis::default();
    for agent in agents {
        diagnosis.add_agent(agent, doctor::examine(agent, &setup)?);
    }
    if diagnosis.agents.is_empty() {
        let problem = "no agent was found; run `hushgate init` once you have one";
        diagnosis.problems.push(problem.to_owned());
    }
    match project_warnings(&setup.context, &root) {
        Ok(warnings) => diagnosis.warnings.extend(warnings),
        Err(error) => {
            let problem = format!("the secrets here cannot be read: {error}");
            diagnosis.problems.push(problem);
        }
    }

    if arguments.json {
        diagnosis.print_json()?;
    } else {
        diagnosis.print_text()?;
    }
    Ok(success_if(diagnosis.is_well()))
}

/// Returns warnings of what an agent can still read, and of sources that cannot be read or trusted.
fn project_warnings(context: &Context, root: &Path) -> Result<Vec<String>, Error> {
    let mut inventory = Inventory::load(context.clone(), Injection::None)?;
    inventory.search_afresh()?;

    let mut warnings = Vec::new();
    for file in inventory.add_tracked(root)? {
        warnings.push(format!(
            "git tracks {file}, which holds secrets; run `git rm --cached` on it, ignore it, and \
             rotate them"
        ));
    }
    warnings.extend(inventory.warning_lines(|warning| {
        matches!(
            warning.kind,
            WarningKind::Unavailable | WarningKind::Untrusted
        )
    }));
    warnings.extend(inventory.still_readable(root));
    Ok(warnings)
}

impl Diagnosis {
    fn add_agent(&mut self, agent: &'static dyn Agent, report: Report) {
        let title = agent.title();
        for problem in &report.problems {
            self.problems.push(format!("{title}: {problem}"));
        }
        for note in &report.notes {
            self.warnings.push(format!("{title}: {note}"));
        }
        self.agents.push(Examined { agent, report });
    }

    fn is_well(&self) -> bool {
        self.problems.is_empty()
    }

    fn print_json(&self) -> io::Result<()> {
        let agents: Vec<Value> = self.agents.iter().map(Examined::json).collect();
        let described = json!({
            "ok": self.is_well(),
            "agents": agents,
            "problems": self.problems,
            "warnings": self.warnings,
        });
        writeln!(io::stdout(), "{described:#}")
    }

    fn print_text(&self) -> io::Result<()> {
        let mut rows = Vec::new();
        for examined in &self.agents {
            for coverage in &examined.report.channels {
                rows.push(cells(examined.agent, coverage));
            }
        }

        let mut out = io::stdout();
        let table = Table::new(["AGENT", "CHANNEL", "STATE", "WHY"], rows);
        writeln!(out, "{table}")?;
        for warning in &self.warnings {
            writeln!(out, "Warning: {}", printable(warning))?;
        }
        for problem in &self.problems {
            writeln!(out, "Problem: {}", printable(problem))?;
        }

        let mut channels = self.agents.iter().flat_map(|one| &one.report.channels);
        if !self.is_well() {
            writeln!(out, "The protection is broken, or not set up.")
        } else if channels.any(Coverage::is_in_doubt) {
            writeln!(out, "The protection could not be confirmed.")
        } else {
            writeln!(out, "The protection works.")
        }
    }
}

impl Examined {
    fn json(&self) -> Value {
        let mut channels = Vec::new();
        for coverage in &self.report.channels {
            channels.push(json!({
                "channel": coverage.channel.name(),
                "covered": coverage.is_covered,
                "why": coverage.why,
            }));
        }

        let settings = self.report.settings.as_ref();
        json!({
            "name": self.agent.name(),
            "title": self.agent.title(),
            "settings": settings.map(|path| path.display().to_string()),
            "channels": channels,
            "problems": self.report.problems,
        })
    }
}

/// Returns the table's row for one channel of an agent.
fn cells(agent: &dyn Agent, coverage: &Coverage) -> [String; 4] {
    let state = if coverage.is_covered {
        "covered"
    } else {
        "NOT covered"
    };
    // The remedy follows a semicolon, and is left to the list of problems.
    let why = printable(&coverage.why);
    let reason = why.split("; ").next().unwrap_or_default();

    [agent.title(), coverage.channel.name(), state, reason].map(str::to_owned)
}
