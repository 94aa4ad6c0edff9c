//! git's ssh remotes and signatures in the shield, against a real sshd, `ssh-keygen` and gpg.

mod consent;
mod planted;
mod signing;
mod transfers;

use serde_json::Value;

use super::committed;
use crate::guests;
use crate::servers::Daemon;
use crate::world::World;

const PUSH: &str = "[shield]\npush = true\n";

/// Makes a project whose `origin` is `$FORGE/app.git` on the host `box`.
///
/// `lib.git` and `other.git` lie beside that, and each has one commit.
fn with_origin() -> (World, Daemon) {
    let world = committed(guests::world());
    let sshd = guests::sshd(&world);
    let forge = world.project.with_file_name("forge");
    let world = world.variable("FORGE", forge);
    let script = "set -e
        for name in app lib other; do git clone -q --bare . $FORGE/$name.git; done
        git remote add origin box:$FORGE/app.git";
    world.shell(script).ok();
    (world, sshd)
}

/// Returns the subject of the latest commit on `main` in one of the forge's repositories.
fn latest_in(world: &World, name: &str) -> String {
    let script = format!("git -C $FORGE/{name}.git log -1 --format=%s main");
    world.shell(&script).ok().trim().to_owned()
}

/// Returns each entry of the audit log as its tool, its outcome and its destination.
fn logged(world: &World) -> String {
    let log: Value = serde_json::from_str(&world.hushgate(&["log", "--json"]).ok()).unwrap();
    let mut lines = String::new();
    for entry in log["entries"].as_array().unwrap() {
        assert_eq!(entry["version"], 1);
        let fields = ["tool", "outcome", "destination"];
        lines += &fields
            .map(|name| entry[name].as_str().unwrap_or("-"))
            .join(", ");
        lines.push('\n');
    }
    lines
}
