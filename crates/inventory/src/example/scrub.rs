//! Decides what may be published.
//!
//! It is stricter than masking, because a file that is pushed cannot be taken back.

use std::collections::{HashMap, HashSet};

use hushgate_core::name;
use hushgate_core::text::is_common_word;
use hushgate_core::url::{self, UrlParts};
use hushgate_formats::classify::{self, Class};
use hushgate_formats::dotenv::{Entry, EntryKind};
use hushgate_redact::Masker;

use super::looks::{self, is_made_up};
use super::placeholder::{is_secret_name, placeholder};
use crate::Inventory;

/// What a comment has in the place of a word that was taken out.
const REMOVED: &str = "<removed>";

/// The signs around a word of a comment that are no part of it.
const PUNCTUATION: &str = "#\"'`(),;.";

/// The length of the shortest value that counts as an address.
const SHORTEST_ADDRESS: usize = 8;

/// The length from which a word with a digit may be a password.
const SHORTEST_PASSWORD: usize = 4;

/// What is known of the project's real values.
pub(super) struct Scrubber {
    masker: Masker,
    /// The values of `.env`, by key.
    live: HashMap<String, String>,
    /// Every value that is a secret, weak or not.
    secrets: HashSet<String>,
    /// The values of `.env` that are addresses of the project's own, such as a host's name.
    addresses: HashSet<String>,
}

/// What the earlier words of a comment say of the next one.
struct Sentence {
    /// Whether one of them, or the comment's key, is a secret's name.
    is_about_secret: bool,
    /// Whether the latest announces a value, as a colon or "is" does.
    announces_value: bool,
}

impl Scrubber {
    /// Learns the values of `inventory`, and those in the `entries` of `.env`.
    pub fn new(inventory: &Inventory, entries: &[Entry]) -> Self {
        let live: HashMap<_, _> = entries
            .iter()
            .filter(|entry| entry.kind == EntryKind::Assignment)
            .map(|entry| (entry.key.clone(), value_of(entry)))
            .collect();
        let secrets = inventory
            .keys()
            .filter(|key| key.class() != Class::Setting)
            .map(|key| String::from_utf8_lossy(key.value.expose()).into_owned())
            .collect();
        let addresses = live
            .values()
            .filter(|value| is_own_address(value))
            .cloned()
            .collect();

        Self {
            masker: inventory.masker(),
            live,
            secrets,
            addresses,
        }
    }

    /// Tells whether `key` is really a name. The rest of a value that spans lines can pass for one.
    pub fn is_name(&self, key: &str) -> bool {
        !looks::is_base64(key) && !self.would_mask(key)
    }

    /// Returns what the example has for an `entry` of `.env`. That is never a secret's value.
    pub fn placeholder(&self, entry: &Entry) -> String {
        let value = value_of(entry);
        let placeholder = placeholder(&entry.key, &value);
        if placeholder == value && self.secrets.contains(&value) {
            return String::new();
        }
        placeholder.to_owned()
    }

    /// Tells whether the example's own value for a key may be a secret that slipped in.
    pub fn may_be_secret(&self, entry: &Entry) -> bool {
        let value = value_of(entry);
        if is_stock_url(&value) {
            return false;
        }

        let is_live_secret = self.secrets.contains(&value) && self.is_live(&entry.key, &value);
        is_real_under_secret_name(&entry.key, &value)
            || has_real_password(&value)
            || has_real_parameter(&value)
            || looks::first_token(&value).is_some()
            || (!is_made_up(&value) && (is_live_secret || self.would_mask(&value)))
    }

    /// Tells whether the example's own value is a live address, which is no secret, but is not for
    /// publishing either.
    pub fn is_private_setting(&self, entry: &Entry) -> bool {
        let value = value_of(entry);
        if !self.addresses.contains(&value) {
            return false;
        }
        // Under its own key, it goes only if a placeholder will take its place.
        let placeholder = placeholder(&entry.key, &value);
        let has_placeholder = !placeholder.is_empty() && placeholder != value;
        !self.is_live(&entry.key, &value) || has_placeholder
    }

    /// Returns a comment that the example has already, without what is surely a value.
    pub fn published_comment(&self, comment: &str) -> String {
        let mut bytes = comment.as_bytes().to_vec();
        for found in self.masker.find(comment.as_bytes()).into_iter().rev() {
            bytes.splice(found.range, REMOVED.bytes());
        }

        let mut kept = String::new();
        for piece in String::from_utf8_lossy(&bytes).split_inclusive(char::is_whitespace) {
            match looks::first_token(piece) {
                Some(token) if !has_url(piece) => kept.push_str(&piece.replace(token, REMOVED)),
                _ => kept.push_str(piece),
            }
        }
        kept
    }

    /// Returns a comment of `.env` without any word that could be a value.
    ///
    /// `key` is the key on the comment's line. It is empty if the comment has a line of its own.
    pub fn live_comment(&self, comment: &str, key: &str) -> String {
        let comment = self.published_comment(comment);
        let mut sentence = Sentence {
            is_about_secret: is_secret_name(key),
            announces_value: false,
        };

        let mut kept = String::new();
        let mut pieces = comment.split_inclusive(char::is_whitespace).peekable();
        while let Some(piece) = pieces.next() {
            let word = Word::of(piece, pieces.peek().is_none());
            if self.is_value(&word)
                || (sentence.is_about_secret && self.may_be_password(&word, &sentence))
            {
                kept.push_str(&with_removed(piece, word.value));
            } else {
                kept.push_str(piece);
            }
            sentence.advance(&word);
        }
        kept
    }

    /// Tells whether `word` has a value, whatever the rest of its comment says.
    fn is_value(&self, word: &Word) -> bool {
        let value = word.value;
        (is_secret_name(word.name) && !is_made_up(value))
            || (self.secrets.contains(value) && !is_common_word(value.as_bytes()))
            || self.addresses.contains(value)
            || looks::has_generated_word(value)
            || (!has_url(value) && looks::is_long_and_random(value))
            || has_real_password(value)
    }

    /// Tells whether `word` may be the secret that its `sentence` is about.
    fn may_be_password(&self, word: &Word, sentence: &Sentence) -> bool {
        let value = word.value;
        if has_url(value) || value == REMOVED {
            return false;
        }
        (sentence.announces_value && word.is_last && !is_common_word(value.as_bytes()))
            || (looks::has_digit(value) && value.len() >= SHORTEST_PASSWORD)
            || self.secrets.contains(value)
    }

    /// Tells whether `.env` has this `value` under `key`.
    fn is_live(&self, key: &str, value: &str) -> bool {
        self.live.get(key).is_some_and(|live| live == value)
    }

    fn would_mask(&self, text: &str) -> bool {
        !self.masker.find(text.as_bytes()).is_empty()
    }
}

/// One word of a comment, which may be an assignment.
struct Word<'c> {
    /// The word, without the punctuation around it.
    whole: &'c str,
    /// The name that it assigns to. It is empty if the word is no assignment.
    name: &'c str,
    /// What it assigns, or else the whole word.
    value: &'c str,
    /// Whether it ends its comment.
    is_last: bool,
}

impl<'c> Word<'c> {
    /// Reads a `piece` of a comment, which reaches up to and includes the next space.
    fn of(piece: &'c str, is_last: bool) -> Self {
        let whole = piece.trim_matches(|c: char| c.is_whitespace() || PUNCTUATION.contains(c));
        let mut word = Self {
            whole,
            name: "",
            value: whole,
            is_last,
        };

        if let Some((name, value)) = whole.split_once('=')
            && !name.contains('/')
        {
            word.name = name;
            word.value = value;
        } else if let Some(password) = whole.strip_prefix("-p")
            && looks::has_digit(password)
        {
            // MySQL's programs take a password as `-pPASSWORD`.
            word.name = "pass";
            word.value = password;
        }
        word
    }
}

impl Sentence {
    /// Takes in one more word.
    fn advance(&mut self, word: &Word) {
        let whole = word.whole;
        if !has_url(word.value) && is_secret_name(whole.trim_end_matches(':')) {
            self.is_about_secret = true;
        }
        if !whole.is_empty() {
            self.announces_value = whole.ends_with(':') || ["is", "was", "="].contains(&whole);
        }
    }
}

/// Returns the value of `entry` as it is written, without its quotes.
pub(super) fn value_of(entry: &Entry) -> String {
    String::from_utf8_lossy(entry.value.raw()).into_owned()
}

/// Returns `piece` with its last `value` taken out, unless that has no letter or digit.
fn with_removed(piece: &str, value: &str) -> String {
    match piece.rsplit_once(value) {
        Some((before, after)) if value.contains(|c: char| c.is_ascii_alphanumeric()) => {
            format!("{before}{REMOVED}{after}")
        }
        _ => piece.to_owned(),
    }
}

/// Tells whether `value` looks like a host or an e-mail address, and not like an example's.
fn is_own_address(value: &str) -> bool {
    value.len() >= SHORTEST_ADDRESS
        && value.contains(['.', '@'])
        && !looks::mentions_example_host(value)
}

/// Tells whether `key` is a secret's name, and `value` could be that secret. A URL is judged by its
/// parts instead.
fn is_real_under_secret_name(key: &str, value: &str) -> bool {
    let bytes = value.as_bytes();
    let has_secret_name = name::hint(key.as_bytes()).is_secret()
        || (is_secret_name(key) && !classify::is_plain_setting(bytes));
    has_secret_name && !is_made_up(value) && !classify::is_always_setting(bytes) && !is_url(value)
}

/// Tells whether `value` is a URL that every example has, as `postgres://app:postgres@localhost`
/// is.
fn is_stock_url(value: &str) -> bool {
    password_in(value).is_some_and(|password| is_common_word(password.as_bytes()))
        && looks::mentions_example_host(value)
        && !value.contains('?')
}

/// Tells whether `value` is a URL whose password is not plainly made up.
fn has_real_password(value: &str) -> bool {
    password_in(value).is_some_and(|password| !is_made_up(password))
}

/// Tells whether `value` is a URL with a secret's name in its query, whose value is not plainly
/// made up.
fn has_real_parameter(value: &str) -> bool {
    let mut parameters = value
        .split(['?', '&'])
        .skip(1)
        .filter_map(|parameter| parameter.split_once('='));
    is_url(value) && parameters.any(|(name, value)| is_secret_name(name) && !is_made_up(value))
}

fn password_in(value: &str) -> Option<&str> {
    let password = UrlParts::parse(value.as_bytes())?.password?;
    Some(&value[password])
}

/// Tells whether `text` starts as a URL does.
fn is_url(text: &str) -> bool {
    url::scheme(text.as_bytes()).is_some()
}

/// Tells whether a URL starts anywhere in `text`.
fn has_url(text: &str) -> bool {
    text.contains(url::SCHEME_END)
}
