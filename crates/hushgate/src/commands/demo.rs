//! Runs real commands in a made-up project, and passes their output through the real hook.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::process::{Command, ExitCode};
use std::{fs, iter};

use anyhow::Context as _;
use hushgate_agents::claude;
use hushgate_inventory::Context;
use serde_json::{Value, json};

const SCENES: [(&str, &str); 5] = [
    ("The agent reads .env. Settings stay visible.", "cat .env"),
    (
        "It encodes a value, or prints only a part.",
        "grep STRIPE .env | base64; grep STRIPE .env | cut -c30-48",
    ),
    (
        "A log holds secrets that no file declares.",
        "cat deploy.log",
    ),
    (
        "A common word is hidden only where it is a password.",
        "echo 'pull postgres:16, open postgres://app:postgres@db'",
    ),
    ("Source code and hashes are left alone.", "cat lexer.rs"),
];

pub fn demo() -> anyhow::Result<ExitCode> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let context = project(&folder.path().canonicalize()?)?;
    let mut out = io::stdout();
    writeln!(
        out,
        "These secrets are made up, in a temporary folder. Nothing of yours is read."
    )?;
    let mut seen = Vec::new();
    for (number, (title, command)) in (1..).zip(SCENES) {
        let mut shell = Command::new("/bin/sh");
        let output = shell
            .args(["-c", command])
            .current_dir(&context.directory)
            .env_clear()
            .envs(&context.environment)
            .output()?;
        let raw = String::from_utf8_lossy(&output.stdout).into_owned();
        let response = json!({"stdout": raw, "stderr": "", "interrupted": false});
        let reply = hook(
            &context,
            "PostToolUse",
            json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": response}),
        );
        let masked = reply["updatedToolOutput"]["stdout"]
            .as_str()
            .unwrap_or(&raw)
            .to_owned();
        write!(
            out,
            "\n{number}. {title}\n   $ {command}\n{}{}",
            block("without hushgate", &raw),
            block("with hushgate", &masked)
        )?;
        seen.push(masked);
    }

    let content = seen[0].replace("PORT=3000", "PORT=8080");
    let reply = hook(
        &context,
        "PreToolUse",
        json!({"tool_name": "Write", "tool_input": {"file_path": ".env", "content": content}}),
    );
    let saved = reply["updatedInput"]["content"]
        .as_str()
        .context("the hook did not restore the values")?;
    writeln!(
        out,
        "\n{}. It changes the port and saves .env as it saw it. No value is lost.",
        SCENES.len() + 1
    )?;
    write!(
        out,
        "{}{}",
        block("the agent writes", &content),
        block("the file gets", saved)
    )?;
    writeln!(
        out,
        "\nMasking stops accidents, not a program that encrypts a value first. To turn it on: hushgate init"
    )?;
    Ok(ExitCode::SUCCESS)
}

fn project(home: &std::path::Path) -> io::Result<Context> {
    let directory = home.join("shop");
    fs::create_dir_all(directory.join(".git"))?;
    let (stripe, password, github, bearer) = (
        made_up(1, 24),
        made_up(2, 16),
        made_up(3, 36),
        made_up(4, 28),
    );
    let env = format!(
        "PORT=3000\nNODE_ENV=development\nSTRIPE_KEY=sk_test_{stripe}\nREDIS_URL=redis://app:{password}@cache:6379\nDB_PASSWORD=postgres\n"
    );
    fs::write(directory.join(".env"), env)?;
    fs::write(
        directory.join("deploy.log"),
        format!("cloning with ghp_{github}\n> Authorization: Bearer {bearer}\n"),
    )?;
    fs::write(
        directory.join("lexer.rs"),
        "let token = next_token(); // task-management-refactor-v2, 9fceb02d0ae598e95dc970b7\n",
    )?;
    let environment = [
        ("HOME".into(), home.into()),
        (
            "PATH".into(),
            "/usr/bin:/bin:/run/current-system/sw/bin".into(),
        ),
    ]
    .into();
    Ok(Context {
        directory,
        environment,
        policy_file: home.join("etc/policy.toml"),
    })
}

fn made_up(seed: u8, length: usize) -> String {
    const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    let mut hasher = DefaultHasher::new();
    let letter = || {
        seed.hash(&mut hasher);
        char::from(LETTERS[hasher.finish() as usize % LETTERS.len()])
    };
    iter::repeat_with(letter).take(length).collect()
}

fn hook(context: &Context, event: &str, payload: Value) -> Value {
    let reply = claude::answer(context.clone(), Some(event), payload.to_string().as_bytes());
    reply.unwrap_or_default()["hookSpecificOutput"].take()
}

fn block(label: &str, text: &str) -> String {
    let labels = iter::once(label).chain(iter::repeat(""));
    labels
        .zip(text.lines())
        .map(|(label, line)| format!("   {label:>16} | {line}\n"))
        .collect()
}
