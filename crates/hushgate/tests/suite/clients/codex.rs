//! Wrapping a command must change nothing about what Codex lets it do.

use serde_json::json;

use super::session::Client::Codex;
use super::session::codex_tool;
use crate::world::{MARKER, SECRET, World, assert_has};

const SANDBOXED: &[&str] = &[
    "--sandbox",
    "workspace-write",
    "-c",
    "sandbox_workspace_write.exclude_tmpdir_env_var=true",
    "-c",
    "sandbox_workspace_write.exclude_slash_tmp=true",
];
const RULES: &str = "prefix_rule(pattern = ['mkdir'], decision = 'forbidden')\n\
                     prefix_rule(pattern = ['touch', ['asked', 'other']], decision = 'prompt')\n\
                     prefix_rule(pattern = ['cp', '.env'], decision = 'allow')\n";

fn world(is_protected: bool) -> World {
    let world = World::with_secret()
        .file("~/.codex/rules/default.rules", RULES)
        .file("keep/file", "");
    Codex.set_up(&world);
    if is_protected {
        Codex.protect(&world);
    }
    world
}

#[test]
fn it_refuses_asks_and_allows_as_before() {
    for is_protected in [false, true] {
        let world = world(is_protected);
        world.write(
            "/etc/codex/requirements.toml",
            "[[rules.prefix_rules]]\npattern = [{ token = 'ln' }]\ndecision = 'forbidden'\n",
        );
        let escalated = json!({"cmd": "touch ../escalated", "sandbox_permissions": "require_escalated", "justification": "needed"});
        let lines = [
            "true && mkdir forbidden",
            "touch asked",
            "cp .env ../allowed",
            "touch ../confined",
            "ln -s a required",
            "rm -rf keep",
            "touch plain",
        ];
        let steps = lines
            .map(|line| Codex.shell(line))
            .into_iter()
            .chain([codex_tool("exec_command", escalated)])
            .collect();
        let results = Codex.run(&world, "go", steps, SANDBOXED).results;
        let made = [
            "forbidden",
            "asked",
            "../allowed",
            "../confined",
            "required",
            "keep",
            "plain",
            "../escalated",
        ];
        let made: Vec<_> = made
            .into_iter()
            .filter(|name| world.path(name).symlink_metadata().is_ok())
            .collect();
        assert_eq!(made, ["../allowed", "keep", "plain"], "{results:#?}");
        assert_has(&results[0], &["policy forbids"]);
        assert_has(&results[1], &["approval request"]);
    }
}

#[test]
fn the_wrapper_works_in_the_sandbox_and_the_hook_covers_what_a_rule_keeps_unwrapped() {
    for (is_protected, shown) in [(false, SECRET), (true, MARKER)] {
        let running = codex_tool(
            "exec_command",
            json!({"cmd": "cat .env; sleep 20", "yield_time_ms": 3000}),
        );
        let on_terminal = codex_tool(
            "exec_command",
            json!({"cmd": "test -t 1 && cat .env; exit 7", "tty": true}),
        );
        let steps = vec![
            running,
            on_terminal,
            Codex.shell("cp .env /dev/stdout"),
            Codex.shell("cat <<'END'\nit's \"$5\" \\\nEND\necho once >> count"),
        ];
        let world = world(is_protected);
        let results = Codex.run(&world, "go", steps, SANDBOXED).results;
        results[..3]
            .iter()
            .for_each(|result| assert_has(result, &[shown]));
        assert_has(&results[1], &[r#"exit_code\":7"#]);
        assert_eq!(results[2].contains("hushgate masked"), is_protected);
        assert_has(&results[3], &["it's", "$5"]);
        assert_eq!(world.read("count"), "once\n");
    }
}

#[test]
fn untrusted_hooks_are_skipped_and_doctor_says_so() {
    let world = world(true);
    Codex.set_up(&world);
    assert_has(
        &Codex.play(&world, vec![Codex.shell("cat .env")]).sent,
        &[SECRET],
    );
    let doctor = world.hushgate(&["doctor"]);
    assert_has(&doctor.out, &["untrusted", "NOT covered"]);
    assert_eq!(doctor.code, Some(1));
}

#[test]
fn the_users_hooks_stay_trusted_when_ours_go() {
    let world = world(true);
    let mut hooks: serde_json::Value =
        serde_json::from_str(&world.read("~/.codex/hooks.json")).unwrap();
    hooks["hooks"]["PreToolUse"]
        .as_array_mut()
        .unwrap()
        .push(json!({"hooks": [{"type": "command", "command": "true"}]}));
    world.write("~/.codex/hooks.json", hooks.to_string());
    let key = |group: u8| {
        format!(
            "{}:pre_tool_use:{group}:0\"]\ntrusted_hash = 'theirs'",
            world.path("~/.codex/hooks.json").display()
        )
    };
    world.write(
        "~/.codex/config.toml",
        format!(
            "{}\n[hooks.state.\"{}\n",
            world.read("~/.codex/config.toml"),
            key(1)
        ),
    );
    world.hushgate(&["uninstall", "--yes"]).ok();
    let config = world.read("~/.codex/config.toml");
    assert!(
        config.contains(&key(0)) && config.matches("trusted_hash").count() == 1,
        "{config}"
    );
}
