//! How a shield speaks to Gemini CLI's model.

use super::FILES;
use crate::briefing::{self, Briefing, SECONDS, Wiring};
use crate::hook::reply::shapes;
use crate::install::InstallError;

pub const BRIEFING: Briefing = Briefing {
    starts: &["SessionStart"],
    results: &["AfterTool"],
    wire,
    reply: shapes::added_context,
};

fn wire(wiring: &Wiring) -> Result<(), InstallError> {
    let milliseconds = 1000 * SECONDS;
    briefing::edit(&wiring.folder.join(FILES.hooks.user), |file| {
        wiring.add_entries(file, |event| wiring.group(event, milliseconds))
    })?;
    Ok(())
}
