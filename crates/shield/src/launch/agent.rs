//! Finds what an agent needs of the user's home folder in order to work inside the shield.
//!
//! Its history is not among that.

use std::path::{Path, PathBuf};

use hushgate_core::agent_files::{AgentFiles, Paths};
use hushgate_core::path::without_parents;
use hushgate_inventory::Context;
use hushgate_platform::debug;

use crate::sandbox::is_in_a_project;

/// One agent's list of files, and the folder that they are in on this machine.
pub struct AgentHome {
    /// The agent's name, such as `claude`.
    pub name: &'static str,
    /// The agent's folder, such as `~/.claude`.
    pub folder: PathBuf,
    /// The names of its files.
    pub files: &'static AgentFiles,
}

/// The absolute paths of what an agent needs. They need not exist.
#[derive(Default)]
pub(super) struct AgentPaths {
    /// Its folder, which also has its history.
    pub folder: Option<PathBuf>,
    /// The files that it gets copies of, with stand-ins.
    pub settings: Vec<PathBuf>,
    /// The folders of its plugins and skills, and of what hushgate has installed for it.
    pub extensions: Vec<PathBuf>,
    /// The files with its login, which it gets as they are.
    pub login_files: Vec<PathBuf>,
    /// The keys that hold its login.
    pub login_keys: Vec<String>,
}

impl AgentPaths {
    /// Returns the paths of `agent`. A command that is no known agent gets none.
    pub fn of(agent: Option<&AgentHome>, context: &Context) -> Self {
        let Some(AgentHome {
            name,
            folder,
            files,
        }) = agent
        else {
            debug!("the command is no known agent, so it gets no agent's settings or login");
            return Self::default();
        };
        debug!(
            "the command gets an agent's settings and login",
            agent = *name,
            folder = folder
        );

        let mut extensions = resolved(folder, files.home.extensions);
        if let Some(data) = context.data_folder() {
            extensions.push(data.join(name));
            extensions.push(data.join("bin"));
        }
        Self {
            folder: Some(folder.clone()),
            settings: resolved(folder, files.home.settings),
            extensions,
            login_files: resolved(folder, files.login.files),
            login_keys: files.login.keys.iter().map(|&key| key.to_owned()).collect(),
        }
    }
}

/// Returns the name of `agent`, unless the sandbox gets the user's real settings for it.
///
/// It does if the agent's folder is in one of the `projects`.
pub(super) fn with_own_settings(
    agent: Option<&AgentHome>,
    projects: &[PathBuf],
) -> Option<&'static str> {
    let AgentHome { name, folder, .. } = agent?;
    let real = folder.canonicalize().unwrap_or_else(|_| folder.clone());
    let is_shared = is_in_a_project(folder, projects) || is_in_a_project(&real, projects);
    (!is_shared).then_some(name)
}

fn resolved(folder: &Path, names: Paths) -> Vec<PathBuf> {
    let paths = names.iter().map(|name| without_parents(&folder.join(name)));
    paths.collect()
}

#[cfg(test)]
mod tests {
    use hushgate_core::agent_files::{HomeFiles, Login};

    use super::*;
    use crate::scratch::Scratch;

    const FILES: AgentFiles = AgentFiles {
        home: HomeFiles {
            settings: &["settings.json", "../.robot.json"],
            extensions: &["plugins"],
        },
        login: Login {
            files: &["auth.json"],
            keys: &["ROBOT_KEY"],
        },
        ..AgentFiles::NONE
    };

    #[test]
    fn an_agent_gets_its_own_files_and_what_hushgate_installed_for_it() {
        let scratch = Scratch::new();
        let home = scratch.path("home");
        let agent = AgentHome {
            name: "robot",
            folder: home.join(".robot"),
            files: &FILES,
        };

        let paths = AgentPaths::of(Some(&agent), &scratch.context());

        let settings = [".robot/settings.json", ".robot.json"];
        let extensions = [
            ".robot/plugins",
            ".local/share/hushgate/robot",
            ".local/share/hushgate/bin",
        ];
        assert_eq!(paths.settings, settings.map(|name| home.join(name)));
        assert_eq!(paths.extensions, extensions.map(|name| home.join(name)));
        assert_eq!(paths.login_files, [home.join(".robot/auth.json")]);
        assert_eq!(paths.login_keys, ["ROBOT_KEY"]);
    }

    #[test]
    fn another_command_gets_no_login() {
        let paths = AgentPaths::of(None, &Scratch::new().context());

        assert!(paths.login_files.is_empty() && paths.login_keys.is_empty());
    }
}
