//! Finds the credentials in a URL's user part: `scheme://user:password@host`.
//!
//! This is a scanner of running text, and not a second parser. It decides where the *authority*
//! (the user part and the host) ends, and leaves splitting it to [`UrlParts::of_authority`].
//! [`UrlParts::parse`] cannot find that end, because it takes a value that is one whole URL:
//!
//! - It allows a raw `/` in a password by looking for the last `@` of the value, so in
//!   `http://host:$PORT/@scope/name` it would see a password. The scanner stops at the first quote
//!   or space, and at the first `/` unless [`url::sign_after_slash`] finds that a password goes on.
//! - It needs a scheme, which a template such as `${scheme}://` does not have.
//! - In a stream, the text may end before the `@`, and the scanner must then hold what it has read.

use std::ops::Range;

use hushgate_core::text;
use hushgate_core::url::{self, UrlParts};

use super::URL_CREDENTIAL;
use super::placeholder::is_placeholder;
use super::weak::WeakValues;
use crate::findings::{FIRM_MATCH, Findings, Hold, Rank};
use crate::runs;

const LONGEST_AUTHORITY: usize = 2048;

/// How far after a `/` in a password its `@` and the start of the host may be.
const LONGEST_SLASHED: usize = 260;

/// The shortest user name that is taken for a token.
const SHORTEST_TOKEN: usize = 20;
/// How much of a user name must be unguessable for it to be taken for a token.
const TOKEN_PERCENT: usize = 55;

/// Masks the credentials of the URL whose authority is at `start`, just after `://`.
pub fn examine<'p>(text: &[u8], start: usize, weak: &'p WeakValues, findings: &mut Findings<'p>) {
    let mut end = start + runs::leading(&text[start..], LONGEST_AUTHORITY, is_in_authority);
    let ahead = &text[end..text.len().min(end + LONGEST_SLASHED)];
    if memchr::memchr(b'@', ahead).is_some()
        && let Some(sign) = url::sign_after_slash(text, start..end)
    {
        end = sign + runs::leading(&text[sign..], LONGEST_AUTHORITY, is_in_authority);
    } else if end + ahead.len() == text.len() && text[start..end].contains(&b':') {
        // The `@` may yet come.
        let path = runs::leading(&text[end..], LONGEST_SLASHED, |byte| {
            byte.is_ascii_graphic()
        });
        if end + path == text.len() {
            findings.hold(start, Hold::UntilPause);
        }
    }
    if end == text.len() {
        hold_unfinished(text, start, findings);
    }

    let parts = UrlParts::of_authority(text, start..end);
    if let Some(range) = parts.user {
        let user = &text[range.clone()];
        // After one of these, the `@` is in a query, a fragment or a pattern.
        if user.iter().any(|byte| b"?#[(".contains(byte)) {
            return;
        }
        if is_token(user) {
            findings.add(range, URL_CREDENTIAL, Rank::Position);
        }
    }
    if let Some(range) = parts.password {
        examine_password(text, range, weak, findings);
    }
}

/// Holds the authority that goes from `start` to the end of `text`.
///
/// What follows its colon may be a password whose `@` has not come yet.
fn hold_unfinished(text: &[u8], start: usize, findings: &mut Findings) {
    let password_start = match memchr::memchr(b':', &text[start..]) {
        Some(colon) => start + colon + 1,
        None => text.len(),
    };
    let password = &text[password_start..];
    let is_firm = password.len() >= FIRM_MATCH && !password.contains(&b'@');

    findings.hold(start, Hold::UntilPause);
    findings.hold(password_start, Hold::through_pause_if(is_firm));
}

/// Masks the password at `range`, unless it is a placeholder that is no weak value.
fn examine_password<'p>(
    text: &[u8],
    range: Range<usize>,
    weak: &'p WeakValues,
    findings: &mut Findings<'p>,
) {
    let password = &text[range.clone()];
    if let Some(label) = weak.label_of(password) {
        findings.add(range, label, Rank::Weak);
    } else if !is_placeholder(password) {
        findings.add(range, URL_CREDENTIAL, Rank::Position);
    }
}

/// Returns whether an authority in running text goes on with `byte`. The byte 0xff separates the
/// stretches of a decoded copy.
fn is_in_authority(byte: u8) -> bool {
    !matches!(
        byte,
        0..=b' ' | b'/' | b'"' | b'\'' | b'`' | b'<' | b'>' | b'\\' | 0xff
    )
}

/// Returns whether `user` is a token, as in `https://TOKEN@host`, and no name or mail address.
fn is_token(user: &[u8]) -> bool {
    user.len() >= SHORTEST_TOKEN
        && user.iter().any(u8::is_ascii_digit)
        && !user.iter().any(|byte| b".%".contains(byte))
        && text::is_random(user, TOKEN_PERCENT)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Builder;
    use crate::findings::End;
    use crate::testing::{VALUE, assert_found, assert_left_alone, mask};

    #[test]
    fn a_password_or_a_token_as_the_user_is_masked() {
        assert_found("postgres://app:<>@db:5432/x", "x7Qz9w", URL_CREDENTIAL);
        assert_found("${scheme}://:<>@cache", "x7@Qz#9w", URL_CREDENTIAL);
        assert_found("postgres://app:<>@db/x", "x7Q/z9w/", URL_CREDENTIAL);
        assert_found("https://<>@host:443/x", VALUE, URL_CREDENTIAL);
    }

    #[test]
    fn ports_paths_queries_and_placeholders_are_left_alone() {
        assert_left_alone("ssh://git@host:2222x7Qz/x");
        assert_left_alone("http://host:$PORT/@scope/name");
        assert_left_alone("http://host?to=a:x7Qz9w@b");
        assert_left_alone("postgres://app:password@db redis://app:@cache");
        assert_left_alone(&format!("smtp://{VALUE}.mail@host"));
    }

    #[test]
    fn a_weak_password_is_masked_with_its_own_label() {
        let mut builder = Builder::default();
        builder.weak("DB", b"shop");
        assert_eq!(
            mask(&builder.build(), "x://shop:shop@db/shop"),
            "x://shop:[REDACTED:DB]@db/shop"
        );
    }

    #[test]
    fn what_may_be_a_password_is_held_through_a_pause_but_a_port_is_not() {
        let weak = WeakValues::new(Vec::new());
        for (authority, expected) in [("app:Zq81Lm42", Some(4)), ("localhost:8080", None)] {
            let mut findings = Findings::new(End::Paused);
            examine(authority.as_bytes(), 0, &weak, &mut findings);
            assert_eq!(findings.held_from, expected);
        }
    }
}
