//! Finds what git's own commands remove from the working tree, or put back to an older state.

use std::path::PathBuf;

use glob::Pattern;

use super::changes::{Extent, PathChange};
use super::reversion::Reversion;
use crate::shell::{Command, Word, locate, options};

/// git's name for the root of the repository.
pub(super) const WHOLE_REPOSITORY: &str = ":/";

/// The options before git's subcommand that take a value.
const GLOBAL_OPTIONS_WITH_VALUE: &[&str] = &["-C", "-c", "--git-dir", "--work-tree"];

/// Lists the changes that a call of git makes.
pub(super) fn changes(command: &Command) -> Vec<PathChange> {
    let Some(call) = GitCall::parse(command) else {
        return Vec::new();
    };
    if call.has_flag('n', "--dry-run") {
        return Vec::new();
    }

    match call.subcommand {
        "rm" => call.rm(),
        "mv" => call.mv(),
        "checkout" => call.checkout(),
        "restore" => call.restore(),
        "reset" => call.reset(),
        "clean" => call.clean(),
        "stash" => call.stash(),
        _ => Vec::new(),
    }
}

/// A call of git, split into its parts. It has a method for each subcommand that changes files.
struct GitCall<'c> {
    command: &'c Command,
    /// The directory that git works in, after any `-C`.
    directory: PathBuf,
    subcommand: &'c str,
    /// The subcommand's options, without their values.
    flags: Vec<String>,
    operands: Vec<String>,
    /// How many of the operands come before `--`, if that is there.
    before_paths: Option<usize>,
    /// The value of `--source`, or an empty text.
    source_revision: String,
}

impl<'c> GitCall<'c> {
    /// Splits `command`. Returns `None` if it has no subcommand.
    fn parse(command: &'c Command) -> Option<Self> {
        let mut directory = command.directory.clone();
        let mut words = command.arguments.iter();
        let subcommand = loop {
            let word = words.next()?.text.as_str();
            if !word.starts_with('-') {
                break word;
            }
            if GLOBAL_OPTIONS_WITH_VALUE.contains(&word) {
                let value = words.next()?;
                if word == "-C" {
                    directory = locate(&directory, &value.text);
                }
            }
        };

        let mut call = Self {
            command,
            directory,
            subcommand,
            flags: Vec::new(),
            operands: Vec::new(),
            before_paths: None,
            source_revision: String::new(),
        };
        call.add_arguments(words.as_slice());
        Some(call)
    }

    /// Sorts the `words` that follow the subcommand.
    fn add_arguments(&mut self, words: &[Word]) {
        for argument in options::split(words, "sembB", &["source", "exclude", "message"]).iter() {
            match argument.option.as_str() {
                "" => self.operands.push(argument.value.text.clone()),
                "--" => self.before_paths = Some(self.operands.len()),
                "-s" | "--source" => self.source_revision.clone_from(&argument.value.text),
                flag => self.flags.push(flag.to_owned()),
            }
        }
    }

    fn has_flag(&self, letter: char, long: &str) -> bool {
        self.has_short_flag(letter) || self.flags.iter().any(|flag| flag == long)
    }

    fn has_short_flag(&self, letter: char) -> bool {
        self.flags
            .iter()
            .any(|flag| !flag.starts_with("--") && flag.contains(letter))
    }

    fn rm(&self) -> Vec<PathChange> {
        if self.command.has_argument("--cached") {
            return self.changed(&self.operands, &Extent::File);
        }
        let mut changes = self.changed(&self.operands, &Extent::Tree);

        // git matches a pattern at any depth.
        let patterns: Vec<Pattern> = self
            .operands
            .iter()
            .filter(|name| name.contains('*') && !name.contains('/'))
            .filter_map(|name| Pattern::new(name).ok())
            .collect();
        if !patterns.is_empty() {
            changes.extend(Extent::Named(patterns).at(&self.directory, ["."]));
        }
        changes
    }

    fn mv(&self) -> Vec<PathChange> {
        let Some((target, originals)) = self.operands.split_last() else {
            return Vec::new();
        };
        let mut changes = self.changed(originals, &Extent::Tree);
        changes.extend(Extent::File.at(&self.directory, [target.as_str()]));
        changes
    }

    /// Reads `git checkout [REVISION] [--] PATH…`.
    ///
    /// A mere change of branch is everyday work, and is let be unless it is forced.
    fn checkout(&self) -> Vec<PathChange> {
        let has_several_operands = self.operands.len() > 1;
        let is_forced = self.command.has_argument("-f") || self.command.has_argument("--force");
        if is_forced && self.before_paths.is_none() && !has_several_operands {
            let mut changes = self.reverted(&[], Reversion::to_head());
            changes.extend(self.changed(&self.operands, &Extent::File));
            return changes;
        }

        let revision_count = self
            .before_paths
            .unwrap_or(usize::from(has_several_operands));
        let (revisions, paths) = self.operands.split_at(revision_count);
        if paths.is_empty() {
            return Vec::new();
        }

        let revision = revisions.first().cloned().unwrap_or_default();
        let mut changes = self.reverted(paths, Reversion::To(revision));
        // Without `--`, the first operand may be a path too.
        changes.extend(self.changed(revisions, &Extent::File));
        changes
    }

    fn restore(&self) -> Vec<PathChange> {
        let changes_only_the_index =
            self.has_flag('S', "--staged") && !self.has_flag('W', "--worktree");
        if changes_only_the_index {
            return Vec::new();
        }
        self.reverted(&self.operands, Reversion::To(self.source_revision.clone()))
    }

    fn reset(&self) -> Vec<PathChange> {
        if !self.command.has_argument("--hard") {
            return Vec::new();
        }
        let revision = self.operands.first().cloned();
        self.reverted(&[], revision.map_or_else(Reversion::to_head, Reversion::To))
    }

    fn clean(&self) -> Vec<PathChange> {
        let here = [".".to_owned()];
        let paths = if self.operands.is_empty() {
            &here[..]
        } else {
            &self.operands
        };
        let removes_only_ignored = self.has_short_flag('X');

        let mut changes = Vec::new();
        if !removes_only_ignored {
            changes.extend(self.reverted(paths, Reversion::Untracked));
        }
        if removes_only_ignored || self.has_short_flag('x') {
            changes.extend(self.reverted(paths, Reversion::Ignored));
        }
        changes
    }

    fn stash(&self) -> Vec<PathChange> {
        let paths: &[String] = match self.operands.split_first() {
            Some((action, rest)) if self.before_paths != Some(0) => match action.as_str() {
                "push" => rest,
                "save" => &[],
                _ => return Vec::new(),
            },
            _ => &self.operands,
        };
        let takes_all = self.has_flag('a', "--all");

        let mut changes = self.reverted(paths, Reversion::to_head());
        if takes_all || self.has_flag('u', "--include-untracked") {
            changes.extend(self.reverted(paths, Reversion::Untracked));
        }
        if takes_all {
            changes.extend(self.reverted(paths, Reversion::Ignored));
        }
        changes
    }

    /// Applies `reversion` to `paths`, or without any to the whole repository.
    ///
    /// A file that is named counts as changed, whatever git has of it.
    fn reverted(&self, paths: &[String], reversion: Reversion) -> Vec<PathChange> {
        let extent = Extent::Reverted(reversion);
        if paths.is_empty() {
            return extent.at(&self.directory, [WHOLE_REPOSITORY]);
        }

        let mut changes = self.changed(paths, &Extent::File);
        changes.extend(self.changed(paths, &extent));
        changes
    }

    fn changed(&self, paths: &[String], extent: &Extent) -> Vec<PathChange> {
        extent.at(&self.directory, paths.iter().map(String::as_str))
    }
}

#[cfg(test)]
mod tests {
    use crate::guard::tamper::changes::tests::assert_changes;

    #[test]
    fn everyday_work_and_dry_runs_change_nothing() {
        for text in [
            "git",
            "git -C",
            "git add a",
            "git reset HEAD~1",
            "git checkout -b topic",
            "git checkout main --",
            "git restore --staged a",
            "git clean -fdn",
            "git rm --dry-run a",
            "git stash pop",
        ] {
            assert_changes(&[(text, &[])]);
        }
    }

    #[test]
    fn removing_and_moving_reach_whole_folders() {
        assert_changes(&[
            ("git -c a=b -C api rm -r a", &["tree ./api/a"]),
            ("git rm --cached a", &["file ./a"]),
            ("git rm '*.toml'", &["tree ./*.toml", "named(*.toml) ."]),
            ("git mv a b", &["tree ./a", "file ./b"]),
        ]);
    }

    #[test]
    fn going_back_names_the_revision() {
        assert_changes(&[
            ("git restore a", &["file ./a", "to() ./a"]),
            ("git restore -SW --source v1 a", &["file ./a", "to(v1) ./a"]),
            ("git checkout -- a", &["file ./a", "to() ./a"]),
            (
                "git checkout v1 a",
                &["file ./a", "to(v1) ./a", "file ./v1"],
            ),
            ("git checkout -f", &["to(HEAD) ./:"]),
            ("git reset --hard", &["to(HEAD) ./:"]),
            ("git reset --hard v1", &["to(v1) ./:"]),
        ]);
    }

    #[test]
    fn cleaning_and_stashing_take_what_their_flags_say() {
        assert_changes(&[
            ("git clean -fd", &["file .", "untracked ."]),
            ("git clean -fX a", &["file ./a", "ignored ./a"]),
            (
                "git clean -fx a",
                &["file ./a", "untracked ./a", "file ./a", "ignored ./a"],
            ),
            ("git stash save note -u", &["to(HEAD) ./:", "untracked ./:"]),
            (
                "git stash --all",
                &["to(HEAD) ./:", "untracked ./:", "ignored ./:"],
            ),
            ("git stash push -m note a", &["file ./a", "to(HEAD) ./a"]),
            ("git stash -- pop", &["file ./pop", "to(HEAD) ./pop"]),
        ]);
    }
}
