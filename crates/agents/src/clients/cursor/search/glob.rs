//! Tells which names of files a search's glob may match. Each doubt counts as a match.

use std::ffi::OsStr;

use glob::Pattern;

use crate::shell::braces::{MOST_ALTERNATIVES, alternatives};

/// The length of the longest glob that is read.
const LONGEST: usize = 4096;

/// The names that a search is limited to, going by the last part of its glob, in any letter case.
pub enum Glob {
    /// The search has no glob, or one that only leaves files out.
    Absent,
    /// The glob is not understood, so it may name anything.
    Unclear,
    /// A name must match one of these.
    Names(Vec<Pattern>),
}

impl Glob {
    /// Reads `glob`, which is empty if the search has none.
    pub fn new(glob: &str) -> Self {
        if glob.is_empty() || glob.starts_with('!') {
            return Self::Absent;
        }
        if glob.len() > LONGEST {
            return Self::Unclear;
        }

        let globs = alternatives(&glob.to_lowercase());
        if globs.is_empty() || globs.len() == MOST_ALTERNATIVES {
            return Self::Unclear;
        }
        match globs.iter().map(|glob| name_pattern(glob)).collect() {
            Some(patterns) => Self::Names(patterns),
            None => Self::Unclear,
        }
    }

    /// Returns whether the search covers files whatever they are called.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// Returns whether the glob may ask for a file or a folder called `name`.
    pub fn may_name(&self, name: &OsStr) -> bool {
        match self {
            Self::Absent => false,
            Self::Unclear => true,
            Self::Names(patterns) => {
                let name = name.to_string_lossy().to_lowercase();
                patterns.iter().any(|pattern| pattern.matches(&name))
            }
        }
    }
}

/// Returns the pattern for the last part of `glob`, if ripgrep is sure to read it the same way.
fn name_pattern(glob: &str) -> Option<Pattern> {
    if glob.contains(['{', '\\', '[']) {
        return None;
    }
    let last = glob.trim().trim_end_matches('/').rsplit('/').next()?;
    Pattern::new(last).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_name(glob: &str, name: &str) -> bool {
        Glob::new(glob).may_name(name.as_ref())
    }

    #[test]
    fn only_the_last_part_of_each_alternative_counts_in_any_case() {
        assert!(may_name("src/**/*.{rs,ENV}", "prod.env"));
        assert!(may_name("*.rs", "MAIN.RS"));
        assert!(!may_name("src/**/*.{rs,py}", ".env"));
    }

    #[test]
    fn a_glob_that_is_not_understood_may_name_anything() {
        for glob in ["*.[ch]", "\\*.rs", "{*.rs,a**b}", &"x".repeat(LONGEST + 1)] {
            assert!(may_name(glob, ".env"), "{glob}");
        }
    }

    #[test]
    fn a_glob_that_leaves_files_out_limits_nothing() {
        assert!(Glob::new("!*.env").is_absent());
        assert!(Glob::new("").is_absent());
    }
}
