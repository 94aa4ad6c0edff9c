//! Finds a weak value in the two places where a password follows a colon and has no name:
//!
//! ```text
//! host:5432:database:user:PASSWORD    a line of .pgpass
//! user:PASSWORD@tcp(host)/database    Go's form of a MySQL address
//! ```

use super::WeakValues;
use crate::findings::{Findings, Hold, Rank};
use crate::runs;

/// The room for the fields before the password, in a line of `.pgpass`.
const LONGEST_FIELDS: usize = 400;

/// The longest value that can be weak.
const LONGEST_VALUE: usize = 64;

const TCP_SOCKET: &[u8] = b"@tcp(";
const UNIX_SOCKET: &[u8] = b"@unix(";

/// Masks a weak value after the `colon`, if it is a password there.
pub fn examine<'w>(text: &[u8], colon: usize, weak: &'w WeakValues, findings: &mut Findings<'w>) {
    let start = colon + 1;
    let rest = &text[start..];
    let (value, after) = rest.split_at(runs::leading(rest, LONGEST_VALUE, is_in_password));
    if value.is_empty() {
        return;
    }

    let may_be_cut_short = after.len() < UNIX_SOCKET.len();
    if may_be_cut_short
        && weak
            .all
            .iter()
            .any(|weak| weak.value.expose().starts_with(value))
    {
        findings.hold(start, Hold::UntilPause);
    }

    let has_socket = after.starts_with(TCP_SOCKET) || after.starts_with(UNIX_SOCKET);
    let ends_line = after.first().is_none_or(u8::is_ascii_whitespace);
    let is_password = has_socket || (ends_line && ends_in_pgpass_fields(&text[..colon]));
    if is_password && let Some(label) = weak.label_of(value) {
        findings.add(start..start + value.len(), label, Rank::Weak);
    }
}

fn is_in_password(byte: u8) -> bool {
    !byte.is_ascii_whitespace() && !b"@:\"".contains(&byte)
}

/// Returns whether `text` ends in `host:port:database:user`.
fn ends_in_pgpass_fields(text: &[u8]) -> bool {
    let near = &text[text.len().saturating_sub(LONGEST_FIELDS)..];
    let last_word = near
        .rsplit(u8::is_ascii_whitespace)
        .next()
        .unwrap_or_default();

    // From the end, the user and the database come first.
    let mut fields = last_word.rsplit(|&byte| byte == b':').skip(2);
    let has_port = fields.next().is_some_and(is_port);
    has_port && fields.next().is_some()
}

/// Returns whether `field` is the wildcard, or a number of two digits or more.
fn is_port(field: &[u8]) -> bool {
    field == b"*" || (field.len() >= 2 && field.iter().all(u8::is_ascii_digit))
}

#[cfg(test)]
mod tests {
    use super::super::tests::assert_masks;

    #[test]
    fn a_line_of_pgpass_needs_a_host_a_port_and_the_value_last() {
        assert_masks(
            "DB",
            "shop",
            "h:54:d:u:<>\n54:d:u:shop\nh:5:d:u:shop\nh:54:d:u:shop:x\nh:54:d:u:shops",
        );
    }

    #[test]
    fn an_address_of_mysql_needs_a_socket() {
        assert_masks("DB", "shop", "u:<>@unix(/run/db) u:shop@host");
    }
}
