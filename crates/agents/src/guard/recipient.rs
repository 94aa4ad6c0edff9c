//! Works out which host an address in a command leads to.
//!
//! Security property: an address that programs may read in different ways has no known host, so it
//! is never taken for a key's own.

use std::borrow::Cow;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use hushgate_core::access::{Protocol, Target};
use hushgate_core::loopback;
use hushgate_core::url::{self, Address};
use hushgate_formats::classify::Class;
use hushgate_inventory::Inventory;
use hushgate_platform::log::{Name, debug};

const WAIT_FOR_RESOLVER: Duration = Duration::from_secs(1);

/// What stands in an address for a secret. It can be part of a host's name.
const SECRET_PART: &str = "secret";

/// What stands in an address for a variable that is not known. No host's name has it.
const UNKNOWN_PART: &str = "$";

/// Who gets the data that a program sends.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Recipient {
    /// This machine, by the address alone. Another name that resolves to it today can resolve
    /// elsewhere tomorrow.
    ThisMachine,
    /// Any other host.
    Host {
        /// The host in lower case, without its port.
        name: String,
        /// The host as the rules of a key are asked about it.
        target: Target,
    },
    /// The address does not tell.
    Unknown,
}

impl Recipient {
    /// Reads an address as it is `written` for `program`, with any variables in it.
    pub fn of_argument(written: &str, program: &str, inventory: &Inventory) -> Self {
        Self::parse(
            &with_variables(written, inventory),
            default_protocol(program),
        )
    }

    /// Reads a URL that no shell expands.
    pub fn of_url(url: &str) -> Self {
        Self::parse(url, Protocol::Other)
    }

    /// Returns the name of the host, if it is known and is not this machine.
    pub fn host_name(&self) -> Option<&str> {
        match self {
            Self::Host { name, .. } => Some(name),
            Self::ThisMachine | Self::Unknown => None,
        }
    }

    /// Reads `text`, which is reached by the protocol `without_scheme` if it names none.
    fn parse(text: &str, without_scheme: Protocol) -> Self {
        let address = Address::parse(text);
        let scheme = address.scheme.map(str::to_ascii_lowercase);
        let scheme = scheme.as_deref();
        if scheme == Some("file") {
            return Self::ThisMachine;
        }
        if is_ambiguous(&address) {
            return Self::Unknown;
        }

        let name = address.host.trim_end_matches('.').to_ascii_lowercase();
        if is_this_machine(&name) {
            return Self::ThisMachine;
        }

        let port = match address.port {
            "" => scheme.and_then(url::default_port),
            written => written.parse().ok(),
        };
        let host = match port {
            Some(port) => format!("{name}:{port}").parse(),
            None => name.parse(),
        };
        let Ok(host) = host else {
            return Self::Unknown;
        };

        let protocol = scheme.map_or(without_scheme, protocol_of_scheme);
        Self::Host {
            name,
            target: Target::new(host, protocol),
        }
    }
}

/// Tells whether `address` may lead to another host than it seems to, or to several.
///
/// Programs disagree on where a backslash ends the host, and curl expands lists in braces.
fn is_ambiguous(address: &Address) -> bool {
    address.login.contains('\\') || address.host.contains('*') || address.port.contains(['.', ','])
}

/// Tells whether the guard lets anything go to the lower-case `host`.
///
/// This exception is the guard's own. Besides loopback it takes in the names below `localhost`, and
/// the address `0.0.0.0` that development servers print as theirs.
fn is_this_machine(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    loopback::is_host(host)
        || host.ends_with(".localhost")
        || address.is_ok_and(|address| address.is_unspecified())
}

fn protocol_of_scheme(scheme: &str) -> Protocol {
    match scheme {
        "https" | "wss" => Protocol::Https,
        "http" | "ws" | "ftp" => Protocol::Plain,
        _ => Protocol::Other,
    }
}

/// Returns the protocol that `program` uses for an address without a scheme.
fn default_protocol(program: &str) -> Protocol {
    match program {
        "curl" | "wget" | "http" | "xh" | "ftp" => Protocol::Plain,
        "https" | "xhs" => Protocol::Https,
        _ => Protocol::Other,
    }
}

/// Tells whether every address of `name` is on this machine, as with a local development domain.
///
/// Ask only of a key's own host: the question itself tells the name to whoever serves it.
pub(super) fn resolves_to_loopback(name: &str) -> bool {
    let addresses = look_up(name);
    let is_local = !addresses.is_empty()
        && addresses
            .iter()
            .all(|address| loopback::is_address(address.ip()));
    debug!(
        "looked up a key's own host",
        host = Name(name),
        addresses = addresses,
        is_local = is_local
    );
    is_local
}

/// Returns the addresses of `name`, or none if the resolver fails or is slow.
fn look_up(name: &str) -> Vec<SocketAddr> {
    // The system's resolver has no time limit, so it gets a thread that can be left behind.
    let (sender, answer) = mpsc::channel();
    let query = (name.to_owned(), 0);
    let started = thread::Builder::new().spawn(move || sender.send(query.to_socket_addrs()));
    if let Err(error) = started {
        debug!(
            "could not start to look up a host",
            host = Name(name),
            cause = error
        );
        return Vec::new();
    }

    match answer.recv_timeout(WAIT_FOR_RESOLVER) {
        Ok(Ok(addresses)) => return addresses.collect(),
        Ok(Err(error)) => debug!("could not look up a host", host = Name(name), cause = error),
        Err(_) => debug!("gave up waiting for the resolver", host = Name(name)),
    }
    Vec::new()
}

/// Fills in each `${NAME}` and `${NAME:-default}` in `written`.
fn with_variables(written: &str, inventory: &Inventory) -> String {
    let mut pieces = written.split("${");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (expansion, rest) = piece.split_once('}').unwrap_or((piece, ""));
        text += &expand(expansion, inventory);
        text += rest;
    }
    text
}

/// Returns the text for `NAME` or `NAME:-default`. A secret is filled in only if it is a URL.
fn expand<'t>(expansion: &'t str, inventory: &'t Inventory) -> Cow<'t, str> {
    let (name, default) = match expansion.split_once(":-") {
        Some((name, default)) => (name, Some(default)),
        None => (expansion, None),
    };
    let key = inventory.keys().find(|key| key.name == name);

    let value = if let Some(exported) = inventory.context().variable(name) {
        String::from_utf8_lossy(exported.as_encoded_bytes())
    } else if let Some(known) = inventory
        .variables()
        .get(name)
        .or(key.map(|key| &key.value))
    {
        String::from_utf8_lossy(known.expose())
    } else if let Some(default) = default {
        Cow::Borrowed(default)
    } else {
        return Cow::Borrowed(UNKNOWN_PART);
    };

    let is_secret = key.is_some_and(|key| key.class() != Class::Setting);
    if is_secret && !value.contains(url::SCHEME_END) {
        return Cow::Borrowed(SECRET_PART);
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guard::testing::{Project, made_up};
    use crate::tool;

    fn host(name: &str, rule: &str, protocol: Protocol) -> Recipient {
        Recipient::Host {
            name: name.to_owned(),
            target: Target::new(rule.parse().unwrap(), protocol),
        }
    }

    #[test]
    fn the_scheme_gives_the_protocol_and_the_usual_port() {
        for (url, rule, protocol) in [
            ("https://a.test/x", "a.test:443", Protocol::Https),
            ("HTTP://A.Test./x", "a.test:80", Protocol::Plain),
            ("wss://a.test:8443", "a.test:8443", Protocol::Https),
            ("https://a.test:$/x", "a.test", Protocol::Https),
            ("ftp://a.test", "a.test", Protocol::Plain),
            (
                "postgres://me:pw@a.test:5432/db",
                "a.test:5432",
                Protocol::Other,
            ),
            ("me@a.test", "a.test", Protocol::Other),
        ] {
            assert_eq!(
                Recipient::of_url(url),
                host("a.test", rule, protocol),
                "{url}"
            );
        }
    }

    #[test]
    fn the_host_is_the_one_that_a_program_connects_to() {
        for url in [
            "https://own.test@other.test/",
            "https://localhost:80@other.test/",
            "https://other.test/@own.test",
            "https://other.test#@own.test",
            "https://other.test?@localhost",
            "x://other.test:a/b@own.test",
            "other.test/?to=https://own.test",
        ] {
            assert_eq!(
                Recipient::of_url(url).host_name(),
                Some("other.test"),
                "{url}"
            );
        }
    }

    #[test]
    fn an_address_that_can_be_read_in_two_ways_is_unknown() {
        for url in [
            "",
            r"https://other.test\@own.test",
            r"https://other.test\@localhost",
            "https://{own,other}.test",
            "https://own.test:{1,2}",
            "https://localhost:80.other.test",
            "https://*.own.test",
            "https://$.own.test",
        ] {
            assert_eq!(Recipient::of_url(url), Recipient::Unknown, "{url}");
        }
    }

    #[test]
    fn this_machine_is_told_by_the_address_alone() {
        for url in [
            "localhost:3000/x",
            "http://LOCALHOST.",
            "http://app.localhost",
            "http://127.0.0.2",
            "http://[::1]:8080",
            "http://0.0.0.0:8000",
            "http://[::]",
            "FILE:///tmp/x",
        ] {
            assert_eq!(Recipient::of_url(url), Recipient::ThisMachine, "{url}");
        }
        for url in [
            "localhost.a.test",
            "notlocalhost",
            "127.0.0.1.a.test",
            "192.0.2.1",
            "[2001:db8::1]",
        ] {
            assert!(Recipient::of_url(url).host_name().is_some(), "{url}");
        }
    }

    #[test]
    fn a_program_chooses_the_protocol_only_where_no_scheme_does() {
        let project = Project::new();
        let inventory = tool::project_inventory(project.context.clone()).unwrap();

        for (address, program, rule, protocol) in [
            ("a.test", "curl", "a.test", Protocol::Plain),
            ("a.test", "https", "a.test", Protocol::Https),
            ("a.test", "ssh", "a.test", Protocol::Other),
            ("https://a.test", "curl", "a.test:443", Protocol::Https),
            ("http://a.test", "https", "a.test:80", Protocol::Plain),
        ] {
            let recipient = Recipient::of_argument(address, program, &inventory);
            assert_eq!(
                recipient,
                host("a.test", rule, protocol),
                "{program} {address}"
            );
        }
    }

    #[test]
    fn variables_are_filled_in_but_a_secret_only_if_it_is_a_url() {
        let database = format!("postgres://me:{}@db.test/app", made_up("db"));
        let env_file = format!(
            "HOST=file.test\nPORT=81\nAPI_TOKEN={}\nDATABASE_URL={database}\n",
            made_up("a")
        );
        let project = Project::new()
            .file(".env", &env_file)
            .variable("HOST", "exported.test");
        let inventory = tool::project_inventory(project.context.clone()).unwrap();

        for (written, expected) in [
            ("${HOST}:${PORT}/x", "exported.test:81/x"),
            ("${HOST:-a.test}", "exported.test"),
            ("${UNSET:-a.test}", "a.test"),
            ("${UNSET}.a.test", "$.a.test"),
            ("${API_TOKEN}.a.test", "secret.a.test"),
            ("${DATABASE_URL}", &database),
        ] {
            assert_eq!(with_variables(written, &inventory), expected);
        }
    }
}
