//! Stops a tool call that would send a secret to a host that is not its own, or loosen hushgate.
//!
//! It is best effort: it reads a command, not the programs that the command starts. It only ever objects, so the
//! client's own rules still decide on whatever it lets pass.

mod carried;
mod code;
mod destination;
pub mod own;
mod senders;

use std::collections::BTreeSet;

use hushgate_core::HostRule;
use hushgate_redact::{Builder, Masker};
use hushgate_sources::audit::{Event, Outcome};
use hushgate_sources::{Context, Error, Inventory, is_source};
use serde_json::Value;

use self::destination::Destination;
use self::senders::{NETWORK_PROGRAMS, Sending};
use crate::shell::{Origin, Origins, Place, Script, is_among, variable_names};
use crate::{json, notice, tool};

pub struct Objection {
    /// A person may let the call through. Where the client cannot ask one, the call is refused all the same.
    pub is_question: bool,
    /// For the model and the person alike.
    pub reason: String,
    keys: BTreeSet<String>,
    destination: Option<String>,
    /// The one that judged it, which knows the files that the command names.
    masker: Option<Masker>,
}

impl Objection {
    fn refusal(reason: String) -> Self {
        Self { is_question: false, reason, keys: BTreeSet::new(), destination: None, masker: None }
    }

    fn question(reason: String) -> Self {
        Self { is_question: true, ..Self::refusal(reason) }
    }

    /// Logs it, and returns its reason, masked: that quotes a host or a path, which may hold a value.
    pub fn record(self, context: &Context, tool: &str) -> hushgate_redact::Masked {
        let of_project = || tool::project_inventory(context.clone()).map(|inventory| inventory.masker()).ok();
        let masker = self.masker.or_else(of_project).unwrap_or_else(|| Builder::default().build());
        let mut event = Event::new(tool, if self.is_question { Outcome::Questioned } else { Outcome::Refused });
        event.destination = self.destination;
        event.with_keys(self.keys).record(context, &masker);
        masker.text(&format!("hushgate: {}", self.reason))
    }
}

/// Most commands send nothing, and for those no source is read.
pub fn command(context: &Context, text: &str) -> Result<Option<Objection>, Error> {
    let script = Script::parse(text);
    let own = own::in_script(context, &script, text);
    let mut sendings = senders::all(&script);
    sendings.extend(script.is_unclear.then(|| unclear_sending(&script, text)).flatten());
    if sendings.is_empty() || own.as_ref().is_some_and(|objection| !objection.is_question) {
        return Ok(own);
    }
    let mut inventory = tool::project_inventory(context.clone())?;
    inventory.add_named_in_command(text)?;
    Ok(gravest(judge(inventory, &sendings)?.into_iter().chain(own)))
}

/// The input of a web or MCP tool. Only a web tool says for certain where that goes.
pub fn outgoing(context: &Context, name: &str, input: &Value, url: Option<&str>) -> Result<Option<Objection>, Error> {
    let (inventory, text) = (tool::project_inventory(context.clone())?, json::texts(input).join("\n"));
    let keys = carried::written_out(&inventory, &inventory.masker(), text.as_bytes());
    let destination = url.map_or(Destination::Unknown, Destination::parse);
    let is_stray = |key: &String| verdict(&inventory, key, &destination) != Verdict::Allowed;
    let keys: BTreeSet<String> = keys.into_iter().filter(is_stray).collect();
    let reason = format!(
        "The input of {name} holds the value of {}. Leave it out. To use a secret, name it in a command, or in \
         hushgate's api_call tool.",
        notice::list(&keys)
    );
    Ok((!keys.is_empty()).then(|| Objection { keys, ..Objection::refusal(reason) }))
}

/// hushgate's own `api_call`, which fills in keys by name.
pub fn api_call(context: &Context, input: &Value) -> Result<Option<Objection>, Error> {
    let texts = json::texts(input);
    let named = json::strings(&input["auth_env_key"]).into_iter().chain(json::strings(&input["basic_auth"]));
    let names = texts.iter().flat_map(|text| hushgate_core::name::placeholders(text)).chain(named);
    let sending = Sending {
        program: "api_call".to_owned(),
        destinations: vec![tool::text(input, "url").to_owned()],
        origins: names.map(|name| Place::Variable(name.to_owned()).into()).collect(),
        text: texts.join("\n"),
        is_guess: false,
    };
    judge(tool::project_inventory(context.clone())?, &[sending])
}

/// A script that cannot be read is taken to send all that it names, if it has a network program or a URL to run.
fn unclear_sending(script: &Script, text: &str) -> Option<Sending> {
    let words = || text.split(|c: char| c.is_whitespace() || "\"'`;|&<>()=@".contains(c));
    let is_known = |program: &str| script.commands.iter().any(|command| command.program == program);
    let has_computed_program = script.commands.iter().any(|command| command.program.contains('$'));
    let is_given_a_url = |command: &&crate::shell::Command| command.texts().any(|text| text.contains("://"));
    let computed = script.commands.iter().filter(|command| command.program.contains('$')).find(is_given_a_url);
    // Where only a program's name is unclear, those that were read have been judged as they are.
    let is_network = |word: &&str| {
        is_among(NETWORK_PROGRAMS, word)
            && !is_among("host http https mail ping", word)
            && !(has_computed_program && is_known(word))
    };
    let program =
        words().filter_map(|word| word.rsplit('/').next()).find(is_network).or(computed.map(|_| "a program"))?;
    let mut origins: Origins = variable_names(text).map(|name| Place::Variable(name.to_owned()).into()).collect();
    origins.extend(words().filter(|word| is_source(word.as_ref())).map(|name| Origin::from(Place::File(name.into()))));
    origins.extend(words().any(|word| is_among("env printenv", word)).then(|| Place::Environment.into()));
    Some(Sending {
        program: program.to_owned(),
        destinations: Vec::new(),
        origins,
        text: text.to_owned(),
        is_guess: true,
    })
}

fn gravest(objections: impl IntoIterator<Item = Objection>) -> Option<Objection> {
    objections.into_iter().min_by_key(|objection| objection.is_question)
}

fn judge(mut inventory: Inventory, sendings: &[Sending]) -> Result<Option<Objection>, Error> {
    sendings.iter().try_for_each(|sending| carried::load(&mut inventory, &sending.origins))?;
    let (masker, mut objections) = (inventory.masker(), Vec::new());
    for sending in sendings {
        let mut destinations: Vec<_> =
            sending.destinations.iter().map(|url| Destination::of(url, &inventory)).collect();
        destinations.extend(destinations.is_empty().then_some(Destination::Unknown));
        destinations.dedup();
        let mut carried = carried::by(&inventory, &masker, &sending.origins);
        carried.keys.extend(carried::written_out(&inventory, &masker, sending.text.as_bytes()));
        for destination in &destinations {
            objections.extend(objection(&inventory, sending, &carried.keys, destination, !sending.is_guess));
            objections.extend(objection(&inventory, sending, &carried.perhaps, destination, false));
        }
    }
    Ok(gravest(objections).map(|objection| Objection { masker: Some(masker), ..objection }))
}

#[derive(PartialEq, Eq)]
enum Verdict {
    Allowed,
    /// With the hosts that it is bound to.
    Elsewhere(Vec<HostRule>),
    Undecided,
}

fn verdict(inventory: &Inventory, key: &str, destination: &Destination) -> Verdict {
    let (name, rule) = match destination {
        Destination::Loopback => return Verdict::Allowed,
        Destination::Unknown => return Verdict::Undecided,
        Destination::Host { name, rule } => (name, rule),
    };
    let bindings = inventory.bindings(key);
    // A webhook's or a database's URL says itself where it belongs.
    let is_its_url = |value: &[u8]| {
        let value = String::from_utf8_lossy(value);
        value.contains("://")
            && matches!(Destination::parse(&value), Destination::Host { name: own, .. } if own == *name)
    };
    if bindings.is_empty() {
        let is_own = inventory.keys().any(|known| known.name == key && is_its_url(known.value.expose()));
        return if is_own { Verdict::Allowed } else { Verdict::Undecided };
    }
    let broken = bindings.into_iter().find(|(_, hosts)| !hosts.iter().any(|host| host.covers(rule)));
    broken.map_or(Verdict::Allowed, |(_, hosts)| Verdict::Elsewhere(hosts))
}

fn objection(
    inventory: &Inventory,
    Sending { program, .. }: &Sending,
    keys: &BTreeSet<String>,
    destination: &Destination,
    is_certain: bool,
) -> Option<Objection> {
    let verdicts = keys.iter().map(|key| (key, verdict(inventory, key, destination)));
    let stray: Vec<_> = verdicts.filter(|(_, verdict)| *verdict != Verdict::Allowed).collect();
    let (key, verdict) = stray.iter().min_by_key(|(_, verdict)| *verdict == Verdict::Undecided)?;
    let keys: BTreeSet<String> = stray.iter().map(|(key, _)| (*key).clone()).collect();
    let names = notice::list(&keys);
    let Destination::Host { name: host, .. } = destination else {
        let reason = format!(
            "{program} may send {names} over the network, and the command does not make clear where to. Leave the \
             secret out, or write a plain command with the host spelled out."
        );
        return Some(Objection { keys, ..Objection::question(reason) });
    };
    let (is_question, finding) = match verdict {
        Verdict::Elsewhere(hosts) => {
            let hosts = hushgate_core::HostRule::list(hosts);
            (!is_certain, format!("{key} may go only to [{hosts}]"))
        }
        _ => (true, format!("{key} has no hosts yet")),
    };
    let reason = format!(
        "{program} {} send {names} to {host}, but {finding}. Do not send it another way. Leave the secret out, or, if \
         it belongs there, ask the user to run `hushgate allow {key} {host}`.",
        if is_certain { "would" } else { "may" }
    );
    Some(Objection { is_question, reason, keys, destination: Some(host.clone()), masker: None })
}
