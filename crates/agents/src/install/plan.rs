//! Lists the changes to files that a command will make, and makes them once the user agrees.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use hushgate_inventory::{Error, files};
use hushgate_platform::log::debug;

use super::reading::current_bytes;
use super::{InstallError, Receipts, Setup};

/// The mode of a new file that only its owner may read.
pub(super) const PRIVATE_MODE: u32 = 0o600;

/// The mode of a new file that every user may read.
const PUBLIC_MODE: u32 = 0o644;

/// Why a plan is refused when a file is not as the plan found it.
const CHANGED: &str = "changed in the meantime, so nothing was written; run the command again";

/// All that a command will change. Making one writes nothing.
#[derive(Default)]
pub struct Plan {
    /// The changes, in the order in which they will be made.
    pub changes: Vec<Change>,
    /// What will keep the protection from working in full.
    pub warnings: Vec<String>,
    /// Whether every user must be able to read what it writes.
    is_public: bool,
}

/// A change to one file or folder.
pub struct Change {
    /// The file or folder that changes.
    pub path: PathBuf,
    /// The lines for the user to review. There are none for hushgate's own book-keeping.
    pub summary: Vec<String>,
    action: Action,
}

/// What a change does. `before` is the content that the plan was made from.
enum Action {
    /// Writes a file. `mode` is for one that is new.
    Write {
        before: Option<Vec<u8>>,
        after: Vec<u8>,
        mode: u32,
    },
    RemoveFile {
        before: Vec<u8>,
    },
    /// Removes a folder of hushgate's, with all that is in it.
    RemoveOwnFolder,
    /// Removes a folder, unless something is in it.
    RemoveIfEmpty,
}

impl Plan {
    /// Starts an empty plan for the settings that `setup` is about.
    pub(crate) fn new(setup: &Setup) -> Self {
        Self {
            is_public: setup.managed.is_some(),
            ..Self::default()
        }
    }

    /// Makes a plan with `work`, and adds to it the receipts as `work` has left them.
    pub(crate) fn with_receipts(
        setup: &Setup,
        work: impl FnOnce(&mut Receipts, &mut Self) -> Result<(), InstallError>,
    ) -> Result<Self, InstallError> {
        let mut plan = Self::new(setup);
        let mut receipts = Receipts::load(setup)?;

        work(&mut receipts, &mut plan)?;
        receipts.save(setup, &mut plan)?;
        Ok(plan)
    }

    /// Makes the changes.
    ///
    /// It makes none if a file has changed since the plan was made, such as while the user read it.
    pub fn apply(&self) -> Result<(), Error> {
        for change in &self.changes {
            if change.is_outdated()? {
                debug!("a file changed after the plan was made", path = change.path);
                return Err(Error::Unusable {
                    path: change.path.clone(),
                    reason: CHANGED.to_owned(),
                });
            }
        }

        for change in &self.changes {
            change.apply()?;
        }
        Ok(())
    }

    /// Plans to write a whole file that everyone may read, and that the user should know of.
    pub(crate) fn write_reviewed(
        &mut self,
        path: &Path,
        content: &str,
        summary: &str,
    ) -> Result<(), Error> {
        let before = current_bytes(path)?;
        let summary = vec![summary.to_owned()];
        self.write(path, before, content.into(), PUBLIC_MODE, summary);
        Ok(())
    }

    /// Plans to write one of hushgate's own files, which needs no review.
    pub(crate) fn write_own(
        &mut self,
        path: &Path,
        content: impl Into<Vec<u8>>,
        mode: u32,
    ) -> Result<(), Error> {
        let before = current_bytes(path)?;
        self.write(path, before, content.into(), mode, Vec::new());
        Ok(())
    }

    /// Plans to remove one of hushgate's own files, and its folder if that leaves it empty.
    pub(crate) fn remove_own_file(&mut self, path: &Path) -> Result<(), Error> {
        let Some(before) = current_bytes(path)? else {
            return Ok(());
        };

        self.remove(path, Some(before), vec!["remove the file".to_owned()]);
        self.remove_parent_if_empty(path);
        Ok(())
    }

    /// Plans to remove one of hushgate's own folders, with all that is in it.
    pub(crate) fn remove_own_folder(&mut self, path: &Path, summary: &str) {
        if path.exists() {
            self.add(path, vec![summary.to_owned()], Action::RemoveOwnFolder);
        }
    }

    /// Plans to give a file of settings new `text`, in the encoding that it had `before`.
    pub(super) fn write_settings(
        &mut self,
        path: &Path,
        before: Option<Vec<u8>>,
        text: &str,
        summary: Vec<String>,
    ) {
        let after = files::encode_like(before.as_deref().unwrap_or_default(), text.as_bytes());
        let mode = if self.is_public {
            PUBLIC_MODE
        } else {
            PRIVATE_MODE
        };
        self.write(path, before, after, mode, summary);
    }

    /// Plans to write `after`, unless the file had just that `before`.
    fn write(
        &mut self,
        path: &Path,
        before: Option<Vec<u8>>,
        after: Vec<u8>,
        mode: u32,
        summary: Vec<String>,
    ) {
        if before.as_ref() == Some(&after) {
            debug!("left a file that is already as it should be", path = path);
            return;
        }

        let action = Action::Write {
            before,
            after,
            mode,
        };
        self.add(path, summary, action);
    }

    /// Plans to remove a file, if there was one `before`.
    pub(super) fn remove(&mut self, path: &Path, before: Option<Vec<u8>>, summary: Vec<String>) {
        if let Some(before) = before {
            self.add(path, summary, Action::RemoveFile { before });
        }
    }

    /// Plans to remove the folder of `file`, if the earlier changes leave it empty.
    pub(super) fn remove_parent_if_empty(&mut self, file: &Path) {
        if let Some(folder) = file.parent() {
            self.add(folder, Vec::new(), Action::RemoveIfEmpty);
        }
    }

    fn add(&mut self, path: &Path, summary: Vec<String>, action: Action) {
        self.changes.push(Change {
            path: path.to_owned(),
            summary,
            action,
        });
    }
}

impl Change {
    /// Returns whether the file differs from what the plan was made from.
    fn is_outdated(&self) -> Result<bool, Error> {
        let expected = match &self.action {
            Action::Write { before, .. } => before.as_ref(),
            Action::RemoveFile { before } => Some(before),
            Action::RemoveOwnFolder | Action::RemoveIfEmpty => return Ok(false),
        };
        Ok(current_bytes(&self.path)?.as_ref() != expected)
    }

    fn apply(&self) -> Result<(), Error> {
        let path = &self.path;
        match &self.action {
            Action::Write { after, mode, .. } => {
                files::write_atomic(path, after, *mode)?;
                debug!("wrote a file", path = path);
                Ok(())
            }
            Action::RemoveFile { .. } => check_removal(path, fs::remove_file(path)),
            Action::RemoveOwnFolder => check_removal(path, fs::remove_dir_all(path)),
            Action::RemoveIfEmpty => {
                match fs::remove_dir(path) {
                    Ok(()) => debug!("removed an empty folder", path = path),
                    Err(error) => debug!("left a folder", path = path, cause = error),
                }
                Ok(())
            }
        }
    }
}

/// Judges the `outcome` of removing `path`. It is no error that it was already gone.
fn check_removal(path: &Path, outcome: io::Result<()>) -> Result<(), Error> {
    match outcome {
        Ok(()) => debug!("removed a file or a folder", path = path),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            debug!("a file or a folder was already gone", path = path);
        }
        Err(error) => return Err(Error::io(path)(error)),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::testing::Project;

    #[test]
    fn nothing_is_written_if_any_file_changed_after_the_plan_was_made() {
        let project = Project::new();
        let first = project.write("first", "old");
        let second = project.write("second", "old");
        let mut plan = Plan::default();
        plan.write_own(&first, "new", PRIVATE_MODE).unwrap();
        plan.remove_own_file(&second).unwrap();

        project.write("second", "the user's");
        let error = plan.apply().unwrap_err();

        assert!(error.to_string().ends_with(CHANGED));
        assert_eq!(fs::read(first).unwrap(), b"old");
        assert_eq!(fs::read(second).unwrap(), b"the user's");
    }

    #[test]
    fn a_file_that_appeared_after_the_plan_was_made_is_not_replaced() {
        let project = Project::new();
        let path = project.context.directory.join("new");
        let mut plan = Plan::default();
        plan.write_own(&path, "ours", PRIVATE_MODE).unwrap();

        project.write("new", "");

        assert!(plan.apply().is_err());
        assert_eq!(fs::read(path).unwrap(), b"");
    }

    #[test]
    fn what_is_already_so_is_no_change() {
        let project = Project::new();
        let path = project.write("same", "text");
        let absent = project.context.directory.join("absent");
        let mut plan = Plan::default();

        plan.write_reviewed(&path, "text", "summary").unwrap();
        plan.remove_own_file(&absent).unwrap();
        plan.remove_own_folder(&absent, "summary");

        assert!(plan.changes.is_empty());
    }

    #[test]
    fn a_folder_goes_with_its_last_file_only() {
        let project = Project::new();
        let alone = project.write("own/plugin", "");
        let shared = project.write("shared/plugin", "");
        let users = project.write("shared/users", "");
        let mut plan = Plan::default();
        plan.remove_own_file(&alone).unwrap();
        plan.remove_own_file(&shared).unwrap();

        plan.apply().unwrap();

        assert!(!alone.parent().unwrap().exists());
        assert!(!shared.exists());
        assert!(users.exists());
    }

    #[test]
    fn new_settings_are_private_unless_they_are_managed() {
        let project = Project::new();
        let mut managed = project.setup();
        managed.managed = Some(project.context.directory.clone());

        for (name, setup, mode) in [("a", project.setup(), 0o600), ("b", managed, 0o644)] {
            let path = project.context.directory.join(name);
            let mut plan = Plan::new(&setup);
            plan.write_settings(&path, None, "{}", Vec::new());
            plan.apply().unwrap();

            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
        }
    }
}
