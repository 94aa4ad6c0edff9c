//! sandbox-exec. It can refuse a file but not show another in its place, so the project must be sealed.

use std::io;
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use hushgate_inventory::sources_below;
use hushgate_platform::os;

use super::{Ended, INSIDE, Outcome, Plan, protected};
use crate::stand_ins::Shared;

fn rule(verdict: &str, filter: &str, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    let quoted = |path: &Path| {
        path.canonicalize()
            .unwrap_or(path.to_owned())
            .to_string_lossy()
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
    };
    paths
        .into_iter()
        .map(|path| format!("({verdict} ({filter} \"{}\"))\n", quoted(path.as_ref())))
        .collect()
}

/// A later rule wins.
fn profile(plan: &Plan, guarded: &[PathBuf], hidden: &[PathBuf]) -> String {
    let network = match plan.start.confined_port {
        Some(port) => format!("(deny network-outbound)\n(allow network-outbound (remote ip \"localhost:{port}\"))\n"),
        None => "(deny network-outbound (remote unix-socket))\n(allow network-outbound (literal \"/private/var/run/mDNSResponder\"))\n".to_owned(),
    };
    [
        "(version 1)\n(allow default)\n(deny file-write* appleevent-send lsopen job-creation ipc-posix-shm-read-data file-link)\n".to_owned(),
        "(deny process-info* signal)\n(allow process-info* signal (target same-sandbox))\n".to_owned(),
        "(allow ipc-posix-shm-read-data (ipc-posix-name-regex #\"^(apple|com\\.apple)\"))\n".to_owned(),
        "(allow file-write* (regex #\"^/dev/(null|zero|tty.*|ptmx|fd/.*)$\"))\n".to_owned(),
        "(deny file-ioctl (ioctl-command TIOCSTI))\n".to_owned(),
        network,
        rule("deny file-read-data", "subpath", [&plan.home, Path::new("/Volumes"), Path::new("/private/tmp")]),
        rule("allow file-read-data", "subpath", plan.read_only.iter().chain(&plan.layered)),
        rule("allow file-read-data file-write*", "subpath", plan.projects.iter().chain([&plan.own_home]).chain(&plan.writable_files)),
        rule("deny file-write*", "subpath", guarded),
        rule("deny file-write-unlink", "literal", guarded.iter().chain(hidden).flat_map(|path| path.ancestors())),
        format!("(deny file-write* (regex #\"/\\.git$\" #\"/\\.git/(.*/)?({})(/|$)\"))\n", protected::IN_GIT.join("|")),
        rule("deny file-read-data file-write*", "literal", hidden.iter().chain(&plan.hidden)),
    ]
    .concat()
}

/// Returns what the command may not change.
fn guarded(plan: &Plan, agent_files: &[&str], disguise: &Shared) -> Vec<PathBuf> {
    let disguise = disguise.lock();
    let mut paths = Vec::new();
    for root in &plan.projects {
        paths.extend(protected::paths(
            disguise.context(),
            root,
            &plan.start.directory,
            agent_files,
        ));
    }
    for folder in &disguise.git_layout().folders {
        paths.extend(protected::IN_GIT.map(|name| folder.join(name)));
    }
    paths
}

/// Runs the command of `plan`, where it cannot change the `agent_files` of a project.
pub fn run_protecting(
    mut plan: Plan,
    agent_files: &[&str],
    disguise: &Shared,
    _: impl FnOnce(TcpListener),
) -> io::Result<Outcome> {
    let mut sources: Vec<_> = plan
        .projects
        .iter()
        .flat_map(|root| sources_below(root, usize::MAX))
        .collect();
    sources.extend(
        disguise
            .lock()
            .listed()
            .filter(|path| path.starts_with(&plan.projects[0]))
            .cloned(),
    );
    sources.retain(|path| {
        std::fs::read(path).is_ok_and(|bytes| disguise.lock().hides_something(path, &bytes))
    });
    if let Some(unsealed) = sources
        .iter()
        .find(|path| hushgate_inventory::is_env_file(path))
    {
        return Err(io::Error::other(format!(
            "{} holds real values; on macOS, run `hushgate seal` first",
            unsealed.display()
        )));
    }
    // There are no mounts, so the command's home is at another path, with links to what it shares.
    let moved = |path: &Path| {
        plan.own_home.join(
            path.strip_prefix(&plan.home)
                .unwrap_or(path.strip_prefix("/").unwrap_or(path)),
        )
    };
    for path in plan
        .read_only
        .iter()
        .chain(&plan.writable_files)
        .filter(|path| path.starts_with(&plan.home))
    {
        let link = moved(path);
        if link
            .ancestors()
            .take_while(|above| *above != plan.own_home)
            .all(|above| !above.is_symlink())
        {
            let _ = std::fs::create_dir_all(link.with_file_name(""))
                .and_then(|()| std::os::unix::fs::symlink(path, &link));
        }
    }
    let (profile, temporary) = (
        profile(&plan, &guarded(&plan, agent_files, disguise), &sources),
        plan.own_home.join("tmp"),
    );
    plan.start
        .files
        .iter_mut()
        .for_each(|(path, _)| *path = moved(path));
    plan.start.files.push((temporary.join(".keep"), Vec::new()));
    for value in plan.environment.values_mut().filter(|value| {
        plan.start
            .files
            .iter()
            .any(|(path, _)| *path == moved(Path::new(value)))
    }) {
        *value = moved(Path::new(value)).into();
    }
    plan.environment
        .retain(|name, _| !name.to_string_lossy().starts_with("XDG_"));

    let (ours, theirs) = UnixStream::pair()?;
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command
        .args(["-p", &profile])
        .arg(std::env::current_exe()?)
        .args([INSIDE, &theirs.as_raw_fd().to_string()]);
    command
        .env_clear()
        .envs(&plan.environment)
        .env("HOME", &plan.own_home)
        .env("TMPDIR", temporary);
    os::hand_down(&mut command, &theirs);
    os::ignore_keyboard_signals();
    let mut child = command.spawn()?;
    drop(theirs);
    plan.start
        .send(&ours)
        .map_err(|_| io::Error::other("sandbox-exec could not start, so nothing was run"))?;
    let ended = Ended {
        status: child.wait()?,
        refusals: Vec::new(),
    };
    Ok(Outcome {
        ended,
        unshown: Vec::new(),
        watched: Vec::new(),
    })
}
