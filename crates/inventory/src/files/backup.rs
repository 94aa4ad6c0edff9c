//! The names that editors and log rotation give to an earlier state of a file.

use std::path::Path;

const ENDINGS: [&[u8]; 6] = [b"~", b".bak", b".backup", b".old", b".orig", b".tmp"];

/// Whether `backup` is the name of `original` with an ending such as `.bak`, `.1` or a date.
pub fn is_backup_of(backup: &Path, original: &Path) -> bool {
    let backup = backup.as_os_str().as_encoded_bytes();
    let Some(ending) = backup.strip_prefix(original.as_os_str().as_encoded_bytes()) else {
        return false;
    };
    let is_number = matches!(ending, [b'.' | b'-' | b'_', b'0'..=b'9', ..])
        && ending
            .iter()
            .all(|byte| byte.is_ascii_digit() || b".-_".contains(byte));
    is_number || ENDINGS.contains(&ending)
}

#[test]
fn only_a_known_ending_in_the_same_folder_makes_a_backup() {
    let is_backup = |name: &str| is_backup_of(&Path::new("/p").join(name), Path::new("/p/app.log"));
    assert!(
        ["app.log.1", "app.log~", "app.log.bak", "app.log-2026-01-31"]
            .into_iter()
            .all(is_backup)
    );
    assert!(
        ![
            "app.log",
            "app.log.html",
            "app.log.1/a",
            "public/app.log.1",
            "app"
        ]
        .into_iter()
        .any(is_backup)
    );
}
