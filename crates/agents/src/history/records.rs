//! Lists the files in which an agent keeps its past sessions.

use std::io;
use std::path::{Path, PathBuf};

use hushgate_inventory::Context;
use hushgate_platform::log::debug;

use super::database;
use crate::Agent;

/// Where one agent keeps its past sessions. Its settings and its login are no part of that.
#[derive(Default)]
pub struct History {
    /// The files and folders that hold the sessions.
    pub roots: Vec<PathBuf>,
    /// For each running session, a text that the paths of its files have in them.
    pub open_sessions: Vec<String>,
    /// Whether the client remembers positions in its files, so that these must keep their length.
    pub has_offsets: bool,
}

/// One file of an agent's history.
#[derive(Clone)]
pub struct Record {
    /// The agent whose file it is.
    pub agent: &'static dyn Agent,
    /// Where the file is. The path has no links in it.
    pub path: PathBuf,
    /// The file's size in bytes.
    pub size: u64,
    /// Whether the file must keep its length.
    pub(super) has_offsets: bool,
    /// Whether the client keeps the file for itself, and sends none of it to a model.
    #[doc(hidden)]
    pub is_unsent: bool,
}

impl History {
    /// Makes the history whose roots are all that the glob `patterns` match in `folder`.
    pub(crate) fn within(folder: Option<PathBuf>, patterns: &[&str]) -> Self {
        let mut history = Self::default();
        let Some(folder) = folder else {
            return history;
        };

        let escaped = glob::Pattern::escape(&folder.to_string_lossy());
        for pattern in patterns {
            let Ok(matches) = glob::glob(&format!("{escaped}/{pattern}")) else {
                debug!("cannot search a folder for a history", path = folder);
                continue;
            };
            for found in matches {
                match found {
                    Ok(path) => history.roots.push(path),
                    Err(error) => log_unreadable(error.path(), error.error()),
                }
            }
        }
        history
    }

    /// Lists the roots with their links resolved, and leaves out those that lead nowhere.
    pub(super) fn resolved_roots(&self) -> Vec<PathBuf> {
        let mut resolved = Vec::new();
        for root in &self.roots {
            match root.canonicalize() {
                Ok(path) => resolved.push(path),
                Err(error) => log_unreadable(root, &error),
            }
        }
        resolved
    }
}

/// Lists every file of `agent`'s history, and then the folders that could not be listed.
///
/// Links inside the history are not followed.
pub fn records(
    agent: &'static dyn Agent,
    context: &Context,
) -> (Vec<Record>, Vec<(PathBuf, io::Error)>) {
    let history = agent.history(context);
    let mut pending = history.resolved_roots();
    let unsent = History::within(agent.folder(context), agent.unsent_history()).resolved_roots();
    let mut records = Vec::new();
    let mut failures = Vec::new();

    while let Some(path) = pending.pop() {
        let metadata = match path.symlink_metadata() {
            Ok(metadata) => metadata,
            Err(error) => {
                log_unreadable(&path, &error);
                continue;
            }
        };

        if metadata.is_dir() {
            match entries_of(&path) {
                Ok(entries) => pending.extend(entries),
                Err(error) => failures.push((path, error)),
            }
        } else if metadata.is_file() && database::is_companion(&path) {
            debug!("left a database's side file to the database", path = path);
        } else if metadata.is_file() {
            records.push(Record {
                agent,
                is_unsent: unsent.iter().any(|root| path.starts_with(root)),
                path,
                size: metadata.len(),
                has_offsets: history.has_offsets,
            });
        } else if path.is_dir() {
            let error = io::Error::other("a link to a folder, which is not followed");
            failures.push((path, error));
        } else {
            debug!("skipped a link or a special file in a history", path = path);
        }
    }

    debug!(
        "listed a history",
        agent = agent.name(),
        files = records.len()
    );
    (records, failures)
}

/// Lists the paths of all that is in `folder`.
fn entries_of(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()? {
        match entry {
            Ok(entry) => paths.push(entry.path()),
            Err(error) => log_unreadable(folder, &error),
        }
    }
    Ok(paths)
}

fn log_unreadable(path: &Path, error: &io::Error) {
    debug!("skipped a part of a history", path = path, cause = error);
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::clients::codex::Codex;
    use crate::testing::Project;

    #[test]
    fn a_folders_own_name_is_no_pattern() {
        let project = Project::new();
        let wanted = project.write("[a] b/one.db", "");
        project.write("[a] b/other.txt", "");
        project.write("a b/two.db", "");

        let folder = wanted.parent().map(Path::to_owned);
        let history = History::within(folder, &["*.db", "absent"]);

        assert_eq!(history.roots, [wanted]);
    }

    #[test]
    fn links_side_files_and_logins_are_no_records() {
        let project = Project::new();
        let folder = project.context.home().unwrap().join(".codex/sessions");
        for name in ["a.db", "a.db-wal", "deep/lone-wal", "../auth.json"] {
            project.write(&format!("../home/.codex/sessions/{name}"), "");
        }
        symlink(&project.context.directory, folder.join("to-folder")).unwrap();
        symlink(project.write("file", ""), folder.join("to-file")).unwrap();

        let (mut found, failures) = records(&Codex, &project.context);

        found.sort_by_key(|record| record.path.clone());
        let paths: Vec<&Path> = found.iter().map(|record| record.path.as_path()).collect();
        assert_eq!(paths, [folder.join("a.db"), folder.join("deep/lone-wal")]);
        assert!(found.iter().all(|record| record.has_offsets));
        assert_eq!(failures.len(), 1);
        assert_eq!(failures[0].0, folder.join("to-folder"));
    }
}
