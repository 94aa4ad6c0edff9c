//! The sandbox on Linux.
//!
//! One child process takes three steps to the command, and talks to this process over a socket:
//!
//! 1. As [`mount_projects`], it mounts the views in a mount namespace of its own, so that no mount
//!    is ever left behind. It sends the device of each to this process, which serves it.
//! 2. As bubblewrap, it builds the file system that [`mounts`] lists, in new namespaces.
//! 3. As [`super::inside`], it writes the files of the [`super::Start`], shuts out what namespaces
//!    do not, reports that it is ready, and starts the command. It stays, to keep up the [`job`].

mod bubblewrap;
pub(crate) mod descriptors;
mod job;
mod mount_step;
mod mounts;
mod restrict;

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use hushgate_platform::programs::system_program;
use hushgate_platform::{debug, disk, os};
use rustix::fs::Mode;
use rustix::process::{Resource, getrlimit, setrlimit, umask};

pub(super) use self::job::init;
pub use self::mount_step::mount_projects;
use super::{Ended, Finished, MOUNT, Plan};
use crate::briefing::REFUSALS;
use crate::stand_ins::Shared;
use crate::view::{self, Access, Journal, KnownPaths, Mounted, PathRules, Served, Terms};

const NO_BUBBLEWRAP: &str = "the shield needs bubblewrap, so nothing was run; install that package";

/// The setting with which Ubuntu keeps user namespaces from programs that have no profile.
const APPARMOR_SETTING: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

/// A sandbox that is about to run its command.
struct Ready {
    views: Vec<Served>,
    /// The socket for the broker, if the sandbox has a network of its own.
    listener: Option<TcpListener>,
}

/// Runs the command of `plan`, where it cannot change the `agent_files` of a project.
///
/// `serve` gets the socket for the broker, if the sandbox has a network of its own.
pub fn run_protecting(
    plan: Plan,
    agent_files: &[&str],
    stand_ins: &Shared,
    serve: impl FnOnce(TcpListener),
) -> io::Result<Finished> {
    let bubblewrap = system_program("bwrap").ok_or_else(|| io::Error::other(NO_BUBBLEWRAP))?;
    let (ours, theirs) = UnixStream::pair()?;
    let outside = stand_ins.lock().folder().join("outside");
    disk::private_folder(&outside)?;
    let refusals = stand_ins.bulletin().open(&outside.with_file_name(""))?;

    let mut child = spawn(&plan, &outside, &refusals, &bubblewrap, theirs)?;
    let signals = match os::job::Inbox::open() {
        Ok(signals) => signals,
        Err(error) => return Err(give_up(child, &error)),
    };
    prepare_to_serve_files();

    let journal = Journal::default();
    let terms = terms_of_views(&plan, agent_files, stand_ins);
    let ready = match set_up(&plan, terms, &ours, stand_ins, &journal) {
        Ok(ready) => ready,
        Err(error) => return Err(give_up(child, &error)),
    };
    // The file is mounted by now, and without a name no crash can leave it behind.
    drop(refusals);
    if let Some(listener) = ready.listener {
        serve(listener);
    }

    let status = job::follow(&mut child, ours, &signals);
    for view in ready.views {
        view.finish();
    }
    let status = status?;

    let entries = journal.take();
    Ok(Finished {
        ended: Ended {
            status,
            refusals: Vec::from_iter(entries.refused_writes),
        },
        refused_reads: Vec::from_iter(entries.refused_reads),
        maybe_covered: Vec::from_iter(entries.maybe_covered),
    })
}

/// Starts the child, with the arguments of all three steps and with its end of the `channel`.
///
/// The view of all that is outside the projects is mounted at `outside`, and the sandbox can read
/// the file of `refusals`.
fn spawn(
    plan: &Plan,
    outside: &Path,
    refusals: &Path,
    bubblewrap: &Path,
    channel: UnixStream,
) -> io::Result<Child> {
    let program = std::env::current_exe()?;
    let descriptor = channel.as_raw_fd().to_string();

    let mut command = Command::new(&program);
    command
        .args([MOUNT, &descriptor])
        .args(&plan.projects)
        .arg(outside)
        .arg("--")
        .arg(bubblewrap)
        .args([Path::new("--ro-bind"), refusals, Path::new(REFUSALS)])
        .args(bubblewrap::prepare(plan, outside, bubblewrap, &program)?)
        .arg(&descriptor);
    // The sandbox can read the environment of its first process, which is bubblewrap.
    command.env_clear().envs(&plan.environment).current_dir("/");

    os::hand_down(&mut command, &channel);
    os::job::block_job_signals(&mut command);
    command.spawn()
}

/// Changes what this process needs changed as a file server, and the child must not inherit.
fn prepare_to_serve_files() {
    // This process has a descriptor for each file that any program inside has open.
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    if let Err(error) = setrlimit(Resource::Nofile, limit) {
        debug!("could not raise the limit on open files", cause = error);
    }

    // The kernel has applied the command's own mask to each mode that it sends.
    umask(Mode::empty());
}

/// Returns the terms of each project's view, and last of the one that shows every other folder.
///
/// That is the order in which the child mounts them.
fn terms_of_views(plan: &Plan, agent_files: &[&str], stand_ins: &Shared) -> Vec<Terms> {
    let known = KnownPaths::of(&stand_ins.lock());

    let mut all = Vec::new();
    for root in &plan.projects {
        all.push(Terms {
            root: root.clone(),
            access: Access::ReadWrite,
            rules: PathRules::new(root, &plan.start.directory, agent_files, &known),
        });
    }
    all.push(Terms {
        root: PathBuf::from("/"),
        access: Access::ReadOnly {
            hidden: mounts::hidden(plan, &known.context),
        },
        rules: PathRules::default(),
    });
    all
}

/// Serves each view that the child mounts, tells it what to start, and waits until it is ready.
fn set_up(
    plan: &Plan,
    terms_of_views: Vec<Terms>,
    channel: &UnixStream,
    stand_ins: &Shared,
    journal: &Journal,
) -> io::Result<Ready> {
    let mut views = Vec::new();
    for terms in terms_of_views {
        let mounted = Mounted {
            device: descriptors::receive(channel)?.ok_or(ErrorKind::InvalidData)?,
            root: descriptors::receive(channel)?.ok_or(ErrorKind::InvalidData)?,
        };
        views.push(view::serve(mounted, terms, stand_ins, journal)?);
    }

    plan.start.send(channel)?;
    let listener = descriptors::receive(channel)?.map(TcpListener::from);
    Ok(Ready { views, listener })
}

/// Ends a `child` whose sandbox could not be set up, and returns the error for the person.
fn give_up(mut child: Child, cause: &io::Error) -> io::Error {
    debug!("could not set the sandbox up", cause = cause);
    if child.kill().is_ok() {
        let _ = child.wait();
    }

    // A child that has closed the channel has printed its own error.
    let reason = match cause.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => advice(),
        _ => cause.to_string(),
    };
    io::Error::other(format!(
        "the sandbox could not start, so nothing was run. {reason}"
    ))
}

/// Returns what a person can do about a sandbox that does not start.
fn advice() -> String {
    let is_restricted = std::fs::read(APPARMOR_SETTING).is_ok_and(|value| value.starts_with(b"1"));
    if !is_restricted {
        return "It needs unprivileged user namespaces (the sysctl user.max_user_namespaces) \
                and access to /dev/fuse"
            .to_owned();
    }

    let program = std::env::current_exe().unwrap_or_default();
    format!(
        "AppArmor restricts user namespaces here. To let hushgate have them, \
         save this as /etc/apparmor.d/hushgate:\n\n  \
         abi <abi/4.0>,\n  profile hushgate {program:?} flags=(unconfined) {{\n    \
         userns,\n  }}\n\n\
         and run `sudo apparmor_parser -r /etc/apparmor.d/hushgate`"
    )
}

/// Restricts the child in its third step, and reports on `channel` that it is ready.
///
/// With a `confined_port`, the report carries a socket in the sandbox's own network.
pub(super) fn finish_inside(channel: &UnixStream, confined_port: Option<u16>) -> io::Result<()> {
    let listener = match confined_port {
        Some(port) => Some(TcpListener::bind((Ipv4Addr::LOCALHOST, port))?),
        None => None,
    };
    restrict::this_process()?;
    descriptors::send(channel, listener.as_ref().map(AsFd::as_fd))
}
