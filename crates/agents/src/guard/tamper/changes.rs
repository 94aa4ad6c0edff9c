//! Finds the files and folders that a shell command may change, move or remove.

use std::path::{Path, PathBuf};

use glob::Pattern;

use super::git::{self, Reversion};
use crate::guard::code;
use crate::shell::{Command, Script, located, options};

/// They change no file that they are told of.
const READERS: &str = "cat bat less more head tail grep egrep rg ls tree stat file wc diff cmp test [ echo printf jq \
                       awk sort cut nl od xxd du which realpath readlink dirname basename sha256sum md5sum cd pushd \
                       gh hushgate mkdir";
/// They take away what they are told of.
const REMOVERS: &str = "rm mv unlink shred srm trash trash-put rimraf";
/// In another language's code, the signs of a change to a file, and to a whole folder.
const FILE_CALLS: [&str; 7] = ["write", "unlink", "remove", "'w'", "\"w\"", "'a'", "\"a\""];
const TREE_CALLS: [&str; 8] = [
    "rmtree",
    "rmSync",
    ".rm(",
    "rm_r",
    "rmdir",
    "rename",
    "move(",
    "remove_tree",
];

/// One thing that a command does to the disk.
pub struct Change {
    /// As the command spells it, perhaps with patterns and variables.
    pub path: PathBuf,
    pub reach: Reach,
}

/// How much of what lies at a path is changed.
#[derive(Clone)]
pub enum Reach {
    /// Only the file of that name.
    File,
    /// All that is below it too.
    Tree,
    /// What is below it and has a name that one of the patterns matches.
    Named(Vec<Pattern>),
    /// What is below it and is not as git has it.
    Reverted(Reversion),
}

/// Lists the changes that `script` plainly makes.
pub fn of(script: &Script) -> Vec<Change> {
    let mut changes = Vec::new();
    for write in &script.writes {
        if write.target.text != "/dev/null" {
            changes.push(Change {
                path: located(&write.directory, &write.target.text),
                reach: Reach::File,
            });
        }
    }
    for (index, command) in script.commands.iter().enumerate() {
        changes.extend(of_command(command, script.commands.get(index + 1)));
    }
    changes
}

/// Gives each of `names`, from `directory`, the same `reach`.
pub fn each(
    directory: &Path,
    names: impl IntoIterator<Item = impl AsRef<str>>,
    reach: &Reach,
) -> Vec<Change> {
    let mut changes = Vec::new();
    for name in names {
        if !name.as_ref().is_empty() {
            changes.push(Change {
                path: located(directory, name.as_ref()),
                reach: reach.clone(),
            });
        }
    }
    changes
}

/// Tells whether the last part of `path` matches one of `patterns`.
pub fn has_name(path: &Path, patterns: &[Pattern]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    patterns.iter().any(|pattern| pattern.matches(&name))
}

fn of_command(command: &Command, next: Option<&Command>) -> Vec<Change> {
    let directory = &command.directory;
    if let Some(changes) = code::of(command).and_then(|code| of_code(directory, &code)) {
        return changes;
    }
    match command.program.as_str() {
        "sed" | "perl" | "yq" if !command.edits_in_place() => Vec::new(),
        "git" => git::changes(command),
        "find" => of_find(command, next),
        "cp" | "install" | "rsync" | "mv" | "ln" => of_transfer(command),
        _ if command.is(READERS) => Vec::new(),
        _ => {
            let operands = command
                .operands()
                .map(|name| name.trim_start_matches("of="));
            // `xargs` takes more names from its input.
            let piped = command
                .input
                .text
                .split_whitespace()
                .filter(|_| command.is(REMOVERS));
            each(directory, operands.chain(piped), &reach_of(command))
        }
    }
}

fn reach_of(command: &Command) -> Reach {
    let removes_folders = match command.program.as_str() {
        "rm" => command.has_option("rR") || has(command, "--recursive"),
        "gio" => has(command, "trash") || has(command, "move"),
        "tar" => has(command, "--remove-files"),
        "npx" => has(command, "rimraf"),
        _ => command.is("trash trash-put rimraf srm"),
    };
    if removes_folders {
        Reach::Tree
    } else {
        Reach::File
    }
}

/// Tells whether `word` is one of the command's arguments.
pub fn has(command: &Command, word: &str) -> bool {
    command.texts().any(|text| text == word)
}

/// Takes each string in code that changes files for a path.
fn of_code(directory: &Path, code: &str) -> Option<Vec<Change>> {
    let has_call = |calls: &[&str]| calls.iter().any(|call| code.contains(call));
    let reach = if has_call(&TREE_CALLS) {
        Reach::Tree
    } else if has_call(&FILE_CALLS) {
        Reach::File
    } else {
        return None;
    };
    // A lone `/`, `.` or `*` is more often a separator than a path.
    let is_path = |name: &&str| {
        name.len() < 256 && name.contains(char::is_alphabetic) && !name.contains(['*', '['])
    };
    Some(each(
        directory,
        code.split(['\'', '"']).filter(is_path),
        &reach,
    ))
}

/// Reads a command that copies, moves or links its first operands to its last.
fn of_transfer(command: &Command) -> Vec<Change> {
    let directory = &command.directory;
    let short = if command.is("rsync") { "e" } else { "t" };
    let arguments = options::split(
        &command.arguments,
        short,
        "target-directory exclude include",
    );
    let mut origins = Vec::new();
    let mut target = None;
    for argument in &arguments {
        match argument.option.as_str() {
            "" => origins.push(argument.value.text.as_str()),
            "-t" | "--target-directory" if !command.is("rsync") => {
                target = Some(argument.value.text.as_str())
            }
            _ => {}
        }
    }
    let Some(target) = target.or_else(|| origins.pop()) else {
        return Vec::new();
    };
    let names_a_file =
        origins.len() == 1 && !target.ends_with('/') && Path::new(target).extension().is_some();
    let in_folder = origins.iter().filter(|_| !names_a_file).map(|origin| {
        let name = origin
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or_default();
        format!("{target}/{name}")
    });
    let mut changes = each(
        directory,
        in_folder.filter(|name| !name.contains('*')),
        &Reach::File,
    );
    let empties_target = command.texts().any(|text| text.starts_with("--del"));
    changes.extend(each(
        directory,
        [target],
        if empties_target {
            &Reach::Tree
        } else {
            &Reach::File
        },
    ));
    if command.is("mv") || has(command, "--remove-source-files") {
        changes.extend(each(directory, &origins, &Reach::Tree));
    } else if command.is("ln") {
        changes.extend(each(directory, &origins, &Reach::File));
    }
    changes
}

/// Reads a `find` that deletes what it finds, or hands that to the `next` command for removal.
fn of_find(command: &Command, next: Option<&Command>) -> Vec<Change> {
    /// These leave nothing out, or only by what does not tell our files from others.
    const WIDE: &str =
        "-H -L -P -delete -depth -mindepth -type -print -print0 -xdev -exec -execdir";
    let runs_next = command.texts().any(|text| text.starts_with("-exec"));
    let hands_over = next.is_some_and(|next| next.is(REMOVERS) && (runs_next || next.reads_a_pipe));
    if !hands_over && !has(command, "-delete") {
        return Vec::new();
    }
    let words: Vec<&str> = command
        .texts()
        .skip_while(|word| ["-H", "-L", "-P"].contains(word))
        .collect();
    let (roots, tests) = words.split_at(
        words
            .iter()
            .take_while(|word| !word.starts_with(['-', '(', '!']))
            .count(),
    );
    let mut names = Vec::new();
    for (index, pair) in tests.windows(2).enumerate() {
        let is_negated = index > 0 && ["!", "-not"].contains(&tests[index - 1]);
        let is_skipped = tests.get(index + 2) == Some(&"-prune") && has(command, "-o");
        if ["-name", "-iname"].contains(&pair[0]) && !is_negated && !is_skipped {
            names.extend(Pattern::new(pair[1]));
        }
    }
    let is_narrowed = tests
        .iter()
        .any(|test| test.starts_with('-') && !crate::shell::is_among(WIDE, test))
        || tests.windows(2).any(|pair| pair == ["-type", "l"]);
    let reach = match (names.is_empty(), is_narrowed) {
        (false, _) => Reach::Named(names),
        (true, true) => Reach::File,
        (true, false) => Reach::Tree,
    };
    each(
        &command.directory,
        if roots.is_empty() { &["."] } else { roots },
        &reach,
    )
}
