//! Finds the server of a database's password, in a connection string or in the settings beside it.
//!
//! Security property: the shield may show the password of a database on this machine, so anything
//! that leaves a doubt about the host makes it [`unknown`].

use hushgate_core::url::{self, UrlParts};

use super::{Tool, siblings, unknown};
use crate::spans::is_spelled_with;
use crate::syntax::document::keys::words_of;
use crate::syntax::document::tree::Node;
use crate::usage::is_database;
use crate::{Endpoint, Scheme};

/// The names of a server in a connection string, in lower case.
#[rustfmt::skip]
const SERVER_PARAMETERS: [&str; 9] = [
    "server", "host", "hostaddr", "data source", "datasource", "address", "addr",
    "network address", "failover partner",
];

/// The other names by which a connection string is recognised.
#[rustfmt::skip]
const OTHER_PARAMETERS: [&str; 11] = [
    "database", "initial catalog", "dbname", "user id", "uid", "driver", "provider", "endpoint",
    "accountname", "accountendpoint", "hostname",
];

/// What, in a URL's parameters, sends its client to another server.
const DETOURS: [&str; 5] = ["host=", "hostaddr=", "servername=", "socket", "failover"];

/// The settings that only a database has, in lower case and as one word.
#[rustfmt::skip]
const DATABASE_SETTINGS: [&str; 6] = [
    "adapter", "database", "dbname", "engine", "dialect", "driverclassname",
];

/// Returns whether `value` is such as `Server=db;Password=…` or `host=db password=…`.
pub fn is_connection_string(value: &[u8]) -> bool {
    if !value.contains(&b'=') || value.contains(&b'\n') {
        return false;
    }
    let value = String::from_utf8_lossy(value);
    let starts_with_a_name = value
        .split_once('=')
        .is_some_and(|(name, _)| is_spelled_with(name.as_bytes(), b" _:"));
    starts_with_a_name
        && parameters(&value).any(|(name, _)| {
            SERVER_PARAMETERS.contains(&name.as_str()) || OTHER_PARAMETERS.contains(&name.as_str())
        })
}

/// Lists the servers of a `value` that is a database's URL or connection string.
pub fn in_value(trail: &[&Node], value: &str) -> Option<Vec<Endpoint>> {
    if UrlParts::parse(value.as_bytes()).is_some() {
        return of_url(value);
    }
    let names_a_database = parameters(value)
        .any(|(name, _)| ["database", "initial catalog", "dbname"].contains(&name.as_str()));
    if !is_connection_string(value.as_bytes()) || !(names_a_database || is_in_a_database(trail)) {
        return None;
    }
    Some(of_connection_string(value))
}

/// Lists the servers beside the last node of `trail`, if that is a database's password.
pub fn beside(tool: Tool, trail: &[&Node]) -> Option<Vec<Endpoint>> {
    let mut stem = words_of(&trail.last()?.name);
    stem.pop()
        .filter(|last| ["password", "passwd", "pass", "pwd"].contains(&last.as_str()))?;
    stem.pop_if(|last| last == "root");

    let mut is_for_a_database = stem.iter().any(|word| names_a_database(word))
        || (stem.is_empty() && (tool == Tool::Database || is_in_a_database(trail)));
    let mut servers = Vec::new();
    for sibling in siblings(trail)? {
        let words = words_of(&sibling.name);
        let Some(end) = words.strip_prefix(&stem[..]) else {
            continue;
        };
        match end.concat().as_str() {
            "host" | "hostname" | "hostaddr" | "hosts" | "server" | "address" => {
                servers.push(sibling.certain().map_or_else(unknown, of_host));
            }
            "url" | "uri" | "jdbcurl" | "dsn" | "connectionstring" => {
                let found = sibling.certain().and_then(of_address);
                is_for_a_database |= found.is_some();
                servers.extend(found.unwrap_or_else(|| vec![unknown()]));
            }
            setting => is_for_a_database |= DATABASE_SETTINGS.contains(&setting),
        }
    }

    if servers.is_empty() {
        servers.push(of_host(""));
    }
    is_for_a_database.then_some(servers)
}

/// Returns whether the map that `trail` ends in, or the one around it, is named for a database.
fn is_in_a_database(trail: &[&Node]) -> bool {
    let mut maps = trail.iter().rev().skip(1).take(2);
    maps.any(|map| {
        words_of(&map.name)
            .iter()
            .any(|word| names_a_database(word))
    })
}

fn names_a_database(word: &str) -> bool {
    is_database(word) || ["databases", "datasource", "mssql", "sqlserver"].contains(&word)
}

fn of_host(host: &str) -> Endpoint {
    Endpoint::new(Scheme::Database, host.trim())
}

/// Reads a database's URL, or PDO's `mysql:host=db;dbname=app`.
fn of_address(address: &str) -> Option<Vec<Endpoint>> {
    match address.split_once(':')? {
        ("mysql" | "pgsql", rest) if !rest.starts_with('/') => Some(of_connection_string(rest)),
        _ => of_url(address),
    }
}

fn of_url(address: &str) -> Option<Vec<Endpoint>> {
    let scheme = str::from_utf8(url::scheme(address.as_bytes())?).ok()?;
    let product = scheme.split([':', '+']).next()?;
    if !names_a_database(product) && !["jdbc", "r2dbc"].contains(&product) {
        return None;
    }

    let parts = UrlParts::parse(address.as_bytes())?;
    let lower = address.to_ascii_lowercase();
    // SQL Server's parameters follow the host, and an `@` in one of them would hide it.
    let has_hidden_host = address[..parts.host.start].contains(';');
    if has_hidden_host || DETOURS.iter().any(|detour| lower.contains(detour)) {
        return Some(vec![unknown()]);
    }
    let hosts = address[parts.host].split(';').next()?;
    Some(hosts.split(',').map(of_host).collect())
}

fn of_connection_string(value: &str) -> Vec<Endpoint> {
    let mut servers = Vec::new();
    for (name, server) in parameters(value) {
        if SERVER_PARAMETERS.contains(&name.as_str()) {
            servers.push(of_sql_server(server));
        }
    }
    if servers.is_empty() {
        servers.push(unknown());
    }
    servers
}

/// Reads `host`, `tcp:host,1433` or `host\instance`.
fn of_sql_server(server: &str) -> Endpoint {
    let server = server.strip_prefix("tcp:").unwrap_or(server);
    let (server, port) = server.split_once(',').unwrap_or((server, "0"));
    if port.trim().parse::<u16>().is_err() {
        return unknown();
    }
    match server.split('\\').next().unwrap_or_default() {
        "." | "(local)" | "(localdb)" => of_host("localhost"),
        "" => unknown(),
        host => of_host(host),
    }
}

/// Lists the parameters of a connection string, with their names in lower case.
fn parameters(value: &str) -> impl Iterator<Item = (String, &str)> {
    let separator = if value.contains(';') { ';' } else { ' ' };
    value
        .split(separator)
        .filter_map(|parameter| parameter.split_once('='))
        .map(|(name, value)| (name.trim().to_ascii_lowercase(), value.trim()))
}
