//! Says why an agent's text of a source is not saved.

use hushgate_inventory::Error;

/// Why an agent's text of a source is not saved. It names keys, and never a value.
#[derive(Debug, thiserror::Error)]
pub(in crate::stand_ins) enum Refusal {
    /// A file that is no env file was changed. Any of its settings may redirect a value.
    #[error("it holds credentials, so only a person can change it")]
    OnlyForPeople,
    /// Values cannot be put into the text without changing other bytes.
    #[error("it holds values, so it must stay a text file")]
    NotText,
    /// A value's only stand-in is somewhere other than the value was.
    #[error("the stand-in of {key} was moved, or the text or the host beside it changed")]
    Moved { key: String },
    /// The stand-in of a sealed value would get that value in a changed place.
    #[error("the text or the host beside the stand-in of {key} changed")]
    SealedPlaceChanged { key: String },
    /// An entry uses a hidden value in a way that its file has not had.
    #[error("{key} would get the value of {referred}; a person can add that")]
    NewReference { key: String, referred: String },
    /// The next view would show a value that is hidden.
    #[error("a value would no longer be recognised as a secret there")]
    WouldBeShown,
    /// The text could not be checked.
    #[error(transparent)]
    Failed(#[from] Error),
}
