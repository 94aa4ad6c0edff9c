//! What `init` and `uninstall` share: show the plan, ask, apply.

use std::io::{self, Write};

use hushgate_agents::Agent;
use hushgate_agents::install::{Plan, Setup, this_program};
use hushgate_sources::Context;

use crate::console::{confirm, tell};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this agent; may be repeated
    #[arg(long = "agent", value_name = "NAME", value_parser = crate::cli::agent_parser())]
    pub agents: Vec<&'static dyn Agent>,
    /// Only in this project, and only for you
    #[arg(long)]
    pub project: bool,
    /// Show the changes and make none
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    NothingToDo,
    Shown,
    Applied,
}

impl Arguments {
    pub fn setup(&self, context: Context) -> anyhow::Result<Setup> {
        let folders = context.project_folders(&context.directory);
        let root = folders.into_iter().rfind(|folder| folder.join(".git").exists());
        let project = self.project.then(|| root.unwrap_or_else(|| context.directory.clone()));
        Ok(Setup { project, program: this_program(&context)?, context })
    }

    pub fn carry_out(&self, agent: &dyn Agent, plan: &Plan, context: &Context) -> anyhow::Result<Outcome> {
        let mut out = io::stdout();
        for change in plan.changes.iter().filter(|change| !change.summary.is_empty()) {
            writeln!(out, "{}: {}", agent.title(), context.shorten(&change.path))?;
            change.summary.iter().try_for_each(|line| writeln!(out, "  - {line}"))?;
        }
        if !plan.changes.is_empty() && plan.changes.iter().all(|change| change.summary.is_empty()) {
            plan.changes
                .iter()
                .try_for_each(|change| writeln!(out, "{}: update {}", agent.title(), context.shorten(&change.path)))?;
        }
        plan.warnings.iter().for_each(|warning| tell(format_args!("hushgate: {warning}")));
        if plan.changes.is_empty() {
            return Ok(Outcome::NothingToDo);
        }
        if self.dry_run {
            tell("Dry run: nothing was changed.");
            return Ok(Outcome::Shown);
        }
        confirm("Make these changes?", self.yes)?;
        plan.apply()?;
        Ok(Outcome::Applied)
    }
}
