//! Runs a command where it sees stand-ins, its project, the system's programs and little else.
//!
//! Security property: if any part cannot be set up, the command does not run.

pub mod home;
pub mod inputs;
mod inside;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod macos;
pub(crate) mod protected;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::inside::{inside, old_node};
#[cfg(target_os = "linux")]
pub use self::linux::mount_projects;
#[cfg(target_os = "linux")]
#[doc(hidden)]
pub use self::linux::run_protecting;
#[cfg(not(target_os = "linux"))]
#[doc(hidden)]
pub use self::macos::run_protecting;
use crate::stand_ins::{Environment, Shared};

/// The program's hidden commands that set a sandbox up.
pub const INSIDE: &str = "shield-inside";
pub const MOUNT: &str = "shield-mount";

pub struct Plan {
    /// The folders that the command may change. The first is the project.
    pub projects: Vec<PathBuf>,
    pub home: PathBuf,
    /// What it gets in place of the home folder.
    pub own_home: PathBuf,
    pub read_only: Vec<PathBuf>,
    /// Files in `read_only` folders that it must not read.
    pub hidden: Vec<PathBuf>,
    /// It may write there, but the writes stay in the sandbox.
    pub layered: Vec<PathBuf>,
    /// The agent's login, which it must be able to renew.
    pub writable_files: Vec<PathBuf>,
    pub environment: Environment,
    pub start: Start,
}

/// What is done inside, where a link that an earlier run left can lead nowhere else.
#[derive(Deserialize, Serialize)]
pub struct Start {
    pub directory: PathBuf,
    pub command: Vec<OsString>,
    /// Paths and their contents.
    #[serde(skip)]
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// In a network of its own, the port on which the broker is to be reached.
    pub confined_port: Option<u16>,
}

pub struct Ended {
    pub status: std::process::ExitStatus,
    /// Why writes were refused, which the command learns only as an error's number.
    pub refusals: Vec<String>,
}

/// How the command ended, and all that the person should then be told.
#[doc(hidden)]
pub struct Outcome {
    pub ended: Ended,
    /// Why reads were refused.
    pub unshown: Vec<String>,
    /// The files that may have been left with a cover in a value's place.
    pub watched: Vec<PathBuf>,
}

/// Runs the command of `plan`. `serve` gets the socket for the broker, if the sandbox has a network of its own.
pub fn run(plan: Plan, disguise: &Shared, serve: impl FnOnce(TcpListener)) -> io::Result<Ended> {
    disguise
        .lock()
        .keep_below(&plan.projects)
        .map_err(io::Error::other)?;
    Ok(run_protecting(plan, &protected::RELEASED_AGENT_FILES, disguise, serve)?.ended)
}

impl Start {
    fn send(&self, mut channel: &UnixStream) -> io::Result<()> {
        let paths: Vec<_> = self.files.iter().map(|(path, _)| path).collect();
        for part in [&serde_json::to_vec(&(self, paths))?]
            .into_iter()
            .chain(self.files.iter().map(|(_, bytes)| bytes))
        {
            channel.write_all(&(part.len() as u64).to_le_bytes())?;
            channel.write_all(part)?;
        }
        Ok(())
    }

    fn receive(mut channel: &UnixStream) -> io::Result<Self> {
        let mut part = || {
            let (mut length, mut bytes) = ([0; 8], Vec::new());
            channel.read_exact(&mut length)?;
            channel
                .take(u64::from_le_bytes(length))
                .read_to_end(&mut bytes)
                .map(|_| bytes)
        };
        let (start, paths): (Self, Vec<PathBuf>) = serde_json::from_slice(&part()?)?;
        Ok(Self {
            files: paths
                .into_iter()
                .map(|path| Ok((path, part()?)))
                .collect::<io::Result<_>>()?,
            ..start
        })
    }
}
