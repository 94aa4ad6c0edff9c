//! Reads and writes an agent's settings as a tree of values.

use std::path::Path;

use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable, Item};

/// The syntax of a file of settings.
#[derive(Clone, Copy)]
pub enum Syntax {
    Json,
    Toml,
}

impl Syntax {
    /// Returns the syntax that the name of the file at `path` tells.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "json" => Some(Self::Json),
            "toml" => Some(Self::Toml),
            _ => None,
        }
    }

    /// Returns the table that `text` holds. An empty text has an empty one.
    pub fn parse(self, text: &[u8]) -> Option<Value> {
        let value = match self {
            _ if text.trim_ascii().is_empty() => Value::Object(Default::default()),
            Self::Json => serde_json::from_slice(text).ok()?,
            Self::Toml => toml::from_slice(text).ok()?,
        };
        Some(value).filter(Value::is_object)
    }

    /// Returns a text that holds `table`.
    pub fn write(self, table: &Value) -> Option<Vec<u8>> {
        match self {
            Self::Json => serde_json::to_vec_pretty(table).ok(),
            Self::Toml => {
                let mut document = DocumentMut::new();
                for (name, value) in table.as_object()? {
                    document.insert(name, as_item(as_toml(value)?));
                }
                Some(document.to_string().into_bytes())
            }
        }
    }
}

/// Gives each table a header of its own, as a client that edits the file expects.
fn as_item(value: toml_edit::Value) -> Item {
    let toml_edit::Value::InlineTable(fields) = value else {
        return Item::Value(value);
    };
    let items = fields.into_iter().map(|(name, it)| (name, as_item(it)));
    Item::Table(items.collect())
}

fn as_toml(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.to_string().parse().ok()?,
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(as_toml).collect::<Option<Array>>()?.into(),
        Value::Object(fields) => {
            let mut table = InlineTable::new();
            for (name, field) in fields {
                table.insert(name, as_toml(field)?);
            }
            table.into()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toml_is_written_as_it_was_read() {
        let text = b"model = 'a'\nn = 3\n[projects.'/p/a b']\nx = [1.5, {y = true}]\n";
        let table = Syntax::Toml.parse(text).unwrap();

        let written = Syntax::Toml.write(&table).unwrap();

        assert_eq!(table["projects"]["/p/a b"]["x"][1]["y"], true);
        assert_eq!(Syntax::Toml.parse(&written), Some(table));
    }
}
