//! Tells the syntax of a file whose name does not say whether it holds secrets.

use std::ffi::OsStr;
use std::path::Path;

use super::{Format, Language};

/// Words in a file's name which say that it has no real values.
const EXAMPLE_WORDS: [&str; 8] = [
    "example", "examples", "sample", "template", "tmpl", "tpl", "dist", "schema",
];

/// What people and tools add to the name of a copy.
const COPY_ENDINGS: [&str; 6] = [".bak", ".backup", ".orig", ".old", ".save", ".local"];

/// Words in the names of files that describe packages, APIs or texts, and are full of words such
/// as `token` and `password`.
#[rustfmt::skip]
const DESCRIBING_WORDS: [&str; 13] = [
    "lock", "shrinkwrap", "openapi", "swagger", "asyncapi", "tsconfig", "jsconfig", "messages",
    "translation", "translations", "tokenizer", "vocab", "sbom",
];

/// The folders of translations and schemas.
#[rustfmt::skip]
const DESCRIBING_FOLDERS: [&str; 9] = [
    "locale", "locales", "_locales", "i18n", "l10n", "lang", "translations", "messages", "schemas",
];

/// The names of settings, without their extensions, that no translation has. A service may be
/// called `messages` too.
#[rustfmt::skip]
const SETTINGS_STEMS: [&str; 10] = [
    "config", "secrets", "credentials", "application", "appsettings", "values", "compose",
    "docker", "liquibase", "flyway",
];

/// Words in the name of a script which say that it is there to set secrets.
#[rustfmt::skip]
const SCRIPT_WORDS: [&str; 8] = [
    "secret", "secrets", "credentials", "creds", "env", "setenv", "envvars", "openrc",
];

/// The folders in which Ansible reads a file with no extension, each with that file's language.
const ANSIBLE_FOLDERS: [(&str, Language); 4] = [
    ("group_vars", Language::Yaml),
    ("host_vars", Language::Yaml),
    ("inventory", Language::Ini),
    ("inventories", Language::Ini),
];

/// Words in the name of a PHP or Python file, or of its folder, which say that it has settings.
#[rustfmt::skip]
const SETTINGS_WORDS: [&str; 16] = [
    "settings", "localsettings", "config", "configs", "configuration", "conf", "secret", "secrets",
    "credentials", "creds", "env", "local", "instance", "parameters", "database", "keys",
];

impl Language {
    /// Returns the language of the files with this lower-case `extension`.
    pub(super) fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "json" | "jsonc" | "json5" | "tfstate" => Some(Self::Json),
            "yml" | "yaml" => Some(Self::Yaml),
            "toml" => Some(Self::Toml),
            "ini" | "cfg" | "conf" | "cnf" | "xcconfig" => Some(Self::Ini),
            "properties" => Some(Self::Properties),
            "hcl" | "tf" | "tfvars" | "tfbackend" | "pkrvars" => Some(Self::Hcl),
            "xml" | "config" | "pubxml" | "runsettings" | "publishsettings" | "plist" => {
                Some(Self::Xml)
            }
            "php" => Some(Self::Php),
            "py" => Some(Self::Python),
            "sh" | "bash" | "zsh" | "ps1" | "js" | "cjs" | "mjs" | "ts" | "rb" | "exs" => {
                Some(Self::Script)
            }
            _ => None,
        }
    }

    /// Returns the language of the file called `name`, or of the file that it is a copy of.
    pub(super) fn of_name(name: &str) -> Option<Self> {
        let name = name.trim_end_matches('~');
        let original = COPY_ENDINGS
            .iter()
            .find_map(|ending| name.strip_suffix(ending));
        Self::of_extension(&extension(original.unwrap_or(name)))
    }
}

/// Returns the format in which to look for secrets in the file called `name` in `folder`.
pub(super) fn format_of(folder: &Path, name: &str) -> Option<Format> {
    let language = Language::of_name(name).or_else(|| ansibles_language(folder, name))?;
    if language == Language::Script && !sets_secrets(name) {
        return None;
    }
    if is_example(name) || has_word(name, &DESCRIBING_WORDS) || is_describing(folder, name) {
        return None;
    }
    if matches!(language, Language::Php | Language::Python) {
        return has_settings(folder, name).then_some(Format::Settings(language));
    }

    let stem = name.trim_start_matches('.').split('.').next();
    if stem == Some("secrets") && !name.ends_with(".tf") && language != Language::Script {
        return Some(Format::Secrets(language));
    }
    Some(Format::Settings(language))
}

/// Returns what follows the last dot of `name` in lower case, or nothing if it has no dot.
pub(super) fn extension(name: &str) -> String {
    let (_, extension) = name.rsplit_once('.').unwrap_or_default();
    extension.to_ascii_lowercase()
}

/// Returns whether `name` says that its file has no real values.
pub(super) fn is_example(name: &str) -> bool {
    has_word(name, &EXAMPLE_WORDS)
}

/// Returns the language of Ansible's variables or hosts in a file whose `name` has no extension.
fn ansibles_language(folder: &Path, name: &str) -> Option<Language> {
    if name.contains('.') {
        return None;
    }
    for folder_name in folder.iter().rev().take(2) {
        for (known, language) in ANSIBLE_FOLDERS {
            if folder_name == known {
                return Some(language);
            }
        }
    }
    None
}

/// Returns whether the file called `name` in `folder` is a translation or a schema.
fn is_describing(folder: &Path, name: &str) -> bool {
    let mut folders = folder.iter().rev().map(OsStr::to_string_lossy);
    let own = folders.next().unwrap_or_default();
    if DESCRIBING_FOLDERS.contains(&&*own) {
        let stem = name.split(['.', '-']).next().unwrap_or_default();
        return !SETTINGS_STEMS.contains(&stem);
    }
    let above = folders.next().unwrap_or_default();
    DESCRIBING_FOLDERS.contains(&&*above)
        && !own.starts_with('.')
        && !SETTINGS_WORDS.contains(&&*own)
}

/// Returns whether a script's `name` says that it is there to set secrets.
fn sets_secrets(name: &str) -> bool {
    has_word(name, &SCRIPT_WORDS) && !has_word(name, &["test", "tests", "spec", "d"])
}

/// Returns whether a file of code is one that people keep settings in.
fn has_settings(folder: &Path, name: &str) -> bool {
    let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_test = has_word(name, &["test", "tests"]);
    !is_test && (has_word(name, &SETTINGS_WORDS) || SETTINGS_WORDS.contains(&&*folder_name))
}

fn has_word(name: &str, words: &[&str]) -> bool {
    name.split(['.', '-', '_'])
        .any(|word| words.iter().any(|known| word.eq_ignore_ascii_case(known)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_told_from_translations_and_from_code() {
        for (path, is_judged) in [
            ("services/messages/config.yml", true),
            ("services/messages/config/database.yml", true),
            ("apps/lang/.streamlit/config.toml", true),
            ("ansible/group_vars/all", true),
            ("ansible/inventories/prod/hosts", true),
            ("site.PublishSettings", true),
            ("deploy/secrets.sh", true),
            ("config/locales/de.yml", false),
            ("lang/de/config.php", false),
            ("deploy/build.sh", false),
            ("src/secrets.test.ts", false),
        ] {
            assert_eq!(
                Format::of_syntax(Path::new(path)).is_some(),
                is_judged,
                "{path}"
            );
        }
    }
}
