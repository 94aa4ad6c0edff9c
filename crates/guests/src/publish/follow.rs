//! Moves the guest's checkout to the fork's commits, which GitLab has given other ids.

use hushgate_core::quote;

use super::Publication;
use super::fork::HOST;
use crate::error::Result;

/// The shell's test of whether moving to the fetched commit would lose nothing.
const CAN_FOLLOW: &str =
    r#"git diff --quiet HEAD FETCH_HEAD && [ -z "$(git status --porcelain -uno)" ]"#;

/// Where the checkout stands against the fork's branch.
#[derive(PartialEq)]
pub enum Standing {
    /// Both are at the same commit.
    InStep,
    /// Both have the same files in other commits, and the checkout has no uncommitted change.
    CanFollow,
    /// Their files differ, or the checkout has an uncommitted change.
    Differs,
}

impl Publication<'_> {
    /// Fetches the fork's branch in the guest, anonymously, and compares the checkout with it.
    pub fn fetch(&self) -> Result<Standing> {
        let url = quote::word(&format!("https://{HOST}/{}.git", self.fork.path));
        let branch = self.fork.branch();
        let answer = self.checkout.text(&format!(
            "git fetch -q origin || :; git fetch -q {url} {branch}
             if [ $(git rev-parse HEAD) = $(git rev-parse FETCH_HEAD) ]; then echo same; \
             elif {CAN_FOLLOW}; then echo can; fi"
        ))?;

        Ok(match answer.trim() {
            "same" => Standing::InStep,
            "can" => Standing::CanFollow,
            _ => Standing::Differs,
        })
    }

    /// Puts the checkout on the commits that were fetched, if that still loses nothing.
    pub fn follow(&self) -> Result<()> {
        self.checkout.text(&format!(
            "{CAN_FOLLOW} || {{ echo the checkout has changed meanwhile >&2; exit 1; }}; \
             git reset -q --hard FETCH_HEAD"
        ))?;
        Ok(())
    }
}
