//! Reads other programs' config files: INI, TOML and block-style YAML line by line, and JSON.
//!
//! A field is named `section.field`, or `program.field` outside any section. [`servers`] knows
//! where gh, twine, Cargo, npm and kubectl name the server of a login, and [`json`] where Docker
//! does.

mod by_line;
mod json;
mod servers;

use std::path::Path;

use data_encoding::BASE64;
use hushgate_core::Secret;

pub(super) use self::json::docker_registry;
use self::servers::Program;
use super::{HostsFrom, Syntax};
use crate::Field;
use crate::classify::DefaultClass;
use crate::spans::split_once;

/// The reader of a config file in which only a name or a shape makes a value secret.
pub const SETTINGS: Config = Config {
    default_class: DefaultClass::Setting,
};

/// The reader of a file that a person has said holds secrets.
pub const SECRETS: Config = Config {
    default_class: DefaultClass::Secret,
};

/// File names that many programs share, without their extensions.
const GENERIC_NAMES: [&str; 3] = ["config", "credentials", "hosts"];

/// The reader of config files.
pub struct Config {
    default_class: DefaultClass,
}

impl Syntax for Config {
    fn fields(&self, path: &Path, text: &[u8]) -> Vec<Field> {
        let section = program_name(path);
        let program = Program::of(path, text);
        match json::fields(&section, text, program, self.default_class) {
            Some(fields) => fields,
            None => by_line::fields(section, text, program, self.default_class),
        }
    }

    fn hosts_from(&self, path: &Path, text: &[u8]) -> HostsFrom {
        match Program::of(path, text) {
            Program::Gh | Program::Twine | Program::Cargo | Program::Kubectl => HostsFrom::Field,
            Program::Json => HostsFrom::EveryCopy,
            Program::Other => HostsFrom::FieldOrUrl,
        }
    }
}

/// Names the program whose file is at `path`: `npmrc` for `.npmrc`, and `kube` for `.kube/config`.
pub(super) fn program_name(path: &Path) -> String {
    for name in path.iter().rev().take(2) {
        let name = name.to_string_lossy();
        let stem = name.split('.').next().unwrap_or_default();
        if !GENERIC_NAMES.contains(&stem) {
            return name.trim_start_matches('.').to_owned();
        }
    }
    String::new()
}

/// Adds what the value stands for, if npm, Docker or kubectl keep the field `name` in base64.
fn decode_base64(field: &mut Field, name: &str) {
    if !matches!(name, "auth" | "_auth" | "_password" | "client-key-data") {
        return;
    }
    let Ok(decoded) = BASE64.decode(field.value.expose()) else {
        return;
    };
    field.is_base64 = true;
    match (name, split_once(&decoded, b':')) {
        ("client-key-data", _) => field.value = Secret::new(decoded),
        ("auth" | "_auth", Some((_user, password))) => field.readings.push(password.to_vec()),
        _ => field.readings.push(decoded),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field_with(name: &str, decoded: &str) -> Field {
        let text = format!("{name}: {}", BASE64.encode(decoded.as_bytes()));
        SETTINGS
            .fields(Path::new("config"), text.as_bytes())
            .remove(0)
    }

    #[test]
    fn a_file_with_a_generic_name_is_named_after_its_folder() {
        assert_eq!(program_name(Path::new("/h/.npmrc")), "npmrc");
        assert_eq!(program_name(Path::new("/h/.kube/config")), "kube");
        assert_eq!(program_name(Path::new("/h/gh/hosts.yml")), "gh");
    }

    #[test]
    fn a_login_in_base64_gives_its_password() {
        assert_eq!(field_with("_auth", "me:a:b").readings, [b"a:b"]);
        assert_eq!(field_with("_password", "a:b").readings, [b"a:b"]);
        assert_eq!(field_with("client-key-data", "key").value.expose(), b"key");
        assert!(field_with("token", "me:pw").readings.is_empty());
    }
}
