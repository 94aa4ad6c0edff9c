//! Reads from Compose files where the passwords of their databases are written.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_inventory::files;
use yaml_rust2::{Yaml, YamlLoader};

const STEMS: [&str; 2] = ["compose", "docker-compose"];
const VARIANTS: [&str; 4] = ["", ".override", ".dev", ".local"];
const EXTENSIONS: [&str; 2] = ["yaml", "yml"];

/// Words of which a database's image has one in its name.
const IMAGES: [&str; 11] = [
    "postgres",
    "postgresql",
    "postgis",
    "pgvector",
    "timescaledb",
    "mysql",
    "mariadb",
    "mongo",
    "mongodb",
    "redis",
    "valkey",
];
/// Words that may follow one of those. Any other, as in `postgres-exporter`, names a client.
const EDITIONS: [&str; 4] = ["server", "stack", "community", "ha"];

/// The variables from which those images take a password.
const PASSWORDS: [&str; 10] = [
    "POSTGRES_PASSWORD",
    "POSTGRESQL_PASSWORD",
    "MYSQL_PASSWORD",
    "MYSQL_ROOT_PASSWORD",
    "MARIADB_PASSWORD",
    "MARIADB_ROOT_PASSWORD",
    "MONGO_INITDB_ROOT_PASSWORD",
    "MONGODB_ROOT_PASSWORD",
    "REDIS_PASSWORD",
    "VALKEY_PASSWORD",
];

/// Bounds how deeply a file can nest, which the parser does by recursion.
const LONGEST_LINE: usize = 1000;

/// A place from which a database gets its password.
pub(super) struct PasswordUse {
    pub(super) service: String,
    pub(super) file: PathBuf,
    /// A variable, `service.VARIABLE` in a Compose file, or `VARIABLE=value` if only that counts.
    pub(super) key: String,
}

struct Service {
    name: String,
    /// The Compose file that has these settings. Others may have more for the same name.
    file: PathBuf,
    settings: Yaml,
}

/// Lists the passwords of the databases that the Compose files in `folder` run.
pub(super) fn uses_in(folder: &Path) -> Vec<PasswordUse> {
    let mut services = Vec::new();
    for stem in STEMS {
        for variant in VARIANTS {
            for extension in EXTENSIONS {
                let file = folder.join(format!("{stem}{variant}.{extension}"));
                services.extend(services_in(&file).unwrap_or_default());
            }
        }
    }

    let databases = services.iter().filter(|service| service.is_database());
    let databases = BTreeSet::from_iter(databases.map(|service| &service.name));
    let mut uses = Vec::new();
    for service in &services {
        if databases.contains(&service.name) && is_only_a_name(&service.name) {
            uses.extend(service.password_uses(folder));
        }
    }
    uses
}

/// Tells whether a service's `name` can be neither a domain nor an address.
fn is_only_a_name(name: &str) -> bool {
    name.starts_with(|sign: char| sign.is_ascii_alphabetic())
        && name
            .chars()
            .all(|sign| sign.is_ascii_alphanumeric() || "-_".contains(sign))
}

fn services_in(file: &Path) -> Option<Vec<Service>> {
    let text = files::read_text(file).ok()??;
    if text.lines().any(|line| line.len() > LONGEST_LINE) {
        return None;
    }
    // Aliases become plain words, since expanding them can take any amount of memory.
    let documents = YamlLoader::load_from_str(&text.replace('*', "_")).ok()?;

    let mut services = Vec::new();
    for (name, settings) in documents.first()?["services"].as_hash()? {
        services.push(Service {
            name: name.as_str()?.to_owned(),
            file: file.to_owned(),
            settings: settings.clone(),
        });
    }
    Some(services)
}

impl Service {
    fn is_database(&self) -> bool {
        let image = self.settings["image"].as_str().unwrap_or_default();
        let name = image.rsplit('/').next().unwrap_or_default();
        let name = name.split([':', '@']).next().unwrap_or_default();
        let mut words = name.split('-');
        words.next().is_some_and(|word| IMAGES.contains(&word))
            && words.all(|word| EDITIONS.contains(&word))
    }

    fn password_uses(&self, folder: &Path) -> Vec<PasswordUse> {
        let mut uses = Vec::new();
        for (name, value) in self.environment() {
            if !PASSWORDS.contains(&name) {
                continue;
            }
            if let Some(variable) = value.map_or(Some(name), variable_in) {
                uses.push(self.use_of(folder.join(".env"), variable));
            } else if let Some(value) = value {
                uses.push(self.use_of(self.file.clone(), &format!("{}.{name}", self.name)));
                uses.push(self.use_of(folder.join(".env"), &format!("{name}={value}")));
            }
        }
        for file in self.env_files() {
            let path = PathBuf::from_iter(folder.join(file).components());
            if path.starts_with(folder) {
                uses.extend(PASSWORDS.map(|key| self.use_of(path.clone(), key)));
            }
        }
        uses
    }

    fn use_of(&self, file: PathBuf, key: &str) -> PasswordUse {
        PasswordUse {
            service: self.name.clone(),
            file,
            key: key.to_owned(),
        }
    }

    /// Lists its variables. One with no value is taken over from Compose's own.
    fn environment(&self) -> Vec<(&str, Option<&str>)> {
        let mut variables = Vec::new();
        match &self.settings["environment"] {
            Yaml::Hash(map) => {
                for (name, value) in map {
                    let value = (!value.is_null()).then(|| value.as_str().unwrap_or_default());
                    variables.extend(name.as_str().map(|name| (name, value)));
                }
            }
            Yaml::Array(list) => {
                for entry in list.iter().filter_map(Yaml::as_str) {
                    variables.push(match entry.split_once('=') {
                        Some((name, value)) => (name, Some(value)),
                        None => (entry, None),
                    });
                }
            }
            _ => {}
        }
        variables
    }

    fn env_files(&self) -> Vec<&str> {
        let entries = match &self.settings["env_file"] {
            Yaml::Array(list) => list,
            one => std::slice::from_ref(one),
        };
        let paths = entries
            .iter()
            .filter_map(|entry| entry.as_str().or(entry["path"].as_str()));
        paths.collect()
    }
}

/// Returns the name in a `value` such as `$NAME`, `${NAME}` or `${NAME:-default}`.
pub(super) fn variable_in(value: &str) -> Option<&str> {
    let rest = value.strip_prefix('$')?;
    let rest = rest.strip_prefix('{').unwrap_or(rest);
    let mut words = rest.split(|sign: char| !sign.is_ascii_alphanumeric() && sign != '_');
    words.next().filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_passwords_of_a_databases_own_service_count() {
        let folder = tempfile::tempdir().unwrap();
        let main = "x-a: &a {b: c}\nservices:\n  db:\n    image: docker.io/postgres:17\n    \
                    labels: *a\n    environment:\n      POSTGRES_PASSWORD: ${DB_PASSWORD:?}\n      \
                    OTHER: $API_TOKEN\n  sql:\n    image: mysql\n    \
                    env_file: /elsewhere/.env\n  exporter:\n    \
                    image: postgres-exporter\n    env_file: .env\n";
        let other = "services:\n  sql:\n    environment: [MYSQL_PASSWORD, MYSQL_ROOT_PASSWORD=a]\n";
        std::fs::write(folder.path().join("compose.yaml"), main).unwrap();
        std::fs::write(folder.path().join("compose.override.yml"), other).unwrap();

        let uses = uses_in(folder.path()).into_iter().map(|found| {
            let file = found.file.file_name().unwrap().display();
            format!("{} {file} {}", found.service, found.key)
        });

        assert_eq!(
            Vec::from_iter(uses),
            [
                "db .env DB_PASSWORD",
                "sql .env MYSQL_PASSWORD",
                "sql compose.override.yml sql.MYSQL_ROOT_PASSWORD",
                "sql .env MYSQL_ROOT_PASSWORD=a"
            ]
        );
    }
}
