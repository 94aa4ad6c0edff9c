//! Lets git in the sandbox use ssh remotes and sign, with no key and no agent's socket inside.
//!
//! git calls a [`client`] in place of ssh, `ssh-keygen` and gpg. That sends its arguments over a
//! socket, and the `server` outside runs the user's own program.
//!
//! | File | Job |
//! |---|---|
//! | `pins` | Reads the remotes, the ssh command and the signing key from git's config. |
//! | `remote` | Reads an ssh URL as git does. |
//! | `consent` | Decides, asks and remembers whether the agent may push and sign. |
//! | `wire` | Has the messages between client and server. |
//! | `transfer` | Serves a fetch or a push. |
//! | `signing`, `object` | Sign a commit or a tag. |
//! | `process` | Runs a program with no terminal, for as long as the client waits. |
//!
//! Security property: a request only chooses among what was pinned at the start. No argument, path
//! or descriptor from the sandbox reaches a program outside.

pub mod client;
mod consent;
mod object;
mod pins;
mod process;
mod remote;
mod server;
mod signing;
mod transfer;
mod wire;

use std::ffi::OsStr;
use std::fs::Permissions;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use hushgate_core::{HostRule, quote};
use hushgate_inventory::Context;
use hushgate_inventory::audit::Tally;
use hushgate_inventory::managers::Launcher;
use tempfile::TempDir;

use self::consent::Consents;
use self::pins::Pins;
use self::server::{Server, Service};
use self::wire::Role;
use crate::launch::Notice;
use crate::sandbox::{PROGRAMS, Plan};
use crate::stand_ins::{Environment, Shared, StandIns};

/// The program's hidden command that git calls inside the sandbox.
pub const COMMAND: &str = "shield-relay";

/// The socket's name in the relay's folder.
const SOCKET: &str = "git";

/// The variable that tells git how many settings the environment has.
const GIT_CONFIG_COUNT: &str = "GIT_CONFIG_COUNT";

/// All that is settled before the sandbox exists.
pub(crate) struct Terms {
    launcher: Launcher,
    pins: Pins,
    consents: Consents,
    only_hosts: Option<Vec<HostRule>>,
}

impl Terms {
    /// Pins the remotes and the key of the first of the `projects`, and gets the person's consent.
    pub fn settle(
        stand_ins: &StandIns,
        projects: &[PathBuf],
        only_hosts: Option<Vec<HostRule>>,
        notify: &mut dyn FnMut(Notice),
    ) -> Result<Option<Self>, hushgate_inventory::Error> {
        // Only on Linux does the sandbox have a folder of its own for the clients.
        if !cfg!(target_os = "linux") {
            return Ok(None);
        }
        let inventory = &stand_ins.inventory;
        let context = inventory.context();
        // The home folders of all sandboxes lie there, and last from run to run.
        let mut writable = projects.to_vec();
        writable.extend(stand_ins.folder().parent().map(Path::to_owned));
        let launcher = inventory.launcher(&writable);
        let pins = Pins::read(context, &launcher, projects);
        let consents = Consents::settle(inventory.policy(), stand_ins.folder(), &pins, notify)?;
        Ok(Some(Self {
            launcher,
            pins,
            consents,
            only_hosts,
        }))
    }
}

/// A relay that serves until it is dropped.
pub(crate) struct Relay {
    _server: Server,
    _folder: TempDir,
}

impl Relay {
    /// Starts serving on these `terms`, and has git in the sandbox of `plan` use the relay.
    ///
    /// If it cannot, the person is told, and the sandbox does without.
    pub fn start(
        terms: Option<Terms>,
        context: &Context,
        stand_ins: &Shared,
        plan: &mut Plan,
        notify: &mut dyn FnMut(Notice),
    ) -> Option<Self> {
        match Self::install(terms?, context, stand_ins, plan) {
            Ok(relay) => Some(relay),
            Err(error) => {
                let line = format!("ssh remotes and signing will not work inside: {error}");
                notify(Notice::Warning(&line));
                None
            }
        }
    }

    fn install(
        terms: Terms,
        context: &Context,
        stand_ins: &Shared,
        plan: &mut Plan,
    ) -> io::Result<Self> {
        let (folder, listener) = listen(context, &terms.launcher)?;
        let socket = folder.path().join(SOCKET);
        let program = std::env::current_exe()?;
        let signs = terms.pins.signer.is_configured || terms.consents.sign.is_ok();
        let lists_of_signers = terms.pins.lists_of_signers.clone();

        let service = Service {
            terms,
            folder: folder.path().to_owned(),
            tally: Tally::new(context.clone()),
            stand_ins: stand_ins.clone(),
        };
        let server = Server::start(listener, service)?;

        let ssh = add_script(plan, &program, &socket, Role::Ssh);
        plan.environment
            .insert("GIT_SSH_COMMAND".into(), ssh.into());
        plan.environment
            .insert("GIT_SSH_VARIANT".into(), "ssh".into());
        // For a user who does not sign, the real programs stay, with any key that the agent makes.
        if signs {
            for (role, setting) in [
                (Role::SshKeygen, "gpg.ssh.program"),
                (Role::Gpg, "gpg.program"),
            ] {
                let script = add_script(plan, &program, &socket, role);
                add_git_setting(&mut plan.environment, setting, &script);
            }
        }
        plan.read_only.extend(lists_of_signers);
        plan.read_only.push(socket);

        Ok(Self {
            _server: server,
            _folder: folder,
        })
    }
}

/// Makes a private folder that no sandbox can change, with a socket in it.
///
/// hushgate's own folders will not do, because the path of a socket must be short.
fn listen(context: &Context, launcher: &Launcher) -> io::Result<(TempDir, UnixListener)> {
    let chosen = context.variable("TMPDIR").map(Path::new);
    let usual = [Path::new("/tmp"), Path::new("/var/tmp")];

    let mut outcome = Err(io::Error::other(
        "the agent can write each temporary folder",
    ));
    for parent in chosen.into_iter().chain(usual) {
        let is_in_home = context.home().is_some_and(|home| parent.starts_with(home));
        if parent.is_absolute() && !is_in_home && !launcher.is_inside(parent) {
            outcome = outcome.or_else(|_| listen_below(parent));
        }
    }
    outcome
}

fn listen_below(parent: &Path) -> io::Result<(TempDir, UnixListener)> {
    let folder = tempfile::Builder::new()
        .prefix("hushgate-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(parent.canonicalize()?)?;
    let listener = UnixListener::bind(folder.path().join(SOCKET))?;
    Ok((folder, listener))
}

/// Gives the sandbox a script that runs the client in this `role`, and returns its path.
fn add_script(plan: &mut Plan, program: &Path, socket: &Path, role: Role) -> String {
    let mut script = b"#!/bin/sh\nexec ".to_vec();
    script.extend(quote::bytes(program.as_os_str().as_bytes()));
    script.extend(format!(" {COMMAND} {} ", role.program()).bytes());
    script.extend(quote::bytes(socket.as_os_str().as_bytes()));
    script.extend(b" -- \"$@\"\n");

    let path = format!("{PROGRAMS}/relay-{}", role.program());
    plan.start.files.push((PathBuf::from(&path), script));
    path
}

/// Adds a setting to those in the `environment`, where it beats every config file.
fn add_git_setting(environment: &mut Environment, name: &str, value: &str) {
    let count = environment.get(OsStr::new(GIT_CONFIG_COUNT));
    let number: usize = count
        .and_then(|count| count.to_str()?.parse().ok())
        .unwrap_or(0);

    environment.insert(format!("GIT_CONFIG_KEY_{number}").into(), name.into());
    environment.insert(format!("GIT_CONFIG_VALUE_{number}").into(), value.into());
    let count = number.saturating_add(1).to_string();
    environment.insert(GIT_CONFIG_COUNT.into(), count.into());
}
