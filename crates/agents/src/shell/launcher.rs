//! Finds the command among the arguments of a launcher, such as `sudo`, `env` or `timeout`.

use super::Word;
use super::variables::VariableAssignment;

/// A program that has only options, durations and assignments before the command that it starts.
pub(super) struct Launcher {
    /// The letters of the short options that take a value.
    short: &'static str,
    /// The long options that take a value, without their dashes.
    long: &'static [&'static str],
    /// Whether a script may compute its assignments, as in `env $(cat .env) …`.
    takes_computed_assignments: bool,
}

/// What a launcher is told to start.
pub(super) struct Launched<'w> {
    pub assignments: Vec<VariableAssignment>,
    /// The program and its arguments. It is empty if there is none.
    pub command: &'w [Word],
    /// Whether the program's name could also be the value of an option that is not known here.
    pub is_unsure: bool,
}

impl Launcher {
    /// Returns the launcher called `program`, if that is one.
    pub fn named(program: &str) -> Option<Self> {
        let launcher = match program {
            "command" | "builtin" | "nohup" | "setsid" | "busybox" | "torsocks" => {
                Self::new("", &[])
            }
            "sudo" => Self::new(
                "ugChpUDRrtT",
                &[
                    "user",
                    "group",
                    "close-from",
                    "host",
                    "prompt",
                    "other-user",
                    "chdir",
                    "chroot",
                    "role",
                    "type",
                    "command-timeout",
                ],
            ),
            "doas" | "env" => Self {
                takes_computed_assignments: true,
                ..Self::new("uC", &["unset", "chdir"])
            },
            "exec" => Self::new("a", &[]),
            "time" => Self::new("fo", &["format", "output"]),
            "timeout" => Self::new("sk", &["signal", "kill-after"]),
            "nice" | "watch" => Self::new("n", &["adjustment", "interval"]),
            "ionice" => Self::new("cn", &["class", "classdata"]),
            "stdbuf" => Self::new("ioe", &["input", "output", "error"]),
            "xargs" => Self::new(
                "IndPLsEa",
                &[
                    "arg-file",
                    "delimiter",
                    "max-args",
                    "max-procs",
                    "max-chars",
                ],
            ),
            "sshpass" => Self::new("pfd", &[]),
            "proxychains" => Self::new("f", &[]),
            "caffeinate" => Self::new("tw", &[]),
            _ => return None,
        };
        Some(launcher)
    }

    fn new(short: &'static str, long: &'static [&'static str]) -> Self {
        Self {
            short,
            long,
            takes_computed_assignments: false,
        }
    }

    /// Skips the launcher's options and durations, and parts its assignments from its command.
    pub fn parse<'w>(&self, arguments: &'w [Word]) -> Launched<'w> {
        let mut assignments = Vec::new();
        let mut words = arguments;
        let mut is_unsure = false;

        while let [word, rest @ ..] = words {
            let text = word.text.as_str();
            if self.takes_next_word(text) {
                words = rest.get(1..).unwrap_or_default();
                is_unsure = false;
                continue;
            }

            if text.starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
                // An option without a value, or a duration.
            } else if let Some((name, value)) = text.split_once('=')
                && !name.contains(' ')
            {
                assignments.push(VariableAssignment {
                    name: name.to_owned(),
                    value: word.with_text(value),
                });
            } else if self.takes_computed_assignments && text.starts_with("${") && !rest.is_empty()
            {
                // Only running the script would tell what these assignments are.
            } else {
                break;
            }
            is_unsure = long_name(text).is_some();
            words = rest;
        }
        Launched {
            assignments,
            command: words,
            is_unsure,
        }
    }

    /// Tells whether `text` is an option whose value is the next word.
    fn takes_next_word(&self, text: &str) -> bool {
        if let Some(name) = long_name(text) {
            // A long option can be cut short.
            return self.long.iter().any(|option| option.starts_with(name));
        }
        if text.starts_with("--") {
            return false;
        }
        let Some(letters) = text.strip_prefix('-') else {
            return false;
        };
        // In a cluster such as `-Eu`, any letters after the one that takes a value are that value.
        let first_with_value = letters.find(|letter| self.short.contains(letter));
        first_with_value.is_some_and(|at| at + 1 == letters.len())
    }
}

/// Returns the name of the long option in `text`, unless it has a value attached.
fn long_name(text: &str) -> Option<&str> {
    let name = text.strip_prefix("--")?;
    if name.is_empty() || name.contains('=') {
        return None;
    }
    Some(name)
}
