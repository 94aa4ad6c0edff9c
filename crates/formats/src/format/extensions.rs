//! Tells the syntax of a file whose name does not say whether it holds secrets.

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
            "ini" | "cfg" | "conf" | "cnf" => Some(Self::Ini),
            "properties" => Some(Self::Properties),
            "hcl" | "tf" | "tfvars" | "tfbackend" | "pkrvars" => Some(Self::Hcl),
            "xml" | "config" | "pubxml" | "runsettings" => Some(Self::Xml),
            "php" => Some(Self::Php),
            "py" => Some(Self::Python),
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
    let language = Language::of_name(name)?;
    if is_example(name) || has_word(name, &DESCRIBING_WORDS) || is_describing(folder) {
        return None;
    }
    if matches!(language, Language::Php | Language::Python) {
        return has_settings(folder, name).then_some(Format::Settings(language));
    }

    let stem = name.trim_start_matches('.').split('.').next();
    if stem == Some("secrets") && !name.ends_with(".tf") {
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

/// Returns whether `folder` is for translations or schemas, or is one language's in such a folder.
fn is_describing(folder: &Path) -> bool {
    folder
        .iter()
        .rev()
        .take(2)
        .any(|name| DESCRIBING_FOLDERS.iter().any(|known| name == *known))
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
