//! Collects the names that are in plain sight, and tells whether a value is one of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hushgate_core::Secret;
use hushgate_formats::classify::is_name_like;
use memchr::memmem;

use super::project::Project;

/// A list of names in lower case, one to a line.
///
/// Masking heeds neither letter case nor word boundaries, so a value damages every name that it is
/// a part of.
#[derive(Clone, Default)]
pub(super) struct NameList(Vec<u8>);

impl NameList {
    /// Makes a list of one name.
    fn of(name: &[u8]) -> Self {
        let mut list = Self::default();
        list.add(name);
        list
    }

    pub fn add(&mut self, name: &[u8]) {
        self.0.extend(name.iter().map(u8::to_ascii_lowercase));
        self.0.push(b'\n');
    }

    /// Tells whether `value` is a part of any name, in any letter case.
    pub fn has(&self, value: &[u8]) -> bool {
        memmem::find(&self.0, &value.to_ascii_lowercase()).is_some()
    }
}

/// The names that are in plain sight.
#[derive(Clone)]
pub struct Names {
    /// The working directory, and the names that sources have shown.
    shown: NameList,
    project: Arc<Project>,
    /// The name-like values that were no name when they were judged. A later source may show one.
    strong: Vec<Secret>,
}

impl Names {
    /// Starts with the path of the working `directory`.
    ///
    /// The project at `root` is not read until it is needed.
    pub fn new(directory: &Path, root: PathBuf) -> Self {
        Self {
            shown: NameList::of(directory.as_os_str().as_encoded_bytes()),
            project: Arc::new(Project::new(root)),
            strong: Vec::new(),
        }
    }

    /// Adds a name. Returns whether that makes a value weak which was judged before.
    pub fn add(&mut self, name: &[u8]) -> bool {
        self.shown.add(name);

        let added = NameList::of(name);
        let strong_before = self.strong.len();
        self.strong.retain(|value| !added.has(value.expose()));
        self.strong.len() < strong_before
    }

    /// Decides whether `value` is one of the names, or names a folder above its `file`.
    pub fn judge(&mut self, value: &[u8], file: Option<&Path>) -> bool {
        if !is_name_like(value) {
            return false;
        }

        let folders = match file.and_then(Path::parent) {
            Some(folder) => NameList::of(folder.as_os_str().as_encoded_bytes()),
            None => NameList::default(),
        };
        // The project comes last, because reading its names takes a search of the disk.
        if self.shown.has(value) || folders.has(value) || self.project.names().has(value) {
            return true;
        }

        if !self.strong.iter().any(|known| known.expose() == value) {
            self.strong.push(Secret::new(value));
        }
        false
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
