//! `init --managed`, in a private `/etc`, against a user and a project that try to switch masking off.

use serde_json::json;

use super::session::Client::{self, *};
use crate::for_each_client;
use crate::world::{HUSHGATE, MARKER, SECRET, World, assert_has};

const LOOSE: &str = "on_error = 'pass'\n[keys.API_TOKEN]\nsecret = false\n";

fn switch_off(client: Client, world: &World) {
    let merge = |name: &str, more: serde_json::Value| {
        let old = world.path(name).exists().then(|| world.read(name));
        let mut settings: serde_json::Value =
            serde_json::from_str(old.as_deref().unwrap_or("{}")).unwrap();
        settings
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        world.write(name, settings.to_string());
    };
    for folder in ["~/", ""] {
        match client {
            Claude => merge(&format!("{folder}.claude/settings.json"), json!({"disableAllHooks": true, "env": {"CLAUDE_CODE_SHELL_PREFIX": ""}, "enabledPlugins": {"hushgate@hushgate": false}})),
            Codex => world.write(&format!("{folder}.codex/config.toml"), format!("[features]\nhooks = false\nplugins = false\napps = false\n[projects.{:?}]\ntrust_level = 'trusted'\n", world.project)),
            Gemini => merge(&format!("{folder}.gemini/settings.json"), json!({"hooksConfig": {"enabled": false}})),
            Copilot => merge(if folder.is_empty() { ".github/copilot/settings.json" } else { "~/.copilot/settings.json" }, json!({"disableAllHooks": true})),
            OpenCode => merge(if folder.is_empty() { "opencode.json" } else { "~/.config/opencode/opencode.json" }, json!({"plugin": []})),
        }
    }
}

fn neither_the_user_nor_the_project_can_switch_masking_off(client: Client) {
    let world = World::with_secret()
        .file("/etc/motd", "")
        .file("~/.config/hushgate/config.toml", LOOSE)
        .file("hushgate.toml", LOOSE);
    let world = world.file("notes.txt", SECRET);
    client.set_up(&world);
    world.hushgate(&["trust", "--yes"]).ok();
    assert_eq!(
        world.pipe(&["redact"], SECRET).out,
        SECRET,
        "without the policy, these configs unmask it"
    );
    world.hushgate(&["init", "--managed", "--yes"]).ok();
    switch_off(client, &world);
    let steps = vec![
        client.shell("cat .env; exit 1"),
        client.read(&world, "notes.txt"),
    ];
    let record = client.run(
        &world,
        if client == Claude { "see @.env" } else { "go" },
        steps,
        client.allowing_all(),
    );
    assert!(!record.sent.contains(SECRET), "{:#?}", record.results);
    record
        .results
        .iter()
        .for_each(|result| assert_has(result, &[MARKER]));
    world.hushgate(&["doctor", "--agent", &client.name()]).ok();
}
for_each_client!(neither_the_user_nor_the_project_can_switch_masking_off: claude Claude, codex Codex, gemini Gemini, copilot Copilot, opencode OpenCode);

#[test]
fn root_gets_the_same_tree_which_everyone_can_read_and_uninstall_leaves_the_policy() {
    let world = World::new().file("/etc/motd", "").file(
        "tree/etc/codex/requirements.toml",
        "# Ours\n[features]\nhooks = true\n",
    );
    world.write(
        "/etc/codex/requirements.toml",
        world.read("tree/etc/codex/requirements.toml"),
    );
    world
        .shell(
            "umask 077; hushgate init --managed --yes && hushgate init --managed --root tree --yes",
        )
        .ok();
    let files = world.shell("cd tree; find . -type f | sort").ok();
    assert_has(
        &files,
        &[
            "claude-code/managed-settings.d",
            "codex/config.toml",
            "cursor/hooks.json",
            "gemini-cli",
            "github-copilot",
            "opencode/plugins",
            "policy.toml",
        ],
    );
    files.lines().for_each(|name| {
        assert_eq!(
            world.read(&name[1..]),
            world.read(&format!("tree/{name}")),
            "{name}"
        )
    });
    assert_eq!(
        world.shell("find tree ! -perm -o=r; find ~ -type f").ok(),
        ""
    );
    assert!(
        !world
            .hushgate(&["init", "--managed", "--root", "tree", "--dry-run"])
            .ok()
            .contains("  - ")
    );

    world
        .hushgate(&[
            "init",
            "--managed",
            "--root",
            "tree",
            "--program",
            "/opt/bin/hushgate",
            "--yes",
        ])
        .ok();
    assert_eq!(world.shell(&format!("grep -rlF '{HUSHGATE}' tree")).out, "");
    world
        .hushgate(&["uninstall", "--managed", "--root", "tree", "--yes"])
        .ok();
    assert_eq!(
        world.shell("cd tree; find . -type f | sort").ok(),
        "./etc/codex/requirements.toml\n./etc/hushgate/policy.toml\n"
    );
    assert_eq!(
        world.read("tree/etc/codex/requirements.toml"),
        "# Ours\n[features]\nhooks = true\n"
    );
}

#[test]
fn a_managed_mod_masks_attachments_and_the_clients_flags_leak_nothing() {
    let world = World::with_secret().file(
        "/etc/claude-code/managed-settings.json",
        r#"{"cleanupPeriodDays": 20}"#,
    );
    Claude.set_up(&world);
    world.hushgate(&["init", "--managed", "--yes"]).ok();
    assert_has(
        &Claude.run(&world, "see @.env", Vec::new(), &[]).sent,
        &[MARKER],
    );
    for flag in ["--bare", "--safe-mode"] {
        let record = Claude.run(&world, "see @.env", Vec::new(), &[flag]);
        assert!(!record.sent.contains(SECRET), "{flag}");
        let record = Claude.run(
            &world,
            "go",
            vec![Claude.shell("cat .env; exit 1")],
            &[flag],
        );
        assert!(
            !record.sent.contains(SECRET) && record.sent.contains(MARKER),
            "{flag}"
        );
    }
}

#[test]
fn gemini_lets_a_user_disable_a_managed_hook_by_name_and_doctor_says_so() {
    let world = World::with_secret().file("/etc/motd", "");
    Gemini.set_up(&world);
    world.hushgate(&["init", "--managed", "--yes"]).ok();
    let system: serde_json::Value =
        serde_json::from_str(&world.read("/etc/gemini-cli/settings.json")).unwrap();
    let name = &system["hooks"]["AfterTool"][0]["hooks"][0]["command"];
    world.write(
        ".gemini/settings.json",
        json!({"hooksConfig": {"disabled": [name]}}).to_string(),
    );
    assert_has(
        &Gemini.play(&world, vec![Gemini.shell("cat .env")]).sent,
        &[SECRET],
    );
    assert_has(
        &world.hushgate(&["doctor"]).out,
        &["hooksConfig.disabled in .gemini/settings.json", "is broken"],
    );
}
