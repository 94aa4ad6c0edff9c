//! Lists the tables of a database whose schema is not known.

use rusqlite::{Connection, Row};

/// Selects each ordinary table and full-text index: its name, whether it is such an index, and
/// whether it is `WITHOUT ROWID`.
const TABLES: &str = "\
    SELECT list.name, list.type = 'virtual', wr \
    FROM pragma_table_list AS list JOIN sqlite_schema USING (name) \
    WHERE list.type = 'table' OR (list.type = 'virtual' AND sql LIKE '%USING fts%')";

/// Selects the names of the columns of a table's primary key.
const PRIMARY_KEY: &str = "SELECT name FROM pragma_table_info(?) WHERE pk";

/// A table that may hold text. Its names are quoted, so that they can go into a statement.
pub struct Table {
    pub name: String,
    /// Whether it is a full-text index, which keeps the words of its text in tables of its own.
    pub is_search_index: bool,
    /// The columns that tell its rows apart.
    pub identity: Vec<String>,
}

impl Table {
    /// Lists the ordinary tables and the full-text indexes of `database`.
    pub fn all_in(database: &Connection) -> rusqlite::Result<Vec<Self>> {
        let mut query = database.prepare(TABLES)?;
        let tables = query.query_map([], |row| Self::of_row(database, row))?;
        tables.collect()
    }

    /// Describes the table in one `row` of [`TABLES`].
    fn of_row(database: &Connection, row: &Row) -> rusqlite::Result<Self> {
        let name: String = row.get(0)?;
        let is_search_index = row.get(1)?;
        let has_no_rowid: bool = row.get(2)?;

        let primary_key = primary_key(database, &name)?;
        let identity = if has_no_rowid {
            primary_key
        } else {
            vec!["rowid".to_owned()]
        };

        Ok(Self {
            name: quoted(&name),
            is_search_index,
            identity,
        })
    }
}

/// Quotes the `name` of a table or a column for a statement.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Lists the quoted columns of the primary key of `table`.
fn primary_key(database: &Connection, table: &str) -> rusqlite::Result<Vec<String>> {
    let mut query = database.prepare(PRIMARY_KEY)?;
    let columns = query.query_map([table], |row| Ok(quoted(&row.get::<_, String>(0)?)))?;
    columns.collect()
}
