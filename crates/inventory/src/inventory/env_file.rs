//! Turns the entries of an env file into keys, and warns of those that may not mean what they seem.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use hushgate_core::{Secret, managed};
use hushgate_formats::classify::{Class, DefaultClass, SecretParts};
use hushgate_formats::dotenv::{Entry, EntryKind, Quote};
use hushgate_formats::{Format, LARGEST_SOURCE, envrc, holds};
use hushgate_platform::debug;

use super::managed::{FileNotes, OP_SCHEME};
use super::{Inventory, Key, MOST_SECRETS, Source};
use crate::{Error, WarningKind};

/// Refuses a file with a quote that is never closed.
///
/// A command must not start with a value that is only a guess.
pub fn check_quotes(path: &Path, entries: &[Entry]) -> Result<(), Error> {
    match entries.iter().find_map(unclosed_quote) {
        None => Ok(()),
        Some(reason) => Err(Error::Unusable {
            path: path.to_owned(),
            reason,
        }),
    }
}

/// What the entries of one file have given so far.
struct Gathered<'e> {
    path: &'e Path,
    keys: Vec<Key>,
    variables: HashMap<String, Secret>,
    /// Where in `keys` the latest assignment of each name is.
    latest: HashMap<&'e str, usize>,
    /// The size of all values, with their references expanded.
    size: usize,
}

/// The value of an entry, with its references expanded.
struct Expanded {
    value: Vec<u8>,
    refers_to_unset: bool,
}

impl Inventory {
    /// Adds the keys of the `entries` of `text`, and returns the variables that they set.
    pub(super) fn add_entries(
        &mut self,
        path: &Path,
        text: &[u8],
        entries: &[Entry],
        format: Format,
    ) -> Result<HashMap<String, Secret>, Error> {
        let mut gathered = Gathered {
            path,
            keys: Vec::new(),
            variables: HashMap::new(),
            latest: HashMap::new(),
            size: 0,
        };
        let mut notes = FileNotes::new(path, text);
        let mut secrets = 0;
        for entry in entries {
            if entry.kind != EntryKind::Stray {
                self.note_names(&entry.key, entry.value.raw());
            }
            let expanded = self.expand(&mut gathered, entry)?;

            let mut is_for_op = false;
            let count_before = gathered.keys.len();
            match (format, entry.kind) {
                (Format::Envrc, _) => self.gather_shell_entry(&mut gathered, entry, expanded.value),
                (_, EntryKind::Assignment) => {
                    let own = &gathered.variables;
                    let literal = self.note_entry(&mut notes, own, entry, &expanded.value)?;
                    is_for_op = literal.is_some() && holds(entry.value.raw(), OP_SCHEME);
                    self.gather_assignment(&mut gathered, entry, expanded.value, literal);
                }
                _ => self.gather_entry(&mut gathered, entry, expanded.value),
            }
            // What other loaders make of a value with 1Password's references does not matter.
            if format == Format::Dotenv
                && (!is_for_op || expanded.refers_to_unset)
                && let Some(message) = warning_for(entry, expanded.refers_to_unset)
            {
                self.warn(WarningKind::Reading, path, message);
            }

            let new_keys = gathered.keys[count_before..].iter();
            secrets += new_keys.filter(|key| key.class() != Class::Setting).count();
            if secrets > MOST_SECRETS {
                return Err(Error::TooMany(path.to_owned()));
            }
        }

        gathered.keys.extend(self.in_comments(path, text, entries));
        for key in gathered.keys {
            self.push(key)?;
        }
        self.close_notes(notes)?;
        debug!("read an env file", path = path, entries = entries.len());
        Ok(gathered.variables)
    }

    /// Expands the value of `entry`, unless the file's values would then be too large together.
    fn expand(&self, gathered: &mut Gathered, entry: &Entry) -> Result<Expanded, Error> {
        let mut refers_to_unset = false;
        let value = entry.value.read(|name| {
            let found = self.referred_value(&gathered.variables, name);
            refers_to_unset |= found.is_none() && !self.has_command(name);
            found
        });

        match value {
            Some(value) if gathered.size + value.len() <= LARGEST_SOURCE => {
                gathered.size += value.len();
                Ok(Expanded {
                    value,
                    refers_to_unset,
                })
            }
            _ => Err(Error::Expansion {
                path: gathered.path.to_owned(),
                line: entry.line,
            }),
        }
    }

    /// Returns what `${name}` stands for in a file whose earlier lines set `own` variables.
    pub(super) fn referred_value<'v>(
        &'v self,
        own: &'v HashMap<String, Secret>,
        name: &[u8],
    ) -> Option<&'v [u8]> {
        let exported = self.context.environment.get(OsStr::from_bytes(name));
        let exported = exported.map(|value| value.as_bytes());
        if self.environment_wins && exported.is_some_and(|value| !value.is_empty()) {
            return exported;
        }

        let name = str::from_utf8(name).unwrap_or_default();
        let in_files = own.get(name).or_else(|| self.variables.get(name));
        in_files.map(Secret::expose).or(exported)
    }

    /// Gathers the keys of an `entry` that expands to `value`.
    fn gather_entry<'e>(&mut self, gathered: &mut Gathered<'e>, entry: &'e Entry, value: Vec<u8>) {
        let path = gathered.path;
        match entry.kind {
            EntryKind::Assignment => self.gather_assignment(gathered, entry, value, None),
            EntryKind::Stray => gathered.keys.extend(self.in_stray_line(path, entry)),
            EntryKind::CommentedOut => {
                let keys = self.in_commented_entry(path, entry, &value);
                gathered.keys.extend(keys);
            }
        }
    }

    /// Gathers the keys of an `entry` of a shell script, which expands to `value`.
    fn gather_shell_entry<'e>(
        &mut self,
        gathered: &mut Gathered<'e>,
        entry: &'e Entry,
        value: Vec<u8>,
    ) {
        match (entry.kind, entry.value.quote) {
            (EntryKind::Assignment, Quote::None) => {
                let line = [entry.key.as_bytes(), b"=", &value].concat();
                self.gather_shell_line(gathered, entry, &line);
            }
            (EntryKind::Stray, _) => self.gather_shell_line(gathered, entry, &value),
            // The value is the output of a command, which is never run.
            (EntryKind::Assignment, Quote::Double) if value.starts_with(b"$(") => {}
            _ => self.gather_entry(gathered, entry, value),
        }
    }

    /// Gathers the key of an assignment. Of a managed key, only the `literal` part is judged.
    fn gather_assignment<'e>(
        &mut self,
        gathered: &mut Gathered<'e>,
        entry: &'e Entry,
        value: Vec<u8>,
        literal: Option<Secret>,
    ) {
        let Entry { key, line, .. } = entry;
        let position = gathered.keys.len();
        let judge = |readings: &[Vec<u8>]| {
            let source = Source::File(gathered.path.to_owned());
            let text = literal.as_ref().map_or(&value[..], Secret::expose);
            self.judge(key, source, text, readings, DefaultClass::Secret)
        };
        // The other readings have the references, which are hidden only with a secret beside them.
        let is_only_references = literal.is_some()
            && holds(entry.value.raw(), OP_SCHEME)
            && judge(&[]).class() == Class::Setting;
        let mut judged = if is_only_references || is_command(&value) {
            judge(&[])
        } else {
            judge(&entry.value.other_readings())
        };
        if literal.is_some() {
            judged.value = Secret::new(value.as_slice());
        }
        if managed::is_not_secret(key, &value) {
            judged.parts = SecretParts::default();
        }
        gathered.keys.push(judged);

        if let Some(overridden) = gathered.latest.insert(key, position) {
            gathered.keys[overridden].is_listed = false;
            let message = format!("line {line}: {key} is set again; the last value wins");
            self.warn(WarningKind::Reading, gathered.path, message);
        }
        gathered.variables.insert(key.clone(), Secret::new(value));
    }

    /// Gathers the keys of a `line` such as `export A=1 B="$A"`, which is that of `entry`.
    fn gather_shell_line(&mut self, gathered: &mut Gathered, entry: &Entry, line: &[u8]) {
        // What comes from a reference is not in plain sight here.
        let is_literal = !entry.value.raw().contains(&b'$');
        for envrc::Assignment { key, value } in envrc::assignments(line) {
            if is_literal {
                self.note_names(&key, &value);
            }
            let source = Source::File(gathered.path.to_owned());
            let key = self.judge(&key, source, &value, &[], DefaultClass::Secret);
            gathered.keys.push(key);
        }
    }
}

/// Tells whether `value` is `$(command)`, of which no loader leaves a secret.
///
/// One word with a digit or a capital in it may be a password.
fn is_command(value: &[u8]) -> bool {
    let [b'$', b'(', inside @ .., b')'] = value else {
        return false;
    };
    let is_telling = |byte: &u8| byte.is_ascii_digit() || byte.is_ascii_uppercase();
    inside.contains(&b' ') || !inside.iter().any(is_telling)
}

/// Says what is doubtful about `entry`, if anything is.
fn warning_for(entry: &Entry, refers_to_unset: bool) -> Option<String> {
    let Entry { key, line, .. } = entry;
    match entry.kind {
        EntryKind::CommentedOut => None,
        EntryKind::Stray => Some(format!(
            "line {line} is not KEY=VALUE and is skipped; quote a value that spans lines"
        )),
        EntryKind::Assignment if refers_to_unset && !holds(entry.value.raw(), b":-") => {
            Some(format!(
                "line {line}: {key} refers to a variable that is not set; single quotes keep \
                 ${{…}} as it is"
            ))
        }
        // The managers' own tools write and read these.
        EntryKind::Assignment if managed::is_not_secret(key, entry.value.raw()) => None,
        EntryKind::Assignment => unclosed_quote(entry).or_else(|| {
            if let Some(slip) = entry.value.slip() {
                return Some(format!("line {line}: {key} {slip}"));
            }
            let why = entry.value.dispute()?;
            Some(format!(
                "line {line}: {key} {why}; in single quotes they all agree"
            ))
        }),
    }
}

/// Says that the quote of `entry` is never closed, if that is so.
fn unclosed_quote(entry: &Entry) -> Option<String> {
    if entry.kind != EntryKind::Assignment || entry.value.quote != Quote::Unclosed {
        return None;
    }
    let Entry { key, line, .. } = entry;
    Some(format!(
        "line {line}: the quote that opens {key}'s value is never closed"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Injection;
    use crate::testing::Scratch;

    fn listed(inventory: &Inventory) -> Vec<String> {
        inventory
            .keys()
            .map(|key| format!("{}={}", key.name, key.value.expose().escape_ascii()))
            .collect()
    }

    #[test]
    fn the_last_assignment_is_listed_and_the_first_is_still_a_key() {
        let scratch = Scratch::new();
        scratch.write(".env", "A=fakeZq81\nB=${A}\nA=fakeLm42\n");

        let inventory = scratch.load();

        assert_eq!(listed(&inventory), ["B=fakeZq81", "A=fakeLm42"]);
        assert_eq!(inventory.keys.len(), 3);
        let warnings = inventory.warning_lines(|_| true);
        assert_eq!(
            warnings,
            [".env: line 3: A is set again; the last value wins"]
        );
    }

    #[test]
    fn an_exported_value_wins_only_for_a_command_and_only_if_it_is_not_empty() {
        let mut scratch = Scratch::new();
        scratch.export("A", "shell");
        scratch.export("B", "");
        scratch.write(".env", "A=file\nB=file\nC=${A}-${B}\n");

        for (injection, expected) in [
            (Injection::Project, "shell-file"),
            (Injection::None, "file-file"),
        ] {
            let inventory = Inventory::load(scratch.context.clone(), injection).unwrap();
            assert_eq!(inventory.variables()["C"].expose(), expected.as_bytes());
        }
    }

    #[test]
    fn references_that_double_a_value_again_and_again_are_an_error() {
        let scratch = Scratch::new();
        let many = "${A}".repeat(300);
        scratch.write(
            ".env",
            &format!("A={}\nA={many}\nA={many}\n", "a".repeat(100)),
        );

        let loaded = Inventory::load(scratch.context.clone(), Injection::None);

        assert!(matches!(loaded, Err(Error::Expansion { line: 3, .. })));
    }

    #[test]
    fn a_command_is_no_secret_but_a_password_of_its_form_is() {
        let scratch = Scratch::new();
        scratch.write(
            ".env",
            "A_KEY=$(cat config/master.key)\nB_KEY=$(fakeZq81Lm42)\n",
        );

        let classes: Vec<Class> = scratch.load().keys().map(Key::class).collect();

        assert_eq!(classes, [Class::Setting, Class::Secret]);
    }

    #[test]
    fn a_shell_script_gives_its_assignments_but_not_its_commands() {
        let scratch = Scratch::new();
        let script = "export A=1 B='x y'\nC=\"$(pass c)\"\nD=$(pass d)\nreadonly E=2\nuse nix\n";
        scratch.write(".envrc", script);

        let inventory = scratch.load();

        assert_eq!(listed(&inventory), ["A=1", "B=x y", "E=2"]);
        assert!(inventory.warning_lines(|_| true).is_empty());
    }
}
