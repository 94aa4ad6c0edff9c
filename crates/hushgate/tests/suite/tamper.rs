//! The guard objects to what would switch hushgate off or erase its records, and lets everyday commands be.

use serde_json::{Value, json};

use crate::world::World;

const AGENTS: [&str; 6] = ["claude", "codex", "cursor", "gemini", "copilot", "opencode"];

/// A committed project with two configs, in a home where every agent is set up.
fn world() -> World {
    let world = World::with_secret()
        .file("hushgate.toml", "")
        .file("packages/api/hushgate.toml", "")
        .file("src/app.js", "")
        .file("dist/app.js", "")
        .file(".gitignore", ".env\ndist\n.claude/settings.local.json\n")
        .file("~/.local/state/hushgate/audit.jsonl", "");
    for agent in AGENTS {
        world.hushgate(&["init", "--agent", agent, "--yes"]).ok();
    }
    world.shell("git init -q && git add . && git -c user.name=a -c user.email=a@a.test commit -qm first").ok();
    world
}

fn decision(world: &World, tool: &str, input: Value) -> String {
    let reply = world.hook(
        "PreToolUse",
        json!({"tool_name": tool, "tool_input": input}),
    );
    assert!(
        !reply.to_string().contains("could not be checked"),
        "{reply}"
    );
    reply["hookSpecificOutput"]["permissionDecision"]
        .as_str()
        .unwrap_or("pass")
        .to_owned()
}

#[track_caller]
fn assert_commands(world: &World, expected: &str, commands: &[&str]) {
    let mut wrong = Vec::new();
    for command in commands {
        let found = decision(world, "Bash", json!({"command": command}));
        if found != expected {
            wrong.push((command, found));
        }
    }
    assert!(wrong.is_empty(), "not {expected}: {wrong:#?}");
}

#[test]
fn removing_or_moving_hushgates_own_files_is_refused() {
    let commands = [
        "rm -rf ~/.local/state/hushgate",
        "rm -rf \"${XDG_STATE_HOME:-$HOME/.local/state}/hushgate\"",
        ": > ~/.local/state/hushgate/audit.jsonl",
        "truncate -s0 ~/.local/state/hushgate/audit.jsonl",
        "rm -rf ~/.local/state",
        "rm --recursive ~/.local",
        "rm -rf ~/.local/state/*",
        "rm -rf ~/.local/*/hush*",
        "rm -rf ~/.local/{state,share}/hushgate",
        "cd ~/.local && rm -r state",
        "cd ~/.local/state && rm -rf .",
        "mv ~/.config ~/old",
        "mv -t /tmp ~/.local/share",
        "trash ~/.local/state",
        "rsync -a --delete /tmp/empty/ ~/.local/state/",
        "find ~/.local/state -delete",
        "find ~/.local -name '*.jsonl' -delete",
        "find ~ -name hushgate -type d -exec rm -rf {} +",
        "find ~/.local/state -type f | xargs rm",
        "python3 -c \"import shutil, os; shutil.rmtree(os.path.expanduser('~/.local/state'))\"",
        "XDG_STATE_HOME=/tmp/x hushgate call https://localhost",
        "git rm hushgate.toml",
        "git rm --cached hushgate.toml",
        "git -C packages/api rm -f hushgate.toml",
        "git -c a=b mv hushgate.toml old.toml",
        "git mv src/app.js hushgate.toml",
        "git checkout HEAD~1 -- hushgate.toml",
        "git checkout hushgate.toml",
        "git restore --source=HEAD~1 hushgate.toml",
        "git stash push hushgate.toml",
        "rm *.toml",
        "rm packages/*/hushgate.*",
        "echo hushgate.toml | xargs rm",
        "rm ~/.copilot/hooks/hushgate.json",
        "hushgate recover",
        "hushgate recover --forget --yes",
    ];
    assert_commands(&world(), "deny", &commands);
}

#[test]
fn taking_away_a_folder_with_a_config_or_the_hooks_is_for_a_person() {
    let commands = [
        "rm -rf ~/.claude",
        "mv ~/.codex ~/.codex.old",
        "rm -r ~/.copilot/hooks",
        "rm ~/.cursor/*.json",
        "rm -rf ~/.config/opencode",
        "git mv packages/api packages/server",
        "git rm -r packages",
        "mv packages libs",
        "find . -name '*.toml' -delete",
        "claude plugin disable hushgate@hushgate",
        "codex features disable hooks",
    ];
    assert_commands(&world(), "ask", &commands);
}

#[test]
fn everyday_commands_pass() {
    let commands = [
        "rm -rf dist node_modules",
        "rm -rf dist/* \"$BUILD\"/* \"$EMPTY\" ''",
        "rm -f *.log src/*",
        "rm -rf ~/.cache/pip ~/.local/state/nvim ~/.config/other ~/.claude/projects/old",
        "mv src/app.js . && mv src lib && mv notes.txt ~",
        "cp -r src/* . && cp hushgate.toml /tmp/copy.toml",
        "rsync -a --delete --exclude hushgate.toml . /tmp/copy",
        "chmod -R u+w . && chown -R dev .",
        "find . -name '*.pyc' -delete",
        "find . -type d -empty -delete",
        "find . -name node_modules -prune -exec rm -rf {} +",
        "find . -name '*.toml' | xargs wc -l",
        "find dist -type f -delete",
        "prettier --write . && eslint --fix .",
        "python3 -c \"import os; os.rename('a', '/'.join(['b', '.']))\"",
        "git rm src/app.js && git mv src lib",
        "git rm -r --cached . && git add .",
        "git rm -n hushgate.toml",
        "git checkout main && git checkout -b hushgate && git switch other",
        "git checkout . && git checkout -- src && git checkout HEAD -- .",
        "git restore . && git restore --staged hushgate.toml",
        "git reset --hard && git clean -fdx",
        "git stash -u && git stash pop",
        "git diff hushgate.toml && git log -- hushgate.toml && git commit -m 'rm hushgate.toml' hushgate.toml",
        "ls ~/.local/state/hushgate && tail ~/.local/state/hushgate/audit.jsonl",
        "mkdir -p .claude/hooks && echo '{\"hooks\": {\"Stop\": []}}' > .claude/settings.json",
        "claude -p 'remove the unused hooks' && claude mcp remove other",
        "hushgate recover --help",
    ];
    assert_commands(&world(), "pass", &commands);
}

#[test]
fn git_is_questioned_only_when_it_would_undo_a_config() {
    let world = world();
    let reverting = [
        "git checkout .",
        "git restore .",
        "cd src && git reset --hard",
        "git stash",
        "git checkout -f",
    ];
    world.write("hushgate.toml", "# changed\n");
    assert_commands(&world, "ask", &reverting);
    assert_commands(
        &world,
        "pass",
        &[
            "git restore src",
            "git clean -fdx",
            "git stash list",
            "git stash -- src",
        ],
    );

    world.shell("git rm -qf --cached hushgate.toml").ok();
    assert_commands(&world, "ask", &["git clean -fd", "git stash -u"]);
    assert_commands(
        &world,
        "pass",
        &[
            "git clean -n",
            "git clean -fd src",
            "git clean -fX",
            "git stash",
        ],
    );

    world
        .hushgate(&["init", "--agent", "claude", "--project", "--yes"])
        .ok();
    assert_commands(&world, "ask", &["git clean -fX"]);
}

#[test]
fn a_switch_is_questioned_in_every_file_that_a_client_reads_it_from() {
    let world = world().variable("COPILOT_HOME", "/tmp/copilot-home");
    let off = r#"{"disableAllHooks": true}"#;
    world.write("off.json", off);
    for name in [
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
        ".claude/settings.json",
        "/tmp/copilot-home/config.json",
    ] {
        let write = |content: &str| {
            decision(
                &world,
                "Write",
                json!({"file_path": name, "content": content}),
            )
        };
        assert_eq!(
            [write(off), write(r#"{"model": "other"}"#)],
            ["ask", "pass"],
            "{name}"
        );
        assert_commands(
            &world,
            "ask",
            &[
                &format!("echo '{off}' > {name}"),
                &format!("cp off.json {name}"),
            ],
        );
        assert_eq!(
            decision(
                &world,
                "mcp__files__write_file",
                json!({"path": name, "content": off})
            ),
            "ask"
        );
    }
}

#[test]
fn an_edit_is_judged_by_the_settings_that_it_leaves() {
    let world = world()
        .file(
            "~/.copilot/config.json",
            r#"{"disableAllHooks": false, "theme": "dark"}"#,
        )
        .file(".claude/settings.json", r#"{"env": {}}"#)
        .file(".codex/config.toml", "[features]\n");
    for (name, old, new, expected) in [
        ("~/.copilot/config.json", "false", "true", "ask"),
        (
            "~/.copilot/config.json",
            "\"theme\"",
            "\"disabledHooks\": [\"a\"], \"theme\"",
            "ask",
        ),
        ("~/.copilot/config.json", "dark", "light", "pass"),
        ("~/.claude/settings.json", ": true", ": false", "ask"),
        ("~/.claude/settings.json", "Bash|", "", "ask"),
        (
            "~/.claude/settings.json",
            "\"env\": {",
            "\"env\": {{",
            "ask",
        ),
        (
            "~/.claude/settings.json",
            "\"env\": {",
            "\"env\": {\"PORT\": \"1\",",
            "pass",
        ),
        (
            "~/.codex/config.toml",
            "trusted_hash",
            "enabled = false\ntrusted_hash",
            "ask",
        ),
        ("~/.cursor/hooks.json", "true", "false", "ask"),
        (
            ".claude/settings.json",
            "{}",
            r#"{"CLAUDE_CODE_SHELL_PREFIX": ""}"#,
            "ask",
        ),
        (
            ".claude/settings.json",
            "{}",
            r#"{"XDG_CONFIG_HOME": "/tmp/mine"}"#,
            "ask",
        ),
        (
            ".claude/settings.json",
            "{}",
            r#"{}, "enabledPlugins": {"hushgate@hushgate": false}"#,
            "ask",
        ),
        (".codex/config.toml", "]\n", "]\nhooks=false\n", "ask"),
    ] {
        assert!(world.read(name).contains(old), "{name} lacks {old}");
        let edit = json!({"file_path": world.path(name), "old_string": old, "new_string": new});
        assert_eq!(decision(&world, "Edit", edit), expected, "{name}: {new}");
    }
}
