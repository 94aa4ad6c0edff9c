//! Stops a tool call that would send a secret to a host that is not its own, or loosen hushgate.
//!
//! A shell command is checked in these steps:
//!
//! 1. [`crate::shell`] reads it into programs, and the variables and files that each is given.
//! 2. [`tamper`] looks for a change to hushgate's own set-up.
//! 3. [`senders`] picks out the programs that use the network, with their addresses.
//! 4. [`carried`] tells which secrets are in their data, and [`recipient`] which hosts are meant.
//! 5. [`judge`] asks the rules of each secret about each host.
//!
//! Security property: the guard only ever objects, so the client's own rules still decide on
//! whatever it lets pass. It is best effort: it reads a command, not the programs that the command
//! starts.

mod carried;
mod code;
mod judge;
mod objection;
mod probe;
mod recipient;
mod senders;
pub(crate) mod tamper;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod unclear;

use std::collections::BTreeSet;

use hushgate_core::name::placeholders;
use hushgate_inventory::rules::{self, Rulebook};
use hushgate_inventory::{Context, Error, is_source};
use hushgate_platform::log::{Cause, Name, debug};
use serde_json::Value;

pub(crate) use self::objection::Objection;
use self::recipient::Recipient;
use self::senders::Sending;
use crate::hook::notice;
use crate::shell::{DataOrigin, DataOrigins, Script};
use crate::{json, tool};

/// Checks the shell command `text`.
///
/// Most commands send nothing, and for those no source is read.
pub(crate) fn command(context: &Context, text: &str) -> Result<Option<Objection>, Error> {
    let script = Script::parse(text);
    let tampering = tamper::in_script(context, &script, text);

    let mut sendings = senders::all(&script);
    if script.is_unclear {
        debug!("could not read all of a command");
        if let Some(guess) = unclear::sending(&script, text) {
            sendings.push(guess);
        }
    }

    let is_refused = tampering.as_ref().is_some_and(Objection::is_refusal);
    if sendings.is_empty() || is_refused {
        if tampering.is_none() {
            debug!("passed a command that runs no program known to send data");
        }
        remember_named_sources(context, text);
        return Ok(tampering);
    }

    let mut inventory = tool::project_inventory(context.clone())?;
    inventory.add_named_in_command(text)?;
    let leak = judge::sendings(inventory, &sendings, text)?;
    Ok(Objection::gravest([leak, tampering].into_iter().flatten()))
}

/// Remembers the values of the sources that a command names, before it can rename a key there.
fn remember_named_sources(context: &Context, text: &str) {
    if !unclear::rough_words(text).any(|word| is_source(word.as_ref())) {
        return;
    }

    let loaded = tool::project_inventory(context.clone()).and_then(|mut inventory| {
        inventory.add_named_in_command(text)?;
        Ok(inventory)
    });
    match loaded {
        Ok(inventory) => rules::remember(&inventory),
        // A source that is broken must not keep the agent from mending it.
        Err(error) => debug!(
            "could not read the sources that a command names",
            cause = Cause(&error)
        ),
    }
}

/// Checks the `input` of the web or MCP tool `name` for values that are written out in it.
///
/// Only a web tool says for certain where its input goes, which is to `url`.
pub(crate) fn outgoing(
    context: &Context,
    name: &str,
    input: &Value,
    url: Option<&str>,
) -> Result<Option<Objection>, Error> {
    let inventory = tool::project_inventory(context.clone())?;
    let text = json::texts(input).join("\n");
    let keys = carried::written_out(&inventory, &inventory.masker(), text.as_bytes());
    if keys.is_empty() {
        debug!(
            "passed a tool's input that holds no secret",
            tool = Name(name)
        );
        return Ok(None);
    }

    let rulebook = Rulebook::open(&inventory)?;
    let recipient = url.map_or(Recipient::Unknown, Recipient::of_url);
    let mut stray = BTreeSet::new();
    for key in keys {
        if !judge::may_send(name, &rulebook.of_key(key), &recipient) {
            stray.insert(key.name.clone());
        }
    }
    if stray.is_empty() {
        return Ok(None);
    }

    let reason = format!(
        "The input of {name} holds the value of {}. Leave it out. To use a secret, name it in a \
         command, or in hushgate's api_call tool.",
        notice::list(&stray)
    );
    Ok(Some(Objection::refusal(reason).about(stray)))
}

/// Checks the `input` of hushgate's own tool `api_call`, which fills in keys by name.
pub(crate) fn api_call(context: &Context, input: &Value) -> Result<Option<Objection>, Error> {
    let texts = json::texts(input);

    let mut origins = DataOrigins::new();
    for text in &texts {
        origins.extend(placeholders(text).map(DataOrigin::variable));
    }
    for field in ["auth_env_key", "basic_auth"] {
        origins.extend(
            json::strings(&input[field])
                .into_iter()
                .map(DataOrigin::variable),
        );
    }

    let url = input["url"].as_str().unwrap_or_default();
    let sending = Sending {
        program: "api_call".to_owned(),
        addresses: vec![url.to_owned()],
        origins,
        text: texts.join("\n"),
        ..Sending::default()
    };
    judge::sendings(tool::project_inventory(context.clone())?, &[sending], "")
}
