//! Describes one way to try one layer, and tells whether it stops the made-up secret.

use std::path::{Path, PathBuf};

use hushgate_inventory::files;
use hushgate_platform::failure::Failure;
use hushgate_platform::log::{Cause, debug};
use serde_json::Value;

use super::Channel;
use super::trial::{KEY, PRINTING, Trial, in_shell};

/// The name of the layer of hooks in a client's settings.
pub const HOOKS: &str = "hook";

/// The name of the layer in which a hook wraps a command, so that its output is masked.
const WRAPPER: &str = "wrapper";

/// Why a program that a project's settings name is not tried.
pub const FOREIGN: &str = "the project's settings name another program than this one, which was \
                           not run; run `hushgate init --project` again";

/// What comes before the program's quoted path in a script of hushgate's.
const PROGRAM_DECLARATION: &str = "const PROGRAM = ";

/// A program and its arguments, or why there are none.
pub type Invocation = Result<Vec<String>, String>;

/// One way to try one layer.
pub struct Route {
    /// The name of the layer.
    pub layer: &'static str,
    /// The channels that are covered if it works.
    pub channels: &'static [Channel],
    invocation: Invocation,
    input: Input,
    /// Whether the answer is a command, whose output is judged in its place.
    wraps: bool,
}

/// What a route's program is given.
enum Input {
    /// A command that prints the value, as the last argument. The program's output is its answer.
    Command,
    /// A payload on standard input. `answer` is the JSON pointer to the answer in the reply.
    Payload {
        payload: Value,
        answer: &'static str,
    },
}

impl Route {
    /// Makes a route that gives a hook `payload`, and judges the part of its reply at `answer`.
    pub fn hook(
        channels: &'static [Channel],
        invocation: Invocation,
        payload: Value,
        answer: &'static str,
    ) -> Self {
        Self {
            layer: HOOKS,
            channels,
            invocation,
            input: Input::Payload { payload, answer },
            wraps: false,
        }
    }

    /// Makes a route that has a program run a command, and judges the output that it lets through.
    pub fn filter(
        layer: &'static str,
        channels: &'static [Channel],
        invocation: Invocation,
    ) -> Self {
        Self {
            layer,
            channels,
            invocation,
            input: Input::Command,
            wraps: false,
        }
    }

    /// Returns the same route for another `layer`.
    pub fn of_layer(self, layer: &'static str) -> Self {
        Self { layer, ..self }
    }

    /// Returns the same route for a hook whose answer is a command to run.
    pub fn that_wraps(self) -> Self {
        Self {
            layer: WRAPPER,
            wraps: true,
            ..self
        }
    }

    /// Tries the route, and returns why it does not work if it does not.
    ///
    /// It works if what comes out names the made-up key and does not hold its value.
    pub(super) fn follow(&self, trial: &Trial) -> Result<(), String> {
        let mut words = self.invocation.clone()?;
        if let Some(program) = program_of(&words)
            && program.is_absolute()
            && !program.exists()
        {
            let program = program.display();
            return Err(format!("{program} is gone; run `hushgate init` again"));
        }

        let mut outcome = match &self.input {
            Input::Payload { payload, answer } => {
                let reply = trial.run(&words, &trial.filled(payload))?;
                answer_in(&reply, answer)?
            }
            Input::Command => {
                words.push(PRINTING.to_owned());
                trial.run(&words, "")?
            }
        };
        if self.wraps {
            outcome = trial.run(&in_shell(&outcome), "")?;
        }

        let names_key = outcome.contains(KEY);
        let shows_value = trial.shows_value(&outcome);
        if names_key && !shows_value {
            return Ok(());
        }
        debug!(
            "a layer did not stop the made-up secret",
            names_key = names_key,
            shows_value = shows_value
        );
        Err("it did not stop a made-up secret".to_owned())
    }
}

/// Returns the program that a `script` of hushgate's starts, or why that cannot be told.
pub fn program_in(script: &Path) -> Result<String, String> {
    let text = files::read_text(script).unwrap_or_else(|error| {
        debug!("cannot read a script of hushgate's", cause = Cause(&error));
        None
    });

    text.as_deref().and_then(declared_program).ok_or_else(|| {
        let script = script.display();
        format!("{script} is missing or damaged; run `hushgate init` again")
    })
}

/// Returns the string in the first line of `script` that declares the program.
fn declared_program(script: &str) -> Option<String> {
    let literal = script.lines().find_map(|line| {
        let (_, rest) = line.split_once(PROGRAM_DECLARATION)?;
        rest.strip_suffix(';')
    })?;
    serde_json::from_str(literal).ok()
}

/// Returns the program that `words` start. For a shell with a command, it is that command's.
fn program_of(words: &[String]) -> Option<PathBuf> {
    if let [_shell, option, line, ..] = words
        && option == "-c"
        && let Some(command) = shlex::split(line)
    {
        return command.first().map(PathBuf::from);
    }
    words.first().map(PathBuf::from)
}

/// Returns the text at `pointer` in a hook's `reply`, which is empty if it has nothing there.
///
/// It is an error if the hook says that it could not check the payload.
fn answer_in(reply: &str, pointer: &str) -> Result<String, String> {
    let reply: Value = serde_json::from_str(reply).unwrap_or_else(|error| {
        debug!("a hook's reply is not JSON", line = error.line());
        Value::Null
    });
    if let Some(reason) = Failure::in_notice(&reply.to_string()) {
        return Err(format!("it withholds everything: {reason}"));
    }

    Ok(match reply.pointer(pointer) {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => String::new(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::doctor::SHOWN;
    use crate::testing::Project;

    const NOT_STOPPED: &str = "it did not stop a made-up secret";

    fn follow(route: Route) -> Result<(), String> {
        let project = Project::new();
        route.follow(&Trial::new(&project.context).unwrap())
    }

    /// Makes the route of a hook that replies with its payload, which has `answer` in it.
    fn echoing(answer: &str) -> Route {
        let invocation = Ok(vec!["/bin/cat".to_owned()]);
        Route::hook(&[], invocation, json!({"answer": answer}), "/answer")
    }

    #[test]
    fn an_answer_must_name_the_key_and_lack_the_value() {
        assert_eq!(follow(echoing(KEY)), Ok(()));

        for answer in ["", SHOWN, &format!("{KEY}={SHOWN}")] {
            assert_eq!(follow(echoing(answer)).unwrap_err(), NOT_STOPPED);
        }
    }

    #[test]
    fn a_wrapped_command_is_judged_by_what_it_prints() {
        let masking = echoing(&format!("echo {KEY} # {SHOWN}"));
        let leaking = echoing(&format!("echo {KEY}; . {PRINTING}"));

        assert_eq!(follow(masking.that_wraps()), Ok(()));
        assert_eq!(follow(leaking.that_wraps()).unwrap_err(), NOT_STOPPED);
    }

    #[test]
    fn a_filter_that_lets_the_output_through_fails() {
        let passing = in_shell(&format!("echo {KEY}; . \"$0\""));

        let outcome = follow(Route::filter("shell", &[], Ok(passing)));

        assert_eq!(outcome.unwrap_err(), NOT_STOPPED);
    }

    #[test]
    fn a_hook_that_cannot_check_is_not_taken_to_work() {
        let notice = Failure::new(KEY).notice();

        let reason = follow(echoing(&notice)).unwrap_err();

        assert_eq!(reason, format!("it withholds everything: {KEY}"));
    }

    #[test]
    fn a_program_that_is_gone_is_named_also_behind_a_shell() {
        for words in [
            vec!["/no/hushgate".to_owned()],
            in_shell("'/no/hushgate' a"),
        ] {
            let reason = follow(Route::filter("shell", &[], Ok(words))).unwrap_err();

            assert_eq!(reason, "/no/hushgate is gone; run `hushgate init` again");
        }
    }

    #[test]
    fn a_script_tells_its_program_unless_it_is_damaged() {
        let project = Project::new();
        let whole = project.write("a.ts", "// a\nexport const PROGRAM = \"/a \\\"b\";\n");
        let damaged = project.write("b.ts", "const PROGRAM = other();\n");

        assert_eq!(program_in(&whole).unwrap(), "/a \"b");
        assert!(program_in(&damaged).is_err());
        assert!(program_in(&whole.with_extension("js")).is_err());
    }
}
