//! Tells what an agent can still read, for `doctor`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hushgate_core::quote::printable;
use hushgate_formats::classify::has_private_key;
use hushgate_platform::log;
use hushgate_redact::{Masker, token_label};

use super::{Inventory, Source};
use crate::files::{self, Content};
use crate::finding::{Kind, in_installed_package};
use crate::{Warning, WarningKind, git};

/// How many files with the same trouble are named. The rest are counted.
const MOST_NAMED: usize = 20;

/// How long the tracked files are searched for secrets.
const TIME_TO_SEARCH: Duration = Duration::from_secs(10);

const COMMITTED: &str = "git tracks it, so an agent can read the secret in it, even in the shield; \
                         if that is real, move it to an ignored file and rotate it";

const KEY_STORE: &str = "a binary key store, which cannot be masked or hidden; keep it outside the \
                         project";

const SURPLUS: &str = "its secrets are known only once a tool call names it, because it is large, \
                       one of many or a link out of the project; list it under `files` to \
                       change that";

const CUT_SHORT: &str = "the search for sources stopped at its limit of time or of 200,000 folders \
                         and settings files; the rest are known once a tool call names them";

const NOT_ALL_TRACKED: &str = "there was no time to search all tracked files for secrets";

const NOT_SEARCHED: &str = "no project, so the folders below it are not searched for sources";

impl Inventory {
    /// Describes what stays readable, or is not searched, in lines that are ready to be shown.
    ///
    /// It is complete only after [`Self::search_afresh`]. `root` is that of the repository.
    #[doc(hidden)]
    pub fn still_readable(&self, root: &Path) -> Vec<String> {
        let _hold = log::hold();
        let mut lines = Vec::new();
        let (mut committed, is_complete) = self.tracked_with_secrets(root);
        if !is_complete {
            lines.push(self.line(root, NOT_ALL_TRACKED));
        }
        if self.found.catalogs.is_empty() && !self.context.is_brokered() {
            lines.push(self.line(&self.context.directory, NOT_SEARCHED));
        }

        let mut key_stores = Vec::new();
        let mut surplus = Vec::new();
        for catalog in &self.found.catalogs {
            committed.extend(catalog.paths(Kind::Committed));
            key_stores.extend(catalog.paths(Kind::KeyStore));
            surplus.extend(catalog.paths(Kind::Surplus));
            if catalog.is_cut_short() {
                lines.push(self.line(&catalog.root, CUT_SHORT));
            }
        }
        surplus.retain(|path| !self.seen.contains_key(path));
        key_stores.sort();

        lines.extend(self.lines(&Vec::from_iter(committed), COMMITTED));
        lines.extend(self.lines(&key_stores, KEY_STORE));
        lines.extend(self.lines(&surplus, SURPLUS));
        for gap in &self.gaps {
            lines.push(self.line(&gap.path, &gap.message));
        }

        let masker = self.masker();
        Vec::from_iter(lines.iter().map(|line| printable(&masker.text(line))))
    }

    /// Records a gap in the masking that only `doctor` tells of, since it is there on every call.
    pub(super) fn note_gap(&mut self, path: &Path, message: String) {
        let gap = Warning {
            kind: WarningKind::Unavailable,
            path: path.to_owned(),
            message,
        };
        if self.gaps.len() < MOST_NAMED && !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
    }

    /// Lists the tracked files that are no sources and have a known value, a token or a private
    /// key. It also tells whether all were searched.
    fn tracked_with_secrets(&self, root: &Path) -> (BTreeSet<PathBuf>, bool) {
        let (keys, masker) = self.numbered(|_| true);
        let mut sources = BTreeSet::new();
        for key in &keys {
            if let Source::File(path) = &key.source {
                sources.insert(path);
            }
        }

        let started = Instant::now();
        let mut holders = BTreeSet::new();
        for path in git::tracked_files(root) {
            if started.elapsed() > TIME_TO_SEARCH {
                return (holders, false);
            }
            if !sources.contains(&path)
                && !in_installed_package(root, &path)
                && !path.is_symlink()
                && let Ok(Content::Bytes(bytes)) = files::read(&path)
                && files::is_text(&bytes)
                && has_certain_secret(&masker, &bytes)
            {
                holders.insert(path);
            }
        }
        (holders, true)
    }

    fn line(&self, path: &Path, message: &str) -> String {
        format!("{}: {message}", self.context.shorten(path))
    }

    fn lines(&self, paths: &[PathBuf], message: &str) -> Vec<String> {
        let named = paths.iter().take(MOST_NAMED);
        let mut lines = Vec::from_iter(named.map(|path| self.line(path, message)));
        if paths.len() > MOST_NAMED {
            let more = paths.len() - MOST_NAMED;
            lines.push(format!("the same holds for {more} more files"));
        }
        lines
    }
}

/// Tells whether `masker`, whose labels for known values are numbers, finds more than a guess.
fn has_certain_secret(masker: &Masker, text: &[u8]) -> bool {
    masker.find(text).iter().any(|found| {
        let stretch = &text[found.range.clone()];
        found.label.parse::<usize>().is_ok()
            || token_label(stretch).is_some()
            || has_private_key(stretch)
    })
}
