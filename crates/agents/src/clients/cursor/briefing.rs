//! How a shield speaks to Cursor's model.

use serde_json::json;

use super::FILES;
use crate::briefing::{self, Briefing, SECONDS, Wiring};
use crate::hook::Reply;
use crate::install::InstallError;

pub const BRIEFING: Briefing = Briefing {
    starts: &["sessionStart"],
    results: &["postToolUse"],
    wire,
    reply: |_, text| Reply::new().with("additional_context", text),
};

fn wire(wiring: &Wiring) -> Result<(), InstallError> {
    briefing::edit(&wiring.folder.join(FILES.hooks.user), |file| {
        if file.get("/version").is_none() {
            file.set("/version", json!(1))?;
        }
        wiring.add_entries(
            file,
            |event| json!({"command": wiring.command(event), "timeout": SECONDS}),
        )
    })?;
    Ok(())
}
