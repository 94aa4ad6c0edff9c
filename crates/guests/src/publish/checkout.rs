//! Asks git in the guest about a checkout, within limits on how much it may answer.

use std::collections::{BTreeMap, BTreeSet};

use hushgate_core::quote::{self, printable};

use super::commits::{self, Change, Commit, DELETE, SHORT_ID_LENGTH, nonsense};
use crate::Machine;
use crate::error::{Result, failed};
use crate::machine::LONG;

const LARGEST_FILE: usize = 8 << 20;
const LARGEST_TOTAL: usize = 20 << 20;
const MOST_COMMITS: usize = 500;

/// The most earlier commits among which the fork's branch is looked for.
const LONGEST_HISTORY: usize = 5000;

/// The format of `git log` that gives a commit's id, parents, author, address and message.
const COMMIT_FORMAT: &str = "%H%x00%P%x00%an%x00%ae%x00%B";

/// A git working tree in a guest.
pub struct Checkout<'m> {
    /// The guest that has it.
    pub machine: &'m Machine,
    /// Its folder, which is absolute or starts from the guest's home.
    pub path: &'m str,
}

impl Checkout<'_> {
    /// Runs `script` in the checkout, and returns what it prints, which must be UTF-8.
    pub fn text(&self, script: &str) -> Result<String> {
        String::from_utf8(self.bytes(script)?)
            .or_else(|_| failed("a commit's message, author or path is not UTF-8"))
    }

    fn bytes(&self, script: &str) -> Result<Vec<u8>> {
        let folder = quote::word(self.path.strip_prefix("~/").unwrap_or(self.path));
        let script = format!("CDPATH= cd -- {folder}\nexport GIT_TERMINAL_PROMPT=0\n{script}");
        self.machine.ask(script, LONG)
    }

    /// Returns the URL of the remote `origin`, which is empty if there is none.
    pub(super) fn origin(&self) -> Result<String> {
        self.text("git rev-parse --git-dir >/dev/null; git config --get remote.origin.url || :")
    }

    /// Returns the commits that are neither upstream nor in `base`, oldest first, and the ids of
    /// those before them.
    ///
    /// `base` goes into a script as it is, so it must be a commit's id.
    pub fn commits(&self, base: &str) -> Result<(Vec<Commit>, BTreeSet<String>)> {
        let base_type = self.text(&format!("git cat-file -t {base} 2>/dev/null || :"))?;
        if base_type.trim() != "commit" {
            return failed(format!(
                "the checkout lacks {base:.SHORT_ID_LENGTH$}, the tip of the project's target \
                 branch; fetch that branch first"
            ));
        }

        let mut log = commits::parse_log(&self.text(&log_script(base))?)?;
        if log.commits.is_empty() {
            return failed("there are no commits to publish");
        }
        if log.commits.len() > MOST_COMMITS {
            return failed(format!(
                "more than {MOST_COMMITS} commits, the limit; is --target the right branch?"
            ));
        }

        self.read_contents(&mut log.commits)?;
        Ok((log.commits, log.history))
    }

    /// Gives each change its new content, after checking that all of it is within the limits.
    fn read_contents(&self, commits: &mut [Commit]) -> Result<()> {
        let mut changes: Vec<_> = commits
            .iter_mut()
            .flat_map(|commit| &mut commit.changes)
            .filter(|change| change.action != DELETE)
            .collect();
        let blobs: Vec<_> = changes
            .iter()
            .map(|change| change.new_blob.as_str())
            .collect();
        let cat_file = format!("printf '%s\\n' {} | git cat-file", blobs.join(" "));

        let listing = self.text(&format!("{cat_file} --batch-check='%(objectsize)'"))?;
        let sizes = checked_sizes(&listing, &changes)?;

        let batch = self.bytes(&format!("{cat_file} --batch=-"))?;
        fill_contents(&mut changes, &sizes, &batch)
    }

    /// Returns the blob that each path has in the commit that `commits` gives for it.
    ///
    /// That is empty if there is no such file, and `unknown` if the checkout lacks the commit. The
    /// commits go into a script as they are, so they must be ids.
    pub fn blobs(&self, commits: &BTreeMap<String, String>) -> Result<Vec<String>> {
        let mut script = String::new();
        for (path, commit) in commits {
            let file = quote::word(&format!("{commit}:{path}"));
            script += &format!(
                "git rev-parse -q --verify {file} || \
                 {{ git cat-file -e {commit} 2>/dev/null && echo || echo unknown; }}\n"
            );
        }

        let blobs: Vec<_> = self.text(&script)?.lines().map(str::to_owned).collect();
        if blobs.len() != commits.len() {
            return nonsense("it lists another number of blobs than was asked for");
        }
        Ok(blobs)
    }
}

/// Returns the script whose output [`commits::parse_log`] reads.
fn log_script(base: &str) -> String {
    // One commit more than the limit shows that the limit is exceeded.
    let count = MOST_COMMITS + 1;
    format!(
        "upstream=$(git rev-parse -q --verify '@{{upstream}}' 2>/dev/null || :)
         commits=$(git rev-list --reverse --topo-order -n {count} HEAD --not $upstream {base})
         git rev-list -n {LONGEST_HISTORY} HEAD {base}; printf '\\0'
         for commit in $commits; do
             git log -1 -z --no-show-signature --encoding=UTF-8 --format='{COMMIT_FORMAT}' $commit
             git diff-tree -r -z -M --root --no-commit-id --no-abbrev $commit; printf '\\0'
         done"
    )
}

/// Reads the size of each change's content from a line of `listing`, and applies the limits.
fn checked_sizes(listing: &str, changes: &[&mut Change]) -> Result<Vec<usize>> {
    let mut sizes = Vec::new();
    for line in listing.lines().take(changes.len()) {
        let Ok(size) = line.parse() else {
            return nonsense("a file's size is no number");
        };
        sizes.push(size);
    }

    for (change, &size) in changes.iter().zip(&sizes) {
        if size > LARGEST_FILE {
            return failed(format!(
                "{} is larger than 8 MiB, the limit",
                printable(&change.path)
            ));
        }
    }
    if sizes.iter().sum::<usize>() > LARGEST_TOTAL {
        return failed("the changed files are larger than 20 MiB together, the limit");
    }
    Ok(sizes)
}

/// Splits `batch`, in which each content is between a line of `-` and a line break.
fn fill_contents(changes: &mut [&mut Change], sizes: &[usize], mut batch: &[u8]) -> Result<()> {
    if sizes.len() < changes.len() {
        return nonsense("a file has no size");
    }

    for (change, &size) in changes.iter_mut().zip(sizes) {
        let parts = batch
            .strip_prefix(b"-\n")
            .and_then(|rest| rest.split_at_checked(size));
        let Some((content, [b'\n', rest @ ..])) = parts else {
            return nonsense("a file's content does not have its size");
        };
        change.content = content.to_vec();
        batch = rest;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::commits::CREATE;
    use super::super::commits::tests::change;
    use super::*;

    /// Returns the contents that three new files get from the guest's two answers.
    fn contents(listing: &str, batch: &[u8]) -> Result<[Vec<u8>; 3]> {
        let mut files = ["a", "b", "c"].map(|path| change(CREATE, path));
        let mut changes = files.each_mut();
        let sizes = checked_sizes(listing, &changes)?;
        fill_contents(&mut changes, &sizes, batch)?;
        Ok(files.map(|file| file.content))
    }

    #[test]
    fn contents_are_split_by_size_and_not_by_what_is_in_them() {
        let contents = contents("4\n0\n1\n", b"-\n\n-\nx\n-\n\n-\n\0\n").unwrap();

        assert_eq!(contents, [&b"\n-\nx"[..], b"", b"\0"]);
    }

    #[test]
    fn sizes_that_are_missing_or_untrue_are_refused() {
        for listing in ["1\n1\n", "1\n1\nmissing\n", "1\n1\n0\n", "1\n1\n9\n"] {
            assert!(
                contents(listing, b"-\na\n-\nb\n-\nc\n").is_err(),
                "{listing}"
            );
        }
    }

    #[test]
    fn the_limits_hold_for_each_file_and_for_all() {
        let huge = format!("1\n{0}\n{0}\n", usize::MAX);
        let large = format!("{LARGEST_FILE}\n").repeat(3);

        assert!(
            contents(&huge, b"")
                .unwrap_err()
                .to_string()
                .starts_with("b is larger")
        );
        assert!(
            contents(&large, b"")
                .unwrap_err()
                .to_string()
                .contains("together")
        );
    }
}
