//! Reads the files that are known by their paths: those that the config lists, and the user's.

use std::path::{Path, PathBuf};

use hushgate_formats::Format;
use hushgate_platform::log::debug;

use super::{Inventory, Manner};
use crate::files::{self, Content};
use crate::finding::is_inside;
use crate::finding::patterns::{FilePattern, Matches};
use crate::home::{HomeKind, likely_home_files};
use crate::{Error, WarningKind};

const NO_MATCH: &str = "this pattern under `files` matches no file";

const TOO_WIDE: &str = "this pattern under `files` covers more than 20,000 names or 1,000 files, \
                        and the rest are not read; make it narrower";

impl Inventory {
    /// Returns the format of the file at `path`, if the config lists it by name or by a pattern.
    #[doc(hidden)]
    pub fn listed_format(&self, path: &Path) -> Option<Format> {
        let is_matched = |listed: &Path| {
            FilePattern::of_listed(listed).is_some_and(|pattern| pattern.matches(path))
        };
        let mut listed = self.policy.files();
        listed
            .any(|listed| listed == path || is_matched(listed))
            .then(|| Format::of_listed(path))
    }

    /// Reads the files that the config lists under `files`.
    pub(super) fn read_configured_files(&mut self) -> Result<(), Error> {
        let paths: Vec<PathBuf> = self.policy.files().cloned().collect();
        for path in paths {
            debug!("the config lists a source", path = path);
            match FilePattern::of_listed(&path) {
                Some(pattern) => self.read_matches(&path, &pattern)?,
                None => self.read(&path, Format::of_listed(&path))?,
            }
        }
        Ok(())
    }

    /// Reads the text files that `pattern` matches, which the config lists as `listed`.
    fn read_matches(&mut self, listed: &Path, pattern: &FilePattern) -> Result<(), Error> {
        // A link that takes a folder's place must not widen what a person has trusted.
        let root = self.context.project_root();
        let is_projects = self.policy.project.files.iter().any(|file| file == listed);
        let has_left = is_projects
            && pattern.base.starts_with(&root)
            && !pattern.base.iter().any(|name| name == "..")
            && !is_inside(&root, &pattern.base);
        let matches = if has_left {
            Matches::default()
        } else {
            pattern.files()
        };

        if matches.is_cut_short {
            self.warn(WarningKind::Unavailable, listed, TOO_WIDE.to_owned());
        } else if matches.paths.is_empty() {
            self.note_gap(listed, NO_MATCH.to_owned());
            // The user's own patterns apply to every project, and most have no such files.
            if is_projects {
                self.warn(WarningKind::Reading, listed, NO_MATCH.to_owned());
            }
        }

        for path in matches.paths {
            if self.seen.contains_key(&path) {
                continue;
            }
            if is_binary(&path) {
                self.note_gap(&path, "not text, so it cannot be masked".to_owned());
            } else {
                self.read(&path, Format::of_listed(&path))?;
            }
        }
        Ok(())
    }

    /// Reads those of the user's credential files and agents' settings that exist.
    pub(super) fn read_home_files(&mut self) -> Result<(), Error> {
        for file in likely_home_files(&self.context) {
            // Most do not, and remembering each would take longer than looking again.
            if file
                .path
                .symlink_metadata()
                .is_err_and(|error| files::is_absence(&error))
            {
                continue;
            }
            let manner = match (file.kind, file.only) {
                (_, Some(objects)) => Manner::Objects(objects),
                (HomeKind::AgentSettings, None) => Manner::ByContent,
                (HomeKind::Login | HomeKind::OpensSecrets, None) => Manner::Whole,
            };
            self.read_as(&file.path, file.format, manner)?;
        }
        Ok(())
    }
}

fn is_binary(path: &Path) -> bool {
    match files::read(path) {
        Ok(Content::Bytes(bytes)) => !files::is_text(&files::decode_source(&bytes)),
        Ok(Content::Pipe | Content::Absent) | Err(_) => false,
    }
}
