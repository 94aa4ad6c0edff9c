//! `hushgate trust`, which accepts a project's `hushgate.toml`, its links that lead out of it, and
//! its references to secret managers.
//!
//! Security property: what is trusted is what was shown. Nothing is read again after the question.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use hushgate_core::quote::printable;
use hushgate_inventory::config::{ConfigFile, PROJECT_FILE};
use hushgate_inventory::managers::Review;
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
    /// Also take the references in this file, as `run --env-file` would; may be repeated
    #[arg(long = "env-file", value_name = "FILE")]
    env_files: Vec<PathBuf>,
}

/// The configs, links and references that wait for the user's answer.
#[derive(Default)]
struct Untrusted {
    configs: Vec<ConfigFile>,
    links: Vec<Link>,
    /// The env files that have a reference which is new or has changed.
    references: BTreeMap<PathBuf, Review>,
}

/// Shows what is not trusted yet, asks, and trusts it.
pub fn trust(arguments: &Arguments, context: &Context) -> anyhow::Result<ExitCode> {
    let untrusted = review(context, &arguments.env_files)?;
    let files = untrusted.references.values();
    let references: usize = files.map(|review| review.news.len()).sum();
    let question = match untrusted.configs.len() + untrusted.links.len() + references {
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

/// Shows the project's configs, outward links and references, and returns the untrusted ones.
fn review(context: &Context, env_files: &[PathBuf]) -> anyhow::Result<Untrusted> {
    let configs = ConfigFile::layers(&context.project_folders(&context.directory))?;
    let links = trust::outward_links(context);
    let has_others = !configs.is_empty() || !links.is_empty();
    let references = match find_references(context, &configs, env_files) {
        Ok(references) => references,
        // A source that is broken must not keep a config from being trusted.
        Err(error) if has_others && env_files.is_empty() => {
            tell(format_args!(
                "hushgate: no references were looked for: {error}"
            ));
            BTreeMap::new()
        }
        Err(error) => return Err(error.into()),
    };
    ensure!(
        has_others || !references.is_empty(),
        "this project has no {PROJECT_FILE}, no link that leads out of it and no reference to a \
         secret manager, so there is nothing to trust"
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
    for (path, review) in references {
        if review.news.is_empty() {
            print_trusted_already(context, &path)?;
        } else {
            print_references(context, &path, &review)?;
            untrusted.references.insert(path, review);
        }
    }
    Ok(untrusted)
}

fn find_references(
    context: &Context,
    configs: &[ConfigFile],
    env_files: &[PathBuf],
) -> Result<BTreeMap<PathBuf, Review>, Error> {
    Inventory::load(context.clone(), Injection::None)?.review_references(configs, env_files)
}

/// Records each config, link and reference as trusted, and says for how long.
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
    for (path, review) in &untrusted.references {
        trust::trust_references(context, path, &review.pins)?;
        let name = shown(context, path);
        writeln!(
            io::stdout(),
            "The references in {name} are trusted until they change."
        )?;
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

/// Prints the references of an env file that are new or have changed.
fn print_references(context: &Context, path: &Path, review: &Review) -> io::Result<()> {
    let mut out = io::stdout();
    writeln!(
        out,
        "{} gets values from secret managers:",
        shown(context, path)
    )?;
    for line in &review.news {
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
