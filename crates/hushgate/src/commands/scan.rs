//! `hushgate scan`, which finds secrets in what agents have kept of their sessions.
//!
//! [`hushgate_agents::history`] searches and scrubs one file. This runs it on all, and prints.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::SystemTime;

use hushgate_agents::Agent;
use hushgate_agents::history::{self, Busy, Period, Record, Secrets, Sightings};
use hushgate_core::quote::printable;
use hushgate_inventory::Context;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::console::{confirm, success_if, tell};
use crate::table::{Table, list_cell};

/// What the user must know before agreeing to `--scrub`.
const LOSSES: &str = "Each value becomes a marker, and no copy is kept. Sessions can still be \
                      continued. But rewinding to an earlier version of a file that held one of \
                      these secrets will write the marker into that file, in place of the value.";

/// The length of the date at the start of a timestamp.
const DATE_LENGTH: usize = "2000-01-01".len();

/// The arguments of `hushgate scan`.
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

/// A file or a folder that could not be searched, with the reason.
type Unsearched = (PathBuf, io::Error);

/// A file of an agent's history that holds secrets.
struct Leak<'r> {
    record: &'r Record,
    sightings: Sightings,
}

/// Searches the agents' histories, and scrubs them if asked to.
///
/// It succeeds only if everything was searched, and no secret is left.
pub fn scan(arguments: &Arguments, context: &Context) -> anyhow::Result<ExitCode> {
    let mut unsearched = Vec::new();
    let records = list_records(arguments, context, &mut unsearched);
    let (secrets, unread) = Secrets::load(context, projects_of(&records))?;
    let leaks = search(&secrets, &records, &mut unsearched);

    for error in &unread {
        tell(format_args!(
            "hushgate: a project's secrets were not looked for: {error}"
        ));
    }
    for (path, error) in &unsearched {
        let name = context.shorten(path);
        tell(format_args!("hushgate: not searched: {name}: {error}"));
    }
    let rows = rows_by_key(&secrets, &leaks, context);
    print_findings(arguments, &rows, &secrets, &records)?;

    let mut is_clean = rows.is_empty();
    if !is_clean {
        advise(&rows);
        if arguments.scrub {
            is_clean = scrub(arguments, &secrets, &leaks, context)?;
        } else {
            tell("`hushgate scan --scrub` removes them from these files.");
        }
    }

    let is_complete = unsearched.is_empty() && unread.is_empty();
    Ok(success_if(is_clean && is_complete))
}

/// Says which keys to rotate, and which have not left this machine.
fn advise(rows: &[Row]) {
    let sent_count = rows.iter().filter(|row| row.has_reached_model()).count();
    if sent_count > 0 {
        let keys = if sent_count == rows.len() {
            "these keys"
        } else {
            "the keys that reached a model"
        };
        tell(format_args!(
            "Rotate {keys}: what is in a transcript has probably been sent to the model's provider."
        ));
    }
    if sent_count < rows.len() {
        tell(
            "A key that is only on the disk is in an agent's own copies of your files or your \
             shell, such as those for undoing an edit. No transcript shows that a model got it.",
        );
    }
}

/// Returns the files of the chosen agents' histories, or of every agent's.
fn list_records(
    arguments: &Arguments,
    context: &Context,
    unsearched: &mut Vec<Unsearched>,
) -> Vec<Record> {
    let mut agents = arguments.agents.clone();
    if agents.is_empty() {
        agents.extend(hushgate_agents::agents());
    }

    let mut records = Vec::new();
    for agent in agents {
        let (found, unlisted) = history::records(agent, context);
        records.extend(found);
        unsearched.extend(unlisted);
    }
    records
}

/// Returns the projects that the sessions worked in, whose secrets are looked for too.
fn projects_of(records: &[Record]) -> BTreeSet<PathBuf> {
    let records = records.iter().collect();
    let mut projects = BTreeSet::new();
    for (_, found) in with_progress("Finding projects", records, history::projects) {
        projects.extend(found);
    }
    projects
}

/// Returns the files that hold one of `secrets`.
fn search<'r>(
    secrets: &Secrets,
    records: &'r [Record],
    unsearched: &mut Vec<Unsearched>,
) -> Vec<Leak<'r>> {
    let records = records.iter().collect();
    let mut leaks = Vec::new();
    for (record, outcome) in with_progress("Scanning", records, |record| secrets.find(record)) {
        match outcome {
            Ok(sightings) if sightings.is_empty() => {}
            Ok(sightings) => leaks.push(Leak { record, sightings }),
            Err(error) => unsearched.push((record.path.clone(), error)),
        }
    }
    leaks
}

/// Asks, and replaces the secrets in each file that is not in use. Returns whether none is left.
fn scrub(
    arguments: &Arguments,
    secrets: &Secrets,
    leaks: &[Leak],
    context: &Context,
) -> anyhow::Result<bool> {
    tell(LOSSES);
    if !arguments.yes {
        confirm(&format!("Replace them in {} files?", leaks.len()))?;
    }

    let busy = Busy::now(context);
    let records = leaks.iter().map(|leak| leak.record).collect();
    let outcomes = with_progress("Scrubbing", records, |record| {
        if busy.has(record) {
            let reason = "in use; close the session and run this again";
            return Err(io::Error::other(reason));
        }
        secrets.scrub(record)
    });

    let mut scrubbed = 0;
    for (record, outcome) in &outcomes {
        match outcome {
            Ok(()) => scrubbed += 1,
            Err(error) => {
                let name = context.shorten(&record.path);
                tell(format_args!("hushgate: skipped {name}: {error}"));
            }
        }
    }
    let total = outcomes.len();
    tell(format_args!("Scrubbed {scrubbed} of {total} files."));
    Ok(scrubbed == total)
}

/// Does `work` for each record on all cores, with a progress bar if there is a terminal.
fn with_progress<'r, T: Send>(
    doing: &'static str,
    records: Vec<&'r Record>,
    work: impl Fn(&Record) -> T + Sync,
) -> Vec<(&'r Record, T)> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")
        .unwrap_or(ProgressStyle::default_bar());
    let total_size = records.iter().map(|record| record.size).sum();
    let bar = ProgressBar::new(total_size)
        .with_style(style)
        .with_message(doing);

    let outcomes = history::on_all_cores(records, |record| {
        let outcome = work(record);
        bar.inc(record.size);
        outcome
    });
    bar.finish_and_clear();
    outcomes
}

/// Returns a row for each key that was found, in the order of names and then of sources.
fn rows_by_key(secrets: &Secrets, leaks: &[Leak], context: &Context) -> Vec<Row> {
    let mut rows = BTreeMap::new();
    for Leak { record, sightings } in leaks {
        for (&index, &period) in sightings {
            let key = &secrets.keys[index];
            let source = key.source.describe(context);
            let row = rows.entry((&key.name, source.clone())).or_insert(Row {
                name: key.name.clone(),
                source,
                period,
                agents: BTreeSet::new(),
                files: BTreeSet::new(),
                unsent_files: BTreeSet::new(),
            });

            history::widen(&mut row.period, period);
            row.agents.insert(record.agent.name());
            let file = record.path.display().to_string();
            if record.is_unsent {
                row.unsent_files.insert(file.clone());
            }
            row.files.insert(file);
        }
    }
    rows.into_values().collect()
}

/// Prints the keys that were found, and how much was searched.
fn print_findings(
    arguments: &Arguments,
    rows: &[Row],
    secrets: &Secrets,
    records: &[Record],
) -> io::Result<()> {
    let key_count = secrets.keys.len();
    let file_count = records.len();
    if arguments.json {
        let keys: Vec<Value> = rows.iter().map(Row::json).collect();
        let described = json!({
            "searched_files": file_count,
            "searched_keys": key_count,
            "keys": keys,
        });
        writeln!(io::stdout(), "{described:#}")?;
    } else if !rows.is_empty() {
        let table = Table::new(Row::HEADING, rows.iter().map(Row::cells));
        write!(io::stdout(), "{table}")?;
    }

    tell(format_args!(
        "Looked for {key_count} secrets in {file_count} files, and found {}.",
        rows.len()
    ));
    Ok(())
}

/// What is listed of one key that was found.
struct Row {
    name: String,
    source: String,
    /// The first and the last time that it was seen.
    period: Period,
    agents: BTreeSet<&'static str>,
    files: BTreeSet<String>,
    /// Those of the files that no model is sent.
    unsent_files: BTreeSet<String>,
}

impl Row {
    const HEADING: [&'static str; 7] = [
        "KEY", "SOURCE", "FIRST", "LAST", "FILES", "AGENTS", "REACHED",
    ];

    fn has_reached_model(&self) -> bool {
        self.files.len() > self.unsent_files.len()
    }

    fn json(&self) -> Value {
        let (first, last) = self.period;
        json!({
            "name": self.name,
            "source": self.source,
            "first": timestamp(first),
            "last": timestamp(last),
            "agents": self.agents,
            "files": self.files,
            "reached_model": self.has_reached_model(),
            "disk_only_files": self.unsent_files,
        })
    }

    fn cells(&self) -> [String; 7] {
        let (first, last) = self.period;
        let reached = if self.has_reached_model() {
            "a model"
        } else {
            "only the disk"
        };
        [
            printable(&self.name),
            printable(&self.source),
            date(first),
            date(last),
            self.files.len().to_string(),
            list_cell(&self.agents),
            reached.to_owned(),
        ]
    }
}

/// Returns `time` in RFC 3339. The formatter takes none before 1970, so that is the earliest.
fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time.max(SystemTime::UNIX_EPOCH)).to_string()
}

fn date(time: SystemTime) -> String {
    timestamp(time).chars().take(DATE_LENGTH).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const DAY: Duration = Duration::from_secs(24 * 60 * 60);

    #[test]
    fn a_time_is_shown_to_the_second_or_to_the_day() {
        let time = SystemTime::UNIX_EPOCH + DAY + Duration::from_millis(1500);

        assert_eq!(timestamp(time), "1970-01-02T00:00:01Z");
        assert_eq!(date(time), "1970-01-02");
    }

    #[test]
    fn a_time_before_1970_is_shown_as_its_start() {
        assert_eq!(date(SystemTime::UNIX_EPOCH - DAY), "1970-01-01");
    }
}
