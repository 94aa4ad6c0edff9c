//! No value is lost, whatever happens to its file inside.

use std::os::unix::fs::MetadataExt;

use super::{committed, files_holding, newer, shield};
use crate::store::set;
use crate::world::{SECRET, World, assert_has, made_up};

fn original() -> String {
    format!(
        "PORT=1\nAPI_TOKEN={SECRET}\nURL=postgres://app:{}@db.test/one\n",
        made_up("database", 20)
    )
}

fn project() -> World {
    committed(World::new().file(".env", original()))
}

#[test]
fn a_refused_edit_leaves_every_value_however_the_file_is_saved() {
    let edit = "sed s/API_TOKEN/SHOP_TOKEN/ .env > /tmp/new";
    let in_python = "import fileinput\nfor line in fileinput.input('.env', inplace=True): print(line.replace('API_', 'SHOP_'), end='')";
    for script in [
        format!("{edit} && mv /tmp/new .env"),
        format!("{edit} && install -m 600 /tmp/new .env"),
        format!("{edit}; rm .env; cat /tmp/new > .env"),
        format!("{edit}; rm .env; cat /tmp/new >> .env"),
        format!("{edit}; : > .env; cp /tmp/new .env"),
        format!("{edit}; cp /tmp/new new; rm .env; mv new .env"),
        format!("{edit}; rm .env; while read -r line; do echo \"$line\"; done < /tmp/new > .env"),
        format!("{} -c \"{in_python}\"", newer("python3")),
    ] {
        let world = project();
        let ran = shield(&world, &script);
        assert_has(&ran.err, &["refused to change .env", "API_TOKEN"]);
        assert_eq!(world.read(".env"), original(), "{script}");
        assert!(!ran.err.contains("recover"), "{script}: {}", ran.err);
    }
}

#[test]
fn a_stash_that_is_popped_in_a_later_run_or_outside_gets_its_values() {
    let tracked = "cp .env real; echo API_TOKEN=changeme > .env; git add .env; git commit -qm Add; mv real .env";
    for (set_up, stash) in [
        ("", "git stash -u"),
        ("echo .env > .git/info/exclude", "git stash -a"),
        (tracked, "git stash"),
    ] {
        for is_popped_inside in [true, false] {
            let world = project();
            world.shell(set_up).ok();
            let stashed = shield(&world, stash);
            assert_has(
                &stashed.err,
                &["these values left .env: API_TOKEN, URL", "hushgate recover"],
            );
            assert!(!stashed.err.contains("refused"), "{}", stashed.err);
            assert_eq!(
                files_holding(&world, SECRET),
                [""; 0],
                "it is kept only encrypted"
            );
            if is_popped_inside {
                assert!(
                    !shield(&world, "git stash pop -q; cat .env")
                        .ok()
                        .contains(SECRET)
                );
            } else {
                world.shell("git stash pop").ok();
                assert_has(&world.read(".env"), &["HUSHFAKE"]);
                assert_has(&shield(&world, "true").err, &["has its values again"]);
            }
            assert_eq!(world.read(".env"), original(), "{stash}");
            assert!(!world.hushgate(&["keys"]).err.contains("recover"));
        }
    }
}

#[test]
fn keys_run_doctor_and_the_hooks_point_to_recover() {
    let world = project();
    shield(&world, "git stash -u").ok();
    for (session, step) in ["true", "git stash pop"].into_iter().enumerate() {
        world.shell(step).ok();
        for command in ["keys", "keys PORT", "run -- true", "doctor"] {
            assert_has(
                &world.shell(&format!("hushgate {command} 2>&1")).out,
                &["hushgate recover"],
            );
        }
        let payload = serde_json::json!({
            "session_id": format!("s{session}"),
            "tool_name": "Bash",
            "tool_input": {"command": "ls"},
            "tool_response": {"stdout": "", "stderr": ""},
        });
        assert_has(
            &world.hook("PostToolUse", payload).to_string(),
            &["hushgate recover"],
        );
    }
}

#[test]
fn a_stand_in_that_comes_home_in_a_later_run_gets_its_value() {
    let npmrc = format!(
        "//registry.example.test/:_authToken={}\n",
        made_up("npm", 30)
    );
    let compose = format!("services:\n  token: {SECRET}\n");
    for (away, home) in [
        ("cp .env .env.bak; rm .env", "mv .env.bak .env"),
        (
            "mkdir api; cp .env api/.env; rm .env",
            "cp api/.env .env; rm -r api",
        ),
        ("cp -r a b; rm -r a", "mv b a"),
        ("mv a b", "cp -r b a; rm -r b"),
        (
            "cp .npmrc saved; rm .npmrc",
            "cp saved /tmp/new; mv /tmp/new .npmrc",
        ),
        ("git stash -u", "git stash pop"),
    ] {
        let nested = format!("KEY={}\n", made_up("nested", 24));
        let files = [
            (".env", original()),
            (".npmrc", npmrc.clone()),
            ("a/.env", nested),
            ("a/compose.yml", compose.clone()),
        ];
        let world = files
            .iter()
            .fold(project(), |world, (name, text)| world.file(name, text));
        assert_has(&shield(&world, away).err, &["these values left"]);
        let back = shield(&world, home);
        assert!(
            back.code == Some(0) && !back.err.contains("these values left"),
            "{away}: {back:?}"
        );
        for (name, text) in &files {
            assert_eq!(world.read(name), *text, "{away}: {name}");
        }
    }
}

#[test]
fn a_changed_credential_file_is_refused_and_left_whole() {
    let npmrc = format!("//registry.example.test/:_authToken={SECRET}\n");
    let world = World::new().file(".npmrc", &npmrc);
    let ran = shield(
        &world,
        "{ cat .npmrc; echo strict-ssl=false; } > /tmp/new; mv /tmp/new .npmrc",
    );
    assert_has(&ran.err, &["refused to change .npmrc", "only a person"]);
    assert_eq!(world.read(".npmrc"), npmrc);
}

#[test]
fn the_shield_does_not_start_if_a_value_cannot_be_kept() {
    let world = project().file(
        "~/.local/share/hushgate/kept",
        "a file in the folder's place",
    );
    assert_has(
        &shield(&world, "rm .env").failed(1),
        &["nothing was run", "kept"],
    );
    assert_eq!(world.read(".env"), original());

    let world = project();
    shield(&world, "true").ok();
    world
        .shell("for file in ~/.local/share/hushgate/kept/*; do echo damage >> \"$file\"; done")
        .ok();
    assert_has(
        &shield(&world, "rm .env").failed(1),
        &["nothing was run", "damaged", "recover --forget"],
    );
    world.hushgate(&["recover", "--forget", "--yes"]).ok();
    shield(&world, "true").ok();
}

#[test]
fn a_value_that_the_store_holds_is_not_copied() {
    let world = World::with_secret();
    set(&world, "SHARED", SECRET, "");
    shield(&world, "rm .env").ok();
    world.hushgate(&["recover", "--yes"]).ok();
    assert_eq!(world.read(".env"), format!("API_TOKEN={SECRET}\n"));

    shield(&world, "rm .env").ok();
    world
        .shell("hushgate secret rm SHARED --yes || hushgate secret rm SHARED")
        .ok();
    assert_has(
        &world.hushgate(&["recover", "--yes"]).out,
        &["the store had its value"],
    );
    assert!(!world.path(".env").exists());
}

#[test]
fn a_full_disk_is_an_error_at_the_write() {
    let world = World::new();
    let script = format!(
        "mkdir small; mount -t tmpfs -o size=64k small small; cd small; mkdir .git
         printf 'API_TOKEN={SECRET}\\n# %4060s\\n' '' > .env; cp .env ../before; cat /dev/zero > filler
         hushgate shield -- bash -c 'echo ADDED=123456789 >> .env; echo status $?'; cmp .env ../before"
    );
    let ran = crate::world::Ran::of(
        world
            .command("unshare")
            .args(["--map-root-user", "--mount", "bash", "-c", &script]),
        "",
    );
    assert_has(&ran.err, &["echo: write error: No space left"]);
    assert_eq!(ran.ok(), "status 1\n");
}

#[test]
fn appends_from_two_shields_and_from_outside_all_arrive() {
    let world = World::with_secret();
    let appends = |name: &str| {
        format!("for n in $(seq 40); do echo {name}_$n=1 >> .env || echo failed; sleep .01; done")
    };
    let script = format!(
        "hushgate shield -- bash -c '{}' & hushgate shield -- bash -c '{}' & until grep -q _1= .env; do sleep .01; done; {}; wait",
        appends("ONE"),
        appends("TWO"),
        appends("OUT")
    );
    assert_eq!(world.shell(&script).ok(), "");
    let text = world.read(".env");
    assert!(text.starts_with(&format!("API_TOKEN={SECRET}\n")));
    assert_eq!(
        text.lines().filter(|line| line.ends_with("=1")).count(),
        120
    );
}

#[test]
fn a_kill_during_a_save_leaves_no_value_under_another_name_and_loses_none() {
    let mut kills = 0;
    for call in ["fsync", "/^rename", "pwrite64", "ftruncate", "unlinkat"] {
        for step in 1..=4 {
            let world = project();
            shield(&world, "true").ok();
            let edit = "sed -i /PORT/d .env; cp .env /tmp/new; mv /tmp/new .env";
            let killer = format!(
                "strace -f -b execve -o /dev/null -e inject={call}:signal=KILL:when={step}"
            );
            kills += usize::from(
                world
                    .shell(&format!("{killer} hushgate shield -- sh -c '{edit}'"))
                    .code
                    != Some(0),
            );
            assert!(
                files_holding(&world, SECRET)
                    .iter()
                    .all(|file| file == ".env"),
                "{call} {step}"
            );
            world.hushgate(&["recover", "--yes"]).ok();
            assert_eq!(
                world.read(".env").replace("PORT=1\n", "").trim_end(),
                original()[7..].trim_end(),
                "{call} {step}"
            );
        }
    }
    assert!(kills >= 8, "{kills}");
}

#[test]
fn litter_of_a_killed_save_is_cleared_and_stops_no_write() {
    let world = World::with_secret().file(".hushgateignore", "mine");
    let script = "cp .env .env.hushgate-$$; cp .env .hushgateA1b2C3; exec hushgate shield -- bash -c 'echo X=1 >> .env'";
    world.shell(script).ok();
    assert_eq!(world.read(".env"), format!("API_TOKEN={SECRET}\nX=1\n"));
    assert_eq!(files_holding(&world, SECRET), [".env"]);
    assert_eq!(world.read(".hushgateignore"), "mine");
}

#[test]
fn a_save_keeps_hard_links_attributes_and_bytes_that_are_not_utf8() {
    // Owner rw, user 1000 r, group none, mask r, others none.
    let acl =
        "0200000001000600ffffffff02000400e803000004000000ffffffff10000400ffffffff20000000ffffffff";
    let python = newer("python3");
    let set_attributes = format!(
        "{python} -c \"import os; os.setxattr('.env', 'user.note', b'kept'); \
         os.setxattr('.env', 'system.posix_acl_access', bytes.fromhex('{acl}'))\""
    );
    let attributes = format!(
        "{python} -c \"import os; print([os.getxattr('.env', n) for n in sorted(os.listxattr('.env'))])\""
    );
    for (padding, has_link) in [(0, true), (5000, true), (5000, false)] {
        let text = |port: u8| {
            let rest = format!(
                "\nPORT={port}\nAPI_TOKEN={SECRET}\n#{}\n",
                "-".repeat(padding)
            );
            [&b"\xef\xbb\xbf# caf\xe9"[..], rest.as_bytes()].concat()
        };
        let world = World::new().file(".env", text(1));
        world
            .shell(&format!(
                "chmod 600 .env; {set_attributes}; ! {has_link} || ln .env ../shared.env"
            ))
            .ok();
        let before = world.shell(&attributes).ok();
        shield(
            &world,
            "export LC_ALL=C; sed -i s/PORT=1/PORT=2/ .env; sed s/PORT=2/PORT=3/ .env > /tmp/new; cat /tmp/new > .env",
        )
        .ok();
        assert_eq!(std::fs::read(world.path(".env")).unwrap(), text(3));
        assert_eq!(world.shell(&attributes).ok(), before);
        assert_eq!(
            world.path(".env").metadata().unwrap().nlink(),
            1 + u64::from(has_link)
        );
    }
}

#[test]
fn values_that_return_to_a_new_file_keep_their_mode() {
    let world = World::with_secret();
    world.shell("chmod 600 .env").ok();
    shield(
        &world,
        "umask 022; text=$(cat .env); rm .env; echo \"$text\" > .env",
    )
    .ok();
    assert_eq!(world.path(".env").metadata().unwrap().mode() & 0o777, 0o600);
}
