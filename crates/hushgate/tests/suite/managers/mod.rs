//! Secret managers. dotenvx, sops, Vault, the aws CLI and pass are real, and `op` is a script.

mod real_tools;
mod references;
mod shielded;
mod slips;

use crate::claude::session::tool;
use crate::world::{World, made_up};

const CONFIG: &str = "~/.config/hushgate/config.toml";

/// Answers as `op read` does, from the files in `../items`, and logs each call.
const OP: &str = r#"#!/bin/sh
here=$(dirname "$0")
echo "$# $*" >> "$here/../op.log"
{ pwd; env; } > "$here/../op.env"
item="$here/../items/${2#op://}"
[ -f "$item" ] || { echo "[ERROR] isn't an item; try $(cat "$here/../items/dev/shop/key")" >&2; exit 1; }
cat "$item"; echo
"#;

/// Returns a value that has no token's shape, so that it is masked only if it is known.
fn value(name: &str) -> String {
    made_up(name, 20)
}

/// Returns a project with this `.env`, and an `op` that has `op://dev/shop/key` and `…/other`.
fn with_op(env: &str) -> World {
    World::new()
        .with_own_programs()
        .file("../bin/op", OP)
        .file("../items/dev/shop/key", value("key"))
        .file("../items/dev/shop/other", value("other"))
        .file(".env", env)
}

/// Returns a world with the real tools on its `PATH`.
fn with_tools() -> World {
    let world = World::new();
    let path = format!(
        "{}:{}:{}",
        world.shell("printf %s \"$PATH\"").ok(),
        tool("../target/conda/bin").display(),
        tool("node_modules/.bin").display()
    );
    world.variable("PATH", path)
}

fn trusted(world: World) -> World {
    world.hushgate(&["trust", "--yes"]).ok();
    world
}

/// Returns the calls of `op` since the last time.
fn op_calls(world: &World) -> Vec<String> {
    let log = world.shell("sort ../op.log; rm ../op.log").out;
    log.lines().map(str::to_owned).collect()
}

/// Returns the real value that `hushgate run` gives to `key`.
#[track_caller]
fn injected(world: &World, key: &str) -> String {
    let script = format!("printf %s \"${key}\"");
    let arguments = ["run", "--no-mask", "--only", key, "sh", "-c", &script];
    world.hushgate(&arguments).ok()
}

/// Lists the files in the world that hold `value`, except for the made-up manager's own.
fn files_holding(world: &World, value: &str) -> String {
    let script = format!("grep -rlaF --exclude-dir=items -e '{value}' ..");
    world.shell(&script).out
}
