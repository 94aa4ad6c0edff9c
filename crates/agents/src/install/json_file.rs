//! Edits a JSON settings file by splicing text, so that every other byte stays, and a removal undoes an addition.

use std::ops::Range;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::{InstallError, Plan};

/// Paths into it are JSON pointers.
#[derive(Clone)]
pub struct JsonFile {
    pub path: PathBuf,
    before: Option<Vec<u8>>,
    text: String,
    value: Value,
    may_have_comments: bool,
}

/// An object or an array in the text.
struct Container {
    range: Range<usize>,
    /// For each member: its key or index, all of it, and its value.
    members: Vec<(String, Range<usize>, Range<usize>)>,
}

impl JsonFile {
    pub fn open(path: &Path) -> Result<Self, InstallError> {
        Self::open_as(path, false)
    }

    pub fn open_as(path: &Path, may_have_comments: bool) -> Result<Self, InstallError> {
        let (before, text) = super::current_text(path)?;
        Self {
            path: path.to_owned(),
            before,
            text,
            value: Value::Null,
            may_have_comments,
        }
        .parsed()
    }

    /// For a file on another machine.
    pub fn of_text(text: String) -> Result<Self, InstallError> {
        Self {
            path: PathBuf::new(),
            before: None,
            text,
            value: Value::Null,
            may_have_comments: false,
        }
        .parsed()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    fn parsed(self) -> Result<Self, InstallError> {
        let mut file = self;
        if file.text.trim().is_empty() {
            file.text = "{}\n".to_owned();
        }
        file.splice(0..0, "")?;
        if file.value.is_object() {
            Ok(file)
        } else {
            Err(file.error("not a JSON object"))
        }
    }

    pub fn exists(&self) -> bool {
        self.before.is_some()
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn get(&self, pointer: &str) -> Option<&Value> {
        self.value.pointer(pointer)
    }

    /// Sets a field, and makes the objects on the way to it.
    pub fn set(&mut self, pointer: &str, value: Value) -> Result<(), InstallError> {
        let (parent, key) = split_last(pointer);
        let key = key.as_str();
        match self.get(parent) {
            None => return self.set(parent, serde_json::json!({key: value})),
            Some(Value::Object(fields)) if fields.get(key) == Some(&value) => return Ok(()),
            Some(Value::Object(_)) => {}
            Some(_) => return Err(self.error(&format!("{parent} is not an object"))),
        }
        let container = self.container(parent)?;
        match container.members.iter().rfind(|(name, ..)| name == key) {
            Some((_, whole, old)) => self.splice(
                old.clone(),
                &self.render(&value, self.indentation_at(whole.start)),
            ),
            None => self.append(&container, &format!("{}: ", Value::from(key)), &value),
        }
    }

    /// Replaces an element of an array.
    pub fn replace(&mut self, pointer: &str, value: &Value) -> Result<(), InstallError> {
        let (parent, index) = split_last(pointer);
        let old = self
            .container(parent)?
            .members
            .into_iter()
            .find(|(name, ..)| *name == index);
        match old.filter(|_| self.get(pointer) != Some(value)) {
            Some((_, old, _)) => self.splice(
                old.clone(),
                &self.render(value, self.indentation_at(old.start)),
            ),
            None => Ok(()),
        }
    }

    /// Adds an element to an array, and makes the array if there is none.
    pub fn push(&mut self, pointer: &str, value: Value) -> Result<(), InstallError> {
        match self.get(pointer) {
            None => self.set(pointer, Value::Array(vec![value])),
            Some(Value::Array(_)) => self.append(&self.container(pointer)?, "", &value),
            Some(_) => Err(self.error(&format!("{pointer} is not a list"))),
        }
    }

    pub fn remove(&mut self, pointer: &str) -> Result<(), InstallError> {
        let (parent, key) = split_last(pointer);
        let key = key.as_str();
        if self.get(pointer).is_none() {
            return Ok(());
        }
        let Container { range, members } = self.container(parent)?;
        let Some(index) = members.iter().rposition(|(name, ..)| name == key) else {
            return Ok(());
        };
        let own = members[index].1.clone();
        let cut = match index {
            0 if members.len() == 1 => range.start + 1..range.end - 1,
            0 => own.start..members[1].1.start,
            _ => members[index - 1].1.end..own.end,
        };
        let (lead, rest) = (
            &self.text[cut.start..own.start],
            &self.text[own.end..cut.end],
        );
        // A comment beside the member stays.
        let kept = if lead.contains('/') || rest.contains('/') {
            let without_comma = |text: &'_ str| {
                text.trim_start()
                    .strip_prefix(',')
                    .unwrap_or(text)
                    .to_owned()
            };
            without_comma(if lead.trim().is_empty() { "" } else { lead }) + &without_comma(rest)
        } else {
            String::new()
        };
        self.splice(cut, &kept)
    }

    /// Whether it holds nothing, not even a comment.
    pub fn is_blank(&self) -> bool {
        self.is_empty_at("") && !self.text.contains('/')
    }

    pub fn is_empty_at(&self, pointer: &str) -> bool {
        match self.get(pointer) {
            Some(Value::Object(fields)) => fields.is_empty(),
            Some(Value::Array(elements)) => elements.is_empty(),
            _ => false,
        }
    }

    pub fn save(&self, plan: &mut Plan, summary: Vec<String>) {
        let after = hushgate_inventory::files::encode_like(
            self.before.as_deref().unwrap_or_default(),
            self.text.as_bytes(),
        );
        plan.replace(
            &self.path,
            self.before.clone(),
            Some(after),
            plan.settings_mode(),
            summary,
        );
    }

    pub fn delete(&self, plan: &mut Plan, summary: Vec<String>) {
        plan.replace(&self.path, self.before.clone(), None, 0, summary);
    }

    fn append(
        &mut self,
        Container { range, members }: &Container,
        key: &str,
        value: &Value,
    ) -> Result<(), InstallError> {
        let newline = self.newline();
        if let Some((_, last, _)) = members.last() {
            let indentation = self.indentation_at(last.start);
            let gap = indentation.map_or(" ".to_owned(), |indentation| {
                format!("{newline}{indentation}")
            });
            return self.splice(
                last.end..last.end,
                &format!(",{gap}{key}{}", self.render(value, indentation)),
            );
        }
        let line = self.text[..range.start]
            .rsplit('\n')
            .next()
            .unwrap_or_default();
        let outer = &line[..line.len() - line.trim_start().len()];
        let inner = format!("{outer}{}", self.indent_unit());
        let comments = Some(&self.text[range.start + 1..range.end - 1])
            .filter(|inside| !inside.trim().is_empty());
        let rest = comments.map_or(format!("{newline}{outer}"), str::to_owned);
        let member = format!(
            "{newline}{inner}{key}{}{rest}",
            self.render(value, Some(&inner))
        );
        self.splice(range.start + 1..range.end - 1, &member)
    }

    /// On several lines, unless it is to go in the middle of one.
    fn render(&self, value: &Value, indentation: Option<&str>) -> String {
        let mut serializer = Serializer::with_formatter(
            Vec::new(),
            PrettyFormatter::with_indent(self.indent_unit().as_bytes()),
        );
        match (indentation, value.serialize(&mut serializer)) {
            (Some(indentation), Ok(())) => String::from_utf8_lossy(&serializer.into_inner())
                .replace('\n', &format!("{}{indentation}", self.newline())),
            _ => value.to_string(),
        }
    }

    /// `None` if `at` does not start its line.
    fn indentation_at(&self, at: usize) -> Option<&str> {
        self.text[..at]
            .rsplit_once('\n')
            .map(|(_, lead)| lead)
            .filter(|lead| lead.trim().is_empty())
    }

    fn indent_unit(&self) -> &str {
        self.text
            .find('"')
            .and_then(|first_key| self.indentation_at(first_key))
            .unwrap_or("  ")
    }

    fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        }
    }

    fn container(&self, pointer: &str) -> Result<Container, InstallError> {
        let span = |range: jsonc_parser::common::Range| range.start..range.end;
        let parsed =
            jsonc_parser::parse_to_ast(&self.text, &Default::default(), &Default::default()).ok();
        // Of two fields with one name, the last counts.
        let node = pointer.split('/').skip(1).fold(
            parsed.as_ref().and_then(|parsed| parsed.value.as_ref()),
            |node, key| match node? {
                Node::Object(object) => object
                    .properties
                    .iter()
                    .rfind(|field| field.name.as_str() == unescaped(key))
                    .map(|field| &field.value),
                Node::Array(array) => array.elements.get(key.parse::<usize>().ok()?),
                _ => None,
            },
        );
        let (range, members) = match node {
            Some(Node::Object(object)) => {
                let fields = object.properties.iter();
                (
                    object.range,
                    fields
                        .map(|field| {
                            (
                                field.name.as_str().to_owned(),
                                span(field.range),
                                span(field.value.range()),
                            )
                        })
                        .collect(),
                )
            }
            Some(Node::Array(array)) => {
                let elements = array
                    .elements
                    .iter()
                    .map(|element| span(element.range()))
                    .enumerate();
                (
                    array.range,
                    elements
                        .map(|(index, range)| (index.to_string(), range.clone(), range))
                        .collect(),
                )
            }
            _ => return Err(self.error(&format!("{pointer} cannot be edited"))),
        };
        Ok(Container {
            range: span(range),
            members,
        })
    }

    fn splice(&mut self, range: Range<usize>, replacement: &str) -> Result<(), InstallError> {
        self.text.replace_range(range, replacement);
        let parsed = if self.may_have_comments {
            let located = |error: jsonc_parser::errors::ParseError| {
                (error.line_display(), error.column_display())
            };
            jsonc_parser::parse_to_serde_value(&self.text, &Default::default()).map_err(located)
        } else {
            serde_json::from_str(&self.text).map_err(|error| (error.line(), error.column()))
        };
        self.value = parsed.map_err(|(line, column)| {
            self.error(&format!("line {line}, column {column}: not valid JSON"))
        })?;
        Ok(())
    }

    fn error(&self, reason: &str) -> InstallError {
        InstallError::Settings {
            path: self.path.clone(),
            reason: reason.to_owned(),
        }
    }
}

fn split_last(pointer: &str) -> (&str, String) {
    pointer
        .rsplit_once('/')
        .map(|(parent, key)| (parent, unescaped(key)))
        .unwrap_or_default()
}

fn unescaped(key: &str) -> String {
    key.replace("~1", "/").replace("~0", "~")
}
