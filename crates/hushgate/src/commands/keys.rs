use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_core::HostRule;
use hushgate_core::quote::printable;
use hushgate_formats::classify::Class;
use hushgate_inventory::rules::Rulebook;
use hushgate_inventory::{Context, Injection, Inventory, Key, Source, WarningKind};
use serde_json::{Value, json};

use crate::console::{tell, warn};
use crate::table::{cell, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these. Says of each whether it is set, empty or missing, and fails if one is missing
    names: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn keys(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let inventory = Inventory::load(context, Injection::None)?;
    let rulebook = Rulebook::open(&inventory)?;
    let is_asked = |key: &&Key| arguments.names.is_empty() || arguments.names.contains(&key.name);
    let mut rows: Vec<Value> = inventory
        .keys()
        .filter(is_asked)
        .map(|key| row(&inventory, &rulebook, key))
        .collect();
    for name in &arguments.names {
        if !rows.iter().any(|row| row["name"] == *name) {
            rows.push(unlisted_row(inventory.context(), name));
        }
    }
    // A name may hold a value, by a slip in a file or in an argument.
    let masker = inventory.masker();
    for row in &mut rows {
        row["name"] = masker
            .text(row["name"].as_str().unwrap_or_default())
            .to_string()
            .into();
    }

    warn(&inventory, |warning| {
        arguments.names.is_empty() || warning.kind == WarningKind::Unavailable
    });
    for note in inventory
        .keys()
        .filter(is_asked)
        .filter_map(|key| note(&inventory, &rulebook, key))
    {
        tell(format_args!("hushgate: {}", printable(&masker.text(&note))));
    }
    if arguments.json {
        writeln!(io::stdout(), "{:#}", json!({"keys": rows}))?;
    } else if rows.is_empty() {
        tell("No keys here: no env file, credential file or secret variable was found.");
    } else {
        write!(
            io::stdout(),
            "{}",
            table(
                ["NAME", "KIND", "STATE", "SOURCE", "HOSTS"],
                rows.iter().map(cells)
            )
        )?;
    }
    Ok(if rows.iter().any(|row| row["state"] == "missing") {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

/// Explains why a key does not have the hosts that its name has.
fn note(inventory: &Inventory, rulebook: &Rulebook, key: &Key) -> Option<String> {
    let name = &key.name;
    let of_name = inventory.policy().hosts(name)?;
    let of_value = rulebook.of_key(key).hosts().unwrap_or_default();
    let missing = of_name
        .iter()
        .find(|host| !of_value.iter().any(|own| own.covers(host)))?;
    let first = rulebook.first_names(key).pop_first()?;
    Some(format!(
        "{name} has the value of {first}, and keeps its rules. To change that: hushgate allow {name} {missing}"
    ))
}

fn row(inventory: &Inventory, rulebook: &Rulebook, key: &Key) -> Value {
    let rules = rulebook.of_key(key);
    let hosts: Option<Vec<HostRule>> = rules.hosts();
    let mut row = json!({
        "name": key.name,
        "kind": if key.class() == Class::Setting && !hushgate_redact::stand_in::is_in(key.value.expose()) { "setting" } else { "secret" },
        "weak": key.class() == Class::Weak,
        "state": if key.value.expose().is_empty() { "empty" } else { "set" },
        "source": key.source.describe(inventory.context()),
        "hosts": hosts,
    });
    if !rules.signing_hosts().is_empty() {
        row["only_signs_at"] = json!(rules.signing_hosts());
    }
    row
}

/// The environment's settings are too many to list, but can be asked for.
fn unlisted_row(context: &Context, name: &str) -> Value {
    let value = context.environment.get(std::ffi::OsStr::new(name));
    json!({
        "name": name,
        "kind": value.map(|_| "setting"),
        "weak": false,
        "state": value.map_or("missing", |value| if value.is_empty() { "empty" } else { "set" }),
        "source": value.map(|_| Source::Environment.describe(context)),
        "hosts": null,
    })
}

fn cells(row: &Value) -> [String; 5] {
    let kind = if row["weak"] == true {
        "secret (weak)".to_owned()
    } else {
        cell(&row["kind"])
    };
    // Unlike a key with no rule, it may go nowhere.
    let mut hosts = if row["hosts"] == json!([]) {
        "none".to_owned()
    } else {
        cell(&row["hosts"])
    };
    if row["only_signs_at"].is_array() {
        hosts += " (only signs at AWS)";
    }
    [
        cell(&row["name"]),
        kind,
        cell(&row["state"]),
        cell(&row["source"]),
        hosts,
    ]
}
