//! Text as one word of a shell.

/// It reads the same in every POSIX shell and in fish, where a backslash is special even inside single quotes.
pub fn bytes(text: &[u8]) -> Vec<u8> {
    let mut word = vec![b'\''];
    for &byte in text {
        if b"'\\".contains(&byte) { word.extend([b'\'', b'\\', byte, b'\'']) } else { word.push(byte) }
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
