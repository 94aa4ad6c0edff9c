//! Recognises what is public by design: ids, hashes, addresses, and keys that ship to browsers.
//!
//! Such a value looks as random as a secret. It is told by a form of its own (`forms`), or by its
//! name (`names`).
//!
//! Security property: no name makes a value public that has the form of a secret key.

mod forms;
mod names;
#[cfg(test)]
mod tests;

use hushgate_core::managed;
use hushgate_core::url::UrlParts;

use self::names::Name;
use crate::spans::{after_last, up_to};

/// A longer value is no id, and no list of them.
const LONGEST_PUBLIC_VALUE: usize = 4096;

/// The hosts whose addresses have an id in their path, and never a credential.
const HOSTS_OF_IDS: [&str; 5] = [
    "login.microsoftonline.com",
    "sts.windows.net",
    "etherscan.io",
    "www.googletagmanager.com",
    "buy.stripe.com",
];

/// Returns whether `value` is public by design under the name `key`. So is a list of such values.
pub fn is_public(key: &str, value: &[u8]) -> bool {
    let value = value.trim_ascii();
    if managed::is_not_secret(key, value) {
        return true;
    }
    if value.is_empty() || value.len() > LONGEST_PUBLIC_VALUE {
        return false;
    }

    let name = Name::of(key);
    // Name and form agree here, so `SEASON_PASS_PRICE` and `ADMIN_ADDRESS` mislead nobody.
    let is_price =
        name.has_any("price") && value.starts_with(b"price_") && forms::is_providers_id(value);
    if is_price || (name.is_of_an_address() && forms::is_chain_address(value)) {
        return true;
    }
    if name.is_of_a_password() {
        return false;
    }
    if let Some(url) = UrlParts::parse(value) {
        return is_public_url(&name, value, &url);
    }
    value
        .split(|&byte| byte == b',')
        .all(|item| is_public_item(&name, item.trim_ascii()))
}

fn is_public_item(name: &Name, item: &[u8]) -> bool {
    if forms::is_public_key(item) {
        return true;
    }
    if name.tells_of_a_secret() {
        return false;
    }
    if forms::is_google_key(item) {
        return name.is_of_a_google_browser_key();
    }
    if forms::is_providers_id(item) || forms::is_labelled_digest(item) {
        return !name.is_of_a_credential();
    }
    if forms::has_a_token(item) {
        return false;
    }

    // A wallet's private key is written as a digest is.
    if forms::is_256_bits_in_hex(item) {
        return name.is_of_a_digest() || name.is_of_a_public_key_in_hex();
    }
    if forms::is_chain_address(item) && (name.is_of_an_address() || name.may_be_of_an_address()) {
        return true;
    }
    if name.is_of_an_account_on_a_chain() {
        return forms::is_id(item);
    }
    if name.has_any("paypal") && name.is_of_an_id() {
        return forms::is_one_word(item);
    }
    if name.is_of_a_public_key() {
        return forms::is_one_word(item);
    }
    (name.is_of_a_digest() && forms::is_digest(item))
        || ((name.is_of_an_id() || name.is_for_browsers()) && forms::is_id(item))
}

/// Returns whether `url` is Sentry's address for reports, or has only an id beside its host.
fn is_public_url(name: &Name, url: &[u8], parts: &UrlParts) -> bool {
    let has_more = url.iter().any(|byte| b"?#;, ".contains(byte));
    if parts.password.is_some() || has_more || !url.starts_with(b"https://") {
        return false;
    }

    let host = up_to(&url[parts.host.clone()], b":");
    let Some(user) = parts.user.clone() else {
        return HOSTS_OF_IDS.iter().any(|known| known.as_bytes() == host);
    };
    let is_sentrys = host.ends_with(b".sentry.io") || name.has_any("sentry");
    is_sentrys
        && name.has_any("dsn")
        && forms::is_hex(&url[user], 32..=32)
        && after_last(url, b"/").iter().all(u8::is_ascii_digit)
}
