//! Guests: a real OpenSSH server on loopback, and Lima.

mod board;
mod delivery;
mod lifecycle;
mod lima;
mod publish;

use std::net::TcpStream;
use std::process::Stdio;
use std::time::Duration;

use crate::claude::session::tool;
use crate::servers::{Daemon, address_for};
use crate::world::{AS_USER, Ran, World};

/// The home of the account that sshd logs in to.
const BOX: &str = "../box";

pub fn world() -> World {
    let world = World::new().with_own_programs();
    let (home, config) = (world.path(BOX), world.path("../ssh/config"));
    world.write(
        "/etc/passwd",
        format!(
            "dev:x:0:0::{}:/bin/bash\nguest:x:1000:1000::{}:/bin/bash\n",
            world.home.display(),
            home.display()
        ),
    );
    world.write(
        "../bin/ssh",
        format!(
            "#!/bin/sh\nexec /usr/bin/ssh -F {} \"$@\"\n",
            config.display()
        ),
    );
    world.write("../ssh/config", "");
    world.write(
        "../bin/limactl",
        std::fs::read(tool("limactl-stand-in")).unwrap(),
    );
    let lima = world.path("../lima");
    world.shell(&format!("mkdir {BOX} ../lima")).ok();
    world.variable("LIMA_HOME", lima)
}

/// Serves the host `box`. `../ssh/programs` gets the arguments of each program that starts there.
pub fn sshd(world: &World) -> Daemon {
    let (address, folder) = (
        address_for(world, &["box.test"]),
        world.path("../ssh").canonicalize().unwrap(),
    );
    let folder = folder.display();
    world
        .shell("for key in host user; do ssh-keygen -q -t ed25519 -N '' -f ../ssh/$key; done")
        .ok();
    let settings = format!(
        "ListenAddress {address}:2222\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nPidFile none\n\
         StrictModes no\nSetEnv PATH={folder}/bin:/usr/bin:/bin\n"
    );
    world.write("../ssh/sshd_config", settings);
    world.write(
        "../ssh/known",
        format!("[box.test]:2222 {}", world.read("../ssh/host.pub")),
    );
    world.write("../ssh/config", format!("Host box box.example.com\nHostName box.test\nHost *\nPort 2222\nUser guest\nIdentityFile {folder}/user\nUserKnownHostsFile {folder}/known\n"));
    // As a user, sshd needs none of root's set-up.
    let script = format!(
        "exec {AS_USER} strace -D -f --seccomp-bpf -qq -e trace=execve -s 99999 -o {folder}/programs /usr/sbin/sshd -D -e -f {folder}/sshd_config"
    );
    let daemon = Daemon(
        world
            .command("sh")
            .args(["-c", &script])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let is_up = (0..600).any(|_| {
        TcpStream::connect((&address[..], 2222))
            .map_err(|_| std::thread::sleep(Duration::from_millis(50)))
            .is_ok()
    });
    assert!(is_up, "sshd did not start");
    daemon
}

fn with_box(world: World) -> (World, Daemon) {
    let daemon = sshd(&world);
    guest(&world, "add box --ssh box").ok();
    (world, daemon)
}

fn guest(world: &World, words: &str) -> Ran {
    world.hushgate(&Vec::from_iter(
        ["guest"].into_iter().chain(words.split(' ')),
    ))
}

/// Runs `script` over plain ssh.
fn in_box(world: &World, script: &str) -> Ran {
    Ran::of(
        world.command("sh").args(["-c", r#"ssh box "$0""#, script]),
        "",
    )
}

fn listed(world: &World) -> serde_json::Value {
    serde_json::from_str::<serde_json::Value>(&guest(world, "list --json").ok()).unwrap()["guests"]
        .take()
}
