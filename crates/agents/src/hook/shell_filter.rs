//! Runs an agent's shell command, and masks its output as it comes.
//!
//! This covers what no hook can replace, such as the output of a command that fails or is still
//! running.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use hushgate_exec::{Background, Filter, Masking};
use hushgate_inventory::{Context, Injection, Inventory, config};
use hushgate_platform::debug;
use hushgate_platform::failure::{Failure, attempt};
use hushgate_platform::programs::report_no_start;

use crate::shell::is_shell;
use crate::{fetch, install};

/// Serves `hook AGENT shell LINE`, which is what the wrapper runs.
pub fn run(context: Context, line: &OsStr) -> ExitCode {
    let mut command = Command::new(choose_shell(&context));
    command.arg("-c").arg(line);
    run_filtered(command, &mut masking(context, &line.to_string_lossy()))
}

/// Runs `command` with its output going through `filter`, and ends as it ended.
pub fn run_filtered(command: Command, filter: &mut dyn Filter) -> ExitCode {
    let shell = command.get_program().to_owned();
    match hushgate_exec::run_filtered(command, filter, Background::Filtered) {
        Ok(status) => hushgate_exec::exit_like(status),
        Err(error) => report_no_start(&shell.to_string_lossy(), &error, ""),
    }
}

/// Makes the filter for the output of `command`.
///
/// If the secrets cannot be loaded, the filter does what `on_error` says.
pub fn masking(context: Context, command: &str) -> Masking {
    match attempt(|| masking_for(&context, command)) {
        Ok(masking) => masking,
        Err(failure) => {
            debug!(
                "could not load the secrets for a command's output",
                cause = failure,
            );
            Masking::failed(failure, config::on_error(&context))
        }
    }
}

fn masking_for(context: &Context, command: &str) -> Result<Masking, Failure> {
    let mut inventory = Inventory::load(context.clone(), Injection::None)?;
    inventory.add_named_in_command(command)?;
    Ok(Masking::new(inventory).with_fetch(fetch::of_command(context, command)))
}

/// Returns the user's shell if agents write its syntax, or else bash, or else sh.
fn choose_shell(context: &Context) -> PathBuf {
    if let Some(shell) = context.variable("SHELL").map(Path::new)
        && let Some(name) = shell.file_name()
        && is_shell(&name.to_string_lossy())
    {
        return shell.to_owned();
    }
    install::on_path(context, "bash").unwrap_or_else(|| "/bin/sh".into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Project;

    #[test]
    fn a_shell_with_another_syntax_is_passed_over() {
        let project = Project::new();
        let bash = project.write("bin/bash", "");
        let mut context = project.context.clone();

        context
            .environment
            .insert("SHELL".into(), "/opt/fish".into());
        assert_eq!(choose_shell(&context), Path::new("/bin/sh"));

        context
            .environment
            .insert("PATH".into(), bash.parent().unwrap().into());
        assert_eq!(choose_shell(&context), bash);

        context
            .environment
            .insert("SHELL".into(), "/opt/zsh".into());
        assert_eq!(choose_shell(&context), Path::new("/opt/zsh"));
    }
}
