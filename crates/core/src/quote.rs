//! Quotes text that must stay text: as one word of a shell, or on a terminal.

/// Quotes `text` as one word of a shell.
///
/// The word reads the same in every POSIX shell and in fish, where a backslash is special even
/// inside single quotes.
pub fn bytes(text: &[u8]) -> Vec<u8> {
    let mut word = vec![b'\''];
    for &byte in text {
        if byte == b'\'' || byte == b'\\' {
            // It goes between two quoted parts, after a backslash.
            word.extend([b'\'', b'\\', byte, b'\'']);
        } else {
            word.push(byte);
        }
    }
    word.push(b'\'');
    word
}

/// Quotes `text` as one word of a shell, as [`bytes`] does.
pub fn word(text: &str) -> String {
    String::from_utf8_lossy(&bytes(text.as_bytes())).into_owned()
}

/// Returns a line of shell that sets `key`, which must be a variable's name, to `value`.
pub fn export(key: &str, value: &[u8]) -> Vec<u8> {
    [b"export ", key.as_bytes(), b"=", &bytes(value), b"\n"].concat()
}

/// Makes someone else's `text` safe to show as one line.
///
/// Whatever would move the cursor, hide text or reorder it is escaped.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let is_control = character.is_control() && character != '\t';
        if is_control || is_invisible(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Returns whether `character` has no width, or changes the direction of the text around it.
fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{ad}'
            | '\u{61c}'
            | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
            | '\u{feff}'
            | '\u{e0000}'..='\u{e007f}'
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_backslashes_stand_outside_the_quoted_parts() {
        assert_eq!(word(r"a'b\c $d"), r"'a'\''b'\\'c $d'");
        assert_eq!(word(""), "''");
    }

    #[test]
    fn only_what_could_deceive_a_reader_is_escaped() {
        assert_eq!(
            printable("é\tb\n\x1b[A\u{202e}"),
            "é\tb\\n\\u{1b}[A\\u{202e}"
        );
    }
}
