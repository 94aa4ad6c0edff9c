//! The host in a URL or an address, as a command writes it.

use std::net::{IpAddr, ToSocketAddrs};
use std::sync::mpsc;
use std::time::Duration;

use hushgate_core::access::{Protocol, Target};
use hushgate_formats::classify::Class;
use hushgate_inventory::Inventory;

const WAIT_FOR_RESOLVER: Duration = Duration::from_secs(1);

#[derive(PartialEq, Eq)]
pub enum Destination {
    /// By its name alone. Another name that resolves to this machine can resolve elsewhere tomorrow.
    Loopback,
    Host {
        name: String,
        target: Target,
    },
    Unknown,
}

impl Destination {
    /// Reads an address that `program` is given.
    pub fn of(written: &str, program: &str, inventory: &Inventory) -> Self {
        let address = expanded(written, inventory);
        let mut destination = Self::parse(&address);
        let scheme = match program {
            "curl" | "wget" | "http" | "xh" | "ftp" => Protocol::Plain,
            "https" | "xhs" => Protocol::Https,
            _ => Protocol::Other,
        };
        if let Self::Host { target, .. } = &mut destination
            && scheme_and_rest(&address).is_none()
        {
            target.protocol = scheme;
        }
        destination
    }

    pub fn parse(url: &str) -> Self {
        let (scheme, rest) = scheme_and_rest(url).unwrap_or(("", url));
        let scheme = &*scheme.to_ascii_lowercase();
        if scheme == "file" {
            return Self::Loopback;
        }
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        let (user, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (host, port) = address
            .rsplit_once(':')
            .filter(|_| !address.ends_with(']'))
            .unwrap_or((address, ""));
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        // Programs disagree on where a backslash ends the host, and curl expands braces.
        if user.contains('\\') || host.contains('*') || port.contains(['.', ',']) {
            return Self::Unknown;
        }
        let is_local = |address: IpAddr| address.is_loopback() || address.is_unspecified();
        if host == "localhost"
            || host.ends_with(".localhost")
            || host.trim_matches(['[', ']']).parse().is_ok_and(is_local)
        {
            return Self::Loopback;
        }
        let usual = match scheme {
            "https" | "wss" => Some(443),
            "http" | "ws" => Some(80),
            _ => None,
        };
        let port: Option<u16> = if port.is_empty() {
            usual
        } else {
            port.parse().ok()
        };
        let rule = port
            .map_or_else(|| host.clone(), |port| format!("{host}:{port}"))
            .parse();
        let protocol = match scheme {
            "https" | "wss" => Protocol::Https,
            "http" | "ws" | "ftp" => Protocol::Plain,
            _ => Protocol::Other,
        };
        rule.map_or(Self::Unknown, |rule| Self::Host {
            name: host,
            target: Target::new(rule, protocol),
        })
    }
}

fn scheme_and_rest(url: &str) -> Option<(&str, &str)> {
    url.split_once("://")
        .filter(|(scheme, _)| !scheme.contains(['/', '?']))
}

/// Tells whether every address of `name` is on this machine, as with a local development domain.
///
/// Ask only of a key's own host: the question itself tells the name to whoever serves it.
pub fn resolves_to_loopback(name: &str) -> bool {
    let name = name.to_owned();
    let (sender, answer) = mpsc::channel();
    let look_up = move || {
        sender.send(
            (name, 0)
                .to_socket_addrs()
                .map(Vec::from_iter)
                .unwrap_or_default(),
        )
    };
    if std::thread::Builder::new().spawn(look_up).is_err() {
        return false;
    }
    let addresses = answer.recv_timeout(WAIT_FOR_RESOLVER).unwrap_or_default();
    !addresses.is_empty() && addresses.iter().all(|address| address.ip().is_loopback())
}

/// With the variables that are known filled in. A secret is, only where it is the URL.
fn expanded(written: &str, inventory: &Inventory) -> String {
    let mut pieces = written.split("${");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (expansion, rest) = piece.split_once('}').unwrap_or((piece, ""));
        let (name, default) = expansion
            .split_once(":-")
            .map_or((expansion, None), |(name, default)| (name, Some(default)));
        let exported = inventory
            .context()
            .variable(name)
            .map(|value| value.as_encoded_bytes());
        let key = inventory.keys().find(|key| key.name == name);
        let value = exported.or(inventory
            .variables()
            .get(name)
            .or(key.map(|key| &key.value))
            .map(|value| value.expose()));
        match value
            .map(String::from_utf8_lossy)
            .or(default.map(Into::into))
        {
            Some(value)
                if key.is_none_or(|key| key.class() == Class::Setting) || value.contains("://") =>
            {
                text += &value
            }
            Some(_) => text += "secret",
            None => text += "$",
        }
        text += rest;
    }
    text
}
