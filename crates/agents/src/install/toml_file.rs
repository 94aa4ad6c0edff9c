//! Edits a TOML file, and keeps its comments, order, line ends and encoding.

use std::path::{Path, PathBuf};

use hushgate_core::text::line_at;
use hushgate_inventory::files;
use hushgate_platform::log::debug;
use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use super::reading::Original;
use super::{InstallError, Plan};

/// A TOML file that is being edited in memory. A path into it is a list of keys.
pub struct TomlFile {
    path: PathBuf,
    /// The bytes on disk, if there is a file.
    before: Option<Vec<u8>>,
    /// How the parser would write the file if nothing changed.
    unchanged: String,
    document: DocumentMut,
}

/// What becomes of a file that the edits leave blank.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfBlank {
    /// It stays.
    Keep,
    /// It is removed, unless it is a symbolic link.
    Remove,
}

impl TomlFile {
    /// Reads the file at `path`. One that does not exist is empty.
    pub fn open(path: &Path) -> Result<Self, InstallError> {
        let Original { bytes, text } = Original::read(path)?;
        let document = text.parse::<DocumentMut>().map_err(|error| {
            // The parser's own message quotes the input.
            let line = line_at(&text, error.span());
            InstallError::settings(path, format!("line {line}: not valid TOML"))
        })?;

        Ok(Self {
            path: path.to_owned(),
            before: bytes,
            unchanged: document.to_string(),
            document,
        })
    }

    /// Returns whether there was a file to read.
    pub fn exists(&self) -> bool {
        self.before.is_some()
    }

    /// Returns the text, with the edits so far.
    pub fn text(&self) -> String {
        self.document.to_string()
    }

    /// Returns the item that `keys` lead to.
    pub fn get(&self, keys: &[&str]) -> Option<&Item> {
        let mut item = self.document.as_item();
        for key in keys {
            item = item.get(key)?;
        }
        Some(item)
    }

    /// Returns the table that `keys` lead to, and makes it if there is none.
    ///
    /// The tables that it makes on the way get no header of their own.
    pub fn table(&mut self, keys: &[&str]) -> Result<&mut dyn TableLike, InstallError> {
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for key in keys {
            if !table.contains_key(key) {
                let mut new = Table::new();
                new.set_implicit(true);
                table.insert(key, Item::Table(new));
            }

            let Some(inner) = table.get_mut(key).and_then(Item::as_table_like_mut) else {
                let reason = format!("{key} is not a table");
                return Err(InstallError::settings(&self.path, reason));
            };
            table = inner;
        }
        Ok(table)
    }

    /// Sets `key` in `table`, and keeps its comment. A value that is already so keeps its spelling.
    pub fn set(
        &mut self,
        table: &[&str],
        key: &str,
        value: impl Into<Value>,
    ) -> Result<(), InstallError> {
        let table = self.table(table)?;
        let mut value = value.into();

        let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) else {
            table.insert(key, Item::Value(value));
            return Ok(());
        };
        if canonical(old) != canonical(&value) {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        Ok(())
    }

    /// Removes `key` from `table`, and returns what it held.
    pub fn remove(&mut self, table: &[&str], key: &str) -> Option<Item> {
        // Asking for the table would make it.
        self.get(table)?;
        self.table(table).ok()?.remove(key)
    }

    /// Adds the edits to `plan`, if there are any.
    pub fn save(&self, plan: &mut Plan, summary: Vec<String>, if_blank: IfBlank) {
        let mut text = self.document.to_string();
        if text == self.unchanged {
            debug!("left settings that need no edit", path = self.path);
            return;
        }

        // The parser does not keep the ends of lines.
        let old_text = files::decode(self.before.as_deref().unwrap_or_default());
        if old_text.contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }

        if if_blank == IfBlank::Remove && text.trim().is_empty() && !self.path.is_symlink() {
            plan.remove(&self.path, self.before.clone(), summary);
        } else {
            plan.write_settings(&self.path, self.before.clone(), &text, summary);
        }
    }
}

/// Returns a text for `value` that does not depend on its quotes, blanks or comments.
fn canonical(value: &Value) -> String {
    if let Some(text) = value.as_str() {
        return format!("{text:?}");
    }
    if let Some(elements) = value.as_array() {
        let elements: Vec<String> = elements.iter().map(canonical).collect();
        return format!("{elements:?}");
    }
    value.clone().decorated("", "").to_string()
}

#[cfg(test)]
mod tests {
    use toml_edit::Array;

    use super::*;
    use crate::testing::{Project, VALUE};

    /// Returns what a file with `text` holds after `edit`, if it is still there.
    fn edited(text: &str, if_blank: IfBlank, edit: impl FnOnce(&mut TomlFile)) -> Option<String> {
        let project = Project::new();
        let path = project.write("config.toml", text);
        let mut file = TomlFile::open(&path).unwrap();
        let mut plan = Plan::default();

        edit(&mut file);
        file.save(&mut plan, Vec::new(), if_blank);
        plan.apply().unwrap();
        std::fs::read_to_string(path).ok()
    }

    #[test]
    fn an_edit_keeps_comments_line_ends_and_the_byte_order_mark() {
        let before = "\u{feff}# mine\r\na  =  1 # why\r\n";

        let after = edited(before, IfBlank::Keep, |file| {
            file.set(&[], "a", 2).unwrap();
            file.set(&["b", "c"], "d", true).unwrap();
        });

        let expected = "\u{feff}# mine\r\na  =  2 # why\r\n\r\n[b.c]\r\nd = true\r\n";
        assert_eq!(after.unwrap(), expected);
    }

    #[test]
    fn a_value_that_is_already_so_keeps_its_spelling() {
        let before = "a = 'x'\r\nb = [ 'y', ]\n";

        let after = edited(before, IfBlank::Keep, |file| {
            file.set(&[], "a", "x").unwrap();
            file.set(&[], "b", Array::from_iter(["y"])).unwrap();
            assert!(file.remove(&["absent"], "key").is_none());
        });

        assert_eq!(after.unwrap(), before);
    }

    #[test]
    fn a_file_goes_only_if_it_may_and_is_blank() {
        fn remove_table(file: &mut TomlFile) {
            file.remove(&["a"], "b").unwrap();
        }

        assert_eq!(edited("[a.b]\n", IfBlank::Remove, remove_table), None);
        assert_eq!(edited("[a.b]\n", IfBlank::Keep, remove_table).unwrap(), "");
        let with_comment = edited("[a.b]\n# mine\n", IfBlank::Remove, remove_table);
        assert_eq!(with_comment.unwrap(), "# mine\n");
    }

    #[test]
    fn what_cannot_be_edited_is_refused_and_not_quoted() {
        let project = Project::new();
        let broken = project.write("broken.toml", &format!("\na = {VALUE}"));
        let mut file = TomlFile::open(&project.write("flat.toml", "a = 1")).unwrap();

        let unparsed = TomlFile::open(&broken).err().unwrap().to_string();
        let unset = file.set(&["a"], "b", 1).unwrap_err().to_string();

        assert!(unparsed.contains("line 2: not valid TOML"));
        assert!(!unparsed.contains(VALUE));
        assert!(unset.contains("a is not a table"));
    }
}
