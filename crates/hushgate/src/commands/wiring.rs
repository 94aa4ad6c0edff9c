//! What `init` and `uninstall` share: show the plan, ask, apply.

use std::io::{self, Write};
use std::path::PathBuf;

use hushgate_agents::Agent;
use hushgate_agents::install::{Plan, Setup, this_program};
use hushgate_inventory::{Context, Error};

use crate::console::{WrongCall, confirm, tell};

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    NothingToDo,
    Shown,
    Applied,
}

impl Arguments {
    pub fn setup(&self, context: Context) -> anyhow::Result<Setup> {
        let program = self
            .program
            .clone()
            .map_or_else(|| this_program(&context), Ok)?;
        anyhow::ensure!(
            program.is_absolute(),
            WrongCall("--program needs an absolute path".to_owned())
        );
        let managed = self.managed.then(|| {
            self.root
                .as_ref()
                .map_or("/".into(), |root| context.directory.join(root))
        });
        if self.managed {
            // Every user must be able to enter the folders, however strict the administrator's own mask is.
            rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
        }
        Ok(Setup {
            project: self.project.then(|| checkout_root(&context)),
            managed,
            program,
            context,
        })
    }

    pub fn carry_out(
        &self,
        title: &str,
        plan: &Plan,
        context: &Context,
    ) -> anyhow::Result<Outcome> {
        let mut out = io::stdout();
        for change in plan
            .changes
            .iter()
            .filter(|change| !change.summary.is_empty())
        {
            writeln!(out, "{}: {}", title, context.shorten(&change.path))?;
            change
                .summary
                .iter()
                .try_for_each(|line| writeln!(out, "  - {line}"))?;
        }
        if !plan.changes.is_empty() && plan.changes.iter().all(|change| change.summary.is_empty()) {
            plan.changes.iter().try_for_each(|change| {
                writeln!(out, "{}: update {}", title, context.shorten(&change.path))
            })?;
        }
        plan.warnings
            .iter()
            .for_each(|warning| tell(format_args!("hushgate: {warning}")));
        if plan.changes.is_empty() {
            return Ok(Outcome::NothingToDo);
        }
        if self.dry_run {
            tell("Dry run: nothing was changed.");
            return Ok(Outcome::Shown);
        }
        confirm("Make these changes?", self.yes)?;
        plan.apply().map_err(|error| match error {
            Error::Io {
                error: ref cause, ..
            } if self.managed && cause.kind() == io::ErrorKind::PermissionDenied => {
                anyhow::anyhow!("{error}; --managed needs root, or --root DIR")
            }
            other => other.into(),
        })?;
        Ok(Outcome::Applied)
    }
}

pub fn checkout_root(context: &Context) -> PathBuf {
    let root = context
        .project_folders(&context.directory)
        .into_iter()
        .rfind(|folder| folder.join(".git").exists());
    root.unwrap_or_else(|| context.directory.clone())
}
