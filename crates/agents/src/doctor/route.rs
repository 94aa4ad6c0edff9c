//! One way to try one layer.

use std::path::Path;

use hushgate_inventory::files;
use serde_json::Value;

use super::Channel;
use super::trial::{KEY, PRINTING, Trial};

pub const HOOKS: &str = "hook";
pub const FOREIGN: &str = "the project's settings name another program than this one, which was not run; run `hushgate init --project` again";

/// A program and its arguments, or why there are none.
pub type Invocation = Result<Vec<String>, String>;

pub struct Route {
    pub layer: &'static str,
    pub channels: &'static [Channel],
    invocation: Invocation,
    /// A payload, and where in the reply the answer is. Without one, the program is given a command to run.
    exchange: Option<(Value, &'static str)>,
    /// The answer is a command to run.
    wraps: bool,
}

impl Route {
    pub fn hook(
        channels: &'static [Channel],
        invocation: Invocation,
        payload: Value,
        pointer: &'static str,
    ) -> Self {
        Self {
            exchange: Some((payload, pointer)),
            ..Self::filter(HOOKS, channels, invocation)
        }
    }

    pub fn filter(
        layer: &'static str,
        channels: &'static [Channel],
        invocation: Invocation,
    ) -> Self {
        Self {
            layer,
            channels,
            invocation,
            exchange: None,
            wraps: false,
        }
    }

    pub fn of_layer(self, layer: &'static str) -> Self {
        Self { layer, ..self }
    }

    pub fn that_wraps(self) -> Self {
        Self {
            layer: "wrapper",
            wraps: true,
            ..self
        }
    }

    /// It works if what comes out names the made-up key and does not hold its value.
    pub(super) fn follow(&self, trial: &Trial) -> Result<(), String> {
        let mut words = self.invocation.clone()?;
        let in_shell = words
            .get(2)
            .filter(|_| words[1] == "-c")
            .and_then(|line| shlex::split(line));
        let program = in_shell.as_ref().unwrap_or(&words).first().map(Path::new);
        if let Some(program) = program.filter(|program| program.is_absolute() && !program.exists())
        {
            return Err(format!(
                "{} is gone; run `hushgate init` again",
                program.display()
            ));
        }
        let mut outcome = match &self.exchange {
            Some((payload, pointer)) => {
                let reply: Value =
                    serde_json::from_str(&trial.run(&words, &trial.filled(payload))?)
                        .unwrap_or_default();
                hushgate_platform::failure::Failure::in_notice(&reply.to_string())
                    .map_or(Ok(()), |reason| {
                        Err(format!("it withholds everything: {reason}"))
                    })?;
                reply
                    .pointer(pointer)
                    .map(|answer| {
                        answer
                            .as_str()
                            .map_or_else(|| answer.to_string(), str::to_owned)
                    })
                    .unwrap_or_default()
            }
            None => {
                words.push(PRINTING.to_owned());
                trial.run(&words, "")?
            }
        };
        if self.wraps {
            outcome = trial.run(&["/bin/sh".to_owned(), "-c".to_owned(), outcome], "")?;
        }
        if outcome.contains(KEY) && !trial.shows_value(&outcome) {
            Ok(())
        } else {
            Err("it did not stop a made-up secret".to_owned())
        }
    }
}

/// The program that a script of hushgate's starts.
pub fn program_in(script: &Path) -> Result<String, String> {
    let text = files::read_text(script).ok().flatten().unwrap_or_default();
    let literal = text
        .lines()
        .find_map(|line| line.split_once("const PROGRAM = ")?.1.strip_suffix(';'));
    let program = literal.and_then(|literal| serde_json::from_str(literal).ok());
    program.ok_or_else(|| {
        format!(
            "{} is missing or damaged; run `hushgate init` again",
            script.display()
        )
    })
}
