//! Recognises the variables in which direnv, mise and their kind record the environment that they
//! changed, in order to undo that.
//!
//! A record holds values compressed and encoded, where no search for them can succeed. So all of it
//! is a secret.

use std::ffi::OsStr;
use std::io::{self, Read};

use data_encoding::BASE64_NOPAD;
use flate2::read::{GzDecoder, ZlibDecoder};
use zeroize::Zeroizing;

use crate::LARGEST_SOURCE;

/// The records that are known by their names.
const RECORDS: [&str; 6] = [
    "DIRENV_DIFF",
    "DIRENV_BACKUP",
    "__MISE_DIFF",
    "__MISE_SESSION",
    "__RTX_DIFF",
    "__shadowenv_data",
];

/// The variables that say that a record is current. They hold no values, but their tool would go
/// wrong if they stayed without it.
const COMPANIONS: [&str; 7] = [
    "DIRENV_DIR",
    "DIRENV_FILE",
    "DIRENV_WATCHES",
    "__MISE_DIR",
    "__MISE_WATCH",
    "__RTX_DIR",
    "__RTX_WATCH",
];

/// The variable with the key that opens mise's cache of environments on the disk.
const CACHE_KEY: &str = "__MISE_ENV_CACHE_KEY";

/// Returns whether a sandbox must go without this variable, because it is a record of other
/// variables' values or belongs to one.
pub fn is_environment_record(name: &OsStr, value: &OsStr) -> bool {
    let name = name.to_string_lossy();
    COMPANIONS.contains(&&*name)
        || name == CACHE_KEY
        || holds_values(&name, value.as_encoded_bytes())
}

/// Returns whether the variable is a record: by its name, or as compressed data in base64.
pub fn holds_values(name: &str, value: &[u8]) -> bool {
    RECORDS.contains(&name)
        || (is_compressed_start(value) && !COMPANIONS.contains(&name) && unpacks(value))
}

/// Returns whether `value` starts as zlib, at any level, or gzip does in base64.
fn is_compressed_start(value: &[u8]) -> bool {
    matches!(
        value,
        [b'e', b'A' | b'F' | b'J' | b'N', ..] | [b'H', b'4', b's', b'I', ..]
    )
}

/// Returns whether `value` is a whole stream with the right checksum, which no random token is.
fn unpacks(value: &[u8]) -> bool {
    let Some(packed) = from_any_base64(value) else {
        return false;
    };
    if value.starts_with(b"e") {
        has_content(ZlibDecoder::new(&packed[..]))
    } else {
        has_content(GzDecoder::new(&packed[..]))
    }
}

/// Decodes base64 in either alphabet, with or without padding and line breaks.
fn from_any_base64(value: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
    let mut standard = Zeroizing::new(Vec::with_capacity(value.len()));
    for &byte in value {
        match byte {
            b'-' => standard.push(b'+'),
            b'_' => standard.push(b'/'),
            b'=' | b'\r' | b'\n' => {}
            _ => standard.push(byte),
        }
    }
    BASE64_NOPAD.decode(&standard).ok().map(Zeroizing::new)
}

/// Returns whether `decoder` gives any bytes and no error, as far as a source's size is read.
fn has_content(decoder: impl Read) -> bool {
    io::copy(&mut decoder.take(LARGEST_SOURCE as u64), &mut io::sink())
        .is_ok_and(|length| length > 0)
}

#[cfg(test)]
mod tests {
    use data_encoding::{BASE64, BASE64URL};
    use flate2::Compression;
    use flate2::read::{GzEncoder, ZlibEncoder};

    use super::*;

    fn is_record(name: &str, value: &str) -> bool {
        is_environment_record(name.as_ref(), value.as_ref())
    }

    fn bytes_of(mut encoder: impl Read) -> Vec<u8> {
        let mut packed = Vec::new();
        encoder.read_to_end(&mut packed).unwrap();
        packed
    }

    #[test]
    fn compressed_data_is_a_record_under_any_name() {
        let plain = &br#"{"API_TOKEN":"fakeZq81Lm42Rt07Vw55"}"#[..];
        for level in (0..=9).map(Compression::new) {
            for packed in [
                bytes_of(ZlibEncoder::new(plain, level)),
                bytes_of(GzEncoder::new(plain, level)),
            ] {
                for encoding in [BASE64, BASE64URL, BASE64_NOPAD] {
                    assert!(
                        is_record("OTHER_TOOL_STATE", &encoding.encode(&packed)),
                        "{level:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_token_that_starts_alike_and_the_tools_settings_are_not() {
        for start in ["eJw", "eJx", "eJy", "eJz", "eAE", "eNo", "H4sI"] {
            assert!(
                !is_record("API_TOKEN", &format!("{start:A<4}fakeZq81Lm42Rt07Vw55")),
                "{start}"
            );
        }
        for name in [
            "DIRENV_LOG_FORMAT",
            "MISE_SHELL",
            "__MISE_ORIG_PATH",
            "PATH",
        ] {
            assert!(!is_record(name, "/usr/bin"), "{name}");
        }
    }

    #[test]
    fn a_companion_goes_with_its_record_but_is_no_secret() {
        let watches = BASE64URL.encode(&bytes_of(ZlibEncoder::new(
            &b"[]"[..],
            Compression::default(),
        )));
        assert!(is_record("DIRENV_WATCHES", &watches));
        assert!(!holds_values("DIRENV_WATCHES", watches.as_bytes()));
    }
}
