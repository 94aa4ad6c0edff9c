//! Finds the files and folders that git's settings make it read or run.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_core::path::without_parents;
use hushgate_platform::programs::git_in;

use super::run::{output_of, rev_parse_path};
use crate::Context;

/// Matches the names of the settings that name a folder of hooks or another config.
const PATH_SETTINGS: &str = r"^(core\.hookspath|include(if\..*)?\.path)$";

/// The variables that tell git where the user's and the system's configs are.
const CONFIG_VARIABLES: [&str; 4] = [
    "HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
];

/// Returns the hooks' folders and the included configs that git's settings name, at any level.
pub fn configured_paths(context: &Context, folder: &Path) -> Vec<PathBuf> {
    let Some(listing) = list_settings(context, folder) else {
        return Vec::new();
    };
    let top = rev_parse_path(folder, "--show-toplevel").unwrap_or_else(|| folder.to_owned());
    paths_in(&listing, &top)
}

/// Asks git for the settings, each as `file:ORIGIN`, NUL, its name, a line break, its value, NUL.
fn list_settings(context: &Context, folder: &Path) -> Option<Vec<u8>> {
    let mut git = git_in(folder)?;
    for name in CONFIG_VARIABLES {
        if let Some(value) = context.variable(name) {
            git.env(name, value);
        }
    }
    git.args(["config", "-z", "--show-origin", "--type=path"])
        .args(["--get-regexp", PATH_SETTINGS]);
    output_of(&mut git, b"")
}

/// Returns the absolute paths in a `listing` of the settings for the working tree at `top`.
fn paths_in(listing: &[u8], top: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    let mut fields = listing.split(|&byte| byte == 0);
    while let Some(origin) = fields.next()
        && let Some(setting) = fields.next()
    {
        let mut lines = setting.splitn(2, |&byte| byte == b'\n');
        let name = lines.next().unwrap_or_default();
        let value = lines.next().unwrap_or_default();
        if value.is_empty() {
            continue;
        }

        // Hooks are found from the working tree, and an include from the file that names it.
        let base = if name == b"core.hookspath" {
            top.to_owned()
        } else {
            let file = origin.strip_prefix(b"file:").unwrap_or_default();
            top.join(OsStr::from_bytes(file)).with_file_name("")
        };
        paths.push(without_parents(&base.join(OsStr::from_bytes(value))));
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hooks_are_found_from_the_working_tree_and_includes_from_their_config() {
        let listing = b"file:.git/config\0core.hookspath\n.husky\0\
            file:.git/config\0include.path\n../shared\0\
            file:/home/a/.gitconfig\0includeif.gitdir:/p.path\nwork\0\
            file:.git/config\0include.path\n\0";

        let paths = paths_in(listing, Path::new("/p"));

        assert_eq!(
            paths,
            ["/p/.husky", "/p/shared", "/home/a/work"].map(PathBuf::from)
        );
    }
}
