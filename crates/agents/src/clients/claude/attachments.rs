//! Finds the files that Claude Code sends along with a prompt.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, files};
use hushgate_platform::debug;
use hushgate_platform::log::Cause;

use super::Claude;
use crate::Agent;

/// The files of instructions that the client reads in the working directory and each above it.
const INSTRUCTIONS: [&str; 3] = ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"];

/// How far the client follows imports.
const DEEPEST_IMPORT: usize = 5;

/// The most files of instructions and imports that are looked at.
const MOST_FILES: usize = 200;

/// The most mentions that are looked at in one text.
const MOST_MENTIONS: usize = 5 * MOST_FILES;

/// Lists the files of instructions, what those import, and the files that `prompt` mentions.
pub fn attached_files(context: &Context, prompt: &str) -> BTreeSet<PathBuf> {
    let mut attached = BTreeSet::new();
    let mut level = instruction_files(context);
    for _ in 0..=DEEPEST_IMPORT {
        let mut next_level = Vec::new();
        for file in level {
            if file.is_file() && attached.len() < MOST_FILES && attached.insert(file.clone()) {
                next_level.extend(imports(context, &file));
            }
        }
        level = next_level;
    }

    attached.extend(mentions(context, &context.directory, prompt));
    attached
}

/// Reads an attached file, once the secrets are loaded. Returns `None` if it has no text to read.
pub fn text_of(file: &Path) -> Option<String> {
    files::read_text(file).unwrap_or_else(|error| {
        debug!("could not check an attached file", cause = Cause(&error));
        None
    })
}

/// Lists the places where the client looks for instructions, whether or not a file is there.
fn instruction_files(context: &Context) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for folder in context.directory.ancestors() {
        paths.extend(INSTRUCTIONS.map(|name| folder.join(name)));
    }
    if let Some(own) = Claude.folder(context) {
        paths.push(own.join("CLAUDE.md"));
    }
    paths
}

/// Lists the files that the instructions in `file` import.
fn imports(context: &Context, file: &Path) -> Vec<PathBuf> {
    let Ok(Some(text)) = files::read_text(file) else {
        return Vec::new();
    };
    // An @ between backticks imports nothing.
    let prose: String = text.split('`').step_by(2).collect();
    mentions(context, file.parent().unwrap_or(file), &prose)
}

/// Lists the files that `text` mentions as `@path`, `@path#L1-9` or `@"a path"`, from `base`.
fn mentions(context: &Context, base: &Path, text: &str) -> Vec<PathBuf> {
    // An @ inside a word belongs to an address.
    let signs = text
        .match_indices('@')
        .filter(|&(at, _)| !text[..at].ends_with(char::is_alphanumeric));

    let mut paths = Vec::new();
    for (at, _) in signs.take(MOST_MENTIONS) {
        let name = mentioned_name(&text[at + 1..]);
        // The signs at its end may belong to the name, or to the sentence.
        let bare = name.trim_end_matches(|sign: char| !sign.is_alphanumeric());
        for name in [name, bare] {
            let path = context.resolve(base, Path::new(name));
            if path.is_file() {
                paths.push(path);
            }
        }
    }
    paths
}

/// Returns the name that `text`, which follows an @, starts with.
fn mentioned_name(text: &str) -> &str {
    let name = match text.strip_prefix('"') {
        Some(quoted) => quoted.split(['"', '\n']).next(),
        None => text
            .split(|sign: char| sign.is_whitespace() || sign == '#')
            .next(),
    };
    name.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Project;

    #[test]
    fn a_file_is_mentioned_in_any_of_the_clients_ways() {
        let project = Project::new();
        let file = project.write("a b/c.txt", "");
        let plain = project.write("d.txt", "");

        for (prompt, expected) in [
            ("see @\"a b/c.txt\" now", Some(&file)),
            ("see (@d.txt).", Some(&plain)),
            ("@d.txt#L1-9", Some(&plain)),
            ("me@d.txt", None),
            ("d.txt @ @absent.txt", None),
        ] {
            let attached = attached_files(&project.context, prompt);

            assert_eq!(attached.first(), expected, "{prompt}");
        }
    }

    #[test]
    fn imports_are_followed_as_far_as_the_client_does() {
        let project = Project::new();
        project.write("CLAUDE.md", "@docs/1.md `@.env` @CLAUDE.md");
        for number in 1..=DEEPEST_IMPORT + 1 {
            project.write(&format!("docs/{number}.md"), &format!("@{}.md", number + 1));
        }

        let attached = attached_files(&project.context, "");

        let root = &project.context.directory;
        assert!(attached.contains(&root.join("docs/5.md")));
        assert!(!attached.contains(&root.join("docs/6.md")));
        assert!(!attached.contains(&root.join(".env")));
    }
}
