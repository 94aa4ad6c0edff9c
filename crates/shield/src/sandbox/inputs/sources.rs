//! Finds the sources that a sandbox starts with, and decides which of their links are followed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_inventory::files::{self, Content};
use hushgate_inventory::{Context, is_env_file, sources_below};
use hushgate_platform::debug;
use hushgate_platform::log::Cause;

use super::projects::OutsideRepository;
use crate::sandbox::{home, is_in_a_project};
use crate::stand_ins::StandIns;

/// How many folders of each project are searched at the start.
///
/// Deeper sources are hidden all the same, once they are used.
const FOLDERS_AT_START: usize = 300;

/// Reads the sources of the `projects`, the user's settings, and the agent's `settings`.
///
/// Each comes with its path, and still has its real values.
pub fn read_sources(
    context: &Context,
    stand_ins: &mut StandIns,
    projects: &[PathBuf],
    settings: Vec<PathBuf>,
) -> Vec<(PathBuf, Vec<u8>)> {
    let mut paths = BTreeSet::from_iter(home::settings(context));
    paths.extend(settings);

    let found = sources_of_projects(context, stand_ins, projects);
    for path in found {
        let Ok(real) = path.canonicalize() else {
            continue;
        };
        // A cloned repository's link must not bring in just any file.
        let may_be_read = is_in_a_project(&real, projects)
            || (is_env_file(&real) && stand_ins.may_follow(&path, &real));
        if !may_be_read {
            debug!(
                "did not follow a link out of the project",
                link = path,
                target = real
            );
        } else if is_or_becomes_source(stand_ins, &path) {
            stand_ins.follow(&path, real.clone());
            paths.insert(real);
        }
    }

    let mut sources = Vec::new();
    for path in paths {
        sources.extend(read(&path).map(|bytes| (path, bytes)));
    }
    sources
}

/// Reads those of the user's other logins that exist and parse.
///
/// In a file that does not parse a secret may be missed, so its tool stays logged out.
pub(crate) fn read_optional_logins(context: &Context) -> Vec<(PathBuf, Vec<u8>)> {
    let mut logins = Vec::new();
    for file in home::optional_logins(context) {
        let Some(bytes) = read(&file.path) else {
            continue;
        };
        let parsed = file.format.parse(&file.path, &files::decode_source(&bytes));
        if parsed.broken_line.is_some() {
            debug!("left out a login that does not parse", path = file.path);
        } else {
            logins.push((file.path, bytes));
        }
    }
    logins
}

fn is_or_becomes_source(stand_ins: &mut StandIns, path: &Path) -> bool {
    stand_ins.is_source(path) || read(path).is_some_and(|bytes| stand_ins.judge(path, &bytes))
}

/// Returns the bytes of the file at `path`, if it is one that can be read.
fn read(path: &Path) -> Option<Vec<u8>> {
    match files::read(path) {
        Ok(Content::Bytes(bytes)) => return Some(bytes.to_vec()),
        Ok(Content::Absent) => {}
        Ok(Content::Pipe) => debug!("left a pipe unread", path = path),
        Err(error) => debug!(
            "could not read a source",
            path = path,
            cause = Cause(&error)
        ),
    }
    None
}

/// Lists the sources near the top of each project and in the working directory, and those that are
/// known by their path or their content.
fn sources_of_projects(
    context: &Context,
    stand_ins: &StandIns,
    projects: &[PathBuf],
) -> BTreeSet<PathBuf> {
    let mut paths = BTreeSet::new();
    for root in projects {
        paths.extend(sources_below(root, FOLDERS_AT_START));
    }
    paths.extend(sources_below(&context.directory, 1));

    let mut known = stand_ins.files_read();
    known.extend(stand_ins.listed().cloned());
    known.retain(|path| is_in_a_project(path, projects));
    paths.extend(known);
    paths
}

/// Returns the project's links to what the sandbox leaves out until a person trusts them.
pub(crate) fn untrusted_links(stand_ins: &StandIns, projects: &[PathBuf]) -> Vec<PathBuf> {
    let context = stand_ins.context();
    let mut links = Vec::new();

    if let Some(repository) = OutsideRepository::of(context, stand_ins.root())
        && !is_in_a_project(&repository.folder, projects)
    {
        links.push(stand_ins.root().join(".git"));
    }

    for folder in context.project_folders(&context.directory) {
        for path in sources_below(&folder, 1) {
            if let Some(target) = env_file_outside(&path, projects)
                && !stand_ins.may_follow(&path, &target)
            {
                links.push(path);
            }
        }
    }
    links
}

/// Returns the env file that `path` leads to, if that is in none of the `projects`.
fn env_file_outside(path: &Path, projects: &[PathBuf]) -> Option<PathBuf> {
    let real = path.canonicalize().ok()?;
    if is_in_a_project(&real, projects) || !is_env_file(&real) {
        return None;
    }
    Some(real)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn a_link_out_of_the_project_brings_in_nothing_untrusted() {
        let scratch = Scratch::new();
        let own = scratch.write("project/.env", "A=1\n");
        scratch.write("elsewhere/.env", "B=2\n");
        scratch.write("elsewhere/diary", "C=3\n");
        let link = scratch.link("project/.env.local", "../elsewhere/.env");
        scratch.link("project/.env.test", "../elsewhere/diary");
        let projects = [scratch.path("project")];
        let mut stand_ins = scratch.stand_ins();

        let read = read_sources(&scratch.context(), &mut stand_ins, &projects, Vec::new());

        assert_eq!(read, [(own, b"A=1\n".to_vec())]);
        assert_eq!(untrusted_links(&stand_ins, &projects), [link]);
    }

    #[test]
    fn the_target_of_a_link_within_the_project_becomes_a_source() {
        let scratch = Scratch::new();
        let target = scratch.write("project/settings/dev", "A=1\n");
        scratch.link("project/.env", "settings/dev");
        let projects = [scratch.path("project")];
        let mut stand_ins = scratch.stand_ins();
        assert!(!stand_ins.is_source(&target));

        read_sources(&scratch.context(), &mut stand_ins, &projects, Vec::new());

        assert!(stand_ins.is_source(&target));
    }
}
