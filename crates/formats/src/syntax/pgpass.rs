//! Reads `.pgpass`, whose lines are `host:port:database:user:password`.
//!
//! A backslash escapes the next character.

use std::path::Path;

use hushgate_core::Secret;

use super::lines::{Line, entry_of, lines, without_backslashes};
use super::{Syntax, spaces};
use crate::classify::DefaultClass;
use crate::{Endpoint, Endpoints, Field, Scheme};

/// The reader of PostgreSQL's password file.
pub struct Pgpass;

/// The columns of one line, with their escapes. One that the line lacks is empty.
struct Columns<'t> {
    host: &'t [u8],
    port: &'t [u8],
    database: &'t [u8],
    user: &'t [u8],
    password: &'t [u8],
}

impl Syntax for Pgpass {
    fn fields(&self, _path: &Path, text: &[u8]) -> Vec<Field> {
        let mut fields = Vec::new();
        for line in lines(text) {
            let columns = Columns::of(line.uncommented());
            let endpoints = match line.for_hosts() {
                Some(whole) => columns.endpoint(host_of(&whole)).into(),
                None => Endpoints::default(),
            };
            // Many such files start with a comment that names the columns.
            let is_heading = line.trimmed.starts_with(b"#") && !columns.has_port();
            if is_heading || line.is_blank() {
                continue;
            }

            for field in columns.fields(&line) {
                fields.push(Field {
                    extent: line.span(),
                    endpoints: endpoints.clone(),
                    is_commented_out: line.is_comment(),
                    ..field
                });
            }
        }
        fields
    }
}

impl<'t> Columns<'t> {
    fn of(mut rest: &'t [u8]) -> Self {
        Self {
            host: take_column(&mut rest),
            port: take_column(&mut rest),
            database: take_column(&mut rest),
            user: take_column(&mut rest),
            password: rest,
        }
    }

    fn has_port(&self) -> bool {
        let port = without_backslashes(self.port);
        port == b"*" || port.iter().all(u8::is_ascii_digit)
    }

    fn endpoint(&self, host: &str) -> Endpoint {
        Endpoint {
            scheme: Scheme::Postgres,
            host: host.to_owned(),
            port: String::from_utf8_lossy(self.port).parse().ok(),
            user: Some(Secret::new(without_backslashes(self.user))),
        }
    }

    fn fields(&self, line: &Line) -> [Field; 4] {
        let password = Field::new(
            "pgpass.password".to_owned(),
            spaces::trim(&without_backslashes(self.password)),
            line.span_of(spaces::trim(self.password)),
            DefaultClass::Credential,
        );
        [
            setting(line, "pgpass.host", self.host),
            setting(line, "pgpass.database", self.database),
            setting(line, "pgpass.user", self.user),
            password,
        ]
    }
}

/// Returns the host of `line`. One with an escape in it stays so, and is no valid name.
fn host_of(line: &str) -> &str {
    entry_of(line).split(':').next().unwrap_or_default().trim()
}

fn setting(line: &Line, name: &str, column: &[u8]) -> Field {
    Field::new(
        name.to_owned(),
        without_backslashes(column),
        line.span_of(column),
        DefaultClass::Setting,
    )
}

/// Takes the text up to the first colon that is not escaped, and that colon, from `rest`.
fn take_column<'t>(rest: &mut &'t [u8]) -> &'t [u8] {
    let line = *rest;
    let mut at = 0;
    while let Some(&byte) = line.get(at) {
        match byte {
            b':' => {
                *rest = &line[at + 1..];
                return &line[..at];
            }
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    *rest = &line[line.len()..];
    line
}

#[cfg(test)]
mod tests {
    use super::super::tests::described;
    use super::*;

    fn passwords(text: &str) -> Vec<String> {
        described(&Pgpass, ".pgpass", text, "pgpass.password")
    }

    #[test]
    fn each_password_has_the_server_of_its_line() {
        assert_eq!(
            passwords("a.test:5433:*:me:one\r\n\r\n  b.test:*:*:you: two \r\n"),
            ["one <one> me@a.test:5433", "two <two> you@b.test"]
        );
    }

    #[test]
    fn a_password_may_have_colons_and_escapes() {
        assert_eq!(passwords(r"db:*:a\:b:me:x:y\\z"), [r"x:y\z <x:y\\z> me@db"]);
    }

    #[test]
    fn a_commented_entry_counts_but_a_heading_does_not() {
        assert_eq!(
            passwords("# hostname:port:database:username:password\n#db:5432:*:me:old"),
            ["#old <old> me@db:5432"]
        );
    }

    #[test]
    fn a_value_after_a_lone_carriage_return_is_found() {
        assert_eq!(passwords("db:*:*:me:one\rdb:*:*:me:two").len(), 2);
    }

    #[test]
    fn an_entry_after_a_lone_carriage_return_does_not_get_the_earlier_host() {
        assert_eq!(
            passwords("localhost:*:*:me:one\rdb.test:*:*:me:two"),
            ["one <one> me@localhost", "two <two>"]
        );
    }
}
