use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_inventory::{Context, audit};
use serde_json::{Value, json};

use crate::console::tell;
use crate::table::{cell, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// How many of the latest entries to show; 0 for all
    #[arg(long, short = 'n', value_name = "COUNT", default_value_t = 50)]
    last: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn log(arguments: &Arguments, context: &Context) -> anyhow::Result<ExitCode> {
    let (entries, damaged) = audit::read(context)?;
    let shown = &entries[if arguments.last == 0 {
        0
    } else {
        entries.len().saturating_sub(arguments.last)
    }..];
    if damaged > 0 {
        tell(format_args!(
            "hushgate: lines of the log that are not JSON were skipped: {damaged}"
        ));
    }
    if arguments.json {
        writeln!(io::stdout(), "{:#}", json!({"entries": shown}))?;
    } else if shown.is_empty() {
        tell("The log is empty.");
    } else {
        write!(
            io::stdout(),
            "{}",
            table(
                ["TIME", "TOOL", "OUTCOME", "KEYS", "DESTINATION", "PROJECT"],
                shown.iter().map(row)
            )
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

fn row(entry: &Value) -> [String; 6] {
    // secure-api-mcp's entries have only a status.
    let mut outcome = cell(entry.get("outcome").unwrap_or(&entry["status"]));
    if let Some(count @ 2..) = entry["count"].as_u64() {
        outcome = format!("{outcome} ({count} times)");
    }
    let field = |name: &str| cell(&entry[name]);
    [
        field("timestamp"),
        field("tool"),
        outcome,
        field("keys"),
        field("destination"),
        field("project"),
    ]
}
