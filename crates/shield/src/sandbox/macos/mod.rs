//! The sandbox on macOS, which is sandbox-exec.
//!
//! That can refuse a file but not show another in its place, so the project must be sealed. There
//! are no mounts either, so the command's home is at another path, with links to what it shares.

mod profile;

use std::io;
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use hushgate_inventory::{is_env_file, sources_below};
use hushgate_platform::{debug, os};

use super::{Ended, Finished, INSIDE, Plan, protected};
use crate::stand_ins::Shared;

/// Runs the command of `plan`, where it cannot change the `agent_files` of a project.
///
/// The sandbox has no network of its own here, so `_serve` is never called.
pub fn run_protecting(
    mut plan: Plan,
    agent_files: &[&str],
    stand_ins: &Shared,
    _serve: impl FnOnce(TcpListener),
) -> io::Result<Finished> {
    let sources = sources_with_values(&plan, stand_ins);
    if let Some(unsealed) = sources.iter().find(|path| is_env_file(path)) {
        return Err(io::Error::other(format!(
            "{} holds real values; on macOS, run `hushgate seal` first",
            unsealed.display()
        )));
    }
    debug!(
        "hid paths from the sandbox",
        sources = sources,
        others = plan.hidden
    );

    link_shared_paths(&plan);
    let protected = protected_paths(&plan, agent_files, stand_ins);
    let profile = profile::text(&plan, &protected, &sources, real_path);
    move_into_own_home(&mut plan);

    let (ours, theirs) = UnixStream::pair()?;
    let mut child = spawn(&plan, &profile, theirs)?;
    if let Err(error) = plan.start.send(&ours) {
        debug!("could not set the sandbox up", cause = error);
        return Err(io::Error::other(
            "sandbox-exec could not start, so nothing was run",
        ));
    }

    Ok(Finished {
        ended: Ended {
            status: child.wait()?,
            refusals: Vec::new(),
        },
        refused_reads: Vec::new(),
        maybe_covered: Vec::new(),
    })
}

/// Returns the projects' sources that hold a value which the command must not see.
fn sources_with_values(plan: &Plan, stand_ins: &Shared) -> Vec<PathBuf> {
    let mut sources = Vec::new();
    for root in &plan.projects {
        sources.extend(sources_below(root, usize::MAX));
    }
    let mut known = stand_ins.lock().files_read();
    known.extend(stand_ins.lock().listed().cloned());
    known.retain(|path| path.starts_with(&plan.projects[0]));
    sources.extend(known);

    sources.retain(|path| {
        let Ok(bytes) = std::fs::read(path) else {
            return false;
        };
        let is_source = stand_ins.lock().judge(path, &bytes);
        is_source && stand_ins.hides_something(path, &bytes)
    });
    sources
}

/// Returns what the command may not change.
fn protected_paths(plan: &Plan, agent_files: &[&str], stand_ins: &Shared) -> Vec<PathBuf> {
    let context = stand_ins.lock().context().clone();
    let git_folders = stand_ins.lock().git_layout().folders.clone();

    let mut paths = Vec::new();
    for root in &plan.projects {
        paths.extend(protected::paths(
            &context,
            root,
            &plan.start.directory,
            agent_files,
        ));
    }
    for folder in git_folders {
        paths.extend(protected::IN_GIT.map(|name| folder.join(name)));
    }
    paths
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Returns the path that takes the place of `path` in the sandbox's own home.
fn in_own_home(plan: &Plan, path: &Path) -> PathBuf {
    let relative = path
        .strip_prefix(&plan.home)
        .or_else(|_| path.strip_prefix("/"))
        .unwrap_or(path);
    plan.own_home.join(relative)
}

fn temporary_folder(plan: &Plan) -> PathBuf {
    plan.own_home.join("tmp")
}

/// Links from the sandbox's own home to each path of the real one that the command may use.
fn link_shared_paths(plan: &Plan) {
    let shared = plan.read_only.iter().chain(&plan.writable_files);
    for path in shared.filter(|path| path.starts_with(&plan.home)) {
        let link = in_own_home(plan, path);
        // A link that an earlier run left on the way could lead anywhere.
        let has_link_on_the_way = link
            .ancestors()
            .take_while(|above| *above != plan.own_home)
            .any(Path::is_symlink);

        if !has_link_on_the_way && let Err(error) = make_link(&link, path) {
            debug!(
                "could not link to a path of the home folder",
                path = path,
                cause = error
            );
        }
    }
}

fn make_link(link: &Path, target: &Path) -> io::Result<()> {
    std::fs::create_dir_all(link.with_file_name(""))?;
    std::os::unix::fs::symlink(target, link)
}

/// Has the start's files written into the sandbox's own home, and points the environment there.
fn move_into_own_home(plan: &mut Plan) {
    let mut files = std::mem::take(&mut plan.start.files);
    for (path, _) in &mut files {
        *path = in_own_home(plan, path);
    }
    // Writing this makes the folder.
    files.push((temporary_folder(plan).join(".keep"), Vec::new()));

    let mut environment = std::mem::take(&mut plan.environment);
    for value in environment.values_mut() {
        let moved = in_own_home(plan, Path::new(value));
        if files.iter().any(|(path, _)| *path == moved) {
            *value = moved.into();
        }
    }
    environment.retain(|name, _| !name.to_string_lossy().starts_with("XDG_"));

    plan.start.files = files;
    plan.environment = environment;
}

/// Starts this program as [`INSIDE`] under `profile`, with its end of the `channel`.
fn spawn(plan: &Plan, profile: &str, channel: UnixStream) -> io::Result<Child> {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command
        .args(["-p", profile])
        .arg(std::env::current_exe()?)
        .args([INSIDE, &channel.as_raw_fd().to_string()]);
    command
        .env_clear()
        .envs(&plan.environment)
        .env("HOME", &plan.own_home)
        .env("TMPDIR", temporary_folder(plan));

    os::hand_down(&mut command, &channel);
    os::ignore_keyboard_signals();
    command.spawn()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::{Scratch, made_up_value};
    use crate::stand_ins::Environment;

    #[test]
    fn nothing_runs_while_an_env_file_has_real_values() {
        let scratch = Scratch::new();
        scratch.write(
            "project/deep/.env",
            format!("API_KEY={}\n", made_up_value(1)),
        );
        let stand_ins = scratch.stand_ins().share();

        let outcome = run_protecting(Plan::below(scratch.top()), &[], &stand_ins, drop);

        let message = outcome.err().unwrap().to_string();
        assert!(
            message.ends_with("deep/.env holds real values; on macOS, run `hushgate seal` first")
        );
    }

    #[test]
    fn files_and_the_variables_that_name_them_move_into_the_own_home() {
        let mut plan = Plan::below("/".as_ref());
        plan.start.files = vec![
            ("/home/.npmrc".into(), Vec::new()),
            ("/run/ca.pem".into(), Vec::new()),
        ];
        plan.environment = Environment::from([
            ("SSL_CERT_FILE".into(), "/run/ca.pem".into()),
            ("SHELL".into(), "/bin/sh".into()),
            ("XDG_CONFIG_HOME".into(), "/home/.config".into()),
        ]);

        move_into_own_home(&mut plan);

        let paths: Vec<_> = plan
            .start
            .files
            .iter()
            .map(|(path, _)| path.as_os_str())
            .collect();
        assert_eq!(
            paths,
            [
                "/own-home/.npmrc",
                "/own-home/run/ca.pem",
                "/own-home/tmp/.keep"
            ]
        );
        assert_eq!(
            Vec::from_iter(plan.environment.values()),
            ["/bin/sh", "/own-home/run/ca.pem"]
        );
    }

    #[test]
    fn no_link_is_made_through_one_that_an_earlier_run_left() {
        let scratch = Scratch::new();
        scratch.link("own-home/.cargo", "../project");
        let mut plan = Plan::below(scratch.top());
        plan.read_only = vec![
            scratch.path("home/.cargo/bin"),
            scratch.path("home/.bun/bin"),
        ];

        link_shared_paths(&plan);

        assert!(!scratch.path("project/bin").is_symlink());
        assert_eq!(
            scratch.path("own-home/.bun/bin").read_link().unwrap(),
            plan.read_only[1]
        );
    }
}
