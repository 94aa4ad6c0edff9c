//! What a hook answers.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::hook::payload::MaskedJson;

/// A JSON object, perhaps with a masked result in it. That stays text, because it may be large.
pub struct Reply {
    fields: Value,
    /// With the keys that lead to it.
    result: Option<(&'static [&'static str], MaskedJson)>,
}

impl From<Value> for Reply {
    fn from(fields: Value) -> Self {
        Self {
            fields,
            result: None,
        }
    }
}

impl Reply {
    /// Makes a reply of `fields`, with `result` added under the keys of `path`.
    pub fn with_result(fields: Value, path: &'static [&'static str], result: MaskedJson) -> Self {
        Self {
            fields,
            result: Some((path, result)),
        }
    }

    /// Adds `text`, if there is any, to `reply` as the field `key`.
    pub fn with_text(mut reply: Option<Self>, key: &str, text: Option<String>) -> Option<Self> {
        if let Some(text) = text {
            reply.get_or_insert_with(|| json!({}).into()).fields[key] = text.into();
        }
        reply
    }

    /// Writes it as JSON.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        match &self.result {
            Some((path, result)) => write_around(out, &self.fields, path, result.root().text()),
            None => Ok(serde_json::to_writer(out, &self.fields)?),
        }
    }

    /// Makes a tree of it.
    pub fn into_value(self) -> Value {
        let mut text = Vec::new();
        let _ = self.write(&mut text);
        let mut parser = serde_json::Deserializer::from_slice(&text);
        parser.disable_recursion_limit();
        serde::Deserialize::deserialize(&mut parser).unwrap_or(self.fields)
    }
}

fn write_around(
    out: &mut impl Write,
    fields: &Value,
    path: &[&str],
    result: &str,
) -> io::Result<()> {
    let [next, deeper @ ..] = path else {
        return out.write_all(result.as_bytes());
    };
    out.write_all(b"{")?;
    for (key, value) in fields
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| key != next)
    {
        write!(out, "\"{key}\":{value},")?;
    }
    write!(out, "\"{next}\":")?;
    write_around(out, &fields[next], deeper, result)?;
    out.write_all(b"}")
}
