//! Which paths the sandbox may not change.
//!
//! Security property: the agent cannot change what git, an agent or hushgate will run or obey outside.

use std::path::{Path, PathBuf};

use hushgate_sources::disguise::Shared;

use super::super::protected::{self, IN_GIT};

/// Their names make the files in them sources.
const CREDENTIAL_FOLDERS: [&str; 5] = [".aws", ".docker", ".kube", ".cargo", "gh"];
/// In `.git`, the folders in which a name means nothing to git but a branch, or an object.
const GIT_DATA: [&str; 4] = ["objects", "refs", "logs", "lfs"];

/// All in small letters, for file systems that ignore case.
pub struct Rules {
    root: PathBuf,
    protected: Vec<PathBuf>,
    /// Sources that are known by their path.
    listed: Vec<PathBuf>,
}

fn folded(path: &Path) -> PathBuf {
    path.as_os_str().to_ascii_lowercase().into()
}

/// Whether some names are free below `path` that are protected elsewhere.
pub fn is_unchecked(path: &Path) -> bool {
    folded(path).iter().any(|part| part == ".git" || part == "node_modules" || part == "site-packages")
}

/// What follows `.git`, unless that is only data.
fn in_git(path: &Path) -> Option<Vec<&str>> {
    let mut parts = path.iter().map(|part| part.to_str().unwrap_or_default()).skip_while(|part| *part != ".git");
    let rest: Vec<_> = parts.next().map(|_| parts.collect())?;
    (rest.len() < 2 || !GIT_DATA.contains(&rest[0]) || rest.contains(&".git")).then_some(rest)
}

impl Rules {
    pub fn new(root: &Path, directory: &Path, disguise: &Shared) -> Self {
        let listed = disguise.lock().listed().filter(|path| path.starts_with(root)).map(|path| folded(path)).collect();
        Self {
            root: folded(root),
            protected: protected::paths(root, directory).iter().map(|path| folded(path)).collect(),
            listed,
        }
    }

    pub fn is_protected(&self, path: &Path) -> bool {
        let is_in_git = path.iter().any(|part| part == ".git");
        // With a HEAD, any folder can pass for a repository, with a config of its own.
        let makes_repository = path.ends_with("HEAD") && !is_in_git;
        let path = folded(path);
        let runs_with_git = in_git(&path)
            .is_some_and(|rest| rest.is_empty() || rest.iter().any(|part| *part == ".git" || IN_GIT.contains(part)));
        let is_an_agents = |above: &Path| protected::AGENTS.iter().any(|name| above.ends_with(name));
        let steers_an_agent =
            !is_unchecked(&path) && path.ancestors().take_while(|above| *above != self.root).any(is_an_agents);
        makes_repository
            || runs_with_git
            || steers_an_agent
            || self.protected.iter().any(|protected| path.starts_with(protected))
    }

    /// Whether a folder or a link at `path` decides what a protected file or a source is.
    pub fn is_on_the_way(&self, path: &Path) -> bool {
        let path = folded(path);
        let is_above = |known: &PathBuf| known.starts_with(&path) && *known != path;
        in_git(&path).is_some()
            || self.protected.iter().chain(&self.listed).any(is_above)
            || CREDENTIAL_FOLDERS.iter().any(|name| path.ends_with(name))
    }
}

/// An editor's working copy of a source, which holds values in a form of its own.
pub fn is_swap_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let original = [".swp", ".swo", ".un~", ".kate-swp", "#"].iter().find_map(|end| name.strip_suffix(end));
    original.is_some_and(|name| {
        hushgate_sources::is_source(name.trim_start_matches('#').as_ref())
            || hushgate_sources::is_source(name.get(1..).unwrap_or_default().as_ref())
    })
}

/// A git config's lines with their sections, but for those that say which branch tracks which.
fn without_tracking(config: &str) -> Vec<(&str, &str)> {
    let is_name = |name: &str, signs: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
    };
    let (mut section, mut rest) = ("", Vec::new());
    for line in config.lines() {
        section = if line.trim_start().starts_with('[') { line } else { section };
        let branch = section.strip_prefix("[branch \"").and_then(|name| name.strip_suffix("\"]"));
        let is_tracking = line == section
            || line.strip_prefix("\tremote = ").is_some_and(|remote| is_name(remote, "_-"))
            || line.strip_prefix("\tmerge = refs/").is_some_and(|name| is_name(name, "_-./+@"));
        rest.extend((!(is_tracking && branch.is_some_and(|name| is_name(name, "_-./+@")))).then_some((section, line)));
    }
    rest
}

/// As `git push -u` and `git switch` make it.
pub fn only_changes_tracking(old: &[u8], new: &[u8]) -> bool {
    let texts = str::from_utf8(old)
        .ok()
        .zip(str::from_utf8(new).ok())
        .filter(|(old, _)| !old.lines().any(|line| line.ends_with('\\')));
    texts.is_some_and(|(old, new)| without_tracking(old) == without_tracking(new))
}

#[test]
fn what_git_runs_is_protected_and_its_data_is_not() {
    let rules = Rules { root: "/p".into(), protected: vec!["/p/.idea".into()], listed: Vec::new() };
    let is_protected = |path: &str| rules.is_protected(&Path::new("/p").join(path));
    for path in ".git .git/config .git/hooks/x .GIT/Config a/.git .git/commondir .git/modules/m/config .git/objects/a/.git HEAD .Idea/a a/.claude/b".split(' ') {
        assert!(is_protected(path), "{path}");
    }
    for path in ".git/HEAD .git/index .git/refs/heads/config .git/logs/refs/heads/hooks/x config hooks .claudette a/.idea node_modules/a/.claude head".split(' ') {
        assert!(!is_protected(path), "{path}");
    }
}
