//! What a hook answers.
//!
//! Security property: a [`Reply`] cannot be made from a `String` or a JSON value. Its keys are
//! fixed, and each of its values is a [`Part`]. The file `content.rs` has every way to make one.

mod content;
mod plain_text;
pub mod shapes;

use std::io::{self, Write};

use serde_json::{Map, Value};

pub use self::content::{Part, Text, Unchecked};

/// A JSON object for a client. Its fields are written in the order in which they were added.
#[derive(Default)]
pub struct Reply {
    fields: Vec<(&'static str, Part)>,
}

impl Reply {
    /// Makes an object without fields.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the field `name`, which it must not have yet.
    pub fn with(mut self, name: &'static str, value: impl Into<Part>) -> Self {
        self.fields.push((name, value.into()));
        self
    }

    /// Adds the field `name`, if there is a value for it.
    pub fn with_some(self, name: &'static str, value: Option<impl Into<Part>>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    /// Returns it, unless it has no fields and so nothing to say.
    pub fn unless_empty(self) -> Option<Self> {
        if self.fields.is_empty() {
            return None;
        }
        Some(self)
    }

    /// Writes it as JSON. A masked result goes out as the text that it is, without a copy.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(b"{")?;
        for (number, (name, value)) in self.fields.iter().enumerate() {
            if number > 0 {
                out.write_all(b",")?;
            }
            serde_json::to_writer(&mut *out, name)?;
            out.write_all(b":")?;
            value.write(out)?;
        }
        out.write_all(b"}")
    }

    /// Returns what [`Self::write`] writes.
    pub fn to_json(&self) -> String {
        let mut json = Vec::new();
        // Writing to memory cannot fail.
        let _ = self.write(&mut json);
        String::from_utf8_lossy(&json).into_owned()
    }

    /// Makes a tree of it. A masked result that cannot become a tree is left out.
    pub fn into_value(self) -> Value {
        let mut fields = Map::new();
        for (name, value) in self.fields {
            if let Some(value) = value.into_value() {
                fields.insert(name.to_owned(), value);
            }
        }
        Value::Object(fields)
    }
}

#[cfg(test)]
mod tests {
    use hushgate_redact::Labels;

    use super::*;
    use crate::hook::payload;
    use crate::testing::{VALUE, document, masker};

    #[test]
    fn it_is_written_in_order_with_a_masked_result_as_the_client_spelled_it() {
        let result = document(format!("[ 1.50,  \"{VALUE}\" ]"));
        let masked = payload::mask(&masker(), result.root(), &mut Labels::new()).unwrap();
        let reply = Reply::new()
            .with("z", "a \"line\"\n")
            .with_some("absent", None::<Text>)
            .with("list", vec![Reply::new().with("n", -1), Reply::new()])
            .with("a", Reply::new().with("flag", true).with("result", masked));

        let json = reply.to_json();

        let expected = concat!(
            r#"{"z":"a \"line\"\n","list":[{"n":-1},{}],"#,
            r#""a":{"flag":true,"result":[ 1.50,  "[REDACTED:API_KEY]" ]}}"#,
        );
        assert_eq!(json, expected);
        assert_eq!(
            reply.into_value(),
            serde_json::from_str::<Value>(&json).unwrap()
        );
    }

    #[test]
    fn a_reply_without_fields_says_nothing() {
        assert!(Reply::new().unless_empty().is_none());
        assert!(Reply::new().with("a", false).unless_empty().is_some());
    }
}
