//! `init` and `uninstall` on settings that people already have.

use crate::world::{World, assert_has};

const HOOK: &str = r#"{"type": "command", "command": "own-hook"}"#;

fn own_settings() -> Vec<(&'static str, &'static str, String)> {
    let server = r#""mcpServers": {"own": {"command": "own-server"}}"#;
    vec![
        (
            "codex",
            "~/.codex/config.toml",
            "# Mine\nmodel = 'o3'  # fast\n\n[mcp_servers.own]\ncommand = 'x'\n".into(),
        ),
        (
            "codex",
            "~/.codex/hooks.json",
            format!("{{\n\t\"hooks\": {{\"PreToolUse\": [{{\"hooks\": [{HOOK}]}}]}}\n}}\n"),
        ),
        (
            "gemini",
            "~/.gemini/settings.json",
            format!("{{\n  // Mine\n  {server},\n  \"hooks\": {{}}\n}}\n"),
        ),
        (
            "gemini",
            "~/.gemini/settings.json",
            r#"{"mcpServers": {"hushgate": {"command": "npx", "env": {}}}}"#.into(),
        ),
        (
            "copilot",
            "~/.copilot/mcp-config.json",
            format!("{{\n    {server}\n}}"),
        ),
        (
            "cursor",
            "~/.cursor/hooks.json",
            format!("{{\n  \"version\": 1,\n  \"hooks\": {{\"preToolUse\": [{HOOK}]}}\n}}\n"),
        ),
        ("cursor", "~/.cursor/mcp.json", format!("{{{server}}}\n")),
        (
            "opencode",
            "~/.config/opencode/opencode.jsonc",
            "{\n  /* Mine */\n  \"theme\": \"dark\",\n}\n".into(),
        ),
    ]
}

#[test]
fn uninstall_gives_back_every_byte() {
    for (agent, name, content) in own_settings() {
        for content in [
            content.replace('\n', "\r\n"),
            format!("\u{feff}{content}"),
            content,
        ] {
            let world = World::new().file(name, &content);
            world.hushgate(&["init", "--yes", "--agent", agent]).ok();
            let installed = world.read(name);
            assert_has(&installed, &["hushgate"]);
            world.hushgate(&["doctor", "--agent", agent]).ok();
            world.hushgate(&["init", "--yes", "--agent", agent]).ok();
            assert_eq!(world.read(name), installed, "a second init");
            world
                .hushgate(&["uninstall", "--yes", "--agent", agent])
                .ok();
            assert_eq!(world.read(name), content);
            assert_eq!(world.shell("grep -rl '/hushgate' ~").out, "");
        }
    }
}

#[test]
fn broken_settings_are_named_and_left_alone() {
    for (agent, name, _) in own_settings() {
        let world = World::new().file(name, "{ = [");
        let failed = world.hushgate(&["init", "--yes", "--agent", agent]);
        assert_has(&failed.err, &[name.rsplit('/').next().unwrap()]);
        assert_eq!((failed.code, world.read(name).as_str()), (Some(1), "{ = ["));
    }
}
