//! Says why something could not be done with a guest.

/// The reason why an operation on a guest did not succeed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is wrong in itself.
    #[error("{0}")]
    Invalid(String),
    /// The request could not be carried out. The text may quote a guest, in printable form.
    #[error("{0}")]
    Failed(String),
    /// The store cannot be read or written.
    #[error(transparent)]
    Store(#[from] hushgate_store::Error),
    /// The system refused an operation on this machine.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// The outcome of an operation on a guest.
pub type Result<T> = std::result::Result<T, Error>;

/// Returns an [`Error::Invalid`] that gives `reason`.
pub(crate) fn invalid<T>(reason: impl ToString) -> Result<T> {
    Err(Error::Invalid(reason.to_string()))
}

/// Returns an [`Error::Failed`] that gives `reason`.
pub(crate) fn failed<T>(reason: impl ToString) -> Result<T> {
    Err(Error::Failed(reason.to_string()))
}
