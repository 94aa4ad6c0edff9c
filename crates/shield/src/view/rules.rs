//! Which paths the sandbox may not change.
//!
//! Security property: the agent cannot change what git, an agent or hushgate will run or obey outside.

use std::path::{Path, PathBuf};

use hushgate_inventory::git;

use crate::sandbox::protected::{self, IN_GIT};
use crate::stand_ins::StandIns;

/// Their names make the files in them sources.
const CREDENTIAL_FOLDERS: [&str; 5] = [".aws", ".docker", ".kube", ".cargo", "gh"];
/// In git's folder, those in which a name means nothing to git but a branch, or an object.
const GIT_DATA: [&str; 4] = ["objects", "refs", "logs", "lfs"];
/// They would have git read another repository's objects.
const ALTERNATES: [&str; 2] = ["objects/info/alternates", "objects/info/http-alternates"];

/// All in small letters, for file systems that ignore case.
#[derive(Default)]
pub struct Rules {
    root: PathBuf,
    protected: Vec<PathBuf>,
    /// The names that steer an agent, at any depth.
    agent_files: Vec<PathBuf>,
    git: git::Layout,
    /// Sources that are known by their path.
    listed: Vec<PathBuf>,
}

fn folded(path: &Path) -> PathBuf {
    path.as_os_str().to_ascii_lowercase().into()
}

fn all_folded<'p>(paths: impl IntoIterator<Item = &'p PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().map(|path| folded(path)).collect()
}

/// Whether `path` is, or is in, the config or the hooks of a folder that is shaped like a repository.
fn runs_with_a_bare_repository(path: &Path) -> bool {
    let is_named_so = |above: &&Path| IN_GIT.iter().any(|name| folded(above).ends_with(name));
    path.ancestors()
        .filter(is_named_so)
        .any(|above| above.with_file_name("HEAD").exists())
}

impl Rules {
    /// Works out the rules for the folder at `root`, in a sandbox that starts in `directory`.
    pub fn new(root: &Path, directory: &Path, agent_files: &[&str], disguise: &StandIns) -> Self {
        let layout = disguise.git_layout();
        let mut protected = protected::paths(disguise.context(), root, directory, agent_files);
        protected.extend(layout.folders.iter().map(|folder| folder.join("hooks")));
        Self {
            root: folded(root),
            protected: all_folded(&protected),
            agent_files: agent_files
                .iter()
                .map(|name| folded(name.as_ref()))
                .collect(),
            git: git::Layout {
                folders: all_folded(&layout.folders),
                working_trees: all_folded(&layout.working_trees),
            },
            listed: all_folded(disguise.listed().filter(|path| path.starts_with(root))),
        }
    }

    /// Whether `path` is one of git's folders, or is in one.
    pub fn is_in_git(&self, path: &Path) -> bool {
        self.git.below_folder(&folded(path)).is_some()
    }

    /// Whether `path` is the config of a repository.
    pub fn is_gits_config(&self, path: &Path) -> bool {
        self.git.below_folder(&folded(path)) == Some(Path::new("config"))
    }

    /// Whether some names are free below `path` that are protected elsewhere.
    pub fn is_unchecked(&self, path: &Path) -> bool {
        let path = folded(path);
        let own = path.strip_prefix(&self.root).unwrap_or(&path);
        self.is_in_git(&path)
            || own
                .iter()
                .any(|part| part == "node_modules" || part == "site-packages")
    }

    /// Returns what follows git's folder in a folded `path`, unless that is only data.
    fn in_gits_set_up<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let rest = self.git.below_folder(path)?;
        let is_data = GIT_DATA
            .iter()
            .any(|data| rest.starts_with(data) && rest != Path::new(data));
        let is_special = rest.iter().any(|part| part == ".git") || rest.ends_with("objects/info");
        (!is_data || is_special).then_some(rest)
    }

    /// Whether the sandbox may not change what is at `path`.
    pub fn is_protected(&self, path: &Path) -> bool {
        let is_in_git = self.is_in_git(path);
        // With a HEAD, any folder can pass for a repository, with a config of its own.
        if !is_in_git && (path.ends_with("HEAD") || runs_with_a_bare_repository(path)) {
            return true;
        }
        let path = folded(path);
        let is_gits_setting =
            |part: &std::ffi::OsStr| part == ".git" || IN_GIT.iter().any(|name| part == *name);
        let runs_with_git = self
            .in_gits_set_up(&path)
            .is_some_and(|rest| rest == "" || rest.iter().any(is_gits_setting));
        let borrows_objects = ALTERNATES.iter().any(|name| path.ends_with(name));
        let is_an_agents = |above: &Path| self.agent_files.iter().any(|name| above.ends_with(name));
        let steers_an_agent = !self.is_unchecked(&path)
            && path
                .ancestors()
                .take_while(|above| *above != self.root)
                .any(is_an_agents);
        runs_with_git
            || borrows_objects
            || steers_an_agent
            || self
                .protected
                .iter()
                .any(|protected| path.starts_with(protected))
    }

    /// Whether a folder or a link at `path` decides what a protected file or a source is.
    pub fn is_on_the_way(&self, path: &Path) -> bool {
        let path = folded(path);
        let is_above = |known: &PathBuf| known.starts_with(&path) && *known != path;
        let mut agents_folders = self
            .agent_files
            .iter()
            .filter_map(|name| name.parent())
            .filter(|folder| *folder != "");
        self.in_gits_set_up(&path).is_some()
            || self.protected.iter().chain(&self.listed).any(is_above)
            || CREDENTIAL_FOLDERS.iter().any(|name| path.ends_with(name))
            || (!self.is_unchecked(&path) && agents_folders.any(|folder| path.ends_with(folder)))
    }
}

/// An editor's working copy of a source, which holds values in a form of its own.
pub fn is_swap_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let original = [".swp", ".swo", ".un~", ".kate-swp", "#"]
        .iter()
        .find_map(|end| name.strip_suffix(end));
    original.is_some_and(|name| {
        hushgate_inventory::is_source(name.trim_start_matches('#').as_ref())
            || hushgate_inventory::is_source(name.get(1..).unwrap_or_default().as_ref())
    })
}

/// A git config's lines with their sections, but for those that say which branch tracks which.
fn without_tracking(config: &str) -> Vec<(&str, &str)> {
    let is_name = |name: &str, signs: &str| {
        !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
    };
    let (mut section, mut rest) = ("", Vec::new());
    for line in config.lines() {
        section = if line.trim_start().starts_with('[') {
            line
        } else {
            section
        };
        let branch = section
            .strip_prefix("[branch \"")
            .and_then(|name| name.strip_suffix("\"]"));
        let is_tracking = line == section
            || line
                .strip_prefix("\tremote = ")
                .is_some_and(|remote| is_name(remote, "_-"))
            || line
                .strip_prefix("\tmerge = refs/")
                .is_some_and(|name| is_name(name, "_-./+@"));
        rest.extend(
            (!(is_tracking && branch.is_some_and(|name| is_name(name, "_-./+@"))))
                .then_some((section, line)),
        );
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
    let rules = Rules {
        root: "/p".into(),
        protected: vec!["/p/.idea".into()],
        agent_files: vec![".claude".into()],
        git: git::Layout {
            folders: vec!["/p/.bare".into()],
            working_trees: vec!["/p/.bare/main".into()],
        },
        listed: Vec::new(),
    };
    let is_protected = |path: &str| rules.is_protected(&Path::new("/p").join(path));
    for path in ".git .git/config .git/hooks/x .GIT/Config a/.git .git/commondir .git/modules/m/config .git/objects/a/.git HEAD .Idea/a a/.claude/b .bare .bare/config .bare/worktrees/a/gitdir .git/objects/info/alternates".split(' ') {
        assert!(is_protected(path), "{path}");
    }
    for path in ".git/HEAD .git/index .git/refs/heads/config .git/logs/refs/heads/hooks/x config hooks .claudette a/.idea node_modules/a/.claude head .bare/HEAD .bare/main/config".split(' ') {
        assert!(!is_protected(path), "{path}");
    }
}
