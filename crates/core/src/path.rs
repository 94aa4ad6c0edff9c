//! Paths as text, without a look at the disk.

use std::path::{Component, Path, PathBuf};

/// Each `..` takes away the name before it, even that of a link.
pub fn without_parents(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    path.components().for_each(|part| {
        if part == Component::ParentDir {
            _ = plain.pop()
        } else {
            plain.push(part)
        }
    });
    plain
}
