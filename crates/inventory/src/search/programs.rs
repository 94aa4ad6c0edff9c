//! Tells whether a command reads files that it does not name, and below which folders.

use super::walk::Depth;

/// The programs that read every file below a folder, unasked.
const SEARCHERS: [&str; 5] = ["rg", "ag", "ack", "rgrep", "ugrep"];

/// The programs that do so when a flag asks for it.
const GREPS: [&str; 5] = ["grep", "egrep", "fgrep", "zgrep", "ggrep"];

/// The programs that only list names, which something else may then read.
const LISTERS: [&str; 3] = ["find", "fd", "fdfind"];

/// The flags and programs that run a command on the names that were listed.
const RUNNERS: [&str; 10] = [
    "-exec",
    "-execdir",
    "-ok",
    "-okdir",
    "-x",
    "-X",
    "--exec",
    "--exec-batch",
    "xargs",
    "parallel",
];

/// The programs that open no file that their input names.
const FILTERS: [&str; 9] = [
    "head", "tail", "wc", "sort", "uniq", "grep", "cut", "tr", "less",
];

/// The words that make a grep recursive, beside `-r` and `-R`.
const RECURSIVE: [&str; 4] = ["--recursive", "--dereference-recursive", "recurse", "git"];

/// The flags that make a search follow symbolic links, beside `-R` and `-L`.
const FOLLOWING: [&str; 3] = ["--follow", "-follow", "--dereference-recursive"];

/// The starts of the long flags after which a searcher expects no pattern.
const PATTERN_FLAGS: [&str; 3] = ["--regexp=", "--file=", "--files"];

/// How many scripts within scripts, as in `sh -c`, are looked into.
const DEEPEST_NESTING: usize = 3;

/// Returns how far below its folders `command`, which was split into these rough `words`, may read.
pub(super) fn depth(command: &str, words: &[&str]) -> Depth {
    if !reads_deeply(command, words) {
        Depth::Flat
    } else if has_short_flag(words, &['R', 'L']) || has_word(words, &FOLLOWING) {
        Depth::ThroughLinks
    } else {
        Depth::Deep
    }
}

/// Tells whether the command may read files in the folders below those that it names.
fn reads_deeply(command: &str, words: &[&str]) -> bool {
    let is_recursive = has_short_flag(words, &['r', 'R']) || has_word(words, &RECURSIVE);
    runs(words, &SEARCHERS)
        || (runs(words, &GREPS) && is_recursive)
        || (runs(words, &LISTERS) && (has_word(words, &RUNNERS) || passes_names_on(command)))
        || command.contains("**/")
}

fn runs(words: &[&str], programs: &[&str]) -> bool {
    words.iter().any(|word| programs.contains(&program(word)))
}

fn has_word(words: &[&str], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(word))
}

/// Tells whether a word such as `-rn` has one of `letters`.
fn has_short_flag(words: &[&str], letters: &[char]) -> bool {
    words
        .iter()
        .any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains(letters))
}

/// Returns the name of the program that ends `word`, without a folder or an operator before it.
fn program(word: &str) -> &str {
    word.rsplit(['/', '(', '`', '|', ';', '&'])
        .next()
        .unwrap_or(word)
}

/// Tells whether what a part of `command` prints may become the names of files to read.
fn passes_names_on(command: &str) -> bool {
    if command.contains(['`', '<']) || command.contains("$(") {
        return true;
    }
    let without_or = command.replace("||", ";");
    !without_or.split('|').skip(1).all(is_filter)
}

/// Tells whether a stage of a pipeline starts with one of the [`FILTERS`].
fn is_filter(stage: &str) -> bool {
    let first = stage.split_whitespace().next();
    first.is_some_and(|first| FILTERS.contains(&first))
}

/// Returns the words that `command` gives to a searching program as places to search, as opposed to
/// what to search for.
pub(super) fn operands(command: &str) -> Vec<String> {
    let mut operands = Vec::new();
    add_operands(command, &mut operands, 0);
    operands
}

/// What the next word that is no flag means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expected {
    /// Nothing, because no searching program has been named.
    Nothing,
    /// What to search for.
    Pattern,
    /// Where to search.
    Path,
}

/// Adds the operands in `script`, which lies within `nesting` other scripts.
fn add_operands(script: &str, operands: &mut Vec<String>, nesting: usize) {
    let words = match shlex::split(script) {
        Some(words) => words,
        None => script.split_whitespace().map(str::to_owned).collect(),
    };

    let mut expected = Expected::Nothing;
    let mut is_script = false;
    for word in &words {
        if is_script && nesting < DEEPEST_NESTING {
            add_operands(word, operands, nesting + 1);
        }
        is_script = word == "eval" || (word.starts_with('-') && word.ends_with('c'));

        match expected {
            Expected::Nothing => expected = expected_after(program(word)),
            Expected::Pattern if settles_pattern(word) => expected = Expected::Path,
            Expected::Pattern => {}
            Expected::Path => match word.find(['|', ';', '&', ')', '`']) {
                Some(end_of_command) => {
                    operands.push(word[..end_of_command].to_owned());
                    expected = expected_after(program(word));
                }
                None => operands.push(word.clone()),
            },
        }
    }
}

/// Tells whether `word` is a searcher's pattern, or a flag that takes its place.
fn settles_pattern(word: &str) -> bool {
    !word.starts_with('-')
        || PATTERN_FLAGS.iter().any(|flag| word.starts_with(flag))
        || (word.starts_with("-e") && word != "-e")
}

fn expected_after(program: &str) -> Expected {
    if LISTERS.contains(&program) {
        Expected::Path
    } else if SEARCHERS.contains(&program) || GREPS.contains(&program) {
        Expected::Pattern
    } else {
        Expected::Nothing
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depth_of(command: &str) -> Depth {
        depth(command, &command.split_whitespace().collect::<Vec<_>>())
    }

    #[test]
    fn only_a_command_that_may_read_what_it_finds_is_deep() {
        for command in [
            "grep -niIhoEr x",
            "/usr/bin/rg x",
            "git grep x",
            "find . -exec cat {} +",
            "find | xargs cat",
        ] {
            assert_eq!(depth_of(command), Depth::Deep, "{command}");
        }
        for command in [
            "grep --color x a",
            "find / -name x",
            "find . | sort | head || true",
            "please find the bug",
        ] {
            assert_eq!(depth_of(command), Depth::Flat, "{command}");
        }
        assert_eq!(depth_of("grep -R x ."), Depth::ThroughLinks);
    }

    #[test]
    fn a_pattern_or_another_programs_argument_is_no_place_to_search() {
        assert_eq!(
            operands("grep -rn '// a|b' src | cut -d / -f1"),
            ["src", ""]
        );
        assert_eq!(operands("rg / ..|wc"), [".."]);
        assert_eq!(operands("bash -lc 'rg --regexp=x ~'"), ["~"]);
        assert_eq!(operands("cat $(find /)"), ["/"]);
    }
}
