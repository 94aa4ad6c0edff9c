//! Lists the files that a pattern such as `secrets/*` or `deploy/**/*.yml` matches.
//!
//! Security property: no link is followed to a folder, and a match never leads out of the folder
//! that the pattern starts in.

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};
use hushgate_formats::Format;

use super::{in_installed_package, is_inside};
use crate::{files, search};

/// The limit on the names that are compared with one pattern, since a hook waits for that.
const MOST_NAMES: usize = 20_000;

/// The limit on the files that one pattern matches.
const MOST_MATCHES: usize = 1_000;

/// The files that describe a folder of secrets, and hold none.
const DESCRIPTIONS: [&str; 6] = [
    ".gitignore",
    ".gitkeep",
    ".gitattributes",
    ".keep",
    ".DS_Store",
    "README",
];

const OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

/// A pattern for the files below one folder.
pub(crate) struct FilePattern {
    /// The part of the pattern before its first wildcard.
    pub base: PathBuf,
    rest: Pattern,
    /// How many names a match has below the base, unless the pattern has `**`.
    depth: Option<usize>,
}

/// The files that a pattern matches.
#[derive(Default)]
pub(crate) struct Matches {
    pub paths: Vec<PathBuf>,
    /// Whether a limit was reached, so that there may be more.
    pub is_cut_short: bool,
}

impl FilePattern {
    /// Reads an entry of `files` as a pattern, unless it names one file.
    ///
    /// A folder stands for all files below it. A name that exists is taken as it is, so a project
    /// may be in a folder such as `[old]`.
    pub fn of_listed(path: &Path) -> Option<Self> {
        if path.is_dir() {
            return Self::new(path, "**/*");
        }

        let mut base = PathBuf::new();
        for name in path {
            let longer = base.join(name);
            let is_wild = name.to_string_lossy().contains(['*', '?', '[']);
            if is_wild && longer.symlink_metadata().is_err() {
                return Self::new(&base, path.strip_prefix(&base).ok()?.to_str()?);
            }
            base = longer;
        }
        None
    }

    /// Makes the pattern for `rest` below `base`. One that is not valid matches only itself.
    pub fn new(base: &Path, rest: &str) -> Option<Self> {
        let escaped = || Pattern::new(&Pattern::escape(rest));
        Some(Self {
            base: base.to_owned(),
            rest: Pattern::new(rest).or_else(|_| escaped()).ok()?,
            depth: (!rest.contains("**")).then(|| rest.split('/').count()),
        })
    }

    /// Tells whether the pattern matches `path`, whether or not there is such a file.
    pub fn matches(&self, path: &Path) -> bool {
        let Ok(rest) = path.strip_prefix(&self.base) else {
            return false;
        };
        self.rest.matches_path_with(rest, OPTIONS)
            && !rest.components().any(|part| part == Component::ParentDir)
            && !rest.iter().any(|name| name == ".git")
            && !is_description(path)
            && !in_installed_package(&self.base, path)
    }

    /// Lists the files that the pattern matches, in the order of their paths.
    pub fn files(&self) -> Matches {
        let mut matches = Matches::default();
        let mut names = 0;
        let mut folders = VecDeque::from([(self.base.clone(), 1)]);

        'search: while let Some((folder, depth)) = folders.pop_front() {
            for entry in files::entries(&folder) {
                names += 1;
                if names > MOST_NAMES || matches.paths.len() == MOST_MATCHES {
                    matches.is_cut_short = true;
                    break 'search;
                }
                let Ok(kind) = entry.file_type() else {
                    continue;
                };

                let path = entry.path();
                if kind.is_dir() {
                    if self.depth.is_none_or(|most| depth < most)
                        && search::is_projects_own(&entry.file_name())
                    {
                        folders.push_back((path, depth + 1));
                    }
                } else if self.matches(&path) && (kind.is_file() || is_inside(&self.base, &path)) {
                    matches.paths.push(path);
                }
            }
        }
        matches.paths.sort();
        matches
    }
}

fn is_description(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    DESCRIPTIONS.contains(&&*name)
        || name.starts_with("README.")
        || name.ends_with(".md")
        || name.ends_with(".pub")
        || Format::is_example(path)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::testing::Scratch;

    #[test]
    fn a_pattern_matches_its_own_files_and_follows_no_link_out() {
        let scratch = Scratch::new();
        for name in [
            "s/a",
            "s/b.yml",
            "s/deep/c.yml",
            "s/README.md",
            "~/far/d.yml",
        ] {
            scratch.write(name, "");
        }
        symlink(scratch.path("~/far"), scratch.path("s/folder")).unwrap();
        symlink(scratch.path("~/far/d.yml"), scratch.path("s/link")).unwrap();

        for (pattern, names) in [
            ("s/*", &["s/a", "s/b.yml"][..]),
            ("s", &["s/a", "s/b.yml", "s/deep/c.yml"]),
            ("**/*.yml", &["s/b.yml", "s/deep/c.yml"]),
            ("s/*/[cd].yml", &["s/deep/c.yml"]),
            ("*/../../far/*", &[]),
        ] {
            let found = FilePattern::of_listed(&scratch.path(pattern)).unwrap();
            let expected = Vec::from_iter(names.iter().map(|name| scratch.path(name)));
            assert_eq!(found.files().paths, expected, "{pattern}");
        }
        assert!(FilePattern::of_listed(&scratch.path("s/a")).is_none());
    }
}
