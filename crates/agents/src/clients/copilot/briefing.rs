//! How a shield speaks to Copilot CLI's model.

use serde_json::json;

use crate::briefing::{self, Briefing, SECONDS, Wiring};
use crate::hook::Reply;
use crate::install::InstallError;

pub const BRIEFING: Briefing = Briefing {
    starts: &["sessionStart"],
    results: &["postToolUse", "postToolUseFailure"],
    wire,
    reply: |_, text| Reply::new().with("additionalContext", text),
};

fn wire(wiring: &Wiring) -> Result<(), InstallError> {
    // The folder of hooks is the user's own, and may be read-only in the sandbox.
    briefing::edit(&wiring.folder.join("settings.json"), |file| {
        wiring.add_entries(file, |event| {
            let command = wiring.command(event);
            json!({"type": "command", "bash": command, "timeoutSec": SECONDS})
        })
    })?;
    Ok(())
}
