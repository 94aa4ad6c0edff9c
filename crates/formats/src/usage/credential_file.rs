//! Tells where each secret in another program's credential file is used.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;

use memchr::memmem;

use super::InferredUse;
use crate::syntax::HostsFrom;
use crate::{Endpoint, Field, Format, holds};

/// Bounds the search for URLs that hold a secret which is repeated.
const MOST_COPIES: usize = 16;

/// The text of a source that is no env file. It is read once, when it is first asked about.
pub struct CredentialFile<'t> {
    format: Format,
    path: &'t Path,
    text: &'t [u8],
    reading: OnceCell<Reading>,
}

/// What the reader of a file has found.
struct Reading {
    fields: Vec<Field>,
    hosts_from: HostsFrom,
}

impl<'t> CredentialFile<'t> {
    /// Takes the `text` of the file at `path`, whose name tells its format.
    pub fn new(path: &'t Path, text: &'t [u8]) -> Self {
        Self::in_format(Format::of_named(path), path, text)
    }

    /// Takes the `text` of the file at `path`, which is in `format`.
    pub fn in_format(format: Format, path: &'t Path, text: &'t [u8]) -> Self {
        Self {
            format,
            path,
            text,
            reading: OnceCell::new(),
        }
    }

    /// Tells where the secret at `range` is used.
    pub fn usage_at(&self, range: &Range<usize>) -> InferredUse {
        let Reading { fields, hosts_from } = self.reading.get_or_init(|| self.read());
        if *hosts_from == HostsFrom::EveryCopy {
            let secret = &self.text[range.clone()];
            return InferredUse::of_endpoints(&self.endpoints_of_copies(fields, secret));
        }

        let endpoints = Field::at(fields, range).map_or(&[][..], |field| &field.endpoints);
        if endpoints.is_empty() && *hosts_from == HostsFrom::FieldOrUrl {
            return InferredUse::of_endpoints(url_around(self.text, range).as_slice());
        }
        InferredUse::of_endpoints(endpoints)
    }

    /// Returns the field that `range` starts in.
    pub fn field_at(&self, range: &Range<usize>) -> Option<&Field> {
        Field::at(&self.reading.get_or_init(|| self.read()).fields, range)
    }

    fn read(&self) -> Reading {
        let syntax = self.format.syntax_of_hosts(self.path, self.text);
        Reading {
            fields: syntax.fields(self.path, self.text),
            hosts_from: syntax.hosts_from(self.path, self.text),
        }
    }

    /// Lists the endpoints of the `fields` that hold `secret`, and those of the URLs that do.
    fn endpoints_of_copies(&self, fields: &[Field], secret: &[u8]) -> Vec<Endpoint> {
        let mut endpoints = Vec::new();
        let mut last_added: &[Endpoint] = &[];
        // A secret that is spelled with an escape which JSON does not need names no registry.
        let is_plainly_spelled = !holds(secret, br"\/") && !holds(secret, br"\u");
        for field in fields {
            // The fields of one login share their list.
            let is_new =
                !field.endpoints.is_empty() && !std::ptr::eq(&*field.endpoints, last_added);
            if is_new && is_plainly_spelled && holds(&self.text[field.span.clone()], secret) {
                endpoints.extend_from_slice(&field.endpoints);
                last_added = &field.endpoints;
            }
        }
        for start in memmem::find_iter(self.text, secret).take(MOST_COPIES) {
            if let Some(endpoint) = url_around(self.text, &(start..start + secret.len())) {
                endpoints.push(endpoint);
            }
        }
        endpoints
    }
}

/// Returns whether `byte` ends a URL in running text.
pub(crate) fn ends_url(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || b"\"'<>".contains(byte)
}

/// Returns the endpoint of the HTTPS URL in the word of `text` that `range` is a part of.
fn url_around(text: &[u8], range: &Range<usize>) -> Option<Endpoint> {
    let start = text[..range.start]
        .iter()
        .rposition(ends_url)
        .map_or(0, |at| at + 1);
    let end = text[range.end..]
        .iter()
        .position(ends_url)
        .map_or(text.len(), |at| range.end + at);
    let word = &text[start..end];
    Endpoint::of_https_url(&word[memmem::find(word, b"https://")?..])
}

#[cfg(test)]
mod tests {
    use hushgate_core::HostRule;

    use super::*;
    use crate::usage::UsedFor;

    /// Returns the usage of a secret that is where `text` first has `<>`.
    fn usage(name: &str, text: &str) -> InferredUse {
        let start = text.find("<>").unwrap();
        let text = text.replace("<>", "pw");
        CredentialFile::in_format(Format::Fields, Path::new(name), text.as_bytes())
            .usage_at(&(start..start + 2))
    }

    fn hosts(name: &str, text: &str) -> String {
        let usage = usage(name, text);
        HostRule::list(&[usage.web, usage.services].concat())
    }

    #[test]
    fn each_credential_file_names_the_host_of_its_own_secret() {
        for (name, text, expected) in [
            (
                ".npmrc",
                "//a.test/:_authToken=x\n//b.test:8443/npm/:_authToken=<>",
                "b.test:8443",
            ),
            ("moved", "; //b.test/:_authToken=<>", "b.test"),
            (
                ".netrc",
                "machine a.test password x\nMACHINE b.test\n login me password <>",
                "b.test",
            ),
            (
                ".netrc",
                "machine a.test password x\ndefault password <>",
                "",
            ),
            (
                "hosts.yml",
                "b.test:\n  oauth_token: <>",
                "b.test, api.b.test, uploads.b.test",
            ),
            (
                ".pypirc",
                "[pypi]\npassword = <>\n[own]\nrepository = https://a.test/",
                "upload.pypi.org",
            ),
            (
                ".pypirc",
                "[own]\npassword = <>\nrepository = https://b.test/legacy/",
                "b.test",
            ),
            (
                ".git-credentials",
                "https://me:x@a.test\nhttps://me:<>@b.test",
                "b.test",
            ),
            (
                "config.json",
                r#"{"auths":{"https://a.test/v1/":{"auth":"x"},"b.test":{"auth":"<>"}}}"#,
                "b.test",
            ),
            (
                "settings.json",
                r#"{"docs":"https://a.test/","token":"<>"}"#,
                "",
            ),
            (".pgpass", "b.test:5432:*:me:<>", "b.test"),
            (".pgpass", "*:*:*:me:<>", ""),
            (
                ".my.cnf",
                "[client]\nhost = b.test\npassword = <>",
                "b.test",
            ),
            (
                "config",
                "clusters:\n- cluster:\n    server: https://b.test:6443\nusers:\n- token: <>",
                "b.test",
            ),
        ] {
            assert_eq!(hosts(name, text), expected, "{text}");
        }
    }

    #[test]
    fn an_old_value_in_a_comment_on_the_line_has_the_lines_host() {
        assert_eq!(hosts(".npmrc", "//b.test/:_authToken=x # was <>"), "b.test");
    }

    #[test]
    fn a_url_names_a_host_only_where_the_file_does_not() {
        let url = "https://me:<>@b.test/x";
        assert_eq!(
            hosts("config", &format!("[remote]\n\turl = {url}")),
            "b.test"
        );
        assert_eq!(hosts("config", &format!("# see {url}")), "b.test");
        assert_eq!(hosts(".npmrc", &format!("//a.test/:_x={url}")), "a.test");
        assert_eq!(hosts(".netrc", &format!("default password {url}")), "");
        assert_eq!(hosts("config", "url = https://b.test/ <>"), "");
        assert_eq!(hosts("config", "url = http://me:<>@b.test/"), "");
    }

    #[test]
    fn in_json_every_copy_of_a_secret_names_a_host() {
        let text =
            r#"{"t":"<>","auths":{"a.test":{"x":"<>","y":"<>"}},"u":"https://b.test/?k=<>"}"#;
        assert_eq!(hosts("settings.json", text), "a.test, b.test");
    }

    #[test]
    fn only_a_plainly_written_loopback_host_makes_a_password_local() {
        for (name, text, purpose) in [
            (".pgpass", "localhost:*:*:me:<>", UsedFor::LocalDatabase),
            (".pgpass", "localhost:*:*:me:x\n*:*:*:me:<>", UsedFor::Other),
            (".pgpass", r"\:\:1:*:*:me:<>", UsedFor::Other),
            (
                ".my.cnf",
                "host=127.0.0.1\npassword=<>",
                UsedFor::LocalDatabase,
            ),
            (".my.cnf", "#host=127.0.0.1\npassword=<>", UsedFor::Other),
            (
                ".my.cnf",
                "host=localhost\npassword=<>\nhost=a",
                UsedFor::Other,
            ),
            (".netrc", "machine localhost password <>", UsedFor::Other),
        ] {
            assert_eq!(usage(name, text).purpose, purpose, "{text}");
        }
    }
}
