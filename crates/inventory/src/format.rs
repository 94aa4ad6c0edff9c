//! Tells which files are sources, and where other programs keep the user's credentials.

use std::io;
use std::path::{Path, PathBuf};

use hushgate_formats::{Format, Include};
use hushgate_platform::debug;

#[doc(hidden)]
pub use crate::home::{HomeFile, HomeKind, home_files};
use crate::{Context, home};

/// Returns whether the file's name makes it a source of secrets.
pub fn is_source(path: &Path) -> bool {
    Format::of_path(path).is_some()
}

/// Returns whether the file's name makes it an env file, such as `.env` or `.envrc`.
pub fn is_env_file(path: &Path) -> bool {
    Format::of_path(path).is_some_and(Format::is_env_file)
}

/// Lists where other programs keep the user's credentials, whether or not the files exist.
pub fn credential_paths(context: &Context) -> impl Iterator<Item = PathBuf> {
    credential_files(context)
        .into_iter()
        .filter(|(_, format)| *format != Format::Unknown)
        .map(|(path, _)| path)
}

/// Lists the logins of the user's everyday tools, each with its format. [`home_files`] has more.
///
/// A file that a variable has moved is listed both there and at its usual path.
pub fn credential_files(context: &Context) -> Vec<(PathBuf, Format)> {
    let logins = home::logins(context).into_iter();
    logins.map(|file| (file.path, file.format)).collect()
}

/// Lists the files that a line of a MySQL option file includes, in the order that they are read.
pub(crate) fn included_files(include: Include) -> Vec<PathBuf> {
    match include {
        Include::File(path) => vec![path],
        Include::Folder(folder) => option_files_in(&folder).unwrap_or_else(|error| {
            debug!(
                "cannot list an included folder",
                path = folder,
                cause = error
            );
            Vec::new()
        }),
    }
}

fn option_files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files: Vec<PathBuf> = folder
        .read_dir()?
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "cnf"))
        .collect();
    files.sort();
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    #[test]
    fn a_moved_file_is_listed_beside_its_usual_path() {
        let mut scratch = Scratch::new();
        scratch.export("KUBECONFIG", "one:two");
        scratch.export("GH_CONFIG_DIR", "gh");

        let paths: Vec<_> = credential_paths(&scratch.context).collect();

        for name in ["~/.kube/config", "one", "two", "gh/hosts.yml"] {
            assert!(paths.contains(&scratch.path(name)), "{name}");
        }
        assert!(!paths.iter().any(|path| path.ends_with("drupalorg.token")));
    }

    #[test]
    fn an_included_folder_gives_its_option_files_in_order() {
        let scratch = Scratch::new();
        let second = scratch.write("conf/b.cnf", "");
        let first = scratch.write("conf/a.cnf", "");
        scratch.write("conf/notes.txt", "");

        let listed = included_files(Include::Folder(scratch.path("conf")));

        assert_eq!(listed, [first, second]);
        assert!(included_files(Include::Folder(scratch.path("none"))).is_empty());
    }
}
