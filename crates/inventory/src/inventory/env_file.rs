//! Turns an env file's entries into keys.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use hushgate_core::{Secret, name};
use hushgate_formats::Format;
use hushgate_formats::classify::{Class, DefaultClass};
use hushgate_formats::dotenv::{Entry, EntryKind, Quote};

use super::{Inventory, Key, Source};
use crate::files::LARGEST_SOURCE;
use crate::{Error, WarningKind};

fn unclosed_quote(entry: &Entry) -> Option<String> {
    let is_unclosed = entry.kind == EntryKind::Assignment && entry.value.quote == Quote::Unclosed;
    is_unclosed.then(|| {
        format!(
            "line {}: the quote that opens {}'s value is never closed",
            entry.line, entry.key
        )
    })
}

/// A command must not start with a value that is only a guess.
pub fn check(path: &Path, entries: &[Entry]) -> Result<(), Error> {
    entries
        .iter()
        .find_map(unclosed_quote)
        .map_or(Ok(()), |reason| {
            Err(Error::Unusable {
                path: path.to_owned(),
                reason,
            })
        })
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
            if entry.kind != EntryKind::Stray {
                self.note_names(&entry.key, entry.value.raw());
            }
            let mut unset = false;
            let value = entry.value.read(|name| {
                let text = str::from_utf8(name).unwrap_or_default();
                let in_files = variables
                    .get(text)
                    .or_else(|| self.variables.get(text))
                    .map(Secret::expose);
                let exported = self
                    .context
                    .environment
                    .get(OsStr::from_bytes(name))
                    .map(|value| value.as_bytes());
                let found = exported
                    .filter(|value| self.environment_wins && !value.is_empty())
                    .or(in_files)
                    .or(exported);
                unset |= found.is_none();
                found
            });
            size += value.as_ref().map_or(0, Vec::len);
            let value = value.filter(|_| size <= LARGEST_SOURCE);
            let value = value.ok_or_else(|| Error::Expansion {
                path: path.to_owned(),
                line: entry.line,
            })?;
            let before = keys.len();
            match (entry.kind, format) {
                (EntryKind::Assignment, Format::Envrc) if entry.value.quote == Quote::None => {
                    keys.extend(self.shell_assignments(
                        path,
                        entry,
                        &[entry.key.as_bytes(), b"=", &value].concat(),
                    ));
                }
                (EntryKind::Assignment, Format::Envrc)
                    if entry.value.quote == Quote::Double && value.starts_with(b"$(") => {}
                (EntryKind::Stray, Format::Envrc) => {
                    keys.extend(self.shell_assignments(path, entry, &value))
                }
                (EntryKind::Assignment, _) => {
                    let readings = entry.value.other_readings();
                    keys.push(self.judge(
                        &entry.key,
                        Source::File(path.to_owned()),
                        &value,
                        &readings,
                        DefaultClass::Secret,
                    ));
                    if let Some(overridden) = latest.insert(&entry.key, before) {
                        keys[overridden].is_listed = false;
                        let message = format!(
                            "line {}: {} is set again; the last value wins",
                            entry.line, entry.key
                        );
                        self.warn(WarningKind::Reading, path, message);
                    }
                    variables.insert(entry.key.clone(), Secret::new(value));
                }
                (EntryKind::Stray, _) => keys.extend(self.in_stray_line(path, entry)),
                (EntryKind::CommentedOut, _) => {
                    keys.extend(self.commented_out(path, entry, &value))
                }
            }
            if format == Format::Dotenv {
                self.warn_about(path, entry, unset);
            }
            secrets += keys[before..]
                .iter()
                .filter(|key| key.class() != Class::Setting)
                .count();
            if secrets > super::MOST_SECRETS {
                return Err(Error::TooMany(path.to_owned()));
            }
        }
        keys.extend(self.in_comments(path, text, entries));
        keys.into_iter().try_for_each(|key| self.push(key))?;
        Ok(variables)
    }

    /// `export A=1 B="$A"`
    fn shell_assignments(&mut self, path: &Path, entry: &Entry, line: &[u8]) -> Vec<Key> {
        let is_literal = !entry.value.raw().contains(&b'$');
        let is_command = memchr::memmem::find(line, b"$(").is_some() || line.contains(&b'`');
        let words = shlex::bytes::split(line)
            .filter(|_| !is_command)
            .unwrap_or_default();
        let mut keys = Vec::new();
        for word in &words {
            let Some(equals) =
                memchr::memchr(b'=', word).filter(|&at| name::is_variable(&word[..at]))
            else {
                continue;
            };
            let key = String::from_utf8_lossy(&word[..equals]);
            let value = word[equals + 1..]
                .strip_suffix(b";")
                .unwrap_or(&word[equals + 1..]);
            if is_literal {
                self.note_names(&key, value);
            }
            keys.push(self.judge(
                &key,
                Source::File(path.to_owned()),
                value,
                &[],
                DefaultClass::Secret,
            ));
        }
        keys
    }

    fn warn_about(&mut self, path: &Path, entry: &Entry, refers_to_unset: bool) {
        let (line, key) = (entry.line, &entry.key);
        let has_default = memchr::memmem::find(entry.value.raw(), b":-").is_some();
        let message = match entry.kind {
            EntryKind::CommentedOut => None,
            EntryKind::Stray => Some(format!(
                "line {line} is not KEY=VALUE and is skipped; quote a value that spans lines"
            )),
            EntryKind::Assignment if refers_to_unset && !has_default => Some(format!(
                "line {line}: {key} refers to a variable that is not set; single quotes keep ${{…}} as it is"
            )),
            EntryKind::Assignment => unclosed_quote(entry).or_else(|| {
                entry
                    .value
                    .dispute()
                    .map(|why| format!("line {line}: {key} {why}; in single quotes they all agree"))
            }),
        };
        if let Some(message) = message {
            self.warn(WarningKind::Reading, path, message);
        }
    }
}
