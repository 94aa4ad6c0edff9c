//! Builds a request's headers from key names.
//!
//! Security property: a value gets into a header only by a permit for the request's first host.

use std::os::unix::ffi::OsStrExt;

use hushgate_connect::Error;
use hushgate_connect::destination::Destination;
use hushgate_core::access::KeyRules;
use hushgate_core::name::placeholder;
use hushgate_inventory::Inventory;
use hushgate_inventory::audit::Event;
use hushgate_inventory::rules::Rulebook;
use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};

use crate::{Basic, Request};

/// The connection's own business. With `Host`, a request could reach another tenant of the same server.
const RESERVED: [&str; 6] = [
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
    "te",
];

pub struct Header {
    pub name: HeaderName,
    pub value: HeaderValue,
    /// The rules of the values that are in it.
    pub carried: Vec<KeyRules>,
}

/// Fills the values of keys into the headers of one request.
pub struct Filler<'f> {
    pub inventory: &'f mut Inventory,
    pub rulebook: &'f Rulebook,
    pub destination: &'f Destination,
    pub request: &'f Request,
    /// Gets each key that is asked for, even if it is refused.
    pub event: &'f mut Event,
}

impl Filler<'_> {
    /// Builds the headers. Also teaches the inventory a Basic credential, which hides even a weak password.
    pub fn headers(mut self, warnings: &mut Vec<String>) -> Result<Vec<Header>, Error> {
        let mut headers = Vec::new();
        for (name, template) in &self.request.headers {
            let name = HeaderName::try_from(name.trim())
                .map_err(|_| Error::Invalid(format!("{name:?} is not a header's name")))?;
            if RESERVED.contains(&name.as_str()) {
                warnings.push(format!(
                    "The {name} header was left out: it is set from the URL and the body"
                ));
                continue;
            }
            let mut carried = Vec::new();
            let value = self.fill(template, &mut carried)?;
            headers.push(Header::new(name, &value, carried)?);
        }
        if let Some(authorization) = self.authorization()? {
            headers.retain(|header| header.name != AUTHORIZATION);
            headers.push(authorization);
        }
        Ok(headers)
    }

    fn authorization(&mut self) -> Result<Option<Header>, Error> {
        let mut carried = Vec::new();
        let value = match (&self.request.bearer, &self.request.basic) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => {
                return Err(Error::Invalid(
                    "choose either Bearer or Basic authentication".to_owned(),
                ));
            }
            (Some(key), None) => [b"Bearer ", &self.value(key, &mut carried)?[..]].concat(),
            (
                None,
                Some(Basic {
                    username,
                    password_key,
                }),
            ) => {
                let password = password_key
                    .as_ref()
                    .map(|key| self.value(key, &mut carried))
                    .transpose()?;
                let pair = [
                    self.fill(username, &mut carried)?,
                    password.unwrap_or_default(),
                ]
                .join(&b':');
                let login = data_encoding::BASE64.encode(&pair).into_bytes();
                let label = carried.first().map_or("authorization", KeyRules::key);
                self.inventory
                    .add_credential(label, &login)
                    .map_err(|error| Error::Invalid(error.to_string()))?;
                [b"Basic ", &login[..]].concat()
            }
        };
        Header::new(AUTHORIZATION, &value, carried).map(Some)
    }

    /// Returns the value of `key`, if it may go to the destination, and adds its rules to `carried`.
    fn value(&mut self, key: &str, carried: &mut Vec<KeyRules>) -> Result<Vec<u8>, Error> {
        let exported = self
            .inventory
            .context()
            .variable(key)
            .filter(|_| self.request.may_use_environment);
        let in_files = self
            .inventory
            .variables()
            .get(key)
            .map(|value| value.expose());
        let credential = match in_files.or(exported.map(OsStrExt::as_bytes)) {
            None => {
                return Err(Error::Invalid(format!(
                    "{} is not a key in this project's .env",
                    key.escape_debug()
                )));
            }
            Some([]) => return Err(Error::Invalid(format!("{key} is empty"))),
            Some(value) => self.rulebook.credential(key, value),
        };
        self.event.keys.insert(key.to_owned());
        let permit = self
            .destination
            .permit(self.inventory, credential.rules())?;
        carried.push(credential.rules().clone());
        let value = credential
            .reveal(&permit)
            .ok_or_else(|| Error::Blocked(format!("{key} has no permit")))?;
        Ok(value.to_vec())
    }

    /// A value is never searched for further placeholders.
    fn fill(&mut self, mut template: &str, carried: &mut Vec<KeyRules>) -> Result<Vec<u8>, Error> {
        let mut filled = Vec::new();
        while let Some((before, key, after)) = placeholder(template) {
            filled.extend(before.bytes().chain(self.value(key, carried)?));
            template = after;
        }
        Ok([&filled, template.as_bytes()].concat())
    }
}

impl Header {
    fn new(name: HeaderName, value: &[u8], carried: Vec<KeyRules>) -> Result<Self, Error> {
        let Ok(mut value) = HeaderValue::from_bytes(value.trim_ascii()) else {
            let keys: String = carried
                .iter()
                .map(|rules| format!(" (see {})", rules.key()))
                .collect();
            return Err(Error::Invalid(format!(
                "the {name} header would hold a line break or a control character{keys}"
            )));
        };
        value.set_sensitive(!carried.is_empty());
        Ok(Self {
            name,
            value,
            carried,
        })
    }
}
