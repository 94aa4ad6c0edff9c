use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context as _;
use hushgate_sources::config::{ConfigFile, PROJECT_FILE};
use hushgate_sources::{Context, trust};

use crate::console::confirm;

#[derive(clap::Args)]
pub struct Arguments {
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

pub fn trust(arguments: &Arguments, context: &Context) -> anyhow::Result<ExitCode> {
    let file = ConfigFile::of_project(&context.project_folders(&context.directory))?
        .with_context(|| format!("this project has no {PROJECT_FILE}, so there is nothing to trust"))?;
    let (mut out, name) = (io::stdout(), context.shorten(&file.path));
    if trust::is_trusted(context, &file)? {
        writeln!(out, "{name} is trusted already.")?;
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(out, "{name} says:")?;
    file.config.summary().iter().try_for_each(|line| writeln!(out, "  - {line}"))?;
    confirm("Trust it?", arguments.yes)?;
    trust::trust(context, &file)?;
    writeln!(out, "{name} is trusted until it changes.")?;
    Ok(ExitCode::SUCCESS)
}
