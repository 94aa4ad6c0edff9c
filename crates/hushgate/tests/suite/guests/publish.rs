//! `publish`, from a guest over ssh to a mock of GitLab's API that commits to real repositories.

use super::{in_box, with_box, world};
use crate::servers::{Daemon, forge};
use crate::terminal::Terminal;
use crate::world::{Ran, SECRET, World, assert_has};

const TOKEN: &str = "~/.config/hushgate/drupalorg.token";
const FORK: &str = "git -C ../forge/issue/demo-7.git";

fn drupal() -> (World, [Daemon; 2]) {
    let world = world().file(TOKEN, format!("\u{feff}{SECRET}\r\n"));
    world.write(
        "~/.config/hushgate/config.toml",
        "allow_private = ['git.drupalcode.org', 'www.drupal.org']",
    );
    let server = forge(
        &world,
        &["git.drupalcode.org", "www.drupal.org"],
        &["project/demo", "issue/demo-7"],
    );
    world.shell(&format!("chmod 600 {TOKEN}")).ok();
    let certificate = world.path("../forge/cert.pem");
    let (world, sshd) = with_box(world.variable("SSL_CERT_FILE", certificate));
    in_box(
        &world,
        "git clone -q https://git.drupalcode.org/project/demo.git",
    )
    .ok();
    (world, [server, sshd])
}

fn commit(world: &World, script: &str, message: &str) {
    in_box(
        world,
        &format!(
            "set -e; cd demo; {script}; git add -A; git commit -q --allow-empty -m $'{message}'"
        ),
    )
    .ok();
}

fn publish(world: &World) -> Ran {
    world.hushgate(&["publish", "box", "demo", "7", "--yes"])
}

fn posts(world: &World) -> usize {
    world
        .shell("grep -c ^POST ../forge/calls")
        .out
        .trim()
        .parse()
        .unwrap_or(0)
}

#[test]
fn commits_are_shown_replayed_and_resumed_and_the_token_stays_here() {
    let (world, _daemons) = drupal();
    commit(
        &world,
        r"seq 2500 > long; printf '\0\377' > 'a b.bin'; printf 'x\033[2J\r\n' >> README",
        r"One \e]0;title\a",
    );
    commit(
        &world,
        "git mv long moved; echo run > tool; chmod +x tool; echo more >> README",
        "Two",
    );
    commit(&world, "rm 'a b.bin'; echo last >> moved", "Two");
    let unasked = world.hushgate(&["publish", "box", "demo", "7"]);
    assert_has(
        &unasked.out,
        &[
            "issue/demo-7, branch demo-7",
            "Issue #7: Fix it",
            "move long to moved",
            r"| x\u{1b}[2J",
            "2 bytes",
            "500 more lines",
        ],
    );
    assert!(
        unasked.code == Some(2)
            && !unasked.out.contains(['\x1b', '\x07', '\r'])
            && posts(&world) == 0
    );

    world.write("../forge/fault", "2 500");
    let halfway = publish(&world);
    let statuses = |ran: &Ran| {
        Vec::from_iter(
            ran.out
                .split("Merge request")
                .last()
                .unwrap()
                .lines()
                .skip(1)
                .map(|line| line.split(' ').next().unwrap().to_owned()),
        )
    };
    assert_eq!(
        (halfway.code, statuses(&halfway)),
        (
            Some(1),
            ["landed", "failed", "not-attempted"]
                .map(String::from)
                .into()
        )
    );
    let resumed = publish(&world);
    assert_eq!(
        statuses(&resumed),
        [
            "already-present",
            "landed",
            "landed",
            "https://git.drupalcode.org/project/demo/-/merge_requests/9"
        ],
        "{resumed:?}"
    );
    let log = "log --format='%T %an %s'";
    assert_eq!(
        world.shell(&format!("{FORK} {log} demo-7")).ok(),
        in_box(&world, &format!("git -C demo {log}")).ok()
    );
    assert_eq!(
        world.read("../forge/merge-request"),
        r#"{"source_branch":"demo-7","target_branch":"main","target_project_id":1,"title":"Issue #7: Fix it"}"#
    );

    commit(&world, "echo again >> moved", "Four");
    let mut terminal = Terminal::run(&world, &["publish", "box", "demo", "7"]);
    terminal
        .wait_for("open already")
        .wait_for("as you? [y/N]")
        .press("y\r")
        .wait_for("Reset the checkout")
        .press("y\r");
    assert_eq!(terminal.finish(), Some(0));
    assert_eq!(
        world.shell(&format!("{FORK} rev-parse demo-7")).ok(),
        in_box(&world, "git -C demo rev-parse HEAD").ok()
    );

    assert!(
        world
            .read("../forge/calls")
            .lines()
            .all(
                |call| call.ends_with(if call.starts_with("POST git.drupalcode.org/") {
                    SECRET
                } else {
                    "anonymous"
                })
            )
    );
    assert_eq!(
        world
            .shell(&format!(
                "grep -rl {SECRET} ../box ../ssh ../forge ~/.local"
            ))
            .out,
        "../forge/calls\n"
    );
    world.assert_masks("a <> b", SECRET, "[REDACTED:drupalorg.token]");
}

#[test]
fn what_cannot_be_replayed_faithfully_is_refused_before_any_write() {
    let (world, _daemons) = drupal();
    crate::store::set(
        &world,
        "API_KEY",
        &crate::world::made_up("key", 20),
        "--guest box",
    );
    assert_has(&publish(&world).failed(1), &["no commits"]);
    for (script, reason) in [
        (":", "changes nothing"),
        ("ln -s /etc/passwd link", "is a link"),
        ("echo $API_KEY > key", "holds the value of API_KEY"),
        (r"touch 'a\b'", "not a plain path"),
        ("head -c 8388609 /dev/zero > big", "8 MiB"),
        (
            "for n in 1 2 3; do yes $n | head -c 7500000 > big$n; done",
            "20 MiB",
        ),
        (
            "git checkout -qb side; touch a; git add a; git commit -qm A; git checkout -q main; git merge -q --no-ff side; touch b",
            "is a merge",
        ),
    ] {
        commit(&world, script, "Change");
        assert_has(&publish(&world).failed(1), &[reason]);
        in_box(&world, "git -C demo reset -q --hard origin/main").ok();
    }
    commit(&world, "echo mine >> README", "Mine");
    assert_has(
        &world
            .hushgate(&["publish", "box", "demo", "8", "--yes"])
            .failed(1),
        &["no fork issue/demo-8"],
    );
    let push = |target: &str| {
        world
            .shell(&format!("cd ../forge/seed; echo theirs >> README; git commit -qam Theirs; git push -q {target}"))
            .ok()
    };
    push("../issue/demo-7.git main:demo-7");
    assert_has(
        &publish(&world).failed(1),
        &["README on the fork is not what your commit changed"],
    );
    push("../project/demo.git main");
    assert_has(&publish(&world).failed(1), &["fetch that branch first"]);
    in_box(
        &world,
        "git -C demo remote set-url origin https://other.test/issue/demo-7.git",
    )
    .ok();
    assert_has(
        &publish(&world).failed(1),
        &["not a project or an issue fork"],
    );
    world.shell(&format!("chmod 640 {TOKEN}")).ok();
    assert_has(&publish(&world).failed(1), &["chmod 600"]);
    assert_eq!(posts(&world), 0);
}

#[test]
fn a_redirect_an_edge_and_a_moved_fork_each_stop_it() {
    let (world, _daemons) = drupal();
    commit(&world, "touch a", "Mine");
    for (status, reason) in [
        (307, "redirect"),
        (403, "stands in front"),
        (409, "fork has moved"),
        (401, "expired"),
    ] {
        world.write("../forge/fault", format!("1 {status}"));
        assert_has(&publish(&world).err, &[reason]);
    }
    assert!(posts(&world) == 4 && !world.read("../forge/calls").contains("elsewhere"));
    assert_has(&publish(&world).err, &["git reset --hard FETCH_HEAD"]);
    in_box(
        &world,
        "cd demo; echo more > a; git commit -qa --amend --no-edit",
    )
    .ok();
    assert_has(&publish(&world).err, &["nothing was sent"]);
    let bury = "git pull -q ../issue/demo-7.git demo-7; for n in $(seq 105); do git commit -q --allow-empty -m $n; done";
    world
        .shell(&format!(
            "cd ../forge/seed; {bury}; git push -q ../issue/demo-7.git main:demo-7"
        ))
        .ok();
    assert_has(&publish(&world).failed(1), &["not at its tip"]);
}

#[test]
fn a_value_in_what_a_guest_complains_of_is_masked() {
    let ((world, _daemons), value) = (drupal(), crate::world::made_up("key", 20));
    crate::store::set(&world, "API_KEY", &value, "--guest box");
    world.write(
        "../box/.bashrc",
        world.read("../box/.bashrc") + "echo $API_KEY >&2; exit 1\n",
    );
    assert_has(&in_box(&world, "true").err, &[&value]);
    for shown in [
        publish(&world).err,
        super::guest(&world, "rm box --yes --force").err,
    ] {
        assert!(
            shown.contains("[REDACTED:API_KEY]") && !shown.contains(&value),
            "{shown}"
        );
    }
}
