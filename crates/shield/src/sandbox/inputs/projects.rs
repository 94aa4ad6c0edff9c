//! Chooses the folders that a sandbox may change.

use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, git, trust};
use hushgate_platform::debug;

use crate::sandbox::{home, is_in_a_project};

/// Why a folder cannot be one of a sandbox's projects.
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    /// It does not exist, or is a file.
    #[error("{} is no folder", .0.display())]
    NoFolder(PathBuf),
    /// It would show what the sandbox exists to hide.
    #[error(
        "{} holds your home folder or hushgate's own; run the shield in a project's folder",
        .0.display()
    )]
    TooWide(PathBuf),
}

/// A project's repository that lies outside its folder, as a worktree's does.
pub(super) struct OutsideRepository {
    /// Git's folder, with the objects and the config.
    pub folder: PathBuf,
    /// Whether the sandbox may have it.
    ///
    /// An archive can bring a `.git` that names any repository, so that must link back or be
    /// trusted.
    is_vouched_for: bool,
}

impl OutsideRepository {
    /// Returns the repository of the project at `root`, if that lies elsewhere.
    pub fn of(context: &Context, root: &Path) -> Option<Self> {
        let link = root.join(".git");
        if link.symlink_metadata().ok()?.is_dir() {
            return None;
        }

        let real_root = root.canonicalize().ok()?;
        let folders = git::Folders::of(root)?;
        if folders.common.starts_with(&real_root) {
            return None;
        }

        let is_vouched_for = folders.link_back_to(&real_root)
            || trust::is_link_trusted(context, &link, &folders.own);
        Some(Self {
            folder: folders.common,
            is_vouched_for,
        })
    }
}

/// Returns the real paths of the project at `root`, of its repository, and of the `others`.
///
/// None of them is inside another.
pub fn projects(context: &Context, root: &Path, others: &[PathBuf]) -> Result<Vec<PathBuf>, Unfit> {
    let mut wanted = vec![root.to_owned()];
    match OutsideRepository::of(context, root) {
        Some(repository) if repository.is_vouched_for => wanted.push(repository.folder),
        Some(repository) => debug!(
            "left out a repository that neither lists the project nor is trusted",
            path = repository.folder
        ),
        None => {}
    }
    wanted.extend_from_slice(others);

    let mut projects: Vec<PathBuf> = Vec::new();
    for folder in wanted {
        let real = real_folder(folder)?;
        if home::is_too_wide(context, &real) {
            return Err(Unfit::TooWide(real));
        }

        projects.retain(|known| !known.starts_with(&real));
        if !is_in_a_project(&real, &projects) {
            projects.push(real);
        }
    }
    Ok(projects)
}

fn real_folder(folder: PathBuf) -> Result<PathBuf, Unfit> {
    match folder.canonicalize() {
        Ok(real) if real.is_dir() => Ok(real),
        Ok(_) => Err(Unfit::NoFolder(folder)),
        Err(error) => {
            debug!("could not find a folder", path = folder, cause = error);
            Err(Unfit::NoFolder(folder))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    fn projects_with(scratch: &Scratch, others: &[&str]) -> Result<Vec<PathBuf>, Unfit> {
        let others: Vec<_> = others.iter().map(|name| scratch.path(name)).collect();
        projects(&scratch.context(), &scratch.path("project"), &others)
    }

    #[test]
    fn no_project_is_inside_another() {
        let scratch = Scratch::new();
        scratch.write("project/part/file", "");
        scratch.write("other/part/file", "");

        let found = projects_with(&scratch, &["project/part", "other/part", "other"]).unwrap();

        assert_eq!(found, [scratch.path("project"), scratch.path("other")]);
    }

    #[test]
    fn a_file_or_a_missing_folder_is_refused() {
        let scratch = Scratch::new();
        scratch.write("file", "");

        for name in ["file", "missing"] {
            let refusal = projects_with(&scratch, &[name]);
            assert!(matches!(refusal, Err(Unfit::NoFolder(_))), "{name}");
        }
    }

    #[test]
    fn a_link_to_the_home_folder_is_refused() {
        let scratch = Scratch::new();
        scratch.link("project/up", "../home");

        let refusal = projects_with(&scratch, &["project/up"]);

        assert!(matches!(refusal, Err(Unfit::TooWide(_))));
    }
}
