//! The names that a setting shows: a user's, a database's, a host's.

use hushgate_core::name::{self, Hint};
use hushgate_core::url::{UrlParts, without_port};
use memchr::memmem;

use super::structured;

/// Longer values are lists or documents, and name nothing.
const LONGEST_VALUE: usize = 4096;
const LONGEST_NAME: usize = 128;

/// The names that `value` shows, as the value of `key`.
pub fn names_in(key: &str, value: &[u8]) -> Vec<Vec<u8>> {
    let value = value.trim_ascii();
    let mut names = Vec::new();
    if value.len() > LONGEST_VALUE {
        return names;
    }
    add_if_named(&mut names, key, value);
    if let Some(parts) = UrlParts::parse(value) {
        add_from_url(&mut names, value, &parts);
    } else if let Some(socket) =
        memmem::rfind(value, b"@tcp(").or_else(|| memmem::rfind(value, b"@unix("))
    {
        add(&mut names, up_to(value, b":@"));
        add(
            &mut names,
            up_to(
                value[socket..]
                    .rsplit(|&byte| byte == b'/')
                    .next()
                    .unwrap_or_default(),
                b"?",
            ),
        );
    } else if value.starts_with(b"{")
        && let Ok(json) = serde_json::from_slice(value)
    {
        structured::each_field("", &json, &mut |field, text| {
            add_if_named(&mut names, field, text.as_bytes())
        });
    }
    if value.contains(&b'=') {
        add_from_parameters(&mut names, value);
    }
    names
}

fn add_from_url(names: &mut Vec<Vec<u8>>, url: &[u8], parts: &UrlParts) {
    // Without a password after it, the user part may be the credential.
    if let (Some(user), Some(_)) = (&parts.user, &parts.password) {
        add(names, &url[user.clone()]);
    }
    add(names, without_port(&url[parts.host.clone()]));
    // A web address has no database, and its path may be a webhook's secret.
    if !url.starts_with(b"http")
        && let Some(path) = url[parts.host.end..].strip_prefix(b"/")
    {
        add(names, up_to(path, b"/?;#, "));
    }
}

/// `Server=db;User Id=shop`, `host=db dbname=shop` or `?user=shop`.
fn add_from_parameters(names: &mut Vec<Vec<u8>>, value: &[u8]) {
    let separators: &[u8] = if value.contains(&b';') {
        b"?&;"
    } else {
        b"?& "
    };
    for parameter in value.split(|byte| separators.contains(byte)) {
        let key = up_to(parameter, b"=");
        if let Some(text) = parameter.get(key.len() + 1..) {
            add_if_named(
                names,
                &String::from_utf8_lossy(key.trim_ascii()),
                text.trim_ascii(),
            );
        }
    }
}

fn add_if_named(names: &mut Vec<Vec<u8>>, key: &str, value: &[u8]) {
    if is_spelled_as_name(value) && names_something(key) {
        names.push(value.to_vec());
    }
}

fn add(names: &mut Vec<Vec<u8>>, name: &[u8]) {
    if is_spelled_as_name(name) {
        names.push(name.to_vec());
    }
}

fn is_spelled_as_name(value: &[u8]) -> bool {
    let belongs =
        |byte: &u8| !byte.is_ascii() || byte.is_ascii_alphanumeric() || b"-_.@".contains(byte);
    (4..=LONGEST_NAME).contains(&value.len()) && value.iter().all(belongs)
}

/// Whether the value of `key` is in plain sight: `DB_USER` or `PGDATABASE`, but not `PASSWORD_DB`.
pub fn names_something(key: &str) -> bool {
    const USERS: [&str; 4] = ["user", "username", "login", "logname"];
    const OTHERS: [&str; 4] = ["database", "dbname", "machine", "catalog"];
    let lower = key.to_ascii_lowercase();
    let is_user = lower == "uid" || USERS.iter().any(|end| lower.ends_with(end));
    match name::mention(key.as_bytes()) {
        Hint::Password => false,
        Hint::Token => is_user && !name::hint(key.as_bytes()).is_secret(),
        Hint::Setting | Hint::Neutral => {
            is_user
                || OTHERS.iter().any(|end| lower.ends_with(end))
                || name::hint(key.as_bytes()) == Hint::Setting
        }
    }
}

fn up_to<'t>(text: &'t [u8], ends: &[u8]) -> &'t [u8] {
    text.split(|byte| ends.contains(byte))
        .next()
        .unwrap_or_default()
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
