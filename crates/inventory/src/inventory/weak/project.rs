//! Reads the names of a project's files, folders and packages.
//!
//! They come from the folders themselves and not from git's index, whose content anyone in the
//! project can forge.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hushgate_formats::Format;
use hushgate_platform::log::debug;

use super::names::NameList;
use crate::files::{self, Content};
use crate::search;

/// The limit on the names that are read, since a hook waits for the search.
///
/// A value that only a name beyond these would make weak stays masked everywhere.
const MOST_ENTRIES: usize = 20_000;

/// The limit on the manifests that are read, for the same reason.
const MOST_MANIFESTS: usize = 50;

/// The files that name a package.
const MANIFESTS: [&str; 7] = [
    "package.json",
    "composer.json",
    "deno.json",
    "Cargo.toml",
    "pyproject.toml",
    "pubspec.yaml",
    "go.mod",
];

/// A project whose names are read once, when they are first needed.
pub(super) struct Project {
    root: PathBuf,
    names: OnceLock<NameList>,
}

impl Project {
    pub fn new(root: PathBuf) -> Self {
        Self {
            root,
            names: OnceLock::new(),
        }
    }

    /// Returns the project's names, and reads them if this is the first call.
    pub fn names(&self) -> &NameList {
        self.names.get_or_init(|| read_names(&self.root))
    }

    #[cfg(test)]
    pub fn was_read(&self) -> bool {
        self.names.get().is_some()
    }
}

/// Lists the names nearest to `root`. It follows no link.
fn read_names(root: &Path) -> NameList {
    let mut names = NameList::default();
    let mut manifests = Vec::new();
    let mut folders = VecDeque::from([root.to_owned()]);
    let mut room = MOST_ENTRIES;

    while room > 0
        && let Some(folder) = folders.pop_front()
    {
        for entry in files::entries(&folder).take(room) {
            room -= 1;
            let name = entry.file_name();
            names.add(name.as_encoded_bytes());

            let Ok(kind) = entry.file_type() else {
                continue;
            };
            if kind.is_dir() && search::is_projects_own(&name) {
                folders.push_back(entry.path());
            } else if kind.is_file() && MANIFESTS.iter().any(|manifest| name == *manifest) {
                manifests.push(entry.path());
            }
        }
    }
    debug!(
        "read the project's names, to tell whether a password is one",
        root = root,
        reached_limit = room == 0,
    );

    for manifest in manifests.iter().take(MOST_MANIFESTS) {
        add_package_names(&mut names, manifest);
    }
    names
}

/// Adds the names that `manifest` gives to packages. One that cannot be read gives none.
fn add_package_names(names: &mut NameList, manifest: &Path) {
    let Ok(Content::Bytes(bytes)) = files::read(manifest) else {
        debug!("cannot read a manifest", path = manifest);
        return;
    };
    let text = files::decode_source(&bytes);

    if manifest.ends_with("go.mod") {
        let mut lines = text.split(|&byte| byte == b'\n');
        if let Some(module) = lines.find_map(|line| line.strip_prefix(b"module ")) {
            names.add(module);
        }
        return;
    }
    for field in Format::Fields.fields(manifest, &text) {
        if field.name.ends_with(".name") {
            names.add(field.value.expose());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    #[test]
    fn files_and_packages_are_names_unless_they_are_other_peoples() {
        let scratch = Scratch::new();
        scratch.write("src/Redfinch.rs", "");
        scratch.write("api/go.mod", "module example.test/bluewren\n");
        scratch.write(
            "Cargo.toml",
            "[package]\nname = \"greytit\"\nlicense = \"wagtail\"\n",
        );
        scratch.write("node_modules/sandpiper/index.js", "");

        let names = read_names(&scratch.context.directory);

        assert!(names.has(b"redfinch") && names.has(b"bluewren") && names.has(b"greytit"));
        assert!(!names.has(b"wagtail") && !names.has(b"sandpiper"));
    }
}
