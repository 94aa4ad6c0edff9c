//! Copies of a withheld value in files that are no source: a log, a build, or an editor's temporary file.
//!
//! Each is overwritten with text of its own length, so that a file can be served a piece at a time.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use hushgate_core::text;
use hushgate_redact::stand_in;

use super::Disguise;
use crate::files::{LARGEST_SOURCE, system_program};

/// A longer value is looked for in pieces.
const LONGEST: usize = 256;

pub struct Needles {
    searcher: Option<AhoCorasick>,
    /// Each needle, and what covers it.
    covers: Vec<(Vec<u8>, Vec<u8>)>,
}

pub fn holds(text: &[u8], value: &[u8]) -> bool {
    memchr::memmem::find(text, value).is_some()
}

/// The file as git's index has it, which no sandbox can hide from an agent that may use git.
pub fn in_git(path: &Path) -> Vec<u8> {
    let read = || {
        let mut git = Command::new(system_program("git")?);
        git.args(["-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit", "cat-file", "blob"]);
        git.arg(format!(":./{}", path.file_name()?.to_str()?))
            .current_dir(path.parent()?)
            .env_clear()
            .env("GIT_NO_LAZY_FETCH", "1");
        let (mut child, mut blob) =
            (git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?, Vec::new());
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
                    cover.resize(needle.len(), b'0');
                    covers.push((needle.to_vec(), cover));
                }
            }
            let kind = (covers.len() > 100).then_some(AhoCorasickKind::ContiguousNFA);
            let searcher = AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .kind(kind)
                .build(covers.iter().map(|(needle, _)| needle));
            Arc::new(Needles { searcher: searcher.ok(), covers })
        };
        let needles = self.needles.clone().unwrap_or_else(build);
        self.needles.insert(needles).clone()
    }

    /// Overwrites the copies in `piece`, which is from the file at `path`. Returns whether there was one.
    pub fn cover(&mut self, path: &Path, piece: &mut [u8]) -> bool {
        let needles = self.needles();
        let Some(searcher) = &needles.searcher else {
            piece.fill(b'0');
            return true;
        };
        let (found, mut has_copy): (Vec<_>, _) = (searcher.find_iter(&*piece).collect(), false);
        let committed = if found.is_empty() { Vec::new() } else { in_git(path) };
        for found in found {
            let (needle, cover) = &needles.covers[found.pattern()];
            // Covering it would hide nothing, and the next commit would have the cover.
            if !holds(&committed, needle) {
                piece[found.range()].copy_from_slice(cover);
                has_copy = true;
            }
        }
        has_copy
    }

    /// What to write for an agent's `new` text of such a file. A line with a cover gets its value back if it is unchanged.
    pub(super) fn uncover(&mut self, path: &Path, old: &[u8], new: &[u8]) -> Result<Vec<u8>, String> {
        let mut seen = old.to_vec();
        self.cover(path, &mut seen);
        let lines = |text| <[u8]>::split_inclusive(text, |&byte| byte == b'\n');
        let covered: Vec<_> = lines(&seen).zip(lines(old)).filter(|(seen, real)| seen != real).collect();
        let mut restored = Vec::with_capacity(new.len());
        for line in lines(new) {
            let (body, end) = line.split_at(line.trim_ascii_end().len());
            match covered.iter().find(|(seen, _)| seen.trim_ascii_end() == body) {
                Some((_, real)) => restored.extend(real[..body.len()].iter().chain(end)),
                None if stand_in::is_in(line) && !covered.is_empty() && !holds(old, body) => {
                    return Err("a line with a stand-in for a value was changed".to_owned());
                }
                None => restored.extend(line),
            }
        }
        Ok(restored)
    }
}
