//! Names the folder in which a secret applies, and tells whether a directory is inside it.

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::{Invalid, Owner};

/// The name of the home folder in a scope of this machine.
const HOME: &str = "~";

/// The folder in which a secret applies.
///
/// The global scope is empty. A guest's scope is `a/b`, below its home. This machine's is `~`,
/// `~/a/b` or `/a/b`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope(String);

impl Scope {
    /// Reads a scope of `owner`. A relative path starts from the owner's home.
    pub fn parse(owner: &Owner, text: &str) -> Result<Self, Invalid> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        match owner {
            Some(_) => Self::parse_for_guest(text),
            None => Self::parse_for_this_machine(text),
        }
    }

    /// Reads a guest's scope, which is held to plain characters because shell scripts handle it.
    fn parse_for_guest(text: &str) -> Result<Self, Invalid> {
        if !text.split('/').all(is_segment) {
            return Err(Invalid::GuestScope);
        }
        Ok(Self(text.to_owned()))
    }

    /// Reads this machine's scope, and gives it the one spelling that its folder has.
    fn parse_for_this_machine(text: &str) -> Result<Self, Invalid> {
        let mut parts: Vec<&str> = text
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .collect();
        let starts_with_dot = text.split('/').next() == Some(".");
        if starts_with_dot || parts.contains(&"..") || text.contains(char::is_control) {
            return Err(Invalid::Scope);
        }

        if text.starts_with('/') {
            return Ok(Self(format!("/{}", parts.join("/"))));
        }
        if parts.first() != Some(&HOME) {
            parts.insert(0, HOME);
        }
        Ok(Self(parts.join("/")))
    }

    /// Returns this machine's scope for an absolute `path`.
    ///
    /// A scope below `home` starts with `~`, so that it follows the home folder to another machine.
    pub fn of_folder(path: &Path, home: &Path) -> Result<Self, Invalid> {
        let real_home = home.canonicalize().unwrap_or_else(|_| home.to_owned());
        let below_home = path
            .strip_prefix(home)
            .or_else(|_| path.strip_prefix(&real_home));
        let path = match below_home {
            Ok(rest) => Path::new(HOME).join(rest),
            Err(_) => path.to_owned(),
        };
        Self::parse(&None, path.to_str().ok_or(Invalid::Scope)?)
    }

    /// Returns the scope as it is written.
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns whether this is the scope that applies everywhere.
    pub fn is_global(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns whether `inner` is this scope or below it, going by their names.
    pub fn holds(&self, inner: &Self) -> bool {
        Path::new(&inner.0).starts_with(&self.0)
    }

    /// Returns the path from the owner's home folder to the scope.
    ///
    /// There is none for the global scope, the home folder itself, and a folder outside it.
    pub fn below_home(&self) -> Option<&str> {
        let is_of_guest = !self.is_global() && !self.0.starts_with(['~', '/']);
        if is_of_guest {
            Some(&self.0)
        } else {
            self.0.strip_prefix("~/")
        }
    }

    /// Returns the scope's folder on a machine whose home folder is `home`.
    pub fn folder(&self, home: &Path) -> PathBuf {
        if self.0 == HOME {
            return home.to_owned();
        }
        // Joining an absolute path gives that path.
        home.join(self.below_home().unwrap_or(&self.0))
    }

    /// Returns whether both scopes are one folder, perhaps through a link.
    pub fn is_same_folder(&self, other: &Self, home: &Path) -> bool {
        if self == other {
            return true;
        }
        let folder = self.folder_id(home);
        folder.is_some() && folder == other.folder_id(home)
    }

    /// Identifies the scope's folder, unless that is missing or the scope is global.
    fn folder_id(&self, home: &Path) -> Option<FolderId> {
        if self.is_global() {
            return None;
        }
        FolderId::of(&self.folder(home))
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Returns whether `text` is one part of a path, made of characters that no shell acts on.
pub(crate) fn is_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..")
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// The identity of a folder, which is the same by whichever path it is reached.
#[derive(Clone, Copy, PartialEq)]
struct FolderId {
    device: u64,
    inode: u64,
}

impl FolderId {
    fn of(folder: &Path) -> Option<Self> {
        let metadata = folder.metadata().ok()?;
        Some(Self {
            device: metadata.dev(),
            inode: metadata.ino(),
        })
    }
}

/// A directory on this machine, for which scopes are looked up.
///
/// Folders are compared by what they are, so links and letter case do not matter.
pub struct ScopeLocation {
    home: PathBuf,
    /// The folders that lead to the directory, from `/` down.
    folders: Vec<Option<FolderId>>,
}

impl ScopeLocation {
    /// Locates `directory`. One that does not exist counts as its nearest ancestor that does.
    pub fn new(directory: &Path, home: &Path) -> Self {
        let real = directory
            .ancestors()
            .find_map(|folder| folder.canonicalize().ok())
            .unwrap_or_default();

        let mut folders: Vec<_> = real.ancestors().map(FolderId::of).collect();
        folders.reverse();
        Self {
            home: home.to_owned(),
            folders,
        }
    }

    /// Returns how deep `scope` is, or `None` if it does not apply here.
    ///
    /// The global scope has depth 0, and `/` has depth 1.
    pub fn depth(&self, scope: &Scope) -> Option<usize> {
        if scope.is_global() {
            return Some(0);
        }

        let wanted = scope.folder_id(&self.home)?;
        let position = self
            .folders
            .iter()
            .rposition(|folder| *folder == Some(wanted))?;
        Some(position + 1)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::testing::guest;

    fn scope(text: &str) -> Scope {
        Scope::parse(&None, text).unwrap()
    }

    #[test]
    fn a_folder_of_this_machine_has_one_spelling() {
        for (text, spelling) in [
            ("", ""),
            ("~/", "~"),
            ("work", "~/work"),
            ("~/a//./b/", "~/a/b"),
            ("//srv/app/", "/srv/app"),
            ("/", "/"),
        ] {
            assert_eq!(scope(text).as_str(), spelling);
        }
        for text in [".", "./a", "..", "~/a/../b", "a\nb"] {
            assert_eq!(Scope::parse(&None, text), Err(Invalid::Scope));
        }
    }

    #[test]
    fn a_guests_scope_is_a_plain_path_below_its_home() {
        assert_eq!(
            Scope::parse(&guest(), "a.b/c_d").unwrap().below_home(),
            Some("a.b/c_d")
        );
        for text in ["/a", "~/a", "a/", "a//b", "a/./b", "../a", "a b", "$a"] {
            assert_eq!(Scope::parse(&guest(), text), Err(Invalid::GuestScope));
        }
    }

    #[test]
    fn a_scope_holds_whole_folder_names_only() {
        assert!(scope("").holds(&scope("a")));
        assert!(scope("a").holds(&scope("a")) && scope("a").holds(&scope("a/b")));
        assert!(!scope("a").holds(&scope("ab")) && !scope("a/b").holds(&scope("a")));
    }

    #[test]
    fn a_folder_becomes_a_scope_and_back() {
        let home = Path::new("/no-such/me");
        for (folder, text) in [
            ("/no-such/me", "~"),
            ("/no-such/me/a", "~/a"),
            ("/no-such/men", "/no-such/men"),
        ] {
            assert_eq!(Scope::of_folder(Path::new(folder), home), Ok(scope(text)));
            assert_eq!(scope(text).folder(home), Path::new(folder));
        }
    }

    #[test]
    fn a_link_is_in_the_scope_of_its_target_and_not_of_its_name() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path();
        fs::create_dir(home.join("work")).unwrap();
        fs::create_dir(home.join("other")).unwrap();
        symlink(home.join("other"), home.join("work/out")).unwrap();

        let here = ScopeLocation::new(&home.join("work/out/not-made-yet"), home);

        assert_eq!(here.depth(&scope("")), Some(0));
        assert_eq!(here.depth(&scope("work")), None);
        assert_eq!(here.depth(&scope("missing")), None);
        assert!(here.depth(&scope("other")) > here.depth(&scope("~")));
        assert!(scope("work/out").is_same_folder(&scope("other"), home));
        assert!(!scope("").is_same_folder(&scope("~"), home));
        assert!(!scope("gone").is_same_folder(&scope("missing"), home));
    }
}
