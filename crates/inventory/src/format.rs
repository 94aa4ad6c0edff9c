//! Which files are sources, going by their names.

use std::path::{Path, PathBuf};

use hushgate_formats::Format;
use hushgate_formats::mysql::Include;

use crate::Context;

/// Whether the file's name makes it a source of secrets.
pub fn is_source(path: &Path) -> bool {
    Format::of_path(path).is_some()
}

pub fn is_env_file(path: &Path) -> bool {
    matches!(Format::of_path(path), Some(Format::Dotenv | Format::Envrc))
}

/// Those of other programs.
pub fn credential_paths(context: &Context) -> impl Iterator<Item = PathBuf> {
    credential_files(context)
        .into_iter()
        .filter(|(_, format)| *format != Format::Unknown)
        .map(|(path, _)| path)
}

/// The user's credential files: where each program looks by default, and where a variable sends it instead.
pub fn credential_files(context: &Context) -> Vec<(PathBuf, Format)> {
    const FILES: [(&str, &str, &str, Format); 17] = [
        (
            ".config/hushgate/drupalorg.token",
            "XDG_CONFIG_HOME",
            "hushgate/drupalorg.token",
            Format::Unknown,
        ),
        (
            ".config/sandbar/drupalorg.token",
            "XDG_CONFIG_HOME",
            "sandbar/drupalorg.token",
            Format::Unknown,
        ),
        (
            ".aws/credentials",
            "AWS_SHARED_CREDENTIALS_FILE",
            "",
            Format::Fields,
        ),
        (".aws/config", "AWS_CONFIG_FILE", "", Format::Fields),
        (".npmrc", "NPM_CONFIG_USERCONFIG", "", Format::Fields),
        (".pypirc", "", "", Format::Fields),
        (".netrc", "NETRC", "", Format::Netrc),
        (".pgpass", "PGPASSFILE", "", Format::Pgpass),
        (".my.cnf", "", "", Format::MySql),
        (".git-credentials", "", "", Format::GitCredentials),
        (
            ".config/git/credentials",
            "XDG_CONFIG_HOME",
            "git/credentials",
            Format::GitCredentials,
        ),
        (
            ".config/gh/hosts.yml",
            "XDG_CONFIG_HOME",
            "gh/hosts.yml",
            Format::Fields,
        ),
        ("", "GH_CONFIG_DIR", "hosts.yml", Format::Fields),
        (
            ".docker/config.json",
            "DOCKER_CONFIG",
            "config.json",
            Format::Fields,
        ),
        (
            ".cargo/credentials.toml",
            "CARGO_HOME",
            "credentials.toml",
            Format::Fields,
        ),
        (
            ".cargo/credentials",
            "CARGO_HOME",
            "credentials",
            Format::Fields,
        ),
        (".kube/config", "KUBECONFIG", "", Format::Fields),
    ];
    let mut files = Vec::new();
    for (default, variable, below, format) in FILES {
        files.extend(
            context
                .home()
                .filter(|_| !default.is_empty())
                .map(|home| (home.join(default), format)),
        );
        let moved = context
            .variable(variable)
            .into_iter()
            .flat_map(std::env::split_paths);
        files.extend(moved.map(|path| {
            (
                context.resolve(&context.directory, &path.join(below)),
                format,
            )
        }));
    }
    files
}

/// Lists the files that a line of a MySQL option file includes, in the order that they are read.
pub(crate) fn included_files(include: Include) -> Vec<PathBuf> {
    let folder = match include {
        Include::File(path) => return vec![path],
        Include::Folder(folder) => folder,
    };
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|end| end == "cnf"))
        .collect();
    found.sort();
    found
}
