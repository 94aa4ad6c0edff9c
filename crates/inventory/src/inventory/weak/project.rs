//! The names of a project's files, folders and packages.
//!
//! They come from the folders themselves and not from git's index, whose content anyone in the project can forge.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hushgate_formats::Format;

use super::names::NameList;
use crate::files::{self, Content};
use crate::search;

/// A hook waits for the search. A value that only a name beyond these would make weak stays masked everywhere.
const MOST_ENTRIES: usize = 20_000;
const MOST_MANIFESTS: usize = 50;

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
pub struct Project {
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

    pub(super) fn names(&self) -> &NameList {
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
        let Ok(entries) = folder.read_dir() else {
            continue;
        };
        for entry in entries.flatten().take(room) {
            room -= 1;
            let name = entry.file_name();
            names.add(name.as_encoded_bytes());
            let Ok(kind) = entry.file_type() else {
                continue;
            };
            if kind.is_dir() && !search::is_other_peoples(&name) && name != ".cache" {
                folders.push_back(entry.path());
            } else if kind.is_file() && MANIFESTS.iter().any(|manifest| name == *manifest) {
                manifests.push(entry.path());
            }
        }
    }
    for manifest in manifests.iter().take(MOST_MANIFESTS) {
        add_package_names(&mut names, manifest);
    }
    names
}

fn add_package_names(names: &mut NameList, manifest: &Path) {
    let Ok(Content::Bytes(bytes)) = files::read(manifest) else {
        return;
    };
    let text = files::decode_source(&bytes);
    if manifest.ends_with("go.mod") {
        let mut lines = text.split(|&byte| byte == b'\n');
        names.add(
            lines
                .find_map(|line| line.strip_prefix(b"module "))
                .unwrap_or_default(),
        );
        return;
    }
    for field in Format::Fields.fields(manifest, &text) {
        if field.name.ends_with(".name") {
            names.add(field.value.expose());
        }
    }
}
