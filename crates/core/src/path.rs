//! Works on paths as text, without a look at the disk.

use std::path::{Component, Path, PathBuf};

/// Returns `path` without any `..`. Each takes away the name before it, even that of a link.
pub fn without_parents(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parent_takes_a_name_away_but_never_the_root() {
        assert_eq!(without_parents(Path::new("/a/b/../c")), Path::new("/a/c"));
        assert_eq!(without_parents(Path::new("/a/../../c")), Path::new("/c"));
    }
}
