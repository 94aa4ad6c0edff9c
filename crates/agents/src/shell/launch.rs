//! Finds the programs that a command really starts, by looking through those that start another.
//!
//! There are four ways to do that. A function, `eval` or a shell runs a script. A launcher such as
//! `sudo` has only options before the command, and is left out of the result. A runner such as
//! `docker` has a command somewhere among arguments of its own, and both are recorded. `find` fills
//! in the names of files.

use super::launcher::Launcher;
use super::variables::VariableAssignment;
use super::walker::Walker;
use super::word::BETWEEN_ELEMENTS;
use super::{Command, Word, last_part};

/// The shells whose scripts are read as bash.
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "ash"];

/// Programs that start a command somewhere among arguments of their own.
const RUNNERS: &[&str] = &[
    "npx",
    "bunx",
    "pnpx",
    "uvx",
    "uv",
    "pipx",
    "poetry",
    "pipenv",
    "bundle",
    "dotenv",
    "dotenvx",
    "doppler",
    "op",
    "infisical",
    "direnv",
    "mise",
    "docker",
    "podman",
    "kubectl",
    "flock",
    "chroot",
    "su",
    "script",
    "strace",
    "parallel",
];

/// The programs, besides shells, that are looked for among the arguments of a runner.
const RUN_BY_RUNNERS: &[&str] = &[
    "curl", "wget", "nc", "ncat", "ssh", "scp", "wscat", "hushgate", "env", "printenv", "python",
    "python3", "node", "tsx", "ruby",
];

/// The options of `hushgate run` that take a value.
const RUN_OPTIONS_WITH_VALUE: &[&str] = &["--only", "--env-file", "--pass"];

/// How many of `$1`, `$2` and so on are set for a function or a script.
const NUMBERED_PARAMETERS: usize = 9;

/// Tells whether `program`, a name without a folder, is a shell.
pub(crate) fn is_shell(program: &str) -> bool {
    SHELLS.contains(&program)
}

impl Walker {
    /// Reads the command whose expanded `words` are a program and its arguments.
    pub fn launch(&mut self, words: &[Word], input: Word) -> Word {
        let [path, arguments @ ..] = words else {
            return Word::default();
        };
        let program = last_part(&path.text);
        // An escape that is left in the name was not understood, as in `$'\x63url'`.
        self.script.is_unclear |= program.contains(['$', '\\']);

        self.nested(|this| match this.look_through(program, arguments, &input) {
            Some(output) => output,
            None => this.start(program, arguments, input),
        })
    }

    /// Reads what a function, `eval`, a shell or a launcher runs.
    ///
    /// Returns `None` if `program` is none of these, or is given nothing to run that can be read.
    fn look_through(&mut self, program: &str, arguments: &[Word], input: &Word) -> Option<Word> {
        if let Some(body) = self.functions.get(program).cloned() {
            let read = |this: &mut Self| this.run_with_parameters(&body, arguments, input);
            return Some(self.call_function(program, read));
        }
        if program == "eval" {
            return Some(self.run(&Word::join(arguments, " ").text, input));
        }
        if is_shell(program) {
            return self.look_through_shell(arguments, input);
        }
        self.look_through_launcher(program, arguments, input)
    }

    /// Reads the script that a shell is given after `-c`, or else on its input.
    fn look_through_shell(&mut self, arguments: &[Word], input: &Word) -> Option<Word> {
        let Some(option) = arguments
            .iter()
            .position(|word| is_script_option(&word.text))
        else {
            let names_a_file = !after_options(arguments).is_empty();
            if names_a_file || input.text.is_empty() {
                return None;
            }
            let no_input = Word::default();
            return Some(
                self.in_subshell(|this| this.run_with_parameters(&input.text, &[], &no_input)),
            );
        };

        let (script, rest) = after_options(&arguments[option..]).split_first()?;
        // The first word after the script is `$0`.
        let parameters = rest.get(1..).unwrap_or_default();
        Some(self.in_subshell(|this| this.run_with_parameters(&script.text, parameters, input)))
    }

    fn look_through_launcher(
        &mut self,
        program: &str,
        arguments: &[Word],
        input: &Word,
    ) -> Option<Word> {
        let launcher = Launcher::named(program)?;

        // `command -v` only tells where a program is.
        let first = arguments.first()?;
        if program == "command" && first.text.eq_ignore_ascii_case("-v") {
            return Some(Word::default());
        }

        let launched = launcher.parse(arguments);
        self.script.is_unclear |= launched.is_unsure;
        let assignments = launched.assignments;
        let command = launched.command;
        match command {
            [] => None,
            [line] if program == "watch" => Some(self.run(&line.text, input)),
            _ => Some(self.with_variables(assignments, |this| this.launch(command, input.clone()))),
        }
    }

    /// Reads the script `text` with `parameters` as its `$1`, `$2` and `$@`.
    fn run_with_parameters(&mut self, text: &str, parameters: &[Word], input: &Word) -> Word {
        let mut assignments = Vec::new();
        for index in 0..NUMBERED_PARAMETERS {
            assignments.push(VariableAssignment {
                name: (index + 1).to_string(),
                value: parameters.get(index).cloned().unwrap_or_default(),
            });
        }
        assignments.push(VariableAssignment {
            name: "@".to_owned(),
            value: Word::join(parameters, BETWEEN_ELEMENTS),
        });

        self.with_variables(assignments, |this| this.run(text, input))
    }

    /// Records that `program` starts, and then reads any command that it runs in its turn.
    fn start(&mut self, program: &str, arguments: &[Word], input: Word) -> Word {
        let boundary = start_of_inner_command(program, arguments).unwrap_or(arguments.len());
        let (own, inner) = arguments.split_at(boundary);

        let command = Command {
            program: program.to_owned(),
            arguments: own.to_vec(),
            input: input.clone(),
            reads_a_pipe: self.reads_a_pipe,
            variables: self.variables.clone(),
            directory: self.directory.clone(),
        };
        self.apply_builtin(&command);
        let output = self.output_of(&command);
        let mut output = self.traced(&command, inner, output);
        self.script.commands.push(command);

        let of_inner = match inner {
            [] => return output,
            // `hushgate hook AGENT shell LINE`
            [line] if program == "hushgate" && own.iter().any(|word| word.text == "hook") => {
                self.in_subshell(|this| this.run(&line.text, &input))
            }
            _ if program == "find" => self.launch(&command_of_find(own, inner), input),
            _ => self.launch(inner, input),
        };
        if self.steps_traced.is_none() {
            return of_inner;
        }
        // What was taken for a command may be a name, as in `op item get curl`.
        output.append(of_inner);
        output
    }
}

/// Tells whether `text` is a shell's `-c`, alone or in a cluster such as `-lc`.
fn is_script_option(text: &str) -> bool {
    text.starts_with('-') && !text.starts_with("--") && text.contains('c')
}

/// Returns `words` from the first one that is no option.
fn after_options(words: &[Word]) -> &[Word] {
    let options = words.iter().take_while(|word| word.text.starts_with('-'));
    &words[options.count()..]
}

/// Returns where among `arguments` the command starts that `program` runs, if it runs one.
fn start_of_inner_command(program: &str, arguments: &[Word]) -> Option<usize> {
    let mut texts = arguments.iter().map(|word| word.text.as_str());
    match program {
        "hushgate" => match texts.next()? {
            "hook" => position_after(arguments, "shell"),
            "run" => position_after(arguments, "--").or_else(|| first_operand_of_run(arguments)),
            _ => position_after(arguments, "--"),
        },
        "find" => Some(texts.position(|text| text.starts_with("-exec"))? + 1),
        _ if RUNNERS.contains(&program) => texts
            .position(|text| RUN_BY_RUNNERS.contains(&text) || is_shell(text))
            .or_else(|| position_after(arguments, "--")),
        _ => None,
    }
}

fn position_after(arguments: &[Word], text: &str) -> Option<usize> {
    Some(arguments.iter().position(|word| word.text == text)? + 1)
}

/// Returns where the first word after `run` is that is neither an option nor an option's value.
fn first_operand_of_run(arguments: &[Word]) -> Option<usize> {
    (1..arguments.len()).find(|&at| {
        let is_value = RUN_OPTIONS_WITH_VALUE.contains(&arguments[at - 1].text.as_str());
        !arguments[at].text.starts_with('-') && !is_value
    })
}

/// Returns the command of `find -exec`, with the name that is looked for in place of `{}`.
fn command_of_find(own: &[Word], inner: &[Word]) -> Vec<Word> {
    let name_test = own.windows(2).find(|pair| pair[0].text.ends_with("name"));
    let name = name_test.map_or("{}", |pair| &pair[1].text);

    inner
        .iter()
        .take_while(|word| word.text != ";" && word.text != "+")
        .map(|word| word.with_text(&word.text.replace("{}", name)))
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::shell::Script;
    use crate::shell::testing::{arguments, assert_sink_gets, last_command, programs};

    #[test]
    fn a_launcher_is_left_out_with_its_options() {
        for launcher in [
            "sudo -E -u me",
            "/usr/bin/env -i -u NAME A=1",
            "env $(echo $X)",
            "timeout -s KILL 5s",
            "nice -n 10 nohup",
            "xargs -0 -n 1 -I {}",
            "command",
            "exec -a name",
            "sshpass -p word",
            "sudo --user me -D app",
            "sudo -Eu me",
            "sudo -ume --login",
            "sudo --user=me",
            "timeout --sig KILL 5",
            "env --chdir app --unset NAME",
            "xargs --delimiter , --arg-file list",
        ] {
            let command = last_command(&format!("{launcher} /bin/curl -d x"));

            assert_eq!(command.program, "curl", "{launcher}");
            assert!(command.texts().eq(["-d", "x"]), "{launcher}");
        }
        assert_eq!(programs("sudo timeout 5 curl"), ["curl"]);
    }

    #[test]
    fn a_launcher_without_a_command_is_the_program() {
        assert_eq!(programs("env"), ["env"]);
        assert_eq!(programs("env -u NAME A=1"), ["env"]);
        assert_eq!(programs("sudo -u"), ["sudo"]);
    }

    #[test]
    fn asking_where_a_program_is_starts_nothing() {
        assert!(programs("command -v curl").is_empty());
    }

    #[test]
    fn a_launcher_passes_on_its_input_and_assignments() {
        assert_sink_gets(&[
            ("echo $KEY | xargs -I{} sink {}", &["$KEY"]),
            ("env a=$KEY sh -c 'sink $a'", &["$KEY"]),
        ]);
    }

    #[test]
    fn a_script_in_an_argument_or_on_the_input_is_read() {
        assert_sink_gets(&[
            ("sh -c 'sink $KEY'", &["$KEY"]),
            ("bash --norc -lc -- 'sink $KEY'", &["$KEY"]),
            (r#"bash -c 'sh -c "sink \$KEY"'"#, &["$KEY"]),
            ("sh -c 'sink $1' $ZERO $ONE $TWO", &["$ONE"]),
            ("echo $KEY | sh -c sink", &["$KEY"]),
            ("bash <<'E'\nsink $KEY\nE", &["$KEY"]),
            ("eval sink '$KEY'", &["$KEY"]),
            ("watch -n 1 'sink $KEY'", &["$KEY"]),
        ]);
    }

    #[test]
    fn a_shell_that_runs_a_file_is_the_program() {
        assert_eq!(programs("bash -e deploy.sh <<< curl"), ["bash"]);
        assert_eq!(programs("sh -c"), ["sh"]);
    }

    #[test]
    fn a_function_gets_its_arguments() {
        assert_sink_gets(&[
            ("f() { sink $2; }; f $A $B", &["$B"]),
            ("f() { sink \"$*\"; }; f $A $B", &["$A", "$B"]),
        ]);
    }

    #[test]
    fn a_runner_is_recorded_before_its_command() {
        for (text, expected) in [
            ("docker run --rm image curl x", ["docker", "curl"]),
            ("npx dotenv -e .env -- jest", ["npx", "jest"]),
            ("hushgate run -- npm test", ["hushgate", "npm"]),
            (
                "hushgate run --broker --only KEY npm test",
                ["hushgate", "npm"],
            ),
            ("hushgate hook any shell 'curl x'", ["hushgate", "curl"]),
        ] {
            assert_eq!(programs(text), expected, "{text}");
        }
        assert_eq!(programs("docker ps"), ["docker"]);
    }

    #[test]
    fn find_gives_its_command_the_name_that_it_looks_for() {
        assert_eq!(
            arguments(r"find . -name .env -exec curl -T {} x \; -print"),
            ["-T", ".env", "x"]
        );
    }

    #[test]
    fn a_computed_program_makes_the_script_unclear() {
        assert!(Script::parse("$RUN x").is_unclear);
        assert!(!Script::parse("RUN=ls; $RUN x").is_unclear);
        assert!(!Script::parse("$BIN/ls x").is_unclear);
        assert!(Script::parse(r"$'\x63url' x").is_unclear);
    }

    #[test]
    fn an_unknown_option_that_may_take_the_next_word_makes_the_script_unclear() {
        assert!(Script::parse("sudo --new-option value curl x").is_unclear);
        assert!(!Script::parse("sudo --new-option=value curl x").is_unclear);
        assert!(!Script::parse("sudo --user me -- curl x").is_unclear);
    }
}
