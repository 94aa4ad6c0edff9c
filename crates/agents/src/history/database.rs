//! A SQLite store. Deleted rows linger in its free pages and its log, so the bytes are searched as well as the rows.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, OpenFlags, Row};

use super::text::{self, Syntax};
use super::{Secrets, file};

const COMPANIONS: [&str; 3] = ["-wal", "-journal", "-shm"];

pub fn is_companion(path: &Path) -> bool {
    let name = path.to_string_lossy();
    COMPANIONS.iter().any(|end| {
        name.strip_suffix(end)
            .is_some_and(|database| Path::new(database).is_file())
    })
}

pub fn is_database(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(16).read_to_end(&mut start)?;
    Ok(start == b"SQLite format 3\0")
}

pub fn find(
    secrets: &Secrets,
    path: &Path,
    note: &mut dyn FnMut(usize, SystemTime),
) -> io::Result<()> {
    let (mut undated, modified) = (BTreeSet::new(), path.metadata()?.modified()?);
    let parts = ["", COMPANIONS[0], COMPANIONS[1]]
        .map(|end| PathBuf::from(format!("{}{end}", path.display())));
    for part in parts.iter().filter(|part| part.exists()) {
        file::each_piece(File::open(part)?, |piece| {
            undated.extend(secrets.hits(piece, Syntax::Plain).iter().map(|hit| hit.key));
            Ok(())
        })?;
    }
    // The rows give the dates, and a value that the end of a page has cut in two.
    let mut read_rows = || {
        let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        for table in tables(&database)? {
            let mut query = database.prepare(&format!("SELECT * FROM {}", table.name))?;
            let mut rows = query.query([])?;
            while let Some(row) = rows.next()? {
                let cells = (0..row.as_ref().column_count())
                    .filter_map(|column| row.get_ref(column).ok()?.as_bytes().ok());
                for hit in cells.flat_map(|cell| secrets.hits(cell, Syntax::Plain)) {
                    undated.remove(&hit.key);
                    note(hit.key, time_of(row).unwrap_or(modified));
                }
            }
        }
        Ok::<_, rusqlite::Error>(())
    };
    // Of one that is locked or damaged, the bytes have told enough.
    let _ = read_rows();
    undated.into_iter().for_each(|key| note(key, modified));
    Ok(())
}

fn time_of(row: &Row) -> Option<SystemTime> {
    let names = row.as_ref().column_names().enumerate();
    names
        .filter(|(_, name)| name.contains("created") || name.contains("time") || *name == "ts")
        .find_map(|(column, _)| {
            text::time(&match row.get_ref(column).ok()? {
                ValueRef::Integer(number) => number.into(),
                other => other.as_str().ok()?.into(),
            })
        })
}

struct Table {
    /// Quoted.
    name: String,
    is_search_index: bool,
    /// The columns that tell its rows apart.
    identity: Vec<String>,
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn tables(database: &Connection) -> rusqlite::Result<Vec<Table>> {
    let listing = "SELECT list.name, list.type = 'virtual', wr FROM pragma_table_list AS list JOIN sqlite_schema USING (name) \
                   WHERE list.type = 'table' OR (list.type = 'virtual' AND sql LIKE '%USING fts%')";
    let table = |row: &Row| {
        let (name, has_no_rowid): (String, bool) = (row.get(0)?, row.get(2)?);
        let mut keys = database.prepare("SELECT name FROM pragma_table_info(?) WHERE pk")?;
        let keys = keys
            .query_map([&name], |key| Ok(quoted(&key.get::<_, String>(0)?)))?
            .collect::<Result<_, _>>()?;
        Ok(Table {
            name: quoted(&name),
            is_search_index: row.get(1)?,
            identity: if has_no_rowid {
                keys
            } else {
                vec!["rowid".to_owned()]
            },
        })
    };
    database.prepare(listing)?.query_map([], table)?.collect()
}

/// In one transaction, and then rebuilt so that no old page is left.
pub fn scrub(secrets: &Secrets, path: &Path) -> io::Result<()> {
    let attempt = || {
        let mut database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        database
            .execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")?;
        let transaction = database.transaction()?;
        let mut tables = tables(&transaction)?;
        // An index may take its text from another table.
        tables.sort_by_key(|table| table.is_search_index);
        tables
            .iter()
            .try_for_each(|table| scrub_table(secrets, &transaction, table))?;
        transaction.commit()?;
        database.execute_batch("PRAGMA temp_store = DEFAULT; VACUUM")?;
        database.close().map_err(|(_, error)| error)
    };
    attempt().map_err(io::Error::other)
}

fn scrub_table(
    secrets: &Secrets,
    database: &Connection,
    Table {
        name,
        identity,
        is_search_index,
    }: &Table,
) -> rusqlite::Result<()> {
    let mut query = database.prepare(&format!("SELECT {}, * FROM {name}", identity.join(", ")))?;
    let columns: Vec<String> = query.column_names().map(quoted).collect();
    let condition = identity
        .iter()
        .map(|column| format!("{column} = ?"))
        .collect::<Vec<_>>()
        .join(" AND ");
    let (mut rows, mut changes) = (query.query([])?, Vec::new());
    while let Some(row) = rows.next()? {
        for (number, column) in columns.iter().enumerate().skip(identity.len()) {
            let (cell, is_text) = match row.get_ref(number)? {
                ValueRef::Text(cell) => (cell, true),
                ValueRef::Blob(cell) => (cell, false),
                _ => continue,
            };
            let is_json = || {
                serde_json::from_slice::<serde::de::IgnoredAny>(cell).is_ok()
                    && !cell[0].is_ascii_digit()
            };
            if !secrets.hits(cell, Syntax::Plain).is_empty()
                && let Some(scrubbed) = secrets.scrubbed(
                    cell,
                    if is_json() {
                        Syntax::Json
                    } else {
                        Syntax::Plain
                    },
                    !is_text,
                )
            {
                let key = (0..identity.len())
                    .map(|number| row.get(number))
                    .collect::<Result<Vec<Value>, _>>()?;
                changes.push((column, is_text, scrubbed, key));
            }
        }
    }
    for (column, is_text, scrubbed, key) in &changes {
        let cell = if *is_text {
            ValueRef::Text(scrubbed)
        } else {
            ValueRef::Blob(scrubbed)
        };
        let values = [cell].into_iter().chain(key.iter().map(ValueRef::from));
        database.execute(
            &format!("UPDATE {name} SET {column} = ? WHERE {condition}"),
            rusqlite::params_from_iter(values),
        )?;
    }
    if *is_search_index {
        database.execute_batch(&format!("INSERT INTO {name}({name}) VALUES ('rebuild')"))?;
    }
    Ok(())
}
