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
    let contents = arguments.target.select(vault, vault.contents()?)?;
    let sealed = hushgate_inventory::sealed::all(&contents);
    let describe = |(slot, entry): (&Slot, &Entry)| {
        let hosts: Vec<_> = entry.hosts.iter().map(ToString::to_string).collect();
        let sealed = sealed
            .iter()
            .find(|sealed| sealed.slot == *slot)
            .map(|sealed| json!({"key": sealed.key, "file": sealed.file}));
        json!({"name": slot.key, "scope": slot.scope.to_string(), "guest": slot.owner.as_ref().map(ToString::to_string), "hosts": hosts, "sealed": sealed})
    };
    let rows: Vec<Value> = contents.iter().map(describe).collect();
    let cells = |row: &Value| {
        let scope = if row["scope"] == "" {
            "global".to_owned()
        } else {
            cell(&row["scope"])
        };
        let sealed = &row["sealed"];
        let name = if sealed.is_null() {
            cell(&row["name"])
        } else {
            format!(
                "{} (sealed from {})",
                cell(&sealed["key"]),
                cell(&sealed["file"])
            )
        };
        [name, scope, cell(&row["guest"]), cell(&row["hosts"])]
    };
    if arguments.json {
        writeln!(
            io::stdout(),
            "{:#}",
            json!({"protection": vault.store.keeper()?, "secrets": rows})
        )?;
    } else if rows.is_empty() {
        tell("No stored secrets. `hushgate secret set KEY` adds one.");
    } else {
        write!(
            io::stdout(),
            "{}",
            table(["NAME", "SCOPE", "GUEST", "HOSTS"], rows.iter().map(cells))
        )?;
    }
    Ok(ExitCode::SUCCESS)
}
