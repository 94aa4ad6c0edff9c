//! Finds *weak values*: known values that are too common to mask everywhere.
//!
//! With `DB_PASSWORD=shop`, hiding every `shop` would ruin ordinary output. So it is masked only
//! after its name (`after_name`), after a colon where a password sits (`after_colon`), and as the
//! password of a URL (`url`):
//!
//! ```text
//! cd shop && DB_PASSWORD=[REDACTED:DB_PASSWORD] ./shop
//! ```

mod after_colon;
mod after_name;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use hushgate_core::{Secret, name};
use memchr::memmem;

use super::keywords;
use crate::findings::{End, Findings};

/// The most distinct values that are each searched for. With more, all of the text is examined.
const FEW_VALUES: usize = 6;

/// The room for a name, its operator and the start of a weak value.
const LONGEST_LEAD: usize = 400;

/// A value that is too common to mask everywhere, and the name after which it is masked.
pub struct WeakValue {
    /// The name, in lower case.
    name: String,
    label: String,
    value: Secret,
}

impl WeakValue {
    /// Ties `value` to the last dotted part of `key`. Returns `None` if either is empty.
    pub fn new(key: &str, label: &str, value: &[u8]) -> Option<Self> {
        let name = key.rsplit('.').next()?;
        if name.is_empty() || value.is_empty() {
            return None;
        }
        Some(Self {
            name: name.to_ascii_lowercase(),
            label: label.to_owned(),
            value: Secret::new(value),
        })
    }
}

/// The weak values, ready to be searched for.
pub struct WeakValues {
    /// The values, in the order in which they were added.
    all: Vec<WeakValue>,
    /// Each value once, however many names it has.
    distinct: Vec<Secret>,
    /// Finds their names. It is built when a text first needs it.
    names: OnceLock<AhoCorasick>,
}

impl WeakValues {
    /// Prepares the search for `all`.
    pub fn new(all: Vec<WeakValue>) -> Self {
        let distinct: BTreeSet<&[u8]> = all.iter().map(|weak| weak.value.expose()).collect();
        let distinct = distinct.into_iter().map(Secret::new).collect();
        Self {
            all,
            distinct,
            names: OnceLock::new(),
        }
    }

    /// Returns the label of the first weak value that equals `value`.
    pub fn label_of(&self, value: &[u8]) -> Option<&str> {
        let weak = self.all.iter().find(|weak| weak.value.expose() == value)?;
        Some(&weak.label)
    }

    /// Adds the weak values that follow their name or a telling colon in `text` to `findings`.
    pub fn find<'w>(&'w self, text: &[u8], findings: &mut Findings<'w>) {
        for range in self.ranges_to_examine(text, findings.end) {
            let names = self.names.get_or_init(|| {
                keywords::automaton(self.all.iter().map(|weak| weak.name.as_str()))
            });
            let near = &text[range.clone()];

            for found in names.find_iter(&near.to_ascii_lowercase()) {
                let name = range.start + found.start()..range.start + found.end();
                after_name::examine(text, name, self, findings);
            }
            for colon in memchr::memchr_iter(b':', near) {
                after_colon::examine(text, range.start + colon, self, findings);
            }
        }
    }

    /// Returns the ranges of `text` in which a weak value or its name may be, in order.
    ///
    /// Looking for a few values is quicker than looking for their names, and most text has none.
    fn ranges_to_examine(&self, text: &[u8], end: End) -> Vec<Range<usize>> {
        if self.distinct.is_empty() {
            return Vec::new();
        }

        let mut centres = Vec::new();
        if self.distinct.len() <= FEW_VALUES {
            for value in &self.distinct {
                centres.extend(memmem::find_iter(text, value.expose()));
            }
        } else {
            centres.extend((0..text.len()).step_by(LONGEST_LEAD));
            centres.push(text.len());
        }
        // The text may end in the start of a value.
        if end.may_continue() {
            centres.push(text.len());
        }
        centres.sort_unstable();

        let mut ranges: Vec<Range<usize>> = Vec::new();
        for centre in centres {
            // It reaches forward too, because an earlier match may overlap the value that counts.
            let range = centre.saturating_sub(LONGEST_LEAD)..text.len().min(centre + LONGEST_LEAD);
            match ranges.last_mut() {
                Some(last) if range.start <= last.end => last.end = range.end,
                _ => ranges.push(range),
            }
        }
        ranges
    }
}

/// Returns the names of the secret fields of `whole` that have `value`, such as `Password` in
/// `Server=db;Password=shop`.
pub fn secret_fields_with(whole: &[u8], value: &[u8]) -> Vec<String> {
    let mut fields = Vec::new();
    for start in memmem::find_iter(whole, value) {
        if let Some(field) = field_before(&whole[..start])
            && name::hint(field.as_bytes()).is_secret()
            && !fields.contains(&field)
        {
            fields.push(field);
        }
    }
    fields
}

/// Returns the name before the signs, spaces and quotes that `text` ends in, if it ends in any.
fn field_before(text: &[u8]) -> Option<String> {
    let gap = text
        .iter()
        .rev()
        .take_while(|byte| b"=: \"'".contains(byte))
        .count();
    if gap == 0 {
        return None;
    }
    let lead = &text[..text.len() - gap];
    let name = lead
        .rsplit(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte))
        .next()?;
    Some(String::from_utf8_lossy(name).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Builder;
    use crate::testing::mask;

    /// Asserts that the value `shop`, in the `whole` value of `key`, is masked where `template` has
    /// `<>`, and not where it has `shop`.
    #[track_caller]
    pub fn assert_masks(key: &str, whole: &str, template: &str) {
        let mut builder = Builder::default();
        builder.weak_in(key, whole.as_bytes(), b"shop");
        let masked = builder.build().text(&template.replace("<>", "shop"));
        assert_eq!(
            *masked,
            template.replace("<>", &format!("[REDACTED:{key}]"))
        );
    }

    #[test]
    fn a_weak_value_is_masked_in_each_place_of_a_password() {
        assert_masks(
            "pgpass.password",
            "shop",
            "db:5432:shop:shop:<>\n*:*:*:shop:<>\nsrc/a.rs:10:shop\n",
        );
        assert_masks(
            "netrc.password",
            "shop",
            "machine shop login shop password <>\n",
        );
        assert_masks("DSN", "shop:shop@tcp(db)/shop", "shop:<>@tcp(db)/shop");
        assert_masks("DB", "Database=shop;Pwd=shop", "Database=shop;Pwd=<>");
        assert_masks(
            "DB",
            r#"{"user":"shop","password":"shop"}"#,
            r#"{"user": "shop", "password": "<>"}"#,
        );
        assert_masks(
            "pypi.password",
            "shop",
            "password =\u{a0}<>\npassword =\n    <>\n",
        );
        assert_masks("SECRET", "shop", "SECRET <>\na secret shop");
    }

    #[test]
    fn few_and_many_values_are_found_alike() {
        let filler = ". ".repeat(LONGEST_LEAD);
        for count in [1, FEW_VALUES, FEW_VALUES + 1] {
            let mut builder = Builder::default();
            for number in 0..count {
                builder.weak(&format!("PIN_{number}"), format!("shop{number}").as_bytes());
            }
            let masked = mask(
                &builder.build(),
                format!("{filler}PIN_0=shop0 PIN_1=shop0{filler}"),
            );
            assert_eq!(
                masked,
                format!("{filler}PIN_0=[REDACTED:PIN_0] PIN_1=shop0{filler}")
            );
        }
    }

    #[test]
    fn only_secret_fields_are_listed_and_each_once() {
        let whole = b"User=shop;Pwd=shop;Pwd='shop';Passwordshop";
        assert_eq!(secret_fields_with(whole, b"shop"), ["Pwd"]);
    }

    #[test]
    fn an_empty_name_or_value_is_not_weak() {
        assert!(WeakValue::new("a.", "a.", b"shop").is_none());
        assert!(WeakValue::new("a", "a", b"").is_none());
    }
}
