//! Finds the files of a project that run, or decide what runs, without anyone asking for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_core::path::without_parents;
use hushgate_inventory::{Context, git};
use hushgate_platform::debug;

/// The files that editors and git's helpers obey.
///
/// They count only from the project's root down to the working directory, because templates bring
/// their own.
const TOOL_FILES: &[&str] = &[
    ".vscode",
    ".idea",
    ".zed",
    ".direnv",
    ".husky",
    ".githooks",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    ".lefthook.yml",
    "lefthook-local.yml",
    ".git/hooks",
];

/// The names in git's folder that decide what git runs.
///
/// `commondir` would lead git to another config, and `gitdir` to another working tree.
pub const IN_GIT: [&str; 5] = ["hooks", "config", "config.worktree", "commondir", "gitdir"];

/// Returns the paths that a sandbox which starts in `directory` may not change for `root`.
///
/// Those are the `agent_files`, the files of other tools, the hooks and includes that git's config
/// names, and wherever links among all of these lead. They need not exist.
pub fn paths(
    context: &Context,
    root: &Path,
    directory: &Path,
    agent_files: &[&str],
) -> Vec<PathBuf> {
    let mut paths = known_by_name(root, directory, agent_files);
    paths.extend(named_in_own_config(root));
    paths.extend(named_by_git(context, root, directory));
    paths.extend(link_targets(&paths));

    debug!("protected paths from changes", root = root, paths = paths);
    paths
}

/// Returns the agents' and the tools' files in each folder from `directory` up to `root`.
fn known_by_name(root: &Path, directory: &Path, agent_files: &[&str]) -> Vec<PathBuf> {
    let below_root = directory
        .ancestors()
        .filter(|folder| folder.starts_with(root) && *folder != root);

    let mut paths = Vec::new();
    for folder in below_root.chain([root]) {
        for name in agent_files.iter().chain(TOOL_FILES) {
            paths.push(folder.join(name));
        }
    }
    paths
}

/// Reads the hooks and includes from the project's own config, in case git is missing or silent.
fn named_in_own_config(root: &Path) -> Vec<PathBuf> {
    let config = std::fs::read_to_string(root.join(".git/config")).unwrap_or_default();

    let mut paths = Vec::new();
    for (name, value) in config.lines().filter_map(|line| line.split_once('=')) {
        let base = match name.trim().to_ascii_lowercase().as_str() {
            "hookspath" => root.to_owned(),
            "path" => root.join(".git"),
            _ => continue,
        };
        paths.push(without_parents(&base.join(value.trim().trim_matches('"'))));
    }
    paths
}

/// Asks git for the hooks and includes of the repositories of `root` and `directory`.
fn named_by_git(context: &Context, root: &Path, directory: &Path) -> Vec<PathBuf> {
    let mut folders = BTreeSet::from([root]);
    if directory.starts_with(root) {
        folders.insert(directory);
    }

    let mut paths = Vec::new();
    for folder in folders {
        paths.extend(git::configured_paths(context, folder));
    }
    // A folder of hooks above the project holds none of its files.
    paths.retain(|path| !root.starts_with(path));
    paths
}

/// Returns where the links among `paths`, and among the entries of those that are folders, lead.
fn link_targets(paths: &[PathBuf]) -> Vec<PathBuf> {
    let mut candidates = paths.to_vec();
    for entries in paths.iter().filter_map(|path| path.read_dir().ok()) {
        candidates.extend(entries.flatten().map(|entry| entry.path()));
    }

    let mut targets = Vec::new();
    for path in &candidates {
        if let Ok(real) = path.canonicalize()
            && real != *path
        {
            targets.push(real);
        }
    }
    // A link may lead to a file that does not exist yet.
    for path in &candidates {
        if let Ok(target) = path.read_link() {
            targets.push(without_parents(&path.with_file_name(target)));
        }
    }
    targets
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    fn protected_from(scratch: &Scratch, directory: &str) -> Vec<PathBuf> {
        let root = scratch.path("project");
        paths(
            &scratch.context(),
            &root,
            &scratch.path(directory),
            &[".claude"],
        )
    }

    #[test]
    fn names_count_from_the_root_down_to_the_working_directory() {
        let scratch = Scratch::new();

        let found = protected_from(&scratch, "project/a/b");

        for name in ["project/.claude", "project/a/.vscode", "project/a/b/.husky"] {
            assert!(found.contains(&scratch.path(name)), "{name}");
        }
        for name in [".vscode", "project/other/.vscode"] {
            assert!(!found.contains(&scratch.path(name)), "{name}");
        }
    }

    #[test]
    fn hooks_and_includes_are_found_without_an_answer_from_git() {
        let scratch = Scratch::new();
        let config = "[core]\n\thooksPath = \"tools/hooks\"\n[include]\n\tpath = ../shared.cfg\n";
        scratch.write("project/.git/config", config);

        let found = protected_from(&scratch, "project");

        assert!(found.contains(&scratch.path("project/tools/hooks")));
        assert!(found.contains(&scratch.path("project/shared.cfg")));
    }

    #[test]
    fn the_target_of_a_linked_hook_is_protected_even_before_it_exists() {
        let scratch = Scratch::new();
        scratch.write("project/scripts/check", "");
        scratch.link("project/.husky/pre-commit", "../scripts/check");
        scratch.link("project/.husky/pre-push", "../scripts/later");

        let found = protected_from(&scratch, "project");

        assert!(found.contains(&scratch.path("project/scripts/check")));
        assert!(found.contains(&scratch.path("project/scripts/later")));
    }
}
