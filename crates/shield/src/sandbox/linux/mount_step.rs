//! The child's first step, in which it mounts the views that its parent serves.

use std::convert::Infallible;
use std::ffi::{CString, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use hushgate_platform::os;
use rustix::fs::{Mode, OFlags};
use rustix::mount::{MountFlags, mount};
use rustix::process::{getegid, geteuid};

use super::descriptors;

/// The ids that this process has, and keeps in its new user namespace.
#[derive(Clone, Copy)]
struct Ids {
    user: u32,
    group: u32,
}

/// Who checks the permissions of the files in a view.
#[derive(Clone, Copy)]
enum Judge {
    /// The real folder does, as for the user outside. The kernel would have to ask for a folder's
    /// mode again after each change in it.
    Disk,
    /// The kernel does too, by the modes that it is told. So root gets no more than its own.
    Kernel,
}

/// Mounts a view over each of `projects` in new namespaces, and then becomes the command `next`.
///
/// The last is the view of all other folders. The device and the top folder of each are sent over
/// `channel`.
pub fn mount_projects(
    channel: OwnedFd,
    projects: &[PathBuf],
    next: &[OsString],
) -> io::Result<Infallible> {
    let channel = UnixStream::from(channel);
    let ids = Ids {
        user: geteuid().as_raw(),
        group: getegid().as_raw(),
    };
    enter_namespaces(ids).map_err(|error| explained("no user namespace", &error))?;

    for (position, project) in projects.iter().enumerate() {
        let judge = if position + 1 == projects.len() {
            Judge::Kernel
        } else {
            Judge::Disk
        };
        let device = mount_view(project, ids, judge)?;
        let root = rustix::fs::open(project, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        descriptors::send(&channel, Some(device.as_fd()))?;
        descriptors::send(&channel, Some(root.as_fd()))?;
    }

    let (program, arguments) = next.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    Err(Command::new(program).args(arguments).exec())
}

fn enter_namespaces(Ids { user, group }: Ids) -> io::Result<()> {
    os::enter_own_namespaces()?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// Mounts a FUSE file system over `folder`, and returns the device from which to serve it.
fn mount_view(folder: &Path, Ids { user, group }: Ids, judge: Judge) -> io::Result<File> {
    let device = File::options()
        .read(true)
        .write(true)
        .open("/dev/fuse")
        .map_err(|error| explained("/dev/fuse", &error))?;

    let permissions = match judge {
        Judge::Disk => "",
        Judge::Kernel => ",default_permissions",
    };
    let options = CString::new(format!(
        "fd={},rootmode=40000,user_id={user},group_id={group}{permissions}",
        device.as_raw_fd()
    ))?;
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    mount("hushgate", folder, "fuse", flags, options.as_c_str())
        .map_err(|error| explained("mount", &error.into()))?;
    Ok(device)
}

fn explained(what: &str, error: &io::Error) -> io::Error {
    io::Error::other(format!("{what}: {error}"))
}
