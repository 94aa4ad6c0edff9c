//! How a shield speaks to OpenCode's model.

use serde_json::Value;

use super::FILES;
use crate::briefing::{self, Briefing, Wiring};
use crate::hook::Reply;
use crate::install::InstallError;

/// The plugin, which calls whichever `hushgate` is on `PATH`.
const PLUGIN_SOURCE: &str = include_str!("../../../opencode-plugin/shield-hook.js");

/// Its path from the config. The folder of plugins is the user's own, and may be read-only.
const PLUGIN: &str = "./shield-hook.js";

pub const BRIEFING: Briefing = Briefing {
    starts: &["start"],
    results: &["result"],
    wire,
    reply: |_, text| Reply::new().with("text", text),
};

fn wire(wiring: &Wiring) -> Result<(), InstallError> {
    let line = format!("PROGRAM = {};", Value::from(wiring.program));
    let plugin = PLUGIN_SOURCE.replace("PROGRAM = \"hushgate\";", &line);
    briefing::save(&wiring.folder.join(PLUGIN), &plugin)?;

    let mut config = wiring.folder.join(FILES.server.user);
    if config.with_extension("jsonc").exists() {
        config.set_extension("jsonc");
    }
    briefing::edit(&config, |file| {
        briefing::put(file, "/plugin", PLUGIN.into())
    })?;
    Ok(())
}
