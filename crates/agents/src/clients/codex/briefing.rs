//! How a shield speaks to Codex's model.

use super::{FILES, trust};
use crate::briefing::{self, Briefing, SECONDS, Wiring};
use crate::hook::reply::shapes;
use crate::install::{InstallError, TomlFile};

pub const BRIEFING: Briefing = Briefing {
    starts: &["SessionStart"],
    results: &["PostToolUse"],
    wire,
    reply: shapes::added_context,
};

fn wire(wiring: &Wiring) -> Result<(), InstallError> {
    let path = wiring.folder.join(FILES.hooks.user);
    let file = briefing::edit(&path, |file| {
        wiring.add_entries(file, |event| wiring.group(event, SECONDS))
    })?;

    let config_path = wiring.folder.join(FILES.server.user);
    let mut config = TomlFile::open(&config_path)?;
    trust::record_briefing(&mut config, &trust::hooks(&path, file.value()))?;
    briefing::save(&config_path, &config.text())
}
