//! Finds keys and values in a line that no loader reads.
//!
//! Such a line is written for a shell, for another language or for a person: `readonly K=V`,
//! `$env:K = "V"`, `// K=V` or `setenv K V`. There is no list of spellings. Any name that a value
//! follows is a pair, whatever stands before it.

use std::ops::Range;

use memchr::memmem;

use super::parser::{closing_quote, is_in_key};
use super::{Quote, Value};
use crate::holds;
use crate::spans::run_length;
use crate::syntax::spaces::{skip_spaces, trim_end, word_end};

/// Longer words are data, and not names.
const LONGEST_KEY: usize = 128;

/// A line with more words is data too. The bound keeps the work in step with its length.
const MOST_TRIES: usize = 256;

/// Words that come before a key, and are none themselves.
const COMMANDS: [&str; 6] = ["arg", "env", "export", "rem", "set", "setx"];

/// The operators that assign, each before any that it starts with. The last is a full-width `=`.
const OPERATORS: [&str; 6] = ["=>", ":=", "?=", "+=", "=", "\u{ff1d}"];

/// The most quotes and brackets that close a key, as in `environ["K"]`.
const MOST_CLOSING_SIGNS: usize = 2;

/// A key and its value.
pub struct Pair {
    /// The name before the separator.
    pub key: String,
    /// What stands between the key and the value.
    pub separator: Separator,
    /// What is in quotes, or else the first word.
    pub value: Value,
    /// The rest of the line, if the value has no quotes and more words follow it.
    pub phrase: Option<Value>,
}

/// What stands between a key and its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// `=`, or an operator such as `:=` or `=>`.
    Equals,
    /// A colon, a comma or only spaces, which prose has too.
    Other,
}

impl Pair {
    /// Returns the value without its escapes. A reference stays as it is written.
    pub fn literal(&self) -> Vec<u8> {
        let raw = self.value.raw();
        if self.value.quote == Quote::Backtick || holds(raw, b"${") {
            return raw.to_vec();
        }
        self.value.read(|_| None).unwrap_or_else(|| raw.to_vec())
    }
}

/// Lists the pairs in `line`, from left to right.
pub fn pairs(line: &[u8]) -> Vec<Pair> {
    let mut pairs = Vec::new();
    let mut at = 0;
    for _ in 0..MOST_TRIES {
        let Some(key) = next_key(line, at) else { break };
        at = key.end;
        if let Some(found) = pair_at(line, key) {
            pairs.push(found.pair);
            at = found.end;
        }
    }
    pairs
}

/// Returns whether `line`, which has no spaces, is a pair with only signs before it.
///
/// `//K=V` and `$env:K=V` are such lines.
pub fn is_one_pair(line: &[u8]) -> bool {
    const POWERSHELL_DRIVE: &[u8] = b"env:";

    let mut start = run_length(line, |byte| b"/;$\"'{".contains(byte));
    let word = line[start..].get(..POWERSHELL_DRIVE.len());
    if word.is_some_and(|word| word.eq_ignore_ascii_case(POWERSHELL_DRIVE)) {
        start += POWERSHELL_DRIVE.len();
    }
    next_key(line, start).is_some_and(|key| key.start == start && pair_at(line, key).is_some())
}

/// A pair, with where it ends in its line.
struct Found {
    pair: Pair,
    end: usize,
}

/// A separator, with where the value after it starts.
struct Gap {
    separator: Separator,
    value_start: usize,
}

/// Where a value is in its line.
struct Written {
    /// The range without the quotes.
    inside: Range<usize>,
    quote: Quote,
    end: usize,
}

fn next_key(line: &[u8], from: usize) -> Option<Range<usize>> {
    let skipped = line[from..]
        .iter()
        .position(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')?;
    let start = from + skipped;
    Some(start..start + run_length(&line[start..], is_in_key))
}

/// Reads the pair that starts with `key`, if one does.
fn pair_at(line: &[u8], key: Range<usize>) -> Option<Found> {
    if key.len() > LONGEST_KEY {
        return None;
    }
    let name = &line[key.clone()];
    let Gap {
        separator,
        value_start,
    } = gap_after(line, key.end)?;
    let Written { inside, quote, end } = value_at(line, value_start, open_quote(line, key));
    let value = &line[inside];
    let is_padding = value.iter().all(|&byte| byte == b'=');
    if is_padding {
        return None;
    }

    let rest = end..trim_end(line, end..comment_start(line, end));
    let is_bare = quote == Quote::None;
    let is_sentence = is_bare && line[rest.clone()].iter().any(u8::is_ascii_alphanumeric);
    let is_before_key = is_command(name) || (is_bare && is_assignment(value));
    if separator == Separator::Other && (is_sentence || is_before_key) {
        return None;
    }

    let mut phrase = None;
    if is_sentence && !line[rest.clone()].contains(&b'=') {
        phrase = Some(Value::new(&line[value_start..rest.end], quote));
    }
    let pair = Pair {
        key: String::from_utf8_lossy(name).into_owned(),
        separator,
        value: Value::new(value, quote),
        phrase,
    };
    Some(Found { pair, end })
}

fn is_command(word: &[u8]) -> bool {
    COMMANDS
        .iter()
        .any(|command| word.eq_ignore_ascii_case(command.as_bytes()))
}

/// Returns whether `word` is `K=V`, and not base64 with its padding.
fn is_assignment(word: &[u8]) -> bool {
    let key = run_length(word, |byte| is_in_key(byte) || b"$:".contains(byte));
    matches!(word[key..], [b'=', next, ..] if next != b'=')
}

/// Returns the quote that opens just before `key` and is still open after it, as in `set "K=V"`.
fn open_quote(line: &[u8], key: Range<usize>) -> Option<u8> {
    match line[..key.start] {
        [.., quote @ (b'"' | b'\'')] if line.get(key.end) != Some(&quote) => Some(quote),
        _ => None,
    }
}

/// Reads the separator after a key that ends at `key_end`.
fn gap_after(line: &[u8], key_end: usize) -> Option<Gap> {
    let closing_signs = line[key_end..]
        .iter()
        .take(MOST_CLOSING_SIGNS)
        .take_while(|byte| b"\"'`]}".contains(byte))
        .count();
    let closed = key_end + closing_signs;
    let at = skip_spaces(line, closed);

    for operator in OPERATORS {
        // Without a space, the `>` of `K=>a` is a part of the value.
        let is_in_value = operator == "=>" && at == key_end;
        if !is_in_value && line[at..].starts_with(operator.as_bytes()) {
            return Some(Gap {
                separator: Separator::Equals,
                value_start: skip_spaces(line, at + operator.len()),
            });
        }
    }

    let value_start = match line[at..] {
        [] | [b':', b'/', b'/', ..] => return None,
        [b':', ..] => skip_spaces(line, at + 1),
        [b',', ..] if closing_signs > 0 => skip_spaces(line, at + 1),
        _ if at > closed => at,
        _ => return None,
    };
    Some(Gap {
        separator: Separator::Other,
        value_start,
    })
}

/// Reads the value at `start`, which the last `open_quote` of the line ends if there is one.
fn value_at(line: &[u8], start: usize, open_quote: Option<u8>) -> Written {
    if let Some(quote) = open_quote
        && let Some(length) = memchr::memrchr(quote, &line[start..])
    {
        return Written {
            inside: start..start + length,
            quote: Quote::Single,
            end: start + length + 1,
        };
    }
    quoted_value_at(line, start).unwrap_or_else(|| word_at(line, start))
}

fn quoted_value_at(line: &[u8], start: usize) -> Option<Written> {
    let quote = Quote::opened_by(line.get(start))?;
    let Some(close) = closing_quote(line, start) else {
        // A value that goes on in the next line takes the rest of this one.
        return Some(Written {
            inside: start + 1..line.len(),
            quote: Quote::Single,
            end: line.len(),
        });
    };

    let end = close + 1;
    let ends_word = word_end(line, end) == end || b";,)]}".contains(&line[end]);
    if !ends_word {
        return None;
    }
    Some(Written {
        inside: start + 1..close,
        quote,
        end,
    })
}

/// Reads the word at `start`, without the signs that end a statement.
fn word_at(line: &[u8], start: usize) -> Written {
    let end = word_end(line, start);
    let signs = line[start..end]
        .iter()
        .rev()
        .take_while(|byte| b";,".contains(byte))
        .count();
    Written {
        inside: start..end - signs,
        quote: Quote::None,
        end,
    }
}

fn comment_start(line: &[u8], from: usize) -> usize {
    memmem::find(&line[from..], b" #").map_or(line.len(), |at| from + at)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Vec<String> {
        pairs(line.as_bytes())
            .iter()
            .map(|pair| format!("{}={}", pair.key, String::from_utf8_lossy(&pair.literal())))
            .collect()
    }

    #[test]
    fn any_spelling_gives_the_key_and_exactly_the_value() {
        for line in [
            "readonly K=v1+/",
            "declare -x K=\"v1+/\"",
            "typeset -gx K='v1+/'; # note",
            "set K=v1+/",
            "SET \"K=v1+/\"",
            "$env:K = \"v1+/\"",
            "$Env:K='v1+/';",
            "${env:K} = 'v1+/'",
            "// K=v1+/",
            "/* K=v1+/ */",
            "- K=v1+/",
            "K v1+/",
            "K\u{a0}v1+/ # note",
            "K:v1+/",
            "ENV K v1+/",
            "ENV K=v1+/",
            "set -gx K v1+/",
            "setenv K \"v1+/\"",
            "K ?= v1+/",
            "\"K\": \"v1+/\",",
            "'K' => 'v1+/',",
            "const K = \"v1+/\";",
            "os.environ[\"K\"] = \"v1+/\"",
            "define('K', 'v1+/');",
        ] {
            assert_eq!(read(line), ["K=v1+/"], "{line}");
        }
    }

    #[test]
    fn a_line_may_have_several_pairs_and_escapes() {
        assert_eq!(
            read(r#"declare -x A=1 B="a \"b\"" C='a'\''b'"#),
            ["A=1", "B=a \"b\"", "C=a'b"]
        );
        assert_eq!(read("K dmFsdWU="), ["K=dmFsdWU="]);
    }

    #[test]
    fn a_url_has_no_pair_and_a_sentence_only_its_last_words() {
        assert_eq!(read("https://a.test"), [""; 0]);
        assert_eq!(read("ask the team first"), ["team=first"]);
    }

    #[test]
    fn the_words_after_a_value_are_its_phrase() {
        let pair = pairs(b"set K=two words # note").remove(0);
        assert_eq!(pair.value.raw(), b"two");
        assert_eq!(pair.phrase.unwrap().raw(), b"two words");
    }

    #[test]
    fn a_line_is_one_pair_only_if_signs_alone_precede_it() {
        assert!(is_one_pair(b"//K=v") && is_one_pair(b"$Env:K=v"));
        assert!(!is_one_pair(b"ab/K=v") && !is_one_pair(b"+K=v"));
    }

    #[test]
    fn a_line_that_is_cut_anywhere_is_read_without_a_panic() {
        let line = r#"set "A=1" $env:B = "x\" C='a'\''b' 'D', ＝ E:// F=> `G`} H"#.as_bytes();
        for start in 0..line.len() {
            for end in start..=line.len() {
                assert!(
                    pairs(&line[start..end])
                        .iter()
                        .all(|pair| !pair.key.is_empty())
                );
                is_one_pair(&line[start..end]);
            }
        }
    }
}
