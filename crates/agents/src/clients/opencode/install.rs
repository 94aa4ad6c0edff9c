//! Gives OpenCode the plugin and the MCP server, and takes them away again.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{FILES, NAME, OpenCode, PLUGIN};
use crate::install::entries::{self, Entries, Entry};
use crate::install::{InstallError, Plan, Setup, as_text};

/// The plugin, which calls whichever `hushgate` is on `PATH`.
const PLUGIN_SOURCE: &str = include_str!("../../../opencode-plugin/hushgate.js");

/// The extension of the config where the user wants comments in it.
const WITH_COMMENTS: &str = "jsonc";

/// Plans the changes of `init`.
pub fn install(setup: &Setup) -> Result<Plan, InstallError> {
    let program = as_text(&setup.program)?;

    let mut config = setup.choose(&OpenCode, &FILES.server)?;
    if config.with_extension(WITH_COMMENTS).exists() {
        config.set_extension(WITH_COMMENTS);
    }
    let mut plan = entries::install(NAME, setup, &[config_entries(setup, config)?])?;

    let path = setup.choose(&OpenCode, &FILES.hooks)?;
    let summary = format!("a plugin that runs {program}");
    plan.write_reviewed(&path, &plugin_that_runs(program), &summary)?;
    Ok(plan)
}

/// Plans the changes of `uninstall`, to the config under either of its names.
pub fn uninstall(setup: &Setup) -> Result<Plan, InstallError> {
    let plain = setup.choose(&OpenCode, &FILES.server)?;
    let with_comments = plain.with_extension(WITH_COMMENTS);
    let either = [
        config_entries(setup, plain)?,
        config_entries(setup, with_comments)?,
    ];

    let mut plan = entries::uninstall(NAME, setup, &either)?;
    plan.remove_own_file(&setup.choose(&OpenCode, &FILES.hooks)?)?;
    Ok(plan)
}

/// Returns what hushgate has in the config at `path`.
fn config_entries(setup: &Setup, path: PathBuf) -> Result<Entries, InstallError> {
    let server = json!({"type": "local", "command": [as_text(&setup.program)?, "mcp"]});
    let mut entries = Entries {
        path,
        server: Some(Entry::new("/mcp/hushgate", server)),
        may_have_comments: true,
        ..Entries::default()
    };

    // The managed folder is not searched for plugins.
    if setup.managed.is_some() {
        let plugin = format!("./{PLUGIN}");
        entries.hooks.push(Entry::new("/plugin", plugin));
    }
    Ok(entries)
}

fn plugin_that_runs(program: &str) -> String {
    let line = format!("PROGRAM = {};", Value::from(program));
    PLUGIN_SOURCE.replace("PROGRAM = \"hushgate\";", &line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plugin_has_the_programs_path_as_a_string_of_its_language() {
        let plugin = plugin_that_runs("/a \"b\"/hushgate");

        assert!(plugin.contains(r#"const PROGRAM = "/a \"b\"/hushgate";"#));
    }
}
