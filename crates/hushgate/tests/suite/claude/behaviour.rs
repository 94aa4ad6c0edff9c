//! Claude Code works as before, and fails closed.

use serde_json::json;

use super::session::{ALL, Layer, Session, bash, install, play, read, tool};
use crate::world::{HUSHGATE, MARKER, Ran, SECRET, World, assert_has};

#[test]
fn permission_rules_decide_exactly_as_before() {
    let outcomes = |layers, shown: &str| {
        let rules = json!({"defaultMode": "default", "allow": ["Bash(touch allowed)"], "ask": ["Bash(touch asked)"], "deny": ["Bash(touch denied)", "Edit(locked.txt)"]});
        let world = World::with_secret().file(
            "~/.claude/settings.json",
            json!({"permissions": rules}).to_string(),
        );
        let world = world
            .file("locked.txt", format!("K={SECRET}"))
            .file("unlisted.txt", format!("K={SECRET}"));
        install(&world, layers);
        let names = ["allowed", "asked", "denied", "unlisted"];
        let mut steps = names.map(|name| bash(&format!("touch {name}"))).to_vec();
        for name in ["locked.txt", "unlisted.txt"] {
            steps.extend([
                read(&world, name),
                (
                    "Write",
                    json!({"file_path": world.path(name), "content": format!("K={shown}\nB=2")}),
                ),
            ]);
        }
        let results = play(&world, steps)
            .results
            .join("\n")
            .replace(world.project.to_str().unwrap(), "");
        assert_eq!(
            names.map(|name| world.path(name).exists()),
            [true, false, false, false]
        );
        assert_eq!(
            [world.read("locked.txt"), world.read("unlisted.txt")],
            [(); 2].map(|()| format!("K={SECRET}"))
        );
        results.replace(shown, "")
    };
    let before = outcomes(&[], SECRET);
    assert_eq!(outcomes(ALL, MARKER), before);
    assert_eq!(outcomes(&[Layer::Hooks], MARKER), before);
}

#[test]
fn the_shell_the_users_prefix_and_their_hooks_work_as_before() {
    let world =
        World::with_secret().file("sub/start-server", "#!/bin/sh\nsleep 600 &\necho started\n");
    let world = world.file(
        "~/own prefix",
        "#!/bin/sh\nWRAPPED=$1 exec bash -c \"$2\"\n",
    );
    let hook = json!({"type": "command", "command": r#"printf '{"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":"own hook ran"}}'"#});
    let settings = json!({
        "permissions": {"allow": ["Bash"]},
        "env": {"CLAUDE_CODE_SHELL_PREFIX": format!("{} -x", world.path("~/own prefix").display())},
        "hooks": {"SessionStart": [{"hooks": [hook]}]},
    });
    world.write("~/.claude/settings.json", settings.to_string());
    install(&world, ALL);
    let steps = vec![
        bash("cd sub"),
        bash("ls; echo $WRAPPED; echo second >&2; [[ -n $BASH_VERSION ]] && echo bash"),
        bash("./start-server"),
        bash("hushgate run -- sh -c 'echo $API_TOKEN; echo ${#API_TOKEN}'"),
    ];
    let record = play(&world, steps);
    assert_eq!(
        record.results[1..],
        [
            "start-server\n-x\nsecond\nbash",
            "started",
            &format!("{MARKER}\n20")
        ]
    );
    assert_has(&record.sent, &["own hook ran"]);
}

#[test]
fn a_project_install_works_and_uninstall_leaves_a_working_client() {
    let world = World::with_secret();
    install(&world, &[]);
    world.write(
        "~/.claude.json",
        json!({"projects": {world.project.to_str().unwrap(): {"hasTrustDialogAccepted": true}}})
            .to_string(),
    );
    let session = || {
        Session {
            prompt: "see @.env",
            steps: vec![bash("cat .env; false")],
            ..Session::default()
        }
        .run(&world)
    };
    world.hushgate(&["init", "--project", "--yes"]).ok();
    let protected = session();
    assert!(!protected.sent.contains(SECRET) && protected.results[0].contains(MARKER));
    world.hushgate(&["uninstall", "--project", "--yes"]).ok();
    let unprotected = session();
    assert!(
        unprotected.results[0].contains(SECRET) && !unprotected.shown.contains("hushgate"),
        "{}",
        unprotected.shown
    );
}

#[test]
fn each_layer_withholds_output_after_an_internal_error() {
    for layer in ALL {
        let world = World::with_secret().file("data.txt", SECRET);
        install(&world, &[*layer]);
        let mut steps = vec![
            bash("truncate -s 9M big.env"),
            bash("cat data.txt"),
            ("mcp__files__show", json!({"path": "data.txt"})),
        ];
        if *layer != Layer::Shell {
            steps.extend([
                read(&world, "data.txt"),
                ("Grep", json!({"pattern": "fake", "output_mode": "content"})),
            ]);
        }
        let record = play(&world, steps);
        assert!(
            !record.sent.contains(SECRET),
            "{layer:?}: {:#?}",
            record.results
        );
        for result in &record.results[1..] {
            assert_has(
                result,
                &[
                    "hushgate withheld this",
                    "big.env: larger than 8 MiB",
                    "on_error",
                ],
            );
        }
    }
}

#[test]
fn the_mod_withholds_output_when_the_binary_is_gone() {
    let world = World::with_secret();
    install(&world, &[]);
    std::fs::copy(HUSHGATE, world.path("hushgate")).unwrap();
    world.shell("./hushgate init --yes").ok();
    let record = play(
        &world,
        vec![bash("rm hushgate"), read(&world, ".env"), bash("cat .env")],
    );
    assert!(!record.sent.contains(SECRET));
    record.results[1..]
        .iter()
        .for_each(|result| assert_has(result, &["run `hushgate init` again"]));
}

#[test]
fn the_shell_filter_survives_safe_mode_and_disable_all_hooks() {
    for (flags, settings) in [
        (&["--safe-mode"][..], "{}"),
        (&[], r#"{"disableAllHooks": true}"#),
    ] {
        let world = World::with_secret().file(".claude/settings.json", settings);
        install(&world, ALL);
        let record = Session {
            steps: vec![bash("cat .env"), read(&world, ".env")],
            flags,
            ..Session::default()
        }
        .run(&world);
        assert_eq!(record.results[0], format!("API_TOKEN={MARKER}"));
        assert_has(&record.results[1], &[SECRET]);
    }
}

#[test]
fn settings_with_a_byte_order_mark_still_protect() {
    let settings = "\u{feff}{\r\n\t\"permissions\": {\"allow\": [\"Read\"]}\r\n}";
    for bytes in [
        settings.as_bytes().to_vec(),
        settings.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let world = World::with_secret().file("~/.claude/settings.json", bytes);
        world.hushgate(&["init", "--yes"]).ok();
        assert_has(
            &play(&world, vec![read(&world, ".env")]).results[0],
            &[MARKER],
        );
    }
}

/// The client carries the declarations, and unpacks them for its `plugin-authoring` skill.
#[test]
fn the_mod_type_checks_against_the_clients_declarations() {
    let world = World::new();
    Session {
        prompt: "/plugin-authoring",
        ..Session::default()
    }
    .run(&world);
    world
        .shell(
            "cp \"$TMPDIR\"/claude-*/bundled-skills/*/*/plugin-authoring/types/claude-code.d.ts .",
        )
        .ok();
    let options = json!({"target": "es2023", "lib": ["es2023"], "types": [], "module": "esnext", "moduleResolution": "bundler", "strict": true, "noUncheckedIndexedAccess": true, "noEmit": true, "skipLibCheck": true, "allowImportingTsExtensions": true});
    let files = json!([
        "claude-code.d.ts",
        tool("../crates/agents/claude-plugin/hooks/register.ts")
    ]);
    world.write(
        "tsconfig.json",
        json!({"compilerOptions": options, "files": files}).to_string(),
    );
    Ran::of(&mut world.command(tool("node_modules/.bin/tsc")), "").ok();
}

#[test]
fn the_shell_filter_works_with_the_clients_sandbox() {
    for layers in [&[Layer::Shell][..], &[]] {
        let sandbox =
            json!({"enabled": true, "failIfUnavailable": true, "enableWeakerNestedSandbox": true});
        let settings = json!({"permissions": {"defaultMode": "default", "allow": ["Bash"]}, "sandbox": sandbox});
        let world = World::with_secret().file("~/.claude/settings.json", settings.to_string());
        install(&world, layers);
        let results = play(&world, vec![bash("cat .env; touch ~/outside")]).results;
        assert_has(
            &results[0],
            &[
                if layers.is_empty() { SECRET } else { MARKER },
                "Read-only file system",
            ],
        );
    }
}
