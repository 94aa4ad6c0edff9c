//! Copies of a withheld value in files that are no source: a log, a build, or an editor's temporary file.
//!
//! Each is overwritten with text of its own length, so that a file can be served a piece at a time.

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use hushgate_core::{Secret, text};

use super::Disguise;
use crate::files::{LARGEST_SOURCE, git_in};

/// A longer value is looked for in pieces.
const LONGEST: usize = 256;

pub struct Needles {
    searcher: Option<AhoCorasick>,
    /// Each needle, and what covers it.
    covers: Vec<(Secret, Vec<u8>)>,
}

pub fn holds(text: &[u8], value: &[u8]) -> bool {
    memchr::memmem::find(text, value).is_some()
}

/// The file as git's index has it, which no sandbox can hide from an agent that may use git.
pub fn in_git(path: &Path) -> Vec<u8> {
    let read = || {
        let mut git = git_in(path.parent()?)?;
        git.args(["cat-file", "blob", &format!(":./{}", path.file_name()?.to_str()?)]);
        let (mut child, mut blob) = (git.stdout(Stdio::piped()).spawn().ok()?, Vec::new());
        let outcome = child.stdout.take()?.take(LARGEST_SOURCE as u64).read_to_end(&mut blob);
        child.wait().and(outcome).ok().map(|_| blob)
    };
    read().unwrap_or_default()
}

impl Disguise {
    /// How much text around a piece [`Self::cover`] needs.
    pub const MARGIN: usize = LONGEST;

    fn needles(&mut self) -> Arc<Needles> {
        let build = || {
            let mut covers = Vec::new();
            for (_, value) in self.hidden() {
                let lines = value.split(|byte| b"\r\n".contains(byte)).flat_map(|line| line.chunks(LONGEST));
                for needle in lines.filter(|line| line.len() >= 8 && text::surprises(line, 0..line.len()) >= 4) {
                    let mut cover = self.memory.fake(needle).into_bytes();
                    // From the middle, so that a short value's cover is still its own.
                    let excess = cover.len().saturating_sub(needle.len());
                    cover.drain(needle.len() / 2..needle.len() / 2 + excess);
                    cover.resize(needle.len(), b'0');
                    covers.push((Secret::new(needle), cover));
                }
            }
            let kind = (covers.len() > 100).then_some(AhoCorasickKind::ContiguousNFA);
            let searcher = AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .kind(kind)
                .build(covers.iter().map(|(needle, _)| needle.expose()));
            Arc::new(Needles { searcher: searcher.ok(), covers })
        };
        let needles = self.needles.clone().unwrap_or_else(build);
        self.needles.insert(needles).clone()
    }

    /// Overwrites the copies in `piece`, which is from the file at `path`. Returns where they are.
    pub fn cover(&mut self, path: &Path, piece: &mut [u8]) -> Vec<Range<usize>> {
        let needles = self.needles();
        let Some(searcher) = &needles.searcher else {
            piece.fill(b'0');
            return Vec::new();
        };
        // One match must not hide another that it overlaps.
        let from = |start: usize| searcher.find(Input::new(&*piece).range(start..));
        let found: Vec<_> = std::iter::successors(from(0), |last| from(last.start() + 1)).collect();
        let (committed, mut ranges) = (if found.is_empty() { Vec::new() } else { in_git(path) }, Vec::new());
        for found in found {
            let (needle, cover) = &needles.covers[found.pattern()];
            // Covering it would hide nothing, and the next commit would have the cover.
            if !holds(&committed, needle.expose()) {
                piece[found.range()].copy_from_slice(cover);
                self.covered.entry(path.to_owned()).or_default().entry(cover.clone()).or_insert_with(|| needle.clone());
                ranges.push(found.range());
            }
        }
        ranges
    }

    pub fn has_covered(&self, path: &Path) -> bool {
        self.covered.contains_key(path)
    }

    /// Puts back the values that the file at `path` has had. Returns whether `piece` had a cover for one.
    pub fn uncover(&self, path: &Path, piece: &mut [u8]) -> bool {
        let mut has_changed = false;
        for (cover, value) in self.covered.get(path).into_iter().flatten() {
            for at in memchr::memmem::find_iter(piece, cover).collect::<Vec<_>>() {
                piece[at..at + cover.len()].copy_from_slice(value.expose());
                has_changed = true;
            }
        }
        has_changed
    }
}
