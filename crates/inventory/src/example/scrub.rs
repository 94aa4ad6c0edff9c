//! Decides what may be published. It is stricter than masking, because a file that is pushed cannot be taken back.

use std::collections::{HashMap, HashSet};

use hushgate_core::url::UrlParts;
use hushgate_core::{name, text};
use hushgate_formats::classify::{self, Class};
use hushgate_formats::dotenv::{Entry, EntryKind, Quote};
use hushgate_redact::Masker;

use super::placeholder::{is_secret_name, placeholder};
use crate::Inventory;

const REMOVED: &str = "<removed>";

pub struct Scrubber {
    masker: Masker,
    /// The values of `.env`, by key.
    live: HashMap<String, String>,
    /// Every value that is a secret, weak or not.
    secrets: HashSet<String>,
    /// The values that are addresses of the project's own, such as a host's name.
    particulars: HashSet<String>,
}

fn value_of(entry: &Entry) -> String {
    String::from_utf8_lossy(entry.value.raw()).into_owned()
}

/// `# DEBUG=true enables the verbose log`
pub fn is_prose(entry: &Entry) -> bool {
    let value = value_of(entry);
    let starts_plainly = value
        .split_once(' ')
        .is_some_and(|(first, _)| ["true", "false", "0", "1"].contains(&first));
    entry.kind == EntryKind::CommentedOut && entry.value.quote == Quote::None && starts_plainly
}

/// Whether `value` says itself that it is a stand-in.
fn is_obvious(value: &str) -> bool {
    const STOCK: [&str; 6] = ["", "pass", "secret", "token", "todo", "replaceme"];
    let lower = value.to_lowercase();
    let is_instruction = ["your", "my-", "replace", "insert", "change"]
        .iter()
        .any(|start| lower.starts_with(start))
        && !has_digit(value);
    let trails_off = ["...", "xxx", "_", "*"]
        .iter()
        .any(|end| lower.ends_with(end))
        || (lower.ends_with("password") && !has_digit(value));
    let is_announced = is_instruction
        || trails_off
        || lower.contains("generate ")
        || text::is_sample(value.as_bytes());
    STOCK.contains(&lower.as_str())
        || text::is_slot(value.as_bytes())
        || (is_announced && !words(value).any(looks_generated))
}

fn is_local(value: &str) -> bool {
    ["localhost", "127.0.0.1", "0.0.0.0", "example."]
        .iter()
        .any(|host| value.contains(host))
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

fn is_long_and_mixed(word: &str) -> bool {
    word.len() >= 20 && has_digit(word) && word.contains(|c: char| c.is_ascii_alphabetic())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
}

fn looks_generated(word: &str) -> bool {
    let has_both_cases =
        word.contains(char::is_lowercase) && word.chars().skip(1).any(char::is_uppercase);
    match word.bytes().filter(u8::is_ascii_digit).count() {
        0 => word.len() >= 12 && text::is_random(word.as_bytes(), 35),
        digits if digits == word.len() => digits >= 6 && !classify::is_round(word.as_bytes()),
        digits => {
            word.len() >= 8
                && ((digits > 1 && has_both_cases) || text::is_random(word.as_bytes(), 35))
        }
    }
}

impl Scrubber {
    pub fn new(inventory: &Inventory, entries: &[Entry]) -> Self {
        let live: HashMap<_, _> = entries
            .iter()
            .filter(|entry| entry.kind == EntryKind::Assignment)
            .map(|entry| (entry.key.clone(), value_of(entry)))
            .collect();
        let secrets = inventory
            .keys()
            .filter(|key| key.class() != Class::Setting)
            .map(|key| String::from_utf8_lossy(key.value.expose()).into_owned());

        let is_particular =
            |value: &&String| value.len() >= 8 && value.contains(['.', '@']) && !is_local(value);
        Self {
            masker: inventory.masker(),
            particulars: live.values().filter(is_particular).cloned().collect(),
            secrets: secrets.collect(),
            live,
        }
    }

    /// The rest of a value that spans lines can pass for a key.
    pub fn is_name(&self, key: &str) -> bool {
        let is_base64 = key.len() >= 16
            && key.contains(char::is_lowercase)
            && text::is_random(key.as_bytes(), 50);
        !is_base64 && self.masker.find(key.as_bytes()).is_empty()
    }

    pub fn placeholder(&self, entry: &Entry) -> String {
        let value = value_of(entry);
        let placeholder = placeholder(&entry.key, &value);
        if placeholder == value && self.secrets.contains(&value) {
            String::new()
        } else {
            placeholder.to_owned()
        }
    }

    /// Whether the example's own value for a key may be a secret that slipped in.
    pub fn may_be_secret(&self, entry: &Entry) -> bool {
        let (key, value) = (&entry.key, value_of(entry));
        let url = UrlParts::parse(value.as_bytes());
        let password = url.as_ref().and_then(|url| url.password.clone());
        // `postgres://postgres:postgres@localhost` is every example's.
        let is_common = password
            .clone()
            .is_some_and(|password| text::is_common_word(value[password].as_bytes()));
        if is_common && is_local(&value) && !value.contains('?') {
            return false;
        }
        let mut parameters = value
            .split(['?', '&'])
            .skip(1)
            .filter_map(|parameter| parameter.split_once('='));
        let has_secret_name = name::hint(key.as_bytes()).is_secret()
            || (is_secret_name(key) && !classify::is_plain_setting(value.as_bytes()));
        let is_stand_in =
            is_obvious(&value) || classify::is_always_setting(value.as_bytes()) || url.is_some();
        (has_secret_name && !is_stand_in)
            || password.is_some_and(|password| !is_obvious(&value[password]))
            || (url.is_some()
                && parameters.any(|(name, value)| is_secret_name(name) && !is_obvious(value)))
            || words(&value).any(is_long_and_mixed)
            || (self.secrets.contains(&value)
                && !is_obvious(&value)
                && self.live.get(key) == Some(&value))
            || (!is_obvious(&value) && !self.masker.find(value.as_bytes()).is_empty())
    }

    /// Whether the example's own value is a live address that is no secret, but not for publishing either.
    pub fn is_private_setting(&self, entry: &Entry) -> bool {
        let value = value_of(entry);
        let is_own = self.live.get(&entry.key) == Some(&value);
        self.particulars.contains(&value)
            && !(is_own && ["", &value].contains(&placeholder(&entry.key, &value)))
    }

    /// For a comment that the example has already: without what is surely a value.
    pub fn published_comment(&self, text: &str) -> String {
        let mut kept = text.to_owned();
        self.masker
            .find(text.as_bytes())
            .into_iter()
            .rev()
            .for_each(|found| kept.replace_range(found.range, REMOVED));
        let pieces = kept.split_inclusive(char::is_whitespace);
        let without_token = |piece: &str| {
            let token = words(piece).find(|word| is_long_and_mixed(word) && !piece.contains("://"));
            token.map_or_else(|| piece.to_owned(), |token| piece.replace(token, REMOVED))
        };
        pieces.map(without_token).collect()
    }

    /// For a comment of `.env`, perhaps on the line of `key`: without any word that could be a value.
    pub fn comment(&self, text: &str, key: &str) -> String {
        let text = self.published_comment(text);
        let pieces: Vec<&str> = text.split_inclusive(char::is_whitespace).collect();
        let (mut kept, mut is_about_secret, mut follows_colon) =
            (String::new(), is_secret_name(key), false);
        for (number, piece) in pieces.iter().enumerate() {
            let word = piece.trim_matches(|c: char| c.is_whitespace() || "#\"'`(),;.".contains(c));
            let assignment = word.split_once('=').filter(|(name, _)| !name.contains('/'));
            let (name, value) = assignment
                .or(word
                    .strip_prefix("-p")
                    .filter(|rest| has_digit(rest))
                    .map(|rest| ("pass", rest)))
                .unwrap_or(("", word));
            let is_url = value.contains("://");
            let is_last_word = follows_colon
                && number + 1 == pieces.len()
                && !text::is_common_word(value.as_bytes());
            let could_be_password = is_last_word
                || (has_digit(value) && value.len() >= 4)
                || self.secrets.contains(value);
            let is_value = (is_about_secret && could_be_password && !is_url && value != REMOVED)
                || (is_secret_name(name) && !is_obvious(value))
                || (self.secrets.contains(value) && !text::is_common_word(value.as_bytes()))
                || self.particulars.contains(value)
                || words(value).any(looks_generated)
                || (value.len() >= 20 && !is_url && text::is_random(value.as_bytes(), 55))
                || UrlParts::parse(value.as_bytes())
                    .and_then(|url| url.password)
                    .is_some_and(|password| !is_obvious(&value[password]));
            let start = piece
                .rfind(value)
                .filter(|_| is_value && value.contains(|c: char| c.is_ascii_alphanumeric()));
            kept.extend(start.map_or([piece, "", ""], |start| {
                [&piece[..start], REMOVED, &piece[start + value.len()..]]
            }));
            is_about_secret |= !is_url && is_secret_name(word.trim_end_matches(':'));
            follows_colon = word.ends_with(':')
                || ["is", "was", "="].contains(&word)
                || (follows_colon && word.is_empty());
        }
        kept
    }
}
