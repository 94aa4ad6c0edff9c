//! All that a reply may hold.
//!
//! Security property: what goes to the model or to the client's screen is fixed text, masked text
//! or masked JSON. The fields of [`Text`] and [`Part`] are private to this file, so it has every
//! exception, each with its reason:
//!
//! | Constructor | What it lets through | Who gets it |
//! |---|---|---|
//! | [`Part::restored_input`] | **Real values** | The tool |
//! | [`Unchecked`] | **Anything**, under `on_error = "pass"` | The model |
//! | [`Part::wrapped_command`] | The model's own command | The tool |
//! | [`Text::failure`], [`Text::failure_notice`] | Why a check failed | Model and user |
//! | [`Part::withheld_like`] | The shape of a withheld result | The model |
//! | [`Text::path_asked_for`] | A path that the model wrote | The model |
//! | [`Part::request_id`] | The id of an MCP request | The client |
//! | [`Text::names`] | The names of secrets | Model and user |
//! | [`Text::own_program`] | The path of this program | The model |

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

use hushgate_core::OnError;
use hushgate_inventory::{Context, Inventory, Warning};
use hushgate_platform::failure::Failure;
use hushgate_redact::{Labels, Masked, Masker};
use serde_json::Value;

use super::{Reply, plain_text};
use crate::hook::payload::MaskedJson;
use crate::hook::{notice, wrapper};
use crate::json::{self, FieldName};

/// Text that the model and the user may see.
#[derive(Clone, Debug)]
pub struct Text(Cow<'static, str>);

/// The value of one field of a [`Reply`].
pub struct Part(Content);

enum Content {
    Text(Text),
    Flag(bool),
    Number(i32),
    Object(Reply),
    Objects(Vec<Reply>),
    /// A masked result. It stays text, because it may be large.
    Masked(MaskedJson),
    /// JSON from one of the exceptions.
    Exception(Value),
}

// The rule: fixed text, masked text and masked JSON.

impl From<&'static str> for Text {
    fn from(fixed: &'static str) -> Self {
        Self(Cow::Borrowed(fixed))
    }
}

impl From<Masked> for Text {
    fn from(masked: Masked) -> Self {
        Self(Cow::Owned(masked.into()))
    }
}

impl Text {
    /// Masks `text` as a string in JSON is masked. Returns `None` if it holds no secret.
    pub fn masked(masker: &Arc<Masker>, text: &str, labels: &mut Labels) -> Option<Self> {
        let masked = FieldName::none().mask_string(masker, text, labels)?;
        Some(Self(masked.into()))
    }

    /// Puts a masked result into words, for a client that takes only a reason in its place.
    pub fn of_result(masked: &MaskedJson) -> Self {
        Self(plain_text::as_reason(masked.root()).into())
    }

    /// Returns a line for each warning that `is_wanted`. The inventory masks them.
    pub fn warnings(inventory: &Inventory, is_wanted: impl FnMut(&Warning) -> bool) -> Vec<Self> {
        let lines = inventory.warning_lines(is_wanted);
        lines.into_iter().map(|line| Self(line.into())).collect()
    }

    /// Appends `more`.
    pub fn and(mut self, more: impl Into<Self>) -> Self {
        self.0.to_mut().push_str(more.into().as_str());
        self
    }

    /// Joins `lines` with line breaks. Returns `None` if there are none.
    pub fn of_lines(lines: Vec<Self>) -> Option<Self> {
        lines
            .into_iter()
            .reduce(|all, line| all.and("\n").and(line))
    }

    /// Returns its content.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<T: Into<Text>> From<T> for Part {
    fn from(text: T) -> Self {
        Self(Content::Text(text.into()))
    }
}

impl From<MaskedJson> for Part {
    fn from(masked: MaskedJson) -> Self {
        Self(Content::Masked(masked))
    }
}

impl From<bool> for Part {
    fn from(flag: bool) -> Self {
        Self(Content::Flag(flag))
    }
}

impl From<i32> for Part {
    fn from(number: i32) -> Self {
        Self(Content::Number(number))
    }
}

impl From<Reply> for Part {
    fn from(object: Reply) -> Self {
        Self(Content::Object(object))
    }
}

impl From<Vec<Reply>> for Part {
    fn from(objects: Vec<Reply>) -> Self {
        Self(Content::Objects(objects))
    }
}

// The exceptions.

impl Text {
    /// Returns the reason that a check failed.
    ///
    /// There may be no masker then, since loading the secrets can be what failed. A [`Failure`]
    /// never quotes what was being checked, though it may name a file.
    pub fn failure(failure: &Failure) -> Self {
        Self(failure.to_string().into())
    }

    /// Returns the notice that stands in for withheld text. It has [`Self::failure`] in it.
    pub fn failure_notice(failure: &Failure) -> Self {
        Self(failure.notice().into())
    }

    /// Returns the path in the `file_path` of a tool's input, for a result that is withheld.
    ///
    /// The client insists on it, and the model wrote it, so it learns nothing from it.
    pub fn path_asked_for(tool_input: &Value) -> Self {
        let path = tool_input["file_path"].as_str().unwrap_or_default();
        Self(path.to_owned().into())
    }

    /// Lists the names of the secrets that a masker has found.
    ///
    /// They are the labels of its markers, which any masked text shows too.
    pub fn names(labels: &Labels) -> Self {
        Self(notice::list(labels).into())
    }

    /// Returns what a shield has to tell the model.
    ///
    /// The shield has masked it outside the sandbox, where the values are known.
    pub fn from_the_shield(text: String) -> Self {
        Self(text.into())
    }

    /// Returns the word that starts hushgate in a shell.
    ///
    /// It is the path of this program, which the client's settings have too. Masking it would make
    /// the start of every session load the secrets.
    pub fn own_program(context: &Context) -> Self {
        Self(wrapper::own_command(context).into())
    }
}

impl Part {
    /// Takes a tool's input in which **real values** stand in place of markers.
    ///
    /// It is only for a field that the client hands to the tool and keeps from the model. A client
    /// that shows the model a rewritten call must use `before::check_as_written`, which never
    /// restores.
    pub fn restored_input(input: Value) -> Self {
        Self(Content::Exception(input))
    }

    /// Takes a shell tool's `input`, with the command in hushgate's wrapper as its `command`.
    ///
    /// It goes to the tool, and masking would change what runs. All of it but the wrapper is what
    /// the model wrote, and no value is ever restored into a command.
    pub fn wrapped_command(mut input: serde_json::Map<String, Value>, wrapped: String) -> Self {
        input.insert("command".to_owned(), wrapped.into());
        Self(Content::Exception(input.into()))
    }

    /// Makes a result in the shape of `original`, with the notice of `failure` as its only text.
    ///
    /// Numbers, flags, tags and the plain names of fields stay, and are not masked. Without them
    /// the client would drop the reply and send the whole original.
    pub fn withheld_like(original: &Value, failure: &Failure) -> Self {
        let withheld = json::withhold(original, &failure.notice());
        Self(Content::Exception(withheld))
    }

    /// Takes the id of an MCP request. The client chose it, and finds the reply by it.
    pub fn request_id(id: &Value) -> Self {
        Self(Content::Exception(id.clone()))
    }
}

/// Leave to send on what could not be checked, which only `on_error = "pass"` gives.
///
/// A hook lets the original through by not replacing it. The MCP filter has to copy it.
#[derive(Clone, Copy)]
pub struct Unchecked(());

impl Unchecked {
    /// Returns the leave, if the config gives it.
    pub fn allowed_by(on_error: OnError) -> Option<Self> {
        match on_error {
            OnError::Pass => Some(Self(())),
            OnError::Withhold => None,
        }
    }

    /// Returns the message that tells the user of it.
    pub fn notice(self, failure: &Failure) -> Text {
        Text::from("hushgate let this pass unchecked: ").and(Text::failure(failure))
    }

    /// Appends `bytes` to `out` **as they are**, without a copy where that is possible.
    pub fn pass(self, bytes: Cow<[u8]>, out: &mut Vec<u8>) {
        match bytes {
            Cow::Owned(bytes) if out.is_empty() => *out = bytes,
            bytes => out.extend_from_slice(&bytes),
        }
    }
}

// The way out.

impl Part {
    /// Writes it as JSON.
    pub(super) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        match &self.0 {
            Content::Text(text) => Ok(serde_json::to_writer(out, text.as_str())?),
            Content::Flag(flag) => write!(out, "{flag}"),
            Content::Number(number) => write!(out, "{number}"),
            Content::Object(object) => object.write(out),
            Content::Objects(objects) => {
                out.write_all(b"[")?;
                for (number, object) in objects.iter().enumerate() {
                    if number > 0 {
                        out.write_all(b",")?;
                    }
                    object.write(out)?;
                }
                out.write_all(b"]")
            }
            Content::Masked(masked) => out.write_all(masked.root().text().as_bytes()),
            Content::Exception(value) => Ok(serde_json::to_writer(out, value)?),
        }
    }

    /// Makes a tree of it, if the parser can.
    pub(super) fn into_value(self) -> Option<Value> {
        match self.0 {
            Content::Text(text) => Some(text.0.into()),
            Content::Flag(flag) => Some(flag.into()),
            Content::Number(number) => Some(number.into()),
            Content::Object(object) => Some(object.into_value()),
            Content::Objects(objects) => Some(objects.into_iter().map(Reply::into_value).collect()),
            Content::Masked(masked) => masked.root().to_value_of_any_size(),
            Content::Exception(value) => Some(value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compiles only if `$from` does not convert to `$to`, as the call is ambiguous otherwise.
    macro_rules! assert_no_conversion {
        ($from:ty => $to:ty) => {{
            trait Ambiguous<Which> {
                fn check() {}
            }
            impl<T> Ambiguous<()> for T {}
            impl<T: Into<$to>> Ambiguous<u8> for T {}
            <$from as Ambiguous<_>>::check();
        }};
    }

    #[test]
    fn what_has_not_been_masked_does_not_convert_to_a_part() {
        assert_no_conversion!(String => Part);
        assert_no_conversion!(&'static String => Part);
        assert_no_conversion!(Cow<'static, str> => Part);
        assert_no_conversion!(Value => Part);
        assert_no_conversion!(Value => Reply);
        assert_no_conversion!(crate::hook::payload::JsonDocument<'static> => Part);
    }

    #[test]
    fn lines_are_joined_without_a_last_break() {
        let joined = Text::of_lines(vec!["a".into(), Text::from("b").and("c")]);

        assert_eq!(joined.unwrap().as_str(), "a\nbc");
        assert!(Text::of_lines(Vec::new()).is_none());
    }

    #[test]
    fn only_the_config_gives_leave_to_pass_unchecked() {
        assert!(Unchecked::allowed_by(OnError::default()).is_none());
        assert!(Unchecked::allowed_by(OnError::Pass).is_some());
    }
}
