//! The folder in which a secret applies.

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::{Invalid, Owner};

/// Empty for the global scope. A guest's is `a/b`, below its home. This machine's is `~`, `~/a/b` or `/a/b`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope(String);

pub(crate) fn is_segment(text: &str) -> bool {
    !["", ".", ".."].contains(&text)
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

impl Scope {
    /// A relative path starts from the owner's home.
    pub fn parse(owner: &Owner, text: &str) -> Result<Self, Invalid> {
        if text.is_empty() || owner.is_some() {
            let is_valid = text.is_empty() || text.split('/').all(is_segment);
            return is_valid
                .then(|| Self(text.to_owned()))
                .ok_or(Invalid::GuestScope);
        }
        let mut parts: Vec<&str> = text
            .split('/')
            .filter(|part| !["", "."].contains(part))
            .collect();
        if parts.contains(&"..")
            || text.contains(char::is_control)
            || text.split('/').next() == Some(".")
        {
            return Err(Invalid::Scope);
        }
        if text.starts_with('/') {
            return Ok(Self(format!("/{}", parts.join("/"))));
        }
        if parts.first() != Some(&"~") {
            parts.insert(0, "~");
        }
        Ok(Self(parts.join("/")))
    }

    /// This machine's scope for an absolute `path`. Below the home folder it follows that to another machine.
    pub fn of_folder(path: &Path, home: &Path) -> Result<Self, Invalid> {
        let real_home = home.canonicalize().unwrap_or_else(|_| home.to_owned());
        let in_home = path
            .strip_prefix(home)
            .or_else(|_| path.strip_prefix(&real_home));
        let path = in_home.map_or_else(|_| path.to_owned(), |rest| Path::new("~").join(rest));
        Self::parse(&None, path.to_str().ok_or(Invalid::Scope)?)
    }

    pub fn is_global(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `inner` is this scope or below it, going by their names.
    pub fn holds(&self, inner: &Self) -> bool {
        Path::new(&inner.0).starts_with(&self.0)
    }

    /// `None` for the global scope, the home folder itself, and a folder outside it.
    pub fn below_home(&self) -> Option<&str> {
        let is_guests = !self.is_global() && !self.0.starts_with(['~', '/']);
        if is_guests {
            Some(&self.0)
        } else {
            self.0.strip_prefix("~/")
        }
    }

    pub fn folder(&self, home: &Path) -> PathBuf {
        if self.0 == "~" {
            home.to_owned()
        } else {
            home.join(self.below_home().unwrap_or(&self.0))
        }
    }

    /// Whether both are one folder, perhaps through a link.
    pub fn is_same_folder(&self, other: &Self, home: &Path) -> bool {
        let found = |scope: &Self| identity(&scope.folder(home)).filter(|_| !scope.is_global());
        self == other || (found(self).is_some() && found(self) == found(other))
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn identity(folder: &Path) -> Option<(u64, u64)> {
    folder
        .metadata()
        .ok()
        .map(|found| (found.dev(), found.ino()))
}

/// A directory on this machine. Folders are compared by what they are, so links and letter case do not matter.
pub struct ScopeLocation {
    home: PathBuf,
    /// From `/` down.
    folders: Vec<Option<(u64, u64)>>,
}

impl ScopeLocation {
    pub fn new(directory: &Path, home: &Path) -> Self {
        let real = directory
            .ancestors()
            .find_map(|folder| folder.canonicalize().ok())
            .unwrap_or_default();
        let mut folders: Vec<_> = real.ancestors().map(identity).collect();
        folders.reverse();
        Self {
            home: home.to_owned(),
            folders,
        }
    }

    /// `None` if `scope` does not apply here. The global one has depth 0.
    pub fn depth(&self, scope: &Scope) -> Option<usize> {
        if scope.is_global() {
            return Some(0);
        }
        let wanted = Some(identity(&scope.folder(&self.home))?);
        self.folders
            .iter()
            .rposition(|folder| *folder == wanted)
            .map(|position| position + 1)
    }
}
