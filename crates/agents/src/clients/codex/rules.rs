//! The user's rules for commands. One that may apply must meet the command as it was written.

use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, files};
use serde_json::Value;

use super::{Codex, MANAGED};
use crate::hook::wrapper;
use crate::install::settings;
use crate::shell;
use crate::{Agent, json};

/// For each word, its alternatives.
type Pattern = Vec<Vec<String>>;

/// Whether a rule may be about `command`, or about the `wrapper` that would take its place.
pub fn may_apply(context: &Context, command: &str, wrapper: &[String]) -> bool {
    let name = |word: &str| word.rsplit('/').next().unwrap_or_default().to_owned();
    let applies = |pattern: &Pattern| {
        // Codex shows the rules a script that it cannot split as `SHELL -lc SCRIPT`.
        let is_shell = pattern
            .first()
            .is_some_and(|first| first.iter().any(|word| shell::is_shell(&name(word))));
        let takes_script = pattern
            .get(1)
            .is_none_or(|options| options.iter().any(|word| word == "-lc" || word == "-c"));
        let starts_wrapper = pattern
            .iter()
            .zip(wrapper)
            .all(|(wanted, word)| wanted.contains(word));
        match pattern.get(2) {
            Some(scripts) if is_shell && takes_script => {
                scripts.iter().any(|script| command.contains(script.trim()))
            }
            _ => {
                (is_shell && takes_script) || starts_wrapper || wrapper::may_match(pattern, command)
            }
        }
    };
    // Rules that cannot be read may say anything.
    patterns(context).is_none_or(|patterns| patterns.iter().any(applies))
}

pub fn patterns(context: &Context) -> Option<Vec<Pattern>> {
    let projects = context
        .project_folders(&context.directory)
        .into_iter()
        .map(|folder| folder.join(".codex"));
    let folders = projects
        .chain(Codex.folder(context))
        .chain([PathBuf::from(MANAGED)]);
    let files = folders
        .filter_map(|folder| folder.join("rules").read_dir().ok())
        .flatten()
        .flatten();
    let mut patterns = Vec::new();
    for path in files
        .map(|file| file.path())
        .filter(|path| path.extension().is_some_and(|end| end == "rules"))
    {
        patterns.extend(in_starlark(
            &files::read_text(&path).ok()?.unwrap_or_default(),
        ));
    }
    let required = settings(&Path::new(MANAGED).join("requirements.toml")).ok()?;
    patterns.extend(
        required["rules"]["prefix_rules"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|rule| pattern(&rule["pattern"])),
    );
    Some(patterns)
}

fn pattern(words: &Value) -> Option<Pattern> {
    Some(
        words
            .as_array()?
            .iter()
            .map(|word| json::strings(word).into_iter().map(str::to_owned).collect())
            .collect(),
    )
}

/// Where a file computes its patterns, any word that it quotes may start one.
fn in_starlark(text: &str) -> Vec<Pattern> {
    let literal = |call: &str| {
        let list = call
            .split_once("pattern")?
            .1
            .trim_start()
            .strip_prefix('=')?;
        let is_last =
            |&(end, _): &(usize, &str)| list[end + 1..].trim_start().starts_with([',', ')']);
        let mut candidates = list
            .match_indices(']')
            .filter(is_last)
            .take(100)
            .map(|(end, _)| &list[..=end]);
        pattern(&candidates.find_map(|list| {
            serde_json::from_str(&list.replace('\'', "\""))
                .or_else(|_| serde_json::from_str(list))
                .ok()
        })?)
    };
    let code: String = text
        .split_inclusive('\n')
        .filter(|line| !line.trim_start().starts_with('#'))
        .collect();
    code.split("prefix_rule")
        .skip(1)
        .map(literal)
        .collect::<Option<_>>()
        .unwrap_or_else(|| {
            let words = code
                .split(['"', '\''])
                .skip(1)
                .flat_map(str::split_whitespace);
            words
                .filter(|word| {
                    word.starts_with(char::is_alphanumeric) && !word.contains(['(', ')'])
                })
                .map(|word| vec![vec![word.to_owned()]])
                .collect()
        })
}

#[test]
fn written_and_computed_patterns_are_found() {
    let matches = |rules: &str, command: &str| {
        in_starlark(rules)
            .iter()
            .any(|found| wrapper::may_match(found, command))
    };
    let written = "# prefix_rule(pattern=[x])\nprefix_rule(\n  pattern = ['git', [\"push\", 'pull']],\n  match = [['ls']],\n)";
    assert!(
        matches(written, "cd a && /usr/bin/git 'pull' -q") && !matches(written, "git status; ls")
    );
    let computed = "for tool in ['npm', \"yarn\"]:\n  prefix_rule(pattern = [tool] + MORE, decision = 'prompt')";
    assert!(
        matches(computed, "yarn add x")
            && matches(computed, "npm i")
            && !matches(computed, "cat a")
    );
}
