//! Builds a request's headers from the names of keys.
//!
//! Security property: a value gets into a header only by a permit for the request's first host.

use std::os::unix::ffi::OsStrExt;

use data_encoding::BASE64;
use hushgate_connect::{Destination, Error};
use hushgate_core::access::KeyRules;
use hushgate_core::name::placeholder;
use hushgate_inventory::Inventory;
use hushgate_inventory::audit::Event;
use hushgate_inventory::rules::Rulebook;
use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};

use super::{Basic, Request, permission};

/// The headers that are the connection's own business, and that a caller cannot set.
///
/// With `Host`, a request could reach another tenant of the same server.
const RESERVED: [&str; 6] = [
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
    "te",
];

/// A header with its values filled in.
pub(super) struct Header {
    pub name: HeaderName,
    pub value: HeaderValue,
    /// The rules of the values that are in it.
    pub carried: Vec<KeyRules>,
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

/// Fills the values of keys into the headers of one request.
pub(super) struct Filler<'f> {
    pub inventory: &'f mut Inventory,
    pub rulebook: &'f Rulebook,
    pub destination: &'f Destination,
    pub request: &'f Request,
    /// The call's entry in the audit log. It gets each key that is asked for, even a refused one.
    pub event: &'f mut Event,
}

impl Filler<'_> {
    /// Builds the headers. A Bearer token or a Basic login replaces any other `Authorization`.
    pub fn headers(mut self, warnings: &mut Vec<String>) -> Result<Vec<Header>, Error> {
        let mut headers = Vec::new();
        for (name, template) in &self.request.headers {
            let Ok(name) = HeaderName::try_from(name.trim()) else {
                return Err(Error::Invalid(format!("{name:?} is not a header's name")));
            };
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
        match (&self.request.bearer, &self.request.basic) {
            (None, None) => Ok(None),
            (Some(key), None) => self.bearer(key).map(Some),
            (None, Some(basic)) => self.basic(basic).map(Some),
            (Some(_), Some(_)) => Err(Error::Invalid(
                "choose either Bearer or Basic authentication".to_owned(),
            )),
        }
    }

    fn bearer(&mut self, key: &str) -> Result<Header, Error> {
        let mut carried = Vec::new();
        let token = self.reveal(key, &mut carried)?;
        Header::new(AUTHORIZATION, &[b"Bearer ", &token[..]].concat(), carried)
    }

    /// Builds a Basic login, and teaches it to the inventory, which hides even a weak password.
    fn basic(&mut self, basic: &Basic) -> Result<Header, Error> {
        let mut carried = Vec::new();
        let password = match &basic.password_key {
            Some(key) => self.reveal(key, &mut carried)?,
            None => Vec::new(),
        };
        let username = self.fill(&basic.username, &mut carried)?;
        let login = BASE64.encode(&[username, password].join(&b':'));

        let label = carried.first().map_or("authorization", KeyRules::key);
        self.inventory
            .add_credential(label, login.as_bytes())
            .map_err(|error| Error::Invalid(error.to_string()))?;
        Header::new(AUTHORIZATION, format!("Basic {login}").as_bytes(), carried)
    }

    /// Replaces each `{{KEY}}` in `template`. A value is never searched for further placeholders.
    fn fill(&mut self, mut template: &str, carried: &mut Vec<KeyRules>) -> Result<Vec<u8>, Error> {
        let mut filled = Vec::new();
        while let Some((before, key, after)) = placeholder(template) {
            filled.extend_from_slice(before.as_bytes());
            filled.extend(self.reveal(key, carried)?);
            template = after;
        }
        filled.extend_from_slice(template.as_bytes());
        Ok(filled)
    }

    /// Returns the value of `key` if it may go to the destination, and adds its rules to `carried`.
    fn reveal(&mut self, key: &str, carried: &mut Vec<KeyRules>) -> Result<Vec<u8>, Error> {
        let credential = self.rulebook.credential(key, self.look_up(key)?);
        self.event.keys.insert(key.to_owned());

        let rules = credential.rules();
        let permit = permission::permit(self.inventory.context(), self.destination, rules)?;
        carried.push(rules.clone());
        match credential.reveal(&permit) {
            Some(value) => Ok(value.to_vec()),
            None => Err(Error::Blocked(format!("{key} has no permit"))),
        }
    }

    /// Finds the value of `key` in the env files, or else in the environment if that is allowed.
    fn look_up(&self, key: &str) -> Result<&[u8], Error> {
        if self.inventory.is_unresolved(key) {
            return Err(Error::Blocked(format!(
                "{key} is a secret manager's, and has no value until the user runs `hushgate trust`"
            )));
        }
        let value = if let Some(value) = self.inventory.variables().get(key) {
            value.expose()
        } else if self.request.may_use_environment
            && let Some(value) = self.inventory.context().variable(key)
        {
            value.as_bytes()
        } else {
            let key = key.escape_debug();
            return Err(Error::Invalid(format!(
                "{key} is not a key in this project's .env"
            )));
        };

        if value.is_empty() {
            return Err(Error::Invalid(format!("{key} is empty")));
        }
        Ok(value)
    }
}
