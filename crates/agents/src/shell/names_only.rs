//! Recognises a command that prints each line only up to its first `=`, as `cut -d= -f1` does.
//!
//! Security property: that counts only for lines which come unchanged from a file or from the
//! environment. Any other program on the way may have moved a value in front of the sign.

use super::walker::Walker;
use super::{Command, DataOrigins, locate, options};

/// The programs that can change a file in place.
const EDITORS: &[&str] = &["sed", "perl", "ruby", "python", "python3", "node", "awk"];

/// The classes of characters that end before an `=`, as `grep` has them.
const NAME_CLASSES: [&str; 4] = ["A-Z", "a-z", "0-9", "_"];
const ALL_BUT_THE_SIGN: [&str; 3] = ["^=", "^#=", "^=#"];

impl Walker {
    /// Tells whether `command` prints whole lines of files or of the environment, and nothing else.
    pub fn prints_whole_lines(&self, command: &Command) -> bool {
        let keeps_lines = match command.program.as_str() {
            "env" | "printenv" => {
                command.arguments.is_empty()
                    && self
                        .variables
                        .values()
                        .all(|value| value.origins.is_empty())
            }
            "cat" | "sort" | "uniq" => has_only_options(command, "ur"),
            "grep" | "egrep" => has_only_options(command, "vEFihe"),
            _ => false,
        };
        keeps_lines && self.gets_whole_lines(command)
    }

    /// Marks `origins` as cut down to names, if `command` does that to them.
    pub fn cut_to_names(&self, command: &Command, origins: DataOrigins) -> DataOrigins {
        if !prints_only_names(command) || !self.gets_whole_lines(command) {
            return origins;
        }
        let mut cut = DataOrigins::new();
        for mut origin in origins {
            origin.is_only_names = true;
            cut.insert(origin);
        }
        cut
    }

    /// Tells whether all that `command` reads is as it was before the script started.
    fn gets_whole_lines(&self, command: &Command) -> bool {
        let input = &command.input;
        let is_written = |name| {
            let path = locate(&command.directory, name);
            self.script.written.contains_key(&path)
        };
        let earlier = self.script.commands.iter();
        let mut editors = earlier.filter(|earlier| earlier.is_any(EDITORS));

        (input.origins.is_empty() || self.whole_lines.contains(&input.text))
            && command.arguments.iter().all(|word| word.origins.is_empty())
            && !command.operands().any(is_written)
            && !editors.any(Command::edits_in_place)
    }
}

fn prints_only_names(command: &Command) -> bool {
    let program = command.program.as_str();
    let with_value = if program == "cut" { "df" } else { "F" };
    let arguments = options::split(&command.arguments, with_value, &["delimiter", "fields"]);
    let script = arguments.operands().next().unwrap_or_default();

    match program {
        "cut" => {
            let known = ["", "-d", "-f", "-s", "--delimiter", "--fields"];
            arguments.values(&["-d", "--delimiter"]).eq(["="])
                && arguments.values(&["-f", "--fields"]).eq(["1"])
                && arguments.iter().all(|argument| argument.is_any(&known))
        }
        "awk" | "gawk" => {
            let known = ["", "-F"];
            arguments.values(&["-F"]).eq(["="])
                && script.replace(' ', "") == "{print$1}"
                && arguments.iter().all(|argument| argument.is_any(&known))
                && !arguments.operands().any(|operand| operand.contains('='))
        }
        "sed" => has_only_options(command, "Er") && replaces_values(script),
        "grep" => {
            command.has_short_option("o") && has_only_options(command, "oEh") && is_name(script)
        }
        _ => false,
    }
}

/// Tells whether each option of `command` is one of `letters`.
fn has_only_options(command: &Command, letters: &str) -> bool {
    let mut options = command.texts().filter_map(|text| text.strip_prefix('-'));
    options.all(|cluster| cluster.chars().all(|letter| letters.contains(letter)))
}

/// Tells whether the sed `script` puts fixed text in the place of all from the first `=` on.
fn replaces_values(script: &str) -> bool {
    match script.split('/').collect::<Vec<_>>()[..] {
        ["s", "=.*" | "=.*$", replacement, "" | "g"] => !replacement.contains(['&', '\\']),
        _ => false,
    }
}

/// Tells whether `pattern` matches only at the start of a line, and not past an `=`.
fn is_name(pattern: &str) -> bool {
    let Some((class, rest)) = pattern
        .strip_prefix("^[")
        .and_then(|rest| rest.split_once(']'))
    else {
        return false;
    };
    let mut others = class.to_owned();
    for known in NAME_CLASSES {
        others = others.replace(known, "");
    }
    (others.is_empty() || ALL_BUT_THE_SIGN.contains(&class))
        && matches!(rest.trim_end_matches('='), "*" | "+" | "\\+")
}
