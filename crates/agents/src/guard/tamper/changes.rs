//! Finds the files and folders that a shell command may change, move or remove.
//!
//! A program that is not known here is taken to change every file that it is told of.

use std::path::{Path, PathBuf};

use glob::Pattern;

use super::reversion::Reversion;
use super::{find, git};
use crate::guard::code;
use crate::shell::{Command, Script, last_part, locate, options};

/// Programs that change no file that they are told of.
const READERS: &[&str] = &[
    "cat",
    "bat",
    "less",
    "more",
    "head",
    "tail",
    "grep",
    "egrep",
    "rg",
    "ls",
    "tree",
    "stat",
    "file",
    "wc",
    "diff",
    "cmp",
    "test",
    "[",
    "echo",
    "printf",
    "jq",
    "awk",
    "sort",
    "cut",
    "nl",
    "od",
    "xxd",
    "du",
    "which",
    "realpath",
    "readlink",
    "dirname",
    "basename",
    "sha256sum",
    "md5sum",
    "cd",
    "pushd",
    "gh",
    "hushgate",
    "mkdir",
];

/// Programs that take away what they are told of.
pub(super) const REMOVERS: &[&str] = &[
    "rm",
    "mv",
    "unlink",
    "shred",
    "srm",
    "trash",
    "trash-put",
    "rimraf",
];

/// The signs that code in another language changes a file.
const FILE_CALLS: &[&str] = &["write", "unlink", "remove", "'w'", "\"w\"", "'a'", "\"a\""];

/// The signs that such code changes a whole folder.
const TREE_CALLS: &[&str] = &[
    "rmtree",
    "rmSync",
    ".rm(",
    "rm_r",
    "rmdir",
    "rename",
    "move(",
    "remove_tree",
];

/// The length from which a string in code is not taken for a path.
const TOO_LONG_FOR_A_PATH: usize = 256;

/// One thing that a command does to the disk.
pub(super) struct PathChange {
    /// The path as the command spells it, perhaps with patterns and variables.
    pub path: PathBuf,
    /// How much is changed there.
    pub extent: Extent,
}

/// How much of what lies at a path is changed.
#[derive(Clone)]
pub(super) enum Extent {
    /// Only the file of that name.
    File,
    /// All that is below it too.
    Tree,
    /// What is below it and has a name that one of the patterns matches.
    Named(Vec<Pattern>),
    /// What is below it and is not as git has it.
    Reverted(Reversion),
}

impl Extent {
    /// Tells whether a change of this extent to a folder affects `path`, which lies in that folder.
    pub fn takes_in(&self, path: &Path) -> bool {
        match self {
            Self::File => false,
            Self::Tree => true,
            Self::Named(patterns) => {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                patterns.iter().any(|pattern| pattern.matches(&name))
            }
            Self::Reverted(reversion) => reversion.changes(path),
        }
    }

    /// Returns a change of this extent for each of `names` in `directory`.
    pub fn at<'n>(
        &self,
        directory: &Path,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Vec<PathChange> {
        names
            .into_iter()
            .filter(|name| !name.is_empty())
            .map(|name| PathChange {
                path: locate(directory, name),
                extent: self.clone(),
            })
            .collect()
    }
}

/// Lists the changes that `script` plainly makes.
pub(super) fn of_script(script: &Script) -> Vec<PathChange> {
    let mut changes = Vec::new();
    for write in &script.writes {
        if write.target.text != "/dev/null" {
            let path = locate(&write.directory, &write.target.text);
            changes.push(PathChange {
                path,
                extent: Extent::File,
            });
        }
    }
    for (index, command) in script.commands.iter().enumerate() {
        changes.extend(of_command(command, script.commands.get(index + 1)));
    }
    changes
}

/// Lists the changes that `command` makes, perhaps with the help of the `next` one.
fn of_command(command: &Command, next: Option<&Command>) -> Vec<PathChange> {
    if let Some(code) = code::given_to(command)
        && let Some(extent) = extent_of_code(&code)
    {
        let strings = code.split(['\'', '"']);
        return extent.at(
            &command.directory,
            strings.filter(|text| may_be_a_path(text)),
        );
    }

    match command.program.as_str() {
        "sed" | "perl" | "yq" if !command.edits_in_place() => Vec::new(),
        "git" => git::changes(command),
        "find" => find::changes(command, next),
        "cp" | "install" | "rsync" | "mv" | "ln" => of_transfer(command),
        _ if command.is_any(READERS) => Vec::new(),
        _ => of_other_program(command),
    }
}

/// Returns how much `code` changes at the paths in it, if it shows any sign of changing files.
fn extent_of_code(code: &str) -> Option<Extent> {
    if TREE_CALLS.iter().any(|call| code.contains(call)) {
        Some(Extent::Tree)
    } else if FILE_CALLS.iter().any(|call| code.contains(call)) {
        Some(Extent::File)
    } else {
        None
    }
}

/// Tells whether a string in code may be a path. A lone `/`, `.` or `*` is more often a separator.
fn may_be_a_path(text: &str) -> bool {
    text.len() < TOO_LONG_FOR_A_PATH
        && text.contains(char::is_alphabetic)
        && !text.contains(['*', '['])
}

fn of_other_program(command: &Command) -> Vec<PathChange> {
    let mut names: Vec<&str> = command
        .operands()
        .map(|name| name.trim_start_matches("of="))
        .collect();
    // `xargs` takes more names from its input.
    if command.is_any(REMOVERS) {
        names.extend(command.input.text.split_whitespace());
    }

    let extent = if removes_folders(command) {
        Extent::Tree
    } else {
        Extent::File
    };
    extent.at(&command.directory, names)
}

fn removes_folders(command: &Command) -> bool {
    match command.program.as_str() {
        "rm" => command.has_short_option("rR") || command.has_argument("--recursive"),
        "gio" => command.has_argument("trash") || command.has_argument("move"),
        "tar" => command.has_argument("--remove-files"),
        "npx" => command.has_argument("rimraf"),
        "trash" | "trash-put" | "rimraf" | "srm" => true,
        _ => false,
    }
}

/// Reads a command that copies, moves or links its first operands to its last, or to `-t`.
fn of_transfer(command: &Command) -> Vec<PathChange> {
    let is_rsync = command.program == "rsync";
    let short = if is_rsync { "e" } else { "t" };
    let arguments = options::split(
        &command.arguments,
        short,
        &["target-directory", "exclude", "include"],
    );

    let mut originals: Vec<&str> = arguments.operands().collect();
    let target = match arguments.values(&["-t", "--target-directory"]).last() {
        Some(folder) if !is_rsync => Some(folder),
        _ => originals.pop(),
    };
    let Some(target) = target else {
        return Vec::new();
    };

    let directory = &command.directory;
    let copies = copies_in_folder(&originals, target);
    let mut changes = Extent::File.at(directory, copies.iter().map(String::as_str));

    let empties_target = command.texts().any(|text| text.starts_with("--del"));
    let extent = if empties_target {
        Extent::Tree
    } else {
        Extent::File
    };
    changes.extend(extent.at(directory, [target]));

    if command.program == "mv" || command.has_argument("--remove-source-files") {
        changes.extend(Extent::Tree.at(directory, originals));
    } else if command.program == "ln" {
        // A file can be changed through a link to it.
        changes.extend(Extent::File.at(directory, originals));
    }
    changes
}

/// Lists the names that `originals` get in `target`, unless that is plainly no folder.
fn copies_in_folder(originals: &[&str], target: &str) -> Vec<String> {
    let names_a_file =
        originals.len() == 1 && !target.ends_with('/') && Path::new(target).extension().is_some();
    if names_a_file {
        return Vec::new();
    }

    originals
        .iter()
        .map(|original| format!("{target}/{}", last_part(original.trim_end_matches('/'))))
        .filter(|name| !name.contains('*'))
        .collect()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Asserts the changes of each script in `cases`, written as an extent and a path.
    #[track_caller]
    pub fn assert_changes(cases: &[(&str, &[&str])]) {
        for (text, expected) in cases {
            let changes = of_script(&Script::parse(text));
            let found: Vec<String> = changes.iter().map(describe).collect();
            assert_eq!(found, *expected, "{text}");
        }
    }

    fn describe(change: &PathChange) -> String {
        let extent = match &change.extent {
            Extent::File => "file".to_owned(),
            Extent::Tree => "tree".to_owned(),
            Extent::Named(patterns) => {
                let patterns: Vec<&str> = patterns.iter().map(Pattern::as_str).collect();
                format!("named({})", patterns.join(" "))
            }
            Extent::Reverted(Reversion::To(revision)) => format!("to({revision})"),
            Extent::Reverted(Reversion::Untracked) => "untracked".to_owned(),
            Extent::Reverted(Reversion::Ignored) => "ignored".to_owned(),
        };
        format!(
            "{extent} {}",
            Path::new(".")
                .join(&change.path)
                .components()
                .collect::<PathBuf>()
                .display()
        )
    }

    #[test]
    fn a_reader_changes_only_what_it_is_redirected_to() {
        assert_changes(&[
            ("cat a; grep x b 2>/dev/null; sed -n p c", &[]),
            ("cd api; cat a >> b", &["file ./api/b"]),
        ]);
    }

    #[test]
    fn any_other_program_may_change_its_operands() {
        assert_changes(&[
            ("truncate --size=0 a", &["file ./a"]),
            ("dd of=a", &["file ./a"]),
            ("sed -i d a", &["file ./d", "file ./a"]),
        ]);
    }

    #[test]
    fn a_removal_reaches_below_a_folder_only_if_it_is_recursive() {
        assert_changes(&[
            ("rm -f a", &["file ./a"]),
            ("rm -fR a", &["tree ./a"]),
            ("rm --recursive a ''", &["tree ./a"]),
            ("trash a", &["tree ./a"]),
            ("echo a b | xargs rm -r", &["tree ./a", "tree ./b"]),
        ]);
    }

    #[test]
    fn a_transfer_changes_its_target_and_a_move_its_originals_too() {
        assert_changes(&[
            ("cp a b.json", &["file ./b.json"]),
            ("cp x/a/ b", &["file ./b/a", "file ./b"]),
            ("cp -t b a *.txt", &["file ./b/a", "file ./b"]),
            ("mv a b.json", &["file ./b.json", "tree ./a"]),
            ("ln -s a b.json", &["file ./b.json", "file ./a"]),
            ("rsync -t --delete a b.d", &["tree ./b.d"]),
            ("cp", &[]),
        ]);
    }

    #[test]
    fn code_that_changes_files_may_change_each_of_its_strings() {
        for (code, extent) in [
            ("open('a/b', 'w')", "file"),
            ("shutil.rmtree('a/b')", "tree"),
        ] {
            let changes = of_script(&Script::parse(&format!("python -c \"{code}; '/'\"")));
            let found: Vec<String> = changes.iter().map(describe).collect();

            assert!(found.contains(&format!("{extent} ./a/b")), "{code}");
            assert!(!found.contains(&format!("{extent} /")), "{code}");
        }
    }
}
