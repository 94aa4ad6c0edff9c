//! `.netrc`, as any of curl, Python, git and ftp may read it. They disagree on quotes, comments and letter case.

use super::{Field, lines, uncommented, unquote};
use crate::classify::DefaultClass;
use crate::classify::plain as setting;
use crate::dotenv;

/// Each keyword that a value follows, and the field that it sets.
const KEYWORDS: [(&str, &str); 6] = [
    ("machine", "machine"),
    ("login", "login"),
    ("user", "login"),
    ("password", "password"),
    ("passwd", "password"),
    ("account", "account"),
];

/// Bounds the work on a file that is one endless word.
const LONGEST_VALUE: usize = 16 * 1024;

/// Reads what follows every keyword. One that is really a value only adds a field.
pub fn netrc(text: &[u8]) -> Vec<Field> {
    let mut fields = Vec::new();
    // A value may be on the line after its keyword.
    let mut awaited = None;
    let mut awaited_in_comment = None;
    for written in lines(text) {
        let line = uncommented(written);
        if line.len() == written.len() {
            read_line(line, &mut awaited, &mut fields);
            awaited_in_comment = None;
            continue;
        }
        let mut found = Vec::new();
        read_line(line, &mut awaited_in_comment, &mut found);
        // Most comments are prose, in which any word may follow `password`.
        let is_entry = found.iter().any(|field| field.name == "netrc.machine");
        found.retain(|field| {
            is_entry || field.default_class == DefaultClass::Setting || !is_prose(field, line)
        });
        fields.extend(found);
    }
    fields
}

fn is_prose(field: &Field, line: &[u8]) -> bool {
    let is_alone = dotenv::words(line).len() == 2;
    setting::is_plain(field.value.expose())
        && (!is_alone || setting::is_weak("", field.value.expose()))
}

fn read_line(line: &[u8], awaited: &mut Option<&'static str>, fields: &mut Vec<Field>) {
    for range in dotenv::words(line) {
        let word = &line[range.clone()];
        if matches!(word, b"=" | b":") {
            continue;
        }
        if let Some(name) = awaited.take() {
            fields.push(field(name, &line[range.start..]));
        }
        // People also write `password=…` and `password:`.
        let length = word.iter().take_while(|byte| !b"=:".contains(byte)).count();
        let keyword = KEYWORDS
            .iter()
            .find(|(keyword, _)| word[..length].eq_ignore_ascii_case(keyword.as_bytes()));
        match keyword {
            Some((_, name)) if length + 1 < word.len() => {
                fields.push(field(name, &line[range.start + length + 1..]))
            }
            Some((_, name)) => *awaited = Some(name),
            None => {}
        }
    }
}

/// The field whose value starts `rest`.
fn field(name: &str, rest: &[u8]) -> Field {
    let rest = &rest[..rest.len().min(LONGEST_VALUE)];
    let is_secret = matches!(name, "password" | "account");
    let default_class = if is_secret {
        DefaultClass::Credential
    } else {
        DefaultClass::Setting
    };
    // To the programs, a no-break space is a part of the value.
    let word = dotenv::trim(
        rest.split(u8::is_ascii_whitespace)
            .next()
            .unwrap_or_default(),
    );
    let first_part = dotenv::words(word)
        .first()
        .map_or(word, |range| &word[range.clone()]);
    let has_keyword = dotenv::words(word)
        .iter()
        .skip(1)
        .any(|range| is_keyword(&word[range.clone()]));
    // A line that was copied from a terminal may end in a colour code.
    let first_part = first_part
        .split(u8::is_ascii_control)
        .next()
        .unwrap_or_default();
    let (value, readings) = match quoted(rest) {
        Some(inside) => (unescaped(inside), vec![inside.to_vec()]),
        None if has_keyword => (first_part.to_vec(), Vec::new()),
        None => (
            word.to_vec(),
            vec![unescaped(word), first_part.to_vec(), without_quotes(word)],
        ),
    };
    Field {
        readings,
        ..Field::new("netrc", name, &value, default_class)
    }
}

fn is_keyword(word: &[u8]) -> bool {
    KEYWORDS
        .iter()
        .any(|(keyword, _)| word.eq_ignore_ascii_case(keyword.as_bytes()))
}

/// What is between the quotes, if `rest` starts with a quoted word.
fn quoted(rest: &[u8]) -> Option<&[u8]> {
    let quote = rest.first().filter(|byte| b"\"'".contains(byte))?;
    let mut at = 1;
    loop {
        let ends_word = rest
            .get(at + 1)
            .is_none_or(|next| next.is_ascii_whitespace() || !next.is_ascii());
        match rest.get(at)? {
            b'\\' => at += 2,
            byte if byte == quote && ends_word => return Some(unquote(&rest[..=at])),
            _ => at += 1,
        }
    }
}

fn unescaped(written: &[u8]) -> Vec<u8> {
    let mut value = Vec::new();
    let mut bytes = written.iter();
    while let Some(&byte) = bytes.next() {
        match byte {
            b'\\' => value.extend(bytes.next()),
            _ => value.push(byte),
        }
    }
    value
}

fn without_quotes(word: &[u8]) -> Vec<u8> {
    word.iter()
        .copied()
        .filter(|byte| !b"\"'".contains(byte))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(text: &str) -> Vec<String> {
        let fields = netrc(text.as_bytes())
            .into_iter()
            .filter(|field| field.default_class == DefaultClass::Credential);
        fields
            .map(|field| String::from_utf8(field.value.expose().to_vec()).unwrap())
            .collect()
    }

    #[test]
    fn quotes_and_backslashes_are_read_as_curl_reads_them() {
        assert_eq!(
            secrets(r#"login u password "a \"b\" c" account d"#),
            ["a \"b\" c", "d"]
        );
        assert_eq!(secrets(r#"login u password a"b"c"#), ["a\"b\"c"]);
        assert_eq!(
            secrets("login \"u\" password it's\npassword\n  next"),
            ["it's", "next"]
        );
    }

    #[test]
    fn prose_in_a_comment_is_no_entry() {
        assert_eq!(
            secrets("# the password for my account expires soon\n# password rotated\n# account\n"),
            [""; 0]
        );
    }
}
