//! Puts the values into a request to one of their hosts.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io;

use data_encoding::BASE64;
use http_body_util::BodyExt;
use hushgate_core::Part;
use hushgate_redact::stand_in;
use hushgate_sources::disguise::{Pair, Table};
use hyper::body::{Body as _, Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Request};
use memchr::memmem;
use percent_encoding::percent_encode;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::proxy::drop_hop_by_hop;
use super::sigv4::{self, RESERVED, Signed};
use super::{Body, whole};
use crate::destination::Destination;
use crate::{Error, decode};

/// How many bytes of bodies the broker holds at once. A request that waited for room would hold up those that share
/// its connection, so it is refused.
pub const ROOM_FOR_BODIES: usize = 16 * decode::LARGEST_BODY;

type Escape = fn(&[u8]) -> Vec<u8>;

const AS_IT_IS: Escape = <[u8]>::to_vec;
const IN_URL: Escape = |value| percent_encode(value, RESERVED).to_string().into_bytes();
const IN_PATH: Escape =
    |value| String::from_utf8_lossy(&IN_URL(value)).replace("%3A", ":").replace("%2F", "/").into_bytes();
const IN_JSON: Escape = |value| {
    let quoted = serde_json::Value::from(String::from_utf8_lossy(value)).to_string();
    quoted.as_bytes()[1..quoted.len() - 1].to_vec()
};

struct Swapper<'s> {
    pairs: Vec<&'s Pair>,
    used: &'s mut BTreeSet<String>,
}

impl Swapper<'_> {
    /// `None` if nothing is to be swapped.
    fn swapped(&mut self, text: &[u8], part: Option<Part>, escape: Escape) -> Option<Vec<u8>> {
        let may_go =
            |pair: &&&Pair| !sigv4::is_signing_key(pair) && part.is_none_or(|part| pair.send_in.contains(&part));
        let mut found = Vec::new();
        for pair in stand_in::is_in(text).then_some(&self.pairs)?.iter().filter(may_go) {
            // The padding of base64 may have been escaped.
            let escaped = pair.fake.contains('=').then(|| pair.fake.replace('=', "%3D"));
            for fake in [&pair.fake].into_iter().chain(&escaped) {
                found.extend(memmem::find_iter(text, fake).map(|at| (at..at + fake.len(), pair)));
            }
        }
        found.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
        let (mut swapped, mut copied) = (Vec::new(), 0);
        for (range, pair) in found {
            if range.start >= copied {
                swapped.extend_from_slice(&text[copied..range.start]);
                swapped.extend(escape(pair.real.expose()));
                self.used.extend(pair.keys.iter().filter(|key| !key.is_empty()).cloned());
                copied = range.end;
            }
        }
        swapped.extend_from_slice(&text[Some(copied).filter(|&copied| copied > 0)?..]);
        Some(swapped)
    }

    fn swap(&mut self, text: &[u8], part: Option<Part>, escape: Escape) -> Vec<u8> {
        self.swapped(text, part, escape).unwrap_or_else(|| text.to_vec())
    }

    /// A stand-in may be a whole Basic login, or a part of one.
    fn header(&mut self, value: &[u8]) -> Option<Vec<u8>> {
        self.swapped(value, None, AS_IT_IS).or_else(|| {
            let (scheme, login) =
                value.split_at_checked(6).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Basic "))?;
            let login = self.swapped(&BASE64.decode(login).ok()?, None, AS_IT_IS)?;
            Some([scheme, BASE64.encode(&login).as_bytes()].concat())
        })
    }
}

/// For a body that passes as it comes. Unless told, hyper takes a GET of unknown length to have none.
pub fn streamed(head: &mut Parts, body: Incoming) -> Body {
    if !body.is_end_stream() && !head.headers.contains_key(header::CONTENT_LENGTH) {
        head.headers.insert(header::TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
    }
    body.map_err(io::Error::other).boxed()
}

async fn collected(mut body: Incoming, room: &Semaphore) -> Result<(Bytes, Option<SemaphorePermit<'_>>), Error> {
    let (mut bytes, mut taken) = (Vec::new(), None);
    while let Some(frame) = body.frame().await {
        let piece = frame.map_err(Error::failed)?.into_data().unwrap_or_default();
        if bytes.len() + piece.len() > decode::LARGEST_BODY {
            return Err(Error::Blocked("a body that the broker must change or sign may have 16 MiB".to_owned()));
        }
        let is_full = |_| Error::Failed("the broker holds 256 MiB of bodies, its limit; send fewer at once".to_owned());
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
    table: &Table,
    room: &'r Semaphore,
    used: &mut BTreeSet<String>,
) -> Result<(Request<Body>, Option<SemaphorePermit<'r>>), Error> {
    let (mut head, body) = request.into_parts();
    if [Method::CONNECT, Method::TRACE].contains(&head.method) || !head.uri.path().starts_with('/') {
        return Err(Error::Blocked(format!("the broker does not pass {} on", head.method)));
    }
    let mut swapper =
        Swapper { pairs: table.pairs.iter().filter(|pair| destination.is_among(&pair.hosts)).collect(), used };
    let signed = Signed::read(&head)?;
    let media = head
        .headers
        .get(header::CONTENT_TYPE)
        .and_then(|media| media.to_str().ok())
        .unwrap_or_default()
        .to_ascii_lowercase();
    let swaps_in_body = swapper.pairs.iter().any(|pair| pair.send_in.contains(&Part::Body));
    let (old_body, stream, room) = if swaps_in_body || signed.as_ref().is_some_and(Signed::needs_body) {
        let (body, room) = collected(body, room).await?;
        (body, None, room)
    } else {
        (Bytes::new(), Some(body), None)
    };
    let signer = signed.map(|signed| signed.signer(&head, &old_body, &swapper.pairs)).transpose()?.flatten();

    drop_hop_by_hop(&mut head.headers);
    if let Some(accepted) =
        head.headers.get(header::ACCEPT_ENCODING).map(|accepted| accepted.to_str().unwrap_or_default())
    {
        let is_known = |offer: &&str| decode::ACCEPTED.split(", ").any(|known| offer.split(';').next() == Some(known));
        let known = accepted.split(',').map(str::trim).filter(is_known).collect::<Vec<_>>().join(", ");
        head.headers.insert(
            header::ACCEPT_ENCODING,
            if known.is_empty() { "identity" } else { &known }.parse().map_err(Error::failed)?,
        );
    }
    // HTTP/2 lets a client split them, and the host may speak HTTP/1.1.
    let cookies: Vec<_> = head.headers.get_all(header::COOKIE).iter().map(HeaderValue::as_bytes).collect();
    if cookies.len() > 1 {
        let joined = HeaderValue::from_bytes(&cookies.join(&b"; "[..])).map_err(Error::failed)?;
        head.headers.insert(header::COOKIE, joined);
    }
    for (name, value) in &mut head.headers {
        if let Some(swapped) = swapper.header(value.as_bytes()) {
            *value = HeaderValue::from_bytes(&swapped).map_err(|_| {
                Error::Blocked(format!("the {name} header would hold a line break or a control character"))
            })?;
        }
    }
    head.headers.insert(header::HOST, destination.authority().parse().map_err(Error::failed)?);
    let mut target = swapper.swap(head.uri.path().as_bytes(), Some(Part::Path), IN_PATH);
    if let Some(query) = head.uri.query() {
        target.extend([b'?'].into_iter().chain(swapper.swap(query.as_bytes(), None, IN_URL)));
    }
    head.uri = target.try_into().map_err(Error::failed)?;
    let escape = if media.contains("json") {
        IN_JSON
    } else if media.contains("x-www-form-urlencoded") {
        IN_URL
    } else {
        AS_IT_IS
    };
    let new_body = swapper.swapped(&old_body, Some(Part::Body), escape).map(Bytes::from);
    if let Some(body) = &new_body {
        head.headers.insert(header::CONTENT_LENGTH, body.len().into());
        sigv4::renew_payload_hash(&mut head, &old_body, body)?;
    }
    let body = new_body.unwrap_or(old_body);
    if let Some(signer) = signer {
        signer.sign(&mut head, &body, swapper.used)?;
    }
    let body = stream.map_or_else(|| whole(body), |stream| streamed(&mut head, stream));
    Ok((Request::from_parts(head, body), room))
}
