//! AWS Signature Version 4. A signature made with a stand-in is checked, then made again with the real key.

use std::collections::BTreeSet;

use data_encoding::HEXLOWER;
use hushgate_connect::Error;
use hushgate_redact::stand_in;
use hyper::header::{AUTHORIZATION, HOST};
use hyper::http::request::Parts;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use ring::{digest, hmac};

use super::swap::Permitted;

pub const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');
const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b'/');
const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const PAYLOAD_HASH: &str = "x-amz-content-sha256";

pub struct Signed {
    credential: String,
    headers: String,
    signature: String,
    payload: Option<String>,
}

pub struct Signer<'p> {
    key: &'p Permitted<'p>,
    /// For every service but S3, the path is tidied and escaped again.
    rewrites_path: bool,
    /// Clients differ on a `+` in the query.
    plus_is_space: bool,
}

fn header(head: &Parts, name: &str) -> Option<String> {
    let tidy = |value: &hyper::header::HeaderValue| {
        String::from_utf8_lossy(value.as_bytes())
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let values: Vec<_> = head.headers.get_all(name).iter().map(tidy).collect();
    let in_uri = || {
        head.uri
            .authority()
            .filter(|_| name == HOST)
            .map(ToString::to_string)
    };
    (!values.is_empty())
        .then(|| values.join(","))
        .or_else(in_uri)
}

fn sha256(bytes: &[u8]) -> String {
    HEXLOWER.encode(digest::digest(&digest::SHA256, bytes).as_ref())
}

/// For a body that has changed.
pub fn renew_payload_hash(head: &mut Parts, old: &[u8], new: &[u8]) -> Result<(), Error> {
    if header(head, PAYLOAD_HASH).is_some_and(|hash| hash == sha256(old)) {
        head.headers
            .insert(PAYLOAD_HASH, sha256(new).parse().map_err(Error::failed)?);
    }
    Ok(())
}

fn time(head: &Parts) -> Option<String> {
    header(head, "x-amz-date").or_else(|| {
        // botocore writes the zone so.
        let date = header(head, "date")?.replace("-0000", "GMT");
        let time = httpdate::parse_http_date(&date)
            .map(|time| humantime::format_rfc3339_seconds(time).to_string());
        Some(time.map_or(date, |time| time.replace(['-', ':'], "")))
    })
}

/// Without empty segments, `.` and `..`.
fn without_dots(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => _ = segments.pop(),
            _ => segments.push(segment),
        }
    }
    format!(
        "/{}{}",
        segments.join("/"),
        if path.ends_with('/') && !segments.is_empty() {
            "/"
        } else {
            ""
        }
    )
}

fn unsupported<T>(form: &str) -> Result<T, Error> {
    Err(Error::Blocked(format!(
        "{form} cannot be signed again with the real key. The user can hand the key over with --pass"
    )))
}

impl Signed {
    pub fn read(head: &Parts) -> Result<Option<Self>, Error> {
        let authorization = header(head, AUTHORIZATION.as_str()).unwrap_or_default();
        let is_fake = |text: &str| stand_in::is_in(text.as_bytes());
        let in_query = head.uri.query().unwrap_or_default().split('&').any(|pair| {
            ["X-Amz-Credential=", "AWSAccessKeyId="]
                .iter()
                .any(|name| pair.starts_with(name))
                && is_fake(pair)
        });
        let (payload, (scheme, fields)) = (
            header(head, PAYLOAD_HASH),
            authorization.split_once(' ').unwrap_or_default(),
        );
        let field = |name: &str| {
            fields
                .split(',')
                .find_map(|field| field.trim().strip_prefix(name))
                .unwrap_or_default()
                .to_owned()
        };
        match scheme {
            _ if in_query => unsupported("a presigned AWS URL"),
            "AWS4-ECDSA-P256-SHA256" if is_fake(fields) => unsupported("AWS SigV4A"),
            "AWS" if is_fake(fields) => unsupported("AWS Signature Version 2"),
            ALGORITHM => Ok(Some(Self {
                credential: field("Credential="),
                headers: field("SignedHeaders="),
                signature: field("Signature="),
                payload,
            })),
            _ => Ok(None),
        }
    }

    pub fn needs_body(&self) -> bool {
        self.payload.is_none()
    }

    /// The key whose stand-in made this signature. `None` if a key that the client really has did.
    pub fn signer<'p>(
        &self,
        head: &Parts,
        body: &[u8],
        keys: &'p [Permitted<'p>],
    ) -> Result<Option<Signer<'p>>, Error> {
        let mut signers = keys.iter().flat_map(|key| {
            [(true, true), (false, true), (true, false), (false, false)].map(
                |(rewrites_path, plus_is_space)| Signer {
                    key,
                    rewrites_path,
                    plus_is_space,
                },
            )
        });
        match signers
            .find(|signer| signer.signature(self, head, body, signer.key.stand_in.text.as_bytes()) == self.signature)
        {
            Some(_) if self.payload.as_ref().is_some_and(|hash| hash.starts_with("STREAMING-AWS4")) => {
                unsupported("an AWS upload with a signature in each chunk")
            }
            None if stand_in::is_in(self.credential.as_bytes()) => Err(Error::Blocked(
                "this AWS signature is not from a key that may go to this host; see `hushgate allow`".to_owned(),
            )),
            found => Ok(found),
        }
    }
}

impl Signer<'_> {
    fn signature(&self, signed: &Signed, head: &Parts, body: &[u8], secret: &[u8]) -> String {
        let path = head.uri.path();
        let path = if self.rewrites_path {
            percent_encode(without_dots(path).as_bytes(), RESERVED_IN_PATH).to_string()
        } else {
            path.to_owned()
        };
        let tidy = |text: &str| {
            percent_encode(&percent_decode_str(text).collect::<Vec<_>>(), RESERVED).to_string()
        };
        let query = head
            .uri
            .query()
            .unwrap_or_default()
            .replace('+', if self.plus_is_space { "%20" } else { "+" });
        let parameters = query.split('&').filter(|pair| !pair.is_empty());
        let mut query: Vec<_> = parameters
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
            .map(|(name, value)| [tidy(name), tidy(value)])
            .collect();
        query.sort();
        let query = query
            .iter()
            .map(|pair| pair.join("="))
            .collect::<Vec<_>>()
            .join("&");
        let headers: String = signed
            .headers
            .split(';')
            .map(|name| format!("{name}:{}\n", header(head, name).unwrap_or_default()))
            .collect();
        let payload = signed.payload.clone().unwrap_or_else(|| sha256(body));
        let request = format!(
            "{}\n{path}\n{query}\n{headers}\n{}\n{payload}",
            head.method, signed.headers
        );

        let scope = signed.credential.split_once('/').unwrap_or_default().1;
        let text = format!(
            "{ALGORITHM}\n{}\n{scope}\n{}",
            time(head).unwrap_or_default(),
            sha256(request.as_bytes())
        );
        let step = |key: Vec<u8>, text: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes())
                .as_ref()
                .to_vec()
        };
        HEXLOWER.encode(&scope.split('/').chain([text.as_str()]).fold(
            [b"AWS4", &self.key.stand_in.prefix[..], secret].concat(),
            step,
        ))
    }

    /// For a request that has its other values already.
    pub fn sign(
        &self,
        head: &mut Parts,
        body: &[u8],
        used: &mut BTreeSet<String>,
    ) -> Result<(), Error> {
        let Some(mut signed) = Signed::read(head)? else {
            return Ok(());
        };
        // With fewer steps, the result would be a key that signs other requests.
        if !matches!(
            signed.credential.split('/').collect::<Vec<_>>()[..],
            [_, _, _, _, "aws4_request"]
        ) {
            return Err(Error::Blocked(
                "this AWS signature's scope is malformed".to_owned(),
            ));
        }
        signed.headers = signed
            .headers
            .split(';')
            .filter(|name| head.headers.contains_key(*name))
            .collect::<Vec<_>>()
            .join(";");
        let signature = self.signature(&signed, head, body, self.key.value());
        let value = format!(
            "{ALGORITHM} Credential={}, SignedHeaders={}, Signature={signature}",
            signed.credential, signed.headers
        );
        head.headers
            .insert(AUTHORIZATION, value.parse().map_err(Error::failed)?);
        used.extend(self.key.stand_in.keys.iter().cloned());
        Ok(())
    }
}
