use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_store::{Entry, Slot};
use serde_json::{Value, json};

use super::Target;
use crate::console::tell;
use crate::table::{cell, table};
use crate::vault::Vault;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn list(arguments: &Arguments, vault: &Vault) -> anyhow::Result<ExitCode> {
    let describe = |(slot, entry): (&Slot, &Entry)| {
        let hosts: Vec<_> = entry.hosts.iter().map(ToString::to_string).collect();
        json!({"name": slot.key, "scope": slot.scope.to_string(), "guest": slot.owner.as_ref().map(ToString::to_string), "hosts": hosts})
    };
    let rows: Vec<Value> = arguments.target.select(vault, vault.contents()?)?.iter().map(describe).collect();
    let cells = |row: &Value| {
        let scope = if row["scope"] == "" { "global".to_owned() } else { cell(&row["scope"]) };
        [cell(&row["name"]), scope, cell(&row["guest"]), cell(&row["hosts"])]
    };
    if arguments.json {
        writeln!(io::stdout(), "{:#}", json!({"protection": vault.store.keeper()?, "secrets": rows}))?;
    } else if rows.is_empty() {
        tell("No stored secrets. `hushgate secret set KEY` adds one.");
    } else {
        write!(io::stdout(), "{}", table(["NAME", "SCOPE", "GUEST", "HOSTS"], rows.iter().map(cells)))?;
    }
    Ok(ExitCode::SUCCESS)
}
