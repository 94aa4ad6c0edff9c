//! Takes note of the managed keys in env files and in the config. It starts no tool.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hushgate_core::managed::{self, Reference};
use hushgate_core::{Policy, Secret};
use hushgate_formats::classify::SecretParts;
use hushgate_formats::dotenv::{self, Entry, EntryKind, Quote, Value};
use hushgate_formats::{LARGEST_SOURCE, holds};
use hushgate_platform::log::{Name, debug};

use super::{Input, Managed, Phase, Recipe, Template, inline};
use crate::config::{self, PROJECT_FILE};
use crate::files::{self, Content};
use crate::inventory::{Inventory, Key, MOST_SECRETS, Source};
use crate::managers::dotenvx::{KEYS_FILE, PrivateKeys};
use crate::managers::{FileText, Request};
use crate::{Error, WarningKind, sealed};

/// How a key ends whose program wants the ARN itself, and fetches the secret on its own.
const ARN_KEY_ENDS: [&str; 4] = ["ARN", "SECRET_ID", "SECRET_NAME", "PARAMETER_NAME"];

/// What is known of the env file that is being read.
pub struct FileNotes<'f> {
    path: &'f Path,
    text: &'f [u8],
    /// A copy of the text, which is made for the first managed key.
    shared_text: Option<Arc<FileText>>,
    /// They are read for the first ciphertext.
    private_keys: Option<PrivateKeys>,
    /// The position of the last managed key of each name.
    positions: HashMap<String, usize>,
    /// The size of the values that its templates have copied.
    copied: usize,
}

impl<'f> FileNotes<'f> {
    pub fn new(path: &'f Path, text: &'f [u8]) -> Self {
        Self {
            path,
            text,
            shared_text: None,
            private_keys: None,
            positions: HashMap::new(),
            copied: 0,
        }
    }

    fn shared_text(&mut self) -> Arc<FileText> {
        let text = self.text;
        let shared = self.shared_text.get_or_insert_with(|| FileText::new(text));
        shared.clone()
    }
}

impl Inventory {
    /// Takes note of the assignment `entry` if it is managed, and returns what of `value` is to be
    /// judged in that case. The file's earlier lines have set its `own` variables.
    pub(in crate::inventory) fn note_entry(
        &mut self,
        notes: &mut FileNotes,
        own: &HashMap<String, Secret>,
        entry: &Entry,
        value: &[u8],
    ) -> Result<Option<Secret>, Error> {
        let Some(recipe) = self.recipe_for(notes, own, entry, value) else {
            return Ok(None);
        };
        if self.managed.all.len() >= MOST_SECRETS {
            return Err(Error::TooMany(notes.path.to_owned()));
        }
        if notes.copied > LARGEST_SOURCE {
            return Err(Error::Expansion {
                path: notes.path.to_owned(),
                line: entry.line,
            });
        }

        // A reference inside a URL is not its password.
        let literal = match &recipe {
            Recipe::Compose(template) => template.expand(|_| None),
            Recipe::Fetch(..) | Recipe::Decrypt(_) => None,
        };
        let position = self.managed.all.len();
        notes.positions.insert(entry.key.clone(), position);
        self.managed.all.push(Managed {
            name: entry.key.clone(),
            path: notes.path.to_owned(),
            file: notes.shared_text(),
            written: Secret::new(entry.value.raw()),
            unresolved: Secret::new(value),
            recipe,
            is_part: false,
            opened: None,
            resolved: None,
        });
        Ok(Some(literal.unwrap_or_else(|| Secret::new(""))))
    }

    /// Finishes a file. Its managed keys are injected with it, and their known values are masked.
    pub(in crate::inventory) fn close_notes(&mut self, notes: FileNotes) -> Result<(), Error> {
        if self.managed.phase == Phase::Alone || notes.shared_text.is_none() {
            return Ok(());
        }
        if self.managed.phase == Phase::Injecting {
            self.managed.injected.extend(notes.positions.clone());
        }
        self.managed.opener.save(&self.context);
        self.managed.opened_size = 0;

        let text = notes.shared_text.as_ref();
        for position in 0..self.managed.all.len() {
            if text.is_some_and(|text| Arc::ptr_eq(text, &self.managed.all[position].file)) {
                self.mask_what_is_known(position)?;
            }
        }
        Ok(())
    }

    /// Takes note of the config's commands, so that env files can refer to their keys.
    pub(in crate::inventory) fn note_commands(&mut self) {
        for (name, words) in self.policy.commands() {
            let request = Request::Command(words.to_vec());
            let position = self.managed.all.len();
            self.managed.commands.insert(name.to_owned(), position);
            self.managed.all.push(Managed {
                name: name.to_owned(),
                path: self.config_with_command(name),
                file: FileText::new(b""),
                written: Secret::new(request.identity()),
                unresolved: Secret::new("$(command)"),
                recipe: Recipe::Fetch(request, None),
                is_part: false,
                opened: None,
                resolved: None,
            });
        }
    }

    /// Lists the keys of the commands that no injected file overrides, and warns of the others.
    pub(in crate::inventory) fn list_commands(&mut self) -> Result<(), Error> {
        for (name, position) in self.managed.commands.clone() {
            let Managed {
                path, unresolved, ..
            } = self.managed.all[position].clone();
            self.mask_what_is_known(position)?;

            if self.command_in_force(&name).is_none() {
                let name = name.escape_debug();
                let message = format!("{name} is set elsewhere, so its command is not run");
                self.warn(WarningKind::Reading, &path, message);
                continue;
            }
            self.push(Key {
                name,
                source: Source::File(path),
                value: unresolved,
                is_listed: true,
                parts: SecretParts::default(),
            })?;
        }
        Ok(())
    }

    /// Returns the path of the config whose command for `name` counts.
    fn config_with_command(&self, name: &str) -> PathBuf {
        let has_command = |config: &hushgate_core::Config| {
            let alone = Policy {
                user: config.clone(),
                ..Policy::default()
            };
            alone.commands().contains_key(name)
        };
        if has_command(&self.policy.organisation) {
            return self.context.policy_file.clone();
        }
        if has_command(&self.policy.project) {
            let folders = self.context.project_folders(&self.context.directory);
            let mut configs = folders.iter().rev().map(|folder| folder.join(PROJECT_FILE));
            return configs.find(|path| path.exists()).unwrap_or_default();
        }
        config::user_path(&self.context).unwrap_or_default()
    }

    /// Tells how `entry`, which expands to `value`, gets its real value, if it is managed.
    fn recipe_for(
        &mut self,
        notes: &mut FileNotes,
        own: &HashMap<String, Secret>,
        entry: &Entry,
        value: &[u8],
    ) -> Option<Recipe> {
        if holds(entry.value.raw(), inline::SCHEME)
            && Reference::parse(value).is_none()
            && let Some(template) = self.note_parts(notes, own, entry)
        {
            return Some(Recipe::Compose(template));
        }
        if self.has_references() && holds(entry.value.raw(), b"${") {
            let template = self.template(notes, own, entry.value.clone());
            if !template.managed_inputs().is_empty() {
                notes.copied += copied_size(&template);
                return Some(Recipe::Compose(template));
            }
        }

        if managed::is_dotenvx_ciphertext(value) {
            return Some(Recipe::Decrypt(self.decrypted(notes, own, entry, value)));
        }
        if managed::is_sops_ciphertext(value) && !managed::is_sops_metadata(&entry.key) {
            let request = Request::Sops(notes.shared_text());
            return Some(Recipe::Fetch(request, Some(entry.key.clone())));
        }

        let reference = Reference::parse(value)?;
        let name = entry.key.to_ascii_uppercase();
        if value.starts_with(b"arn:") && ARN_KEY_ENDS.iter().any(|end| name.ends_with(end)) {
            debug!(
                "a key's name asks for the ARN itself",
                key = Name(&entry.key)
            );
            return None;
        }
        let (request, field) = Request::of(reference);
        Some(Recipe::Fetch(request, field))
    }

    /// Takes note of the references inside the value of `entry`, and returns it as made from them.
    fn note_parts(
        &mut self,
        notes: &mut FileNotes,
        own: &HashMap<String, Secret>,
        entry: &Entry,
    ) -> Option<Template> {
        let split = inline::split(&entry.value, |address| {
            if notes.copied > LARGEST_SOURCE {
                return None;
            }
            let expanded = address.read(|name| self.referred_value(own, name));
            notes.copied += expanded.as_ref().map_or(LARGEST_SOURCE, Vec::len);
            expanded
        })?;

        let mut template = self.template(notes, own, split.value);
        notes.copied += copied_size(&template);
        for (number, address) in split.addresses.into_iter().enumerate() {
            let part = Input::Managed(self.managed.all.len());
            template
                .inputs
                .insert(inline::part_name(number).into(), part);
            self.managed.all.push(Managed {
                name: entry.key.clone(),
                path: notes.path.to_owned(),
                file: notes.shared_text(),
                written: Secret::new(address.as_str()),
                unresolved: Secret::new(address.as_str()),
                recipe: Recipe::Fetch(Request::OnePassword(address), None),
                is_part: true,
                opened: None,
                resolved: None,
            });
        }
        Some(template)
    }

    /// Records what each `${NAME}` in `value` stands for at this line of the file.
    fn template(&self, notes: &FileNotes, own: &HashMap<String, Secret>, value: Value) -> Template {
        let mut inputs = BTreeMap::new();
        // A managed key counts as unset here, so that the default behind it is visited too.
        value.read(|name| {
            let found = self.referred_value(own, name);
            if let Some(position) = self.managed_position(notes, name, found) {
                inputs.insert(name.to_vec(), Input::Managed(position));
                return None;
            }
            let found = found?;
            let input = inputs.entry(name.to_vec());
            input.or_insert_with(|| Input::Plain(Secret::new(found)));
            Some(found)
        });
        Template { value, inputs }
    }

    /// Returns the position of the managed key `name`, if `found` is only its reference.
    fn managed_position(
        &self,
        notes: &FileNotes,
        name: &[u8],
        found: Option<&[u8]>,
    ) -> Option<usize> {
        let name = str::from_utf8(name).ok()?;
        let Some(found) = found.filter(|found| !found.is_empty()) else {
            return self.managed.commands.get(name).copied();
        };
        let position = notes.positions.get(name);
        let position = *position.or(self.managed.injected.get(name))?;
        (self.managed.all[position].unresolved.expose() == found).then_some(position)
    }

    /// Returns what dotenvx has encrypted in `ciphertext`, if a private key opens it.
    fn decrypted(
        &mut self,
        notes: &mut FileNotes,
        own: &HashMap<String, Secret>,
        entry: &Entry,
        ciphertext: &[u8],
    ) -> Option<Template> {
        if self.managed.phase == Phase::Alone {
            return None;
        }
        let path = notes.path;
        let keys = notes
            .private_keys
            .get_or_insert_with(|| self.private_keys_for(path));
        let plain = self.managed.opener.open(&self.context, keys, ciphertext)?;

        // dotenvx encrypts a value before it is expanded, and leaves the quotes in the file.
        let value = match entry.value.quote {
            Quote::Single => Value::exact(plain.expose(), Quote::Single),
            _ if plain.expose().starts_with(b"'") => Value::exact(plain.expose(), Quote::Single),
            _ => Value::exact(plain.expose(), Quote::None),
        };
        let template = self.template(notes, own, value);
        notes.copied += copied_size(&template);
        Some(template)
    }

    /// Collects the private keys of the environment, and of each `.env.keys` from the folder of the
    /// env file at `path` up to its project's root.
    fn private_keys_for(&self, path: &Path) -> PrivateKeys {
        let mut keys = PrivateKeys::default();
        for (name, value) in &self.context.environment {
            keys.add(&name.to_string_lossy(), value.as_encoded_bytes());
        }

        let folders = self.context.project_folders(path.parent().unwrap_or(path));
        for folder in folders.iter().rev() {
            let file = folder.join(KEYS_FILE);
            let Ok(Content::Bytes(bytes)) = files::read(&file) else {
                continue;
            };
            let text = files::decode_source(&bytes);
            let text = sealed::open(&self.sealed, &self.context, &file, &text);
            for entry in dotenv::parse(&text) {
                if entry.kind == EntryKind::Assignment {
                    keys.add(&entry.key, entry.value.raw());
                }
            }
        }
        keys
    }
}

/// Returns the size of the plain values that `template` holds copies of.
fn copied_size(template: &Template) -> usize {
    let mut size = 0;
    for input in template.inputs.values() {
        if let Input::Plain(value) = input {
            size += value.expose().len();
        }
    }
    size
}
