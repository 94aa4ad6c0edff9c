//! Turns one file into keys.

use std::collections::HashMap;
use std::path::Path;

use hushgate_core::Secret;
use hushgate_core::text::{is_common_word, is_ordinary_word};
use hushgate_formats::Format;
use hushgate_formats::classify::{Class, DefaultClass, has_private_key};
use hushgate_formats::dotenv::{self, EntryKind};
use hushgate_formats::mysql::{self, Item};
use hushgate_formats::{self as credentials, Field};
use hushgate_redact::stand_in;
use zeroize::Zeroizing;

use super::{Injection, Inventory, Source};
use crate::files::{self, Content, Stamp};
use crate::{Error, WarningKind, is_backup_of, sealed};

impl Inventory {
    pub(super) fn read_injected(&mut self, path: &Path, injection: Injection) -> Result<(), Error> {
        let (mut stamp, content) = files::read_stamped(path);
        let bytes = match (content, injection) {
            (Ok(Content::Bytes(bytes)), _) => bytes,
            (Ok(Content::Absent), Injection::Files(_)) => {
                return Err(Error::Unusable {
                    path: path.to_owned(),
                    reason: "no such file".to_owned(),
                });
            }
            (Ok(Content::Absent), _) | (_, Injection::None) => return Ok(()),
            (Ok(Content::Pipe), _) => {
                files::read_pipe(path).inspect(|_| stamp = Stamp::of(path))?
            }
            (Err(error), _) => return Err(error),
        };

        self.note_file(path, Format::Dotenv, stamp);
        let variables = self.add_env_file(path, &bytes, !matches!(injection, Injection::None))?;
        self.variables.extend(variables);
        Ok(())
    }

    /// Returns what it sets. If `is_strict`, a value that is only a guess is an error.
    pub fn add_env_file(
        &mut self,
        path: &Path,
        bytes: &[u8],
        is_strict: bool,
    ) -> Result<HashMap<String, Secret>, Error> {
        let _hold = hushgate_platform::log::hold();
        let text = self.unsealed(path, bytes);
        let entries = dotenv::parse(&text);
        if is_strict {
            super::env_file::check(path, &entries)?;
        }
        self.add_entries(path, &text, &entries, Format::Dotenv)
    }

    /// A file that cannot be read is a warning, so that the others are still masked.
    pub(super) fn read(&mut self, path: &Path, format: Format) -> Result<(), Error> {
        if self.seen.contains_key(path) {
            return Ok(());
        }
        let (stamp, content) = files::read_stamped(path);
        self.note_file(path, format, stamp);
        let unavailable = match content {
            Ok(Content::Bytes(bytes)) => {
                let text = self.unsealed(path, &bytes);
                return self.add_text(path, &text, format);
            }
            Ok(Content::Absent) => return Ok(()),
            Err(_) if format == Format::KeyFile => return Ok(()),
            Ok(Content::Pipe) => "a named pipe, which only `hushgate run` reads".to_owned(),
            Err(Error::Io { error, .. }) => format!("cannot be read ({})", error.kind()),
            Err(error) => return Err(error),
        };
        self.warn(
            WarningKind::Unavailable,
            path,
            format!("{unavailable}; its values are unavailable for masking"),
        );
        Ok(())
    }

    fn unsealed(&mut self, path: &Path, bytes: &[u8]) -> Zeroizing<Vec<u8>> {
        let text = files::decode_source(bytes);
        if !stand_in::is_in(&text) {
            return text;
        }
        let text = sealed::open(&self.sealed, &self.context, path, &text);
        let is_backup = is_backup_of(path, &path.with_extension(""));
        if stand_in::is_in(&text) && !self.context.is_brokered() && !is_backup {
            let message = "has a stand-in with no value; `hushgate recover` says what can be done";
            self.warn(WarningKind::Unavailable, path, message.to_owned());
        }
        text
    }

    pub(super) fn add_text(
        &mut self,
        path: &Path,
        text: &[u8],
        format: Format,
    ) -> Result<(), Error> {
        let whole = || vec![whole_file(path, text)];
        let is_key = has_private_key(text) && text.trim_ascii_start().starts_with(b"-----BEGIN");
        let fields = match format {
            Format::Dotenv | Format::Envrc => {
                return self
                    .add_entries(path, text, &dotenv::parse(text), format)
                    .map(drop);
            }
            Format::Fields => credentials::fields(path, text, DefaultClass::Setting),
            Format::Netrc => credentials::netrc(text),
            Format::Pgpass => credentials::pgpass(text),
            Format::GitCredentials => credentials::git_credentials(text),
            Format::MySql => {
                let mut fields = Vec::new();
                for item in mysql::parse(path, text) {
                    match item {
                        Item::Setting(setting) => fields.extend(setting.into_field()),
                        // By its real path, so that a file that includes itself is read once.
                        Item::Include(include) => {
                            for included in crate::format::included_files(include) {
                                if let Ok(real) = included.canonicalize() {
                                    self.read(&real, Format::MySql)?;
                                }
                            }
                        }
                    }
                }
                fields
            }
            Format::KeyFile | Format::Unknown if is_key => whole(),
            Format::KeyFile | Format::Store => Vec::new(),
            Format::Unknown if matches!(text.trim_ascii_start(), [b'{' | b'[', ..]) => {
                credentials::fields(path, text, DefaultClass::Secret)
            }
            Format::Unknown => {
                let entries = dotenv::parse(text);
                if entries
                    .iter()
                    .any(|entry| entry.kind == EntryKind::Assignment)
                {
                    return self.add_entries(path, text, &entries, format).map(drop);
                }
                whole()
            }
        };
        for field in &fields {
            self.note_names(
                field.name.rsplit('.').next().unwrap_or_default(),
                field.value.expose(),
            );
        }
        for Field {
            name,
            value,
            readings,
            default_class,
        } in fields
        {
            let key = self.judge(
                &name,
                Source::File(path.to_owned()),
                value.expose(),
                &readings,
                default_class,
            );
            if key.class() != Class::Setting {
                self.push(key)?;
            }
        }
        Ok(())
    }
}

/// The field of a file that is one value.
fn whole_file(path: &Path, text: &[u8]) -> Field {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let value = text.trim_ascii();
    // A weak value is masked only after its key. This one has none, so reading its file would show it.
    let would_show = (hushgate_formats::classify::is_name_like(value) || is_ordinary_word(value))
        && !is_common_word(value);
    let default_class = if would_show {
        DefaultClass::Declared
    } else {
        DefaultClass::Credential
    };
    Field {
        name,
        value: Secret::new(value),
        readings: Vec::new(),
        default_class,
    }
}
