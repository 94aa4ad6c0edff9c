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

/// What each agent needs of the user's home folder in order to work inside the shield.
pub mod kit {
    use std::path::PathBuf;

    use hushgate_inventory::Context;

    use crate::Agent;
    use crate::clients::paths_from;

    /// The files and keys that one agent needs. Its history is not among them.
    #[derive(Default)]
    pub struct Kit {
        /// The files of which the agent gets copies, with stand-ins.
        pub settings: Vec<PathBuf>,
        /// The folders of plugins, skills and the like.
        pub extensions: Vec<PathBuf>,
        /// The files with which it logs in to its model.
        pub login_files: Vec<PathBuf>,
        /// The names of the variables and settings with which it does so.
        pub login_keys: Vec<String>,
    }

    impl Kit {
        /// Lists what `agent` needs, which is nothing if it has no folder.
        pub fn of(agent: &dyn Agent, context: &Context) -> Self {
            let Some(folder) = agent.folder(context) else {
                return Self::default();
            };
            let files = agent.files();

            let mut extensions = paths_from(&folder, files.home.extensions);
            if let Some(data) = context.data_folder() {
                extensions.push(data.join(agent.name()));
                extensions.push(data.join("bin"));
            }

            Self {
                settings: paths_from(&folder, files.home.settings),
                extensions,
                login_files: paths_from(&folder, files.login.files),
                login_keys: files.login.keys.iter().map(|&key| key.to_owned()).collect(),
            }
        }
    }
}
