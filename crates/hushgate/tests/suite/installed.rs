//! hushgate as a package manager leaves it. `scripts/test-packages` points the first test at each package.

use std::path::Path;

use crate::claude::session::{bash, install, play};
use crate::clients::session::Client;
use crate::world::{HUSHGATE, MARKER, SECRET, World, assert_has};

/// With `folder` on the PATH, in place of the build's.
fn world_with(folder: &Path) -> World {
    let claude = Client::Claude.program().with_file_name("");
    let world = World::with_secret().variable(
        "PATH",
        format!(
            "{}:{}:{}",
            folder.display(),
            claude.display(),
            std::env::var("PATH").unwrap()
        ),
    );
    install(&world, &[]);
    world
}

fn seen_by_claude(world: &World) -> String {
    play(world, vec![bash("cat .env")]).sent
}

#[test]
fn an_installed_copy_runs_and_protects_claude_code() {
    let folder = std::env::var_os("HUSHGATE_INSTALLED")
        .map_or(Path::new(HUSHGATE).with_file_name(""), Into::into);
    let world = world_with(&folder);
    assert!(seen_by_claude(&world).contains(SECRET));
    assert_has(
        &world
            .shell("set -e; hushgate demo; hushgate init --yes; hushgate doctor")
            .ok(),
        &["[REDACTED:STRIPE_KEY]"],
    );
    let sent = seen_by_claude(&world);
    assert!(sent.contains(MARKER) && !sent.contains(SECRET));
    let settings: serde_json::Value =
        serde_json::from_str(&world.read("~/.claude/settings.json")).unwrap();
    let hook = settings["hooks"]["PostToolUse"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    assert!(
        std::fs::read(hook).unwrap().starts_with(b"\x7fELF"),
        "{hook}"
    );
}

#[test]
fn hooks_outlast_the_cache_that_npx_ran_it_from() {
    let cache = tempfile::tempdir().unwrap();
    let (modules, launcher) = (
        cache.path().join("_npx/1/node_modules"),
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../packaging/npm-launcher"),
    );
    let (world, platform) = (
        world_with(&modules.join(".bin")),
        if cfg!(target_arch = "aarch64") {
            "linux-arm64"
        } else {
            "linux-x64"
        },
    );
    let unpack = format!(
        "install -D {HUSHGATE} hushgate-{platform}/hushgate; install -D {launcher} hushgate/hushgate; ln -s ../hushgate/hushgate .bin"
    );
    world
        .shell(&format!(
            "set -e; mkdir -p {0}/.bin; cd {0}; {unpack}",
            modules.display()
        ))
        .ok();
    assert_has(
        &world.shell("hushgate init --yes").err,
        &["hooks use a copy"],
    );
    drop(cache);
    assert_has(&seen_by_claude(&world), &[MARKER]);
}

#[test]
fn completions_load_and_each_command_has_a_page() {
    let script = "set -e; source <(hushgate completions bash); COMP_WORDS=(hushgate shi) COMP_CWORD=1; _hushgate hushgate shi hushgate; echo ${COMPREPLY[@]}
                  hushgate completions zsh | zsh -n; hushgate completions fish | fish -n; hushgate man pages; cat pages/hushgate-guest-add.1";
    assert_has(
        &World::new().shell(script).ok(),
        &["shield\n", r"\-\-clone\-token"],
    );
}
