//! What each agent needs of the user's home folder in order to work inside the shield. Its history is not among that.

use std::path::PathBuf;

use hushgate_inventory::Context;

use crate::Agent;
use crate::clients::paths_from;

#[derive(Default)]
pub struct Kit {
    /// The agent gets copies, with stand-ins.
    pub settings: Vec<PathBuf>,
    pub extensions: Vec<PathBuf>,
    pub login_files: Vec<PathBuf>,
    pub login_keys: Vec<String>,
}

impl Kit {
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
