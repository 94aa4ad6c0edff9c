//! Turns a file's bytes into text, and text back into bytes of the same encoding.

use std::borrow::Cow;

use zeroize::Zeroizing;

const UTF_8_MARK: &[u8] = b"\xef\xbb\xbf";
const UTF_16_LE_MARK: &[u8] = b"\xff\xfe";
const UTF_16_BE_MARK: &[u8] = b"\xfe\xff";

/// Returns the text of a file whose content must be Unicode, going by its byte-order mark.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (text, _encoding, _has_errors) = encoding_rs::UTF_8.decode(bytes);
    text
}

/// Returns the text of a source, without a byte-order mark or NUL bytes.
///
/// Unless it is UTF-16 the other bytes stay as they are, because a value need not be UTF-8.
pub fn decode_source(bytes: &[u8]) -> Zeroizing<Vec<u8>> {
    let bytes = bytes.strip_prefix(UTF_8_MARK).unwrap_or(bytes);
    if bytes.starts_with(UTF_16_LE_MARK) || bytes.starts_with(UTF_16_BE_MARK) {
        without_nul(decode(bytes).as_bytes())
    } else {
        without_nul(bytes)
    }
}

fn without_nul(text: &[u8]) -> Zeroizing<Vec<u8>> {
    Zeroizing::new(text.iter().copied().filter(|&byte| byte != 0).collect())
}

/// Returns `text` with the byte-order mark and the encoding that `before` has.
pub fn encode_like(before: &[u8], text: &[u8]) -> Vec<u8> {
    if before.starts_with(UTF_16_LE_MARK) {
        encode_utf_16(text, u16::to_le_bytes)
    } else if before.starts_with(UTF_16_BE_MARK) {
        encode_utf_16(text, u16::to_be_bytes)
    } else if before.starts_with(UTF_8_MARK) {
        [UTF_8_MARK, text].concat()
    } else {
        text.to_vec()
    }
}

fn encode_utf_16(text: &[u8], byte_order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    let marked = format!("\u{feff}{}", String::from_utf8_lossy(text));
    marked.encode_utf16().flat_map(byte_order).collect()
}

/// Tells whether a source's text gives its `bytes` back, so that a change to the text changes
/// nothing else.
pub fn decodes_exactly(bytes: &[u8]) -> bool {
    encode_like(bytes, &decode_source(bytes)) == bytes
}

/// Tells whether `bytes` could be all or part of a text file, in an encoding that includes ASCII.
pub fn is_text(bytes: &[u8]) -> bool {
    /// The starts of files that can be all printable, and still have offsets or checksums in them.
    const NOT_TEXT: [&[u8]; 2] = [b"%PDF-", b"!<arch>\n"];
    const BLOCK: usize = 4096;

    if NOT_TEXT.iter().any(|start| bytes.starts_with(start)) {
        return false;
    }
    !bytes.chunks(BLOCK).any(has_binary_byte)
}

/// Tells whether `block` has a control character that text does not use.
fn has_binary_byte(block: &[u8]) -> bool {
    // With no early exit, the compiler can test many bytes at once.
    block.iter().fold(false, |found, &byte| {
        found | matches!(byte, 0..=6 | 14..=25 | 28..=31)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_encoding_is_read_and_written_back() {
        let files: [&[u8]; 4] = [
            b"A=b",
            b"\xef\xbb\xbfA=b",
            b"\xff\xfeA\0=\0b\0",
            b"\xfe\xff\0A\0=\0b",
        ];
        for bytes in files {
            assert_eq!(*decode_source(bytes), b"A=b");
            assert_eq!(encode_like(bytes, b"A=b"), bytes);
        }
    }

    #[test]
    fn a_byte_that_is_not_utf_8_is_kept_and_a_nul_is_lost() {
        assert!(decodes_exactly(b"A=\xe9"));
        assert_eq!(*decode_source(b"A\0=\0b\0"), b"A=b");
        assert!(!decodes_exactly(b"A\0=\0b\0"));
    }

    #[test]
    fn a_coloured_log_is_text_and_a_printable_archive_is_not() {
        assert!(is_text(b"\x1b[31merror\x1b[0m\t\xe9\r\n"));
        assert!(!is_text(b"one\0two"));
        assert!(!is_text(b"!<arch>\nname"));
    }
}
