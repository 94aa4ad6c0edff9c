//! Reads the sources that a search of the whole project has found, and tells which files are
//! sources.
//!
//! Security property: nothing that is found here is ever injected, and no fault in such a file
//! stops the masking of the others.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hushgate_formats::Format;
use hushgate_platform::log;

use super::{Inventory, Key, Manner, Source};
use crate::files::Stamp;
use crate::finding::{self, Catalog, Effort, Kind, content};
use crate::{Error, git};

/// A process may spend this long on looking for new sources, and after that a share of its life.
const FREE_TIME: Duration = Duration::from_millis(50);
const SHARE_OF_TIME: u32 = 50;

/// What the inventory knows of the files beyond its own folders.
#[derive(Clone)]
pub(super) struct Found {
    /// What the latest search of each project gave.
    pub catalogs: Vec<Arc<Catalog>>,
    /// The files that were named and were no source, each as it was then.
    pub ordinary: BTreeMap<PathBuf, Option<Stamp>>,
    /// How many bytes were read to judge named files, since the last refresh.
    pub judged_bytes: u64,
    /// How much of the limit on secrets the far sources use.
    pub far_weight: usize,
    /// Whether an env file's pointers are followed as soon as it is read. They are not while
    /// loading, when they could claim a file that is a source anyway, nor in a file pointed to.
    pub follows_pointers: bool,
    started: Instant,
    /// How long the refreshes have taken to look for new sources.
    spent: Duration,
}

impl Found {
    pub fn new() -> Self {
        Self {
            catalogs: Vec::new(),
            ordinary: BTreeMap::new(),
            judged_bytes: 0,
            far_weight: 0,
            follows_pointers: false,
            started: Instant::now(),
            spent: Duration::ZERO,
        }
    }
}

impl Inventory {
    /// Adds all sources of the project that `directory` is in, at any depth.
    #[doc(hidden)]
    pub fn add_whole_project(&mut self, directory: &Path) -> Result<(), Error> {
        let is_known = |catalog: &Arc<Catalog>| catalog.root == directory;
        if self.found.catalogs.iter().any(is_known) {
            return self.add_project(directory);
        }

        let _hold = log::hold();
        self.add_project(directory)?;
        self.read_project(&self.context.project_folders(directory), Effort::Glance)
    }

    /// Searches the whole project again, without believing what was remembered of its folders.
    #[doc(hidden)]
    pub fn search_afresh(&mut self) -> Result<(), Error> {
        let _hold = log::hold();
        self.search_again(Effort::Afresh)
    }

    /// Tells whether the file at `path` was only come across: in a search of the project, by its
    /// content, or through a variable. Such a file sets no variable here.
    #[doc(hidden)]
    pub fn is_far(&self, path: &Path) -> bool {
        self.manner_of(path) != Manner::Whole
    }

    /// Returns the format of a file with these `bytes` at `path`, if that is a source.
    #[doc(hidden)]
    pub fn source_format(&self, path: &Path, bytes: &[u8]) -> Option<Format> {
        if let Some(format) = self.listed_format(path).or_else(|| Format::of_path(path)) {
            return Some(format);
        }
        if finding::in_installed_package(&self.context.project_root(), path) {
            return None;
        }
        finding::format_by_content(path, bytes).filter(|_| !git::has_bytes(path, bytes))
    }

    /// Lists the files that were read as sources, each with its format.
    ///
    /// It leaves out git's own files, and those outside the project that only a variable names.
    #[doc(hidden)]
    pub fn source_files(&self) -> Vec<(PathBuf, Format)> {
        let mut files = Vec::new();
        for (path, seen) in &self.seen {
            if let Some(format) = seen.format
                && format != Format::Store
                && seen.manner != Manner::Outside
                && seen.stamp.is_some_and(|stamp| !stamp.is_folder())
                && !path.iter().any(|name| name == ".git")
            {
                files.push((path.clone(), format));
            }
        }
        files
    }

    /// Lists the keys of the files outside the project that only a variable names.
    ///
    /// They are masked and cannot be used, so [`Self::keys`] does not list them.
    #[doc(hidden)]
    pub fn outside_keys(&self) -> impl Iterator<Item = &Key> {
        self.keys.iter().filter(|key| {
            matches!(&key.source, Source::File(path) if self.manner_of(path) == Manner::Outside)
        })
    }

    /// Reads the sources of the project that has these `folders`, unless it was searched before.
    pub(super) fn read_project(
        &mut self,
        folders: &[PathBuf],
        effort: Effort,
    ) -> Result<(), Error> {
        let Some(root) = finding::root_to_search(&self.context, folders) else {
            return Ok(());
        };
        if self.found.catalogs.iter().any(|known| known.root == root) {
            return Ok(());
        }

        let catalog = Arc::new(finding::survey(&self.context, &root, effort));
        self.found.catalogs.push(Arc::clone(&catalog));
        self.read_catalog(&catalog)
    }

    /// Looks for new sources in each project that was searched before.
    pub(super) fn search_again(&mut self, effort: Effort) -> Result<(), Error> {
        for at in 0..self.found.catalogs.len() {
            let root = &self.found.catalogs[at].root;
            let catalog = Arc::new(finding::survey(&self.context, root, effort));
            self.found.catalogs[at] = Arc::clone(&catalog);
            self.read_catalog(&catalog)?;
        }
        Ok(())
    }

    /// Looks for new sources, unless that has had its share of time. A stream asks at every read.
    pub(super) fn search_now_and_then(&mut self) -> Result<(), Error> {
        if self.found.spent > FREE_TIME + self.found.started.elapsed() / SHARE_OF_TIME {
            return Ok(());
        }
        let started = Instant::now();
        let result = self.search_again(Effort::Glance);
        self.found.spent += started.elapsed();
        result
    }

    /// Lists the files that the latest searches found to be no source.
    pub(super) fn cleared_files(&self) -> HashSet<PathBuf> {
        let mut paths = HashSet::new();
        for catalog in &self.found.catalogs {
            paths.extend(catalog.paths(Kind::Ordinary));
            paths.extend(catalog.paths(Kind::Committed));
        }
        paths
    }

    fn read_catalog(&mut self, catalog: &Catalog) -> Result<(), Error> {
        for path in catalog.paths(Kind::Source) {
            if let Some(format) = content::format_by_name(&path) {
                self.read_as(&path, format, Manner::Far)?;
            } else if let Some(format) = content::syntax_of(&path) {
                self.read_as(&path, format, Manner::ByContent)?;
            }
        }
        Ok(())
    }
}
