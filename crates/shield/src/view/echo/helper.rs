//! The process that makes calls through the mount, only for the events that they raise.
//!
//! It cannot be a thread. One that waits for its own process's answer could not be killed.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::fs::{
    AtFlags, FileType, Mode, OFlags, ResolveFlags, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT,
};
use serde::{Deserialize, Serialize};

use crate::sandbox::{ECHO, descriptors};

/// This program, even if an upgrade has replaced its file.
const OWN_PROGRAM: &str = "/proc/self/exe";

const WITHIN_THE_MOUNT: ResolveFlags = ResolveFlags::BENEATH
    .union(ResolveFlags::NO_SYMLINKS)
    .union(ResolveFlags::NO_XDEV);

/// A call that raises one kind of event.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize)]
pub enum Call {
    /// `IN_CREATE`, for a file of the type in this mode.
    Make(u32),
    /// `IN_DELETE`, and `IN_DELETE_SELF` on the file.
    Unlink,
    /// The same for a folder.
    RemoveFolder,
    /// `IN_MODIFY`.
    Write,
    /// `IN_ATTRIB`.
    Touch,
    /// `IN_CLOSE_WRITE`.
    Close,
    /// None. The path is only looked up.
    Visit,
}

/// A running helper. It is killed when this is dropped.
pub struct Helper {
    process: Child,
    channel: UnixStream,
}

impl Helper {
    /// Starts a helper for the mount whose top folder is `root`.
    pub fn start(root: BorrowedFd) -> io::Result<Self> {
        let (channel, theirs) = UnixStream::pair()?;
        descriptors::send(&channel, Some(root))?;
        let process = Command::new(OWN_PROGRAM)
            .arg0("hushgate")
            .arg(ECHO)
            .env_clear()
            .current_dir("/")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { process, channel })
    }

    /// Returns the number by which the kernel names the helper in its calls.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Has the helper make `call` on the `path` below the top folder, and tells whether it could.
    pub fn make(&mut self, call: Call, path: &Path) -> io::Result<bool> {
        let mut line = serde_json::to_vec(&(call, path.as_os_str()))?;
        line.push(b'\n');
        self.channel.write_all(&line)?;
        let mut answer = [0];
        self.channel.read_exact(&mut answer)?;
        Ok(answer != [0])
    }

    /// Kills the helper, and waits until it has ended.
    pub fn end(&mut self) {
        if self.process.kill().is_ok() {
            let _ = self.process.wait();
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.end();
    }
}

/// Makes the calls that arrive on standard input, until that ends.
pub fn serve_as_helper() -> io::Result<()> {
    let mut channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let root = descriptors::receive(&channel)?.ok_or(ErrorKind::InvalidData)?;

    for line in BufReader::new(channel.try_clone()?).lines() {
        let (call, path): (Call, OsString) = serde_json::from_str(&line?)?;
        let is_made = make(&root, call, path.as_ref()).is_ok();
        channel.write_all(&[is_made.into()])?;
    }
    Ok(())
}

fn make(root: &OwnedFd, call: Call, path: &Path) -> io::Result<()> {
    let name = path.file_name().ok_or(ErrorKind::InvalidInput)?;
    let above = Path::new(".").join(path.with_file_name(""));
    let folder = open(root, &above, OFlags::PATH | OFlags::DIRECTORY)?;

    match call {
        Call::Make(mode) => match FileType::from_raw_mode(mode) {
            FileType::Directory => rustix::fs::mkdirat(folder, name, Mode::empty())?,
            FileType::Symlink => rustix::fs::symlinkat(".", folder, name)?,
            other => rustix::fs::mknodat(folder, name, other, Mode::empty(), 0)?,
        },
        Call::Unlink => rustix::fs::unlinkat(folder, name, AtFlags::empty())?,
        Call::RemoveFolder => rustix::fs::unlinkat(folder, name, AtFlags::REMOVEDIR)?,
        Call::Write | Call::Touch => {
            // Setting only the time of the last write counts as a write.
            let accessed = if call == Call::Write {
                UTIME_OMIT
            } else {
                UTIME_NOW
            };
            let times = Timestamps {
                last_access: special_time(accessed),
                last_modification: special_time(UTIME_NOW),
            };
            rustix::fs::utimensat(folder, name, &times, AtFlags::SYMLINK_NOFOLLOW)?;
        }
        Call::Visit => drop(open(&folder, name.as_ref(), OFlags::PATH)?),
        Call::Close => drop(open(
            &folder,
            name.as_ref(),
            OFlags::WRONLY | OFlags::NONBLOCK,
        )?),
    }
    Ok(())
}

fn open(folder: &OwnedFd, path: &Path, flags: OFlags) -> rustix::io::Result<OwnedFd> {
    rustix::fs::openat2(folder, path, flags, Mode::empty(), WITHIN_THE_MOUNT)
}

fn special_time(meaning: rustix::fs::Nsecs) -> Timespec {
    Timespec {
        tv_sec: 0,
        tv_nsec: meaning,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn no_call_goes_through_a_link_or_leaves_the_top_folder() {
        let scratch = Scratch::new();
        let diary = scratch.write("home/diary", "");
        scratch.link("project/up", "../home");
        let root = OwnedFd::from(std::fs::File::open(scratch.path("project")).unwrap());

        for path in ["up/diary".as_ref(), "../home/diary".as_ref(), &*diary] {
            assert!(make(&root, Call::Unlink, path).is_err());
        }

        assert!(diary.exists());
        make(&root, Call::Unlink, "up".as_ref()).unwrap();
    }
}
