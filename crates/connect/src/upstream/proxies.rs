//! Reads the proxies that the user's environment names.

use hushgate_inventory::Context;
use hyper::header::HeaderValue;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

use crate::{Destination, Error};

/// The port of a proxy whose URL names none.
const DEFAULT_PORT: u16 = 80;

/// What `all_proxy`, `http_proxy`, `https_proxy` and `no_proxy` say.
pub(super) struct UserProxies(Matcher);

impl UserProxies {
    /// Reads the variables of `context`.
    pub(super) fn of(context: &Context) -> Self {
        let matcher = Matcher::builder()
            .all(variable(context, "all_proxy"))
            .http(variable(context, "http_proxy"))
            .https(variable(context, "https_proxy"))
            .no(variable(context, "no_proxy"))
            .build();
        Self(matcher)
    }

    /// Returns the proxy for `destination`, or `None` if it is reached directly.
    pub(super) fn find(&self, destination: &Destination) -> Result<Option<UserProxy>, Error> {
        let uri = destination.url().parse().map_err(Error::failed)?;
        Ok(self.0.intercept(&uri).map(UserProxy))
    }
}

/// Returns the variable `name`, or else the one in upper case, or else an empty text.
fn variable(context: &Context, name: &str) -> String {
    let value = context
        .variable(name)
        .or_else(|| context.variable(&name.to_uppercase()));
    value.unwrap_or_default().to_string_lossy().into_owned()
}

/// One proxy of the user's.
pub(super) struct UserProxy(Intercept);

impl UserProxy {
    /// Returns the proxy's host. It fails for a proxy that is not spoken to in plain HTTP.
    pub(super) fn http_host(&self) -> Result<&str, Error> {
        let uri = self.0.uri();
        match uri.host() {
            Some(host) if uri.scheme_str() == Some("http") => Ok(host),
            _ => Err(Error::Failed(
                "the upstream proxy must be an http:// one".to_owned(),
            )),
        }
    }

    /// Returns the port that the proxy listens on.
    pub(super) fn port(&self) -> u16 {
        self.0.uri().port_u16().unwrap_or(DEFAULT_PORT)
    }

    /// Returns the host and the port as the variable has them, without the login.
    pub(super) fn authority(&self) -> Option<&str> {
        Some(self.0.uri().authority()?.as_str())
    }

    /// Returns the `Proxy-Authorization` for the login in the proxy's URL. It is a secret.
    pub(super) fn login(&self) -> Option<&HeaderValue> {
        self.0.basic_auth()
    }
}
