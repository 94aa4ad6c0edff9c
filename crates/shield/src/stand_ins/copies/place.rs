//! Names the place of a cover, which is the only one where it becomes its value again.

use std::ops::Range;

use hushgate_core::url::without_port;
use hushgate_inventory::files;
use memchr::memmem;

/// How much text on each side of a cover tells its place.
pub(super) const AROUND: usize = 120;
/// How many digits of its digest name a place.
const NAME_LENGTH: usize = 24;
const AFTER_SCHEME: &[u8] = b"://";

/// Returns a digest of the cover at `range` of `text`, the name before it, and its URL's host.
pub(super) fn place_of(text: &[u8], range: &Range<usize>) -> String {
    let before = &text[range.start.saturating_sub(AROUND)..range.start];
    let mut lead = before
        .rsplit(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();
    let word = lead.rsplit(ends_word).next().unwrap_or_default();

    let mut host: &[u8] = b"";
    if let Some(scheme_end) = memmem::find(word, AFTER_SCHEME) {
        // The host follows a password, and precedes a path or a query.
        let after = &text[range.end..text.len().min(range.end + AROUND)];
        let from_host = after
            .strip_prefix(b"@")
            .unwrap_or(&word[scheme_end + AFTER_SCHEME.len()..]);
        host = from_host.split(ends_host).next().unwrap_or_default();

        // The name is the one before the URL.
        let backwards = word[..scheme_end].iter().rev();
        let scheme_length = backwards
            .take_while(|byte| byte.is_ascii_alphanumeric())
            .count();
        lead = &lead[..lead.len() - word.len() + scheme_end - scheme_length];
    }

    let parts = [&text[range.clone()], last_name(lead), without_port(host)];
    files::digest(&parts.join(&0))[..NAME_LENGTH].to_owned()
}

fn ends_word(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || b"\"'`".contains(byte)
}

fn ends_host(byte: &u8) -> bool {
    ends_word(byte) || b"/?#".contains(byte)
}

fn last_name(text: &[u8]) -> &[u8] {
    let mut names = text.rsplit(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    names.find(|name| !name.is_empty()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(text: &str) -> String {
        let start = text.find("COVER").unwrap();
        place_of(text.as_bytes(), &(start..start + "COVER".len()))
    }

    #[test]
    fn a_place_is_its_name_and_its_host() {
        assert_eq!(
            place("a: 1\ntoken: COVER"),
            place("  token = \"COVER\" # note")
        );
        assert_ne!(place("token: COVER"), place("public: COVER"));
        assert_eq!(
            place("url=mysql://a:COVER@db.test/one"),
            place("url: 'mysql://a:COVER@db.test:1/two'")
        );
        assert_ne!(
            place("url=mysql://a:COVER@db.test/one"),
            place("url=mysql://a:COVER@other.test/one")
        );
        assert_ne!(
            place("url=https://a.test/?k=COVER"),
            place("url=https://b.test/?k=COVER")
        );
    }
}
