//! Whether a command reads files that it does not name, and below which folders.

use super::walk::Depth;

/// These read every file below a folder, unasked.
const SEARCHERS: [&str; 5] = ["rg", "ag", "ack", "rgrep", "ugrep"];
/// These do with a flag.
const GREPS: [&str; 5] = ["grep", "egrep", "fgrep", "zgrep", "ggrep"];
/// These only list names, which something else may then read.
const LISTERS: [&str; 3] = ["find", "fd", "fdfind"];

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
/// These open no file that their input names.
const FILTERS: [&str; 9] = [
    "head", "tail", "wc", "sort", "uniq", "grep", "cut", "tr", "less",
];

fn program(word: &str) -> &str {
    word.rsplit(['/', '(', '`', '|', ';', '&'])
        .next()
        .unwrap_or(word)
}

fn has_short_flag(words: &[&str], letters: &[char]) -> bool {
    words
        .iter()
        .any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains(letters))
}

/// How far below its folders `command`, which was split into these rough `words`, may read.
pub fn depth(command: &str, words: &[&str]) -> Depth {
    let runs = |programs: &[&str]| words.iter().any(|word| programs.contains(&program(word)));
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let greps_deeply = has_short_flag(words, &['r', 'R'])
        || has(&["--recursive", "--dereference-recursive", "recurse", "git"]);
    let is_deep = runs(&SEARCHERS)
        || (runs(&GREPS) && greps_deeply)
        || (runs(&LISTERS) && (has(&RUNNERS) || passes_names_on(command)))
        || command.contains("**/");
    let follows = has_short_flag(words, &['R', 'L'])
        || has(&["--follow", "-follow", "--dereference-recursive"]);
    match (is_deep, follows) {
        (false, _) => Depth::Flat,
        (true, false) => Depth::Deep,
        (true, true) => Depth::ThroughLinks,
    }
}

/// Whether what a part of `command` prints may become the names of files to read.
fn passes_names_on(command: &str) -> bool {
    let is_filter = |stage: &str| {
        stage
            .split_whitespace()
            .next()
            .is_some_and(|first| FILTERS.contains(&first))
    };
    command.contains(['`', '<'])
        || command.contains("$(")
        || !command.replace("||", ";").split('|').skip(1).all(is_filter)
}

/// The words that `command` gives to a searching program as places to search, as opposed to what to search for.
pub fn operands(command: &str) -> Vec<String> {
    let mut operands = Vec::new();
    add_operands(command, &mut operands, 0);
    operands
}

/// What the next word that is no flag means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expected {
    Nothing,
    Pattern,
    Place,
}

fn add_operands(script: &str, operands: &mut Vec<String>, nesting: usize) {
    const DEEPEST_NESTING: usize = 3;
    let words = shlex::split(script)
        .unwrap_or_else(|| script.split_whitespace().map(str::to_owned).collect());
    let mut expected = Expected::Nothing;
    let mut is_script = false;
    for word in &words {
        if is_script && nesting < DEEPEST_NESTING {
            add_operands(word, operands, nesting + 1);
        }
        is_script = word == "eval" || (word.starts_with('-') && word.ends_with('c'));
        let gives_pattern = ["--regexp=", "--file=", "--files"]
            .iter()
            .any(|flag| word.starts_with(flag))
            || (word.starts_with("-e") && word.len() > 2);
        match expected {
            Expected::Pattern if gives_pattern || !word.starts_with('-') => {
                expected = Expected::Place
            }
            Expected::Pattern => {}
            Expected::Place | Expected::Nothing => {
                let end = word.find(['|', ';', '&', ')', '`']).unwrap_or(word.len());
                if expected == Expected::Place {
                    operands.push(word[..end].to_owned());
                }
                if expected == Expected::Nothing || end < word.len() {
                    expected = expected_after(program(word));
                }
            }
        }
    }
}

fn expected_after(program: &str) -> Expected {
    if LISTERS.contains(&program) {
        Expected::Place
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
