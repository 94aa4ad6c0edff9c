//! Reads the option files of MySQL and MariaDB.

use std::ops::Range;
use std::path::{Path, PathBuf};

use hushgate_core::text;
use hushgate_redact::marker;

use super::lines::{Line, every_server, lines, unquote};
use super::{Include, Syntax};
use crate::classify::DefaultClass;
use crate::spans::{is_spelled_with, run_length, split_once, up_to};
use crate::{Endpoint, Field, Scheme};

/// The options whose values may be shown to an agent.
const SAFE_OPTIONS: &[&str] = &[
    "port",
    "socket",
    "database",
    "protocol",
    "default-character-set",
    "character-set-server",
    "collation-server",
    "compress",
    "connect-timeout",
    "max-allowed-packet",
    "net-buffer-length",
    "ssl",
    "ssl-mode",
    "ssl-ca",
    "ssl-capath",
    "ssl-cert",
    "ssl-key",
    "ssl-cipher",
    "ssl-verify-server-cert",
    "tls-version",
    "default-auth",
    "plugin-dir",
    "local-infile",
    "auto-rehash",
    "safe-updates",
    "reconnect",
    "quick",
    "single-transaction",
    "show-warnings",
    "datadir",
    "basedir",
    "tmpdir",
    "pid-file",
    "log-error",
    "max-connections",
    "sql-mode",
    "default-storage-engine",
    "default-time-zone",
    "innodb-buffer-pool-size",
    "key-buffer-size",
    "wait-timeout",
    "server-id",
];

/// A part of an option's name that is no longer than this need not be a word.
const LONGEST_ABBREVIATION: usize = 6;

/// The reader of `.my.cnf`.
pub(crate) struct MySql;

impl Syntax for MySql {
    fn fields(&self, path: &Path, text: &[u8]) -> Vec<Field> {
        // A client reads several sections, so any password may go to any of the file's hosts.
        let servers = every_server(text, "host", '=', |host| Endpoint::new(Scheme::MySql, host));

        let mut fields = Vec::new();
        for item in parse(path, text) {
            if let Item::Setting(setting) = item
                && let Some(mut field) = setting.into_field()
            {
                field.endpoints = servers.clone();
                fields.push(field);
            }
        }
        fields
    }

    fn includes(&self, path: &Path, text: &[u8]) -> Vec<Include> {
        lines(text)
            .filter_map(|line| include(path, line.trimmed))
            .collect()
    }
}

/// A line of an option file that is no heading.
pub enum Item {
    /// An option, or a comment.
    Setting(Setting),
    /// An `!include` or an `!includedir`.
    Include(Include),
}

/// One option, in force or commented out.
pub struct Setting {
    /// The section in lower case. It is empty before the first heading.
    pub section: String,
    /// The option's name in lower case.
    pub name: String,
    /// The value as the server reads it, or `None` for a switch.
    pub value: Option<Vec<u8>>,
    /// The value as its owner meant it. What follows a `#` with no space before it is a comment to
    /// the server, but was meant as a part of the password.
    as_meant: Vec<u8>,
    /// Whether the line is a comment.
    pub is_commented_out: bool,
    /// Where the value is written.
    span: Range<usize>,
    line: Range<usize>,
}

impl Setting {
    fn read(line: &Line, section: &str) -> Self {
        let signs = run_length(line.trimmed, |byte| b"#;".contains(byte));
        let option = without_comment(&line.trimmed[signs..]);
        let (name, written) = match split_once(option, b'=') {
            Some((name, value)) => (name, Some(unquote(value.trim_ascii()))),
            None => (option, None),
        };
        Self {
            section: section.to_owned(),
            name: lower_case(name),
            value: written.map(unescaped),
            as_meant: as_meant(line.trimmed).to_vec(),
            is_commented_out: signs > 0,
            span: line.span_of(written.unwrap_or(&option[option.len()..])),
            line: line.span(),
        }
    }

    /// Returns `section.name`, under which the value is masked.
    pub fn label(&self) -> String {
        format!("{}.{}", self.section, self.name)
    }

    /// Returns the name with dashes for underscores, and without the prefix `loose-`.
    pub fn plain_name(&self) -> String {
        self.name
            .replace('_', "-")
            .trim_start_matches("loose-")
            .to_owned()
    }

    /// Returns whether this is a password, for any of the three factors of a login.
    pub fn is_password(&self) -> bool {
        self.name
            .trim_end_matches(['1', '2', '3'])
            .ends_with("password")
    }

    /// Returns the value if it is known to be safe to show, and otherwise a marker.
    pub fn shown(&self) -> String {
        match &self.value {
            None => "true".to_owned(),
            Some(value) if SAFE_OPTIONS.contains(&self.plain_name().as_str()) => {
                String::from_utf8_lossy(value).into_owned()
            }
            Some(_) => marker::marker(&marker::label(&self.label())),
        }
    }

    /// Returns whether the name looks like an option's.
    ///
    /// The rest of a password that spans lines must not be shown as a name.
    pub fn has_plausible_name(&self) -> bool {
        is_spelled_with(self.name.as_bytes(), b"-_.")
            && self.name.split(['-', '_', '.']).all(is_word_of_a_name)
    }

    /// Returns the field of an option that has a value, unless the line is a sentence.
    fn into_field(self) -> Option<Field> {
        if self.name.contains(' ') {
            return None;
        }
        let default_class = if self.is_password() {
            DefaultClass::Credential
        } else {
            DefaultClass::Setting
        };
        let name = match self.section.as_str() {
            "" => format!("client.{}", self.name),
            _ => self.label(),
        };
        Some(Field {
            readings: vec![self.as_meant],
            extent: self.line,
            is_commented_out: self.is_commented_out,
            ..Field::new(name, self.value?, self.span, default_class)
        })
    }
}

/// Lists the options and includes in the `text` of the file at `path`, in their order.
pub fn parse(path: &Path, text: &[u8]) -> Vec<Item> {
    let mut items = Vec::new();
    let mut section = String::new();
    for line in lines(text).filter(|line| !line.is_blank()) {
        if let Some(include) = include(path, line.trimmed) {
            items.push(Item::Include(include));
        } else if let [b'[', heading @ ..] = line.trimmed {
            section = lower_case(up_to(heading, b"]"));
        } else {
            items.push(Item::Setting(Setting::read(&line, &section)));
        }
    }
    items
}

/// Returns what `line` of the file at `path` includes, if it is such a line.
fn include(path: &Path, line: &[u8]) -> Option<Include> {
    if let Some(folder) = line.strip_prefix(b"!includedir") {
        return Some(Include::Folder(beside(path, folder)));
    }
    let file = line.strip_prefix(b"!include")?;
    Some(Include::File(beside(path, file)))
}

fn beside(path: &Path, name: &[u8]) -> PathBuf {
    path.with_file_name(&*String::from_utf8_lossy(name.trim_ascii()))
}

fn lower_case(name: &[u8]) -> String {
    String::from_utf8_lossy(name).trim().to_ascii_lowercase()
}

fn is_word_of_a_name(word: &str) -> bool {
    let letters = word.trim_end_matches(|character: char| character.is_ascii_digit());
    word.len() <= LONGEST_ABBREVIATION || text::is_wordlike(letters.as_bytes())
}

/// Returns `option` up to its first `#` outside quotes, where the server ends it.
fn without_comment(option: &[u8]) -> &[u8] {
    let mut quote = None;
    let mut is_escaped = false;
    for (at, &byte) in option.iter().enumerate() {
        match (quote, byte) {
            (None, b'#') => return option[..at].trim_ascii(),
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(open), _) if byte == open && !is_escaped => quote = None,
            _ => {}
        }
        is_escaped = quote.is_some() && byte == b'\\' && !is_escaped;
    }
    option.trim_ascii()
}

/// Returns the value of `line` with its escapes, and up to a `#` that has a space before it.
fn as_meant(line: &[u8]) -> &[u8] {
    let Some((_, written)) = split_once(line, b'=') else {
        return b"";
    };
    let end = written
        .windows(2)
        .position(|pair| matches!(pair, [b' ' | b'\t', b'#']))
        .unwrap_or(written.len());
    unquote(written[..end].trim_ascii())
}

fn unescaped(written: &[u8]) -> Vec<u8> {
    const BACKSPACE: u8 = 8;

    let mut value = Vec::new();
    let mut bytes = written.iter().copied();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            value.push(byte);
            continue;
        }
        match bytes.next() {
            None => value.push(byte),
            Some(b'n') => value.push(b'\n'),
            Some(b't') => value.push(b'\t'),
            Some(b'r') => value.push(b'\r'),
            Some(b'b') => value.push(BACKSPACE),
            Some(b's') => value.push(b' '),
            Some(same @ (b'"' | b'\'' | b'\\')) => value.push(same),
            Some(other) => value.extend([b'\\', other]),
        }
    }
    value
}

#[cfg(test)]
mod tests {
    use super::super::tests::described;
    use super::*;

    fn passwords(text: &str) -> Vec<String> {
        described(&MySql, ".my.cnf", text, "password")
    }

    fn setting(line: &str) -> Setting {
        Setting::read(&lines(line.as_bytes()).next().unwrap(), "client")
    }

    #[test]
    fn a_password_may_go_to_every_host_of_its_file() {
        assert_eq!(
            passwords("[client]\r\npassword\t= one\r\nhost=a\r\n#host=c\r\n[x]\r\nhost = 'b'\r\n"),
            ["one <one> a b"]
        );
    }

    #[test]
    fn quotes_escapes_and_comments_are_read_as_the_server_reads_them() {
        assert_eq!(
            passwords(
                "password = \"a#\\\"\\sb\" # note\n;password=old\npassword\n# a password = x"
            ),
            [r##"a#" b <a#\"\sb>"##, "#old <old>"]
        );
    }

    #[test]
    fn what_follows_a_tight_hash_is_another_reading() {
        let field = setting("password=one#two #note").into_field().unwrap();
        assert_eq!(field.value.expose(), b"one");
        assert_eq!(field.readings, [b"one#two"]);
    }

    #[test]
    fn includes_are_named_but_not_read() {
        let text = b"!include  more.cnf\n#!include old.cnf\n!includedir /opt/conf.d\n";
        assert_eq!(
            MySql.includes(Path::new("/app/.my.cnf"), text),
            [
                Include::File("/app/more.cnf".into()),
                Include::Folder("/opt/conf.d".into())
            ]
        );
    }

    #[test]
    fn only_options_that_are_known_to_be_safe_are_shown() {
        assert_eq!(setting("loose_ssl_mode=REQUIRED").shown(), "REQUIRED");
        assert_eq!(setting("quick").shown(), "true");
        assert_eq!(setting("user=me").shown(), marker::marker("client.user"));
    }

    #[test]
    fn the_rest_of_a_password_is_no_name() {
        assert!(setting("max_connections=5").has_plausible_name());
        assert!(!setting("fakeZq81Lm42Rt07").has_plausible_name());
    }
}
