//! Which files are sources, going by their names.

use std::path::Path;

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

impl Format {
    /// Lists the fields of a config file.
    pub fn fields(self, path: &Path, text: &[u8]) -> Vec<crate::Field> {
        crate::fields(path, text, crate::classify::DefaultClass::Setting)
    }
}
