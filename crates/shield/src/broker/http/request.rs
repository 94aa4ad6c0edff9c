//! Puts the values into a request to one of their hosts.
//!
//! Security property: the id and the session token of an AWS key go only with a signature that the
//! broker makes itself.

use hushgate_connect::Error;
use hushgate_connect::http::{Body, whole};
use hushgate_core::access::{Purpose, Slot};
use hushgate_platform::debug;
use hyper::body::Bytes;
use hyper::header::{CONTENT_LENGTH, HOST, HeaderMap, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Request};

use super::body::{self, Arriving, Reservation, Room};
use super::headers;
use super::sigv4::{self, Signed};
use super::swap::{Media, Swapper};
use crate::broker::gate::Usage;

/// A request that has its values.
pub(super) struct Rewritten<'r> {
    /// The request. Its URI has a path and no host.
    pub request: Request<Body>,
    /// The room that its body takes, if that is held in memory.
    pub reservation: Reservation<'r>,
}

/// Swaps the stand-ins in `request` for the values that `usage` permits, and signs it again if a
/// stand-in had signed it.
///
/// The body is held in memory only if a value may go into it, or if the signature covers it.
pub(super) async fn rewrite<'r>(
    request: Request<impl Arriving>,
    usage: &mut Usage<'_>,
    room: &'r Room,
) -> Result<Rewritten<'r>, Error> {
    let (mut head, arriving) = request.into_parts();
    check_method(&head)?;
    let signed = Signed::read(&head)?;
    let media = Media::of(&head.headers);
    let destination = usage.destination();

    let for_sending = usage.permitted(Purpose::Send);
    let for_signing = match signed {
        Some(_) => usage.permitted(Purpose::Sign),
        None => Vec::new(),
    };

    let needs_body = for_sending.iter().any(|value| value.allows(Slot::Body))
        || signed.as_ref().is_some_and(Signed::needs_body);
    let mut reservation = Reservation::default();
    let mut held = Bytes::new();
    let mut passing = None;
    if needs_body {
        held = room.hold(arriving, &mut reservation).await?;
    } else {
        if !arriving.is_end_stream() {
            debug!(
                "passing a body unread, as no key may go into it",
                host = destination.as_rule()
            );
        }
        passing = Some(arriving);
    }

    // The signature is checked on the request as it came, before anything in it changes.
    let signer = match &signed {
        Some(signed) => signed.signer(&head, &held, &for_signing)?,
        None => None,
    };
    let permitted = if signer.is_some() {
        &for_signing
    } else {
        &for_sending
    };

    headers::remove_hop_by_hop(&mut head.headers);
    headers::narrow_encodings(&mut head.headers)?;
    headers::join_cookies(&mut head.headers)?;

    let mut swapper = Swapper::new(permitted, usage);
    swap_in_headers(&mut head.headers, &mut swapper)?;
    let host = destination.authority().parse().map_err(Error::failed)?;
    head.headers.insert(HOST, host);
    let target = swapper.target(head.uri.path(), head.uri.query());
    head.uri = target.try_into().map_err(Error::failed)?;
    if let Some(swapped) = swapper.body(&held, media) {
        head.headers.insert(CONTENT_LENGTH, swapped.len().into());
        sigv4::renew_payload_hash(&mut head, &held, &swapped)?;
        held = swapped.into();
    }

    if let Some(signer) = signer {
        signer.sign(&mut head, &held, usage)?;
    }

    let body = match passing {
        Some(arriving) => body::streamed(&mut head.headers, arriving),
        None => whole(held),
    };
    Ok(Rewritten {
        request: Request::from_parts(head, body),
        reservation,
    })
}

/// Refuses a request that the server would echo or relay, and one that has no path.
fn check_method(head: &Parts) -> Result<(), Error> {
    let method = &head.method;
    if method == Method::CONNECT || method == Method::TRACE || !head.uri.path().starts_with('/') {
        debug!("found a CONNECT, a TRACE or a request without a path, which is not passed on");
        return Err(Error::Blocked(format!(
            "the broker does not pass {method} on"
        )));
    }
    Ok(())
}

fn swap_in_headers(headers: &mut HeaderMap, swapper: &mut Swapper) -> Result<(), Error> {
    for (name, value) in headers {
        let Some(swapped) = swapper.header(name.as_str(), value.as_bytes()) else {
            continue;
        };
        let Ok(swapped) = HeaderValue::from_bytes(&swapped) else {
            debug!("found a key whose value cannot be written in a header");
            return Err(Error::Blocked(format!(
                "the {name} header would hold a line break or a control character"
            )));
        };
        *value = swapped;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
