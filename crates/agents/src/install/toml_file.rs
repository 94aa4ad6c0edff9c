//! Edits a TOML file, and keeps its comments, order, line ends and encoding.

use std::path::{Path, PathBuf};

use hushgate_inventory::files;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::{InstallError, Plan};

pub struct TomlFile {
    path: PathBuf,
    before: Option<Vec<u8>>,
    /// How the parser would write the file if nothing changed.
    unchanged: String,
    document: DocumentMut,
}

impl TomlFile {
    pub fn open(path: &Path) -> Result<Self, InstallError> {
        let (before, text) = super::current_text(path)?;
        // The parser's own message quotes the input.
        let document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
            let line = hushgate_core::text::line_at(&text, error.span());
            InstallError::Settings {
                path: path.to_owned(),
                reason: format!("line {line}: not valid TOML"),
            }
        })?;
        Ok(Self {
            path: path.to_owned(),
            before,
            unchanged: document.to_string(),
            document,
        })
    }

    pub fn exists(&self) -> bool {
        self.before.is_some()
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Item> {
        keys.iter()
            .try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    /// Makes the tables on the way, which get no header of their own.
    pub fn table(&mut self, keys: &[&str]) -> Result<&mut dyn TableLike, InstallError> {
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for key in keys {
            if !table.contains_key(key) {
                let mut new = Table::new();
                new.set_implicit(true);
                table.insert(key, Item::Table(new));
            }
            let reason = format!("{key} is not a table");
            let inner = table.get_mut(key).and_then(Item::as_table_like_mut);
            table = inner.ok_or(InstallError::Settings {
                path: self.path.clone(),
                reason,
            })?;
        }
        Ok(table)
    }

    /// A value that is already so keeps its spelling and its comment.
    pub fn set(
        &mut self,
        table: &[&str],
        key: &str,
        value: impl Into<toml_edit::Value>,
    ) -> Result<(), InstallError> {
        let (table, mut value) = (self.table(table)?, value.into());
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) if plain(old) == plain(&value) => {}
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => drop(table.insert(key, Item::Value(value))),
        }
        Ok(())
    }

    pub fn remove(&mut self, table: &[&str], key: &str) -> Option<Item> {
        self.get(table)?;
        self.table(table).ok()?.remove(key)
    }

    /// With `may_delete`, a file that is left blank goes.
    pub fn save(&self, plan: &mut Plan, summary: Vec<String>, may_delete: bool) {
        let mut text = self.document.to_string();
        if text == self.unchanged {
            return;
        }
        let before = self.before.as_deref().unwrap_or_default();
        if files::decode(before).contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        let after = (!may_delete || !text.trim().is_empty() || self.path.is_symlink())
            .then(|| hushgate_inventory::files::encode_like(before, text.as_bytes()));
        plan.replace(
            &self.path,
            self.before.clone(),
            after,
            plan.settings_mode(),
            summary,
        );
    }
}

fn plain(value: &toml_edit::Value) -> String {
    match (value.as_str(), value.as_array()) {
        (Some(text), _) => format!("{text:?}"),
        (_, Some(elements)) => format!("{:?}", elements.iter().map(plain).collect::<Vec<_>>()),
        _ => value.clone().decorated("", "").to_string(),
    }
}
