//! Lists the files that `rg --hidden --follow` would search, and in a doubt more.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_inventory::files;
use hushgate_platform::debug;
use hushgate_platform::programs::git_in;

use super::TooMuch;
use super::glob::Glob;

/// The most entries of folders that one search is checked in.
const MOST_ENTRIES: usize = 100_000;

/// The ignore files that ripgrep ranks above git's.
const OWN_IGNORE_FILES: [&str; 3] = [".ignore", ".rgignore", ".cursorignore"];

/// The arguments with which git lists what it ignores, with a zero byte after each name.
const LIST_IGNORED: [&str; 6] = [
    "ls-files",
    "-z",
    "--others",
    "--ignored",
    "--exclude-standard",
    "--directory",
];

/// What ripgrep does with a file that is not text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    /// It skips one that it finds in a folder.
    Skipped,
    /// It searches one that it is told of by name.
    Searched,
}

/// A file that a search covers.
pub struct CoveredFile {
    pub path: PathBuf,
    pub binary: Binary,
}

/// The files that have been found so far.
pub struct Walk {
    glob: Glob,
    /// The real paths of the folders that have been entered, so that a loop of links ends.
    entered: BTreeSet<PathBuf>,
    /// How many entries those have had.
    entries: usize,
    files: Vec<CoveredFile>,
}

impl Walk {
    /// Starts a walk for a search that is limited to `glob`.
    pub fn new(glob: Glob) -> Self {
        Self {
            glob,
            entered: BTreeSet::new(),
            entries: 0,
            files: Vec::new(),
        }
    }

    /// Adds `target` if it is a file, or the files below it if it is a folder.
    pub fn add(&mut self, target: PathBuf) -> Result<(), TooMuch> {
        if target.is_dir() {
            return self.add_tree(&target);
        }
        if target.is_file() {
            self.files.push(CoveredFile {
                path: target,
                binary: Binary::Searched,
            });
        }
        Ok(())
    }

    /// Ends the walk.
    pub fn into_files(self) -> Vec<CoveredFile> {
        self.files
    }

    fn add_tree(&mut self, root: &Path) -> Result<(), TooMuch> {
        let ignored = ignored_below(root);
        let mut pending = vec![root.to_owned()];
        while let Some(folder) = pending.pop() {
            if !self.enter(&folder) || folder.ends_with(".git/objects") {
                continue;
            }

            let trusts_git = !may_overrule_git(root, &folder);
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                self.entries += 1;
                let path = entry.path();
                // A glob beats the ignore files.
                let is_named = self.glob.may_name(&entry.file_name());
                if trusts_git && ignored.contains(&path) && !is_named {
                    continue;
                }

                if path.is_dir() {
                    pending.push(path);
                } else if path.is_file() && (is_named || self.glob.is_absent()) {
                    self.files.push(CoveredFile {
                        path,
                        binary: Binary::Skipped,
                    });
                }
            }

            if self.entries > MOST_ENTRIES {
                return Err(TooMuch);
            }
        }
        Ok(())
    }

    /// Records `folder` as entered. Returns false if it was already, or is gone.
    fn enter(&mut self, folder: &Path) -> bool {
        folder
            .canonicalize()
            .is_ok_and(|real| self.entered.insert(real))
    }
}

/// Returns whether an ignore file from `root` down to `folder` may bring back what git ignores.
fn may_overrule_git(root: &Path, folder: &Path) -> bool {
    for above in folder
        .ancestors()
        .take_while(|above| above.starts_with(root))
    {
        for name in OWN_IGNORE_FILES {
            if let Ok(Some(patterns)) = files::read_text(&above.join(name))
                && patterns.contains('!')
            {
                return true;
            }
        }
    }
    false
}

/// Asks git what it ignores below `root`. Without an answer, nothing counts as ignored.
fn ignored_below(root: &Path) -> BTreeSet<PathBuf> {
    let listing = ask_git(root).unwrap_or_default();
    let listed: Vec<PathBuf> = listing
        .split(|&byte| byte == 0)
        .filter(|name| !name.is_empty())
        .map(|name| root.join(OsStr::from_bytes(name)))
        .collect();

    // git also lists a folder that is not ignored itself, if all that is in it is.
    let mut ignored: BTreeSet<PathBuf> = listed.iter().cloned().collect();
    for path in &listed {
        for above in path.ancestors().skip(1) {
            ignored.remove(above);
        }
    }
    ignored
}

fn ask_git(root: &Path) -> Option<Vec<u8>> {
    match git_in(root)?.args(LIST_IGNORED).output() {
        Ok(output) if output.status.success() => return Some(output.stdout),
        Ok(output) => debug!(
            "git did not list what it ignores",
            code = output.status.code()
        ),
        Err(error) => debug!("could not run git", cause = &error),
    }
    None
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::testing::Project;

    #[test]
    fn links_are_followed_and_a_loop_of_them_ends() {
        let project = Project::new();
        let root = project.context.directory.join("src");
        project.write("src/.hidden", "");
        project.write("outside/linked", "");
        symlink("../outside", root.join("link")).unwrap();
        symlink("../src", root.join("loop")).unwrap();
        let mut walk = Walk::new(Glob::new(""));

        walk.add(root.clone()).unwrap();

        let mut found: Vec<PathBuf> = walk
            .into_files()
            .into_iter()
            .map(|file| file.path)
            .collect();
        found.sort();
        assert_eq!(found, [root.join(".hidden"), root.join("link/linked")]);
    }

    #[test]
    fn only_an_exception_in_or_above_a_folder_may_overrule_git() {
        let project = Project::new();
        let root = &project.context.directory;
        project.write("a/.rgignore", "!.env\n");
        project.write("b/.ignore", "build\n");

        assert!(may_overrule_git(root, &root.join("a/deeper")));
        assert!(!may_overrule_git(root, &root.join("b")));
        assert!(!may_overrule_git(root, root));
    }
}
