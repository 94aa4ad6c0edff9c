//! Copies of a withheld value in files that are no source: a log, a build, or an editor's temporary file.
//!
//! In a text file each is overwritten with a cover of its own length, so that the file can be served a
//! piece at a time. A cover becomes its value again only in that file, after the same name and beside
//! the same host.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use hushgate_core::url::without_port;
use hushgate_core::{Secret, text};
use hushgate_formats::holds;
use hushgate_inventory::{Error, files, git};
use zeroize::Zeroizing;

use super::StandIns;
use super::state::ShieldState;

/// A shorter value turns up by chance.
const SHORTEST: usize = 8;
/// A longer value is looked for in pieces.
const LONGEST: usize = 256;
/// How much of its line tells a copy's place.
const AROUND: usize = 120;
/// How many different places of covers one file's record has room for.
const MOST_PLACES: usize = 1000;
/// A file is read in many pieces, and git is asked once for all of them.
const STAGED_FOR: Duration = Duration::from_millis(200);

/// A piece of a withheld value.
pub struct Needle {
    pub key: String,
    value: Secret,
    pub cover: Vec<u8>,
}

/// Finds copies and their covers. A pattern's number is a position in `needles`.
pub struct CopyMatcher {
    needles: Vec<Needle>,
    /// How many of the first needles no agent can have chosen.
    vouched: usize,
    /// For those needles. `None` if there is too much to search for.
    values: Option<AhoCorasick>,
    /// For the other needles.
    chosen_values: Option<AhoCorasick>,
    covers: Option<AhoCorasick>,
}

/// The last file that git was asked for.
pub struct Staged {
    path: PathBuf,
    blob: Vec<u8>,
    asked: Instant,
}

/// One copy of a value in a piece of a file.
#[doc(hidden)]
pub struct ValueCopy {
    pub range: Range<usize>,
    pub key: String,
    cover: Vec<u8>,
}

impl ValueCopy {
    /// Overwrites this copy in the `piece` that it was found in.
    pub fn cover(&self, piece: &mut [u8]) {
        piece[self.range.clone()].copy_from_slice(&self.cover);
    }
}

/// Splits `value` at its line ends, also those written as `\n`, so that a cover breaks no escape.
fn pieces(value: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::new();
    for line in value.split(|byte| b"\r\n".contains(byte)) {
        let mut start = 0;
        let is_wrapped = line.len() > 64;
        for escape in memchr::memmem::find_iter(line, b"\\n").filter(|_| is_wrapped) {
            let before = &line[start..escape];
            lines.push(before.strip_suffix(b"\\").unwrap_or(before));
            start = escape + 2;
        }
        lines.push(&line[start..]);
    }
    if lines.len() > 1 {
        lines.retain(|line| text::surprises(line, 0..line.len()) >= 4);
    }
    let pieces = lines.into_iter().flat_map(|line| line.chunks(LONGEST));
    pieces.filter(|piece| piece.len() >= SHORTEST).collect()
}

/// Returns the stand-in of `needle`, cut or padded to its length.
fn cover_for(memory: &ShieldState, needle: &[u8]) -> Vec<u8> {
    let mut cover = memory.fake(needle).into_bytes();
    if cover.len() > needle.len() {
        // From the middle, so that a short value's cover is still its own.
        let middle = needle.len() / 2;
        cover.drain(middle..middle + cover.len() - needle.len());
    }
    cover.resize(needle.len(), b'0');
    cover
}

fn searcher<'n>(patterns: impl ExactSizeIterator<Item = &'n [u8]>) -> Option<AhoCorasick> {
    let kind = (patterns.len() > 100).then_some(AhoCorasickKind::ContiguousNFA);
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .kind(kind)
        .build(patterns)
        .ok()
}

impl CopyMatcher {
    /// Finds each copy that one of the searchers knows, also one that overlaps another.
    fn search<'m>(
        searcher: &Option<AhoCorasick>,
        needles: &'m [Needle],
        piece: &[u8],
    ) -> Vec<(Range<usize>, &'m Needle)> {
        let mut copies = Vec::new();
        let mut start = 0;
        let searcher = searcher.as_ref().filter(|_| !needles.is_empty());
        while let Some(found) =
            searcher.and_then(|searcher| searcher.find(Input::new(piece).range(start..)))
        {
            copies.push((found.range(), &needles[found.pattern()]));
            start = found.start() + 1;
        }
        copies
    }

    /// Finds the copies of values that no agent can have chosen.
    pub fn vouched_copies(&self, piece: &[u8]) -> Vec<(Range<usize>, &Needle)> {
        Self::search(&self.values, &self.needles[..self.vouched], piece)
    }

    /// Finds the copies of the other values, in a piece that is [`blanked`].
    pub fn chosen_copies(&self, piece: &[u8]) -> Vec<(Range<usize>, &Needle)> {
        let mut copies = Self::search(&self.chosen_values, &self.needles[self.vouched..], piece);
        copies.retain(|(range, _)| !piece[range.clone()].contains(&0));
        copies
    }

    /// Finds every copy.
    pub fn copies(&self, piece: &[u8]) -> Vec<(Range<usize>, &Needle)> {
        let mut copies = self.vouched_copies(piece);
        if self.vouched < self.needles.len() {
            let rest = blanked(piece, copies.iter().map(|(range, _)| range));
            copies.extend(self.chosen_copies(&rest));
        }
        copies
    }
}

/// Returns `text` with zero bytes in each of the `ranges`.
pub fn blanked<'r>(
    text: &[u8],
    ranges: impl Iterator<Item = &'r Range<usize>>,
) -> Zeroizing<Vec<u8>> {
    let mut blanked = Zeroizing::new(text.to_vec());
    for range in ranges {
        blanked[range.clone()].fill(0);
    }
    blanked
}

/// Names the cover at `range` of `text` together with the name before it and a URL's host.
fn place_of(text: &[u8], range: &Range<usize>) -> String {
    let ends_word = |byte: &u8| byte.is_ascii_whitespace() || b"\"'`".contains(byte);
    let before = &text[range.start.saturating_sub(AROUND)..range.start];
    let mut lead = before
        .rsplit(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();
    let word = lead.rsplit(ends_word).next().unwrap_or_default();
    let mut host: &[u8] = b"";
    if let Some(scheme_end) = memchr::memmem::find(word, b"://") {
        let after = &text[range.end..text.len().min(range.end + AROUND)];
        let authority = after.strip_prefix(b"@").unwrap_or(&word[scheme_end + 3..]);
        host = authority
            .split(|byte| ends_word(byte) || b"/?#".contains(byte))
            .next()
            .unwrap_or_default();
        let scheme = word[..scheme_end]
            .iter()
            .rev()
            .take_while(|byte| byte.is_ascii_alphanumeric())
            .count();
        lead = &lead[..lead.len() - word.len() + scheme_end - scheme];
    }
    let mut names = lead.rsplit(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    let name = names.find(|name| !name.is_empty()).unwrap_or_default();
    files::digest(&[&text[range.clone()], name, without_port(host)].join(&0))[..24].to_owned()
}

impl StandIns {
    /// How much text around a piece [`Self::mask_copies`] needs.
    pub const MARGIN: usize = LONGEST + 2 * AROUND;

    pub(super) fn copy_matcher(&mut self) -> Arc<CopyMatcher> {
        if let Some(matcher) = &self.needles {
            return matcher.clone();
        }
        let composed = self.composed_values();
        let strong = self
            .hidden()
            .filter(|(_, value)| !self.weak.contains(*value));
        let (chosen, others): (Vec<_>, Vec<_>) =
            strong.partition(|(_, value)| composed.contains(value) || self.is_agents_own(value));
        let mut needles = Vec::new();
        let mut seen = HashSet::new();
        let mut vouched = 0;
        for (position, (key, value)) in others.iter().chain(&chosen).enumerate() {
            for piece in pieces(value)
                .into_iter()
                .filter(|piece| seen.insert(*piece))
            {
                let cover = cover_for(&self.memory, piece);
                needles.push(Needle {
                    key: (*key).to_owned(),
                    value: Secret::new(piece),
                    cover,
                });
                vouched += usize::from(position < others.len());
            }
        }
        let values = searcher(
            needles[..vouched]
                .iter()
                .map(|needle| needle.value.expose()),
        );
        let chosen_values = searcher(
            needles[vouched..]
                .iter()
                .map(|needle| needle.value.expose()),
        );
        let covers = searcher(needles.iter().map(|needle| &needle.cover[..]));
        self.generation += 1;
        self.needles
            .insert(Arc::new(CopyMatcher {
                needles,
                vouched,
                values,
                chosen_values,
                covers,
            }))
            .clone()
    }

    /// Returns a number that changes whenever other copies would be covered.
    #[doc(hidden)]
    pub fn generation(&mut self) -> u64 {
        self.copy_matcher();
        self.generation
    }

    /// Whether git's index has `value` in the file at `path`, where the agent can read it.
    pub(super) fn git_has(&mut self, path: &Path, value: &[u8]) -> bool {
        let is_shown = |folder: &Path| self.is_writable(folder) || folder.starts_with(&self.root);
        if !is_shown(path) {
            return false;
        }
        if !self
            .staged
            .as_ref()
            .is_some_and(|last| last.path == path && last.asked.elapsed() < STAGED_FOR)
        {
            let blob = git::staged(path, is_shown).unwrap_or_default();
            self.staged = Some(Staged {
                path: path.to_owned(),
                blob,
                asked: Instant::now(),
            });
        }
        self.staged
            .as_ref()
            .is_some_and(|staged| holds(&staged.blob, value))
    }

    /// Finds the copies in `piece`, which is from the file at `path`, that the agent must not see.
    #[doc(hidden)]
    pub fn find_copies(&mut self, path: &Path, piece: &[u8]) -> Vec<ValueCopy> {
        let matcher = self.copy_matcher();
        if matcher.values.is_none() || matcher.chosen_values.is_none() {
            return vec![ValueCopy {
                range: 0..piece.len(),
                key: String::new(),
                cover: vec![b'0'; piece.len()],
            }];
        }
        let mut copies = Vec::new();
        for (range, needle) in matcher.copies(piece) {
            // Covering it would hide nothing, and the next commit would have the cover.
            if !self.git_has(path, needle.value.expose()) {
                copies.push(ValueCopy {
                    range,
                    key: needle.key.clone(),
                    cover: needle.cover.clone(),
                });
            }
        }
        copies
    }

    /// Records the places of `covers` in a covered `piece`, so that each can become its value again.
    fn keep_covers(
        &mut self,
        path: &Path,
        piece: &[u8],
        covers: &[Range<usize>],
    ) -> Result<(), Error> {
        let mut places: HashSet<String> =
            covers.iter().map(|range| place_of(piece, range)).collect();
        let known = self.records.get(path).map(|record| &record.covers);
        places.retain(|place| {
            known.is_none_or(|known| known.len() < MOST_PLACES && !known.contains(place))
        });
        if places.is_empty() {
            return Ok(());
        }
        self.change_record(path, |record| {
            record.covers.extend(places.into_iter().take(MOST_PLACES))
        })
    }

    /// Overwrites the `copies` that were found in `piece`, which is from the text file at `path`.
    ///
    /// The places of those that overlap `shown` are recorded, so that each can become its value
    /// again.
    pub fn mask_copies(
        &mut self,
        path: &Path,
        piece: &mut [u8],
        copies: &[ValueCopy],
        shown: &Range<usize>,
    ) {
        for copy in copies {
            copy.cover(piece);
        }
        let ranges = copies.iter().map(|copy| copy.range.clone());
        let ranges: Vec<_> = ranges
            .filter(|range| range.start < shown.end && shown.start < range.end)
            .collect();
        // The value itself is safe in its source, so a place that cannot be kept stops nothing.
        let _ = self.keep_covers(path, piece, &ranges);
    }

    pub fn has_covered(&self, path: &Path) -> bool {
        self.records
            .get(path)
            .is_some_and(|record| !record.covers.is_empty())
    }

    /// Puts back the values that the file at `path` has had. Returns whether `piece` had a cover for one.
    pub(crate) fn unmask_known_copies(&self, path: &Path, piece: &mut [u8]) -> bool {
        let Some(matcher) = &self.needles else {
            return false;
        };
        !self.uncover_with(matcher, path, piece).restored.is_empty()
    }

    /// Does as [`Self::unmask_known_copies`], and tells what became of each cover.
    #[doc(hidden)]
    pub fn unmask_copies(&mut self, path: &Path, piece: &mut [u8]) -> Uncovered {
        let matcher = self.copy_matcher();
        self.uncover_with(&matcher, path, piece)
    }

    fn uncover_with(&self, matcher: &CopyMatcher, path: &Path, piece: &mut [u8]) -> Uncovered {
        let mut outcome = Uncovered::default();
        let Some(covers) = &matcher.covers else {
            return outcome;
        };
        // Places are told from the text as the agent sees it.
        let mut seen = piece.to_vec();
        for (range, needle) in matcher.copies(piece) {
            seen[range].copy_from_slice(&needle.cover);
        }
        let known = self.records.get(path).map(|record| &record.covers);
        for found in Vec::from_iter(covers.find_iter(&*piece)) {
            let needle = &matcher.needles[found.pattern()];
            if known.is_some_and(|known| known.contains(&place_of(&seen, &found.range()))) {
                piece[found.range()].copy_from_slice(needle.value.expose());
                outcome.restored.push((found.range(), needle.key.clone()));
            } else {
                outcome.left.push(needle.key.clone());
            }
        }
        outcome
    }
}

/// What became of the covers in a piece of a file.
#[doc(hidden)]
#[derive(Default)]
pub struct Uncovered {
    /// Where a value is back, with its key.
    pub restored: Vec<(Range<usize>, String)>,
    /// The keys of the covers that are in no place of theirs.
    pub left: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_on_one_line_has_the_pieces_of_its_lines() {
        let lines = [
            "Zq81Lm42Rt07Vw55".repeat(4),
            "Kp93Hx27".repeat(8),
            "Yb5".to_owned(),
        ];
        let expected = [lines[0].as_bytes(), lines[1].as_bytes()];
        assert_eq!(pieces(lines.join("\\n").as_bytes()), expected);
        assert_eq!(pieces(lines.join("\r\n").as_bytes()), expected);
    }

    #[test]
    fn a_place_is_its_name_and_its_host() {
        let place = |text: &str| {
            let start = text.find("COVER").unwrap();
            place_of(text.as_bytes(), &(start..start + 5))
        };
        assert_eq!(
            place("a: 1\ntoken: COVER"),
            place("  token = \"COVER\" # note")
        );
        assert_ne!(place("token: COVER"), place("public: COVER"));
        assert_eq!(
            place("url=mysql://a:COVER@db.test/one"),
            place("url: 'mysql://a:COVER@db.test:1/two'")
        );
        assert_ne!(
            place("url=mysql://a:COVER@db.test/one"),
            place("url=mysql://a:COVER@other.test/one")
        );
        assert_ne!(
            place("url=https://a.test/?k=COVER"),
            place("url=https://b.test/?k=COVER")
        );
    }
}
