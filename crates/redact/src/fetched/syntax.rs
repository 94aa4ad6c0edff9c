//! Splits one line of fetched output into names and values.
//!
//! Each function gives `None` or `false` when in doubt, and then the whole line is one value.

use std::ops::Range;

use hushgate_core::text;

use super::looks;
use crate::json::{self, Kind};

const LONGEST_NAME: usize = 128;
/// How much of a name may be unguessable.
const NAME_PERCENT: usize = 70;

/// The border of a table that is drawn with lines.
const BAR: &[u8] = "│".as_bytes();

/// The words in the headers and titles of the tools' tables.
const HEADER_WORDS: &str = "key value name secret secrets note type path metadata data raw \
    computed visibility arn id version stages created date string get parameter parameters by \
    last modified credentials access session token expiration assume role user assumed content \
    attributes";

/// The name and the value of `name: value` or `name=value`.
pub struct Pair {
    pub name: Range<usize>,
    /// The value, with any quotes. It may be empty.
    pub value: Range<usize>,
    /// Whether a colon follows the name, so that indented lines may belong to it.
    pub is_yaml: bool,
}

/// How sure it must be that a word is a name, and not the start of a secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Names {
    /// The tool prints names.
    Expected,
    /// The tool prints a value, which may be a text with names in it.
    Doubtful,
}

/// Returns whether `line`, which is trimmed, is JSON or a line of it.
pub fn is_json(line: &[u8]) -> bool {
    let is_scalar = |word: &[u8]| {
        looks::is_blank(word)
            || word
                .iter()
                .all(|byte| byte.is_ascii_digit() || b"-+.e".contains(byte))
    };
    json::tokens(line, 0).all(|token| token.kind != Kind::Word || is_scalar(&line[token.range]))
}

/// Splits `line`, which is trimmed, if it is a pair of YAML, TOML or an env file.
pub fn pair(line: &[u8], names: Names) -> Option<Pair> {
    let start = ["export ", "declare -x ", "declare -- "]
        .iter()
        .find(|keyword| line.starts_with(keyword.as_bytes()))
        .map_or(0, |keyword| keyword.len());
    let sign = line
        .iter()
        .take(LONGEST_NAME)
        .position(|byte| b":=".contains(byte))?;
    let name = line[start..sign].trim_ascii_end();
    let value = line[sign + 1..].trim_ascii_start();
    let is_yaml = line[sign] == b':';
    let is_spaced = value.is_empty() || line[sign + 1].is_ascii_whitespace();

    let is_pair = if is_yaml {
        is_spaced && (names == Names::Expected || looks::is_wordy(name))
    } else {
        // Base64 ends in these signs, and a password may have one.
        let is_capitals = !name.iter().any(u8::is_ascii_lowercase);
        let is_clear = looks::is_wordy(name) && (is_capitals || is_spaced);
        let has_value = !matches!(value, [] | [b'=']);
        is_clear
            || (names == Names::Expected && has_value && (is_capitals || looks::is_plain(name)))
    };
    (is_pair && is_name(name)).then(|| Pair {
        name: start..start + name.len(),
        value: line.len() - value.len()..line.len(),
        is_yaml,
    })
}

/// Returns whether `name` may be that of a field or a row.
pub fn is_name(name: &[u8]) -> bool {
    let is_spelled = name
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b"_-./ ".contains(byte));
    let is_random =
        name.len() >= 8 && text::is_random(name, NAME_PERCENT) && !looks::is_wordy(name);
    (1..=LONGEST_NAME).contains(&name.len())
        && is_spelled
        && !is_random
        && name.split(|&byte| byte == b' ').count() <= 3
        && !name.windows(2).any(|pair| pair == b"  ")
}

/// Returns `range` of `line` without the quotes around it.
pub fn unquoted(line: &[u8], range: Range<usize>) -> Range<usize> {
    match line[range.clone()] {
        [b'"', .., b'"'] | [b'\'', .., b'\''] => range.start + 1..range.end - 1,
        _ => range,
    }
}

/// Returns the quote that `value` opens, if the line ends before that is closed.
pub fn open_quote(value: &[u8]) -> Option<u8> {
    match value {
        [quote @ (b'"' | b'\''), rest @ ..] if !has_quote(rest, *quote) => Some(*quote),
        _ => None,
    }
}

/// Returns whether `text` has a `quote` that no backslash escapes.
pub fn has_quote(text: &[u8], quote: u8) -> bool {
    let mut bytes = text.iter();
    while let Some(&byte) = bytes.next() {
        if byte == quote {
            return true;
        }
        if byte == b'\\' && quote == b'"' {
            bytes.next();
        }
    }
    false
}

/// Returns whether `line` is a table's frame, its title or its header, or divides two documents.
pub fn is_frame(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    let is_drawn =
        |sign: char| "-=+| \t".contains(sign) || ('\u{2500}'..='\u{257f}').contains(&sign);
    if line.chars().all(is_drawn) {
        return true;
    }
    if line.starts_with("=== ") && line.ends_with(" Config Vars") {
        return true;
    }

    let bytes = line.as_bytes();
    let is_laid_out = line.starts_with(is_drawn) || line.contains("  ");
    let is_header_word = |word: Range<usize>| text::is_among_in_any_case(HEADER_WORDS, &line[word]);
    // A row such as `key    secret` is in small letters.
    let mut cells = line.split(is_drawn).filter(|cell| !cell.is_empty());
    is_laid_out
        && line
            .chars()
            .all(|sign| sign.is_ascii_alphabetic() || is_drawn(sign))
        && cells.all(|cell| cell.starts_with(|letter: char| letter.is_ascii_uppercase()))
        && text::words(bytes).all(is_header_word)
}

/// Returns whether `line` is the heading of a section of INI or TOML.
pub fn is_section(line: &[u8]) -> bool {
    matches!(line, [b'[', name @ .., b']'] if is_name(name) && looks::is_wordy(name))
}

/// Splits a row of a table with borders or with tabs into its cells, which are trimmed.
pub fn cells(line: &[u8]) -> Option<Vec<Range<usize>>> {
    let border: &[u8] = if line.starts_with(BAR) {
        BAR
    } else if line.starts_with(b"|") && line.ends_with(b"|") {
        b"|"
    } else if line.contains(&b'\t') {
        b"\t"
    } else {
        return None;
    };

    let mut cells = Vec::new();
    let mut start = 0;
    for end in memchr::memmem::find_iter(line, border).chain([line.len()]) {
        // A bar with no space around it is part of a value.
        let is_in_value = border == b"|"
            && end > start
            && end < line.len()
            && line[end - 1] != b' '
            && !line[end..].starts_with(b"|  ");
        if is_in_value {
            continue;
        }
        let cell = &line[start..end];
        let first = end - cell.trim_ascii_start().len();
        if first < end {
            cells.push(first..first + cell.trim_ascii().len());
        }
        start = line.len().min(end + border.len());
    }
    Some(cells)
}

/// Splits a row that has two or more spaces after its name.
pub fn spaced_row(line: &[u8]) -> Option<Pair> {
    let gap = memchr::memmem::find(line, b"  ")?;
    let value = line[gap..].trim_ascii_start();
    is_name(&line[..gap]).then(|| Pair {
        name: 0..gap,
        value: line.len() - value.len()..line.len(),
        is_yaml: false,
    })
}

/// Returns the length of the line number that `cat -n`, `grep -n` or an agent's reader put first.
pub fn line_number(line: &[u8]) -> usize {
    const MOST_DIGITS: usize = 4;

    let number = line.trim_ascii_start();
    let digits = number
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    let rest = &number[digits..];
    let sign = ["\t", "→", "| ", ": "]
        .iter()
        .find(|sign| rest.starts_with(sign.as_bytes()));
    match sign {
        Some(sign) if (1..=MOST_DIGITS).contains(&digits) => line.len() - rest.len() + sign.len(),
        _ => 0,
    }
}
