//! Turns an env file's entries into keys.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use hushgate_core::{Secret, name, text};

use super::{Inventory, Key, Source};
use crate::classify::{Class, Presumption};
use crate::dotenv::{Entry, EntryKind, Quote};
use crate::files::LARGEST_SOURCE;
use crate::format::Format;
use crate::{Error, WarningKind, setting};

fn unclosed_quote(entry: &Entry) -> Option<String> {
    let is_unclosed = entry.kind == EntryKind::Assignment && entry.value.quote == Quote::Unclosed;
    is_unclosed.then(|| format!("line {}: the quote that opens {}'s value is never closed", entry.line, entry.key))
}

/// A command must not start with a value that is only a guess.
pub fn check(path: &Path, entries: &[Entry]) -> Result<(), Error> {
    entries
        .iter()
        .find_map(unclosed_quote)
        .map_or(Ok(()), |reason| Err(Error::Unusable { path: path.to_owned(), reason }))
}

impl Inventory {
    /// Returns what the file sets.
    pub(super) fn add_entries(
        &mut self,
        path: &Path,
        text: &[u8],
        entries: &[Entry],
        format: Format,
    ) -> Result<HashMap<String, Secret>, Error> {
        let mut variables: HashMap<String, Secret> = HashMap::new();
        let mut keys: Vec<Key> = Vec::new();
        let mut latest: HashMap<&str, usize> = HashMap::new();
        let (mut size, mut secrets) = (0, 0);
        for entry in entries {
            let mut unset = false;
            let value = entry.value.read(|name| {
                let text = str::from_utf8(name).unwrap_or_default();
                let in_files = variables.get(text).or_else(|| self.variables.get(text)).map(Secret::expose);
                let exported = self.context.environment.get(OsStr::from_bytes(name)).map(|value| value.as_bytes());
                let found =
                    exported.filter(|value| self.environment_wins && !value.is_empty()).or(in_files).or(exported);
                unset |= found.is_none();
                found
            });
            size += value.as_ref().map_or(0, Vec::len);
            let value = value.filter(|_| size <= LARGEST_SOURCE);
            let value = value.ok_or_else(|| Error::Expansion { path: path.to_owned(), line: entry.line })?;
            let before = keys.len();
            match (entry.kind, format) {
                (EntryKind::Assignment, Format::Envrc) if entry.value.quote == Quote::None => {
                    keys.extend(self.shell_assignments(path, &[entry.key.as_bytes(), b"=", &value].concat()));
                }
                (EntryKind::Assignment, Format::Envrc)
                    if entry.value.quote == Quote::Double && value.starts_with(b"$(") => {}
                (EntryKind::Stray, Format::Envrc) => keys.extend(self.shell_assignments(path, &value)),
                (EntryKind::Assignment, _) => {
                    let readings = entry.value.other_readings();
                    keys.push(self.judge(
                        &entry.key,
                        Source::File(path.to_owned()),
                        &value,
                        &readings,
                        Presumption::Secret,
                    ));
                    if let Some(overridden) = latest.insert(&entry.key, before) {
                        keys[overridden].is_listed = false;
                        let message = format!("line {}: {} is set again; the last value wins", entry.line, entry.key);
                        self.warn(WarningKind::Reading, path, message);
                    }
                    variables.insert(entry.key.clone(), Secret::new(value));
                }
                _ => keys.extend(self.leftover(path, entry, &value)),
            }
            if format == Format::Dotenv {
                self.warn_about(path, entry, unset);
            }
            secrets += keys[before..].iter().filter(|key| key.class() != Class::Setting).count();
            if secrets > super::MOST_SECRETS {
                return Err(Error::TooMany(path.to_owned()));
            }
        }
        keys.extend(self.in_comments(path, text, entries));
        demote_shown_values(&mut keys);
        keys.into_iter().try_for_each(|key| self.push(key))?;
        Ok(variables)
    }

    /// `# the old key was …`
    fn in_comments(&self, path: &Path, text: &[u8], entries: &[Entry]) -> Vec<Key> {
        let starts = [0].into_iter().chain(entries.iter().map(|entry| entry.span.end));
        let between = starts.zip(entries.iter().map(|entry| entry.span.start).chain([text.len()]));
        let lines = between.flat_map(|(start, end)| text[start..end].split(|byte| b"\r\n".contains(byte)));
        let comments = lines.filter_map(|line| Some(&line[memchr::memchr(b'#', line)?..]));
        let words = comments.flat_map(|comment| comment.split(|byte| b"# \t\"'`(),".contains(byte)));
        let is_token = |word: &&[u8]| {
            let is_spelled_so = word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-+/".contains(byte));
            word.len() >= 16 && is_spelled_so && word.iter().any(u8::is_ascii_digit) && text::is_random(word, 55)
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let key = |word| Key {
            is_listed: false,
            ..self.judge(&name, Source::File(path.to_owned()), word, &[], Presumption::Credential)
        };
        words.filter(is_token).take(super::MOST_SECRETS + 1).map(key).collect()
    }

    /// `export A=1 B="$A"`
    fn shell_assignments(&self, path: &Path, line: &[u8]) -> Vec<Key> {
        let is_command = memchr::memmem::find(line, b"$(").is_some() || line.contains(&b'`');
        let words = shlex::bytes::split(line).filter(|_| !is_command).unwrap_or_default();
        let assignment = |word: &Vec<u8>| {
            let (key, value) = word.split_at(word.iter().position(|&byte| byte == b'=')?);
            let value = value[1..].strip_suffix(b";").unwrap_or(&value[1..]);
            let key = str::from_utf8(key).ok().filter(|_| name::is_variable(key))?;
            Some(self.judge(key, Source::File(path.to_owned()), value, &[], Presumption::Secret))
        };
        words.iter().filter_map(assignment).collect()
    }

    /// A commented-out value or a stray line, unless it is prose.
    fn leftover(&self, path: &Path, entry: &Entry, value: &[u8]) -> Option<Key> {
        if value.contains(&b' ')
            && entry.value.quote != Quote::Double
            && (entry.kind == EntryKind::Stray || entry.value.quote == Quote::None)
        {
            return None;
        }
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = if entry.key.is_empty() { &file_name[..] } else { &entry.key };
        let judged_as = if entry.kind == EntryKind::Stray { "" } else { name };
        let key = self.judge(judged_as, Source::File(path.to_owned()), value, &[], Presumption::Secret);
        let is_heading =
            value.ends_with(b":") || value.starts_with(b"[") || !value.iter().any(u8::is_ascii_alphanumeric);
        let is_secret = key.class() == Class::Secret && !(entry.kind == EntryKind::Stray && is_heading);
        is_secret.then(|| Key { name: name.to_owned(), is_listed: false, ..key })
    }

    fn warn_about(&mut self, path: &Path, entry: &Entry, refers_to_unset: bool) {
        let (line, key) = (entry.line, &entry.key);
        let has_default = memchr::memmem::find(entry.value.raw(), b":-").is_some();
        let message = match entry.kind {
            EntryKind::CommentedOut => None,
            EntryKind::Stray => {
                Some(format!("line {line} is not KEY=VALUE and is skipped; quote a value that spans lines"))
            }
            EntryKind::Assignment if refers_to_unset && !has_default => Some(format!(
                "line {line}: {key} refers to a variable that is not set; single quotes keep ${{…}} as it is"
            )),
            EntryKind::Assignment => unclosed_quote(entry).or_else(|| {
                entry.value.dispute().map(|why| format!("line {line}: {key} {why}; in single quotes they all agree"))
            }),
        };
        if let Some(message) = message {
            self.warn(WarningKind::Reading, path, message);
        }
    }
}

/// With `DB_USER=shopdev` in plain sight, hiding `DB_PASSWORD=shopdev` everywhere would hide the user too.
fn demote_shown_values(keys: &mut [Key]) {
    let names_something = |key: &&Key| {
        let is_word = key.value.expose().iter().all(|byte| byte.is_ascii_lowercase() || b"-_".contains(byte));
        key.class() == Class::Setting
            && (is_word || setting::is_name(key.value.expose()))
            && name::hint(key.name.as_bytes()) == name::Hint::Setting
    };
    let shown: HashSet<Vec<u8>> = keys.iter().filter(names_something).map(|key| key.value.expose().to_vec()).collect();
    for pieces in keys.iter_mut().map(|key| &mut key.pieces) {
        let demoted = pieces.secret.extract_if(.., |(value, _)| shown.contains(value.expose()));
        pieces.weak.extend(demoted.map(|(value, _)| value));
    }
}
