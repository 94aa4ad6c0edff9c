//! Compares the commits with the fork: which are there already, and whether the rest still apply.

use std::collections::{BTreeMap, BTreeSet};

use hushgate_core::quote::printable;
use serde_json::Value;

use super::Publication;
use super::commits::{CREATE, Commit, is_id};
use super::gitlab::{escaped, text_of};
use crate::error::{Result, failed};

/// What stands for the blob of a file that does not exist.
const NO_BLOB: &str = "";

impl Publication<'_> {
    /// Finds the commits that an earlier run landed, and checks that the rest overwrite nothing.
    ///
    /// `history` has the ids of the commits that come before the publication's own.
    pub(super) fn compare_with_fork(&mut self, history: &BTreeSet<String>) -> Result<()> {
        let replayed = if self.has_branch {
            replayed_ids(&self.commits, &self.fork_commits_since(history)?)?
        } else {
            Vec::new()
        };

        self.present = replayed.len();
        self.last_commits = self.checked_last_commits(&replayed)?;
        Ok(())
    }

    /// Returns the commits on the fork's branch after the newest in `history`, oldest first.
    fn fork_commits_since(&self, history: &BTreeSet<String>) -> Result<Vec<Value>> {
        let query = format!("/repository/commits?ref_name={}", self.fork.branch());
        let mut commits = self.gitlab.list(&self.fork.path, &query, |so_far| {
            first_shared(so_far, history).is_some()
        })?;

        if let Some(position) = first_shared(&commits, history) {
            commits.truncate(position);
        }
        commits.reverse();
        Ok(commits)
    }

    /// Returns the fork's last commit for each file that the new commits touch.
    ///
    /// The API takes whole files, so one that differs on the fork would silently lose someone's
    /// change. That is an error, unless the change is one of the `replayed` commits.
    fn checked_last_commits(&self, replayed: &[String]) -> Result<BTreeMap<String, String>> {
        let expected = expected_blobs(&self.commits[self.present..]);

        let mut last_commits = BTreeMap::new();
        for (&path, &blob) in &expected {
            if let Some(commit) = self.last_commit_of(path)? {
                last_commits.insert(path.to_owned(), commit);
            } else if blob != NO_BLOB {
                return differs_on_fork(path);
            }
        }

        let blobs = self.checkout.blobs(&last_commits)?;
        for ((path, commit), blob) in last_commits.iter().zip(blobs) {
            let is_as_expected = expected.get(path.as_str()) == Some(&blob.as_str());
            if !is_as_expected && !replayed.contains(commit) {
                return differs_on_fork(path);
            }
        }
        Ok(last_commits)
    }

    /// Returns the last commit that changed `path`, on the branch that the next commit builds on.
    fn last_commit_of(&self, path: &str) -> Result<Option<String>> {
        let branch = if self.has_branch {
            escaped(&self.fork.branch())
        } else {
            escaped(&self.target.branch)
        };
        let path = escaped(path);
        let query = format!("/repository/commits?ref_name={branch}&path={path}&per_page=1");
        let commits = self
            .gitlab
            .get(&self.fork.path, &query)?
            .unwrap_or_default();

        match text_of(&commits[0]["id"]) {
            id if is_id(id) => Ok(Some(id.to_owned())),
            _ => Ok(None),
        }
    }
}

/// Returns the position of the first of the fork's `commits` that is in the checkout's `history`.
fn first_shared(commits: &[Value], history: &BTreeSet<String>) -> Option<usize> {
    commits
        .iter()
        .position(|commit| history.contains(text_of(&commit["id"])))
}

/// Returns the fork's ids for the leading commits of `ours` with which `theirs` ends.
///
/// Both lists are oldest first. It is an error if one of the rest is on the fork too.
fn replayed_ids(ours: &[Commit], theirs: &[Value]) -> Result<Vec<String>> {
    let count = longest_overlap(ours, theirs);
    let (earlier, replayed) = theirs.split_at(theirs.len() - count);

    for commit in &ours[count..] {
        if earlier.iter().any(|theirs| is_replay(commit, theirs)) {
            return failed(format!(
                "the commit {} is on the fork already, but not at its tip; fetch the fork and \
                 rebase on it",
                commit.short_id()
            ));
        }
    }
    Ok(replayed
        .iter()
        .map(|commit| text_of(&commit["id"]).to_owned())
        .collect())
}

/// Returns the most commits with which `ours` starts and `theirs` ends.
fn longest_overlap(ours: &[Commit], theirs: &[Value]) -> usize {
    for count in (1..=ours.len().min(theirs.len())).rev() {
        let tip = &theirs[theirs.len() - count..];
        if ours
            .iter()
            .zip(tip)
            .all(|(ours, theirs)| is_replay(ours, theirs))
        {
            return count;
        }
    }
    0
}

/// Returns whether `theirs` has the message and the author of `ours`. A replay gets another id.
fn is_replay(ours: &Commit, theirs: &Value) -> bool {
    text_of(&theirs["message"]).trim() == ours.message.trim()
        && theirs["author_name"] == ours.author
        && theirs["author_email"] == ours.email
}

/// Returns the blob that each path must have on the fork, before the first commit that touches it.
fn expected_blobs(commits: &[Commit]) -> BTreeMap<&str, &str> {
    let mut blobs = BTreeMap::new();
    for change in commits.iter().flat_map(|commit| &commit.changes) {
        let old_blob = if change.action == CREATE {
            NO_BLOB
        } else {
            &change.old_blob
        };
        blobs.entry(change.old_path()).or_insert(old_blob);
        // The place that a file moves to must be free.
        blobs.entry(&change.path).or_insert(NO_BLOB);
    }
    blobs
}

fn differs_on_fork<T>(path: &str) -> Result<T> {
    failed(format!(
        "{} on the fork is not what your commit changed; fetch the fork and rebase on it, or \
         update the fork",
        printable(path)
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::commits::tests::{change, commit};
    use super::super::commits::{MOVE, UPDATE};
    use super::*;

    fn on_fork(message: &str) -> Value {
        json!({
            "id": format!("fork-{message}"),
            "message": format!("{message}\n"),
            "author_name": "Ann",
            "author_email": "ann@a.test",
        })
    }

    fn replayed(ours: &[&str], theirs: &[&str]) -> Result<Vec<String>> {
        let ours: Vec<_> = ours
            .iter()
            .map(|message| commit(message, Vec::new()))
            .collect();
        let theirs: Vec<_> = theirs.iter().copied().map(on_fork).collect();
        replayed_ids(&ours, &theirs)
    }

    #[test]
    fn a_second_run_goes_on_after_the_commits_at_the_forks_tip() {
        assert_eq!(
            replayed(&["a", "b", "c"], &["x", "a", "b"]).unwrap(),
            ["fork-a", "fork-b"]
        );
        assert_eq!(replayed(&["a", "a"], &["a", "a"]).unwrap().len(), 2);
        assert!(replayed(&["a"], &["x"]).unwrap().is_empty());
        assert!(replayed(&["a"], &[]).unwrap().is_empty());
    }

    #[test]
    fn a_commit_that_is_buried_on_the_fork_is_not_sent_twice() {
        assert!(replayed(&["a", "b"], &["a", "x"]).is_err());
    }

    #[test]
    fn another_authors_commit_is_no_replay() {
        let mut theirs = on_fork("a");
        theirs["author_email"] = json!("bob@a.test");

        assert!(!is_replay(&commit("a", Vec::new()), &theirs));
    }

    #[test]
    fn a_file_is_expected_as_the_first_commit_found_it() {
        let mut moved = change(MOVE, "to");
        moved.previous_path = Some("from".to_owned());
        let commits = [
            commit("a", vec![change(CREATE, "new"), moved]),
            commit("b", vec![change(UPDATE, "new"), change(UPDATE, "other")]),
        ];

        let expected = [
            ("from", "old"),
            ("new", NO_BLOB),
            ("other", "old"),
            ("to", NO_BLOB),
        ];
        assert_eq!(expected_blobs(&commits), BTreeMap::from(expected));
    }
}
