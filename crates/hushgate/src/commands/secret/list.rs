//! `hushgate secret list`, which shows the names in the store and never their values.

use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_core::HostRule;
use hushgate_core::quote::printable;
use hushgate_inventory::sealed::{self, Sealed};
use hushgate_store::Slot;
use serde_json::{Value, json};

use super::Selector;
use crate::console::tell;
use crate::table::{Table, list_cell, optional_cell};
use crate::vault::Vault;

/// The arguments of `hushgate secret list`.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    selector: Selector,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Prints the selected secrets.
pub fn list(arguments: &Arguments, vault: &Vault) -> anyhow::Result<ExitCode> {
    let contents = arguments.selector.select(vault, vault.contents()?)?;
    let all_sealed = sealed::all(&contents);
    let mut rows = Vec::new();
    for (slot, entry) in contents.iter() {
        rows.push(Row {
            slot,
            hosts: &entry.hosts,
            sealed: all_sealed.iter().find(|sealed| sealed.slot == *slot),
        });
    }

    if arguments.json {
        let secrets: Vec<Value> = rows.iter().map(Row::json).collect();
        let listing = json!({"protection": vault.store.keeper()?, "secrets": secrets});
        writeln!(io::stdout(), "{listing:#}")?;
    } else if rows.is_empty() {
        tell("No stored secrets. `hushgate secret set KEY` adds one.");
    } else {
        let table = Table::new(Row::HEADING, rows.iter().map(Row::cells));
        write!(io::stdout(), "{table}")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// What is listed of one stored secret.
struct Row<'c> {
    slot: &'c Slot,
    hosts: &'c [HostRule],
    /// The key and the file that it came from, if `seal` stored it.
    sealed: Option<&'c Sealed>,
}

impl Row<'_> {
    const HEADING: [&'static str; 4] = ["NAME", "SCOPE", "GUEST", "HOSTS"];

    fn guest(&self) -> Option<String> {
        self.slot.owner.as_ref().map(ToString::to_string)
    }

    fn json(&self) -> Value {
        let sealed = self
            .sealed
            .map(|sealed| json!({"key": sealed.key, "file": sealed.file}));
        json!({
            "name": self.slot.key,
            "scope": self.slot.scope.to_string(),
            "guest": self.guest(),
            "hosts": self.hosts,
            "sealed": sealed,
        })
    }

    fn cells(&self) -> [String; 4] {
        let name = match self.sealed {
            Some(sealed) => format!("{} (sealed from {})", sealed.key, sealed.file),
            None => self.slot.key.clone(),
        };
        let scope = if self.slot.scope.is_global() {
            "global".to_owned()
        } else {
            self.slot.scope.to_string()
        };
        [
            printable(&name),
            printable(&scope),
            optional_cell(self.guest().as_deref()),
            list_cell(self.hosts),
        ]
    }
}
