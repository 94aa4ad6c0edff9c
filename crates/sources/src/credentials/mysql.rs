//! MySQL and MariaDB option files.

use std::path::{Path, PathBuf};

use super::{Field, lines};
use crate::classify::Presumption;

#[derive(Default)]
pub struct OptionFile {
    pub fields: Vec<Field>,
    /// The files that `!include` and `!includedir` name.
    pub includes: Vec<PathBuf>,
}

pub fn parse(path: &Path, text: &[u8]) -> OptionFile {
    let mut file = OptionFile::default();
    let mut section = "client".to_owned();
    let beside = |name: &[u8]| path.with_file_name(&*String::from_utf8_lossy(name.trim_ascii()));
    for line in lines(text) {
        if let Some(folder) = line.strip_prefix(b"!includedir") {
            let entries = beside(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            let mut found: Vec<_> = entries.filter(|path| path.extension().is_some_and(|end| end == "cnf")).collect();
            found.sort();
            file.includes.extend(found);
        } else if let Some(name) = line.strip_prefix(b"!include") {
            file.includes.push(beside(name));
        } else if let [b'[', rest @ ..] = line {
            let name = rest.split(|&byte| byte == b']').next().unwrap_or_default();
            section = String::from_utf8_lossy(name.trim_ascii()).to_ascii_lowercase();
        } else if let Some(equals) = line.iter().position(|&byte| byte == b'=') {
            let name = String::from_utf8_lossy(&line[..equals]).to_ascii_lowercase();
            let name = name.trim_start_matches(['#', ';']).trim();
            let written = line[equals + 1..].trim_ascii();
            let is_password = name.trim_end_matches(['1', '2', '3']).ends_with("password");
            let presumption = if is_password { Presumption::Credential } else { Presumption::Setting };
            let mut field = Field::new(&section, name, &value(written), presumption);
            // What follows a tight `#` is a comment to the server, but its owner meant it as part of the password.
            let spaced_comment = written.windows(2).position(|pair| matches!(pair, [b' ' | b'\t', b'#']));
            field
                .readings
                .push(super::unquote(written[..spaced_comment.unwrap_or(written.len())].trim_ascii()).to_vec());
            file.fields.extend((!name.contains(' ')).then_some(field));
        }
    }
    file
}

fn value(written: &[u8]) -> Vec<u8> {
    let (mut quote, mut escaped) = (None, false);
    let opens_comment = |&byte: &u8| {
        if matches!(byte, b'"' | b'\'') && !escaped && quote.is_none_or(|open| open == byte) {
            quote = quote.xor(Some(byte));
        }
        escaped = quote.is_some() && byte == b'\\' && !escaped;
        byte == b'#' && quote.is_none()
    };
    let end = written.iter().position(opens_comment).unwrap_or(written.len());
    let mut bytes = super::unquote(written[..end].trim_ascii()).iter().copied();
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
