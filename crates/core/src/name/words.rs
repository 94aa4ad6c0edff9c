//! The words that tell what a name is for. All are in lower case.

use super::Hint;

/// The endings of words that name a password, as in `PGPASSWORD`.
const PASSWORD_ENDINGS: [&str; 3] = ["password", "passwd", "passphrase"];

/// The endings of words that name a token, as in `authtoken`.
const TOKEN_ENDINGS: [&str; 7] = [
    "secret",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "authkey",
];

/// Returns the kind of secret that `word` names, if it names one.
pub(super) fn secret_kind(word: &str) -> Option<Hint> {
    if is_password_word(word) || has_ending(word, &PASSWORD_ENDINGS) {
        return Some(Hint::Password);
    }
    if is_token_word(word) || has_ending(word, &TOKEN_ENDINGS) {
        return Some(Hint::Token);
    }
    None
}

fn has_ending(word: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| word.ends_with(ending))
}

fn is_password_word(word: &str) -> bool {
    matches!(word, "pass" | "pw" | "pwd" | "pin" | "passcode")
}

#[rustfmt::skip]
fn is_token_word(word: &str) -> bool {
    matches!(
        word,
        "auth" | "authorization" | "bearer" | "cookie" | "credential" | "credentials" | "creds"
        | "jwt" | "key" | "keys" | "mnemonic" | "pat" | "pepper" | "salt" | "secrets" | "sig"
        | "signature"
    )
}

/// Returns whether a name that starts with `word` is a switch or a limit, as `MAX_TOKENS` is.
#[rustfmt::skip]
pub(super) fn opens_a_setting(word: &str) -> bool {
    matches!(
        word,
        "allow" | "disable" | "enable" | "has" | "is" | "max" | "min" | "require" | "skip"
        | "use"
    )
}

/// Returns whether a key of this kind opens nothing, as with `SORT_KEY`.
#[rustfmt::skip]
pub(super) fn is_kind_of_lookup(word: &str) -> bool {
    matches!(
        word,
        "cache" | "config" | "foreign" | "hot" | "idempotency" | "index" | "lookup" | "object"
        | "partition" | "primary" | "range" | "routing" | "row" | "shard" | "sort"
    )
}

/// Returns whether a name that ends in `word` at most describes a secret, as `TOKEN_TTL` does.
#[rustfmt::skip]
pub(super) fn ends_a_setting(word: &str) -> bool {
    matches!(
        word,
        "addr" | "address" | "age" | "alg" | "algo" | "algorithm" | "algorithms" | "arch"
        | "args" | "audience" | "backend" | "branch" | "bucket" | "bytes" | "channel" | "charset"
        | "class" | "cmd" | "collation" | "color" | "command" | "connection" | "count"
        | "currency" | "database" | "days" | "db" | "debug" | "delay" | "dir" | "directory"
        | "disabled" | "domain" | "domains" | "driver" | "duration" | "email" | "enabled"
        | "encoding" | "endpoint" | "engine" | "env" | "environment" | "expiration" | "expire"
        | "expires" | "expiry" | "file" | "filename" | "flags" | "folder" | "format" | "from"
        | "group" | "hasher" | "header" | "helper" | "home" | "host" | "hostname" | "hosts"
        | "hours" | "id" | "image" | "in" | "index" | "interval" | "issuer" | "label" | "lang"
        | "language" | "length" | "level" | "lifetime" | "limit" | "locale" | "location" | "log"
        | "memory" | "method" | "minutes" | "mode" | "model" | "ms" | "name" | "namespace"
        | "options" | "opts" | "org" | "origin" | "origins" | "path" | "port" | "prefix"
        | "profile" | "project" | "protocol" | "provider" | "queue" | "realm" | "region" | "repo"
        | "required" | "retries" | "role" | "rounds" | "schema" | "schemas" | "scheme" | "scope"
        | "scopes" | "seconds" | "server" | "service" | "size" | "sock" | "socket" | "source"
        | "stage" | "store" | "strategy" | "subject" | "suffix" | "table" | "tag" | "threads"
        | "timeout" | "timezone" | "title" | "topic" | "ttl" | "type" | "tz" | "uri" | "url"
        | "user" | "username" | "version" | "workers" | "zone"
    )
}
