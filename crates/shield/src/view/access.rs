//! Decides by its path alone whether the sandbox may enter or change something.

use std::io;
use std::path::{Path, PathBuf};

use hushgate_platform::debug;
use rustix::io::Errno;

use super::refusal::Refusal;
use super::{View, paths};

/// What the sandbox may do in a view.
pub enum Access {
    /// It may change all that the rules do not protect.
    ReadWrite,
    /// It may read all that is not `hidden`.
    ReadOnly { hidden: Vec<PathBuf> },
}

impl Access {
    /// Returns the same access, with each path in its plain spelling.
    pub(super) fn with_plain_paths(mut self) -> Self {
        if let Self::ReadOnly { hidden } = &mut self {
            for path in hidden {
                *path = paths::plain(path);
            }
        }
        self
    }
}

impl View {
    /// Returns whether the sandbox may change nothing here.
    pub fn is_read_only(&self) -> bool {
        matches!(self.access, Access::ReadOnly { .. })
    }

    /// Returns whether `path` is hidden, or is in a folder that is.
    pub fn is_hidden(&self, path: &Path) -> bool {
        match &self.access {
            Access::ReadOnly { hidden } => {
                hidden.iter().any(|hidden| paths::is_within(path, hidden))
            }
            Access::ReadWrite => false,
        }
    }

    /// Refuses to open, list or look into what is hidden.
    pub fn may_enter(&self, path: &Path) -> io::Result<()> {
        if self.is_hidden(path) {
            debug!("refused to open a hidden path", path = path);
            return Err(Errno::ACCESS.into());
        }
        Ok(())
    }

    /// Refuses to change what is read-only or protected.
    pub fn may_change(&self, path: &Path) -> io::Result<()> {
        if self.is_read_only() {
            debug!("refused to change a file outside the projects", path = path);
            return Err(Errno::ROFS.into());
        }
        if let Some(protection) = self.rules.protection(path) {
            debug!(
                "a path is protected",
                path = path,
                reason = protection.reason()
            );
            return Err(self.refuse_to_change(path, Refusal::Protected));
        }
        Ok(())
    }

    /// Refuses to make Python's compiled copy of a file that is shown with stand-ins.
    ///
    /// Python outside would take it for current, and use the stand-ins. Inside, it needs none.
    pub fn may_be_compiled_copy(&self, path: &Path) -> io::Result<()> {
        let Some(folder) = path
            .parent()
            .filter(|folder| folder.ends_with("__pycache__"))
        else {
            return Ok(());
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let module = name.split('.').next().unwrap_or_default();
        let original = folder.with_file_name(format!("{module}.py"));

        let has_covers = self.stand_ins.lock().has_covered(&original);
        if has_covers || self.hides_something(&original) {
            debug!("refused to make a compiled copy of stand-ins", path = path);
            return Err(Errno::ACCESS.into());
        }
        Ok(())
    }

    /// Refuses a link or a pipe that hushgate or git would open outside the sandbox.
    pub fn may_be_link_or_pipe(&self, path: &Path) -> io::Result<()> {
        if self.rules.is_on_the_way(path)
            || self.rules.is_in_git(path)
            || self.stand_ins.lock().has_a_sources_name(path)
        {
            return Err(self.refuse_to_change(path, Refusal::LinkOrPipe));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, errno};
    use super::super::listing::Offer;
    use super::*;

    #[test]
    fn a_read_only_view_changes_nothing_and_opens_nothing_hidden() {
        let mut fixture = Fixture::with(&[("notes", "text"), ("private/diary", "text")]);
        fixture.view.access = Access::ReadOnly {
            hidden: vec![fixture.path("private")],
        };

        assert_eq!(fixture.read("notes").unwrap(), "text");
        assert_eq!(errno(fixture.write("notes", "new")), Errno::ROFS);
        assert_eq!(errno(fixture.rename("notes", "other")), Errno::ROFS);
        assert_eq!(errno(fixture.read("private/diary")), Errno::ACCESS);
        let folder = fixture.node("private").unwrap();
        assert_eq!(
            errno(fixture.view.list(folder, 0, |_, _| Offer::Taken)),
            Errno::ACCESS
        );
    }

    #[test]
    fn a_protected_file_can_be_read_but_not_written() {
        let mut fixture = Fixture::with(&[(".claude/settings.json", "{}")]);

        assert_eq!(
            errno(fixture.write(".claude/settings.json", "")),
            Errno::PERM
        );

        assert_eq!(fixture.read(".claude/settings.json").unwrap(), "{}");
        assert_eq!(
            fixture.refused_writes(),
            [format!(".claude/settings.json: {}", Refusal::Protected)]
        );
    }
}
