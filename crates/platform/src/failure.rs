//! Turns every error and panic into a reason to withhold output, so that hushgate fails closed.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};

/// Why output could not be checked. It never quotes the output.
#[derive(Clone, Debug)]
pub struct Failure(String);

impl Failure {
    /// Makes a failure with the text of `reason`.
    pub fn new(reason: impl Display) -> Self {
        Self(reason.to_string())
    }

    /// Returns the text that is shown in place of the output.
    pub fn notice(&self) -> String {
        format!(
            "[hushgate withheld this, because it could not be checked for secrets: {self}. The \
             user can fix that, or let unchecked text through with on_error = \"pass\" in \
             ~/.config/hushgate/config.toml.]"
        )
    }

    /// Returns the reason in `text`, if that has a notice in it.
    pub fn in_notice(text: &str) -> Option<&str> {
        let (_, rest) = text.split_once("for secrets: ")?;
        let (reason, _) = rest.split_once(". The user")?;
        Some(reason)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

/// Runs `work`, and turns a panic into a failure.
pub fn attempt<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result,
        Err(_) => Err(Failure::new(
            "an internal error; please report it as a bug in hushgate",
        )),
    }
}

/// Makes a panic print only its place in the code. Its message could quote a secret.
pub fn silence_panic_messages() {
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string);
        let line = format!(
            "hushgate: internal error at {}\n",
            place.unwrap_or_default()
        );
        let _ = io::stderr().write_all(line.as_bytes());
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_failure_that_quotes_nothing() {
        let notice = attempt::<()>(|| panic!("fakeZq81")).unwrap_err().notice();
        assert!(notice.contains("internal error") && !notice.contains("Zq81"));
    }

    #[test]
    fn the_reason_is_found_again_in_a_notice() {
        let notice = Failure::new("a.env is too large").notice();
        assert_eq!(Failure::in_notice(&notice), Some("a.env is too large"));
        assert_eq!(Failure::in_notice("other text"), None);
    }
}
