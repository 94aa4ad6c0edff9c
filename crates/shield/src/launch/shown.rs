//! Chooses what a sandbox gets besides its projects and the system's programs.

use std::fs::DirEntry;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, files, sources_below};
use hushgate_platform::disk;

use super::agent::AgentPaths;
use super::{Error, Request};
use crate::sandbox::{home, is_in_a_project};
use crate::stand_ins::StandIns;

/// How many folders below each shown one are searched for sources, where there is no view.
const MOST_SEARCHED_FOLDERS: usize = 2000;

/// The paths outside the projects that a sandbox shows, as a [`crate::sandbox::Plan`] has them.
pub(super) struct Shown {
    pub read_only: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub layered: Vec<PathBuf>,
    pub writable_files: Vec<PathBuf>,
}

impl Shown {
    /// Chooses the user's programs and caches, the agent's files, and what `request` names.
    pub fn choose(
        request: &Request,
        agent: &AgentPaths,
        context: &Context,
        home: &Path,
        projects: &[PathBuf],
    ) -> Result<Self, Error> {
        let program = request
            .command
            .first()
            .map(PathBuf::from)
            .unwrap_or_default();
        let mut extensions = agent.extensions.clone();
        extensions.retain(|path| path.is_dir());

        let mut read_only = home::programs(context, &program, &projects[0]);
        for path in &request.readable {
            let real = path.canonicalize().map_err(|cause| Error::NotReadable {
                path: path.clone(),
                cause,
            })?;
            read_only.extend(sockets_in(&real));
            read_only.push(real);
        }
        // Where the sandbox cannot put a layer over them, these are still readable.
        read_only.extend_from_slice(&extensions);

        // On Linux, the view hides each source when it is used.
        let hidden = if cfg!(target_os = "linux") {
            Vec::new()
        } else {
            personal_sources(&read_only, home, projects)
        };

        let mut layered = extensions;
        layered.extend(home::caches(context));
        let mut writable_files = agent.login_files.clone();
        writable_files.retain(|path| path.is_file());

        Ok(Self {
            read_only,
            hidden,
            layered,
            writable_files,
        })
    }
}

/// Makes the folder that this project's sandboxes get as their home, and returns its path.
pub(super) fn make_own_home(stand_ins: &StandIns) -> io::Result<PathBuf> {
    let own_home = stand_ins.folder().join("home");
    disk::private_folder(&own_home)?;
    Ok(own_home)
}

/// Returns the sockets in `folder`, which must each be shown by itself in order to work.
fn sockets_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else {
        return Vec::new();
    };
    let sockets = entries.flatten().filter(is_socket);
    sockets.map(|entry| entry.path()).collect()
}

fn is_socket(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_socket())
}

/// Returns the sources in those `folders` that are in `home`, but in none of the `projects`.
///
/// This is for a sandbox that can only refuse files by name.
fn personal_sources(folders: &[PathBuf], home: &Path, projects: &[PathBuf]) -> Vec<PathBuf> {
    let mut sources = Vec::new();
    for folder in folders.iter().filter(|folder| folder.starts_with(home)) {
        sources.extend(sources_below(folder, MOST_SEARCHED_FOLDERS));
    }
    sources.retain(|path| {
        !path.is_symlink() && !is_in_a_project(path, projects) && !is_only_certificates(path)
    });
    sources
}

/// Returns whether `path` is a toolchain's bundle of certificates, which is named like a key.
///
/// A file that cannot be read does not count as one.
fn is_only_certificates(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "pem")
        && matches!(files::read_text(path), Ok(Some(text)) if !text.contains("PRIVATE KEY"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use super::*;
    use crate::scratch::Scratch;

    fn shown_with(scratch: &Scratch, readable: &str) -> Result<Shown, Error> {
        let request = Request {
            command: vec!["true".into()],
            passed: Vec::new(),
            only_hosts: None,
            readable: vec![scratch.path(readable)],
            writable: Vec::new(),
            agent: None,
            protected_names: Vec::new(),
        };
        let home = scratch.path("home");
        let projects = [scratch.path("project")];
        Shown::choose(
            &request,
            &AgentPaths::default(),
            &scratch.context(),
            &home,
            &projects,
        )
    }

    #[test]
    fn a_folder_is_shown_by_its_real_path_and_with_its_sockets() {
        let scratch = Scratch::new();
        scratch.write("run/file", "");
        let _listener = UnixListener::bind(scratch.path("run/s")).unwrap();
        scratch.link("alias", "run");

        let shown = shown_with(&scratch, "alias").unwrap();

        assert_eq!(
            shown.read_only,
            [scratch.path("run/s"), scratch.path("run")]
        );
    }

    #[test]
    fn a_missing_path_is_a_wrong_call() {
        let error = shown_with(&Scratch::new(), "missing").err().unwrap();

        assert!(error.is_wrong_call());
    }

    #[test]
    fn without_a_view_keys_are_hidden_and_certificates_are_not() {
        let scratch = Scratch::new();
        let key = scratch.write("home/sdk/server.pem", "a PRIVATE KEY");
        scratch.write("home/sdk/roots.pem", "a CERTIFICATE");
        scratch.write("home/sdk/app/.env", "A=1\n");
        let folders = [scratch.path("home/sdk")];
        let projects = [scratch.path("home/sdk/app")];

        assert_eq!(
            personal_sources(&folders, &scratch.path("home"), &projects),
            [key]
        );
    }
}
