//! `recover`: lists the values that left their files in a shield, and puts them back.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use hushgate_core::quote::printable;
use hushgate_inventory::{Context, Injection, Inventory, sources_below};
use hushgate_redact::Masker;
use hushgate_shield::sandbox::inputs;
use hushgate_shield::stand_ins::recovery::{Finding, Recovery, Remedy, Trouble};
use hushgate_shield::stand_ins::{Exemptions, StandIns};
use serde_json::{Value, json};

use crate::console::{confirm, counted, tell, wrong_call};
use crate::table::{cell, table};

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

/// Lists `keys` for a message. A value in a comment has none.
pub fn listed(keys: &BTreeSet<String>) -> String {
    let names = keys
        .iter()
        .map(|key| if key.is_empty() { "a comment's" } else { key });
    names.collect::<Vec<_>>().join(", ")
}

pub fn recover(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let root = context.project_root();
    let inventory = Inventory::load(context.clone(), Injection::None)?;
    let masker = inventory.masker();
    let mut disguise = StandIns::new(inventory, Exemptions::default())?;
    if arguments.all {
        confirm(
            "Drop the kept values of every project? Those that are in no file are then gone.",
            arguments.yes,
        )?;
        disguise.forget_everything()?;
        tell("Dropped all kept values.");
        return Ok(ExitCode::SUCCESS);
    }
    let projects = inputs::projects(&context, &root, &[])?;
    disguise.keep_below(&projects)?;
    let mut sources = sources_below(&root.canonicalize()?, usize::MAX);
    sources.retain(|path| !path.is_symlink());

    let recovery = match &arguments.to {
        Some(file) => {
            let file = target(&context, &disguise, file)?;
            disguise.plan_recovery_into(&file, &arguments.keys)
        }
        None => disguise.plan_recovery(sources.clone(), &arguments.keys),
    };
    let rows: Vec<Value> = recovery
        .findings
        .iter()
        .map(|finding| row(&context, &masker, finding))
        .collect();
    if arguments.json {
        writeln!(io::stdout(), "{:#}", json!({"values": rows}))?;
    } else if arguments.forget {
        for row in rows.iter().filter(|row| row["state"] == "missing") {
            tell(format_args!(
                "{} is missing from {}.",
                cell(&row["key"]),
                cell(&row["file"])
            ));
        }
    } else if !rows.is_empty() {
        write!(
            io::stdout(),
            "{}",
            table(["KEY", "FILE", "STATE", "REMEDY"], rows.iter().map(cells))
        )?;
    }
    if arguments.forget {
        confirm(
            "Drop the kept values? Those that are in no file are then gone.",
            arguments.yes,
        )?;
        let count = disguise.forget(&sources, &arguments.keys)?;
        tell(format_args!(
            "Dropped {}, counting earlier values of a key.",
            counted(count)
        ));
        return Ok(ExitCode::SUCCESS);
    }
    put_back(arguments, &mut disguise, &recovery)
}

/// Returns the path for `--to`. Only the working directory's own links are resolved.
fn target(context: &Context, disguise: &StandIns, file: &Path) -> anyhow::Result<PathBuf> {
    let path = hushgate_core::path::without_parents(
        &context.resolve(&context.directory.canonicalize()?, file),
    );
    ensure!(
        disguise.is_source(&path),
        wrong_call("--to takes an env file or a credential file, where values stay hidden")
    );
    Ok(path)
}

fn put_back(
    arguments: &Arguments,
    disguise: &mut StandIns,
    recovery: &Recovery,
) -> anyhow::Result<ExitCode> {
    let is_asked_for = arguments.to.is_some() || !arguments.keys.is_empty();
    if recovery.findings.is_empty() {
        disguise.absent_keys();
        ensure!(
            !is_asked_for,
            "nothing was changed, because no kept value of that kind is missing here"
        );
        tell("No value is missing, and no source has a stand-in.");
        for file in disguise.orphaned_files() {
            let name = printable(&disguise.context().shorten(&file));
            tell(format_args!(
                "Values of {name} are kept, but its folder is gone."
            ));
            tell("  If it has moved here, run `hushgate recover KEY… --to FILE`.");
        }
        return Ok(ExitCode::SUCCESS);
    }
    if !recovery.repairs.is_empty() {
        if !arguments.yes && (arguments.json || !io::stdin().is_terminal()) {
            tell("Nothing was changed. Add --yes to put these values back.");
            return Ok(ExitCode::SUCCESS);
        }
        confirm("Put these values back?", arguments.yes)?;
    }
    for repair in &recovery.repairs {
        let name = printable(&disguise.context().shorten(&repair.file));
        disguise
            .repair(repair)
            .with_context(|| format!("{name} was left as it is"))?;
        tell(format_args!("Restored the values of {name}."));
    }
    let is_stuck = |finding: &Finding| {
        matches!(finding.remedy, Remedy::None(_))
            && (is_asked_for || finding.trouble == Trouble::Missing)
    };
    let has_failed = arguments.yes && recovery.findings.iter().any(is_stuck);
    Ok(if has_failed {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

fn row(context: &Context, masker: &Masker, finding: &Finding) -> Value {
    let file = context.shorten(&finding.file);
    let (action, remedy) = match &finding.remedy {
        Remedy::PutBack => ("put back", "put it back".to_owned()),
        Remedy::AsComment => (
            "comment",
            "add it as a comment, since the key has another value".to_owned(),
        ),
        Remedy::CopyFrom(origin) => {
            let origin = context.shorten(origin);
            (
                "name the file",
                format!("its value is from {origin}; `hushgate recover --to {file}` puts it here"),
            )
        }
        Remedy::Superseded => (
            "none",
            format!(
                "the key has a new value; `hushgate recover {}` adds the old one",
                finding.key
            ),
        ),
        Remedy::None(reason) => ("none", reason.clone()),
    };
    let state = match finding.trouble {
        Trouble::Missing => "missing",
        Trouble::StandIn => "stand-in",
    };
    // A name may hold a value.
    let masked = |text: &str| masker.text(text).to_string();
    json!({"key": masked(&finding.key), "file": masked(&file), "state": state, "action": action, "remedy": masked(&remedy)})
}

fn cells(row: &Value) -> [String; 4] {
    ["key", "file", "state", "remedy"].map(|field| cell(&row[field]))
}
