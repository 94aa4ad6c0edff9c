//! Tells what git's index has in a file, which an agent that may use git can read.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hushgate_formats::holds;
use hushgate_inventory::git;

use super::StandIns;

/// How long an answer is used. A file is read in many pieces, and git is asked once for all.
const ANSWER_LIFETIME: Duration = Duration::from_millis(200);

/// A question for git about one file. It borrows nothing, so it can be asked without a lock.
pub(super) struct GitQuestion {
    path: PathBuf,
    /// The folders that the agent sees. A repository elsewhere is out of its reach.
    shown: Vec<PathBuf>,
}

impl GitQuestion {
    /// Runs git.
    pub(super) fn ask(self) -> GitAnswer {
        let staged = git::staged(&self.path, |repository| {
            self.shown
                .iter()
                .any(|folder| repository.starts_with(folder))
        });
        GitAnswer {
            path: self.path,
            staged: staged.unwrap_or_default(),
            given: Instant::now(),
        }
    }
}

/// One file as git's index has it.
pub(super) struct GitAnswer {
    path: PathBuf,
    /// Empty if the agent cannot read the file from git.
    staged: Vec<u8>,
    given: Instant,
}

/// The last answer that git gave.
#[derive(Default)]
pub(super) struct GitIndex {
    last: Option<GitAnswer>,
}

impl GitIndex {
    /// Uses `answer` for the questions that follow soon.
    pub(super) fn remember(&mut self, answer: GitAnswer) {
        self.last = Some(answer);
    }

    /// Makes the next question go to git.
    pub(super) fn forget(&mut self) {
        self.last = None;
    }

    fn has_answer_for(&self, path: &Path) -> bool {
        self.last
            .as_ref()
            .is_some_and(|last| last.path == path && last.given.elapsed() < ANSWER_LIFETIME)
    }
}

impl StandIns {
    /// Tells whether [`Self::git_has`] would have to run git for the file at `path`.
    pub(super) fn must_ask_git(&self, path: &Path) -> bool {
        self.is_inside(path) && !self.git_index.has_answer_for(path)
    }

    /// Returns the question that [`Self::git_has`] would ask about the file at `path`.
    pub(super) fn git_question(&self, path: &Path) -> GitQuestion {
        let mut shown = self.kept.writable_folders().to_vec();
        shown.push(self.root().to_owned());
        GitQuestion {
            path: path.to_owned(),
            shown,
        }
    }

    /// Tells whether git's index has `value` in the file at `path`, where the agent can read it.
    pub(super) fn git_has(&mut self, path: &Path, value: &[u8]) -> bool {
        if !self.is_inside(path) {
            return false;
        }
        if !self.git_index.has_answer_for(path) {
            let answer = self.git_question(path).ask();
            self.git_index.remember(answer);
        }
        let answer = self.git_index.last.as_ref();
        answer.is_some_and(|answer| holds(&answer.staged, value))
    }
}
