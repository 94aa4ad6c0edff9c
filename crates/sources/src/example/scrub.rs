//! Decides what may be published. It is stricter than masking, because a file that is pushed cannot be taken back.

use std::collections::{HashMap, HashSet};

use hushgate_core::text;
use hushgate_core::url::UrlParts;
use hushgate_redact::Masker;

use super::placeholder::{is_secret_name, placeholder};
use crate::dotenv::{Entry, EntryKind};
use crate::{Class, Inventory};

const REMOVED: &str = "<removed>";

pub struct Scrubber {
    masker: Masker,
    /// The values of `.env`, by key.
    live: HashMap<String, String>,
    /// Every value that is a secret, weak or not.
    secrets: HashSet<String>,
    /// The settings' values that are more than a word or a number, such as a host's name.
    particulars: HashSet<String>,
}

fn value_of(entry: &Entry) -> String {
    String::from_utf8_lossy(entry.value.raw()).into_owned()
}

fn is_obvious(value: &str) -> bool {
    const STOCK: [&str; 8] = ["password", "pass", "secret", "token", "todo", "xxx", "...", "replaceme"];
    let is_instruction =
        ["your", "my-", "replace", "insert", "change"].iter().any(|start| value.to_lowercase().starts_with(start));
    let is_announced = is_instruction
        || text::is_sample(value.as_bytes())
        || value.ends_with("...")
        || value.to_lowercase().ends_with("xxx");
    value.is_empty()
        || STOCK.iter().any(|stock| value.eq_ignore_ascii_case(stock))
        || text::is_slot(value.as_bytes())
        || (is_announced && !words(value).any(looks_generated))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

fn looks_generated(word: &str) -> bool {
    let has_both_cases = word.contains(char::is_lowercase) && word.chars().skip(1).any(char::is_uppercase);
    match word.bytes().filter(u8::is_ascii_digit).count() {
        0 => word.len() >= 12 && text::is_random(word.as_bytes(), 35),
        digits if digits == word.len() => digits >= 6 && !crate::setting::is_round(word.as_bytes()),
        digits => word.len() >= 8 && ((digits > 1 && has_both_cases) || text::is_random(word.as_bytes(), 35)),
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
        let is_particular = |value: &&String| {
            value.len() >= 8
                && !text::is_common_word(value.as_bytes())
                && !value.bytes().all(|byte| byte.is_ascii_digit())
        };
        Self {
            masker: inventory.masker(),
            particulars: live.values().filter(is_particular).cloned().collect(),
            secrets: secrets.collect(),
            live,
        }
    }

    /// The rest of a value that spans lines can pass for a key.
    pub fn is_name(&self, key: &str) -> bool {
        self.masker.find(key.as_bytes()).is_empty()
            && !(key.bytes().any(|byte| byte.is_ascii_lowercase())
                && words(key).any(|word| word.len() >= 12 && looks_generated(word)))
    }

    pub fn placeholder(&self, entry: &Entry) -> String {
        let value = value_of(entry);
        let placeholder = placeholder(&entry.key, &value);
        if placeholder == value && self.secrets.contains(&value) { String::new() } else { placeholder.to_owned() }
    }

    /// Whether the example's own value for a key is a placeholder, and not a value that slipped in.
    pub fn may_stay(&self, entry: &Entry) -> bool {
        let (key, value) = (&entry.key, value_of(entry));
        let live = self.live.get(key);
        if value.is_empty()
            || live.is_some_and(|live| self.placeholder(entry) == value && placeholder(key, live) == value)
        {
            return true;
        }
        let is_live = live == Some(&value);
        let url = UrlParts::parse(value.as_bytes());
        let credential = url.as_ref().and_then(|url| url.password.clone().or(url.user.clone()));
        let mut parameters = value.split(['?', '&']).skip(1).filter_map(|parameter| parameter.split_once('='));
        let is_mixed = |word: &str| {
            word.len() >= 20
                && word.contains(|c: char| c.is_ascii_digit())
                && !word.bytes().all(|byte| byte.is_ascii_digit())
        };
        let is_suspect =
            (is_secret_name(key) && !is_obvious(&value) && !crate::setting::is_always_setting(value.as_bytes()))
                || credential.is_some_and(|credential| !is_obvious(&value[credential]))
                || (url.is_some() && parameters.any(|(name, value)| is_secret_name(name) && !is_obvious(value)))
                || words(&value).any(is_mixed)
                || (is_live && (self.secrets.contains(&value) || !placeholder(key, &value).is_empty()))
                || (!is_live
                    && (self.secrets.contains(&value) && is_secret_name(key) || self.particulars.contains(&value)));
        !is_suspect && self.masker.find(value.as_bytes()).is_empty()
    }

    /// Without what masking would hide.
    pub fn known(&self, text: &str) -> String {
        let mut kept = text.to_owned();
        self.masker.find(text.as_bytes()).into_iter().rev().for_each(|found| kept.replace_range(found.range, REMOVED));
        kept
    }

    /// Also without any word that could be a value.
    pub fn comment(&self, text: &str) -> String {
        let (mut kept, mut follows_secret_name) = (String::new(), false);
        for piece in self.known(text).split_inclusive(char::is_whitespace) {
            let word = piece.trim_matches(|c: char| c.is_whitespace() || "#\"'`(),;.".contains(c));
            let (name, value) = word.split_once('=').filter(|(name, _)| !name.contains('/')).unwrap_or(("", word));
            let is_plain_word =
                value.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-:<>".contains(&byte)) && !value.is_empty();
            let is_announced = (follows_secret_name && !is_plain_word && !value.contains("://"))
                || (is_secret_name(name) && !is_obvious(value));
            let is_value = (self.secrets.contains(value)
                && (follows_secret_name || !text::is_common_word(value.as_bytes())))
                || self.particulars.contains(value)
                || words(value).any(looks_generated)
                || (value.len() >= 20 && !value.contains("://") && text::is_random(value.as_bytes(), 55))
                || UrlParts::parse(value.as_bytes())
                    .and_then(|url| url.password)
                    .is_some_and(|password| !is_obvious(&value[password]));
            let is_removed = (is_announced || is_value) && value.contains(|c: char| c.is_ascii_alphanumeric());
            let start = piece.rfind(value).filter(|_| is_removed);
            kept.extend(
                start.map_or([piece, "", ""], |start| [&piece[..start], REMOVED, &piece[start + value.len()..]]),
            );
            let is_link = ["is", "was", "=", ":", "->", "-", ""].contains(&word);
            follows_secret_name =
                if is_link { follows_secret_name } else { is_plain_word && is_secret_name(word.trim_end_matches(':')) };
        }
        kept
    }
}
