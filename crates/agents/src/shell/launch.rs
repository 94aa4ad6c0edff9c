//! Looks through programs that start another one, and carries out the builtins that change the shell.

use super::statement::Reader;
use super::word::BETWEEN_ELEMENTS;
use super::{Command, Word, is_among, located};

pub const SHELLS: &str = "sh bash zsh dash ksh ash";

/// Programs that start the one named in their arguments, each with its options that take a value.
const LAUNCHERS: [(&str, &str); 20] = [
    ("sudo", "ugChpU"),
    ("doas", "uC"),
    ("env", "uC"),
    ("command", ""),
    ("builtin", ""),
    ("exec", "a"),
    ("time", "fo"),
    ("timeout", "sk"),
    ("nice", "n"),
    ("ionice", "cn"),
    ("nohup", ""),
    ("setsid", ""),
    ("stdbuf", "ioe"),
    ("xargs", "IndPLsEa"),
    ("watch", "n"),
    ("busybox", ""),
    ("sshpass", "pfd"),
    ("torsocks", ""),
    ("proxychains", "f"),
    ("caffeinate", "tw"),
];

/// Programs that start a command somewhere among arguments of their own.
const RUNNERS: &str = "npx bunx pnpx uvx uv pipx poetry pipenv bundle dotenv dotenvx doppler op infisical direnv mise \
                       docker podman kubectl flock chroot su script strace parallel";
const RUN_BY_THEM: &str =
    "curl wget nc ncat ssh scp wscat hushgate env printenv python python3 node tsx ruby";

impl Reader {
    pub fn launch(&mut self, words: &[Word], input: Word) -> Word {
        let [path, arguments @ ..] = words else {
            return Word::default();
        };
        let program = path.text.rsplit('/').next().unwrap_or_default();
        self.script.is_unclear |= program.contains('$');
        self.nested(|this| {
            if let Some(body) = this.functions.get(program).cloned() {
                return this.with_variables(positional(arguments), |this| this.text(&body, &input));
            }
            if let Some(output) = this.launcher(program, arguments, &input) {
                return output;
            }
            let (own, inner) =
                arguments.split_at(inner_command(program, arguments).unwrap_or(arguments.len()));
            let command = Command {
                program: program.to_owned(),
                arguments: own.to_vec(),
                input: input.clone(),
                reads_a_pipe: this.reads_a_pipe,
                variables: this.variables.clone(),
                directory: this.directory.clone(),
            };
            this.change_shell(&command);
            let output = this.output_of(&command);
            this.script.commands.push(command);
            match inner {
                [] => output,
                [line] if program == "hushgate" && own.iter().any(|word| word.text == "hook") => {
                    this.in_subshell(|this| this.text(&line.text, &input))
                }
                _ if program == "find" => this.launch(&found_files(own, inner), input),
                _ => this.launch(inner, input),
            }
        })
    }

    /// `None` if `program` starts nothing else here.
    fn launcher(&mut self, program: &str, arguments: &[Word], input: &Word) -> Option<Word> {
        if program == "eval" {
            return Some(self.text(&Word::join(arguments, " ").text, input));
        }
        if is_among(SHELLS, program) {
            let is_script_option =
                |text: &str| text.starts_with('-') && !text.starts_with("--") && text.contains('c');
            let option = arguments
                .iter()
                .position(|word| is_script_option(&word.text));
            let mut operands = arguments[option.unwrap_or(0)..]
                .iter()
                .skip_while(|word| word.text.starts_with('-'));
            let (script, input) = match (option, operands.next()) {
                (Some(_), Some(script)) => (script, input),
                (None, None) if !input.text.is_empty() => (input, &Word::default()),
                _ => return None,
            };
            let parameters = positional(&operands.skip(1).cloned().collect::<Vec<_>>());
            return Some(self.in_subshell(|this| {
                this.with_variables(parameters, |this| this.text(&script.text, input))
            }));
        }
        let (_, valued) = LAUNCHERS
            .iter()
            .find(|(launcher, _)| *launcher == program)?;
        if program == "command"
            && arguments
                .first()
                .is_some_and(|option| option.text.eq_ignore_ascii_case("-v"))
        {
            return Some(Word::default());
        }
        let (assignments, inner) = launched(arguments, valued);
        match inner {
            [] => None,
            [line] if program == "watch" => Some(self.text(&line.text, input)),
            _ => Some(self.with_variables(assignments, |this| this.launch(inner, input.clone()))),
        }
    }

    fn change_shell(&mut self, command: &Command) {
        match command.program.as_str() {
            "cd" if command.texts().eq(["-"]) => {
                std::mem::swap(&mut self.directory, &mut self.previous_directory)
            }
            "popd" => self.directory = self.pushed_directories.pop().unwrap_or_default(),
            "cd" | "pushd" => {
                let next = located(&self.directory, command.operands().next().unwrap_or("~"));
                self.previous_directory = std::mem::replace(&mut self.directory, next);
                self.pushed_directories
                    .extend(command.is("pushd").then(|| self.previous_directory.clone()));
            }
            "read" | "mapfile" | "readarray" => {
                let line = self.unknown(command.input.origins.clone());
                command
                    .operands()
                    .chain(["REPLY"])
                    .for_each(|name| self.assign(name, line.clone()));
            }
            "printf" if command.texts().next() == Some("-v") => {
                let value = self.unknown(command.origins());
                self.assign(command.operands().next().unwrap_or_default(), value);
            }
            "alias" => {
                let definitions = command.texts().filter_map(|text| text.split_once('='));
                self.functions.extend(
                    definitions.map(|(name, body)| (name.to_owned(), format!("{body} \"$@\""))),
                );
            }
            _ => {}
        }
    }
}

fn positional(arguments: &[Word]) -> Vec<(String, Word)> {
    let numbered = (1..=9).map(|number| {
        (
            number.to_string(),
            arguments.get(number - 1).cloned().unwrap_or_default(),
        )
    });
    numbered
        .chain([("@".to_owned(), Word::join(arguments, BETWEEN_ELEMENTS))])
        .collect()
}

/// Where among `arguments` the command starts that `program` runs.
fn inner_command(program: &str, arguments: &[Word]) -> Option<usize> {
    let position =
        |is_it: &dyn Fn(&str) -> bool| arguments.iter().position(|word| is_it(&word.text));
    let after = |sign: &str| position(&|text| text == sign).map(|at| at + 1);
    match (program, arguments.first()?.text.as_str()) {
        ("hushgate", "hook") => after("shell"),
        ("hushgate", "run") => after("--").or_else(|| {
            let is_value =
                |at: usize| is_among("--only --env-file --pass", &arguments[at - 1].text);
            (1..arguments.len()).find(|&at| !arguments[at].text.starts_with('-') && !is_value(at))
        }),
        ("hushgate", _) => after("--"),
        ("find", _) => position(&|text| text.starts_with("-exec")).map(|at| at + 1),
        _ if is_among(RUNNERS, program) => {
            position(&|text| is_among(RUN_BY_THEM, text) || is_among(SHELLS, text))
                .or_else(|| after("--"))
        }
        _ => None,
    }
}

/// The command of `find -exec`, with the name that is looked for in place of `{}`.
fn found_files(own: &[Word], inner: &[Word]) -> Vec<Word> {
    let name = own
        .windows(2)
        .find(|pair| pair[0].text.ends_with("name"))
        .map_or("{}", |pair| &pair[1].text);
    let words = inner.iter().take_while(|word| !is_among("; +", &word.text));
    words
        .map(|word| word.with_text(&word.text.replace("{}", name)))
        .collect()
}

/// Skips a launcher's options and durations, and parts its assignments from its command.
fn launched<'w>(mut words: &'w [Word], valued: &str) -> (Vec<(String, Word)>, &'w [Word]) {
    let mut assignments = Vec::new();
    while let [word, rest @ ..] = words {
        words = match (word.text.as_bytes(), word.text.split_once('=')) {
            ([b'-', option], _) if valued.as_bytes().contains(option) => {
                rest.get(1..).unwrap_or_default()
            }
            ([b'-' | b'0'..=b'9', ..], _) => rest,
            (_, Some((name, value))) if !name.contains(' ') => {
                assignments.push((name.to_owned(), word.with_text(value)));
                rest
            }
            // `env $(cat .env) …`
            _ if word.text.starts_with("${") && !rest.is_empty() && valued == "uC" => rest,
            _ => break,
        };
    }
    (assignments, words)
}
