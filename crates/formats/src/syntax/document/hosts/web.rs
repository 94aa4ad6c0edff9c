//! Finds the URL that the settings around a secret give for it.

use super::{server, siblings};
use crate::syntax::document::keys::words_of;
use crate::syntax::document::tree::Node;
use crate::{Endpoint, Scheme};

/// The words at the end of a secret's name that do not say whose it is.
#[rustfmt::skip]
const SECRET_WORDS: [&str; 12] = [
    "key", "apikey", "token", "secret", "password", "pass", "api", "access", "auth", "bearer",
    "personal", "private",
];

/// The same for the name of a URL. It must end in one of the first six.
#[rustfmt::skip]
const URL_WORDS: [&str; 10] = [
    "url", "uri", "endpoint", "address", "addr", "host", "server", "base", "api", "http",
];
const URL_ENDINGS: usize = 6;

/// The words that name a service which hands out other secrets.
const SECRET_STORES: [&str; 7] = [
    "vault",
    "bao",
    "openbao",
    "tfe",
    "doppler",
    "infisical",
    "op",
];

/// Lists the server of the secret that `trail` leads to, if exactly one URL is for it.
pub fn beside(trail: &[&Node]) -> Option<Vec<Endpoint>> {
    let [.., parent, secret] = trail else {
        return None;
    };
    let urls = if words_of(&parent.name)
        .last()
        .is_some_and(|word| word == "headers")
    {
        urls_with_stem(siblings(&trail[..trail.len() - 1])?, &[])
    } else if parent.is_called("args") {
        urls_in_arguments(siblings(trail)?)
    } else if is_for_signing(&words_of(&secret.name)) {
        Vec::new()
    } else {
        urls_with_stem(
            siblings(trail)?,
            &stem(words_of(&secret.name), &SECRET_WORDS),
        )
    };

    let mut names = [secret, parent]
        .into_iter()
        .flat_map(|node| words_of(&node.name));
    let is_for_a_store = names.any(|word| SECRET_STORES.contains(&word.as_str()));
    let scheme = if is_for_a_store {
        Scheme::SecretStore
    } else {
        Scheme::Https
    };
    let endpoint = match urls[..] {
        [only] => web_url(only).and_then(|url| server(scheme, url)),
        _ => None,
    };
    match endpoint {
        None if is_for_a_store => Some(vec![Endpoint::new(scheme, "")]),
        endpoint => Some(vec![endpoint?]),
    }
}

/// Returns whether a secret whose name has these `words` signs or encrypts, and so is never sent.
///
/// The URL beside `NEXTAUTH_SECRET` or Laravel's `APP_KEY` is the application's own.
fn is_for_signing(words: &[String]) -> bool {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        [.., "api" | "access", "secret"] | [.., "api", "secret", "key"] => false,
        [.., "secret"] | [.., "secret" | "private" | "app", "key"] => true,
        _ => false,
    }
}

/// Lists the `members` that are named as the URL of `wanted`: `gitlab_api_url` for `gitlab`.
fn urls_with_stem<'n>(members: &'n [Node], wanted: &[String]) -> Vec<&'n Node> {
    let mut urls = Vec::new();
    for member in members {
        let words = words_of(&member.name);
        let is_url = words
            .last()
            .is_some_and(|last| URL_WORDS[..URL_ENDINGS].contains(&last.as_str()));
        if is_url && stem(words, &URL_WORDS) == wanted {
            urls.push(member);
        }
    }
    urls
}

fn urls_in_arguments(arguments: &[Node]) -> Vec<&Node> {
    arguments
        .iter()
        .filter(|argument| web_url(argument).is_some())
        .collect()
}

fn web_url(node: &Node) -> Option<&str> {
    node.certain()
        .filter(|url| url.starts_with("https://") || url.starts_with("http://"))
}

fn stem(mut words: Vec<String>, endings: &[&str]) -> Vec<String> {
    while words
        .pop_if(|last| endings.contains(&last.as_str()))
        .is_some()
    {}
    words
}
