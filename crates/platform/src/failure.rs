//! Failing closed: every error and panic becomes a reason to withhold output.

use std::fmt::{self, Display};
use std::panic::{self, AssertUnwindSafe};

/// Why output could not be checked. It never quotes the output.
#[derive(Clone, Debug)]
pub struct Failure(String);

impl Failure {
    pub fn new(reason: impl Display) -> Self {
        Self(reason.to_string())
    }

    /// The text that stands in for the output.
    pub fn notice(&self) -> String {
        format!(
            "[hushgate withheld this, because it could not be checked for secrets: {self}. The user can fix that, \
             or let unchecked text through with on_error = \"pass\" in ~/.config/hushgate/config.toml.]"
        )
    }

    /// The reason in a text that has a notice.
    pub fn in_notice(text: &str) -> Option<&str> {
        Some(
            text.split_once("for secrets: ")?
                .1
                .split_once(". The user")?
                .0,
        )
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
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Failure::new(
            "an internal error; please report it as a bug in hushgate",
        ))
    })
}

/// A panic's message can quote the text being worked on, so only its place is printed.
pub fn silence_panic_messages() {
    panic::set_hook(Box::new(|panic| {
        let place = panic
            .location()
            .map(ToString::to_string)
            .unwrap_or_default();
        let _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("hushgate: internal error at {place}\n").as_bytes(),
        );
    }));
}

#[test]
fn a_panic_becomes_a_failure_that_quotes_nothing() {
    let notice = attempt::<()>(|| panic!("fakeZq81")).unwrap_err().notice();
    assert!(notice.contains("internal error") && !notice.contains("Zq81"));
}
