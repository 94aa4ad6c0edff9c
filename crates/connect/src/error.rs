//! Why a request was not sent, or failed.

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
    #[doc(hidden)]
    pub fn failed(error: impl std::error::Error) -> Self {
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
