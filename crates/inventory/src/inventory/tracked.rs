//! Secrets that were committed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use hushgate_formats::classify::Class;

use super::{Inventory, Source};
use crate::{Error, is_source};

impl Inventory {
    /// Adds the sources in the index of the repository at `root`, and describes those that hold a secret.
    pub fn add_tracked(&mut self, root: &Path) -> Result<BTreeSet<String>, Error> {
        let listing = hushgate_platform::programs::git_in(root)
            .and_then(|mut git| git.args(["ls-files", "-z"]).output().ok());
        let listing = listing.map(|listing| listing.stdout).unwrap_or_default();
        let paths = listing
            .split(|&byte| byte == 0)
            .map(|name| root.join(OsStr::from_bytes(name)));
        let tracked: Vec<_> = paths.filter(|path| is_source(path)).collect();
        tracked.iter().try_for_each(|path| self.add_file(path))?;
        let sources = self
            .keys()
            .filter(|key| key.class() == Class::Secret)
            .map(|key| &key.source);
        let sources =
            sources.filter(|source| matches!(source, Source::File(path) if tracked.contains(path)));
        Ok(sources
            .map(|source| source.describe(self.context()))
            .collect())
    }
}
