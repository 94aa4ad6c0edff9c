//! Replays a guest's commits on a drupal.org issue fork, through GitLab's API.
//!
//! [`Publication::prepare`] reads the commits and checks them, [`Publication::review`] shows them,
//! and only [`Publication::send`] writes to the fork.
//!
//! Security property: the token stays on this machine and goes only to git.drupalcode.org, and
//! nothing is sent but the commits and files that were listed for review.

mod checkout;
mod commits;
mod follow;
mod fork;
mod gitlab;
mod progress;
mod review;
mod send;
mod token;

use std::collections::BTreeMap;

use hushgate_core::quote::printable;
use hushgate_inventory::Inventory;
use serde_json::Value;

pub use self::checkout::Checkout;
use self::commits::{Commit, is_id};
pub use self::follow::Standing;
use self::fork::{HOST, IssueFork};
use self::gitlab::{GitLab, escaped, text_of};
use crate::error::{Result, failed};

/// The fewest bytes of a secret whose presence stops a publication. Fewer turn up by chance.
const SHORTEST_REFUSED_MATCH: usize = 8;

/// What the user asked for, beyond the checkout.
pub struct Wishes<'w> {
    /// The issue's number. Without it, the checkout's origin must be an issue fork.
    pub issue: Option<u32>,
    /// The project's branch to merge into. Without it, that is the fork's default branch.
    pub target: Option<&'w str>,
    /// Whether the commits may go to a repository outside `issue/`.
    pub may_leave_namespace: bool,
}

/// All that will be sent, and where to.
pub struct Publication<'p> {
    gitlab: GitLab<'p>,
    checkout: Checkout<'p>,
    fork: IssueFork,
    target: MergeTarget,
    /// The title of a new merge request.
    title: String,
    /// Whether the fork has the issue's branch.
    has_branch: bool,
    /// The commits, oldest first.
    commits: Vec<Commit>,
    /// The number of leading commits that are on the fork already.
    present: usize,
    /// The last commit on the fork that changed each file.
    ///
    /// GitLab is given it with each change, and so notices a push in between.
    last_commits: BTreeMap<String, String>,
    /// The address of the merge request that is open already, in printable form.
    merge_request: Option<String>,
}

/// The branch that the merge request is for, in the project from which the fork was made.
struct MergeTarget {
    /// The project's path, such as `project/token`.
    project: String,
    project_id: u64,
    branch: String,
}

impl MergeTarget {
    /// Finds the target in GitLab's `description` of `fork`.
    fn new(fork: &IssueFork, description: &Value, branch: Option<&str>) -> Result<Self> {
        let parent = &description["forked_from_project"];
        if let Some(project_id) = parent["id"].as_u64()
            && let Some(project) = parent["path_with_namespace"].as_str()
        {
            let branch = branch.unwrap_or(text_of(&description["default_branch"]));
            return Ok(Self {
                project: project.to_owned(),
                project_id,
                branch: branch.to_owned(),
            });
        }
        failed(format!("{} is not a fork of a project", fork.path))
    }

    /// Returns the id of the branch's newest commit. It is checked, because a script will name it.
    fn tip(&self, gitlab: &GitLab) -> Result<String> {
        let resource = format!("/repository/branches/{}", escaped(&self.branch));
        let branch = gitlab.get(&self.project, &resource)?.unwrap_or_default();

        let id = text_of(&branch["commit"]["id"]);
        if !is_id(id) {
            return failed(format!(
                "{} has no branch {}; choose one with --target",
                printable(&self.project),
                printable(&self.branch)
            ));
        }
        Ok(id.to_owned())
    }

    /// Returns the address of an open merge request from `branch` of the project with `fork_id`.
    fn open_request(
        &self,
        gitlab: &GitLab,
        fork_id: &Value,
        branch: &str,
    ) -> Result<Option<String>> {
        let query = format!("/merge_requests?state=opened&source_branch={branch}");
        let requests = gitlab.list(&self.project, &query, |_| false)?;

        let own = requests
            .iter()
            .find(|request| request["source_project_id"] == *fork_id);
        Ok(own.map(|request| printable(text_of(&request["web_url"]))))
    }
}

impl<'p> Publication<'p> {
    /// Reads the checkout's commits, and checks that the fork can take them. It writes nothing.
    pub fn prepare(
        inventory: &'p Inventory,
        checkout: Checkout<'p>,
        wishes: &Wishes,
    ) -> Result<Self> {
        let gitlab = GitLab::new(inventory)?;
        let fork = IssueFork::new(&checkout.origin()?, wishes)?;
        let Some(description) = gitlab.get(&fork.path, "")? else {
            return failed(format!(
                "there is no fork {}; create it on the issue's page",
                fork.path
            ));
        };
        let target = MergeTarget::new(&fork, &description, wishes.target)?;

        let (commits, history) = checkout.commits(&target.tip(&gitlab)?)?;
        refuse_secrets(inventory, &commits)?;

        let branch = fork.branch();
        let has_branch = gitlab
            .get(&fork.path, &format!("/repository/branches/{branch}"))?
            .is_some();
        let merge_request = target.open_request(&gitlab, &description["id"], &branch)?;
        let title = gitlab.issue_title(&fork).unwrap_or(branch);

        let mut publication = Self {
            gitlab,
            checkout,
            fork,
            target,
            title,
            has_branch,
            commits,
            present: 0,
            last_commits: BTreeMap::new(),
            merge_request,
        };
        publication.compare_with_fork(&history)?;
        Ok(publication)
    }

    /// Returns the repository and the branch that the commits go to.
    pub fn describe(&self) -> String {
        format!("{HOST}/{}, branch {}", self.fork.path, self.fork.branch())
    }

    /// Returns whether any of the commits is not on the fork yet.
    pub fn has_new_commits(&self) -> bool {
        self.present < self.commits.len()
    }

    /// Returns whether the fork has every commit, and a merge request is open.
    pub fn is_done(&self) -> bool {
        !self.has_new_commits() && self.merge_request.is_some()
    }
}

/// Fails if a commit's files, paths or message hold a known secret, since an issue fork is public.
fn refuse_secrets(inventory: &Inventory, commits: &[Commit]) -> Result<()> {
    let (keys, masker) = inventory.numbered(|_| true);

    for commit in commits {
        for found in commit.texts().flat_map(|text| masker.find(text)) {
            // A label that is no key's number is for a text that only has a token's shape.
            if found.range.len() >= SHORTEST_REFUSED_MATCH
                && let Ok(number) = found.label.parse::<usize>()
                && let Some(key) = keys.get(number)
            {
                return failed(format!(
                    "the commit {} holds the value of {}; take it out of the branch's history, and \
                     publish again",
                    commit.short_id(),
                    printable(&key.name)
                ));
            }
        }
    }
    Ok(())
}
