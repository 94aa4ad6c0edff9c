//! Tells whether the result of a client's tool has fetched secrets.
//!
//! It has if its command prints them, if it is a file that they were fetched into, or if it is more
//! output of such a command that was left running.

use std::path::Path;
use std::sync::Arc;

use hushgate_inventory::Context;
use hushgate_platform::debug;
use hushgate_redact::fetched::Fetch;
use serde_json::Value;

use super::memory::{self, Memory, Place};
use super::{of_command, phrases};
use crate::hook::ToolResult;
use crate::tool::{self, ToolKind};

/// The clients' tools for reading a file, and the fields in which they take its path.
const READING_TOOLS: [&str; 4] = ["Read", "read", "read_file", "view"];
const PATH_FIELDS: [&str; 4] = ["file_path", "filePath", "path", "absolute_path"];

/// The tools with which Copilot CLI and Gemini CLI get more output of a running command.
const FOLLOWING_TOOLS: [&str; 4] = [
    "read_bash",
    "write_bash",
    "stop_bash",
    "read_background_output",
];
/// The fields in which those take the command's id, and what precedes it in the first result.
const ID_FIELDS: [&str; 2] = ["shellId", "pid"];
const BEFORE_IDS: [&str; 3] = ["shellId: ", "PID: ", "PIDs: "];

/// Returns how to mask `result`, if it may have fetched secrets.
pub fn of_result(context: &Context, result: &ToolResult, session: &str) -> Option<Arc<Fetch>> {
    let tool = result.tool.as_str();
    if FOLLOWING_TOOLS.contains(&tool)
        && let Some(id) = id_in(&result.input)
        && let Some(layout) = Memory::recall(context, session).of(&running(session, &id))
    {
        debug!("took a result for more output of a command that fetches secrets");
        return Some(Arc::new(Fetch {
            layout,
            subject: String::new(),
            is_mixed: true,
            phrases: phrases::of_clients(),
            command: String::new(),
        }));
    }
    if READING_TOOLS.contains(&tool) {
        return of_file(context, &result.input);
    }

    let ToolKind::Shell { command, directory } = result.kind else {
        return None;
    };
    let command = result.input[command].as_str()?;
    let fetch = match directory.and_then(|field| result.input[field].as_str()) {
        Some(directory) => of_command(&tool::moved(context.clone(), directory), command)?,
        None => of_command(context, command)?,
    };
    if let Some(id) = id_in(&result.input).or_else(|| id_announced(result.content.root().text())) {
        memory::remember(context, &running(session, &id), fetch.layout);
    }
    Some(fetch)
}

fn of_file(context: &Context, input: &Value) -> Option<Arc<Fetch>> {
    let path = PATH_FIELDS.iter().find_map(|field| input[field].as_str())?;
    let layout = Memory::recall(context, path).of_file(context, Path::new(path))?;

    debug!("took a file for one that secrets were fetched into");
    Some(Arc::new(Fetch {
        layout,
        subject: String::new(),
        is_mixed: false,
        phrases: phrases::of_clients(),
        command: path.to_owned(),
    }))
}

fn running(session: &str, id: &str) -> Place {
    Place::Running {
        session: session.to_owned(),
        id: id.to_owned(),
    }
}

/// Returns the id of a running command that a tool's `input` has.
fn id_in(input: &Value) -> Option<String> {
    ID_FIELDS.iter().find_map(|field| match &input[field] {
        Value::String(id) => Some(id.clone()),
        Value::Number(id) => Some(id.to_string()),
        _ => None,
    })
}

/// Returns the number that a client has given to a command, if `result` tells it.
fn id_announced(result: &str) -> Option<String> {
    const LONGEST_ID: usize = 10;

    let (_, rest) = BEFORE_IDS
        .iter()
        .find_map(|lead| result.rsplit_once(lead))?;
    let id: String = rest
        .chars()
        .take(LONGEST_ID)
        .take_while(char::is_ascii_digit)
        .collect();
    (!id.is_empty()).then_some(id)
}
