//! Other programs' credential files. Only their secrets matter here, so the readers take what they can from any text.

mod config;
pub mod dotenv;
pub mod mysql;
mod netrc;

use std::path::Path;

use hushgate_core::Secret;

pub use self::config::fields;
pub use self::netrc::netrc;
use crate::classify::DefaultClass;

/// A value, named `section.field` or `program.field`.
pub struct Field {
    pub name: String,
    pub value: Secret,
    /// Other forms of the value: as written, or decoded.
    pub readings: Vec<Vec<u8>>,
    pub default_class: DefaultClass,
}

impl Field {
    fn new(section: &str, field: &str, value: &[u8], default_class: DefaultClass) -> Self {
        Self {
            name: format!("{section}.{field}"),
            value: Secret::new(value),
            readings: Vec::new(),
            default_class,
        }
    }

    /// npm, Docker and kubectl keep these fields in base64; what they stand for is the secret.
    fn decoding_base64(mut self, field: &str) -> Self {
        if ["auth", "_auth", "_password", "client-key-data"].contains(&field)
            && let Ok(decoded) = data_encoding::BASE64.decode(self.value.expose())
        {
            let password = decoded
                .splitn(2, |&byte| byte == b':')
                .nth(1)
                .filter(|_| field.ends_with("auth"));
            match password {
                Some(password) => self.readings.push(password.to_vec()),
                None if field == "client-key-data" => self.value = Secret::new(decoded),
                None => self.readings.push(decoded),
            }
        }
        self
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| b"\r\n".contains(byte))
        .map(dotenv::trim)
        .filter(|line| !line.is_empty())
}

/// `line` without the signs that make it a comment. A line that is commented out still holds a secret.
fn uncommented(line: &[u8]) -> &[u8] {
    let signs = line
        .iter()
        .take_while(|byte| b"#; \t".contains(byte))
        .count();
    dotenv::trim(&line[signs..])
}

fn unquote(value: &[u8]) -> &[u8] {
    match value {
        [b'"', inside @ .., b'"'] | [b'\'', inside @ .., b'\''] => inside,
        _ => value,
    }
}

/// `.npmrc` gives `npmrc`, and `.kube/config` gives `kube`.
fn program(path: &Path) -> String {
    let names = path.iter().rev().map(|name| name.to_string_lossy());
    let is_generic = |name: &str| {
        ["config", "credentials", "hosts"].contains(&name.split('.').next().unwrap_or_default())
    };
    names
        .take(2)
        .find(|name| !is_generic(name))
        .unwrap_or_default()
        .trim_start_matches('.')
        .to_owned()
}

/// `host:port:database:user:password`, where a backslash escapes the next character.
pub fn pgpass(text: &[u8]) -> Vec<Field> {
    let mut fields = Vec::new();
    for line in lines(text) {
        let [host, port, database, user, password] = pgpass_columns(uncommented(line));
        // Many such files start with a comment that names the columns.
        let has_port = port == b"*" || port.iter().all(u8::is_ascii_digit);
        if line.starts_with(b"#") && !has_port {
            continue;
        }
        for (name, value) in [("host", host), ("database", database), ("user", user)] {
            fields.push(Field::new("pgpass", name, &value, DefaultClass::Setting));
        }
        fields.push(Field::new(
            "pgpass",
            "password",
            dotenv::trim(&password),
            DefaultClass::Credential,
        ));
    }
    fields
}

fn pgpass_columns(line: &[u8]) -> [Vec<u8>; 5] {
    let mut columns: [Vec<u8>; 5] = Default::default();
    let mut column = 0;
    let mut bytes = line.iter();
    while let Some(&byte) = bytes.next() {
        match byte {
            b':' if column < 4 => column += 1,
            b'\\' => columns[column].extend(bytes.next()),
            _ => columns[column].push(byte),
        }
    }
    columns
}

pub fn git_credentials(text: &[u8]) -> Vec<Field> {
    let field = |line| {
        Field::new(
            "git-credentials",
            "password",
            uncommented(line),
            DefaultClass::Setting,
        )
    };
    lines(text).map(field).collect()
}
