//! Fits a message's headers to its next connection. No value is swapped here.

use hushgate_connect::{Error, decode};
use hyper::header::{ACCEPT_ENCODING, COOKIE, HeaderMap, HeaderValue};

/// The headers that concern one connection, and are not passed on to the next.
const HOP_BY_HOP: [&str; 7] = [
    "connection",
    "proxy-connection",
    "proxy-authorization",
    "keep-alive",
    "transfer-encoding",
    "upgrade",
    "expect",
];

/// Removes the headers that concern only the connection that they came on.
pub(super) fn remove_hop_by_hop(headers: &mut HeaderMap) {
    for name in HOP_BY_HOP {
        headers.remove(name);
    }
}

/// Leaves in `Accept-Encoding` only what the broker can decode, and so can mask.
pub(super) fn narrow_encodings(headers: &mut HeaderMap) -> Result<(), Error> {
    let Some(offers) = headers.get(ACCEPT_ENCODING) else {
        return Ok(());
    };

    let mut known = Vec::new();
    for offer in offers
        .to_str()
        .unwrap_or_default()
        .split(',')
        .map(str::trim)
    {
        let (name, _weight) = offer.split_once(';').unwrap_or((offer, ""));
        if decode::is_accepted(name) {
            known.push(offer);
        }
    }

    let narrowed = if known.is_empty() {
        HeaderValue::from_static("identity")
    } else {
        known.join(", ").parse().map_err(Error::failed)?
    };
    headers.insert(ACCEPT_ENCODING, narrowed);
    Ok(())
}

/// Puts all cookies into one header.
///
/// HTTP/2 lets a client split them, but the server may speak HTTP/1.1, which does not.
pub(super) fn join_cookies(headers: &mut HeaderMap) -> Result<(), Error> {
    let cookies: Vec<&[u8]> = headers
        .get_all(COOKIE)
        .iter()
        .map(HeaderValue::as_bytes)
        .collect();
    if cookies.len() > 1 {
        let joined = HeaderValue::from_bytes(&cookies.join(&b"; "[..])).map_err(Error::failed)?;
        headers.insert(COOKIE, joined);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_encodings_that_can_be_decoded_are_offered() {
        for (offered, expected) in [
            ("gzip;q=1.0, compress,br , dcz", "gzip;q=1.0, br"),
            ("*", "identity"),
            ("", "identity"),
        ] {
            let mut headers = HeaderMap::new();
            headers.append(ACCEPT_ENCODING, HeaderValue::from_static(offered));
            headers.append(ACCEPT_ENCODING, HeaderValue::from_static("sdch"));

            narrow_encodings(&mut headers).unwrap();

            assert_eq!(Vec::from_iter(headers.values()), [expected]);
        }
    }

    #[test]
    fn a_request_without_these_headers_gets_none() {
        let mut headers = HeaderMap::new();

        narrow_encodings(&mut headers).unwrap();
        join_cookies(&mut headers).unwrap();

        assert!(headers.is_empty());
    }
}
