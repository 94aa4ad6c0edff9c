//! Compares paths byte by byte, which each call does many times.
//!
//! That is right only for *plain* paths, which have no `.`, no doubled slash and none at their end.
//! Those of nodes are plain, since the kernel sends single names.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Returns `path` in its plain spelling.
pub fn plain(path: &Path) -> PathBuf {
    path.components().collect()
}

/// Returns what follows `top` in `path`, if that is `top` or is below it.
pub fn below<'p>(path: &'p Path, top: &Path) -> Option<&'p Path> {
    let top = top.as_os_str().as_bytes();
    let rest = path.as_os_str().as_bytes().strip_prefix(top)?;
    let rest = match rest {
        [b'/', names @ ..] => names,
        names if names.is_empty() || top == b"/" => names,
        _ => return None,
    };
    Some(OsStr::from_bytes(rest).as_ref())
}

/// Tells whether `path` is `top`, or is below it.
pub fn is_within(path: &Path, top: &Path) -> bool {
    below(path, top).is_some()
}

/// Tells whether the absolute `path` ends with these whole `names`.
pub fn ends_with(path: &Path, names: &Path) -> bool {
    let path = path.as_os_str().as_bytes();
    let start = path.strip_suffix(names.as_os_str().as_bytes());
    start.is_some_and(|start| start.ends_with(b"/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_paths_compare_as_their_names_do() {
        let paths = [
            "/",
            "/a",
            "/ab",
            "/a/b",
            "/a/b/",
            "/a//b/./c",
            "/a/bc",
            "/c/a/b",
        ];
        for path in paths.map(|path| plain(path.as_ref())) {
            for top in paths.map(|path| plain(path.as_ref())) {
                assert_eq!(below(&path, &top), path.strip_prefix(&top).ok());
            }
            for names in ["a", "b", "a/b", "c"].map(Path::new) {
                assert_eq!(ends_with(&path, names), path.ends_with(names));
            }
        }
    }
}
