//! Claude Code, in three layers that each cover when another is off: `hooks`, the `shell` filter and the `plugin`.

mod hooks;
mod install;
mod plugin;
mod prompt;
mod server;
mod shell;
mod writes;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use hushgate_sources::{Context, Error, Injection, Inventory};
use serde_json::Value;

pub use self::hooks::answer;
pub use self::writes::overwrite_refusal;
use crate::install::{InstallError, Plan, Setup, on_path};
use crate::{Agent, json};

pub struct Claude;

impl Agent for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn is_present(&self, context: &Context) -> bool {
        config_folder(context).is_some_and(|folder| folder.is_dir()) || on_path(context, "claude").is_some()
    }

    fn install(&self, setup: &Setup) -> Result<Plan, InstallError> {
        install::install(setup)
    }

    fn uninstall(&self, setup: &Setup) -> Result<Plan, InstallError> {
        install::uninstall(setup)
    }

    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode {
        let reply = match (arguments.first().and_then(|event| event.to_str()), arguments.get(1)) {
            (Some("shell"), Some(line)) => return shell::run(context, line),
            (Some("mod"), _) => Some(plugin::answer(context, io::stdin().lock())),
            (event, _) => answer(context, event, io::stdin().lock()),
        };
        let written = reply.map_or(Ok(()), |reply| io::stdout().write_all(format!("{reply}\n").as_bytes()));
        if written.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

fn config_folder(context: &Context) -> Option<std::path::PathBuf> {
    context.path_in("CLAUDE_CONFIG_DIR", ".claude")
}

fn text<'v>(value: &'v Value, key: &str) -> &'v str {
    value[key].as_str().unwrap_or_default()
}

/// Moves `context` to where the session is now.
fn located(mut context: Context, payload: &Value) -> Context {
    context.directory = context.directory.join(text(payload, "cwd")).components().collect();
    context
}

/// The secrets of the session's project, and those of the files that a tool call names or shows.
fn inventory(context: Context, tool_input: &Value, shown: &Value) -> Result<Inventory, Error> {
    const LONGEST_PATH: usize = 4096;
    let project = context.variable("CLAUDE_PROJECT_DIR").map(|project| Path::new(project).to_owned());
    let mut inventory = Inventory::load(context, Injection::None)?;
    project.map_or(Ok(()), |project| inventory.add_project(&project))?;
    inventory.add_named_in_command(text(tool_input, "command"))?;
    for path in
        json::strings(tool_input).into_iter().filter(|path| path.len() < LONGEST_PATH && !path.contains('\n')).take(64)
    {
        inventory.add_path(Path::new(path))?;
    }
    json::strings(shown).iter().try_for_each(|output| inventory.add_named_in_output(output.as_bytes()))?;
    Ok(inventory)
}
