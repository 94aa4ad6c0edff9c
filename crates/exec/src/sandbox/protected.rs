//! The files of a project that run, or decide what runs, without anyone asking for it.

use std::path::{Path, PathBuf};

pub const AGENTS: [&str; 11] = [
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
/// `commondir` would lead git to another config.
pub const IN_GIT: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];

/// With where links among them lead, and the hooks and includes that git's config names.
pub fn paths(root: &Path, directory: &Path) -> Vec<PathBuf> {
    let folders = directory.ancestors().filter(|folder| folder.starts_with(root) && *folder != root).chain([root]);
    let mut paths: Vec<_> = folders
        .flat_map(|folder| AGENTS.into_iter().chain(OTHERS.split(' ')).map(move |name| folder.join(name)))
        .collect();
    let config = std::fs::read_to_string(root.join(".git/config")).unwrap_or_default();
    for (name, value) in config.lines().filter_map(|line| line.split_once('=')) {
        let base = match name.trim().to_ascii_lowercase().as_str() {
            "hookspath" => root.to_owned(),
            "path" => root.join(".git"),
            _ => continue,
        };
        paths.push(hushgate_core::path::without_parents(&base.join(value.trim().trim_matches('"'))));
    }
    let members: Vec<_> =
        paths.iter().filter_map(|path| path.read_dir().ok()).flatten().flatten().map(|entry| entry.path()).collect();
    let targets: Vec<_> =
        paths.iter().chain(&members).filter_map(|path| path.canonicalize().ok().filter(|real| real != path)).collect();
    // A link may lead to a file that does not exist yet.
    let unborn: Vec<_> = paths
        .iter()
        .chain(&members)
        .filter_map(|path| Some(hushgate_core::path::without_parents(&path.with_file_name(path.read_link().ok()?))))
        .collect();
    paths.extend(targets.into_iter().chain(unborn));
    paths
}
