//! The error of every request and connection.

/// The reason why a request was not sent, or failed.
///
/// Programs that were written for secure-api-mcp expect the prefixes of these messages.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is wrong in itself.
    #[error("Error: {0}")]
    Invalid(String),
    /// A rule forbids the request.
    #[error("Request blocked: {0}")]
    Blocked(String),
    /// The request was allowed, and did not succeed.
    #[error("Fetch failed: {0}")]
    Failed(String),
}

impl Error {
    /// Makes a failure whose message tells of `error` and of all its causes.
    #[doc(hidden)]
    pub fn failed(error: impl std::error::Error) -> Self {
        let mut message = error.to_string();
        let mut next = error.source();
        while let Some(cause) = next {
            message.push_str(": ");
            message.push_str(&cause.to_string());
            next = cause.source();
        }
        Self::Failed(message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, thiserror::Error)]
    #[error("cannot connect")]
    struct Outer(#[source] std::io::Error);

    #[test]
    fn a_failure_tells_every_cause() {
        let error = Error::failed(Outer(std::io::Error::other("no route")));

        assert_eq!(error.to_string(), "Fetch failed: cannot connect: no route");
    }
}
