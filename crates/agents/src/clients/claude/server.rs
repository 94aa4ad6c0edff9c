//! Registers hushgate's MCP server in Claude Code's state file, where `claude mcp add` would.

use std::path::PathBuf;

use serde_json::json;

use crate::install::{InstallError, JsonFile, Plan, Receipt, SERVER_SUMMARY, Setup, as_text};

/// The file is the client's own and can grow past any limit. Masking does not depend on it, so a failure is a warning.
pub fn register(setup: &Setup, receipt: &mut Receipt, plan: &mut Plan) {
    let mut attempt = || {
        let (mut state, entry) = open(setup)?;
        let before = state.get("").cloned();
        if state.get(&entry).is_none() {
            let exists = |pointer: &str| state.exists() && state.get(pointer).is_some();
            receipt.created_for_server = ancestors(&entry)
                .filter(|pointer| !exists(pointer))
                .map(str::to_owned)
                .collect();
            state.set(&entry, json!({"type": "stdio"}))?;
        }
        // Field by field, which keeps an `env` that the user added.
        state.set(&format!("{entry}/command"), as_text(&setup.program)?.into())?;
        state.set(&format!("{entry}/args"), json!(["mcp"]))?;
        if state.get("") != before.as_ref() {
            state.save(plan, vec![SERVER_SUMMARY.to_owned()]);
        }
        Ok::<_, InstallError>(())
    };
    if let Err(error) = attempt() {
        plan.warnings
            .push(format!("the MCP server is not registered: {error}"));
    }
}

pub fn unregister(setup: &Setup, receipt: Option<&Receipt>, plan: &mut Plan) {
    let mut attempt = || {
        let (mut state, entry) = open(setup)?;
        if state.get(&format!("{entry}/args")) != Some(&json!(["mcp"])) {
            return Ok(());
        }
        state.remove(&entry)?;
        let summary = vec!["remove the MCP server `hushgate`".to_owned()];
        for pointer in receipt
            .iter()
            .flat_map(|receipt| &receipt.created_for_server)
        {
            match (state.is_empty_at(pointer), pointer.as_str()) {
                (true, "") => {
                    state.delete(plan, summary);
                    return Ok(());
                }
                (true, _) => state.remove(pointer)?,
                (false, _) => break,
            }
        }
        state.save(plan, summary);
        Ok::<_, InstallError>(())
    };
    if let Err(error) = attempt() {
        plan.warnings
            .push(format!("the MCP server may still be registered: {error}"));
    }
}

/// The file, and the pointer to the server's entry. A project's `.mcp.json` is shared, so it is not used.
fn open(setup: &Setup) -> Result<(JsonFile, String), InstallError> {
    let folder: PathBuf = setup
        .context
        .path_in("CLAUDE_CONFIG_DIR", "")
        .ok_or(InstallError::NoHome)?;
    let project = setup.project.as_deref().map(as_text).transpose()?;
    let scope =
        project.map(|root| format!("/projects/{}", root.replace('~', "~0").replace('/', "~1")));
    Ok((
        JsonFile::open(&folder.join(".claude.json"))?,
        format!("{}/mcpServers/hushgate", scope.unwrap_or_default()),
    ))
}

/// Innermost first, down to the whole document.
fn ancestors(pointer: &str) -> impl Iterator<Item = &str> {
    pointer.rmatch_indices('/').map(|(at, _)| &pointer[..at])
}
