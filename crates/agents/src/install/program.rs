//! Finds the path by which hooks call hushgate, which must still be right after an upgrade.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use hushgate_inventory::{Context, files};
use hushgate_platform::log::debug;

/// Parts of paths that do not last: the caches of npx, pnpm, uvx and pipx, and folders that have a
/// version in their name.
const TEMPORARY_FOLDERS: &[&str] = &[
    "/_npx/",
    "/.pnpm/",
    "/uv/archive-",
    "/uv/environments-",
    "/pipx/.cache/",
    "/.cache/pipx/",
    "/versions/node/",
];

/// Where a copy of the program is kept, from hushgate's data folder.
const COPY: &str = "bin/hushgate";

/// The mode of that copy.
const PROGRAM_MODE: u32 = 0o755;

/// A path to this program that lasts.
#[derive(Debug, PartialEq)]
struct LastingPath {
    path: PathBuf,
    /// The program that must be copied to `path`, if it is in a folder that does not last.
    original: Option<PathBuf>,
}

/// Returns the path by which hooks should call this program.
///
/// It may be that of a copy, which [`keep_program`] makes.
pub fn this_program(context: &Context) -> io::Result<PathBuf> {
    Ok(LastingPath::of_this_program(context)?.path)
}

/// Makes [`this_program`] exist. Returns its path if it had to be copied there.
pub fn keep_program(context: &Context) -> io::Result<Option<PathBuf>> {
    LastingPath::of_this_program(context)?.copy_if_needed()
}

/// Returns the first file called `name` in the folders of `PATH` that are absolute.
pub(crate) fn on_path(context: &Context, name: &str) -> Option<PathBuf> {
    env::split_paths(context.variable("PATH")?)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

impl LastingPath {
    fn of_this_program(context: &Context) -> io::Result<Self> {
        let real = env::current_exe()?.canonicalize()?;
        Ok(Self::of(context, real))
    }

    /// Chooses the path for the program at `real`, which has no links in it.
    fn of(context: &Context, real: PathBuf) -> Self {
        // A package manager keeps its link on PATH valid.
        let path = match on_path(context, "hushgate") {
            Some(link) if link.canonicalize().is_ok_and(|target| target == real) => link,
            _ => real,
        };

        match context.data_folder() {
            Some(data) if is_temporary(&path) => Self {
                path: data.join(COPY),
                original: Some(path),
            },
            _ => Self {
                path,
                original: None,
            },
        }
    }

    /// Brings the copy up to date, if there must be one. Returns its path if it was written.
    fn copy_if_needed(self) -> io::Result<Option<PathBuf>> {
        let Some(original) = self.original else {
            return Ok(None);
        };

        let bytes = fs::read(&original)?;
        if fs::read(&self.path).is_ok_and(|copy| copy == bytes) {
            debug!("the program's copy is up to date", path = self.path);
            return Ok(None);
        }

        files::replace(&self.path, &bytes, PROGRAM_MODE).map_err(io::Error::other)?;
        debug!(
            "copied the program out of a folder that does not last",
            from = original,
            to = self.path
        );
        Ok(Some(self.path))
    }
}

fn is_temporary(path: &Path) -> bool {
    let path = path.to_string_lossy();
    TEMPORARY_FOLDERS.iter().any(|part| path.contains(part))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Project;

    fn with_path(project: &Project, folder: &Path) -> Context {
        let mut context = project.context.clone();
        context.environment.insert("PATH".into(), folder.into());
        context
    }

    #[test]
    fn a_link_on_path_is_used_only_if_it_leads_to_this_program() {
        let project = Project::new();
        let real = project.write("cellar/1.0/hushgate", "");
        let other = project.write("other/hushgate", "");
        let link = project.context.directory.join("hushgate");
        std::os::unix::fs::symlink(&real, &link).unwrap();
        let context = with_path(&project, &project.context.directory);

        assert_eq!(LastingPath::of(&context, real).path, link);
        assert_eq!(LastingPath::of(&context, other.clone()).path, other);
    }

    #[test]
    fn a_program_in_a_cache_is_copied_whenever_it_differs() {
        let project = Project::new();
        let copy = project.context.data_folder().unwrap().join(COPY);

        for (content, is_copied) in [("one", true), ("one", false), ("two", true)] {
            let cached = project.write("_npx/1f/hushgate", content);
            let lasting = LastingPath::of(&project.context, cached);

            assert_eq!(lasting.copy_if_needed().unwrap().is_some(), is_copied);
            assert_eq!(fs::read_to_string(&copy).unwrap(), content);
        }
    }

    #[test]
    fn a_relative_folder_on_path_is_not_searched() {
        let project = Project::new();
        // Tests run in the crate's folder.
        let absolute = with_path(&project, &env::current_dir().unwrap());
        let relative = with_path(&project, Path::new("."));

        assert!(on_path(&absolute, "Cargo.toml").is_some());
        assert!(on_path(&relative, "Cargo.toml").is_none());
    }
}
