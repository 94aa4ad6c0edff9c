//! Tells from a shell command whether its output has secrets that were fetched from somewhere.
//!
//! ```text
//! op read op://shop/db/password                    prints one
//! T=$(op read op://shop/db/password); echo "$T"    prints one
//! op read op://shop/db/password | docker login …   prints none
//! ```
//!
//! `tools` knows the commands that fetch, `remote` those that do so in a container, and `terraform`
//! which outputs are sensitive. `flow` follows what they print through the script, by the rules of
//! `filters`. `memory` carries the names of files and variables over to later commands. `results`
//! serves the hooks. The masking itself is in [`hushgate_redact::fetched`].
//!
//! Security property: nothing is run, and no value is stored.

mod filters;
mod flow;
mod memory;
mod phrases;
mod remote;
mod results;
mod terraform;
#[cfg(test)]
mod tests;
mod tools;

use std::sync::Arc;

use hushgate_inventory::Context;
use hushgate_platform::debug;
use hushgate_redact::fetched::{Fetch, Layout};

use self::flow::Flow;
use self::memory::Memory;
pub(crate) use self::results::of_result;
use crate::shell::Trace;

/// Fetched secrets on their way through a script.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Carried {
    layout: Layout,
    /// The name that a bare value was asked for by, if that may show it to be a setting.
    subject: String,
    /// Whether a filter has picked settings by a word such as `password`.
    is_picked: bool,
    /// Whether other text may be among them.
    is_mixed: bool,
}

impl Carried {
    fn new(layout: Layout) -> Self {
        Self {
            layout,
            subject: String::new(),
            is_picked: false,
            is_mixed: false,
        }
    }

    /// Returns what hides the secrets of both, when they are printed together.
    fn join(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        let (first, second) = match (first, second) {
            (Some(first), Some(second)) if first != second => (first, second),
            (first, second) => return first.or(second),
        };
        let looser = first.layout.min(second.layout);
        let stricter = first.layout.max(second.layout);
        // A record's facts would stay visible in Terraform's values.
        let layout = match (looser, stricter) {
            (Layout::Terraform, Layout::Record) => Layout::Pairs,
            _ => stricter,
        };
        Some(Self {
            layout,
            subject: String::new(),
            is_picked: first.is_picked || second.is_picked,
            is_mixed: first.is_mixed || second.is_mixed || looser <= Layout::Handed,
        })
    }
}

/// Returns how to mask the output of the shell's `command`, if that may print fetched secrets.
///
/// It also remembers the files and variables that the command fetches secrets into.
pub fn of_command(context: &Context, command: &str) -> Option<Arc<Fetch>> {
    let memory = Memory::recall(context, command);
    // Most commands are not worth parsing.
    if memory.is_empty() && !tools::may_be_in(command) {
        return None;
    }

    let trace = Trace::of(command);
    let flow = Flow::follow(context, &trace, &memory);
    for (place, layout) in flow.places_filled() {
        memory::remember(context, &place, layout);
    }

    let printed = flow.printed(command)?;
    debug!(
        "took a command for one that prints fetched secrets",
        layout = memory::name_of(printed.layout)
    );
    Some(Arc::new(Fetch {
        layout: printed.layout,
        subject: printed.subject,
        is_mixed: printed.is_mixed,
        phrases: phrases::of_script(&trace, &flow),
        command: command.to_owned(),
    }))
}

/// Returns how to mask the output of a program that is started with no shell.
pub fn of_words(context: &Context, words: &[impl AsRef<str>]) -> Option<Arc<Fetch>> {
    let words: Vec<String> = words.iter().map(|word| word.as_ref().to_owned()).collect();
    of_command(context, &crate::hook::wrapper::line(&words))
}
