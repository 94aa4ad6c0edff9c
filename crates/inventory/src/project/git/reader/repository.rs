//! Finds the repository that a folder is in, as git does.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_core::path::without_parents;
use hushgate_platform::log::debug;

use super::super::Folders;
use super::sight::{PlainFile, Sight};
use super::watch::Watch;

/// The length of the longest file that names a folder.
const LONGEST_POINTER: u64 = 8 << 10;

/// The repository around one folder.
pub(super) struct Repository {
    pub folders: Folders,
    /// The folder's path within the working tree.
    pub prefix: PathBuf,
}

impl Repository {
    /// Finds the nearest repository around `folder`, and returns it if the agent sees it.
    pub fn around(folder: &Path, sight: &dyn Sight, watch: &mut Watch) -> Option<Self> {
        watch.add(folder);
        let real = folder.canonicalize().ok()?;
        for top in real.ancestors() {
            let marker = top.join(".git");
            watch.add(&marker);
            let is_pointer = marker.is_file();
            let own = if is_pointer {
                Some(named_folder(&marker, b"gitdir: ", sight, watch)?)
            } else {
                marker.canonicalize().ok()
            };
            let Some(own) = own else {
                continue;
            };

            let folders = shown_folders(own, sight, watch)?;
            if is_repository(&folders) {
                let prefix = real.strip_prefix(top).ok()?.to_owned();
                return Some(Self { folders, prefix });
            }
            // Git passes by a folder that is no repository, but not by a file that names one.
            if is_pointer {
                return None;
            }
        }
        None
    }
}

/// Adds the common folder to a working tree's `own` one, if the agent sees both.
fn shown_folders(own: PathBuf, sight: &dyn Sight, watch: &mut Watch) -> Option<Folders> {
    let pointer = own.join("commondir");
    let is_own_shown = sight.shows_folder(&own);
    let common = if is_own_shown && pointer.symlink_metadata().is_ok() {
        named_folder(&pointer, b"", sight, watch)?
    } else {
        own.clone()
    };
    if !is_own_shown || !sight.shows_folder(&common) {
        debug!("ignored a repository that is not shown", path = common);
        return None;
    }
    Some(Folders { own, common })
}

fn is_repository(folders: &Folders) -> bool {
    folders.own.join("HEAD").symlink_metadata().is_ok()
        && folders.common.join("objects").is_dir()
        && folders.common.join("refs").is_dir()
}

/// Returns the real path of the folder that the file at `pointer` names after its `label`.
fn named_folder(
    pointer: &Path,
    label: &[u8],
    sight: &dyn Sight,
    watch: &mut Watch,
) -> Option<PathBuf> {
    let file = PlainFile::open(pointer, sight).filter(|file| file.length() <= LONGEST_POINTER)?;
    let line = file.read_at(0, file.length() as usize)?;
    let name = OsStr::from_bytes(line.strip_prefix(label)?.trim_ascii_end());
    // A detour through `..` would tell the agent whether a folder outside the sandbox exists.
    let folder = without_parents(&pointer.parent()?.join(name));
    watch.add(&folder);
    folder.canonicalize().ok()
}
