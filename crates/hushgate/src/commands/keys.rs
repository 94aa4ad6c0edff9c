//! `hushgate keys`, which lists the names that hushgate knows.
//!
//! Security property: no value is printed. A name may hold one, by a slip in a file or in an
//! argument, so names are masked too.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_core::HostRule;
use hushgate_core::quote::printable;
use hushgate_formats::classify::Class;
use hushgate_inventory::managers::Described;
use hushgate_inventory::rules::Rulebook;
use hushgate_inventory::{Context, Injection, Inventory, Key, Source, WarningKind};
use hushgate_redact::{Masker, stand_in};
use serde_json::{Value, json};

use crate::console::{success_if, tell, warn};
use crate::table::{Table, list_cell, optional_cell};

/// The arguments of `hushgate keys`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Only these. Says of each whether it is set, empty or missing, and fails if one is missing
    names: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Prints the named keys, or all, and fails if one is missing.
pub fn keys(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let names = &arguments.names;
    let mut inventory = Inventory::load(context, Injection::None)?;
    inventory.search_afresh()?;
    let rulebook = Rulebook::open(&inventory)?;
    let masker = inventory.masker();
    let keys: Vec<&Key> = inventory
        .keys()
        .chain(inventory.outside_keys())
        .filter(|key| names.is_empty() || names.contains(&key.name))
        .collect();
    let rows = masked_rows(&inventory, &rulebook, &masker, &keys, names);

    warn(&inventory, |warning| {
        names.is_empty()
            || matches!(
                warning.kind,
                WarningKind::Unavailable | WarningKind::Untrusted
            )
    });
    for key in keys {
        if let Some(note) = explain_missing_host(&inventory, &rulebook, key) {
            tell(format_args!("hushgate: {}", printable(&masker.text(&note))));
        }
    }

    if arguments.json {
        let keys: Vec<Value> = rows.iter().map(Row::json).collect();
        writeln!(io::stdout(), "{:#}", json!({"keys": keys}))?;
    } else if rows.is_empty() {
        tell("No keys here: no env file, credential file or secret variable was found.");
    } else {
        let table = Table::new(Row::HEADING, rows.iter().map(Row::cells));
        write!(io::stdout(), "{table}")?;
    }

    let is_one_missing = rows.iter().any(|row| row.state == KeyState::Missing);
    Ok(success_if(!is_one_missing))
}

/// Returns a row for each of `keys`, and for each of `names` that is not among them.
fn masked_rows(
    inventory: &Inventory,
    rulebook: &Rulebook,
    masker: &Masker,
    keys: &[&Key],
    names: &[String],
) -> Vec<Row> {
    let mut rows = Vec::new();
    for (key, reference) in keys.iter().zip(inventory.describe_references(keys)) {
        let mut row = Row::of_key(inventory, rulebook, key);
        if reference.is_some() && inventory.stands_for_secret(key) {
            row.kind = Some("secret");
        }
        row.reference = reference;
        rows.push(row);
    }
    for name in names {
        if !rows.iter().any(|row| row.name == *name) {
            rows.push(Row::of_unlisted_name(inventory.context(), name));
        }
    }

    for row in &mut rows {
        row.name = masker.text(&row.name).to_string();
        row.source = row
            .source
            .as_ref()
            .map(|path| masker.text(path).to_string());
    }
    rows
}

/// Explains why a key does not have all the hosts that its name has, if it does not.
fn explain_missing_host(inventory: &Inventory, rulebook: &Rulebook, key: &Key) -> Option<String> {
    let name = &key.name;
    let of_name = inventory.policy().hosts(name)?;
    let of_value = rulebook.of_key(key).hosts().unwrap_or_default();
    let missing = of_name
        .iter()
        .find(|host| !of_value.iter().any(|own| own.covers(host)))?;
    let first = rulebook.first_names(key).pop_first()?;

    Some(format!(
        "{name} has the value of {first}, and keeps its rules. To change that: \
         hushgate allow {name} {missing}"
    ))
}

/// Whether a name has a value.
#[derive(Clone, Copy, PartialEq)]
enum KeyState {
    Set,
    Empty,
    Missing,
}

impl KeyState {
    fn of(value: &[u8]) -> Self {
        if value.is_empty() {
            Self::Empty
        } else {
            Self::Set
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Set => "set",
            Self::Empty => "empty",
            Self::Missing => "missing",
        }
    }
}

/// What is listed of one name.
struct Row {
    name: String,
    /// The word "secret" or "setting", unless the name is missing.
    kind: Option<&'static str>,
    is_weak: bool,
    /// Whether a person has said that the value is no secret.
    is_unmasked: bool,
    state: KeyState,
    source: Option<String>,
    /// The hosts that it may go to, or `None` if it has no rule.
    hosts: Option<Vec<HostRule>>,
    /// The hosts at which it signs requests, without being sent.
    signing_hosts: Vec<HostRule>,
    /// The secret manager that has its value, if one does.
    reference: Option<Described>,
}

impl Row {
    const HEADING: [&'static str; 5] = ["NAME", "KIND", "STATE", "SOURCE", "HOSTS"];

    fn of_key(inventory: &Inventory, rulebook: &Rulebook, key: &Key) -> Self {
        let rules = rulebook.of_key(key);
        let value = key.value.expose();
        // A stand-in needs no masking, but it stands for a secret.
        let is_setting = key.class() == Class::Setting && !stand_in::is_in(value);
        Self {
            name: key.name.clone(),
            kind: Some(if is_setting { "setting" } else { "secret" }),
            is_weak: key.class() == Class::Weak,
            is_unmasked: is_setting && inventory.recall.is_unmasked(value),
            state: KeyState::of(value),
            source: Some(key.source.describe(inventory.context())),
            hosts: rules.hosts(),
            signing_hosts: rules.signing_hosts().to_vec(),
            reference: None,
        }
    }

    /// Returns the row for a name that the inventory lacks.
    ///
    /// It may be one of the environment's settings, which are too many to list but can be asked
    /// for.
    fn of_unlisted_name(context: &Context, name: &str) -> Self {
        let mut row = Self {
            name: name.to_owned(),
            kind: None,
            is_weak: false,
            is_unmasked: false,
            state: KeyState::Missing,
            source: None,
            hosts: None,
            signing_hosts: Vec::new(),
            reference: None,
        };
        if let Some(value) = context.environment.get(OsStr::new(name)) {
            row.kind = Some("setting");
            row.state = KeyState::of(value.as_encoded_bytes());
            row.source = Some(Source::Environment.describe(context));
        }
        row
    }

    fn json(&self) -> Value {
        let mut described = json!({
            "name": self.name,
            "kind": self.kind,
            "weak": self.is_weak,
            "state": self.state.name(),
            "source": self.source,
            "hosts": self.hosts,
        });
        if self.is_unmasked {
            described["unmasked"] = json!(true);
        }
        if !self.signing_hosts.is_empty() {
            described["only_signs_at"] = json!(self.signing_hosts);
        }
        if let Some(reference) = &self.reference {
            described["manager"] = reference.manager.into();
            described["reference"] = reference.state().into();
        }
        described
    }

    fn cells(&self) -> [String; 5] {
        let kind = if self.is_weak {
            Some("secret (weak)")
        } else if self.is_unmasked {
            Some("setting (unmasked)")
        } else {
            self.kind
        };
        let mut hosts = match &self.hosts {
            // Unlike a key with no rule, it may go nowhere.
            Some(hosts) if hosts.is_empty() => "none".to_owned(),
            Some(hosts) => list_cell(hosts),
            None => optional_cell(None),
        };
        if !self.signing_hosts.is_empty() {
            hosts.push_str(" (only signs at AWS)");
        }

        let state = match &self.reference {
            Some(reference) => format!("{} ({})", reference.state(), reference.manager),
            None => self.state.name().to_owned(),
        };

        [
            printable(&self.name),
            optional_cell(kind),
            state,
            optional_cell(self.source.as_deref()),
            hosts,
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::{Scratch, made_up_value};

    #[test]
    fn a_value_that_is_given_as_a_name_is_masked() {
        let scratch = Scratch::new();
        let value = made_up_value();
        scratch.write("project/.env", &format!("API_TOKEN={value}\n"));
        let inventory = Inventory::load(scratch.context(), Injection::None).unwrap();
        let rulebook = Rulebook::open(&inventory).unwrap();
        let keys: Vec<&Key> = inventory.keys().collect();
        let names = ["API_TOKEN".to_owned(), value.clone(), value.clone()];

        let masker = inventory.masker();
        let rows = masked_rows(&inventory, &rulebook, &masker, &keys, &names);

        assert_eq!(rows.len(), 2);
        assert_eq!(rows[0].cells(), ["API_TOKEN", "secret", "set", ".env", "-"]);
        for row in rows {
            assert!(!row.json().to_string().contains(&value));
        }
    }

    #[test]
    fn a_setting_of_the_environment_can_be_asked_for() {
        let mut context = Scratch::new().context();
        context.environment.insert("BLANK".into(), "".into());

        for (name, state) in [("HOME", "set"), ("BLANK", "empty"), ("OTHER", "missing")] {
            assert_eq!(Row::of_unlisted_name(&context, name).state.name(), state);
        }
    }

    #[test]
    fn a_rule_without_hosts_is_told_from_no_rule() {
        let mut row = Row::of_unlisted_name(&Scratch::new().context(), "KEY");
        assert_eq!(row.cells()[4], "-");

        row.hosts = Some(Vec::new());
        assert_eq!(row.cells()[4], "none");
    }
}
