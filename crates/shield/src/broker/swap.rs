//! Swaps stand-ins for their values, where a permit allows it.
//!
//! Security property: the broker reads a value only here and to sign, and only by a permit.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use data_encoding::BASE64;
use hushgate_core::access::{Credential, Decision, Permit, Slot, Target, decide};
use hushgate_redact::stand_in;
use memchr::memmem;
use percent_encoding::percent_encode;

use super::sigv4::RESERVED;
use crate::stand_ins::{Snapshot, StandIn};

/// Writes a value as one part of a request needs it.
pub type Escape = fn(&[u8]) -> Vec<u8>;

const AS_IT_IS: Escape = <[u8]>::to_vec;
const IN_URL: Escape = |value| percent_encode(value, RESERVED).to_string().into_bytes();
const IN_PATH: Escape = |value| {
    String::from_utf8_lossy(&IN_URL(value))
        .replace("%3A", ":")
        .replace("%2F", "/")
        .into_bytes()
};
const IN_JSON: Escape = |value| {
    let quoted = serde_json::Value::from(String::from_utf8_lossy(value)).to_string();
    quoted.as_bytes()[1..quoted.len() - 1].to_vec()
};

/// A value that may go to the host of one request.
pub struct Permitted<'t> {
    pub stand_in: &'t StandIn,
    credential: &'t Credential<StandIn>,
    permit: Permit<'t>,
}

impl<'t> Permitted<'t> {
    /// Lists the values that may go to `target`. For any other, the stand-in is sent.
    pub fn all(table: &'t Snapshot, target: &Target) -> Vec<Self> {
        let mut permitted = Vec::new();
        for credential in table.credentials() {
            if let Decision::Allow(permit) = decide(credential.rules(), target) {
                permitted.push(Self {
                    stand_in: &credential.stand_in,
                    credential,
                    permit,
                });
            }
        }
        permitted
    }

    /// Returns the real value.
    pub fn value(&self) -> &[u8] {
        self.credential
            .reveal(&self.permit)
            .unwrap_or(self.stand_in.text.as_bytes())
    }

    /// Tells whether the value may go at `slot`.
    pub fn allows(&self, slot: Slot) -> bool {
        self.permit.allows(slot)
    }
}

/// Swaps in the parts of one request.
pub struct Swapper<'s> {
    pub values: &'s [Permitted<'s>],
    /// Gets the keys whose values went in.
    pub used: &'s mut BTreeSet<String>,
}

impl Swapper<'_> {
    /// Returns the new value of a header, if it changes. A stand-in may be a whole Basic login, or a part of one.
    pub fn header(&mut self, name: &str, value: &[u8]) -> Option<Vec<u8>> {
        if let Some(swapped) = self.swapped(value, |_| Slot::Header(name), AS_IT_IS) {
            return Some(swapped);
        }
        let (scheme, login) = value
            .split_at_checked(6)
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Basic "))?;
        let login = self.swapped(
            &BASE64.decode(login).ok()?,
            |_| Slot::Header(name),
            AS_IT_IS,
        )?;
        Some([scheme, BASE64.encode(&login).as_bytes()].concat())
    }

    /// Returns the path and the query, with the values that may go there.
    pub fn target(&mut self, path: &str, query: Option<&str>) -> Vec<u8> {
        let path = path.as_bytes();
        let mut target = self
            .swapped(path, |at| Slot::Path(&path[..at]), IN_PATH)
            .unwrap_or_else(|| path.to_vec());
        for (number, parameter) in query
            .into_iter()
            .flat_map(|query| query.split('&'))
            .enumerate()
        {
            // Some servers also end a parameter at a semicolon.
            let name = parameter
                .split_once('=')
                .filter(|_| !parameter.contains(';'))
                .map_or("", |(name, _)| name);
            let swapped = self.swapped(parameter.as_bytes(), |_| Slot::Query(name), IN_URL);
            target.push(if number == 0 { b'?' } else { b'&' });
            target.extend_from_slice(swapped.as_deref().unwrap_or(parameter.as_bytes()));
        }
        target
    }

    /// Returns the new body, if it changes. `media` is its content type, in lower case.
    pub fn body(&mut self, body: &[u8], media: &str) -> Option<Vec<u8>> {
        let escape = if media.contains("json") {
            IN_JSON
        } else if media.contains("x-www-form-urlencoded") {
            IN_URL
        } else {
            AS_IT_IS
        };
        self.swapped(body, |_| Slot::Body, escape)
    }

    /// Returns `None` if nothing is to be swapped. `slot_at` says what place an offset in `text` is.
    fn swapped<'n>(
        &mut self,
        text: &[u8],
        slot_at: impl Fn(usize) -> Slot<'n>,
        escape: Escape,
    ) -> Option<Vec<u8>> {
        if !stand_in::is_in(text) {
            return None;
        }
        let mut found = Vec::new();
        for value in self.values {
            let fake = &value.stand_in.text;
            // The padding of base64 may have been escaped.
            let escaped = fake.contains('=').then(|| fake.replace('=', "%3D"));
            for fake in [fake].into_iter().chain(&escaped) {
                let starts = memmem::find_iter(text, fake).filter(|&at| value.allows(slot_at(at)));
                found.extend(starts.map(|at| (at..at + fake.len(), value)));
            }
        }
        if found.is_empty() {
            return None;
        }
        found.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
        let mut swapped = Vec::new();
        let mut copied = 0;
        for (range, value) in found {
            if range.start >= copied {
                swapped.extend_from_slice(&text[copied..range.start]);
                swapped.extend(escape(value.value()));
                self.used.extend(
                    value
                        .stand_in
                        .keys
                        .iter()
                        .filter(|key| !key.is_empty())
                        .cloned(),
                );
                copied = range.end;
            }
        }
        swapped.extend_from_slice(&text[copied..]);
        Some(swapped)
    }
}
