//! Turns a patch that the agent wrote against the masked text into one against the real file.
//!
//! The format is that of OpenAI's `apply_patch`:
//!
//! ```text
//! *** Begin Patch
//! *** Update File: .env
//! @@
//!  KEY=[REDACTED:KEY]
//! -PORT=3000
//! +PORT=4000
//! *** End Patch
//! ```

use std::ops::Range;

use super::{MaskedDocument, Refusal, hunks};

/// What a patch does to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operation {
    Add,
    Update,
    Delete,
}

/// One file's part of a patch.
pub(crate) struct File<'p> {
    operation: Operation,
    /// The file's path, as the patch writes it.
    pub path: &'p str,
    /// The path that the file is moved to, if it is.
    pub moved_to: Option<&'p str>,
    /// The lines under its headers.
    pub body: &'p str,
    /// Where those lines are in the patch.
    pub(super) range: Range<usize>,
}

impl File<'_> {
    /// Returns the lines that the patch adds, without their signs.
    pub fn added(&self) -> String {
        self.lines_with('+')
    }

    /// Returns the lines that the patch removes, or `None` if all that the file had goes.
    pub fn removed(&self) -> Option<String> {
        match self.operation {
            Operation::Update => Some(self.lines_with('-')),
            Operation::Add | Operation::Delete => None,
        }
    }

    fn lines_with(&self, sign: char) -> String {
        self.body
            .split_inclusive('\n')
            .filter_map(|line| line.strip_prefix(sign))
            .collect()
    }
}

/// A line of a patch that names a file.
enum PatchHeader<'p> {
    File(Operation, &'p str),
    MoveTo(&'p str),
}

impl<'p> PatchHeader<'p> {
    fn parse(line: &'p str) -> Option<Self> {
        let (title, path) = line.strip_prefix("*** ")?.split_once(": ")?;
        let path = path.trim();
        match title {
            "Add File" => Some(Self::File(Operation::Add, path)),
            "Update File" => Some(Self::File(Operation::Update, path)),
            "Delete File" => Some(Self::File(Operation::Delete, path)),
            "Move to" => Some(Self::MoveTo(path)),
            _ => None,
        }
    }
}

/// Splits `patch` into the parts for each file.
pub(crate) fn files(patch: &str) -> Vec<File<'_>> {
    let mut files: Vec<File> = Vec::new();
    let mut end = 0;

    for line in patch.split_inclusive('\n') {
        let start = end;
        end += line.len();

        match (PatchHeader::parse(line), files.last_mut()) {
            (Some(PatchHeader::File(operation, path)), _) => {
                files.push(File {
                    operation,
                    path,
                    moved_to: None,
                    body: "",
                    range: end..end,
                });
            }
            (Some(PatchHeader::MoveTo(path)), Some(file)) => {
                file.moved_to = Some(path);
                file.range = end..end;
            }
            // What follows the end of the patch no longer adjoins the body, and is left out.
            (None, Some(file)) if file.range.end == start && line.trim() != "*** End Patch" => {
                file.range.end = end;
                file.body = &patch[file.range.clone()];
            }
            _ => {}
        }
    }
    files
}

impl MaskedDocument {
    /// Returns the lines to put under the headers of `file`, or `None` if they can stay.
    ///
    /// A client quotes the lines that it cannot find, which would show their values. So an update
    /// is applied here, and handed on as one hunk from the top of the file, which cannot miss.
    pub fn patch(&self, file: &File) -> Result<Option<String>, Refusal> {
        if !self.has_secrets() {
            return Ok(None);
        }

        match file.operation {
            Operation::Delete => Ok(None),
            Operation::Add => Ok(Some(hunks::adding(&self.write(&file.added())?))),
            Operation::Update => {
                let patched = hunks::apply(&self.masked, file.body).ok_or(Refusal::NoMatch)?;
                Ok(Some(hunks::from_top(
                    &self.original,
                    &self.write(&patched)?,
                )))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::restore::testing::{document, masked, real};

    fn patch(file: &str, header: &str, body: &str) -> Result<Option<String>, Refusal> {
        let patch = format!("*** {header} File: .env\n{}*** End Patch\n", masked(body));
        document(file).patch(&files(&patch)[0])
    }

    #[test]
    fn a_patch_is_split_by_its_headers() {
        let patch = "*** Begin Patch\n*** Add File: a\n+1\n*** Delete File: b \n\
                     *** Update File: c\n*** Move to: d\n@@\n 1\n-2\n+3\n*** End Patch\n+after\n";
        let [added, deleted, updated] = &files(patch)[..] else {
            panic!("expected three files")
        };

        assert_eq!(
            (added.path, added.body, added.removed()),
            ("a", "+1\n", None)
        );
        assert_eq!((deleted.path, deleted.operation), ("b", Operation::Delete));
        assert_eq!((updated.path, updated.moved_to), ("c", Some("d")));
        assert_eq!(&patch[updated.range.clone()], "@@\n 1\n-2\n+3\n");
        assert_eq!(updated.removed().unwrap(), "2\n");
        assert_eq!(updated.added(), "3\n");
    }

    #[test]
    fn lines_before_any_file_belong_to_none() {
        assert!(files("+a\n*** Move to: b\n*** End Patch").is_empty());
    }

    #[test]
    fn an_update_becomes_one_hunk_with_the_values() {
        assert_eq!(
            patch(
                "N=0\nA=<A>\nPORT=1\nB=<B>\nM=0\n",
                "Update",
                "@@\n A=<A>\n-PORT=1\n+PORT=2\n"
            ),
            Ok(Some(real("@@\n N=0\n A=<A>\n-PORT=1\n+PORT=2\n B=<B>\n")))
        );
    }

    #[test]
    fn a_file_that_is_added_again_keeps_its_values() {
        assert_eq!(
            patch("A=<A>\n", "Add", "+N=1\n+A=<A>\n"),
            Ok(Some(real("+N=1\n+A=<A>\n")))
        );
    }

    #[test]
    fn a_patch_that_misses_or_moves_a_value_is_refused() {
        assert_eq!(
            patch("A=<A>\n", "Update", "@@\n A=<A>\n-PORT=1\n"),
            Err(Refusal::NoMatch)
        );
        assert_eq!(
            patch("A=<A>\n", "Update", "@@\n-A=<A>\n+PUBLIC=<A>\n"),
            Err(Refusal::Moved("A".into()))
        );
    }

    #[test]
    fn a_deletion_or_a_file_without_values_is_left_alone() {
        assert_eq!(patch("A=<A>\n", "Delete", ""), Ok(None));
        assert_eq!(patch("PORT=1\n", "Update", "@@\n+A=<A>\n"), Ok(None));
    }
}
