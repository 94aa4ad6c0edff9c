//! Nothing is lost, whatever happens to a writer or to the file.

use super::{STORE, set, stored};
use crate::world::{MARKER, SECRET, World, assert_has};

#[test]
fn fifty_writers_at_once_lose_nothing() {
    let world = World::new();
    world
        .shell("for n in $(seq 50); do echo value$n | hushgate secret set KEY_$n & done; wait")
        .ok();
    assert_eq!(stored(&world, "").lines().count(), 50);
    assert_eq!(
        world.shell("ls ~/.config/hushgate/keys | wc -l").ok(),
        "1\n"
    );
}

#[test]
fn a_writer_killed_at_any_system_call_leaves_the_old_store_or_the_new() {
    for (change, new) in [("set A", "A=new\n"), ("protect file", "A=old\n")] {
        let (world, mut kills) = (World::new(), 0);
        for call in [
            "openat",
            "write",
            "fsync",
            "fchmod",
            "linkat",
            "rename,renameat,renameat2",
            "unlink,unlinkat",
            "close",
        ] {
            for turn in 1.. {
                set(&world, "A", "old", "");
                assert_no_litter(&world);
                let calls = format!("?{}", call.replace(',', ",?"));
                let strace =
                    format!("strace -o /dev/null -e 'inject={calls}:signal=KILL:when={turn}'");
                let ran = world.shell(&format!("echo new | {strace} hushgate secret {change}"));
                let now = stored(&world, "");
                assert!(
                    now == new || (now == "A=old\n" && ran.code == Some(137)),
                    "{call} {turn}: {now} {}",
                    ran.err
                );
                if ran.code == Some(0) {
                    break;
                }
                assert_eq!(ran.code, Some(137), "{}", ran.err);
                kills += 1;
            }
        }
        assert!(kills > 20);
    }
}

/// The store and its one key are all that there is.
#[track_caller]
fn assert_no_litter(world: &World) {
    let names =
        world.shell("ls -A ~/.local/share/hushgate; ls -A ~/.config/hushgate/keys | sed -E 's/^[0-9a-f]{32}$/KEY/'");
    assert_eq!(names.ok(), "secrets.store\n.gitignore\nKEY\n");
}

/// Runs `command`, and kills it at its `turn`th use of any of `calls`.
fn killed_at(calls: &str, turn: usize, command: &str) -> String {
    format!(
        "strace -o /dev/null -e 'inject=?{}:signal=KILL:when={turn}' {command}",
        calls.replace(',', ",?")
    )
}

#[test]
fn a_first_writer_that_is_killed_leaves_no_spare_key() {
    for turn in 1.. {
        let world = World::new();
        let ran = world.shell(&format!(
            "echo new | {}",
            killed_at("fsync", turn, "hushgate secret set A")
        ));
        set(&world, "A", "old", "");
        assert_no_litter(&world);
        if ran.code != Some(137) {
            assert!(ran.code == Some(0) && turn > 4, "{}", ran.err);
            break;
        }
    }
}

#[test]
fn keys_that_another_store_or_anything_else_needs_are_kept() {
    let world = World::new().file("~/.config/hushgate/keys/stand-ins", "other");
    let elsewhere = "XDG_DATA_HOME=~/elsewhere hushgate secret";
    world.shell(&format!("echo far | {elsewhere} set B")).ok();
    set(&world, "A", "old", "");
    let killed = world.shell(&killed_at(
        "rename,renameat,renameat2",
        2,
        "hushgate secret protect file; exit $?",
    ));
    assert_eq!(killed.code, Some(137));

    // A store that was moved away may come back.
    world.shell(&format!("mv {STORE} moved")).ok();
    set(&world, "C", "meanwhile", "");
    world.shell(&format!("mv moved {STORE}")).ok();
    world.hushgate(&["secret", "protect", "file"]).ok();
    assert_eq!(stored(&world, ""), "A=old\n");
    assert_has(
        &world
            .shell(&format!("{elsewhere} export --plain --yes"))
            .ok(),
        &["B=far"],
    );
    assert_eq!(world.read("~/.config/hushgate/keys/stand-ins"), "other");
}

#[test]
fn format_1_of_a_change_of_key_is_finished() {
    let spare = "~/.config/hushgate/keys/0123456789abcdef0123456789abcdef";
    let world = World::new()
        .file(STORE, include_bytes!("../../fixtures/secrets-v1.store"))
        .file(spare, "");
    world.write(
        &format!("{STORE}.rekey"),
        include_bytes!("../../fixtures/rekey-v1.json"),
    );
    world.pipe(&["secret", "unlock"], "fixture").ok();
    set(&world, "A", "new", "");
    assert!(!world.path(spare).exists() && !world.path(&format!("{STORE}.rekey")).exists());
}

#[test]
fn a_killed_export_leaves_no_plain_value_under_another_name() {
    let world = World::new();
    set(&world, "API_TOKEN", SECRET, "");
    let mut kills = 0;
    for calls in [
        "write",
        "fchmod",
        "fsync",
        "linkat",
        "rename,renameat,renameat2",
        "close",
    ] {
        for turn in 1.. {
            let ran = world.shell(&killed_at(
                calls,
                turn,
                "hushgate secret export --plain --yes plain; exit $?",
            ));
            let holders = world
                .shell(&format!("grep -rl {SECRET} .; rm -f plain"))
                .ok();
            assert!(
                holders == "./plain\n" || (holders.is_empty() && ran.code == Some(137)),
                "{calls}: {holders}"
            );
            if ran.code != Some(137) {
                break;
            }
            kills += 1;
        }
    }
    assert!(kills > 5);
}

#[test]
fn a_full_disk_leaves_the_old_store() {
    let script = "mkdir ~/.local; mount -t tmpfs -o size=64k small ~/.local; echo old | hushgate secret set A
        cat /dev/zero > ~/.local/filler; echo new | hushgate secret set A; echo $?; hushgate env";
    let ran = World::new()
        .file("script", script)
        .shell("unshare --mount bash script");
    assert_eq!(ran.out, "1\nexport A='old'\n");
    assert_has(&ran.err, &["secrets.store: No space left"]);
}

#[test]
fn a_store_that_cannot_be_read_is_named_and_never_replaced() {
    let world = World::with_secret();
    set(&world, "A", "old", "");
    let whole = std::fs::read(world.path(STORE)).unwrap();
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
    let refuses = |file: &[u8], reason: &str| {
        world.write(STORE, file);
        for command in [
            &["secret", "set", "B"][..],
            &["secret", "protect", "file"],
            &["env"],
        ] {
            assert_has(
                &world.pipe(command, "new").failed(1),
                &["secrets.store", reason],
            );
        }
        assert_eq!(std::fs::read(world.path(STORE)).unwrap(), file);
        assert_eq!(world.after_bash("true", SECRET), MARKER);
    };
    (0..whole.len())
        .step_by(13)
        .for_each(|at| refuses(&flipped(at), "damaged"));
    refuses(&whole[..100], "damaged");
    refuses(b"", "damaged");
    refuses(b"{\"hushgate_store\":2}\n", "newer hushgate");
    world
        .shell("printf %064d 0 > ~/.config/hushgate/keys/*")
        .ok();
    refuses(&whole, "wrong key");
    world.shell("rm ~/.config/hushgate/keys/*").ok();
    refuses(&whole, "its key is not in");
}

#[test]
fn format_1_opens_as_a_store_and_as_a_backup() {
    let fixture = include_bytes!("../../fixtures/secrets-v1.store");
    let (restored, imported) = (
        World::new().file(STORE, fixture),
        World::new().file("backup", fixture),
    );
    restored.pipe(&["secret", "unlock"], "fixture").ok();
    imported
        .pipe(&["secret", "import", "backup"], "fixture")
        .ok();
    for world in [restored, imported] {
        assert_eq!(
            stored(&world, ""),
            "GLOBAL=one\n\n[~/a b]\nLINES<<END\ntwo\nthree\nEND\n"
        );
        assert_eq!(stored(&world, "--guest vm"), "[x/y]\nGUESTS=four\n");
        assert_has(
            &world.hushgate(&["secret", "list"]).ok(),
            &["api.example.com", "vm@dev@box:22"],
        );
    }
}
