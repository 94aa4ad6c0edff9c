//! Finds where a JSON value ends, and how large it is, without parsing it.

/// The size of an array or an object.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Measure {
    /// Its length in bytes, with both brackets.
    pub length: usize,
    /// The most brackets that are open at once.
    pub depth: usize,
    /// The commas, colons and opening brackets, which are at least one for each key and value.
    pub separators: usize,
}

/// Measures the array or object that `text` starts with, which may be broken.
pub fn measure(text: &str) -> Measure {
    let bytes = text.as_bytes();
    let mut found = Measure::default();
    let mut open = 0;
    while let Some(byte) = bytes.get(found.length) {
        match byte {
            b'"' => found.length += string_length(&bytes[found.length..]) - 1,
            b'{' | b'[' => {
                open += 1;
                found.depth = found.depth.max(open);
                found.separators += 1;
            }
            b'}' | b']' => open = open.saturating_sub(1),
            b',' | b':' => found.separators += 1,
            _ => {}
        }

        found.length += 1;
        if open == 0 {
            break;
        }
    }
    found
}

/// Returns the length, with both quotes, of the string that `bytes` starts with.
///
/// A string that is not closed reaches to the end.
pub fn string_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(rest) = bytes.get(at..)
        && let Some(quote) = memchr::memchr(b'"', rest)
    {
        let before = rest[..quote].iter().rev();
        let backslashes = before.take_while(|&&byte| byte == b'\\').count();
        at += quote + 1;
        if backslashes % 2 == 0 {
            return at;
        }
    }
    bytes.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_a_string_and_after_the_end_do_not_count() {
        let expected = Measure {
            length: 17,
            depth: 2,
            separators: 4,
        };
        assert_eq!(measure(r#"{"a":["]]\"[",1]}[[[["#), expected);
    }

    #[test]
    fn only_an_odd_number_of_backslashes_escapes_a_quote() {
        assert_eq!(string_length(br#""a\\" "#), 5);
        assert_eq!(string_length(br#""a\\\"" "#), 7);
        assert_eq!(string_length(br#""open\""#), 7);
    }
}
