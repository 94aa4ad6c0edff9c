//! Writes a request in the canonical form that Signature Version 4 signs.

use data_encoding::HEXLOWER;
use hyper::header::{HOST, HeaderValue};
use hyper::http::request::Parts;
use percent_encoding::{AsciiSet, percent_decode_str, percent_encode};
use ring::digest::{SHA256, digest};

use crate::broker::http::swap::RESERVED;

/// The bytes that are escaped in a path.
const RESERVED_BUT_SLASH: &AsciiSet = &RESERVED.remove(b'/');

/// The choices on which clients and services differ. A request does not say which it made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dialect {
    pub path: PathForm,
    pub plus: PlusSign,
}

/// How the path is signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PathForm {
    /// It is tidied and escaped again, as for every service but S3.
    Rewritten,
    /// It is signed as it is sent.
    AsSent,
}

/// What a `+` in the query stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PlusSign {
    /// It is a space, as in a form.
    Space,
    /// It is a plus sign.
    Literal,
}

impl Dialect {
    /// Every dialect, in the order in which they are tried.
    pub const ALL: [Self; 4] = [
        Self {
            path: PathForm::Rewritten,
            plus: PlusSign::Space,
        },
        Self {
            path: PathForm::AsSent,
            plus: PlusSign::Space,
        },
        Self {
            path: PathForm::Rewritten,
            plus: PlusSign::Literal,
        },
        Self {
            path: PathForm::AsSent,
            plus: PlusSign::Literal,
        },
    ];
}

/// Returns the canonical request. `signed_headers` has names, with semicolons between them.
pub(super) fn request(
    head: &Parts,
    signed_headers: &str,
    payload_hash: &str,
    dialect: Dialect,
) -> String {
    let method = &head.method;
    let path = path(head.uri.path(), dialect.path);
    let query = query(head.uri.query().unwrap_or_default(), dialect.plus);
    let headers: String = signed_headers
        .split(';')
        .map(|name| format!("{name}:{}\n", header(head, name).unwrap_or_default()))
        .collect();
    format!("{method}\n{path}\n{query}\n{headers}\n{signed_headers}\n{payload_hash}")
}

/// Returns all the values of the header `name`, with commas between them and with single spaces.
pub(super) fn header(head: &Parts, name: &str) -> Option<String> {
    let values: Vec<_> = head
        .headers
        .get_all(name)
        .iter()
        .map(with_single_spaces)
        .collect();
    if !values.is_empty() {
        return Some(values.join(","));
    }
    // HTTP/2 has the host in the URI.
    if name == HOST {
        head.uri.authority().map(ToString::to_string)
    } else {
        None
    }
}

/// Returns the time at which the request was signed, as in `20150830T123600Z`.
pub(super) fn time(head: &Parts) -> Option<String> {
    if let Some(time) = header(head, "x-amz-date") {
        return Some(time);
    }

    // botocore writes the zone so.
    let date = header(head, "date")?.replace("-0000", "GMT");
    let Ok(time) = httpdate::parse_http_date(&date) else {
        return Some(date);
    };
    Some(
        humantime::format_rfc3339_seconds(time)
            .to_string()
            .replace(['-', ':'], ""),
    )
}

/// Returns the SHA-256 of `bytes`, in hexadecimal.
pub(super) fn sha256(bytes: &[u8]) -> String {
    HEXLOWER.encode(digest(&SHA256, bytes).as_ref())
}

fn with_single_spaces(value: &HeaderValue) -> String {
    let text = String::from_utf8_lossy(value.as_bytes());
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ")
}

fn path(path: &str, form: PathForm) -> String {
    match form {
        PathForm::Rewritten => {
            percent_encode(without_dots(path).as_bytes(), RESERVED_BUT_SLASH).to_string()
        }
        PathForm::AsSent => path.to_owned(),
    }
}

/// Returns `path` without empty segments, `.` and `..`. A final slash stays.
fn without_dots(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => {
                segments.pop();
            }
            _ => segments.push(segment),
        }
    }

    let mut tidy = format!("/{}", segments.join("/"));
    if path.ends_with('/') && !segments.is_empty() {
        tidy.push('/');
    }
    tidy
}

/// Returns the parameters of `query`, escaped in the one way, and sorted by name and by value.
fn query(query: &str, plus: PlusSign) -> String {
    let query = match plus {
        PlusSign::Space => query.replace('+', "%20"),
        PlusSign::Literal => query.to_owned(),
    };

    let mut parameters = Vec::new();
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        parameters.push([escaped_anew(name), escaped_anew(value)]);
    }
    parameters.sort();

    let parameters: Vec<_> = parameters
        .iter()
        .map(|parameter| parameter.join("="))
        .collect();
    parameters.join("&")
}

fn escaped_anew(text: &str) -> String {
    let bytes: Vec<u8> = percent_decode_str(text).collect();
    percent_encode(&bytes, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use hyper::Request;

    use super::*;

    fn head(uri: &str, headers: &[(&str, &str)]) -> Parts {
        let mut request = Request::get(uri);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        request.body(()).unwrap().into_parts().0
    }

    #[test]
    fn a_path_is_tidied_and_escaped_again_except_for_s3() {
        for (sent, rewritten) in [
            ("//a//b/", "/a/b/"),
            ("/a/./b/../c", "/a/c"),
            ("/a/../../", "/"),
            ("/a%20b/c:d~", "/a%2520b/c%3Ad~"),
        ] {
            assert_eq!(path(sent, PathForm::Rewritten), rewritten);
            assert_eq!(path(sent, PathForm::AsSent), sent);
        }
    }

    #[test]
    fn a_query_is_sorted_by_name_and_then_by_value() {
        assert_eq!(
            query("a-b=1&a=2&&a=1&B", PlusSign::Space),
            "B=&a=1&a=2&a-b=1"
        );
    }

    #[test]
    fn a_query_is_escaped_in_one_way() {
        assert_eq!(query("k=%7e%2f/=+", PlusSign::Space), "k=~%2F%2F%3D%20");
        assert_eq!(query("k=+", PlusSign::Literal), "k=%2B");
    }

    #[test]
    fn the_values_of_a_header_are_joined_with_single_spaces() {
        let head = head(
            "https://api.test/",
            &[("x-note", " a   b "), ("x-note", "c")],
        );

        assert_eq!(header(&head, "x-note").unwrap(), "a b,c");
        assert_eq!(header(&head, "host").unwrap(), "api.test");
        assert_eq!(header(&head, "x-absent"), None);
    }

    #[test]
    fn the_time_comes_from_date_only_without_the_header_of_aws() {
        for date in [
            "Sun, 30 Aug 2015 12:36:00 GMT",
            "Sun, 30 Aug 2015 12:36:00 -0000",
            "20150830T123600Z",
        ] {
            assert_eq!(
                time(&head("/", &[("date", date)])).unwrap(),
                "20150830T123600Z"
            );
        }

        let both = [
            ("date", "Sun, 30 Aug 2015 12:36:00 GMT"),
            ("x-amz-date", "20260102T030405Z"),
        ];
        assert_eq!(time(&head("/", &both)).unwrap(), "20260102T030405Z");
    }
}
