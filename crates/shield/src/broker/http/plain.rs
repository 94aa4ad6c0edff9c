//! Passes on HTTP without TLS.
//!
//! Security property: nothing is swapped into such a request. The only secret in it is the login of
//! the user's own proxy, which is kept out of that proxy's error pages.

use std::sync::Arc;

use data_encoding::BASE64;
use hushgate_connect::http::Body;
use hushgate_connect::{Destination, Error};
use hushgate_platform::debug;
use hushgate_redact::{Builder, Masker, Role};
use hyper::body::Incoming;
use hyper::header::HeaderValue;
use hyper::{Method, Request, Response};

use super::response::{self, Expected};
use super::{body, headers};
use crate::broker::gate::{Gate, refuse};

/// The name that the login of the user's proxy has in a marker.
const LOGIN_LABEL: &str = "proxy-login";

/// The lowest status of an error.
const FIRST_ERROR: u16 = 400;

/// Sends on a request that has its whole URL in its first line, and returns the response.
pub async fn forward(
    gate: &Arc<Gate>,
    request: Request<Incoming>,
) -> Result<Response<Body>, Error> {
    let destination = Destination::parse(&request.uri().to_string())?;
    if destination.is_secure() {
        return Err(refuse(
            "this client does not use CONNECT for https, which the broker needs",
        ));
    }
    let connection = gate.admit(destination)?;
    let destination = connection.destination();

    let login = gate.upstream().login_for(destination);
    // The answer to a TRACE is the request, and so would have the login.
    if login.is_some() && request.method() == Method::TRACE {
        return Err(refuse("the broker does not pass TRACE on"));
    }

    debug!(
        "passing plain HTTP on, into which no key is put",
        host = destination.as_rule()
    );
    let expected = Expected::after(request.method());
    let (mut head, arriving) = request.into_parts();
    headers::remove_hop_by_hop(&mut head.headers);
    for value in head.headers.values() {
        connection.tell_of_unencrypted(value.as_bytes());
    }
    connection.tell_of_unencrypted(head.uri.query().unwrap_or_default().as_bytes());
    let streamed = body::streamed(&mut head.headers, arriving);
    let request = Request::from_parts(head, streamed);
    let mut response = gate.upstream().forward(destination, request).await?;

    // A proxy's error page may quote the request.
    if let Some(login) = login
        && response.status().as_u16() >= FIRST_ERROR
    {
        return response::masked(response, &Arc::new(masker_of(&login)), expected).await;
    }
    headers::remove_hop_by_hop(response.headers_mut());
    Ok(response.map(body::boxed))
}

/// Returns a masker of the Basic `login`, both as it is sent and decoded.
fn masker_of(login: &HeaderValue) -> Masker {
    let header = login.as_bytes();
    let encoded = header.strip_prefix(b"Basic ").unwrap_or(header);
    let decoded = BASE64.decode(encoded).unwrap_or_default();

    let mut masker = Builder::for_programs(Vec::new());
    masker.secret(LOGIN_LABEL, &decoded, Role::Value);
    masker.secret(LOGIN_LABEL, encoded, Role::Value);
    masker.build()
}
