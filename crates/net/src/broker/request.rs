//! Puts the values into a request to one of their hosts.

use std::collections::BTreeSet;
use std::io;

use data_encoding::BASE64;
use http_body_util::{BodyExt, Limited};
use hushgate_core::Part;
use hushgate_sources::disguise::{Pair, Table};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request};
use memchr::memmem;
use percent_encoding::percent_encode;

use super::proxy::drop_hop_by_hop;
use super::sigv4::{self, RESERVED, Signed};
use super::{Body, whole};
use crate::destination::Destination;
use crate::{Error, decode};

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
    fn swap(&mut self, text: &[u8], part: Option<Part>, escape: Escape) -> Vec<u8> {
        let mut text = text.to_vec();
        for pair in self
            .pairs
            .iter()
            .filter(|pair| !sigv4::is_signing_key(pair) && part.is_none_or(|part| pair.send_in.contains(&part)))
        {
            // The padding of base64 may have been escaped.
            for fake in [pair.fake.clone(), pair.fake.replace('=', "%3D")] {
                for at in memmem::find_iter(&text, &fake).collect::<Vec<_>>().into_iter().rev() {
                    text.splice(at..at + fake.len(), escape(pair.real.expose()));
                    self.used.extend(pair.keys.iter().filter(|key| !key.is_empty()).cloned());
                }
            }
        }
        text
    }

    fn header(&mut self, value: &[u8]) -> Vec<u8> {
        let basic = value.split_at_checked(6).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Basic "));
        match basic.and_then(|(scheme, login)| Some((scheme, BASE64.decode(login).ok()?))) {
            Some((scheme, login)) => [scheme, BASE64.encode(&self.swap(&login, None, AS_IT_IS)).as_bytes()].concat(),
            None => self.swap(value, None, AS_IT_IS),
        }
    }
}

/// The result has a path and no host in its URI. `used` gets the keys whose values went in.
pub async fn with_values(
    request: Request<Incoming>,
    destination: &Destination,
    table: &Table,
    used: &mut BTreeSet<String>,
) -> Result<Request<Body>, Error> {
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
    let (old_body, stream) = if swaps_in_body || signed.as_ref().is_some_and(Signed::needs_body) {
        let body = Limited::new(body, decode::LARGEST_BODY).collect().await;
        (
            body.map_err(|_| Error::Blocked("a body that the broker must change or sign may have 16 MiB".to_owned()))?
                .to_bytes(),
            None,
        )
    } else {
        (Bytes::new(), Some(body.map_err(io::Error::other).boxed()))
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
    for (name, value) in &mut head.headers {
        let swapped = HeaderValue::from_bytes(&swapper.header(value.as_bytes()));
        *value = swapped
            .map_err(|_| Error::Blocked(format!("the {name} header would hold a line break or a control character")))?;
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
    let new_body = swapper.swap(&old_body, Some(Part::Body), escape);
    if new_body != old_body {
        head.headers.insert(header::CONTENT_LENGTH, new_body.len().into());
    }
    if let Some(signer) = signer {
        signer.sign(&mut head, &new_body, swapper.used)?;
    }
    Ok(Request::from_parts(head, stream.unwrap_or_else(|| whole(new_body))))
}
