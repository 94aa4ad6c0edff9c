//! Stops a tool call that would send a secret to a host that is not its own, or loosen hushgate.
//!
//! It is best effort: it reads a command, not the programs that the command starts. It only ever objects, so the
//! client's own rules still decide on whatever it lets pass.

mod carried;
mod code;
mod destination;
mod senders;
pub mod tamper;

use std::collections::BTreeSet;

use hushgate_core::access::{Decision, KeyRules, Protocol, Purpose, Reason, Target, decide};
use hushgate_inventory::audit::{Event, Outcome};
use hushgate_inventory::rules::{self, Rulebook};
use hushgate_inventory::{Context, Error, Inventory, Key, is_source};
use hushgate_redact::{Builder, Masker};
use serde_json::Value;

use self::carried::Knowledge;
use self::destination::{Destination, resolves_to_loopback};
use self::senders::{NETWORK_PROGRAMS, Sending, Signing};
use crate::hook::notice;
use crate::shell::{Origin, Origins, Place, Script, is_among, variable_names};
use crate::{json, tool};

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
        Self {
            is_question: false,
            reason,
            keys: BTreeSet::new(),
            destination: None,
            masker: None,
        }
    }

    fn question(reason: String) -> Self {
        Self {
            is_question: true,
            ..Self::refusal(reason)
        }
    }

    /// Logs it, and returns its reason, masked: that quotes a host or a path, which may hold a value.
    pub fn record(self, context: &Context, tool: &str) -> hushgate_redact::Masked {
        let of_project = || {
            tool::project_inventory(context.clone())
                .map(|inventory| inventory.masker())
                .ok()
        };
        let masker = self
            .masker
            .or_else(of_project)
            .unwrap_or_else(|| Builder::default().build());
        let mut event = Event::new(
            tool,
            if self.is_question {
                Outcome::Questioned
            } else {
                Outcome::Refused
            },
        );
        event.destination = self.destination;
        event.with_keys(self.keys).record(context, &masker);
        masker.text(&format!("hushgate: {}", self.reason))
    }
}

/// Most commands send nothing, and for those no source is read.
pub fn command(context: &Context, text: &str) -> Result<Option<Objection>, Error> {
    let script = Script::parse(text);
    let own = tamper::in_script(context, &script, text);
    let mut sendings = senders::all(&script);
    sendings.extend(
        script
            .is_unclear
            .then(|| unclear_sending(&script, text))
            .flatten(),
    );
    if sendings.is_empty() || own.as_ref().is_some_and(|objection| !objection.is_question) {
        remember_named_sources(context, text);
        return Ok(own);
    }
    let mut inventory = tool::project_inventory(context.clone())?;
    inventory.add_named_in_command(text)?;
    Ok(gravest(
        judge(inventory, &sendings, text)?.into_iter().chain(own),
    ))
}

/// Remembers the values of the sources that a command names, before it can rename a key there.
fn remember_named_sources(context: &Context, text: &str) {
    if !words(text).any(|word| is_source(word.as_ref())) {
        return;
    }
    // A source that is broken must not keep the agent from mending it.
    if let Ok(mut inventory) = tool::project_inventory(context.clone())
        && inventory.add_named_in_command(text).is_ok()
    {
        rules::remember(&inventory);
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'`;|&<>()=@".contains(c))
}

/// The input of a web or MCP tool. Only a web tool says for certain where that goes.
pub fn outgoing(
    context: &Context,
    name: &str,
    input: &Value,
    url: Option<&str>,
) -> Result<Option<Objection>, Error> {
    let (inventory, text) = (
        tool::project_inventory(context.clone())?,
        json::texts(input).join("\n"),
    );
    let keys = carried::written_out(&inventory, &inventory.masker(), text.as_bytes());
    if keys.is_empty() {
        return Ok(None);
    }
    let rulebook = Rulebook::open(&inventory)?;
    let destination = url.map_or(Destination::Unknown, Destination::parse);
    let is_stray = |key: &&Key| {
        !matches!(
            verdict(&rulebook.of_key(key), &destination, Purpose::Send),
            Verdict::Allowed
        )
    };
    let keys: BTreeSet<String> = keys
        .into_iter()
        .filter(is_stray)
        .map(|key| key.name.clone())
        .collect();
    let reason = format!(
        "The input of {name} holds the value of {}. Leave it out. To use a secret, name it in a command, or in \
         hushgate's api_call tool.",
        notice::list(&keys)
    );
    Ok((!keys.is_empty()).then(|| Objection {
        keys,
        ..Objection::refusal(reason)
    }))
}

/// hushgate's own `api_call`, which fills in keys by name.
pub fn api_call(context: &Context, input: &Value) -> Result<Option<Objection>, Error> {
    let texts = json::texts(input);
    let named = json::strings(&input["auth_env_key"])
        .into_iter()
        .chain(json::strings(&input["basic_auth"]));
    let names = texts
        .iter()
        .flat_map(|text| hushgate_core::name::placeholders(text))
        .chain(named);
    let sending = Sending {
        program: "api_call".to_owned(),
        destinations: vec![tool::text(input, "url").to_owned()],
        origins: names
            .map(|name| Place::Variable(name.to_owned()).into())
            .collect(),
        signing: Signing::default(),
        text: texts.join("\n"),
        is_guess: false,
    };
    judge(tool::project_inventory(context.clone())?, &[sending], "")
}

/// A script that cannot be read is taken to send all that it names, if it has a network program or a URL to run.
fn unclear_sending(script: &Script, text: &str) -> Option<Sending> {
    let words = || words(text);
    let is_known = |program: &str| {
        script
            .commands
            .iter()
            .any(|command| command.program == program)
    };
    let has_computed_program = script
        .commands
        .iter()
        .any(|command| command.program.contains('$'));
    let is_given_a_url =
        |command: &&crate::shell::Command| command.texts().any(|text| text.contains("://"));
    let computed = script
        .commands
        .iter()
        .filter(|command| command.program.contains('$'))
        .find(is_given_a_url);
    // Where only a program's name is unclear, those that were read have been judged as they are.
    let is_network = |word: &&str| {
        is_among(NETWORK_PROGRAMS, word)
            && !is_among("host http https mail ping", word)
            && !(has_computed_program && is_known(word))
    };
    let program = words()
        .filter_map(|word| word.rsplit('/').next())
        .find(is_network)
        .or(computed.map(|_| "a program"))?;
    let mut origins: Origins = variable_names(text)
        .map(|name| Place::Variable(name.to_owned()).into())
        .collect();
    origins.extend(
        words()
            .filter(|word| is_source(word.as_ref()))
            .map(|name| Origin::from(Place::File(name.into()))),
    );
    origins.extend(
        words()
            .any(|word| is_among("env printenv", word))
            .then(|| Place::Environment.into()),
    );
    Some(Sending {
        program: program.to_owned(),
        destinations: Vec::new(),
        origins,
        signing: Signing::default(),
        text: text.to_owned(),
        is_guess: true,
    })
}

fn gravest(objections: impl IntoIterator<Item = Objection>) -> Option<Objection> {
    objections
        .into_iter()
        .min_by_key(|objection| objection.is_question)
}

/// Judges the `sendings` of a call whose whole text is `script`.
fn judge(
    mut inventory: Inventory,
    sendings: &[Sending],
    script: &str,
) -> Result<Option<Objection>, Error> {
    for sending in sendings {
        carried::load(
            &mut inventory,
            &(&sending.origins | &sending.signing.origins()),
        )?;
    }
    let masker = inventory.masker();
    let may_carry = |sending: &Sending| {
        let is_typed =
            || !carried::written_out(&inventory, &masker, sending.text.as_bytes()).is_empty();
        !sending.origins.is_empty() || !sending.signing.origins().is_empty() || is_typed()
    };
    if !sendings.iter().any(may_carry) {
        return Ok(None);
    }
    let rulebook = Rulebook::open(&inventory)?;
    let knowledge = Knowledge {
        inventory: &inventory,
        masker: &masker,
        rulebook: &rulebook,
    };
    let objections = Vec::from_iter(
        sendings
            .iter()
            .flat_map(|sending| objections(&knowledge, sending, script)),
    );
    Ok(gravest(objections).map(|objection| Objection {
        masker: Some(masker),
        ..objection
    }))
}

/// Some secrets that a program is given, and what is known of their way.
struct Load {
    keys: Vec<KeyRules>,
    purpose: Purpose,
    is_certain: bool,
}

fn objections(knowledge: &Knowledge, sending: &Sending, script: &str) -> Vec<Objection> {
    let mut destinations: Vec<_> = sending
        .destinations
        .iter()
        .map(|url| Destination::of(url, &sending.program, knowledge.inventory))
        .collect();
    destinations.extend(destinations.is_empty().then_some(Destination::Unknown));
    destinations.dedup();

    let mut sent = knowledge.carried_by(&sending.origins, script);
    sent.keys.extend(knowledge.in_text(sending.text.as_bytes()));
    let is_certain = !sending.is_guess;
    let carried = |origins| knowledge.carried_by(origins, script).keys;
    let loads = [
        Load {
            keys: sent.keys,
            purpose: Purpose::Send,
            is_certain,
        },
        Load {
            keys: sent.perhaps,
            purpose: Purpose::Send,
            is_certain: false,
        },
        Load {
            keys: carried(&sending.signing.key),
            purpose: Purpose::Sign,
            is_certain,
        },
        Load {
            keys: carried(&sending.signing.sent_along),
            purpose: Purpose::SendWithSignature,
            is_certain,
        },
    ];
    let mut objections = Vec::new();
    for destination in &destinations {
        objections.extend(
            loads
                .iter()
                .filter_map(|load| objection(&sending.program, load, destination)),
        );
    }
    objections
}

enum Verdict {
    Allowed,
    Refused(Reason),
    Doubted(Reason),
    /// The key has no hosts, or the destination is not known.
    Undecided,
}

/// Adds the guard's own exception, for loopback, to the one decision.
fn verdict(rules: &KeyRules, destination: &Destination, purpose: Purpose) -> Verdict {
    let (name, target) = match destination {
        Destination::Loopback => return Verdict::Allowed,
        Destination::Unknown => return Verdict::Undecided,
        Destination::Host { name, target } => (
            name,
            Target {
                purpose,
                ..target.clone()
            },
        ),
    };
    let decision = match decide(rules, &target) {
        Decision::Deny(reason) if reason.is_plain_http() && resolves_to_loopback(name) => decide(
            rules,
            &Target {
                protocol: Protocol::PlainOnLoopback,
                ..target
            },
        ),
        decision => decision,
    };
    match decision {
        Decision::Allow(_) => Verdict::Allowed,
        Decision::Ask(reason) => Verdict::Doubted(reason),
        Decision::Deny(reason) => Verdict::Refused(reason),
        Decision::Unbound => Verdict::Undecided,
    }
}

fn objection(program: &str, load: &Load, destination: &Destination) -> Option<Objection> {
    let mut stray: Vec<_> = load
        .keys
        .iter()
        .map(|rules| (rules.key(), verdict(rules, destination, load.purpose)))
        .collect();
    stray.retain(|(_, verdict)| !matches!(verdict, Verdict::Allowed));
    let (key, verdict) = stray
        .iter()
        .min_by_key(|(key, verdict)| (!matches!(verdict, Verdict::Refused(_)), *key))?;
    let keys: BTreeSet<String> = stray.iter().map(|(key, _)| (*key).to_owned()).collect();
    let names = notice::list(&keys);
    let Destination::Host { name: host, .. } = destination else {
        let reason = format!(
            "{program} may send {names} over the network, and the command does not make clear where to. Leave the \
             secret out, or write a plain command with the host spelled out."
        );
        return Some(Objection {
            keys,
            ..Objection::question(reason)
        });
    };
    let finding = match verdict {
        Verdict::Refused(reason) | Verdict::Doubted(reason) => {
            format!("{reason}. {}", reason.remedy(host))
        }
        Verdict::Allowed | Verdict::Undecided => {
            format!(
                "{key} has no hosts yet. If it belongs there, the user can run `hushgate allow {key} {host}`"
            )
        }
    };
    let reason = format!(
        "{program} {} send {names} to {host}, but {finding}. Otherwise leave the secret out, and do not send it \
         another way.",
        if load.is_certain { "would" } else { "may" }
    );
    let is_question = !(load.is_certain && matches!(verdict, Verdict::Refused(_)));
    Some(Objection {
        is_question,
        reason,
        keys,
        destination: Some(host.clone()),
        masker: None,
    })
}
