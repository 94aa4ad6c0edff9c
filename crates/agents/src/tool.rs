//! A tool call, in terms that every client shares.

use std::path::Path;

use hushgate_sources::{Context, Error, Injection, Inventory};
use serde_json::Value;

use crate::json;

/// What a tool does, with the names that its client gives to the fields of its input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Shell {
        command: &'static str,
        directory: &'static str,
    },
    Edit {
        path: &'static str,
        old: &'static str,
        new: &'static str,
        all: &'static str,
    },
    Write {
        path: &'static str,
        content: &'static str,
    },
    Notebook,
    /// In the format of OpenAI's `apply_patch`.
    Patch {
        text: &'static str,
    },
    Web,
    Mcp,
    Other,
}

impl Kind {
    pub const BASH: Self = Self::Shell { command: "command", directory: "" };
}

#[derive(Clone, Copy)]
pub struct Call<'c> {
    pub name: &'c str,
    pub kind: Kind,
    pub input: &'c Value,
}

pub fn text<'v>(value: &'v Value, key: &str) -> &'v str {
    value[key].as_str().unwrap_or_default()
}

/// Some clients pass JSON inside a string.
pub fn unpacked(value: &Value) -> Value {
    let inner = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    inner.filter(|inner| inner.is_object() || inner.is_array()).unwrap_or_else(|| value.clone())
}

/// Moves `context` to `directory`, and remembers the project that it leaves.
pub fn moved(mut context: Context, directory: &str) -> Context {
    if !directory.is_empty() {
        context.environment.entry("CLAUDE_PROJECT_DIR".into()).or_insert_with(|| context.directory.clone().into());
        context.directory = context.resolve(&context.directory, Path::new(directory));
    }
    context
}

/// The secrets of the working directory and of the session's project. Most clients name that as Claude Code does.
pub fn project_inventory(context: Context) -> Result<Inventory, Error> {
    let project = context.variable("CLAUDE_PROJECT_DIR").map(|project| Path::new(project).to_owned());
    let mut inventory = Inventory::load(context, Injection::None)?;
    project.map_or(Ok(()), |project| inventory.add_project(&project))?;
    hushgate_sources::rules::remember(&inventory);
    Ok(inventory)
}

/// Those, and the secrets of the files that a tool call names or shows.
pub fn inventory(context: Context, tool_input: &Value, shown: &Value) -> Result<Inventory, Error> {
    const LONGEST_PATH: usize = 4096;
    let mut inventory = project_inventory(context)?;
    let revision = inventory.revision();
    inventory.add_named_in_command(text(tool_input, "command"))?;
    let is_path = |path: &&str| path.len() < LONGEST_PATH && !path.contains('\n');
    for (number, path) in json::strings(tool_input).into_iter().filter(is_path).map(Path::new).enumerate() {
        // Past the first few, only a source's name is worth a look at the disk.
        if number < 64 || hushgate_sources::is_source(path) {
            inventory.add_path(path)?;
        }
    }
    json::strings(shown).iter().try_for_each(|output| inventory.add_named_in_output(output.as_bytes()))?;
    if inventory.revision() != revision {
        hushgate_sources::rules::remember(&inventory);
    }
    Ok(inventory)
}
