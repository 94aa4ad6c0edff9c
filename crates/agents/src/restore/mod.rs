//! Keeps an agent from saving markers over the values that they stand for.
//!
//! An agent sees `KEY=[REDACTED:KEY]` where a file has a value, and writes that back. [`call`]
//! looks at each tool call that writes. For an edit, a whole file or a patch, a
//! [`MaskedDocument`] puts the values back in place of the markers. A shell command that would lose
//! a value is refused.
//!
//! Security property: a value is put back only into the file that holds it, under the same key,
//! next to the same hosts, and no more often than it was there. Nothing is ever put into a command.

pub(crate) mod call;
mod document;
mod edit;
mod hunks;
mod overwrite;
pub(crate) mod patch;
mod refusal;
mod shell;
mod site;
#[cfg(test)]
mod testing;

use hushgate_redact::marker;

use self::document::MaskedDocument;
use self::refusal::Refusal;

/// Tells whether `text` has a marker in it, for any key.
fn has_marker(text: &str) -> bool {
    first_label(text).is_some()
}

/// Returns the label of the first marker in `text`.
fn first_label(text: &str) -> Option<&str> {
    marker::find(text.as_bytes()).next().map(|(_, label)| label)
}
