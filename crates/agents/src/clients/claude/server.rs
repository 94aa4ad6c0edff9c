//! Registers hushgate's MCP server in Claude Code's state file, where `claude mcp add` would.
//!
//! That file is the client's own, and can grow past any limit. Masking does not depend on it, so a
//! failure here is only a warning. A project's `.mcp.json` is shared, so it is not used.

use serde_json::json;

use super::FOLDER_VARIABLE;
use crate::install::{InstallError, JsonFile, Plan, Receipt, SERVER_SUMMARY, Setup, as_text};

/// The JSON pointer to a whole document.
const WHOLE_FILE: &str = "";

/// The state file, and the place of hushgate's server in it.
struct StateFile {
    file: JsonFile,
    /// The JSON pointer to the server's entry.
    entry: String,
}

/// Plans to register the server, and notes in `receipt` what has to be made to hold its entry.
pub fn register(setup: &Setup, receipt: &mut Receipt, plan: &mut Plan) {
    if let Err(error) = try_register(setup, receipt, plan) {
        let warning = format!("the MCP server is not registered: {error}");
        plan.warnings.push(warning);
    }
}

/// Plans to remove the server, with what `receipt` says was made for it.
pub fn unregister(setup: &Setup, receipt: Option<&Receipt>, plan: &mut Plan) {
    let created = match receipt {
        Some(receipt) => receipt.created_for_server.as_slice(),
        None => &[],
    };
    if let Err(error) = try_unregister(setup, created, plan) {
        let warning = format!("the MCP server may still be registered: {error}");
        plan.warnings.push(warning);
    }
}

fn try_register(setup: &Setup, receipt: &mut Receipt, plan: &mut Plan) -> Result<(), InstallError> {
    let StateFile { mut file, entry } = StateFile::open(setup)?;
    let before = file.get(WHOLE_FILE).cloned();

    if file.get(&entry).is_none() {
        receipt.created_for_server.clear();
        for pointer in ancestors(&entry) {
            if !file.exists() || file.get(pointer).is_none() {
                receipt.created_for_server.push(pointer.to_owned());
            }
        }
        file.set(&entry, json!({"type": "stdio"}))?;
    }

    // Setting each field keeps an `env` that the user added.
    file.set(&format!("{entry}/command"), as_text(&setup.program)?.into())?;
    file.set(&format!("{entry}/args"), json!(["mcp"]))?;
    if file.get(WHOLE_FILE) != before.as_ref() {
        file.save(plan, vec![SERVER_SUMMARY.to_owned()]);
    }
    Ok(())
}

fn try_unregister(setup: &Setup, created: &[String], plan: &mut Plan) -> Result<(), InstallError> {
    let StateFile { mut file, entry } = StateFile::open(setup)?;
    if file.get(&format!("{entry}/args")) != Some(&json!(["mcp"])) {
        return Ok(());
    }

    file.remove(&entry)?;
    let summary = vec!["remove the MCP server `hushgate`".to_owned()];
    for pointer in created {
        if !file.is_empty_at(pointer) {
            break;
        }
        if pointer == WHOLE_FILE {
            file.delete(plan, summary);
            return Ok(());
        }
        file.remove(pointer)?;
    }
    file.save(plan, summary);
    Ok(())
}

impl StateFile {
    fn open(setup: &Setup) -> Result<Self, InstallError> {
        let folder = setup.context.path_in(FOLDER_VARIABLE, "");
        let path = folder.ok_or(InstallError::NoHome)?.join(".claude.json");

        let scope = match &setup.project {
            Some(root) => format!("/projects/{}", escaped(as_text(root)?)),
            None => String::new(),
        };
        Ok(Self {
            file: JsonFile::open(&path)?,
            entry: format!("{scope}/mcpServers/hushgate"),
        })
    }
}

/// Escapes `key` as one part of a JSON pointer.
fn escaped(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// Iterates over the pointers to all that holds `pointer`, from the innermost to the whole file.
fn ancestors(pointer: &str) -> impl Iterator<Item = &str> {
    pointer.rmatch_indices('/').map(|(at, _)| &pointer[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_projects_root_is_one_part_of_a_pointer() {
        let pointer = format!("/projects/{}/a", escaped("/home/~me"));

        let above: Vec<&str> = ancestors(&pointer).collect();

        assert_eq!(above, ["/projects/~1home~1~0me", "/projects", WHOLE_FILE]);
    }
}
