//! Which files are sources, going by their names.

use std::path::{Path, PathBuf};

use crate::Context;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Dotenv,
    /// direnv's shell script, of which only the assignments count.
    Envrc,
    /// Lines of `name = value` or `name: value`, or JSON, where the name tells what is secret.
    Fields,
    MySql,
    Netrc,
    Pgpass,
    GitCredentials,
    /// A source only if it holds a private key.
    KeyFile,
    /// Listed in the config, with a name that tells nothing.
    Unknown,
    Store,
}

impl Format {
    /// For a file in one of the project's folders.
    pub fn of_name(name: &str) -> Option<Self> {
        let is_example = |part: &str| {
            [
                "example", "examples", "sample", "template", "tmpl", "tpl", "dist", "schema",
            ]
            .contains(&part)
        };
        // Editors' swap files, source code, and files that are encrypted.
        let is_other = |extension: &str| {
            [
                "swp", "swo", "js", "cjs", "mjs", "ts", "py", "go", "rs", "md", "gpg", "age", "enc",
            ]
            .contains(&extension)
        };
        let name = name.trim_end_matches('~');
        let format = match name {
            ".npmrc" | ".pypirc" => return Some(Self::Fields),
            ".my.cnf" => return Some(Self::MySql),
            ".netrc" => return Some(Self::Netrc),
            ".pgpass" => return Some(Self::Pgpass),
            ".git-credentials" => return Some(Self::GitCredentials),
            _ if name == ".envrc" || name.starts_with(".envrc.") => Self::Envrc,
            _ if name.ends_with(".env") || name == ".dev.vars" => Self::Dotenv,
            _ if [".env.", ".env-", ".env_", ".dev.vars."]
                .iter()
                .any(|start| name.starts_with(start)) =>
            {
                Self::Dotenv
            }
            _ => return None,
        };
        let name = name.to_ascii_lowercase();
        let extension = name.rsplit('.').next().unwrap_or_default();
        (!name.split(['.', '-', '_']).any(is_example) && !is_other(extension)).then_some(format)
    }

    /// For a file that a tool call names.
    pub fn of_path(path: &Path) -> Option<Self> {
        const FIELDS: [&str; 6] = [
            ".aws/credentials",
            ".docker/config.json",
            ".kube/config",
            "gh/hosts.yml",
            ".cargo/credentials",
            ".cargo/credentials.toml",
        ];
        let name = path.file_name()?.to_string_lossy();
        let is_key = name.ends_with(".pem")
            || name.ends_with(".key")
            || (name.starts_with("id_") && !name.contains('.'));
        Self::of_name(&name)
            .or_else(|| {
                FIELDS
                    .iter()
                    .any(|end| path.ends_with(end))
                    .then_some(Self::Fields)
            })
            .or(is_key.then_some(Self::KeyFile))
    }
}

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

#[test]
fn examples_and_code_are_no_source() {
    for name in [
        ".env",
        ".env.local",
        ".env.bak",
        "prod.env",
        ".dev.vars",
        ".env.production.local",
        ".env~",
    ] {
        assert_eq!(Format::of_name(name), Some(Format::Dotenv), "{name}");
    }
    for name in [
        ".env.example",
        "sample.env",
        ".env.local.template",
        ".env.d.ts",
        ".env.swp",
        "env",
        ".environment",
    ] {
        assert_eq!(Format::of_name(name), None, "{name}");
    }
}
