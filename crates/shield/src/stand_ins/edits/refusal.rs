//! Says why an agent's text of a source is not saved.

use hushgate_inventory::Error;

/// Why an agent's text of a source is not saved. It names keys, and never a value.
#[derive(Debug, thiserror::Error)]
pub(in crate::stand_ins) enum Refusal {
    /// A credential file such as `.npmrc` was changed in a line that may redirect a value.
    #[error("it holds credentials, so only a person can change its logins and where they go")]
    OnlyForPeople,
    /// Values cannot be put into the text without changing other bytes.
    #[error("it holds values, so it must stay a text file")]
    NotText,
    /// A value's only stand-in is somewhere other than the value was.
    #[error("the stand-in of {key} was moved, or the text or the host beside it changed")]
    Moved { key: String },
    /// A value's only stand-in is in another field of a file of settings.
    #[error("the stand-in of {key} was moved to another field, or its field was renamed")]
    OtherField { key: String },
    /// It is in its field, which now has another server.
    #[error("the host beside the stand-in of {key} changed; a person can change that")]
    OtherHost { key: String },
    /// It is in its field, with other text around it.
    #[error("the text around the stand-in of {key} changed")]
    OtherText { key: String },
    /// Only a part of it is left, which would be saved in its value's place.
    #[error("that would cut through the stand-in of {key}")]
    Cut { key: String },
    /// It is a private key, and is no longer written as its value was.
    #[error(
        "the stand-in of {key} is a private key, whose lines and line breaks must stay as they are"
    )]
    KeyRewritten { key: String },
    /// It stands for several lines, which would not fit where it is now.
    #[error("the value of {key} has several lines, so its quotes and indentation must stay")]
    OtherIndentation { key: String },
    /// The place of a stand-in cannot be told, because the text is not in its syntax.
    #[error("it would not parse at line {line}, so the place of {key} cannot be told")]
    Broken { key: String, line: usize },
    /// The text parses with its stand-ins, and would not with their values.
    #[error("with its values, it would not parse at line {line}")]
    ValuesBreakIt { line: usize },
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
