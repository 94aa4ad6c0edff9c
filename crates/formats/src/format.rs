//! The list of syntaxes, with the names of the files that are written in each.

use std::path::Path;

use self::NameRule::{Contains, Ends, Is, Starts};
use crate::syntax::{
    Syntax, config, dotenv, envrc, git_credentials, mysql, netrc, pgpass, whole_file,
};
use crate::{Field, Include};

/// The kind of a source, which decides how it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// An env file, with lines of `KEY=value`.
    Dotenv,
    /// direnv's shell script, of which only the assignments count.
    Envrc,
    /// Lines of `name = value` or `name: value`, or JSON, where the name tells what is secret.
    Fields,
    /// An option file of MySQL or MariaDB.
    MySql,
    /// The logins of curl, git and ftp.
    Netrc,
    /// PostgreSQL's password file.
    Pgpass,
    /// The file of git's `store` helper, with one URL to a line.
    GitCredentials,
    /// A file that is a source only if it holds a private key.
    KeyFile,
    /// A file that the config lists, and whose name tells nothing. Its text decides.
    Unknown,
    /// hushgate's encrypted store, which is not read here.
    Store,
}

/// Every syntax that a file's name can choose. The first that matches counts.
const READERS: [Reader; 7] = [
    Reader {
        format: Format::Fields,
        syntax: &config::SETTINGS,
        names: &[Is(".npmrc"), Is(".pypirc")],
        paths: &[
            ".aws/credentials",
            ".docker/config.json",
            ".kube/config",
            "gh/hosts.yml",
            ".cargo/credentials",
            ".cargo/credentials.toml",
        ],
        names_with_hosts: &[],
    },
    Reader {
        format: Format::MySql,
        syntax: &mysql::MySql,
        names: &[Is(".my.cnf")],
        paths: &[],
        names_with_hosts: &[Is(".my.cnf")],
    },
    Reader {
        format: Format::Pgpass,
        syntax: &pgpass::Pgpass,
        names: &[Is(".pgpass")],
        paths: &[],
        names_with_hosts: &[Contains("pgpass")],
    },
    Reader {
        format: Format::Netrc,
        syntax: &netrc::Netrc,
        names: &[Is(".netrc")],
        paths: &[],
        names_with_hosts: &[Contains("netrc")],
    },
    Reader {
        format: Format::GitCredentials,
        syntax: &git_credentials::GitCredentials,
        names: &[Is(".git-credentials")],
        paths: &[],
        names_with_hosts: &[Is(".git-credentials")],
    },
    Reader {
        format: Format::Envrc,
        syntax: &envrc::Envrc,
        names: &[Is(".envrc"), Starts(".envrc.")],
        paths: &[],
        names_with_hosts: &[],
    },
    Reader {
        format: Format::Dotenv,
        syntax: &dotenv::Dotenv,
        names: &[
            Ends(".env"),
            Starts(".env."),
            Starts(".env-"),
            Starts(".env_"),
            Is(".dev.vars"),
            Starts(".dev.vars."),
        ],
        paths: &[],
        names_with_hosts: &[],
    },
];

/// Words in a file's name which say that it has no real values.
const EXAMPLE_WORDS: [&str; 8] = [
    "example", "examples", "sample", "template", "tmpl", "tpl", "dist", "schema",
];

/// The extensions of editors' swap files, of source code, and of files that are encrypted.
const OTHER_EXTENSIONS: [&str; 13] = [
    "swp", "swo", "js", "cjs", "mjs", "ts", "py", "go", "rs", "md", "gpg", "age", "enc",
];

/// A syntax, with the files that are written in it.
struct Reader {
    format: Format,
    syntax: &'static dyn Syntax,
    /// The names that make a file a source in any folder.
    names: &'static [NameRule],
    /// The ends of the paths of sources whose own names tell too little.
    paths: &'static [&'static str],
    /// The names of the credential files whose hosts are taken from this syntax. A variable can
    /// move such a file, so some of these are wider than `names`.
    names_with_hosts: &'static [NameRule],
}

/// A test of a file's name.
enum NameRule {
    Is(&'static str),
    Starts(&'static str),
    Ends(&'static str),
    Contains(&'static str),
}

impl NameRule {
    fn matches(&self, name: &str) -> bool {
        match *self {
            Is(whole) => name == whole,
            Starts(start) => name.starts_with(start),
            Ends(end) => name.ends_with(end),
            Contains(part) => name.contains(part),
        }
    }
}

impl Format {
    /// Returns the format of the file called `name` in a project's folder, if that is a source.
    pub fn of_name(name: &str) -> Option<Self> {
        // An editor's backup holds the same secrets.
        let name = name.trim_end_matches('~');
        let reader = READERS
            .iter()
            .find(|reader| reader.names.iter().any(|rule| rule.matches(name)))?;
        if has_no_real_values(name) {
            return None;
        }
        Some(reader.format)
    }

    /// Returns the format of a file that a tool call names, if that is a source.
    pub fn of_path(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        if let Some(format) = Self::of_name(&name) {
            return Some(format);
        }
        for reader in &READERS {
            if reader.paths.iter().any(|end| path.ends_with(end)) {
                return Some(reader.format);
            }
        }
        if is_named_like_a_key(&name) {
            return Some(Self::KeyFile);
        }
        None
    }

    /// Returns whether every file of this format is an env file.
    pub fn is_env_file(self) -> bool {
        matches!(self, Self::Dotenv | Self::Envrc)
    }

    /// Returns whether `text` is read as variables, whose values may refer to each other.
    pub fn sets_variables(self, text: &[u8]) -> bool {
        self.syntax(text)
            .is_some_and(|syntax| syntax.sets_variables())
    }

    /// Lists the values in the `text` of the file at `path`.
    pub fn fields(self, path: &Path, text: &[u8]) -> Vec<Field> {
        match self.syntax(text) {
            Some(syntax) => syntax.fields(path, text),
            None => Vec::new(),
        }
    }

    /// Lists the other files, of the same format, that the `text` of the file at `path` includes.
    pub fn includes(self, path: &Path, text: &[u8]) -> Vec<Include> {
        match self.syntax(text) {
            Some(syntax) => syntax.includes(path, text),
            None => Vec::new(),
        }
    }

    /// Returns the reader of `text`, or `None` if that holds no values.
    fn syntax(self, text: &[u8]) -> Option<&'static dyn Syntax> {
        match self {
            Self::KeyFile | Self::Unknown if whole_file::is_private_key(text) => {
                Some(&whole_file::WholeFile)
            }
            Self::Unknown => Some(guess_syntax(text)),
            _ => READERS
                .iter()
                .find(|reader| reader.format == self)
                .map(|reader| reader.syntax),
        }
    }
}

/// Returns the reader that gives the hosts of the secrets in the credential file at `path`.
pub(crate) fn syntax_of_hosts(path: &Path) -> &'static dyn Syntax {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    for reader in &READERS {
        if reader
            .names_with_hosts
            .iter()
            .any(|rule| rule.matches(&name))
        {
            return reader.syntax;
        }
    }
    &config::SETTINGS
}

/// Chooses a reader for a file that a person has said holds secrets.
fn guess_syntax(text: &[u8]) -> &'static dyn Syntax {
    if matches!(text.trim_ascii_start(), [b'{' | b'[', ..]) {
        &config::SECRETS
    } else if dotenv::has_assignment(text) {
        &dotenv::Dotenv
    } else {
        &whole_file::WholeFile
    }
}

fn has_no_real_values(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let extension = name.rsplit('.').next().unwrap_or_default();
    let is_example = name
        .split(['.', '-', '_'])
        .any(|word| EXAMPLE_WORDS.contains(&word));
    is_example || OTHER_EXTENSIONS.contains(&extension)
}

fn is_named_like_a_key(name: &str) -> bool {
    let is_ssh_key = name.starts_with("id_") && !name.contains('.');
    name.ends_with(".pem") || name.ends_with(".key") || is_ssh_key
}

#[cfg(test)]
mod tests {
    use super::*;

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

    #[test]
    fn a_path_tells_more_than_a_name() {
        for (path, format) in [
            ("a/.envrc.local", Some(Format::Envrc)),
            ("a/.npmrc~", Some(Format::Fields)),
            ("a/.my.cnf", Some(Format::MySql)),
            ("a/.netrc", Some(Format::Netrc)),
            ("a/.pgpass", Some(Format::Pgpass)),
            ("a/.git-credentials", Some(Format::GitCredentials)),
            ("a/.kube/config", Some(Format::Fields)),
            ("a/my.kube/config", None),
            ("a/id_ed25519", Some(Format::KeyFile)),
            ("a/id_ed25519.pub", None),
            ("a/tls.key", Some(Format::KeyFile)),
        ] {
            assert_eq!(Format::of_path(Path::new(path)), format, "{path}");
        }
    }

    #[test]
    fn the_text_of_an_unknown_file_decides_how_it_is_read() {
        for (text, name, sets_variables) in [
            ("# note\nA=1", "A", true),
            (" {\"a\":\"1\"}", "listed.a", false),
            ("[s]\na=1", "s.a", false),
            ("only a value\n", "listed", false),
        ] {
            let fields = Format::Unknown.fields(Path::new("listed"), text.as_bytes());
            assert_eq!(fields[0].name, name);
            assert_eq!(
                Format::Unknown.sets_variables(text.as_bytes()),
                sets_variables
            );
        }
    }

    #[test]
    fn a_key_file_has_a_value_only_if_it_holds_a_private_key() {
        for (kind, count) in [("PRIVATE KEY", 1), ("CERTIFICATE", 0)] {
            let text = format!("-----BEGIN {kind}-----\nAAAA\n-----END {kind}-----\n");
            let fields = Format::KeyFile.fields(Path::new("a.pem"), text.as_bytes());
            assert_eq!(fields.len(), count);
        }
    }
}
