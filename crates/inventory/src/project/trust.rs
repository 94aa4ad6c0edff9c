//! What a person has accepted of a project: its configs, and its links that lead out of it.
//!
//! Security property: a config that has changed or moved is not trusted, and neither is a link
//! that has moved or leads elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::ConfigFile;
use crate::{Context, Error, files, is_env_file, sources_below};

const VERSION: u32 = 1;
/// How many of a project's folders are searched for links.
const MOST_FOLDERS: usize = 5_000;

#[derive(Default, Deserialize, Serialize)]
struct Record {
    /// The SHA-256 of each config, by its real path.
    configs: BTreeMap<String, String>,
    /// Where each link leads, by its real path. An older release ignores them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    links: BTreeMap<String, String>,
}

/// An env file or a `.git` that leads out of its project.
#[doc(hidden)]
pub struct Link {
    pub path: PathBuf,
    /// Canonical. For a `.git`, it is the folder that this names.
    pub target: PathBuf,
}

pub fn is_trusted(context: &Context, file: &ConfigFile) -> Result<bool, Error> {
    let record = read(context)?;
    Ok(record.configs.get(&place(&file.path)?) == Some(&files::digest(&file.bytes)))
}

pub fn trust(context: &Context, file: &ConfigFile) -> Result<(), Error> {
    let place = place(&file.path)?;
    update(context, &file.path, |record| {
        record.configs.insert(place, files::digest(&file.bytes));
    })
}

/// Tells whether a person has accepted that `link` leads to the canonical `target`.
///
/// For a `.git`, the target is the folder that it names. A record that cannot be read trusts
/// nothing.
#[doc(hidden)]
pub fn is_link_trusted(context: &Context, link: &Path, target: &Path) -> bool {
    let (Ok(record), Ok(place)) = (read(context), place(link)) else {
        return false;
    };
    record
        .links
        .get(&place)
        .is_some_and(|pinned| Path::new(pinned) == target)
}

/// Pins a link to its present target.
#[doc(hidden)]
pub fn trust_link(context: &Context, link: &Link) -> Result<(), Error> {
    let place = place(&link.path)?;
    update(context, &link.path, |record| {
        record
            .links
            .insert(place, link.target.to_string_lossy().into_owned());
    })
}

/// Lists the project's links that lead out of it, trusted or not.
#[doc(hidden)]
pub fn outward_links(context: &Context) -> Vec<Link> {
    let folders = context.project_folders(&context.directory);
    let root = context.project_root();
    let real_root = root.canonicalize().unwrap_or_else(|_| root.clone());

    let mut sources = BTreeSet::from_iter(sources_below(&root, MOST_FOLDERS));
    let mut links = Vec::new();
    for folder in &folders {
        sources.extend(sources_below(folder, 1));
        links.extend(one_way_git_link(folder));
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
    let target = if path.is_dir() {
        path.canonicalize().ok()?
    } else {
        let text = files::read_text(&path).ok()??;
        folder
            .join(text.strip_prefix("gitdir:")?.trim())
            .canonicalize()
            .ok()?
    };
    let way_back = files::read_text(&target.join("gitdir")).ok().flatten();
    let way_back = way_back.and_then(|text| place(&target.join(text.trim())).ok());
    (way_back != Some(place(&path).ok()?)).then_some(Link { path, target })
}

pub(crate) fn record_path(context: &Context) -> Option<PathBuf> {
    Some(context.data_folder()?.join("trusted.json"))
}

fn read(context: &Context) -> Result<Record, Error> {
    let Some(path) = record_path(context) else {
        return Ok(Record::default());
    };
    Ok(files::read_record(&path, VERSION)?.unwrap_or_default())
}

/// Changes the record, on behalf of the file `subject`.
fn update(
    context: &Context,
    subject: &Path,
    change: impl FnOnce(&mut Record),
) -> Result<(), Error> {
    let reason = "cannot be trusted, because HOME is not set".to_owned();
    let path = record_path(context).ok_or(Error::Unusable {
        path: subject.to_owned(),
        reason,
    })?;
    let _lock = files::lock_folder_of(&path)?;
    let mut record = read(context)?;
    change(&mut record);
    files::write_atomic(&path, &files::record_bytes(&path, VERSION, &record)?, 0o600)
}

/// The folder is resolved, not the file: a link to a trusted config must not carry its trust into another project.
fn place(path: &Path) -> Result<String, Error> {
    let folder = path
        .with_file_name(".")
        .canonicalize()
        .map_err(Error::io(path))?;
    Ok(folder
        .join(path.file_name().unwrap_or_default())
        .to_string_lossy()
        .into_owned())
}
