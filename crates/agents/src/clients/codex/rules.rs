//! Reads the user's rules for commands.
//!
//! Security property: a command is wrapped only if no rule can be about it or about its wrapper.
//! A rule that may apply must meet the command as it was written. Each doubt counts as a rule.

use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, files};
use hushgate_platform::debug;
use hushgate_platform::log::Cause;
use serde_json::Value;

use super::{Codex, FILES, MANAGED};
use crate::hook::command_prefix::CommandPrefix;
use crate::install::settings;
use crate::shell::is_shell;
use crate::{Agent, json};

/// The options after which a shell takes a script.
const SCRIPT_OPTIONS: &[&str] = &["-lc", "-c"];

/// How many closing brackets are tried as the end of one pattern.
const MOST_ENDS_TRIED: usize = 100;

/// Returns whether a rule may be about `command`, or about the `wrapper` that would take its place.
pub fn may_apply(context: &Context, command: &str, wrapper: &[String]) -> bool {
    // Rules that cannot be read may say anything.
    let Some(prefixes) = prefixes(context) else {
        return true;
    };
    prefixes
        .iter()
        .any(|prefix| is_about(prefix, command, wrapper))
}

/// Returns the prefix of each of the user's rules, or `None` if some cannot be read.
pub fn prefixes(context: &Context) -> Option<Vec<CommandPrefix>> {
    let mut prefixes = Vec::new();
    for path in rule_files(context) {
        let Ok(text) = files::read_text(&path) else {
            // The error has the project's path in it, and no secrets are loaded to mask that with.
            debug!("could not read one of Codex's .rules files");
            return None;
        };
        prefixes.extend(in_starlark(&text.unwrap_or_default()));
    }

    let requirements = match settings(&Path::new(MANAGED).join(FILES.hooks.managed)) {
        Ok(requirements) => requirements,
        Err(error) => {
            debug!("could not read Codex's requirements", cause = Cause(&error));
            return None;
        }
    };
    if let Some(rules) = requirements["rules"]["prefix_rules"].as_array() {
        prefixes.extend(rules.iter().filter_map(|rule| prefix_of(&rule["pattern"])));
    }
    Some(prefixes)
}

fn is_about(prefix: &CommandPrefix, command: &str, wrapper: &[String]) -> bool {
    if starts_a_script(prefix) {
        return match prefix.words.get(2) {
            Some(scripts) => scripts.iter().any(|script| command.contains(script.trim())),
            None => true,
        };
    }

    let mut pairs = prefix.words.iter().zip(wrapper);
    pairs.all(|(alternatives, word)| alternatives.contains(word)) || prefix.may_match(command)
}

/// Returns whether `prefix` may match `SHELL -lc SCRIPT`.
///
/// That is how Codex shows the rules a script that it cannot split into commands.
fn starts_a_script(prefix: &CommandPrefix) -> bool {
    let Some(programs) = prefix.words.first() else {
        return false;
    };
    if !programs.iter().any(|program| is_shell(last_part(program))) {
        return false;
    }

    match prefix.words.get(1) {
        Some(options) => options
            .iter()
            .any(|option| SCRIPT_OPTIONS.contains(&option.as_str())),
        None => true,
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// Lists the files of rules in the project's, the user's and the organisation's settings.
fn rule_files(context: &Context) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for project in context.project_folders(&context.directory) {
        folders.push(project.join(".codex"));
    }
    if let Some(own) = Codex.folder(context) {
        folders.push(own);
    }
    folders.push(PathBuf::from(MANAGED));

    let mut paths = Vec::new();
    for folder in folders {
        if let Ok(entries) = folder.join("rules").read_dir() {
            paths.extend(entries.flatten().map(|entry| entry.path()));
        }
    }
    paths.retain(|path| path.extension().is_some_and(|end| end == "rules"));
    paths
}

/// Reads a pattern: a list in which each element is a word, or has the alternatives for one.
fn prefix_of(pattern: &Value) -> Option<CommandPrefix> {
    let mut words = Vec::new();
    for word in pattern.as_array()? {
        words.push(json::strings(word).into_iter().map(str::to_owned).collect());
    }
    Some(CommandPrefix { words })
}

/// Finds the prefixes in a file of rules, which is a Starlark program.
///
/// Where the file computes a pattern, any word that it quotes may start one.
fn in_starlark(text: &str) -> Vec<CommandPrefix> {
    let code: String = text
        .split_inclusive('\n')
        .filter(|line| !line.trim_start().starts_with('#'))
        .collect();

    let mut prefixes = Vec::new();
    for call in code.split("prefix_rule").skip(1) {
        let Some(prefix) = written_pattern(call) else {
            return quoted_words(&code);
        };
        prefixes.push(prefix);
    }
    prefixes
}

/// Reads the `pattern` in the arguments of a `call`, if it is a list that is written out.
fn written_pattern(call: &str) -> Option<CommandPrefix> {
    let (_, after_name) = call.split_once("pattern")?;
    let value = after_name.trim_start().strip_prefix('=')?;

    // The list must be the whole argument, with nothing added to it.
    let ends = value
        .match_indices(']')
        .map(|(bracket, _)| bracket + 1)
        .filter(|&end| value[end..].trim_start().starts_with([',', ')']));
    for end in ends.take(MOST_ENDS_TRIED) {
        if let Some(list) = parse_list(&value[..end]) {
            return prefix_of(&list);
        }
    }
    None
}

/// Parses a Starlark list as JSON, whichever quotes its strings have.
fn parse_list(list: &str) -> Option<Value> {
    serde_json::from_str(&list.replace('\'', "\""))
        .or_else(|_| serde_json::from_str(list))
        .ok()
}

/// Makes a prefix of each word that may stand between quotes in `code`.
fn quoted_words(code: &str) -> Vec<CommandPrefix> {
    code.split(['"', '\''])
        .skip(1)
        .flat_map(str::split_whitespace)
        .filter(|word| word.starts_with(char::is_alphanumeric) && !word.contains(['(', ')']))
        .map(CommandPrefix::of_program)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn matches(rules: &str, command: &str) -> bool {
        in_starlark(rules)
            .iter()
            .any(|prefix| prefix.may_match(command))
    }

    fn pattern_is_about(pattern: Value, command: &str) -> bool {
        let wrapper = ["exec", "/bin/hushgate", "hook", "codex", "shell", command];
        is_about(
            &prefix_of(&pattern).unwrap(),
            command,
            &wrapper.map(str::to_owned),
        )
    }

    #[test]
    fn a_written_pattern_is_found_outside_comments() {
        let rules = "# prefix_rule(pattern=[x])\n\
                     prefix_rule(\n  pattern = ['git', [\"push\", 'pull']],\n  \
                     match = [['ls']],\n)";

        assert!(matches(rules, "cd a && /usr/bin/git 'pull' -q"));
        assert!(!matches(rules, "git status; ls"));
    }

    #[test]
    fn a_computed_pattern_may_start_with_any_quoted_word() {
        let rules = "for tool in ['npm', \"yarn\"]:\n  \
                     prefix_rule(pattern = [tool] + MORE, decision = 'prompt')";

        assert!(matches(rules, "yarn add x"));
        assert!(matches(rules, "npm i"));
        assert!(!matches(rules, "cat a"));
    }

    #[test]
    fn a_rule_for_a_shell_is_about_every_command_unless_it_names_a_script() {
        assert!(pattern_is_about(json!(["/bin/bash"]), "ls"));
        assert!(pattern_is_about(json!(["zsh", "-lc"]), "ls"));
        assert!(pattern_is_about(
            json!(["bash", "-c", "a > b "]),
            "x; a > b"
        ));
        assert!(!pattern_is_about(json!(["bash", "-c", "a > b"]), "ls"));
        assert!(!pattern_is_about(json!(["bash", "script.sh"]), "ls"));
    }

    #[test]
    fn a_rule_for_the_wrapper_is_about_every_command() {
        assert!(pattern_is_about(json!(["exec"]), "ls"));
        assert!(pattern_is_about(json!(["exec", "/bin/hushgate"]), "ls"));
        assert!(!pattern_is_about(json!(["exec", "other"]), "ls"));
    }
}
