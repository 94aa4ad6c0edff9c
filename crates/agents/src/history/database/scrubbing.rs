//! Replaces the secrets in a database's rows, and rebuilds it so that no old page is left.

use std::io;
use std::path::Path;

use hushgate_platform::log::debug;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, OpenFlags, Row, params_from_iter};

use super::table::{Table, quoted};
use crate::history::Secrets;
use crate::history::text::{Length, Syntax, is_json};

/// Shuts other programs out, overwrites what is deleted, and keeps old rows out of temporary files.
const PREPARE: &str =
    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY";

/// Rebuilds the database. The copy that this makes has only scrubbed rows, so it may be on disk.
const REBUILD: &str = "PRAGMA temp_store = DEFAULT; VACUUM";

/// New content for one cell.
struct Update {
    /// The quoted name of its column.
    column: String,
    /// What its row has in the columns of [`Table::identity`].
    identity: Vec<Value>,
    cell: Cell,
}

/// The content of a cell. A text is kept as bytes, because it need not be valid UTF-8.
enum Cell {
    Text(Vec<u8>),
    Blob(Vec<u8>),
}

/// Scrubs every table of the database at `path` in one transaction, and then rebuilds it.
pub fn scrub(secrets: &Secrets, path: &Path) -> io::Result<()> {
    scrub_and_rebuild(secrets, path).map_err(io::Error::other)
}

fn scrub_and_rebuild(secrets: &Secrets, path: &Path) -> rusqlite::Result<()> {
    let mut database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    database.execute_batch(PREPARE)?;

    let transaction = database.transaction()?;
    let mut tables = Table::all_in(&transaction)?;
    // The indexes go last, because one may take its text from another table.
    tables.sort_by_key(|table| table.is_search_index);
    for table in &tables {
        scrub_table(secrets, &transaction, table)?;
    }
    transaction.commit()?;
    debug!(
        "scrubbed a database's rows",
        path = path,
        tables = tables.len()
    );

    database.execute_batch(REBUILD)?;
    database.close().map_err(|(_, error)| error)
}

fn scrub_table(secrets: &Secrets, database: &Connection, table: &Table) -> rusqlite::Result<()> {
    let name = &table.name;
    let columns = table.identity.iter();
    let comparisons: Vec<String> = columns.map(|column| format!("{column} = ?")).collect();
    let condition = comparisons.join(" AND ");

    for update in updates_for(secrets, database, table)? {
        let mut values = vec![update.cell.as_value()];
        values.extend(update.identity.iter().map(ValueRef::from));

        let statement = format!("UPDATE {name} SET {} = ? WHERE {condition}", update.column);
        database.execute(&statement, params_from_iter(values))?;
    }

    if table.is_search_index {
        database.execute_batch(&format!("INSERT INTO {name}({name}) VALUES ('rebuild')"))?;
    }
    Ok(())
}

/// Reads all of `table`, and lists an update for each cell that holds a secret.
fn updates_for(
    secrets: &Secrets,
    database: &Connection,
    table: &Table,
) -> rusqlite::Result<Vec<Update>> {
    let statement = format!(
        "SELECT {}, * FROM {}",
        table.identity.join(", "),
        table.name
    );
    let mut query = database.prepare(&statement)?;
    let columns: Vec<String> = query.column_names().map(quoted).collect();

    let mut updates = Vec::new();
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        for (index, column) in columns.iter().enumerate().skip(table.identity.len()) {
            if let Some(cell) = Cell::scrubbed(secrets, row.get_ref(index)?) {
                updates.push(Update {
                    column: column.clone(),
                    identity: identity_of(row, table)?,
                    cell,
                });
            }
        }
    }
    Ok(updates)
}

/// Returns the first values of `row`, which are those that tell it from the others of `table`.
fn identity_of(row: &Row, table: &Table) -> rusqlite::Result<Vec<Value>> {
    let columns = 0..table.identity.len();
    columns.map(|index| row.get(index)).collect()
}

impl Cell {
    /// Returns `old` with markers in place of its secrets, or `None` if it holds none.
    fn scrubbed(secrets: &Secrets, old: ValueRef) -> Option<Self> {
        match old {
            ValueRef::Text(text) => scrubbed_bytes(secrets, text, Length::Free).map(Self::Text),
            // A binary format records its lengths.
            ValueRef::Blob(blob) => scrubbed_bytes(secrets, blob, Length::Fixed).map(Self::Blob),
            _ => None,
        }
    }

    fn as_value(&self) -> ValueRef<'_> {
        match self {
            Self::Text(text) => ValueRef::Text(text),
            Self::Blob(blob) => ValueRef::Blob(blob),
        }
    }
}

fn scrubbed_bytes(secrets: &Secrets, cell: &[u8], length: Length) -> Option<Vec<u8>> {
    // Most cells hold no secret, and need not be parsed.
    if secrets.hits(cell, Syntax::Plain).is_empty() {
        return None;
    }

    // A value of digits alone would pass for JSON, with no string in it to change.
    let starts_with_digit = cell.first().is_some_and(u8::is_ascii_digit);
    let syntax = if is_json(cell) && !starts_with_digit {
        Syntax::Json
    } else {
        Syntax::Plain
    };
    secrets.scrubbed(cell, syntax, length)
}
