//! Tells which folders are the project's own, and lists what in them may matter.
//!
//! Security property: a file is in an installed package only by its path. A marker that anyone can
//! drop into a folder, such as `CACHEDIR.TAG`, saves the search some work and frees nothing else.

use std::ffi::{OsStr, OsString};
use std::fs::FileType;
use std::path::{Path, PathBuf};

use hushgate_platform::log::debug;

use super::catalog::{Entry, Kind};
use super::content;
use crate::{Context, files};

/// The limit on the names that are read of one folder.
const MOST_NAMES: usize = 200_000;

/// The folders that only package managers fill, each by the end of its path.
const PACKAGE_FOLDERS: [&str; 17] = [
    "node_modules",
    "bower_components",
    "jspm_packages",
    "site-packages",
    "dist-packages",
    "__pypackages__",
    ".pnpm-store",
    ".yarn/cache",
    ".yarn/unplugged",
    ".terraform/providers",
    ".terraform/modules",
    ".cargo/registry",
    ".m2/repository",
    ".nuget/packages",
    "pkg/mod",
    "vendor/bundle",
    "Carthage/Checkouts",
];

/// Folders whose names people use too, each with a file that its package manager puts in it.
const MARKED_PACKAGE_FOLDERS: [(&str, &str); 4] = [
    ("vendor", "composer/installed.json"),
    ("vendor", "modules.txt"),
    ("vendor", "../.cargo/config.toml"),
    ("Pods", "Manifest.lock"),
];

/// The folders that only tools fill.
#[rustfmt::skip]
const TOOLS_FOLDERS: [&str; 20] = [
    ".hg", ".svn", ".jj", ".cache", "__pycache__", ".mypy_cache", ".pytest_cache", ".tox", ".nox",
    ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".angular", ".dart_tool",
    ".direnv", ".terragrunt-cache", ".pixi", "DerivedData",
];

/// The files that say that some folders beside them hold a tool's output.
const OUTPUT_BESIDE: [(&str, &[&str]); 10] = [
    ("Cargo.toml", &["target"]),
    ("pom.xml", &["target"]),
    ("build.sbt", &["target"]),
    ("build.gradle", &["build"]),
    ("build.gradle.kts", &["build"]),
    ("pubspec.yaml", &["build"]),
    ("package.json", &["dist", "coverage"]),
    ("mix.exs", &["_build", "deps"]),
    // People also make an environment in the very folder that has their code.
    ("pyvenv.cfg", ENVIRONMENT_FOLDERS),
    ("conda-meta", ENVIRONMENT_FOLDERS),
];

#[rustfmt::skip]
const ENVIRONMENT_FOLDERS: &[&str] = &[
    "bin", "conda-meta", "include", "lib", "lib64", "libexec", "share",
];

/// The files that say that their whole folder is a cache or a build's.
const CACHE_MARKERS: [&str; 3] = ["CACHEDIR.TAG", "CMakeCache.txt", "project.assets.json"];

/// The files that mark the root of a project which is in no repository.
#[rustfmt::skip]
const MANIFESTS: [&str; 19] = [
    "hushgate.toml", ".env", "package.json", "pyproject.toml", "Cargo.toml", "go.mod", "Gemfile",
    "composer.json", "pom.xml", ".hg", ".jj", "manage.py", "wp-config.php", "mix.exs",
    "settings.gradle", "settings.gradle.kts", "Chart.yaml", "compose.yaml", "docker-compose.yml",
];

/// The folders and the possible sources in one folder.
#[derive(Default)]
pub(super) struct Listing {
    pub entries: Vec<Entry>,
    /// Whether the folder has more names than were read.
    pub is_cut_short: bool,
}

impl Listing {
    fn push(&mut self, path: PathBuf, kind: Kind) {
        self.entries.push(Entry::new(path, kind));
    }
}

/// Tells whether the file at `path` is a part of a package that is installed below `root`.
///
/// It goes by names alone. If the file is not below `root`, all of its path counts.
pub fn in_installed_package(root: &Path, path: &Path) -> bool {
    let folders = path.ancestors().skip(1);
    for (between, folder) in folders.take_while(|folder| *folder != root).enumerate() {
        let name = folder.file_name().unwrap_or_default();
        // Composer and Go put a package at least two folders down, and people seldom do.
        let is_vendored = name == "vendor" && between >= 2;
        if is_vendored || (name == "Pods" && between >= 1) || holds_packages(folder) {
            return true;
        }
    }
    false
}

fn holds_packages(folder: &Path) -> bool {
    let Some(name) = folder.file_name().and_then(OsStr::to_str) else {
        return false;
    };
    let mut ends = PACKAGE_FOLDERS.iter();
    ends.any(|end| end.ends_with(name) && folder.ends_with(end))
}

fn is_marked_for_packages(folder: &Path) -> bool {
    let mut marked = MARKED_PACKAGE_FOLDERS.iter();
    marked.any(|(name, marker)| folder.ends_with(name) && folder.join(marker).exists())
}

/// Tells whether `path` leads to something below `root`, after all links.
pub(crate) fn is_inside(root: &Path, path: &Path) -> bool {
    match (root.canonicalize(), path.canonicalize()) {
        (Ok(root), Ok(real)) => real.starts_with(root),
        _ => false,
    }
}

/// Returns the folder to search in depth for the project with these `folders`, if there is one.
pub(crate) fn root_to_search(context: &Context, folders: &[PathBuf]) -> Option<PathBuf> {
    if context.variable(Context::SHIELD).is_some() {
        // A walk through the shield's view is slow, and would find only stand-ins.
        return None;
    }

    // Outside a repository the outermost folder may be one such as `~/code`, with many projects.
    let (directory, above) = folders.split_last()?;
    let root = above.iter().find(|folder| is_a_root(folder));
    let root = root.unwrap_or(directory);

    let holds_home = context.home().is_some_and(|home| is_inside(root, home));
    let is_kernels = ["/proc", "/sys", "/dev"]
        .map(Path::new)
        .contains(&root.as_path());
    if holds_home || is_kernels || context.is_above_projects(root) {
        debug!("did not search a folder that is no project", path = root);
        return None;
    }
    Some(root.clone())
}

fn is_a_root(folder: &Path) -> bool {
    folder.join(".git").exists() || MANIFESTS.iter().any(|name| folder.join(name).exists())
}

/// Lists the folder that is called `folder` below `root`.
pub(super) fn list(root: &Path, folder: &Path) -> Listing {
    let full = root.join(folder);
    let mut names: Vec<(OsString, FileType)> = Vec::new();
    for entry in files::entries(&full).take(MOST_NAMES) {
        if let Ok(kind) = entry.file_type() {
            names.push((entry.file_name(), kind));
        }
    }
    let has = |wanted: &str| names.iter().any(|(name, _)| name == wanted);

    let mut listing = Listing {
        entries: Vec::new(),
        is_cut_short: names.len() == MOST_NAMES,
    };
    if folder.iter().any(|name| name == ".git") && has("HEAD") {
        add_gits_own(&mut listing, folder);
        return listing;
    }
    if folder != Path::new("") && CACHE_MARKERS.iter().any(|marker| has(marker)) {
        return listing;
    }

    let mut output: Vec<&str> = Vec::new();
    for (marker, beside) in OUTPUT_BESIDE {
        if has(marker) {
            output.extend(beside);
        }
    }

    for (name, kind) in &names {
        let path = full.join(name);
        if !kind.is_dir() {
            let is_file = kind.is_file() || kind.is_symlink();
            if is_file && (content::may_be_source(&path) || content::is_key_store(&path)) {
                listing.push(folder.join(name), Kind::Unjudged);
            }
        } else if name == ".git" {
            add_gits_own(&mut listing, &folder.join(name));
        } else if !is_among(name, &TOOLS_FOLDERS)
            && !is_among(name, &output)
            && !holds_packages(&path)
            && !is_marked_for_packages(&path)
        {
            listing.push(folder.join(name), Kind::Unlisted);
        }
    }
    listing
}

/// Adds the config of the repository in `folder`, and the folder of its submodules.
fn add_gits_own(listing: &mut Listing, folder: &Path) {
    listing.push(folder.join("config"), Kind::Unjudged);
    listing.push(folder.join("modules"), Kind::Unlisted);
}

fn is_among(name: &OsStr, names: &[&str]) -> bool {
    names.iter().any(|known| name == *known)
}
