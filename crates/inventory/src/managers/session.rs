//! Makes each request once, and several at a time.
//!
//! A tool's first request runs alone, so that a locked vault asks its owner only once.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use hushgate_core::Secret;
use hushgate_core::quote::printable;

use super::Request;
use super::answer::{self, Problem};
use super::launcher::Launcher;
use super::memory::Record;
use super::process::{self, Patience};

/// How long one run of a tool may take. That leaves a person time to unlock a vault.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(60);

/// After this time, a person at a terminal is told what hushgate waits for.
const QUIET_WAIT: Duration = Duration::from_secs(3);

/// How many runs of one tool there are at a time.
const MOST_AT_ONCE: usize = 8;

/// A tool's output, or why there is none.
pub type Outcome = Result<Arc<Secret>, Problem>;

/// What the managers have answered to one process. A failure is not kept, so it is tried again.
#[derive(Default)]
pub struct Session {
    /// The outputs, by the identity of their request.
    outputs: Mutex<HashMap<String, Arc<Secret>>>,
    /// The values that were taken from them, which stay masked for as long as the process lives.
    values: Mutex<Vec<Record>>,
}

impl Session {
    /// Returns the outcome of each of the `requests`, by its identity.
    pub(crate) fn fetch(
        &self,
        requests: &[&Request],
        launcher: &Launcher,
        is_cancelled: Option<&AtomicBool>,
    ) -> HashMap<String, Outcome> {
        // It is held throughout, so that two calls at once do not both ask.
        let mut outputs = self.outputs.lock().unwrap_or_else(PoisonError::into_inner);

        let mut outcomes = HashMap::new();
        let mut by_tool: BTreeMap<&str, BTreeMap<String, &Request>> = BTreeMap::new();
        for &request in requests {
            let identity = request.identity();
            if let Some(output) = outputs.get(&identity) {
                outcomes.insert(identity, Ok(output.clone()));
            } else {
                let waiting = by_tool.entry(request.tool()).or_default();
                waiting.insert(identity, request);
            }
        }

        let asker = Asker {
            launcher,
            patience: Patience {
                limit: TIME_LIMIT,
                is_cancelled,
            },
        };
        for (request, outcome) in asker.ask_tools(by_tool) {
            if let Ok(output) = &outcome {
                outputs.insert(request.identity(), output.clone());
            }
            outcomes.insert(request.identity(), outcome);
        }
        outcomes
    }

    /// Returns the values that this process has been given.
    pub(crate) fn values(&self) -> MutexGuard<'_, Vec<Record>> {
        self.values.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A request with its outcome.
type Answered<'r> = (&'r Request, Outcome);

/// Runs tools.
#[derive(Clone, Copy)]
struct Asker<'a> {
    launcher: &'a Launcher,
    patience: Patience<'a>,
}

impl Asker<'_> {
    /// Asks all tools at the same time.
    fn ask_tools<'r>(
        self,
        by_tool: BTreeMap<&str, BTreeMap<String, &'r Request>>,
    ) -> Vec<Answered<'r>> {
        let mut waiting: Vec<&str> = by_tool.keys().copied().collect();
        let mut answered = Vec::new();
        let (sender, receiver) = mpsc::channel();

        thread::scope(|scope| {
            for (tool, requests) in by_tool {
                let sender = sender.clone();
                let requests = Vec::from_iter(requests.into_values());
                scope.spawn(move || sender.send((tool, self.ask_tool(&requests))).is_ok());
            }
            drop(sender);

            let mut has_told = false;
            loop {
                match receiver.recv_timeout(QUIET_WAIT) {
                    Ok((tool, outcomes)) => {
                        waiting.retain(|&other| other != tool);
                        answered.extend(outcomes);
                    }
                    Err(RecvTimeoutError::Timeout) if has_told => {}
                    Err(RecvTimeoutError::Timeout) => {
                        tell_of_wait(&waiting);
                        has_told = true;
                    }
                    Err(RecvTimeoutError::Disconnected) => break,
                }
            }
        });
        answered
    }

    /// Makes the `requests` of one tool. After a problem with the tool itself, it is asked no more.
    fn ask_tool<'r>(self, mut requests: &[&'r Request]) -> Vec<Answered<'r>> {
        let mut answered: Vec<Answered> = Vec::new();
        let mut at_once = 1;
        while !requests.is_empty() {
            let (batch, rest) = requests.split_at(at_once.min(requests.len()));
            let outcomes = self.ask_together(batch);
            let general = outcomes.iter().find_map(general_problem);
            answered.extend(outcomes);

            if let Some(problem) = general {
                for &request in rest {
                    answered.push((request, Err(problem.clone())));
                }
                break;
            }
            requests = rest;
            at_once = MOST_AT_ONCE;
        }
        answered
    }

    fn ask_together<'r>(self, requests: &[&'r Request]) -> Vec<Answered<'r>> {
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for &request in requests {
                threads.push(scope.spawn(move || (request, self.ask(request))));
            }
            // A request whose thread panicked has no outcome, which its key takes for a failure.
            threads
                .into_iter()
                .flat_map(|thread| thread.join())
                .collect()
        })
    }

    fn ask(self, request: &Request) -> Outcome {
        let command = self.launcher.command(request).map_err(Problem::general)?;
        let input = request.input();
        let input = input.as_ref().map(Secret::expose);

        let finished = process::run(command, input, self.patience).map_err(answer::stopped)?;
        if !finished.status.success() {
            return Err(answer::refused(&finished));
        }
        Ok(Arc::new(Secret::new(finished.output.as_slice())))
    }
}

fn general_problem((_, outcome): &Answered) -> Option<Problem> {
    let problem = outcome.as_ref().err()?;
    problem.is_general.then(|| problem.clone())
}

/// Says which `tools` are slow. Their questions may be in a window that the person does not see.
fn tell_of_wait(tools: &[&str]) {
    if io::stderr().is_terminal() {
        let tools = printable(&tools.join(", "));
        let _ = writeln!(io::stderr(), "hushgate: waiting for {tools}…");
    }
}
