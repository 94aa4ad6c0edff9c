//! Where the key is kept, and what holds while the store is locked.

use hushgate_core::Secret;
use hushgate_store::Protection;
use serde_json::json;

use super::{STORE, set, stored};
use crate::servers::Daemon;
use crate::terminal::Terminal;
use crate::world::{MARKER, SECRET, World, assert_has, made_up};

#[test]
fn without_a_keychain_the_key_is_in_a_private_file_that_is_masked_too() {
    let world = World::new().file("~/.local/share/hushgate/other", "");
    assert_has(
        &set(&world, "API_TOKEN", SECRET, ""),
        &[
            "not in a keychain",
            "not against a program that runs as you",
        ],
    );
    let modes = world
        .shell(&format!(
            "stat -c %a {STORE} ~/.local/share/hushgate ~/.config/hushgate/keys/{{*,}}"
        ))
        .ok();
    assert_eq!(modes, "600\n700\n600\n700\n");
    assert_eq!(
        world
            .shell(&format!("grep -rlaE '{SECRET}|API_TOKEN' ~"))
            .out,
        ""
    );
    assert_eq!(
        world.agent_runs("cat ~/.config/hushgate/keys/*"),
        "[REDACTED:hushgate-store-key]"
    );
    assert_eq!(world.run("echo $API_TOKEN").ok(), format!("{MARKER}\n"));
}

#[test]
fn a_locked_store_injects_nothing_and_the_user_is_told_once() {
    let (world, value) = (World::with_secret(), made_up("locked", 24));
    set(&world, "STORED", &value, "");
    world
        .pipe(&["secret", "protect", "passphrase"], "open sesame\n")
        .ok();
    assert_eq!(
        world.shell("ls ~/.config/hushgate/keys").ok(),
        "",
        "the old key is gone"
    );
    assert_eq!(world.after_bash("true", &value), "[REDACTED:STORED]");
    world.hushgate(&["secret", "lock"]).ok();

    let payload =
        json!({"session_id": "1", "tool_name": "Bash", "tool_response": {"stdout": SECRET}});
    let told = [(); 2].map(|()| world.hook("PostToolUse", payload.clone()).to_string());
    assert!(
        told[0].contains("secret unlock")
            && !told[1].contains("unlock")
            && told[1].contains(MARKER),
        "{told:?}"
    );
    assert_eq!(world.run("echo ${STORED-unset}").ok(), "unset\n");
    assert_eq!(world.hushgate(&["hook", "claude", "env"]).ok(), "");
    assert_has(&world.hushgate(&["env"]).failed(1), &["locked"]);
    assert_has(
        &world.pipe(&["secret", "unlock"], "wrong").failed(1),
        &["wrong key or passphrase"],
    );

    let unlocking =
        "echo open sesame | hushgate secret unlock 2>/dev/null; hushgate env | grep STORED";
    assert_eq!(
        world.hushgate(&["hook", "claude", "shell", unlocking]).ok(),
        "export STORED='[REDACTED:STORED]'\n"
    );
    world.hushgate(&["secret", "lock"]).ok();
    let mut terminal = Terminal::run(&world, &["secret", "list"]);
    terminal
        .wait_for("passphrase: ")
        .press("open sesame\r")
        .wait_for("STORED");
    assert!(terminal.finish() == Some(0) && !terminal.history.contains("sesame"));
}

#[test]
fn the_key_goes_to_a_real_secret_service_and_hooks_use_only_the_cache() {
    let login = tempfile::tempdir_in("/dev/shm").unwrap();
    let world = World::new().variable("XDG_RUNTIME_DIR", login.path());
    let config = "<busconfig><listen>unix:tmpdir=/dev/shm</listen><policy context='default'><allow own='*'/>\
                  <allow send_destination='*'/><allow receive_sender='*'/></policy></busconfig>";
    world.write("bus.conf", config);
    world.shell("chmod 700 $XDG_RUNTIME_DIR").ok();
    let (bus, address) = Daemon::start(
        world
            .command("dbus-daemon")
            .args(["--config-file=bus.conf", "--print-address"]),
    );
    let world = world
        .variable("DBUS_SESSION_BUS_ADDRESS", address)
        .file("password", "login");
    let start = "echo; exec gnome-keyring-daemon --foreground --unlock --components=secrets < password 2>/dev/null";
    let _keyring = Daemon::start(world.command("sh").args(["-c", start]));
    world
        .shell("for _ in $(seq 200); do echo | secret-tool store --label=ready a b && exit; sleep 0.1; done; exit 1")
        .ok();

    assert_has(&set(&world, "API_TOKEN", SECRET, ""), &["in your keychain"]);
    let key = world.shell("secret-tool lookup service hushgate").ok();
    assert!(key.len() == 64 && world.shell(&format!("grep -rlaF {key} ~")).out.is_empty());
    assert_eq!(
        world
            .shell("stat -c %a $XDG_RUNTIME_DIR/hushgate/{,*}")
            .ok(),
        "700\n600\n"
    );

    world.shell("rm -r $XDG_RUNTIME_DIR/hushgate").ok();
    assert_eq!(
        world.after_bash("true", SECRET),
        SECRET,
        "after a new login, a hook does not ask the keychain"
    );
    assert_eq!(world.run("echo $API_TOKEN").ok(), format!("{MARKER}\n"));
    drop(bus);
    assert_eq!(world.after_bash("true", SECRET), MARKER);
    assert_eq!(stored(&world, ""), format!("API_TOKEN={SECRET}\n"));
    world.hushgate(&["secret", "lock"]).ok();
    assert_has(
        &world.pipe(&["secret", "set", "B"], "x").failed(1),
        &["the keychain cannot be used"],
    );
}

#[test]
fn a_new_passphrase_must_not_be_short_and_an_old_one_still_opens() {
    let world = World::new();
    set(&world, "A", "old", "");
    let before = std::fs::read(world.path(STORE)).unwrap();
    for passphrase in ["x", "seven77", "x       ", "éééé"] {
        for command in [
            ["secret", "protect", "passphrase"],
            ["secret", "export", "backup"],
        ] {
            assert_has(
                &world.pipe(&command, passphrase).failed(1),
                &["8 or more characters"],
            );
        }
    }
    assert!(std::fs::read(world.path(STORE)).unwrap() == before && !world.path("backup").exists());

    let store = world.context().store().unwrap();
    store
        .protect(&Protection::Passphrase(Secret::new("x")))
        .unwrap();
    world.hushgate(&["secret", "lock"]).ok();
    world.pipe(&["secret", "unlock"], "x").ok();
    assert_eq!(stored(&world, ""), "A=old\n");
}
