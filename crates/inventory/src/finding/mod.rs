//! Finds the sources of a project at any depth, fast enough for a hook.
//!
//! | File | Job |
//! |---|---|
//! | `content` | Tells whether a file's text makes it a source. |
//! | `folders` | Tells which folders hold installed packages, build output or caches. |
//! | `walk` | Brings a [`Catalog`] of the project's folders and files up to date. |
//! | `choice` | Chooses the sources that every hook reads, and the entries that it checks. |
//! | `cache` | Keeps the catalog from one run to the next. |
//! | `patterns` | Lists the files that a pattern in the config matches. |
//!
//! Security property: the cache holds paths and stamps, and nothing that is made from a value. A
//! search that stops at a limit says so.

mod cache;
mod catalog;
mod choice;
pub(crate) mod content;
mod folders;
pub(crate) mod patterns;
#[cfg(test)]
mod tests;
mod walk;

use std::path::{Path, PathBuf};
use std::time::Duration;

use hushgate_platform::log::debug;

pub(crate) use self::cache::replace as replace_cached;
use self::cache::{Cache, Part};
pub(crate) use self::catalog::{Catalog, Kind};
pub use self::content::{format_by_content, may_be_source};
pub use self::folders::in_installed_package;
pub(crate) use self::folders::{is_inside, root_to_search};
use self::walk::Glance;
use crate::Context;

/// How long a walk from the root may list and read. Later sweeps do what it leaves.
const TIME_TO_WALK: Duration = Duration::from_secs(3);

/// How long a sweep may list and read what has changed.
const TIME_TO_SWEEP: Duration = Duration::from_millis(500);

/// How hard to look for what has changed since the last run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effort {
    /// Checks a few hundred stamps, which in a small project are all. It sweeps if that is due.
    Glance,
    /// Checks the stamp of every folder and of every file that may be a source.
    Sweep,
    /// Lists every folder again, and asks git again.
    Afresh,
}

/// Searches the whole project of `context`, so that later hooks find it done.
pub fn search_afresh(context: &Context) {
    let folders = context.project_folders(&context.directory);
    if let Some(root) = root_to_search(context, &folders) {
        survey(context, &root, Effort::Afresh);
    }
}

/// Returns what is known of the project at `root`. After a glance, that is at least its sources.
pub(crate) fn survey(context: &Context, root: &Path, effort: Effort) -> Catalog {
    let cache = Cache::of(context, root);
    let mut near = cache.read(Part::Near);

    if effort == Effort::Glance
        && let Some(mut catalog) = near.take()
    {
        match walk::glance(&mut catalog) {
            Glance::Same => return catalog,
            Glance::Restamped => {
                cache.write(Part::Near, &catalog);
                return catalog;
            }
            Glance::Outdated => near = Some(catalog),
        }
    }

    let known = match near {
        Some(catalog) if catalog.is_whole() => Some(catalog),
        _ => cache.read(Part::Whole),
    };
    let catalog = updated(root.to_owned(), known.clone(), effort);
    debug!(
        "searched the project for sources",
        root = root,
        entries = catalog.entries.len(),
        reached_limit = catalog.is_cut_short(),
    );

    if known.is_some() || catalog.is_worth_keeping() {
        save(&cache, &catalog, known.as_ref());
    }
    catalog
}

fn updated(root: PathBuf, known: Option<Catalog>, effort: Effort) -> Catalog {
    let mut catalog = match known {
        Some(known) if effort != Effort::Afresh => walk::sweep(known, TIME_TO_SWEEP),
        known => walk::afresh(root, known, TIME_TO_WALK),
    };
    choice::admit_sources(&mut catalog);
    catalog
}

/// Writes the parts of the cache that differ from what was `known`.
fn save(cache: &Cache, catalog: &Catalog, known: Option<&Catalog>) {
    if known.is_none() {
        cache.remove_unused();
    }
    let is_same =
        known.is_some_and(|known| known.entries == catalog.entries && known.index == catalog.index);

    let near = choice::near_part(catalog);
    let is_saved = is_same && cache.has(Part::Whole);
    if !near.is_whole() && !is_saved {
        cache.write(Part::Whole, catalog);
    }
    cache.write(Part::Near, &near);
}
