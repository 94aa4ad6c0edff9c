//! Reads base64 that is broken into lines, and breaks other base64 in the same way.

use data_encoding::BASE64;
use zeroize::Zeroizing;

/// What JSON writers may make of the signs of base64, after one or more backslashes.
const ESCAPED_SIGNS: [(&str, u8); 5] = [
    ("/", b'/'),
    ("u003d", b'='),
    ("u003D", b'='),
    ("u002b", b'+'),
    ("u002B", b'+'),
];

/// A text of base64, without its line breaks and escapes.
pub(super) struct Unbroken {
    pub(super) digits: Zeroizing<Vec<u8>>,
    /// How many digits the first line has, if there is a second.
    pub(super) width: Option<usize>,
    /// What is written between the first two lines, with any indentation.
    pub(super) line_break: String,
    /// What is written before the first digit.
    lead: String,
    /// What is written after the last.
    tail: String,
}

impl Unbroken {
    /// Reads `text`, unless it has anything but base64, white space and escapes of those.
    pub(super) fn of(text: &[u8]) -> Option<Self> {
        let mut unbroken = Self {
            digits: Zeroizing::new(Vec::with_capacity(text.len())),
            width: None,
            line_break: String::new(),
            lead: String::new(),
            tail: String::new(),
        };
        let mut rest = text;
        while !rest.is_empty() {
            let (length, digit) = next_sign(rest)?;
            match digit {
                Some(digit) => unbroken.push(digit),
                None => unbroken.tail += str::from_utf8(&rest[..length]).ok()?,
            }
            rest = &rest[length..];
        }
        Some(unbroken)
    }

    fn push(&mut self, digit: u8) {
        let gap = std::mem::take(&mut self.tail);
        if self.digits.is_empty() {
            self.lead = gap;
        } else if !gap.is_empty() && self.width.is_none() {
            self.width = Some(self.digits.len());
            self.line_break = gap;
        }
        self.digits.push(digit);
    }

    pub(super) fn decoded(&self) -> Option<Zeroizing<Vec<u8>>> {
        BASE64.decode(&self.digits).ok().map(Zeroizing::new)
    }

    /// Encodes `bytes` with the same line breaks, each after `bytes_in_line` of them.
    pub(super) fn encode_alike(&self, bytes: &[u8], bytes_in_line: usize) -> String {
        let lines = Vec::from_iter(bytes.chunks(bytes_in_line).map(|line| BASE64.encode(line)));
        format!("{}{}{}", self.lead, lines.join(&self.line_break), self.tail)
    }
}

/// Returns the length of the first sign of `text`, and its digit unless it parts lines.
fn next_sign(text: &[u8]) -> Option<(usize, Option<u8>)> {
    let backslashes = text.iter().take_while(|&&byte| byte == b'\\').count();
    let sign = *text.get(backslashes)?;
    if sign.is_ascii_whitespace() || (backslashes > 0 && b"nr".contains(&sign)) {
        return Some((backslashes + 1, None));
    }
    if backslashes == 0 {
        let is_digit = sign.is_ascii_alphanumeric() || b"+/=-_".contains(&sign);
        return is_digit.then_some((1, Some(sign)));
    }

    let mut escapes = ESCAPED_SIGNS.iter();
    let (escape, digit) =
        escapes.find(|(escape, _)| text[backslashes..].starts_with(escape.as_bytes()))?;
    Some((backslashes + escape.len(), Some(*digit)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_bytes_get_the_same_line_breaks() {
        for line_break in ["\n", "\r\n", r"\n", r"\\r\\n", "\n  ", " "] {
            let text = format!(r"YWJj{line_break}Pz8\/{line_break}YQ\u003d=\r");
            let unbroken = Unbroken::of(text.as_bytes()).unwrap();

            assert_eq!(*unbroken.decoded().unwrap(), b"abc???a");
            assert_eq!(
                unbroken.encode_alike(b"abcd", 3),
                format!(r"YWJj{line_break}ZA==\r")
            );
        }
        for text in ["YW:j", r"YW\tj", "YWJj\\"] {
            assert!(Unbroken::of(text.as_bytes()).is_none(), "{text}");
        }
    }
}
