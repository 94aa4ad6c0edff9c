//! The last steps, inside the sandbox, before the command takes this process's place.

use std::fs;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use hushgate_platform::os;

use super::Start;

/// A warning if this is a Node project, and its Node's `fetch` ignores the proxy variables.
pub fn old_node(directory: &Path) -> Option<String> {
    let version = directory.join("package.json").exists().then(|| {
        Command::new("node")
            .arg("--version")
            .stdin(Stdio::null())
            .output()
            .ok()
    })??;
    let version = String::from_utf8_lossy(&version.stdout).trim().to_owned();
    let mut numbers = version
        .strip_prefix('v')?
        .split('.')
        .map_while(|number| number.parse::<u32>().ok());
    let is_old = matches!(
        (numbers.next()?, numbers.next()?),
        (..22 | 23, _) | (22, ..21)
    );
    is_old.then(|| format!("hushgate: fetch in Node {version} ignores proxies, so it would send stand-ins; Node 22.21 and 24 use the broker"))
}

pub fn inside(channel: OwnedFd) -> io::Result<ExitCode> {
    let channel = UnixStream::from(channel);
    let Start {
        directory,
        command,
        files,
        confined_port,
    } = Start::receive(&channel)?;
    for (path, bytes) in files {
        let write = || {
            fs::create_dir_all(path.with_file_name(""))?;
            let _ = fs::remove_file(&path);
            fs::File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&path)?
                .write_all(&bytes)
        };
        match write() {
            // The system's own file shows there already.
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::AlreadyExists
                ) => {}
            outcome => {
                outcome.map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?
            }
        }
    }
    std::env::set_current_dir(&directory)?;
    #[cfg(target_os = "linux")]
    super::linux::finish(&channel, confined_port)?;
    #[cfg(not(target_os = "linux"))]
    let _ = confined_port;
    drop(channel);
    os::heed_keyboard_signals();
    old_node(&directory)
        .iter()
        .for_each(|warning| _ = writeln!(io::stderr(), "{warning}"));
    let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let error = Command::new(program).args(arguments).exec();
    let advice = ". For one that is not found inside the shield alone, add --read DIR";
    Ok(hushgate_platform::programs::report_no_start(
        &program.to_string_lossy(),
        &error,
        advice,
    ))
}
