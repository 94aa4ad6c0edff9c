//! The files of a project that run, or decide what runs, without anyone asking for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, git};

/// The agents' files, for a caller of [`super::run`], which names none.
pub const RELEASED_AGENT_FILES: [&str; 11] = [
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".opencode",
    ".github/hooks",
    ".github/copilot",
    ".mcp.json",
    "opencode.json",
    "opencode.jsonc",
    "hushgate.toml",
];
/// These count only from the project's root down to the working directory, because templates bring their own.
const OTHERS: &str = ".vscode .idea .zed .direnv .husky .githooks .pre-commit-config.yaml lefthook.yml .lefthook.yml lefthook-local.yml .git/hooks";
/// `commondir` would lead git to another config, and `gitdir` to another working tree.
pub const IN_GIT: [&str; 5] = ["hooks", "config", "config.worktree", "commondir", "gitdir"];

/// With where links among them lead, and the hooks and includes that git's config names.
pub fn paths(
    context: &Context,
    root: &Path,
    directory: &Path,
    agent_files: &[&str],
) -> Vec<PathBuf> {
    let folders = directory
        .ancestors()
        .filter(|folder| folder.starts_with(root) && *folder != root)
        .chain([root]);
    let mut paths: Vec<_> = folders
        .flat_map(|folder| {
            agent_files
                .iter()
                .copied()
                .chain(OTHERS.split(' '))
                .map(move |name| folder.join(name))
        })
        .collect();
    paths.extend(named_in_config(root));
    let repositories = BTreeSet::from([
        root,
        if directory.starts_with(root) {
            directory
        } else {
            root
        },
    ]);
    for folder in repositories {
        let configured = git::configured_paths(context, folder);
        // A folder of hooks above the project holds none of its files.
        paths.extend(
            configured
                .into_iter()
                .filter(|path| !root.starts_with(path)),
        );
    }
    let members: Vec<_> = paths
        .iter()
        .filter_map(|path| path.read_dir().ok())
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    let targets: Vec<_> = paths
        .iter()
        .chain(&members)
        .filter_map(|path| path.canonicalize().ok().filter(|real| real != path))
        .collect();
    // A link may lead to a file that does not exist yet.
    let unborn: Vec<_> = paths
        .iter()
        .chain(&members)
        .filter_map(|path| {
            Some(hushgate_core::path::without_parents(
                &path.with_file_name(path.read_link().ok()?),
            ))
        })
        .collect();
    paths.extend(targets.into_iter().chain(unborn));
    paths
}

/// Reads the hooks and includes from the project's own config, for where git is missing or will not answer.
fn named_in_config(root: &Path) -> Vec<PathBuf> {
    let config = std::fs::read_to_string(root.join(".git/config")).unwrap_or_default();
    let mut paths = Vec::new();
    for (name, value) in config.lines().filter_map(|line| line.split_once('=')) {
        let base = match name.trim().to_ascii_lowercase().as_str() {
            "hookspath" => root.to_owned(),
            "path" => root.join(".git"),
            _ => continue,
        };
        paths.push(hushgate_core::path::without_parents(
            &base.join(value.trim().trim_matches('"')),
        ));
    }
    paths
}
