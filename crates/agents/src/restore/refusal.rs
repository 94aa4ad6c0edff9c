//! The reasons for which a write that holds markers does not go ahead.

/// Why a write must not go ahead, in words for the model.
///
/// A variant that holds one text holds the label of the marker that it is about.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error(
        "[REDACTED:{0}] is not under the key where this file has that value, or is there more \
         often. Keep each marker where it was. To rename a key, edit the name alone; to reuse a \
         value, refer to it by name"
    )]
    Moved(String),

    #[error(
        "[REDACTED:{0}] would be next to a different host, where its value must not go. Ask the \
         user to make this change"
    )]
    OtherHost(String),

    #[error(
        "[REDACTED:{0}] stands for several different values here, and it is unclear which is \
         meant. Change one line at a time, and include a neighbouring line to single it out"
    )]
    Ambiguous(String),

    #[error(
        "the quotes around [REDACTED:{0}] changed, which would change its value. Keep them as they \
         are"
    )]
    Requoted(String),

    #[error(
        "[REDACTED:{0}] stands for several lines, whose indentation cannot change. Keep its line \
         indented as it is"
    )]
    Reindented(String),

    #[error(
        "the value behind [REDACTED:{0}] is not UTF-8, and this tool would damage it. Change other \
         lines with a command such as sed"
    )]
    NotText(String),

    #[error(
        "the text to replace also occurs inside the value behind [REDACTED:{0}]. Include more of \
         the surrounding text"
    )]
    InsideValue(String),

    #[error(
        "this would write the text [REDACTED:{label}] over the real value in {file}. Change only \
         the other lines, or use the file-editing tool"
    )]
    Overwrite { label: String, file: String },

    #[error("the lines to change are not in the file, or not in that order. Read it again")]
    NoMatch,

    #[error(
        "a patch with markers may name a file only once, and not move it. Use one patch for each \
         step"
    )]
    NotAlone,

    #[error(
        "in this client a marker cannot be turned back into its value. Use an edit whose old and \
         new text hold no marker, such as a neighbouring line or the key's name alone, or add \
         lines with `>>`"
    )]
    NotRestorable,
}

impl Refusal {
    /// Returns the whole message for the model.
    pub fn message(&self) -> String {
        format!("hushgate refused this, so that no secret is lost: {self}.")
    }

    /// Returns the reason in a few fixed words, for the diagnostic log.
    pub fn summary(&self) -> &'static str {
        match self {
            Self::Moved(_) => "a marker is under another key, or there more often",
            Self::OtherHost(_) => "a marker is next to another host",
            Self::Ambiguous(_) => "a marker may mean several values",
            Self::Requoted(_) => "the quotes around a marker changed",
            Self::Reindented(_) => "a value of several lines is indented differently",
            Self::NotText(_) => "a value is not UTF-8",
            Self::InsideValue(_) => "the text to replace is inside a value",
            Self::Overwrite { .. } => "a marker would be saved over a value",
            Self::NoMatch => "the lines of a patch are not in the file",
            Self::NotAlone => "a patch names the file twice, or moves it",
            Self::NotRestorable => "the client would show the values to the model",
        }
    }
}
