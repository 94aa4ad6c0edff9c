//! Fetching and pushing.

use super::{PUSH, latest_in, logged, with_origin};
use crate::shield::{CONFIG, shield, shield_with};
use crate::terminal::Terminal;
use crate::world::assert_has;

#[test]
fn fetch_push_and_a_submodules_clone_work_and_are_logged() {
    let (world, _sshd) = with_origin();
    world.write(CONFIG, PUSH);
    let set_up = "set -e
        git submodule add -q box:$FORGE/lib.git lib; git commit -qm Lib; git push -q origin main";
    world.shell(set_up).ok();

    let script = "set -e
        git fetch -q origin; git pull -q origin main
        head -c 3000000 /dev/urandom > large; git add large; git commit -qm Inside
        git push -qu origin main
        git clone -q --recurse-submodules box:$FORGE/app.git /tmp/copy
        cmp large /tmp/copy/large; git -C /tmp/copy/lib log --format=%s; git -C lib fetch -q";

    assert_eq!(shield(&world, script).ok(), "First\n");
    assert_eq!(latest_in(&world, "app"), "Inside");
    assert_has(
        &logged(&world),
        &[
            "git fetch, sent, box:/",
            "lib.git\n",
            "git push, sent, box:/",
        ],
    );
}

#[test]
fn another_repository_a_shell_and_extra_options_are_refused() {
    let (world, _sshd) = with_origin();
    world.write(CONFIG, PUSH);
    let fetch = r#""git-upload-pack '$FORGE/app.git'""#;
    let calls = [
        "box".to_owned(),
        "box 'touch $FORGE/planted'".to_owned(),
        format!(r#"box {fetch}"; touch $FORGE/planted""#),
        format!(r#"-oProxyCommand="touch $FORGE/planted" box {fetch}"#),
        format!(r#"-o ProxyCommand="touch $FORGE/planted" box {fetch}"#),
        format!("-p 2222 box {fetch}"),
        format!("root@box {fetch}"),
        r#"box "git-upload-archive '$FORGE/app.git'""#.to_owned(),
    ];
    let mut script = "git ls-remote box:$FORGE/other.git; echo $?\n".to_owned();
    for call in &calls {
        script += &format!("$GIT_SSH_COMMAND {call}; echo $?\n");
    }

    let ran = shield(&world, &script);

    assert_eq!(ran.out, format!("128\n{}", "255\n".repeat(calls.len())));
    assert_eq!(ran.err.matches("refused, because").count(), calls.len() + 1);
    assert_has(&ran.err, &["other.git is not", "`git remote add`"]);
    assert!(!world.path("../forge/planted").exists());
    assert!(!world.read("../ssh/programs").contains("git-upload"));
    assert_has(&logged(&world), &["git fetch, refused", "git ssh, refused"]);

    world.shell("git ls-remote box:$FORGE/other.git").ok();
    assert!(world.read("../ssh/programs").contains("git-upload"));
}

#[test]
fn the_users_ssh_command_agent_rewrites_and_push_url_apply() {
    let (world, _sshd) = with_origin();
    let socket = world.project.with_file_name("agent");
    let world = world.variable("SSH_AUTH_SOCK", socket).file(CONFIG, PUSH);
    let _agent = super::signing::agent_with(&world, "../ssh/user");
    let set_up = r#"set -e
        rm ../ssh/user; sed s/'Host box'/'Host work'/ ../ssh/config > ../ssh/work
        git config core.sshCommand "/usr/bin/ssh -F $FORGE/../ssh/work"
        git config url."ssh://work:2222$FORGE/".insteadOf forge:
        git remote set-url origin forge:app.git; git remote set-url --push origin forge:lib.git"#;
    world.shell(set_up).ok();

    let script = "set -e; git fetch -q; git commit -q --allow-empty -m Inside
        git push -q origin main; ! git push -q forge:app.git main; echo ${SSH_AUTH_SOCK:-none}";

    assert_eq!(shield(&world, script).ok(), "none\n");
    assert_eq!(latest_in(&world, "lib"), "Inside");
    assert_eq!(latest_in(&world, "app"), "First");
}

#[test]
fn only_hosts_holds_for_the_host_behind_an_alias() {
    let (world, _sshd) = with_origin();

    for hosts in ["api.test", "box", "box.test:443"] {
        let ran = shield_with(&world, &format!("--only-hosts {hosts}"), "git fetch -q");
        assert_has(&ran.failed(128), &["does not list box.test:2222"]);
    }
    shield_with(&world, "--only-hosts box.test", "git fetch -q").ok();
}

#[test]
fn ssh_never_asks_on_the_terminal() {
    let (world, _sshd) = with_origin();
    world.write("../ssh/known", "");
    let world = world
        .variable("GIT_SSH_COMMAND", "ssh -o BatchMode=no")
        .file(CONFIG, PUSH);

    let mut outside = Terminal::run(&world, &["run", "--", "git", "fetch"]);
    outside.wait_for("Are you sure").press("no\r").finish();
    let mut inside = Terminal::run(&world, &["shield", "--", "git", "fetch"]);

    assert_eq!(inside.finish(), Some(128));
    assert_has(&inside.history, &["verification failed", "may not ask"]);
    assert!(!inside.history.contains("Are you sure"));
}

#[test]
fn a_client_that_hangs_up_ends_ssh() {
    let (world, _sshd) = with_origin();
    // Its first run never ends by itself, and its second waits for the first to be gone.
    let ssh = r#"#!/bin/sh
        if [ ! -e $FORGE/pid ]; then echo $$ > $FORGE/pid; umask; exec sleep 600; fi
        for _ in $(seq 600); do kill -0 $(cat $FORGE/pid) || exec echo gone; sleep 0.1; done"#;
    world.write("../bin/ssh", ssh);

    let script = r#"fetch="git-upload-pack '$FORGE/app.git'"; mkfifo /tmp/out
        $GIT_SSH_COMMAND box "$fetch" > /tmp/out & head -1 /tmp/out; kill -9 $!
        $GIT_SSH_COMMAND box "$fetch""#;

    assert_eq!(shield(&world, script).ok(), "0077\ngone\n");
    assert_has(&logged(&world), &["git fetch, cancelled"]);
}
