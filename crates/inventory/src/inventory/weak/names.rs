//! Passwords that are names which the project uses anyway: its user's, its database's, its folders'.
//!
//! Hiding such a value everywhere would hide the name too, in paths, prompts and source code. So it is weak, and is
//! hidden only where a credential sits.
//!
//! Security property: a value that looks random is never weak, whatever else has it as its name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hushgate_core::Secret;
use memchr::memmem;

use super::project::Project;
use hushgate_formats::classify::is_name_like;

/// Names in lower case, one to a line.
///
/// Masking heeds neither letter case nor word boundaries, so a value damages every name that it is a part of.
#[derive(Clone, Default)]
pub(super) struct NameList(Vec<u8>);

impl NameList {
    pub(super) fn add(&mut self, name: &[u8]) {
        self.0.extend(name.iter().map(u8::to_ascii_lowercase));
        self.0.push(b'\n');
    }

    fn has(&self, value: &[u8]) -> bool {
        memmem::find(&self.0, &value.to_ascii_lowercase()).is_some()
    }
}

/// The names that are in plain sight.
#[derive(Clone)]
pub struct Names {
    shown: NameList,
    project: Arc<Project>,
    /// The name-like values that were no name when they were judged. A later source may show one.
    strong: Vec<Secret>,
}

impl Names {
    /// Starts with the path of the working `directory`. The project at `root` is not read until it is needed.
    pub fn new(directory: &Path, root: PathBuf) -> Self {
        let mut shown = NameList::default();
        shown.add(directory.as_os_str().as_encoded_bytes());
        Self {
            shown,
            project: Arc::new(Project::new(root)),
            strong: Vec::new(),
        }
    }

    /// Adds a name. Returns whether a value that was judged before has now become weak.
    pub fn add(&mut self, name: &[u8]) -> bool {
        let mut added = NameList::default();
        added.add(name);
        self.shown.0.extend(&added.0);
        let before = self.strong.len();
        self.strong.retain(|value| !added.has(value.expose()));
        self.strong.len() < before
    }

    /// Decides whether `value`, from the file at `source` if it has one, is one of the names.
    pub fn judge(&mut self, value: &[u8], source: Option<&Path>) -> bool {
        if !is_name_like(value) {
            return false;
        }
        let mut folders = NameList::default();
        if let Some(folder) = source.and_then(Path::parent) {
            folders.add(folder.as_os_str().as_encoded_bytes());
        }
        let is_name =
            self.shown.has(value) || folders.has(value) || self.project.names().has(value);
        if !is_name && !self.strong.iter().any(|known| known.expose() == value) {
            self.strong.push(Secret::new(value));
        }
        is_name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names() -> Names {
        Names::new(Path::new("/srv/Redfinch-api/web"), "/no/such/folder".into())
    }

    #[test]
    fn a_part_of_the_working_directory_is_a_name_without_a_look_at_the_disk() {
        let mut names = names();
        assert!(names.judge(b"redfinch", None));
        assert!(!names.judge(b"fakeZq81Lm42", None));
        assert!(!names.project.was_read());
    }

    #[test]
    fn a_name_that_comes_later_is_reported_once() {
        let mut names = names();
        assert!(!names.judge(b"bluewren", None));
        assert!(!names.add(b"greenwren"));
        assert!(names.add(b"bluewren_test"));
        assert!(!names.add(b"bluewren"));
        assert!(names.judge(b"bluewren", None));
    }
}
