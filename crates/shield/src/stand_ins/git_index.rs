//! Tells what git's index has in a file, which an agent that may use git can read.
//!
//! The repository is read in this process, so no question starts git.

use std::cmp::Reverse;
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_formats::holds;
use hushgate_inventory::git::{Listing, Reader, Sight};
use hushgate_inventory::kept::OnDisk;

use super::StandIns;
use super::state::Mark;

/// The most tracked files that are taken for the original of one file.
const MOST_NAMESAKES: usize = 3;

/// What has been read of the repositories. Each part counts until git's files change.
#[derive(Default)]
pub(super) struct GitIndex {
    reader: Reader,
    /// The last file whose namesakes were asked for, and those.
    namesakes: Option<(PathBuf, Listing)>,
    /// Whether the values that were known at the start have been judged.
    pub(super) has_begun: bool,
}

impl StandIns {
    /// Tells whether git's index has `value` in the file at `path`, where the agent can read it.
    pub(super) fn git_has(&mut self, path: &Path, value: &[u8]) -> bool {
        self.is_inside(path) && self.ask(|git, sight| git.reader.staged(path, sight).holds(value))
    }

    /// Tells whether git's index has `value` in a file that the one at `path` may be built from.
    ///
    /// A build copies `src/app.yml` to `target/classes/app.yml`, and makes `a.js` of `a.ts`.
    pub(super) fn git_has_in_namesake(&mut self, path: &Path, value: &[u8]) -> bool {
        path.starts_with(self.root())
            && self.ask(|git, sight| git.has_in_namesake(path, value, sight))
    }

    /// Tells whether git's index has exactly these `bytes` for the file at `path`.
    pub(super) fn git_has_exactly(&mut self, path: &Path, bytes: &[u8]) -> bool {
        self.is_inside(path)
            && self.ask(|git, sight| {
                let mut texts = git.reader.staged(path, sight).texts();
                texts.any(|text| text == bytes)
            })
    }

    /// Answers a `question` from what the agent can read.
    fn ask(&mut self, question: impl FnOnce(&mut GitIndex, &AgentsSight) -> bool) -> bool {
        // It is taken out, because the sight borrows all the rest.
        let mut git = mem::take(&mut self.git_index);
        let sight = AgentsSight {
            stand_ins: self,
            has_begun: git.has_begun,
        };
        let answer = question(&mut git, &sight);
        self.git_index = git;
        answer
    }

    /// Tells whether an earlier shield has hidden `piece`, or a value that it is a part of.
    fn was_ever_hidden(&self, piece: &[u8]) -> bool {
        let mut kept = self.kept.records().flat_map(|record| &record.values);
        self.state.has(Mark::Withheld(piece))
            || kept.any(|value| {
                value.was_hidden
                    && matches!(&value.on_disk, OnDisk::Value(bytes) if holds(&bytes.0, piece))
            })
    }
}

impl GitIndex {
    fn has_in_namesake(&mut self, path: &Path, value: &[u8], sight: &AgentsSight) -> bool {
        let known = self.namesakes.take();
        let known = known.filter(|(of, listing)| of == path && listing.is_current());
        let Some((path, listing)) = known.or_else(|| self.find_namesakes(path, sight)) else {
            return false;
        };

        let mut others = listing.paths.iter();
        let has_it = others.any(|other| self.reader.staged(other, sight).holds(value));
        self.namesakes = Some((path, listing));
        has_it
    }

    /// Lists the project's tracked files that are named like `path` up to the first dot.
    ///
    /// Of many, it takes those whose paths end most alike.
    fn find_namesakes(&mut self, path: &Path, sight: &AgentsSight) -> Option<(PathBuf, Listing)> {
        let mut parts = path.file_name()?.as_bytes().split(|&byte| byte == b'.');
        let stem = parts.next().filter(|stem| !stem.is_empty())?;
        let start = [stem, b"."].concat();
        let mut listing = self
            .reader
            .named_like(sight.stand_ins.root(), &start, sight);

        listing.paths.retain(|other| other != path);
        listing.paths.sort_by_cached_key(|other| {
            let folders = other.iter().rev().zip(path.iter().rev()).skip(1);
            let shared = folders.take_while(|(theirs, own)| theirs == own).count();
            Reverse((shared, other.file_name() == path.file_name()))
        });
        listing.paths.truncate(MOST_NAMESAKES);
        Some((path.to_owned(), listing))
    }
}

/// What the agent can read in the shield.
struct AgentsSight<'s> {
    stand_ins: &'s StandIns,
    has_begun: bool,
}

impl Sight for AgentsSight<'_> {
    fn shows_folder(&self, folder: &Path) -> bool {
        self.stand_ins.is_inside(folder)
    }

    fn shows_bytes(&self, path: &Path, bytes: &[u8]) -> bool {
        let matcher = self.stand_ins.file_matcher(path);
        let mut copies = matcher.copies(bytes).into_iter();
        // At the start, a value that no shield has hidden may yet pass for being in git.
        matcher.is_complete()
            && !copies.any(|(_, needle)| {
                self.has_begun || self.stand_ins.was_ever_hidden(needle.value.expose())
            })
    }
}

#[cfg(test)]
mod tests;
