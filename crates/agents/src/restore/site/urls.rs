//! Finds the URLs around a marker in running text.

use std::collections::BTreeSet;

use hushgate_core::url::{SCHEME_END, UrlParts, without_port};
use memchr::memmem;

use super::{Digest, is_blank_or_quote};

/// How far a URL is followed in either direction.
const LONGEST_URL: usize = 2048;

/// Returns the digest of the hosts in `statement`, and in the word of `text` around `marker_start`.
///
/// That word counts because the marker's URL may have started before a bracket or a comma, and so
/// outside its statement.
pub(super) fn hosts_near(statement: &[u8], text: &[u8], marker_start: usize) -> Digest {
    let before = text[..marker_start].iter().rev();
    let word = word_at(&text[marker_start - length_of_word(before)..]);

    let hosts: BTreeSet<&[u8]> = hosts_in(statement).chain(hosts_in(word)).collect();
    hosts.into_iter().fold(Digest::default(), Digest::then)
}

/// Returns the key that the text `lead`, which comes just before a marker, makes for it.
///
/// If the marker is inside a URL, what counts of that URL is only the part that the value fills:
/// the user, the password, the path, or a parameter by its name.
pub(super) fn key_in(lead: &[u8]) -> Vec<u8> {
    let scheme_end = match memmem::rfind(lead, SCHEME_END.as_bytes()) {
        Some(at) if lead[at..].iter().all(|&byte| is_in_url(byte)) => at,
        _ => return lead.to_vec(),
    };
    let scheme_length = lead[..scheme_end]
        .iter()
        .rev()
        .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'+')
        .count();

    let before_url = &lead[..scheme_end - scheme_length];
    let url_so_far = &lead[scheme_end + SCHEME_END.len()..];
    [before_url, SCHEME_END.as_bytes(), open_part(url_so_far)].concat()
}

/// Names the part of a URL that is open at the end of `after_scheme`.
fn open_part(after_scheme: &[u8]) -> &[u8] {
    match after_scheme.iter().rposition(|byte| b"?&".contains(byte)) {
        Some(sign) => &after_scheme[sign + 1..],
        None if after_scheme.contains(&b'/') => b"/",
        None if after_scheme.contains(&b':') => b":",
        None => b"",
    }
}

/// Returns the host of each URL in `text`, without its port.
fn hosts_in(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    memmem::find_iter(text, SCHEME_END).filter_map(|scheme_end| {
        // The last letter of the scheme is enough for the parser.
        let url = word_at(&text[scheme_end.checked_sub(1)?..]);
        Some(without_port(&url[UrlParts::parse(url)?.host]))
    })
}

/// Returns the start of `text`, as far as it can be one URL.
fn word_at(text: &[u8]) -> &[u8] {
    &text[..length_of_word(text.iter())]
}

fn length_of_word<'t>(bytes: impl Iterator<Item = &'t u8>) -> usize {
    bytes
        .take(LONGEST_URL)
        .take_while(|&&byte| is_in_url(byte))
        .count()
}

fn is_in_url(byte: u8) -> bool {
    !is_blank_or_quote(byte) && !matches!(byte, b'<' | b'>')
}
