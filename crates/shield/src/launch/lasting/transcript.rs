//! Masks a transcript of Claude Code, which has one record of JSON on each line.
//!
//! Security property: what cannot be searched is left out. That is a line that does not parse, a
//! picture or a document, and the model's thinking, whose signature holds its text encrypted.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use hushgate_redact::{Masker, marker};
use serde_json::{Value, json};

use crate::stand_ins::StandIns;

/// The kinds of a message's parts that cannot be searched.
const OPAQUE_PARTS: [&str; 4] = ["thinking", "redacted_thinking", "image", "document"];

const LEFT_OUT: &str = "[left out of the shield's copy of this conversation]";

/// The field in which a tool's result has a picture or a document.
const ENCODED_FIELD: &str = "base64";

/// How the kinds of records start that lead to the client's backups of files, which stay outside.
const BACKUP_RECORDS: &str = "file-history";

/// What a text goes through, in this order.
pub struct Maskers {
    /// Puts its stand-in in place of each value that the shield withholds.
    withheld: Arc<Masker>,
    /// Puts a marker in place of any other secret.
    others: Masker,
}

impl Maskers {
    pub fn of(stand_ins: &StandIns) -> Self {
        Self {
            withheld: stand_ins.snapshot().masker().clone(),
            others: stand_ins.inventory.masker(),
        }
    }

    fn text(&self, text: &str) -> String {
        self.others.text(&self.withheld.text(text)).into()
    }

    /// Masks `value`, which is in the field `name`.
    fn mask(&self, name: &str, value: &mut Value) {
        if OPAQUE_PARTS.iter().any(|kind| value["type"] == *kind) {
            *value = json!({"type": "text", "text": LEFT_OUT});
        }
        match value {
            Value::String(text) if name == ENCODED_FIELD => text.clear(),
            Value::String(text) => *text = self.field(name, text),
            Value::Number(number) => {
                let masked = self.text(number.as_str());
                if masked != number.as_str() {
                    *value = masked.into();
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.mask(name, item);
                }
            }
            Value::Object(fields) => {
                for (name, mut field) in std::mem::take(fields) {
                    self.mask(&name, &mut field);
                    fields.insert(self.text(&name), field);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Masks `text`, which may be a secret only because of the `name` that it is under.
    fn field(&self, name: &str, text: &str) -> String {
        let masked = self.text(text);
        if masked != text || text.contains('\n') {
            return masked;
        }
        let pair = json!({name: text}).to_string();
        match self.others.find(pair.as_bytes()).first() {
            Some(found) => marker::marker(found.label),
            None => masked,
        }
    }
}

fn records(transcript: &[u8]) -> impl Iterator<Item = Value> {
    let lines = transcript.split(|&byte| byte == b'\n');
    lines.filter_map(|line| serde_json::from_slice(line).ok())
}

/// Tells whether a conversation began in the project at `root`.
///
/// Its folder does not tell, because `/a/b-c` and `/a/b/c` share one.
pub fn began_in(transcript: &[u8], root: &Path) -> bool {
    let first = records(transcript).find(|record| record["cwd"].is_string());
    first.is_some_and(|record| {
        let directory = record["cwd"].as_str();
        directory.is_some_and(|directory| Path::new(directory).starts_with(root))
    })
}

/// Returns the transcript `inside`, followed by the masked records of `outside` that it lacks.
pub fn continued(mut inside: Vec<u8>, outside: &[u8], maskers: &Maskers) -> Vec<u8> {
    let known: HashSet<String> = records(&inside).map(|it| identity(&it)).collect();
    if inside.last().is_some_and(|&last| last != b'\n') {
        inside.push(b'\n');
    }

    for mut record in records(outside) {
        let kind = record["type"].as_str().unwrap_or_default();
        if kind.starts_with(BACKUP_RECORDS) {
            continue;
        }
        maskers.mask("", &mut record);
        if !known.contains(&identity(&record)) {
            inside.extend(format!("{record}\n").bytes());
        }
    }
    inside
}

fn identity(record: &Value) -> String {
    record.get("uuid").unwrap_or(record).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::{Scratch, made_up_value};

    #[test]
    fn no_value_and_nothing_that_cannot_be_searched_is_copied() {
        let scratch = Scratch::new();
        let [known, named, opaque] = [1, 2, 3].map(made_up_value);
        scratch.write("project/.env", format!("API_KEY={known}\n"));
        let parts = json!([
            {"type": "thinking", "thinking": "", "signature": opaque},
            {"type": "image", "source": {"data": opaque}},
            {"type": "tool_use", "input": {"password": named, known.clone(): known}},
        ]);
        let outside = format!("{}\n{{\"cut\": \"{opaque}", json!({"content": parts}));

        let maskers = Maskers::of(&scratch.stand_ins());
        let copy = String::from_utf8(continued(Vec::new(), outside.as_bytes(), &maskers)).unwrap();

        assert!(copy.contains("tool_use"));
        for value in [known, named, opaque] {
            assert!(!copy.contains(&value), "{copy}");
        }
    }

    #[test]
    fn what_was_said_inside_stays_when_more_comes_from_outside() {
        let maskers = Maskers::of(&Scratch::new().stand_ins());
        let inside = b"{\"uuid\":\"a\"}\n{\"uuid\":\"b\"}".to_vec();

        let both = continued(inside, b"{\"uuid\":\"a\"}\n{\"uuid\":\"c\"}\n", &maskers);

        let ids = records(&both).map(|record| record["uuid"].clone());
        assert_eq!(Vec::from_iter(ids), ["a", "b", "c"]);
    }

    #[test]
    fn a_project_with_a_like_name_is_another() {
        let transcript = b"{\"type\":\"queue\"}\n{\"cwd\":\"/a/b-c\"}\n";

        assert!(began_in(transcript, "/a/b-c".as_ref()));
        assert!(!began_in(transcript, "/a/b/c".as_ref()));
    }
}
