//! What a variable's or field's name says about its value.

use crate::text;

/// What a name suggests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// Chosen by a person, so it may be short: `DB_PASSWORD`.
    Password,
    /// Issued by a machine: `apiKey`, `SESSION_SECRET`.
    Token,
    /// `TOKEN_TTL`, `AUTH_URL`, `SORT_KEY`.
    Setting,
    Neutral,
}

impl Hint {
    pub fn is_secret(self) -> bool {
        matches!(self, Self::Password | Self::Token)
    }
}

/// A name that ends in one of these describes a secret at most.
fn is_setting_word(word: &str) -> bool {
    matches!(
        word,
        "algorithms"
            | "arch"
            | "charset"
            | "collation"
            | "expire"
            | "hasher"
            | "header"
            | "log"
            | "memory"
            | "schemas"
            | "subject"
            | "addr"
            | "address"
            | "age"
            | "alg"
            | "algo"
            | "algorithm"
            | "args"
            | "audience"
            | "backend"
            | "branch"
            | "bucket"
            | "bytes"
            | "channel"
            | "class"
            | "cmd"
            | "color"
            | "command"
            | "connection"
            | "count"
            | "currency"
            | "database"
            | "days"
            | "db"
            | "debug"
            | "delay"
            | "dir"
            | "directory"
            | "disabled"
            | "domain"
            | "domains"
            | "driver"
            | "duration"
            | "email"
            | "enabled"
            | "encoding"
            | "endpoint"
            | "engine"
            | "env"
            | "environment"
            | "expiration"
            | "expires"
            | "expiry"
            | "file"
            | "filename"
            | "flags"
            | "folder"
            | "format"
            | "from"
            | "group"
            | "helper"
            | "home"
            | "host"
            | "hostname"
            | "hosts"
            | "hours"
            | "id"
            | "image"
            | "in"
            | "index"
            | "interval"
            | "issuer"
            | "label"
            | "lang"
            | "language"
            | "length"
            | "level"
            | "lifetime"
            | "limit"
            | "locale"
            | "location"
            | "method"
            | "minutes"
            | "mode"
            | "model"
            | "ms"
            | "name"
            | "namespace"
            | "options"
            | "opts"
            | "org"
            | "origin"
            | "origins"
            | "path"
            | "port"
            | "prefix"
            | "profile"
            | "project"
            | "protocol"
            | "provider"
            | "queue"
            | "realm"
            | "region"
            | "repo"
            | "required"
            | "retries"
            | "role"
            | "rounds"
            | "schema"
            | "scheme"
            | "scope"
            | "scopes"
            | "seconds"
            | "server"
            | "service"
            | "size"
            | "sock"
            | "socket"
            | "source"
            | "stage"
            | "store"
            | "strategy"
            | "suffix"
            | "table"
            | "tag"
            | "threads"
            | "timeout"
            | "timezone"
            | "title"
            | "topic"
            | "ttl"
            | "type"
            | "tz"
            | "uri"
            | "url"
            | "user"
            | "username"
            | "version"
            | "workers"
            | "zone"
    )
}

/// Keys of these kinds open nothing.
fn is_lookup_word(word: &str) -> bool {
    matches!(
        word,
        "cache"
            | "config"
            | "foreign"
            | "hot"
            | "idempotency"
            | "index"
            | "lookup"
            | "object"
            | "partition"
            | "primary"
            | "range"
            | "routing"
            | "row"
            | "shard"
            | "sort"
    )
}

fn secret_word(word: &str) -> Option<Hint> {
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    if matches!(word, "pass" | "pw" | "pwd" | "pin" | "passcode")
        || ends(&["password", "passwd", "passphrase"])
    {
        return Some(Hint::Password);
    }
    let whole = matches!(
        word,
        "key"
            | "keys"
            | "auth"
            | "authorization"
            | "bearer"
            | "cookie"
            | "credential"
            | "credentials"
            | "creds"
            | "jwt"
            | "mnemonic"
            | "pat"
            | "pepper"
            | "salt"
            | "secrets"
            | "sig"
            | "signature"
    );
    (whole
        || ends(&[
            "secret",
            "token",
            "apikey",
            "accesskey",
            "secretkey",
            "privatekey",
            "authkey",
        ]))
    .then_some(Hint::Token)
}

/// Judges a name in any style: `SNAKE_CASE`, `camelCase`, `kebab-case` or dotted.
pub fn hint(name: &[u8]) -> Hint {
    let lower = String::from_utf8_lossy(name).to_ascii_lowercase();
    let words: Vec<&str> = text::words(name)
        .filter_map(|word| lower.get(word))
        .collect();
    match words[..] {
        [] => Hint::Neutral,
        _ if name == b"PWD" || name == b"OLDPWD" => Hint::Setting,
        [.., last] if is_setting_word(last) => Hint::Setting,
        [.., kind, "key" | "keys"] if is_lookup_word(kind) => Hint::Setting,
        [
            "max" | "min" | "enable" | "disable" | "use" | "is" | "has" | "allow" | "require"
            | "skip",
            _,
            ..,
        ] => Hint::Setting,
        _ => words
            .iter()
            .rev()
            .find_map(|word| secret_word(word))
            .unwrap_or(Hint::Neutral),
    }
}

/// What the name would suggest if its last word did not make it a setting's: `PASSWORD_DB` and `PASSWORD_FILE` alike.
pub fn mention(name: &[u8]) -> Hint {
    let lower = String::from_utf8_lossy(name).to_ascii_lowercase();
    text::words(name)
        .find_map(|word| secret_word(lower.get(word)?))
        .unwrap_or(Hint::Neutral)
}

/// Whether a shell can expand `name` as a variable.
pub fn is_variable(name: &[u8]) -> bool {
    name.first().is_some_and(|b| !b.is_ascii_digit())
        && name.iter().all(|b| b.is_ascii_alphanumeric() || *b == b'_')
}

/// The first `{{KEY}}` in `text`: what precedes it, the key, and what follows.
pub fn placeholder(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices("{{").find_map(|(at, _)| {
        let rest = text[at + 2..].trim_start_matches(' ');
        let (key, rest) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c))?);
        Some((
            &text[..at],
            key,
            rest.trim_start_matches(' ')
                .strip_prefix("}}")
                .filter(|_| !key.is_empty())?,
        ))
    })
}

/// The key of each `{{KEY}}` in `text`.
pub fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(placeholder(text), |(_, _, rest)| placeholder(rest))
        .map(|(_, key, _)| key)
}

#[test]
fn names_are_judged_by_their_words() {
    let expect = |want: Hint, names: &[&str]| {
        for name in names {
            assert_eq!(hint(name.as_bytes()), want, "{name}");
        }
    };
    expect(
        Hint::Password,
        &[
            "DB_PASSWORD",
            "PGPASSWORD",
            "MYSQL_PWD",
            "smtp.pass",
            "PIN",
            "Pwd_2",
        ],
    );
    expect(
        Hint::Token,
        &[
            "apiKey",
            "_authToken",
            "SECRET_KEY_BASE",
            "X-Api-Key",
            "GITHUB_PAT",
            "AZURE_STORAGE_KEY",
        ],
    );
    expect(
        Hint::Setting,
        &[
            "TOKEN_TTL",
            "MAX_TOKENS",
            "SSH_AUTH_SOCK",
            "PWD",
            "SORT_KEY",
            "GIT_CONFIG_KEY_0",
        ],
    );
    expect(
        Hint::Neutral,
        &[
            "K",
            "GIT_ASKPASS",
            "KEYBOARD",
            "AUTHOR",
            "TOKENIZERS_PARALLELISM",
            "",
        ],
    );
}
