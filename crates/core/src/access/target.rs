//! Where a value is about to go, and how.

use crate::HostRule;

/// One destination of a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// The host, with its port if that is known.
    pub host: HostRule,
    /// How the value would travel.
    pub protocol: Protocol,
    /// What the value is needed for.
    pub purpose: Purpose,
    /// What to do with a value that has no hosts.
    pub if_unbound: IfUnbound,
}

impl Target {
    /// Describes sending a value's text to `host`.
    pub fn new(host: HostRule, protocol: Protocol) -> Self {
        Self {
            host,
            protocol,
            purpose: Purpose::Send,
            if_unbound: IfUnbound::Report,
        }
    }
}

/// How a value would travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// HTTP or a WebSocket, over verified TLS.
    Https,
    /// HTTP, a WebSocket or FTP, readable on the way.
    Plain,
    /// Plain HTTP, where the caller makes sure that every address is on this machine.
    PlainOnLoopback,
    /// Anything else, such as ssh or a database's own protocol.
    Other,
}

/// What a value is needed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Its text goes into the request.
    Send,
    /// It signs an AWS request. The broker also asks so for what goes with its own signature.
    Sign,
    /// Its text goes with an AWS signature, as a key's id and a session token do.
    SendWithSignature,
}

/// What to do with a value that has no hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfUnbound {
    /// The decision says so.
    Report,
    /// It is allowed, within its limits. Only `call` asks for this, and warns.
    Send,
}
