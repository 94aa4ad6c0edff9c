//! Recognises the names that editors and log rotation give to an earlier state of a file.

use std::path::Path;

const ENDINGS: [&[u8]; 6] = [b"~", b".bak", b".backup", b".old", b".orig", b".tmp"];

/// Tells whether `backup` is the path of `original` with an ending such as `.bak`, `.1` or a date.
pub fn is_backup_of(backup: &Path, original: &Path) -> bool {
    let backup = backup.as_os_str().as_encoded_bytes();
    let original = original.as_os_str().as_encoded_bytes();
    let Some(ending) = backup.strip_prefix(original) else {
        return false;
    };
    is_number_or_date(ending) || ENDINGS.contains(&ending)
}

fn is_number_or_date(ending: &[u8]) -> bool {
    matches!(ending, [b'.' | b'-' | b'_', b'0'..=b'9', ..])
        && ending
            .iter()
            .all(|byte| byte.is_ascii_digit() || b".-_".contains(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_backup(name: &str) -> bool {
        is_backup_of(&Path::new("/p").join(name), Path::new("/p/app.log"))
    }

    #[test]
    fn only_a_known_ending_in_the_same_folder_makes_a_backup() {
        for name in ["app.log.1", "app.log~", "app.log.bak", "app.log-2026-01-31"] {
            assert!(is_backup(name), "{name}");
        }
        for name in [
            "app.log",
            "app.log.html",
            "app.log.1/a",
            "public/app.log.1",
            "app",
        ] {
            assert!(!is_backup(name), "{name}");
        }
    }
}
