//! Chooses, reads and saves the files that `seal` and `unseal` work on.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use hushgate_inventory::files::{self, Content};
use hushgate_inventory::save::{Location, MissingFolders};
use hushgate_inventory::sealed::Sealed;
use hushgate_inventory::{Context, Injection, Inventory, finding, is_env_file, sources_below};
use hushgate_platform::log::debug;
use zeroize::Zeroizing;

use crate::console::wrong_call;

/// The mode of a file that only its owner can read and write.
const PRIVATE: u32 = 0o600;

/// A source, as it was when the command started.
pub struct ChosenFile {
    /// The full path, which may be that of a link.
    pub path: PathBuf,
    /// The path as messages show it.
    pub name: String,
    /// The content, in the file's own encoding.
    pub bytes: Zeroizing<Vec<u8>>,
}

impl ChosenFile {
    /// Reads the `named` files, or each env file of the project if none is named.
    pub fn read_all(context: &Context, named: &[PathBuf]) -> anyhow::Result<Vec<Self>> {
        let paths = if named.is_empty() {
            project_env_files(context)
        } else {
            named_sources(context, named)?
        };
        ensure!(!paths.is_empty(), "this project has no env file");
        Self::read_each(context, paths)
    }

    /// Does as [`Self::read_all`], and without names also reads the other files that are `sealed`.
    pub fn read_sealed(
        context: &Context,
        named: &[PathBuf],
        sealed: &[Sealed],
    ) -> anyhow::Result<Vec<Self>> {
        let mut paths = Vec::new();
        if named.is_empty() && !sealed.is_empty() {
            paths = other_sealed_files(context, sealed)?;
        }
        if paths.is_empty() {
            return Self::read_all(context, named);
        }
        paths.extend(project_env_files(context));
        Self::read_each(context, paths)
    }

    fn read_each(context: &Context, paths: Vec<PathBuf>) -> anyhow::Result<Vec<Self>> {
        let mut files = Vec::new();
        for path in paths {
            let name = context.shorten(&path);
            let bytes = read(&path, &name)?;
            files.push(Self { path, name, bytes });
        }
        Ok(files)
    }

    /// Returns the content, decoded.
    pub fn text(&self) -> Zeroizing<Vec<u8>> {
        files::decode_source(&self.bytes)
    }

    /// Saves `new` in the file, or fails if the file has changed since it was read.
    pub fn replace_with(&self, new: &[u8]) -> anyhow::Result<()> {
        let name = &self.name;
        ensure!(
            read(&self.path, name)? == self.bytes,
            "{name} changed meanwhile, and was left as it is"
        );
        self.save(new).with_context(|| name.clone())
    }

    fn save(&self, new: &[u8]) -> io::Result<()> {
        let location = Location::of(&self.path.canonicalize()?, MissingFolders::Fail)?;
        location.save(&self.bytes, new, PRIVATE)
    }
}

/// Returns the full paths of `named`, or fails if one cannot be a source.
fn named_sources(context: &Context, named: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for file in named {
        let path = context.resolve(&context.directory, file);
        if !finding::may_be_source(&path) && !is_listed(context, &path) {
            let name = context.shorten(&path);
            return Err(wrong_call(format!(
                "{name} is not named like an env file or another source; list it under `files`"
            )));
        }
        paths.push(path);
    }
    Ok(paths)
}

/// Tells whether the config or a variable makes the file at `path` a source.
fn is_listed(context: &Context, path: &Path) -> bool {
    let Ok(inventory) = Inventory::load(context.clone(), Injection::None) else {
        return false;
    };
    inventory
        .source_files()
        .iter()
        .any(|(source, _)| source == path)
}

/// Returns the sources below `root` that `inventory` has read, except for env files and links.
pub fn other_sources(inventory: &Inventory, root: &Path) -> BTreeSet<PathBuf> {
    let mut paths = BTreeSet::new();
    for (path, _) in inventory.source_files() {
        if path.starts_with(root) && !is_env_file(&path) && !path.is_symlink() {
            paths.insert(path);
        }
    }
    paths
}

/// Returns the project's files that are no env files, and that have entries among `sealed`.
fn other_sealed_files(context: &Context, sealed: &[Sealed]) -> anyhow::Result<Vec<PathBuf>> {
    let root = context.project_root();
    let inventory = Inventory::load(context.clone(), Injection::None)?;
    let mut paths = other_sources(&inventory, &root);
    // The search finds the files of a project that has moved, and the entries any that it skips.
    paths.extend(sources_below(&root, usize::MAX));
    paths.extend(sealed.iter().map(|entry| entry.path(context)));

    paths.retain(|path| {
        let is_own = path.starts_with(&root) && path.is_file() && !path.is_symlink();
        is_own && !is_env_file(path) && sealed.iter().any(|entry| entry.is_for(context, path))
    });
    Ok(Vec::from_iter(paths))
}

/// Returns the project's env files at any depth, except for links.
fn project_env_files(context: &Context) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for path in sources_below(&context.project_root(), usize::MAX) {
        if !is_env_file(&path) || !path.is_file() {
            continue;
        }
        // A link's file may serve other projects too, where it would have no values.
        if path.is_symlink() {
            debug!("left out an env file that is a link", path = path);
            continue;
        }
        paths.push(path);
    }
    paths
}

fn read(path: &Path, name: &str) -> anyhow::Result<Zeroizing<Vec<u8>>> {
    match files::read(path)? {
        Content::Bytes(bytes) => Ok(bytes),
        Content::Pipe | Content::Absent => bail!("{name}: no such file"),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::console::is_wrong_call;
    use crate::scratch::Scratch;

    #[test]
    fn a_link_is_chosen_only_by_name() {
        let scratch = Scratch::new();
        let context = scratch.context();
        scratch.write("project/api/.env", "A=own\n");
        scratch.write("shared", "A=shared\n");
        symlink("../shared", context.directory.join(".env")).unwrap();

        let found = ChosenFile::read_all(&context, &[]).unwrap();
        let named = ChosenFile::read_all(&context, &[".env".into()]).unwrap();

        assert_eq!(found.len(), 1);
        assert_eq!(*found[0].bytes, b"A=own\n");
        assert_eq!(*named[0].bytes, b"A=shared\n");
    }

    #[test]
    fn a_file_of_another_kind_is_refused() {
        let scratch = Scratch::new();
        scratch.write("project/notes.txt", "A=b\n");

        let read = ChosenFile::read_all(&scratch.context(), &["notes.txt".into()]);

        assert!(is_wrong_call(&read.err().unwrap()));
    }

    #[test]
    fn a_file_that_changed_meanwhile_is_left_as_it_is() {
        let scratch = Scratch::new();
        scratch.write("project/.env", "A=1\n");
        let files = ChosenFile::read_all(&scratch.context(), &[]).unwrap();

        files[0].replace_with(b"A=2\n").unwrap();
        let error = files[0].replace_with(b"A=3\n").unwrap_err();

        assert!(error.to_string().contains("changed meanwhile"));
        assert_eq!(scratch.read("project/.env"), "A=2\n");
    }
}
