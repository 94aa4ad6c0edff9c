//! Tells what a written value means: to hushgate, and to the loaders that read it differently.

use hushgate_core::name;
use memchr::memmem;
use zeroize::Zeroizing;

use crate::spans::{run_length, up_to};
use crate::{LARGEST_SOURCE, holds};

/// Bounds the search for the brace that closes a reference.
const LONGEST_REFERENCE: usize = 1024;

/// Bounds how many defaults of one value's references are taken for readings of it.
const MOST_DEFAULTS: usize = 8;

/// The quotes that word processors and chats put in place of straight ones.
const CURLY_QUOTES: &str = "“”„‘’‚«»";

/// The quotes around a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quote {
    /// There are none. References are expanded.
    None,
    /// In `'…'`, every character stands for itself.
    Single,
    /// In `"…"`, references are expanded and escapes are read.
    Double,
    /// Only some loaders take backticks for quotes.
    Backtick,
    /// A quote opens the value, and none closes it. The raw value starts with that quote.
    Unclosed,
}

impl Quote {
    /// Returns the kind of quote that a value's `first` byte opens, if it opens one.
    pub(super) fn opened_by(first: Option<&u8>) -> Option<Self> {
        match first? {
            b'"' => Some(Self::Double),
            b'\'' => Some(Self::Single),
            b'`' => Some(Self::Backtick),
            _ => None,
        }
    }
}

/// A value as an env file writes it.
#[derive(Clone)]
pub struct Value {
    raw: Zeroizing<Vec<u8>>,
    /// The quotes around it.
    pub quote: Quote,
}

impl Value {
    pub(super) fn new(written: &[u8], quote: Quote) -> Self {
        let mut raw = Zeroizing::new(replace(written, b"\r\n", b"\n"));
        for byte in raw.iter_mut().filter(|byte| **byte == b'\r') {
            *byte = b'\n';
        }
        Self { raw, quote }
    }

    /// Takes `bytes` as they are, with their line ends, as if they stood in this kind of `quote`.
    pub fn exact(bytes: &[u8], quote: Quote) -> Self {
        Self {
            raw: Zeroizing::new(bytes.to_vec()),
            quote,
        }
    }

    /// Returns what is between the quotes, with a line feed for each line end.
    pub fn raw(&self) -> &[u8] {
        &self.raw
    }

    /// Returns the value to inject, with what `lookup` gives for each variable that it refers to.
    ///
    /// Returns `None` if its references make it larger than a source may be.
    pub fn read<'v>(&self, lookup: impl FnMut(&[u8]) -> Option<&'v [u8]>) -> Option<Vec<u8>> {
        let raw = self.raw();
        match self.quote {
            Quote::Single => Some(raw.to_vec()),
            Quote::Backtick => Some([b"`", raw, b"`"].concat()),
            Quote::Unclosed => Some(raw.get(1..).unwrap_or_default().to_vec()),
            Quote::None if raw.starts_with(b"'") => {
                Some(self.as_shell_word().unwrap_or_else(|| raw.to_vec()))
            }
            Quote::None | Quote::Double => self.expanded(lookup),
        }
    }

    /// Returns the value with its escapes read, and with each `${NAME}` as it is written.
    pub fn literal(&self) -> Vec<u8> {
        let mut value = Vec::with_capacity(self.raw.len());
        let mut rest = self.raw();
        while let [first, after @ ..] = rest {
            match unescape(rest).filter(|_| self.quote == Quote::Double) {
                Some(escaped) => {
                    value.push(escaped);
                    rest = &after[1..];
                }
                None => {
                    value.push(*first);
                    rest = after;
                }
            }
        }
        value
    }

    /// Lists what node's dotenv, python-dotenv, direnv, dotenvy, Compose or a shell may make of the
    /// value instead.
    pub fn other_readings(&self) -> Vec<Vec<u8>> {
        let raw = self.raw();
        let mut readings = vec![raw.to_vec()];
        if let Some(meant) = self.without_slip() {
            readings.push(meant.to_vec());
        }
        if !raw.iter().any(|byte| b"#$\\\"' ".contains(byte)) {
            return readings;
        }

        if self.quote == Quote::None {
            readings.push(up_to(raw, b"#").to_vec());
            if let Some(word) = self.as_shell_word() {
                readings.push(word);
            }
        }
        if raw.contains(&b'\\') {
            readings.push(replace(raw, br"\n", b"\n"));
            readings.push(replace(raw, br"\", b""));
        }
        if raw.contains(&b'$') && self.quote != Quote::Single {
            let defaults = (0..raw.len()).filter_map(|at| Expansion::at(&raw[at..])?.default);
            readings.extend(defaults.take(MOST_DEFAULTS).map(<[u8]>::to_vec));
            if !holds(raw, b"${") {
                readings.push(replace(raw, b"$$", b"$"));
                readings.push(replace(raw, b"$", b""));
                readings.push(without_bare_variables(raw));
            }
        }
        readings
    }

    /// Says what a slip in writing the value has added to it, if there seems to be one.
    pub fn slip(&self) -> Option<&'static str> {
        self.without_slip()?;
        Some(if self.raw.ends_with(b";") {
            "ends in a semicolon, which is kept as a part of its value; remove or quote it"
        } else {
            "is in curly quotes, which are kept as a part of its value; use straight ones"
        })
    }

    /// Returns what was meant by a value in curly quotes, or by one that ends like a statement.
    fn without_slip(&self) -> Option<&[u8]> {
        if self.quote != Quote::None {
            return None;
        }
        let raw = self.raw();
        if let Some(statement) = raw.strip_suffix(b";") {
            return match statement {
                [b'"', inside @ .., b'"'] | [b'\'', inside @ .., b'\''] => Some(inside),
                // A connection string ends each of its fields that way.
                _ if statement.contains(&b';') => None,
                _ => Some(statement),
            };
        }
        if raw.is_ascii() {
            return None;
        }

        let text = str::from_utf8(raw).ok()?;
        let is_quote = |letter| CURLY_QUOTES.contains(letter) || "\"'".contains(letter);
        let inside = text.strip_prefix(is_quote)?.strip_suffix(is_quote)?;
        let has_curly_quote = text.len() - inside.len() > 2;
        has_curly_quote.then_some(inside.as_bytes())
    }

    /// Says why common loaders would not agree on this value, if they would not.
    pub fn dispute(&self) -> Option<&'static str> {
        let raw = self.raw();
        match self.quote {
            Quote::Single | Quote::Unclosed => None,
            Quote::Backtick => Some("is in backticks, which only some loaders take for quotes"),
            Quote::None if raw.contains(&b'#') => Some("has a # at which some loaders cut it"),
            _ if has_bare_dollar(raw) => Some("has a $ that some loaders take for a variable"),
            _ if has_odd_backslash(raw) => Some("has a backslash that loaders read differently"),
            Quote::None if raw.iter().any(|byte| b" \t\"'\\".contains(byte)) => {
                Some("has a space, quote or backslash that some loaders reject or drop")
            }
            Quote::None | Quote::Double => None,
        }
    }

    /// Expands the references and, in double quotes, reads the escapes.
    fn expanded<'v>(&self, mut lookup: impl FnMut(&[u8]) -> Option<&'v [u8]>) -> Option<Vec<u8>> {
        let mut value = Vec::with_capacity(self.raw.len());
        let mut rest = self.raw();
        while let [first, after @ ..] = rest {
            if let Some(expansion) = Expansion::at(rest) {
                value.extend_from_slice(expansion.value(&mut lookup));
                rest = &rest[expansion.length..];
            } else if self.quote == Quote::Double
                && let Some(escaped) = unescape(rest)
            {
                value.push(escaped);
                rest = &after[1..];
            } else {
                value.push(*first);
                rest = after;
            }
            if value.len() > LARGEST_SOURCE {
                return None;
            }
        }
        Some(value)
    }

    /// Returns what a shell makes of the value, if that is one word.
    fn as_shell_word(&self) -> Option<Vec<u8>> {
        let [word] = shlex::bytes::split(&self.raw)?.try_into().ok()?;
        Some(word)
    }
}

/// A reference that hushgate expands: `${NAME}`, `${NAME-default}` or `${NAME:-default}`.
struct Expansion<'t> {
    name: &'t [u8],
    default: Option<&'t [u8]>,
    /// Whether the default stands in for an empty value too.
    empty_is_unset: bool,
    /// The length as it is written, with `${` and `}`.
    length: usize,
}

impl<'t> Expansion<'t> {
    /// Reads the reference that `text` starts with, if it starts with one.
    fn at(text: &'t [u8]) -> Option<Self> {
        let rest = text.strip_prefix(b"${")?;
        let inside = &rest[..closing_brace(rest)?];
        let name = up_to(inside, b":-");
        let fallback = &inside[name.len()..];
        let default = match fallback {
            [] => None,
            [b':', b'-', default @ ..] | [b'-', default @ ..] => Some(default),
            _ => return None,
        };
        if !name::is_variable(name) {
            return None;
        }
        Some(Self {
            name,
            default,
            empty_is_unset: fallback.starts_with(b":"),
            length: inside.len() + "${}".len(),
        })
    }

    /// Returns what the reference stands for. A default may itself be one reference.
    fn value<'v: 't>(&self, lookup: &mut impl FnMut(&[u8]) -> Option<&'v [u8]>) -> &'t [u8] {
        if let Some(found) = lookup(self.name)
            && !(self.empty_is_unset && found.is_empty())
        {
            return found;
        }
        let default = self.default.unwrap_or_default();
        match Self::at(default) {
            Some(inner) if inner.length == default.len() => {
                lookup(inner.name).or(inner.default).unwrap_or_default()
            }
            _ => default,
        }
    }
}

/// Finds the brace that closes one which stands just before `text`.
fn closing_brace(text: &[u8]) -> Option<usize> {
    let mut depth = 1;
    for (at, byte) in text.iter().take(LONGEST_REFERENCE).enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some(at),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Returns the byte that the escape at the start of `text` stands for in double quotes.
fn unescape(text: &[u8]) -> Option<u8> {
    match text {
        [b'\\', b'n', ..] => Some(b'\n'),
        [b'\\', b'r', ..] => Some(b'\r'),
        [b'\\', b't', ..] => Some(b'\t'),
        [b'\\', same @ (b'"' | b'\\' | b'$'), ..] => Some(*same),
        _ => None,
    }
}

/// Returns whether anything but a brace follows a `$`.
fn has_bare_dollar(raw: &[u8]) -> bool {
    raw.windows(2)
        .any(|pair| pair[0] == b'$' && pair[1] != b'{')
}

/// Returns whether `raw` has a backslash that is no part of `\n`.
fn has_odd_backslash(raw: &[u8]) -> bool {
    memchr::memchr_iter(b'\\', raw).any(|at| raw.get(at + 1) != Some(&b'n'))
}

/// Returns what is left of `raw` to a loader that expands each `$NAME` to nothing.
fn without_bare_variables(raw: &[u8]) -> Vec<u8> {
    let mut pieces = raw.split(|&byte| byte == b'$');
    let mut left = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let name = run_length(piece, |byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        left.extend_from_slice(&piece[name..]);
    }
    left
}

fn replace(text: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    // Most values have nothing to replace, and are spared the making of a searcher.
    if !text.contains(&from[0]) {
        return text.to_vec();
    }
    let mut replaced = Vec::with_capacity(text.len());
    let mut copied = 0;
    for at in memmem::find_iter(text, from) {
        replaced.extend_from_slice(&text[copied..at]);
        replaced.extend_from_slice(to);
        copied = at + from.len();
    }
    replaced.extend_from_slice(&text[copied..]);
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lookup(name: &[u8]) -> Option<&'static [u8]> {
        match name {
            b"SET" => Some(b"one"),
            b"EMPTY" => Some(b""),
            _ => None,
        }
    }

    #[test]
    fn quotes_decide_what_is_expanded_and_unescaped() {
        for (raw, quote, expected) in [
            (r"${SET}\n$SET", Quote::None, r"one\n$SET"),
            (r"${SET}\n\${SET}\q", Quote::Double, "one\n${SET}\\q"),
            (r"${SET}\n", Quote::Single, r"${SET}\n"),
            ("${SET}", Quote::Backtick, "`${SET}`"),
            ("'${SET}", Quote::Unclosed, "${SET}"),
            (r"'a'\''b'", Quote::None, "a'b"),
        ] {
            let read = Value::new(raw.as_bytes(), quote).read(lookup);
            assert_eq!(read.unwrap(), expected.as_bytes(), "{raw}");
        }
    }

    #[test]
    fn a_default_stands_in_as_it_does_in_a_shell() {
        for (raw, expected) in [
            ("${UNSET}", ""),
            ("${SET:-two}", "one"),
            ("${EMPTY:-two}", "two"),
            ("${EMPTY-two}", ""),
            ("${UNSET:-${SET}}", "one"),
            ("${UNSET:-${OTHER:-two}}", "two"),
            ("${SET:?why}", "${SET:?why}"),
            ("${SET", "${SET"),
        ] {
            let read = Value::new(raw.as_bytes(), Quote::None).read(lookup);
            assert_eq!(read.unwrap(), expected.as_bytes(), "{raw}");
        }
    }

    #[test]
    fn a_value_cannot_grow_past_the_largest_source() {
        let half = vec![b'a'; LARGEST_SOURCE / 2 + 1];
        let value = Value::new(b"${A}${A}", Quote::None);
        assert!(value.read(|_| Some(&half[..])).is_none());
    }

    #[test]
    fn what_other_loaders_make_of_a_value_is_among_its_readings() {
        for (raw, reading) in [
            ("one#two", "one"),
            ("one$two-3", "one-3"),
            ("one$$two", "one$two"),
            (r"one\ntwo", "one\ntwo"),
            ("${A:-fallback}", "fallback"),
        ] {
            let value = Value::new(raw.as_bytes(), Quote::None);
            assert!(value.other_readings().contains(&reading.into()), "{raw}");
        }
    }

    #[test]
    fn a_slip_is_told_and_what_was_meant_is_a_reading() {
        for raw in ["“one”", "‘one’", "„one“", "“one\"", "one;", "\"one\";"] {
            let value = Value::new(raw.as_bytes(), Quote::None);
            assert!(value.slip().is_some(), "{raw}");
            assert!(value.other_readings().contains(&b"one".to_vec()), "{raw}");
        }
        for raw in ["Server=a;User=b;", "it’s", "“", "one"] {
            assert_eq!(
                Value::new(raw.as_bytes(), Quote::None).slip(),
                None,
                "{raw}"
            );
        }
        assert_eq!(Value::new(b"one;", Quote::Single).slip(), None);
    }

    #[test]
    fn single_quotes_end_every_dispute() {
        for raw in ["a#b", "a$b", r"a\b", "a b"] {
            assert!(Value::new(raw.as_bytes(), Quote::None).dispute().is_some());
            assert_eq!(Value::new(raw.as_bytes(), Quote::Single).dispute(), None);
        }
        assert_eq!(Value::new(br"a ${B}\n$", Quote::Double).dispute(), None);
    }
}
