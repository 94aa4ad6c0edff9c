//! Finds what a call of `find` removes, by itself or through another program.

use glob::Pattern;

use super::changes::{Extent, PathChange, REMOVERS};
use crate::shell::Command;

/// The options that may stand before the folders to search.
const LINK_OPTIONS: &[&str] = &["-H", "-L", "-P"];

/// The options that leave nothing out, or only by what does not tell our files from others.
const WIDE_OPTIONS: &[&str] = &[
    "-H",
    "-L",
    "-P",
    "-delete",
    "-depth",
    "-mindepth",
    "-type",
    "-print",
    "-print0",
    "-xdev",
    "-exec",
    "-execdir",
];

/// Lists what `command` deletes, or hands to the `next` command for removal.
pub(super) fn changes(command: &Command, next: Option<&Command>) -> Vec<PathChange> {
    let runs_next = command.texts().any(|text| text.starts_with("-exec"));
    let hands_over =
        next.is_some_and(|next| next.is_any(REMOVERS) && (runs_next || next.reads_a_pipe));
    if !hands_over && !command.has_argument("-delete") {
        return Vec::new();
    }

    let words: Vec<&str> = command
        .texts()
        .skip_while(|word| LINK_OPTIONS.contains(word))
        .collect();
    let folder_count = words
        .iter()
        .take_while(|word| !word.starts_with(['-', '(', '!']))
        .count();
    let (folders, tests) = words.split_at(folder_count);
    let folders = if folders.is_empty() { &["."] } else { folders };

    extent_of(tests).at(&command.directory, folders.iter().copied())
}

/// Tells how much of a folder passes `tests`.
fn extent_of(tests: &[&str]) -> Extent {
    let names = wanted_names(tests);
    if !names.is_empty() {
        return Extent::Named(names);
    }

    let has_narrow_option = tests
        .iter()
        .any(|test| test.starts_with('-') && !WIDE_OPTIONS.contains(test));
    let wants_only_links = tests.windows(2).any(|pair| pair == ["-type", "l"]);
    if has_narrow_option || wants_only_links {
        Extent::File
    } else {
        Extent::Tree
    }
}

/// Lists the patterns of `-name` and `-iname`, but not those that say what to leave alone.
fn wanted_names(tests: &[&str]) -> Vec<Pattern> {
    let mut names = Vec::new();
    for (index, pair) in tests.windows(2).enumerate() {
        let ["-name" | "-iname", name] = pair else {
            continue;
        };
        let is_negated = matches!(tests[..index].last(), Some(&("!" | "-not")));
        let is_pruned = tests.get(index + 2) == Some(&"-prune") && tests.contains(&"-o");

        if !is_negated
            && !is_pruned
            && let Ok(pattern) = Pattern::new(name)
        {
            names.push(pattern);
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use crate::guard::tamper::changes::tests::assert_changes;

    #[test]
    fn a_search_that_removes_nothing_changes_nothing() {
        assert_changes(&[
            ("find . -name a", &[]),
            ("find . -exec cat {} +", &[]),
            ("find . | wc -l", &[]),
        ]);
    }

    #[test]
    fn a_removal_reaches_the_names_that_are_looked_for() {
        assert_changes(&[
            (
                "find -L a b -name '*.toml' -delete",
                &["named(*.toml) ./a", "named(*.toml) ./b"],
            ),
            ("find -iname a -exec rm {} +", &["named(a) .", "file ./a"]),
            ("find . -name a -prune -o -name b -delete", &["named(b) ."]),
        ]);
    }

    #[test]
    fn a_removal_without_names_reaches_everything_unless_another_test_narrows_it() {
        assert_changes(&[
            ("find a -type f -delete", &["tree ./a"]),
            ("find a -mtime +7 -delete", &["file ./a"]),
            ("find a -type l -delete", &["file ./a"]),
        ]);
    }
}
