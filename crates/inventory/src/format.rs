//! Tells which files are sources, and where other programs keep the user's credentials.

use std::io;
use std::path::{Path, PathBuf};

use hushgate_formats::{Format, Include};
use hushgate_platform::debug;

use crate::Context;

/// The user's credential files, in the order that they are read.
const CREDENTIAL_FILES: [Location; 17] = [
    Location::at(".config/hushgate/drupalorg.token", Format::Unknown)
        .or_below("XDG_CONFIG_HOME", "hushgate/drupalorg.token"),
    Location::at(".config/sandbar/drupalorg.token", Format::Unknown)
        .or_below("XDG_CONFIG_HOME", "sandbar/drupalorg.token"),
    Location::at(".aws/credentials", Format::Fields).or_named_by("AWS_SHARED_CREDENTIALS_FILE"),
    Location::at(".aws/config", Format::Fields).or_named_by("AWS_CONFIG_FILE"),
    Location::at(".npmrc", Format::Fields).or_named_by("NPM_CONFIG_USERCONFIG"),
    Location::at(".pypirc", Format::Fields),
    Location::at(".netrc", Format::Netrc).or_named_by("NETRC"),
    Location::at(".pgpass", Format::Pgpass).or_named_by("PGPASSFILE"),
    Location::at(".my.cnf", Format::MySql),
    Location::at(".git-credentials", Format::GitCredentials),
    Location::at(".config/git/credentials", Format::GitCredentials)
        .or_below("XDG_CONFIG_HOME", "git/credentials"),
    Location::at(".config/gh/hosts.yml", Format::Fields)
        .or_below("XDG_CONFIG_HOME", "gh/hosts.yml"),
    Location::nowhere(Format::Fields).or_below("GH_CONFIG_DIR", "hosts.yml"),
    Location::at(".docker/config.json", Format::Fields).or_below("DOCKER_CONFIG", "config.json"),
    Location::at(".cargo/credentials.toml", Format::Fields)
        .or_below("CARGO_HOME", "credentials.toml"),
    Location::at(".cargo/credentials", Format::Fields).or_below("CARGO_HOME", "credentials"),
    Location::at(".kube/config", Format::Fields).or_named_by("KUBECONFIG"),
];

/// Where a program looks for one of its files.
struct Location {
    format: Format,
    /// The usual path, below the home folder.
    usual: Option<&'static str>,
    /// The variable that sends the program elsewhere. It may list several paths.
    variable: Option<&'static str>,
    /// The path below the variable's. It is empty if the variable names the file itself.
    below: &'static str,
}

impl Location {
    const fn nowhere(format: Format) -> Self {
        Self {
            format,
            usual: None,
            variable: None,
            below: "",
        }
    }

    const fn at(usual: &'static str, format: Format) -> Self {
        Self {
            usual: Some(usual),
            ..Self::nowhere(format)
        }
    }

    const fn or_below(self, variable: &'static str, below: &'static str) -> Self {
        Self {
            variable: Some(variable),
            below,
            ..self
        }
    }

    const fn or_named_by(self, variable: &'static str) -> Self {
        self.or_below(variable, "")
    }
}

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

/// Lists the user's credential files, each with its format.
///
/// A file that a variable has moved is listed both there and at its usual path.
pub fn credential_files(context: &Context) -> Vec<(PathBuf, Format)> {
    let mut files = Vec::new();
    for location in CREDENTIAL_FILES {
        if let Some(usual) = location.usual
            && let Some(home) = context.home()
        {
            files.push((home.join(usual), location.format));
        }

        let Some(moved) = location.variable.and_then(|name| context.variable(name)) else {
            continue;
        };
        for path in std::env::split_paths(moved) {
            let path = context.resolve(&context.directory, &path.join(location.below));
            files.push((path, location.format));
        }
    }
    files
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
