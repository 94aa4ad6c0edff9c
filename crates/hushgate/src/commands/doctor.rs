use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_agents::Agent;
use hushgate_agents::doctor::{self, Report};
use hushgate_agents::install::{Setup, this_program};
use hushgate_inventory::{Context, Injection, Inventory, WarningKind};
use serde_json::{Value, json};

use super::wiring::checkout_root;
use crate::table::{cell, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this agent; may be repeated
    #[arg(long = "agent", value_name = "NAME", value_parser = crate::cli::agent_parser())]
    agents: Vec<&'static dyn Agent>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn doctor(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let root = checkout_root(&context);
    let setup = &Setup {
        project: Some(root.clone()),
        managed: None,
        program: this_program(&context)?,
        context,
    };
    let mut agents = arguments.agents.clone();
    if agents.is_empty() {
        agents.extend(hushgate_agents::agents().filter(|agent| agent.is_present(&setup.context)));
    }
    let (mut problems, mut notes, mut described) = (Vec::new(), Vec::new(), Vec::new());
    for agent in agents {
        let report = doctor::examine(agent, setup)?;
        problems.extend(
            report
                .problems
                .iter()
                .map(|problem| format!("{}: {problem}", agent.title())),
        );
        notes.extend(
            report
                .notes
                .iter()
                .map(|note| format!("{}: {note}", agent.title())),
        );
        described.push(describe(agent, &report));
    }
    if described.is_empty() {
        problems.push("no agent was found; run `hushgate init` once you have one".to_owned());
    }
    match Inventory::load(setup.context.clone(), Injection::None)
        .and_then(|mut inventory| Ok((inventory.add_tracked(&root)?, inventory)))
    {
        Ok((tracked, inventory)) => {
            notes.extend(tracked.iter().map(|file| {
                format!(
                    "git tracks {file}, which holds secrets; run `git rm --cached` on it, ignore it, and rotate them"
                )
            }));
            notes.extend(inventory.warning_lines(|warning| {
                matches!(
                    warning.kind,
                    WarningKind::Unavailable | WarningKind::Untrusted
                )
            }));
        }
        Err(error) => problems.push(format!("the secrets here cannot be read: {error}")),
    }

    let mut out = io::stdout();
    if arguments.json {
        writeln!(
            out,
            "{:#}",
            json!({"ok": problems.is_empty(), "agents": described, "problems": problems, "warnings": notes})
        )?;
    } else {
        writeln!(
            out,
            "{}",
            table(
                ["AGENT", "CHANNEL", "STATE", "WHY"],
                described.iter().flat_map(rows)
            )
        )?;
        notes
            .iter()
            .try_for_each(|note| writeln!(out, "Warning: {}", cell(&note.as_str().into())))?;
        problems
            .iter()
            .try_for_each(|problem| writeln!(out, "Problem: {}", cell(&problem.as_str().into())))?;
        writeln!(
            out,
            "{}",
            if problems.is_empty() {
                "The protection works."
            } else {
                "The protection is broken, or not set up."
            }
        )?;
    }
    Ok(if problems.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn describe(agent: &dyn Agent, report: &Report) -> Value {
    let channels = report.channels.iter().map(
        |row| json!({"channel": row.channel.name(), "covered": row.is_covered, "why": row.why}),
    );
    let settings = report
        .settings
        .as_ref()
        .map(|path| path.display().to_string());
    json!({"name": agent.name(), "title": agent.title(), "settings": settings, "channels": Vec::from_iter(channels), "problems": report.problems})
}

/// The remedy is left to the list of problems.
fn rows(agent: &Value) -> impl Iterator<Item = [String; 4]> {
    agent["channels"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|row| {
            let state = if row["covered"] == true {
                "covered"
            } else {
                "NOT covered"
            };
            let why = cell(&row["why"])
                .split("; ")
                .next()
                .unwrap_or_default()
                .to_owned();
            [
                cell(&agent["title"]),
                cell(&row["channel"]),
                state.to_owned(),
                why,
            ]
        })
}
