//! Reads `.netrc`, as any of curl, Python, git and ftp may read it.
//!
//! They disagree on quotes, comments and letter case, so whatever follows a keyword is a value. A
//! keyword that is really a value only adds a field.

use std::path::Path;

use super::lines::{Line, lines, without_backslashes};
use super::{Syntax, spaces};
use crate::classify::{self, DefaultClass};
use crate::spans::{run_length, up_to};
use crate::{Endpoint, Endpoints, Field, Scheme};

const MACHINE: &str = "netrc.machine";

/// Each word that a value follows.
const KEYWORDS: [Keyword; 6] = [
    Keyword::new("machine", MACHINE, DefaultClass::Setting),
    Keyword::new("login", "netrc.login", DefaultClass::Setting),
    Keyword::new("user", "netrc.login", DefaultClass::Setting),
    Keyword::new("password", "netrc.password", DefaultClass::Credential),
    Keyword::new("passwd", "netrc.password", DefaultClass::Credential),
    Keyword::new("account", "netrc.account", DefaultClass::Credential),
];

/// Bounds the work on a file that is one endless word.
const LONGEST_VALUE: usize = 16 * 1024;

/// The reader of `.netrc`.
pub struct Netrc;

impl Syntax for Netrc {
    fn fields(&self, _path: &Path, text: &[u8]) -> Vec<Field> {
        let mut fields = Vec::new();
        let mut machine = Machine::new(text);
        // A value may be on the line after its keyword.
        let mut awaited = None;
        let mut awaited_in_comment = None;

        for line in lines(text).filter(|line| !line.is_blank()) {
            if line.is_comment() {
                let found = read_line(&line, &mut awaited_in_comment, &mut machine);
                fields.extend(without_prose(found, line.uncommented()));
            } else {
                fields.extend(read_line(&line, &mut awaited, &mut machine));
                awaited_in_comment = None;
            }
        }
        fields
    }
}

/// A word that a value follows, with the field that it sets.
#[derive(Clone, Copy)]
struct Keyword {
    word: &'static str,
    field: &'static str,
    default_class: DefaultClass,
}

impl Keyword {
    const fn new(word: &'static str, field: &'static str, default_class: DefaultClass) -> Self {
        Self {
            word,
            field,
            default_class,
        }
    }

    fn of(word: &[u8]) -> Option<Self> {
        KEYWORDS
            .into_iter()
            .find(|keyword| word.eq_ignore_ascii_case(keyword.word.as_bytes()))
    }
}

/// Follows which machine's entry the reader is in.
///
/// Only the plain spelling, `machine NAME`, names a host. The `default` entry has none.
struct Machine<'t> {
    text: &'t [u8],
    /// How much of the text has been followed.
    position: usize,
    awaits_name: bool,
    endpoints: Endpoints,
}

impl<'t> Machine<'t> {
    fn new(text: &'t [u8]) -> Self {
        Self {
            text,
            position: 0,
            awaits_name: false,
            endpoints: Endpoints::default(),
        }
    }

    /// Returns the machine of the word at `position`, which is never before the last one asked for.
    fn at(&mut self, position: usize) -> Endpoints {
        let passed = String::from_utf8_lossy(&self.text[self.position..position]);
        self.position = position;

        for word in passed.split_whitespace() {
            let word = word.trim_start_matches('#');
            if ends_an_entry(word) {
                self.endpoints = Endpoints::default();
            } else if self.awaits_name {
                self.endpoints = Endpoint::new(Scheme::Https, word.trim_matches('"')).into();
            }
            self.awaits_name = word.eq_ignore_ascii_case("machine");
        }
        self.endpoints.clone()
    }
}

/// Returns whether `word` starts the next entry, also in a spelling such as `;machine` or
/// `machine=`.
fn ends_an_entry(word: &str) -> bool {
    let keyword = up_to(word.trim_start_matches(['#', ';']).as_bytes(), b"=:");
    keyword.eq_ignore_ascii_case(b"machine") || keyword.eq_ignore_ascii_case(b"default")
}

/// Lists the fields of `line`. `awaited` is the keyword whose value has not come yet.
fn read_line(line: &Line, awaited: &mut Option<Keyword>, machine: &mut Machine) -> Vec<Field> {
    let text = line.uncommented();
    let mut fields = Vec::new();
    for range in spaces::words(text) {
        let word = &text[range.clone()];
        if matches!(word, b"=" | b":") {
            continue;
        }
        let position = line.span_of(word).start;

        if let Some(keyword) = awaited.take() {
            let endpoints = machine.at(position);
            fields.push(field(line, keyword, &text[range.start..], endpoints));
        }

        // People also write `password=…` and `password:`.
        let name = up_to(word, b"=:");
        let value_start = range.start + name.len() + 1;
        match Keyword::of(name) {
            Some(keyword) if value_start < range.end => {
                let endpoints = machine.at(position);
                fields.push(field(line, keyword, &text[value_start..], endpoints));
            }
            keyword => *awaited = keyword,
        }
    }
    fields
}

/// Drops the secrets of a `comment` that is prose, in which any word may follow `password`.
fn without_prose(mut fields: Vec<Field>, comment: &[u8]) -> Vec<Field> {
    let is_entry = fields.iter().any(|field| field.name == MACHINE);
    if !is_entry {
        let is_one_pair = spaces::words(comment).count() == 2;
        fields.retain(|field| {
            let value = field.value.expose();
            field.default_class == DefaultClass::Setting
                || !classify::is_plain_setting(value)
                || (is_one_pair && !classify::is_weak("", value))
        });
    }
    fields
}

/// Reads the value of `keyword`, with which `rest` of `line` starts.
fn field(line: &Line, keyword: Keyword, rest: &[u8], endpoints: Endpoints) -> Field {
    let rest = &rest[..rest.len().min(LONGEST_VALUE)];
    let value = match quoted(rest) {
        Some(inside) => Value::in_quotes(inside),
        None => Value::bare(rest),
    };

    let span = line.span_of(value.written);
    Field {
        readings: value.readings,
        extent: line.span_of(rest).start..span.end,
        endpoints,
        is_commented_out: line.is_comment(),
        ..Field::new(
            keyword.field.to_owned(),
            value.meant,
            span,
            keyword.default_class,
        )
    }
}

/// A value, with what the programs make of it.
struct Value<'t> {
    written: &'t [u8],
    meant: Vec<u8>,
    readings: Vec<Vec<u8>>,
}

impl<'t> Value<'t> {
    fn in_quotes(inside: &'t [u8]) -> Self {
        Self {
            written: inside,
            meant: without_backslashes(inside),
            readings: vec![inside.to_vec()],
        }
    }

    /// Reads the word that starts `rest`.
    fn bare(rest: &'t [u8]) -> Self {
        // To the programs, a no-break space is a part of the value.
        let word = spaces::trim(&rest[..run_length(rest, |byte| !byte.is_ascii_whitespace())]);
        let mut parts = spaces::words(word).map(|part| &word[part]);
        let first = parts.next().unwrap_or(word);
        // A line that was copied from a terminal may end in a colour code.
        let first = &first[..run_length(first, |byte| !byte.is_ascii_control())];

        if parts.any(|part| Keyword::of(part).is_some()) {
            return Self {
                written: first,
                meant: first.to_vec(),
                readings: Vec::new(),
            };
        }

        let mut without_quotes = word.to_vec();
        without_quotes.retain(|byte| !b"\"'".contains(byte));
        Self {
            written: word,
            meant: word.to_vec(),
            readings: vec![without_backslashes(word), first.to_vec(), without_quotes],
        }
    }
}

/// Returns what is between the quotes, if `rest` starts with a quoted word.
fn quoted(rest: &[u8]) -> Option<&[u8]> {
    let quote = rest.first().filter(|byte| b"\"'".contains(byte))?;
    let mut at = 1;
    loop {
        let ends_word = rest
            .get(at + 1)
            .is_none_or(|next| next.is_ascii_whitespace() || !next.is_ascii());
        match rest.get(at)? {
            b'\\' => at += 2,
            byte if byte == quote && ends_word => return Some(&rest[1..at]),
            _ => at += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::described;
    use super::*;

    fn secrets(text: &str) -> Vec<String> {
        let mut fields = Netrc.fields(Path::new(".netrc"), text.as_bytes());
        fields.retain(|field| field.default_class == DefaultClass::Credential);
        fields
            .iter()
            .map(|field| String::from_utf8_lossy(field.value.expose()).into_owned())
            .collect()
    }

    fn passwords(text: &str) -> Vec<String> {
        described(&Netrc, ".netrc", text, "netrc.password")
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

    #[test]
    fn each_password_has_the_machine_of_its_entry() {
        assert_eq!(
            passwords("machine a password one\r\nMACHINE\r\n\t\"b:81\"\r\n password 'x\\'y'\r\n"),
            ["one <one> a", r"x'y <x\'y> b:81"]
        );
    }

    #[test]
    fn an_entry_in_another_spelling_does_not_get_the_earlier_machine() {
        for start in ["machine=b", "machine: b", ";machine b"] {
            let found = passwords(&format!("machine a password one\n{start} password two"));
            assert!(found[1].ends_with("two <two>"), "{start}: {found:?}");
        }
    }

    #[test]
    fn the_default_entry_and_a_password_before_any_entry_have_no_machine() {
        assert_eq!(
            passwords("password one\nmachine a password two default password=three"),
            ["one <one>", "two <two> a", "three <three>"]
        );
    }

    #[test]
    fn an_entry_that_is_commented_out_keeps_its_machine() {
        assert_eq!(
            passwords("machine a password one\n#machine b password old"),
            ["one <one> a", "#old <old> b"]
        );
    }

    #[test]
    fn a_no_break_space_ends_a_value_only_before_a_keyword() {
        assert_eq!(secrets("password a\u{a0}b"), ["a\u{a0}b"]);
        assert_eq!(secrets("password a\u{a0}login\u{a0}me"), ["a"]);
    }
}
