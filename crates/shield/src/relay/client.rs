//! Runs inside the sandbox, where git calls it in place of ssh, `ssh-keygen` and gpg.
//!
//! It decides nothing, because the agent can speak to the socket without it. Signatures are
//! verified here, so that no program outside has to parse them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::thread;

use hushgate_platform::programs::report_no_start;

use super::wire::{self, Kind, Request, Role};

/// How the name of the file starts into which git writes a public key from its config.
const KEY_FILE: &str = ".git_signing_key_tmp";

/// Does what git expects of `program` with these `arguments`, through the relay at `socket`.
pub fn run(program: &str, socket: &Path, arguments: &[OsString]) -> io::Result<ExitCode> {
    let role = Role::named(program).ok_or(ErrorKind::InvalidInput)?;
    let words: Vec<String> = arguments
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();

    let code = match role {
        Role::Ssh => {
            let request = Request::Transfer {
                arguments: words,
                protocol: std::env::var("GIT_PROTOCOL").ok(),
            };
            exchange(socket, &request, io::stdin(), &mut io::stdout())?
        }
        Role::SshKeygen if words.iter().take(2).eq(["-Y", "sign"]) => sign_file(socket, words)?,
        Role::SshKeygen => return Ok(run_here(Command::new(program).args(arguments))),
        Role::Gpg if words.iter().any(|word| word == "--verify") => {
            return verify_with_gpg(socket, arguments);
        }
        Role::Gpg => {
            let request = Request::Sign {
                role,
                arguments: words,
                literal_key: None,
            };
            exchange(socket, &request, io::stdin(), &mut io::stdout())?
        }
    };
    Ok(ExitCode::from(code))
}

/// Has the file that is the last of the `arguments` signed, and puts the signature beside it.
fn sign_file(socket: &Path, arguments: Vec<String>) -> io::Result<u8> {
    let file = arguments.last().cloned().unwrap_or_default();
    let key_file = arguments.iter().find(|word| word.contains(KEY_FILE));
    let request = Request::Sign {
        role: Role::SshKeygen,
        literal_key: key_file.map(fs::read_to_string).transpose()?,
        arguments,
    };

    let mut signature = Vec::new();
    let code = exchange(socket, &request, File::open(&file)?, &mut signature)?;
    if code == 0 {
        fs::write(format!("{file}.sig"), signature)?;
    }
    Ok(code)
}

/// Runs gpg with a keyring that has only the user's own public key, and trusts that.
fn verify_with_gpg(socket: &Path, arguments: &[OsString]) -> io::Result<ExitCode> {
    let mut public_key = Vec::new();
    exchange(socket, &Request::PublicKey, io::empty(), &mut public_key)?;
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("pubring.gpg"), public_key)?;

    let listing = gpg_in(folder.path())
        .args(["--with-colons", "--list-keys"])
        .output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    let mut gpg = gpg_in(folder.path());
    for line in String::from_utf8_lossy(&listing).lines() {
        if let ["pub", _, _, _, id, ..] = Vec::from_iter(line.split(':'))[..] {
            gpg.args(["--trusted-key", id]);
        }
    }
    Ok(run_here(gpg.args(arguments)))
}

fn gpg_in(folder: &Path) -> Command {
    let mut gpg = Command::new("gpg");
    gpg.args(["--quiet", "--no-autostart", "--no-permission-warning"])
        .arg("--homedir")
        .arg(folder);
    gpg
}

/// Runs the real program in the sandbox, and returns its exit code.
fn run_here(command: &mut Command) -> ExitCode {
    match command.status() {
        Ok(status) => {
            let code = status.code().and_then(|code| u8::try_from(code).ok());
            code.map_or(ExitCode::FAILURE, ExitCode::from)
        }
        Err(error) => report_no_start(&command.get_program().to_string_lossy(), &error, ""),
    }
}

/// Sends `request` and `input` to the relay, writes its `output`, and returns its exit code.
fn exchange(
    socket: &Path,
    request: &Request,
    input: impl Read + Send + 'static,
    output: &mut impl Write,
) -> io::Result<u8> {
    let stream = UnixStream::connect(socket).map_err(|error| {
        io::Error::other(format!(
            "the shield's relay for git is out of reach: {error}"
        ))
    })?;
    let sent = wire::send(&stream, Kind::Request, &serde_json::to_vec(request)?);
    // A relay that has closed the connection has left its reason there.
    if let Err(error) = sent
        && error.kind() != ErrorKind::BrokenPipe
    {
        return Err(error);
    }

    let mut sender = stream.try_clone()?;
    thread::Builder::new().spawn(move || {
        // If the relay stops reading, its answer says why.
        let _ = wire::pump(input, |piece| sender.write_all(piece));
        let _ = sender.shutdown(Shutdown::Write);
    })?;

    loop {
        match wire::receive(&stream)? {
            (Kind::Output, piece) => {
                output.write_all(&piece)?;
                output.flush()?;
            }
            (Kind::Complaint, piece) => io::stderr().write_all(&piece)?,
            (Kind::Exit, code) => return Ok(code.first().copied().unwrap_or(u8::MAX)),
            (Kind::Request, _) => return Err(ErrorKind::InvalidData.into()),
        }
    }
}
