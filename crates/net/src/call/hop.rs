//! One request of a call, and how a redirect turns it into the next.
//!
//! Security property: a header with a credential never follows a redirect to another origin.

use hushgate_connect::http::{Body, whole};
use hushgate_connect::{Destination, Error, decode};
use hushgate_platform::debug;
use hushgate_redact::Masker;
use hyper::body::Bytes;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};

use super::headers::Header;
use crate::USER_AGENT;

/// The statuses whose `Location` is followed.
const REDIRECTS: [StatusCode; 5] = [
    StatusCode::MOVED_PERMANENTLY,
    StatusCode::FOUND,
    StatusCode::SEE_OTHER,
    StatusCode::TEMPORARY_REDIRECT,
    StatusCode::PERMANENT_REDIRECT,
];

/// One request, with its values filled in.
pub(super) struct Hop {
    pub destination: Destination,
    pub method: Method,
    /// The headers that the caller asked for.
    pub headers: Vec<Header>,
    pub body: Option<Bytes>,
}

/// Returns where `response` redirects to, if it does.
pub(super) fn redirect_location<B>(response: &Response<B>) -> Option<&HeaderValue> {
    if !REDIRECTS.contains(&response.status()) {
        return None;
    }
    response.headers().get(header::LOCATION)
}

impl Hop {
    /// Tells whether the caller has set the header `name`.
    pub fn has_header(&self, name: &HeaderName) -> bool {
        self.headers.iter().any(|header| header.name == name)
    }

    /// Builds the request as it is sent.
    pub fn request(&self) -> Result<Request<Body>, Error> {
        let mut request = Request::builder()
            .method(&self.method)
            .uri(self.destination.path_and_query())
            .header(header::HOST, self.destination.authority());
        for (name, value) in self.default_headers() {
            if !self.has_header(&name) {
                request = request.header(name, value);
            }
        }
        for header in &self.headers {
            request = request.header(&header.name, &header.value);
        }

        let body = whole(self.body.clone().unwrap_or_default());
        request
            .body(body)
            .map_err(|error| Error::Invalid(error.to_string()))
    }

    /// Lists the headers that are sent unless the caller sets them.
    fn default_headers(&self) -> Vec<(HeaderName, HeaderValue)> {
        let mut defaults = vec![
            (header::USER_AGENT, HeaderValue::from_static(USER_AGENT)),
            (header::ACCEPT, HeaderValue::from_static("*/*")),
            (
                header::ACCEPT_ENCODING,
                HeaderValue::from_static(decode::ACCEPTED),
            ),
        ];
        if self.body.is_some() {
            let plain_text = HeaderValue::from_static("text/plain;charset=UTF-8");
            defaults.push((header::CONTENT_TYPE, plain_text));
        }
        if matches!(self.method, Method::POST | Method::PUT | Method::PATCH) {
            let length = self.body.as_ref().map_or(0, Bytes::len);
            defaults.push((header::CONTENT_LENGTH, length.into()));
        }
        defaults
    }

    /// Turns this into the request that follows a redirect to `location`.
    pub fn redirect(
        &mut self,
        status: StatusCode,
        location: &HeaderValue,
        masker: &Masker,
    ) -> Result<(), Error> {
        let next = self
            .destination
            .join(&String::from_utf8_lossy(location.as_bytes()))?;
        let is_same_origin = next.has_origin_of(&self.destination);
        debug!(
            "following a redirect",
            status = status.as_u16(),
            host = next.as_rule(),
            keeps_credentials = is_same_origin
        );

        if !is_same_origin {
            self.headers.retain(|header| !is_credential(header, masker));
        }
        if becomes_get(status, &self.method) {
            self.method = Method::GET;
            self.body = None;
            self.headers
                .retain(|header| !header.name.as_str().starts_with("content-"));
        }
        self.destination = next;
        Ok(())
    }
}

/// Tells whether a redirect with `status` is followed by a GET with no body, as browsers do.
fn becomes_get(status: StatusCode, method: &Method) -> bool {
    match status {
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => method == Method::POST,
        StatusCode::SEE_OTHER => method != Method::HEAD,
        _ => false,
    }
}

/// Tells whether `header` holds a key's value, is meant for a login, or looks like a secret.
fn is_credential(header: &Header, masker: &Masker) -> bool {
    let for_logins = [
        header::AUTHORIZATION,
        header::PROXY_AUTHORIZATION,
        header::COOKIE,
    ];
    if !header.carried.is_empty() || for_logins.contains(&header.name) {
        return true;
    }
    let line = [
        header.name.as_str().as_bytes(),
        b": ",
        header.value.as_bytes(),
    ]
    .concat();
    !masker.find(&line).is_empty()
}

#[cfg(test)]
mod tests {
    use hushgate_core::access::KeyRules;
    use hushgate_redact::{Builder, Role};

    use super::*;

    const VALUE: &str = "fakeZq81Lm42Rt07Vw55";

    fn header(name: &'static str, value: &'static str) -> Header {
        Header {
            name: HeaderName::from_static(name),
            value: HeaderValue::from_static(value),
            carried: Vec::new(),
        }
    }

    fn hop(method: Method) -> Hop {
        let mut filled = header("x-filled", "weak");
        filled.carried.push(KeyRules::unbound("KEY"));
        Hop {
            destination: Destination::parse("https://api.test/a").unwrap(),
            method,
            headers: vec![
                header("accept", "text/csv"),
                header("content-language", "en"),
                header("authorization", "x"),
                header("proxy-authorization", "x"),
                header("cookie", "x"),
                header("x-note", VALUE),
                filled,
            ],
            body: Some(Bytes::from("text")),
        }
    }

    fn redirected(method: Method, status: u16, location: &'static str) -> Hop {
        let mut masker = Builder::default();
        masker.secret("OTHER", VALUE.as_bytes(), Role::Value);
        let status = StatusCode::from_u16(status).unwrap();

        let mut hop = hop(method);
        hop.redirect(status, &HeaderValue::from_static(location), &masker.build())
            .unwrap();
        hop
    }

    #[test]
    fn credentials_stay_behind_when_the_origin_changes() {
        for location in [
            "https://other.test/",
            "http://api.test/",
            "https://api.test:8443/",
        ] {
            let hop = redirected(Method::PUT, 307, location);
            let names: Vec<_> = hop
                .headers
                .iter()
                .map(|header| header.name.as_str())
                .collect();
            assert_eq!(names, ["accept", "content-language"], "{location}");
        }
        assert_eq!(redirected(Method::PUT, 307, "/b").headers.len(), 7);
    }

    #[test]
    fn the_method_and_the_body_change_as_in_a_browser() {
        for (before, status, after) in [
            (Method::POST, 301, Method::GET),
            (Method::POST, 302, Method::GET),
            (Method::PUT, 302, Method::PUT),
            (Method::PUT, 303, Method::GET),
            (Method::HEAD, 303, Method::HEAD),
            (Method::POST, 307, Method::POST),
            (Method::POST, 308, Method::POST),
        ] {
            let hop = redirected(before.clone(), status, "/b");
            assert_eq!(hop.method, after, "{before} after {status}");
            assert_eq!(hop.body.is_some(), before == after);
            assert_eq!(hop.has_header(&header::CONTENT_LANGUAGE), before == after);
        }
    }

    #[test]
    fn a_header_of_the_caller_takes_the_place_of_its_default() {
        let request = hop(Method::POST).request().unwrap();

        let accepted: Vec<_> = request.headers().get_all(header::ACCEPT).iter().collect();
        assert_eq!(accepted, ["text/csv"]);
        assert_eq!(request.headers()[header::CONTENT_LENGTH], "4");
        assert_eq!(request.headers()[header::HOST], "api.test");
    }
}
