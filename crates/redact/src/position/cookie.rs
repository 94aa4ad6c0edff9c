//! Finds the cookies that may hold a session: in headers, and in the jars of curl and wget.
//!
//! Names, attributes and short values stay: `Set-Cookie: sid=[REDACTED:cookie]; Path=/`.

use std::ops::Range;

use hushgate_core::text;

use super::COOKIE;
use super::literal::has_digit_or_mixed_case;
use crate::findings::{Findings, Hold, Rank};
use crate::runs;

const SHORTEST_VALUE: usize = 16;
/// How much of a value must be unguessable.
const VALUE_PERCENT: usize = 40;
const LONGEST_HEADER: usize = 16 << 10;
const LONGEST_NAME: usize = 128;

/// The attributes of a cookie that have values.
const ATTRIBUTES: &str = "domain expires max-age path samesite";

/// How the names of cookies start that count visits or guard a form, and so open nothing.
const HARMLESS: [&str; 6] = ["_ga", "_gid", "_fbp", "__utm", "csrf", "xsrf"];

/// Returns whether `name` is that of a header or a flag with cookies.
pub fn is_header(name: &[u8]) -> bool {
    let name = name.strip_suffix(b"s").unwrap_or(name);
    name.len() >= "cookie".len()
        && name[name.len() - "cookie".len()..].eq_ignore_ascii_case(b"cookie")
}

/// Returns whether a cookie's `value` is long and random enough to hold a session.
pub fn is_credential(value: &[u8]) -> bool {
    value.len() >= SHORTEST_VALUE
        && has_digit_or_mixed_case(value)
        && !value.iter().any(|byte| b"{}()<>$".contains(byte))
        && text::is_random(value, VALUE_PERCENT)
}

/// Masks the values of the list `a=1; b=2` at `start`. Returns its end, if it has a pair.
pub fn header(text: &[u8], start: usize, findings: &mut Findings) -> Option<usize> {
    let list = &text[..text.len().min(start + LONGEST_HEADER)];
    let mut end = None;
    let mut at = start;
    loop {
        let name = at..at + runs::leading(&list[at..], LONGEST_NAME, is_in_name);
        at = name.end;
        if name.is_empty() || list.get(at) != Some(&b'=') {
            break;
        }

        at += 1 + usize::from(list.get(at + 1) == Some(&b'"'));
        let value = at..at + runs::leading(&list[at..], LONGEST_HEADER, is_in_value);
        // This is base64 with its padding, and no pair.
        if end.is_none()
            && matches!(list[value.clone()], [] | [b'='])
            && name.len() > SHORTEST_VALUE
        {
            break;
        }
        at = value.end;
        end = Some(at);
        mask(text, name, value, findings);

        let gap = runs::leading(&list[at..], 3, |byte| b"\"; ".contains(&byte));
        let is_followed = list[at..at + gap].contains(&b';');
        at += gap;
        if !is_followed {
            break;
        }
    }

    if at == text.len() {
        findings.hold(start, Hold::UntilPause);
    }
    findings.keep_together(start..end?);
    end
}

/// Masks the value in a jar's line, whose second field ends at `keyword`.
///
/// The fields are the host, a flag, the path, a flag, the expiry, the name and the value.
pub fn jar(text: &[u8], keyword: usize, findings: &mut Findings) {
    if !text[..keyword].ends_with(b"\tTRU") && !text[..keyword].ends_with(b"\tFALS") {
        return;
    }

    let mut name = 0..0;
    let mut field = keyword..keyword + 1;
    for _ in 0..5 {
        if text.get(field.end) != Some(&b'\t') {
            return;
        }
        let start = field.end + 1;
        let length = runs::leading(&text[start..], LONGEST_HEADER, |byte| byte > b' ');
        name = field;
        field = start..start + length;
    }
    mask(text, name, field, findings);
}

fn mask(text: &[u8], name: Range<usize>, value: Range<usize>, findings: &mut Findings) {
    let name = String::from_utf8_lossy(&text[name]).to_ascii_lowercase();
    if text::is_among(ATTRIBUTES, &name) || HARMLESS.iter().any(|start| name.starts_with(start)) {
        return;
    }

    let is_found = is_credential(&text[value.clone()]);
    if value.end == text.len() {
        findings.hold(value.start, Hold::through_pause_if(is_found));
    }
    if is_found {
        findings.add(value, COOKIE, Rank::Position);
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}

fn is_in_value(byte: u8) -> bool {
    byte.is_ascii_graphic() && !b"\"'`,;\\".contains(&byte)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{VALUE, assert_found, assert_left_alone};

    #[test]
    fn a_session_is_masked_in_a_header_or_a_jar() {
        for template in [
            "< set-cookie: sid=<>; Path=/; HttpOnly\r\n",
            "Cookie: theme=dark; connect.sid=<>; b=\"<>\"\n",
            "{ 'set-cookie': [ 'sid=<>; Secure' ] }",
            "curl --cookie 'sid=<>' host",
            "#HttpOnly_a.test\tFALSE\t/\tTRUE\t0\tsid\t<>\n",
        ] {
            assert_found(template, VALUE, COOKIE);
        }
    }

    #[test]
    fn preferences_counters_and_code_stay() {
        assert_left_alone(&format!(
            "Cookie: lang=en-GB; _ga=GA1.{VALUE}; csrftoken={VALUE}"
        ));
        assert_left_alone("cookie: `session=${encodeURIComponent(id2)}`");
    }
}
