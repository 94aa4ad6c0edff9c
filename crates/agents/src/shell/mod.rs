//! Reads a shell command, without running it, into the programs that it starts and the data that
//! each of them is given.
//!
//! [`Script::parse`] is the entry point. It parses the text with tree-sitter, and a [`Walker`] then
//! goes through the tree as a shell would. In place of real data, each [`Word`] carries its
//! [`DataOrigins`]: the variables and files that it may have been made from.
//!
//! Security property: nothing is run, and neither a file nor a variable of this process is read.
//! The work is bounded, and a script that cannot be read within the bounds is marked as unclear.

pub(crate) mod braces;
mod builtins;
mod command;
mod exclusions;
mod expansion;
mod flow;
mod functions;
mod launch;
mod launcher;
mod names_only;
pub(crate) mod options;
mod origin;
mod redirection;
mod statement;
#[cfg(test)]
pub(crate) mod testing;
mod trace;
mod tree;
mod variables;
mod walker;
mod word;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub(crate) use self::command::Command;
pub(crate) use self::launch::is_shell;
pub(crate) use self::origin::{DataLocation, DataOrigin, DataOrigins};
pub(crate) use self::redirection::Redirection;
pub(crate) use self::trace::{Step, Trace};
pub(crate) use self::variables::{is_name_character, variable_names};
use self::walker::Walker;
pub(crate) use self::word::Word;

/// What a shell command would do, as far as its text tells.
#[derive(Default)]
pub(crate) struct Script {
    /// The programs that it starts, in order.
    ///
    /// Those inside `sh -c`, `eval`, functions and launchers such as `sudo` are unwrapped.
    pub commands: Vec<Command>,
    /// The redirections of output.
    pub writes: Vec<Redirection>,
    /// The names of the files that input is redirected from.
    pub reads: Vec<String>,
    /// Whether a part of the script could not be read.
    pub is_unclear: bool,
    /// The commands that were read in the definition of a function, and again at each call.
    superseded: Vec<Range<usize>>,
    /// What the script itself puts into each file.
    written: BTreeMap<PathBuf, DataOrigins>,
}

impl Script {
    /// Reads `text` as bash. It never fails: see [`Self::is_unclear`].
    pub fn parse(text: &str) -> Self {
        let mut walker = Walker::default();
        walker.run(text, &Word::default());
        walker.script.superseded = walker.superseded_commands();
        walker.script
    }

    /// Lists the commands, but a function's only as they are when it is called, if it is.
    pub fn commands_that_run(&self) -> Vec<&Command> {
        let mut commands = Vec::new();
        for (index, command) in self.commands.iter().enumerate() {
            if !self.superseded.iter().any(|range| range.contains(&index)) {
                commands.push(command);
            }
        }
        commands
    }

    /// Lists the files that the script may put something into.
    pub fn files_written(&self) -> Vec<String> {
        let paths = self.written.keys();
        paths.map(|path| path.display().to_string()).collect()
    }

    /// Returns what reading the file `name` in `directory` gives.
    ///
    /// That is the file itself, and whatever the script has put into it.
    pub fn content_of(&self, directory: &Path, name: &str) -> DataOrigins {
        let path = locate(directory, name);
        let mut origins = self.written.get(&path).cloned().unwrap_or_default();

        if path.starts_with("/proc") && path.ends_with("environ") {
            origins.insert(DataOrigin::environment());
        } else {
            origins.insert(DataOrigin::file(path));
        }
        origins
    }

    /// Records that the script puts `content` into the file `name` in `directory`.
    fn note_written(&mut self, directory: &Path, name: &str, content: &DataOrigins) {
        let origins = self.written.entry(locate(directory, name)).or_default();
        origins.extend(content.iter().cloned());
    }
}

/// Returns the path that `name` has when it is written in `directory`.
///
/// A name that starts with the home folder or with another variable stays as it is.
pub(crate) fn locate(directory: &Path, name: &str) -> PathBuf {
    let name = match name.strip_prefix("${PWD}") {
        Some(rest) => rest.trim_start_matches('/'),
        None => name,
    };
    let path = if name.starts_with('~') || name.starts_with("${") {
        PathBuf::from(name)
    } else {
        directory.join(name)
    };
    path.components()
        .filter(|part| part.as_os_str() != ".")
        .collect()
}

/// Returns what follows the last `/` of `path`, which is empty if `path` ends with one.
pub(crate) fn last_part(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::testing::describe;
    use super::*;

    #[test]
    fn a_name_is_located_from_the_directory_unless_it_has_its_own_start() {
        for (name, expected) in [
            (".env", "api/.env"),
            ("./a/./b", "api/a/b"),
            ("../.env", "api/../.env"),
            ("${PWD}/.env", "api/.env"),
            ("/srv/.env", "/srv/.env"),
            ("~/.netrc", "~/.netrc"),
            ("${HOME}/.netrc", "${HOME}/.netrc"),
        ] {
            assert_eq!(locate(Path::new("api"), name).to_str(), Some(expected));
        }
    }

    #[test]
    fn a_file_holds_what_the_script_wrote_into_it() {
        let script = Script::parse("echo $A > out; echo $B >> ./out; echo $C > other");

        assert_eq!(
            describe(&script.content_of(Path::new(""), "out")),
            ["$A", "$B", "out"]
        );
    }

    #[test]
    fn the_environ_file_of_a_process_is_the_environment() {
        let script = Script::default();

        assert_eq!(
            describe(&script.content_of(Path::new("/proc/1"), "environ")),
            ["environment"]
        );
        assert_eq!(
            describe(&script.content_of(Path::new("docs"), "environ")),
            ["docs/environ"]
        );
    }
}
