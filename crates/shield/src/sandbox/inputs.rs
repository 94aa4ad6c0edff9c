//! What a sandbox is given to work with: its projects, its environment and its sources.
//!
//! Security property: a link in a project brings in no file from outside it but an env file that a person trusts,
//! which gets stand-ins.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use hushgate_core::text::is_among;
use hushgate_inventory::files::{self, Content};
use hushgate_inventory::{Context, Inventory, Source, git, sources_below, trust};
use hushgate_store::{ScopeLocation, forge};

use super::home;
use crate::stand_ins::{Environment, StandIns};

/// Deeper sources are hidden all the same, once they are used.
const FOLDERS_AT_START: usize = 300;
/// They lead to what is out of reach.
const DROPPED: &str = "SSH_AUTH_SOCK SSH_AGENT_PID DBUS_SESSION_BUS_ADDRESS DISPLAY XAUTHORITY WAYLAND_DISPLAY XDG_RUNTIME_DIR TMUX TMPDIR";

#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("{} is no folder", .0.display())]
    NoFolder(PathBuf),
    #[error("{} holds your home folder or hushgate's own; run the shield in a project's folder", .0.display())]
    TooWide(PathBuf),
}

/// Returns git's folder for the project at `root`, if that lies elsewhere, and whether it may be shown.
///
/// An archive can bring a `.git` that names any repository, so that must link back or be trusted.
fn repository_elsewhere(context: &Context, root: &Path) -> Option<(PathBuf, bool)> {
    let link = root.join(".git");
    if link.symlink_metadata().ok()?.is_dir() {
        return None;
    }
    let real_root = root.canonicalize().ok()?;
    let folders =
        git::Folders::of(root).filter(|folders| !folders.common.starts_with(&real_root))?;
    let is_shown =
        folders.link_back_to(&real_root) || trust::is_link_trusted(context, &link, &folders.own);
    Some((folders.common, is_shown))
}

/// The project, the repository that it is a worktree of, and the `others`. None is inside another.
pub fn projects(context: &Context, root: &Path, others: &[PathBuf]) -> Result<Vec<PathBuf>, Unfit> {
    let repository = repository_elsewhere(context, root).filter(|(_, is_shown)| *is_shown);
    let repository = repository.as_ref().map(|(folder, _)| folder.as_path());
    let mut projects: Vec<PathBuf> = Vec::new();
    for folder in [root]
        .into_iter()
        .chain(repository)
        .chain(others.iter().map(PathBuf::as_path))
    {
        let real = folder
            .canonicalize()
            .ok()
            .filter(|real| real.is_dir())
            .ok_or_else(|| Unfit::NoFolder(folder.to_owned()))?;
        if home::is_too_wide(context, &real) {
            return Err(Unfit::TooWide(real));
        }
        projects.retain(|known| !known.starts_with(&real));
        projects.extend((!projects.iter().any(|known| real.starts_with(known))).then_some(real));
    }
    Ok(projects)
}

/// The user's, with the stored secrets that apply here. It has real values still.
pub fn environment(inventory: &Inventory, home: &Path) -> Environment {
    let context = inventory.context();
    let mut environment = context.environment.clone();
    environment.retain(|name, _| !is_among(DROPPED, &name.to_string_lossy()));
    // On macOS the files are sealed, so a value that passes can come only this way.
    for key in inventory
        .injected_keys()
        .into_iter()
        .filter(|key| cfg!(target_os = "macos") || matches!(key.source, Source::Store(..)))
    {
        environment
            .entry(key.name.clone().into())
            .or_insert_with(|| OsString::from_vec(key.value.expose().to_vec()));
    }
    let contents = context
        .store()
        .and_then(|store| store.contents().ok())
        .unwrap_or_default();
    let logins = contents
        .in_scope(&ScopeLocation::new(&context.directory, home))
        .into_iter()
        .filter_map(|(slot, entry)| Some((&slot.key, forge::login(slot, entry)?)));
    let mut count: usize = context
        .variable("GIT_CONFIG_COUNT")
        .and_then(|count| count.to_str()?.parse().ok())
        .unwrap_or(0);
    for (key, login) in logins {
        for helper in [
            String::new(),
            format!(
                "!f() {{ printf 'username={}\\n'; printf %s= password; printenv {key}; }}; f",
                login.user
            ),
        ] {
            environment.insert(
                format!("GIT_CONFIG_KEY_{count}").into(),
                format!("credential.https://{}.helper", login.host).into(),
            );
            environment.insert(format!("GIT_CONFIG_VALUE_{count}").into(), helper.into());
            count += 1;
            environment.insert("GIT_CONFIG_COUNT".into(), count.to_string().into());
        }
    }
    environment
}

/// Those that the sandbox starts with, and `settings`.
pub fn read_sources(
    context: &Context,
    disguise: &mut StandIns,
    projects: &[PathBuf],
    settings: Vec<PathBuf>,
) -> Vec<(PathBuf, Vec<u8>)> {
    let is_inside = |path: &Path| projects.iter().any(|root| path.starts_with(root));
    let mut own: Vec<_> = projects
        .iter()
        .flat_map(|root| sources_below(root, FOLDERS_AT_START))
        .collect();
    own.extend(
        sources_below(&context.directory, 1)
            .into_iter()
            .chain(disguise.listed().filter(|path| is_inside(path)).cloned()),
    );
    let mut paths: BTreeSet<_> = home::settings(context)
        .into_iter()
        .chain(settings)
        .collect();
    for path in own {
        let Ok(real) = path.canonicalize() else {
            continue;
        };
        // A cloned repository's link must not bring in just any file.
        if is_inside(&real)
            || (hushgate_inventory::is_env_file(&real) && disguise.may_follow(&path, &real))
        {
            disguise.follow(&path, real.clone());
            paths.insert(real);
        }
    }
    let read = |path: PathBuf| match files::read(&path) {
        Ok(Content::Bytes(bytes)) => Some((path, bytes.to_vec())),
        _ => None,
    };
    paths.into_iter().filter_map(read).collect()
}

/// Returns the project's links that lead to what the sandbox leaves out until a person trusts them.
#[doc(hidden)]
pub fn untrusted_links(disguise: &StandIns, projects: &[PathBuf]) -> Vec<PathBuf> {
    let is_outside = |path: &Path| !projects.iter().any(|root| path.starts_with(root));
    let context = disguise.context();
    let mut links = Vec::new();
    if repository_elsewhere(context, disguise.root()).is_some_and(|(folder, _)| is_outside(&folder))
    {
        links.push(disguise.root().join(".git"));
    }
    for path in context
        .project_folders(&context.directory)
        .iter()
        .flat_map(|folder| sources_below(folder, 1))
    {
        let target = path
            .canonicalize()
            .ok()
            .filter(|real| is_outside(real) && hushgate_inventory::is_env_file(real));
        if target.is_some_and(|target| !disguise.may_follow(&path, &target)) {
            links.push(path);
        }
    }
    links
}
