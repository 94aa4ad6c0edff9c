//! Records what a person has accepted of a project: its configs, its links that lead out of it, and
//! its references to secret managers.
//!
//! Security property: a config or a reference that has changed or moved is not trusted, and neither
//! is a link that has moved or leads elsewhere.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use hushgate_formats::holds;
use hushgate_platform::log::{Cause, debug};
use serde::{Deserialize, Serialize};

use crate::config::ConfigFile;
use crate::{Context, Error, files, is_env_file, sources_below};

/// The version of `trusted.json`.
const VERSION: u32 = 1;

/// How many of a project's folders are searched for links.
const MOST_FOLDERS: usize = 5_000;

/// The content of `trusted.json`. Each file is entered under its [`identity`].
#[derive(Default, Deserialize, Serialize)]
struct Trusted {
    /// The SHA-256 of each config.
    configs: BTreeMap<String, String>,
    /// Where each link leads. An older release ignores them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    links: BTreeMap<String, String>,
    /// The references of each env file. An older release ignores them, or drops them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    references: BTreeMap<String, FilePins>,
}

/// The pins of one env file, by key.
#[doc(hidden)]
pub type FilePins = BTreeMap<String, BTreeSet<Pin>>;

/// A reference to a secret manager, as a person has seen it.
#[doc(hidden)]
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Pin {
    /// The SHA-256 of its text in the file.
    written: String,
    /// The SHA-256 of all that the text stood for.
    meaning: String,
    /// Whether the text has a `${NAME}` or a `$NAME`.
    has_variants: bool,
}

impl Pin {
    pub(crate) fn new(written: &[u8], meaning: &[&[u8]]) -> Self {
        let parts: Vec<String> = meaning.iter().map(|part| files::digest(part)).collect();
        Self {
            written: files::digest(written),
            meaning: files::digest(parts.concat().as_bytes()),
            has_variants: holds(written, b"$"),
        }
    }

    /// Tells whether `other` is the same text, with other values for its variables.
    fn has_variants_like(&self, other: &Self) -> bool {
        self.has_variants && self.written == other.written
    }
}

/// The references that a person has accepted.
pub(crate) struct PinnedReferences {
    by_file: BTreeMap<String, FilePins>,
    /// The identity of each file that has been asked for.
    identities: HashMap<PathBuf, Option<String>>,
}

impl PinnedReferences {
    /// Reads them. A record that cannot be read trusts nothing.
    pub fn read(context: &Context) -> Self {
        let trusted = read(context).unwrap_or_else(|error| {
            debug!(
                "cannot tell which references are trusted",
                cause = Cause(&error)
            );
            Trusted::default()
        });
        Self {
            by_file: trusted.references,
            identities: HashMap::new(),
        }
    }

    /// Tells whether `pin` was accepted for `key` in the file at `path`.
    pub fn has(&mut self, path: &Path, key: &str, pin: &Pin) -> bool {
        let file = self.identities.entry(path.to_owned());
        let file = file.or_insert_with(|| identity(path).ok());
        let pins = file
            .as_ref()
            .and_then(|file| self.by_file.get(file)?.get(key));
        pins.is_some_and(|pins| pins.contains(pin))
    }
}

/// An env file or a `.git` that leads out of its project.
pub struct Link {
    pub path: PathBuf,
    /// The canonical path that it leads to. For a `.git`, that is the folder which it names.
    pub target: PathBuf,
}

/// Tells whether a person has trusted exactly these bytes at this path.
pub fn is_trusted(context: &Context, file: &ConfigFile) -> Result<bool, Error> {
    let trusted = read(context)?;
    let pinned = trusted.configs.get(&identity(&file.path)?);
    Ok(pinned == Some(&files::digest(&file.bytes)))
}

/// Pins a config to the bytes that it had when it was read.
pub fn trust(context: &Context, file: &ConfigFile) -> Result<(), Error> {
    let identity = identity(&file.path)?;
    update(context, &file.path, |trusted| {
        trusted.configs.insert(identity, files::digest(&file.bytes));
    })
}

/// Tells whether a person has accepted that `link` leads to the canonical `target`.
///
/// For a `.git`, the target is the folder that it names. A record that cannot be read trusts
/// nothing.
pub fn is_link_trusted(context: &Context, link: &Path, target: &Path) -> bool {
    let is_trusted = match pinned_target(context, link) {
        Ok(pinned) => pinned.is_some_and(|pinned| Path::new(&pinned) == target),
        Err(error) => {
            debug!(
                "cannot tell whether a link is trusted",
                cause = Cause(&error)
            );
            false
        }
    };
    debug!(
        "a link leads out of the project",
        link = link,
        target = target,
        trusted = is_trusted
    );
    is_trusted
}

/// Pins a link to its present target.
pub fn trust_link(context: &Context, link: &Link) -> Result<(), Error> {
    let identity = identity(&link.path)?;
    let target = link.target.to_string_lossy().into_owned();
    update(context, &link.path, |trusted| {
        trusted.links.insert(identity, target);
    })
}

/// Makes `pins` the trusted references of the env file at `path`.
///
/// A text with variables keeps its earlier pins too, so that `op://${STAGE}/…` can be
/// trusted for several stages.
#[doc(hidden)]
pub fn trust_references(context: &Context, path: &Path, pins: &FilePins) -> Result<(), Error> {
    let identity = identity(path)?;
    update(context, path, |trusted| {
        let mut earlier = trusted.references.remove(&identity).unwrap_or_default();
        let mut pins = pins.clone();
        for (key, present) in &mut pins {
            let mut kept = earlier.remove(key).unwrap_or_default();
            kept.retain(|old| present.iter().any(|new| new.has_variants_like(old)));
            present.extend(kept);
        }
        trusted.references.insert(identity, pins);
    })
}

/// Lists the project's links that lead out of it, trusted or not.
pub fn outward_links(context: &Context) -> Vec<Link> {
    let root = context.project_root();
    let real_root = root.canonicalize().unwrap_or_else(|_| root.clone());

    let mut links = Vec::new();
    let mut sources = BTreeSet::from_iter(sources_below(&root, MOST_FOLDERS));
    for folder in context.project_folders(&context.directory) {
        // The search above may have stopped before it came to this folder.
        sources.extend(sources_below(&folder, 1));
        if let Some(link) = one_way_git_link(&folder) {
            links.push(link);
        }
    }
    for path in sources {
        if is_env_file(&path)
            && let Ok(target) = path.canonicalize()
            && !target.is_dir()
        {
            links.push(Link { path, target });
        }
    }

    links.retain(|link| !link.target.starts_with(&real_root));
    links
}

/// Returns where the `.git` of `folder` leads, unless that links back, as a worktree's does.
fn one_way_git_link(folder: &Path) -> Option<Link> {
    let path = folder.join(".git");
    let named = if path.is_dir() {
        path.clone()
    } else {
        let text = files::read_text(&path).ok()??;
        folder.join(text.strip_prefix("gitdir:")?.trim())
    };
    let target = named.canonicalize().ok()?;

    if way_back(&target) == Some(identity(&path).ok()?) {
        return None;
    }
    Some(Link { path, target })
}

/// Returns the identity of the `.git` that a worktree's `git_folder` names as its own.
fn way_back(git_folder: &Path) -> Option<String> {
    let text = files::read_text(&git_folder.join("gitdir")).ok()??;
    identity(&git_folder.join(text.trim())).ok()
}

/// Returns where the record of what is trusted is.
pub(crate) fn record_path(context: &Context) -> Option<PathBuf> {
    Some(context.data_folder()?.join("trusted.json"))
}

/// Returns the target that `link` had when a person accepted it, if one did.
fn pinned_target(context: &Context, link: &Path) -> Result<Option<String>, Error> {
    let mut trusted = read(context)?;
    Ok(trusted.links.remove(&identity(link)?))
}

/// Reads the record, which is empty if there is no such file.
fn read(context: &Context) -> Result<Trusted, Error> {
    let Some(path) = record_path(context) else {
        return Ok(Trusted::default());
    };
    Ok(files::read_record(&path, VERSION)?.unwrap_or_default())
}

/// Changes the record, on behalf of the file `subject`.
fn update(
    context: &Context,
    subject: &Path,
    change: impl FnOnce(&mut Trusted),
) -> Result<(), Error> {
    let Some(path) = record_path(context) else {
        return Err(Error::unusable(
            subject,
            "cannot be trusted, because HOME is not set",
        ));
    };

    let _lock = files::lock_folder_of(&path)?;
    let mut trusted = read(context)?;
    change(&mut trusted);
    let bytes = files::record_bytes(&path, VERSION, &trusted)?;
    files::write_atomic(&path, &bytes, files::PRIVATE)
}

/// Returns the path under which a file is trusted.
///
/// The folder is resolved and the file is not, because a link to a trusted config must not carry
/// its trust into another project.
fn identity(path: &Path) -> Result<String, Error> {
    let folder = path
        .with_file_name(".")
        .canonicalize()
        .map_err(Error::io(path))?;
    let name = path.file_name().unwrap_or_default();
    Ok(folder.join(name).to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::testing::Scratch;

    fn config_in(scratch: &Scratch, folder: &str) -> ConfigFile {
        ConfigFile::of_project(&[scratch.path(folder)])
            .unwrap()
            .unwrap()
    }

    #[test]
    fn a_config_that_is_changed_or_linked_from_elsewhere_is_not_trusted() {
        let scratch = Scratch::new();
        let context = &scratch.context;
        let path = scratch.write("hushgate.toml", "# one\n");
        trust(context, &config_in(&scratch, ".")).unwrap();
        assert!(is_trusted(context, &config_in(&scratch, ".")).unwrap());

        fs::create_dir(scratch.path("~/other")).unwrap();
        symlink(path, scratch.path("~/other/hushgate.toml")).unwrap();
        assert!(!is_trusted(context, &config_in(&scratch, "~/other")).unwrap());

        scratch.write("hushgate.toml", "# two\n");
        assert!(!is_trusted(context, &config_in(&scratch, ".")).unwrap());
    }

    #[test]
    fn a_link_is_trusted_for_one_target_and_only_while_the_record_is_whole() {
        let scratch = Scratch::new();
        let context = &scratch.context;
        let target = scratch.write("~/elsewhere", "");
        let path = scratch.path(".env");
        symlink(&target, &path).unwrap();
        symlink(scratch.write("inside", ""), scratch.path(".env.local")).unwrap();

        let links = outward_links(context);
        assert_eq!(links.len(), 1);
        assert!(!is_link_trusted(context, &path, &target));

        trust_link(context, &links[0]).unwrap();
        assert!(is_link_trusted(context, &path, &target));
        assert!(!is_link_trusted(context, &path, &scratch.path("~/another")));

        fs::write(record_path(context).unwrap(), "{").unwrap();
        assert!(!is_link_trusted(context, &path, &target));
        assert!(trust_link(context, &links[0]).is_err());
    }

    #[test]
    fn a_git_file_is_a_link_unless_its_repository_names_it_too() {
        let scratch = Scratch::new();
        let tree = scratch.path("~/tree");
        scratch.write("~/tree/.git", "gitdir: ../project/.git/worktrees/tree\n");

        scratch.write(".git/worktrees/tree/gitdir", "/another/.git\n");
        assert!(one_way_git_link(&tree).is_some());

        scratch.write(
            ".git/worktrees/tree/gitdir",
            &format!("{}/.git\n", tree.display()),
        );
        assert!(one_way_git_link(&tree).is_none());
    }
}
