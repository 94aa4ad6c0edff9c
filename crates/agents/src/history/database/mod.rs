//! Searches and scrubs a history that is a SQLite database.
//!
//! Deleted rows linger in its free pages and its log, so the bytes are searched as well as the
//! rows, and a scrubbed database is rebuilt.

mod scrubbing;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hushgate_platform::log::debug;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row};
use serde_json::Value;

pub use self::scrubbing::scrub;
use self::table::Table;
use super::secrets::note_sighting;
use super::text::Syntax;
use super::{Secrets, Sightings, fields, file};

/// The first bytes of every SQLite database.
const HEADER: &[u8] = b"SQLite format 3\0";

/// What is added to a database's name for the files beside it. The last is only an index.
const COMPANIONS: &[&str] = &["-wal", "-journal", "-shm"];

/// What is added to a database's name for each of the files that hold its pages.
const FILES_WITH_PAGES: &[&str] = &["", "-wal", "-journal"];

/// Returns whether `path` is one of the files that SQLite keeps beside a database.
pub fn is_companion(path: &Path) -> bool {
    let name = path.to_string_lossy();
    COMPANIONS
        .iter()
        .filter_map(|ending| name.strip_suffix(ending))
        .any(|database| Path::new(database).is_file())
}

/// Returns whether the file at `path` starts as a SQLite database does.
pub fn is_database(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    let mut file = File::open(path)?.take(HEADER.len() as u64);
    file.read_to_end(&mut start)?;
    Ok(start == HEADER)
}

/// Tells which secrets are in the database at `path`. A row's own time counts, or else the file's.
pub fn find(secrets: &Secrets, path: &Path) -> io::Result<Sightings> {
    let modified = path.metadata()?.modified()?;
    let in_bytes = keys_in_bytes(secrets, path)?;

    // The rows give the dates, and a value that the end of a page has cut in two.
    let mut sightings = Sightings::new();
    if let Err(error) = find_in_rows(secrets, path, modified, &mut sightings) {
        // Of a database that is locked or damaged, the bytes have told enough. SQLite's message
        // may quote the database, so only its code is logged.
        let code = error.sqlite_error().map(|error| error.extended_code.get());
        debug!("cannot read a database's rows", path = path, code = code);
    }

    for key in in_bytes {
        sightings.entry(key).or_insert((modified, modified));
    }
    Ok(sightings)
}

/// Returns the positions of the keys whose values are anywhere in the database's files.
fn keys_in_bytes(secrets: &Secrets, path: &Path) -> io::Result<BTreeSet<usize>> {
    let mut keys = BTreeSet::new();
    for ending in FILES_WITH_PAGES {
        let part = PathBuf::from(format!("{}{ending}", path.display()));
        if !part.exists() {
            continue;
        }

        file::each_piece(File::open(part)?, |piece| {
            let hits = secrets.hits(piece, Syntax::Plain);
            keys.extend(hits.iter().map(|hit| hit.key));
            Ok(())
        })?;
    }
    Ok(keys)
}

/// Adds the secrets in every row to `sightings`. What it has found before an error stays there.
fn find_in_rows(
    secrets: &Secrets,
    path: &Path,
    modified: SystemTime,
    sightings: &mut Sightings,
) -> rusqlite::Result<()> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    for table in Table::all_in(&database)? {
        let mut query = database.prepare(&format!("SELECT * FROM {}", table.name))?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            for key in keys_in_row(secrets, row) {
                note_sighting(sightings, key, time_of(row).unwrap_or(modified));
            }
        }
    }
    Ok(())
}

/// Returns the positions of the keys whose values are in the texts and blobs of `row`.
fn keys_in_row(secrets: &Secrets, row: &Row) -> BTreeSet<usize> {
    let mut keys = BTreeSet::new();
    for column in 0..row.as_ref().column_count() {
        if let Ok(ValueRef::Text(cell) | ValueRef::Blob(cell)) = row.get_ref(column) {
            let hits = secrets.hits(cell, Syntax::Plain);
            keys.extend(hits.iter().map(|hit| hit.key));
        }
    }
    keys
}

/// Returns the time in the first column of `row` that is named like a time and holds one.
fn time_of(row: &Row) -> Option<SystemTime> {
    for (column, name) in row.as_ref().column_names().enumerate() {
        let is_named_so = name.contains("created") || name.contains("time") || name == "ts";
        if is_named_so && let Some(time) = time_in(row, column) {
            return Some(time);
        }
    }
    None
}

fn time_in(row: &Row, column: usize) -> Option<SystemTime> {
    let written = match row.get_ref(column).ok()? {
        ValueRef::Integer(number) => Value::from(number),
        other => Value::from(other.as_str().ok()?),
    };
    fields::time(&written)
}
