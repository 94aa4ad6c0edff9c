//! Other programs' credential files. Only their secrets matter here, so the readers take what they can from any text.

pub mod mysql;

use std::path::Path;

use crate::classify::Presumption;
use crate::structured;

/// A value, named `section.field` or `program.field`.
pub struct Field {
    pub name: String,
    pub value: Vec<u8>,
    /// Other forms of the value: as written, or decoded.
    pub readings: Vec<Vec<u8>>,
    pub presumption: Presumption,
}

impl Field {
    fn new(section: &str, field: &str, value: &[u8], presumption: Presumption) -> Self {
        Self { name: format!("{section}.{field}"), value: value.to_vec(), readings: Vec::new(), presumption }
    }

    /// npm, Docker and kubectl keep these fields in base64; what they stand for is the secret.
    fn decoding_base64(mut self, field: &str) -> Self {
        if ["auth", "_auth", "_password", "client-key-data"].contains(&field)
            && let Ok(decoded) = data_encoding::BASE64.decode(&self.value)
        {
            let password = decoded.splitn(2, |&byte| byte == b':').nth(1).filter(|_| field.ends_with("auth"));
            match password {
                Some(password) => self.readings.push(password.to_vec()),
                None if field == "client-key-data" => self.value = decoded,
                None => self.readings.push(decoded),
            }
        }
        self
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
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
    let is_generic =
        |name: &str| ["config", "credentials", "hosts"].contains(&name.split('.').next().unwrap_or_default());
    names.take(2).find(|name| !is_generic(name)).unwrap_or_default().trim_start_matches('.').to_owned()
}

/// INI, TOML and block-style YAML, line by line, and JSON.
pub fn fields(path: &Path, text: &[u8], presumption: Presumption) -> Vec<Field> {
    let mut section = program(path);
    let mut fields = Vec::new();
    if let Ok(json @ serde_json::Value::Object(_)) = serde_json::from_slice(text) {
        structured::each_field("", &json, &mut |field, value| {
            fields.push(Field::new(&section, field, value.as_bytes(), presumption).decoding_base64(field));
        });
        return fields;
    }
    for line in lines(text) {
        if let [b'[', name @ .., b']'] = line {
            section = String::from_utf8_lossy(name.trim_ascii()).into_owned();
            continue;
        }
        // A line that is commented out still holds a secret.
        let line = &line[line.iter().take_while(|byte| b"#;- \t".contains(byte)).count()..];
        let is_separator = |&at: &usize| matches!(line[at..], [b'=', ..] | [b':', b' ' | b'\t', ..]);
        let Some(separator) = (0..line.len()).find(is_separator) else { continue };
        // npm puts the registry's address before the field.
        let field = line[..separator].trim_ascii().rsplit(|&byte| byte == b':').next().unwrap_or_default();
        let field = String::from_utf8_lossy(unquote(field));
        if field.contains(' ') {
            continue;
        }
        let written = line[separator + 1..].trim_ascii();
        let comment = written.windows(2).position(|pair| matches!(pair, [b' ' | b'\t', b'#' | b';']));
        let value = match comment {
            Some(comment) if unquote(written) == written => unquote(written[..comment].trim_ascii()),
            _ => unquote(written),
        };
        fields.push(Field::new(&section, &field, value, presumption).decoding_base64(&field));
    }
    fields
}

pub fn netrc(text: &[u8]) -> Vec<Field> {
    let words = |line: &[u8]| -> Vec<Vec<u8>> {
        let plain =
            || line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).map(<[u8]>::to_vec).collect();
        line.contains(&b'"').then(|| shlex::bytes::split(line)).flatten().unwrap_or_else(plain)
    };
    let words: Vec<Vec<u8>> = lines(text).filter(|line| !line.starts_with(b"#")).flat_map(words).collect();
    let passwords = words.windows(2).filter(|pair| pair[0] == b"password");
    passwords.map(|pair| Field::new("netrc", "password", &pair[1], Presumption::Credential)).collect()
}

/// `host:port:database:user:password`, where a backslash escapes the next character.
pub fn pgpass(text: &[u8]) -> Vec<Field> {
    let password = |line: &[u8]| {
        let (mut bytes, mut colons, mut password) = (line.iter(), 0, Vec::new());
        while let Some(&byte) = bytes.next() {
            match byte {
                b':' if colons < 4 => colons += 1,
                b'\\' => password.extend(bytes.next().filter(|_| colons == 4)),
                _ if colons == 4 => password.push(byte),
                _ => {}
            }
        }
        Field::new("pgpass", "password", &password, Presumption::Credential)
    };
    lines(text).filter(|line| !line.starts_with(b"#")).map(password).collect()
}

pub fn git_credentials(text: &[u8]) -> Vec<Field> {
    lines(text).map(|url| Field::new("git-credentials", "password", url, Presumption::Setting)).collect()
}
