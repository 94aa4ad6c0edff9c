//! Files with made-up values, for tests.
//!
//! In a template, `<A>`, `<B>` and `<ODD>` stand for a value or for its marker. `<A2>` is another
//! value of the key `A`. The value of `ODD` has characters that quotes make a difference to.

use hushgate_redact::{Builder, Role};

use super::MaskedDocument;
use crate::guard::testing::made_up;

/// Each name in a template, with its key.
const NAMES: [(&str, &str); 4] = [("<A>", "A"), ("<A2>", "A"), ("<B>", "B"), ("<ODD>", "ODD")];

/// Returns `template` with values, as it is on the disk.
pub(crate) fn real(template: &str) -> String {
    let mut text = template.replace("<ODD>", "<ODD>$#<ODD>");
    for (name, _) in NAMES {
        text = text.replace(name, &made_up(name));
    }
    text
}

/// Returns `template` with markers, as the agent sees and writes it.
pub(crate) fn masked(template: &str) -> String {
    let mut text = template.to_owned();
    for (name, key) in NAMES {
        text = text.replace(name, &format!("[REDACTED:{key}]"));
    }
    text
}

/// Returns the document of a file that holds `template` with its values.
pub(crate) fn document(template: &str) -> MaskedDocument {
    let mut builder = Builder::default();
    for (name, key) in NAMES {
        builder.secret(key, real(name).as_bytes(), Role::Value);
    }
    MaskedDocument::new(&builder.build(), real(template))
}
