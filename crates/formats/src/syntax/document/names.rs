//! Makes the names of fields, which markers, `keys` and the config use.
//!
//! Security property: a name is shown to agents, so it never has a part that may be a secret.

use std::collections::HashMap;

use hushgate_core::url::Address;
use hushgate_redact::token_label;

use super::keys::is_generated;
use crate::Field;

/// A longer name loses its start, so that it fits a marker.
const LONGEST_NAME: usize = 120;

/// Returns `above` with `part`, which is a name as a file has it, after a dot.
pub fn joined(above: &str, part: &str) -> String {
    let part = readable(part);
    if above.is_empty() || part.is_empty() {
        return format!("{above}{part}");
    }
    let name = format!("{above}.{part}");
    name[name.len().saturating_sub(LONGEST_NAME)..].to_owned()
}

/// Numbers each of the `fields` whose name an earlier one has: `db.password`, `db.2.password`.
///
/// The last part stays, since a weak value is masked after it.
pub fn make_distinct(fields: &mut [Field]) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for field in fields {
        let wanted = field.name.clone();
        while counts.contains_key(&field.name) {
            let count = counts.entry(wanted.clone()).or_default();
            *count += 1;
            field.name = match wanted.rsplit_once('.') {
                Some((above, own)) => format!("{above}.{count}.{own}"),
                None => format!("{count}.{wanted}"),
            };
        }
        counts.insert(field.name.clone(), 1);
    }
}

/// Returns `part` in the letters that a marker allows. Of a URL, only the host stays.
fn readable(part: &str) -> String {
    let part = if part.contains("://") {
        Address::parse(part).host
    } else {
        part
    };

    let mut pieces = Vec::new();
    for piece in part
        .split(['.', ':', '/'])
        .filter(|piece| !piece.is_empty())
    {
        let bytes = piece.as_bytes();
        let has_digit = bytes.iter().any(u8::is_ascii_digit);
        if has_digit && (is_generated(bytes) || token_label(bytes).is_some()) {
            pieces.push("_".to_owned());
        } else {
            pieces.push(piece.replace(is_forbidden, "_"));
        }
    }
    let mut readable = pieces.join(".");
    readable.truncate(LONGEST_NAME);
    readable
}

fn is_forbidden(letter: char) -> bool {
    !letter.is_ascii_alphanumeric() && letter != '_' && letter != '-'
}
