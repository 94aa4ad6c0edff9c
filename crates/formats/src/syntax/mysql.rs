//! MySQL and MariaDB option files.

use std::path::{Path, PathBuf};

use hushgate_core::text;
use hushgate_redact::marker;

use super::{Field, lines};
use crate::classify::DefaultClass;

const SAFE: &str = "port socket database protocol default-character-set character-set-server collation-server compress \
    connect-timeout max-allowed-packet net-buffer-length ssl ssl-mode ssl-ca ssl-capath ssl-cert ssl-key ssl-cipher \
    ssl-verify-server-cert tls-version default-auth plugin-dir local-infile auto-rehash safe-updates reconnect quick \
    single-transaction show-warnings datadir basedir tmpdir pid-file log-error max-connections sql-mode \
    default-storage-engine default-time-zone innodb-buffer-pool-size key-buffer-size wait-timeout server-id";

pub enum Item {
    Setting(Setting),
    /// A file that `!include` or `!includedir` names.
    Include(Include),
}

pub enum Include {
    File(PathBuf),
    Folder(PathBuf),
}

pub struct Setting {
    /// In lower case, as is the name. Empty before the first section.
    pub section: String,
    pub name: String,
    pub value: Option<Vec<u8>>,
    /// What follows a tight `#` is a comment to the server, but its owner meant it as part of the password.
    as_meant: Vec<u8>,
    pub is_commented_out: bool,
}

impl Setting {
    pub fn label(&self) -> String {
        format!("{}.{}", self.section, self.name)
    }

    pub fn plain_name(&self) -> String {
        self.name
            .replace('_', "-")
            .trim_start_matches("loose-")
            .to_owned()
    }

    pub fn is_password(&self) -> bool {
        self.name
            .trim_end_matches(['1', '2', '3'])
            .ends_with("password")
    }

    pub fn into_field(self) -> Option<Field> {
        let default_class = if self.is_password() {
            DefaultClass::Credential
        } else {
            DefaultClass::Setting
        };
        let section = if self.section.is_empty() {
            "client"
        } else {
            &self.section
        };
        let field = Field::new(section, &self.name, self.value.as_ref()?, default_class);
        (!self.name.contains(' ')).then_some(Field {
            readings: vec![self.as_meant],
            ..field
        })
    }
}

impl Setting {
    /// The value if it is known to be safe, and otherwise a marker.
    pub fn shown(&self) -> String {
        match &self.value {
            None => "true".to_owned(),
            Some(value) if SAFE.split(' ').any(|safe| safe == self.plain_name()) => {
                String::from_utf8_lossy(value).into_owned()
            }
            Some(_) => marker::marker(&marker::label(&self.label())),
        }
    }

    /// The rest of a password that spans lines must not be shown as a name.
    pub fn has_plausible_name(&self) -> bool {
        let is_word = |word: &str| {
            word.len() <= 6
                || text::is_wordlike(
                    word.trim_end_matches(|c: char| c.is_ascii_digit())
                        .as_bytes(),
                )
        };
        self.name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            && self.name.split(['-', '_', '.']).all(is_word)
    }
}

pub fn parse(path: &Path, text: &[u8]) -> Vec<Item> {
    let (mut items, mut section) = (Vec::new(), String::new());
    let beside = |name: &[u8]| path.with_file_name(&*String::from_utf8_lossy(name.trim_ascii()));
    let lower = |name: &[u8]| String::from_utf8_lossy(name).trim().to_ascii_lowercase();
    for line in lines(text) {
        if let Some(folder) = line.strip_prefix(b"!includedir") {
            items.push(Item::Include(Include::Folder(beside(folder))));
        } else if let Some(name) = line.strip_prefix(b"!include") {
            items.push(Item::Include(Include::File(beside(name))));
        } else if let [b'[', rest @ ..] = line {
            section = lower(rest.split(|&byte| byte == b']').next().unwrap_or_default());
        } else if !line.is_empty() {
            let signs = line.iter().take_while(|byte| b"#;".contains(byte)).count();
            let mut halves = without_comment(&line[signs..]).splitn(2, |&byte| byte == b'=');
            let written = line
                .splitn(2, |&byte| byte == b'=')
                .nth(1)
                .unwrap_or_default();
            let spaced_comment = written
                .windows(2)
                .position(|pair| matches!(pair, [b' ' | b'\t', b'#']));
            items.push(Item::Setting(Setting {
                section: section.clone(),
                name: lower(halves.next().unwrap_or_default()),
                value: halves.next().map(unescaped),
                as_meant: super::unquote(
                    written[..spaced_comment.unwrap_or(written.len())].trim_ascii(),
                )
                .to_vec(),
                is_commented_out: signs > 0,
            }));
        }
    }
    items
}

fn without_comment(written: &[u8]) -> &[u8] {
    let (mut quote, mut escaped) = (None, false);
    let opens_comment = |&byte: &u8| {
        if matches!(byte, b'"' | b'\'') && !escaped && quote.is_none_or(|open| open == byte) {
            quote = quote.xor(Some(byte));
        }
        escaped = quote.is_some() && byte == b'\\' && !escaped;
        byte == b'#' && quote.is_none()
    };
    written[..written
        .iter()
        .position(opens_comment)
        .unwrap_or(written.len())]
        .trim_ascii()
}

fn unescaped(written: &[u8]) -> Vec<u8> {
    let mut bytes = super::unquote(written.trim_ascii()).iter().copied();
    let mut value = Vec::new();
    while let Some(byte) = bytes.next() {
        match if byte == b'\\' { bytes.next() } else { None } {
            None => value.push(byte),
            Some(b'n') => value.push(b'\n'),
            Some(b't') => value.push(b'\t'),
            Some(b'r') => value.push(b'\r'),
            Some(b'b') => value.push(8),
            Some(b's') => value.push(b' '),
            Some(same @ (b'"' | b'\'' | b'\\')) => value.push(same),
            Some(other) => value.extend([b'\\', other]),
        }
    }
    value
}
