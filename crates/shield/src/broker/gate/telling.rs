//! Tells the model what the broker has refused, and which stand-ins it has sent as they are.
//!
//! A program may hide the broker's answer, and a server says only that the key is wrong.

use hushgate_connect::{Destination, Error};
use memchr::memmem;

use super::usage::without_padding;
use crate::briefing::{self, Bulletin};
use crate::stand_ins::{Snapshot, StandIn};

/// The remedy for each refusal that has these words in its reason. The first that fits counts.
const REMEDIES: [(&str, &str); 6] = [
    (
        "--only-hosts",
        "The user can restart the shield with this host's own name added to `--only-hosts`.",
    ),
    (
        "hushgate allow",
        "The user can run `hushgate allow KEY HOST` in another terminal, which counts at once.",
    ),
    ("--pass", "That takes a restart of the shield."),
    ("16 MiB", "Send it in smaller parts."),
    (
        "CONNECT for https",
        "Use a client that tunnels through its proxy, as curl does.",
    ),
    (
        "Host header differ",
        "Name the same host in the URL and in the Host header.",
    ),
];

const USUAL_REMEDY: &str = "Change the request, or ask the user to send it outside the shield.";

/// Why a stand-in goes to a server as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsent {
    /// The host is none of its key's.
    OtherHost,
    /// Its value may go to the host, but not in this part of a request.
    OtherPlace(&'static str),
    /// Its value goes to the host only with an AWS signature.
    Unsigned,
    /// The request has no TLS.
    Unencrypted,
}

impl Unsent {
    pub fn reason(self) -> &'static str {
        match self {
            Self::OtherHost => "this is not one of its hosts",
            Self::OtherPlace(_) => "it may not go at this place in a request",
            Self::Unsigned => "it goes here only with a request that the broker signs",
            Self::Unencrypted => "no value goes over plain HTTP",
        }
    }

    fn remedy(self, key: &str, destination: &Destination) -> String {
        let word = briefing::word(key);
        match self {
            Self::OtherHost => format!(
                "If the key belongs there, the user can run `hushgate allow {word} {}` in another \
                 terminal, which counts at once.",
                destination.authority()
            ),
            Self::OtherPlace(part @ ("path" | "body")) => format!(
                "Send it in a header. If the API wants it there, the user can set \
                 `send_in = [\"{part}\"]` for the key in hushgate's config."
            ),
            Self::OtherPlace(_) => format!(
                "Send it where the provider reads it. For any other header or parameter, the user \
                 can run `hushgate allow {word} {}`.",
                destination.as_rule()
            ),
            Self::Unsigned => "Sign the request with Signature Version 4.".to_owned(),
            Self::Unencrypted => {
                format!("Use HTTPS, or ask the user to restart the shield with `--pass {word}`.")
            }
        }
    }
}

/// Posts the `error` of a request to `host`, if it is a refusal and not a failure.
pub fn refusal(bulletin: &Bulletin, snapshot: &Snapshot, host: &str, error: &Error) {
    let (Error::Blocked(reason) | Error::Invalid(reason)) = error else {
        return;
    };
    if bulletin.is_open() {
        let told = format!("It refused a request to {host}: {reason}");
        bulletin.post_sparingly(snapshot.masker(), &told, remedy_for(reason));
    }
}

/// Posts that `destination` gets the stand-in of `key`, and not its value.
pub fn unsent(
    bulletin: &Bulletin,
    snapshot: &Snapshot,
    destination: &Destination,
    key: &str,
    why: Unsent,
) {
    let told = format!(
        "It sent {} the stand-in of {key} and not the real value, because {}",
        destination.authority(),
        why.reason()
    );
    bulletin.post_sparingly(snapshot.masker(), &told, &why.remedy(key, destination));
}

/// Returns the stand-ins that `text` has, each with the name of one of its keys.
pub fn stand_ins_in<'s>(text: &[u8], snapshot: &'s Snapshot) -> Vec<(&'s StandIn, &'s str)> {
    let mut found = Vec::new();
    for stand_in in snapshot.stand_ins() {
        if memmem::find(text, without_padding(stand_in)).is_some()
            && let Some(key) = stand_in.keys.iter().find(|key| !key.is_empty())
        {
            found.push((stand_in, key.as_str()));
        }
    }
    found
}

fn remedy_for(reason: &str) -> &'static str {
    let fitting = REMEDIES.iter().find(|(words, _)| reason.contains(words));
    fitting.map_or(USUAL_REMEDY, |(_, remedy)| remedy)
}
