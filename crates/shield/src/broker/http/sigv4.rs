//! Signs a request again by AWS Signature Version 4.
//!
//! A signature that was made with a stand-in is checked, and then made anew with the real key.
//!
//! Security property: a key signs only a request that its stand-in had signed, and only for a whole
//! scope, so no result is a key that could sign other requests.

mod canonical;

use data_encoding::HEXLOWER;
use hushgate_connect::Error;
use hushgate_platform::debug;
use hushgate_redact::stand_in;
use hyper::header::AUTHORIZATION;
use hyper::http::request::Parts;
use ring::hmac;

use self::canonical::{Dialect, header, sha256};
use crate::broker::gate::{Permitted, Usage, refuse};

const ALGORITHM: &str = "AWS4-HMAC-SHA256";

/// The header in which a client states the hash of the body, or that the body is not signed.
const PAYLOAD_HASH: &str = "x-amz-content-sha256";

/// The start of a [`PAYLOAD_HASH`] for a body whose chunks each have a signature.
const SIGNED_CHUNKS: &str = "STREAMING-AWS4";

/// The starts of the parameters in which a presigned URL names its key.
const PRESIGNED: [&str; 2] = ["X-Amz-Credential=", "AWSAccessKeyId="];

/// What a request says of its own signature.
pub(super) struct Signed {
    /// The key's id and the scope: `id/date/region/service/aws4_request`.
    credential: String,
    /// The names of the headers that are signed, with semicolons between them.
    headers: String,
    signature: String,
    /// The value of [`PAYLOAD_HASH`], which is signed in place of the body.
    payload_hash: Option<String>,
}

impl Signed {
    /// Reads the signature of a request, or returns `None` if it has none of this version.
    ///
    /// A stand-in in a form of signature that the broker cannot make is an error.
    pub fn read(head: &Parts) -> Result<Option<Self>, Error> {
        if is_presigned_with_stand_in(head) {
            return Err(unsupported("a presigned AWS URL"));
        }

        let authorization = header(head, AUTHORIZATION.as_str()).unwrap_or_default();
        let (scheme, fields) = authorization.split_once(' ').unwrap_or_default();
        match scheme {
            "AWS4-ECDSA-P256-SHA256" if has_stand_in(fields) => Err(unsupported("AWS SigV4A")),
            "AWS" if has_stand_in(fields) => Err(unsupported("AWS Signature Version 2")),
            ALGORITHM => Ok(Some(Self {
                credential: field(fields, "Credential="),
                headers: field(fields, "SignedHeaders="),
                signature: field(fields, "Signature="),
                payload_hash: header(head, PAYLOAD_HASH),
            })),
            _ => Ok(None),
        }
    }

    /// Tells whether the signature can be checked only with the whole body.
    pub fn needs_body(&self) -> bool {
        self.payload_hash.is_none()
    }

    /// Finds the one of `keys` whose stand-in made this signature.
    ///
    /// It returns `None` if the signature is by a key that the client really has.
    pub fn signer<'p>(
        &self,
        head: &Parts,
        body: &[u8],
        keys: &'p [Permitted<'p>],
    ) -> Result<Option<Signer<'p>>, Error> {
        let Some(signer) = self.find_signer(head, body, keys) else {
            if has_stand_in(&self.credential) {
                return Err(refuse(
                    "this AWS signature is not from a key that may go to this host; \
                     see `hushgate allow`",
                ));
            }
            debug!("leaving an AWS signature as it is, because no stand-in made it");
            return Ok(None);
        };

        let payload_hash = self.payload_hash.as_deref().unwrap_or_default();
        if payload_hash.starts_with(SIGNED_CHUNKS) {
            return Err(unsupported("an AWS upload with a signature in each chunk"));
        }
        Ok(Some(signer))
    }

    fn find_signer<'p>(
        &self,
        head: &Parts,
        body: &[u8],
        keys: &'p [Permitted<'p>],
    ) -> Option<Signer<'p>> {
        for key in keys {
            let stand_in = key.stand_in();
            let secret = [&stand_in.prefix, stand_in.text.as_bytes()].concat();
            for dialect in Dialect::ALL {
                if self.compute(head, body, dialect, &secret) == self.signature {
                    return Some(Signer { key, dialect });
                }
            }
        }
        None
    }

    /// Returns the signature that `secret` gives the request, for this scope and these headers.
    fn compute(&self, head: &Parts, body: &[u8], dialect: Dialect, secret: &[u8]) -> String {
        let payload_hash = self.payload_hash.clone().unwrap_or_else(|| sha256(body));
        let request = canonical::request(head, &self.headers, &payload_hash, dialect);
        let time = canonical::time(head).unwrap_or_default();
        let (_id, scope) = self.credential.split_once('/').unwrap_or_default();
        let text = format!(
            "{ALGORITHM}\n{time}\n{scope}\n{}",
            sha256(request.as_bytes())
        );

        let mut key = [b"AWS4", secret].concat();
        for step in scope.split('/') {
            key = hmac_sha256(&key, step);
        }
        HEXLOWER.encode(&hmac_sha256(&key, &text))
    }

    fn has_whole_scope(&self) -> bool {
        let parts: Vec<&str> = self.credential.split('/').collect();
        matches!(parts[..], [_id, _date, _region, _service, "aws4_request"])
    }
}

/// The key whose stand-in signed a request, and the way in which it did.
pub(super) struct Signer<'p> {
    key: &'p Permitted<'p>,
    dialect: Dialect,
}

impl Signer<'_> {
    /// Replaces the signature with the real key's. The request must have its other values already.
    pub fn sign(&self, head: &mut Parts, body: &[u8], usage: &mut Usage) -> Result<(), Error> {
        // It is read again, because the key's id and the body's hash may have been swapped.
        let Some(mut signed) = Signed::read(head)? else {
            return Ok(());
        };
        // With fewer steps, the result would be a key that signs other requests.
        if !signed.has_whole_scope() {
            return Err(refuse("this AWS signature's scope is malformed"));
        }

        // The broker may have removed a header that the client signed.
        let names = signed.headers.split(';');
        let remaining: Vec<&str> = names
            .filter(|name| head.headers.contains_key(*name))
            .collect();
        signed.headers = remaining.join(";");

        let secret = [&self.key.stand_in().prefix, usage.reveal_to_sign(self.key)].concat();
        let signature = signed.compute(head, body, self.dialect, &secret);
        let authorization = format!(
            "{ALGORITHM} Credential={}, SignedHeaders={}, Signature={signature}",
            signed.credential, signed.headers
        );
        head.headers
            .insert(AUTHORIZATION, authorization.parse().map_err(Error::failed)?);
        Ok(())
    }
}

/// Makes a request that states the hash of its `old` body state that of the `new` one.
pub(super) fn renew_payload_hash(head: &mut Parts, old: &[u8], new: &[u8]) -> Result<(), Error> {
    if header(head, PAYLOAD_HASH).is_some_and(|hash| hash == sha256(old)) {
        let renewed = sha256(new).parse().map_err(Error::failed)?;
        head.headers.insert(PAYLOAD_HASH, renewed);
    }
    Ok(())
}

fn is_presigned_with_stand_in(head: &Parts) -> bool {
    let mut parameters = head.uri.query().unwrap_or_default().split('&');
    parameters.any(|parameter| {
        PRESIGNED.iter().any(|start| parameter.starts_with(start)) && has_stand_in(parameter)
    })
}

fn has_stand_in(text: &str) -> bool {
    stand_in::is_in(text.as_bytes())
}

/// Returns what follows `start` in one of the `fields` of `Authorization`, or an empty text.
fn field(fields: &str, start: &str) -> String {
    let value = fields
        .split(',')
        .find_map(|field| field.trim().strip_prefix(start));
    value.unwrap_or_default().to_owned()
}

fn hmac_sha256(key: &[u8], text: &str) -> Vec<u8> {
    let key = hmac::Key::new(hmac::HMAC_SHA256, key);
    hmac::sign(&key, text.as_bytes()).as_ref().to_vec()
}

/// Refuses a `form` of signature that the broker cannot make.
fn unsupported(form: &'static str) -> Error {
    debug!(
        "found a stand-in in a form of signature that cannot be made again",
        form = form
    );
    Error::Blocked(format!(
        "{form} cannot be signed again with the real key. \
         The user can hand the key over with --pass"
    ))
}

#[cfg(test)]
pub(super) mod tests;
