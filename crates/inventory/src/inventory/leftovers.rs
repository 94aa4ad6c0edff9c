//! Finds the secrets in an env file that no loader reads: in comments, and in lines that are not
//! `KEY=VALUE`.
//!
//! They are masked, but never listed or injected. Each search stops just past the limit on secrets,
//! so that the caller still sees that there are too many.

use std::borrow::Cow;
use std::path::Path;

use hushgate_core::url::SCHEME_END;
use hushgate_core::{managed, name, text};
use hushgate_formats::classify::{Class, DefaultClass, is_plain_setting, is_short_password};
use hushgate_formats::dotenv::loose::{self, Pair, Separator};
use hushgate_formats::dotenv::{self, Entry, Quote};
use hushgate_formats::holds;

use super::{Inventory, Key, MOST_SECRETS, Source};

/// The shortest word of a comment that counts as a token with no key before it.
const SHORTEST_COMMENTED_TOKEN: usize = 16;

/// Little prose stands outside comments, so a shorter word counts there.
const SHORTEST_STRAY_TOKEN: usize = 12;

/// How much of such a token is random, in percent.
const TOKEN_RANDOMNESS: usize = 55;

/// How many of a line's latest keys a token is looked for in, which keeps a long line cheap.
const REMEMBERED_KEYS: usize = 16;

/// The kind of line that a pair is in, which says how likely it is to be prose.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LineKind {
    Stray,
    Comment,
}

impl Inventory {
    /// Finds the secrets in a line such as `readonly K=V` or `K V`, or in the rest of a value that
    /// spans lines.
    pub(super) fn in_stray_line(&mut self, path: &Path, entry: &Entry) -> Vec<Key> {
        let line = entry.value.raw();
        let mut keys = self.in_pairs(path, line, LineKind::Stray);
        if line.contains(&b' ') || line.contains(&b'\t') {
            let words = line.split(|byte| b" \t\"'`()[]{}<>,;=".contains(byte));
            self.add_tokens(&mut keys, path, words.filter(|word| is_stray_token(word)));
            return keys;
        }

        // Without a space it may be base64 or a URL, in which a pair turns up by chance.
        let is_explained = !keys.is_empty() && loose::is_one_pair(line);
        if is_explained || is_heading(line) {
            return keys;
        }
        let whole = self.unlisted(path, "", line, DefaultClass::Secret);
        if whole.class() == Class::Secret {
            let name = match entry.key.as_str() {
                "" => file_name(path).into_owned(),
                key => key.to_owned(),
            };
            keys.push(Key { name, ..whole });
        }
        keys
    }

    /// Finds the secrets in `# K=V`, where V expands to `value`.
    pub(super) fn in_commented_entry(
        &mut self,
        path: &Path,
        entry: &Entry,
        value: &[u8],
    ) -> Vec<Key> {
        if managed::is_not_secret(&entry.key, value) {
            return Vec::new();
        }
        let may_be_prose = entry.value.quote == Quote::None && value.contains(&b' ');
        if may_be_prose {
            let line = [entry.key.as_bytes(), b"=", entry.value.raw()].concat();
            return self.in_comment(path, &line);
        }

        let key = self.unlisted(path, &entry.key, value, DefaultClass::Secret);
        if is_worth_masking(&key) {
            vec![key]
        } else {
            Vec::new()
        }
    }

    /// Finds the secrets in the comments of `text`, around the values of its `entries`.
    pub(super) fn in_comments(&mut self, path: &Path, text: &[u8], entries: &[Entry]) -> Vec<Key> {
        let mut keys = Vec::new();
        for comment in dotenv::comments(text, entries) {
            keys.extend(self.in_comment(path, comment));
            if keys.len() > MOST_SECRETS {
                break;
            }
        }
        keys
    }

    /// Finds the secrets in a comment such as `readonly K=V` or `the old key was …`.
    fn in_comment(&mut self, path: &Path, comment: &[u8]) -> Vec<Key> {
        if managed::is_ciphertext(comment) {
            return Vec::new();
        }
        let mut keys = self.in_pairs(path, comment, LineKind::Comment);
        let words = comment.split(|byte| b"# \t\"'`(),".contains(byte));
        self.add_tokens(
            &mut keys,
            path,
            words.filter(|word| is_commented_token(word)),
        );
        keys
    }

    /// Finds the secrets among the pairs of a key and a value in `line`.
    fn in_pairs(&mut self, path: &Path, line: &[u8], kind: LineKind) -> Vec<Key> {
        let mut keys = Vec::new();
        for pair in loose::pairs(line) {
            if !is_meant(&pair, kind) {
                continue;
            }
            self.note_names(&pair.key, pair.value.raw());
            let mut key = self.judge(
                &pair.key,
                Source::File(path.to_owned()),
                &pair.literal(),
                &pair.value.other_readings(),
                DefaultClass::Secret,
            );
            key.is_listed = false;

            // In `# PASSWORD=ask Bob for it`, the first word is only a word.
            let is_prose =
                kind == LineKind::Comment && pair.phrase.is_some() && key.class() == Class::Weak;
            if is_worth_masking(&key) && !is_prose {
                keys.push(key);
            }
            // cmd.exe reads `set PASSWORD=two words` to the end of the line.
            if let Some(phrase) = &pair.phrase
                && kind == LineKind::Stray
                && name::hint(pair.key.as_bytes()).is_secret()
            {
                keys.push(self.unlisted(path, &pair.key, phrase.raw(), DefaultClass::Secret));
            }
            if keys.len() > MOST_SECRETS {
                break;
            }
        }
        keys
    }

    /// Adds the `tokens` that none of a line's `keys` holds, each under the name of the file.
    fn add_tokens<'t>(
        &self,
        keys: &mut Vec<Key>,
        path: &Path,
        tokens: impl Iterator<Item = &'t [u8]>,
    ) {
        let new: Vec<&[u8]> = tokens
            .filter(|token| !is_in_latest(keys, token))
            .take(MOST_SECRETS + 1)
            .collect();
        for token in new {
            keys.push(self.unlisted(path, &file_name(path), token, DefaultClass::Credential));
        }
    }

    /// Makes a key that is masked, but is nobody's current value.
    fn unlisted(&self, path: &Path, name: &str, value: &[u8], default_class: DefaultClass) -> Key {
        let source = Source::File(path.to_owned());
        Key {
            is_listed: false,
            ..self.judge(name, source, value, &[], default_class)
        }
    }
}

fn file_name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Returns whether `line` is such as `Database:`, `[production]` or `-----`.
fn is_heading(line: &[u8]) -> bool {
    line.ends_with(b":") || line.starts_with(b"[") || !line.iter().any(u8::is_ascii_alphanumeric)
}

/// Returns whether `pair` is meant as a key and its value, and is not just two words of a sentence.
fn is_meant(pair: &Pair, kind: LineKind) -> bool {
    let has_secret_name = name::hint(pair.key.as_bytes()).is_secret();
    let is_capitals = !pair.key.bytes().any(|byte| byte.is_ascii_lowercase());
    let has_underscore = pair.key.contains('_');
    let value = pair.value.raw();
    match (kind, pair.separator) {
        (LineKind::Stray, Separator::Equals) => true,
        (LineKind::Stray, Separator::Other) => {
            is_capitals || has_underscore || (has_secret_name && !is_plain_setting(value))
        }
        (LineKind::Comment, Separator::Equals) => is_capitals || has_secret_name,
        (LineKind::Comment, Separator::Other) => {
            ((is_capitals && has_underscore) || has_secret_name) && !is_plain_setting(value)
        }
    }
}

fn is_worth_masking(key: &Key) -> bool {
    match key.class() {
        Class::Secret => true,
        Class::Weak => !text::is_sample(key.value.expose()),
        Class::Setting => false,
    }
}

/// Returns whether `word` is in the value of one of the latest `keys`.
fn is_in_latest(keys: &[Key], word: &[u8]) -> bool {
    keys.iter()
        .rev()
        .take(REMEMBERED_KEYS)
        .any(|key| holds(key.value.expose(), word))
}

fn is_commented_token(word: &[u8]) -> bool {
    word.len() >= SHORTEST_COMMENTED_TOKEN
        && word
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-+/".contains(byte))
        && word.iter().any(u8::is_ascii_digit)
        && text::is_random(word, TOKEN_RANDOMNESS)
}

fn is_stray_token(word: &[u8]) -> bool {
    if is_short_password(word) {
        return true;
    }
    word.len() >= SHORTEST_STRAY_TOKEN
        && word.is_ascii()
        && text::is_random(word, TOKEN_RANDOMNESS)
        && !holds(word, SCHEME_END.as_bytes())
}

#[cfg(test)]
mod tests {
    use crate::testing::{Scratch, made_up};

    /// Lists the keys of an env file that are masked but not listed, with `<>` for a made-up value.
    fn leftovers(text: &str) -> Vec<String> {
        let value = made_up("leftover");
        let scratch = Scratch::new();
        scratch.write(".env", &text.replace("<>", &value));
        let inventory = scratch.load();
        inventory
            .keys
            .iter()
            .filter(|key| !key.is_listed)
            .map(|key| format!("{}={}", key.name, key.value.expose().escape_ascii()))
            .map(|assignment| assignment.replace(&value, "<>"))
            .collect()
    }

    #[test]
    fn a_value_that_no_loader_reads_is_masked_under_its_key() {
        for text in [
            "# K=<>",
            "readonly K=<>",
            "$env:K=<>",
            "A=1 # old K=<>",
            "K=a\n<>",
        ] {
            assert_eq!(leftovers(text), ["K=<>"], "{text}");
        }
    }

    #[test]
    fn a_token_with_no_key_is_masked_under_the_name_of_its_file() {
        for text in ["# it was <> before", "paste <> in here", "<>"] {
            assert_eq!(leftovers(text), [".env=<>"], "{text}");
        }
    }

    #[test]
    fn prose_headings_and_samples_are_left_alone() {
        for text in [
            "# PASSWORD=ask Bob for it",
            "# API_KEY=your-api-key-here",
            "# the token expires",
            "[production]",
            "-----",
        ] {
            assert_eq!(leftovers(text), [""; 0], "{text}");
        }
    }
}
