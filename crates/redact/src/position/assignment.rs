//! Reads `name = value` as env files, JSON, YAML, XML, headers, flags and most languages write it.

use std::ops::Range;

const LONGEST_GAP: usize = 64;

pub struct Assignment {
    /// Where the value starts, after any quote.
    pub start: usize,
    pub quote: Option<u8>,
    /// `NAME=value`, as `env` prints it: nothing but a space ends the value.
    pub is_variable: bool,
}

impl Assignment {
    pub fn after(text: &[u8], name: Range<usize>) -> Option<Self> {
        let skip = |at: usize, belongs: fn(&u8) -> bool| {
            at + text[at..].iter().take(LONGEST_GAP).take_while(|byte| belongs(byte)).count()
        };
        let skip_spaces = |at: usize| skip(at, |byte| b" \t".contains(byte));
        let closing = match text[name.end..] {
            [b'"' | b'\'', b']', ..] => 2,
            [b'"' | b'\'', ..] => 1,
            _ => 0,
        };
        let (before, operator) = (&text[..name.start], skip_spaces(name.end + closing));
        let is_in_capitals = || !text[name.clone()].iter().any(u8::is_ascii_lowercase);
        let is_flag = text[name.start..].starts_with(b"--") || before.ends_with(b"--") || before.ends_with(b"ENV ");
        let after_operator = match text[operator..] {
            [b'=', b'=', ..] | [b':', b':' | b'/', ..] => return None,
            [b':', b'=', ..] | [b'=', b'>', ..] => operator + 2,
            // `name: type = value`
            [b':', b' ', ..] => {
                let end = skip(operator + 2, |byte| byte.is_ascii_alphabetic() || b"&'[]| ".contains(byte));
                if text[end - 1..].starts_with(b" = ") { end + 1 } else { operator + 1 }
            }
            [b'=' | b':', ..] => operator + 1,
            [b'>', ..] if before.ends_with(b"<") => operator + 1,
            // `define('NAME', 'value')`
            [b',', ..] if closing == 1 && matches!(before, [.., b'(', _]) && is_in_capitals() => operator + 1,
            // `name: NAME`, then `value: value`
            [b'\r' | b'\n', ..] if before[..before.len().saturating_sub(closing)].ends_with(b"name: ") => {
                let next = skip(operator, u8::is_ascii_whitespace);
                text[next..].starts_with(b"value:").then_some(next + 6)?
            }
            _ if is_flag && operator > name.end && closing == 0 => operator,
            _ => return None,
        };
        let (near, far) = (skip_spaces(after_operator), skip(after_operator, u8::is_ascii_whitespace));
        let start = match (&text[near..], &text[far..]) {
            ([b'b' | b'r' | b'u', b'"' | b'\'', ..], _) => near + 1,
            // A formatter has moved a long literal to the next line.
            (_, [b'"' | b'\'', ..]) if text[..after_operator].ends_with(b" =") => far,
            _ => near,
        };
        let quote = text.get(start).copied().filter(|byte| b"\"'`".contains(byte));
        let is_tight = text[name.end..start] == *b"=" && !matches!(before, [.., b'?' | b'&' | b';' | b'(' | b',']);
        Some(Self {
            start: start + usize::from(quote.is_some()),
            quote,
            is_variable: quote.is_none() && is_tight && is_in_capitals(),
        })
    }

    /// Whether the value goes on with `byte`. Without quotes it ends where the text around it goes on.
    pub fn holds(&self, byte: u8) -> bool {
        match (self.quote, byte) {
            (_, ..=b' ' | b'\\' | 0x7f..) | (None, b'"' | b'\'' | b'`' | b',' | b';' | b'<') => false,
            (Some(quote), byte) => byte != quote,
            (None, byte) => self.is_variable || !matches!(byte, b'&' | b'>' | b')' | b']' | b'}'),
        }
    }
}
