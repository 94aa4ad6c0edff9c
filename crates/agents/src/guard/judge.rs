//! Asks the rules of each secret that a call sends about each host that it goes to.
//!
//! The rules are applied by [`decide`], as they are for `call` and the broker. The guard adds one
//! exception of its own: anything may go to this machine.

use std::collections::BTreeSet;

use hushgate_core::access::{Decision, KeyRules, Protocol, Purpose, Reason, Target, decide};
use hushgate_core::quote;
use hushgate_inventory::rules::Rulebook;
use hushgate_inventory::{Error, Inventory};
use hushgate_platform::log::{Name, debug};
use hushgate_redact::Masker;

use super::carried::{self, KnownSecrets};
use super::recipient::{Recipient, resolves_to_loopback};
use super::senders::{Certainty, Sending};
use super::{Objection, probe};
use crate::hook::notice;

/// The most keys for which a question offers `hushgate allow`.
const MOST_OFFERED: usize = 3;

/// Returns the gravest objection to the `sendings` of a call whose whole text is `script`.
pub(super) fn sendings(
    mut inventory: Inventory,
    sendings: &[Sending],
    script: &str,
) -> Result<Option<Objection>, Error> {
    for sending in sendings {
        carried::add_sources(&mut inventory, &sending.all_origins())?;
    }

    let masker = inventory.masker();
    if !sendings
        .iter()
        .any(|sending| may_carry_a_secret(sending, &inventory, &masker))
    {
        debug!(
            "passed a call whose senders are given no variable, file or value",
            programs = sendings
                .iter()
                .map(|sending| Name(&sending.program))
                .collect::<Vec<_>>(),
        );
        return Ok(None);
    }

    let rulebook = Rulebook::open(&inventory)?;
    let secrets = KnownSecrets {
        inventory: &inventory,
        masker: &masker,
        rulebook: &rulebook,
        script,
    };
    let mut objections = Vec::new();
    for sending in sendings {
        objections.extend(objections_to(sending, &secrets));
    }

    let Some(mut objection) = Objection::gravest(objections) else {
        return Ok(None);
    };
    objection.masker = Some(masker);
    Ok(Some(objection))
}

/// Tells whether `tool` may send the value that is under `rules` to `recipient`, with no question.
pub(super) fn may_send(tool: &str, rules: &KeyRules, recipient: &Recipient) -> bool {
    let ruling = Ruling::of(rules, recipient, Purpose::Send, resolves_to_loopback);
    ruling.log(tool, rules, recipient);
    matches!(ruling, Ruling::Allowed)
}

/// Tells whether `sending` is worth opening the rulebook for.
fn may_carry_a_secret(sending: &Sending, inventory: &Inventory, masker: &Masker) -> bool {
    !sending.origins.is_empty()
        || !sending.signing.is_empty()
        || !carried::written_out(inventory, masker, sending.text.as_bytes()).is_empty()
}

/// Lists the objections to `sending`, at most one for each of its recipients and uses.
fn objections_to(sending: &Sending, secrets: &KnownSecrets) -> Vec<Objection> {
    let recipients = recipients_of(sending, secrets.inventory);
    if recipients == [Recipient::Unknown] && probe::is_of_a_url(sending, secrets) {
        debug!("passed a check of the host in a URL");
        return Vec::new();
    }

    let uses = uses_of(sending, secrets);
    if uses.iter().all(|key_use| key_use.keys.is_empty()) {
        debug!(
            "found no secret in what a program sends",
            program = Name(&sending.program)
        );
    }

    let mut objections = Vec::new();
    for recipient in &recipients {
        for key_use in &uses {
            if let Some(objection) = key_use.objection(&sending.program, recipient) {
                objections.push(objection);
            }
        }
    }
    objections
}

/// Lists where `sending` goes. There is always at least one recipient, if only an unknown one.
fn recipients_of(sending: &Sending, inventory: &Inventory) -> Vec<Recipient> {
    if sending.addresses.is_empty() {
        return vec![Recipient::Unknown];
    }

    let mut recipients = Vec::new();
    for address in &sending.addresses {
        recipients.push(Recipient::of_argument(address, &sending.program, inventory));
    }
    recipients.dedup();
    recipients
}

/// Sorts the secrets of `sending` by what the program does with them.
fn uses_of(sending: &Sending, secrets: &KnownSecrets) -> [KeyUse; 4] {
    let certainty = sending.certainty;
    let mut sent = secrets.carried_by(&sending.origins);
    sent.keys.extend(secrets.in_text(sending.text.as_bytes()));
    let signing = secrets.carried_by(&sending.signing.key);
    let beside_signature = secrets.carried_by(&sending.signing.sent_along);

    [
        KeyUse {
            keys: sent.keys,
            purpose: Purpose::Send,
            certainty,
        },
        KeyUse {
            keys: sent.in_folders,
            purpose: Purpose::Send,
            certainty: Certainty::Guess,
        },
        KeyUse {
            keys: signing.keys,
            purpose: Purpose::Sign,
            certainty,
        },
        KeyUse {
            keys: beside_signature.keys,
            purpose: Purpose::SendWithSignature,
            certainty,
        },
    ]
}

/// Some secrets that a program uses in the same way.
struct KeyUse {
    keys: Vec<KeyRules>,
    purpose: Purpose,
    certainty: Certainty,
}

/// A key that is not simply allowed to go where it is sent.
struct StrayKey<'k> {
    name: &'k str,
    ruling: Ruling,
}

impl KeyUse {
    /// Objects if `program` may not use one of these keys for `recipient`.
    ///
    /// The call is refused only if it is certain to break a rule. Anything less is a question.
    fn objection(&self, program: &str, recipient: &Recipient) -> Option<Objection> {
        let stray = self.stray_keys(program, recipient);
        let worst = stray
            .iter()
            .min_by_key(|key| (!key.ruling.is_refusal(), key.name))?;
        let keys: BTreeSet<String> = stray.iter().map(|key| key.name.to_owned()).collect();
        let names = notice::list(&keys);

        let Recipient::Host { name: host, .. } = recipient else {
            let reason = format!(
                "{program} may send {names} over the network, and the command does not make clear \
                 where to. Leave the secret out, or write a plain command with the host spelled \
                 out."
            );
            let question = format!(
                "Let {program} send {names} over the network? The command does not make clear \
                 where to, so no rule can allow it."
            );
            return Some(Objection::question(reason).asking(question).about(keys));
        };

        let is_certain = self.certainty == Certainty::Certain;
        let reason = format!(
            "{program} {} send {names} to {host}, but {}. Otherwise leave the secret out, and do \
             not send it another way.",
            if is_certain { "would" } else { "may" },
            worst.explanation(host),
        );
        let mut objection = if is_certain && worst.ruling.is_refusal() {
            Objection::refusal(reason)
        } else {
            let question = format!(
                "Let {program} send {names} to {host}? {}.{}",
                worst.obstacle(),
                offer(&stray, host)
            );
            Objection::question(reason).asking(question)
        };
        objection.host = Some(host.clone());
        Some(objection.about(keys))
    }

    fn stray_keys(&self, program: &str, recipient: &Recipient) -> Vec<StrayKey<'_>> {
        let mut stray = Vec::new();
        for rules in &self.keys {
            let ruling = Ruling::of(rules, recipient, self.purpose, resolves_to_loopback);
            ruling.log(program, rules, recipient);
            if !matches!(ruling, Ruling::Allowed) {
                stray.push(StrayKey {
                    name: rules.key(),
                    ruling,
                });
            }
        }
        stray
    }
}

/// Tells a person the commands after which the `stray` keys may go to `host` without a question.
///
/// It is empty if no command does that, or if there are so many keys that it is hardly meant.
fn offer(stray: &[StrayKey], host: &str) -> String {
    let mut commands = BTreeSet::new();
    for key in stray {
        match &key.ruling {
            Ruling::Refused(reason) | Ruling::Doubted(reason) if !reason.ends_with_allow() => {
                return String::new();
            }
            _ => commands.insert(format!("`hushgate allow {} {host}`", as_word(key.name))),
        };
    }
    if commands.len() > MOST_OFFERED {
        return String::new();
    }
    let commands = Vec::from_iter(commands).join(" and ");
    format!(" To allow it from now on, run {commands} in your own terminal.")
}

/// Returns the name of a key as a person can paste it into a shell.
fn as_word(name: &str) -> String {
    let is_plain = name
        .chars()
        .all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter));
    if is_plain {
        name.to_owned()
    } else {
        quote::word(name)
    }
}

impl StrayKey<'_> {
    /// Says what keeps the key from simply going.
    fn obstacle(&self) -> String {
        match &self.ruling {
            Ruling::Refused(reason) | Ruling::Doubted(reason) => reason.to_string(),
            Ruling::Allowed | Ruling::Undecided => format!("{} has no hosts yet", self.name),
        }
    }

    /// Says why the key may not go to `host`, and what the user can do about it.
    fn explanation(&self, host: &str) -> String {
        let key = self.name;
        match &self.ruling {
            Ruling::Refused(reason) | Ruling::Doubted(reason) => {
                format!("{reason}. {}", reason.remedy(host))
            }
            Ruling::Allowed | Ruling::Undecided => format!(
                "{key} has no hosts yet. If it belongs there, the user can run \
                 `hushgate allow {key} {host}`"
            ),
        }
    }
}

/// Whether one key may go to one recipient.
#[derive(Debug)]
enum Ruling {
    /// It may.
    Allowed,
    /// It may not.
    Refused(Reason),
    /// A person may let it.
    Doubted(Reason),
    /// The key has no hosts, or the recipient is not known.
    Undecided,
}

impl Ruling {
    /// Applies `rules`, and the guard's exception for loopback.
    ///
    /// `is_local` looks a name up. It is asked only where plain HTTP is all that speaks against a
    /// key's own host, because the question itself tells the name to whoever serves it.
    fn of(
        rules: &KeyRules,
        recipient: &Recipient,
        purpose: Purpose,
        is_local: impl FnOnce(&str) -> bool,
    ) -> Self {
        let (name, mut target): (&str, Target) = match recipient {
            Recipient::ThisMachine => return Self::Allowed,
            Recipient::Unknown => return Self::Undecided,
            Recipient::Host { name, target } => (name, target.clone()),
        };
        target.purpose = purpose;

        let mut decision = decide(rules, &target);
        if let Decision::Deny(reason) = &decision
            && reason.is_plain_http()
            && is_local(name)
        {
            target.protocol = Protocol::PlainOnLoopback;
            decision = decide(rules, &target);
        }

        match decision {
            Decision::Allow(_) => Self::Allowed,
            Decision::Ask(reason) => Self::Doubted(reason),
            Decision::Deny(reason) => Self::Refused(reason),
            Decision::Unbound => Self::Undecided,
        }
    }

    fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused(_))
    }

    /// Tells the diagnostic log how the key that is under `rules` was judged.
    fn log(&self, program: &str, rules: &KeyRules, recipient: &Recipient) {
        debug!(
            "judged a key that a call sends",
            program = Name(program),
            key = Name(rules.key()),
            host = recipient.host_name().map(Name),
            finding = match (self, recipient) {
                (_, Recipient::ThisMachine) => "it stays on this machine",
                (_, Recipient::Unknown) => "where it goes is not clear",
                (Self::Allowed, _) => "its rules allow the host",
                (Self::Refused(reason), _) if reason.is_plain_http() => "it would go unencrypted",
                (Self::Refused(_), _) => "its rules forbid this",
                (Self::Doubted(_), _) => "its rules leave this to a person",
                (Self::Undecided, _) => "it has no hosts for this use",
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use hushgate_core::access::Grant;

    use super::*;

    fn bound(key: &str, host: &str) -> KeyRules {
        KeyRules::bound(
            key,
            vec![Grant::new(key, host.parse().unwrap(), Vec::new())],
        )
    }

    /// Rules on a URL for which no name may be looked up.
    fn ruling(rules: &KeyRules, url: &str) -> Ruling {
        Ruling::of(rules, &Recipient::of_url(url), Purpose::Send, |name| {
            panic!("looked up {name}")
        })
    }

    fn objection(keys: Vec<KeyRules>, certainty: Certainty, url: &str) -> Option<Objection> {
        KeyUse {
            keys,
            purpose: Purpose::Send,
            certainty,
        }
        .objection("curl", &Recipient::of_url(url))
    }

    #[test]
    fn a_key_may_go_to_its_own_host_and_to_this_machine_alone() {
        let rules = bound("KEY", "own.test");

        assert!(matches!(
            ruling(&rules, "https://own.test"),
            Ruling::Allowed
        ));
        assert!(matches!(
            ruling(&rules, "http://localhost:3000"),
            Ruling::Allowed
        ));
        assert!(matches!(
            ruling(&rules, "https://other.test"),
            Ruling::Refused(_)
        ));
        assert!(matches!(ruling(&rules, "https://$"), Ruling::Undecided));
    }

    #[test]
    fn a_key_without_hosts_is_undecided() {
        assert!(matches!(
            ruling(&KeyRules::unbound("KEY"), "https://a.test"),
            Ruling::Undecided
        ));
    }

    #[test]
    fn plain_http_to_the_own_host_is_allowed_only_if_that_is_this_machine() {
        let rules = bound("KEY", "own.test");
        let recipient = Recipient::of_url("http://own.test");

        let local = Ruling::of(&rules, &recipient, Purpose::Send, |_| true);
        let remote = Ruling::of(&rules, &recipient, Purpose::Send, |_| false);

        assert!(matches!(local, Ruling::Allowed));
        assert!(matches!(remote, Ruling::Refused(reason) if reason.is_plain_http()));
    }

    #[test]
    fn the_name_of_another_host_is_never_looked_up() {
        assert!(ruling(&bound("KEY", "own.test"), "http://other.test").is_refusal());
        assert!(!ruling(&KeyRules::unbound("KEY"), "http://other.test").is_refusal());
    }

    #[test]
    fn a_broken_rule_is_a_refusal_only_if_the_sending_is_certain() {
        let keys = vec![bound("KEY", "own.test")];

        let certain = objection(keys.clone(), Certainty::Certain, "https://other.test").unwrap();
        let guessed = objection(keys, Certainty::Guess, "https://other.test").unwrap();

        assert!(certain.is_refusal());
        assert!(
            certain
                .reason
                .starts_with("curl would send KEY to other.test, but ")
        );
        assert!(guessed.is_question);
        assert!(
            guessed
                .reason
                .starts_with("curl may send KEY to other.test, but ")
        );
    }

    #[test]
    fn an_objection_names_every_stray_key_and_follows_the_worst() {
        let keys = vec![
            KeyRules::unbound("A"),
            bound("B", "own.test"),
            bound("C", "other.test"),
        ];

        let objection = objection(keys, Certainty::Certain, "https://other.test").unwrap();

        assert!(objection.is_refusal());
        assert!(objection.keys.iter().eq(["A", "B"]));
        assert_eq!(objection.host.as_deref(), Some("other.test"));
    }
}
