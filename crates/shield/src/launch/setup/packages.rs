//! Keeps the package managers' caches and stores at the paths that they have outside.
//!
//! pnpm records its store in `node_modules`, and refuses to work with another. It chooses one to
//! which it can make hard links from the project, and in the sandbox there is none.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hushgate_formats::{Format, Language};
use hushgate_inventory::{Context, files};
use hushgate_platform::debug;
use rustix::fs::Access;

use super::Search;
use super::limits::Kind;

/// The variables that move caches, each with the cache below it and how a name in that starts.
///
/// A variable must not bring in just any folder, because direnv may have it from the project.
const MOVED_CACHES: [(&str, &str, &str); 10] = [
    ("XDG_CACHE_HOME", "pip", "http-v"),
    ("XDG_CACHE_HOME", "uv", "archive-v"),
    ("XDG_CACHE_HOME", "yarn/v6", "npm-"),
    ("XDG_DATA_HOME", "yarn/berry", "cache"),
    ("CARGO_HOME", "registry", "CACHEDIR.TAG"),
    ("CARGO_HOME", "git", "CACHEDIR.TAG"),
    ("npm_config_cache", "_cacache", "index-v"),
    ("PIP_CACHE_DIR", "", "http-v"),
    ("UV_CACHE_DIR", "", "archive-v"),
    ("YARN_CACHE_FOLDER", "v6", "npm-"),
];

/// A file of pnpm's global settings.
struct PnpmConfig {
    /// Its path in the folder for configs.
    name: &'static str,
    format: Format,
    /// The setting that names the store.
    key: &'static str,
    separator: &'static str,
}

/// The file of pnpm from version 11, and that of the versions before.
const PNPM_CONFIGS: [PnpmConfig; 2] = [
    PnpmConfig {
        name: "pnpm/config.yaml",
        format: Format::Settings(Language::Yaml),
        key: "storeDir",
        separator: ": ",
    },
    PnpmConfig {
        name: "pnpm/rc",
        format: Format::Fields,
        key: "store-dir",
        separator: "=",
    },
];

impl PnpmConfig {
    fn path(&self, context: &Context) -> Option<PathBuf> {
        let folder = context.path_in("XDG_CONFIG_HOME", ".config")?;
        Some(folder.join(self.name))
    }

    /// Returns the store that `text` names in this file's syntax.
    fn store_in<'t>(&self, text: &'t str) -> Option<&'t str> {
        text.lines().rev().find_map(|line| {
            let rest = line.strip_prefix(self.key)?.trim_start();
            let value = rest.strip_prefix(self.separator.trim())?;
            Some(value.trim().trim_matches(['"', '\'']))
        })
    }
}

impl Search<'_> {
    /// Brings in pnpm's settings, its store, and the caches that the user has moved.
    pub(super) fn follow_package_managers(&mut self) {
        let context = self.context;
        for (variable, name, sign) in MOVED_CACHES {
            if let Some(folder) = context.variable(variable) {
                let cache = Path::new(folder).join(name);
                if names_in(&cache).iter().any(|name| name.starts_with(sign)) {
                    self.layer(&cache);
                }
            }
        }

        for config in &PNPM_CONFIGS {
            if let Some(path) = config.path(context)
                && path.is_file()
                && self.bring(&path, Some(config.format))
                && let Ok(Some(text)) = files::read_text(&path)
                && let Some(store) = config.store_in(&text)
            {
                self.layer_store(&context.resolve(Path::new(""), store.as_ref()));
            }
        }

        if let Some(store) = default_store(context, &self.limits.projects[0]) {
            // A folder of `PATH` is read-only inside, so pnpm could not make its store there.
            if context.variable("PNPM_HOME").is_some() && self.limits.is_the_users(&store) {
                let _ = std::fs::create_dir(&store);
            }
            self.layer_store(&store);
        }
    }

    /// Layers `folder` if it is empty, or has a folder for a version of pnpm's store.
    fn layer_store(&mut self, folder: &Path) {
        let names = names_in(folder);
        let mut versions = names.iter().filter(|name| name.starts_with('v'));
        if names.is_empty() || versions.any(|name| folder.join(name).join("files").is_dir()) {
            self.layer(folder);
        }
    }

    fn layer(&mut self, folder: &Path) {
        if let Some(folder) = super::plain(folder)
            && self.limits.judge(&folder) == Some(Kind::Folder)
        {
            self.brought.layered.push(folder);
        }
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    names.collect()
}

/// Names the store that pnpm would choose outside in its global settings among the `files`.
///
/// Those rank lowest, so any store that the user or the project has chosen still counts.
pub fn pin_pnpm_store(context: &Context, project: &Path, files: &mut Vec<(PathBuf, Vec<u8>)>) {
    let Some(store) = default_store(context, project) else {
        return;
    };
    // Both syntaxes read a string of JSON.
    let Ok(quoted) = serde_json::to_string(&store) else {
        debug!("left pnpm its own choice, because its store's path is not UTF-8");
        return;
    };

    for config in &PNPM_CONFIGS {
        let Some(path) = config.path(context) else {
            continue;
        };
        if !path.starts_with(context.home().unwrap_or(project)) || path.starts_with(project) {
            continue;
        }
        let position = files.iter().position(|(given, _)| *given == path);
        let mut text = position.map_or(Vec::new(), |position| files.remove(position).1);
        // No line can follow an empty table.
        if text.trim_ascii() == b"{}" {
            text.clear();
        }
        if config.store_in(&String::from_utf8_lossy(&text)).is_none() {
            text.extend(format!("\n{}{}{quoted}\n", config.key, config.separator).bytes());
        }
        files.push((path, text));
    }
}

/// Returns the store that pnpm chooses outside, unless that is in the `project`.
///
/// It is in pnpm's home, or else as high on the project's file system as the user may write.
fn default_store(context: &Context, project: &Path) -> Option<PathBuf> {
    // On macOS the sandbox has no mounts, so pnpm needs no help.
    if !cfg!(target_os = "linux") {
        return None;
    }
    let pnpm_home = match context.variable("PNPM_HOME") {
        Some(folder) => PathBuf::from(folder),
        None => context
            .path_in("XDG_DATA_HOME", ".local/share")?
            .join("pnpm"),
    };

    let mount = mount_of(project)?;
    if pnpm_home.ancestors().find_map(mount_of) == Some(mount) {
        return Some(pnpm_home.join("store"));
    }
    let above = project.ancestors().skip(1);
    let usable = above.filter(|folder| {
        mount_of(folder) == Some(mount) && rustix::fs::access(*folder, Access::WRITE_OK).is_ok()
    });
    Some(usable.last()?.join(".pnpm-store"))
}

/// Returns a number that two paths share if a hard link can join them.
fn mount_of(path: &Path) -> Option<u64> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
        if let Ok(found) = statx(CWD, path, AtFlags::empty(), StatxFlags::MNT_ID) {
            return Some(found.stx_mnt_id);
        }
    }
    Some(path.metadata().ok()?.dev())
}
