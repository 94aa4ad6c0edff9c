//! Finds the secrets that no source has in any other text file, such as a token in old notes.
//!
//! What the masker would change in such a file is kept, and from then on covered in that file like
//! a copy of a known value. `keep` does the keeping. A found value is given no hosts, because
//! nobody has put it there for the agent's use.
//!
//! Security property: a value is kept before its cover is shown, and stays covered in its file
//! whatever becomes of the text around it.

mod keep;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use hushgate_formats::classify;
use hushgate_formats::usage::{self, UsedFor, Variable};
use hushgate_inventory::{Error, files};
use hushgate_platform::log::{self, Name, debug};
use hushgate_redact::stand_in;

use super::StandIns;
use super::copies::{CopyMatcher, pieces};
use super::finder::Finder;
use super::state::Mark;

/// How a cover starts that is too short for all of a stand-in's mark.
const START_OF_SHORT_COVER: &[u8] = b"HUSH";

/// How far a URL is followed on each side of its password.
const LONGEST_URL_PART: usize = 200;

const IS_WIDE: &str = "it holds a secret and is UTF-16, so it cannot be shown; save it as UTF-8";

/// What is needed to find secrets in text files, and to cover them.
#[derive(Default)]
pub(super) struct FoundSecrets {
    /// Finds tokens, credentials by their places, and the values of sources in other encodings.
    finder: OnceLock<Arc<Finder>>,
    /// The matcher of each file that has found values, and how many values it was made from.
    matchers: Mutex<HashMap<PathBuf, (usize, Arc<CopyMatcher>)>>,
    /// The labels of the values that were first found in this run, by file.
    new: BTreeMap<PathBuf, BTreeSet<String>>,
}

impl FoundSecrets {
    /// Has the matcher of the file at `path` made anew.
    fn forget_matcher(&mut self, path: &Path) {
        let matchers = self.matchers.get_mut();
        matchers
            .unwrap_or_else(PoisonError::into_inner)
            .remove(path);
    }
}

/// A piece of a secret in a text.
struct Find {
    range: Range<usize>,
    /// The masker's name for it.
    label: String,
}

/// A stretch of a text file, with enough around it for the masker to judge it.
#[doc(hidden)]
pub struct Stretch<'s> {
    /// The text, as it is on the disk.
    pub bytes: &'s [u8],
    /// The part of it in which secrets count. One at an end of the rest may be cut short.
    pub inner: Range<usize>,
    /// Whether it is all of the file.
    pub is_whole: bool,
}

impl StandIns {
    /// Keeps the secrets in a `stretch` of the file at `path` that the agent does not know, so that
    /// they are covered from now on.
    #[doc(hidden)]
    pub fn discover(&mut self, path: &Path, stretch: &Stretch) -> Result<(), Error> {
        let _hold = log::hold();
        let finds = self.unknown_finds(path, stretch);
        if finds.is_empty() {
            return Ok(());
        }
        self.keep_finds(path, stretch, &finds)?;

        let labels = self.found.new.entry(path.to_owned()).or_default();
        labels.extend(finds.into_iter().map(|find| find.label));
        Ok(())
    }

    /// Fails if the `bytes` of a UTF-16 file hold a secret that the agent does not know.
    #[doc(hidden)]
    pub fn check_wide_text(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let _hold = log::hold();
        let text = files::decode_source(bytes);
        let stretch = Stretch::whole(&text);
        let has_a_secret = !self.copy_matcher().vouched_copies(&text).is_empty()
            || !self.unknown_finds(path, &stretch).is_empty();
        if has_a_secret && !self.git_has_exactly(path, bytes) {
            return Err(Error::Unusable {
                path: path.to_owned(),
                reason: IS_WIDE.to_owned(),
            });
        }
        Ok(())
    }

    /// Tells whether a `text` that goes with the file at `path` has a secret which the agent must
    /// not see. Nothing is kept of it.
    #[doc(hidden)]
    pub fn has_a_secret(&mut self, path: &Path, text: &[u8]) -> bool {
        let _hold = log::hold();
        !self.find_copies(path, text).is_empty()
            || !self.unknown_finds(path, &Stretch::whole(text)).is_empty()
    }

    /// Returns how many secrets that no source has were ever found in the file at `path`.
    #[doc(hidden)]
    pub fn count_found_values(&self, path: &Path) -> usize {
        let values = self.kept.record(path).map_or(&[][..], |it| &it.values);
        values.iter().filter(|value| value.is_in_text).count()
    }

    /// Notes the secrets in a `stretch` that the agent has written, so that they stay as they are.
    ///
    /// What else the stretch holds must have been through [`Self::discover`].
    #[doc(hidden)]
    pub fn note_written(&mut self, path: &Path, stretch: &Stretch) {
        let _hold = log::hold();
        for find in self.finds(path, stretch) {
            self.note_in_agents_file(&stretch.bytes[find.range]);
        }
    }

    /// Does as [`Self::note_written`] for the fields of a candidate that is no source.
    #[doc(hidden)]
    pub fn note_written_fields(&mut self, path: &Path, bytes: &[u8]) {
        let _hold = log::hold();
        let mut text = files::decode_source(bytes);
        for (range, needle) in self.file_matcher(path).vouched_copies(&text) {
            text[range].copy_from_slice(&needle.cover);
        }
        let Some(scanned) = self.scan_as_candidate(path, text) else {
            return;
        };
        for occurrence in &scanned.occurrences {
            self.note_in_agents_file(occurrence.raw.expose());
            for inner in occurrence.decoded() {
                self.note_in_agents_file(inner.value.expose());
            }
        }
    }

    /// Returns the labels of the secrets that were first found in this run, by file.
    pub(crate) fn newly_found(&self) -> &BTreeMap<PathBuf, BTreeSet<String>> {
        &self.found.new
    }

    /// Returns the matcher for the secrets that were found in the file at `path`, if any were.
    pub(super) fn found_matcher(&self, path: &Path) -> Option<Arc<CopyMatcher>> {
        let values = &self.kept.record(path)?.values;
        let found = values.iter().filter(|value| value.is_in_text);
        let count = found.clone().count();
        if count == 0 {
            return None;
        }

        let matchers = self.found.matchers.lock();
        let mut matchers = matchers.unwrap_or_else(PoisonError::into_inner);
        if let Some((made_from, matcher)) = matchers.get(path)
            && *made_from == count
        {
            return Some(matcher.clone());
        }
        let hidden = found.filter(|value| !self.is_released(value));
        let matcher = Arc::new(CopyMatcher::of_found(hidden));
        matchers.insert(path.to_owned(), (count, matcher.clone()));
        Some(matcher)
    }

    /// Lists the secrets in `stretch` that must be hidden from the agent, each value once.
    fn unknown_finds(&mut self, path: &Path, stretch: &Stretch) -> Vec<Find> {
        let mut seen = HashSet::new();
        let mut unknown = Vec::new();
        for find in self.finds(path, stretch) {
            let value = &stretch.bytes[find.range.clone()];
            if seen.contains(value) || self.passing.contains(value) {
                continue;
            }
            if is_for_loopback(stretch.bytes, &find.range) && !self.state.has(Mark::Withheld(value))
            {
                continue;
            }
            seen.insert(value);
            log::withhold(&find.label, value);
            if self.is_known_in_ordinary(path, value) {
                debug!("left a secret that the agent knows", path = path);
                continue;
            }
            debug!(
                "found a secret in a text file",
                path = path,
                kind = Name(&find.label)
            );
            unknown.push(find);
        }
        unknown
    }

    /// Lists the strong pieces of what the masker finds in `stretch`, unless they are covered.
    fn finds(&self, path: &Path, stretch: &Stretch) -> Vec<Find> {
        let text = stretch.bytes;
        let mut hits = self.text_finder().find(text);
        hits.retain(|hit| {
            hit.range.start < stretch.inner.end && stretch.inner.start < hit.range.end
        });
        if hits.is_empty() {
            return Vec::new();
        }

        // A piece ends at a line's end, so this leaves only what is beside a cover.
        let mut rest = zeroize::Zeroizing::new(text.to_vec());
        for (range, _) in self.file_matcher(path).vouched_copies(text) {
            rest[range].fill(b'\n');
        }

        let mut finds = Vec::new();
        for hit in hits {
            for piece in pieces(&rest[hit.range.clone()]) {
                let start = piece.as_ptr().addr() - rest.as_ptr().addr();
                let range = start..start + piece.len();
                let is_inner = range.start < stretch.inner.end && stretch.inner.start < range.end;
                if is_inner && !is_a_cover(piece) && !self.is_weak_anywhere(&hit.label, piece) {
                    let label = hit.label.clone();
                    finds.push(Find { range, label });
                }
            }
        }
        finds
    }

    /// Returns a finder that knows only the withheld values which no agent can have chosen.
    pub(super) fn text_finder(&self) -> &Arc<Finder> {
        self.found.finder.get_or_init(|| {
            let composed = self.composed_values();
            Arc::new(Finder::of_some(
                &self.inventory.keys,
                &self.inventory,
                |part| {
                    !self.may_be_chosen(part)
                        && !composed.contains(part)
                        && !self.passing.contains(part)
                },
            ))
        })
    }

    fn is_weak_anywhere(&self, label: &str, value: &[u8]) -> bool {
        classify::is_weak(label, value) || self.credentials.is_weak(value)
    }
}

impl<'s> Stretch<'s> {
    /// Takes the `bytes` of a whole file.
    pub fn whole(bytes: &'s [u8]) -> Self {
        Self {
            bytes,
            inner: 0..bytes.len(),
            is_whole: true,
        }
    }
}

fn is_a_cover(piece: &[u8]) -> bool {
    piece.starts_with(START_OF_SHORT_COVER) || stand_in::is_in(piece)
}

/// Tells whether `range` of `text` is the password in the URL of a database on this machine.
fn is_for_loopback(text: &[u8], range: &Range<usize>) -> bool {
    let is_in_url = |byte: &&u8| !byte.is_ascii_whitespace() && !b"\"'`<>".contains(byte);
    let before = text[..range.start].iter().rev().take(LONGEST_URL_PART);
    let start = range.start
        - before
            .take_while(|byte| is_in_url(byte) && **byte != b'=')
            .count();
    let after = text[range.end..].iter().take(LONGEST_URL_PART);
    let end = range.end + after.take_while(is_in_url).count();

    let url = Variable {
        key: "",
        value: &text[start..end],
    };
    usage::purpose_of(url, &text[range.clone()], &[]) == UsedFor::LocalDatabase
}
