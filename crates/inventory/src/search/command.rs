//! Finds the sources that a shell command may read.
//!
//! The command is split roughly on purpose: a wrong guess only masks one more file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_platform::log::debug;

use super::walk::{Depth, Exhausted, Search};
use super::{LONGEST_PATH, programs};
use crate::finding::may_be_source;
use crate::{Context, Error, is_source};

/// The limit on the search for one command. It is more than the largest repositories have.
const MOST_NAMES: usize = 2_000_000;

const TOO_WIDE: &str = "the command may read more than 2,000,000 files, which is the limit on the \
                        search for secrets; run it on a smaller folder";

/// The characters that end a word, beside white space.
const SEPARATORS: &str = "\"'`;|&<>()=,:@{}";

/// The words after which a command names a folder to move to.
const MOVES: [&str; 3] = ["cd", "pushd", "-C"];

/// Returns the sources that `command` may read. They need not exist.
pub(crate) fn in_command(context: &Context, command: &str) -> Result<Search, Error> {
    search(context, command, MOST_NAMES).map_err(|Exhausted(path)| Error::unusable(path, TOO_WIDE))
}

/// Does the work of [`in_command`], looking at no more than `most_names` names.
fn search(context: &Context, command: &str, most_names: usize) -> Result<Search, Exhausted> {
    let expanded = command.replace("${HOME}", "~");
    let shell_words = shlex::split(command).unwrap_or_default();
    let words = rough_words(&expanded, &shell_words);

    let mut search = CommandSearch {
        context,
        depth: programs::depth(command, &words),
        bases: bases(context, &words, &shell_words),
        walk: Search::new(most_names),
    };
    search.add_bases()?;
    if search.depth != Depth::Flat {
        debug!(
            "a command may read files that it does not name, so its folders are searched",
            follows_links = search.depth == Depth::ThroughLinks,
        );
        search.add_operands(programs::operands(&expanded))?;
    }

    let mut names_missing_source = false;
    for word in BTreeSet::from_iter(words) {
        names_missing_source |= search.add_word(word)? == Word::MissingSource;
    }
    // The shell will work out a path such as `$app/.env`, which is most likely the project's.
    if names_missing_source && command.contains(['$', '{', '`']) {
        debug!("a command works out the path of a source, so the working directory is searched");
        search.walk.add_folder(&context.directory, Depth::Deep)?;
    }
    Ok(search.walk)
}

/// Splits a command at every character that could end a path, and adds its quoted words that have
/// spaces in them.
fn rough_words<'c>(command: &'c str, shell_words: &'c [String]) -> Vec<&'c str> {
    let pieces = command.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c));
    let with_spaces = shell_words
        .iter()
        .map(String::as_str)
        .filter(|word| word.contains(' '));
    pieces
        .chain(with_spaces)
        .filter(|word| (1..LONGEST_PATH).contains(&word.len()))
        .collect()
}

/// Returns the working directory, and each folder that the command may move to.
fn bases(context: &Context, words: &[&str], shell_words: &[String]) -> BTreeSet<PathBuf> {
    let mut bases = BTreeSet::from([context.directory.clone()]);
    let mut current = context.directory.clone();
    for pair in words.windows(2) {
        if !MOVES.contains(&pair[0]) {
            continue;
        }
        let name = Path::new(whole_name(pair[1], shell_words));

        // A subshell or `git -C` leaves the directory as it was, and the command may make the
        // folder first.
        let from_start = context.resolve(&context.directory, name);
        let from_current = context.resolve(&current, name);
        current = if from_current.is_dir() {
            from_current
        } else {
            from_start.clone()
        };
        bases.extend([from_start, current.clone()]);
    }
    bases
}

/// Returns the quoted name that goes on after `start` and a space, or else `start` itself.
fn whole_name<'c>(start: &'c str, shell_words: &'c [String]) -> &'c str {
    for word in shell_words {
        if word
            .strip_prefix(start)
            .is_some_and(|rest| rest.starts_with(' '))
        {
            return word.trim_end_matches(';');
        }
    }
    start
}

/// What a word of a command turned out to be.
#[derive(PartialEq, Eq)]
enum Word {
    /// It is the path of a source in some folder, but leads to nothing from any base.
    MissingSource,
    /// It is anything else.
    Other,
}

/// The search for the sources of one command.
struct CommandSearch<'c> {
    context: &'c Context,
    /// How far below its folders the command may read.
    depth: Depth,
    /// The folders that the command's relative paths may start from.
    bases: BTreeSet<PathBuf>,
    walk: Search,
}

impl CommandSearch<'_> {
    /// Adds the sources of the folders that the command may run in.
    fn add_bases(&mut self) -> Result<(), Exhausted> {
        for base in &self.bases {
            // The inventory has the working directory's own files already.
            if self.depth != Depth::Flat || *base != self.context.directory {
                self.walk.add_folder(base, self.depth)?;
            }
        }
        Ok(())
    }

    /// Adds the sources below the folders that a searching program is given, however wide they are.
    fn add_operands(&mut self, operands: Vec<String>) -> Result<(), Exhausted> {
        for operand in BTreeSet::from_iter(operands) {
            if operand.is_empty() {
                continue;
            }
            for pattern in self.meanings_of(&operand) {
                for path in self.walk.expand(&pattern)? {
                    self.walk.count(&path)?;
                    if path.is_dir() {
                        self.walk.add_folder(&path, self.depth)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds the sources that `word` leads to, if it may be a path.
    fn add_word(&mut self, word: &str) -> Result<Word, Exhausted> {
        if word.starts_with('-') {
            return Ok(Word::Other);
        }
        let names_source = is_source(Path::new(word));
        let may_be_path = may_be_source(Path::new(word)) || word.contains(['/', '*', '?']);
        if !may_be_path && self.depth == Depth::Flat {
            return Ok(Word::Other);
        }

        let paths = self.meanings_of(word);
        for path in &paths {
            self.add_pattern(path)?;
        }

        if names_source && word.contains('/') && !paths.iter().any(|path| path.exists()) {
            return Ok(Word::MissingSource);
        }
        Ok(Word::Other)
    }

    /// Adds the files that `pattern` matches up to its first `**`, or the one folder that it names.
    fn add_pattern(&mut self, pattern: &Path) -> Result<(), Exhausted> {
        self.walk.count(pattern)?;
        let before_stars: PathBuf = pattern
            .iter()
            .take_while(|name| !name.to_string_lossy().contains("**"))
            .collect();

        for path in self.walk.expand(&before_stars)? {
            if !path.is_dir() {
                self.walk.add_named(path);
            } else if path == before_stars {
                // `//` or `../` is more often a part of what is searched for than a place to
                // search.
                let depth = if is_above(self.context, &path) {
                    Depth::Flat
                } else {
                    self.depth
                };
                self.walk.add_folder(&path, depth)?;
            }
        }
        Ok(())
    }

    /// Returns the path that `word` is from each base.
    fn meanings_of(&self, word: &str) -> Vec<PathBuf> {
        self.bases
            .iter()
            .map(|base| self.context.resolve(base, Path::new(word)))
            .collect()
    }
}

/// Tells whether `folder` is or holds the working directory or the home folder.
fn is_above(context: &Context, folder: &Path) -> bool {
    let Ok(folder) = folder.canonicalize() else {
        return false;
    };
    is_within(&context.directory, &folder)
        || context.home().is_some_and(|home| is_within(home, &folder))
}

fn is_within(path: &Path, real_folder: &Path) -> bool {
    path.canonicalize()
        .is_ok_and(|real| real.starts_with(real_folder))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    #[test]
    fn a_search_that_reaches_its_limit_fails() {
        let root = tempfile::tempdir().unwrap();
        for number in 0..20 {
            let folder = root.path().join(number.to_string());
            std::fs::create_dir(&folder).unwrap();
            std::fs::write(folder.join(".env"), "").unwrap();
        }
        let context = Context {
            directory: root.path().into(),
            environment: [].into(),
            policy_file: PathBuf::new(),
        };

        for command in ["grep -rh TOKEN .", "cat */.e*", "cat $app/.env"] {
            assert!(
                search(&context, command, 200).unwrap().sources.len() >= 20,
                "{command}"
            );
            assert!(search(&context, command, 30).is_err(), "{command}");
        }
        let found = search(&context, "find . -name x", 30).unwrap();
        assert!(found.sources.is_empty());

        let found = search(&context, "grep -rn '// TODO' . | cut -d / -f2", 500).unwrap();
        assert_eq!(found.sources.len(), 20, "`/` is not searched");
    }

    #[test]
    fn a_source_is_found_however_the_command_gets_to_it() {
        let scratch = Scratch::new();
        let nested = scratch.write("a/b/.env", "");
        let spaced = scratch.write("my app/.env", "");
        let at_home = scratch.write("~/other/.env", "");

        for (command, source) in [
            ("cd a && cd b && printenv", &nested),
            ("docker run --env-file=a/b/.env image", &nested),
            ("cat a/**/*", &nested),
            ("cd 'my app'; ls", &spaced),
            ("cat 'my app/.env'", &spaced),
            ("cat ${HOME}/other/.env", &at_home),
            ("rg TOKEN ~", &at_home),
        ] {
            let found = in_command(&scratch.context, command).unwrap();
            assert!(found.sources.contains(source), "{command}");
        }
        assert!(
            in_command(&scratch.context, "cargo test a")
                .unwrap()
                .sources
                .is_empty()
        );
    }
}
