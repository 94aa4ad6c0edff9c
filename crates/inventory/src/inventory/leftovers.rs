//! The secrets in an env file that no loader reads: in comments, and in lines that are not `KEY=VALUE`.
//!
//! They are masked, but never listed or injected.

use std::path::Path;

use hushgate_core::{name, text};
use hushgate_formats::classify::{self, Class, DefaultClass, is_short_password};
use hushgate_formats::dotenv::loose::{self, Pair, Separator};
use hushgate_formats::dotenv::{self, Entry, Quote};

use super::{Inventory, Key, MOST_SECRETS, Source};

/// Where a pair stands, which says how likely it is to be prose.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Line {
    Stray,
    Comment,
}

impl Inventory {
    /// The secrets in a line such as `readonly K=V` or `K V`, or in the rest of a value that spans lines.
    pub(super) fn in_stray_line(&mut self, path: &Path, entry: &Entry) -> Vec<Key> {
        let line = entry.value.raw();
        let mut keys = self.in_pairs(path, line, Line::Stray);
        let file_name = file_name(path);
        if line.contains(&b' ') || line.contains(&b'\t') {
            let tokens = line
                .split(|byte| b" \t\"'`()[]{}<>,;=".contains(byte))
                .filter(|word| is_stray_token(word));
            let tokens: Vec<_> = tokens
                .filter(|token| !is_covered(&keys, token))
                .take(MOST_SECRETS + 1)
                .collect();
            keys.extend(
                tokens
                    .iter()
                    .map(|token| self.unlisted(path, &file_name, token, DefaultClass::Credential)),
            );
            return keys;
        }
        let is_heading = line.ends_with(b":")
            || line.starts_with(b"[")
            || !line.iter().any(u8::is_ascii_alphanumeric);
        // Without a space it may be base64 or a URL, in which a pair turns up by chance.
        let is_explained = !keys.is_empty() && loose::is_one_pair(line);
        let whole = self.unlisted(path, "", line, DefaultClass::Secret);
        if whole.class() == Class::Secret && !is_heading && !is_explained {
            let name = if entry.key.is_empty() {
                file_name
            } else {
                entry.key.clone()
            };
            keys.push(Key { name, ..whole });
        }
        keys
    }

    /// The secrets in `# K=V`, where `value` is V.
    pub(super) fn commented_out(&mut self, path: &Path, entry: &Entry, value: &[u8]) -> Vec<Key> {
        if entry.value.quote == Quote::None && value.contains(&b' ') {
            let line = [entry.key.as_bytes(), b"=", entry.value.raw()].concat();
            return self.in_comment(path, &line);
        }
        let key = self.unlisted(path, &entry.key, value, DefaultClass::Secret);
        Vec::from_iter(is_worth_masking(&key).then_some(key))
    }

    /// The secrets in the comments of `text`, around the values of its `entries`.
    pub(super) fn in_comments(&mut self, path: &Path, text: &[u8], entries: &[Entry]) -> Vec<Key> {
        let starts = [0]
            .into_iter()
            .chain(entries.iter().map(|entry| entry.span.end));
        let ends = entries
            .iter()
            .map(|entry| entry.span.start)
            .chain([text.len()]);
        let lines = starts
            .zip(ends)
            .flat_map(|(start, end)| text[start..end].split(|byte| b"\r\n".contains(byte)));
        let mut keys = Vec::new();
        for line in lines {
            if let Some(sign) = memchr::memchr(b'#', line) {
                keys.extend(self.in_comment(path, dotenv::trim(&line[sign + 1..])));
            }
            if keys.len() > MOST_SECRETS {
                break;
            }
        }
        keys
    }

    /// `readonly K=V`, or `the old key was …`.
    fn in_comment(&mut self, path: &Path, comment: &[u8]) -> Vec<Key> {
        let mut keys = self.in_pairs(path, comment, Line::Comment);
        let words = comment.split(|byte| b"# \t\"'`(),".contains(byte));
        let tokens = words.filter(|word| is_commented_token(word) && !is_covered(&keys, word));
        let tokens: Vec<_> = tokens.take(MOST_SECRETS + 1).collect();
        keys.extend(
            tokens.iter().map(|token| {
                self.unlisted(path, &file_name(path), token, DefaultClass::Credential)
            }),
        );
        keys
    }

    fn in_pairs(&mut self, path: &Path, text: &[u8], line: Line) -> Vec<Key> {
        let mut keys = Vec::new();
        for pair in loose::pairs(text)
            .iter()
            .filter(|pair| is_meant(pair, line))
        {
            self.note_names(&pair.key, pair.value.raw());
            let value = pair.literal();
            let readings = pair.value.other_readings();
            let key = self.judge(
                &pair.key,
                Source::File(path.to_owned()),
                &value,
                &readings,
                DefaultClass::Secret,
            );
            // In `# PASSWORD=ask Bob for it`, the first word is only a word.
            let is_prose =
                line == Line::Comment && pair.phrase.is_some() && key.class() == Class::Weak;
            if is_worth_masking(&key) && !is_prose {
                keys.push(Key {
                    is_listed: false,
                    ..key
                });
            }
            // cmd.exe reads `set PASSWORD=two words` to the end of the line.
            if let Some(phrase) = &pair.phrase
                && line == Line::Stray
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

    fn unlisted(&self, path: &Path, name: &str, value: &[u8], default_class: DefaultClass) -> Key {
        Key {
            is_listed: false,
            ..self.judge(
                name,
                Source::File(path.to_owned()),
                value,
                &[],
                default_class,
            )
        }
    }
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// Whether `pair` is meant as a key and its value, and is not just two words of a sentence.
fn is_meant(pair: &Pair, line: Line) -> bool {
    let hint = name::hint(pair.key.as_bytes());
    let is_capitals = !pair
        .key
        .contains(|letter: char| letter.is_ascii_lowercase());
    let is_variable = is_capitals && pair.key.contains('_');
    let is_plain = || classify::is_plain_setting(pair.value.raw());
    match (line, pair.separator) {
        (Line::Stray, Separator::Equals) => true,
        (Line::Stray, Separator::Other) => {
            is_capitals || pair.key.contains('_') || (hint.is_secret() && !is_plain())
        }
        (Line::Comment, Separator::Equals) => is_capitals || hint.is_secret(),
        (Line::Comment, Separator::Other) => (is_variable || hint.is_secret()) && !is_plain(),
    }
}

fn is_worth_masking(key: &Key) -> bool {
    match key.class() {
        Class::Secret => true,
        Class::Weak => !text::is_sample(key.value.expose()),
        Class::Setting => false,
    }
}

fn is_covered(keys: &[Key], word: &[u8]) -> bool {
    keys.iter()
        .rev()
        .take(16)
        .any(|key| memchr::memmem::find(key.value.expose(), word).is_some())
}

fn is_spelled_as_token(word: &[u8]) -> bool {
    word.iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b"_-+/".contains(byte))
}

fn is_commented_token(word: &[u8]) -> bool {
    word.len() >= 16
        && is_spelled_as_token(word)
        && word.iter().any(u8::is_ascii_digit)
        && text::is_random(word, 55)
}

/// Little prose stands outside comments, so a shorter word counts there.
fn is_stray_token(word: &[u8]) -> bool {
    is_short_password(word)
        || (word.len() >= 12 && word.is_ascii() && text::is_random(word, 55) && !is_url(word))
}

fn is_url(word: &[u8]) -> bool {
    memchr::memmem::find(word, b"://").is_some()
}
