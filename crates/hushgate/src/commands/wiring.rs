//! What `init` and `uninstall` share: their arguments, and how a plan is shown and carried out.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::anyhow;
use hushgate_agents::Agent;
use hushgate_agents::install::{Plan, Setup, this_program};
use hushgate_inventory::{Context, Error};
use rustix::fs::Mode;

use crate::console::{confirm, tell, wrong_call};

/// The arguments of `hushgate init` and `hushgate uninstall`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Only this agent; may be repeated
    #[arg(long = "agent", value_name = "NAME", value_parser = crate::cli::agent_parser())]
    pub agents: Vec<&'static dyn Agent>,
    /// Only in this project, and only for you
    #[arg(long)]
    pub project: bool,
    /// For everyone on this machine, through the agents' managed settings
    #[arg(long, conflicts_with = "project")]
    pub managed: bool,
    /// With --managed: work under DIR, on a tree for device management to ship
    #[arg(long, value_name = "DIR", requires = "managed")]
    pub root: Option<PathBuf>,
    /// With --managed: where the machines will have hushgate, if not where it is now
    #[arg(long, value_name = "PATH", requires = "managed")]
    pub program: Option<PathBuf>,
    /// Show the changes and make none
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    pub yes: bool,
}

/// What became of a plan.
#[derive(Clone, Copy)]
pub enum PlanOutcome {
    /// It had no changes.
    NothingToDo,
    /// Its changes were only shown, for `--dry-run`.
    Shown,
    /// Its changes were made.
    Applied,
}

impl Arguments {
    /// Returns whose settings are meant, and which program their hooks are to run.
    ///
    /// With `--managed`, this also sets the process's umask.
    pub fn setup(&self, context: Context) -> anyhow::Result<Setup> {
        let program = match &self.program {
            Some(program) => program.clone(),
            None => this_program(&context)?,
        };
        if !program.is_absolute() {
            return Err(wrong_call("--program needs an absolute path"));
        }

        let mut managed = None;
        if self.managed {
            managed = Some(match &self.root {
                Some(root) => context.directory.join(root),
                None => PathBuf::from("/"),
            });
            // Every user must be able to enter the folders, however strict the administrator's own
            // mask is.
            rustix::process::umask(Mode::WGRP | Mode::WOTH);
        }

        Ok(Setup {
            project: self.project.then(|| checkout_root(&context)),
            managed,
            program,
            context,
        })
    }

    /// Shows `plan` under `title`, asks, and makes its changes.
    pub fn carry_out(
        &self,
        title: &str,
        plan: &Plan,
        context: &Context,
    ) -> anyhow::Result<PlanOutcome> {
        print_plan(title, plan, context)?;
        if plan.changes.is_empty() {
            return Ok(PlanOutcome::NothingToDo);
        }
        if self.dry_run {
            tell("Dry run: nothing was changed.");
            return Ok(PlanOutcome::Shown);
        }
        if !self.yes {
            confirm("Make these changes?")?;
        }

        match plan.apply() {
            Ok(()) => Ok(PlanOutcome::Applied),
            Err(error) if self.managed && is_permission_denied(&error) => {
                Err(anyhow!("{error}; --managed needs root, or --root DIR"))
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// Returns the nearest folder of the project that has a `.git`, or else the working directory.
pub fn checkout_root(context: &Context) -> PathBuf {
    context
        .project_folders(&context.directory)
        .into_iter()
        .rfind(|folder| folder.join(".git").exists())
        .unwrap_or_else(|| context.directory.clone())
}

fn is_permission_denied(error: &Error) -> bool {
    matches!(error, Error::Io { error, .. } if error.kind() == io::ErrorKind::PermissionDenied)
}

/// Prints the plan's changes and its warnings.
///
/// A change without a summary is named only if no other has one, so that no question comes alone.
fn print_plan(title: &str, plan: &Plan, context: &Context) -> io::Result<()> {
    let mut out = io::stdout();
    let has_summaries = plan.changes.iter().any(|change| !change.summary.is_empty());
    for change in &plan.changes {
        let file = context.shorten(&change.path);
        if !has_summaries {
            writeln!(out, "{title}: update {file}")?;
        } else if !change.summary.is_empty() {
            writeln!(out, "{title}: {file}")?;
        }
        for line in &change.summary {
            writeln!(out, "  - {line}")?;
        }
    }

    for warning in &plan.warnings {
        tell(format_args!("hushgate: {warning}"));
    }
    Ok(())
}
