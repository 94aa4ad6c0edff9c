//! Tests that no row, index or free page of a scrubbed database keeps a secret.

use std::fs;

use super::*;
use crate::history::testing::{at, record, secrets};
use crate::testing::{MARKER, Project, VALUE};

/// Makes a database with `statements`, in which `$VALUE` stands for the secret.
fn database(project: &Project, statements: &str) -> PathBuf {
    let path = project.context.directory.join("history.db");
    let connection = Connection::open(&path).unwrap();
    let statements = statements.replace("$VALUE", VALUE);
    connection.execute_batch(&statements).unwrap();
    path
}

fn text_from(path: &Path, query: &str) -> String {
    let connection = Connection::open(path).unwrap();
    connection.query_row(query, [], |row| row.get(0)).unwrap()
}

/// Returns whether the file has the secret, also in the lower case that an index gives it.
fn has_value(path: &Path) -> bool {
    let content = String::from_utf8_lossy(&fs::read(path).unwrap()).to_lowercase();
    content.contains(&VALUE.to_lowercase())
}

#[test]
fn a_rows_own_time_counts() {
    let project = Project::new();
    let path = database(
        &project,
        "CREATE TABLE a(timeout, created_at, body);
         INSERT INTO a VALUES (30, 1000000000000, '$VALUE'), (30, 1200000000, 'clean'),
             (30, '2001-09-09T01:46:50Z', CAST('$VALUE' AS BLOB));",
    );

    let sightings = secrets(&project).find(&record(&path)).unwrap();

    let periods: Vec<_> = sightings.into_values().collect();
    assert_eq!(periods, [(at(1_000_000_000), at(1_000_000_010))]);
}

#[test]
fn a_deleted_row_is_found_and_scrubbed() {
    let project = Project::new();
    let path = database(
        &project,
        "PRAGMA secure_delete = OFF; CREATE TABLE a(body);
         INSERT INTO a VALUES ('the key is $VALUE.'), ('kept'); DELETE FROM a WHERE rowid = 1;",
    );
    let secrets = secrets(&project);
    assert_eq!(secrets.find(&record(&path)).unwrap().len(), 1);

    secrets.scrub(&record(&path)).unwrap();

    assert!(!has_value(&path));
    assert_eq!(text_from(&path, "SELECT body FROM a"), "kept");
}

#[test]
fn cells_keep_their_types_and_a_blob_its_length() {
    let project = Project::new();
    let path = database(
        &project,
        r#"CREATE TABLE "odd ""name"(a, b, "the text", data, PRIMARY KEY (a, b)) WITHOUT ROWID;
           INSERT INTO "odd ""name" VALUES
               (1, 1, '{"k": "$VALUE"}', CAST('$VALUE' AS BLOB)), (1, 2, 'clean', 7);"#,
    );

    secrets(&project).scrub(&record(&path)).unwrap();

    let query = r#"SELECT group_concat(printf('%s %s %s', "the text", typeof(data), data), '; ')
                   FROM "odd ""name""#;
    let expected = format!(r#"{{"k": "{MARKER}"}} blob [REDACTED]******; clean integer 7"#);
    assert_eq!(text_from(&path, query), expected);
}

#[test]
fn a_search_index_loses_the_value_and_still_works() {
    let project = Project::new();
    let path = database(
        &project,
        "CREATE VIRTUAL TABLE words USING fts5(body, content = 'turns');
         CREATE TABLE turns(body); INSERT INTO turns VALUES ('use $VALUE here');
         INSERT INTO words(words) VALUES ('rebuild');",
    );

    secrets(&project).scrub(&record(&path)).unwrap();

    assert!(!has_value(&path));
    let found = text_from(&path, "SELECT body FROM words WHERE words MATCH 'here'");
    assert_eq!(found, format!("use {MARKER} here"));
}

#[test]
fn a_damaged_database_is_searched_by_its_bytes_and_not_rewritten() {
    let project = Project::new();
    let content = format!("SQLite format 3\0 {VALUE} ");
    let path = project.write("damaged.db", &content);
    let secrets = secrets(&project);

    assert_eq!(secrets.find(&record(&path)).unwrap().len(), 1);
    assert!(secrets.scrub(&record(&path)).is_err());
    assert_eq!(fs::read_to_string(path).unwrap(), content);
}

#[test]
fn a_secret_that_cannot_be_replaced_is_an_error() {
    let project = Project::new();
    let path = database(&project, "CREATE TABLE a(body DEFAULT '$VALUE');");

    let error = secrets(&project).scrub(&record(&path)).unwrap_err();

    assert!(error.to_string().starts_with("a secret is left"));
}
