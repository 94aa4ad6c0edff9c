//! Keys and values in a line that no loader reads, because it is written for a shell, for another language or for a
//! person: `readonly K=V`, `$env:K = "V"`, `// K=V`, `setenv K V`.
//!
//! There is no list of spellings. Any name that a value follows is a pair, whatever stands before it.

use std::ops::Range;

use super::{Quote, Value, closing_quote, skip_spaces, trim_end, word_end};

/// Longer words are data, and not names.
const LONGEST_KEY: usize = 128;
/// A line with more is data too. The bound keeps the work in step with its length.
const MOST_TRIES: usize = 256;

/// Words that come before a key, and are none themselves.
const COMMANDS: [&str; 6] = ["arg", "env", "export", "rem", "set", "setx"];

/// A key and its value.
pub struct Pair {
    pub key: String,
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
    /// The value without its escapes. A reference stays as it is written.
    pub fn literal(&self) -> Vec<u8> {
        let raw = self.value.raw();
        let is_literal =
            self.value.quote != Quote::Backtick && memchr::memmem::find(raw, b"${").is_none();
        is_literal
            .then(|| self.value.read(|_| None))
            .flatten()
            .unwrap_or_else(|| raw.to_vec())
    }
}

/// The pairs in `line`, from left to right.
pub fn pairs(line: &[u8]) -> Vec<Pair> {
    let mut pairs = Vec::new();
    let mut at = 0;
    for _ in 0..MOST_TRIES {
        let Some(key) = next_key(line, at) else { break };
        at = key.end;
        if let Some((pair, end)) = pair_at(line, key) {
            pairs.push(pair);
            at = end;
        }
    }
    pairs
}

/// Whether `line`, which has no spaces, is a pair with only signs before it, as `//K=V` and `$env:K=V` are.
pub fn is_one_pair(line: &[u8]) -> bool {
    let signs = line
        .iter()
        .take_while(|byte| b"/;$\"'{".contains(byte))
        .count();
    let has_drive = line[signs..]
        .get(..4)
        .is_some_and(|word| word.eq_ignore_ascii_case(b"env:"));
    let start = signs + if has_drive { 4 } else { 0 };
    next_key(line, start).is_some_and(|key| key.start == start && pair_at(line, key).is_some())
}

fn in_key(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.-".contains(byte)
}

fn next_key(line: &[u8], from: usize) -> Option<Range<usize>> {
    let start = from
        + line[from..]
            .iter()
            .position(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')?;
    Some(start..start + line[start..].iter().take_while(|byte| in_key(byte)).count())
}

/// The pair that starts with `key`, and where it ends.
fn pair_at(line: &[u8], key: Range<usize>) -> Option<(Pair, usize)> {
    let name = String::from_utf8_lossy(
        line.get(key.clone())
            .filter(|name| name.len() <= LONGEST_KEY)?,
    );
    let (separator, start) = separator_after(line, key.end)?;
    let is_command = COMMANDS
        .iter()
        .any(|command| name.eq_ignore_ascii_case(command));
    // In `set "K=V"`, the quote before the key ends the value.
    let open_quote = line[..key.start]
        .last()
        .filter(|byte| b"\"'".contains(byte) && line[key.end] != **byte);
    let Written { inside, quote, end } = value_at(line, start, open_quote.copied());
    let rest = trim_end(line, end..comment_start(line, end));
    let has_more = line[end..rest].iter().any(u8::is_ascii_alphanumeric);
    let is_padding = line[inside.clone()].iter().all(|&byte| byte == b'=');
    let is_key_itself = quote == Quote::None && is_assignment(&line[inside.clone()]);
    let is_sentence = has_more && quote == Quote::None;
    if is_padding || (separator == Separator::Other && (is_command || is_key_itself || is_sentence))
    {
        return None;
    }
    let phrase = (is_sentence && !line[end..rest].contains(&b'='))
        .then(|| Value::new(&line[start..rest], quote));
    Some((
        Pair {
            key: name.into_owned(),
            separator,
            value: Value::new(&line[inside], quote),
            phrase,
        },
        end,
    ))
}

/// Whether `word` is `K=V`, and not base64 with its padding.
fn is_assignment(word: &[u8]) -> bool {
    let key = word
        .iter()
        .take_while(|byte| in_key(byte) || b"$:".contains(byte))
        .count();
    matches!(word[key..], [b'=', next, ..] if next != b'=')
}

/// The separator after a key that ends at `key_end`, and where the value starts.
fn separator_after(line: &[u8], key_end: usize) -> Option<(Separator, usize)> {
    const OPERATORS: [&str; 6] = ["=>", ":=", "?=", "+=", "=", "\u{ff1d}"];
    let closed = key_end
        + line[key_end..]
            .iter()
            .take(2)
            .take_while(|byte| b"\"'`]}".contains(byte))
            .count();
    let at = skip_spaces(line, closed);
    let is_spaced = at > key_end;
    // Without a space, the `>` of `K=>a` is a part of the value.
    let mut operators = OPERATORS
        .iter()
        .filter(|operator| is_spaced || **operator != "=>");
    if let Some(operator) = operators.find(|operator| line[at..].starts_with(operator.as_bytes())) {
        return Some((Separator::Equals, skip_spaces(line, at + operator.len())));
    }
    match line[at..] {
        [] | [b':', b'/', b'/', ..] => None,
        [b':', ..] => Some((Separator::Other, skip_spaces(line, at + 1))),
        [b',', ..] if closed > key_end => Some((Separator::Other, skip_spaces(line, at + 1))),
        _ => (at > closed).then_some((Separator::Other, at)),
    }
}

/// Where a value is in its line.
struct Written {
    /// Without its quotes.
    inside: Range<usize>,
    quote: Quote,
    end: usize,
}

fn value_at(line: &[u8], start: usize, open_quote: Option<u8>) -> Written {
    if let Some(close) = open_quote.and_then(|quote| memchr::memrchr(quote, &line[start..])) {
        return Written {
            inside: start..start + close,
            quote: Quote::Single,
            end: start + close + 1,
        };
    }
    let quote = match line.get(start) {
        Some(b'"') => Quote::Double,
        Some(b'\'') => Quote::Single,
        Some(b'`') => Quote::Backtick,
        _ => Quote::None,
    };
    if quote != Quote::None {
        // A value that goes on in the next line takes the rest of this one.
        let Some(close) = closing_quote(line, start) else {
            return Written {
                inside: start + 1..line.len(),
                quote: Quote::Single,
                end: line.len(),
            };
        };
        let ends_word =
            word_end(line, close + 1) == close + 1 || b";,)]}".contains(&line[close + 1]);
        if ends_word {
            return Written {
                inside: start + 1..close,
                quote,
                end: close + 1,
            };
        }
    }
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
    memchr::memmem::find(&line[from..], b" #").map_or(line.len(), |at| from + at)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Vec<String> {
        let show =
            |pair: &Pair| format!("{}={}", pair.key, String::from_utf8_lossy(&pair.literal()));
        pairs(line.as_bytes()).iter().map(show).collect()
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
