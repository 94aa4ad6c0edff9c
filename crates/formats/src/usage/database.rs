//! Tells whether a variable holds the password of a database on this machine.
//!
//! Security property: the shield may show such a password, so anything that leaves a doubt about
//! the host makes it not local.

use hushgate_core::url::{self, UrlParts};

use super::UsedFor;
use crate::endpoint::is_local_server;

/// Words that name a database, in a key or as a URL's scheme.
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

/// A variable of an env file or of the environment.
#[derive(Clone, Copy)]
pub struct Variable<'v> {
    /// Its name.
    pub key: &'v str,
    /// Its value, in which references are not expanded.
    pub value: &'v [u8],
}

/// Tells what `secret`, which is in the value of `variable`, is for.
///
/// `siblings` are the variables of the same file, or those of the environment.
pub fn purpose_of(variable: Variable, secret: &[u8], siblings: &[Variable]) -> UsedFor {
    if local_password(variable.value).is_some_and(|password| password.ends_with(secret)) {
        return UsedFor::LocalDatabase;
    }
    let Some(stem) = password_stem(variable.key).filter(|stem| names_a_database(stem)) else {
        return UsedFor::Other;
    };

    let host = siblings.iter().rfind(|sibling| {
        let end = sibling.key.strip_prefix(stem);
        matches!(end, Some("HOST" | "HOSTNAME" | "SERVER"))
    });
    match host {
        Some(host) if is_local_server(host.value) => UsedFor::LocalDatabase,
        Some(_) => UsedFor::Other,
        None if is_in_local_url(variable, siblings) => UsedFor::LocalDatabase,
        None => UsedFor::SomeDatabase,
    }
}

/// Returns what the `key` of a password shares with that of its host: `DB_` for `DB_ROOT_PASSWORD`.
pub(crate) fn password_stem(key: &str) -> Option<&str> {
    let stem = ["PASSWORD", "PASS", "PWD"]
        .iter()
        .find_map(|end| key.strip_suffix(end))?;
    Some(stem.strip_suffix("ROOT_").unwrap_or(stem))
}

fn names_a_database(stem: &str) -> bool {
    stem.split('_').any(is_database)
}

/// Returns whether `word` names a database.
pub(crate) fn is_database(word: &str) -> bool {
    DATABASES.iter().any(|name| word.eq_ignore_ascii_case(name))
}

/// Returns whether a local database's URL among `siblings` has `password`, or refers to it.
fn is_in_local_url(password: Variable, siblings: &[Variable]) -> bool {
    let braced = format!("${{{}}}", password.key);
    let bare = format!("${}", password.key);
    let spellings = [password.value, braced.as_bytes(), bare.as_bytes()];
    siblings
        .iter()
        .filter_map(|sibling| local_password(sibling.value))
        .any(|used| spellings.contains(&used))
}

/// Returns the password of a URL such as `postgres://app:…@localhost/app`.
fn local_password(value: &[u8]) -> Option<&[u8]> {
    let parts = UrlParts::parse(value)?;
    let password = &value[parts.password?];

    let scheme = str::from_utf8(url::scheme(value)?).ok()?;
    let scheme = scheme.strip_prefix("jdbc:").unwrap_or(scheme);
    let product = scheme.split([':', '+']).next()?;
    // Such a parameter sends the client somewhere else.
    let has_other_host = value
        .windows(b"host=".len())
        .any(|window| window.eq_ignore_ascii_case(b"host="));

    if is_database(product) && !has_other_host && is_local_server(&value[parts.host]) {
        Some(password)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the purpose of `pw` in the first of the `assignments`.
    fn purpose(assignments: &[&str]) -> UsedFor {
        let variables: Vec<_> = assignments
            .iter()
            .filter_map(|assignment| assignment.split_once('='))
            .map(|(key, value)| Variable {
                key,
                value: value.as_bytes(),
            })
            .collect();
        purpose_of(variables[0], b"pw", &variables)
    }

    #[test]
    fn a_databases_password_beside_loopback_is_local() {
        for assignments in [
            &["U=postgres://a:pw@localhost:5432/x"][..],
            &["U=redis://:pw@[::1]"],
            &["U=jdbc:MySQL+pool://a:pw@127.0.0.1"],
            &["DB_PASSWORD=pw", "DB_HOST=127.0.0.1"],
            &["MYSQL_ROOT_PASSWORD=pw", "MYSQL_HOST=::1"],
            &["PGPASSWORD=pw", "U=mysql://a:${PGPASSWORD}@localhost"],
        ] {
            assert_eq!(
                purpose(assignments),
                UsedFor::LocalDatabase,
                "{assignments:?}"
            );
        }
    }

    #[test]
    fn no_other_secret_is_local() {
        for assignments in [
            &["U=https://a:pw@localhost"][..],
            &["U=postgres://a:pw@localhost.test"],
            &["U=postgres://a:pw@localhost?host=x"],
            &["U=postgres://a:other@localhost?key=pw"],
            &["SMTP_PASSWORD=pw", "SMTP_HOST=localhost"],
            &["KEY=pw", "U=mysql://a:${KEY}@localhost"],
            &["DB_PASSWORD=pw", "DB_HOST=localhost", "DB_HOST=a.test"],
            &[
                "DB_PASSWORD=pw",
                "DB_HOST=a.test",
                "U=mysql://a:pw@localhost",
            ],
        ] {
            assert_eq!(purpose(assignments), UsedFor::Other, "{assignments:?}");
        }
    }

    #[test]
    fn a_databases_password_with_no_host_is_undecided() {
        assert_eq!(purpose(&["DB_PASSWORD=pw"]), UsedFor::SomeDatabase);
    }
}
