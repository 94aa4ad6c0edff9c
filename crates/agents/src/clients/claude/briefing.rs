//! How a shield speaks to Claude Code's model.

use serde_json::json;

use super::{FILES, NAME};
use crate::briefing::{self, Briefing, COMMAND, SECONDS, Wiring};
use crate::hook::reply::shapes;
use crate::install::InstallError;

pub const BRIEFING: Briefing = Briefing {
    starts: &["SessionStart", "SubagentStart"],
    results: &["PostToolUse", "PostToolUseFailure"],
    wire,
    reply: shapes::added_context,
};

fn wire(wiring: &Wiring) -> Result<(), InstallError> {
    briefing::edit(&wiring.folder.join(FILES.hooks.user), |file| {
        wiring.add_entries(file, |event| {
            // With `args`, no shell is started, and so no shell prefix either.
            let hook = json!({
                "type": "command",
                "command": wiring.program,
                "args": [COMMAND, NAME, event],
                "timeout": SECONDS,
            });
            json!({"hooks": [hook]})
        })
    })?;
    Ok(())
}
