//! Collects the parts of one value that must be hidden.

use hushgate_core::{Secret, managed, text};
use hushgate_redact::{Role, stand_in};

use super::structured::{self, Remainder};
use super::verdict::is_secret;
use super::{Class, DefaultClass, environment_record, is_public, is_short_password, is_weak};

/// Anything shorter cannot be masked everywhere, even on request.
const SHORTEST_DECLARED: usize = 4;

/// A shorter reading of a value is not worth hiding.
const SHORTEST_READING: usize = 8;

/// A longer value is not searched for short passwords.
const LONGEST_LIST: usize = 200;

/// How deep values inside values, such as JSON in JSON, are taken apart.
const DEEPEST_NESTING: usize = 3;

/// How many of the latest parts a new one is compared with, which keeps a long list cheap.
const REMEMBERED_PARTS: usize = 16;

/// A word beside a stand-in is a secret from this length, if this percentage of it is random.
const SHORTEST_TOKEN: usize = 12;
const TOKEN_RANDOMNESS: usize = 55;

/// What to mask on one key's account.
#[derive(Clone, Default)]
pub struct SecretParts {
    /// What is masked everywhere, each with how it relates to the whole value.
    pub secret: Vec<(Secret, Role)>,
    /// What is masked only after the key, and as a URL's password.
    pub weak: Vec<Secret>,
    /// What looks like a secret, but is public by design or was unmasked. No guess may hide it.
    pub public: Vec<Secret>,
    /// Whether a person has said that the value is to be masked everywhere, however common it is.
    is_declared: bool,
}

/// A value, or a value inside one, that is to be judged.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'v> {
    /// The name that it is under.
    pub key: &'v str,
    pub value: &'v [u8],
    pub default_class: DefaultClass,
    /// How it relates to the whole value.
    pub role: Role,
    /// How many values it is inside of.
    pub depth: usize,
}

impl SecretParts {
    /// Judges the `value` of `key`.
    pub fn of(key: &str, value: &[u8], default_class: DefaultClass) -> Self {
        let mut parts = Self {
            is_declared: default_class == DefaultClass::Declared,
            ..Self::default()
        };
        if environment_record::holds_values(key, value) {
            parts.add(value, Role::Value);
        } else {
            parts.judge(Candidate {
                key,
                value,
                default_class,
                role: Role::Value,
                depth: 0,
            });
        }
        parts
    }

    /// Judges `value` together with the other `readings` that loaders have of it.
    pub fn of_readings(
        key: &str,
        value: &[u8],
        readings: &[Vec<u8>],
        default_class: DefaultClass,
    ) -> Self {
        // Another loader would cut a manager's reference at its `#`.
        if managed::is_not_secret(key, value) {
            return Self::default();
        }

        let mut all = vec![value];
        all.extend(
            readings
                .iter()
                .map(Vec::as_slice)
                .filter(|&other| other != value),
        );

        // Where a reading is JSON, its secret fields tell all. One that an escape broke would count
        // whole.
        let mut broken = Vec::new();
        if all.len() > 1 && all.iter().any(|reading| is_json_object(reading)) {
            broken.extend(all.extract_if(.., |reading| !is_json_object(reading)));
        }

        let mut parts = Self::of(key, all[0], default_class);
        for reading in &all[1..] {
            parts.add_reading(key, reading, default_class);
        }
        if parts.class() == Class::Secret {
            for reading in broken.into_iter().filter(|reading| reading.ends_with(b"}")) {
                parts.add(reading, Role::Container);
            }
        }
        parts
    }

    /// Makes each secret part that `is_name` weak, unless the value was declared a secret.
    pub fn weaken(&mut self, mut is_name: impl FnMut(&[u8]) -> bool) {
        if self.is_declared {
            return;
        }
        for (name, _) in self
            .secret
            .extract_if(.., |(part, _)| is_name(part.expose()))
        {
            self.weak.push(name);
        }
    }

    /// Makes each public part that `was_secret` a secret again. `whole` is the key's value.
    pub fn reclaim(&mut self, whole: &[u8], was_secret: impl Fn(&[u8]) -> bool) {
        for part in std::mem::take(&mut self.public) {
            if !was_secret(part.expose()) {
                self.public.push(part);
            } else if part.expose() == whole.trim_ascii() {
                self.add(part.expose(), Role::Value);
            } else {
                self.add(part.expose(), Role::Part);
            }
        }
    }

    /// Makes each secret or weak part that `is_unmasked` public.
    pub fn free(&mut self, is_unmasked: impl Fn(&[u8]) -> bool) {
        let strong = self
            .secret
            .extract_if(.., |(part, _)| is_unmasked(part.expose()));
        self.public.extend(strong.map(|(part, _)| part));
        let weak = self.weak.extract_if(.., |part| is_unmasked(part.expose()));
        self.public.extend(weak);

        if self.secret.iter().all(|(_, role)| *role == Role::Container) {
            self.secret.clear();
        }
    }

    /// Returns the class of the whole value, which is that of its most secret part.
    pub fn class(&self) -> Class {
        if !self.secret.is_empty() {
            Class::Secret
        } else if !self.weak.is_empty() {
            Class::Weak
        } else {
            Class::Setting
        }
    }

    /// Adds what another loader would make of the value, if that is worth hiding everywhere.
    pub(super) fn add_reading(&mut self, key: &str, reading: &[u8], default_class: DefaultClass) {
        let is_known = self.secret.iter().any(|(part, _)| part.expose() == reading);
        if is_known
            || reading.len() < SHORTEST_READING
            || text::surprises(reading, 0..reading.len()) == 0
        {
            return;
        }

        let weak_count = self.weak.len();
        self.judge(Candidate {
            key,
            value: reading,
            default_class,
            role: Role::Part,
            depth: 0,
        });
        self.weak.truncate(weak_count);
    }

    /// Adds whatever is secret in `candidate`.
    pub(super) fn judge(&mut self, mut candidate: Candidate) {
        candidate.value = candidate.value.trim_ascii();
        if managed::is_not_secret(candidate.key, candidate.value) {
            return;
        }
        let secrets_before = self.secret.len();
        let weak_before = self.weak.len();
        self.add_secrets(candidate);

        // Only what would be hidden is asked, which keeps the usual settings cheap.
        let may_be_public = self.secret.len() > secrets_before
            && matches!(
                candidate.default_class,
                DefaultClass::Setting | DefaultClass::Secret
            );
        if may_be_public && is_public(candidate.key, candidate.value) {
            self.secret.truncate(secrets_before);
            self.weak.truncate(weak_before);
            self.public.push(Secret::new(candidate.value));
        }
    }

    /// Adds whatever looks secret in `candidate`.
    fn add_secrets(&mut self, candidate: Candidate) {
        let Candidate {
            key,
            value,
            default_class,
            role,
            depth,
        } = candidate;
        if value.is_empty() {
            return;
        }

        if default_class == DefaultClass::Declared && value.len() >= SHORTEST_DECLARED {
            self.add(value, role);
        }
        if depth < DEEPEST_NESTING && structured::take_apart(self, candidate) == Remainder::Harmless
        {
            return;
        }
        if is_secret(key, value, default_class) {
            self.add_credential(key, value, role);
            self.add_short_passwords(value);
        }
    }

    /// Adds a value that is known to be a credential, as a weak one if it is too common to hide.
    pub(super) fn add_credential(&mut self, key: &str, value: &[u8], role: Role) {
        if !is_weak(key, value) || stand_in::is_in(value) {
            self.add(value, role);
        } else if !value.is_empty() {
            self.weak.push(Secret::new(value));
        }
    }

    /// Adds a part that is masked everywhere. Of one with a stand-in, only the tokens beside that
    /// are.
    pub(super) fn add(&mut self, value: &[u8], role: Role) {
        if stand_in::is_in(value) {
            for word in stand_in::others(value) {
                if word.len() >= SHORTEST_TOKEN && text::is_random(word, TOKEN_RANDOMNESS) {
                    self.add(word, Role::Part);
                }
            }
            return;
        }

        let mut latest = self.secret.iter().rev().take(REMEMBERED_PARTS);
        if !latest.any(|(part, _)| part.expose() == value) {
            self.secret.push((Secret::new(value), role));
        }
    }

    /// Adds the passwords in a list of keys, in `user/password`, or in a value that has something
    /// left behind its closing quote.
    fn add_short_passwords(&mut self, value: &[u8]) {
        if value.len() > LONGEST_LIST || stand_in::has_key(value) {
            return;
        }
        for piece in value.split(|byte| b",:;/@ \"'".contains(byte)) {
            if is_short_password(piece) {
                self.add(piece, Role::Part);
            }
        }
    }
}

fn is_json_object(value: &[u8]) -> bool {
    value.starts_with(b"{") && serde_json::from_slice::<serde::de::IgnoredAny>(value).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(parts: &SecretParts) -> Vec<&[u8]> {
        parts.secret.iter().map(|(part, _)| part.expose()).collect()
    }

    #[test]
    fn only_readings_that_are_long_and_surprising_are_added() {
        let readings = [b"fakeZq81".to_vec(), b"Zq81".to_vec(), b"password".to_vec()];
        let parts = SecretParts::of_readings("K", b"fakeZq81#x", &readings, DefaultClass::Secret);
        assert_eq!(secrets(&parts), [&b"fakeZq81#x"[..], b"fakeZq81"]);
        assert!(parts.weak.is_empty());
    }

    #[test]
    fn a_name_weakens_a_secret_unless_that_was_declared() {
        for (default_class, class) in [
            (DefaultClass::Credential, Class::Weak),
            (DefaultClass::Declared, Class::Secret),
        ] {
            let mut parts = SecretParts::of("K", b"redfinch", default_class);
            assert_eq!(parts.class(), Class::Secret);
            parts.weaken(|part| part == b"redfinch");
            assert_eq!(parts.class(), class);
        }
    }

    #[test]
    fn a_short_password_in_a_list_is_a_part_of_its_own() {
        let parts = SecretParts::of("PASSWORD", b"admin/Kq81zLm4x", DefaultClass::Secret);
        assert_eq!(secrets(&parts), [&b"admin/Kq81zLm4x"[..], b"Kq81zLm4x"]);
    }
}
