use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::ensure;
use hushgate_core::quote::printable;
use hushgate_inventory::config::{ConfigFile, PROJECT_FILE};
use hushgate_inventory::rules::Rulebook;
use hushgate_inventory::trust::{self, Link};
use hushgate_inventory::{Context, Error, Injection, Inventory};

use crate::console::{confirm, tell};

#[derive(clap::Args)]
pub struct Arguments {
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

/// What waits for the person's answer.
#[derive(Default)]
struct Untrusted {
    configs: Vec<ConfigFile>,
    links: Vec<Link>,
}

pub fn trust(arguments: &Arguments, context: &Context) -> anyhow::Result<ExitCode> {
    let Untrusted { configs, links } = review(context)?;
    let question = match configs.len() + links.len() {
        0 => return Ok(ExitCode::SUCCESS),
        1 => "Trust it?",
        _ => "Trust them?",
    };
    confirm(question, arguments.yes)?;

    // Names are entered first, so that the hosts which the configs bring are new to them.
    let _ = rulebook(context);
    let mut out = io::stdout();
    for file in &configs {
        trust::trust(context, file)?;
        writeln!(
            out,
            "{} is trusted until it changes.",
            shown(context, &file.path)
        )?;
    }
    for link in &links {
        trust::trust_link(context, link)?;
        writeln!(
            out,
            "{} is trusted until it leads elsewhere.",
            shown(context, &link.path)
        )?;
    }
    if let Err(error) = rulebook(context).and_then(|mut rulebook| rulebook.accept_project()) {
        tell(format_args!("hushgate: {error}"));
    }
    Ok(ExitCode::SUCCESS)
}

fn rulebook(context: &Context) -> Result<Rulebook, Error> {
    Rulebook::open(&Inventory::load(context.clone(), Injection::None)?)
}

/// Shows the project's configs and its links that lead out of it.
fn review(context: &Context) -> anyhow::Result<Untrusted> {
    let configs = ConfigFile::layers(&context.project_folders(&context.directory))?;
    let links = trust::outward_links(context);
    ensure!(
        !configs.is_empty() || !links.is_empty(),
        "this project has no {PROJECT_FILE} and no link that leads out of it, so there is nothing to trust"
    );

    let mut out = io::stdout();
    let mut untrusted = Untrusted::default();
    for file in configs {
        let name = shown(context, &file.path);
        if trust::is_trusted(context, &file)? {
            writeln!(out, "{name} is trusted already.")?;
            continue;
        }
        writeln!(out, "{name} says:")?;
        for line in file.config.summary() {
            writeln!(out, "  - {line}")?;
        }
        untrusted.configs.push(file);
    }
    for link in links {
        let name = shown(context, &link.path);
        if trust::is_link_trusted(context, &link.path, &link.target) {
            writeln!(out, "{name} is trusted already.")?;
            continue;
        }
        let effect = if link.target.is_dir() {
            "an agent here can read and write that repository"
        } else {
            "an agent here can use that file's keys"
        };
        writeln!(
            out,
            "{name} leads out of the project, to {}:",
            shown(context, &link.target)
        )?;
        writeln!(out, "  - {effect}")?;
        untrusted.links.push(link);
    }
    Ok(untrusted)
}

/// A cloned repository chooses its files' names, which may hold a terminal's codes.
fn shown(context: &Context, path: &Path) -> String {
    printable(&context.shorten(path))
}
