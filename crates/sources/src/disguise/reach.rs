//! What a secret's surroundings say of where it is used.

use std::ops::Range;
use std::path::Path;

use hushgate_core::HostRule;
use hushgate_core::url::UrlParts;

use super::place::{line_around, without_port};

const DATABASES: [&str; 14] = [
    "db",
    "database",
    "pg",
    "postgres",
    "postgresql",
    "postgis",
    "mysql",
    "mysql2",
    "mariadb",
    "redis",
    "rediss",
    "valkey",
    "mongo",
    "mongodb",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    LocalDatabase,
    /// A database's password, with no host beside it.
    SomeDatabase,
    Other,
}

fn host(text: &[u8]) -> Option<HostRule> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn is_loopback(text: &[u8]) -> bool {
    text == b"::1" || host(without_port(text.trim_ascii())).is_some_and(|rule| rule.is_loopback())
}

/// The password of a URL such as `postgres://app:…@localhost/app`.
fn local_password(value: &[u8]) -> Option<&[u8]> {
    let url = UrlParts::parse(value)?;
    let scheme = String::from_utf8_lossy(value.strip_prefix(b"jdbc:").unwrap_or(value)).to_ascii_lowercase();
    let is_database = DATABASES.contains(&scheme.split([':', '+']).next()?) && !scheme.contains("host=");
    Some(&value[url.password?]).filter(|_| is_database && is_loopback(&value[url.host]))
}

/// For `secret` in the `value` of `key`. `siblings` are the other variables of its file, or of the environment.
pub fn use_of(key: &str, value: &[u8], secret: &[u8], siblings: &[(String, Vec<u8>)]) -> Use {
    if local_password(value).is_some_and(|password| password.ends_with(secret)) {
        return Use::LocalDatabase;
    }
    let stem = ["PASSWORD", "PASS", "PWD"]
        .iter()
        .find_map(|end| key.strip_suffix(end))
        .map(|stem| stem.strip_suffix("ROOT_").unwrap_or(stem));
    let Some(stem) =
        stem.filter(|stem| stem.split('_').any(|word| DATABASES.contains(&word.to_ascii_lowercase().as_str())))
    else {
        return Use::Other;
    };
    let references = [format!("${{{key}}}"), format!("${key}")];
    let is_used_locally = |(_, other): &(String, Vec<u8>)| {
        local_password(other)
            .is_some_and(|password| password == value || references.iter().any(|name| name.as_bytes() == password))
    };
    match siblings.iter().rfind(|(name, _)| matches!(name.strip_prefix(stem), Some("HOST" | "HOSTNAME" | "SERVER"))) {
        Some((_, host)) if is_loopback(host) => Use::LocalDatabase,
        Some(_) => Use::Other,
        None if siblings.iter().any(is_used_locally) => Use::LocalDatabase,
        None => Use::SomeDatabase,
    }
}

/// The host of an HTTPS URL that holds the secret.
pub fn url_hosts(value: &[u8]) -> Vec<HostRule> {
    UrlParts::parse(value)
        .filter(|_| value.starts_with(b"https://"))
        .and_then(|url| host(&value[url.host]))
        .into_iter()
        .collect()
}

/// For the secret at `range` of another program's credential file.
pub fn in_credentials(path: &Path, text: &[u8], range: &Range<usize>) -> (Use, Vec<HostRule>) {
    let (line, before) = (text[line_around(text, range)].trim_ascii(), String::from_utf8_lossy(&text[..range.start]));
    let section =
        before.lines().rev().find_map(|line| line.trim().strip_prefix('[')?.strip_suffix(']')).unwrap_or_default();
    let local = |is_local: bool| (if is_local { Use::LocalDatabase } else { Use::Other }, Vec::new());
    let names = match path.file_name().unwrap_or_default().to_str().unwrap_or_default() {
        ".pgpass" => return local(line.split(|&byte| byte == b':').next().is_some_and(is_loopback)),
        ".my.cnf" => {
            let lines = text.split(|&byte| byte == b'\n');
            let hosts: Vec<_> = lines
                .filter_map(|line| line.trim_ascii().strip_prefix(b"host")?.trim_ascii().strip_prefix(b"="))
                .collect();
            return local(!hosts.is_empty() && hosts.into_iter().all(is_loopback));
        }
        ".npmrc" => line
            .strip_prefix(b"//")
            .and_then(|rest| rest.split(|&byte| byte == b'/').next())
            .map(|name| String::from_utf8_lossy(name).into_owned()),
        ".netrc" => {
            let words: Vec<_> = before.split_whitespace().collect();
            words
                .windows(2)
                .rfind(|pair| ["machine", "default"].contains(&pair[0]))
                .filter(|pair| pair[0] == "machine")
                .map(|pair| pair[1].to_owned())
        }
        "hosts.yml" => before
            .lines()
            .rfind(|line| !line.starts_with([' ', '#']) && !line.is_empty())
            .map(|line| format!("{0} api.{0} uploads.{0}", line.trim().trim_end_matches(':'))),
        "credentials.toml" | "credentials" if section == "registry" => Some("crates.io".to_owned()),
        ".pypirc" if section == "pypi" => Some("upload.pypi.org".to_owned()),
        _ => {
            return (
                Use::Other,
                memchr::memmem::find(line, b"https://").map(|at| url_hosts(&line[at..])).unwrap_or_default(),
            );
        }
    };
    (Use::Other, names.iter().flat_map(|names| names.split(' ')).filter_map(|name| name.parse().ok()).collect())
}

#[test]
fn only_a_databases_password_beside_loopback_is_local() {
    let is_local = |lines: &str| {
        let pairs: Vec<_> = lines
            .split(' ')
            .filter_map(|line| line.split_once('='))
            .map(|(key, value)| (key.to_owned(), value.as_bytes().to_vec()))
            .collect();
        use_of(&pairs[0].0, &pairs[0].1, b"pw", &pairs) == Use::LocalDatabase
    };
    for lines in [
        "U=postgres://a:pw@localhost:5432/x",
        "U=redis://:pw@[::1]",
        "DB_PASSWORD=pw DB_HOST=127.0.0.1",
        "PGPASSWORD=pw U=mysql://a:${PGPASSWORD}@localhost",
    ] {
        assert!(is_local(lines), "{lines}");
    }
    for lines in [
        "U=https://a:pw@localhost",
        "U=postgres://a:pw@localhost.test",
        "U=postgres://a:pw@localhost?host=x",
        "DB_PASSWORD=pw",
        "SMTP_PASSWORD=pw SMTP_HOST=localhost",
        "KEY=pw U=mysql://a:${KEY}@localhost",
    ] {
        assert!(!is_local(lines), "{lines}");
    }
}
