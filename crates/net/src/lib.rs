//! HTTP calls that carry secrets, and the broker.
//!
//! Security property: a connection is made only to an address that was checked, and a secret travels only to its own
//! hosts, over verified TLS or loopback.

mod address;
pub mod broker;
mod call;
mod connector;
mod credentials;
mod decode;
mod destination;
mod exchange;

pub use call::{Basic, Request, Response, call};
pub use exchange::{Post, exchange};

/// The text after each prefix is what programs written for secure-api-mcp expect.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is wrong in itself.
    #[error("Error: {0}")]
    Invalid(String),
    #[error("Request blocked: {0}")]
    Blocked(String),
    #[error("Fetch failed: {0}")]
    Failed(String),
}

impl Error {
    fn failed(error: impl std::error::Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
            (*error).source()
        });
        Self::Failed(
            causes
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(": "),
        )
    }
}
