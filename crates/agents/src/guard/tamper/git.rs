//! Finds what git's own commands remove from the working tree, or put back to an older state.

use std::path::Path;

use glob::Pattern;
use hushgate_inventory::files::{self, Content};

use super::changes::{Change, Reach, each, has};
use crate::shell::{Command, located, options};

/// The files that a command such as `git restore .` changes. It is harmless to all others, so git is asked.
#[derive(Clone)]
pub enum Reversion {
    /// The tracked files that differ from this revision. An empty one means the index.
    To(String),
    /// The files that git neither tracks nor ignores.
    Untracked,
    /// The files that git ignores.
    Ignored,
}

/// Lists the changes that a call of git makes.
pub fn changes(command: &Command) -> Vec<Change> {
    let mut directory = command.directory.clone();
    let mut words = command.arguments.as_slice();
    while let [option, rest @ ..] = words
        && option.text.starts_with('-')
    {
        words = rest;
        if let ("-C" | "-c" | "--git-dir" | "--work-tree", [value, rest @ ..]) =
            (option.text.as_str(), rest)
        {
            if option.text == "-C" {
                directory = located(&directory, &value.text);
            }
            words = rest;
        }
    }
    let [action, words @ ..] = words else {
        return Vec::new();
    };
    let call = Call::new(command, &directory, words);
    if call.has_flag('n', "--dry-run") {
        return Vec::new();
    }
    match action.text.as_str() {
        "rm" if has(command, "--cached") => each(&directory, &call.operands, &Reach::File),
        "rm" => call.removal(),
        "mv" => call.renaming(),
        "checkout" => call.checkout(),
        "restore" if call.has_flag('S', "--staged") && !call.has_flag('W', "--worktree") => {
            Vec::new()
        }
        "restore" => call.reverted(&call.operands, Reversion::To(call.source.clone())),
        "reset" if has(command, "--hard") => {
            let revision = call.operands.first().map_or("HEAD", String::as_str);
            call.reverted(&[], Reversion::To(revision.to_owned()))
        }
        "clean" => call.cleaning(),
        "stash" => call.stashing(),
        _ => Vec::new(),
    }
}

/// What follows git's subcommand.
struct Call<'c> {
    command: &'c Command,
    directory: &'c Path,
    flags: Vec<String>,
    operands: Vec<String>,
    /// How many of the operands come before `--`, if that is there.
    before_paths: Option<usize>,
    /// The value of `--source`.
    source: String,
}

impl<'c> Call<'c> {
    fn new(command: &'c Command, directory: &'c Path, words: &[crate::shell::Word]) -> Self {
        let mut call = Self {
            command,
            directory,
            flags: Vec::new(),
            operands: Vec::new(),
            before_paths: None,
            source: String::new(),
        };
        for argument in options::split(words, "sembB", "source exclude message") {
            match argument.option.as_str() {
                "" => call.operands.push(argument.value.text),
                "--" => call.before_paths = Some(call.operands.len()),
                "-s" | "--source" => call.source = argument.value.text,
                _ => call.flags.push(argument.option),
            }
        }
        call
    }

    fn has_flag(&self, letter: char, long: &str) -> bool {
        self.flags
            .iter()
            .any(|flag| flag == long || (!flag.starts_with("--") && flag.contains(letter)))
    }

    fn removal(&self) -> Vec<Change> {
        let mut changes = each(self.directory, &self.operands, &Reach::Tree);
        // git matches a pattern at any depth.
        let patterns = self
            .operands
            .iter()
            .filter(|name| name.contains('*') && !name.contains('/'));
        let patterns: Vec<Pattern> = patterns
            .filter_map(|name| Pattern::new(name).ok())
            .collect();
        if !patterns.is_empty() {
            changes.extend(each(self.directory, ["."], &Reach::Named(patterns)));
        }
        changes
    }

    fn renaming(&self) -> Vec<Change> {
        let [origins @ .., target] = self.operands.as_slice() else {
            return Vec::new();
        };
        let mut changes = each(self.directory, origins, &Reach::Tree);
        changes.extend(each(self.directory, [target], &Reach::File));
        changes
    }

    /// Reads `git checkout [REVISION] [--] PATH…`. A mere change of branch is everyday work, and is let be.
    fn checkout(&self) -> Vec<Change> {
        let revisions = self
            .before_paths
            .unwrap_or(self.operands.len().saturating_sub(1).min(1));
        let (revision, paths) = self.operands.split_at(revisions);
        let is_forced = has(self.command, "-f") || has(self.command, "--force");
        if is_forced && self.before_paths.is_none() && self.operands.len() < 2 {
            let mut changes = self.reverted(&[], Reversion::To("HEAD".to_owned()));
            changes.extend(each(self.directory, paths, &Reach::File));
            return changes;
        }
        if paths.is_empty() {
            return Vec::new();
        }
        let mut changes = self.reverted(
            paths,
            Reversion::To(revision.first().cloned().unwrap_or_default()),
        );
        // Without `--`, the first operand may be a path too.
        changes.extend(each(self.directory, revision, &Reach::File));
        changes
    }

    fn cleaning(&self) -> Vec<Change> {
        let here = [".".to_owned()];
        let paths = if self.operands.is_empty() {
            &here[..]
        } else {
            &self.operands
        };
        let mut changes = Vec::new();
        if !self.has_flag('X', "") {
            changes.extend(self.reverted(paths, Reversion::Untracked));
        }
        if self.has_flag('X', "") || self.has_flag('x', "") {
            changes.extend(self.reverted(paths, Reversion::Ignored));
        }
        changes
    }

    fn stashing(&self) -> Vec<Change> {
        let action = self
            .operands
            .first()
            .filter(|_| self.before_paths != Some(0));
        let paths = match action.map(String::as_str) {
            None => &self.operands[..],
            Some("push") => &self.operands[1..],
            Some("save") => &[],
            Some(_) => return Vec::new(),
        };
        let mut changes = self.reverted(paths, Reversion::To("HEAD".to_owned()));
        if self.has_flag('u', "--include-untracked") || self.has_flag('a', "--all") {
            changes.extend(self.reverted(paths, Reversion::Untracked));
        }
        if self.has_flag('a', "--all") {
            changes.extend(self.reverted(paths, Reversion::Ignored));
        }
        changes
    }

    /// Applies `reversion` to `paths`, or without any to the whole repository. A file that is named counts as changed.
    fn reverted(&self, paths: &[String], reversion: Reversion) -> Vec<Change> {
        let reach = Reach::Reverted(reversion);
        if paths.is_empty() {
            return each(self.directory, [WHOLE_REPOSITORY], &reach);
        }
        let mut changes = each(self.directory, paths, &Reach::File);
        changes.extend(each(self.directory, paths, &reach));
        changes
    }
}

/// git's name for the root of the repository.
pub const WHOLE_REPOSITORY: &str = ":/";

impl Reversion {
    /// Tells whether the file at `path` would change or go. git is only asked what starts none of its filters.
    pub fn changes(&self, path: &Path) -> bool {
        let name = format!(
            "./{}",
            path.file_name().unwrap_or_default().to_string_lossy()
        );
        let lists = |options: &[&str]| {
            let arguments = [&["ls-files"], options, &["--", &name]].concat();
            output_of(path, &arguments).is_some_and(|listed| !listed.is_empty())
        };
        match self {
            Self::Untracked => lists(&["--others", "--exclude-standard"]),
            Self::Ignored => lists(&["--others", "--ignored", "--exclude-standard"]),
            Self::To(revision) if lists(&["--cached"]) => {
                let Ok(Content::Bytes(now)) = files::read(path) else {
                    return false;
                };
                let then = output_of(path, &["cat-file", "blob", &format!("{revision}:{name}")]);
                then.is_none_or(|then| then != *now)
            }
            Self::To(_) => false,
        }
    }
}

/// Runs git beside the file at `path`, and returns its output if it succeeds.
fn output_of(path: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let output = hushgate_platform::programs::git_in(path.parent()?)?
        .args(arguments)
        .output()
        .ok()?;
    output.status.success().then_some(output.stdout)
}
