//! `hushgate log`, which prints the audit log of when secrets were used or masked.

use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_inventory::{Context, audit};
use serde_json::{Value, json};

use crate::console::tell;
use crate::table::{Table, json_cell};

const HEADING: [&str; 6] = ["TIME", "TOOL", "OUTCOME", "KEYS", "DESTINATION", "PROJECT"];

/// The arguments of `hushgate log`.
#[derive(clap::Args)]
pub struct Arguments {
    /// How many of the latest entries to show; 0 for all
    #[arg(long, short = 'n', value_name = "COUNT", default_value_t = 50)]
    last: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Prints the latest entries, oldest first.
pub fn log(arguments: &Arguments, context: &Context) -> anyhow::Result<ExitCode> {
    let (entries, damaged) = audit::read(context)?;
    if damaged > 0 {
        tell(format_args!(
            "hushgate: lines of the log that are not JSON were skipped: {damaged}"
        ));
    }

    let shown = latest(&entries, arguments.last);
    if arguments.json {
        writeln!(io::stdout(), "{:#}", json!({"entries": shown}))?;
    } else if shown.is_empty() {
        tell("The log is empty.");
    } else {
        let table = Table::new(HEADING, shown.iter().map(cells));
        write!(io::stdout(), "{table}")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns the last `count` entries, or all of them if `count` is 0.
fn latest(entries: &[Value], count: usize) -> &[Value] {
    if count == 0 {
        return entries;
    }
    &entries[entries.len().saturating_sub(count)..]
}

/// Returns the table's row for an entry, which may be JSON of any shape.
fn cells(entry: &Value) -> [String; 6] {
    // The entries of secure-api-mcp have only a status.
    let mut outcome = json_cell(entry.get("outcome").unwrap_or(&entry["status"]));
    if let Some(count @ 2..) = entry["count"].as_u64() {
        outcome = format!("{outcome} ({count} times)");
    }

    [
        json_cell(&entry["timestamp"]),
        json_cell(&entry["tool"]),
        outcome,
        json_cell(&entry["keys"]),
        json_cell(&entry["destination"]),
        json_cell(&entry["project"]),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zero_or_too_many_entries_means_all() {
        let entries = [json!(1), json!(2), json!(3)];

        assert_eq!(latest(&entries, 2), &entries[1..]);
        assert_eq!(latest(&entries, 0), entries);
        assert_eq!(latest(&entries, 9), entries);
    }

    #[test]
    fn an_outcome_shows_how_often_it_was_repeated() {
        let once = json!({"outcome": "masked", "status": "other", "count": 1});
        let twice = json!({"status": "success", "count": 2});

        assert_eq!(cells(&once)[2], "masked");
        assert_eq!(cells(&twice)[2], "success (2 times)");
    }

    #[test]
    fn an_entry_that_is_no_object_is_a_row_of_dashes() {
        assert_eq!(cells(&json!([1])), ["-"; 6]);
    }
}
