//! Finds the *operator* of an assignment: whatever ties a value to the name before it.
//!
//! | Kind | Examples |
//! |---|---|
//! | A sign | `key = V`, `key: V`, `key := V`, `key => V`, `key <- V`, `<key>V` |
//! | A sign after a type | `key: &str = V`, `key string = V` |
//! | A default | `env("KEY") ?? "V"`, `key or "V"`, `${KEY:-V}` |
//! | An argument | `setKey("V")`, `define("KEY", V)`, `"--key", "V"` |
//! | Only spaces | `--key V`, `ENV KEY V`, `PASSWORD 'V'` |
//! | The next field | `name: KEY`, and then `value: V` |

use std::ops::Range;

use hushgate_core::text;

use super::{skip, skip_spaces};

/// What comes before a name that has only spaces between it and its value.
#[rustfmt::skip]
const SETTERS: [&str; 9] = [
    "--", "ENV ", "#define ", " set ", "set -x ", "set -gx ", "set -Ux ", "setx ", "setenv ",
];

/// How a function's name starts if its argument is the credential, and not a way to look it up.
#[rustfmt::skip]
const TAKERS: [&str; 11] = [
    "set", "with", "api", "access", "auth", "bearer", "client", "password", "private", "secret",
    "token",
];

/// What comes before a name that is itself the value of a field, as in Kubernetes's `name: KEY`.
#[rustfmt::skip]
const NAME_FIELDS: [&str; 12] = [
    "name: ", "name=", "name\": ", "name\":", "Name\": ", "Name\":",
    "key=", "key: ", "Key=", "Key\": ", "key\": ", "key\":",
];

/// The fields that hold the value of such a name.
const VALUE_FIELDS: [&str; 3] = ["value", "Value", "ParameterValue"];

/// What closes a name, before any operator.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Closing {
    Nothing,
    /// A quote, as in `"key"`.
    Quote,
    /// A square bracket, as in `env["key"]` or `key[]`.
    Bracket,
    /// The end of a call, as in `env("key")`.
    Call,
}

impl Closing {
    /// Returns the closing that `after_name` starts with.
    fn of(after_name: &[u8]) -> Self {
        match after_name {
            [b'"' | b'\'', b')', ..] => Self::Call,
            [b'"' | b'\'' | b'[', b']', ..] => Self::Bracket,
            [b'"' | b'\'', ..] => Self::Quote,
            _ => Self::Nothing,
        }
    }

    fn len(self) -> usize {
        match self {
            Self::Nothing => 0,
            Self::Quote => 1,
            Self::Bracket | Self::Call => 2,
        }
    }
}

/// A name, and what stands around it.
struct NameInText<'t> {
    name: &'t [u8],
    /// All of the text before the name.
    before: &'t [u8],
    closing: Closing,
    /// Whether spaces follow the name, with no closing between.
    is_spaced: bool,
}

/// Returns where the operator after the name at `range` ends, if there is one.
pub fn end(text: &[u8], range: Range<usize>) -> Option<usize> {
    let closing = Closing::of(&text[range.end..]);
    let at = skip_spaces(text, range.end + closing.len());
    let name = NameInText {
        before: &text[..range.start],
        closing,
        is_spaced: closing == Closing::Nothing && at > range.end,
        name: &text[range],
    };

    if matches!(
        text[at..],
        [b'|', b'|', ..] | [b'?', b'?' | b':', ..] | [b'o', b'r', b' ', ..]
    ) {
        return if_quoted(text, at + 2);
    }
    // Only a default can follow a call. Anything else is about its result.
    if closing == Closing::Call {
        return None;
    }

    match text[at..] {
        // A comparison, a path in code, or a URL.
        [b'=', b'=', ..] | [b':', b':' | b'/', ..] => None,
        [b':', b'=', ..] | [b'=', b'>', ..] | [b'<', b'-', b' ', ..] => Some(at + 2),
        [b':', b'-', ..] if name.follows(&["${"]) => Some(at + 2),
        [b':', b' ', ..] => Some(after_type(text, at + 2).unwrap_or(at + 1)),
        [b'=' | b':', ..] => Some(at + 1),
        [b'>', ..] if name.before.ends_with(b"<") => Some(at + 1),
        [b's', b't', b'r', b'i', b'n', b'g', b' ', b'=', ..] => Some(at + "string =".len()),
        [b'(', ..] => after_call_bracket(text, at, &name),
        [b',', ..] if name.is_constant_being_defined() => Some(at + 1),
        [b',', ..] if name.is_listed_flag_or_header() => if_quoted(text, at + 1),
        _ => end_without_sign(text, at, &name),
    }
}

/// Returns the end of the bracket at `at`, if it opens a call that is given a quoted credential.
fn after_call_bracket(text: &[u8], at: usize, name: &NameInText) -> Option<usize> {
    let end = if_quoted(text, at + 1)?;
    if name.is_function_taking_credential() {
        Some(end)
    } else {
        None
    }
}

/// Returns where the operator ends if no sign ties a value to `name`, after which `at` is.
fn end_without_sign(text: &[u8], at: usize, name: &NameInText) -> Option<usize> {
    // npm's settings have `_authToken`.
    if name.is_spaced
        && (name.is_long_flag() || name.name == b"_authToken" || name.follows(&SETTERS))
    {
        return Some(at);
    }
    if name.follows(&NAME_FIELDS) {
        return after_value_field(text, at);
    }
    // SQL and Gradle write `password 'V'`.
    if name.is_spaced && name.name.eq_ignore_ascii_case(b"password") {
        return if_quoted(text, at);
    }
    None
}

impl NameInText<'_> {
    /// Returns whether one of `leads` comes before the name and whatever opens it.
    #[inline]
    fn follows(&self, leads: &[&str]) -> bool {
        // What opens the name is taken to be as long as what closes it.
        let before = &self.before[..self.before.len().saturating_sub(self.closing.len())];
        leads.iter().any(|lead| before.ends_with(lead.as_bytes()))
    }

    fn is_long_flag(&self) -> bool {
        self.name.starts_with(b"--")
    }

    /// Returns whether a bracket after the name makes a call such as `setKey(`.
    fn is_function_taking_credential(&self) -> bool {
        if self.closing != Closing::Nothing || self.is_spaced {
            return false;
        }
        let Some(first_word) = text::words(self.name).next() else {
            return false;
        };
        let first_word = &self.name[first_word];
        TAKERS
            .iter()
            .any(|taker| first_word.eq_ignore_ascii_case(taker.as_bytes()))
    }

    /// Returns whether it is a first argument in capitals, as in `define('NAME', 'value')`.
    fn is_constant_being_defined(&self) -> bool {
        self.closing == Closing::Quote
            && self.follows(&["("])
            && !self.name.iter().any(u8::is_ascii_lowercase)
    }

    /// Returns whether it is a flag in a list of arguments, or a header that is being set, as in
    /// `set("x-api-key", "value")`.
    fn is_listed_flag_or_header(&self) -> bool {
        if self.closing != Closing::Quote {
            return false;
        }
        self.is_long_flag()
            || (self.follows(&["("]) && self.name.iter().any(|byte| b"-_".contains(byte)))
    }
}

/// Returns `at`, if a quoted word starts there or after some spaces.
///
/// A quote before a sign more likely closes a string that the name is in.
fn if_quoted(text: &[u8], at: usize) -> Option<usize> {
    match text[skip_spaces(text, at)..] {
        [b'"' | b'\'', first, ..] if first.is_ascii_alphanumeric() => Some(at),
        _ => None,
    }
}

/// Returns the end of the `=` in `name: type = value`, if a type starts at `at`.
fn after_type(text: &[u8], at: usize) -> Option<usize> {
    let equals = skip(text, at, |byte| {
        byte.is_ascii_alphabetic() || b"&'[]| ".contains(&byte)
    });
    if text[equals - 1..].starts_with(b" = ") {
        Some(equals + 1)
    } else {
        None
    }
}

/// Returns the end of `value:` or `value=`, if that is the next field from `at` on.
fn after_value_field(text: &[u8], at: usize) -> Option<usize> {
    let field = skip(text, at, |byte| {
        byte.is_ascii_whitespace() || b",\"".contains(&byte)
    });
    let name = VALUE_FIELDS
        .iter()
        .find(|name| text[field..].starts_with(name.as_bytes()))?;
    let sign = skip(text, field + name.len(), |byte| b"\" ".contains(&byte));
    match text.get(sign) {
        Some(b':' | b'=') => Some(sign + 1),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns what follows the operator, in a text that has `«` and `»` around the name.
    fn after_operator(marked: &str) -> Option<String> {
        let (before, rest) = marked.split_once('«').unwrap();
        let (name, after) = rest.split_once('»').unwrap();
        let text = [before, name, after].concat();
        let end = end(text.as_bytes(), before.len()..before.len() + name.len())?;
        Some(text[end..].trim_start_matches([' ', '"', '\'']).to_owned())
    }

    #[test]
    fn each_kind_of_operator_leads_to_the_value() {
        #[rustfmt::skip]
        let texts = [
            "«key»=V", "\"«key»\": V", "«key» := V", "«key» => V", "«key» <- V", "<«key»>V",
            "env['«key»'] = V", "«key»[] = V", "«key»: &'static str = V", "«key» string = V",
            "env('«KEY»') ?? 'V", "«key» || 'V", "«key» or 'V", "${«KEY»:-V", "«setKey»('V",
            "define('«KEY»', V", "'«--key»', 'V", "set('«x-key»', 'V", "«--key» V", "ENV «KEY» V",
            "«_authToken» V", "«PASSWORD» 'V", "name: «KEY»\n  value: V",
            "\"Name\": \"«KEY»\", \"Value\": \"V",
        ];
        for text in texts {
            assert_eq!(after_operator(text).as_deref(), Some("V"), "{text}");
        }
    }

    #[test]
    fn comparisons_lookups_and_prose_assign_nothing() {
        #[rustfmt::skip]
        let texts = [
            "«key» == V", "«key»::V", "«key»://V", "«key»>V", "«key» || V", "env('«KEY»') = V",
            "«getKey»('V", "«setKey» ('V", "«setKey»(V", "f('«key»', 'V", "the «key» V",
            "«password» V", "«password» ' + V", "name: «KEY»\n  valueFrom: V", "«key»",
        ];
        for text in texts {
            assert_eq!(after_operator(text), None, "{text}");
        }
    }
}
