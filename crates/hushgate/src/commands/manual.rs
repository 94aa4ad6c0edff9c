//! `hushgate completions` and `hushgate man`, which are both made from the command line's help.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context as _;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::console::tell;

const PROGRAM: &str = "hushgate";

/// Prints the completion script for `shell`.
pub fn completions(shell: Shell) -> anyhow::Result<ExitCode> {
    // The generator would panic if it wrote to a closed pipe itself.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut visible_commands(), PROGRAM, &mut script);

    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

/// Writes the manual pages into `folder`, which is made if need be.
pub fn man(folder: &Path) -> anyhow::Result<ExitCode> {
    let name = folder.display();
    write_pages(folder).with_context(|| name.to_string())?;

    tell(format_args!(
        "Wrote hushgate.1, and a page for each command, to {name}."
    ));
    Ok(ExitCode::SUCCESS)
}

/// Returns the command line without its hidden commands, which the generator would offer too.
fn visible_commands() -> clap::Command {
    let mut visible = clap::Command::new(PROGRAM);
    for command in Cli::command().get_subcommands() {
        if !command.is_hide_set() {
            visible = visible.subcommand(command.clone());
        }
    }
    visible
}

fn write_pages(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    clap_mangen::generate_to(Cli::command(), folder)
}
