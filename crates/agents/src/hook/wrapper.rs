//! Runs an agent's shell command with its output masked, for clients that let no hook replace all of that.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, ExitCode};

use hushgate_exec::{Filter, Masking};
use hushgate_inventory::{Context, Injection, Inventory, config};
use hushgate_platform::failure::{Failure, attempt};

use crate::install;
use crate::shell::is_shell;

/// The program and the arguments that run `command` through [`run`].
pub fn words(context: &Context, agent: &str, command: &str) -> Result<Vec<String>, Failure> {
    let program = install::this_program(context)?;
    Ok(
        [install::as_text(&program)?, "hook", agent, "shell", command]
            .map(str::to_owned)
            .into(),
    )
}

pub fn line(words: &[String]) -> String {
    words
        .iter()
        .map(|word| quoted(word))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Linux limits one argument to 128 KiB, and a wrapped command can be there twice.
pub fn fits(command: &str) -> bool {
    !command.trim().is_empty() && quoted(command).len() + command.len() < 100_000
}

/// Not `shlex`: Codex reads a command itself, and gives up on a backslash outside quotes.
pub fn quoted(text: &str) -> String {
    let is_plain = !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
    if is_plain {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', "'\"'\"'"))
    }
}

/// Whether a rule for commands that start with `prefix` may apply to some part of `command`. Each word of the prefix
/// is a list of alternatives. It errs towards yes.
pub fn may_match(prefix: &[Vec<String>], command: &str) -> bool {
    let bare = command.replace(['\'', '"', '\\'], "");
    let is_separator = |c: char| c.is_whitespace() || ";|&()`<>".contains(c);
    let words: Vec<&str> = bare
        .split(is_separator)
        .filter(|word| !word.is_empty())
        .collect();
    let is_plain = |word: &String| !word.contains(|c| is_separator(c) || "'\"\\".contains(c));
    let prefix: Vec<_> = prefix
        .iter()
        .take_while(|alternatives| alternatives.iter().all(is_plain))
        .collect();
    let is_alike = |wanted: &str, word: &str| match wanted.split_once('*') {
        Some((start, _)) => word.starts_with(start),
        None => Path::new(wanted).file_name() == Path::new(word).file_name(),
    };
    prefix.is_empty()
        || words.windows(prefix.len()).any(|run| {
            run.iter()
                .zip(&prefix)
                .all(|(word, wanted)| wanted.iter().any(|wanted| is_alike(wanted, word)))
        })
}

/// Serves `hook AGENT shell LINE`, in the user's shell if that is one whose syntax agents write.
pub fn run(context: Context, line: &OsStr) -> ExitCode {
    let is_usable = |shell: &&OsStr| {
        is_shell(
            &Path::new(shell)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy(),
        )
    };
    let chosen = context.variable("SHELL").filter(is_usable).map(Into::into);
    let mut command = Command::new(
        chosen
            .or_else(|| install::on_path(&context, "bash"))
            .unwrap_or("/bin/sh".into()),
    );
    command.arg("-c").arg(line);
    filtered(command, &mut masking(context, &line.to_string_lossy()))
}

pub fn filtered(command: Command, filter: &mut dyn Filter) -> ExitCode {
    let shell = command.get_program().to_owned();
    match hushgate_exec::run_filtered(command, filter, hushgate_exec::Background::Filtered) {
        Ok(status) => hushgate_exec::exit_like(status),
        Err(error) => {
            hushgate_platform::programs::report_no_start(&shell.to_string_lossy(), &error, "")
        }
    }
}

pub fn masking(context: Context, command: &str) -> Masking {
    let load = || {
        let mut inventory = Inventory::load(context.clone(), Injection::None)?;
        inventory.add_named_in_command(command)?;
        Ok(inventory)
    };
    attempt(load).map_or_else(
        |failure| Masking::failed(failure, config::on_error(&context)),
        Masking::new,
    )
}
