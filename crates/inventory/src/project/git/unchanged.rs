//! Tells which files have exactly the bytes that git's index has for them.
//!
//! Security property: only an object's id is believed, never the times and sizes in the index.
//! Nobody can forge the id of bytes that they have not seen. If git cannot tell, the answer is no.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_platform::programs::git_in;

use super::run::output_of;

/// How many bytes of paths git gets at once. They must fit into a pipe before it answers.
const LONGEST_INPUT: usize = if cfg!(target_os = "linux") {
    60_000
} else {
    15_000
};

/// Tells whether git's index has exactly these `bytes` for the file at `path`.
pub fn has_bytes(path: &Path, bytes: &[u8]) -> bool {
    let is_same = || {
        let root = repository_of(path)?;
        let staged = staged_ids(root, &[path])?.pop()??;
        let arguments = ["hash-object", "--no-filters", "--stdin"];
        let actual = output_of(git_in(root)?.args(arguments), bytes)?;
        Some(actual.trim_ascii() == staged.as_bytes())
    };
    is_same().unwrap_or(false)
}

/// Returns those of `paths` whose files are exactly as git's index has them.
pub(crate) fn unchanged_among(paths: &[PathBuf]) -> HashSet<PathBuf> {
    let mut by_repository: BTreeMap<&Path, Vec<&Path>> = BTreeMap::new();
    for path in paths {
        if let Some(root) = repository_of(path) {
            by_repository.entry(root).or_default().push(path);
        }
    }

    let mut unchanged = HashSet::new();
    for (root, paths) in by_repository {
        let longest = paths.iter().map(|path| path.as_os_str().len() + 1).max();
        let count = LONGEST_INPUT / longest.unwrap_or(1);
        for batch in paths.chunks(count.max(1)) {
            unchanged.extend(unchanged_in(root, batch).unwrap_or_default());
        }
    }
    unchanged
}

fn unchanged_in(root: &Path, paths: &[&Path]) -> Option<Vec<PathBuf>> {
    let mut tracked = Vec::new();
    let mut input = Vec::new();
    for (path, id) in paths.iter().zip(staged_ids(root, paths)?) {
        if let Some(id) = id {
            tracked.push((path, id));
            input.extend([path.as_os_str().as_bytes(), b"\n"].concat());
        }
    }
    if tracked.is_empty() {
        return None;
    }

    let arguments = ["hash-object", "--no-filters", "--stdin-paths"];
    let output = output_of(git_in(root)?.args(arguments), &input)?;
    let mut unchanged = Vec::new();
    for ((path, staged), actual) in tracked.iter().zip(output.split(|&byte| byte == b'\n')) {
        if staged.as_bytes() == actual {
            unchanged.push(path.to_path_buf());
        }
    }
    Some(unchanged)
}

/// Returns the id that the index at `root` has for each of `paths`, or `None` where it has none.
fn staged_ids(root: &Path, paths: &[&Path]) -> Option<Vec<Option<String>>> {
    let mut input = Vec::new();
    for path in paths {
        let name = path.strip_prefix(root).ok()?;
        input.extend([b":0:./", name.as_os_str().as_bytes(), b"\n"].concat());
    }
    let arguments = ["cat-file", "--batch-check=%(objectname)"];
    let output = output_of(git_in(root)?.args(arguments), &input)?;

    // For a file that it lacks, git repeats the question.
    let mut ids = Vec::new();
    for line in String::from_utf8_lossy(&output).lines() {
        ids.push((!line.starts_with(':')).then(|| line.to_owned()));
    }
    (ids.len() == paths.len()).then_some(ids)
}

/// Returns the nearest working tree around `path`, if git can be asked about that on one line.
fn repository_of(path: &Path) -> Option<&Path> {
    let bytes = path.as_os_str().as_bytes();
    if bytes.contains(&b'\n') || bytes.contains(&b'\r') {
        return None;
    }
    let mut folders = path.ancestors().skip(1);
    folders.find(|folder| folder.join(".git/index").exists() || folder.join(".git").is_file())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    #[test]
    fn only_a_tracked_file_with_the_same_bytes_is_unchanged() {
        let scratch = Scratch::new();
        let paths = ["new", "my app/same", "changed"].map(|name| scratch.write(name, "one"));
        scratch.git(&["init"]);
        scratch.git(&["add", "my app", "changed"]);
        scratch.write("changed", "two");

        assert_eq!(unchanged_among(&paths), HashSet::from([paths[1].clone()]));
        assert!(has_bytes(&paths[2], b"one"));
        assert!(!has_bytes(&paths[2], b"two"));
        assert!(!has_bytes(&paths[0], b"one"));
    }
}
