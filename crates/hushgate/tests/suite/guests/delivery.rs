//! Delivery over ssh, read back by the real programs there.

use serde_json::json;

use super::{BOX, guest, in_box, listed, with_box, world};
use crate::claude::session::{bash, play};
use crate::servers::{forge, logins};
use crate::store::{AWKWARD, set, stored};
use crate::world::{SECRET, World, assert_has};

const VALUES: [&str; 12] = [
    AWKWARD,
    "it's",
    "a\nb\n",
    "\\",
    "\\n'",
    "$A ${B:-c} $(d)",
    " a # b ",
    "\"",
    "'\\''",
    "日本語 😀\r\u{1}\t",
    "",
    "'}\\\"$",
];

fn import(world: &World, scopes: serde_json::Value) -> crate::world::Ran {
    world.write(
        "secrets.json",
        json!({"version": 2, "vms": {"box": scopes}}).to_string(),
    );
    world.hushgate(&["secret", "import", "secrets.json", "--yes"])
}

#[test]
fn shells_and_direnv_read_awkward_values_exactly_and_no_argument_holds_one() {
    let early_return = "case $- in *i*) ;; *) return;; esac\n";
    let (world, _sshd) = with_box(world().file("../box/.bashrc", early_return));
    let values = |prefix: &str| {
        serde_json::Map::from_iter(
            VALUES
                .iter()
                .enumerate()
                .map(|(at, value)| (format!("{prefix}{at}"), json!(value))),
        )
    };
    assert_has(
        &import(
            &world,
            json!({"": values("G"), "a/b-c": values("S"), "a-b/c": {"S0": "other"}, "a/b-c/d": {"S1": "deep"}}),
        )
        .err,
        &["Applied to box"],
    );
    let print = |prefix: &str| {
        format!(
            "printenv -0 {}",
            (0..VALUES.len())
                .map(|at| format!("{prefix}{at} "))
                .collect::<String>()
        )
    };
    let (global, scoped, expected) = (print("G"), print("S"), VALUES.join("\0") + "\0");
    for script in [
        global.clone(),
        format!("env -i HOME=\"$HOME\" dash -lc '{global}'"),
        format!("env -i HOME=\"$HOME\" bash -lc '{global}'"),
        format!("direnv exec a/b-c {scoped}"),
        format!("cd a/b-c; dash -c '. ~/.config/hushgate/directory.sh; {scoped}'"),
    ] {
        assert_eq!(in_box(&world, &script).ok(), expected, "{script}");
    }
    assert_eq!(
        in_box(
            &world,
            "direnv exec a-b/c printenv S0; direnv exec a/b-c/d printenv S1 S3"
        )
        .ok(),
        "other\ndeep\n\\\n"
    );
    assert_eq!(
        in_box(
            &world,
            "stat -c %a .config/hushgate{,/secrets.env,/directory.sh} a/b-c/.env"
        )
        .ok(),
        "700\n600\n600\n600\n"
    );

    let traced = |command: &str| {
        world.write("value", SECRET);
        world
            .shell(&format!(
                "strace -f -qq -e trace=execve -s 99999 -o trace {command} < value"
            ))
            .ok();
        [world.read("trace"), world.read("../ssh/programs")]
            .map(|programs| programs.contains(SECRET))
    };
    assert_eq!(
        traced("hushgate secret set GH_TOKEN --guest box --scope x"),
        [false, false]
    );
    assert_eq!(
        traced(
            "ssh box 'cd x; git init -q; echo url=https://github.com | git credential fill | grep -c password'"
        ),
        [false, false]
    );
    assert_eq!(
        traced(&format!("ssh box true {SECRET}")),
        [true, true],
        "the control"
    );
}

#[test]
fn the_users_files_stay_and_removal_leaves_nothing() {
    let own = [
        (".profile", "umask 022"),
        ("dots/bashrc", "\u{feff}# mine\r\n"),
        ("app/.env", "OWN=1\nK=mine\n"),
        (".gitconfig", "[user]\n\tname = Dev\n"),
    ];
    let world = world();
    own.iter()
        .for_each(|(name, text)| world.write(&format!("{BOX}/{name}"), text));
    world.write("../box/.claude/settings.json", "{\"model\": \"opus\"}");
    world.shell("cd ../box; ln -s dots/bashrc .bashrc; chmod 640 .profile; git init -q repo; echo A=1 > repo/.env; git -C repo add .env; mkdir rc; touch rc/.envrc").ok();
    let (world, _sshd) = with_box(world);
    assert_has(&import(&world, json!({"": {"G": SECRET}, "app": {"K": SECRET, "GH_TOKEN": SECRET}, "gone": {"K": SECRET}, "rc": {"K": SECRET}})).err, &["rc/.envrc"]);
    assert_eq!(
        in_box(
            &world,
            "direnv exec app printenv OWN K GH_TOKEN; ! direnv exec rc true"
        )
        .ok(),
        format!("1\nmine\n{SECRET}\n")
    );
    world
        .hushgate(&["secret", "rm", "K", "--guest", "box", "--scope", "gone"])
        .ok();
    assert!(!world.path("../box/gone/.env").exists());

    let refused = world
        .pipe(
            &["secret", "set", "K", "--guest", "box", "--scope", "repo"],
            SECRET,
        )
        .failed(1);
    assert_has(&refused, &["saved, but not applied", "tracked by git"]);
    assert_eq!(
        (
            world.read("../box/repo/.env").as_str(),
            &listed(&world)[0]["pending"]
        ),
        ("A=1\n", &json!(true))
    );

    assert_has(&guest(&world, "rm box").failed(2), &["--yes"]);
    guest(&world, "rm box --yes").ok();
    own.iter()
        .for_each(|(name, text)| assert_eq!(world.read(&format!("{BOX}/{name}")), *text));
    assert_eq!(
        in_box(
            &world,
            &format!("grep -rlE '{SECRET}|hushgate' .; stat -c %a .profile; readlink .bashrc")
        )
        .ok(),
        "640\ndots/bashrc\n"
    );
    assert_has(
        &world.hushgate(&["secret", "list"]).err,
        &["No stored secrets"],
    );
}

#[test]
fn a_cut_connection_leaves_whole_files_and_an_absent_guest_keeps_its_secrets() {
    let (world, sshd) = with_box(world());
    let deliver = |value: &str| {
        import(
            &world,
            json!({"": {"K": value.repeat(9999)}, "a": {"K": value.repeat(9999)}}),
        )
    };
    let sums = || {
        world
            .shell("cd ../box; cksum .config/hushgate/secrets.env a/.env")
            .ok()
    };
    deliver("new").ok();
    let new = sums();
    deliver("old").ok();
    let (old, ssh) = (sums(), world.read("../bin/ssh"));
    for length in [5000, 40_000, 100_000] {
        world.write(
            "../bin/ssh",
            ssh.replace("exec ", &format!("head -c {length} | ")),
        );
        assert!(
            if length == 5000 {
                deliver("new")
            } else {
                guest(&world, "apply")
            }
            .failed(1)
            .contains("not applied")
        );
        assert_eq!(sums(), old);
    }
    world.write("../bin/ssh", ssh);
    world.write(
        "../ssh/bin/mv",
        "#!/bin/sh\ncase $3 in */.env) kill -9 $PPID ;; *) /bin/mv \"$@\" ;; esac\n",
    );
    guest(&world, "apply").failed(1);
    assert_eq!(
        Vec::from_iter(sums().lines()),
        [new.lines().next().unwrap(), old.lines().last().unwrap()]
    );
    world.shell("rm ../ssh/bin/mv").ok();
    guest(&world, "apply").ok();
    assert_eq!(
        (sums(), world.shell("find ../box -name '*-new'").ok()),
        (new, String::new())
    );

    drop(sshd);
    assert_has(
        &world
            .pipe(&["secret", "set", "B", "--guest", "box"], "1")
            .failed(1),
        &["saved, but not applied", "refused"],
    );
    let row = &listed(&world)[0];
    assert_eq!(
        [&row["state"], &row["secrets"], &row["pending"]],
        [&json!("unreachable"), &json!(3), &json!(true)]
    );
    assert_has(&stored(&world, "--guest box"), &["B=1"]);
}

#[test]
fn git_there_uses_the_token_of_the_working_tree_and_no_helper_saves_it() {
    let logins_file = "https://me:mine@github.com\n";
    let world = world()
        .file("../box/.gitconfig", "[credential]\nhelper = store\n")
        .file("../box/.git-credentials", logins_file);
    let _forge = forge(&world, &["github.com", "git.example.test"], &["acme/app"]);
    let (world, _sshd) = with_box(world);
    import(&world, json!({"work": {"GH_TOKEN": "wide"}, "work/client": {"GH_TOKEN": "n'a$r"}, "git.example.test": {"GITLAB_TOKEN": "lab"}})).ok();
    let push = "git push -q origin HEAD:refs/heads/new$RANDOM";
    for (script, login) in [
        (
            "git clone -q https://github.com/acme/app.git work/app".to_owned(),
            "x-access-token:wide@github.com",
        ),
        (
            format!("cd work/app; git worktree add -q ../client/tree; cd ../client/tree; {push}"),
            "x-access-token:n'a$r@github.com",
        ),
        (
            "cd git.example.test; git clone -q https://git.example.test/acme/app.git".to_owned(),
            "oauth2:lab@git.example.test",
        ),
        (
            format!(
                "cd work; git clone -q https://github.com/acme/app.git ../app; cd ../app; {push}"
            ),
            "me:mine@github.com",
        ),
    ] {
        in_box(&world, &script).ok();
        assert_eq!(logins(&world), [login], "{script}");
    }
    in_box(
        &world,
        "cd work; ! git ls-remote https://git.example.test/acme/app.git",
    )
    .ok();
    let rival = in_box(
        &world,
        "cd work/app; git config credential.helper store; git fetch",
    );
    assert!(
        rival.code == Some(0) || rival.err.contains("could save it"),
        "{rival:?}"
    );
    assert_eq!(world.read("../box/.git-credentials"), logins_file);
}

#[test]
fn claude_code_there_has_a_scopes_secrets_until_it_leaves() {
    let (host, _sshd) = with_box(world());
    set(&host, "K", "everywhere", "--guest box");
    set(&host, "K", SECRET, "--guest box --scope app");
    // The client runs in a copy of the guest's home, which has no hushgate set up.
    let mut there = World::new();
    there
        .shell(&format!("cp -a {}/. ~", host.path(BOX).display()))
        .ok();
    there.project.clone_from(&there.home);
    let mut settings: serde_json::Value =
        serde_json::from_str(&there.read("~/.claude/settings.json")).unwrap();
    settings["permissions"] = json!({"allow": ["Bash"]});
    there.write("~/.claude/settings.json", settings.to_string());
    let results = play(
        &there,
        ["cd app", "printenv K | wc -c", "cd ..", "printenv K"]
            .map(bash)
            .into(),
    )
    .results;
    assert_eq!([&results[1], &results[3]], ["21", "everywhere"]);
    assert_eq!(there.shell(&format!("grep -rl {SECRET} ~/.claude")).out, "");
}

#[test]
fn one_bad_file_holds_up_no_other_and_git_add_takes_no_secret() {
    let world = world()
        .file("../box/.bashrc", "# mine\n")
        .file("../box/plain", "");
    world
        .shell("cd ../box; ln -s .bashrc .bash_profile; git init -q w; ln -s w x")
        .ok();
    let (world, _sshd) = with_box(world);
    set(&world, "K", SECRET, "--guest box --scope z");
    assert_has(
        &import(
            &world,
            json!({"plain": {"K": "1"}, "w": {"K": "w"}, "x": {"K": "x"}}),
        )
        .failed(1),
        &["~/plain/.env cannot", "~/x/.env is also"],
    );
    world
        .hushgate(&["secret", "rm", "K", "--guest", "box", "--scope", "z"])
        .failed(1);
    assert_eq!(
        in_box(
            &world,
            "ls -A z; grep -c direnv .bashrc; git -C w status -s; direnv exec w printenv K"
        )
        .ok(),
        "1\nw\n"
    );
}
