//! Says what no setting can bring into the sandbox.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use hushgate_inventory::format::{HomeKind, home_files};
use hushgate_inventory::{Context, files};
use hushgate_platform::debug;

use crate::launch::agent::AgentPaths;
use crate::sandbox::{home, is_in_a_project};

/// The folders in the home folder that are for keys.
const KEY_FOLDERS: [&str; 3] = [".gnupg", ".password-store", ".local/share/keyrings"];

/// The folder that has harmless files beside its keys.
const SSH_FOLDER: &str = ".ssh";

/// The folders whose files every sandbox has.
const SYSTEM_FOLDERS: [&str; 6] = ["/usr", "/bin", "/sbin", "/etc", "/opt", "/nix/store"];

/// How a compiled program starts, on Linux and on macOS.
const PROGRAM_MARKS: [&[u8]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];

/// How many links may lead to each other.
const MOST_LINKS: usize = 16;

/// What is at a path that may come along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Program,
    Folder,
}

/// The places that are out of a setting's reach, by their real paths.
pub(super) struct Limits<'l> {
    context: &'l Context,
    pub projects: &'l [PathBuf],
    /// What is hidden, with all that is in it. Logins are, because they have rules of their own.
    hidden: Vec<PathBuf>,
    /// The folders from which single files may come, but which never come whole.
    private: Vec<PathBuf>,
}

impl<'l> Limits<'l> {
    pub fn new(context: &'l Context, projects: &'l [PathBuf], agent: &AgentPaths) -> Self {
        let mut hidden = home::hidden(context);
        hidden.extend(context.data_folder());
        hidden.extend_from_slice(&agent.login_files);
        for file in home_files(context) {
            if file.kind != HomeKind::AgentSettings {
                hidden.push(file.path);
            }
        }

        let mut private = Vec::from_iter(agent.folder.clone());
        if let Some(home) = context.home() {
            hidden.extend(KEY_FOLDERS.map(|name| home.join(name)));
            private.push(home.join(SSH_FOLDER));
        }
        Self {
            context,
            projects,
            hidden: real_paths(&hidden),
            private: real_paths(&private),
        }
    }

    /// Tells whether no project and no sandbox has a say in what `path` leads to.
    pub fn is_the_users(&self, path: &Path) -> bool {
        path.is_absolute() && self.stays_outside(path, MOST_LINKS)
    }

    fn stays_outside(&self, path: &Path, links_left: usize) -> bool {
        for step in path.ancestors() {
            let (Some(folder), Some(name)) = (step.parent(), step.file_name()) else {
                continue;
            };
            let Ok(folder) = folder.canonicalize() else {
                return false;
            };
            let place = folder.join(name);
            if is_in_a_project(&place, self.projects) || is_in_a_project(&place, &self.hidden) {
                return false;
            }
            if let Ok(target) = place.read_link()
                && (links_left == 0 || !self.stays_outside(&folder.join(target), links_left - 1))
            {
                return false;
            }
        }
        true
    }

    /// Returns what is at `path`, unless it may not come along or is there anyway.
    pub fn judge(&self, path: &Path) -> Option<Kind> {
        if SYSTEM_FOLDERS.iter().any(|top| path.starts_with(top)) {
            return None;
        }
        match self.kind_or_objection(path) {
            Ok(kind) => Some(kind),
            Err(reason) => {
                debug!(
                    "left out what a setting points to",
                    path = path,
                    reason = reason
                );
                None
            }
        }
    }

    fn kind_or_objection(&self, path: &Path) -> Result<Kind, &'static str> {
        let real = path.canonicalize().map_err(|_| "it is missing")?;
        if !self.is_the_users(path) {
            return Err("it is hidden, or the way to it leads through a project");
        }

        if real.is_dir() {
            let mut guarded = self.hidden.iter().chain(&self.private).chain(self.projects);
            if home::is_too_wide(self.context, path) || guarded.any(|it| it.starts_with(&real)) {
                return Err("it holds the home folder, a project or something private");
            }
            return Ok(Kind::Folder);
        }
        if is_compiled_program(&real) {
            return Ok(Kind::Program);
        }

        match files::read(&real) {
            Ok(files::Content::Bytes(bytes)) if has_a_private_key(&bytes) => {
                Err("it holds a private key")
            }
            Ok(files::Content::Bytes(bytes)) if files::is_text(&bytes) => Ok(Kind::Text),
            _ => Err("it is no text of a usual size"),
        }
    }
}

fn real_paths(paths: &[PathBuf]) -> Vec<PathBuf> {
    let existing = paths.iter().filter_map(|path| path.canonicalize().ok());
    existing.collect()
}

fn is_compiled_program(path: &Path) -> bool {
    let mut start = [0; 4];
    home::is_executable(path)
        && File::open(path).is_ok_and(|mut file| file.read_exact(&mut start).is_ok())
        && PROGRAM_MARKS.contains(&&start[..])
}

/// Tells whether a line of `text` starts a private key. A script that looks for keys has none.
fn has_a_private_key(text: &[u8]) -> bool {
    String::from_utf8_lossy(text).lines().any(|line| {
        let line = line.trim_start();
        (line.starts_with("----") && line.contains("PRIVATE KEY"))
            || line.starts_with("AGE-SECRET-KEY-")
            || line.starts_with("PuTTY-User-Key-File-")
    })
}
