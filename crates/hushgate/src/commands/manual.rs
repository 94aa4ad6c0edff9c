//! `completions` and `man`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context as _;
use clap::CommandFactory;

use crate::cli::Cli;
use crate::console::tell;

pub fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let (all, mut script) = (Cli::command(), Vec::new());
    // The generator would offer the hidden ones too.
    let shown = all
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .cloned();
    clap_complete::generate(
        shell,
        &mut clap::Command::new("hushgate").subcommands(shown),
        "hushgate",
        &mut script,
    );
    Ok(io::stdout()
        .write_all(&script)
        .map(|()| ExitCode::SUCCESS)?)
}

pub fn man(folder: &Path) -> anyhow::Result<ExitCode> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .with_context(|| folder.display().to_string())?;
    tell(format_args!(
        "Wrote hushgate.1, and a page for each command, to {}.",
        folder.display()
    ));
    Ok(ExitCode::SUCCESS)
}
