//! Recognises a check that the host in a secret URL answers, as with `nc -z` of a database.
//!
//! The host's name is cut out of the URL, so the secret seems to go somewhere unknown. But such a
//! program sends no data, and only the name is looked up.
//!
//! Security property: a script that names any host of its own does not count, since it could put
//! the secret in front of that name.

use hushgate_core::url::UrlParts;
use hushgate_inventory::is_source;

use super::carried::KnownSecrets;
use super::senders::Sending;
use crate::shell::{Command, is_name_character};

const NETCATS: &[&str] = &["nc", "ncat", "netcat"];
const LOOKUPS: &[&str] = &["ping", "dig", "host", "nslookup"];

/// The starts of the dotted words with which code takes a URL apart.
const CODE_STARTS: [&str; 5] = [
    "os.environ",
    "os.getenv",
    "process.env",
    "urllib.parse",
    "console.log",
];

/// Tells whether `command` sends nothing but the name of a host that is computed as a whole.
pub(super) fn only_names_a_host(command: &Command) -> bool {
    let sends_no_data = if command.is_any(NETCATS) {
        command.has_short_option("z") && !command.has_short_option("xXec")
    } else {
        command.is_any(LOOKUPS) && !command.has_short_option("p")
    };
    let mut computed = command.texts().filter(|text| text.contains('$'));
    // A second host is the name server that gets the first.
    let hosts = command
        .operands()
        .filter(|text| text.parse::<u16>().is_err());
    let has_one_host = command.is_any(NETCATS) || hosts.count() == 1;
    sends_no_data && has_one_host && computed.all(is_one_expansion)
}

/// Tells whether `sending`, whose host is not known, only tries the host of a URL.
pub(super) fn is_of_a_url(sending: &Sending, secrets: &KnownSecrets) -> bool {
    if !sending.only_names_a_host || names_a_host(secrets.script) {
        return false;
    }
    let carried = secrets.carried_by(&sending.origins);
    let is_url = |name: &str| {
        let mut keys = secrets.inventory.keys().filter(|key| key.name == name);
        keys.all(|key| UrlParts::parse(key.value.expose()).is_some())
    };
    carried.in_folders.is_empty()
        && secrets.in_text(sending.text.as_bytes()).is_empty()
        && carried.keys.iter().all(|rules| is_url(rules.key()))
}

fn is_one_expansion(text: &str) -> bool {
    let name = text
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'));
    name.is_some_and(|name| name.chars().all(is_name_character))
}

/// Tells whether `script` has a word that may be a host's name or address, or the end of one.
fn names_a_host(script: &str) -> bool {
    let mut words = script.split(|character| !is_name_character(character) && character != '.');
    words.any(|word| {
        let is_known = is_source(word.as_ref())
            || word.ends_with(".hostname")
            || word.ends_with(".port")
            || CODE_STARTS.iter().any(|start| word.starts_with(start));
        let has_ending = word
            .trim_end_matches('.')
            .rsplit_once('.')
            .is_some_and(|(_, ending)| !ending.is_empty());
        has_ending && !is_known
    })
}
