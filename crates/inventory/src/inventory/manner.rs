//! Decides how much of a source counts, and what a fault in it leads to, by how it was come across.

use std::path::Path;

use hushgate_core::name;
use hushgate_formats::Format;
use hushgate_formats::classify::{Class, is_name_like};
use hushgate_platform::log::{Cause, debug};

use super::{Inventory, Key, MOST_SECRETS, Source};
use crate::{Error, WarningKind};

/// How much of the limit on secrets the sources that nobody has named may use.
const MOST_FAR: usize = 2_000;

/// How much of it is kept free for the sources that must be read.
const RESERVE: usize = 2_000;

/// How a source was come across.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Manner {
    /// It applies here, or somebody has named it. All of its keys count.
    Whole,
    /// It lies elsewhere in the project. Only its strong secrets count, until it is named.
    Far,
    /// Its name tells only its syntax. Only the values that look like credentials count.
    ByContent,
    /// It is like that, and of a large file only the JSON objects of this name are read.
    Objects(&'static str),
    /// It is outside the project, and a variable names it. Its secrets are masked and not listed.
    Outside,
}

impl Manner {
    /// Tells whether a field's name alone makes no secret.
    pub fn needs_evidence(self) -> bool {
        matches!(self, Self::ByContent | Self::Objects(_))
    }
}

/// How much the inventory held before a file was read.
struct Before {
    keys: usize,
    warnings: usize,
    secret_count: usize,
}

impl Inventory {
    /// Returns how the file at `path` was come across.
    pub(super) fn manner_of(&self, path: &Path) -> Manner {
        self.seen
            .get(path)
            .map_or(Manner::Whole, |seen| seen.manner)
    }

    /// Adds the keys of the file at `path` that count in this `manner`, and those of the files that
    /// they point to.
    ///
    /// Only an env file or a login that applies here can stop the work by exceeding a limit.
    pub(super) fn read_as(
        &mut self,
        path: &Path,
        format: Format,
        manner: Manner,
    ) -> Result<(), Error> {
        if let Some(seen) = self.seen.get_mut(path) {
            if (seen.manner, manner) == (Manner::Far, Manner::Whole) {
                seen.manner = manner;
                return self.read_again(path.to_owned());
            }
            return Ok(());
        }

        let before = Before {
            keys: self.keys.len(),
            warnings: self.warnings.len(),
            secret_count: self.secret_count,
        };
        let result = self.read_file(path, format, manner);
        let is_new_kind = matches!(
            format,
            Format::Settings(_) | Format::Secrets(_) | Format::OneValue
        );
        let pointers = self.pointers_from(before.keys);

        if manner == Manner::Whole && !is_new_kind {
            result?;
        } else {
            if manner != Manner::Whole {
                self.keep_strong(&before, format, manner);
            }
            if let Err(reason) = self.check_room(result, &before, manner) {
                self.give_up(path, &before, manner, reason);
            }
        }
        if self.found.follows_pointers {
            self.follow(pointers)?;
        }
        Ok(())
    }

    /// Drops the new keys that could mask innocent text, and the advice on another package's file.
    fn keep_strong(&mut self, before: &Before, format: Format, manner: Manner) {
        self.secret_count = before.secret_count;
        for mut key in self.keys.split_off(before.keys) {
            let is_declared = self.policy.is_secret(&key.name) == Some(true);
            let is_guess = format.is_env_file() && is_only_unusual(&key);
            let is_strong = key.class() == Class::Secret && (is_declared || !is_guess);
            if is_strong || !key.parts.public.is_empty() {
                key.parts.weak.clear();
                key.is_listed &= manner != Manner::Outside;
                self.secret_count += key.weight();
                self.keys.push(key);
            }
        }

        let mut warnings = self.warnings.split_off(before.warnings);
        warnings.retain(|warning| warning.kind == WarningKind::Unavailable);
        self.warnings.extend(warnings);
    }

    /// Says why the file that was just read with this `result` cannot be kept, if it cannot.
    fn check_room(
        &mut self,
        result: Result<(), Error>,
        before: &Before,
        manner: Manner,
    ) -> Result<(), &'static str> {
        const TOO_MANY: &str = "has more secrets than there is room for";
        if let Err(error) = result {
            debug!("left a source out", cause = Cause(&error));
            return Err(match error {
                Error::TooMany(_) => TOO_MANY,
                Error::TooLarge(_) | Error::Expansion { .. } => "larger than 8 MiB",
                _ => "cannot be read",
            });
        }

        let weight = self.secret_count.saturating_sub(before.secret_count);
        let far_weight = match manner {
            Manner::Far | Manner::Outside => self.found.far_weight + weight,
            Manner::Whole | Manner::ByContent | Manner::Objects(_) => self.found.far_weight,
        };
        if weight > 0 && (far_weight > MOST_FAR || self.secret_count > MOST_SECRETS - RESERVE) {
            return Err(TOO_MANY);
        }
        self.found.far_weight = far_weight;
        Ok(())
    }

    /// Takes back the keys of the file at `path`, and says why.
    fn give_up(&mut self, path: &Path, before: &Before, manner: Manner, reason: &str) {
        self.keys.truncate(before.keys);
        self.secret_count = before.secret_count;

        let message = format!("{reason}; its values are masked only by shape and position");
        if manner == Manner::Far {
            self.note_gap(path, message);
        } else {
            self.warn(WarningKind::Unavailable, path, message);
        }
    }

    /// Frees what the keys of the file at `path` use of the limits, before it is read again.
    pub(super) fn release(&mut self, path: &Path, format: Option<Format>) {
        let is_store = format == Some(Format::Store);
        let mut freed = 0;
        self.secret_count = 0;
        for key in &self.keys {
            let is_its = matches!(&key.source, Source::File(own) if own == path);
            if is_its || (is_store && key.is_stored()) {
                freed += key.weight();
            } else {
                self.secret_count += key.weight();
            }
        }
        self.found.far_weight = self.found.far_weight.saturating_sub(freed);
    }
}

/// Tells whether `key` is a secret only because an env file's values are, and reads as a name.
fn is_only_unusual(key: &Key) -> bool {
    !name::mention(key.name.as_bytes()).is_secret() && is_name_like(key.value.expose())
}
