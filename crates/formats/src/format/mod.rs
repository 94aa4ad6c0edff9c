//! The kinds of sources, and the reader of each.
//!
//! `places` lists the files that are sources by their names, and `extensions` tells the syntax of
//! those that are sources only if they hold a secret.

mod extensions;
mod places;

use std::path::Path;

use hushgate_core::name;

use crate::spans::split_once;
use crate::syntax::document::{Document, Purpose};
use crate::syntax::{
    Syntax, config, dotenv, envrc, git_credentials, mysql, netrc, one_value, pgpass, whole_file,
};
use crate::{Field, Include, holds};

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
    /// A program's settings, in which a value's name, shape or place makes it a secret.
    Settings(Language),
    /// A file for secrets, in which a value is one unless it is plainly a setting.
    Secrets(Language),
    /// A file that holds a key or a password and nothing else.
    OneValue,
    /// A file that is a source only if it holds a private key.
    KeyFile,
    /// A file that the config lists, and whose name tells nothing. Its text decides.
    Unknown,
    /// hushgate's encrypted store, which is not read here.
    Store,
}

/// A syntax in which values have names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// JSON, also with comments and trailing commas.
    Json,
    /// YAML, also with the tags of ERB, Helm or Jinja in it.
    Yaml,
    /// TOML.
    Toml,
    /// Sections with lines of `name = value`.
    Ini,
    /// Java's properties.
    Properties,
    /// The language of Terraform and of HashiCorp's other tools.
    Hcl,
    /// XML.
    Xml,
    /// PHP, of which only literal values count.
    Php,
    /// Python, of which only literal values count.
    Python,
    /// A script of a shell, or in JavaScript, Ruby or Elixir, of which only literal values count.
    Script,
}

/// What a reader makes of a text.
#[derive(Default)]
pub struct Parsed {
    /// The values. If the text is broken, they are those that its lines give one by one.
    pub fields: Vec<Field>,
    /// The number of the line, from 1, at which the text stops being in its syntax.
    pub broken_line: Option<usize>,
}

impl Format {
    /// Returns the format of the file called `name` in a project's folder, if that is a source.
    pub fn of_name(name: &str) -> Option<Self> {
        places::format_of(Path::new(""), name)
    }

    /// Returns the format of the file at `path`, if its name or its place makes it a source.
    pub fn of_path(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        if let Some(format) = places::format_of(path.parent()?, &name) {
            return Some(format);
        }
        places::is_named_like_a_key(&name).then_some(Self::KeyFile)
    }

    /// Returns the format of a file that is a source only if one of its fields is a secret.
    ///
    /// Examples, lock files, translations, schemas, and code that is not for settings have none.
    pub fn of_syntax(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        if let Some(format) = extensions::format_of(path.parent()?, &name) {
            return Some(format);
        }
        places::is_named_like_a_value(&name).then_some(Self::OneValue)
    }

    /// Returns the format of a file that a person has said holds secrets.
    pub fn of_listed(path: &Path) -> Self {
        match Self::of_named(path) {
            // The fields of a listed JSON file keep the names that configs already use.
            Self::Settings(Language::Json) if Self::of_path(path).is_none() => Self::Unknown,
            Self::Settings(language) if Self::of_path(path).is_none() => Self::Secrets(language),
            format => format,
        }
    }

    /// Returns the format of a file that a variable names as a program's credentials.
    pub fn of_named(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match Self::of_path(path) {
            // `api.key` is then a source even if it holds no private key.
            Some(Self::KeyFile) => Self::Unknown,
            Some(format) => format,
            None => match Language::of_name(&name) {
                // A script that exports variables is best read as an env file.
                None | Some(Language::Script) => Self::Unknown,
                Some(language) => Self::Settings(language),
            },
        }
    }

    /// Returns whether the name of the file at `path` says that it has no real values.
    pub fn is_example(path: &Path) -> bool {
        extensions::is_example(&path.file_name().unwrap_or_default().to_string_lossy())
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
        self.parse(path, text).fields
    }

    /// Lists the values in the `text` of the file at `path`, and tells whether it is broken.
    pub fn parse(self, path: &Path, text: &[u8]) -> Parsed {
        match self.syntax(text) {
            Some(syntax) => syntax.parse(path, text),
            None => Parsed::default(),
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
    fn syntax(self, text: &[u8]) -> Option<Box<dyn Syntax>> {
        Some(match self {
            Self::Dotenv => Box::new(dotenv::Dotenv),
            Self::Envrc => Box::new(envrc::Envrc),
            Self::Fields => Box::new(config::SETTINGS),
            Self::MySql => Box::new(mysql::MySql),
            Self::Netrc => Box::new(netrc::Netrc),
            Self::Pgpass => Box::new(pgpass::Pgpass),
            Self::GitCredentials => Box::new(git_credentials::GitCredentials),
            Self::Settings(language) => document(language, Purpose::Settings),
            Self::Secrets(language) => document(language, Purpose::Secrets),
            Self::OneValue => Box::new(one_value::OneValue),
            Self::KeyFile | Self::Unknown if whole_file::is_private_key(text) => {
                Box::new(whole_file::WholeFile)
            }
            Self::Unknown => guess_syntax(text),
            Self::KeyFile => Box::new(one_value::BareKey),
            Self::Store => return None,
        })
    }

    /// Returns the reader that gives the hosts of the secrets in the credential file at `path`.
    pub(crate) fn syntax_of_hosts(self, path: &Path, text: &[u8]) -> Box<dyn Syntax> {
        let is_own_reader = match self {
            Self::Settings(_) | Self::Secrets(_) | Self::OneValue => true,
            Self::Unknown => guess_language(text).is_some(),
            _ => false,
        };
        if is_own_reader && let Some(syntax) = self.syntax(text) {
            return syntax;
        }

        // A variable can move these files, so a part of the name is enough for some.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name == ".my.cnf" {
            Box::new(mysql::MySql)
        } else if name.contains("pgpass") {
            Box::new(pgpass::Pgpass)
        } else if name.contains("netrc") {
            Box::new(netrc::Netrc)
        } else if name == ".git-credentials" {
            Box::new(git_credentials::GitCredentials)
        } else {
            Box::new(config::SETTINGS)
        }
    }
}

fn document(language: Language, purpose: Purpose) -> Box<dyn Syntax> {
    Box::new(Document { language, purpose })
}

/// Chooses a reader for a file that a person has said holds secrets.
fn guess_syntax(text: &[u8]) -> Box<dyn Syntax> {
    match guess_language(text) {
        Some(Language::Json) => document(Language::Json, Purpose::Listed),
        Some(language) => document(language, Purpose::Secrets),
        None if text.trim_ascii_start().starts_with(b"[") => Box::new(config::SECRETS),
        None if dotenv::has_assignment(text) => Box::new(dotenv::Dotenv),
        None => Box::new(whole_file::WholeFile),
    }
}

/// Returns the language that the start of `text` gives away.
fn guess_language(text: &[u8]) -> Option<Language> {
    let text = text.trim_ascii();
    let has_nested_map = holds(text, b":\n ") || holds(text, b":\r\n ") || holds(text, b":\n- ");
    match text {
        [b'{', ..] => Some(Language::Json),
        [b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [b'{' | b'"', ..]) => {
            Some(Language::Json)
        }
        [b'<', b'?', b'p', b'h', b'p', ..] => Some(Language::Php),
        [b'<', .., b'>'] if holds(text, b"</") => Some(Language::Xml),
        [b'[', ..] => None,
        _ if has_nested_map && !text.split(|&byte| byte == b'\n').any(is_assignment) => {
            Some(Language::Yaml)
        }
        _ => None,
    }
}

/// Returns whether `line` is `KEY=value`.
fn is_assignment(line: &[u8]) -> bool {
    let line = line.strip_prefix(b"export ").unwrap_or(line);
    split_once(line, b'=').is_some_and(|(key, _)| name::is_variable(key.trim_ascii_end()))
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
