//! `hushgate guest list`, which shows each guest's state, and whether it has its secrets.

use std::io::{self, Write};
use std::thread;

use hushgate_core::quote::printable;
use hushgate_guests::{Fleet, Guest, Kind, Registry, State};
use hushgate_platform::log::debug;
use serde_json::{Value, json};

use crate::console::tell;
use crate::table::Table;
use crate::vault::Vault;

/// The arguments of `hushgate guest list`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Asks each guest for its state, and prints them all.
pub fn list(arguments: &Arguments, vault: &Vault) -> anyhow::Result<()> {
    let contents = vault.contents()?;
    let fleet = vault.fleet();
    let registry = fleet.registry()?;

    let mut rows = Vec::new();
    for (guest, state) in probe_all(&fleet, &registry.guests) {
        let reason = match &state {
            State::Unreachable(reason) => Some(vault.masked(reason)),
            _ => None,
        };
        rows.push(Row {
            guest,
            profile: profile_name(&registry, guest),
            state: state.name(),
            reason,
            secrets: contents.of(&Some(guest.id.clone())).count(),
            is_pending: fleet.is_pending(guest)?,
        });
    }

    if arguments.json {
        let guests: Vec<Value> = rows.iter().map(Row::json).collect();
        writeln!(io::stdout(), "{:#}", json!({"guests": guests}))?;
    } else if rows.is_empty() {
        tell("No guests. `hushgate guest add` or `create` makes one.");
    } else {
        print_table(&rows)?;
    }
    Ok(())
}

/// Returns each guest with its state.
///
/// All are asked at once, so that the waits for those that do not answer overlap.
fn probe_all<'g>(fleet: &Fleet, guests: &'g [Guest]) -> Vec<(&'g Guest, State)> {
    // Several questions from ssh could not share the terminal.
    let unattended = &Fleet {
        is_attended: false,
        ..fleet.clone()
    };

    thread::scope(|scope| {
        let mut probes = Vec::new();
        for guest in guests {
            probes.push(scope.spawn(move || (guest, unattended.state(guest))));
        }

        let mut states = Vec::new();
        for probe in probes {
            match probe.join() {
                Ok(state) => states.push(state),
                Err(_) => debug!("left out a guest whose probe panicked"),
            }
        }
        states
    })
}

/// Returns the name of the guest's profile, or its connection if no profile has that.
fn profile_name<'r>(registry: &'r Registry, guest: &'r Guest) -> &'r str {
    match registry.profile_of(&guest.id) {
        Some(profile) => &profile.name,
        None => &guest.id.connection,
    }
}

/// Prints the table, and then the reason for each guest that cannot be reached.
fn print_table(rows: &[Row]) -> io::Result<()> {
    let table = Table::new(Row::HEADING, rows.iter().map(Row::cells));
    write!(io::stdout(), "{table}")?;

    for row in rows {
        if let Some(reason) = &row.reason {
            tell(printable(&format!("{}: {reason}", row.guest.id.name)));
        }
    }
    Ok(())
}

/// What is listed of one guest.
struct Row<'r> {
    guest: &'r Guest,
    profile: &'r str,
    state: &'static str,
    /// The reason why it cannot be reached, masked.
    reason: Option<String>,
    secrets: usize,
    is_pending: bool,
}

impl Row<'_> {
    const HEADING: [&'static str; 5] = ["NAME", "PROFILE", "MACHINE", "STATE", "SECRETS"];

    fn kind(&self) -> &'static str {
        match self.guest.machine {
            Kind::Ssh(_) => "ssh",
            Kind::Lima(_) => "lima",
        }
    }

    /// Returns the destination for ssh, or the name of the Lima instance.
    fn address(&self) -> &str {
        match &self.guest.machine {
            Kind::Ssh(address) | Kind::Lima(address) => address,
        }
    }

    fn json(&self) -> Value {
        let repository = self.guest.repository.as_ref();
        json!({
            "name": self.guest.id.name,
            "profile": self.profile,
            "kind": self.kind(),
            "address": self.address(),
            "created": self.guest.recipe.is_some(),
            "repository": repository.map(|repository| &repository.url),
            "state": self.state,
            "reason": self.reason,
            "secrets": self.secrets,
            "pending": self.is_pending,
        })
    }

    fn cells(&self) -> [String; 5] {
        let mut secrets = self.secrets.to_string();
        if self.is_pending {
            secrets.push_str(", apply pending");
        }
        [
            printable(&self.guest.id.name),
            printable(self.profile),
            format!("{} {}", self.kind(), printable(self.address())),
            self.state.to_owned(),
            secrets,
        ]
    }
}
