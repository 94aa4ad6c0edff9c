//! Joins what a shield has to tell the model to the hooks of the agent's client.
//!
//! All of this runs inside the sandbox.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::ExitCode;

use anyhow::Context as _;
use hushgate_agents::briefing::{COMMAND, Moment};
use hushgate_core::quote::printable;
use hushgate_inventory::Context;
use hushgate_shield::briefing;
use serde_json::Value;

use crate::console::tell;

/// The size of the largest payload in which a missing path is looked for.
const LARGEST_PAYLOAD: u64 = 1 << 20;

/// Adds the hooks to the sandbox's copy of the agent's settings, or says why it cannot.
pub fn add_hooks(context: &Context) {
    if let Err(error) = try_to_add_hooks(context) {
        let reason = printable(&error.to_string());
        tell(format_args!(
            "hushgate: the model will not be told of the shield: {reason}"
        ));
    }
}

fn try_to_add_hooks(context: &Context) -> anyhow::Result<()> {
    if let Some(name) = briefing::agent()
        && let Some(agent) = hushgate_agents::agent(&name)
        && let Some(client) = agent.briefing()
    {
        let folder = agent.folder(context).context("HOME is not set")?;
        client.add_hooks(&name, &folder, &std::env::current_exe()?)?;
    }
    Ok(())
}

/// Answers a command line of the form `hushgate shield-hook AGENT EVENT`, and no other.
pub fn answer_hook(arguments: &[OsString]) -> Option<ExitCode> {
    let [_, command, agent, event] = arguments else {
        return None;
    };
    if command != COMMAND {
        return None;
    }

    let client = hushgate_agents::agent(agent.to_str()?)?.briefing()?;
    let payload = read_payload();
    let reply = client.answer(event.to_str()?, |moment| match moment {
        Moment::Start => briefing::opening(),
        Moment::Result => briefing::news(&Context::of_process(), &payload),
    });
    if let Some(reply) = reply {
        // A client that has left needs no reply.
        let _ = writeln!(io::stdout(), "{reply}");
    }
    Some(ExitCode::SUCCESS)
}

/// Reads all of standard input. What is too large or no JSON counts as null.
fn read_payload() -> Value {
    let mut input = io::stdin().lock();
    let mut bytes = Vec::new();
    let _ = input.by_ref().take(LARGEST_PAYLOAD).read_to_end(&mut bytes);
    let _ = io::copy(&mut input, &mut io::sink());
    serde_json::from_slice(&bytes).unwrap_or_default()
}
