//! Finds the names that a setting shows: a user's, a database's or a host's.
//!
//! A password that is also such a name is in plain sight anyway, and is too common to hide
//! everywhere.
//!
//! Security property: nothing that may be a credential is taken for a name.

use hushgate_core::name::{self, Hint};
use hushgate_core::url::{UrlParts, without_port};

use super::structured::{each_field, go_mysql_socket};
use crate::spans::{after_last, split_once, up_to};

/// Longer values are lists or documents, and name nothing.
const LONGEST_VALUE: usize = 4096;

const SHORTEST_NAME: usize = 4;
const LONGEST_NAME: usize = 128;

/// How the key of a user's name ends.
const USER_KEY_ENDS: [&str; 4] = ["user", "username", "login", "logname"];

/// How the keys of other names end.
const OTHER_KEY_ENDS: [&str; 4] = ["database", "dbname", "machine", "catalog"];

/// Lists the names that `value` shows, as the value of `key`.
pub fn names_in(key: &str, value: &[u8]) -> Vec<Vec<u8>> {
    let value = value.trim_ascii();
    if value.len() > LONGEST_VALUE {
        return Vec::new();
    }

    let mut names = Names::default();
    names.add_if_named(key, value);
    if let Some(parts) = UrlParts::parse(value) {
        names.add_from_url(value, &parts);
    } else if let Some(socket) = go_mysql_socket(value) {
        let user = up_to(value, b":@");
        let database = up_to(after_last(&value[socket..], b"/"), b"?");
        names.add(user);
        names.add(database);
    } else if value.starts_with(b"{")
        && let Ok(json) = serde_json::from_slice(value)
    {
        each_field("", &json, &mut |key, text| {
            names.add_if_named(key, text.as_bytes());
        });
    }
    if value.contains(&b'=') {
        names.add_from_parameters(value);
    }
    names.0
}

/// Returns whether the value of `key` is in plain sight.
///
/// That of `DB_USER` or `PGDATABASE` is, but not that of `PASSWORD_DB`.
pub fn names_something(key: &str) -> bool {
    let lower = key.to_ascii_lowercase();
    let is_user = lower == "uid" || USER_KEY_ENDS.iter().any(|end| lower.ends_with(end));
    match name::mention(key.as_bytes()) {
        Hint::Password => false,
        Hint::Token => is_user && !name::hint(key.as_bytes()).is_secret(),
        Hint::Setting | Hint::Neutral => {
            is_user
                || OTHER_KEY_ENDS.iter().any(|end| lower.ends_with(end))
                || name::hint(key.as_bytes()) == Hint::Setting
        }
    }
}

/// The names that have been found in one value.
#[derive(Default)]
struct Names(Vec<Vec<u8>>);

impl Names {
    fn add_from_url(&mut self, url: &[u8], parts: &UrlParts) {
        // Without a password after it, the user part may be the credential.
        if let (Some(user), Some(_)) = (&parts.user, &parts.password) {
            self.add(&url[user.clone()]);
        }
        self.add(without_port(&url[parts.host.clone()]));
        // A web address has no database, and its path may be a webhook's secret.
        if !url.starts_with(b"http")
            && let Some(path) = url[parts.host.end..].strip_prefix(b"/")
        {
            self.add(up_to(path, b"/?;#, "));
        }
    }

    /// Adds the names in `Server=db;User Id=shop`, `host=db dbname=shop` or `?user=shop`.
    fn add_from_parameters(&mut self, value: &[u8]) {
        let separators = if value.contains(&b';') {
            b"?&;"
        } else {
            b"?& "
        };
        for parameter in value.split(|byte| separators.contains(byte)) {
            if let Some((key, value)) = split_once(parameter, b'=') {
                let key = String::from_utf8_lossy(key.trim_ascii());
                self.add_if_named(&key, value.trim_ascii());
            }
        }
    }

    /// Adds `value` if its `key` says that it is a name.
    fn add_if_named(&mut self, key: &str, value: &[u8]) {
        if is_spelled_as_name(value) && names_something(key) {
            self.0.push(value.to_vec());
        }
    }

    fn add(&mut self, name: &[u8]) {
        if is_spelled_as_name(name) {
            self.0.push(name.to_vec());
        }
    }
}

fn is_spelled_as_name(value: &[u8]) -> bool {
    (SHORTEST_NAME..=LONGEST_NAME).contains(&value.len())
        && value
            .iter()
            .all(|byte| !byte.is_ascii() || byte.is_ascii_alphanumeric() || b"-_.@".contains(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shows_redfinch(line: &str) -> bool {
        let (key, value) = line.split_once('=').unwrap();
        names_in(key, value.as_bytes()).contains(&b"redfinch".to_vec())
    }

    #[test]
    fn users_databases_and_hosts_are_names() {
        for line in [
            "DB_USER=redfinch",
            "PGDATABASE=redfinch",
            "POSTGRES_DB=redfinch",
            "BASIC_AUTH_USER=redfinch",
            "URL=postgres://redfinch:x@db/y",
            "URL=postgres://app:x@db/redfinch?sslmode=off",
            "URL=postgres://app:x@redfinch:5432/y",
            "URL=jdbc:mysql://db/y?user=redfinch&password=x",
            "DSN=app:x@tcp(db:3306)/redfinch?parseTime=true",
            "CONNECTION=Server=db;User Id=redfinch;Password=x",
            "CONNECTION=host=db dbname=redfinch password=x",
            r#"DB={"user":"redfinch","password":"x"}"#,
        ] {
            assert!(shows_redfinch(line), "{line}");
        }
    }

    #[test]
    fn a_credential_is_no_name() {
        for line in [
            "DB_PASSWORD=redfinch",
            "PASSWORD_DB=redfinch",
            "SECRET_ID=redfinch",
            "OTHER=redfinch",
            "URL=postgres://app:redfinch@db/y",
            "URL=https://redfinch@example.test",
            "HOOK=https://example.test/redfinch",
            "CONNECTION=Server=db;Password=redfinch",
        ] {
            assert!(!shows_redfinch(line), "{line}");
        }
    }
}
