//! Reads the last response of a call, and masks all of it.

use std::collections::BTreeMap;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hushgate_connect::{Error, decode};
use hushgate_redact::{Labels, Masker};
use hyper::body::Incoming;
use hyper::header::{CONTENT_ENCODING, HeaderMap, HeaderName, TRANSFER_ENCODING};

use super::Response;

/// Reads `response` to its end, decodes it, and masks its headers and its body.
pub(super) async fn masked(
    response: hyper::Response<Incoming>,
    masker: &Masker,
) -> Result<Response, Error> {
    let (head, body) = response.into_parts();
    let body = match Limited::new(body, decode::LARGEST_BODY).collect().await {
        Ok(body) => body.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => return Err(decode::too_large()),
        Err(error) => return Err(Error::failed(&*error)),
    };

    let encodings = format!(
        "{},{}",
        joined(&head.headers, &CONTENT_ENCODING),
        joined(&head.headers, &TRANSFER_ENCODING)
    );
    let body = decode::decode(&encodings, body.into()).await?;

    Ok(Response {
        status: head.status.as_u16(),
        headers: masked_headers(&head.headers, masker),
        body: masker.mask(&body, &mut Labels::new()).into_owned(),
    })
}

/// Masks each header as one line, because its name can be what gives its value away.
fn masked_headers(headers: &HeaderMap, masker: &Masker) -> BTreeMap<String, String> {
    let mut masked = BTreeMap::new();
    for name in headers.keys() {
        let line = format!("{name}: {}", joined(headers, name));
        let line = masker.text(&line).to_string();
        let (name, value) = line.split_once(": ").unwrap_or((&line, ""));
        masked.insert(name.to_owned(), value.to_owned());
    }
    masked
}

/// Returns all the values of the header `name`, with commas between them.
fn joined(headers: &HeaderMap, name: &HeaderName) -> String {
    let values: Vec<_> = headers
        .get_all(name)
        .iter()
        .map(|value| String::from_utf8_lossy(value.as_bytes()))
        .collect();
    values.join(", ")
}

#[cfg(test)]
mod tests {
    use hushgate_redact::{Builder, Role};

    use super::*;

    #[test]
    fn a_value_is_masked_in_the_name_of_a_header_and_in_each_of_its_values() {
        let value = "fakezq81lm42rt07vw55";
        let mut masker = Builder::default();
        masker.secret("KEY", value.as_bytes(), Role::Value);
        let mut headers = HeaderMap::new();
        headers.append("x-echo", "first".parse().unwrap());
        headers.append("x-echo", value.parse().unwrap());
        headers.append(value, "1".parse().unwrap());

        let masked = masked_headers(&headers, &masker.build());

        assert_eq!(masked.len(), 2);
        assert!(masked["x-echo"].starts_with("first, "));
        assert!(!format!("{masked:?}").contains(value), "{masked:?}");
    }
}
