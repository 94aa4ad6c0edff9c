//! Reads the arguments of HTTP clients: curl, wget, HTTPie and `hushgate call`.

use hushgate_core::name::placeholders;

use super::{SendRequest, owned};
use crate::shell::Command;
use crate::shell::options::{self, SplitArguments};

/// The letters of curl's options that take a value.
const CURL_SHORT: &str = "AbcCdDeEFHKmoPQrtTuUwxXyYz";

/// The names of curl's options that take a value.
#[rustfmt::skip]
const CURL_LONG: &[&str] = &[
    "abstract-unix-socket", "alt-svc", "aws-sigv4", "cacert", "capath", "cert", "cert-type",
    "ciphers", "config", "connect-timeout", "connect-to", "continue-at", "cookie", "cookie-jar",
    "create-file-mode", "crlfile", "curves", "data", "data-ascii", "data-binary", "data-raw",
    "data-urlencode", "dns-servers", "doh-url", "dump-header", "etag-compare", "etag-save",
    "expand-data", "expand-header", "expand-url", "expect100-timeout", "form", "form-string",
    "header", "hsts", "interface", "json", "keepalive-time", "key", "key-type", "limit-rate",
    "local-port", "mail-auth", "mail-from", "mail-rcpt", "max-filesize", "max-redirs", "max-time",
    "netrc-file", "noproxy", "oauth2-bearer", "output", "output-dir", "parallel-max", "pass",
    "pinnedpubkey", "preproxy", "proto", "proto-default", "proto-redir", "proxy", "proxy-header",
    "proxy-user", "quote", "range", "rate", "referer", "request", "request-target", "resolve",
    "retry", "retry-delay", "retry-max-time", "socks4", "socks4a", "socks5", "socks5-hostname",
    "speed-limit", "speed-time", "stderr", "time-cond", "tls-max", "trace", "trace-ascii",
    "unix-socket", "upload-file", "url", "url-query", "user", "user-agent", "variable", "write-out",
];

/// curl's options whose value may name a file after an `@` or a `<`.
const CURL_DATA: &[&str] = &[
    "-d",
    "-F",
    "-H",
    "--data",
    "--data-ascii",
    "--data-binary",
    "--data-urlencode",
    "--form",
    "--header",
    "--json",
    "--url-query",
    "--variable",
];

/// curl's options whose value is a file, or a list of files in braces.
const CURL_FILES: &[&str] = &["-T", "--upload-file", "-K", "--config"];

/// curl's options whose value is a URL or a proxy.
const CURL_ADDRESSES: &[&str] = &[
    "--url",
    "--expand-url",
    "-x",
    "--proxy",
    "--preproxy",
    "--socks4",
    "--socks4a",
    "--socks5",
    "--socks5-hostname",
];

/// The names of wget's options that take a value.
#[rustfmt::skip]
const WGET_LONG: &[&str] = &[
    "header", "post-data", "post-file", "body-data", "body-file", "method", "user", "password",
    "http-user", "http-password", "output-document", "output-file", "user-agent", "referer",
    "timeout", "tries", "directory-prefix", "input-file", "load-cookies", "save-cookies",
];

/// The names of HTTPie's options that take a value.
const HTTPIE_LONG: &[&str] = &[
    "auth",
    "auth-type",
    "bearer",
    "output",
    "session",
    "timeout",
    "verify",
    "cert",
    "cert-key",
    "proxy",
    "print",
    "pretty",
    "raw",
];

/// The methods that HTTPie takes before its URL.
const HTTP_METHODS: &[&str] = &["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

/// The names of the options of `hushgate call` that take a value.
const CALL_LONG: &[&str] = &[
    "method",
    "header",
    "data",
    "data-file",
    "bearer",
    "basic",
    "timeout",
];

/// Splits the arguments of `command` as curl does.
pub(super) fn curl_arguments(command: &Command) -> SplitArguments {
    options::split(&command.arguments, CURL_SHORT, CURL_LONG)
}

/// Reads a call of curl. A proxy or another detour gets the data too, so it counts as an address.
pub(super) fn curl(command: &Command) -> SendRequest {
    let arguments = curl_arguments(command);

    let mut addresses = owned(arguments.operands().chain(arguments.values(CURL_ADDRESSES)));
    // `host:port:address` and `host:port:other:port`
    for detour in arguments.values(&["--resolve", "--connect-to"]) {
        if let Some(address) = detour.splitn(3, ':').nth(2) {
            addresses.push(address.to_owned());
        }
    }

    let mut files = owned(arguments.values(CURL_DATA).filter_map(attached_file));
    for names in arguments.values(CURL_FILES) {
        files.extend(owned(names.split(['{', ',', '}'])));
    }

    // `--variable %NAME` and `--variable %NAME=default`
    let imported = arguments
        .values(&["--variable"])
        .filter_map(|value| value.strip_prefix('%')?.split('=').next());

    SendRequest {
        addresses,
        files,
        folders: Vec::new(),
        variables: owned(imported),
    }
}

/// Reads a call of wget.
pub(super) fn wget(command: &Command) -> SendRequest {
    let arguments = options::split(&command.arguments, "OoaPUtTwieB", WGET_LONG);
    SendRequest {
        addresses: owned(arguments.operands()),
        files: owned(arguments.values(&["--post-file", "--body-file"])),
        ..SendRequest::default()
    }
}

/// Reads `http [METHOD] URL [ITEM…]`, as HTTPie and xh take it.
pub(super) fn httpie(command: &Command) -> SendRequest {
    let arguments = options::split(&command.arguments, "aAop", HTTPIE_LONG);
    let mut operands = arguments.operands().skip_while(|word| is_http_method(word));
    let Some(url) = operands.next() else {
        return SendRequest::default();
    };

    let address = if url.starts_with(':') {
        format!("localhost{url}")
    } else {
        url.to_owned()
    };
    SendRequest {
        addresses: vec![address],
        files: owned(operands.filter_map(attached_file)),
        ..SendRequest::default()
    }
}

fn is_http_method(word: &str) -> bool {
    HTTP_METHODS
        .iter()
        .any(|method| method.eq_ignore_ascii_case(word))
}

/// Reads `hushgate call`, which keeps a key to its hosts by itself but only warns of one with none.
pub(super) fn hushgate_call(command: &Command) -> Option<SendRequest> {
    if command.operands().next() != Some("call") {
        return None;
    }
    let arguments = options::split(&command.arguments, "XHd", CALL_LONG);

    let logins = arguments
        .values(&["--bearer", "--basic"])
        .flat_map(|names| names.split(':'));
    let filled_in = command.texts().flat_map(placeholders);
    Some(SendRequest {
        addresses: owned(arguments.operands().filter(|word| word.contains("://"))),
        files: owned(arguments.values(&["--data-file"])),
        folders: Vec::new(),
        variables: owned(logins.chain(filled_in)),
    })
}

/// Returns the file in `@file`, `name@file`, `name=@file;type=…` or `name=<file`.
pub(super) fn attached_file(value: &str) -> Option<&str> {
    let (name, rest) = value.split_once(['@', '<'])?;
    // In `to=me@example.com` or in JSON, the sign is part of the data.
    if name.trim_end_matches([':', '=']).contains([' ', '=', '"']) {
        return None;
    }

    let file = rest.split_once(';').map_or(rest, |(file, _)| file);
    Some(file.trim_matches('"'))
}
