//! Finds out what is in a guest's files before a delivery.
//!
//! `scripts/survey.sh` prints these lines:
//!
//! ```text
//! has direnv
//! real IDENTITY PATH         the same identity for all paths that lead to one file
//! file KIND CHECKSUM PATH    followed by lines with the file's bytes in hex
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use data_encoding::HEXLOWER_PERMISSIVE;
use hushgate_core::quote;
use hushgate_platform::debug;
use hushgate_store::{Owner, Scope};

use crate::error::{Result, failed};

/// The most words in a line of the report. The last may have spaces in it.
const MOST_WORDS: usize = 4;

/// What stands for a file that does not exist: an empty one, which can be written.
static MISSING: SurveyedFile = SurveyedFile {
    kind: FileKind::Regular,
    checksum: None,
    bytes: Vec::new(),
};

/// What sort of thing a path names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    /// It is a regular file, or nothing.
    Regular,
    /// It is a symbolic link to a readable file.
    Link,
    /// It is a `.env` that git tracks.
    Tracked,
    /// It is a folder, a broken link, or anything else that cannot be read as a file.
    Unreadable,
    /// The guest gave a word that the script never prints.
    Unknown,
}

impl FileKind {
    fn of_word(word: &str) -> Self {
        match word {
            "file" => Self::Regular,
            "link" => Self::Link,
            "tracked" => Self::Tracked,
            "unreadable" => Self::Unreadable,
            _ => Self::Unknown,
        }
    }
}

/// One file, as the guest reported it.
pub struct SurveyedFile {
    /// What sort of thing it is.
    pub kind: FileKind,
    checksum: Option<String>,
    /// Its content, which may have values in it.
    pub bytes: Vec<u8>,
}

impl SurveyedFile {
    /// Returns the word by which the writing script knows that the file has not changed.
    pub fn checksum(&self) -> &str {
        self.checksum.as_deref().unwrap_or("-")
    }
}

/// A guest's report of its files. Paths are below its home.
#[derive(Default)]
pub struct Survey {
    /// Whether direnv is installed.
    pub has_direnv: bool,
    /// The paths that the host asked about.
    asked: Vec<String>,
    identities: BTreeMap<String, String>,
    /// Those of the asked paths that exist, and the `.env` of each scope that was delivered before.
    files: BTreeMap<String, SurveyedFile>,
}

impl Survey {
    /// Returns the script that reports on `paths`.
    pub fn script(paths: &[String]) -> String {
        let mut script = include_str!("../../scripts/survey.sh").to_owned();
        for path in paths {
            script += &format!("show {}\n", quote::word(path));
        }
        script
    }

    /// Reads the `report` that the script for the `asked` paths printed.
    pub fn parse(report: &[u8], asked: Vec<String>) -> Result<Self> {
        let mut survey = Self {
            asked,
            ..Self::default()
        };

        let report = String::from_utf8_lossy(report);
        let mut current_path = "";
        for line in report.lines() {
            let words: Vec<_> = line.splitn(MOST_WORDS, ' ').collect();
            match words[..] {
                [""] => {}
                ["has", "direnv"] => survey.has_direnv = true,
                ["real", identity, path] => {
                    survey
                        .identities
                        .insert(path.to_owned(), identity.to_owned());
                }
                ["file", kind, checksum, path] => {
                    let file = SurveyedFile {
                        kind: FileKind::of_word(kind),
                        checksum: Some(checksum.to_owned()),
                        bytes: Vec::new(),
                    };
                    survey.files.insert(path.to_owned(), file);
                    current_path = path;
                }
                _ => {
                    if let Some(file) = survey.files.get_mut(current_path)
                        && let Ok(bytes) = HEXLOWER_PERMISSIVE.decode(line.as_bytes())
                    {
                        file.bytes.extend(bytes);
                    } else {
                        debug!("a guest's list of its files has a stray line");
                        return failed("the guest's list of its files makes no sense");
                    }
                }
            }
        }
        Ok(survey)
    }

    /// Returns whether anything exists at `path`.
    pub fn has_file(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// Returns the file at `path`. A missing one is given as empty.
    pub fn file(&self, path: &str) -> &SurveyedFile {
        self.files.get(path).unwrap_or(&MISSING)
    }

    /// Returns a text that is the same for all paths that links lead to one file.
    pub fn identity(&self, path: &str) -> Option<&str> {
        self.identities.get(path).map(String::as_str)
    }

    /// Returns the scopes that have a `.env`. A path that is no valid scope's is ignored.
    pub fn scopes(&self, owner: &Owner) -> BTreeSet<Scope> {
        let mut scopes = BTreeSet::new();
        for folder in self
            .files
            .keys()
            .filter_map(|path| path.strip_suffix("/.env"))
        {
            if let Ok(scope) = Scope::parse(owner, folder) {
                scopes.insert(scope);
            } else {
                debug!("left a .env in a guest alone, because its folder is no valid scope");
            }
        }
        scopes
    }

    /// Returns `path` if the host chose it. One that only the guest named must not be logged.
    pub fn path_for_log(&self, path: &str) -> Option<&Path> {
        self.asked
            .iter()
            .find(|asked| *asked == path)
            .map(Path::new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::owner;

    fn parse(report: &str) -> Result<Survey> {
        Survey::parse(report.as_bytes(), vec![".bashrc".to_owned()])
    }

    #[test]
    fn a_report_gives_each_files_kind_and_bytes() {
        let survey =
            parse("has direnv\nreal 7 .bashrc\nfile link 1-2 .bashrc\n61\n\n0A\n").unwrap();

        let file = survey.file(".bashrc");
        assert!(survey.has_direnv);
        assert_eq!((file.kind, file.checksum()), (FileKind::Link, "1-2"));
        assert_eq!(file.bytes, b"a\n");
        assert_eq!(survey.identity(".bashrc"), Some("7"));
        assert_eq!(survey.file(".profile").checksum(), "-");
    }

    #[test]
    fn bytes_that_are_not_hex_or_belong_to_no_file_are_refused() {
        for report in [
            "61\n",
            "file file 1 a\nzz\n",
            "file file 1 a\n6\n",
            "file file a\n",
        ] {
            assert!(parse(report).is_err(), "{report}");
        }
    }

    #[test]
    fn a_guest_cannot_name_a_scope_outside_its_home_or_a_path_in_the_log() {
        let report = "file file 1 ../x/.env\nfile file 1 /etc/.env\nfile file 1 a/.env\n";
        let survey = parse(report).unwrap();

        let scopes: Vec<_> = survey
            .scopes(&owner())
            .iter()
            .map(Scope::to_string)
            .collect();
        assert_eq!(scopes, ["a"]);
        assert_eq!(survey.path_for_log("a/.env"), None);
        assert_eq!(survey.path_for_log(".bashrc"), Some(Path::new(".bashrc")));
    }
}
