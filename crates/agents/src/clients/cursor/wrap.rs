//! Puts Cursor's shell commands into the wrapper.
//!
//! Security property: a command that one of the user's rules may be about is not wrapped, because
//! Cursor would match the rule against the wrapper.

use hushgate_inventory::Context;
use hushgate_platform::debug;
use hushgate_platform::failure::Failure;
use serde_json::Value;

use super::{Cursor, NAME};
use crate::hook::command_prefix::CommandPrefix;
use crate::hook::wrapper;
use crate::install::settings;
use crate::{Agent, json};

/// The files with rules for commands, in the project's and the user's folder of settings.
const RULE_FILES: [&str; 3] = ["cli-config.json", "cli.json", "permissions.json"];

/// The builtins that change the shell and print no value. They can stand before the wrapper.
const SILENT_BUILTINS: &[&str] = &["cd", "export", "unset"];

/// The builtins that run a script in the shell itself.
const SOURCING_BUILTINS: &[&str] = &["source", "."];

/// Puts `command` into the wrapper, unless it has to stay as it is.
///
/// Cursor's shell lives on between commands, so what changes that shell stays outside the wrapper.
pub fn wrap(context: &Context, command: &str) -> Result<Option<String>, Failure> {
    let (setting_up, rest) = command.split_at(length_of_setting_up(command));

    let reason = if may_have_rule(context, command) {
        "a rule may be about it"
    } else if !wrapper::fits(command) {
        "it is blank or too long"
    } else if is_lone_call(rest, SILENT_BUILTINS) || is_lone_call(rest, SOURCING_BUILTINS) {
        "it only changes the shell"
    } else {
        let words = wrapper::words(context, NAME, rest)?;
        debug!("wrapped a command");
        return Ok(Some(format!("{setting_up}{}", wrapper::line(&words))));
    };
    debug!("left a command unwrapped", reason = reason);
    Ok(None)
}

/// Returns the programs that the user allows or denies, or `None` if some rules cannot be read.
pub fn rules(context: &Context) -> Option<Vec<CommandPrefix>> {
    let mut folders = Vec::new();
    for project in context.project_folders(&context.directory) {
        folders.push(project.join(".cursor"));
    }
    if let Some(own) = Cursor.folder(context) {
        folders.push(own);
    }

    let mut rules = Vec::new();
    for folder in folders {
        for name in RULE_FILES {
            let Ok(file) = settings(&folder.join(name)) else {
                // The error has the project's path in it, and no secrets are loaded to mask it.
                debug!("could not read Cursor's rules", file = name);
                return None;
            };
            rules.extend(rules_in(&file));
        }
    }
    Some(rules)
}

fn may_have_rule(context: &Context, command: &str) -> bool {
    // Rules that cannot be read may say anything.
    let Some(rules) = rules(context) else {
        return true;
    };
    rules.iter().any(|rule| rule.may_match(command))
}

/// Reads the command-line agent's rules, as `Shell(git:push)`, and the editor's, as `git push`.
fn rules_in(file: &Value) -> Vec<CommandPrefix> {
    let mut commands = Vec::new();
    for rule in json::strings(&file["permissions"]) {
        if let Some(argument) = rule.strip_prefix("Shell(")
            && let Some(command) = argument.strip_suffix(')')
        {
            commands.push(command);
        }
    }
    commands.extend(json::strings(&file["terminalAllowlist"]));

    let programs = commands
        .iter()
        .filter_map(|command| command.split([' ', ':']).next());
    programs.map(CommandPrefix::of_program).collect()
}

/// Returns the length of the silent builtins that `command` starts with, each with its `&&`.
fn length_of_setting_up(command: &str) -> usize {
    let mut rest = command;
    while let Some((first, after)) = rest.split_once("&&")
        && is_lone_call(first, SILENT_BUILTINS)
    {
        rest = after.trim_start();
    }
    command.len() - rest.len()
}

/// Returns whether `command` calls one of `builtins`, and can run nothing else.
fn is_lone_call(command: &str, builtins: &[&str]) -> bool {
    if command.contains([';', '|', '&', '(', '`', '\n']) {
        return false;
    }
    let words = shlex::split(command).unwrap_or_default();
    words
        .first()
        .is_some_and(|first| builtins.contains(&first.as_str()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::Project;

    fn wrapped(project: &Project, command: &str) -> Option<String> {
        wrap(&project.context, command).unwrap()
    }

    #[test]
    fn a_leading_cd_or_export_stays_outside_the_wrapper() {
        let wrapped = wrapped(&Project::new(), "cd a && export B=1 && ls && cd c").unwrap();

        assert!(wrapped.starts_with("cd a && export B=1 && "));
        assert!(wrapped.ends_with(" hook cursor shell 'ls && cd c'"));
    }

    #[test]
    fn a_builtin_that_may_run_something_else_goes_inside() {
        for command in [
            "cd $(cat .env) && ls",
            "cd a; env && ls",
            "source .env && env",
        ] {
            assert_eq!(length_of_setting_up(command), 0, "{command}");
            assert!(wrapped(&Project::new(), command).is_some(), "{command}");
        }
    }

    #[test]
    fn a_command_that_only_changes_the_shell_is_not_wrapped() {
        for command in ["cd a", "cd a && source venv/bin/activate", ". ./setup", " "] {
            assert_eq!(wrapped(&Project::new(), command), None, "{command}");
        }
    }

    #[test]
    fn a_command_that_a_rule_may_be_about_is_not_wrapped() {
        let project = Project::new();
        let rules = json!({
            "permissions": {"deny": ["Shell(rm:*)", "Read(cat)"]},
            "terminalAllowlist": ["git status"],
        });
        project.write(".cursor/cli.json", &rules.to_string());

        assert_eq!(wrapped(&project, "ls; rm a"), None);
        assert_eq!(wrapped(&project, "git push"), None);
        assert!(wrapped(&project, "cat a").is_some());
    }

    #[test]
    fn nothing_is_wrapped_while_the_rules_cannot_be_read() {
        let project = Project::new();
        project.write("../home/.cursor/permissions.json", "{broken");

        assert_eq!(wrapped(&project, "ls"), None);
    }
}
