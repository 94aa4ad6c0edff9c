//! What a client tells a hook, in terms that every client shares.
//!
//! Security property: an event that lacks a field which it needs, or has it with another type, is a [`Failure`]. It never
//! becomes an empty text, which would pass. Fields that are not needed are not looked at.

use std::borrow::Cow;

use hushgate_platform::failure::Failure;
use serde_json::Value;

use crate::hook::payload::{Document, Json, Type};
use crate::tool::{Call, Kind};

pub enum Event<'p> {
    /// A session or a subagent begins, or moves to another folder.
    Start,
    Prompt(Cow<'p, str>),
    /// A tool is about to run.
    Before(Call),
    /// A tool has run.
    After(Output<'p>),
    /// A file is about to be shown. A hook can stop that, and cannot change it.
    Reading {
        path: Cow<'p, str>,
        content: Cow<'p, str>,
    },
    /// An event that hushgate has no part in.
    Ignored,
}

/// What a tool has returned.
pub struct Output<'p> {
    pub tool: String,
    pub kind: Kind,
    /// Only a hint at the files that the result may show.
    pub input: Value,
    pub result: Document<'p>,
}

impl<'p> Output<'p> {
    pub fn new(tool: &str, kind: Kind, input: Json, result: impl Into<Document<'p>>) -> Self {
        let input = input.to_value().unwrap_or_else(|_| input.outline());
        Self {
            tool: tool.to_owned(),
            kind,
            input,
            result: result.into(),
        }
    }
}

/// Says that the client did not send `field` as `wanted`.
pub fn misshapen(field: &str, wanted: &str) -> Failure {
    Failure::new(format_args!(
        "the client's payload has no `{field}` that is {wanted}; check the call, or upgrade the client and hushgate"
    ))
}

/// Returns the string in the field `key`.
pub fn string<'p>(holder: Json<'p>, key: &str) -> Result<Cow<'p, str>, Failure> {
    holder
        .get(key)
        .as_str()
        .ok_or_else(|| misshapen(key, "a string"))
}

/// Returns the string in the field `key`, or an empty one if the field is absent or null.
pub fn optional_string<'p>(holder: Json<'p>, key: &str) -> Result<Cow<'p, str>, Failure> {
    let value = holder.get(key);
    match value.kind() {
        Type::Null => Ok(Cow::Borrowed("")),
        _ => value.as_str().ok_or_else(|| misshapen(key, "a string")),
    }
}

/// Returns the object in the field `key`.
pub fn object<'p>(holder: Json<'p>, key: &str) -> Result<Json<'p>, Failure> {
    Some(holder.get(key))
        .filter(|value| value.kind() == Type::Object)
        .ok_or_else(|| misshapen(key, "an object"))
}

/// Returns the result in the field `key`, which may have any shape that can hold text.
pub fn result<'p>(holder: Json<'p>, key: &str) -> Result<Json<'p>, Failure> {
    let holds_text =
        |value: &Json| matches!(value.kind(), Type::String | Type::Array | Type::Object);
    Some(holder.get(key))
        .filter(holds_text)
        .ok_or_else(|| misshapen(key, "a string, an array or an object"))
}

/// Returns the array of strings in the field `key`.
pub fn strings<'p>(holder: Json<'p>, key: &str) -> Result<Json<'p>, Failure> {
    let are_strings = |list: &Json| {
        list.kind() == Type::Array && list.elements().all(|it| it.kind() == Type::String)
    };
    Some(holder.get(key))
        .filter(are_strings)
        .ok_or_else(|| misshapen(key, "an array of strings"))
}
