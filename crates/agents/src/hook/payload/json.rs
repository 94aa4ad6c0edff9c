//! JSON that stays text. A tree of values can take a hundred times the memory of its text, so a payload never becomes one.

use std::borrow::Cow;

use hushgate_platform::failure::Failure;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::Outline;

const DEEPEST: usize = 128;
/// The most keys and values that are made into a tree.
const MOST_IN_A_TREE: usize = 50_000;

/// Valid JSON, nested at most 128 deep.
pub struct Document<'t>(Cow<'t, str>);

/// One value in a [`Document`].
#[derive(Clone, Copy)]
pub struct Json<'t>(&'t str);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Object,
    Array,
    String,
    Number,
    Boolean,
    Null,
}

impl Document<'static> {
    /// Checks `bytes`, and mends what clients are known to get wrong. On failure, it gives them back.
    pub fn parse(bytes: Vec<u8>) -> Result<Self, (Failure, Vec<u8>)> {
        let mut text = match String::from_utf8(bytes) {
            Ok(text) if !text.starts_with('\u{feff}') => text,
            Ok(text) => hushgate_inventory::files::decode(text.as_bytes()).into_owned(),
            Err(error) => hushgate_inventory::files::decode(error.as_bytes()).into_owned(),
        };
        replace_lone_surrogates(&mut text);
        match check(&text) {
            Ok(()) => Ok(Self(Cow::Owned(text))),
            Err(failure) => Err((failure, text.into_bytes())),
        }
    }

    /// Makes an array of `elements`.
    pub fn array(elements: &[Json]) -> Self {
        let texts: Vec<&str> = elements.iter().map(|element| element.0).collect();
        Self(Cow::Owned(format!("[{}]", texts.join(","))))
    }

    /// Takes JSON that differs from a checked document only in its strings and numbers.
    pub(super) fn rewritten(text: String) -> Self {
        Self(Cow::Owned(text))
    }
}

impl Document<'_> {
    pub fn root(&self) -> Json<'_> {
        Json(self.0.trim_ascii())
    }
}

impl<'t> From<Json<'t>> for Document<'t> {
    fn from(json: Json<'t>) -> Self {
        Self(Cow::Borrowed(json.0))
    }
}

fn check(text: &str) -> Result<(), Failure> {
    if measure(text.trim_ascii_start()).depth > DEEPEST {
        return Err(Failure::new(
            "it is nested more than 128 deep, the limit for JSON; ask for a flatter result",
        ));
    }
    serde_json::from_str::<IgnoredAny>(text).map(drop).map_err(|error| {
        Failure::new(format_args!(
            "the client sent JSON that is broken at line {}, column {}; upgrade the client and hushgate",
            error.line(),
            error.column()
        ))
    })
}

/// JavaScript cuts long output in the middle of an emoji, and then escapes the half that is left.
fn replace_lone_surrogates(json: &mut String) {
    let unit = |json: &str, at: usize| {
        u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
    };
    let mut at = 0;
    while let Some(found) = json
        .as_bytes()
        .get(at..)
        .and_then(|rest| memchr::memchr(b'\\', rest))
    {
        at += found;
        match unit(json, at) {
            Some(0xd800..0xdc00) if matches!(unit(json, at + 6), Some(0xdc00..0xe000)) => at += 6,
            Some(0xd800..0xe000) => json.replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
        at += 2;
    }
}

impl<'t> Json<'t> {
    pub const NULL: Self = Self("null");

    /// Returns it as it was written.
    pub fn text(self) -> &'t str {
        self.0
    }

    pub fn kind(self) -> Type {
        match self.0.as_bytes().first() {
            Some(b'{') => Type::Object,
            Some(b'[') => Type::Array,
            Some(b'"') => Type::String,
            Some(b't' | b'f') => Type::Boolean,
            Some(b'n') | None => Type::Null,
            Some(_) => Type::Number,
        }
    }

    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    /// Returns its content, if it is a string.
    pub fn as_str(self) -> Option<Cow<'t, str>> {
        let inside = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if memchr::memchr(b'\\', inside.as_bytes()).is_none() {
            return Some(Cow::Borrowed(inside));
        }
        Some(serde_json::from_str(self.0).map_or(Cow::Borrowed(inside), Cow::Owned))
    }

    /// Returns the field called `key`, or null. Of several the last counts, as in JavaScript.
    pub fn get(self, key: &str) -> Self {
        let named = self
            .fields()
            .filter(|(name, _)| name.as_str().is_some_and(|name| name == key));
        named.last().map_or(Self::NULL, |(_, value)| value)
    }

    /// Iterates over the keys and values of an object.
    pub fn fields(self) -> impl Iterator<Item = (Self, Self)> {
        let mut items = Items(self.0.strip_prefix('{').unwrap_or_default());
        std::iter::from_fn(move || Some((items.next()?, items.next()?)))
    }

    /// Iterates over the elements of an array.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        Items(self.0.strip_prefix('[').unwrap_or_default())
    }

    /// Iterates over every string in it, keys too.
    pub fn strings(self) -> impl Iterator<Item = Cow<'t, str>> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            rest = &rest[memchr::memchr(b'"', rest.as_bytes())?..];
            let string;
            (string, rest) = rest.split_at(string_length(rest.as_bytes()));
            Self(string).as_str()
        })
    }

    /// Reads the JSON inside a string, as some clients pass it. Any other value stays as it is.
    pub fn unpacked(self) -> Result<Document<'t>, Failure> {
        let Some(inner) = self
            .as_str()
            .filter(|inner| inner.trim_ascii_start().starts_with(['{', '[']))
        else {
            return Ok(self.into());
        };
        match Document::parse(inner.into_owned().into_bytes()) {
            Ok(document) => Ok(document),
            Err((failure, bytes)) if serde_json::from_slice::<IgnoredAny>(&bytes).is_ok() => {
                Err(failure)
            }
            Err(_) => Ok(self.into()),
        }
    }

    /// Makes a tree of a tool's input, unless that would take too much memory.
    pub fn to_value(self) -> Result<Value, Failure> {
        if measure(self.0).separators >= MOST_IN_A_TREE {
            return Err(Failure::new(
                "the tool's input has more than 50,000 keys and values; send it in parts",
            ));
        }
        let mut parser = serde_json::Deserializer::from_str(self.0);
        // Its own limit is one level short of ours.
        parser.disable_recursion_limit();
        Value::deserialize(&mut parser).map_err(|_| {
            Failure::new("the tool's input is not plain JSON; upgrade the client and hushgate")
        })
    }

    /// Makes a tree of its shape and its first parts, in bounded memory.
    pub fn outline(self) -> Value {
        Outline::of(self.0.as_bytes()).finish()
    }
}

/// The values, and in an object also the keys, up to the bracket that closes them.
struct Items<'t>(&'t str);

impl<'t> Iterator for Items<'t> {
    type Item = Json<'t>;

    fn next(&mut self) -> Option<Json<'t>> {
        let start = self
            .0
            .bytes()
            .position(|byte| !matches!(byte, b',' | b':' | ..=b' '))?;
        let rest = &self.0[start..];
        let length = match rest.as_bytes()[0] {
            b'}' | b']' => return None,
            b'"' => string_length(rest.as_bytes()),
            b'{' | b'[' => measure(rest).length,
            _ => rest
                .bytes()
                .position(|byte| matches!(byte, b',' | b'}' | b']' | ..=b' '))
                .unwrap_or(rest.len()),
        };
        let (item, rest) = rest.split_at(length);
        self.0 = rest;
        Some(Json(item))
    }
}

/// The size of an array or an object.
struct Measure {
    length: usize,
    depth: usize,
    /// Commas, colons and opening brackets: at least one for each key and value inside.
    separators: usize,
}

/// Measures the array or object that `text` starts with, which may be broken.
fn measure(text: &str) -> Measure {
    let bytes = text.as_bytes();
    let mut found = Measure {
        length: 0,
        depth: 0,
        separators: 0,
    };
    let mut open = 0;
    while let Some(byte) = bytes.get(found.length) {
        match byte {
            b'"' => found.length += string_length(&bytes[found.length..]) - 1,
            b'{' | b'[' => {
                open += 1;
                found.depth = found.depth.max(open);
                found.separators += 1;
            }
            b'}' | b']' => open = open.saturating_sub(1),
            b',' | b':' => found.separators += 1,
            _ => {}
        }
        found.length += 1;
        if open == 0 {
            break;
        }
    }
    found
}

/// Returns the length, with both quotes, of the string that `bytes` starts with.
fn string_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr(b'"', rest)) {
        let backslashes = bytes[at..at + found]
            .iter()
            .rev()
            .take_while(|&&byte| byte == b'\\')
            .count();
        at += found + 1;
        if backslashes % 2 == 0 {
            return at;
        }
    }
    bytes.len()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parsed(text: &str) -> Document<'static> {
        Document::parse(text.into())
            .map_err(|(failure, _)| failure)
            .unwrap()
    }

    #[test]
    fn half_an_emoji_is_no_reason_to_withhold() {
        let document = parsed(r#"["\ud83d\ude00 \\ud83d \ud83d", "\ude00"]"#);
        assert_eq!(
            document.root().to_value().unwrap(),
            json!(["😀 \\ud83d \u{fffd}", "\u{fffd}"])
        );
    }

    #[test]
    fn fields_are_found_whatever_the_strings_before_them_hold() {
        let document = parsed(
            r#" { "a" : ["}", "\\", {"b": "\"]"}] , "b": 1, "\u0062" : [ -1.5e3,true , "é" ] } "#,
        );
        let elements: Vec<&str> = document
            .root()
            .get("b")
            .elements()
            .map(Json::text)
            .collect();
        assert_eq!(elements, ["-1.5e3", "true", "\"é\""]);
        assert_eq!(
            document.root().get("a").strings().collect::<Vec<_>>(),
            ["}", "\\", "b", "\"]"]
        );
        assert!(document.root().get("c").kind() == Type::Null);
    }
}
