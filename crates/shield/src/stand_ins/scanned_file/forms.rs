//! Gives a stand-in the form that its place needs.
//!
//! | The file has | The agent sees |
//! |---|---|
//! | Text | The value's stand-in, which for a private key is another key |
//! | A number with no quotes | Another number |
//! | Base64 | The base64 of that text with stand-ins, such as `user:HUSHFAKE…` |

use data_encoding::BASE64;
use hushgate_core::Secret;
use hushgate_formats::{Field, spans};
use hushgate_inventory::{Key, files};
use hushgate_redact::stand_in;
use zeroize::Zeroizing;

use super::fields::trimmed;
use super::{Occurrence, mark_weak};
use crate::stand_ins::StandIns;
use crate::stand_ins::finder::Hit;

/// The fewest and the most digits of a number's stand-in. They fit 32 and 64 bits.
const FEWEST_DIGITS: usize = 9;
const MOST_DIGITS: usize = 18;

/// The key under which Docker keeps `user:password`.
const LOGIN_KEY: &str = "auth";

/// How a secret is written.
pub enum Form {
    /// Any letters may take its place.
    Text,
    /// It is a number with no quotes.
    Number,
    /// It is the base64 of a text with these secrets in it. There is at least one.
    Base64 {
        text: Zeroizing<Vec<u8>>,
        inner: Vec<Occurrence>,
    },
}

impl Occurrence {
    /// Returns the secrets inside this one if it is base64, and otherwise itself.
    pub fn decoded(&self) -> &[Self] {
        match &self.form {
            Form::Base64 { inner, .. } => inner,
            Form::Text | Form::Number => std::slice::from_ref(self),
        }
    }
}

impl StandIns {
    /// Returns what the agent sees in the place of an `occurrence` that is withheld.
    pub(in crate::stand_ins) fn stand_in_of(&self, occurrence: &Occurrence) -> String {
        let raw = occurrence.raw.expose();
        match &occurrence.form {
            // Nobody sees this one, and a project may have hundreds of keys for its tests.
            Form::Text if self.has_passed(occurrence) => self.state.quick_stand_in_for(raw),
            Form::Text => self.state.formed_stand_in_for(raw),
            Form::Number => {
                let length = raw.len().clamp(FEWEST_DIGITS, MOST_DIGITS);
                self.state.salt().number_for(raw, length)
            }
            Form::Base64 { text, inner } => {
                let mut replacements = Vec::new();
                for occurrence in inner {
                    replacements.push((occurrence.range.clone(), self.stand_in_of(occurrence)));
                }
                BASE64.encode(&spans::replaced(text, replacements))
            }
        }
    }

    /// Returns what `seal` leaves in the place of an `occurrence`.
    ///
    /// It is always the plain stand-in, so that nothing takes it for a value or signs with it.
    pub(in crate::stand_ins) fn sealed_stand_in_of(&self, occurrence: &Occurrence) -> String {
        let stand_in = self.state.stand_in_for(occurrence.raw.expose());
        match occurrence.form {
            Form::Number => format!("\"{stand_in}\""),
            Form::Text | Form::Base64 { .. } => stand_in,
        }
    }

    /// Takes an `occurrence` that is all of a base64 `field` apart, unless that holds no text.
    pub(super) fn decode(&self, occurrence: &mut Occurrence, field: &Field, keys: &[Key]) {
        let mut encoded = Zeroizing::new(occurrence.raw.expose().to_vec());
        encoded.retain(|byte| !byte.is_ascii_whitespace());
        let Ok(text) = BASE64.decode(&encoded).map(Zeroizing::new) else {
            return;
        };
        if str::from_utf8(&text).is_err() || !files::is_text(&text) {
            return;
        }

        let mut own_keys = Vec::new();
        for key in keys.iter().filter(|key| key.name == field.name) {
            own_keys.push(key.clone());
        }
        let mut hits = self.hits_in_source(&own_keys, &text, Some(&self.copy_matcher()));
        if hits.is_empty() || is_login(field) {
            hits = Vec::from_iter(whole_secret(&text, field));
        }

        let mut inner = Vec::new();
        for hit in hits {
            let hosts = occurrence.hosts.clone();
            let mut found =
                Occurrence::new(&text, hit, &occurrence.key, occurrence.used_for, hosts);
            found.once_allowed = occurrence.once_allowed.clone();
            inner.push(found);
        }
        mark_weak(&mut inner, &own_keys);
        if let Some(first) = inner.first() {
            occurrence.value = first.value.clone();
            occurrence.is_weak = inner.iter().all(|found| found.is_weak);
            occurrence.form = Form::Base64 { text, inner };
        }
    }
}

pub(super) fn is_login(field: &Field) -> bool {
    field.name.rsplit('.').next() == Some(LOGIN_KEY)
}

/// Returns a hit for all of the `decoded` text of `field`, or for the password if it is a login.
///
/// Some registries take a token for the user's name, and then that is hidden too.
fn whole_secret(decoded: &[u8], field: &Field) -> Option<Hit> {
    let mut range = trimmed(decoded, 0..decoded.len());
    if is_login(field)
        && let Some(colon) = memchr::memchr(b':', decoded)
        && hushgate_redact::token_label(&decoded[..colon]).is_none()
    {
        range.start = range.end.min(colon + 1);
    }
    let secret = stand_in::secret_part(&decoded[range.clone()]);
    let range = range.start + secret.start..range.start + secret.end;
    if range.is_empty() {
        return None;
    }
    Some(Hit {
        value: Secret::new(&decoded[range.clone()]),
        range,
        label: field.name.clone(),
        is_known: true,
    })
}
