//! Replays a guest's commits on a drupal.org issue fork, through GitLab's API.
//!
//! Security property: the token stays on this machine and goes only to git.drupalcode.org, and nothing is sent but
//! the commits and files that were listed for review.

mod commits;
mod destination;
mod gitlab;
mod review;

use std::collections::{BTreeMap, BTreeSet};

use data_encoding::BASE64;
use hushgate_core::quote;
use hushgate_inventory::Inventory;
use serde_json::{Value, json};

pub use self::commits::Checkout;
use self::commits::{Commit, is_id};
use self::destination::{Destination, HOST};
use self::gitlab::{GitLab, escaped};
use crate::{Result, failed, printable};

pub struct Wishes<'w> {
    pub issue: Option<u32>,
    /// The project's branch to merge into; without it, the fork's default branch.
    pub target: Option<&'w str>,
    pub may_leave_namespace: bool,
}

/// All that will be sent. Preparing it writes nothing.
pub struct Publication<'p> {
    gitlab: GitLab<'p>,
    checkout: Checkout<'p>,
    destination: Destination,
    parent: String,
    parent_id: u64,
    target: String,
    title: String,
    has_branch: bool,
    commits: Vec<Commit>,
    /// How many of the commits are on the fork already.
    present: usize,
    /// The last commit on the fork that changed each file, with which GitLab notices a push in between.
    last_commits: BTreeMap<String, String>,
    merge_request: Option<String>,
}

/// Where the checkout stands against the fork, afterwards.
#[derive(PartialEq)]
pub enum Standing {
    InStep,
    /// The same files in other commits, and no uncommitted change.
    CanFollow,
    Differs,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn as_text(content: &[u8]) -> Option<&str> {
    str::from_utf8(content)
        .ok()
        .filter(|text| !text.contains('\0'))
}

/// An issue fork is public.
fn refuse_secrets(inventory: &Inventory, commits: &[Commit]) -> Result<()> {
    let (keys, masker) = inventory.numbered(|_| true);
    for commit in commits {
        let files = commit
            .changes
            .iter()
            .flat_map(|change| [&change.content, change.path.as_bytes()]);
        let mut found = files
            .chain([commit.message.as_bytes()])
            .flat_map(|text| masker.find(text))
            .filter(|found| found.range.len() >= 8);
        if let Some(key) = found.find_map(|found| keys.get(found.label.parse::<usize>().ok()?)) {
            return failed(format!(
                "the commit {:.12} holds the value of {}; take it out of the branch's history, and publish again",
                commit.id,
                printable(&key.name)
            ));
        }
    }
    Ok(())
}

impl<'p> Publication<'p> {
    pub fn prepare(
        inventory: &'p Inventory,
        checkout: Checkout<'p>,
        wishes: &Wishes,
    ) -> Result<Self> {
        let gitlab = GitLab::new(inventory)?;
        let origin = checkout
            .text("git rev-parse --git-dir >/dev/null; git config --get remote.origin.url || :")?;
        let destination = Destination::new(&origin, wishes.issue, wishes.may_leave_namespace)?;
        let (path, branch) = (&destination.fork, destination.branch());
        let Some(fork) = gitlab.get(path, "")? else {
            return failed(format!(
                "there is no fork {path}; create it on the issue's page"
            ));
        };
        let parent = &fork["forked_from_project"];
        let (Some(parent_id), Some(parent)) = (
            parent["id"].as_u64(),
            parent["path_with_namespace"].as_str(),
        ) else {
            return failed(format!("{path} is not a fork of a project"));
        };
        let target = wishes.target.unwrap_or(text(&fork["default_branch"]));
        let base = gitlab
            .get(parent, &format!("/repository/branches/{}", escaped(target)))?
            .unwrap_or_default();
        if !is_id(text(&base["commit"]["id"])) {
            return failed(format!(
                "{} has no branch {}; choose one with --target",
                printable(parent),
                printable(target)
            ));
        }
        let (commits, history) = checkout.commits(text(&base["commit"]["id"]))?;
        refuse_secrets(inventory, &commits)?;
        let has_branch = gitlab
            .get(path, &format!("/repository/branches/{branch}"))?
            .is_some();
        let requests = gitlab.list(
            parent,
            &format!("/merge_requests?state=opened&source_branch={branch}"),
            |_| false,
        )?;
        let merge_request = requests
            .iter()
            .find(|request| request["source_project_id"] == fork["id"]);
        let mut publication = Self {
            title: gitlab.title(&destination).unwrap_or(branch),
            merge_request: merge_request.map(|request| printable(text(&request["web_url"]))),
            parent: parent.to_owned(),
            target: target.to_owned(),
            present: 0,
            last_commits: BTreeMap::new(),
            gitlab,
            checkout,
            destination,
            parent_id,
            has_branch,
            commits,
        };
        let replayed = if has_branch {
            publication.find_present(&history)?
        } else {
            Vec::new()
        };
        publication.present = replayed.len();
        publication.find_last_commits(&replayed)?;
        Ok(publication)
    }

    pub fn describe(&self) -> String {
        format!(
            "{HOST}/{}, branch {}",
            self.destination.fork,
            self.destination.branch()
        )
    }

    pub fn has_new_commits(&self) -> bool {
        self.present < self.commits.len()
    }

    pub fn is_done(&self) -> bool {
        !self.has_new_commits() && self.merge_request.is_some()
    }

    /// The fork's ids of the leading commits that an earlier run landed.
    fn find_present(&self, history: &BTreeSet<String>) -> Result<Vec<String>> {
        let is_shared = |theirs: &Value| history.contains(text(&theirs["id"]));
        let query = format!("/repository/commits?ref_name={}", self.destination.branch());
        let mut theirs = self.gitlab.list(&self.destination.fork, &query, |so_far| {
            so_far.iter().any(is_shared)
        })?;
        theirs.truncate(theirs.iter().position(is_shared).unwrap_or(theirs.len()));
        theirs.reverse();
        let is_same = |ours: &Commit, theirs: &Value| {
            ours.message.trim() == text(&theirs["message"]).trim()
                && theirs["author_name"] == ours.author
                && theirs["author_email"] == ours.email
        };
        let is_aligned = |count: &usize| {
            self.commits
                .iter()
                .zip(&theirs[theirs.len() - count..])
                .all(|(ours, theirs)| is_same(ours, theirs))
        };
        let count = (1..=theirs.len().min(self.commits.len()))
            .rev()
            .find(is_aligned)
            .unwrap_or(0);
        let (earlier, replayed) = theirs.split_at(theirs.len() - count);
        if let Some(twice) = self.commits[count..]
            .iter()
            .find(|ours| earlier.iter().any(|theirs| is_same(ours, theirs)))
        {
            return failed(format!(
                "the commit {:.12} is on the fork already, but not at its tip; fetch the fork and rebase on it",
                twice.id
            ));
        }
        Ok(replayed
            .iter()
            .map(|commit| text(&commit["id"]).to_owned())
            .collect())
    }

    /// The API takes whole files, so one that differs on the fork would silently lose someone's change.
    fn find_last_commits(&mut self, replayed: &[String]) -> Result<()> {
        let mut old_blobs = BTreeMap::new();
        for change in self.commits[self.present..]
            .iter()
            .flat_map(|commit| &commit.changes)
        {
            let old_path = change.previous_path.as_ref().unwrap_or(&change.path);
            // Empty for a file that must not exist yet.
            old_blobs
                .entry(old_path)
                .or_insert(if change.action == "create" {
                    ""
                } else {
                    change.old_blob.as_str()
                });
            old_blobs.entry(&change.path).or_insert("");
        }
        let start = escaped(&if self.has_branch {
            self.destination.branch()
        } else {
            self.target.clone()
        });
        let differs = |path: &str| {
            failed(format!(
                "{} on the fork is not what your commit changed; fetch the fork and rebase on it, or update the fork",
                printable(path)
            ))
        };
        for (&path, old_blob) in &old_blobs {
            let query = format!(
                "/repository/commits?ref_name={start}&path={}&per_page=1",
                escaped(path)
            );
            match text(
                &self
                    .gitlab
                    .get(&self.destination.fork, &query)?
                    .unwrap_or_default()[0]["id"],
            ) {
                id if is_id(id) => self.last_commits.insert(path.clone(), id.to_owned()),
                _ if old_blob.is_empty() => continue,
                _ => return differs(path),
            };
        }
        for ((path, commit), blob) in self
            .last_commits
            .iter()
            .zip(self.checkout.blobs(&self.last_commits)?)
        {
            if !replayed.contains(commit) && old_blobs.get(path) != Some(&blob.as_str()) {
                return differs(path);
            }
        }
        Ok(())
    }

    /// Stops at the first failure. `report` gets each commit's status and subject. Returns the merge request's address.
    pub fn send(&mut self, mut report: impl FnMut(&str, &str)) -> Result<String> {
        let mut outcome = Ok(());
        for number in 0..self.commits.len() {
            let status = match () {
                () if number < self.present => "already-present",
                () if outcome.is_err() => "not-attempted",
                () => {
                    outcome = self.send_commit(number);
                    if outcome.is_ok() { "landed" } else { "failed" }
                }
            };
            let commit = &self.commits[number];
            report(
                status,
                &format!(
                    "{:.12} {:.72}",
                    commit.id,
                    printable(commit.message.lines().next().unwrap_or_default())
                ),
            );
        }
        let request = json!({"source_branch": self.destination.branch(), "target_branch": self.target, "target_project_id": self.parent_id, "title": self.title});
        let open = || {
            Ok(printable(text(
                &self
                    .gitlab
                    .post(&self.destination.fork, "/merge_requests", &request)?["web_url"],
            )))
        };
        let address = outcome.and_then(|()| self.merge_request.clone().map_or_else(open, Ok));
        address.or_else(|error| {
            failed(format!(
                "{error}. What has landed stays, and the same command goes on from there"
            ))
        })
    }

    fn send_commit(&mut self, number: usize) -> Result<()> {
        let (commit, mut actions) = (&self.commits[number], Vec::new());
        for change in &commit.changes {
            let mut action = json!({"action": change.action, "file_path": change.path});
            if let Some(previous) = &change.previous_path {
                action["previous_path"] = json!(previous);
            }
            if let Some(last) = self
                .last_commits
                .get(change.previous_path.as_ref().unwrap_or(&change.path))
                .filter(|_| change.action != "create")
            {
                action["last_commit_id"] = json!(last);
            }
            if change.action != "delete" {
                (action["encoding"], action["content"]) = match as_text(&change.content) {
                    Some(text) => ("text".into(), text.into()),
                    None => ("base64".into(), BASE64.encode(&change.content).into()),
                };
            }
            actions.push(action);
            actions.extend(change.executable.map(
                |is| json!({"action": "chmod", "file_path": change.path, "execute_filemode": is}),
            ));
        }
        let mut body = json!({"branch": self.destination.branch(), "commit_message": commit.message, "author_name": commit.author, "author_email": commit.email, "actions": actions});
        if !self.has_branch {
            body["start_branch"] = json!(self.target);
        }
        let landed = self
            .gitlab
            .post(&self.destination.fork, "/repository/commits", &body)?;
        self.has_branch = true;
        self.last_commits.extend(
            commit
                .changes
                .iter()
                .map(|change| (change.path.clone(), text(&landed["id"]).to_owned())),
        );
        Ok(())
    }

    /// Fetches the fork's branch in the guest, anonymously.
    pub fn fetch(&self) -> Result<Standing> {
        let url = quote::word(&format!("https://{HOST}/{}.git", self.destination.fork));
        let answer = self.checkout.text(&format!(
            "git fetch -q origin || :; git fetch -q {url} {}
             if [ $(git rev-parse HEAD) = $(git rev-parse FETCH_HEAD) ]; then echo same; elif {CAN_FOLLOW}; then echo can; fi",
            self.destination.branch()
        ))?;
        Ok(match answer.trim() {
            "same" => Standing::InStep,
            "can" => Standing::CanFollow,
            _ => Standing::Differs,
        })
    }

    /// Puts the checkout on the fork's commits, if that still loses nothing.
    pub fn follow(&self) -> Result<()> {
        let script = format!(
            "{CAN_FOLLOW} || {{ echo the checkout has changed meanwhile >&2; exit 1; }}; git reset -q --hard FETCH_HEAD"
        );
        self.checkout.text(&script).map(drop)
    }
}

const CAN_FOLLOW: &str =
    r#"git diff --quiet HEAD FETCH_HEAD && [ -z "$(git status --porcelain -uno)" ]"#;
