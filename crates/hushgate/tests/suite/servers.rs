//! Real programs that serve on loopback while a test runs.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU8, Ordering};

use crate::claude::session::tool;
use crate::world::World;

pub struct Daemon(pub Child);

impl Daemon {
    /// Returns once it has printed a line, and that line.
    pub fn start(command: &mut Command) -> (Self, String) {
        let (mut daemon, mut line) = (
            Self(command.stdout(Stdio::piped()).spawn().unwrap()),
            String::new(),
        );
        BufReader::new(daemon.0.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        assert!(!line.is_empty(), "{command:?} did not start");
        (daemon, line.trim().to_owned())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Points `names` at a loopback address that no other test has, so that each can use port 443.
pub fn address_for(world: &World, names: &[&str]) -> String {
    static NEXT: AtomicU8 = AtomicU8::new(1);
    let address = format!("127.1.0.{}", NEXT.fetch_add(1, Ordering::Relaxed));
    let known = std::fs::read_to_string(world.path("/etc/hosts"))
        .unwrap_or("127.0.0.1 localhost\n".to_owned());
    world.write(
        "/etc/hosts",
        format!("{known}{address} {}\n", names.join(" ")),
    );
    address
}

/// Writes `cert.pem` and `key.pem` for `names` into `folder`.
pub fn certify(world: &World, folder: &str, names: &[&str]) {
    let issued =
        rcgen::generate_simple_self_signed(Vec::from_iter(names.iter().map(ToString::to_string)))
            .unwrap();
    world.write(&format!("{folder}/cert.pem"), issued.cert.pem());
    world.write(
        &format!("{folder}/key.pem"),
        issued.signing_key.serialize_pem(),
    );
}

pub const FORGE: &str = "../forge";

/// Serves the `repositories`, each with one commit, under each of the `names`.
pub fn forge(world: &World, names: &[&str], repositories: &[&str]) -> Daemon {
    let address = address_for(world, names);
    certify(world, FORGE, names);
    let trust = format!(
        "[http]\nsslCAInfo = {}\n",
        world.path(FORGE).join("cert.pem").display()
    );
    world.write(
        "/etc/gitconfig",
        trust + "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n",
    );
    let copies: String = repositories
        .iter()
        .map(|path| format!("git clone -q --bare seed {path}.git; "))
        .collect();
    let seed = "git init -q seed; echo hello > seed/README; git -C seed add .; git -C seed commit -qm First";
    world
        .shell(&format!("set -e; cd {FORGE}; {seed}; {copies}"))
        .ok();
    Daemon::start(
        world
            .command("node")
            .arg(tool("git-server.mjs"))
            .arg(address)
            .arg(world.path(FORGE)),
    )
    .0
}

/// Each `user:token@host` since the last call.
pub fn logins(world: &World) -> Vec<String> {
    let log = world
        .shell(&format!("cd {FORGE}; cat logins; rm logins"))
        .out;
    BTreeSet::from_iter(log.lines().map(str::to_owned))
        .into_iter()
        .collect()
}
