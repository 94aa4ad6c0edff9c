//! Works out what a program's output, and the files that it makes, may hold.
//!
//! A program that is not known here is taken to print all that it is given.

use super::walker::Walker;
use super::{Command, DataOrigin, DataOrigins, Word, last_part, options};

/// Programs whose output is an answer, a count or a digest, and not what they were given.
const OPAQUE: &[&str] = &[
    "curl",
    "wget",
    "http",
    "https",
    "xh",
    "xhs",
    "grpcurl",
    "ssh",
    "dig",
    "psql",
    "pg_dump",
    "pg_dumpall",
    "pg_isready",
    "mysqldump",
    "mariadb-dump",
    "mongodump",
    "mongoexport",
    "mysql",
    "mariadb",
    "redis-cli",
    "mongosh",
    "sqlite3",
    "gh",
    "aws",
    "gcloud",
    "az",
    "git",
    "npm",
    "pnpm",
    "yarn",
    "cargo",
    "make",
    "ls",
    "find",
    "stat",
    "file",
    "du",
    "wc",
    "test",
    "[",
    "true",
    "false",
    "cd",
    "which",
    "date",
    "basename",
    "dirname",
    "realpath",
    "readlink",
    "mktemp",
    "cksum",
    "md5",
    "md5sum",
    "shasum",
    "sha1sum",
    "sha256sum",
    "sha512sum",
    "rm",
    "mkdir",
    "touch",
    "chmod",
    "source",
    ".",
    "read",
    "unset",
    "sleep",
];

/// Programs that can print just the lines that a pattern matches.
const LINE_PICKERS: &[&str] = &["grep", "egrep", "fgrep", "rg", "sed", "awk", "gawk"];

/// Programs that put what their first operands hold into their last.
const COPIERS: &[&str] = &["cp", "mv", "ln", "install", "rsync"];

/// Programs that may put what any of their operands holds into any other.
const CONVERTERS: &[&str] = &[
    "tee", "dd", "tar", "zip", "7z", "gzip", "bzip2", "xz", "zstd", "openssl", "gpg", "age",
    "base64", "split",
];

/// Programs that read whole folders.
const ARCHIVERS: &[&str] = &["tar", "zip", "7z"];

/// What a program may add to the name of a file that it packs.
const PACKED_ENDINGS: &[&str] = &[".gz", ".bz2", ".xz", ".zst", ".gpg"];

/// The length from which an operand is not taken for the name of a file.
const TOO_LONG_FOR_A_NAME: usize = 256;

/// How many of a program's operands are taken for files.
const MOST_FILES: usize = 64;

impl Walker {
    /// Returns what `command` prints, and records what it puts into files.
    pub fn output_of(&mut self, command: &Command) -> Word {
        let operands: Vec<&str> = command.operands().collect();
        match (command.program.as_str(), &operands[..]) {
            ("echo", _) => echoed(command),
            ("pwd", _) => Word::literal("${PWD}"),
            ("which", [program]) => Word::literal(program),
            ("cat", []) => command.input.clone(),
            _ => {
                let origins = self.origins_of_output(command, &operands);
                let output = self.unknown(self.cut_to_names(command, origins));
                if self.prints_whole_lines(command) {
                    self.whole_lines.insert(output.text.clone());
                }
                output
            }
        }
    }

    /// Returns what the output of `command` is made of, where its text cannot be told.
    fn origins_of_output(&mut self, command: &Command, operands: &[&str]) -> DataOrigins {
        match (command.program.as_str(), operands) {
            ("printf", _) => command.origins(),
            // `set -e`
            ("set", []) if !command.arguments.is_empty() => DataOrigins::new(),
            ("env" | "printenv" | "set" | "export" | "declare" | "typeset", [])
            | ("hushgate", ["env", ..]) => self.all_variables(),
            ("printenv" | "declare" | "typeset", names) => self.named_variables(names),
            ("gh", ["auth", "token", ..]) => DataOrigins::from([DataOrigin::variable("GH_TOKEN")]),
            ("git", ["show" | "diff" | "cat-file", objects @ ..]) => objects
                .iter()
                .map(|object| object.rsplit_once(':').map_or(*object, |(_, path)| path))
                .flat_map(|path| self.script.content_of(&command.directory, path))
                .collect(),
            ("docker", ["compose", .., "config"]) => {
                self.script.content_of(&command.directory, ".env")
            }
            ("openssl", ["dgst" | "sha1" | "sha256" | "sha512" | "md5" | "rand", ..])
            | ("export" | "local" | "readonly" | "set" | "hushgate" | "docker", _) => {
                DataOrigins::new()
            }
            _ if command.is_any(OPAQUE) => DataOrigins::new(),
            _ => self.pass_through(command),
        }
    }

    /// Returns the environment, with all that the script has put into variables.
    fn all_variables(&self) -> DataOrigins {
        let mut origins = DataOrigins::from([DataOrigin::environment()]);
        for value in self.variables.values() {
            origins.extend(value.origins.iter().cloned());
        }
        origins
    }

    /// Returns what the variables called `names` hold. A computed name may be that of any.
    fn named_variables(&self, names: &[&str]) -> DataOrigins {
        let mut origins = DataOrigins::new();
        for name in names {
            if name.contains('$') {
                origins.insert(DataOrigin::environment());
            } else {
                origins.extend(self.variable(name).origins);
            }
        }
        origins
    }

    /// Reads a program that may print whatever it is given, and the files that it is told of.
    fn pass_through(&mut self, command: &Command) -> DataOrigins {
        let directory = &command.directory;
        let names = file_names(command);
        let reads_folders = command.is_any(ARCHIVERS);

        let mut origins = command.origins();
        for name in &names {
            origins.extend(self.script.content_of(directory, name));
            if reads_folders {
                origins.extend(command.folder_read(name));
            }
        }
        if command.program == "jq" && matches!(names[..], ["env" | "$ENV", ..]) {
            origins.insert(DataOrigin::environment());
        }

        for name in files_made(command, &names) {
            self.script.note_written(directory, &name, &origins);
        }

        match picking_pattern(command) {
            Some(pattern) => narrowed(origins, &pattern),
            None => origins,
        }
    }
}

/// Returns the line that `echo` prints.
fn echoed(command: &Command) -> Word {
    let first_operand = command.texts().position(|text| !text.starts_with('-'));
    let mut line = Word::join(&command.arguments[first_operand.unwrap_or(0)..], " ");
    line.append_text("\n");
    line
}

/// Returns the operands of `command` that may name files which it reads or writes.
fn file_names(command: &Command) -> Vec<&str> {
    command
        .operands()
        .map(|name| name.trim_start_matches("if=").trim_start_matches("of="))
        .filter(|name| name.len() < TOO_LONG_FOR_A_NAME && !is_excluded(command, name))
        .take(MOST_FILES)
        .collect()
}

/// Tells whether `command` is told to leave out the file `name`.
fn is_excluded(command: &Command, name: &str) -> bool {
    let mut pairs = command.arguments.windows(2);
    pairs.any(|pair| matches!(pair[0].text.as_str(), "--exclude" | "-x") && pair[1].text == name)
}

/// Lists the files that `command` may fill with what it reads, given the `names` that it is told.
fn files_made(command: &Command, names: &[&str]) -> Vec<String> {
    let Some(&last) = names.last() else {
        return Vec::new();
    };
    let mut made: Vec<String> = if command.is_any(COPIERS) {
        vec![last.to_owned()]
    } else if command.is_any(CONVERTERS) {
        names.iter().map(|&name| name.to_owned()).collect()
    } else {
        return Vec::new();
    };

    for name in names {
        // The last operand may be a folder.
        made.push(format!("{last}/{}", last_part(name)));
        made.extend(
            PACKED_ENDINGS
                .iter()
                .map(|ending| format!("{name}{ending}")),
        );
    }
    made
}

/// Returns the pattern of a command that prints only the lines which its one pattern matches.
fn picking_pattern(command: &Command) -> Option<String> {
    if !command.is_any(LINE_PICKERS) {
        return None;
    }
    let prints_other_lines = command.has_short_option("vABC")
        || (command.program == "sed" && !command.has_short_option("n"));
    let has_several_patterns = command.texts().filter(|&text| text == "-e").count() > 1;
    if prints_other_lines || has_several_patterns {
        return None;
    }

    let with_value = if command.is_any(&["awk", "gawk"]) {
        "Fv"
    } else {
        "me"
    };
    let arguments = options::split(&command.arguments, with_value, &[]);
    let pattern = arguments
        .iter()
        .find(|argument| argument.is_operand() || argument.option == "-e")?;
    Some(pattern.value.text.clone())
}

/// Limits each of `origins` to the lines that `pattern` picks, unless it is limited already.
fn narrowed(origins: DataOrigins, pattern: &str) -> DataOrigins {
    let mut narrowed = DataOrigins::new();
    for mut origin in origins {
        origin.pattern.get_or_insert_with(|| pattern.to_owned());
        narrowed.insert(origin);
    }
    narrowed
}

#[cfg(test)]
mod tests {
    use crate::shell::testing::{arguments, assert_sink_gets, given_to_sink};

    /// Tells whether `origin` is among what `text` gives to the program `sink`.
    fn reaches_sink(text: &str, origin: &str) -> bool {
        given_to_sink(text).iter().any(|given| given == origin)
    }

    #[test]
    fn simple_output_is_known_to_the_letter() {
        assert_eq!(arguments("sink \"$(echo -n a b | cat)\""), ["a b"]);
        assert_eq!(
            arguments("sink $(pwd)/x $(which curl)"),
            ["${PWD}/x", "curl"]
        );
    }

    #[test]
    fn an_unknown_program_may_print_all_that_it_is_given() {
        assert_sink_gets(&[
            ("echo $KEY | scramble notes | sink", &["$KEY", "notes"]),
            ("cd api; dd if=.env | sink", &["api/.env"]),
        ]);
    }

    #[test]
    fn an_answer_a_count_or_a_digest_holds_nothing() {
        assert_sink_gets(&[
            ("curl -u $KEY a.test | sink", &[]),
            ("wc -l .env | sink", &[]),
            ("sha256sum .env | sink", &[]),
            ("openssl dgst .env | sink", &[]),
            ("set -e | sink", &[]),
        ]);
    }

    #[test]
    fn programs_that_print_variables_or_files_are_known() {
        assert_sink_gets(&[
            ("env | sink", &["environment"]),
            ("a=$(<.env); set | sink", &["environment", ".env"]),
            ("printenv KEY | sink", &["$KEY"]),
            ("printenv $name | sink", &["environment"]),
            ("jq -n env | sink", &["environment", "env"]),
            ("gh auth token | sink", &["$GH_TOKEN"]),
            ("git show HEAD:.env | sink", &[".env"]),
            ("docker compose config | sink", &[".env"]),
        ]);
    }

    #[test]
    fn a_copy_holds_what_its_original_did() {
        for text in [
            "cp .env a; sink < a",
            "cp .env folder; sink < folder/.env",
            "gzip .env; sink < .env.gz",
            "tar cf a.tar .env; sink < a.tar",
            "cat .env | tee a b; sink < a",
            "dd if=.env of=a; mv a b; sink < b",
        ] {
            assert!(reaches_sink(text, ".env"), "{text}");
        }
        assert_sink_gets(&[("cp a .env; sink < a", &["a"])]);
    }

    #[test]
    fn an_archive_holds_whole_folders_but_for_what_is_left_out() {
        assert!(reaches_sink("tar c api | sink", "api/"));
        assert!(reaches_sink(
            "tar c --exclude .env api | sink",
            "api/ but .env"
        ));
        assert!(!reaches_sink("tar c --exclude .env api | sink", ".env"));
    }

    #[test]
    fn one_pattern_narrows_a_file_to_its_lines() {
        for text in [
            "grep ^A= .env | sink",
            "grep -m 1 -e ^A= .env | sink",
            "cat .env | grep ^A= | grep B | sink",
            "awk -F = ^A= .env | sink",
            "sed -n ^A= .env | sink",
        ] {
            assert!(reaches_sink(text, ".env ~ ^A="), "{text}");
            assert!(!reaches_sink(text, ".env"), "{text}");
        }
    }

    #[test]
    fn a_command_that_prints_other_lines_narrows_nothing() {
        for text in [
            "grep -v ^A= .env | sink",
            "grep -A3 ^A= .env | sink",
            "grep -e ^A= -e ^B= .env | sink",
            "sed s/A/B/ .env | sink",
        ] {
            assert!(reaches_sink(text, ".env"), "{text}");
        }
    }
}
