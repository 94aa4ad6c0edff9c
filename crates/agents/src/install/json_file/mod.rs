//! Edits a JSON file of settings by splicing its text.
//!
//! Every other byte stays as the user wrote it, and a removal undoes an addition. The text is
//! parsed again after each splice, so an edit that would break the file is an error.

mod container;
mod layout;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use self::container::{Container, unescaped};
use self::layout::Layout;
use super::reading::Original;
use super::{InstallError, Plan};

/// The text that stands for a file that is missing or blank.
const EMPTY_OBJECT: &str = "{}\n";

/// A JSON object in a file, which is being edited in memory. A path into it is a JSON pointer.
#[derive(Clone)]
pub struct JsonFile {
    /// Where the file is.
    pub path: PathBuf,
    /// The bytes on disk, if there is a file.
    before: Option<Vec<u8>>,
    /// The text, with the edits so far.
    text: String,
    /// What `text` parses to.
    value: Value,
    may_have_comments: bool,
}

/// A replacement of one part of the text.
struct Splice {
    range: Range<usize>,
    text: String,
}

impl JsonFile {
    /// Reads the file at `path` as strict JSON. One that is missing or blank is an empty object.
    pub fn open(path: &Path) -> Result<Self, InstallError> {
        Self::open_as(path, false)
    }

    /// Reads the file as [`open`](Self::open) does, with comments if its client allows them.
    pub fn open_as(path: &Path, may_have_comments: bool) -> Result<Self, InstallError> {
        let Original { bytes, text } = Original::read(path)?;
        let file = Self {
            path: path.to_owned(),
            before: bytes,
            text,
            value: Value::Null,
            may_have_comments,
        };
        file.parsed()
    }

    /// Parses the `text` of a file on another machine, as strict JSON.
    pub fn of_text(text: String) -> Result<Self, InstallError> {
        let file = Self {
            path: PathBuf::new(),
            before: None,
            text,
            value: Value::Null,
            may_have_comments: false,
        };
        file.parsed()
    }

    /// Returns the text, with the edits so far.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns whether there was a file to read.
    pub fn exists(&self) -> bool {
        self.before.is_some()
    }

    /// Returns the whole object, with the edits so far.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Returns the value at `pointer`.
    pub fn get(&self, pointer: &str) -> Option<&Value> {
        self.value.pointer(pointer)
    }

    /// Returns whether the file holds nothing, not even a comment.
    pub fn is_blank(&self) -> bool {
        self.is_empty_at("") && !self.text.contains('/')
    }

    /// Returns whether there is an object or an array at `pointer`, with nothing in it.
    pub fn is_empty_at(&self, pointer: &str) -> bool {
        match self.get(pointer) {
            Some(Value::Object(fields)) => fields.is_empty(),
            Some(Value::Array(elements)) => elements.is_empty(),
            _ => false,
        }
    }

    /// Sets a field, and makes the objects on the way to it.
    pub fn set(&mut self, pointer: &str, value: Value) -> Result<(), InstallError> {
        let LastStep { parent, key } = LastStep::of(pointer);
        match self.get(parent) {
            None => return self.set(parent, json!({key: value})),
            Some(Value::Object(fields)) if fields.get(&key) == Some(&value) => return Ok(()),
            Some(Value::Object(_)) => {}
            Some(_) => return Err(self.error(format!("{parent} is not an object"))),
        }

        let container = self.container(parent)?;
        let layout = Layout::of(&self.text);
        let splice = match container.members.iter().rfind(|member| member.key == key) {
            Some(old) => Splice {
                range: old.value.clone(),
                text: layout.render_at(old.whole.start, &value),
            },
            None => layout.append(&container, &format!("{}: ", Value::from(key)), &value),
        };
        self.splice(splice)
    }

    /// Replaces an element of an array, if the array has it.
    pub fn replace(&mut self, pointer: &str, value: &Value) -> Result<(), InstallError> {
        let LastStep { parent, key } = LastStep::of(pointer);
        let container = self.container(parent)?;
        let Some(old) = container.members.iter().find(|member| member.key == key) else {
            return Ok(());
        };
        if self.get(pointer) == Some(value) {
            return Ok(());
        }

        let splice = Splice {
            range: old.whole.clone(),
            text: Layout::of(&self.text).render_at(old.whole.start, value),
        };
        self.splice(splice)
    }

    /// Adds an element to an array, and makes the array if there is none.
    pub fn push(&mut self, pointer: &str, value: Value) -> Result<(), InstallError> {
        match self.get(pointer) {
            None => self.set(pointer, Value::Array(vec![value])),
            Some(Value::Array(_)) => {
                let container = self.container(pointer)?;
                let splice = Layout::of(&self.text).append(&container, "", &value);
                self.splice(splice)
            }
            Some(_) => Err(self.error(format!("{pointer} is not a list"))),
        }
    }

    /// Removes a field or an element, if it is there. A comment beside it stays.
    pub fn remove(&mut self, pointer: &str) -> Result<(), InstallError> {
        if self.get(pointer).is_none() {
            return Ok(());
        }

        let LastStep { parent, key } = LastStep::of(pointer);
        let container = self.container(parent)?;
        let members = &container.members;
        let Some(index) = members.iter().rposition(|member| member.key == key) else {
            return Ok(());
        };

        let splice = Layout::of(&self.text).remove(&container, index);
        self.splice(splice)
    }

    /// Plans to write the text, in the encoding that the file had.
    pub fn save(&self, plan: &mut Plan, summary: Vec<String>) {
        plan.write_settings(&self.path, self.before.clone(), &self.text, summary);
    }

    /// Plans to remove the file.
    pub fn delete(&self, plan: &mut Plan, summary: Vec<String>) {
        plan.remove(&self.path, self.before.clone(), summary);
    }

    /// Parses the text for the first time, and checks that it is an object.
    fn parsed(mut self) -> Result<Self, InstallError> {
        if self.text.trim().is_empty() {
            self.text = EMPTY_OBJECT.to_owned();
        }

        self.value = self.parse()?;
        if !self.value.is_object() {
            return Err(self.error("not a JSON object"));
        }
        Ok(self)
    }

    fn splice(&mut self, splice: Splice) -> Result<(), InstallError> {
        self.text.replace_range(splice.range, &splice.text);
        self.value = self.parse()?;
        Ok(())
    }

    fn parse(&self) -> Result<Value, InstallError> {
        if self.may_have_comments {
            jsonc_parser::parse_to_serde_value(&self.text, &Default::default())
                .map_err(|error| self.syntax_error(error.line_display(), error.column_display()))
        } else {
            serde_json::from_str(&self.text)
                .map_err(|error| self.syntax_error(error.line(), error.column()))
        }
    }

    /// Finds the object or the array at `pointer` in the text.
    fn container(&self, pointer: &str) -> Result<Container, InstallError> {
        Container::find(&self.text, pointer)
            .ok_or_else(|| self.error(format!("{pointer} cannot be edited")))
    }

    fn syntax_error(&self, line: usize, column: usize) -> InstallError {
        self.error(format!("line {line}, column {column}: not valid JSON"))
    }

    fn error(&self, reason: impl Into<String>) -> InstallError {
        InstallError::settings(&self.path, reason)
    }
}

/// A JSON pointer, split before its last step.
#[derive(Default)]
struct LastStep<'p> {
    /// The pointer to the object or the array that the step starts from.
    parent: &'p str,
    /// The key or the index, without its escapes.
    key: String,
}

impl<'p> LastStep<'p> {
    fn of(pointer: &'p str) -> Self {
        match pointer.rsplit_once('/') {
            Some((parent, key)) => Self {
                parent,
                key: unescaped(key),
            },
            None => Self::default(),
        }
    }
}
