//! Classes each key, and admits it to the inventory.
//!
//! Security property: every key gets in through [`Inventory::push`], which withholds its secrets
//! from the diagnostic log before anything can fail or be logged about it.

use std::path::Path;

use hushgate_core::name::{self, Hint};
use hushgate_core::{Secret, text};
use hushgate_formats::Field;
use hushgate_formats::classify::{self, Class, DefaultClass, SecretParts};
use hushgate_platform::log::{self, Name, debug};
use hushgate_redact::token_label;

use super::{Inventory, Key, MOST_SECRETS, Source};
use crate::Error;
use crate::rules::Likeness;

/// How much of a name is random, in percent, if it may be a value on a line of its own.
const STRAY_RANDOMNESS: usize = 50;

/// A value as its source has it.
#[derive(Clone, Copy)]
struct Written<'w> {
    /// The name by which it is judged.
    telling_name: &'w str,
    value: &'w [u8],
    readings: &'w [Vec<u8>],
    default_class: DefaultClass,
}

impl Written<'_> {
    fn parts_as(&self, default_class: DefaultClass) -> SecretParts {
        SecretParts::of_readings(self.telling_name, self.value, self.readings, default_class)
    }
}

impl Inventory {
    /// Makes a listed key of `value`, and works out which parts of it are secret.
    ///
    /// `readings` are what other loaders make of the same text. The config's `secret` setting
    /// overrides `default_class`, and everything else.
    pub(super) fn judge(
        &self,
        name: &str,
        source: Source,
        value: &[u8],
        readings: &[Vec<u8>],
        default_class: DefaultClass,
    ) -> Key {
        let telling_name = match default_class {
            DefaultClass::Setting => classify::telling_name(name),
            _ => name,
        };
        let written = Written {
            telling_name,
            value,
            readings,
            default_class,
        };
        self.judge_written(name, source, written)
    }

    /// Makes a listed key of a `field` of the file at `path`, as [`Self::judge`] does.
    #[doc(hidden)]
    pub fn judge_field(&self, field: &Field, path: &Path) -> Key {
        // A reader may know better than the name what the value is.
        let is_last_name = field.name.rsplit('.').next() == Some(&field.key);
        let telling_name = match field.default_class {
            DefaultClass::Setting if is_last_name => classify::telling_name(&field.name),
            _ => &field.key,
        };
        let written = Written {
            telling_name,
            value: field.value.expose(),
            readings: &field.readings,
            default_class: field.default_class,
        };
        self.judge_written(&field.name, Source::File(path.to_owned()), written)
    }

    fn judge_written(&self, name: &str, source: Source, written: Written) -> Key {
        let value = written.value;
        let mut parts = match self.policy.is_secret(name) {
            Some(false) => SecretParts::default(),
            Some(true) => written.parts_as(DefaultClass::Declared),
            None => self.with_renamed_secrets(written, &source),
        };

        let is_hushgates_own =
            source == Source::Environment && written.default_class == DefaultClass::Declared;
        if self.recall.has_unmasked() && self.recall.may_unmask(name) && !is_hushgates_own {
            self.free_unmasked(&mut parts, value);
        }
        Key {
            name: name.to_owned(),
            source,
            value: Secret::new(value),
            is_listed: true,
            parts,
        }
    }

    /// Finds the secrets in a value, with those that only its name would let pass.
    fn with_renamed_secrets(&self, written: Written, source: &Source) -> SecretParts {
        let value = written.value;
        let mut parts = written.parts_as(written.default_class);
        if !parts.public.is_empty() {
            parts.reclaim(value, |part| {
                self.recall.was_secret(part, Likeness::Containing)
            });
            return parts;
        }

        // An agent cannot rename the variables that a hook gets.
        let may_be_renamed = parts.class() == Class::Setting
            && matches!(source, Source::File(_))
            && classify::could_be_a_secret(value);
        if may_be_renamed && self.recall.was_secret(value, Likeness::Same) {
            return written.parts_as(DefaultClass::Credential);
        }
        parts
    }

    /// Makes public whatever a person has unmasked of `value`, which has these `parts`.
    fn free_unmasked(&self, parts: &mut SecretParts, value: &[u8]) {
        if parts.class() == Class::Setting {
            return;
        }
        if self.recall.is_unmasked(value) {
            *parts = SecretParts::default();
            parts.public.push(Secret::new(value));
        } else {
            parts.free(|part| self.recall.is_unmasked(part));
        }
    }

    /// Adds `key`, with those of its parts made weak that are names in plain sight.
    ///
    /// It fails if there are then too many secrets.
    pub(super) fn push(&mut self, mut key: Key) -> Result<(), Error> {
        if key.is_stored() {
            self.note_names(&key.name, key.value.expose());
        }
        self.weaken(&mut key);
        if log::is_on() {
            withhold_from_log(&key);
            self.log_class(&key);
        }

        self.secret_count += key.weight();
        if self.secret_count > MOST_SECRETS {
            return Err(Error::TooMany(key.source.subject().to_owned()));
        }
        self.keys.push(key);
        Ok(())
    }

    /// Logs how `key` was classed, and why.
    fn log_class(&self, key: &Key) {
        let class = match key.class() {
            Class::Secret => "secret",
            Class::Weak => "weak",
            Class::Setting => "setting",
        };
        let source = key.source.subject();
        if !key.is_listed && matches!(key.source, Source::File(_)) {
            // Its name may be any word of a comment, or a piece of a value that spans lines.
            debug!(
                "found a value that is overridden, commented out or stray",
                source = source,
                class = class,
            );
            return;
        }
        debug!(
            "classed a key",
            key = Name(&key.name),
            source = source,
            class = class,
            reason = self.reason_for_class(key),
        );
    }

    /// Names the strongest sign that speaks for the class of `key`.
    fn reason_for_class(&self, key: &Key) -> &'static str {
        let declared = self.policy.is_secret(&key.name);
        let hint = name::hint(key.name.as_bytes());
        match key.class() {
            Class::Secret if declared == Some(true) => "the config says secret = true",
            Class::Secret if key.is_internal() => "hushgate handles it as a credential",
            Class::Secret if token_label(key.value.expose()).is_some() => "it has a token's shape",
            Class::Secret if hint.is_secret() => "its name is a secret's",
            Class::Secret if classify::is_public(&key.name, key.value.expose()) => {
                "its value was known as a secret before"
            }
            Class::Secret => "it holds a credential, or is not plainly a setting",
            Class::Weak => "it is common, or is a name that the project uses",
            Class::Setting if declared == Some(false) => "the config says secret = false",
            Class::Setting if !key.parts.public.is_empty() => "it is public, or was unmasked",
            Class::Setting if hint == Hint::Setting => "its name is a setting's",
            Class::Setting => "it is plainly a setting, a reference or a stand-in",
        }
    }
}

/// Masks the value of `key` and each secret part of it in the log, unless it is weak or a setting.
///
/// A weak value is a common word or a name, so masking it would only show which one it is. A value
/// that a later source makes weak stays withheld.
fn withhold_from_log(key: &Key) {
    // A line of base64 that ends in `=` reads as a name with no value.
    let name = key.name.as_bytes();
    if matches!(key.value.expose(), b"" | b"=") && text::is_random(name, STRAY_RANDOMNESS) {
        log::withhold("a stray line", name);
    }

    if key.class() != Class::Secret {
        return;
    }
    log::withhold(&key.name, key.value.expose());
    for (part, _) in &key.parts.secret {
        log::withhold(&key.name, part.expose());
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::Injection;
    use crate::testing::{Scratch, made_up};

    fn class_of(scratch: &Scratch, name: &str, value: &str, default_class: DefaultClass) -> Class {
        let inventory = scratch.load();
        let key = inventory.judge(
            name,
            Source::Environment,
            value.as_bytes(),
            &[],
            default_class,
        );
        key.class()
    }

    #[test]
    fn the_config_overrides_what_a_value_looks_like() {
        let scratch = Scratch::new();
        let config = "[keys.STAGE]\nsecret = true\n[keys.PUBLIC_TOKEN]\nsecret = false\n";
        scratch.write("~/.config/hushgate/config.toml", config);

        let stage = class_of(&scratch, "STAGE", "production", DefaultClass::Setting);
        let token = class_of(
            &scratch,
            "PUBLIC_TOKEN",
            &made_up("a"),
            DefaultClass::Secret,
        );

        assert_eq!([stage, token], [Class::Secret, Class::Setting]);
    }

    #[test]
    fn a_field_is_judged_without_the_name_of_its_section() {
        let scratch = Scratch::new();
        let value = made_up("a");

        let region = class_of(&scratch, "password.region", &value, DefaultClass::Setting);
        let password = class_of(&scratch, "region.password", &value, DefaultClass::Setting);

        assert_eq!([region, password], [Class::Setting, Class::Secret]);
    }

    #[test]
    fn one_secret_more_than_the_limit_is_an_error() {
        let mut inventory = Scratch::new().load();
        inventory.secret_count = MOST_SECRETS - 1;

        assert!(inventory.add_credential("A", b"last one").is_ok());
        let error = inventory.add_credential("B", b"one too many").unwrap_err();

        assert!(matches!(error, Error::TooMany(_)));
    }

    /// Loads sources whose names hold the values of sources that are read after them.
    fn load_sources_named_after_values() {
        let mut scratch = Scratch::new();
        scratch.write(".env", "DB_PASSWORD=postgres\nPORT=3000\n");
        scratch.write(".env.postgres", "");
        scratch.write(&format!(".env.{}", made_up("whole")), "");
        scratch.write(&format!(".env.{}", made_up("part")), "");
        scratch.export("CI_TOKEN", &made_up("whole"));
        scratch.export("CACHE", &format!("redis://app:{}@cache", made_up("part")));
        let mut inventory = Inventory::load(scratch.context.clone(), Injection::None).unwrap();

        let later = made_up("later");
        let path = scratch.write(&format!("~/{later}/.env"), &format!("LATER={later}\n"));
        inventory.add_file(&path).unwrap();
    }

    #[test]
    fn the_log_names_keys_and_sources_and_masks_values_from_the_same_pass() {
        // A process has one log, so the test runs again in a process of its own.
        if std::env::var_os(log::FILE_VARIABLE).is_some() {
            log::start();
            load_sources_named_after_values();
            return;
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        let child = Command::new(std::env::current_exe().unwrap())
            .arg("the_log_names_keys_and_sources")
            .env(log::FILE_VARIABLE, file.path())
            .output()
            .unwrap();
        assert!(child.status.success());

        let text = std::fs::read_to_string(file.path()).unwrap();
        for seed in ["whole", "part", "later"] {
            assert!(!text.contains(&made_up(seed)), "{seed}: {text}");
        }
        for expected in [
            "found the project",
            "CI_TOKEN]\"",
            "CACHE]\"",
            "LATER]/.env\"",
            "/.env.postgres\"",
            "key=\"CI_TOKEN\" source=\"the environment\" class=\"secret\"",
            "class=\"weak\"",
            "class=\"setting\"",
        ] {
            assert!(text.contains(expected), "{expected}: {text}");
        }
    }
}
