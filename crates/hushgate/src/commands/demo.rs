//! `hushgate demo`, which shows what an agent sees without hushgate and with it.
//!
//! It runs real commands in a made-up project, and passes their output through the real hook. The
//! project has a home and an environment of its own, so nothing of the user's is read.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Context as _;
use hushgate_agents::claude;
use hushgate_inventory::Context;
use serde_json::{Value, json};

/// A command that an agent might run, and what its output shows.
struct Scene {
    title: &'static str,
    command: &'static str,
}

/// The scenes in order. The first reads `.env`, which the agent saves again after the last.
const SCENES: [Scene; 5] = [
    Scene {
        title: "The agent reads .env. Settings stay visible.",
        command: "cat .env",
    },
    Scene {
        title: "It encodes a value, or prints only a part.",
        command: "grep STRIPE .env | base64; grep STRIPE .env | cut -c30-48",
    },
    Scene {
        title: "A log holds secrets that no file declares.",
        command: "cat deploy.log",
    },
    Scene {
        title: "A common word is hidden only where it is a password.",
        command: "echo 'pull postgres:16, open postgres://app:postgres@db'",
    },
    Scene {
        title: "Source code and hashes are left alone.",
        command: "cat lexer.rs",
    },
];

/// Plays each scene in a temporary folder.
pub fn demo() -> anyhow::Result<ExitCode> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let context = make_project(&folder.path().canonicalize()?)?;
    writeln!(
        io::stdout(),
        "These secrets are made up, in a temporary folder. Nothing of yours is read."
    )?;

    let mut seen = Vec::new();
    for (index, scene) in SCENES.iter().enumerate() {
        seen.push(play_scene(&context, index + 1, scene)?);
    }
    play_saving(&context, SCENES.len() + 1, &seen[0])?;

    writeln!(
        io::stdout(),
        "\nMasking stops accidents, not a program that encrypts a value first. To turn it on: \
         hushgate init"
    )?;
    Ok(ExitCode::SUCCESS)
}

/// Writes the project's files below `home`, and returns the context of an agent that works there.
fn make_project(home: &Path) -> io::Result<Context> {
    let directory = home.join("shop");
    fs::create_dir_all(directory.join(".git"))?;

    let stripe = made_up(1, 24);
    let password = made_up(2, 16);
    let env = format!(
        "PORT=3000\n\
         NODE_ENV=development\n\
         STRIPE_KEY=sk_test_{stripe}\n\
         REDIS_URL=redis://app:{password}@cache:6379\n\
         DB_PASSWORD=postgres\n"
    );
    fs::write(directory.join(".env"), env)?;

    let github = made_up(3, 36);
    let bearer = made_up(4, 28);
    let log = format!("cloning with ghp_{github}\n> Authorization: Bearer {bearer}\n");
    fs::write(directory.join("deploy.log"), log)?;

    let code =
        "let token = next_token(); // task-management-refactor-v2, 9fceb02d0ae598e95dc970b7\n";
    fs::write(directory.join("lexer.rs"), code)?;

    let programs = "/usr/bin:/bin:/run/current-system/sw/bin";
    let variables = [
        ("HOME".into(), home.into()),
        ("PATH".into(), programs.into()),
    ];
    Ok(Context {
        directory,
        environment: variables.into(),
        policy_file: home.join("etc/policy.toml"),
    })
}

/// Returns `length` letters and digits that look random, and are the same for the same `seed`.
fn made_up(seed: u8, length: usize) -> String {
    const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

    let mut hasher = DefaultHasher::new();
    let mut text = String::new();
    for _ in 0..length {
        seed.hash(&mut hasher);
        let letter = LETTERS[hasher.finish() as usize % LETTERS.len()];
        text.push(char::from(letter));
    }
    text
}

/// Runs the scene's command, and prints its output both ways. Returns what the agent sees.
fn play_scene(context: &Context, number: usize, scene: &Scene) -> io::Result<String> {
    let Scene { title, command } = scene;
    let output = Command::new("/bin/sh")
        .args(["-c", command])
        .current_dir(&context.directory)
        .env_clear()
        .envs(&context.environment)
        .output()?;
    let raw = String::from_utf8_lossy(&output.stdout);

    let payload = json!({
        "tool_name": "Bash",
        "tool_input": {"command": command},
        "tool_response": {"stdout": raw, "stderr": "", "interrupted": false},
    });
    let reply = ask_hook(context, "PostToolUse", &payload);
    // The hook gives no new output if it has nothing to mask.
    let masked = reply["updatedToolOutput"]["stdout"]
        .as_str()
        .unwrap_or(&raw);

    writeln!(io::stdout(), "\n{number}. {title}\n   $ {command}")?;
    print_block("without hushgate", &raw)?;
    print_block("with hushgate", masked)?;
    Ok(masked.to_owned())
}

/// Lets the agent edit the masked `.env` that it has `seen`, and prints what the file would get.
fn play_saving(context: &Context, number: usize, seen: &str) -> anyhow::Result<()> {
    let written = seen.replace("PORT=3000", "PORT=8080");
    let payload = json!({
        "tool_name": "Write",
        "tool_input": {"file_path": ".env", "content": written},
    });
    let reply = ask_hook(context, "PreToolUse", &payload);
    let saved = reply["updatedInput"]["content"]
        .as_str()
        .context("the hook did not restore the values")?;

    writeln!(
        io::stdout(),
        "\n{number}. It changes the port and saves .env as it saw it. No value is lost."
    )?;
    print_block("the agent writes", &written)?;
    print_block("the file gets", saved)?;
    Ok(())
}

/// Returns what Claude Code's hook answers to `payload`, which is null if it changes nothing.
fn ask_hook(context: &Context, event: &str, payload: &Value) -> Value {
    let reply = claude::answer(context.clone(), Some(event), payload.to_string().as_bytes());
    reply.unwrap_or_default()["hookSpecificOutput"].take()
}

/// Prints the lines of `text` behind a bar, with `label` before the first.
fn print_block(label: &str, text: &str) -> io::Result<()> {
    for (index, line) in text.lines().enumerate() {
        let label = if index == 0 { label } else { "" };
        writeln!(io::stdout(), "   {label:>16} | {line}")?;
    }
    Ok(())
}
