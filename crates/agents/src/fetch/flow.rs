//! Follows fetched secrets from the commands that print them to the script's output, files and
//! variables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hushgate_core::name::{self, Hint};
use hushgate_core::text;
use hushgate_inventory::Context;
use hushgate_redact::fetched::Layout;

use super::memory::{Memory, Place};
use super::tools::{self, Call};
use super::{Carried, filters, terraform};
use crate::shell::{Command, DataLocation, DataOrigin, DataOrigins, Step, Trace, locate};

/// Programs that print nothing when all is well.
const SILENT: &str = "cd pushd popd export local declare set unset true false : sleep mkdir exec \
    source . test [ wait exit rm cp mv ln install touch chmod read mapfile trap umask";

/// Programs whose arguments are text or the names of things, and never a command to run.
const TAKE_NO_COMMAND: &str = "echo printf cat grep rg egrep git man which type ls brew apt \
    apt-get sed awk jq find gh";

/// The builtins that put what they read into the environment.
const IMPORTERS: &str = "source . export";

/// The variables that no secret manager sets.
const SHELL_VARIABLES: &str = "HOME PWD PATH USER SHELL ? $ !";

/// The files through which a command writes past a pipe or a substitution.
const TERMINALS: [&str; 3] = ["/dev/stderr", "/dev/stdout", "/dev/tty"];

/// How many of a command's first words may be the program that it runs.
const LATEST_PROGRAM: usize = 32;

/// Where the fetched secrets of one script go.
pub struct Flow<'f> {
    context: &'f Context,
    trace: &'f Trace,
    memory: &'f Memory,
    /// What each command prints of them.
    outputs: Vec<Option<Carried>>,
    /// The files that a tool was told to write them to.
    files: BTreeMap<PathBuf, Carried>,
    /// Whether any variable that the script has not set may hold one.
    is_in_environment: bool,
    has_fetched: bool,
}

impl<'f> Flow<'f> {
    /// Goes through the commands of `trace` in order.
    pub fn follow(context: &'f Context, trace: &'f Trace, memory: &'f Memory) -> Self {
        let mut flow = Self {
            context,
            trace,
            memory,
            outputs: Vec::new(),
            files: BTreeMap::new(),
            is_in_environment: false,
            has_fetched: false,
        };
        for (command, step) in trace.steps() {
            let output = flow.output_of(command, step);
            flow.outputs.push(output);
        }
        flow
    }

    /// Returns what the script prints of them. `text` is the script.
    pub fn printed(&self, text: &str) -> Option<Carried> {
        let script = self.trace.script();
        let mut origins = self.trace.printed.origins.clone();
        for terminal in TERMINALS {
            origins.extend(script.content_of(Path::new(""), terminal));
        }
        let mut printed = self.carried_by(&origins);

        // A shell that traces prints every value that it assigns or passes.
        let is_tracing = text.split([';', '&', '\n']).any(turns_tracing_on);
        if self.has_fetched && is_tracing {
            printed = Carried::join(printed, Some(mixed(Layout::Bare)));
        }
        if script.is_unclear && !self.has_fetched && mentions_fetching(text) {
            printed = Carried::join(printed, Some(mixed(Layout::Bare)));
        }

        let mut printed = printed?;
        let commands = &script.commands;
        printed.is_mixed |= origins
            .iter()
            .filter_map(Trace::step_of)
            .any(|step| self.outputs[step].is_none() && !is_silent(&commands[step]));
        Some(printed)
    }

    /// Lists the files and variables that hold them when the script has ended.
    pub fn places_filled(&self) -> Vec<(Place, Layout)> {
        let script = self.trace.script();
        let mut files = self.files.clone();
        for write in &script.writes {
            if let Some(carried) = self.carried_by(&write.content) {
                files.insert(locate(&write.directory, &write.target.text), carried);
            }
        }
        for (command, step) in self.trace.steps() {
            if command.is_any(&["tee", "cp", "mv"])
                && let Some(target) = command.operands().last()
                && let Some(carried) = self.carried_by(&step.made_of)
            {
                files.insert(locate(&command.directory, target), carried);
            }
        }

        let mut places = Vec::new();
        for (path, carried) in files {
            places.extend(Place::file(self.context, &path).map(|place| (place, carried.layout)));
        }
        for (name, value) in self.trace.variables() {
            if let Some(carried) = self.carried_by(&value.origins) {
                places.push((Place::Variable(name.clone()), carried.layout));
            }
        }
        places.retain(|(_, layout)| *layout > Layout::Handed);
        places
    }

    /// Returns what data with these `origins` has of them.
    pub fn carried_by(&self, origins: &DataOrigins) -> Option<Carried> {
        let mut carried = None;
        for origin in origins {
            carried = Carried::join(carried, self.carried_by_one(origin));
        }
        carried
    }

    fn carried_by_one(&self, origin: &DataOrigin) -> Option<Carried> {
        if let Some(step) = Trace::step_of(origin) {
            return self.outputs.get(step)?.clone();
        }
        match &origin.location {
            DataLocation::Variable(name) => {
                let may_be_injected =
                    self.is_in_environment && !text::is_among(SHELL_VARIABLES, name);
                let injected = may_be_injected.then(|| Carried {
                    subject: name.clone(),
                    ..Carried::new(Layout::Bare)
                });
                self.memory.of_variable(name).map(Carried::new).or(injected)
            }
            DataLocation::Environment => {
                self.is_in_environment.then(|| Carried::new(Layout::Pairs))
            }
            DataLocation::File(path) => match self.files.get(path) {
                Some(carried) => Some(carried.clone()),
                None => self.memory.of_file(self.context, path).map(Carried::new),
            },
            _ => None,
        }
    }

    fn output_of(&mut self, command: &Command, step: &Step) -> Option<Carried> {
        if let Some(fetched) = self.fetched_by(command, step) {
            self.has_fetched = true;
            return Some(fetched);
        }

        if command.is_any(&["terraform", "tofu", "terragrunt"])
            && command.has_argument("console")
            && command.input.text.contains("nonsensitive")
        {
            return Some(Carried::new(Layout::Bare));
        }

        let program = command.program.as_str();
        let given = self.carried_by(&command.origins());
        // `eval "$(…)"` runs a program whose name only running would tell.
        let imports = text::is_among(IMPORTERS, program) && !command.arguments.is_empty();
        let names_file = || {
            command.operands().any(|file| {
                let content = self.trace.script().content_of(&command.directory, file);
                self.carried_by(&content).is_some()
            })
        };
        self.is_in_environment |= (program.contains('$') && self.has_fetched)
            || (imports && (given.is_some() || names_file()));
        if is_silent(command) || !step.inner.is_empty() {
            return None;
        }

        let Some(input) = self.carried_by(&step.made_of) else {
            let inherits = self.is_in_environment
                || command
                    .variables
                    .values()
                    .any(|value| self.carried_by(&value.origins).is_some());
            return (inherits && filters::runs_inline_script(command))
                .then(|| Carried::new(Layout::Handed));
        };
        if command.is_any(&["env", "printenv", "set", "declare", "typeset", "export"]) {
            let mut variables = input;
            if command.operands().next().is_none() {
                variables.layout = Layout::Pairs;
            }
            return Some(variables);
        }
        filters::pass_through(command, input)
    }

    /// Returns what `command` prints, if it or a program among its arguments fetches secrets.
    fn fetched_by(&mut self, command: &Command, step: &Step) -> Option<Carried> {
        let mut words = vec![command.program.as_str()];
        let inner = step.inner.iter().map(|word| word.text.as_str());
        for word in command.texts().chain(inner) {
            // These take a whole command as one argument.
            if command.is_any(&["ssh", "su", "heroku", "nix-shell"])
                || command.has_argument("exec-env")
            {
                words.extend(word.split_whitespace());
            } else {
                words.push(word);
            }
        }

        let latest = if text::is_among(TAKE_NO_COMMAND, words[0]) {
            1
        } else {
            LATEST_PROGRAM
        };
        let mut is_injected = false;
        for (number, word) in words.iter().enumerate().take(latest) {
            let call = Call {
                program: tools::program_in(word),
                arguments: &words[number + 1..],
            };
            if call.injects() {
                self.is_in_environment = true;
                is_injected = step.inner.is_empty();
            } else if number == 0 && call.shows_by_name() {
                return Some(Carried::new(Layout::Bare));
            } else if let Some(layout) = call.layout() {
                return self.printed_by(&call, layout, &command.directory);
            }
        }

        let prints_variables = words
            .iter()
            .any(|word| matches!(*word, "env" | "printenv" | "echo"));
        (is_injected && prints_variables).then(|| Carried::new(Layout::Bare))
    }

    /// Returns what a `call` prints whose usual layout is `layout`.
    fn printed_by(&mut self, call: &Call, layout: Layout, directory: &Path) -> Option<Carried> {
        if layout == Layout::Terraform && call.has_any("output") {
            return terraform::output(self.context, directory, call);
        }
        let mut carried = Carried::new(layout);
        if let Some(file) = call.file_written() {
            self.files.insert(locate(directory, file), carried.clone());
            // It prints the file's path.
            carried.is_mixed = true;
        }
        carried.is_mixed |= layout != Layout::Bare && call.reports();

        if layout == Layout::Bare
            && let Some(asked) = call.name_asked_for()
            && !asked.contains('$')
            && name::hint(asked.as_bytes()) == Hint::Setting
        {
            asked.clone_into(&mut carried.subject);
        }
        Some(carried)
    }
}

/// Returns whether `command` prints nothing when all is well.
fn is_silent(command: &Command) -> bool {
    let lists_variables = match command.program.as_str() {
        "set" => command.arguments.is_empty(),
        "export" | "declare" => {
            command.has_short_option("p") || command.operands().next().is_none()
        }
        _ => false,
    };
    text::is_among(SILENT, &command.program) && !lists_variables
}

fn mixed(layout: Layout) -> Carried {
    Carried {
        is_mixed: true,
        ..Carried::new(layout)
    }
}

/// Returns whether `statement` is like `set -x` or `bash -ex`.
fn turns_tracing_on(statement: &str) -> bool {
    let words: Vec<&str> = statement.split([' ', '\'', '"']).collect();
    words.windows(2).any(|pair| {
        let is_option =
            pair[1].starts_with('-') && !pair[1].starts_with("--") && pair[1].contains('x');
        pair[1] == "xtrace" || (text::is_among("set sh bash zsh", pair[0]) && is_option)
    })
}

/// Returns whether the words of a script that cannot be parsed are those of a command that fetches.
fn mentions_fetching(script: &str) -> bool {
    script
        .split([';', '|', '&', '(', ')', '`', '\n'])
        .any(|statement| {
            let words: Vec<&str> = statement
                .split([' ', '\t', '\'', '"'])
                .filter(|word| !word.is_empty())
                .collect();
            (0..words.len().min(LATEST_PROGRAM)).any(|number| {
                let call = Call {
                    program: tools::program_in(words[number]),
                    arguments: &words[number + 1..],
                };
                call.layout()
                    .is_some_and(|layout| layout > Layout::Terraform)
            })
        })
}
