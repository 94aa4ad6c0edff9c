use std::io::{self, Write};

use hushgate_guests::{Guest, Kind, State};
use serde_json::{Value, json};

use crate::console::tell;
use crate::table::{cell, table};
use crate::vault::Vault;

pub fn list(is_json: bool, vault: &Vault) -> anyhow::Result<()> {
    let (contents, fleet) = (vault.contents()?, vault.fleet());
    let (registry, quiet) = (
        fleet.registry()?,
        &hushgate_guests::Fleet {
            is_attended: false,
            ..fleet.clone()
        },
    );
    // At once, so that the waits for those that do not answer overlap.
    let states: Vec<State> = std::thread::scope(|scope| {
        let probes: Vec<_> = registry
            .guests
            .iter()
            .map(|guest| scope.spawn(move || quiet.state(guest)))
            .collect();
        probes
            .into_iter()
            .filter_map(|probe| probe.join().ok())
            .collect()
    });
    let describe = |(guest, state): (&Guest, &State)| {
        let (kind, address) = match &guest.machine {
            Kind::Ssh(destination) => ("ssh", destination),
            Kind::Lima(instance) => ("lima", instance),
        };
        anyhow::Ok(json!({
            "name": guest.id.name,
            "profile": registry.profile_of(&guest.id).map_or(&guest.id.connection, |profile| &profile.name),
            "kind": kind,
            "address": address,
            "created": guest.recipe.is_some(),
            "repository": guest.repository.as_ref().map(|repository| &repository.url),
            "state": state.name(),
            "reason": if let State::Unreachable(reason) = state { Some(vault.masked(reason)) } else { None },
            "secrets": contents.of(&Some(guest.id.clone())).count(),
            "pending": fleet.is_pending(guest)?,
        }))
    };
    let rows = registry
        .guests
        .iter()
        .zip(&states)
        .map(describe)
        .collect::<anyhow::Result<Vec<Value>>>()?;
    let cells = |row: &Value| {
        let secrets = format!(
            "{}{}",
            row["secrets"],
            if row["pending"] == true {
                ", apply pending"
            } else {
                ""
            }
        );
        [
            cell(&row["name"]),
            cell(&row["profile"]),
            format!("{} {}", cell(&row["kind"]), cell(&row["address"])),
            cell(&row["state"]),
            secrets,
        ]
    };
    if is_json {
        writeln!(io::stdout(), "{:#}", json!({"guests": rows}))?;
    } else if rows.is_empty() {
        tell("No guests. `hushgate guest add` or `create` makes one.");
    } else {
        write!(
            io::stdout(),
            "{}",
            table(
                ["NAME", "PROFILE", "MACHINE", "STATE", "SECRETS"],
                rows.iter().map(cells)
            )
        )?;
        rows.iter()
            .filter(|row| !row["reason"].is_null())
            .for_each(|row| {
                tell(format_args!(
                    "{}: {}",
                    cell(&row["name"]),
                    cell(&row["reason"])
                ))
            });
    }
    Ok(())
}
