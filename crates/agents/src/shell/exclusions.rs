//! Reads which files an archiver or a copier is told to skip.

use std::path::Path;

use glob::Pattern;

use super::{Command, DataOrigin, locate};

/// The starts of options that take the names to copy or to skip from somewhere else.
const LIST_OPTIONS: &[&str] = &[
    "--exclude-from",
    "--exclude-ignore",
    "--exclude-vcs-ignores",
    "--filter",
    "--files-from",
];

impl Command {
    /// Returns what the program reads of the folder `name`, or `None` if a list elsewhere decides.
    pub fn folder_read(&self, name: &str) -> Option<DataOrigin> {
        if self.texts().any(is_list_option) {
            return None;
        }
        let mut origin = DataOrigin::folder(locate(&self.directory, name));
        origin.left_out = self.exclusions();
        Some(origin)
    }

    /// Lists the patterns of the files to skip. There are none if some are taken back.
    fn exclusions(&self) -> Vec<String> {
        if self.texts().any(|text| text.starts_with("--include")) {
            return Vec::new();
        }

        let mut patterns = Vec::new();
        let mut is_pattern = false;
        for text in self.texts() {
            let attached = text.strip_prefix("--exclude=");
            if text.starts_with('-') && attached.is_none() {
                is_pattern = text == "--exclude" || (text == "-x" && self.program == "zip");
            } else if is_pattern || attached.is_some() {
                let alternatives = attached.unwrap_or(text).split(['{', ',', '}']);
                patterns.extend(alternatives.filter(|one| !one.is_empty()).map(String::from));
                // zip takes any number of patterns after one `-x`.
                is_pattern &= self.program == "zip";
            }
        }
        patterns
    }
}

impl DataOrigin {
    /// Tells whether the file at `path`, which lies in `folder`, is skipped.
    pub fn leaves_out(&self, folder: &Path, path: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(folder) else {
            return false;
        };
        // Programs differ in whether a pattern starts with the folder's own name.
        let with_name = Path::new(folder.file_name().unwrap_or_default()).join(inside);
        let mut patterns = self.left_out.iter();
        patterns.any(|pattern| is_match(pattern, inside) || is_match(pattern, &with_name))
    }
}

fn is_list_option(text: &str) -> bool {
    LIST_OPTIONS.iter().any(|start| text.starts_with(start))
}

/// Tells whether `pattern` matches `path` or a folder above it. With a `/` in front, it must do so
/// from the start.
fn is_match(pattern: &str, path: &Path) -> bool {
    let anchored = pattern.strip_prefix("./").or(pattern.strip_prefix('/'));
    let Ok(pattern) = Pattern::new(anchored.unwrap_or(pattern).trim_end_matches('/')) else {
        return false;
    };
    for above in path.ancestors() {
        let mut parts = above.iter();
        while !parts.as_path().as_os_str().is_empty() {
            if pattern.matches_path(parts.as_path()) {
                return true;
            }
            if anchored.is_some() {
                break;
            }
            parts.next();
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::testing::last_command;

    #[test]
    fn a_file_is_left_out_only_by_a_pattern_that_matches_it() {
        for (text, file, expected) in [
            ("rsync -a --exclude .env . h:", "api/.env", true),
            ("rsync -a --exclude='.env*' . h:", ".env.local", true),
            ("rsync -a --exclude={.git,.env} . h:", ".env", true),
            ("rsync -a --exclude config/ . h:", "config/master.key", true),
            ("zip -r a.zip . -x a '*/.env'", ".env", true),
            ("rsync -a --exclude .env . h:", "config/master.key", false),
            ("rsync -a --exclude .env api h:", "api/.env.local", false),
            ("rsync -a --exclude /.env . h:", "api/.env", false),
            ("rsync -a --exclude .venv . h:", ".env", false),
            ("rsync -a --include .env --exclude '*' . h:", ".env", false),
            ("zip -r a.zip . -x 'build/*'", ".env", false),
            ("tar c --exclude-vcs .env --exclude=x", ".env", false),
        ] {
            let origin = last_command(text).folder_read(".").unwrap();
            let folder = Path::new("/shop");
            let is_left_out = origin.leaves_out(folder, &folder.join(file));
            assert_eq!(is_left_out, expected, "{text}");
        }

        let listed = last_command("rsync -a --exclude-from=list . h:");
        assert!(listed.folder_read(".").is_none());
    }
}
