//! `hushgate recover`, which lists the values that left their files in a shield, and puts them
//! back.
//!
//! Security property: a value is written only into a file where it stays hidden, and is never
//! printed.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use hushgate_core::path::without_parents;
use hushgate_core::quote::printable;
use hushgate_inventory::{Context, Injection, Inventory, sources_below};
use hushgate_redact::Masker;
use hushgate_shield::sandbox::inputs;
use hushgate_shield::stand_ins::recovery::{Finding, Recovery, Remedy, Trouble};
use hushgate_shield::stand_ins::{Exemptions, StandIns};
use serde_json::{Value, json};

use crate::console::{confirm, secret_count, success_if, tell, wrong_call};
use crate::table::Table;

/// The arguments of `hushgate recover`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Only these keys. A key that is named also gets a value that you removed or replaced yourself
    #[arg(value_name = "KEY")]
    keys: Vec<String>,
    /// Put the values into this file: in place of its stand-ins, or else at its end
    #[arg(long, value_name = "FILE", conflicts_with = "forget")]
    to: Option<PathBuf>,
    /// Drop the kept values of this project. Those that are in no file are then gone
    #[arg(long)]
    forget: bool,
    /// With --forget: drop those of every project
    #[arg(long, requires = "forget", conflicts_with = "keys")]
    all: bool,
    /// Print JSON, and change nothing without --yes
    #[arg(long)]
    json: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Arguments {
    /// Returns whether the user asked for certain keys, or for a certain file.
    fn is_specific(&self) -> bool {
        self.to.is_some() || !self.keys.is_empty()
    }
}

/// Shows what is missing from the project's sources, and then puts it back or forgets it.
pub fn recover(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let root = context.project_root();
    let inventory = Inventory::load(context.clone(), Injection::None)?;
    let masker = inventory.masker();
    let mut stand_ins = StandIns::new(inventory, Exemptions::default())?;
    if arguments.all {
        return forget_everything(arguments, &stand_ins);
    }

    stand_ins.keep_below(&inputs::projects(&context, &root, &[])?)?;
    let mut sources = sources_below(&root.canonicalize()?, usize::MAX);
    for path in stand_ins.files_read() {
        if path.starts_with(&root) {
            sources.push(path);
        }
    }
    sources.retain(|path| !path.is_symlink());
    let recovery = match &arguments.to {
        Some(file) => plan_into(&context, &mut stand_ins, file, &arguments.keys)?,
        None => stand_ins.plan_recovery(sources.clone(), &arguments.keys),
    };

    let mut rows = Vec::new();
    for finding in &recovery.findings {
        rows.push(Row::new(&context, &masker, finding));
    }
    print_findings(arguments, &rows)?;

    if arguments.forget {
        forget(arguments, &mut stand_ins, &sources)
    } else if recovery.findings.is_empty() {
        report_nothing_missing(arguments, &mut stand_ins)
    } else {
        put_back(arguments, &mut stand_ins, &recovery)
    }
}

/// Plans for `--to`, whose `file` must be a source, or a text that has moved with its covers.
///
/// Only the working directory's own links are resolved.
fn plan_into(
    context: &Context,
    stand_ins: &mut StandIns,
    file: &Path,
    keys: &[String],
) -> anyhow::Result<Recovery> {
    let directory = context.directory.canonicalize()?;
    let path = without_parents(&context.resolve(&directory, file));
    if let Some(recovery) = stand_ins.plan_text_into(&path, keys) {
        return Ok(recovery);
    }
    if !stand_ins.adopt(&path) {
        return Err(wrong_call(
            "--to takes an env file or a credential file, where values stay hidden",
        ));
    }
    Ok(stand_ins.plan_recovery_into(&path, keys))
}

/// Asks, and drops the kept values of every project.
fn forget_everything(arguments: &Arguments, stand_ins: &StandIns) -> anyhow::Result<ExitCode> {
    if !arguments.yes {
        confirm("Drop the kept values of every project? Those that are in no file are then gone.")?;
    }

    stand_ins.forget_everything()?;
    tell("Dropped all kept values.");
    Ok(ExitCode::SUCCESS)
}

/// Asks, and drops the kept values of this project.
fn forget(
    arguments: &Arguments,
    stand_ins: &mut StandIns,
    sources: &[PathBuf],
) -> anyhow::Result<ExitCode> {
    if !arguments.yes {
        confirm("Drop the kept values? Those that are in no file are then gone.")?;
    }

    let count = secret_count(stand_ins.forget(sources, &arguments.keys)?);
    tell(format_args!(
        "Dropped {count}, counting earlier values of a key."
    ));
    Ok(ExitCode::SUCCESS)
}

/// Says that there is nothing to do, which is a failure if the user asked for something certain.
fn report_nothing_missing(
    arguments: &Arguments,
    stand_ins: &mut StandIns,
) -> anyhow::Result<ExitCode> {
    // This takes the mark off each value that has returned to the disk by other means.
    stand_ins.absent_keys();
    ensure!(
        !arguments.is_specific(),
        "nothing was changed, because no kept value of that kind is missing here"
    );

    tell("No value is missing, and no source has a stand-in.");
    for file in stand_ins.orphaned_files() {
        let name = printable(&stand_ins.context().shorten(&file));
        tell(format_args!(
            "Values of {name} are kept, but its folder is gone."
        ));
        tell("  If it has moved here, run `hushgate recover KEY… --to FILE`.");
    }
    Ok(ExitCode::SUCCESS)
}

/// Asks, and makes the repairs. With `--yes`, it fails if a wanted value cannot be put back.
fn put_back(
    arguments: &Arguments,
    stand_ins: &mut StandIns,
    recovery: &Recovery,
) -> anyhow::Result<ExitCode> {
    if !recovery.repairs.is_empty() && !arguments.yes {
        if arguments.json || !io::stdin().is_terminal() {
            tell("Nothing was changed. Add --yes to put these values back.");
            return Ok(ExitCode::SUCCESS);
        }
        confirm("Put these values back?")?;
    }

    for repair in &recovery.repairs {
        let name = printable(&stand_ins.context().shorten(&repair.file));
        stand_ins
            .repair(repair)
            .with_context(|| format!("{name} was left as it is"))?;
        tell(format_args!("Restored the values of {name}."));
    }

    let is_one_stuck = recovery.findings.iter().any(|finding| {
        let is_wanted = arguments.is_specific() || finding.trouble == Trouble::Missing;
        is_wanted && matches!(finding.remedy, Remedy::None(_))
    });
    let has_failed = arguments.yes && is_one_stuck;
    Ok(success_if(!has_failed))
}

/// Prints the findings. Before they are forgotten, only those that would be lost are named.
fn print_findings(arguments: &Arguments, rows: &[Row]) -> io::Result<()> {
    if arguments.json {
        let values: Vec<Value> = rows.iter().map(Row::json).collect();
        writeln!(io::stdout(), "{:#}", json!({"values": values}))?;
    } else if arguments.forget {
        for row in rows.iter().filter(|row| row.trouble == Trouble::Missing) {
            let line = format!("{} is missing from {}.", row.key, row.file);
            tell(printable(&line));
        }
    } else if !rows.is_empty() {
        let table = Table::new(Row::HEADING, rows.iter().map(Row::cells));
        write!(io::stdout(), "{table}")?;
    }
    Ok(())
}

/// Lists `keys` for a message. A value in a comment has no key, and is named as a comment's.
pub fn listed(keys: &BTreeSet<String>) -> String {
    let names: Vec<&str> = keys
        .iter()
        .map(|key| if key.is_empty() { "a comment's" } else { key })
        .collect();
    names.join(", ")
}

/// What is listed of one finding. Its texts are masked, because a name may hold a value.
struct Row {
    key: String,
    file: String,
    trouble: Trouble,
    /// The remedy in a word or two, for a program.
    action: &'static str,
    /// The remedy in a sentence, for a person.
    remedy: String,
}

impl Row {
    const HEADING: [&'static str; 4] = ["KEY", "FILE", "STATE", "REMEDY"];

    fn new(context: &Context, masker: &Masker, finding: &Finding) -> Self {
        let key = &finding.key;
        let file = context.shorten(&finding.file);
        let action = match finding.remedy {
            Remedy::PutBack => "put back",
            Remedy::AsComment => "comment",
            Remedy::CopyFrom(_) => "name the file",
            Remedy::Superseded | Remedy::None(_) => "none",
        };
        let remedy = match &finding.remedy {
            Remedy::PutBack => "put it back".to_owned(),
            Remedy::AsComment => "add it as a comment, since the key has another value".to_owned(),
            Remedy::CopyFrom(origin) => {
                let origin = context.shorten(origin);
                format!("its value is from {origin}; `hushgate recover --to {file}` puts it here")
            }
            Remedy::Superseded => {
                format!("the key has a new value; `hushgate recover {key}` adds the old one")
            }
            Remedy::None(reason) => reason.clone(),
        };

        Self {
            key: masker.text(key).to_string(),
            file: masker.text(&file).to_string(),
            trouble: finding.trouble,
            action,
            remedy: masker.text(&remedy).to_string(),
        }
    }

    fn state(&self) -> &'static str {
        match self.trouble {
            Trouble::Missing => "missing",
            Trouble::StandIn => "stand-in",
        }
    }

    fn json(&self) -> Value {
        json!({
            "key": self.key,
            "file": self.file,
            "state": self.state(),
            "action": self.action,
            "remedy": self.remedy,
        })
    }

    fn cells(&self) -> [String; 4] {
        [&self.key, &self.file, self.state(), &self.remedy].map(printable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::{Scratch, made_up_value};

    #[test]
    fn a_value_in_a_name_is_masked_in_every_column() {
        let scratch = Scratch::new();
        let value = made_up_value();
        scratch.write("project/.env", &format!("API_TOKEN={value}\n"));
        let inventory = Inventory::load(scratch.context(), Injection::None).unwrap();
        let finding = Finding {
            file: scratch.home.join(&value).join(".env"),
            key: value.clone(),
            trouble: Trouble::Missing,
            remedy: Remedy::Superseded,
        };

        let row = Row::new(inventory.context(), &inventory.masker(), &finding);

        assert_eq!(row.json()["state"], "missing");
        assert!(!row.json().to_string().contains(&value));
        assert!(!row.cells().concat().contains(&value));
    }

    #[test]
    fn a_value_without_a_key_is_listed_as_a_comments() {
        let keys = BTreeSet::from(["KEY".to_owned(), String::new()]);

        assert_eq!(listed(&keys), "a comment's, KEY");
    }
}
