//! Reads the file of git's `store` helper, which has one URL with a login to a line.

use std::path::Path;

use super::lines::lines;
use super::{HostsFrom, Syntax};
use crate::classify::DefaultClass;
use crate::usage::ends_url;
use crate::{Endpoint, Field};

/// The reader of `.git-credentials`. The value of each field is a whole URL.
pub struct GitCredentials;

impl Syntax for GitCredentials {
    fn fields(&self, _path: &Path, text: &[u8]) -> Vec<Field> {
        let mut fields = Vec::new();
        for line in lines(text).filter(|line| !line.is_blank()) {
            let url = line.uncommented();
            let mut field = Field::new(
                "git-credentials.password".to_owned(),
                url,
                line.span_of(url),
                DefaultClass::Setting,
            );
            field.is_commented_out = line.is_comment();
            // What follows a URL on its line is not meant for that URL's host, and an invisible
            // character after the host makes it another name.
            if !url.iter().any(ends_url) && line.written.trim_ascii_end().ends_with(url) {
                field.endpoints = Endpoint::of_https_url(url).into();
            }
            fields.push(field);
        }
        fields
    }

    fn hosts_from(&self, _path: &Path, _text: &[u8]) -> HostsFrom {
        HostsFrom::FieldOrUrl
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::described;
    use super::*;

    fn logins(text: &str) -> Vec<String> {
        described(&GitCredentials, ".git-credentials", text, "password")
    }

    #[test]
    fn each_line_is_a_url_with_its_own_host() {
        assert_eq!(
            logins(" https://me:x@a:81 \r\n\r\n# https://you:y@b\r\n"),
            [
                "https://me:x@a:81 <https://me:x@a:81> me@a:81",
                "#https://you:y@b <https://you:y@b> you@b"
            ]
        );
    }

    #[test]
    fn plain_http_or_a_line_with_more_words_names_no_host() {
        assert_eq!(
            logins("http://me:x@a\nhttps://me:x@a/ more"),
            [
                "http://me:x@a <http://me:x@a>",
                "https://me:x@a/ more <https://me:x@a/ more>"
            ]
        );
    }
}
