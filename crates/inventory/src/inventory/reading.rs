//! Reads one source file, and adds its values to the inventory as keys.

use std::collections::HashMap;
use std::path::Path;

use hushgate_core::Secret;
use hushgate_formats::classify::Class;
use hushgate_formats::{Field, Format, Parsed, dotenv};
use hushgate_platform::{debug, log};
use hushgate_redact::stand_in;
use zeroize::Zeroizing;

use super::{Injection, Inventory, Manner, env_file, outline};
use crate::files::{self, Content, Stamp};
use crate::finding::content::{self, Evidence};
use crate::format::included_files;
use crate::{Error, WarningKind, is_backup_of, sealed};

/// Of a larger file of settings, a hook reads only the objects that hold secrets.
const LARGEST_READ_WHOLE: u64 = 4 << 10;

impl Inventory {
    /// Reads an env file whose variables a command gets, and records them.
    ///
    /// With [`Injection::None`], a file that cannot be read is left for [`Self::read`] to warn of.
    pub(super) fn read_injected(&mut self, path: &Path, injection: Injection) -> Result<(), Error> {
        let is_for_command = !matches!(injection, Injection::None);
        let (mut stamp, content) = files::read_stamped(path);
        let bytes = match content {
            Ok(Content::Bytes(bytes)) => bytes,
            Ok(Content::Absent) if matches!(injection, Injection::Files(_)) => {
                return Err(Error::Unusable {
                    path: path.to_owned(),
                    reason: "no such file".to_owned(),
                });
            }
            Ok(Content::Absent) => return Ok(()),
            Ok(Content::Pipe) | Err(_) if !is_for_command => return Ok(()),
            Ok(Content::Pipe) => {
                let bytes = files::read_pipe(path)?;
                // Reading a pipe changes its stamp.
                stamp = Stamp::of(path);
                bytes
            }
            Err(error) => return Err(error),
        };

        self.note_file(path, Format::Dotenv, stamp);
        let variables = self.add_env_file(path, &bytes, is_for_command)?;
        self.variables.extend(variables);
        Ok(())
    }

    /// Adds the keys of an env file with these `bytes`, and returns the variables that it sets.
    ///
    /// If `is_strict`, a value whose quote is never closed is an error, since it is only a guess.
    pub fn add_env_file(
        &mut self,
        path: &Path,
        bytes: &[u8],
        is_strict: bool,
    ) -> Result<HashMap<String, Secret>, Error> {
        let _hold = log::hold();
        let text = self.unsealed(path, bytes);
        let entries = dotenv::parse(&text);
        if is_strict {
            env_file::check_quotes(path, &entries)?;
        }
        self.add_entries(path, &text, &entries, Format::Dotenv)
    }

    /// Adds the keys of the file at `path`, unless it has been read already.
    pub(super) fn read(&mut self, path: &Path, format: Format) -> Result<(), Error> {
        self.read_as(path, format, Manner::Whole)
    }

    /// Adds all keys of the file at `path`, and records the `manner` in which it was come across.
    ///
    /// A file that cannot be read is a warning, so that the others are still masked.
    pub(super) fn read_file(
        &mut self,
        path: &Path,
        format: Format,
        manner: Manner,
    ) -> Result<(), Error> {
        if let Manner::Objects(name) = manner
            && let Some(stamp) = Stamp::of(path)
            && stamp.size() > LARGEST_READ_WHOLE
        {
            self.note_file_as(path, format, Some(stamp), manner);
            for text in files::objects_named(path, name).map_err(Error::io(path))? {
                self.add_fields(path, format, &format.fields(path, &text))?;
            }
            return Ok(());
        }

        if let Some(state) = self.read_outlined(path, format) {
            self.note_file_as(path, format, Some(state.stamp), manner);
            return self.add_text(path, &state.text, format);
        }

        let (stamp, content) = files::read_stamped(path);
        self.note_file_as(path, format, stamp, manner);

        let problem = match content {
            Ok(Content::Bytes(bytes)) => {
                let text = self.unsealed(path, &bytes);
                if let Some(stamp) = stamp
                    && outline::is_wanted(path, format, &bytes, &text)
                {
                    return self.add_state(path, &text, format, stamp);
                }
                return self.add_text(path, &text, format);
            }
            Ok(Content::Absent) => return Ok(()),
            Err(_) if format == Format::KeyFile => {
                debug!("skipped an unreadable file with a key's name", path = path);
                return Ok(());
            }
            Ok(Content::Pipe) if format.is_env_file() => {
                "a named pipe, which only `hushgate run` reads".to_owned()
            }
            Ok(Content::Pipe) => "a named pipe, which is left for its own program".to_owned(),
            Err(Error::Io { error, .. }) => {
                debug!("cannot read a source", path = path, cause = error);
                format!("cannot be read ({})", error.kind())
            }
            Err(error) => return Err(error),
        };
        let message = format!("{problem}; its values are unavailable for masking");
        self.warn(WarningKind::Unavailable, path, message);
        Ok(())
    }

    /// Adds the keys of a source's `text`, and before them those of the files that it includes.
    pub(super) fn add_text(
        &mut self,
        path: &Path,
        text: &[u8],
        format: Format,
    ) -> Result<(), Error> {
        if format.sets_variables(text) {
            self.add_entries(path, text, &dotenv::parse(text), format)?;
            return Ok(());
        }

        for include in format.includes(path, text) {
            for included in included_files(include) {
                // By its real path, a file that includes itself is read once.
                match included.canonicalize() {
                    Ok(real) => self.read(&real, format)?,
                    Err(error) => debug!("skipped an include", path = path, cause = error),
                }
            }
        }

        self.add_parsed(path, format, &format.parse(path, text))
    }

    /// Adds the keys that a reader has found, and warns if the file is broken.
    pub(super) fn add_parsed(
        &mut self,
        path: &Path,
        format: Format,
        parsed: &Parsed,
    ) -> Result<(), Error> {
        if let Some(line) = parsed.broken_line {
            let message = format!(
                "line {line} does not parse, so some values may be masked only by their shape and \
                 position"
            );
            self.warn(WarningKind::Unavailable, path, message);
        }
        self.add_fields(path, format, &parsed.fields)
    }

    /// Returns the text of a source, with each sealed value in place of its stand-in.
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

    /// Adds the secrets among the `fields` of another program's file. Its settings are not listed.
    fn add_fields(&mut self, path: &Path, format: Format, fields: &[Field]) -> Result<(), Error> {
        // A password is weak if any field shows it as a name, even a later one.
        for field in fields {
            let own_name = field.name.rsplit('.').next().unwrap_or_default();
            self.note_names(own_name, field.value.expose());
        }

        let count_before = self.keys.len();
        let needs_evidence = self.manner_of(path).needs_evidence();
        let is_of_a_language = matches!(format, Format::Settings(_) | Format::Secrets(_));
        for field in fields {
            let mut key = self.judge_field(field, path);
            key.is_listed &= !(field.is_commented_out && is_of_a_language);
            let is_doubtful = needs_evidence
                && self.policy.is_secret(&key.name).is_none()
                && content::evidence(field, &key.parts) == Evidence::None;
            let is_secret = key.class() != Class::Setting && !is_doubtful;
            if is_secret || !key.parts.public.is_empty() {
                self.push(key)?;
            }
        }
        debug!(
            "read a credential file",
            path = path,
            fields = fields.len(),
            secrets = self.keys.len() - count_before,
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Scratch, made_up};

    fn names(inventory: &Inventory) -> Vec<&str> {
        inventory.keys().map(|key| key.name.as_str()).collect()
    }

    #[test]
    fn only_the_secrets_of_a_credential_file_are_keys() {
        let scratch = Scratch::new();
        let text = format!("machine a.test login me password {}", made_up("netrc"));
        scratch.write("~/.netrc", &text);

        assert_eq!(names(&scratch.load()), ["netrc.password"]);
    }

    #[test]
    fn included_files_are_read_first_and_once() {
        let scratch = Scratch::new();
        let own = format!("[own]\npassword={}\n!includedir conf\n", made_up("own"));
        let other = format!(
            "!include ../.my.cnf\n[other]\npassword={}",
            made_up("other")
        );
        scratch.write("~/.my.cnf", &own);
        scratch.write("~/conf/a.cnf", &other);

        assert_eq!(names(&scratch.load()), ["other.password", "own.password"]);
    }

    #[test]
    fn an_open_quote_stops_a_command_but_not_masking() {
        let scratch = Scratch::new();
        scratch.write(".env", &format!("TOKEN=\"{}\n", made_up("open")));

        assert_eq!(names(&scratch.load()), ["TOKEN"]);
        let loaded = Inventory::load(scratch.context.clone(), Injection::Project);
        assert!(matches!(loaded, Err(Error::Unusable { .. })));
    }

    #[test]
    fn an_env_file_that_was_asked_for_must_exist() {
        let scratch = Scratch::new();
        let files = [scratch.path("missing.env")];

        let loaded = Inventory::load(scratch.context.clone(), Injection::Files(&files));

        assert!(matches!(loaded, Err(Error::Unusable { .. })));
    }
}
