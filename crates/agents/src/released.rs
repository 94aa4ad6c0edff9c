//! Names that an earlier release exported, kept so that its callers still compile.
//!
//! Nothing in this workspace uses them.

use crate::Agent;
use crate::clients::{claude, codex, copilot, cursor, gemini, opencode};

/// The first six agents that hushgate knew.
///
/// Its length is part of its type, so it cannot grow. `agents()` lists them all.
pub const AGENTS: [&dyn Agent; 6] = [
    &claude::Claude,
    &codex::Codex,
    &cursor::Cursor,
    &gemini::Gemini,
    &copilot::Copilot,
    &opencode::OpenCode,
];
