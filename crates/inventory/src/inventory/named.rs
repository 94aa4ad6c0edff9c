//! Judges by their content the files that a tool call names or a search shows, whatever the
//! catalog says of them.

use std::path::{Path, PathBuf};

use hushgate_formats::{Format, classify};

use super::{Inventory, Manner};
use crate::files::{self, Content, Stamp};
use crate::finding::{self, Effort};
use crate::rules::Likeness;
use crate::{Error, WarningKind, git};

/// How much is read to judge the files of one call. Each counts as at least [`LEAST_COST`].
const MOST_JUDGED: u64 = 64 << 20;
const LEAST_COST: u64 = 32 << 10;

/// A larger file holds data and not settings, so its values are not looked up one by one.
const LARGEST_WITH_RENAMED: usize = 32 << 10;

/// A refresh checks the ordinary files again only while they are this few.
const MOST_WATCHED: usize = 64;

/// The ordinary files are forgotten once they are this many.
const MOST_REMEMBERED: usize = 10_000;

const TOO_MANY: &str = "more settings files were named than can be searched for secrets at once, \
                        so some are masked only by shape and position";

impl Inventory {
    /// Adds those of the files at `paths` that hold a secret which git does not have.
    pub(super) fn add_by_content(&mut self, paths: Vec<PathBuf>) -> Result<(), Error> {
        let mut holders = Vec::new();
        for path in paths {
            if Format::of_syntax(&path).is_none() || self.is_judged(&path) {
                continue;
            }
            if self.found.judged_bytes > MOST_JUDGED {
                let directory = self.context.directory.clone();
                self.warn(WarningKind::Unavailable, &directory, TOO_MANY.to_owned());
                break;
            }
            if self.holds_secret(&path) {
                holders.push(path);
            }
        }

        let committed = git::unchanged_among(&holders);
        holders.retain(|path| !committed.contains(path));
        for path in &holders {
            self.found.ordinary.remove(path);
            if let Some(format) = Format::of_syntax(path) {
                self.read_as(path, format, Manner::ByContent)?;
            }
        }
        self.catch_up_with(&holders)
    }

    /// Sweeps the project if one of `sources` is news to its catalog, so that later hooks know it.
    pub(super) fn catch_up_with(&mut self, sources: &[PathBuf]) -> Result<(), Error> {
        let mut catalogs = self.found.catalogs.iter();
        if catalogs.any(|catalog| sources.iter().any(|path| catalog.may_have_missed(path))) {
            self.search_again(Effort::Sweep)?;
        }
        Ok(())
    }

    /// Judges again the named files that have changed, as one that a command is about to write has.
    pub(super) fn judge_named_again(&mut self) -> Result<(), Error> {
        self.found.judged_bytes = 0;
        if self.found.ordinary.len() > MOST_REMEMBERED {
            self.found.ordinary.clear();
        }
        if self.found.ordinary.len() > MOST_WATCHED {
            return Ok(());
        }
        self.add_by_content(self.found.ordinary.keys().cloned().collect())
    }

    fn is_judged(&self, path: &Path) -> bool {
        let ordinary = self.found.ordinary.get(path);
        self.seen.contains_key(path)
            || ordinary.is_some_and(|stamp| !Stamp::is_outdated(*stamp, path))
    }

    /// Reads the file at `path`, and records it as ordinary until it turns out to be a source.
    fn holds_secret(&mut self, path: &Path) -> bool {
        let stamp = Stamp::of(path);
        self.found.ordinary.insert(path.to_owned(), stamp);
        let root = self.found.catalogs.first().map(|catalog| &catalog.root);
        let root = root.unwrap_or(&self.context.directory);
        if stamp.is_none() || finding::in_installed_package(root, path) {
            return false;
        }

        let Ok(Content::Bytes(bytes)) = files::read(path) else {
            return false;
        };
        self.found.judged_bytes += LEAST_COST.max(bytes.len() as u64);
        finding::format_by_content(path, &bytes).is_some() || self.holds_renamed(path, &bytes)
    }

    /// Tells whether a field of the file has a value that was a secret under another name.
    fn holds_renamed(&self, path: &Path, bytes: &[u8]) -> bool {
        let Some(format) = Format::of_syntax(path) else {
            return false;
        };
        if bytes.len() > LARGEST_WITH_RENAMED {
            return false;
        }
        let fields = format.fields(path, &files::decode_source(bytes));
        let mut values = fields.iter().map(|field| field.value.expose());
        values.any(|value| {
            classify::could_be_a_secret(value) && self.recall.was_secret(value, Likeness::Same)
        })
    }
}
