//! Finds the files that a shell command may write, and those whose content it may write into them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_inventory::Context;

use crate::shell::{Command, Script, last_part};

/// The most files that are looked at, among the targets and among the inputs.
const MOST_FILES: usize = 500;

/// How many changes of directory are followed.
const MOST_FOLDERS: usize = 8;

/// The word that every marker has, however its brackets are quoted.
const MARKER_WORD: &str = "REDACTED";

/// Programs that copy their first operands to their last.
const COPIERS: &[&str] = &["cp", "mv", "install", "rsync"];

/// Programs that write text only where they are redirected.
const READERS: &[&str] = &[
    "echo", "printf", "grep", "egrep", "rg", "head", "tail", "wc", "ls", "test", "[", "true",
    "false", "diff", "cmp", "cut", "tr", "jq", "mkdir", "touch", "chmod", "rm", "sleep", "export",
    "local", "set", "stat", "file", "which", "exit",
];

/// The existing files that a command moves text between.
pub(super) struct Transfers {
    /// The files that it may write.
    pub targets: BTreeSet<PathBuf>,
    /// The files whose content it may copy.
    pub inputs: BTreeSet<PathBuf>,
    /// Whether that content passes through hushgate, and so comes out with markers.
    pub is_masked: bool,
}

/// Tells whether `command` is worth a closer look. This spares most commands the parser.
pub(super) fn may_write_markers(command: &str) -> bool {
    let mut words = command.split(|character: char| !character.is_ascii_alphabetic());
    let moves_output = command.contains(['>', '|']);
    words.any(|word| {
        word == MARKER_WORD
            || COPIERS.contains(&word)
            || (moves_output && matches!(word, "cat" | "hushgate"))
    })
}

/// Finds the files that `command` may write and copy.
pub(super) fn transfers(context: &Context, command: &str) -> Transfers {
    let script = Script::parse(command);
    let mut names = FileNames::of(&script);

    let has_unclear_target = names
        .targets
        .iter()
        .any(|target| target.contains(['$', '`', '*', '?']));
    let may_write_anywhere = script.is_unclear || names.has_unknown_program;
    if has_unclear_target || (may_write_anywhere && command.contains(MARKER_WORD)) {
        names.targets.extend(mentioned_names(command));
    }
    if names.is_masked {
        names.inputs.extend(
            script
                .commands
                .iter()
                .flat_map(Command::texts)
                .map(str::to_owned),
        );
    }

    let directories = directories(context, &names.folders);
    Transfers {
        targets: existing_files(context, &directories, &names.targets),
        inputs: existing_files(context, &directories, &names.inputs),
        is_masked: names.is_masked,
    }
}

/// The names in a script, by what it does with them.
#[derive(Default)]
struct FileNames {
    /// The folders that it changes to, in order.
    folders: Vec<String>,
    targets: BTreeSet<String>,
    inputs: BTreeSet<String>,
    /// Whether it runs a program that may write any file.
    has_unknown_program: bool,
    is_masked: bool,
}

impl FileNames {
    fn of(script: &Script) -> Self {
        let mut names = Self::default();
        names
            .targets
            .extend(script.writes.iter().map(|write| write.target.text.clone()));
        names.inputs.extend(script.reads.iter().cloned());
        for command in &script.commands {
            names.add(command);
        }
        names
    }

    fn add(&mut self, command: &Command) {
        let operands = command.operands().map(str::to_owned);
        match command.program.as_str() {
            "cd" | "pushd" => self.folders.extend(operands.take(1)),
            "cat" => self.inputs.extend(operands),
            "tee" | "sponge" => self.targets.extend(operands),
            "sed" if command.edits_in_place() => self.targets.extend(operands),
            "sed" => {}
            "hushgate" => self.is_masked |= !command.has_argument("--no-mask"),
            "git" | "gh" => {
                self.has_unknown_program |=
                    command.has_argument("apply") || command.has_argument("am");
            }
            _ if command.is_any(COPIERS) => self.add_copy(operands.collect()),
            _ => self.has_unknown_program |= !command.is_any(READERS),
        }
    }

    /// Adds a copy to the last of `operands`, which may be a file or a folder.
    fn add_copy(&mut self, mut operands: Vec<String>) {
        let Some(target) = operands.pop() else {
            return;
        };
        for original in operands {
            self.targets
                .insert(format!("{target}/{}", last_part(&original)));
            self.inputs.insert(original);
        }
        self.targets.insert(target);
    }
}

/// Lists every part of `command` that may be the name of a file.
fn mentioned_names(command: &str) -> Vec<String> {
    let mut names = shlex::split(command).unwrap_or_default();
    for word in command.split(is_separator) {
        names.push(word.to_owned());
        // `$PWD/.env`, and `a/.env` in a patch, most likely mean the one that is here.
        if let Some((_, rest)) = word.split_once('/') {
            names.push(rest.to_owned());
        }
    }
    names
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "\"'`;|&<>()=,*\\".contains(character)
}

/// Lists the working directory, and each one that changing to `folders` in turn leads to.
fn directories(context: &Context, folders: &[String]) -> Vec<PathBuf> {
    let mut current = context.directory.clone();
    let mut directories = vec![current.clone()];
    for folder in folders.iter().take(MOST_FOLDERS) {
        current = context.resolve(&current, Path::new(folder));
        directories.push(current.clone());
    }
    directories
}

/// Lists the files that have one of `names` in one of `directories`.
fn existing_files(
    context: &Context,
    directories: &[PathBuf],
    names: &BTreeSet<String>,
) -> BTreeSet<PathBuf> {
    names
        .iter()
        .map(Path::new)
        .flat_map(|name| {
            directories
                .iter()
                .map(move |directory| context.resolve(directory, name))
        })
        .filter(|path| path.is_file())
        .take(MOST_FILES)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guard::testing::Project;

    fn project() -> Project {
        Project::new().file("a", "").file("b", "").file("api/a", "")
    }

    fn names(project: &Project, paths: &BTreeSet<PathBuf>) -> Vec<String> {
        paths
            .iter()
            .map(|path| project.context.shorten(path))
            .collect()
    }

    #[test]
    fn only_a_marker_a_copy_or_moved_output_needs_a_closer_look() {
        for command in [
            r"echo \[REDACTED:A\]",
            "/bin/cp a b",
            "cat a > b",
            "hushgate redact | tee b",
        ] {
            assert!(may_write_markers(command), "{command}");
        }
        for command in ["cat a", "echo a > b", "scp a b", "hushgate keys"] {
            assert!(!may_write_markers(command), "{command}");
        }
    }

    #[test]
    fn the_targets_are_the_existing_files_that_a_command_may_write() {
        let project = project();
        for (command, expected) in [
            ("cat a > b; echo > new", &["b"][..]),
            ("tee a", &["a"]),
            ("sed -i s/x/y/ a; sed s/x/y/ b", &["a"]),
            ("cp a api", &["api/a"]),
            ("cd api; echo > a", &["a", "api/a"]),
            ("echo > $DIR/b", &["b"]),
            ("python -c \"open('b', 'w').write('REDACTED')\"", &["b"]),
            ("git apply <<< '+++ x/b REDACTED'", &["b"]),
            ("python b", &[]),
            ("git commit -m REDACTED b", &[]),
        ] {
            assert_eq!(
                names(&project, &transfers(&project.context, command).targets),
                expected,
                "{command}"
            );
        }
    }

    #[test]
    fn what_goes_through_hushgate_is_masked() {
        let project = project();

        let masked = transfers(&project.context, "hushgate run -- head a > b");
        let plain = transfers(&project.context, "hushgate run --no-mask -- cat a > b");

        assert!(masked.is_masked);
        assert_eq!(names(&project, &masked.inputs), ["a"]);
        assert!(!plain.is_masked);
    }
}
