//! Tells hushgate's hooks from the user's, in the shapes that clients give them.
//!
//! An event's list holds hooks, or groups that each have a list called `hooks` and may have a
//! `matcher`. A hook is a shell command, a program with `args`, or the path of a plugin.

use serde_json::Value;

use crate::agents;
use crate::install::{InstallError, JsonFile};

/// The end of the path of hushgate's plugin, for a client that lists plugins in place of hooks.
const PLUGIN_ENDING: &str = "/hushgate.js";

/// Returns whether `hook` starts `hushgate hook AGENT`, wherever the binary is.
pub fn runs_hushgate(hook: &Value, agent: &str) -> bool {
    is_own_command(command_of(hook), agent)
        || hook
            .as_str()
            .is_some_and(|path| path.ends_with(PLUGIN_ENDING))
        || are_own_arguments(&hook["args"], agent)
}

/// Returns the shell command or the program of `hook`, which is empty if it has none.
pub fn command_of(hook: &Value) -> &str {
    if let Some(command) = hook["command"].as_str() {
        return command;
    }
    agents()
        .filter_map(|agent| agent.files().hook_command_field)
        .find_map(|field| hook[field].as_str())
        .unwrap_or_default()
}

/// Returns the first hook of `entry` if that is a group, and otherwise `entry` itself.
pub fn hook_in(entry: &Value) -> &Value {
    entry["hooks"].get(0).unwrap_or(entry)
}

/// Returns the pointer to the group of the hook at `pointer`. It is empty if the hook is in none.
pub fn group_of(pointer: &str) -> &str {
    match pointer.rsplit_once("/hooks/") {
        Some((group, _)) => group,
        None => "",
    }
}

/// Lists the pointers to hushgate's hooks for `agent` in `list`, whether they are in a group or
/// not.
pub fn own_hooks(settings: &Value, list: &str, agent: &str) -> Vec<String> {
    let mut pointers = Vec::new();
    for element in elements(settings, list) {
        pointers.extend(elements(settings, &format!("{element}/hooks")));
        pointers.push(element);
    }

    pointers.retain(|pointer| {
        let hook = settings.pointer(pointer);
        hook.is_some_and(|hook| runs_hushgate(hook, agent))
    });
    pointers
}

/// Removes the hooks at `pointers`, and each group that this leaves empty.
pub(super) fn remove_hooks(file: &mut JsonFile, pointers: &[String]) -> Result<(), InstallError> {
    // The last goes first, so that the others keep their positions.
    for pointer in pointers.iter().rev() {
        file.remove(pointer)?;

        let group = group_of(pointer);
        if !group.is_empty() && file.is_empty_at(&format!("{group}/hooks")) {
            file.remove(group)?;
        }
    }
    Ok(())
}

/// Lists the pointers to the elements of `list`. There are none if it is not an array.
fn elements(settings: &Value, list: &str) -> Vec<String> {
    let Some(Value::Array(elements)) = settings.pointer(list) else {
        return Vec::new();
    };
    (0..elements.len())
        .map(|index| format!("{list}/{index}"))
        .collect()
}

/// Returns whether the shell command `line` names hushgate, and runs a program's `hook AGENT`.
fn is_own_command(line: &str, agent: &str) -> bool {
    let words = shlex::split(line).unwrap_or_default();
    // A hook that needs a fallback is handed to a shell.
    let command = match &words[..] {
        [shell, option, _script, command @ ..] if shell == "/bin/sh" && option == "-c" => command,
        command => command,
    };

    let [_program, subcommand, name, ..] = command else {
        return false;
    };
    line.contains("hushgate") && subcommand == "hook" && name == agent
}

/// Returns whether `arguments` are `hook AGENT Event`.
///
/// Other tools have a `hook` for the same agent. The binary may have been renamed, but it is always
/// told the event.
fn are_own_arguments(arguments: &Value, agent: &str) -> bool {
    let Some([subcommand, name, Value::String(event)]) = arguments.as_array().map(Vec::as_slice)
    else {
        return false;
    };
    subcommand == "hook" && name == agent && event.starts_with(char::is_uppercase)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn our_hook_is_known_in_each_of_its_shapes() {
        for hook in [
            json!({"command": "'/a b/hushgate' hook robot Start || exit 2"}),
            json!({"bash": "hushgate hook robot start"}),
            json!({"command": "/bin/sh -c '\"$0\" \"$@\"' /bin/hushgate hook robot after"}),
            json!({"command": "/bin/renamed", "args": ["hook", "robot", "Start"]}),
            json!("./plugins/hushgate.js"),
        ] {
            assert!(runs_hushgate(&hook, "robot"), "{hook}");
        }
    }

    #[test]
    fn a_hook_of_another_tool_or_for_another_agent_is_not_ours() {
        for hook in [
            json!({"command": "other hook robot Start"}),
            json!({"command": "hushgate hook android Start"}),
            json!({"command": "hushgate run -- lint"}),
            json!({"command": "hushgate hook robot 'open"}),
            json!({"command": "lint", "bash": "hushgate hook robot start"}),
            json!({"command": "other", "args": ["hook", "robot"]}),
            json!({"command": "other", "args": ["hook", "robot", "--quiet"]}),
            json!("./plugins/not-hushgate.js"),
            json!(null),
        ] {
            assert!(!runs_hushgate(&hook, "robot"), "{hook}");
        }
    }

    #[test]
    fn our_hooks_are_found_in_and_out_of_groups() {
        let own = json!({"command": "hushgate hook robot Start"});
        let settings = json!({"hooks": {"Start": [{"hooks": [{"command": "lint"}, own]}, own]}});

        let found = own_hooks(&settings, "/hooks/Start", "robot");

        assert_eq!(found, ["/hooks/Start/0/hooks/1", "/hooks/Start/1"]);
        assert_eq!(group_of(&found[0]), "/hooks/Start/0");
        assert_eq!(group_of(&found[1]), "");
        assert!(own_hooks(&settings, "/hooks", "robot").is_empty());
    }
}
