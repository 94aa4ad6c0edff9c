//! Finds the passwords inside a setting that is no secret as a whole.

use hushgate_core::url::UrlParts;

use super::Reader;
use super::part::{Part, words};
use crate::fetched::looks;
use crate::marker;

impl Reader {
    /// Hides the password of a URL in `value`, and the word after an option such as `--password`.
    ///
    /// The option may be the value before, since a container's command is a list.
    pub(super) fn hide_logins(&mut self, value: Part) {
        for word in words(value).filter(|word| !word.text.is_empty()) {
            let is_argument = self.follows_secret_option && !b"-/$".contains(&word.text[0]);
            self.follows_secret_option = looks::is_secret_option(word.text);

            let secret = if is_argument {
                Some(word.unquoted())
            } else {
                password_in(word)
            };
            if let Some(secret) = secret
                && !looks::is_blank(secret.text)
                && marker::find(word.text).next().is_none()
            {
                self.hide(secret, false);
            }
        }
    }
}

/// Returns the password of the URL in `word`, which may follow a name and a `=`.
fn password_in(word: Part) -> Option<Part> {
    let colon = memchr::memmem::find(word.text, b"://")?;
    let before = word.text[..colon]
        .iter()
        .rposition(|byte| !byte.is_ascii_alphanumeric());
    let url = word.skip(before.map_or(0, |at| at + 1));
    Some(url.slice(UrlParts::parse(url.text)?.password?))
}
