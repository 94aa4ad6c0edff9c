//! Asks git whether a command such as `git restore .` would change a given file.
//!
//! Such a command is everyday work, and harmless to every file that is as git has it.
//!
//! Security property: git is asked only what starts none of a repository's filters.

use std::path::Path;

use hushgate_inventory::files::{self, Content};
use hushgate_platform::log::debug;
use hushgate_platform::programs::git_in;

/// The files that a command of git puts back or removes.
#[derive(Clone)]
pub(super) enum Reversion {
    /// The tracked files that differ from this revision. An empty one means the index.
    To(String),
    /// The files that git neither tracks nor ignores.
    Untracked,
    /// The files that git ignores.
    Ignored,
}

impl Reversion {
    /// Returns the reversion to the last commit.
    pub fn to_head() -> Self {
        Self::To("HEAD".to_owned())
    }

    /// Tells whether the file at `path` would change or go.
    pub fn changes(&self, path: &Path) -> bool {
        match self {
            Self::Untracked => is_listed(path, &["--others", "--exclude-standard"]),
            Self::Ignored => is_listed(path, &["--others", "--ignored", "--exclude-standard"]),
            Self::To(revision) => is_listed(path, &["--cached"]) && differs(path, revision),
        }
    }
}

/// Tells whether `git ls-files` with these `options` lists the file at `path`.
fn is_listed(path: &Path, options: &[&str]) -> bool {
    let name = name_for_git(path);
    let arguments = [&["ls-files"], options, &["--", &name]].concat();
    git_beside(path, &arguments).is_some_and(|listed| !listed.is_empty())
}

/// Tells whether there is a file at `path` that `revision` lacks, or has with other content.
fn differs(path: &Path, revision: &str) -> bool {
    let Ok(Content::Bytes(current)) = files::read(path) else {
        return false;
    };
    let object = format!("{revision}:{}", name_for_git(path));
    git_beside(path, &["cat-file", "blob", &object]).is_none_or(|stored| stored != *current)
}

/// Returns the name of the file at `path` for a git that runs beside it.
fn name_for_git(path: &Path) -> String {
    format!(
        "./{}",
        path.file_name().unwrap_or_default().to_string_lossy()
    )
}

/// Runs git in the folder of `path`, and returns its output if it succeeds.
fn git_beside(path: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    match git_in(path.parent()?)?.args(arguments).output() {
        Ok(output) if output.status.success() => return Some(output.stdout),
        Ok(output) => debug!(
            "git gave no answer about a file",
            status = output.status.code()
        ),
        Err(error) => debug!("could not start git", cause = error),
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guard::testing::Project;

    const FILES: [&str; 4] = ["same", "edited", "untracked", "ignored"];

    #[test]
    fn a_reversion_changes_only_the_files_of_its_kind() {
        let mut project = Project::new().file(".gitignore", "ignored\n");
        for name in FILES {
            project = project.file(name, "old");
        }
        git_beside(&project.path("same"), &["init", "--quiet"]).unwrap();
        git_beside(&project.path("same"), &["add", "same", "edited"]).unwrap();
        let project = project.file("edited", "new");

        for (reversion, expected) in [
            (Reversion::To(String::new()), &["edited"][..]),
            (Reversion::To("missing".to_owned()), &["same", "edited"]),
            (Reversion::Untracked, &["untracked"]),
            (Reversion::Ignored, &["ignored"]),
        ] {
            let mut changed = FILES.to_vec();
            changed.retain(|name| reversion.changes(&project.path(name)));
            assert_eq!(changed, expected);
        }
    }

    #[test]
    fn nothing_changes_outside_a_repository() {
        let project = Project::new().file("a", "");

        assert!(!Reversion::Untracked.changes(&project.path("a")));
        assert!(!Reversion::to_head().changes(&project.path("a")));
    }
}
