//! `hushgate trust`, which accepts a project's `hushgate.toml`, and its links that lead out of it.
//!
//! Security property: what is trusted is what was shown. Nothing is read again after the question.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::ensure;
use hushgate_core::quote::printable;
use hushgate_inventory::config::{ConfigFile, PROJECT_FILE};
use hushgate_inventory::rules::Rulebook;
use hushgate_inventory::trust::{self, Link};
use hushgate_inventory::{Context, Error, Injection, Inventory};
use hushgate_platform::log::debug;

use crate::console::{confirm, tell};

/// The arguments of `hushgate trust`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

/// The configs and links that wait for the user's answer.
#[derive(Default)]
struct Untrusted {
    configs: Vec<ConfigFile>,
    links: Vec<Link>,
}

/// Shows what is not trusted yet, asks, and trusts it.
pub fn trust(arguments: &Arguments, context: &Context) -> anyhow::Result<ExitCode> {
    let untrusted = review(context)?;
    let question = match untrusted.configs.len() + untrusted.links.len() {
        0 => return Ok(ExitCode::SUCCESS),
        1 => "Trust it?",
        _ => "Trust them?",
    };
    if !arguments.yes {
        confirm(question)?;
    }

    // Names are entered first, so that the hosts which the configs bring are new to them. The error
    // may quote a config, so it is not logged. The next step prints it if it lasts.
    if open_rulebook(context).is_err() {
        debug!("could not enter the keys' names before trusting");
    }
    record_trust(context, &untrusted)?;
    if let Err(error) = accept_new_hosts(context) {
        tell(format_args!("hushgate: {error}"));
    }
    Ok(ExitCode::SUCCESS)
}

/// Shows the project's configs and its links that lead out of it, and returns the untrusted ones.
fn review(context: &Context) -> anyhow::Result<Untrusted> {
    let configs = ConfigFile::layers(&context.project_folders(&context.directory))?;
    let links = trust::outward_links(context);
    ensure!(
        !configs.is_empty() || !links.is_empty(),
        "this project has no {PROJECT_FILE} and no link that leads out of it, so there is nothing \
         to trust"
    );

    let mut untrusted = Untrusted::default();
    for file in configs {
        if trust::is_trusted(context, &file)? {
            print_trusted_already(context, &file.path)?;
        } else {
            print_config(context, &file)?;
            untrusted.configs.push(file);
        }
    }
    for link in links {
        if trust::is_link_trusted(context, &link.path, &link.target) {
            print_trusted_already(context, &link.path)?;
        } else {
            print_link(context, &link)?;
            untrusted.links.push(link);
        }
    }
    Ok(untrusted)
}

/// Records each config and link as trusted, and says for how long.
fn record_trust(context: &Context, untrusted: &Untrusted) -> anyhow::Result<()> {
    for file in &untrusted.configs {
        trust::trust(context, file)?;
        let name = shown(context, &file.path);
        writeln!(io::stdout(), "{name} is trusted until it changes.")?;
    }
    for link in &untrusted.links {
        trust::trust_link(context, link)?;
        let name = shown(context, &link.path);
        writeln!(io::stdout(), "{name} is trusted until it leads elsewhere.")?;
    }
    Ok(())
}

/// Gives the project's values the hosts that its trusted configs have for their names.
fn accept_new_hosts(context: &Context) -> Result<(), Error> {
    open_rulebook(context)?.accept_project()
}

/// Opens the rulebook, which enters the names that the values have here.
fn open_rulebook(context: &Context) -> Result<Rulebook, Error> {
    Rulebook::open(&Inventory::load(context.clone(), Injection::None)?)
}

fn print_trusted_already(context: &Context, path: &Path) -> io::Result<()> {
    writeln!(io::stdout(), "{} is trusted already.", shown(context, path))
}

/// Prints what a config would change.
fn print_config(context: &Context, file: &ConfigFile) -> io::Result<()> {
    let mut out = io::stdout();
    writeln!(out, "{} says:", shown(context, &file.path))?;
    for line in file.config.summary() {
        writeln!(out, "  - {line}")?;
    }
    Ok(())
}

/// Prints where a link leads, and what trusting it would let an agent do.
fn print_link(context: &Context, link: &Link) -> io::Result<()> {
    let name = shown(context, &link.path);
    let target = shown(context, &link.target);
    let effect = if link.target.is_dir() {
        "an agent here can read and write that repository"
    } else {
        "an agent here can use that file's keys"
    };

    let mut out = io::stdout();
    writeln!(out, "{name} leads out of the project, to {target}:")?;
    writeln!(out, "  - {effect}")
}

/// Returns `path` for a message.
///
/// A cloned repository chooses its files' names, which may hold a terminal's codes.
fn shown(context: &Context, path: &Path) -> String {
    printable(&context.shorten(path))
}
