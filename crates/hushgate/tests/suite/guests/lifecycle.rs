//! Create, rotate, reset and remove, against a real git server. A folder stands in for the VM.

use super::{guest, listed, sshd, world};
use crate::servers::{forge, logins};
use crate::store::{STORE, set, stored};
use crate::world::{Ran, SECRET, World, assert_has};

fn with_token(world: &World, words: &str, token: &str) -> Ran {
    world.shell(&format!(
        "echo {token} | hushgate guest {words} --clone-token"
    ))
}

#[track_caller]
fn in_vm(world: &World, script: &str) -> String {
    world
        .hushgate(&["guest", "shell", "vm", "--", "sh", "-ec", script])
        .ok()
        .replace("Welcome", "")
}

#[test]
fn a_github_vm_is_created_rotated_reset_and_removed() {
    let world = world();
    let _forge = forge(&world, &["github.com"], &["acme/app"]);
    let used = |token: &str| {
        assert_eq!(
            logins(&world),
            [format!("x-access-token:{token}@github.com")]
        )
    };
    with_token(
        &world,
        "create vm --repo https://github.com/acme/app.git",
        "first",
    )
    .ok();
    used("first");
    set(&world, "GH_TOKEN", "second", "--guest vm");
    set(
        &world,
        "K",
        SECRET,
        "--guest vm --scope github.com/acme/app/api",
    );
    assert_eq!(
        in_vm(
            &world,
            "cd github.com/acme/app; git fetch; touch mine ~/other; cat README; direnv exec . printenv GH_TOKEN"
        ),
        "hello\nsecond\n"
    );
    used("second");

    let files = || {
        in_vm(
            &world,
            "ls -d other github.com/acme/app/mine github.com/acme/app/api/.env 2>/dev/null | xargs -n1 basename | xargs",
        )
    };
    assert_has(&guest(&world, "reset vm").failed(2), &["--yes"]);
    for (keep, left) in [("home", ".env mine other\n"), ("checkout", ".env mine\n")] {
        guest(&world, &format!("reset vm --yes --keep {keep}")).ok();
        assert_eq!((files().as_str(), logins(&world).len()), (left, 0));
    }
    guest(&world, "reset vm --yes").ok();
    assert_eq!(files(), ".env\n");
    used("second");

    assert_has(
        &with_token(&world, "reset vm --yes", "bad").failed(1),
        &["token was not stored"],
    );
    assert_eq!(
        in_vm(&world, "echo $GH_TOKEN; ! grep -rw \"'bad'\" ."),
        "second\n"
    );
    logins(&world);
    with_token(&world, "reset vm --yes", "third").ok();
    used("third");
    assert_eq!(
        stored(&world, "--guest vm"),
        format!("GH_TOKEN=third\n\n[github.com/acme/app/api]\nK={SECRET}\n")
    );
    guest(&world, "rm vm --yes").ok();
    assert_eq!(
        world
            .shell("ls ../lima; hushgate secret list; hushgate guest list")
            .ok(),
        ""
    );
}

#[test]
fn a_gitlab_token_is_stored_for_the_parent_folder_and_the_deepest_is_reused() {
    let world = world();
    let _forge = forge(&world, &["git.example.test"], &["a/b/app"]);
    let create = "create vm --repo https://git.example.test/a/b/app.git";
    assert_has(
        &with_token(&world, create, "one").failed(2),
        &["--clone-forge gitlab"],
    );
    with_token(&world, &format!("{create} --clone-forge GitLab"), "one").ok();
    assert_eq!(
        stored(&world, "--guest vm"),
        "[git.example.test/a/b]\nGITLAB_TOKEN=one\n"
    );
    world
        .shell("hushgate secret rm GITLAB_TOKEN --guest vm --scope git.example.test/a/b")
        .ok();
    set(
        &world,
        "GITLAB_TOKEN",
        "wide",
        "--guest vm --scope git.example.test",
    );
    set(
        &world,
        "GITLAB_TOKEN",
        "deep",
        "--guest vm --scope git.example.test/a",
    );
    let before = (logins(&world), stored(&world, "--guest vm")).1;
    guest(&world, "reset vm --yes").ok();
    assert_eq!(
        (logins(&world), stored(&world, "--guest vm")),
        (vec!["oauth2:deep@git.example.test".to_owned()], before)
    );

    let _sshd = sshd(&world);
    with_token(
        &world,
        "add box --ssh box --repo https://git.example.test/a/b/app.git --clone-forge gitlab",
        "own",
    )
    .ok();
    assert_eq!(
        world.read("../box/git.example.test/a/b/app/README"),
        "hello\n"
    );
    assert_has(
        &guest(&world, "reset box --yes").failed(1),
        &["only a VM that it created"],
    );
}

#[test]
fn nothing_is_lost_to_a_stopped_or_missing_vm_a_failed_reset_or_a_damaged_store() {
    let world = world();
    guest(&world, "create vm").ok();
    guest(&world, "stop vm").ok();
    assert_has(
        &set(&world, "K", SECRET, "--guest vm"),
        &["at its next start"],
    );
    assert_eq!(listed(&world)[0]["pending"], true);
    guest(&world, "start vm").ok();
    assert_eq!(
        (
            in_vm(&world, "echo work > file; echo $K").trim(),
            &listed(&world)[0]["pending"]
        ),
        (SECRET, &false.into())
    );

    world.write("../lima/broken", "");
    assert_has(
        &guest(&world, "reset vm --yes --keep home").failed(1),
        &["kept.tar", "next reset restores"],
    );
    assert_has(
        &guest(&world, "rm vm --yes --force").failed(1),
        &["kept.tar"],
    );
    assert_eq!(
        world
            .shell(&format!("rm ../lima/broken; grep -rl {SECRET} ~"))
            .out,
        ""
    );
    guest(&world, "reset vm --yes").ok();
    assert_eq!(
        in_vm(&world, "cat file; echo $K"),
        format!("work\n{SECRET}\n")
    );

    let store = std::fs::read(world.path(STORE)).unwrap();
    world.write(STORE, "junk");
    assert_has(&guest(&world, "reset vm --yes").failed(1), &["damaged"]);
    world.write(STORE, store);
    world.shell("mv ../lima/vm ../away").ok();
    assert_has(&guest(&world, "apply").failed(1), &["secrets are kept"]);
    assert_has(
        &guest(&world, "rm vm --yes").failed(1),
        &["no such instance"],
    );
    world
        .shell("mv ../away ../lima/vm; echo {} > ../lima/vm/config")
        .ok();
    assert_has(
        &guest(&world, "rm vm --yes").failed(1),
        &["not the one that hushgate made"],
    );
    assert_eq!(
        in_vm(&world, "cat file; echo $K"),
        format!("work\n{SECRET}\n")
    );
}

#[test]
fn sandbars_profiles_keep_guests_of_one_name_apart() {
    let world = world();
    let _sshd = sshd(&world);
    world.write("../box/.local/bin/limactl", world.read("../bin/limactl"));
    let profiles = "\u{feff}version: 1\r\nprofiles:\r\n- {id: local, type: local}\r\n\
                    - {id: a1, name: big box, type: remote-ssh, host: box.test, user: guest, port: 2222, lima_home: \"~/it's lima\"}\r\n\
                    - {id: a2, name: pve, type: proxmox, host: pve.test, node: one, pool: p}\r\n";
    world.write("~/.config/sandbar/profiles.yaml", profiles);
    assert_has(&guest(&world, "profile import").err, &["big-box, pve"]);
    set(&world, "K", "far", "--guest vm@guest@box.test:2222");
    for name in ["vm@big-box", "vm"] {
        guest(&world, &format!("create {name}")).ok();
    }
    set(&world, "K", "near", "--guest vm@local");
    let seen = ["vm@big-box", "vm@local"]
        .map(|name| guest(&world, &format!("shell {name} -- printenv K")).ok());
    assert_eq!(seen, ["Welcomefar\n", "Welcomenear\n"]);
    assert!(world.path("../box/it's lima/vm").exists());
    assert_has(
        &guest(&world, "stop vm").failed(2),
        &["vm@big-box, vm@local"],
    );
    assert_has(
        &guest(&world, "profile rm big-box").failed(1),
        &["uses this profile"],
    );
    assert_has(
        &guest(&world, "add x --ssh=-oProxyCommand=id").failed(2),
        &["ssh destination"],
    );
}

#[test]
fn the_registry_of_format_1_opens_and_a_newer_one_is_left_alone() {
    let (world, path) = (world(), "~/.local/share/hushgate/guests.json");
    world.write(path, include_str!("../../fixtures/guests-v1.json"));
    world.write("../bin/ssh", "#!/bin/sh\nexit 255\n");
    assert_has(
        &listed(&world).to_string(),
        &[
            r#""profile":"big","kind":"lima","address":"vm","created":true,"repository":"https://github.com/acme/app""#,
        ],
    );
    world.write(path, r#"{"version": 2}"#);
    assert_has(
        &guest(&world, "profile add a --ssh a").failed(1),
        &["newer hushgate"],
    );
    assert_eq!(world.read(path), r#"{"version": 2}"#);
}
