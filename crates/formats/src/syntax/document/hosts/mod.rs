//! Tells which servers a file names for a secret.
//!
//! Security property: a host counts only if it is written out, and the file ties it to this very
//! secret. A variable, a default or a second candidate leaves the secret without one.

mod database;
mod tools;
mod web;

use hushgate_core::url::{Address, UrlParts};

pub use self::database::is_connection_string;
pub use self::tools::{HUGGING_FACE, KAGGLE, Tool};
use super::tree::Node;
use crate::spans::is_spelled_with;
use crate::{Endpoint, Endpoints, Field, Scheme};

/// The members of a larger map are not searched for a host.
const MOST_SIBLINGS: usize = 1024;

/// Lists the servers of `field`, to which `trail` leads from its document in a file of `tool`.
pub fn of(tool: Tool, trail: &[&Node], field: &Field) -> Endpoints {
    let value = String::from_utf8_lossy(field.value.expose());
    let endpoints = database::in_value(trail, &value)
        .or_else(|| own_url(&value))
        .or_else(|| tools::of_login(tool, trail))
        .or_else(|| database::beside(tool, trail))
        .or_else(|| web::beside(trail));
    endpoints.map(Endpoints::from_iter).unwrap_or_default()
}

/// Returns whether `value` may have both a secret and its host in it.
pub fn may_name_its_own(value: &[u8]) -> bool {
    match UrlParts::parse(value) {
        Some(url) => url.password.is_some() || value.contains(&b'='),
        None => is_connection_string(value),
    }
}

/// Returns a server of which nothing is known, so that it is not this machine either.
pub fn unknown() -> Endpoint {
    Endpoint::new(Scheme::Database, "?")
}

/// Returns the server of a `value` that is a URL. No host beside it counts then.
fn own_url(value: &str) -> Option<Vec<Endpoint>> {
    UrlParts::parse(value.as_bytes())?;
    Some(Vec::from_iter(Endpoint::of_https_url(value.as_bytes())))
}

/// Reads an `address`, which is a web URL or a host, unless a part of its host is left open.
fn server(scheme: Scheme, address: &str) -> Option<Endpoint> {
    let parts = Address::parse(address);
    let is_web = matches!(parts.scheme, None | Some("https" | "http" | "wss"));
    // Programs disagree on where a backslash ends the host.
    if !is_web || address.contains('\\') || !is_spelled_with(parts.host.as_bytes(), b".-[]:") {
        return None;
    }
    let mut endpoint = Endpoint::new(scheme, parts.host);
    if !parts.port.is_empty() {
        endpoint.port = Some(parts.port.parse().ok()?);
    }
    endpoint.host_rule().map(|_| endpoint)
}

/// Lists what is beside the last node of `trail`, itself included.
fn siblings<'n>(trail: &[&'n Node]) -> Option<&'n [Node]> {
    let [.., parent, _] = trail else {
        return None;
    };
    Some(parent.children()).filter(|siblings| siblings.len() <= MOST_SIBLINGS)
}
