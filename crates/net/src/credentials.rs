//! Builds a request's headers from key names.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;

use hushgate_core::name::placeholder;
use hushgate_sources::Inventory;
use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};

use crate::{Basic, Error, Request};

/// The connection's own business. With `Host`, a request could reach another tenant of the same server.
const RESERVED: [&str; 6] = ["host", "content-length", "transfer-encoding", "connection", "upgrade", "te"];

pub struct Header {
    pub name: HeaderName,
    pub value: HeaderValue,
    /// The keys whose values are in it.
    pub keys: BTreeSet<String>,
}

struct Filler<'r> {
    inventory: &'r Inventory,
    may_use_environment: bool,
    keys: BTreeSet<String>,
}

/// Also teaches `inventory` a Basic credential, which hides even a weak password.
pub fn headers(inventory: &mut Inventory, request: &Request, warnings: &mut Vec<String>) -> Result<Vec<Header>, Error> {
    let filler = || Filler { inventory, may_use_environment: request.may_use_environment, keys: BTreeSet::new() };
    let mut headers = Vec::new();
    for (name, template) in &request.headers {
        let name = HeaderName::try_from(name.trim())
            .map_err(|_| Error::Invalid(format!("{name:?} is not a header's name")))?;
        if RESERVED.contains(&name.as_str()) {
            warnings.push(format!("The {name} header was left out: it is set from the URL and the body"));
            continue;
        }
        let mut filler = filler();
        let value = filler.fill(template)?;
        headers.push(filler.header(name, &value)?);
    }
    let mut filler = filler();
    let (scheme, credential) = match (&request.bearer, &request.basic) {
        (None, None) => return Ok(headers),
        (Some(_), Some(_)) => return Err(Error::Invalid("choose either Bearer or Basic authentication".to_owned())),
        (Some(key), None) => ("Bearer ", filler.value(key)?),
        (None, Some(Basic { username, password_key })) => {
            let password = password_key.as_ref().map(|key| filler.value(key)).transpose()?;
            let pair = [filler.fill(username)?, password.unwrap_or_default()].join(&b':');
            ("Basic ", data_encoding::BASE64.encode(&pair).into_bytes())
        }
    };
    let header = filler.header(AUTHORIZATION, &[scheme.as_bytes(), &credential].concat())?;
    if let Some(basic) = &request.basic {
        let label = basic.password_key.as_ref().or(header.keys.first()).map_or("authorization", String::as_str);
        inventory.add_credential(label, &credential).map_err(|error| Error::Invalid(error.to_string()))?;
    }
    headers.retain(|header| header.name != AUTHORIZATION);
    headers.push(header);
    Ok(headers)
}

impl Filler<'_> {
    fn value(&mut self, key: &str) -> Result<Vec<u8>, Error> {
        let exported =
            || self.inventory.context().variable(key).filter(|_| self.may_use_environment).map(OsStrExt::as_bytes);
        match self.inventory.variables().get(key).map(|value| value.expose()).or_else(exported) {
            None => Err(Error::Invalid(format!("{} is not a key in this project's .env", key.escape_debug()))),
            Some([]) => Err(Error::Invalid(format!("{key} is empty"))),
            Some(value) => {
                self.keys.insert(key.to_owned());
                Ok(value.to_vec())
            }
        }
    }

    /// A value is never searched for further placeholders.
    fn fill(&mut self, mut template: &str) -> Result<Vec<u8>, Error> {
        let mut filled = Vec::new();
        while let Some((before, key, after)) = placeholder(template) {
            filled.extend(before.bytes().chain(self.value(key)?));
            template = after;
        }
        Ok([&filled, template.as_bytes()].concat())
    }

    fn header(self, name: HeaderName, value: &[u8]) -> Result<Header, Error> {
        let Ok(mut value) = HeaderValue::from_bytes(value.trim_ascii()) else {
            let keys: String = self.keys.iter().map(|key| format!(" (see {key})")).collect();
            return Err(Error::Invalid(format!(
                "the {name} header would hold a line break or a control character{keys}"
            )));
        };
        value.set_sensitive(!self.keys.is_empty());
        Ok(Header { name, value, keys: self.keys })
    }
}
