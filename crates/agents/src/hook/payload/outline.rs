//! The shape of a JSON document that is too large, too deep or too broken to parse, in bounded memory.

use std::io::{self, Write};

use serde_json::{Map, Value};

const DEEPEST_KEPT: usize = 12;
const MOST_ELEMENTS: usize = 4;
const MOST_FIELDS: usize = 64;
const MOST_VALUES: usize = 10_000;
/// Room for a path.
const LONGEST_TOKEN: usize = 4096;

#[derive(Default)]
pub struct Outline {
    /// The open containers that are kept, each with the key of the value being read.
    open: Vec<(Value, Option<String>)>,
    /// How many more are open inside them.
    skipped: usize,
    values: usize,
    token: Vec<u8>,
    in_string: bool,
    is_escaped: bool,
    root: Option<Value>,
}

impl Outline {
    pub fn of(json: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.push(json);
        outline
    }

    pub fn push(&mut self, mut json: &[u8]) {
        while let [byte, rest @ ..] = json {
            if self.in_string {
                json = self.string(json);
                continue;
            }
            json = rest;
            if !b"\"{}[],: \t\r\n".contains(byte) {
                self.keep(&[*byte]);
                continue;
            }
            self.end_token(Value::Null);
            match byte {
                b'"' => {
                    self.in_string = true;
                    self.keep(b"\"");
                }
                b'{' => self.begin(Value::Object(Map::new())),
                b'[' => self.begin(Value::Array(Vec::new())),
                b'}' | b']' => self.end(),
                _ => {}
            }
        }
    }

    /// Tells whether the document has ended.
    pub fn is_whole(&self) -> bool {
        self.root.is_some()
    }

    pub fn finish(mut self) -> Value {
        self.end_token(Value::from("…"));
        self.skipped = 0;
        while !self.open.is_empty() {
            self.end();
        }
        self.root.unwrap_or_default()
    }

    /// Reads up to the next quote or backslash, and returns the rest.
    fn string<'j>(&mut self, json: &'j [u8]) -> &'j [u8] {
        let sign = if self.is_escaped {
            Some(0)
        } else {
            memchr::memchr2(b'"', b'\\', json)
        };
        let (read, rest) = json.split_at(sign.map_or(json.len(), |sign| sign + 1));
        self.keep(read);
        match (std::mem::take(&mut self.is_escaped), read.last()) {
            (false, Some(b'\\')) => self.is_escaped = true,
            (false, Some(b'"')) => {
                self.in_string = false;
                self.end_token(Value::from("…"));
            }
            _ => {}
        }
        rest
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.skipped == 0 {
            self.token
                .extend(bytes.iter().take(LONGEST_TOKEN - self.token.len()));
        }
    }

    fn end_token(&mut self, if_unreadable: Value) {
        if !self.token.is_empty() && self.has_room() {
            self.add(serde_json::from_slice(&self.token).unwrap_or(if_unreadable));
        }
        self.token.clear();
    }

    /// A payload's top two levels are always kept: the result may come after a huge input.
    fn has_room(&self) -> bool {
        let is_full = match self.open.last() {
            Some((Value::Array(elements), _)) => elements.len() >= MOST_ELEMENTS,
            Some((Value::Object(fields), _)) => fields.len() >= MOST_FIELDS,
            _ => self.root.is_some(),
        };
        self.skipped == 0 && !is_full && (self.values < MOST_VALUES || self.open.len() <= 2)
    }

    fn begin(&mut self, container: Value) {
        if !self.has_room() {
            self.skipped += 1;
        } else if self.open.len() < DEEPEST_KEPT {
            self.open.push((container, None));
        } else {
            self.add(container);
            self.skipped += 1;
        }
    }

    fn end(&mut self) {
        if self.skipped > 0 {
            self.skipped -= 1;
        } else if let Some((container, _)) = self.open.pop() {
            self.add(container);
        }
    }

    fn add(&mut self, value: Value) {
        self.values += 1;
        match self.open.last_mut() {
            Some((Value::Array(elements), _)) => elements.push(value),
            Some((Value::Object(fields), key)) => match key.take() {
                Some(key) => drop(fields.insert(key, value)),
                None => *key = Some(value.as_str().unwrap_or_default().to_owned()),
            },
            _ => self.root = Some(value),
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

#[test]
fn keeps_the_shape_however_the_text_is_split_or_cut() {
    let long = "x\\\"".repeat(5000);
    let json = format!(
        r#"{{"a":[1,2,3,4,[5],6],"long":"{long}","b":{{"c":true,"d":"e\\"}},"cut":"unfini"#
    );
    let expected = serde_json::json!({"a": [1, 2, 3, 4], "long": "…", "b": {"c": true, "d": "e\\"}, "cut": "…"});
    for size in [1, 7, json.len()] {
        let mut outline = Outline::default();
        json.as_bytes()
            .chunks(size)
            .for_each(|chunk| outline.push(chunk));
        assert_eq!(outline.finish(), expected);
    }
}
