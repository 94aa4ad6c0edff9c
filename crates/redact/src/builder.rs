//! Collects the values that a [`Masker`] is to hide, and those that it is to leave visible.

use hushgate_core::Secret;

use crate::known::{KnownValues, Patterns, Role};
use crate::marker;
use crate::masker::{Audience, IsFreed, Labels, Masker, Substitute};
use crate::position::{self, PositionFinder, WeakValue};

/// Collects the values to mask.
///
/// Where two values have an equal claim to a marker, the one that was added first names it.
#[derive(Default)]
pub struct Builder {
    patterns: Patterns,
    weak: Vec<WeakValue>,
    settings: Vec<Secret>,
    is_freed: Option<IsFreed>,
    labels: Labels,
    audience: Audience,
}

impl Builder {
    /// Starts a masker for data that a program will use, which replaces only known values.
    ///
    /// `stand_ins` pairs values with their stand-ins. An exact copy of such a value is replaced by
    /// its stand-in, and not by a marker. The value must still be added with [`Self::secret`].
    pub fn for_programs(stand_ins: Vec<(Secret, String)>) -> Self {
        let substitutes = stand_ins
            .into_iter()
            .map(|(value, stand_in)| Substitute { value, stand_in })
            .collect();
        Self {
            audience: Audience::Program(substitutes),
            ..Self::default()
        }
    }

    /// Masks `value` everywhere, if it has 4 or more bytes besides white space.
    pub fn secret(&mut self, key: &str, value: &[u8], role: Role) -> &mut Self {
        let label = marker::label(key);
        self.patterns.add(&label, value, role);
        self.labels.insert(label);
        self
    }

    /// Masks `value` only where a credential sits, because it is too common to mask everywhere.
    ///
    /// Those places are after the last dotted part of `key`, and the password of a URL or of a line
    /// of `.pgpass`.
    pub fn weak(&mut self, key: &str, value: &[u8]) -> &mut Self {
        let label = marker::label(key);
        self.add_weak(key, &label, value);
        self.labels.insert(label);
        self
    }

    /// Masks a `value` that lies inside the `whole` value of `key`, as [`Self::weak`] does.
    ///
    /// It is also masked after the name of its field there, such as `Pwd` in `Server=db;Pwd=shop`.
    #[doc(hidden)]
    pub fn weak_in(&mut self, key: &str, whole: &[u8], value: &[u8]) -> &mut Self {
        let label = marker::label(key);
        for field in position::secret_fields_with(whole, value) {
            self.add_weak(&field, &label, value);
        }
        self.weak(key, value)
    }

    /// Keeps `value` visible even though it looks like a token or sits where a credential would.
    ///
    /// It never uncovers a known or a weak value.
    pub fn setting(&mut self, value: &[u8]) -> &mut Self {
        self.settings.push(Secret::new(value));
        self
    }

    /// Keeps each value visible that passes `is_freed`, as [`Self::setting`] does for one value.
    #[doc(hidden)]
    pub fn leave_alone(&mut self, is_freed: IsFreed) -> &mut Self {
        self.is_freed = Some(is_freed);
        self
    }

    /// Returns the masker for the values that were added.
    pub fn build(self) -> Masker {
        Masker {
            known: KnownValues::new(self.patterns),
            positions: PositionFinder::new(self.weak),
            settings: self.settings,
            is_freed: self.is_freed,
            labels: self.labels,
            audience: self.audience,
        }
    }

    fn add_weak(&mut self, name: &str, label: &str, value: &[u8]) {
        if let Some(weak) = WeakValue::new(name, label, value) {
            self.weak.push(weak);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{VALUE, github_token, mask, masker_of};

    #[test]
    fn the_first_key_with_a_value_names_its_marker() {
        let mut builder = Builder::default();
        builder.secret("FIRST", VALUE.as_bytes(), Role::Value);
        builder.secret("SECOND", VALUE.as_bytes(), Role::Value);
        assert_eq!(mask(&builder.build(), VALUE), "[REDACTED:FIRST]");
    }

    #[test]
    fn a_value_needs_four_bytes_besides_white_space() {
        assert_eq!(mask(&masker_of("x7 Q"), "x7 Q"), "x7 Q");
        assert_eq!(mask(&masker_of("x7Qz"), "x7Qz"), "[REDACTED:K]");
    }

    #[test]
    fn a_setting_stays_visible_unless_it_is_also_a_known_value() {
        let token = github_token();
        let mut builder = Builder::default();
        builder.setting(token.as_bytes()).setting(VALUE.as_bytes());
        builder.secret("K", VALUE.as_bytes(), Role::Value);
        let masker = builder.build();

        assert_eq!(mask(&masker, &token), token);
        assert_eq!(mask(&masker, VALUE), "[REDACTED:K]");
    }

    #[test]
    fn a_freed_value_stays_visible_unless_it_is_known() {
        let mut builder = Builder::default();
        builder.leave_alone(std::sync::Arc::new(|_| true));
        builder.secret("K", VALUE.as_bytes(), Role::Value);
        let masker = builder.build();

        assert_eq!(mask(&masker, github_token()), github_token());
        assert_eq!(mask(&masker, VALUE), "[REDACTED:K]");
    }

    #[test]
    fn a_program_gets_stand_ins_for_exact_copies_and_keeps_unknown_tokens() {
        let mut builder = Builder::for_programs(vec![(Secret::new(VALUE), "fake".to_owned())]);
        builder.secret("K", VALUE.as_bytes(), Role::Value);
        let masker = builder.build();

        assert_eq!(mask(&masker, VALUE), "fake");
        assert_eq!(mask(&masker, VALUE.to_uppercase()), "[REDACTED:K]");
        assert_eq!(mask(&masker, github_token()), github_token());
    }
}
