//! Sends the commits to the fork, and opens the merge request. Nothing else writes to GitLab.

use std::collections::BTreeMap;

use data_encoding::BASE64;
use hushgate_core::quote::printable;
use serde_json::{Value, json};

use super::Publication;
use super::commits::{CREATE, Change, Commit, DELETE};
use super::gitlab::text_of;
use crate::error::{Result, failed};

/// The most characters of a commit's subject that a line of progress has.
const LONGEST_SUBJECT: usize = 72;

impl Publication<'_> {
    /// Sends the new commits, stops at the first failure, and returns the merge request's address.
    ///
    /// `report` gets the status and the subject of every commit.
    pub fn send(&mut self, mut report: impl FnMut(&str, &str)) -> Result<String> {
        let mut outcome = Ok(());
        for index in 0..self.commits.len() {
            let status = if index < self.present {
                "already-present"
            } else if outcome.is_err() {
                "not-attempted"
            } else {
                outcome = self.send_commit(index);
                if outcome.is_ok() { "landed" } else { "failed" }
            };
            report(status, &summary(&self.commits[index]));
        }

        let address = outcome.and_then(|()| self.ensure_merge_request());
        address.or_else(|error| {
            failed(format!(
                "{error}. What has landed stays, and the same command goes on from there"
            ))
        })
    }

    fn send_commit(&mut self, index: usize) -> Result<()> {
        let commit = &self.commits[index];
        let mut body = json!({
            "branch": self.fork.branch(),
            "commit_message": commit.message,
            "author_name": commit.author,
            "author_email": commit.email,
            "actions": actions(commit, &self.last_commits),
        });
        if !self.has_branch {
            body["start_branch"] = json!(self.target.branch);
        }
        let landed = self
            .gitlab
            .post(&self.fork.path, "/repository/commits", &body)?;

        self.has_branch = true;
        for change in &commit.changes {
            let id = text_of(&landed["id"]).to_owned();
            self.last_commits.insert(change.path.clone(), id);
        }
        Ok(())
    }

    /// Opens the merge request unless it is open already, and returns its address.
    fn ensure_merge_request(&self) -> Result<String> {
        if let Some(address) = &self.merge_request {
            return Ok(address.clone());
        }

        let request = json!({
            "source_branch": self.fork.branch(),
            "target_branch": self.target.branch,
            "target_project_id": self.target.project_id,
            "title": self.title,
        });
        let opened = self
            .gitlab
            .post(&self.fork.path, "/merge_requests", &request)?;
        Ok(printable(text_of(&opened["web_url"])))
    }
}

/// Returns a commit's short id and its subject, in printable form.
fn summary(commit: &Commit) -> String {
    let subject = printable(commit.message.lines().next().unwrap_or_default());
    format!("{} {subject:.LONGEST_SUBJECT$}", commit.short_id())
}

/// Returns the API's actions that make the changes of `commit`.
fn actions(commit: &Commit, last_commits: &BTreeMap<String, String>) -> Vec<Value> {
    let mut actions = Vec::new();
    for change in &commit.changes {
        actions.push(file_action(change, last_commits));
        if let Some(is_executable) = change.executable {
            actions.push(json!({
                "action": "chmod",
                "file_path": change.path,
                "execute_filemode": is_executable,
            }));
        }
    }
    actions
}

fn file_action(change: &Change, last_commits: &BTreeMap<String, String>) -> Value {
    let mut action = json!({"action": change.action, "file_path": change.path});
    if let Some(previous_path) = &change.previous_path {
        action["previous_path"] = json!(previous_path);
    }
    if change.action != CREATE
        && let Some(last_commit) = last_commits.get(change.old_path())
    {
        action["last_commit_id"] = json!(last_commit);
    }
    if change.action == DELETE {
        return action;
    }

    if let Some(text) = change.text() {
        action["encoding"] = json!("text");
        action["content"] = json!(text);
    } else {
        action["encoding"] = json!("base64");
        action["content"] = json!(BASE64.encode(&change.content));
    }
    action
}

#[cfg(test)]
mod tests {
    use super::super::commits::MOVE;
    use super::super::commits::tests::{change, commit};
    use super::*;

    #[test]
    fn each_change_names_the_commit_that_it_builds_on_unless_it_creates() {
        let mut moved = change(MOVE, "to");
        moved.previous_path = Some("from".to_owned());
        moved.content = b"text".to_vec();
        let mut created = change(CREATE, "new");
        created.content = b"\0".to_vec();
        created.executable = Some(true);
        let commit = commit("m", vec![change(DELETE, "gone"), moved, created]);
        let last_commits = ["gone", "from", "new"].map(|path| (path.into(), format!("{path}-id")));

        let actions = actions(&commit, &BTreeMap::from(last_commits));

        let expected = json!([
            {"action": "delete", "file_path": "gone", "last_commit_id": "gone-id"},
            {"action": "move", "file_path": "to", "previous_path": "from",
             "last_commit_id": "from-id", "encoding": "text", "content": "text"},
            {"action": "create", "file_path": "new", "encoding": "base64", "content": "AA=="},
            {"action": "chmod", "file_path": "new", "execute_filemode": true},
        ]);
        assert_eq!(Value::from(actions), expected);
    }

    #[test]
    fn a_summary_is_one_short_line() {
        let commit = commit(&format!("{}\n\nbody", "é".repeat(80)), Vec::new());

        assert_eq!(summary(&commit), format!("cccccccccccc {}", "é".repeat(72)));
    }
}
