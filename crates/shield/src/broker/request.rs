//! Puts the values into a request to one of their hosts.

use std::collections::BTreeSet;
use std::io;

use http_body_util::BodyExt;
use hushgate_connect::destination::Destination;
use hushgate_connect::{Error, decode};
use hushgate_core::access::{Purpose, Slot, Target};
use hyper::body::{Body as _, Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Request};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::proxy::drop_hop_by_hop;
use super::sigv4::{self, Signed};
use super::swap::{Permitted, Swapper};
use super::{Body, whole};
use crate::stand_ins::Snapshot;

/// How many bytes of bodies the broker holds at once. A request that waited for room would hold up those that share
/// its connection, so it is refused.
pub const ROOM_FOR_BODIES: usize = 16 * decode::LARGEST_BODY;

/// For a body that passes as it comes. Unless told, hyper takes a GET of unknown length to have none.
pub fn streamed(head: &mut Parts, body: Incoming) -> Body {
    if !body.is_end_stream() && !head.headers.contains_key(header::CONTENT_LENGTH) {
        head.headers.insert(
            header::TRANSFER_ENCODING,
            HeaderValue::from_static("chunked"),
        );
    }
    body.map_err(io::Error::other).boxed()
}

async fn collected(
    mut body: Incoming,
    room: &Semaphore,
) -> Result<(Bytes, Option<SemaphorePermit<'_>>), Error> {
    let (mut bytes, mut taken) = (Vec::new(), None);
    while let Some(frame) = body.frame().await {
        let piece = frame
            .map_err(Error::failed)?
            .into_data()
            .unwrap_or_default();
        if bytes.len() + piece.len() > decode::LARGEST_BODY {
            return Err(Error::Blocked(
                "a body that the broker must change or sign may have 16 MiB".to_owned(),
            ));
        }
        let is_full = |_| {
            Error::Failed(
                "the broker holds 256 MiB of bodies, its limit; send fewer at once".to_owned(),
            )
        };
        let permit = room.try_acquire_many(piece.len() as u32).map_err(is_full)?;
        match &mut taken {
            Some(all) => SemaphorePermit::merge(all, permit),
            None => taken = Some(permit),
        }
        bytes.extend_from_slice(&piece);
    }
    Ok((bytes.into(), taken))
}

/// The result has a path and no host in its URI. `used` gets the keys whose values went in.
pub async fn with_values<'r>(
    request: Request<Incoming>,
    destination: &Destination,
    table: &Snapshot,
    room: &'r Semaphore,
    used: &mut BTreeSet<String>,
) -> Result<(Request<Body>, Option<SemaphorePermit<'r>>), Error> {
    let (mut head, body) = request.into_parts();
    if [Method::CONNECT, Method::TRACE].contains(&head.method) || !head.uri.path().starts_with('/')
    {
        return Err(Error::Blocked(format!(
            "the broker does not pass {} on",
            head.method
        )));
    }
    let signed = Signed::read(&head)?;
    let sendable = Permitted::all(table, &destination.target());
    let mut signing = Vec::new();
    if signed.is_some() {
        signing = Permitted::all(
            table,
            &Target {
                purpose: Purpose::Sign,
                ..destination.target()
            },
        );
    }
    let media = head
        .headers
        .get(header::CONTENT_TYPE)
        .and_then(|media| media.to_str().ok())
        .unwrap_or_default()
        .to_ascii_lowercase();
    let swaps_in_body = sendable.iter().any(|value| value.allows(Slot::Body));
    let (old_body, stream, room) =
        if swaps_in_body || signed.as_ref().is_some_and(Signed::needs_body) {
            let (body, room) = collected(body, room).await?;
            (body, None, room)
        } else {
            (Bytes::new(), Some(body), None)
        };
    let signer = signed
        .map(|signed| signed.signer(&head, &old_body, &signing))
        .transpose()?
        .flatten();
    // A key's id and its session token go only with a signature that the broker makes.
    let mut swapper = Swapper {
        values: if signer.is_some() {
            &signing
        } else {
            &sendable
        },
        used,
    };

    drop_hop_by_hop(&mut head.headers);
    if let Some(accepted) = head
        .headers
        .get(header::ACCEPT_ENCODING)
        .map(|accepted| accepted.to_str().unwrap_or_default())
    {
        let is_known = |offer: &&str| {
            decode::ACCEPTED
                .split(", ")
                .any(|known| offer.split(';').next() == Some(known))
        };
        let known = accepted
            .split(',')
            .map(str::trim)
            .filter(is_known)
            .collect::<Vec<_>>()
            .join(", ");
        head.headers.insert(
            header::ACCEPT_ENCODING,
            if known.is_empty() { "identity" } else { &known }
                .parse()
                .map_err(Error::failed)?,
        );
    }
    // HTTP/2 lets a client split them, and the host may speak HTTP/1.1.
    let cookies: Vec<_> = head
        .headers
        .get_all(header::COOKIE)
        .iter()
        .map(HeaderValue::as_bytes)
        .collect();
    if cookies.len() > 1 {
        let joined = HeaderValue::from_bytes(&cookies.join(&b"; "[..])).map_err(Error::failed)?;
        head.headers.insert(header::COOKIE, joined);
    }
    for (name, value) in &mut head.headers {
        if let Some(swapped) = swapper.header(name.as_str(), value.as_bytes()) {
            *value = HeaderValue::from_bytes(&swapped).map_err(|_| {
                Error::Blocked(format!(
                    "the {name} header would hold a line break or a control character"
                ))
            })?;
        }
    }
    head.headers.insert(
        header::HOST,
        destination.authority().parse().map_err(Error::failed)?,
    );
    head.uri = swapper
        .target(head.uri.path(), head.uri.query())
        .try_into()
        .map_err(Error::failed)?;
    let new_body = swapper.body(&old_body, &media).map(Bytes::from);
    if let Some(body) = &new_body {
        head.headers
            .insert(header::CONTENT_LENGTH, body.len().into());
        sigv4::renew_payload_hash(&mut head, &old_body, body)?;
    }
    let body = new_body.unwrap_or(old_body);
    if let Some(signer) = signer {
        signer.sign(&mut head, &body, swapper.used)?;
    }
    let body = stream.map_or_else(|| whole(body), |stream| streamed(&mut head, stream));
    Ok((Request::from_parts(head, body), room))
}
