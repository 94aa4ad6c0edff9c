//! Tells where git keeps its own files, also in repositories that are not named `.git`.

use std::path::{Path, PathBuf};

use hushgate_formats::holds;

use super::run::rev_parse_path;
use crate::files;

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
        let own = rev_parse_path(folder, "--git-dir")?;
        let common = if own.join("commondir").exists() {
            rev_parse_path(folder, "--git-common-dir")?
        } else {
            own.clone()
        };
        Some(Self { own, common })
    }

    /// Tells whether the repository has the working tree at `root` on its own list.
    pub fn link_back_to(&self, root: &Path) -> bool {
        self.own.starts_with(&self.common)
            && listed_tree(&self.own).is_some_and(|tree| tree == root)
    }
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
    /// Asks git about the repositories that the `directories` are in.
    pub fn of(directories: &[PathBuf]) -> Self {
        let mut layout = Self::default();
        for directory in directories {
            if let Some(folders) = Folders::of(directory)
                && !layout.folders.contains(&folders.common)
            {
                layout.add_repository(folders.common);
            }
        }
        layout
    }

    fn add_repository(&mut self, common: PathBuf) {
        for entry in files::entries(&common.join("worktrees")) {
            if let Some(tree) = listed_tree(&entry.path())
                && tree.join(".git").is_file()
            {
                self.working_trees.push(tree);
            }
        }
        self.folders.push(common);
    }

    /// Returns what follows git's folder in `path`, if it is in one.
    ///
    /// Of several such folders, the outermost within the nearest working tree counts.
    pub fn below_folder<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        // Most paths have not even the name of such a folder, which is quick to tell.
        let own = self.folders.iter().map(|folder| folder.file_name());
        let mut names = own.chain([Some(".git".as_ref())]);
        let text = path.as_os_str().as_encoded_bytes();
        if !names.any(|name| name.is_none_or(|name| holds(text, name.as_encoded_bytes()))) {
            return None;
        }

        let mut outermost = None;
        for above in path.ancestors() {
            if self.working_trees.iter().any(|tree| tree == above) {
                break;
            }
            if above.ends_with(".git") || self.folders.iter().any(|folder| folder == above) {
                outermost = Some(above);
            }
        }
        path.strip_prefix(outermost?).ok()
    }

    /// Tells whether the file at `path` is a repository's config, and not a branch of that name.
    pub fn is_config(&self, path: &Path) -> bool {
        if !path.ends_with("config") && !path.ends_with("config.worktree") {
            return false;
        }
        let Some(rest) = self.below_folder(path) else {
            return has_neighbour(path, "HEAD");
        };
        let may_be_branch = rest.iter().any(|part| part == "refs" || part == "logs");
        !may_be_branch || (has_neighbour(path, "HEAD") && has_neighbour(path, "objects"))
    }
}

fn has_neighbour(path: &Path, name: &str) -> bool {
    path.with_file_name(name).exists()
}

/// Returns the working tree that a repository names in its folder for one.
fn listed_tree(own_folder: &Path) -> Option<PathBuf> {
    let line = files::read_text(&own_folder.join("gitdir")).ok()??;
    let git_file = own_folder.join(line.trim_end());
    git_file.with_file_name("").canonicalize().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    #[test]
    fn the_outermost_git_folder_counts() {
        let layout = Layout {
            folders: vec!["/p/.bare".into()],
            working_trees: vec!["/p/.bare/main".into()],
        };
        for (path, below) in [
            ("/p/.bare/refs/heads/a.env", Some("refs/heads/a.env")),
            ("/p/a/.git/objects/.git", Some("objects/.git")),
            ("/p/.bare/main/.env", None),
            ("/p/.git", Some("")),
            ("/p/a.git/config", None),
        ] {
            assert_eq!(
                layout.below_folder(Path::new(path)),
                below.map(Path::new),
                "{path}"
            );
        }
    }

    #[test]
    fn a_branch_or_a_plain_file_named_config_is_no_config() {
        let scratch = Scratch::new();
        scratch.write("bare/HEAD", "");
        scratch.write(".git/modules/logs/HEAD", "");
        scratch.write(".git/modules/logs/objects/a", "");

        for (name, is_config) in [
            (".git/config", true),
            ("bare/config", true),
            (".git/modules/logs/config", true),
            (".git/refs/heads/config", false),
            ("src/config", false),
        ] {
            assert_eq!(
                Layout::default().is_config(&scratch.path(name)),
                is_config,
                "{name}"
            );
        }
    }
}
