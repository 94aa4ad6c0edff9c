//! Where in a request the broker may put a value.

use crate::Part;
use crate::providers::Field;

/// A place in a request where a stand-in was found.
#[derive(Clone, Copy, Debug)]
pub enum Slot<'s> {
    /// In the header of this name, which is in lower case.
    Header(&'s str),
    /// In the query's parameter of this name.
    Query(&'s str),
    /// In the path, after this text.
    Path(&'s [u8]),
    /// In the body.
    Body,
}

/// The places that one grant opens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Placement {
    /// Where the provider reads its key. Without a provider, it is any header and the query.
    pub fields: Option<&'static [Field]>,
    /// What the config adds.
    pub send_in: Vec<Part>,
}

impl Placement {
    /// Tells whether the value may go at `slot`.
    pub fn allows(&self, slot: Slot) -> bool {
        let is_configured = match slot {
            Slot::Header(_) | Slot::Query(_) => self.fields.is_none(),
            Slot::Path(_) => self.send_in.contains(&Part::Path),
            Slot::Body => self.send_in.contains(&Part::Body),
        };
        let providers_fields = self.fields.unwrap_or_default();
        is_configured || providers_fields.iter().any(|field| is_at(field, slot))
    }
}

/// Tells whether `slot` is the place that a provider's `field` describes.
fn is_at(field: &Field, slot: Slot) -> bool {
    match (field, slot) {
        (Field::Header(wanted), Slot::Header(name)) => name == *wanted,
        (Field::Query(wanted), Slot::Query(name)) => name.eq_ignore_ascii_case(wanted),
        (Field::PathAfter(start), Slot::Path(before)) => before
            .strip_prefix(start.as_bytes())
            .is_some_and(is_token_start),
        _ => false,
    }
}

/// Tells whether `text` can be the public start of a token, as `12345:` is of a bot's.
fn is_token_start(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text)
        .to_ascii_lowercase()
        .replace("%3a", ":");
    text.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b':')
}
