//! Chooses, reads and saves the env files that `seal` and `unseal` work on.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use hushgate_inventory::files::{self, Content};
use hushgate_inventory::save::{Location, MissingFolders};
use hushgate_inventory::{Context, is_env_file, sources_below};
use hushgate_platform::log::debug;
use zeroize::Zeroizing;

use crate::console::wrong_call;

/// The mode of a file that only its owner can read and write.
const PRIVATE: u32 = 0o600;

/// An env file, as it was when the command started.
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
            named_env_files(context, named)?
        };
        ensure!(!paths.is_empty(), "this project has no env file");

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

/// Returns the full paths of `named`, or fails if one is not named like an env file.
fn named_env_files(context: &Context, named: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for file in named {
        let path = context.resolve(&context.directory, file);
        if !is_env_file(&path) {
            let name = context.shorten(&path);
            return Err(wrong_call(format!("{name} is not named like an env file")));
        }
        paths.push(path);
    }
    Ok(paths)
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
