//! Finds the shape of a JSON document that is too large, too deep or too broken to parse.
//!
//! It takes the text in pieces of any size, and needs only bounded memory. An outline is not
//! masked: it holds the first strings of the document as they are.

use std::io::{self, Write};

use serde_json::{Map, Value};

/// The depth below which a container is kept empty.
const DEEPEST_KEPT: usize = 12;

/// The depth down to which values are kept however many came before them, because a payload's
/// result may follow a huge input.
const DEPTH_ALWAYS_KEPT: usize = 2;

/// How much is kept of one array, of one object, and of the whole document.
const MOST_ELEMENTS: usize = 4;
const MOST_FIELDS: usize = 64;
const MOST_VALUES: usize = 10_000;

/// The length of the longest string or number that is kept, which leaves room for a path.
const LONGEST_TOKEN: usize = 4096;

/// What stands for a string that is too long, cut short or broken.
const ELIDED: &str = "…";

/// The shape and the first parts of the text that has been pushed so far.
#[derive(Default)]
pub struct Outline {
    /// The open containers that are kept, outermost first.
    open: Vec<Container>,
    /// How many more are open inside them.
    skipped: usize,
    /// How many keys and values have been kept.
    values: usize,
    /// The start of the string or word that is being read.
    token: Vec<u8>,
    position: Position,
    /// The outermost value, once it has ended.
    root: Option<Value>,
}

/// An array or an object whose end has not come yet.
struct Container {
    value: Value,
    /// In an object, the key whose value is being read.
    key: Option<String>,
}

/// Where the next byte stands.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Position {
    #[default]
    OutsideString,
    InString,
    AfterBackslash,
}

impl Outline {
    /// Starts an outline with `json`.
    pub fn of(json: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.push(json);
        outline
    }

    /// Takes in the next piece of the text.
    pub fn push(&mut self, mut json: &[u8]) {
        while let [byte, rest @ ..] = json {
            json = match self.position {
                Position::OutsideString => {
                    self.read_outside_string(*byte);
                    rest
                }
                Position::InString => self.read_in_string(json),
                Position::AfterBackslash => {
                    self.keep(&[*byte]);
                    self.position = Position::InString;
                    rest
                }
            };
        }
    }

    /// Returns whether the document has ended.
    pub fn is_whole(&self) -> bool {
        self.root.is_some()
    }

    /// Closes whatever is open, and returns the tree.
    pub fn finish(mut self) -> Value {
        self.end_token(Value::from(ELIDED));
        self.skipped = 0;
        while !self.open.is_empty() {
            self.end_container();
        }
        self.root.unwrap_or_default()
    }

    fn read_outside_string(&mut self, byte: u8) {
        if !b"\"{}[],: \t\r\n".contains(&byte) {
            return self.keep(&[byte]);
        }

        self.end_token(Value::Null);
        match byte {
            b'"' => {
                self.position = Position::InString;
                self.keep(b"\"");
            }
            b'{' => self.begin_container(Value::Object(Map::new())),
            b'[' => self.begin_container(Value::Array(Vec::new())),
            b'}' | b']' => self.end_container(),
            _ => {}
        }
    }

    /// Reads up to and with the next quote or backslash, and returns the rest.
    fn read_in_string<'j>(&mut self, json: &'j [u8]) -> &'j [u8] {
        let Some(sign) = memchr::memchr2(b'"', b'\\', json) else {
            self.keep(json);
            return &[];
        };

        self.keep(&json[..=sign]);
        if json[sign] == b'\\' {
            self.position = Position::AfterBackslash;
        } else {
            self.position = Position::OutsideString;
            self.end_token(Value::from(ELIDED));
        }
        &json[sign + 1..]
    }

    /// Adds to the token as much of `bytes` as it has room for.
    fn keep(&mut self, bytes: &[u8]) {
        if self.skipped == 0 {
            let room = LONGEST_TOKEN - self.token.len();
            self.token.extend(bytes.iter().take(room));
        }
    }

    fn end_token(&mut self, if_unreadable: Value) {
        if !self.token.is_empty() && self.has_room() {
            self.add(serde_json::from_slice(&self.token).unwrap_or(if_unreadable));
        }
        self.token.clear();
    }

    /// Returns whether the next value is kept.
    fn has_room(&self) -> bool {
        let is_full = match self.open.last().map(|container| &container.value) {
            Some(Value::Array(elements)) => elements.len() >= MOST_ELEMENTS,
            Some(Value::Object(fields)) => fields.len() >= MOST_FIELDS,
            _ => self.root.is_some(),
        };
        let is_within_total = self.values < MOST_VALUES || self.open.len() <= DEPTH_ALWAYS_KEPT;
        self.skipped == 0 && !is_full && is_within_total
    }

    fn begin_container(&mut self, empty: Value) {
        if !self.has_room() {
            self.skipped += 1;
        } else if self.open.len() < DEEPEST_KEPT {
            self.open.push(Container {
                value: empty,
                key: None,
            });
        } else {
            self.add(empty);
            self.skipped += 1;
        }
    }

    fn end_container(&mut self) {
        if self.skipped > 0 {
            self.skipped -= 1;
        } else if let Some(container) = self.open.pop() {
            self.add(container.value);
        }
    }

    fn add(&mut self, value: Value) {
        self.values += 1;
        match self.open.last_mut() {
            Some(container) => container.add(value),
            None => self.root = Some(value),
        }
    }
}

impl Container {
    /// Adds the next item. In an object, keys and values take turns.
    fn add(&mut self, item: Value) {
        if let Value::Array(elements) = &mut self.value {
            elements.push(item);
        } else if let Some(key) = self.key.take() {
            self.value[key] = item;
        } else {
            self.key = Some(item.as_str().unwrap_or_default().to_owned());
        }
    }
}

impl Write for Outline {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        self.push(json);
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keeps_the_shape_however_the_text_is_split_or_cut() {
        let long = "x\\\"".repeat(5000);
        let json = format!(
            r#"{{"a":[1,2,3,4,[5],6],"long":"{long}","b":{{"c":true,"d":"e\\"}},"cut":"unfini"#
        );
        let expected = json!({
            "a": [1, 2, 3, 4], "long": "…", "b": {"c": true, "d": "e\\"}, "cut": "…",
        });

        for size in [1, 7, json.len()] {
            let mut outline = Outline::default();
            for chunk in json.as_bytes().chunks(size) {
                outline.push(chunk);
            }

            assert!(!outline.is_whole());
            assert_eq!(outline.finish(), expected);
        }
    }

    #[test]
    fn a_field_after_a_very_deep_one_is_kept() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);

        let outline = Outline::of(format!(r#"{{"deep":{deep},"after":1}}"#).as_bytes());

        assert!(outline.is_whole());
        let tree = outline.finish();
        assert_eq!(tree["after"], 1);
        assert_eq!(tree.to_string().matches('[').count(), DEEPEST_KEPT);
    }

    #[test]
    fn text_that_is_not_json_has_some_outline() {
        assert_eq!(Outline::of(b"").finish(), json!(null));
        assert_eq!(Outline::of(b"}]{[1]: 2, x").finish(), json!({"": 2}));
    }
}
