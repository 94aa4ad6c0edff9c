//! The coding agents that hushgate knows, with one module for each.
//!
//! To add an agent, write a module that implements [`Agent`], and name it in [`ALL`]. `gemini` is
//! the shortest example. Each module has at least these four parts:
//!
//! - `hooks` turns the client's payloads into events, and the outcome into the client's replies.
//! - `install` says what `init` puts into the client's settings.
//! - `checkup` tells `doctor` what can switch the hooks off, and how to try them.
//! - `briefing` says how a shield speaks to the client's model.

pub mod claude;
pub(crate) mod codex;
pub(crate) mod copilot;
pub(crate) mod cursor;
pub(crate) mod gemini;
pub(crate) mod opencode;

mod agent;
mod entries;
mod saved_markers;

use std::path::{Path, PathBuf};

use hushgate_core::agent_files::Paths;
use hushgate_core::path::without_parents;
use hushgate_inventory::config::PROJECT_FILE;

pub use self::agent::Agent;

/// Every agent, in the order in which commands go through them.
const ALL: &[&dyn Agent] = &[
    &claude::Claude,
    &codex::Codex,
    &cursor::Cursor,
    &gemini::Gemini,
    &copilot::Copilot,
    &opencode::OpenCode,
];

/// Iterates over every agent that hushgate knows.
#[doc(hidden)]
pub fn agents() -> impl Iterator<Item = &'static dyn Agent> {
    ALL.iter().copied()
}

/// Returns the agent that `--agent` and `hook` call `name`.
pub fn agent(name: &str) -> Option<&'static dyn Agent> {
    agents().find(|agent| agent.name() == name)
}

/// Returns the agent that `init` sets up on a machine where it finds none.
#[doc(hidden)]
pub fn usual_agent() -> &'static dyn Agent {
    ALL[0]
}

/// Lists every file and folder that decides what any agent runs or what hushgate permits.
///
/// The paths start from a project's root. Instructions such as `AGENTS.md` are only text for the
/// model, and are not among them.
#[doc(hidden)]
pub fn project_files() -> Vec<&'static str> {
    let mut names = vec![PROJECT_FILE];
    for agent in agents() {
        names.extend(agent.files().project_config);
    }
    names.sort_unstable();
    names.dedup();
    names
}

/// Joins each of `names` to `folder`, and resolves each `..` in the result.
pub(crate) fn paths_from(folder: &Path, names: Paths) -> Vec<PathBuf> {
    names
        .iter()
        .map(|name| without_parents(&folder.join(name)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_project_files_cover_all_that_init_writes_and_the_guard_watches() {
        let listed = project_files();

        for agent in agents() {
            let files = agent.files();
            let mut names = vec![files.hooks.project, files.server.project];
            names.extend(files.hook_settings.project);
            names.retain(|name| !name.is_empty());

            for name in names {
                let is_covered = listed
                    .iter()
                    .any(|above| Path::new(name).starts_with(above));
                assert!(is_covered, "{name}");
            }
        }
    }

    #[test]
    fn each_name_finds_its_own_agent_and_no_other() {
        for listed in agents() {
            assert_eq!(agent(listed.name()).map(Agent::title), Some(listed.title()));
        }
        assert!(agent("").is_none());
        assert!(agent("Claude").is_none());
    }

    #[test]
    fn a_name_may_lead_out_of_the_agents_folder() {
        let paths = paths_from(Path::new("/home/me/.agent"), &["a.json", "../b.json"]);

        assert_eq!(paths[0], Path::new("/home/me/.agent/a.json"));
        assert_eq!(paths[1], Path::new("/home/me/b.json"));
    }
}
