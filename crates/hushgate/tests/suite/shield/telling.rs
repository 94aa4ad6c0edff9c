//! What the model is told in the shield: at the start, and after a refusal.

use serde_json::{Value, json};

use super::{CONFIG, OWN_HOST, shield, shield_with, with_api};
use crate::claude::session::tool;
use crate::clients::session::Client;
use crate::world::{SECRET, World, assert_has};

const OPENING: &str = "You are running in hushgate's shield";
const HEADING: &str = "hushgate's shield has stepped in";

/// Defines `news`, which prints what a hook adds to a tool's result, or else `null`.
const NEWS: &str = "news() { echo '{}' | hushgate shield-hook claude PostToolUse | grep . || \
                    echo null; }; . ./.env; ";

crate::for_each_client!(
    the_model_is_told:
    claude Claude, codex Codex, gemini Gemini, copilot Copilot, opencode OpenCode
);

fn the_model_is_told(client: Client) {
    for has_hooks in [false, true] {
        let mut world = World::with_secret().file(".git/config", "");
        world.write("quiet.sh", "touch .git/config 2> /dev/null\n");
        world.write("../lib/package.json", "{}");
        client.set_up(&world);
        if has_hooks {
            client.protect(&world);
        }
        let users_files = "find ~ -type f -not -path '*/hushgate/*' -exec sha256sum {} + | sort";
        let before = world.shell(users_files).ok();
        world.launcher = launcher(client);

        let steps = vec![
            client.shell("sh quiet.sh; echo hidden"),
            client.shell("echo calm"),
            client.shell("ln -s a .env.local"),
            client.shell("head ../lib/package.json"),
            client.shell("echo calm"),
        ];
        let record = client.play(&world, steps);

        let conversation = record.sent.lines().rfind(|line| line.contains("echo calm"));
        let conversation = conversation.unwrap();
        assert_eq!(
            conversation.matches(OPENING).count(),
            1,
            "{has_hooks}: {conversation}"
        );
        assert_eq!(
            conversation.matches(HEADING).count(),
            2,
            "{has_hooks}: {conversation}"
        );
        assert_in_order(
            conversation,
            &[
                "echo hidden",
                "refused to change `.git/config`: programs outside the shield run what it holds",
                "Tell the user what to change",
                "echo calm",
                "ln -s a",
                "refused to change `.env.local`: it cannot be a link",
                "head ../lib",
                "which hushgate's shield does not show",
                "echo calm",
            ],
        );
        assert!(!record.sent.contains(SECRET));
        let after = world.shell(users_files).ok();
        assert_has(&after, &Vec::from_iter(before.lines()));
        assert_eq!(world.shell("grep -rl shield-hook . ~/.[cg]*").out, "");
    }
}

/// Returns the words that start `client` in a shield.
fn launcher(client: Client) -> Vec<String> {
    let tools = tool("").display().to_string();
    let agent = client.name();
    let words = [
        "hushgate", "shield", "--read", &tools, "--agent", &agent, "--",
    ];
    words.map(String::from).into()
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else {
            panic!("{part:?} does not follow in:\n{rest}");
        };
        rest = after;
    }
}

#[test]
fn claude_code_without_settings_is_told_why_its_own_tool_failed() {
    let mut world = World::with_secret();
    world.launcher = launcher(Client::Claude);
    let input = json!({"file_path": world.path("hushgate.toml"), "content": "\n"});

    // The second run finds the hooks that the first has left in the sandbox's home.
    for _ in 0..2 {
        let steps = vec![("Write", input.clone())];
        let record = Client::Claude.run(&world, "go", steps, &["--allowedTools", "Write"]);

        let conversation = record.sent.lines().rfind(|line| line.contains(OPENING));
        let conversation = conversation.unwrap();
        assert_eq!(conversation.matches(OPENING).count(), 1);
        assert_has(&record.results[0], &["EPERM"]);
        assert_has(conversation, &["refused to change `hushgate.toml`"]);
    }
    assert!(!world.path("~/.claude").exists());
}

/// Returns the text of each reply that a script has printed with `news`.
fn told(output: &str) -> Vec<String> {
    let mut texts = Vec::new();
    for line in output.lines() {
        let reply: Value = serde_json::from_str(line).unwrap();
        let text = reply["hookSpecificOutput"]["additionalContext"].as_str();
        texts.push(text.unwrap_or_default().to_owned());
    }
    texts
}

#[test]
fn refusals_keep_coming_in_a_long_run_and_each_comes_once() {
    let world = World::with_secret().file(".claude/kept", "");
    let script = "for n in $(seq 30); do touch .claude/f$n 2> /dev/null; news; done; news";

    let ran = shield(&world, &format!("{NEWS}{script}"));

    assert_has(&ran.err, &[".claude/f30", "10 more before these"]);
    let told = told(&ran.ok());
    for (index, text) in told[..30].iter().enumerate() {
        assert_has(text, &[&format!("`.claude/f{}`", index + 1)]);
        assert_eq!(text.lines().count(), 2, "{text}");
    }
    assert_eq!(told[30], "");
}

#[test]
fn the_sandbox_can_only_read_the_refusals_and_they_are_masked_and_printable() {
    let world = World::with_secret().file(&format!(".claude/{SECRET}"), "");
    let script = r#"f=/run/hushgate/refusals
        { echo '9 forged' >> $f || chmod 666 $f || rm $f || mv $f /tmp; } 2> /dev/null && exit 1
        touch .claude/* $'.claude/a\n7 \e[2J' 2> /dev/null; news"#;

    let ran = shield(&world, &format!("{NEWS}{script}"));

    let text = told(&ran.ok()).remove(0);
    assert_has(&text, &["`.claude/HUSHFAKE", r"a\n7 \u{1b}[2J"]);
    assert!(!text.contains(SECRET) && !text.contains('\x1b'), "{text}");
    assert_eq!(text.lines().count(), 3, "{text}");
    assert_eq!(world.shell("find ~ -name 'refusals*'").ok(), "");
}

#[test]
fn the_brokers_refusals_and_unsent_stand_ins_come_with_their_remedies() {
    let (world, _api) = with_api(World::with_secret());
    world.write(
        ".env",
        format!(
            "API_TOKEN={SECRET}\nLOOSE_TOKEN=x{}\n",
            SECRET.to_uppercase()
        ),
    );
    world.write(CONFIG, OWN_HOST);
    let calls = [
        (
            r#"-H "Authorization: Bearer $API_TOKEN" https://api.test/"#,
            "",
        ),
        (
            "https://other.test/",
            "other.test is not among --only-hosts. The user can restart the shield",
        ),
        (
            r#"-H "X-Key: $LOOSE_TOKEN" https://api.test/"#,
            "`hushgate allow LOOSE_TOKEN api.test`",
        ),
        ("https://api.test/$API_TOKEN", r#"`send_in = ["path"]`"#),
        (
            "-H 'Host: other.test' https://api.test/",
            "Name the same host",
        ),
        (
            r#"-H "X-Key: $API_TOKEN" http://api.test/"#,
            "no value goes over plain HTTP. Use HTTPS",
        ),
    ];
    let script = calls.map(|(call, _)| format!("curl -s {call} > /dev/null; news; "));

    let script = format!("{NEWS}{}", script.concat());
    let told = told(&shield_with(&world, "--only-hosts api.test", &script).ok());

    assert_eq!(told.len(), calls.len());
    for (text, (call, expected)) in told.iter().zip(calls) {
        assert_has(text, &[expected]);
        assert_eq!(text.is_empty(), expected.is_empty(), "{call}: {text}");
    }
}

#[test]
fn settings_that_the_sandbox_shares_with_the_user_get_no_hooks() {
    let world = World::with_secret().file("own/settings.json", "{}");
    let folder = world.path("own");
    let world = world.variable("CLAUDE_CONFIG_DIR", folder);

    shield_with(&world, "--agent claude", "true").ok();

    assert_eq!(world.read("own/settings.json"), "{}");
}
