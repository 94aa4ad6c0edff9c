//! Follows an agent's user-level settings to scripts, imports and the targets of links.

use std::path::{Path, PathBuf};

use hushgate_inventory::files;
use serde_json::Value;

use super::{Search, target_of};
use crate::launch::agent::AgentPaths;
use crate::launch::lasting::document::Syntax;
use crate::sandbox::home::{self, is_executable};

/// The fields that hold a command, or the words of one.
const COMMAND_FIELDS: [&str; 4] = ["command", "args", "bash", "notify"];

/// The endings of the scripts that are given to an interpreter, and so need not be executable.
const SCRIPT_ENDINGS: [&str; 13] = [
    "sh", "bash", "zsh", "fish", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "jq", "awk",
];

/// The signs that end a word in a shell even without a blank.
const OPERATORS: [char; 7] = [';', '|', '&', '(', ')', '<', '>'];

/// How often a command may be quoted in another, as with `sh -c`.
const DEEPEST_QUOTING: usize = 2;

/// How deep Claude Code follows the imports of its instructions.
const DEEPEST_IMPORT: usize = 5;

impl Search<'_> {
    /// Brings in what the settings and the extensions of `agent` point to.
    pub(super) fn follow_agent(&mut self, agent: &AgentPaths) {
        for folder in &agent.extensions {
            self.bring_targets_of_links(folder);
        }

        for path in &agent.settings {
            if is_markdown(path) {
                self.follow_imports(path, 0);
            } else if let Some(syntax) = Syntax::of(path)
                && let Some(text) = self.users_text(path)
                && let Some(settings) = syntax.parse(text.as_bytes())
            {
                self.follow_commands(&settings, false);
            }
        }
    }

    fn users_text(&self, path: &Path) -> Option<String> {
        if !self.limits.is_the_users(path) {
            return None;
        }
        files::read_text(path).ok()?
    }

    /// Brings in the instructions that the file at `path` names as `@other.md`.
    fn follow_imports(&mut self, path: &Path, depth: usize) {
        if depth == DEEPEST_IMPORT || !self.visited.insert(path.to_owned()) {
            return;
        }
        let text = self.users_text(path).unwrap_or_default();
        let words = text.split_whitespace();
        for name in words.filter_map(|word| word.strip_prefix('@')) {
            let folder = path.with_file_name("");
            let import = self.context.resolve(&folder, name.as_ref());
            if is_markdown(&import) && import.is_file() && self.bring(&import, None) {
                self.follow_imports(&import, depth + 1);
            }
        }
    }

    fn follow_commands(&mut self, value: &Value, is_command: bool) {
        match value {
            Value::String(command) if is_command => self.follow_word(command, 0),
            Value::Array(items) => {
                for item in items {
                    self.follow_commands(item, is_command);
                }
            }
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.follow_commands(field, COMMAND_FIELDS.contains(&name.as_str()));
                }
            }
            _ => {}
        }
    }

    /// Brings in the script that `word` names, or else those that it names as a command.
    ///
    /// A file that a command only reads or writes stays out, since it may hold anything.
    fn follow_word(&mut self, word: &str, depth: usize) {
        if let Some(script) = self.script_named(word) {
            self.bring_script(&script);
            return;
        }
        if depth > DEEPEST_QUOTING {
            return;
        }
        for inner in shlex::split(word).unwrap_or_default() {
            for piece in inner.split(OPERATORS).filter(|piece| *piece != word) {
                self.follow_word(piece.trim(), depth + 1);
            }
        }
    }

    fn script_named(&self, word: &str) -> Option<PathBuf> {
        if !word.contains('/') {
            // The folders of `PATH` are there, but not what their links lead to.
            let mut folders = std::env::split_paths(self.context.variable("PATH")?);
            let folder = folders.find(|folder| is_executable(&folder.join(word)))?;
            let link = folder.join(word);
            return target_of(&link).filter(|_| self.limits.is_the_users(&link));
        }

        let path = self.context.resolve(Path::new(""), word.as_ref());
        let has_a_scripts_name = path
            .extension()
            .is_some_and(|ending| SCRIPT_ENDINGS.iter().any(|known| ending == *known));
        let is_script = is_executable(&path) || (has_a_scripts_name && path.is_file());
        (path.is_absolute() && is_script).then_some(path)
    }

    /// Brings in `script` with its package, and its target in case it stays a link inside.
    fn bring_script(&mut self, script: &Path) {
        if self.bring_installed(&home::package_of(script))
            && !self.shown.iter().any(|folder| script.starts_with(folder))
            && let Some(target) = target_of(script)
        {
            self.bring_installed(&home::package_of(&target));
        }
    }
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "md")
}
