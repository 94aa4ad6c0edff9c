//! Splits an env file into entries.

use std::ops::Range;

use hushgate_core::text;
use memchr::memmem;

use super::{Entry, EntryKind, Quote, Value};
use crate::holds;
use crate::spans::run_length;
use crate::syntax::spaces::{skip_spaces, trim_end};

/// Bounds the search for the last line of a PEM block that has no quotes.
const LONGEST_PEM_BLOCK: usize = 64 * 1024;

/// From this length, a word in one letter case may be base64 too.
const SHORTEST_ONE_CASE_BASE64: usize = 16;

/// How random a word before a lone `=` must be to count as base64, in percent.
const BASE64_RANDOMNESS: usize = 35;

/// A word with an underscore that is no whole base64 counts as the end of some from this length,
/// if this percentage of it is random.
const SHORTEST_PIECE: usize = 8;
const PIECE_RANDOMNESS: usize = 55;

/// Gives the entries of a text, one by one.
pub struct Parser<'t> {
    text: &'t [u8],
    /// Where the next line starts.
    at: usize,
    /// The number of that line.
    line: usize,
    /// Where the last key is, which a stray line takes for its own.
    last_key: Range<usize>,
    /// The quotes that the rest of the text lacks, so that it is searched only once for each.
    unclosed: Vec<u8>,
}

/// The part of an assignment before its value.
struct Head {
    key: Range<usize>,
    /// Where the separator ends.
    end: usize,
}

/// A value, with where it is written.
struct Written {
    /// The range with the quotes.
    span: Range<usize>,
    value: Value,
}

impl Iterator for Parser<'_> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        while self.at < self.text.len() {
            let entry = self.read_line();
            self.pass_line(entry.as_ref().map_or(self.at, |entry| entry.span.end));
            if entry.is_some() {
                return entry;
            }
        }
        None
    }
}

impl<'t> Parser<'t> {
    /// Starts at the first line of `text`.
    pub fn new(text: &'t [u8]) -> Self {
        Self {
            text,
            at: 0,
            line: 1,
            last_key: 0..0,
            unclosed: Vec::new(),
        }
    }

    /// Reads the entry that starts on the next line, unless that is blank or only a comment.
    fn read_line(&mut self) -> Option<Entry> {
        let text = self.text;
        let start = skip_spaces(text, self.at);
        let end = line_end(text, start);
        let signs = run_length(&text[start..], |&byte| byte == b'#');
        // A value that is commented out cannot go on in the next line.
        let (kind, limit) = match signs {
            0 => (EntryKind::Assignment, text.len()),
            _ => (EntryKind::CommentedOut, end),
        };

        if let Some(head) = head(&text[..end], skip_spaces(text, start + signs), kind) {
            self.last_key = head.key;
            let written = self.read_value(&text[..limit], head.end);
            return Some(self.entry(kind, written));
        }
        if signs > 0 || start == end {
            return None;
        }
        let line = start..trim_end(text, start..end);
        Some(self.entry(EntryKind::Stray, Written::bare(text, line, Quote::Single)))
    }

    fn entry(&self, kind: EntryKind, written: Written) -> Entry {
        Entry {
            kind,
            key: String::from_utf8_lossy(&self.text[self.last_key.clone()]).into_owned(),
            line: self.line,
            span: written.span,
            value: written.value,
        }
    }

    /// Goes on to the line after the one that `position` is in, and counts the lines passed.
    fn pass_line(&mut self, position: usize) {
        let text = self.text;
        let end = line_end(text, position);
        let next = match text[end..] {
            [] => end,
            [b'\r', b'\n', ..] => end + 2,
            _ => end + 1,
        };
        self.line += (self.at..next).filter(|&at| ends_line(text, at)).count();
        self.at = next;
    }

    /// Reads the value after a separator that ends at `head_end`.
    fn read_value(&mut self, text: &[u8], head_end: usize) -> Written {
        let start = skip_spaces(text, head_end);
        let line = start..line_end(text, start);
        self.quoted_value(text, line.clone())
            .or_else(|| pem_block(text, line.clone()))
            .unwrap_or_else(|| unquoted_value(text, head_end, line))
    }

    /// Reads the value that starts the rest of a `line`, if it is in quotes.
    fn quoted_value(&mut self, text: &[u8], line: Range<usize>) -> Option<Written> {
        let Range { start, end } = line;
        let quote = Quote::opened_by(text.get(start))?;
        let sign = text[start];
        if self.unclosed.contains(&sign) {
            return None;
        }

        match closing_quote(text, start) {
            Some(close) if is_last_on_line(text, close) => {
                return Some(Written::quoted(text, start, close, quote));
            }
            None if end < text.len() && !text[end..].contains(&sign) => self.unclosed.push(sign),
            _ => {}
        }

        // `"C:\dir\"` and `"{"a":1}"` are meant as quoted, whatever is inside.
        let last = trim_end(text, start..end) - 1;
        let is_shell_word = quote == Quote::Single && holds(&text[start..end], br"'\''");
        if last > start && text[last] == sign && !is_shell_word {
            return Some(Written::quoted(text, start, last, quote));
        }
        None
    }
}

impl Written {
    /// Takes what is between the quotes at `open` and `close`.
    fn quoted(text: &[u8], open: usize, close: usize, quote: Quote) -> Self {
        Self {
            span: open..close + 1,
            value: Value::new(&text[open + 1..close], quote),
        }
    }

    /// Takes all of `span`, which is read as if it were in this kind of `quote`.
    fn bare(text: &[u8], span: Range<usize>, quote: Quote) -> Self {
        Self {
            value: Value::new(&text[span.clone()], quote),
            span,
        }
    }
}

/// Reads `KEY=`, `export KEY=` or `KEY: ` at `start`. `text` ends with the line.
fn head(text: &[u8], start: usize, kind: EntryKind) -> Option<Head> {
    let start = after_export(text, start);
    let key = start..start + run_length(&text[start..], is_in_key);
    let separator = skip_spaces(text, key.end);
    let is_separated = match text[separator..] {
        [b'=', ..] => true,
        // In a comment, this is prose.
        [b':', b' ' | b'\t', ..] => kind == EntryKind::Assignment,
        _ => false,
    };
    if key.is_empty() || !is_separated || is_end_of_base64(&text[key.clone()], &text[separator..]) {
        return None;
    }
    Some(Head {
        key,
        end: separator + 1,
    })
}

/// Passes the word `export` at `start`, unless that is itself the key.
fn after_export(text: &[u8], start: usize) -> usize {
    const EXPORT: &[u8] = b"export";

    if !text[start..].starts_with(EXPORT) {
        return start;
    }
    let word_end = start + EXPORT.len();
    let key = skip_spaces(text, word_end);
    if key == word_end || text.get(key) == Some(&b'=') {
        return start;
    }
    key
}

/// Returns whether `byte` may be a part of a key.
pub fn is_in_key(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.-".contains(byte)
}

/// Returns whether `word` and the `rest` of its line are the last line of base64, with its padding.
///
/// Such a line must never be listed as a key.
fn is_end_of_base64(word: &[u8], rest: &[u8]) -> bool {
    let padding = run_length(rest, |&byte| byte == b'=');
    let after = &rest[padding..];
    // The quote or the comma that closes the value may follow, and so may a comment.
    let signs = run_length(after, |byte| b"\"',;".contains(byte));
    let is_empty_value = after.starts_with(b"\"\"") || after.starts_with(b"''");
    let is_last = match after[signs..].trim_ascii_start() {
        [] => true,
        [b'#', ..] => after[signs].is_ascii_whitespace(),
        _ => false,
    };
    if padding == 0 || !is_last || is_empty_value {
        return false;
    }
    if padding > 1 {
        return true;
    }

    let has_both_cases =
        word.iter().any(u8::is_ascii_lowercase) && word.iter().any(u8::is_ascii_uppercase);
    if word.contains(&b'_') {
        // The URL-safe alphabet has the underscore, and so have most names.
        let has_whole_groups = word.len() % 4 == 3 && word.len() >= SHORTEST_ONE_CASE_BASE64;
        let randomness = if has_whole_groups {
            BASE64_RANDOMNESS
        } else {
            PIECE_RANDOMNESS
        };
        return has_both_cases && word.len() >= SHORTEST_PIECE && text::is_random(word, randomness);
    }
    (has_both_cases || word.len() >= SHORTEST_ONE_CASE_BASE64)
        && text::is_random(word, BASE64_RANDOMNESS)
}

/// Reads a PEM block that starts the rest of a `line`, and goes on in later lines with no quotes.
fn pem_block(text: &[u8], line: Range<usize>) -> Option<Written> {
    let start = line.start;
    if !text[start..].starts_with(b"-----BEGIN ") {
        return None;
    }
    let limit = text.len().min(start + LONGEST_PEM_BLOCK);
    let last_line = start + memmem::find(&text[start..limit], b"-----END ")?;
    if last_line <= line.end {
        return None;
    }
    let end = trim_end(text, start..line_end(text, last_line));
    Some(Written::bare(text, start..end, Quote::Single))
}

/// Reads the rest of a `line` up to its comment. The separator ends at `head_end`.
fn unquoted_value(text: &[u8], head_end: usize, line: Range<usize>) -> Written {
    let Range { start, end } = line;
    let comment = (start..end).find(|&at| text[at] == b'#' && trim_end(text, head_end..at) < at);
    let quote = match &text[start..end] {
        [sign @ (b'"' | b'\''), rest @ ..] if !rest.contains(sign) => Quote::Unclosed,
        _ => Quote::None,
    };
    let span = start..trim_end(text, start..comment.unwrap_or(end));
    Written::bare(text, span, quote)
}

/// Finds the quote that closes the one at `opening`. Only a double quote can be escaped.
pub fn closing_quote(text: &[u8], opening: usize) -> Option<usize> {
    let sign = text[opening];
    let mut at = opening + 1;
    loop {
        match *text.get(at)? {
            byte if byte == sign => return Some(at),
            b'\\' if sign == b'"' => at += 2,
            _ => at += 1,
        }
    }
}

/// Returns whether only spaces and a comment follow the byte at `at` on its line.
fn is_last_on_line(text: &[u8], at: usize) -> bool {
    let next = text.get(skip_spaces(text, at + 1));
    matches!(next, None | Some(b'#' | b'\n' | b'\r'))
}

/// Returns whether the byte at `at` is the last of a line end.
fn ends_line(text: &[u8], at: usize) -> bool {
    text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'))
}

fn line_end(text: &[u8], from: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &text[from..]).map_or(text.len(), |length| from + length)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Describes each entry as `LINE KIND KEY=VALUE`.
    fn entries(text: &str) -> Vec<String> {
        Parser::new(text.as_bytes())
            .map(|entry| {
                let value = String::from_utf8_lossy(entry.value.raw());
                format!("{} {:?} {}={value}", entry.line, entry.kind, entry.key)
            })
            .collect()
    }

    fn only_value(text: &str) -> (String, Quote) {
        let entry = Parser::new(text.as_bytes()).next().unwrap();
        let raw = String::from_utf8_lossy(entry.value.raw()).into_owned();
        (raw, entry.value.quote)
    }

    #[test]
    fn lines_are_counted_across_every_line_end_and_long_values() {
        assert_eq!(
            entries("A=1\r\n\rB='x\ny'\n# note: prose\n#C=2\nrest"),
            [
                "1 Assignment A=1",
                "3 Assignment B=x\ny",
                "6 CommentedOut C=2",
                "7 Stray C=rest"
            ]
        );
    }

    #[test]
    fn export_is_a_key_only_before_a_separator() {
        assert_eq!(
            entries("export\tA: 1\nexport = 2\nexported=3"),
            [
                "1 Assignment A=1",
                "2 Assignment export=2",
                "3 Assignment exported=3"
            ]
        );
    }

    #[test]
    fn the_last_line_of_base64_is_no_key() {
        assert_eq!(
            entries("A=x\nZq81Lm42Rt07=\nab==\nEMPTY="),
            [
                "1 Assignment A=x",
                "2 Stray A=Zq81Lm42Rt07=",
                "3 Stray A=ab==",
                "4 Assignment EMPTY="
            ]
        );
    }

    #[test]
    fn base64_with_an_underscore_is_no_key_but_a_name_with_one_is() {
        let base64 = "Zq81_Lm42Rt07-Vw55Xk9Jd3_Hb6Qn2Tc8Fy4Gp1Ws7";
        for line in [
            format!("{base64}="),
            format!("  {base64}= # old"),
            format!("{base64}=\""),
            format!("{}=", &base64[25..]),
            format!("{}=", &base64[20..]),
        ] {
            let entry = Parser::new(line.as_bytes()).next().unwrap();
            assert_eq!(entry.kind, EntryKind::Stray, "{line}");
        }
        for line in [
            "AWS_S3_KMS_KEY_ID=",
            "ConnectionStrings__Default=",
            "AzureAd__B2C_ClientId= # note",
            "npm_config_sslCA=",
            "Zq81Lm42Rt07=\"\"",
        ] {
            let entry = Parser::new(line.as_bytes()).next().unwrap();
            assert_eq!(entry.kind, EntryKind::Assignment, "{line}");
        }
    }

    #[test]
    fn quotes_are_read_as_they_were_meant() {
        for (text, raw, quote) in [
            (r#"K="a\"b" # c"#, r#"a\"b"#, Quote::Double),
            (r#"K="C:\dir\""#, r"C:\dir\", Quote::Double),
            (r#"K="{"a":1}""#, r#"{"a":1}"#, Quote::Double),
            (r"K='a'\''b'", r"'a'\''b'", Quote::None),
            ("K=`a`", "a", Quote::Backtick),
            ("K='open\nL=1", "'open", Quote::Unclosed),
            ("# K='open\nclosed'", "'open", Quote::Unclosed),
            ("K=#a", "#a", Quote::None),
            ("K= #a", "", Quote::None),
        ] {
            assert_eq!(only_value(text), (raw.to_owned(), quote), "{text}");
        }
    }
}
