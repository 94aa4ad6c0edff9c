use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::SystemTime;

use hushgate_agents::Agent;
use hushgate_agents::history::{self, Busy, Period, Record, Secrets, Sightings};
use hushgate_inventory::Context;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::console::{confirm, tell};
use crate::table::{cell, table};

const LOSSES: &str = "Each value becomes a marker, and no copy is kept. Sessions can still be continued. But rewinding to an \
earlier version of a file that held one of these secrets will write the marker into that file, in place of the value.";

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this agent; may be repeated
    #[arg(long = "agent", value_name = "NAME", value_parser = crate::cli::agent_parser())]
    agents: Vec<&'static dyn Agent>,
    /// Replace the secrets that are found with markers
    #[arg(long)]
    scrub: bool,
    /// Do not ask
    #[arg(long, short, requires = "scrub")]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn scan(arguments: &Arguments, context: &Context) -> anyhow::Result<ExitCode> {
    let (mut records, mut failures) = (Vec::new(), Vec::new());
    let mut agents = arguments.agents.clone();
    if agents.is_empty() {
        agents.extend(hushgate_agents::agents());
    }
    for agent in &agents {
        let (found, unlisted) = history::records(*agent, context);
        records.extend(found);
        failures.extend(unlisted);
    }
    let projects = on_all_cores(
        "Finding projects",
        records.iter().collect(),
        history::projects,
    );
    let (secrets, unread) = Secrets::load(
        context,
        projects.into_iter().flat_map(|(_, found)| found).collect(),
    )?;
    let mut found = Vec::new();
    for (record, outcome) in on_all_cores("Scanning", records.iter().collect(), |record| {
        secrets.find(record)
    }) {
        match outcome {
            Ok(sightings) => found.extend((!sightings.is_empty()).then_some((record, sightings))),
            Err(error) => failures.push((record.path.clone(), error)),
        }
    }
    unread.iter().for_each(|error| {
        tell(format_args!(
            "hushgate: a project's secrets were not looked for: {error}"
        ))
    });
    failures.iter().for_each(|(path, error)| {
        tell(format_args!(
            "hushgate: not searched: {}: {error}",
            context.shorten(path)
        ))
    });

    let (keys, mut out) = (by_key(&secrets, &found, context), io::stdout());
    if arguments.json {
        writeln!(
            out,
            "{:#}",
            json!({"searched_files": records.len(), "searched_keys": secrets.keys.len(), "keys": keys})
        )?;
    } else if !keys.is_empty() {
        write!(
            out,
            "{}",
            table(
                ["KEY", "SOURCE", "FIRST", "LAST", "FILES", "AGENTS"],
                keys.iter().map(cells)
            )
        )?;
    }
    tell(format_args!(
        "Looked for {} secrets in {} files, and found {}.",
        secrets.keys.len(),
        records.len(),
        keys.len()
    ));
    let mut is_clean = keys.is_empty();
    if !is_clean {
        tell(
            "Rotate these keys: what is in a transcript has probably been sent to the model's provider.",
        );
        if arguments.scrub {
            tell(LOSSES);
            confirm(
                &format!("Replace them in {} files?", found.len()),
                arguments.yes,
            )?;
            is_clean = scrub(
                &secrets,
                found.iter().map(|(record, _)| *record).collect(),
                context,
            );
        } else {
            tell("`hushgate scan --scrub` removes them from these files.");
        }
    }
    Ok(if is_clean && failures.is_empty() && unread.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Returns whether none is left.
fn scrub(secrets: &Secrets, records: Vec<&Record>, context: &Context) -> bool {
    let busy = Busy::now(context);
    let in_use = || {
        Err(io::Error::other(
            "in use; close the session and run this again",
        ))
    };
    let outcomes = on_all_cores("Scrubbing", records, |record| {
        if busy.has(record) {
            in_use()
        } else {
            secrets.scrub(record)
        }
    });
    let skipped = outcomes
        .iter()
        .filter_map(|(record, outcome)| Some((record, outcome.as_ref().err()?)));
    let skipped = skipped
        .inspect(|(record, error)| {
            tell(format_args!(
                "hushgate: skipped {}: {error}",
                context.shorten(&record.path)
            ))
        })
        .count();
    tell(format_args!(
        "Scrubbed {} of {} files.",
        outcomes.len() - skipped,
        outcomes.len()
    ));
    skipped == 0
}

/// The bar shows only on a terminal.
fn on_all_cores<'r, T: Send>(
    doing: &'static str,
    records: Vec<&'r Record>,
    work: impl Fn(&Record) -> T + Sync,
) -> Vec<(&'r Record, T)> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")
        .unwrap_or(ProgressStyle::default_bar());
    let bar = ProgressBar::new(records.iter().map(|record| record.size).sum())
        .with_style(style)
        .with_message(doing);
    let outcomes = history::on_all_cores(records, |record| (work(record), bar.inc(record.size)).0);
    bar.finish_and_clear();
    outcomes
}

fn by_key(secrets: &Secrets, found: &[(&Record, Sightings)], context: &Context) -> Vec<Value> {
    let mut keys: BTreeMap<(&str, String), (Period, Vec<&Record>)> = BTreeMap::new();
    for (record, sightings) in found {
        for (&key, &period) in sightings {
            let key = &secrets.keys[key];
            let (whole, records) = keys
                .entry((&key.name, key.source.describe(context)))
                .or_insert((period, Vec::new()));
            history::widen(whole, period);
            records.push(record);
        }
    }
    let time = |time: SystemTime| {
        humantime::format_rfc3339_seconds(time.max(SystemTime::UNIX_EPOCH)).to_string()
    };
    let describe = |((name, source), (period, records)): (_, (Period, Vec<&Record>))| {
        let agents: BTreeSet<_> = records.iter().map(|record| record.agent.name()).collect();
        let files: BTreeSet<_> = records
            .iter()
            .map(|record| record.path.display().to_string())
            .collect();
        json!({"name": name, "source": source, "first": time(period.0), "last": time(period.1), "agents": agents, "files": files})
    };
    keys.into_iter().map(describe).collect()
}

fn cells(key: &Value) -> [String; 6] {
    let date = |field: &str| cell(&key[field]).chars().take(10).collect();
    let files = key["files"].as_array().map_or(0, Vec::len).to_string();
    [
        cell(&key["name"]),
        cell(&key["source"]),
        date("first"),
        date("last"),
        files,
        cell(&key["agents"]),
    ]
}
