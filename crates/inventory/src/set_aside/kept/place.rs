//! Describes where in a file of settings a value sits, so that an edit which moves it can be told.
//!
//! This is for JSON, YAML and the rest what `EnvFile::at` is for an env file.
//!
//! Security property: a place includes the field's name and the remote hosts that are beside it.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;

use hushgate_core::url::{UrlParts, without_port};
use hushgate_formats::env_file::route;
use hushgate_formats::spans::line_around;
use hushgate_formats::{Field, Format, Scheme};
use zeroize::Zeroizing;

/// How the name of a field that says where a server is ends, in small letters and without signs.
#[rustfmt::skip]
const HOST_NAME_ENDS: [&str; 10] = [
    "host", "hosts", "hostname", "hostaddr", "server", "url", "uri", "endpoint", "address", "addr",
];

/// The starts of such names that tie them to no secret in particular, and so to all beside them.
const GENERAL_STARTS: [&str; 4] = ["base", "api", "apibase", "jdbc"];

const QUOTES: &[u8] = b"\"'";

/// What stands around a stand-in, as far as that decides where its value goes and how it is read.
#[derive(Clone, Default)]
pub struct FieldPlace {
    /// The name of its field. It is empty in a comment.
    pub key: String,
    /// The host of the URL that it is in, without the port.
    pub url_host: String,
    /// The servers that the file names for it, except for databases on this machine.
    pub hosts: BTreeSet<Vec<u8>>,
    /// All of the field's value that decides where a secret in it goes, or else a comment's line.
    pub route: Zeroizing<Vec<u8>>,
    /// The field's value as its program reads it.
    pub value: Zeroizing<Vec<u8>>,
    /// The quotes that open the value.
    pub quotes: Vec<u8>,
    /// How far the line is indented.
    pub indentation: usize,
    /// Where the value is written, with its quotes.
    pub written: Range<usize>,
}

/// The text of a source that is no env file, with its fields.
pub struct FieldFile<'t> {
    text: &'t [u8],
    format: Format,
    /// The fields, in their order.
    pub fields: Vec<Field>,
    /// The line at which the text stops being in its syntax, if it does.
    pub broken_line: Option<usize>,
    /// The fields that name a remote server, by the name of what they are in.
    servers: HashMap<String, Vec<Server>>,
}

/// A field such as `db_host`, which names a server.
struct Server {
    /// What precedes the end of its name, such as `db`.
    start: String,
    host: Vec<u8>,
}

/// Tells whether an agent may change the other fields of a source in this `format` at `path`.
///
/// In a file such as `.npmrc` it may not, because any setting there can redirect a login.
pub fn is_edited_by_field(format: Format, path: &Path) -> bool {
    match format {
        Format::Settings(_) | Format::Secrets(_) | Format::OneValue => true,
        Format::Unknown => path
            .extension()
            .is_some_and(|extension| extension == "json"),
        _ => false,
    }
}

impl<'t> FieldFile<'t> {
    /// Reads the `text` of the file at `path`, which is in `format`.
    pub fn parse(format: Format, path: &Path, text: &'t [u8]) -> Self {
        let parsed = format.parse(path, text);
        let mut servers = HashMap::<String, Vec<Server>>::new();
        for field in &parsed.fields {
            if let Some(server) = Server::of(field) {
                let (parent, _) = split_name(&field.name);
                servers.entry(parent.to_owned()).or_default().push(server);
            }
        }
        Self {
            text,
            format,
            fields: parsed.fields,
            broken_line: parsed.broken_line,
            servers,
        }
    }

    /// Returns the field that is in force under the name `key`.
    pub fn named(&self, key: &str) -> Option<&Field> {
        let mut fields = self.fields.iter();
        fields.find(|field| field.name == key && !field.is_commented_out)
    }

    /// Describes what stands around the stand-in or the marker at `range`.
    pub fn at(&self, range: &Range<usize>) -> FieldPlace {
        let line = &self.text[line_around(self.text, range)];
        let mut place = FieldPlace {
            route: line.trim_ascii().to_vec().into(),
            indentation: line.len() - line.trim_ascii_start().len(),
            written: range.clone(),
            ..FieldPlace::default()
        };
        let field = Field::at(&self.fields, range);
        let Some(field) = field.filter(|field| field.span.contains(&range.start)) else {
            return place;
        };
        // A stand-in for one value is no value to its reader, so its line alone is its place.
        if self.format == Format::OneValue {
            return place;
        }

        let value = if field.is_base64 {
            &self.text[field.span.clone()]
        } else {
            field.value.expose()
        };
        let host = UrlParts::parse(value).map(|url| without_port(&value[url.host]));

        place.key = field.name.replace(['\r', '\n'], " ");
        place.url_host = host.unwrap_or_default().escape_ascii().to_string();
        place.hosts = self.hosts_of(field);
        place.route = route::of(value).into();
        place.value = value.to_vec().into();
        place.written = self.written_at(field);
        place.quotes = self.quotes_around(&field.span).to_vec();
        place
    }

    /// Returns where the value of `field` is written, with its quotes.
    pub fn written_at(&self, field: &Field) -> Range<usize> {
        let quotes = self.quotes_around(&field.span).len();
        field.span.start - quotes..field.span.end + quotes
    }

    /// Returns the servers that its reader gives `field`, and those that its neighbours name.
    fn hosts_of(&self, field: &Field) -> BTreeSet<Vec<u8>> {
        let mut hosts = BTreeSet::new();
        for endpoint in field.endpoints.iter() {
            let host = endpoint.host.as_bytes();
            if !route::is_nearby(host) {
                hosts.insert(host.to_vec());
            } else if endpoint.scheme == Scheme::Https {
                // On this machine, anyone can listen on another port.
                let port = endpoint.port.unwrap_or_default();
                hosts.insert(format!("{}:{port}", endpoint.host).into_bytes());
            }
        }

        let (parent, own_name) = split_name(&field.name);
        let own_name = plain(own_name);
        for server in self.servers.get(parent).into_iter().flatten() {
            if own_name.starts_with(&server.start) || GENERAL_STARTS.contains(&&*server.start) {
                hosts.insert(server.host.clone());
            }
        }
        hosts
    }

    /// Returns the quotes before `span`, as far as the same ones follow it.
    fn quotes_around(&self, span: &Range<usize>) -> &[u8] {
        let before = self.text[..span.start].iter().rev();
        let length = before
            .zip(&self.text[span.end..])
            .take_while(|(opening, closing)| opening == closing && QUOTES.contains(opening))
            .count();
        &self.text[span.start - length..span.start]
    }
}

impl Server {
    /// Describes `field`, if it is in force and names a server that is not nearby.
    fn of(field: &Field) -> Option<Self> {
        let name = plain(split_name(&field.name).1);
        let start = HOST_NAME_ENDS
            .iter()
            .find_map(|end| name.strip_suffix(end))?;

        let value = field.value.expose();
        let address = UrlParts::parse(value).map_or(value, |url| &value[url.host]);
        let host = without_port(address);
        if field.is_commented_out || route::is_nearby(host) {
            return None;
        }
        Some(Self {
            start: start.to_owned(),
            host: host.to_vec(),
        })
    }
}

/// Splits a field's name into that of what it is in, and its own.
fn split_name(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or(("", name))
}

/// Returns the letters and digits of `name`, in small letters.
fn plain(name: &str) -> String {
    let characters = name.chars().filter(char::is_ascii_alphanumeric);
    characters
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

#[cfg(test)]
mod tests {
    use hushgate_formats::{Language, spans};

    use super::*;

    fn place_in(text: &str) -> FieldPlace {
        let format = Format::Settings(Language::Json);
        let file = FieldFile::parse(format, Path::new("app.json"), text.as_bytes());
        file.at(&spans::occurrences(text.as_bytes(), "HERE").next().unwrap())
    }

    #[test]
    fn a_host_counts_if_it_is_beside_the_value_and_its_name_fits() {
        let place = place_in(
            r#"{"a": {"db_password": "HERE", "db_host": "one.test:5432", "docs_url": "https://two.test",
                "url": "https://three.test/v1", "hostname": "localhost"}, "host": "four.test"}"#,
        );

        assert_eq!(place.key, "a.db_password");
        assert_eq!(place.quotes, b"\"");
        assert!(place.hosts.contains(&b"one.test"[..]) && place.hosts.contains(&b"three.test"[..]));
        assert!(
            !place.hosts.contains(&b"two.test"[..]) && !place.hosts.contains(&b"localhost"[..])
        );
    }

    #[test]
    fn a_urls_port_and_database_are_no_part_of_its_route() {
        let before = place_in(r#"{"url": "postgres://app:HERE@db.test/a"}"#);
        let after = place_in(r#"{"url": "postgres://app:HERE@db.test:6543/b"}"#);

        assert_eq!(before.url_host, "db.test");
        assert!(before.route == after.route && before.hosts == after.hosts);
    }
}
