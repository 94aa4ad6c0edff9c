//! Tells what git's index has in a file, which an agent that may use git can read.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hushgate_formats::holds;
use hushgate_inventory::git;
use hushgate_platform::programs::git_in;

use super::StandIns;

/// How long an answer is used. A file is read in many pieces, and git is asked once for all.
const ANSWER_LIFETIME: Duration = Duration::from_millis(200);

/// The most files that git is asked about in one run.
const MOST_AT_ONCE: usize = 200;

/// The most tracked files that are taken for the original of one file.
const MOST_NAMESAKES: usize = 3;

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
    /// The last file whose namesakes were asked for, and what git has for those.
    namesakes: Option<(PathBuf, Vec<GitAnswer>)>,
    /// The first sources that git does not track. This is known only until the shield has started.
    untracked: HashSet<PathBuf>,
}

impl GitIndex {
    /// Uses `answer` for the questions that follow soon.
    pub(super) fn remember(&mut self, answer: GitAnswer) {
        self.last = Some(answer);
    }

    /// Makes the next question go to git.
    pub(super) fn forget(&mut self) {
        self.last = None;
        self.namesakes = None;
        self.untracked.clear();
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
        self.staged(path).is_some_and(|staged| holds(staged, value))
    }

    /// Tells whether git's index has `value` in a file that the one at `path` may be built from.
    ///
    /// A build copies `src/app.yml` to `target/classes/app.yml`, and makes `a.js` of `a.ts`.
    pub(super) fn git_has_in_namesake(&mut self, path: &Path, value: &[u8]) -> bool {
        if !path.starts_with(self.root()) || self.git_index.untracked.contains(path) {
            return false;
        }
        let known = self.git_index.namesakes.take();
        let (path, answers) = known.filter(|(of, _)| of == path).unwrap_or_else(|| {
            let namesakes = namesakes(self.root(), path).unwrap_or_default();
            let answers = namesakes.iter().map(|other| self.git_question(other).ask());
            (path.to_owned(), answers.collect())
        });

        let has_it = answers.iter().any(|answer| holds(&answer.staged, value));
        self.git_index.namesakes = Some((path, answers));
        has_it
    }

    /// Tells whether git's index has exactly these `bytes` for the file at `path`.
    pub(super) fn git_has_exactly(&mut self, path: &Path, bytes: &[u8]) -> bool {
        self.staged(path) == Some(bytes)
    }

    /// Learns with one run of git which of the `paths` it does not track, as is so for most.
    ///
    /// Each run reads the whole index, which in a large project takes a good part of a start.
    #[doc(hidden)]
    pub fn ask_git_at_start(&mut self, paths: &BTreeSet<PathBuf>) {
        let root = self.root();
        let mut asked = Vec::new();
        for path in paths.iter().filter(|path| path.starts_with(root)) {
            let mut folders = path.ancestors().take_while(|above| *above != root);
            if !folders.any(|folder| folder.join(".git").exists()) && asked.len() < MOST_AT_ONCE {
                asked.push(path.clone());
            }
        }
        if asked.is_empty() {
            return;
        }
        let Some(mut git) = git_in(root) else {
            return;
        };
        git.args(["--literal-pathspecs", "ls-files", "-z", "--"]);
        let Ok(output) = git.args(&asked).output() else {
            return;
        };

        if output.status.success() {
            let names = output.stdout.split(|&byte| byte == 0);
            let tracked: HashSet<_> = names
                .map(|name| root.join(OsStr::from_bytes(name)))
                .collect();
            asked.retain(|path| !tracked.contains(path));
            self.git_index.untracked.extend(asked);
        }
    }

    /// Returns what git's index has for the file at `path`, as far as the agent can read that.
    fn staged(&mut self, path: &Path) -> Option<&[u8]> {
        if !self.is_inside(path) || self.git_index.untracked.contains(path) {
            return None;
        }
        if !self.git_index.has_answer_for(path) {
            let answer = self.git_question(path).ask();
            self.git_index.remember(answer);
        }
        Some(&self.git_index.last.as_ref()?.staged)
    }
}

/// Lists the tracked files below `root` that are named like `path` up to the first dot.
///
/// Of many, it takes those whose paths end most alike.
fn namesakes(root: &Path, path: &Path) -> Option<Vec<PathBuf>> {
    let stem = path.file_name()?.to_str()?.split('.').next()?;
    if stem.is_empty() {
        return None;
    }
    // Each sign that means something in a pattern matches any other.
    let stem = stem.replace(['*', '[', '\\'], "?");
    let mut git = git_in(root)?;
    git.args(["ls-files", "-z", "--", &format!(":(glob)**/{stem}.*")]);
    let output = git.output().ok()?;

    let mut tracked = Vec::new();
    for name in output.stdout.split(|&byte| byte == 0) {
        let other = root.join(OsStr::from_bytes(name));
        if !name.is_empty() && other != path {
            tracked.push(other);
        }
    }
    tracked.sort_by_cached_key(|other| {
        let folders = other.iter().rev().zip(path.iter().rev()).skip(1);
        let shared = folders.take_while(|(theirs, own)| theirs == own).count();
        Reverse((shared, other.file_name() == path.file_name()))
    });
    tracked.truncate(MOST_NAMESAKES);
    Some(tracked)
}
