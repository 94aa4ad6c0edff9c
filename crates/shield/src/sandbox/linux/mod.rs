//! Three steps lead to the command. The first mounts the views in a mount namespace of its own, so that no
//! mount is ever left behind. The second is bubblewrap, and the third is [`super::inside`].

mod bubblewrap;
mod restrict;

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use hushgate_platform::os;
use hushgate_platform::programs::system_program;
use rustix::mount::{MountFlags, mount};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use rustix::process::{Resource, Rlimit, getegid, geteuid, getrlimit, setrlimit};

use super::{Ended, MOUNT, Outcome, Plan};
use crate::stand_ins::Shared;
use crate::view::{self, Access, Notes, Rules, View};

fn send(channel: &UnixStream, descriptor: Option<BorrowedFd>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
    Ok(rustix::net::sendmsg(
        channel,
        &[IoSlice::new(b".")],
        &mut attached,
        SendFlags::empty(),
    )
    .map(drop)?)
}

/// An error if the other side has ended.
fn receive(channel: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    if rustix::net::recvmsg(
        channel,
        &mut [IoSliceMut::new(&mut [0])],
        &mut attached,
        RecvFlags::CMSG_CLOEXEC,
    )?
    .bytes
        == 0
    {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(attached.drain().find_map(|message| {
        if let RecvAncillaryMessage::ScmRights(mut sent) = message {
            sent.next()
        } else {
            None
        }
    }))
}

fn advice() -> String {
    let is_restricted = fs::read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
        .is_ok_and(|setting| setting.starts_with(b"1"));
    let program = std::env::current_exe().unwrap_or_default();
    match is_restricted {
        true => format!(
            "AppArmor restricts user namespaces here. To let hushgate have them, save this as /etc/apparmor.d/hushgate:\n\n  \
             abi <abi/4.0>,\n  profile hushgate {program:?} flags=(unconfined) {{\n    userns,\n  }}\n\n\
             and run `sudo apparmor_parser -r /etc/apparmor.d/hushgate`"
        ),
        false => "It needs unprivileged user namespaces (the sysctl user.max_user_namespaces) and access to /dev/fuse"
            .to_owned(),
    }
}

/// Returns a view of each project, and last the one from which every other folder is shown.
fn views<'p>(plan: &'p Plan, agent_files: &[&str], disguise: &Shared) -> Vec<View<'p>> {
    let disguise = disguise.lock();
    let mut views = Vec::new();
    for root in &plan.projects {
        let rules = Rules::new(root, &plan.start.directory, agent_files, &disguise);
        views.push(View {
            root,
            access: Access::ReadWrite,
            rules,
        });
    }
    let access = Access::ReadOnly {
        hidden: bubblewrap::hidden(plan, disguise.context()),
    };
    views.push(View {
        root: Path::new("/"),
        access,
        rules: Rules::default(),
    });
    views
}

/// Runs the command of `plan`, where it cannot change the `agent_files` of a project.
///
/// `serve` gets the socket for the broker, if the sandbox has a network of its own.
pub fn run_protecting(
    plan: Plan,
    agent_files: &[&str],
    disguise: &Shared,
    serve: impl FnOnce(TcpListener),
) -> io::Result<Outcome> {
    let bubblewrap = system_program("bwrap").ok_or_else(|| {
        io::Error::other("the shield needs bubblewrap, so nothing was run; install that package")
    })?;
    let ((ours, theirs), program) = (UnixStream::pair()?, std::env::current_exe()?);
    let outside = disguise.lock().folder().join("outside");
    hushgate_platform::disk::private_folder(&outside)?;
    let mut command = Command::new(&program);
    command
        .args([MOUNT, &theirs.as_raw_fd().to_string()])
        .args(&plan.projects)
        .arg(&outside)
        .arg("--")
        .arg(&bubblewrap);
    command
        .args(bubblewrap::arguments(
            &plan,
            &outside,
            &bubblewrap,
            &program,
        )?)
        .arg(theirs.as_raw_fd().to_string());
    // The sandbox can read the environment of its first process, which is bubblewrap.
    command.env_clear().envs(&plan.environment).current_dir("/");
    os::hand_down(&mut command, &theirs);
    os::ignore_keyboard_signals();
    let mut child = command.spawn()?;
    drop(theirs);
    // This process has a descriptor for each file that any program inside has open.
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: limit.maximum,
            ..limit
        },
    );
    // The kernel has applied the command's own mask.
    rustix::process::umask(rustix::fs::Mode::empty());

    let (notes, mut served) = (Notes::default(), Vec::new());
    let mut start = || {
        for view in views(&plan, agent_files, disguise) {
            let device = receive(&ours)?.ok_or(io::ErrorKind::InvalidData)?;
            served.push(view::serve(device, view, disguise, &notes)?);
        }
        plan.start.send(&ours)?;
        receive(&ours)
    };
    match start() {
        Ok(listener) => listener.map(TcpListener::from).map_or((), serve),
        Err(error) => {
            let _ = child.kill().and_then(|()| child.wait());
            let is_told = matches!(
                error.kind(),
                io::ErrorKind::UnexpectedEof
                    | io::ErrorKind::BrokenPipe
                    | io::ErrorKind::ConnectionReset
            );
            return Err(io::Error::other(format!(
                "the sandbox could not start, so nothing was run. {}",
                if is_told { advice() } else { error.to_string() }
            )));
        }
    }
    let status = child.wait()?;
    served.into_iter().for_each(view::Served::finish);
    let noted = notes.take();
    let ended = Ended {
        status,
        refusals: Vec::from_iter(noted.unchanged),
    };
    Ok(Outcome {
        ended,
        unshown: Vec::from_iter(noted.unshown),
        watched: Vec::from_iter(noted.watched),
    })
}

/// The first step. It becomes `next`.
pub fn mount_projects(
    channel: std::os::fd::OwnedFd,
    projects: &[PathBuf],
    next: &[OsString],
) -> io::Result<Infallible> {
    let (channel, user, group) = (
        UnixStream::from(channel),
        geteuid().as_raw(),
        getegid().as_raw(),
    );
    let about =
        |what: &'static str| move |error: io::Error| io::Error::other(format!("{what}: {error}"));
    let enter = || {
        os::enter_own_namespaces()?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
    };
    enter().map_err(about("no user namespace"))?;
    for project in projects {
        let device = File::options()
            .read(true)
            .write(true)
            .open("/dev/fuse")
            .map_err(about("/dev/fuse"))?;
        let options = format!(
            "fd={},rootmode=40000,user_id={user},group_id={group},default_permissions",
            device.as_raw_fd()
        );
        mount(
            "hushgate",
            project,
            "fuse",
            MountFlags::NOSUID | MountFlags::NODEV,
            &*std::ffi::CString::new(options)?,
        )
        .map_err(io::Error::from)
        .map_err(about("mount"))?;
        send(&channel, Some(device.as_fd()))?;
    }
    let (program, arguments) = next.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    Err(Command::new(program).args(arguments).exec())
}

/// Part of the third step.
pub(super) fn finish(channel: &UnixStream, confined_port: Option<u16>) -> io::Result<()> {
    let listener = confined_port
        .map(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)))
        .transpose()?;
    restrict::this_process()?;
    send(channel, listener.as_ref().map(AsFd::as_fd))
}
