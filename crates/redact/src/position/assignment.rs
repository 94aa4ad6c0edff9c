//! Reads `name = value` as env files, JSON, YAML, XML, headers, flags and most languages write it.

use std::ops::Range;

const LONGEST_GAP: usize = 64;
const LONGEST_VALUE: usize = 16 * 1024;

pub struct Assignment {
    /// Where the value starts, after any quote.
    pub start: usize,
    pub quote: Option<u8>,
}

impl Assignment {
    pub fn after(text: &[u8], name: Range<usize>) -> Option<Self> {
        let skip_spaces =
            |at: usize| at + text[at..].iter().take(LONGEST_GAP).take_while(|b| b" \t".contains(b)).count();
        let closing = match text[name.end..] {
            [b'"' | b'\'', b']', ..] => 2,
            [b'"' | b'\'', ..] => 1,
            _ => 0,
        };
        let operator = skip_spaces(name.end + closing);
        let is_flag = text[name.start..].starts_with(b"--") || text[..name.start].ends_with(b"--");
        let length = match text[operator..] {
            [b'=', b'=', ..] | [b':', b':' | b'/', ..] => return None,
            [b':', b'=', ..] | [b'=', b'>', ..] => 2,
            [b'=' | b':', ..] => 1,
            [b'>', ..] if text[..name.start].ends_with(b"<") => 1,
            _ if is_flag && operator > name.end && closing == 0 => 0,
            _ => return None,
        };
        let start = skip_spaces(operator + length);
        let quote = text.get(start).copied().filter(|byte| b"\"'`".contains(byte));
        Some(Self { start: start + usize::from(quote.is_some()), quote })
    }

    /// The value up to its first space. Without quotes it also ends where the text around it goes on.
    pub fn word(&self, text: &[u8]) -> Range<usize> {
        let belongs = |byte: &&u8| match (self.quote, **byte) {
            (_, ..=b' ' | b'\\' | 0x7f..) => false,
            (Some(quote), byte) => byte != quote,
            (None, byte) => {
                !matches!(byte, b'"' | b'\'' | b'`' | b',' | b';' | b'&' | b'<' | b'>' | b')' | b']' | b'}')
            }
        };
        self.start..self.start + text[self.start..].iter().take(LONGEST_VALUE).take_while(belongs).count()
    }
}
