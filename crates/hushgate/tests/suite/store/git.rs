//! Real git against `git http-backend`, over HTTPS.

use super::{set, stored};
use crate::servers::{Daemon, forge, logins};
use crate::world::{World, assert_has};

const OWN_CONFIG: &str = "[credential]\n\thelper = store";
const OWN_LOGINS: &str = "https://me:mine@github.com\n";

fn world() -> (World, Daemon) {
    let world = World::new()
        .file("~/.gitconfig", OWN_CONFIG)
        .file("~/.git-credentials", OWN_LOGINS);
    let server = forge(
        &world,
        &["github.com", "gitlab.com", "git.example.test"],
        &["acme/app"],
    );
    world
        .shell("mkdir -p ~/work/client ~/git.example.test/acme")
        .ok();
    (world.variable("GIT_TERMINAL_PROMPT", "0"), server)
}

#[track_caller]
fn logins_of(world: &World, script: &str) -> Vec<String> {
    world.shell(&format!("set -e; {script}")).ok();
    logins(world)
}

#[test]
fn each_working_tree_uses_the_token_of_its_scope_and_no_helper_saves_it() {
    let (world, _server) = world();
    set(&world, "GH_TOKEN", "global", "");
    assert_eq!(world.read("~/.gitconfig"), OWN_CONFIG);
    set(&world, "GH_TOKEN", "wide", "--scope ~/work");
    set(&world, "GH_TOKEN", "narrow", "--scope ~/work/client");
    set(
        &world,
        "GITLAB_TOKEN",
        "l@b:1",
        "--scope git.example.test/acme",
    );
    let clone = |host: &str| format!("git clone -q https://{host}/acme/app.git");
    let work = "git commit -q --allow-empty -m More; git fetch; git push -q origin HEAD:refs/heads/new$RANDOM";
    let cases = [
        (
            format!("cd ~/work; {}; cd app; {work}", clone("github.com")),
            "x-access-token:wide@github.com",
        ),
        (
            format!("{} ~/work/client/app", clone("github.com")),
            "x-access-token:narrow@github.com",
        ),
        (
            format!("cd ~/work/app; git worktree add -q ../client/tree; cd ../client/tree; {work}"),
            "x-access-token:narrow@github.com",
        ),
        (
            format!(
                "cd ~/git.example.test/acme; {}; cd app; {work}",
                clone("git.example.test")
            ),
            "oauth2:l@b:1@git.example.test",
        ),
        (
            format!("cd; {}; cd app; {work}", clone("github.com")),
            "me:mine@github.com",
        ),
        (
            format!("cd ~/work; {} ~/outside", clone("github.com")),
            "me:mine@github.com",
        ),
        (
            format!("{} --bare ~/work/bare", clone("github.com")),
            "x-access-token:wide@github.com",
        ),
    ];
    cases
        .iter()
        .for_each(|(script, login)| assert_eq!(logins_of(&world, script), [*login], "{script}"));
    for (folder, host) in [
        ("work", "gitlab.com"),
        ("work", "git.example.test"),
        ("git.example.test/acme", "gitlab.com"),
    ] {
        assert!(logins_of(&world, &format!("cd ~/{folder}; ! {} other", clone(host))).is_empty());
    }
    for request in [
        "protocol=http\nhost=github.com\n",
        "protocol=https\nhost=github.com:8443\n",
    ] {
        assert_eq!(
            world
                .shell(&format!(
                    "cd ~/work; printf '{request}' | hushgate git-credential get"
                ))
                .ok(),
            ""
        );
    }
    assert_eq!(world.read("~/.git-credentials"), OWN_LOGINS);
    world.hushgate(&["uninstall", "--yes"]).ok();
    assert_eq!(world.read("~/.gitconfig"), OWN_CONFIG);
}

#[test]
fn a_rejected_login_erases_nothing_and_outside_a_scope_helpers_work_as_before() {
    let (world, _server) = world();
    set(&world, "GH_TOKEN", "bad", "--scope ~/work");
    let listing = "git ls-remote https://github.com/acme/app.git";
    assert_eq!(
        logins_of(&world, &format!("cd ~/work; ! {listing}")),
        ["x-access-token:bad@github.com"]
    );
    assert_eq!(
        [stored(&world, ""), world.read("~/.git-credentials")],
        ["[~/work]\nGH_TOKEN=bad\n", OWN_LOGINS]
    );

    world
        .pipe(&["secret", "protect", "passphrase"], "long phrase")
        .ok();
    world.hushgate(&["secret", "lock"]).ok();
    assert_has(
        &world.shell(&format!("cd ~/work; {listing}")).err,
        &["secret unlock"],
    );
    world.write("~/.git-credentials", "https://me:bad@github.com\n");
    world.write("ask", "#!/bin/sh\necho typed\n");
    let used = logins_of(
        &world,
        &format!("! {listing}; GIT_ASKPASS=$PWD/ask {listing}"),
    );
    assert_eq!(used, ["me:bad@github.com", "typed:typed@github.com"]);
    assert_eq!(
        world.read("~/.git-credentials"),
        "https://typed:typed@github.com\n"
    );
}

#[test]
fn a_repositorys_own_store_helper_never_gets_the_token() {
    let (world, _server) = world();
    world.shell("cd ~/work; git init -q; git config credential.helper 'store --file=saved'; touch saved").ok();
    let listing = "git ls-remote https://github.com/acme/app.git";
    let control =
        format!("cd ~/work; echo https://u:control@github.com > ~/.git-credentials; {listing}");
    world
        .shell(&format!("{control}; grep control saved && : > saved"))
        .ok();
    set(&world, "GH_TOKEN", "token", "--scope ~/work");
    // Where two versions of git are installed, both are tried.
    for git in world.shell("type -ap git").ok().lines() {
        let version = world.shell(&format!("{git} --version | cut -d. -f2")).ok();
        let ran = world.shell(&format!("cd ~/work; {}", listing.replacen("git", git, 1)));
        let is_new = version.trim().parse::<u32>().unwrap() >= 46;
        assert!(
            if is_new {
                ran.code == Some(0)
            } else {
                ran.err.contains(".git/config could save it")
            },
            "{ran:?}"
        );
        world.shell(&format!(
            "cd ~/work; echo url=https://github.com | {git} credential fill | {git} credential approve"
        ));
        assert_eq!(world.read("~/work/saved"), "");
    }
}

#[test]
fn the_last_token_takes_the_wiring_with_it_and_the_users_later_settings_stay() {
    let world = World::new();
    set(&world, "GH_TOKEN", "token", "--scope ~/work");
    world
        .shell("git config --global user.name Dev; git config --global --add include.path own")
        .ok();
    world
        .hushgate(&["secret", "rm", "GH_TOKEN", "--scope", "~/work"])
        .ok();
    assert_eq!(
        world.read("~/.gitconfig"),
        "[include]\n\tpath = own\n[user]\n\tname = Dev\n"
    );
}

#[test]
fn a_token_goes_to_no_host_that_is_not_its_own() {
    let world = World::new();
    world.shell("mkdir -p ~/work ~/github.com ~/odd").ok();
    let get = |folder: &str, host: &str| {
        world.shell(&format!(
            "cd ~/{folder}; printf 'protocol=https\\nhost={host}\\n' | hushgate git-credential get"
        ))
    };
    for (key, options, folder, host) in [
        (
            "GH_TOKEN",
            "--scope ~/work --host github.example.test",
            "work",
            "github.com",
        ),
        (
            "GITLAB_TOKEN",
            "--scope ~/github.com",
            "github.com",
            "github.com",
        ),
        ("GITLAB_TOKEN", "--scope ~/work", "work", "work"),
    ] {
        assert_has(
            &set(&world, key, "token", options),
            &["git does not use it"],
        );
        assert_eq!(get(folder, host).ok(), "");
    }
    set(&world, "GH_TOKEN", "wide", "--scope ~");
    set(&world, "GH_TOKEN", "two\nlines", "--scope ~/odd");
    assert_eq!(get("odd", "github.com").out, "quit=1\n");
    assert_has(&get("work", "github.com").out, &["password=wide"]);
    world.shell("rm ~/.local/share/hushgate/secrets.store").ok();
    assert_eq!(get("work", "github.com").out, "quit=1\n");
}
