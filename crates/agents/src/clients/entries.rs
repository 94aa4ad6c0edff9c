//! What `init` writes for a client that keeps its hooks and its MCP servers in two files.

use serde_json::Value;

use crate::Agent;
use crate::install::entries::{Entries, Entry};
use crate::install::{InstallError, Setup};

/// Returns `hooks`, and the entry that registers the MCP server with the fields of `server`.
///
/// A managed set-up gets only the hooks, because these clients have no managed place for a server.
pub fn hooks_and_server(
    agent: &dyn Agent,
    setup: &Setup,
    hooks: Entries,
    server: Value,
) -> Result<Vec<Entries>, InstallError> {
    if setup.managed.is_some() {
        return Ok(vec![hooks]);
    }

    let server = Entries {
        path: setup.choose(agent, &agent.files().server)?,
        server: Some(Entry::new("/mcpServers/hushgate", server)),
        may_have_comments: hooks.may_have_comments,
        ..Entries::default()
    };
    Ok(vec![hooks, server])
}
