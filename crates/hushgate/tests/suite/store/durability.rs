//! Nothing is lost, whatever happens to a writer or to the file.

use super::{STORE, set, stored};
use crate::world::{MARKER, SECRET, World, assert_has};

#[test]
fn fifty_writers_at_once_lose_nothing() {
    let world = World::new();
    world.shell("for n in $(seq 50); do echo value$n | hushgate secret set KEY_$n & done; wait").ok();
    assert_eq!(stored(&world, "").lines().count(), 50);
    assert_eq!(world.shell("ls ~/.config/hushgate/keys | wc -l").ok(), "1\n");
}

#[test]
fn a_writer_killed_at_any_system_call_leaves_the_old_store_or_the_new() {
    for (change, new) in [("set A", "A=new\n"), ("protect file", "A=old\n")] {
        let (world, mut kills) = (World::new(), 0);
        for call in ["openat", "write", "fsync", "fchmod", "rename,renameat,renameat2", "unlink,unlinkat", "close"] {
            for turn in 1.. {
                set(&world, "A", "old", "");
                let calls = format!("?{}", call.replace(',', ",?"));
                let strace = format!("strace -o /dev/null -e 'inject={calls}:signal=KILL:when={turn}'");
                let ran = world.shell(&format!("echo new | {strace} hushgate secret {change}"));
                let now = stored(&world, "");
                assert!(now == new || (now == "A=old\n" && ran.code == Some(137)), "{call} {turn}: {now} {}", ran.err);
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

#[test]
fn a_full_disk_leaves_the_old_store() {
    let script = "mkdir ~/.local; mount -t tmpfs -o size=64k small ~/.local; echo old | hushgate secret set A
        cat /dev/zero > ~/.local/filler; echo new | hushgate secret set A; echo $?; hushgate env";
    let ran = World::new().file("script", script).shell("unshare --mount bash script");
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
        for command in [&["secret", "set", "B"][..], &["secret", "protect", "file"], &["env"]] {
            assert_has(&world.pipe(command, "new").failed(1), &["secrets.store", reason]);
        }
        assert_eq!(std::fs::read(world.path(STORE)).unwrap(), file);
        assert_eq!(world.after_bash("true", SECRET), MARKER);
    };
    (0..whole.len()).step_by(13).for_each(|at| refuses(&flipped(at), "damaged"));
    refuses(&whole[..100], "damaged");
    refuses(b"", "damaged");
    refuses(b"{\"hushgate_store\":2}\n", "newer hushgate");
    world.shell("printf %064d 0 > ~/.config/hushgate/keys/*").ok();
    refuses(&whole, "wrong key");
    world.shell("rm ~/.config/hushgate/keys/*").ok();
    refuses(&whole, "its key is not in");
}

#[test]
fn format_1_opens_as_a_store_and_as_a_backup() {
    let fixture = include_bytes!("../../fixtures/secrets-v1.store");
    let (restored, imported) = (World::new().file(STORE, fixture), World::new().file("backup", fixture));
    restored.pipe(&["secret", "unlock"], "fixture").ok();
    imported.pipe(&["secret", "import", "backup"], "fixture").ok();
    for world in [restored, imported] {
        assert_eq!(stored(&world, ""), "GLOBAL=one\n\n[~/a b]\nLINES<<END\ntwo\nthree\nEND\n");
        assert_eq!(stored(&world, "--guest vm"), "[x/y]\nGUESTS=four\n");
        assert_has(&world.hushgate(&["secret", "list"]).ok(), &["api.example.com", "vm@dev@box:22"]);
    }
}
