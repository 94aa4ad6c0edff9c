//! Text that must stay text: as one word of a shell, or on a terminal.

/// It reads the same in every POSIX shell and in fish, where a backslash is special even inside single quotes.
pub fn bytes(text: &[u8]) -> Vec<u8> {
    let mut word = vec![b'\''];
    for &byte in text {
        if b"'\\".contains(&byte) {
            word.extend([b'\'', b'\\', byte, b'\''])
        } else {
            word.push(byte)
        }
    }
    word.push(b'\'');
    word
}

pub fn word(text: &str) -> String {
    String::from_utf8_lossy(&bytes(text.as_bytes())).into_owned()
}

/// A line that sets `key`, which must be a variable's name.
pub fn export(key: &str, value: &[u8]) -> Vec<u8> {
    [b"export ", key.as_bytes(), b"=", &bytes(value), b"\n"].concat()
}

/// One line of someone else's text, with nothing in it that moves the cursor, hides or reorders.
pub fn printable(text: &str) -> String {
    let is_invisible = |c: char| matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if (c.is_control() && c != '\t') || is_invisible(c) {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
    }
    shown
}
