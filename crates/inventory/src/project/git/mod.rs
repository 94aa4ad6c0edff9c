//! Asks git about a repository whose files an agent may have written.
//!
//! Security property: a blob is believed only if it has its hash and lies in the repository's own
//! files, with no link on the way.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use hushgate_core::path::without_parents;
use hushgate_platform::programs::git_in;

use crate::Context;
use crate::files::LARGEST_SOURCE;

/// A named pipe in the place of one of git's files would keep it waiting for ever.
const PATIENCE: Duration = Duration::from_secs(10);

/// Runs git with `input`, and returns its output if it succeeds within the limits.
fn output_of(git: &mut Command, input: &[u8]) -> Option<Vec<u8>> {
    git.env("GIT_NO_REPLACE_OBJECTS", "1")
        .env("GIT_LITERAL_PATHSPECS", "1");
    let mut child = git
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .ok()?;
    let mut stdin = child.stdin.take()?;
    let stdout = child.stdout.take()?;
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let _ = stdin.write_all(input);
            drop(stdin);
            let mut output = Vec::new();
            let read = stdout
                .take(LARGEST_SOURCE as u64 + 1)
                .read_to_end(&mut output);
            sender.send(read.ok().map(|_| output))
        });
        let output = receiver.recv_timeout(PATIENCE).ok().flatten();
        let output = output.filter(|output| output.len() <= LARGEST_SOURCE);
        if output.is_none() {
            let _ = child.kill();
        }
        let has_succeeded = child.wait().is_ok_and(|status| status.success());
        output.filter(|_| has_succeeded)
    })
}

/// Returns the real path that `git rev-parse` prints for `option` in `folder`.
fn named_path(folder: &Path, option: &str) -> Option<PathBuf> {
    let line = output_of(git_in(folder)?.args(["rev-parse", option]), b"")?;
    folder
        .join(OsStr::from_bytes(line.strip_suffix(b"\n")?))
        .canonicalize()
        .ok()
}

/// Where git keeps the repository of one working tree.
pub struct Folders {
    /// The folder with the working tree's index.
    pub own: PathBuf,
    /// The folder with the objects, the config and the hooks, which all working trees share.
    pub common: PathBuf,
}

impl Folders {
    /// Asks git for the folders of the repository that `folder` is in.
    pub fn of(folder: &Path) -> Option<Self> {
        let own = named_path(folder, "--git-dir")?;
        let has_common = own.join("commondir").exists();
        let common = if has_common {
            named_path(folder, "--git-common-dir")?
        } else {
            own.clone()
        };
        Some(Self { own, common })
    }

    /// Whether the repository has the working tree at `root` on its own list.
    pub fn link_back_to(&self, root: &Path) -> bool {
        self.own.starts_with(&self.common)
            && listed_tree(&self.own).is_some_and(|tree| tree == root)
    }
}

/// Returns the hooks' folders and the included configs that git's settings name, at any level.
pub fn configured_paths(context: &Context, folder: &Path) -> Vec<PathBuf> {
    const NAMES: &str = r"^(core\.hookspath|include(if\..*)?\.path)$";
    let Some(mut git) = git_in(folder) else {
        return Vec::new();
    };
    for name in [
        "HOME",
        "XDG_CONFIG_HOME",
        "GIT_CONFIG_GLOBAL",
        "GIT_CONFIG_SYSTEM",
    ] {
        git.envs(context.variable(name).map(|value| (name, value)));
    }
    git.args([
        "config",
        "-z",
        "--show-origin",
        "--type=path",
        "--get-regexp",
        NAMES,
    ]);
    let Some(listing) = output_of(&mut git, b"") else {
        return Vec::new();
    };
    let top = named_path(folder, "--show-toplevel").unwrap_or_else(|| folder.to_owned());

    let fields: Vec<&[u8]> = listing.split(|&byte| byte == 0).collect();
    let mut paths = Vec::new();
    for pair in fields.chunks_exact(2) {
        let origin = OsStr::from_bytes(pair[0].strip_prefix(b"file:").unwrap_or_default());
        let mut setting = pair[1].splitn(2, |&byte| byte == b'\n');
        let base = match setting.next() {
            Some(b"core.hookspath") => top.clone(),
            _ => top.join(origin).with_file_name(""),
        };
        let value = setting.next().filter(|value| !value.is_empty());
        paths.extend(value.map(|value| without_parents(&base.join(OsStr::from_bytes(value)))));
    }
    paths
}

/// Returns the id that git's index has for the file at `path`.
fn id_in_index(path: &Path) -> Option<String> {
    let mut git = git_in(path.parent()?)?;
    git.args(["ls-files", "--stage", "--"])
        .arg(path.file_name()?);
    let listing = String::from_utf8_lossy(&output_of(&mut git, b"")?).into_owned();
    let id = listing.split(' ').nth(1)?;
    (id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| id.to_owned())
}

/// Whether git's index has the file at `path`.
pub fn is_tracked(path: &Path) -> bool {
    id_in_index(path).is_some()
}

/// Whether git would look for the object `id` anywhere but in its own plain files.
fn looks_elsewhere(folders: &Folders, id: &str) -> bool {
    let objects = folders.common.join("objects");
    let loose = objects.join(&id[..2]);
    let packs = objects.join("pack");
    let mut consulted = vec![folders.own.join("index"), loose.join(&id[2..]), loose];
    consulted.extend(
        packs
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path()),
    );
    consulted.extend([packs, objects.clone()]);
    objects.join("info/alternates").exists() || consulted.iter().any(|path| path.is_symlink())
}

/// Returns the file as git's index has it, if the repository is one that `is_shown` accepts. No
/// sandbox can hide that from an agent that may use git.
#[doc(hidden)]
pub fn staged(path: &Path, is_shown: impl Fn(&Path) -> bool) -> Option<Vec<u8>> {
    let folder = path.parent()?;
    let id = id_in_index(path)?;
    let folders = Folders::of(folder)?;
    if !is_shown(&folders.common) || looks_elsewhere(&folders, &id) {
        return None;
    }
    let blob = output_of(git_in(folder)?.args(["cat-file", "blob", &id]), b"")?;
    let hash = output_of(
        git_in(folder)?.args(["hash-object", "--no-filters", "--stdin"]),
        &blob,
    )?;
    (hash.trim_ascii() == id.as_bytes()).then_some(blob)
}

/// Where git's own files are, beside those in any folder named `.git`.
#[derive(Clone, Default)]
pub struct Layout {
    /// Repositories such as `.bare` or `NAME.git`.
    pub folders: Vec<PathBuf>,
    /// Their linked working trees, which people also put inside them.
    pub working_trees: Vec<PathBuf>,
}

impl Layout {
    /// Asks git about the repositories that the `places` are in.
    pub fn of(places: &[PathBuf]) -> Self {
        let mut layout = Self::default();
        for Folders { common, .. } in places.iter().filter_map(|place| Folders::of(place)) {
            if layout.folders.contains(&common) {
                continue;
            }
            for entry in common
                .join("worktrees")
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
            {
                layout
                    .working_trees
                    .extend(listed_tree(&entry.path()).filter(|tree| tree.join(".git").is_file()));
            }
            layout.folders.push(common);
        }
        layout
    }

    /// Returns what follows git's folder in `path`, if it is in one.
    pub fn below_folder<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let is_listed = |list: &[PathBuf], above: &Path| list.iter().any(|listed| listed == above);
        let in_tree = path
            .ancestors()
            .take_while(|above| !is_listed(&self.working_trees, above));
        let folder = in_tree
            .filter(|above| above.ends_with(".git") || is_listed(&self.folders, above))
            .last()?;
        path.strip_prefix(folder).ok()
    }

    /// Whether the file at `path` is a repository's config, and not a branch of that name.
    #[doc(hidden)]
    pub fn is_config(&self, path: &Path) -> bool {
        if !path.ends_with("config") && !path.ends_with("config.worktree") {
            return false;
        }
        let has = |name: &str| path.with_file_name(name).exists();
        match self.below_folder(path) {
            Some(rest) if rest.iter().any(|part| part == "refs" || part == "logs") => {
                has("HEAD") && has("objects")
            }
            Some(_) => true,
            None => has("HEAD"),
        }
    }
}

/// Returns the working tree that a repository names in its folder for one.
fn listed_tree(own_folder: &Path) -> Option<PathBuf> {
    let line = crate::files::read_text(&own_folder.join("gitdir")).ok()??;
    own_folder
        .join(line.trim_end())
        .with_file_name("")
        .canonicalize()
        .ok()
}

#[test]
fn the_outermost_git_folder_counts() {
    let layout = Layout {
        folders: vec!["/p/.bare".into()],
        working_trees: vec!["/p/.bare/main".into()],
    };
    let below = |path: &'static str| layout.below_folder(Path::new(path)).and_then(Path::to_str);
    assert_eq!(below("/p/.bare/refs/heads/a.env"), Some("refs/heads/a.env"));
    assert_eq!(below("/p/a/.git/objects/.git"), Some("objects/.git"));
    assert_eq!(below("/p/.bare/main/.env"), None);
    assert_eq!(below("/p/.git"), Some(""));
    assert_eq!(below("/p/a.git/config"), None);
}
